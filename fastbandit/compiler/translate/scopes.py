"""Which names a piece of code binds, and which of them outlive a step of a loop."""

import ast
from collections.abc import Iterable, Iterator
from functools import lru_cache

_INNER_SCOPES = (ast.FunctionDef, ast.Lambda, ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)


def own_nodes(nodes: Iterable[ast.AST], stop_at: tuple[type, ...] = _INNER_SCOPES) -> Iterator[ast.AST]:
    """These nodes and those inside them, but not inside inner functions and comprehensions."""
    for node in nodes:
        yield node
        if not isinstance(node, stop_at):
            yield from own_nodes(ast.iter_child_nodes(node), stop_at)


def _bound(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in own_nodes(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.FunctionDef):
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]


@lru_cache(maxsize=4096)
def local_names(scope: ast.AST) -> frozenset[str]:
    return frozenset(_bound(ast.iter_child_nodes(scope)))


@lru_cache(maxsize=4096)
def returns_early(function: ast.AST) -> bool:
    body = function.body  # type: ignore[attr-defined]
    return isinstance(body, list) and any(isinstance(n, ast.Return) and n is not body[-1] for n in own_nodes(body))


@lru_cache(maxsize=4096)
def jumps(loop: ast.For | ast.While, kind: type) -> bool:
    """Whether the loop's body has a `break`, or a `continue`, of its own."""
    nodes = list(own_nodes(loop.body, (*_INNER_SCOPES, ast.For, ast.While)))
    after_inner = [part for node in nodes if isinstance(node, ast.For | ast.While) for part in own_nodes(node.orelse)]
    return any(isinstance(node, kind) for node in (*nodes, *after_inner))


def _reads(node: ast.AST, name: str) -> int:
    targets = {id(part.target) for part in ast.walk(node) if isinstance(part, ast.AugAssign)}
    uses = (part for part in ast.walk(node) if isinstance(part, ast.Name) and part.id == name)
    return sum(not isinstance(use.ctx, ast.Store) or id(use) in targets for use in uses)


def _is_set_first(loop: ast.For | ast.While, name: str) -> bool:
    """Whether every step sets the name before it reads it."""
    if isinstance(loop, ast.For) and name in _bound([loop.target]):
        return True
    for part in [*([loop.test] if isinstance(loop, ast.While) else []), *loop.body]:
        if _reads(part, name):
            return False
        if isinstance(part, ast.Assign) and name in _bound(part.targets):
            return True
    return True


@lru_cache(maxsize=4096)
def carried_names(loop: ast.For | ast.While, function: ast.AST) -> tuple[str, ...]:
    """Those that a loop sets, and that a later step or the code around it may read."""
    parts = [*loop.body, loop.target if isinstance(loop, ast.For) else loop.test]
    return tuple(
        name
        for name in sorted(set(_bound(parts)))
        if not _is_set_first(loop, name) or _reads(function, name) > sum(_reads(part, name) for part in parts)
    )
