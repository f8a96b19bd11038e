"""How many steps the leap engine will take, from a short run with a fixed seed.

Where leaps are short, a full run could take years. So the pilot watches a window of real steps, and then skips ahead:
it gives each arm a multiple of the pulls that it got in the window, and counts that multiple of the steps. An arm gains
only a small share of its pulls that way, and the steps before the next window let the policy settle again. None of
this touches a result.
"""

import math
import time
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from fastbandit.compiler.words import Array, first_lane, lane, rows, spread, store_lanes, width
from fastbandit.engines import signals
from fastbandit.engines.bandit import COUNT, INPUTS, START, Bandit, Inputs
from fastbandit.engines.checkpoints import checkpoint_rounds
from fastbandit.engines.kernels import LEAPING, inputs_of, kernel_for
from fastbandit.engines.leap import LEAPERS
from fastbandit.engines.program import Program, program_of
from fastbandit.policies import Policy
from fastbandit.rewards import Arms, arms_from_dict

_SETTLING_STEPS = 64
# A window lasts until the played arm has changed a few times, since the leaps between two changes differ vastly.
_SHORTEST_WINDOW, _CHANGES, _LONGEST_WINDOW = 192, 6, 4096
_MOST_ARMS, _SAMPLED_ARMS = 32, 16
_RANDOM_INSTANCES = 64


class Skipper:
    """Kernel code: one replication of the pilot."""

    def __init__(self, bandit: Bandit, leaper_class: type) -> None:
        self.bandit, self.leaper, self.before = bandit, leaper_class(bandit), rows(bandit.n_arms)
        self.t, self.most_times = spread(0.0), spread(1.0)
        self.reset()
        self.window, self.changes, self.opened = spread(-1.0 * _SETTLING_STEPS), spread(0.0), spread(0.0)

    def reset(self) -> None:
        self.played, self.skipped_rounds = spread(0.0), spread(0.0)
        self.watched_steps, self.watched_rounds = spread(0.0), spread(1.0)

    def counted(self) -> Any:
        """The steps since the reset, with those that the skipped rounds would have taken."""
        return self.played + self.skipped_rounds * self.watched_steps / self.watched_rounds

    def step(self, stop: Any) -> None:
        bandit, arm = self.bandit, self.leaper.arm
        if self.window == 0:
            self.changes, self.opened = 0.0, self.t
            for k in range(bandit.n_arms):
                self.before[k] = bandit.pulls[k]
        self.t += self.leaper.step(self.t, stop - 1 - self.t)
        self.window, self.played = self.window + 1, self.played + 1
        self.changes += self.leaper.arm != arm

    def skip(self, stop: Any) -> None:
        bandit = self.bandit
        self.watched_steps += self.window
        self.watched_rounds += self.t - self.opened
        # Short leaps of one arm may be about to end, so the skips over them only double.
        self.most_times = 2 * self.most_times if self.changes < _CHANGES else 1.0
        times = (stop - 1 - self.t) / max(self.t - self.opened, 1.0)
        times = min(times, self.most_times) if self.changes < _CHANGES else times
        for k in range(bandit.n_arms):
            if bandit.pulls[k] > self.before[k]:
                allowed = bandit.pulls[k] * (1 / 32 + 0.25 * bandit.pulls[k] / self.t)
                times = min(times, allowed / (bandit.pulls[k] - self.before[k]))
        if times >= 1:
            for k in range(bandit.n_arms):
                more = math.floor(times * (bandit.pulls[k] - self.before[k]))
                self.t, self.skipped_rounds = self.t + more, self.skipped_rounds + more
                if more > 0:
                    self.leaper.pull_many(k, more, self.t)
        self.window = -_SETTLING_STEPS if times >= 1 else 0


def _play(program: Program, leaper_class: type, *arrays: Array) -> None:
    """`counts` gets the counted steps and the played steps of a group's replications, in each stretch of rounds."""
    inputs, (rounds, most, counts) = Inputs(*arrays[:INPUTS]), arrays[INPUTS:]
    total = inputs.sizes[COUNT]
    for first in range(0, total, width()):
        bandit = Bandit(program, inputs, inputs.sizes[START] + first + lane())
        own, spent = Skipper(bandit, leaper_class), spread(0.0)
        for place in range(len(rounds)):
            stop = float(rounds[place])
            own.reset()
            while (own.t < stop) & (spent + own.counted() <= most[0]):
                signals.check_in(inputs.signals, first_lane(own.t))
                own.step(stop)
                if (own.window >= _LONGEST_WINDOW) | ((own.window >= _SHORTEST_WINDOW) & (own.changes >= _CHANGES)):
                    own.skip(stop)
            spent += own.counted()
            store_lanes(counts, 2 * place * total + first, own.counted())
            store_lanes(counts, (2 * place + 1) * total + first, own.played)


class Steps(NamedTuple):
    """A replication's steps, with its waits for the slowest lane: in all, and in the first hundredth of the rounds."""

    total: float
    early: float
    seconds_each: float  # on this machine, so not for any choice


def _count(arms: Arms, policy: Policy, horizon: int, most: float, seed: int, replications: int) -> Steps:
    program, numbers = program_of(arms, policy, horizon)
    rounds, group = np.array(checkpoint_rounds(None, horizon)), LEAPING.width
    groups = 1 if arms.means else math.ceil(replications / group)
    counted, played, seconds = np.zeros(len(rounds)), 0.0, 0.0
    for number in range(groups):
        if (left := most * groups - counted.sum()) <= 0:
            break
        inputs = inputs_of(arms, horizon, numbers, seed, number * group, group)
        arrays = (*inputs, rounds, np.array([left]), np.empty(2 * len(rounds) * group))
        kernel = kernel_for(_play, program, LEAPING, (LEAPERS[program.kind],), partial(tuple, arrays))
        began = time.perf_counter()
        with signals.explained(inputs.signals, policy.label, arms.n_arms):
            signals.call_stoppably(kernel, arrays, inputs.signals)
        slowest = np.ceil(arrays[-1]).reshape(len(rounds), 2, group).max(axis=2)
        counted, played, seconds = (
            counted + slowest[:, 0],
            played + slowest[:, 1].sum(),
            seconds + time.perf_counter() - began,
        )
    counted /= groups
    return Steps(math.fsum(counted), math.fsum(counted[100 * rounds <= horizon]), seconds / (group * played))


def _with_means(arms: Arms, means: list[float]) -> Arms:
    settings = {key: value for key, value in arms.to_dict().items() if key in ("family", "sigma")}
    return arms_from_dict({**settings, "means": means})


@lru_cache(maxsize=1024)
def leap_steps(
    arms: Arms, policy: Policy, horizon: int, most: float, seed: int = 0, replications: int = _RANDOM_INSTANCES
) -> Steps:
    """Counting stops a little beyond `most`. The first `replications` stand for all where instances are random."""
    if arms.n_arms <= _MOST_ARMS:
        return _count(arms, policy, horizon, most, seed, replications)
    # Either the few best arms set the cost, or the many others do, for which an even sample stands.
    means, times = sorted(arms.typical_means, reverse=True), arms.n_arms / _SAMPLED_ARMS
    sample = [means[0], *(means[int((place + 0.5) * times)] for place in range(1, _SAMPLED_ARMS))]
    best = _count(_with_means(arms, means[:_SAMPLED_ARMS]), policy, horizon, most, seed, replications)
    others = _count(_with_means(arms, sample), policy, math.ceil(horizon / times), most / times, seed, replications)
    return max(best, others._replace(total=others.total * times, early=others.early * times))._replace(
        seconds_each=best.seconds_each * times
    )
