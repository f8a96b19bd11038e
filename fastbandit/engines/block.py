"""The kernel that plays a block of replications and takes their statistics at each checkpoint."""

import math
from typing import Any

import numpy as np

from fastbandit.compiler.words import Array, dtype_of, lane, rarely, rows, spread, store_lanes, width
from fastbandit.engines import signals
from fastbandit.engines.bandit import COUNT, INPUTS, START, Bandit, Inputs
from fastbandit.engines.program import Program
from fastbandit.numerics.choosing import Ranking
from fastbandit.numerics.stream import RECOMMENDATION, Stream
from fastbandit.statistics.moments import QUANTITIES, blank, first_arm_row, first_pair_row, grid_of, settle, tally


class Recorder:
    def __init__(self, bandit: Bandit, rounds: Array, anchors: Array, epsilon: Any, sums: Array) -> None:
        self.bandit, self.rounds, self.anchors, self.epsilon, self.sums = bandit, rounds, anchors, epsilon, sums
        self.at_anchors = rows(len(anchors), np.float64)
        self.ranking, self.stream = Ranking(bandit.n_arms), Stream(bandit.seed, bandit.replication, RECOMMENDATION)

    def estimate(self, k: int) -> Any:
        return np.float64(self.bandit.total[k]) / self.bandit.pulls[k] if self.bandit.pulls[k] > 0 else -math.inf

    def record(self, checkpoint: int, arm: Any) -> Any:
        """Tally a checkpoint whose last round played `arm`, and return the regret."""
        bandit, t, best = self.bandit, float(self.rounds[checkpoint]), self.bandit.best
        regret, received, best_pulls = spread(0.0, np.float64), spread(0.0, dtype_of(bandit.total)), spread(0.0)
        for k in range(bandit.n_arms):
            pulls, total, gap = bandit.pulls[k], bandit.total[k], best - bandit.means[k]
            regret, received = regret + gap * pulls, received + total
            if gap == 0:
                best_pulls += pulls
            row = first_arm_row(len(self.rounds)) + 2 * (checkpoint * bandit.n_arms + k)
            tally(self.sums, row, pulls)
            if pulls > 0:
                tally(self.sums, row + 1, total / pulls, squares=False)
        pulls, total, mean = bandit.state(arm)
        row = checkpoint * len(QUANTITIES)
        for place, x in enumerate(
            (regret, best * t - received, np.float64(best_pulls) / t, mean == best, mean, best - total / pulls)
        ):
            tally(self.sums, row + place, x)
        if rarely(self.epsilon > 0):
            recommended = self.ranking.best(self.stream, self.estimate)
            # 0.9 - 0.8 is under 0.1 in float64, but not to the user.
            limit = self.epsilon * (1 - 1e-9)
            tally(self.sums, row + len(QUANTITIES) - 2, regret < limit * t)
            tally(self.sums, row + len(QUANTITIES) - 1, best - bandit.means[recommended] < limit)
        for place in range(len(self.anchors)):
            if self.anchors[place] == checkpoint:
                self.at_anchors[place] = regret
                row = first_pair_row(len(self.rounds), bandit.n_arms) + (place * (place - 1) >> 1)
                for earlier in range(place):
                    tally(self.sums, row + earlier, regret - self.at_anchors[earlier])
        return regret


def outputs_for(checkpoints: tuple[int, ...], n_arms: int, epsilon: float | None, lanes: int) -> tuple[np.ndarray, ...]:
    """The arrays that `play_block` takes after its inputs, with room for so many lanes."""
    grid = grid_of(checkpoints)
    return (*grid[:2], np.array([epsilon or 0.0]), blank(grid, n_arms), np.empty(len(checkpoints) * lanes))


def play_block(program: Program, player_class: type, *arrays: Array) -> None:
    """`regrets` is flat, with a row of whole groups of lanes for each checkpoint."""
    inputs, (rounds, anchors, epsilon, sums, regrets) = Inputs(*arrays[:INPUTS]), arrays[INPUTS:]
    count = inputs.sizes[COUNT]
    row_length = int(len(regrets) / len(rounds))
    for first in range(0, count, width()):
        inputs.signals[signals.DONE], inputs.signals[signals.UNDERWAY] = first, min(width(), count - first)
        # Lanes beyond the last replication repeat it, and are not counted.
        bandit = Bandit(program, inputs, inputs.sizes[START] + min(first + lane(), count - 1))
        player, recorder = player_class(bandit), Recorder(bandit, rounds, anchors, epsilon[0], sums)
        for checkpoint in range(len(rounds)):
            arm = player.advance(rounds[checkpoint - 1] if checkpoint else 0, rounds[checkpoint])
            if first + lane() < count:
                store_lanes(regrets, checkpoint * row_length + first, recorder.record(checkpoint, arm))
    settle(sums)
