"""The dialect of the package's kernel code: fixed-width numbers, words, and no checks."""
