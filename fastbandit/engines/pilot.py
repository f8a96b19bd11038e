"""The leap engine's loop, and how many steps it will take, from a short run with a fixed seed.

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

from fastbandit.compiler.words import first_lane, rows, spread, store_lanes, uniform_variable
from fastbandit.engines import signals
from fastbandit.engines.bandit import Bandit
from fastbandit.engines.block import outputs_for, play_block
from fastbandit.engines.checkpoints import checkpoint_rounds
from fastbandit.engines.kernels import LEAPING, inputs_of, kernel_for
from fastbandit.engines.leap import LEAPERS
from fastbandit.engines.program import program_of
from fastbandit.policies import Policy
from fastbandit.rewards import Arms, arms_from_dict

_SETTLING_STEPS = 64
# A window lasts until the played arm has changed a few times, since the leaps between two changes differ vastly.
_SHORTEST_WINDOW, _CHANGES, _LONGEST_WINDOW = 192, 6, 4096
_MOST_ARMS, _SAMPLED_ARMS = 32, 16
_RANDOM_INSTANCES, _MOST_RANDOM_ARMS = 64, 128


class LeapPlayer:
    """Kernel code: plays by leaps. The pilot uses the same kernel, with an array to fill, which halves the compiling.

    That array holds the most steps worth counting, and then each lane's counted and played steps in each stretch.
    """

    def __init__(self, bandit: Bandit) -> None:
        self.bandit, self.leaper, self.before = bandit, LEAPERS[bandit.program.kind](bandit), rows(bandit.n_arms)
        self.is_pilot, self.place = len(bandit.pilot) > 0, uniform_variable(1 + int(bandit.signals[signals.DONE]))
        self.t, self.most_times, self.spent = spread(0.0), spread(1.0), spread(0.0)
        self.reset()
        self.window, self.changes, self.opened = spread(-1.0 * _SETTLING_STEPS), spread(0.0), spread(0.0)

    def advance(self, start: int, stop: int) -> Any:
        bandit, leaper, goes_on = self.bandit, self.leaper, spread(True)
        if self.is_pilot:
            self.reset()
            goes_on = self.spent <= bandit.pilot[0]
        while (self.t < stop) & goes_on:
            signals.check_in(bandit.signals, first_lane(self.t))
            if self.is_pilot and self.window == 0:
                self.open_window()
            arm = leaper.arm
            self.t += leaper.step(self.t, stop - 1 - self.t)
            leaper.steps += 1
            if self.is_pilot:
                self.count_step(leaper.arm != arm, float(stop))
                goes_on = self.spent + self.counted() <= bandit.pilot[0]
        if self.is_pilot:
            self.spent += self.counted()
            store_lanes(bandit.pilot, self.place, self.counted())
            store_lanes(bandit.pilot, self.place + LEAPING.width, self.played)
            self.place += 2 * LEAPING.width
        return leaper.arm

    def reset(self) -> None:
        self.played, self.skipped_rounds = spread(0.0), spread(0.0)
        self.watched_steps, self.watched_rounds = spread(0.0), spread(1.0)

    def counted(self) -> Any:
        """The steps since the reset, with those that the skipped rounds would have taken."""
        return self.played + self.skipped_rounds * self.watched_steps / self.watched_rounds

    def open_window(self) -> None:
        self.changes, self.opened = 0.0, self.t
        for k in range(self.bandit.n_arms):
            self.before[k] = self.bandit.pulls[k]

    def count_step(self, has_changed: Any, stop: Any) -> None:
        self.window, self.played, self.changes = self.window + 1, self.played + 1, self.changes + has_changed
        if (self.window >= _LONGEST_WINDOW) | ((self.window >= _SHORTEST_WINDOW) & (self.changes >= _CHANGES)):
            self.skip(stop)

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


class Steps(NamedTuple):
    """A replication's steps, with its waits for the slowest lane: in all, and in the first hundredth of the rounds."""

    total: float
    early: float
    seconds_each: float  # on this machine, so not for any choice


def _count(arms: Arms, policy: Policy, horizon: int, most: float, seed: int, replications: int) -> Steps:
    program, numbers = program_of(arms, policy, horizon)
    rounds, group = checkpoint_rounds(None, horizon), LEAPING.width
    groups = 1 if arms.means else math.ceil(replications / group)
    counted, played, seconds = np.zeros(len(rounds)), 0.0, 0.0
    for number in range(groups):
        if (left := most * groups - counted.sum()) <= 0:
            break
        counts = np.append(left, np.zeros(2 * len(rounds) * group))
        inputs = inputs_of(arms, horizon, numbers, seed, number * group, group)._replace(pilot=counts)
        arrays = (*inputs, *outputs_for(rounds, arms.n_arms, None, group))
        kernel = kernel_for(play_block, program, LEAPING, (LeapPlayer,), partial(tuple, arrays))
        began = time.perf_counter()
        with signals.explained(inputs.signals, policy.label, arms.n_arms):
            signals.call_stoppably(kernel, arrays, inputs.signals)
        slowest = np.ceil(counts[1:]).reshape(len(rounds), 2, group).max(axis=2)
        counted, played, seconds = (
            counted + slowest[:, 0],
            played + slowest[:, 1].sum(),
            seconds + time.perf_counter() - began,
        )
    counted /= groups
    return Steps(math.fsum(counted), math.fsum(counted[100 * np.array(rounds) <= horizon]), seconds / (group * played))


def _with_means(arms: Arms, means: list[float]) -> Arms:
    settings = {key: value for key, value in arms.to_dict().items() if key in ("family", "sigma")}
    return arms_from_dict({**settings, "means": means})


@lru_cache(maxsize=1024)
def leap_steps(
    arms: Arms, policy: Policy, horizon: int, most: float, seed: int = 0, replications: int = _RANDOM_INSTANCES
) -> Steps:
    """Counting stops a little beyond `most`. The first `replications` stand for all where instances are random."""
    # The rare instances whose best arms are nearly level can take most of the time, and no typical one shows that.
    counts_instances = arms.means is None and most == math.inf and arms.n_arms <= _MOST_RANDOM_ARMS
    if arms.n_arms <= _MOST_ARMS or counts_instances:
        return _count(arms, policy, horizon, most, seed, replications)
    # Either the few best arms set the cost, or the many others do, for which an even sample stands.
    means, times = sorted(arms.typical_means, reverse=True), arms.n_arms / _SAMPLED_ARMS
    sample = [means[0], *(means[int((place + 0.5) * times)] for place in range(1, _SAMPLED_ARMS))]
    best = _count(_with_means(arms, means[:_SAMPLED_ARMS]), policy, horizon, most, seed, replications)
    others = _count(_with_means(arms, sample), policy, math.ceil(horizon / times), most / times, seed, replications)
    return max(best, others._replace(total=others.total * times, early=others.early * times))._replace(
        seconds_each=best.seconds_each * times
    )
