"""What a user's code must not do unless engine="python" is asked for, whether or not the rest of it compiles."""

import ast
from collections.abc import Iterator
from types import FunctionType

from fastbandit.compiler.source import syntax_tree
from fastbandit.errors import PolicyError

NO_GLOBAL_RANDOM = "no seed repeats NumPy's or Python's own random numbers; draw from `rng`"
# Their functions give the same result for the same arguments.
PURE_LIBRARIES = frozenset(
    {"numpy", "scipy", "math", "cmath", "operator", "_operator", "functools", "itertools", "collections", "statistics"}
    | {
        "heapq",
        "_heapq",
        "bisect",
        "_bisect",
        "builtins",
        "fractions",
        "decimal",
        "typing",
        "copy",
        "enum",
        "fastbandit",
    }
)
_WITH_EFFECTS = ("print", "breakpoint", "open", "input", "exec", "eval", "globals", "id", "hash")
_WAY_OUT = 'engine="python" runs it in CPython'


def _objections(node: ast.AST, shadowed: set[str]) -> Iterator[str]:
    if isinstance(node, ast.Try | ast.TryStar):
        yield "`try` is not compiled, since NumPy's floats raise less than Python's; test for the case with `if`, or"
    elif isinstance(node, ast.Global):
        yield "all replications would share this global; keep it in an attribute of self, or"
    elif isinstance(node, ast.Call) and getattr(node.func, "id", None) in set(_WITH_EFFECTS) - shadowed:
        yield f"{node.func.id} has no place in compiled code; fb.trace shows a run, and"  # type: ignore[attr-defined]
    elif isinstance(node, ast.Import | ast.ImportFrom):
        modules = [node.module or "."] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
        if any(module.partition(".")[0] not in PURE_LIBRARIES - {"fastbandit"} for module in modules):
            yield "an edit to this module would go unseen; import it at the top of the file, or"


def vet(function: FunctionType) -> None:
    tree, filename = syntax_tree(function), function.__code__.co_filename
    for node in ast.walk(tree) if tree else ():
        for objection in _objections(node, {*function.__globals__, *function.__code__.co_varnames}):
            raise PolicyError(f"{filename}, line {node.lineno}: {objection} {_WAY_OUT}")  # type: ignore[attr-defined]
