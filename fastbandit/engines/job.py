"""One policy on one instance to one horizon, ready to be run block by block."""

import hashlib
import math
import threading
import warnings
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastbandit.compiler.source import kernel_sources_hash
from fastbandit.compiler.words import Layout
from fastbandit.engines import costs, leap, lockstep, referee, signals
from fastbandit.engines.block import outputs_for, play_block
from fastbandit.engines.general import GeneralPlayer
from fastbandit.engines.interpreting import Interpreter, in_cpython
from fastbandit.engines.kernels import LEAPING, SINGLE, inputs_of, kernel_for
from fastbandit.engines.pilot import LeapPlayer
from fastbandit.engines.precision import layout_of
from fastbandit.engines.probing import Probe, monotonicity_fault
from fastbandit.engines.program import Program, program_of
from fastbandit.errors import InputError, PolicyError, SlowPolicyWarning, unknown
from fastbandit.inputs import whole_number
from fastbandit.interrupts import interruptibly
from fastbandit.policies import Policy
from fastbandit.rewards import Arms
from fastbandit.statistics import Summary, histogram, moments

ENGINES = ("auto", "lockstep", "leap", "python")
_IN_STEP: dict[str, type] = {
    "index": lockstep.IndexPlayer,
    "posterior": lockstep.PosteriorPlayer,
    "schedule": lockstep.SchedulePlayer,
    "general": GeneralPlayer,
}
_LEAPING: dict[str, type] = dict.fromkeys(leap.LEAPERS, LeapPlayer)
PLAYERS = {"lockstep": _IN_STEP, "python": _IN_STEP, "leap": _LEAPING}
_BLOCK_SECONDS = 0.03
_LARGEST_BLOCK, _BLOCK_REGRETS = 2**14, 2**21
_YEAR = 365.25 * 86_400
_LONGEST_REPLICATION, _LONGEST_JOB = _YEAR / 12, 2 * _YEAR  # on one core
_WITNESSED_SECONDS = 0.1
_named: set[tuple[str, str]] = set()  # the slow places that have had their warning


class Monitor:
    """A line to one running block, for any thread."""

    def __init__(self) -> None:
        self.signals = signals.blank()
        self.count, self.horizon, self.growth = 1, 1, 1.0

    def stop(self) -> None:
        self.signals[signals.STOP] = 1

    @property
    def fraction(self) -> float:
        within = (self.signals[signals.PROGRESS] / self.horizon) ** self.growth
        return min(float(self.signals[signals.DONE] + within * self.signals[signals.UNDERWAY]) / self.count, 1.0)


