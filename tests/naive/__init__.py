"""A slow, obvious twin of every policy and reward family: scalar float64 loops that share no code with fastbandit.

The benchmarks time them as the scalar Numba loop of each rule, so they do no needless work, unless they have `memory`.
"""

import ast
from functools import cache

import numpy as np

from . import attempts, gittins, histories, indexes, posteriors, schedules, weights
from .families import instance
from .loop import ARM, RUN, compile_loop

_MODULES = (indexes, posteriors, schedules, weights, histories, gittins)
POLICIES = {twin.__name__: twin for module in _MODULES for twin in module.TWINS}


@cache
def _compiled(spelling, family):
    call = ast.parse(spelling if "(" in spelling else f"{spelling}()", mode="eval").body
    twin = (POLICIES | attempts.TWINS)[call.func.id]
    rule = twin(family, **{word.arg: ast.literal_eval(word.value) for word in call.keywords})
    return rule, compile_loop(rule, family.draw)


def play(policy, arms, horizon, replications, seed=0):
    """The final state, a record for each replication and arm, of a policy's spelling on arms given as a dict."""
    rng = np.random.default_rng(seed)
    family, means = instance(arms, replications, rng)
    rule, loop = _compiled(policy, family)
    state, runs = np.zeros((replications, np.shape(means)[-1]), ARM), np.zeros(replications, RUN)
    state["true_mean"] = means
    runs["horizon"], runs["log_horizon"], runs["n_arms"] = horizon, np.log(horizon), state.shape[1]
    runs["tuning"] = rule.tune(horizon, state["true_mean"][0])
    loop(state, runs, rng, (rule.memory(horizon, state.shape[1]),) if rule.memory else ())
    return state


def regrets_of(state):
    """Final pseudo-regret of each replication."""
    means = state["true_mean"]
    return ((means.max(axis=1, keepdims=True) - means) * state["pulls"]).sum(axis=1)


def regrets(policy, arms, horizon, replications, seed=0):
    return regrets_of(play(policy, arms, horizon, replications, seed))
