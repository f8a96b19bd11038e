"""What a policy may assume of a reward family, as kernel code: its divergence and its posterior."""

import math
from typing import Any

from fastbandit.compiler.words import Array
from fastbandit.numerics import kl
from fastbandit.rewards import posteriors

Prior = tuple[float, float] | None


class Model:
    """`flat_prior_is_proper` says whether a posterior exists before an arm's first pull when no prior is given."""

    flat_prior_is_proper = False
    counts_coins = False

    def __init__(self, constants: Array) -> None:
        pass


class BernoulliModel(Model):
    flat_prior_is_proper = True

    def kl(self, p: Any, q: Any) -> Any:
        return kl.bernoulli(p, q)

    def kl_upper(self, p: Any, level: Any) -> Any:
        return kl.bernoulli_upper(p, level)

    def posterior(self, pulls: Any, total: Any, prior: Prior) -> posteriors.Beta:
        a, b = prior or (1.0, 1.0)
        return posteriors.Beta(a + total, b + (pulls - total))

    def posterior_floor(self, pulls: Any, mean: Any, more: Any, prior: Prior, level: float) -> Any:
        """A draw is below this with probability at most e^-level, for up to `more` further pulls at this mean or above.

        P(Beta(a, b) <= x) <= exp(-(a + b) kl(a / (a + b), x)), by Chernoff's method on its two Gamma variables.
        """
        a, b = prior or (1.0, 1.0)
        lowest = min((a + mean * pulls) / (a + b + pulls), (a + mean * (pulls + more)) / (a + b + pulls + more))
        return 1 - kl.bernoulli_upper(1 - lowest, level / (a + b + pulls))


class BoundedModel(BernoulliModel):
    """Other rewards in [0, 1]. The posterior sees each reward r as a coin that shows 1 with probability r."""

    counts_coins = True


class GaussianModel(Model):
    def __init__(self, constants: Array) -> None:
        self.sigma = constants[0]

    def kl(self, p: Any, q: Any) -> Any:
        return ((p - q) * (1 / self.sigma)) ** 2 / 2

    def kl_upper(self, p: Any, level: Any) -> Any:
        return p + self.sigma * math.sqrt(2 * max(level, 0.0))

    def posterior(self, pulls: Any, total: Any, prior: Prior) -> posteriors.Normal:
        centre, weight = (prior[0], (self.sigma / prior[1]) ** 2) if prior else (0.0, 0.0)
        inverse = 1 / (pulls + weight)
        return posteriors.Normal((total + centre * weight) * inverse, self.sigma * math.sqrt(inverse))

    def posterior_floor(self, pulls: Any, mean: Any, more: Any, prior: Prior, level: float) -> Any:
        now, last = (
            self.posterior(pulls, mean * pulls, prior),
            self.posterior(pulls + more, mean * (pulls + more), prior),
        )
        return min(now.mean, last.mean) - now.deviation * math.sqrt(2 * level)


class PoissonModel(Model):
    def kl(self, p: Any, q: Any) -> Any:
        return kl.poisson(p, q)

    def kl_upper(self, p: Any, level: Any) -> Any:
        return kl.poisson_upper(p, level)

    def posterior(self, pulls: Any, total: Any, prior: Prior) -> posteriors.Gamma:
        shape, rate = prior or (0.5, 0.0)  # Jeffreys
        return posteriors.Gamma(shape + total, rate + pulls)


class ExponentialModel(Model):
    def kl(self, p: Any, q: Any) -> Any:
        return kl.exponential(p, q)

    def kl_upper(self, p: Any, level: Any) -> Any:
        return kl.exponential_upper(p, level)

    def posterior(self, pulls: Any, total: Any, prior: Prior) -> posteriors.InverseGamma:
        shape, rate = prior or (0.0, 0.0)  # Jeffreys
        return posteriors.InverseGamma(shape + pulls, rate + total)
