"""Random policies, as source text, and a way to run one both compiled and in CPython."""
