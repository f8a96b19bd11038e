"""Python statements on lanes, and the inlining of calls."""

import ast
import inspect
import operator
from functools import partial
from types import FunctionType
from typing import Any

from fastbandit.compile.source import syntax_tree
from fastbandit.errors import PolicyError
from fastbandit.lanes import foreign, primitives, roots
from fastbandit.lanes.expressions import Expressions
from fastbandit.lanes.flow import MIXED, Join
from fastbandit.lanes.objects import Frame, Instance, is_users
from fastbandit.lanes.values import I64, Value, is_varying
from fastbandit.lanes.words import Unsupported

_DEEPEST_CALL = 40


def _assigned(node: ast.AST) -> list[str]:
    return sorted({n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)})


def _has(statements: list[ast.stmt], kinds: Any) -> bool:
    return any(isinstance(node, kinds) for statement in statements for node in ast.walk(statement))


class Lifter(Expressions):
    """Emits a Python function for all lanes at once."""

    def call(self, function: Any, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(function, partial):
            return self.call(function.func, *function.args, *arguments, **(function.keywords | keywords))
        if isinstance(function, FunctionType) and (hasattr(function, "syntax_tree") or not is_users(function)):
            return self._call_python(function, arguments, keywords)
        if isinstance(function, type) and function.__module__.startswith("fastbandit."):
            return self._construct(function, arguments, keywords)
        return primitives.call(self, function, arguments, keywords)

    def _construct(self, cls: type, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if issubclass(cls, tuple | Exception):
            return cls(*arguments, **keywords)
        instance = Instance(cls)
        self.call(inspect.getattr_static(cls, "__init__"), instance, *arguments, **keywords)
        return instance

    def _call_python(self, function: FunctionType, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        try:
            bound = inspect.signature(function).bind(*arguments, **keywords)
        except TypeError as error:
            if self.frames and not self.frames[-1].is_users:
                raise
            raise PolicyError(f"{self.frames[-1].place}: {function.__name__}(): {error}") from None
        bound.apply_defaults()
        if not is_users(function):
            return self._inline(function, bound.arguments)
        roll_back, depth, path = self.checkpoint(), len(self.frames), self.path
        try:
            return self._inline(function, bound.arguments)
        except Unsupported:
            roll_back()
            del self.frames[depth:]
            self.path = path
        return foreign.call(self, function, tuple(bound.arguments.values()))

    def _inline(self, function: FunctionType, arguments: dict[str, Any]) -> Any:
        tree = syntax_tree(function)
        if tree is None or len(self.frames) > _DEEPEST_CALL or (is_users(function) and self._is_running(function)):
            raise Unsupported("a function without source, or one that calls itself")
        body: list[Any] = tree.body if isinstance(tree.body, list) else [ast.copy_location(ast.Return(tree.body), tree)]
        outer, path, frame = self.variables, self.path, Frame(function, tree)
        self.path = (*path, self.frames[-1].node if self.frames else None, tree)
        self.frames.append(frame)
        self.variables = {}
        if _has(body[:-1] if isinstance(body[-1], ast.Return) else body, ast.Return):
            frame.end = self.open()
        self.variables = dict(arguments)
        self.block(body)
        if frame.end:
            self._return(None)
            self.close(frame.end)
        result = (self.variables or {}).get("$result")
        self.frames.pop()
        self.variables, self.path = outer, path
        if result is MIXED:
            raise Unsupported("returns of different types")
        return result

    def _is_running(self, function: FunctionType) -> bool:
        return any(frame.function is function for frame in self.frames)

    def _return(self, value: Any) -> None:
        if self.variables is not None:
            self.variables = {"$result": value}
            if end := self.frames[-1].end:
                self.leave(end)

    def block(self, statements: list[ast.stmt]) -> None:
        for number, statement in enumerate(statements):
            if self.variables is None:
                return
            mask = self.mask
            self.visit(statement)
            if self.mask is not mask and self.variables is not None and statements[number + 1 :]:
                self.unless_empty(partial(self.block, statements[number + 1 :]))
                return

    def on_Expr(self, node: ast.Expr) -> None:
        self.visit(node.value)

    def on_Pass(self, node: ast.Pass) -> None:
        pass

    def on_Assign(self, node: ast.Assign) -> None:
        value = self.visit(node.value)
        for target in node.targets:
            self.assign(target, value)

    def on_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.visit(node.value))

    def on_AugAssign(self, node: ast.AugAssign) -> None:
        target = node.target
        if isinstance(target, ast.Subscript):  # the subscript may draw at random, so it is evaluated once
            owner, index = self.visit(target.value), self.visit(target.slice)
            self.set_item(owner, index, self.operate(node.op, self.get_item(owner, index), self.visit(node.value)))
        else:
            self.assign(target, self.operate(node.op, self.visit(target), self.visit(node.value)))

    def on_Return(self, node: ast.Return) -> None:
        value = node.value and self.visit(node.value)
        of_the_policy = [hasattr(frame.function, "syntax_tree") for frame in self.frames]
        self._return(roots.quickest(value) if of_the_policy[-1] and sum(of_the_policy) == 1 else value)

    def on_If(self, node: ast.If) -> None:
        otherwise = partial(self.block, node.orelse) if node.orelse else None
        self.branch(self.truth(self.visit(node.test)), partial(self.block, node.body), otherwise)

    def on_Raise(self, node: ast.Raise) -> None:
        frame = self.frames[-1]
        if frame.is_users:
            self.fail_if(True, PolicyError(f"{frame.place}: {ast.unparse(node)}"))
        else:
            assert node.exc is not None
            self.fail_if(True, self.visit(node.exc))

    def on_Assert(self, node: ast.Assert) -> None:
        failed = self.negate(self.visit(node.test))
        self.fail_if(failed, PolicyError(f"{self.frames[-1].place}: failed: {ast.unparse(node)}"))

    def on_Break(self, node: ast.Break) -> None:
        self.leave(self.frames[-1].loops[-1][0])

    def on_Continue(self, node: ast.Continue) -> None:
        next_step = self.frames[-1].loops[-1][1]
        assert next_step is not None
        self.leave(next_step)

    def _iteration(self, node: ast.For | ast.While, end: Join) -> None:
        if self.check_stop and self.frames[-1].is_users:
            self.call(self.check_stop)
        next_step = self.open() if _has(node.body, ast.Continue) else None
        self.frames[-1].loops.append((end, next_step))
        self.block(node.body)
        self.frames[-1].loops.pop()
        if next_step:
            self.deposit(next_step)
            self.close(next_step)

    def _carried(self, node: ast.For | ast.While) -> list[str]:
        """A user may read after a loop what it set first; the package's own code does not, which saves a pass."""
        if node.orelse:
            raise Unsupported("else on a loop")
        return [name for name in _assigned(node) if self.frames[-1].is_users or name in self.scope]

    def on_While(self, node: ast.While) -> None:
        self.loop(
            (self.path, node), self._carried(node), partial(self.visit, node.test), partial(self._iteration, node)
        )

    def on_For(self, node: ast.For) -> None:
        items = self.visit(node.iter)
        if isinstance(items, primitives.Span | range):
            self._count(node, items.start, items.stop, items.step)
        elif node.orelse or _has(node.body, ast.Break | ast.Continue | ast.Return):
            raise Unsupported("leaving a loop over constants")
        else:
            for item in self.unrolled(items):
                self.assign(node.target, item)
                self.block(node.body)

    def _count(self, node: ast.For, start: Any, stop: Any, step: Any) -> None:
        if isinstance(step, Value):
            raise Unsupported("a run-time step")
        counter = f"$counter{node.lineno}"
        self.scope[counter], stop = (self.cast(x, self.integer if is_varying(x) else I64) for x in (start, stop))

        def test() -> Value:
            return self.binary(operator.lt if step > 0 else operator.gt, self.scope[counter], stop)

        def body(end: Join) -> None:
            self.assign(node.target, self.scope[counter])
            self.scope[counter] = self.binary(operator.add, self.scope[counter], step)
            self._iteration(node, end)

        self.loop((self.path, node), [counter, *self._carried(node)], test, body)
        if self.variables is not None:
            self.variables.pop(counter, None)
