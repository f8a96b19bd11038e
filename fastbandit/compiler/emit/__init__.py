"""LLVM instructions for numbers, memory and control flow. Nothing here reads Python code."""
