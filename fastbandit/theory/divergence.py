"""Divergences between reward distributions, accurate for tiny gaps as well.

Each is written with h(x) = x - ln(1 + x), which takes out the first-order terms that would cancel.
"""

import math
from collections.abc import Sequence

import numpy as np
lazy from scipy.optimize import brentq
lazy from scipy.special import betaincinv, digamma

from fastbandit.errors import InputError


def _h(x: float) -> float:
    if abs(x) < 1e-4:
        return x * x * (1 / 2 - x * (1 / 3 - x / 4))
    return x - math.log1p(x)


def _poisson_term(p: float, q: float, difference: float) -> float:
    """p ln(p/q) + q - p, with q - p given apart, as the caller knows it more exactly."""
    if p == 0:
        return q
    if q == 0:
        return math.inf
    return p * _h(difference / p) if abs(difference) < p / 2 else p * (math.log(p) - math.log(q)) + difference


def kl(p: float, q: float) -> float:
    """The divergence of Bernoulli(p) from Bernoulli(q): p ln(p/q) + (1-p) ln((1-p)/(1-q))."""
    if not (0 <= p <= 1 and 0 <= q <= 1):
        raise InputError(f"kl takes two means in [0, 1], not {p} and {q}")
    return _poisson_term(p, q, q - p) + _poisson_term(1 - p, 1 - q, p - q)


def poisson_kl(p: float, q: float) -> float:
    """p ln(p/q) + q - p, between the Poisson distributions with these means."""
    return _poisson_term(p, q, q - p)


def exponential_kl(p: float, q: float) -> float:
    """p/q - 1 - ln(p/q), between the exponential distributions with these means."""
    return _poisson_term(q, p, p - q) / q


def k_inf(values: Sequence[float], probabilities: Sequence[float], mean: float, upper: float = 1.0) -> float:
    """The least divergence from a discrete distribution to any with rewards <= `upper` and a mean above `mean`.

    By the dual form of Honda and Takemura (2010): the largest E ln(1 + u (mean - X) / (upper - mean)), 0 <= u <= 1.
    """
    rewards, weights = np.asarray(values, float), np.asarray(probabilities, float)
    if rewards.shape != weights.shape or (weights < 0).any() or not math.isclose(weights.sum(), 1, abs_tol=1e-6):
        raise InputError("k_inf takes one probability for each value, and they must sum to 1")
    rewards, weights = rewards[weights > 0], weights[weights > 0] / weights.sum()
    if rewards.max() > upper:
        raise InputError(f"a reward of {rewards.max():g} is above upper={upper:g}")
    return _dual_maximum(rewards, weights, mean - float(weights @ rewards), mean, upper)


def beta_k_inf(a: float, b: float, mean: float) -> float:
    """K_inf of Beta(a, b) among the distributions on [0, 1]."""
    if mean < 1 and b > 1 and (1 - mean) * (a + b - 1) <= b - 1:  # the maximum is at u = 1
        return float(digamma(b) - digamma(a + b)) - math.log1p(-mean)
    # Tanh-sinh quadrature over the quantiles, which has no trouble with a density that is infinite at an end.
    steps = np.linspace(-3, 3, 1537)
    inner = math.pi / 2 * np.sinh(steps)
    weights = np.cosh(steps) / np.cosh(inner) ** 2
    rewards = betaincinv(a, b, 1 / (1 + np.exp(-2 * inner)))
    return _dual_maximum(rewards, weights / weights.sum(), mean - a / (a + b), mean, 1.0)


def _dual_maximum(rewards: np.ndarray, weights: np.ndarray, gap: float, mean: float, upper: float) -> float:
    if gap <= 0:
        return 0.0
    if mean >= upper:
        return math.inf
    shortfall, drift = (mean - rewards) / (upper - mean), gap / (upper - mean)

    def derivative(u: float) -> float:
        return drift - u * float(weights @ (shortfall**2 / (1 + u * shortfall)))

    last = 1 - 1e-15  # at 1 itself, a reward equal to `upper` divides by zero
    u = last if derivative(last) >= 0 else brentq(derivative, 0, last, xtol=1e-300, maxiter=2000)
    return u * drift - float(weights @ [_h(x) for x in (u * shortfall).tolist()])
