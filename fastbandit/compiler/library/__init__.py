"""Python's and NumPy's functions, written in the Python dialect. They are compiled, and never run by CPython.

`__all__` lists the functions that stand for the library's function of the same name.
"""
