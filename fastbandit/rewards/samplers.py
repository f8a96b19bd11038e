"""How each family pays, as kernel code.

A sampler holds `tables`, its constants for each arm. An engine picks the played arm's row of them along with its own
counts, and hands it to `draw`. Families that can leap also give the total of many pulls, and how far it can stray.
"""

import math
from typing import Any

import numpy as np

from fastbandit.compiler.elementary import exp
from fastbandit.compiler.words import Array, Rows, gather, rarely, rows_like, spread
from fastbandit.numerics import continuous, counts
from fastbandit.numerics.categorical import categorical
from fastbandit.numerics.stream import Stream, threshold


class Sampler:
    pays_zero_or_one = False

    def __init__(self, means: Rows, constants: Array) -> None:
        self.constants = constants
        self.tables: tuple[Rows, ...] = (means,)


class BernoulliSampler(Sampler):
    pays_zero_or_one = True

    def __init__(self, means: Rows, constants: Array) -> None:
        self.means = means
        self.tables = (rows_like(means, np.uint32),)
        for k in range(len(means)):
            self.tables[0][k] = threshold(means[k])

    def draw(self, stream: Stream, arm: Any, limit: Any) -> Any:
        word = stream.word()
        paid = word < limit
        if rarely(word == limit):
            paid = stream.settle(gather(self.means, arm))
        return 1.0 if paid else 0.0

    def draw_total(self, stream: Stream, mean: Any, pulls: Any) -> Any:
        return counts.binomial(stream, pulls, mean)

    def stray(self, mean: Any, pulls: Any, level: Any, sign: int) -> Any:
        """The running total leaves its mean by this much, up or down, with probability at most e^-level (Bernstein)."""
        variance = mean * (1 - mean)
        jump = (1 - mean if sign > 0 else mean) * level * (1 / 3)
        return jump + math.sqrt(jump * jump + 2 * variance * pulls * level) if variance > 0 else 0.0


class GaussianSampler(Sampler):
    def draw(self, stream: Stream, arm: Any, mean: Any) -> Any:
        return self.draw_total(stream, mean, 1.0)

    def draw_total(self, stream: Stream, mean: Any, pulls: Any) -> Any:
        return pulls * mean + self.constants[0] * math.sqrt(pulls) * np.float64(continuous.normal(stream))

    def stray(self, mean: Any, pulls: Any, level: Any, sign: int) -> Any:
        return self.constants[0] * math.sqrt(2 * pulls * level)


class ExponentialSampler(Sampler):
    def draw(self, stream: Stream, arm: Any, mean: Any) -> Any:
        return mean * max(continuous.exponential(stream), 2.0**-33)  # a uniform can round to 1; a reward cannot be 0


class PoissonSampler(Sampler):
    def __init__(self, means: Rows, constants: Array) -> None:
        self.tables = (means, rows_like(means, np.float64))
        for k in range(len(means)):
            self.tables[1][k] = exp(-means[k])

    def draw(self, stream: Stream, arm: Any, mean: Any, zero: Any) -> Any:
        return counts.poisson(stream, mean, zero)


class BetaSampler(Sampler):
    def draw(self, stream: Stream, arm: Any, mean: Any) -> Any:
        return continuous.beta(stream, mean * self.constants[0], (1 - mean) * self.constants[0])


class DiscreteSampler(Sampler):
    """`constants` is an alias table with a law for each arm."""

    def __init__(self, means: Rows, constants: Array) -> None:
        self.constants = constants
        self.tables = (rows_like(means, np.int32), rows_like(means, np.int32))
        for k in range(len(means)):
            self.tables[0][k], self.tables[1][k] = constants[2 * k], constants[2 * k + 1]

    def draw(self, stream: Stream, arm: Any, start: Any, count: Any) -> Any:
        return categorical(stream, self.constants, start, count)


class MarkovSampler(DiscreteSampler):
    """`constants` is an alias table, each arm's stationary law and then each (state, action)'s next state.

    After it come each (state, action)'s reward, each arm's (state, action) at each state, and three counts:
    states, (state, action) pairs and steps.
    """

    def draw(self, stream: Stream, arm: Any, start: Any, count: Any) -> Any:
        table, n_arms = self.constants, len(self.tables[0])
        states, pairs, steps = table[len(table) - 3], int(table[len(table) - 2]), table[len(table) - 1]
        choices = len(table) - 3 - int(n_arms * states)
        total, start, count = spread(0.0, np.float64), np.float64(start), np.float64(count)
        for _ in range(int(steps)):
            state = categorical(stream, table, start, count)
            pair = np.int64(table[choices + np.int64(np.float64(arm) * states + state)])
            total += table[choices - pairs + pair]
            start, count = table[2 * (n_arms + pair)], table[2 * (n_arms + pair) + 1]
        return total / steps


def bernoulli_mean(stream: Stream, prior: Array) -> Any:
    return continuous.beta(stream, spread(prior[0]), spread(prior[1]))


def gaussian_mean(stream: Stream, prior: Array) -> Any:
    return prior[0] + prior[1] * np.float64(continuous.normal(stream))
