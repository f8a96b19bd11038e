"""Policies that go through an arm's rewards one by one, on Bernoulli arms too, so a round costs time like t."""

import math

import numpy as np
from numba import njit

from .loop import Rule, jit, largest

allocating = njit(error_model="numpy")
_pick_listed = largest(jit(lambda arm, arms, run, rng: arm.listed))
_pick_score = largest(jit(lambda arm, arms, run, rng: arm.score))
_pick_score_after_opening = largest(jit(lambda arm, arms, run, rng: arm.score), unplayed_first=True)


def _history(horizon, n_arms):
    return np.zeros((n_arms, horizon))


@jit
def _keep(arms, run, played, reward, rng, history):
    history[played, int(arms[played].pulls) - 1] = reward


def _by_draws(draw, pick):
    @allocating
    def choose(arms, run, rng, history):
        for k in range(len(arms)):
            arms[k].score = draw(history[k, : int(arms[k].pulls)], rng)
        return pick(arms, run, rng)

    return Rule(choose, _keep, memory=_history)


def npts(family):
    @allocating
    def draw(rewards, rng):
        weights = rng.standard_exponential(len(rewards) + 1)
        return (weights * np.append(rewards, 1.0)).sum() / weights.sum()

    return _by_draws(draw, _pick_score)


def giro(family, a=1):
    @allocating
    def draw(rewards, rng):
        pool = np.concatenate((rewards, np.zeros(a * len(rewards)), np.ones(a * len(rewards))))
        return pool[(rng.random(len(pool)) * len(pool)).astype(np.int64)].mean() if len(pool) else 0.0

    return _by_draws(draw, _pick_score_after_opening)


@jit
def _sample_total(rewards, size, rng):
    """Without replacement, by Knuth's selection sampling."""
    total = 0.0
    for place in range(len(rewards)):
        if rng.random() * (len(rewards) - place) < size:
            total, size = total + rewards[place], size - 1
    return total


@jit
def _beats(total, other, wins_a_tie):
    return wins_a_tie if abs(total - other) < 1e-9 else total > other


def besa(family):
    @njit("int64(int64[:], float64[:], float64[:, :], npy_rng)")
    def winner(seats, pulls, history, rng):
        if len(seats) == 1:
            return seats[0]
        a = winner(seats[: len(seats) // 2], pulls, history, rng)
        b = winner(seats[len(seats) // 2 :], pulls, history, rng)
        size = min(pulls[a], pulls[b])
        first, second = (
            _sample_total(history[a, : int(pulls[a])], size, rng),
            _sample_total(history[b, : int(pulls[b])], size, rng),
        )
        return a if _beats(first, second, rng.random() < 0.5) else b

    @allocating
    def choose(arms, run, rng, history):
        if run.t < len(arms):
            return _pick_score_after_opening(arms, run, rng)
        return winner(np.argsort(rng.random(len(arms))), arms.pulls.copy(), history, rng)

    return Rule(choose, _keep, memory=_history)


def _duelling(wins):
    """`weight` marks the leader, `run.level` counts rounds of duels, and `listed` marks the arms still to be pulled."""

    @jit
    def standing(arm, arms, run, rng):
        for other in arms:
            if other.pulls > arm.pulls or (other.pulls == arm.pulls and _beats(other.total, arm.total, False)):
                return 0.0
        return 1.0 + arm.weight

    elect = largest(standing)

    @allocating
    def choose(arms, run, rng, history):
        if run.t < len(arms):
            return _pick_score_after_opening(arms, run, rng)
        if arms.listed.sum() == 0:
            leader, run.level = elect(arms, run, rng), run.level + 1
            for k in range(len(arms)):
                arms[k].weight = k == leader
                arms[k].listed = k != leader and wins(arms[k], history[leader, : int(arms[leader].pulls)], run, rng)
            arms[leader].listed = arms.listed.sum() == 0
        chosen = _pick_listed(arms, run, rng)
        arms[chosen].listed = 0
        return chosen

    return Rule(choose, _keep, memory=_history)


def sda(family, sampler="rb"):
    @allocating
    def wins(arm, leaders, run, rng):
        size = int(arm.pulls)
        if sampler == "wr":
            return _beats(arm.total, _sample_total(leaders, size, rng), rng.random() < 0.5)
        start = len(leaders) - size if sampler == "lb" else int(rng.random() * (len(leaders) - size + 1))
        return _beats(arm.total, leaders[start : start + size].sum(), True)

    return _duelling(wins)


def ssmc(family):
    @allocating
    def wins(arm, leaders, run, rng):
        sums, size = np.append(0.0, np.cumsum(leaders)), int(arm.pulls)
        return size < math.sqrt(math.log(run.level + 1)) or _beats(arm.total, (sums[size:] - sums[:-size]).min(), True)

    return _duelling(wins)


TWINS = (npts, giro, besa, sda, ssmc)
