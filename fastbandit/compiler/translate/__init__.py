"""The walk over a syntax tree, which is the same for both dialects."""
