"""Families that a mean for each arm describes."""

import math
import statistics
from functools import cached_property
from typing import Any, Self

lazy from scipy.special import betaincinv

from fastbandit.errors import InputError
from fastbandit.inputs import MAX_ARMS, whole_number
from fastbandit.rewards import models, samplers
from fastbandit.rewards.arms import Arms, means_of, positive, rewards_of

_FINEST_SIGMA = 1e-12  # of the largest mean: below it, a float64 reward keeps too few digits of its noise


def _ranks(n_arms: int) -> list[float]:
    return [(k + 1) / (n_arms + 1) for k in range(n_arms)]


class Bernoulli(Arms):
    """Rewards of 0 or 1."""

    family, sampler, model, support = "bernoulli", samplers.BernoulliSampler, models.BernoulliModel, (0.0, 1.0)

    def __init__(self, means: Any, *, label: str | None = None) -> None:
        means = means_of(means, "Bernoulli", "between 0 and 1", lambda mean: 0 <= mean <= 1)
        super().__init__(means, label, means=means)

    @classmethod
    def random(cls, n_arms: int, a: float = 1.0, b: float = 1.0, *, label: str | None = None) -> Self:
        """Means drawn afresh for each replication from Beta(a, b), which by default is uniform on [0, 1]."""
        arms = cls.__new__(cls)
        arms.draw_mean, arms.prior = samplers.bernoulli_mean, (positive(a, "a"), positive(b, "b"))
        n_arms = whole_number(n_arms, "the number of arms", high=MAX_ARMS)
        Arms.__init__(arms, None, label, random=n_arms, a=arms.prior[0], b=arms.prior[1])
        return arms

    @cached_property
    def typical_means(self) -> tuple[float, ...]:
        if self.means:
            return self.means
        return tuple(betaincinv(*self.prior, _ranks(self.n_arms)).tolist())

    def deviation(self, arm: int) -> float:
        return math.sqrt(self.typical_means[arm] * (1 - self.typical_means[arm]))


class Gaussian(Arms):
    """Normal rewards with one known standard deviation, `sigma`."""

    family, sampler, model, support = "gaussian", samplers.GaussianSampler, models.GaussianModel, (-math.inf, math.inf)

    def __init__(self, means: Any, sigma: float = 1.0, *, label: str | None = None) -> None:
        means = means_of(means, "Gaussian")
        self._set_sigma(sigma, max(map(abs, means)))
        super().__init__(means, label, min(self.sigma, 1.0), means=means, sigma=self.sigma)

    @classmethod
    def random(
        cls, n_arms: int, mean: float = 0.0, std: float = 1.0, sigma: float = 1.0, *, label: str | None = None
    ) -> Self:
        """Means drawn afresh for each replication from a normal law with this mean and standard deviation."""
        arms = cls.__new__(cls)
        mean, std = rewards_of([mean], "the prior's mean")[0], positive(std, "std")
        arms.draw_mean, arms.prior = samplers.gaussian_mean, (mean, std)
        arms._set_sigma(sigma, abs(mean) + std)
        n_arms = whole_number(n_arms, "the number of arms", high=MAX_ARMS)
        Arms.__init__(arms, None, label, random=n_arms, mean=mean, std=std, sigma=arms.sigma)
        return arms

    def _set_sigma(self, sigma: float, size: float) -> None:
        self.sigma = positive(sigma, "sigma")
        if self.sigma < _FINEST_SIGMA * size:
            raise InputError(
                f"sigma must be at least {_FINEST_SIGMA:g} of the largest mean; subtract a constant from them"
            )

    @cached_property
    def typical_means(self) -> tuple[float, ...]:
        return self.means or tuple(map(statistics.NormalDist(*self.prior).inv_cdf, _ranks(self.n_arms)))

    def deviation(self, arm: int) -> float:
        return self.sigma

    def constants(self) -> list[float]:
        return [self.sigma]


class Exponential(Arms):
    """Exponential rewards, given by their means (not their rates)."""

    family, sampler, model, support = (
        "exponential",
        samplers.ExponentialSampler,
        models.ExponentialModel,
        (0.0, math.inf),
    )

    def __init__(self, means: Any, *, label: str | None = None) -> None:
        means = means_of(means, "exponential", "positive", lambda mean: mean > 0)
        super().__init__(means, label, means=means)

    def deviation(self, arm: int) -> float:
        return self.typical_means[arm]


class Poisson(Arms):
    """Poisson counts."""

    family, sampler, model, support = "poisson", samplers.PoissonSampler, models.PoissonModel, (0.0, math.inf)

    def __init__(self, means: Any, *, label: str | None = None) -> None:
        means = means_of(means, "Poisson", "between 0 and 1e15", lambda mean: 0 <= mean <= 1e15)
        super().__init__(means, label, means=means)

    def deviation(self, arm: int) -> float:
        return math.sqrt(self.typical_means[arm])


class Beta(Arms):
    """Rewards in [0, 1] from Beta(a, b), with a = mean * concentration and a + b = concentration."""

    family, sampler, support = "beta", samplers.BetaSampler, (0.0, 1.0)

    def __init__(self, means: Any, concentration: float = 2.0, *, label: str | None = None) -> None:
        means = means_of(means, "Beta", "strictly between 0 and 1", lambda mean: 0 < mean < 1)
        self.concentration = positive(concentration, "concentration")
        self.shapes = tuple((mean * self.concentration, (1 - mean) * self.concentration) for mean in means)
        if min(map(min, self.shapes)) < 1e-30 or self.concentration > 1e12:
            raise InputError(
                "each shape of a Beta arm, mean or 1 - mean times concentration, must be from 1e-30 to 1e12"
            )
        super().__init__(means, label, means=means, concentration=self.concentration)

    def deviation(self, arm: int) -> float:
        return math.sqrt(self.typical_means[arm] * (1 - self.typical_means[arm]) / (1 + self.concentration))

    def constants(self) -> list[float]:
        return [self.concentration]
