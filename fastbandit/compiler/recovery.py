"""A syntax tree for a function that has no source, as at Python's plain prompt or after `exec`.

Numba reads the bytecode of every version of Python into blocks of simple statements. Those are written out as Python
again, with `if` and loops for the jumps. A function with anything else in it has no tree, and is left to CPython.
"""

import ast
import dis
import inspect
import operator
from collections import Counter
from collections.abc import Iterator
from functools import cache
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple

lazy from numba.core import bytecode, errors, interpreter
lazy from numba.core.analysis import compute_cfg_from_blocks
lazy from numba.core.utils import OPERATORS_TO_BUILTINS

_MOST_BLOCKS = 400  # a block is repeated where jumps do not nest
_ITERABLE = "implicit0"  # the argument of a comprehension, to Numba


class _Lost(Exception):
    """The function cannot be written out."""


class _Loop(NamedTuple):
    head: int
    follow: int | None


def _name(variable: Any) -> str:
    name = variable if isinstance(variable, str) else variable.name
    return name if name.isidentifier() else "_" + "".join(c if c.isalnum() else "_" for c in name)


class _Statements:
    """Writes out blocks. A temporary that is used once, in the order of the stack, goes back into its expression."""

    def __init__(self, blocks: dict[int, Any]) -> None:
        lines = [line for block in blocks.values() for line in block.body]
        self.uses = Counter(v.name for line in lines for v in line.list_vars())
        self.fixed: dict[str, str] = {}  # constants and globals
        self.waiting: dict[str, str] = {}
        self.lines: list[tuple[str, int]] = []
        self.line = 0

    def flush(self) -> None:
        self.lines += [(f"{_name(name)} = {text}", self.line) for name, text in self.waiting.items()]
        self.waiting.clear()

    def read(self, *variables: Any) -> list[str]:
        names = [variable.name for variable in variables]
        own = [name for name in names if name in self.waiting]
        if own and own != list(self.waiting)[-len(own) :]:
            self.flush()
        return [self.fixed.get(name) or self.waiting.pop(name, None) or _name(name) for name in names]

    def write(self, text: str) -> None:
        self.flush()
        self.lines.append((text, self.line))

    def statement(self, line: Any) -> None:
        kind, self.line = type(line).__name__, line.loc.line
        if kind == "SetItem":
            value, owner, index = self.read(line.value, line.target, line.index)
            self.write(f"{owner}[{_subscript(index)}] = {value}")
        elif kind == "SetAttr":
            value, owner = self.read(line.value, line.target)
            self.write(f"{owner}.{line.attr} = {value}")
        elif kind != "Assign":
            raise _Lost
        elif type(line.value).__name__ != "Arg":
            self._assign(line.target.name, line.value)

    def _assign(self, target: str, value: Any) -> None:
        kind, is_temporary = type(value).__name__, target[0] == "$" and not target.startswith("$phi")
        if getattr(value, "op", "") == "inplace_binop":
            left, right = self.read(value.lhs, value.rhs)
            self.write(f"{_name(target)} = {left}")
            self.write(f"{_name(target)} {_symbol(value.fn)} {right}")
            return
        text = self._expression(value) if kind == "Expr" else self._atom(kind, value)
        if is_temporary and kind in ("Const", "Global", "FreeVar"):
            self.fixed[target] = text
        elif is_temporary and self.uses[target] == 2:
            self.waiting[target] = text
        else:
            self.write(f"{_name(target)} = {text}")

    def _atom(self, kind: str, value: Any) -> str:
        if kind == "Var":
            return self.read(value)[0]
        if kind in ("Global", "FreeVar"):
            return value.name
        if kind != "Const":
            raise _Lost
        return "None" if isinstance(value.value, CodeType) else f"({ast.unparse(ast.Constant(value.value))})"

    def _expression(self, value: Any) -> str:
        match value.op:
            case "binop":
                left, right = self.read(value.lhs, value.rhs)
                return (
                    f"({right} in {left})" if value.fn is operator.contains else f"({left} {_symbol(value.fn)} {right})"
                )
            case "unary":
                return f"({_symbol(value.fn)} {self.read(value.value)[0]})"
            case "call" if not (value.vararg or value.varkwarg):
                function, *given = self.read(value.func, *value.args, *(variable for _, variable in value.kws))
                names = [""] * len(value.args) + [f"{name}=" for name, _ in value.kws]
                return f"{function}({', '.join(map(operator.add, names, given, strict=True))})"
            case "getattr":
                return f"{self.read(value.value)[0]}.{value.attr}"
            case "getitem":
                owner, index = self.read(value.value, value.index)
                return f"{owner}[{_subscript(index)}]"
            case "static_getitem" if isinstance(value.index, int):
                return f"{self.read(value.value)[0]}[{value.index}]"
            case "build_tuple":
                return f"({''.join(f'{item}, ' for item in self.read(*value.items))})"
            case "build_list":
                return f"[{', '.join(self.read(*value.items))}]"
            case "cast" | "getiter":
                return self.read(value.value)[0]
            case "exhaust_iter":
                parts = ", ".join(f"{_name(value.value)}_{place}" for place in range(value.count))
                self.write(f"{parts}, = {self.read(value.value)[0]}")
                return f"({parts},)"
            case "make_function" if not value.defaults and (inner := recovered_tree(value.code)):
                self.waiting.pop(getattr(value.closure, "name", ""), None)
                self.write(ast.unparse(inner))
                return inner.name
        raise _Lost


