"""The loop over replications and rounds, and the two ways in which rules pick an arm."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import njit

# Only the loop is called from Python. The rest is inlined and counts no references, so splitting it up costs nothing.
jit = njit(error_model="numpy", _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def _record(names):
    return np.dtype([(name, np.float64) for name in names.split()], align=True)


# The fields after `squares`, and after `tuning`, are the rules' own and start at 0.
ARM = _record("true_mean pulls total mean squares score weight listed waiting left_out")
RUN = _record("horizon log_horizon n_arms t log_t best_mean tuning arm left level")


@jit
def _no_update(arms, run, played, reward, rng):
    pass


class Rule(NamedTuple):
    choose: Callable  # (arms, run, rng) -> an arm
    update: Callable = _no_update  # (arms, run, played, reward, rng), once arms and run.t include the round
    tune: Callable = lambda horizon, means: 0.0  # a constant of the run, read as run.tuning
    memory: Callable | None = None  # (horizon, n_arms) -> an array, which choose and update then take last


def compile_loop(rule, draw):
    choose, update = rule.choose, rule.update

    @njit(error_model="numpy", no_cfunc_wrapper=True)
    def loop(state, runs, rng, memory):
        for replication in range(len(runs)):
            arms, run = state[replication], runs[replication]
            while run.t < run.horizon:
                played = choose(arms, run, rng, *memory)
                arm = arms[played]
                reward = draw(played, arm.true_mean, rng)
                arm.pulls += 1
                arm.total += reward
                arm.squares += reward * reward
                arm.mean = arm.total / arm.pulls
                run.t += 1
                update(arms, run, played, reward, rng, *memory)

    return loop


def largest(score, unplayed_first=False):
    """A choose step: the arm with the largest score(arm, arms, run, rng), ties broken uniformly."""

    @jit
    def choose(arms, run, rng):
        best, chosen, ties = -math.inf, 0, 0
        for k in range(len(arms)):
            value = math.inf if unplayed_first and arms[k].pulls == 0 else score(arms[k], arms, run, rng)
            if value > best:
                best, chosen, ties = value, k, 1
            elif value == best:
                ties += 1
                if rng.random() * ties < 1:
                    chosen = k
        return chosen

    return choose


def by_index(index):
    """A choose step for an index that reads run.log_t: infinite for an unplayed arm."""
    pick = largest(index, unplayed_first=True)

    @jit
    def choose(arms, run, rng):
        run.log_t = math.log(run.t)
        return pick(arms, run, rng)

    return choose


@jit
def by_weight(arms, run, rng):
    """Draw an arm in proportion to `weight`, and leave the weights summing to 1."""
    total = 0.0
    for k in range(len(arms)):
        total += arms[k].weight
    u, chosen = rng.random(), 0
    for k in range(len(arms)):
        arms[k].weight /= total
        if u >= 0 and arms[k].weight > 0:
            chosen = k
        u -= arms[k].weight
    return chosen


@jit
def best_mean(arms):
    best = -math.inf
    for k in range(len(arms)):
        if arms[k].pulls > 0 and arms[k].mean > best:
            best = arms[k].mean
    return best
