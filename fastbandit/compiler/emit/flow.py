"""Branches and loops under a mask.

Lanes that reach the end of a branch, a `break`, a `continue` or a `return` deposit their variables at the join where
they will go on. Once all deposits are known, the join picks a pattern for each variable and fills in the stores.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from llvmlite import ir

from fastbandit.compiler.emit.failures import Dead
from fastbandit.compiler.emit.memory import Memory
from fastbandit.compiler.emit.patterns import UNSET, Merger, Rules, Variable, arrays_in, outline
from fastbandit.compiler.emit.values import BOOL, Kind, Value, clock

Variables = dict[str, Any]
Action = Callable[[], None]
_WORTH_SKIPPING = 24  # operations; below this a mispredicted branch costs more than the work


@dataclass(eq=False)
class Deposit:
    block: Any  # left empty for the stores
    variables: Variables
    mask: Value | None
    repeated: bool  # it stands in a loop that is inside the join


@dataclass(eq=False)
class Join:
    opening: Any
    target: Any
    variables: Variables
    mask: Value | None
    everyone: Value | None  # the mask of all lanes that have yet to arrive
    loop_depth: int
    first_escape: int
    born: int = field(default_factory=clock)
    deposits: list[Deposit] = field(default_factory=list)


@dataclass
class LoopGuess:
    """What a loop's head assumes, widened until its body agrees."""

    patterns: Variables = field(default_factory=dict)
    diverges: bool = False


@dataclass
class Step:
    """One step of a loop. Its scratch memory is used again in the next, unless some array outlives it."""

    born: int = field(default_factory=clock)
    keeps_scratch: bool = False

    def notice(self, values: Iterable[Any]) -> None:
        made = (storage for value in values for array in arrays_in(value) for storage, _ in array.roots)
        self.keeps_scratch |= any(storage.is_scratch and storage.born > self.born for storage in made)