def _symbol(function: Any) -> str:
    return "@" if function is operator.matmul else OPERATORS_TO_BUILTINS[function]


def _subscript(text: str) -> str:
    """With 1:3 for slice(1, 3)."""

    def colons(node: ast.expr) -> str:
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "slice":
            return ":".join(map(ast.unparse, node.args))
        return "".join(f"{colons(part)}, " for part in node.elts) if isinstance(node, ast.Tuple) else ast.unparse(node)

    return colons(ast.parse(text, mode="eval").body)


class _Structure:
    """Turns jumps into nested statements."""

    def __init__(self, blocks: dict[int, Any]) -> None:
        self.blocks, self.writer, self.written = blocks, _Statements(blocks), 0
        self.loops = compute_cfg_from_blocks(blocks).loops()
        self.iterables: dict[str, str] = {}

    def _reached(self, starts: list[int], ends: set[int | None]) -> set[int]:
        """The blocks that these lead to, not going on from any of the ends."""
        found, waiting = set(), list(starts)
        while waiting:
            if (label := waiting.pop()) not in found:
                found.add(label)
                waiting += [] if label in ends else self.blocks[label].terminator.get_targets()
        return found

    def _meeting(self, starts: list[int], ends: set[int | None]) -> int | None:
        """The first block that several paths reach, and that no path passes by to reach a later one."""
        counts = Counter(label for start in starts for label in self._reached([start], ends))
        for label in sorted(label for label, count in counts.items() if count > 1 and label not in ends):
            if self._reached([label], ends) & self._reached(starts, {*ends, label}) - {label} <= set():
                return label
        return None

    def _taken(self) -> list[ast.stmt]:
        self.writer.flush()
        lines, self.writer.lines = self.writer.lines, []
        return [_parsed(text, line) for text, line in lines]

    def path(
        self, label: int | None, stop: int | None, loops: list[_Loop], entering: bool = False
    ) -> Iterator[ast.stmt]:
        while label is not None and (entering or label != stop):
            line = self.blocks[label].loc.line
            if loops and label in loops[-1] and not entering:
                yield _parsed("continue" if label == loops[-1].head else "break", line)
                return
            self.written += 1
            if self.written > _MOST_BLOCKS or (not entering and any(label in loop for loop in loops)):
                raise _Lost
            step = self._loop if label in self.loops and not entering else self._block
            statements, label = step(label, stop, loops)
            yield from statements
            entering = False

    def _loop(self, head: int, stop: int | None, loops: list[_Loop]) -> tuple[list[ast.stmt], int | None]:
        block, exits = self.blocks[head], sorted(self.loops[head].exits)
        ends = {stop, *(label for loop in loops for label in loop)}
        steps = [line for line in block.body if getattr(getattr(line, "value", None), "op", "") == "iternext"]
        usual = block.terminator.falsebr if steps else max(exits, default=None)
        outer = [label for label in ends if label in self._reached(exits, ends)]
        follow = self._meeting(exits, ends) or (outer[0] if len(exits) > 1 and outer else usual)
        inner = [*loops, _Loop(head, follow)]
        node: Any = _parsed("for _ in _: pass" if steps else "while True: pass", block.loc.line)
        if not steps:
            node.body = list(self.path(head, None, inner, entering=True))
            return [node], follow
        item = next(
            line.target for line in block.body if line.target.name.startswith("$phi") and "for_iter" in str(line.value)
        )
        node = _parsed(f"for {_name(item)} in {self.iterables[steps[0].value.value.name]}: pass", block.loc.line)
        node.body = list(self.path(block.terminator.truebr, None, inner))
        node.orelse = list(self.path(block.terminator.falsebr, follow, loops))
        return [node], follow

    def _block(self, label: int, stop: int | None, loops: list[_Loop]) -> tuple[list[ast.stmt], int | None]:
        (*body, last), writer = self.blocks[label].body, self.writer
        iterators = {line.target.name for line in body if getattr(getattr(line, "value", None), "op", "") == "getiter"}
        for line in body:
            source = line.value.name if type(line).__name__ == "Assign" and type(line.value).__name__ == "Var" else ""
            is_iterator = source in iterators or source == _ITERABLE or source in self.iterables
            if is_iterator and line.target.name.startswith("$phi"):
                self.iterables[line.target.name] = self.iterables.get(source) or writer.read(line.value)[0]
            else:
                writer.statement(line)
        kind, writer.line = type(last).__name__, last.loc.line
        if kind == "Jump":
            return self._taken(), last.target
        if kind in ("Return", "Raise"):
            writer.write(f"{kind.lower()} {writer.read(last.value if kind == 'Return' else last.exception)[0]}")
            return self._taken(), None
        if kind != "Branch":
            raise _Lost
        node: Any = _parsed(f"if {writer.read(last.cond)[0]}: pass", last.loc.line)
        before = self._taken()
        meeting = self._meeting([last.truebr, last.falsebr], {stop, *(label for loop in loops for label in loop)})
        meeting = stop if meeting is None else meeting
        node.body = list(self.path(last.truebr, meeting, loops)) or node.body
        node.orelse = list(self.path(last.falsebr, meeting, loops))
        return [*before, node], meeting


def _parsed(text: str, line: int) -> ast.stmt:
    statement = ast.parse(text).body[0]
    for node in ast.walk(statement):
        node.lineno = node.end_lineno = line  # type: ignore[attr-defined]
    return statement


@cache
def recovered_tree(code: CodeType) -> ast.FunctionDef | None:
    if code.co_exceptiontable and "PUSH_EXC_INFO" in {step.opname for step in dis.get_instructions(code)}:
        return None
    if code.co_flags & (inspect.CO_GENERATOR | inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
        return None
    function = FunctionType(code, {}, closure=tuple(CellType(object()) for _ in code.co_freevars))
    names = ", ".join(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]).replace(".0", _ITERABLE)
    tree: Any = _parsed(f"def {_name(code.co_name)}({names}): pass", code.co_firstlineno)
    try:
        identity = bytecode.FunctionIdentity.from_function(function)
        blocks = interpreter.Interpreter(identity).interpret(bytecode.ByteCode(identity)).blocks
        tree.body = list(_Structure(blocks).path(min(blocks), None, []))
    except _Lost, errors.NumbaError, errors.UnsupportedBytecodeError, LookupError, AttributeError, SyntaxError:
        return None
    return tree
