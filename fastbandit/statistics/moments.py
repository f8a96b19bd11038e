"""Counts, means and sums of squared deviations, one row for each tallied quantity.

The rows hold each checkpoint's QUANTITIES, then each checkpoint's and arm's pulls and estimate, then the difference in
regret between each pair of anchors, which gives their covariance.
"""

import bisect
import math
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from fastbandit.compiler.jit import jit
from fastbandit.compiler.words import Array, add_lanes, first_lane, lane_count

QUANTITIES = (
    "regret",
    "realised",
    "best_share",
    "best_rate",
    "reward",
    "estimation_error",
    "regret_within",
    "gap_within",
)
COUNT, MEAN, SQUARES, _SHIFT = range(4)
MOST_HISTOGRAMS = 2048


class Grid(NamedTuple):
    """A job's checkpoints, the numbers of those that are anchors, and of those that get a histogram."""

    rounds: np.ndarray
    anchors: np.ndarray
    binned: np.ndarray


def _binned(rounds: np.ndarray) -> np.ndarray:
    """All of a few checkpoints. Of many, the two around each point of a log scale, so none is far from one of them."""
    if len(rounds) <= MOST_HISTOGRAMS:
        return np.arange(len(rounds))
    after = rounds.searchsorted(np.rint(np.geomspace(rounds[0], rounds[-1], MOST_HISTOGRAMS // 2)))
    return np.unique(np.clip([after - 1, after], 0, len(rounds) - 1))


@lru_cache(maxsize=256)
def grid_of(checkpoints: tuple[int, ...]) -> Grid:
    """Anchors are the checkpoints nearest to each half decade, to T / 10 and to T / sqrt(10), and T itself."""
    logs = [math.log10(t) for t in checkpoints]
    targets = [*(step / 2 for step in range(int(2 * logs[-1]) + 1)), logs[-1] - 1, logs[-1] - 0.5, logs[-1]]

    def nearest(target: float) -> int:
        above = min(bisect.bisect_left(logs, target), len(logs) - 1)
        return above - 1 if above and target - logs[above - 1] < logs[above] - target else above

    rounds = np.array(checkpoints)
    return Grid(rounds, np.array(sorted({*map(nearest, targets), len(logs) - 1})), _binned(rounds))


def first_arm_row(checkpoints: int) -> int:
    return checkpoints * len(QUANTITIES)


def first_pair_row(checkpoints: int, n_arms: int) -> int:
    return first_arm_row(checkpoints) + 2 * checkpoints * n_arms


def row_count(grid: Grid, n_arms: int) -> int:
    return first_pair_row(len(grid.rounds), n_arms) + math.comb(len(grid.anchors), 2)


def blank(grid: Grid, n_arms: int) -> np.ndarray:
    return np.zeros((row_count(grid, n_arms), 4))


def tally(sums: Array, row: int, x: Any, squares: bool = True) -> None:
    """Kernel code: add the active lanes' x to a row. Sums are taken around the first value, so that little cancels."""
    x = np.float64(x)
    if sums[row, COUNT] == 0:
        sums[row, _SHIFT] = first_lane(x)
    x -= sums[row, _SHIFT]
    sums[row, COUNT] += lane_count()
    sums[row, MEAN] = add_lanes(sums[row, MEAN], x)
    if squares:
        sums[row, SQUARES] = add_lanes(sums[row, SQUARES], x * x)


def settle(sums: Array) -> None:
    """Kernel code: turn the shifted sums into means and squared deviations."""
    for row in range(len(sums)):
        offset = sums[row, MEAN] / max(sums[row, COUNT], 1.0)
        sums[row, SQUARES] = max(sums[row, SQUARES] - offset * sums[row, MEAN], 0.0)
        sums[row, MEAN] = sums[row, _SHIFT] + offset


@jit
def _merge(earlier: np.ndarray, later: np.ndarray, merged: np.ndarray) -> None:
    for row in range(len(merged)):
        count = earlier[row, COUNT] + later[row, COUNT]
        share, step = later[row, COUNT] / max(count, 1.0), later[row, MEAN] - earlier[row, MEAN]
        merged[row, COUNT] = count
        merged[row, MEAN] = earlier[row, MEAN] + step * share
        merged[row, SQUARES] = earlier[row, SQUARES] + later[row, SQUARES] + step * step * share * earlier[row, COUNT]


def merge(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """Chan, Golub and LeVeque 1979."""
    merged = np.zeros(earlier.shape)
    _merge(earlier, later, merged)
    return merged


@jit
def _add_cubes(values: np.ndarray, count: int, unit: float, cubes: np.ndarray) -> None:
    for row in range(len(values)):
        mean, total = 0.0, 0.0
        for i in range(count):
            mean += values[row, i]
        mean /= count
        for i in range(count):
            deviation = (values[row, i] - mean) / unit
            total += deviation * deviation * deviation
        cubes[row] = total


def cubes_of(values: np.ndarray, count: int, unit: float) -> np.ndarray:
    """Of the first `count` columns, each row's sum of cubed deviations. The unit keeps those of huge rewards finite."""
    cubes = np.empty(len(values))
    _add_cubes(values, count, float(unit), cubes)
    return cubes


@cache
def prepare() -> None:
    """Compile now, so that the first block's time is its own."""
    cubes_of(np.zeros((1, 1)), 1, 1.0)


def merge_cubes(earlier: np.ndarray, cubes: np.ndarray, later: np.ndarray, more: np.ndarray, unit: float) -> np.ndarray:
    """From each part's rows of moments and its cubes (Pebay 2008)."""
    a, b, step = earlier[:, COUNT], later[:, COUNT], (later[:, MEAN] - earlier[:, MEAN]) / unit
    spread = (a * later[:, SQUARES] - b * earlier[:, SQUARES]) / unit / unit
    return cubes + more + step * step * step * a * b * (a - b) / (a + b) ** 2 + 3 * step * spread / (a + b)
