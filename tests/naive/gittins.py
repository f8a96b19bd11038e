"""The Gittins index, by bisection for each state that a run reaches."""

import math

import numpy as np
from numba import njit

from .loop import Rule, jit, largest


@njit
def bernoulli_index(a, b, gamma, depth):
    """Of a Beta(a, b) arm that can be played `depth` more times."""
    low, high = 0.0, 1.0
    while high - low > 1e-9:
        safe, worth = (low + high) / 2, np.zeros(depth + 1)
        for pulls in range(depth - 1, -1, -1):
            for wins in range(pulls + 1):
                p = (a + wins) / (a + b + pulls)
                worth[wins] = max(0.0, p - safe + gamma * (p * worth[wins + 1] + (1 - p) * worth[wins]))
        low, high = (safe, high) if worth[0] > 0 else (low, safe)
    return high


def gittins(family, gamma=None):
    if family.name == "gaussian":
        sigma = family.sigma

        @jit
        def index(arm, arms, run, rng):
            left = run.horizon - run.t
            first = left / max(1.0, math.log(left)) ** 1.5
            second = left / arm.pulls / max(1.0, math.log(left / arm.pulls)) ** 0.5
            return arm.mean + sigma * math.sqrt(2 / arm.pulls * math.log(max(1.0, min(first, second) / 4)))

        return Rule(largest(index, unplayed_first=True))
    pick, discount = largest(jit(lambda arm, arms, run, rng: arm.score)), gamma or 1.0
    depth = math.ceil(12 / (1 - gamma)) if gamma else 0

    @njit
    def choose(arms, run, rng, known):
        left = 0 if depth else int(run.horizon - run.t)
        for arm in arms:
            state = left, int(arm.total), int(arm.pulls - arm.total)
            if known[state] == 0:
                known[state] = bernoulli_index(1.0 + state[1], 1.0 + state[2], discount, depth or left)
            arm.score = known[state]
        return pick(arms, run, rng)

    return Rule(
        choose,
        jit(lambda arms, run, played, reward, rng, known: None),
        memory=lambda horizon, n_arms: np.zeros((horizon + 1,) * 3),
    )


TWINS = (gittins,)
