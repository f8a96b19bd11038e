"""Kernel code for one replication's arms: their true means, what they have paid, and its random streams."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastbandit.compiler.machine.rowwise import pick, put
from fastbandit.compiler.words import Array, Rows, as_length, exact, real, rows, shared_rows, spread
from fastbandit.engines.exchange import Exchange
from fastbandit.engines.program import Program
from fastbandit.engines.signals import Listener
from fastbandit.numerics.stream import CHOICES, INSTANCE, REWARDS, Stream
from fastbandit.policies.calling import unpack
from fastbandit.policies.draws import Draws
from fastbandit.policies.generator import Generator
from fastbandit.policies.views import Arm, Run

SEED, START, COUNT, N_ARMS, HORIZON = range(5)


class Inputs(NamedTuple):
    """The arrays that describe a job to its kernel."""

    sizes: Array
    numbers: Array  # the policy's parameters
    means: Array  # or their prior
    constants: Array  # the reward family's
    signals: Array
    exchange: Array
    pilot: Array  # empty but for a pilot run


INPUTS = len(Inputs._fields)


class Bandit:
    """`counts` holds each arm's pulls and total, then its squared deviations and its coins if the policy reads them."""

    def __init__(self, program: Program, inputs: Inputs, replication: Any) -> None:
        self.program, self.signals, self.replication = program, inputs.signals, replication
        self.pilot = inputs.pilot
        Listener(inputs.signals)
        self.seed, self.n_arms, self.horizon = (
            inputs.sizes[SEED],
            as_length(inputs.sizes[N_ARMS]),
            float(inputs.sizes[HORIZON]),
        )
        self.named_parameters = unpack(program.code, program.form.parameters, program.form.tables, inputs.numbers)
        self.parameters = dict(self.named_parameters)
        self.rewards, self.choices = Stream(self.seed, replication, REWARDS), Stream(self.seed, replication, CHOICES)
        self.exchange = Exchange(inputs.exchange, program.is_interpreted)
        if program.form.takes_rng or (program.kind == "general" and not program.is_interpreted):
            self.rng = Generator(Draws(self.seed, replication), self.n_arms)
        self.means = (shared_rows if program.draw_mean is None and not program.oracle else rows)(
            self.n_arms, np.float64
        )
        instance = Stream(self.seed, replication, INSTANCE)
        for k in range(self.n_arms):
            self.means[k] = inputs.means[k] if program.draw_mean is None else program.draw_mean(instance, inputs.means)
        self.best = max(self.means)
        self.sampler: Any = program.sampler(self.means, inputs.constants)
        self.model: Any = None if program.model is None else program.model(inputs.constants)
        # Whole numbers are exact in float32, but a long sum of other rewards would drift.
        self.pulls, self.total = (
            rows(self.n_arms),
            rows(self.n_arms, None if program.sampler.pays_zero_or_one else np.float64),
        )
        squares = (rows(self.n_arms, np.float64),) if program.keeps_squares else ()
        self.counts = (self.pulls, self.total, *squares, *((rows(self.n_arms),) if program.keeps_coins else ()))

    def row(self, k: Any) -> tuple[Any, ...]:
        return pick(self.counts, k)

    def state(self, k: Any) -> tuple[Any, Any, Any]:
        """An arm's pulls, total and true mean."""
        pulls, total, mean = pick((self.pulls, self.total, self.means), k)
        return pulls, total, mean

    def view(self, k: Any, counts: tuple[Any, ...], mean: Any = None) -> Arm:
        """What an index function sees of arm k, given its counts."""
        pulls, total = counts[0], real(counts[1])
        mean = total / pulls if mean is None else mean
        variance = real(counts[2]) / pulls if self.program.keeps_squares else mean * (1 - mean)
        true_mean = real(self.means[k]) if self.program.oracle else None
        return Arm(mean, exact(pulls), total, variance, counts[-1] if self.program.keeps_coins else total, true_mean)

    def best_mean(self) -> Any:
        """The largest sample mean of a played arm."""
        best = spread(-math.inf)
        for k in range(self.n_arms):
            best = max(best, real(self.total[k]) / self.pulls[k])
        return best

    def run(self, t: Any, best_mean: Any = None) -> Run:
        if best_mean is None and self.program.reads_best:
            best_mean = self.best_mean()
        return Run(float(t), self.horizon, self.n_arms, best_mean, self.model)

    def pull(self, arm: Any) -> tuple[tuple[Any, ...], Any]:
        """An arm's counts after one more pull, not yet kept, and its reward."""
        found = pick((*self.counts, *self.sampler.tables), arm)
        pulls, total = found[:2]
        reward = self.sampler.draw(self.rewards, arm, *found[len(self.counts) :])
        counts: tuple[Any, ...] = (pulls + 1, total + reward)
        if self.program.keeps_squares:  # Welford 1962
            counts += (found[2] + (reward - total / max(pulls, 1.0)) ** 2 * pulls / (pulls + 1),)
        if self.program.keeps_coins:
            counts += (found[len(self.counts) - 1] + self.choices.chance(reward),)
        return counts, reward

    def keep(
        self, arm: Any, counts: tuple[Any, ...], tables: tuple[Rows, ...] = (), values: tuple[Any, ...] = ()
    ) -> None:
        """Store an arm's counts, and a player's own values for it."""
        put((*self.counts, *tables), arm, (*counts, *values))

    def leap(self, pulls: Any, total: Any, true_mean: Any, length: Any) -> tuple[Any, ...]:
        """An arm's counts after `length` more pulls, not yet kept."""
        return pulls + length, total + self.sampler.draw_total(self.rewards, true_mean, length)

    def reach(self, counts: tuple[Any, ...], mean: Any, more: Any, level: Any, sign: int) -> Any:
        """The highest (sign 1) or lowest (-1) sample mean within `more` pulls, except with probability e^-level."""
        pulls, total = counts
        strayed = total + sign * self.sampler.stray(mean, more, level, sign)
        reach = max(sign * strayed / pulls, sign * (strayed + more * mean) / (pulls + more))
        if self.program.sampler.pays_zero_or_one:
            reach = min(reach, sign * (total + more if sign > 0 else total) / (pulls + more))
        return sign * reach if more > 0 else total / pulls
