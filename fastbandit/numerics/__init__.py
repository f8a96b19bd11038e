"""Random streams, exact samplers and divergences, as kernel code."""