@dataclass(frozen=True)
class Job:
    arms: Arms
    policy: Policy
    horizon: int
    checkpoints: tuple[int, ...]
    seed: int
    keep_final: bool
    epsilon: float | None
    engine: str
    seconds_per_replication: float
    growth: float  # the cost of a replication is near T to this power
    why_not_leap: str | None
    layout: Layout

    def __reduce__(self) -> Any:
        """A worker works out the rest for itself."""
        return Job, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def _program_and_numbers(self) -> tuple[Program, np.ndarray]:
        return program_of(self.arms, self.policy, self.horizon, in_python=self.engine == "python")

    @property
    def program(self) -> Program:
        return self._program_and_numbers[0]

    @property
    def numbers(self) -> np.ndarray:
        return self._program_and_numbers[1]

    @cached_property
    def block_size(self) -> int:
        # Each checkpoint has a histogram to merge, and a larger block shares more of its bins.
        seconds = _BLOCK_SECONDS * min(max(len(self.checkpoints) / 200, 1), 5)
        wanted = min(seconds / self.seconds_per_replication, _BLOCK_REGRETS / len(self.checkpoints), _LARGEST_BLOCK)
        return max(self.layout.width, 2 ** int(math.log2(max(wanted, 1))))

    @cached_property
    def identity(self) -> str:
        """A hash of all that fixes the numbers."""
        parts = (self.arms.digest, self.policy.fingerprint(), self.policy.spelling, self.horizon, self.checkpoints)
        settings = (self.seed, self.engine, self.keep_final, self.epsilon, kernel_sources_hash())
        return hashlib.sha256(repr((parts, settings)).encode()).hexdigest()

    @property
    def _grid(self) -> moments.Grid:
        return moments.grid_of(self.checkpoints)

    @cached_property
    def _fixed_bytes(self) -> int:
        return 32 * moments.row_count(self._grid, self.arms.n_arms)

    def summary_bytes(self, count: int) -> int:
        """About the most that the summary of `count` replications takes."""
        return self._fixed_bytes + 24 * min(len(self.checkpoints), moments.MOST_HISTOGRAMS) * min(count, 1024)

    def check_feasible(self, replications: int) -> None:
        """Refuse a job that would take years."""
        seconds = self.seconds_per_replication * max(replications, self.layout.width)
        if seconds <= _LONGEST_JOB and self.seconds_per_replication * self.layout.width <= _LONGEST_REPLICATION:
            return
        if self.why_not_leap:
            reason = f"it cannot leap, as {self.why_not_leap}"
        elif self.engine == "lockstep" and self.horizon < 10**7:
            reason = "there are too many replications"
        else:
            reason = (
                "lockstep plays every round, and leaps are short where the best arms' indices stay level or nearly so"
            )
        length = f"{seconds / _YEAR:,.0f} years" if seconds > _LONGEST_JOB else f"{seconds / 86_400:,.0f} days"
        raise InputError(
            f"{self.policy.label} on {self.arms.label} to horizon {self.horizon:.3g} would take about {length} "
            f"of one core on the {self.engine} engine: {reason}"
        )

    def _outputs(self, count: int) -> tuple[np.ndarray, ...]:
        lanes = -(-count // self.layout.width) * self.layout.width
        return outputs_for(self.checkpoints, self.arms.n_arms, self.epsilon, lanes)

    def kernel(self) -> Any:
        def arrays() -> tuple[np.ndarray, ...]:
            return (*inputs_of(self.arms, self.horizon, self.numbers), *self._outputs(1))

        return kernel_for(play_block, self.program, self.layout, (PLAYERS[self.engine][self.program.kind],), arrays)

    def interpreter(self) -> Interpreter:
        return Interpreter(self.arms, self.policy, self.horizon, self.seed)

    def call(
        self,
        kernel: Callable[..., None],
        start: int,
        count: int,
        shared: np.ndarray,
        *others: np.ndarray,
        tape: Any = None,
    ) -> None:
        """Call a kernel of this job with its inputs and other arrays, and explain what its policy raises."""
        interpreter = self.interpreter() if self.engine == "python" else None
        exchange = interpreter.array if interpreter else tape
        inputs = inputs_of(self.arms, self.horizon, self.numbers, self.seed, start, count, shared, exchange)
        in_python = in_cpython(self.policy) if interpreter else nullcontext()
        with signals.explained(shared, self.policy.label, self.arms.n_arms), in_python:
            kernel((*inputs, *others))

    def check_against_cpython(self) -> None:
        """Once for each compiled kernel."""
        kernel = self.kernel()
        if not self.program.is_users or kernel._cache.is_approved:
            return
        tape, monitor, short = (
            referee.blank_tape(self.interpreter()),
            Monitor(),
            replace(self, checkpoints=(self.horizon,)),
        )
        timer = threading.Timer(_WITNESSED_SECONDS, monitor.stop)
        timer.start()
        with suppress(signals.Stopped):
            interruptibly(lambda: self.call(kernel, 0, 1, monitor.signals, *short._outputs(1), tape=tape), monitor.stop)
        timer.cancel()
        if self.program.analysis.report.has_open_ties or referee.judge(
            self.policy, self.interpreter, tape, self.layout == SINGLE
        ):
            kernel._cache.approve()

    def run(self, start: int, count: int, monitor: Monitor | None = None) -> Summary:
        """The summary of replications start, ..., start + count - 1."""
        monitor = monitor or Monitor()
        monitor.count, monitor.horizon, monitor.growth = count, self.horizon, self.growth
        arrays = self._outputs(count)
        self.call(self.kernel(), start, count, monitor.signals, *arrays)
        sums, regrets = arrays[-2], arrays[-1].reshape(len(self.checkpoints), -1)
        bins, extremes = histogram.histogram_of(regrets, count, self._grid.binned)
        finals = (regrets[-1, :count].copy(),) if self.keep_final else ()
        unit = self.arms.span
        cubes = moments.cubes_of(regrets, count, unit)
        return Summary(self._grid, self.arms.n_arms, count, sums[:, :3].copy(), extremes, cubes, unit, (bins,), finals)


def _name_slow_code(policy: Policy, program: Program) -> None:
    analysis = program.analysis
    notes = {
        place: f"{name} runs lane by lane, which is slower" for name, place in analysis.report.lane_by_lane.items()
    }
    if analysis.obstacle:
        reason = f"{policy.name} runs in CPython, about a thousand times slower, because of {analysis.obstacle}"
        reason += "; docs/dialect.md lists what is compiled"
        notes = {analysis.obstacle.place: reason}  # type: ignore[union-attr]
    for place, note in notes.items():
        if (place, note) not in _named and not policy.builtin:
            _named.add((place, note))
            file, _, line = place.rpartition(", line ")
            warnings.warn_explicit(note, SlowPolicyWarning, file, int(line))


def plan(
    arms: Arms,
    policy: Policy,
    horizon: int,
    checkpoints: tuple[int, ...],
    seed: int,
    engine: str = "auto",
    *,
    keep_final: bool = False,
    epsilon: float | None = None,
) -> Job:
    """Check that the arms, policy and engine go together, pick the engine if asked to, and compile the kernel."""
    if engine not in ENGINES:
        raise unknown("engine", engine, ENGINES)
    seed, policy = whole_number(seed, "seed", low=0, high=2**64 - 1), policy.freeze()
    program, numbers = program_of(arms, policy, horizon, in_python=engine == "python")
    if engine != "python":
        _name_slow_code(policy, program)
    probe = Probe(policy, arms, horizon, program, numbers)
    obstacle = costs.why_not_leap(arms, policy, program)
    if engine == "leap" and obstacle:
        raise InputError(f"{policy.label} cannot leap on {arms.label}: {obstacle}")
    if policy.definition.monotone and program.is_users and (fault := monotonicity_fault(probe)):
        raise PolicyError(f"{policy.label} is declared monotone, but {fault}")
    layout = LEAPING if engine == "leap" else layout_of(probe)
    cost = costs.lockstep_cost(arms, program, horizon, len(checkpoints), layout is SINGLE)
    if engine in ("auto", "leap") and not obstacle:
        to_beat = math.inf if engine == "leap" else cost.nanoseconds
        leaping = costs.leap_cost(arms, policy, program, horizon, len(checkpoints), to_beat)
        if leaping.nanoseconds < to_beat:
            engine, layout, cost = "leap", LEAPING, leaping
    engine = "leap" if engine == "leap" else "python" if program.is_interpreted else "lockstep"
    seconds, growth = 1e-9 * cost.nanoseconds, cost.growth
    job = Job(
        arms,
        policy,
        horizon,
        checkpoints,
        seed,
        keep_final,
        epsilon,
        engine,
        seconds,
        growth,
        obstacle,
        layout,
    )
    vars(job)["_program_and_numbers"] = program, numbers
    job.check_against_cpython()
    histogram.prepare()
    moments.prepare()
    return job
