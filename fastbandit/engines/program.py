"""All that a kernel is compiled for. Parameter values, the arms' number and means and the horizon are run-time data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fastbandit.compile.snapshot import Snapshot
from fastbandit.errors import InputError
from fastbandit.lanes.words import Array
from fastbandit.policies import Policy, Schedule
from fastbandit.policies.definition import Kind, Shape, State
from fastbandit.rewards import Arms
from fastbandit.rewards.models import Model
from fastbandit.rewards.samplers import Sampler

_NEED_A_MODEL = frozenset({"kl", "kl_upper", "posterior"})


class Number(NamedTuple):
    """Where a parameter's value stands in the kernel's array of them."""

    place: int
    whole: bool


@dataclass(frozen=True)
class Program:
    """Its repr, with the snapshot's places, names the compiled kernel."""

    kind: Kind
    digest: str
    parameters: tuple[tuple[str, Any], ...]  # each a Number, a constant, or a tuple of those
    state: tuple[tuple[str, State], ...]
    oracle: bool
    shape: Shape | None
    reads_time: bool
    reads_best: bool
    reads_variance: bool
    keeps_coins: bool
    sampler: type[Sampler]
    model: type[Model] | None
    mean_prior: str | None
    draw_mean: Callable[..., Any] | None = field(repr=False, compare=False)
    code: Snapshot = field(repr=False, compare=False)

    @property
    def keeps_squares(self) -> bool:
        return self.reads_variance and not self.sampler.pays_zero_or_one


def _pack(value: Any, numbers: list[float]) -> Any:
    if isinstance(value, tuple):
        return tuple(_pack(item, numbers) for item in value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    numbers.append(value)
    return Number(len(numbers) - 1, isinstance(value, int))


def _unpack(packed: Any, numbers: Array) -> Any:
    if isinstance(packed, Number):
        return int(numbers[packed.place]) if packed.whole else numbers[packed.place]
    return tuple(_unpack(item, numbers) for item in packed) if isinstance(packed, tuple) else packed


def parameters_of(program: Program, numbers: Array) -> tuple[tuple[str, Any], ...]:
    """Kernel code: each parameter's name and value."""
    return tuple((name, _unpack(packed, numbers)) for name, packed in program.parameters)


def schedule_of(arms: Arms, policy: Policy, horizon: int) -> Schedule:
    schedule: Schedule = policy.definition.functions["rule"](arms, horizon, **policy.parameters)
    return schedule._replace(opening=float(min(schedule.opening, horizon)))


def check_pairing(arms: Arms, policy: Policy) -> None:
    definition = policy.definition
    reason = policy.objection(arms)
    if arms.model is None and definition.code().names & _NEED_A_MODEL:
        low, high = arms.support
        reason = f"its divergence or posterior holds for rewards in [0, 1], and these range from {low:g} to {high:g}"
    if reason:
        raise InputError(f"{policy.label} cannot play {arms.label}: {reason}")


def program_of(arms: Arms, policy: Policy, horizon: int) -> tuple[Program, tuple[float, ...]]:
    """The program of a frozen policy, and the numbers that it reads at run time."""
    definition, code = policy.definition, policy.definition.code()
    scheduled = definition.kind == "schedule"
    values: Mapping[str, Any] = schedule_of(arms, policy, horizon)._asdict() if scheduled else policy.parameters
    numbers: list[float] = []
    program = Program(
        kind=definition.kind,
        digest="" if scheduled else code.digest,
        parameters=tuple((name, _pack(value, numbers)) for name, value in values.items()),
        state=tuple(definition.state.items()),
        oracle=definition.oracle and not scheduled,
        shape=definition.shape(arms) if definition.shape else None,
        reads_time="t" in code.names,
        reads_best="best_mean" in code.names,
        reads_variance="variance" in code.names,
        keeps_coins="posterior" in code.names and arms.model is not None and arms.model.counts_coins,
        sampler=arms.sampler,
        model=arms.model,
        mean_prior=arms.draw_mean.__name__ if arms.draw_mean else None,
        draw_mean=arms.draw_mean,
        code=code,
    )
    return program, tuple(numbers)
