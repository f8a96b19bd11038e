"""Policies built on a posterior. On rewards in [0, 1], `score` counts Bernoulli(reward) successes."""

import ctypes
import re

from numba.extending import get_cython_function_address
from scipy.special import cython_special

from .loop import Rule, jit, largest


def special(name, arguments):
    """SciPy's compiled special function, in its float64 form."""
    form = f"double ({'double, ' * arguments}int"
    capsules = cython_special.__pyx_capi__
    symbol = next(
        key for key in capsules if re.fullmatch(rf"(__pyx_fuse_\d)?{name}", key) and form in repr(capsules[key])
    )
    address = get_cython_function_address(cython_special.__name__, symbol)
    return ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_double] * arguments)(address)


def _count_successes(family):
    binary = family.name == "bernoulli"

    @jit
    def update(arms, run, played, reward, rng):
        arms[played].score += reward if binary else 1.0 * (rng.random() < reward)

    return update


def thompson(family, prior=None):
    if family.name == "gaussian":
        centre, weight = (prior[0], (family.sigma / prior[1]) ** 2) if prior else (0.0, 0.0)
        sigma = family.sigma

        def draw(arm, arms, run, rng):
            count = weight + arm.pulls
            return (weight * centre + arm.total) / count + sigma * (1 / count) ** 0.5 * rng.standard_normal()

    elif family.name == "poisson":
        shape, rate = prior or (0.5, 0.0)

        def draw(arm, arms, run, rng):
            return rng.standard_gamma(shape + arm.total) / (rate + arm.pulls)

    elif family.name == "exponential":
        shape, rate = prior or (0.0, 0.0)

        def draw(arm, arms, run, rng):
            return (rate + arm.total) / rng.standard_gamma(shape + arm.pulls)

    else:
        a, b = prior or (1.0, 1.0)
        beta = jit(lambda arm, arms, run, rng: rng.beta(a + arm.score, b + arm.pulls - arm.score))
        return Rule(largest(beta), _count_successes(family))
    return Rule(largest(jit(draw), unplayed_first=prior is None))


def bayes_ucb(family, c=0):
    beta, normal = special("betaincinv", 3), special("ndtri", 1)
    gamma, sigma = special("gammaincinv", 2), family.sigma
    quantile = jit(
        {
            "gaussian": lambda arm, level: arm.mean + sigma * normal(level) / arm.pulls**0.5,
            "poisson": lambda arm, level: gamma(arm.total + 0.5, level) / arm.pulls,
            "exponential": lambda arm, level: arm.total / gamma(arm.pulls, 1 - level),
        }.get(family.name, lambda arm, level: beta(1 + arm.score, 1 + arm.pulls - arm.score, level))
    )
    index = jit(lambda arm, arms, run, rng: quantile(arm, 1 - 1 / ((run.t + 1) * run.log_horizon**c)))
    choose = largest(index, unplayed_first=True)
    return (
        Rule(choose)
        if family.name in ("gaussian", "poisson", "exponential")
        else Rule(choose, _count_successes(family))
    )


TWINS = (thompson, bayes_ucb)