class Flow:
    """Emits control flow. `variables` is None where no lane can be."""

    def __init__(self, memory: Memory) -> None:
        self.memory, self.code, self.builder = memory, memory.code, memory.builder
        self.variables: Variables | None = {}
        self.rules = Rules.MACHINE
        self.depth = 0  # of open joins
        self.steps: list[Step] = []
        self._escapes: list[Join] = []  # some lanes left for these joins
        self._guesses: dict[Hashable, LoopGuess] = {}

    def _new_block(self) -> Any:
        return self.builder.append_basic_block()

    def _reserve(self) -> Any:
        """An empty block at this point, to be filled in later."""
        reserved, after = self._new_block(), self._new_block()
        self.builder.branch(reserved)
        self.builder.position_at_end(reserved)
        self.builder.branch(after)
        self.builder.position_at_end(after)
        return reserved

    def checkpoint(self) -> Action:
        """Returns a function that takes back all that is emitted from here on."""
        code, start = self.code, self._new_block()
        self.builder.branch(start)
        self.builder.position_at_end(start)
        blocks, saved = self.builder.function.blocks, dict(self.variables or {})
        count, escapes, steps, state = (
            len(blocks),
            len(self._escapes),
            len(self.steps),
            (code.mask, code.work, self.depth),
        )

        def roll_back() -> None:
            for block in blocks[count:]:
                block.parent = None
            del blocks[count:], self._escapes[escapes:], self.steps[steps:], start.instructions[:]
            start.terminator = None
            self.builder.position_at_end(start)
            self.variables = dict(saved)
            code.mask, code.work, self.depth = state

        return roll_back

    def attempt(self, action: Action) -> None:
        try:
            action()
        except Dead:
            self.variables = None

    def sequence(self, actions: Sequence[Action]) -> None:
        """Run actions in turn, for the lanes that have not left."""
        for number, action in enumerate(actions):
            if self.variables is None:
                return
            mask = self.code.mask
            self.attempt(action)
            if self.code.mask is not mask and self.variables is not None and (rest := actions[number + 1 :]):
                join = self.open()
                self._run_masked(join, self.code.mask, lambda: self.sequence(rest), None)
                self.close(join)
                return

    def open(self) -> Join:
        variables, mask = dict(self.variables or {}), self.code.mask
        self.depth += 1
        return Join(self._reserve(), self._new_block(), variables, mask, mask, len(self.steps), len(self._escapes))

    def deposit(self, join: Join) -> None:
        if self.variables is not None:
            for step in self.steps[join.loop_depth :]:
                step.notice(self.variables.values())
            repeated = len(self.steps) > join.loop_depth
            join.deposits.append(Deposit(self._reserve(), dict(self.variables), self.code.mask, repeated))

    def leave(self, join: Join) -> None:
        """The active lanes go to `join`: with a jump if no others are still on their way."""
        self.deposit(join)
        if self.code.mask is join.everyone:
            self.builder.branch(join.target)
            self.builder.position_at_end(self._new_block())
        else:
            self._escapes.append(join)
        self.variables = None

    def _leaks(self, join: Join, *, or_arrives: bool = False) -> bool:
        """Whether some lanes left for a join that is still open, further out than this one."""
        waiting = [other for other in self._escapes[join.first_escape :] if other.target.terminator is None]
        return any(or_arrives or other is not join for other in waiting)

    def close(self, join: Join) -> None:
        builder, memory = self.builder, self.memory
        deposits = [deposit for deposit in join.deposits if deposit.block.parent is not None]
        diverged = any(deposit.mask is not join.mask for deposit in deposits)
        merger = Merger(self.code, self.rules, diverged and (len(deposits) > 1 or deposits[0].repeated), join.born)
        places: dict[str, Variable] = {}
        for name in dict.fromkeys(name for deposit in deposits for name in deposit.variables):
            values = [deposit.variables.get(name, UNSET) for deposit in deposits]
            if any(value is not join.variables.get(name, UNSET) for value in values):
                places[name] = Variable(memory, merger.pattern(values))
        arrived = memory.slot(Kind(BOOL, True)) if self._leaks(join) else None
        builder.branch(join.target)
        with builder.goto_block(join.opening):
            for place in places.values():
                place.write(UNSET, None)
            if arrived:
                memory.store(arrived, False, None)
        for number, deposit in enumerate(deposits):
            with builder.goto_block(deposit.block):
                # Later deposits overwrite the lanes that the first one had no right to.
                mask = deposit.mask if diverged and (number or deposit.repeated) else None
                for name, place in places.items():
                    place.write(deposit.variables.get(name, UNSET), mask)
                if arrived:
                    memory.store(arrived, True, deposit.mask)
        builder.position_at_end(join.target)
        self._reserve()
        self.variables = join.variables | {name: place.read() for name, place in places.items()} if deposits else None
        self.code.mask = join.mask if arrived is None else memory.load(arrived)
        self.depth -= 1

    def _run_masked(self, join: Join, mask: Value | None, action: Action, expected: bool | None) -> None:
        """Run `action` for the lanes in `mask`, behind a test that there are any if that pays."""
        builder, code = self.builder, self.code
        before, body = builder.block, self._new_block()
        builder.position_at_end(body)
        self.variables, code.mask, work = dict(join.variables), mask, code.work
        self.attempt(action)
        self.deposit(join)
        after = self._new_block()
        builder.branch(after)
        builder.position_at_end(before)
        if mask is not None and (code.work - work > _WORTH_SKIPPING if expected is None else not expected):
            jump = builder.cbranch(code.some(mask).ir, body, after)
            if expected is False:
                jump.set_weights([1, 1000])
        else:
            builder.branch(body)
        builder.position_at_end(after)

    def branch(self, condition: Any, then: Action, otherwise: Action | None = None) -> None:
        code, otherwise = self.code, otherwise or (lambda: None)
        if not isinstance(condition, Value):
            self.attempt(then if condition else otherwise)
            return
        join = self.open()
        if condition.varying:
            taken, other = code.masked(condition), code.masked(code.invert(condition))
            self._run_masked(join, other, otherwise, None)
            self._run_masked(join, taken, then, condition.expected)
        else:
            blocks, after = (self._new_block(), self._new_block()), self._new_block()
            jump = self.builder.cbranch(condition.ir, *blocks)
            if condition.expected is False:
                jump.set_weights([1, 1000])
            for block, action in zip(blocks, (then, otherwise), strict=True):
                self.builder.position_at_end(block)
                self.variables, code.mask = dict(join.variables), join.mask
                self.attempt(action)
                self.deposit(join)
                self.builder.branch(after)
            self.builder.position_at_end(after)
        self.close(join)

    def loop(
        self, key: Hashable, carried: Sequence[str], test: Callable[[], Any], body: Callable[[Join], None]
    ) -> None:
        """Emit `while test(): body(exit)`, again and again until the patterns at its head stop widening."""
        guess = self._guesses.setdefault(key, LoopGuess())
        # An array's pattern holds values of an earlier try at the code around this loop.
        guess.patterns = {name: known for name, known in guess.patterns.items() if not any(arrays_in(known))}
        since = clock()
        self._widen(guess, carried, since)
        while True:
            roll_back = self.checkpoint()
            if self._try_loop(guess, carried, since, test, body):
                self.code.work += 100
                return
            roll_back()

    def _keep_rolled(self) -> Any:
        """Loop metadata against unrolling: a body is several registers wide already, and its trips are few."""
        module = self.builder.module
        node = ir.MDValue(module, [], name=str(len(module.metadata)))
        node.operands = (node, module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")]))
        return node

    def _widen(self, guess: LoopGuess, carried: Sequence[str], since: int) -> bool:
        before, merger = guess.patterns, Merger(self.code, self.rules, False, since)
        values = {name: (self.variables or {}).get(name, UNSET) for name in carried}
        guess.patterns = {name: merger.pattern([before.get(name, x), x], fold=False) for name, x in values.items()}
        return any(outline(pattern) != outline(before.get(name, UNSET)) for name, pattern in guess.patterns.items())

    def _try_loop(
        self,
        guess: LoopGuess,
        carried: Sequence[str],
        since: int,
        test: Callable[[], Any],
        body: Callable[[Join], None],
    ) -> bool:
        builder, code, memory, end = self.builder, self.code, self.memory, self.open()
        places = {name: Variable(memory, pattern) for name, pattern in guess.patterns.items()}
        running = memory.slot(Kind(BOOL, True))
        head, inside = self._new_block(), self._new_block()

        def carry(variables: Variables) -> None:
            for name, place in places.items():
                place.write(variables.get(name, UNSET), None)
            memory.store(running, code.masked(True), None)

        carry(end.variables)
        builder.branch(head)
        builder.position_at_end(head)
        step, start_of_step, scratch_uses = Step(), self._reserve(), memory.heap.scratch_uses
        self.steps.append(step)
        self.variables = end.variables | {name: place.read() for name, place in places.items()}
        code.mask = memory.load(running) if guess.diverges else end.mask
        try:
            condition = test()
        except Dead:
            condition, self.variables = True, None
        parts = isinstance(condition, Value) and condition.varying
        if parts and not guess.diverges:  # known before the body, which may be long, is emitted
            guess.diverges = True
            self.steps.pop()
            return False
        if parts:
            staying = code.masked(condition)
            code.mask = code.masked(code.invert(condition))
            self.deposit(end)
            code.mask = staying
            builder.cbranch(code.some(staying).ir, inside, end.target)
        elif condition is True:
            builder.branch(inside)
        else:
            finished = self._new_block()
            builder.cbranch(code.cast(condition, BOOL).ir, inside, finished)
            builder.position_at_end(finished)
            self.deposit(end)
            builder.branch(end.target)
        builder.position_at_end(inside)
        end.everyone = code.mask
        if self.variables is not None:
            self.attempt(lambda: body(end))
        self.steps.pop()
        diverges = parts or self._leaks(end, or_arrives=True)
        widened, guess.diverges = diverges and not guess.diverges, diverges or guess.diverges
        if self.variables is not None:
            if self._widen(guess, carried, since) or widened:
                return False
            step.notice(self.variables.get(name) for name in carried)
            if memory.heap.scratch_uses > scratch_uses and not step.keeps_scratch:
                with builder.goto_block(start_of_step):
                    mark = memory.heap.mark()
                memory.heap.release(mark)
            carry(self.variables)
            go_on = code.some(code.masked(True)) if guess.diverges and not parts else code.cast(True, BOOL)
            stopped = self._new_block()
            builder.cbranch(go_on.ir, head, stopped).set_metadata("llvm.loop", self._keep_rolled())
            builder.position_at_end(stopped)
        elif widened:
            return False
        self.close(end)
        return True
