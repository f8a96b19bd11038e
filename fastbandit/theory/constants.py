"""The constants in front of ln T."""

import math
from typing import Any

import numpy as np
lazy from scipy.special import betaincinv, ndtri

from fastbandit.errors import InputError
from fastbandit.rewards import Arms
from fastbandit.theory.divergence import beta_k_inf, exponential_kl, k_inf, kl, poisson_kl


def _fixed_gaps(arms: Any) -> tuple[float, ...]:
    if not isinstance(arms, Arms):
        raise InputError(f"expected arms, such as fb.Bernoulli([0.9, 0.8]), not {arms!r}")
    if arms.gaps is None:
        raise InputError("random instances have no one constant: each draw has its own, and their mean can be infinite")
    return arms.gaps


def has_constant(arms: Arms) -> bool:
    """Whether `lai_robbins` is defined for these arms."""
    return arms.gaps is not None and arms.family != "mdp"


def divergences(arms: Any) -> tuple[float, ...]:
    """For each arm, the least divergence to a distribution that would make it the best; 0 for a best arm.

    That distribution is of the arms' own family for Bernoulli, Gaussian, Exponential and Poisson arms. For Beta and
    Discrete arms it is any with rewards up to 1 (K_inf), or up to the largest value if some lie outside [0, 1].
    """
    gaps = _fixed_gaps(arms)
    best = max(arms.means)

    def divergence(arm: int) -> float:
        match arms.family:
            case "bernoulli":
                return kl(arms.means[arm], best)
            case "gaussian":
                return (gaps[arm] / arms.sigma) ** 2 / 2
            case "exponential":
                return exponential_kl(arms.means[arm], best)
            case "poisson":
                return poisson_kl(arms.means[arm], best)
            case "beta":
                a, b = arms.shapes[arm]
                return beta_k_inf(a, b, best)
            case _:
                return k_inf(arms.values[arm], arms.probabilities[arm], best, 1.0 if arms.bounded else arms.support[1])

    if not has_constant(arms):
        raise InputError(
            "the arms of an MDP share their transitions, so the Lai-Robbins bound for independent arms does not hold; "
            "lai_robbins(fb.Bernoulli(arms.means)) is a ceiling on the slope of klucb"
        )
    return tuple(divergence(arm) if gap > 0 else 0.0 for arm, gap in enumerate(gaps))


def lai_robbins(arms: Arms) -> float:
    """The sum of gap / divergence over the worse arms.

    For a strongly consistent policy, liminf regret / ln T is at least this. It says nothing about any finite T.
    """
    pairs = zip(_fixed_gaps(arms), divergences(arms), strict=True)
    return math.fsum(gap / divergence if divergence else math.inf for gap, divergence in pairs if gap > 0)


def ucb_constant(arms: Arms) -> float:
    """The sum of 2 / gap: the factor of ln T in the bound on ucb(alpha), as alpha falls to 1."""
    return math.fsum(2 / gap for gap in _fixed_gaps(arms) if gap > 0)


def pinsker_factor(arms: Arms) -> float:
    """ucb_constant / lai_robbins, which Pinsker's inequality keeps at 4 or more for rewards in [0, 1]."""
    optimal, ucb = lai_robbins(arms), ucb_constant(arms)
    if not arms.bounded or ucb == 0:
        raise InputError("Pinsker's factor needs rewards in [0, 1] and at least one worse arm")
    return ucb / optimal if optimal else math.inf


def best_mean(arms: Arms) -> float:
    """The largest mean; for random instances its expectation, by quadrature over its quantiles."""
    if arms.means is not None:
        return max(arms.means)
    prior = arms.to_dict()
    levels = ((np.arange(100_000) + 0.5) / 100_000) ** (1 / arms.n_arms)
    if arms.family == "gaussian":
        return float(prior["mean"] + prior["std"] * ndtri(levels).mean())
    return float(betaincinv(prior["a"], prior["b"], levels).mean())
