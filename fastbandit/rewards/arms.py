"""What every set of arms has, whatever its family."""

import hashlib
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from fastbandit.errors import InputError
from fastbandit.inputs import MAX_ARMS, real_number, real_numbers, spell
from fastbandit.rewards.models import BoundedModel, Model
from fastbandit.rewards.samplers import Sampler

_LONGEST_SPELLING = 120
_LARGEST, _SMALLEST = 1e100, 1e-100  # squares of sums over 1e15 rounds must fit a float64


def check_count(n_arms: int) -> None:
    if not n_arms:
        raise InputError("there are no arms; give at least one")
    if n_arms > MAX_ARMS:
        raise InputError(f"there can be at most {MAX_ARMS:,} arms, not {n_arms:,}")


def rewards_of(values: Any, name: str, most: int | None = None) -> tuple[float, ...]:
    numbers = real_numbers(values, name, most)
    if any(abs(number) > _LARGEST for number in numbers):
        raise InputError(f"{name} must be at most {_LARGEST:g} in size; rescale them")
    return numbers


def means_of(
    values: Any, family: str, rule: str = "", obeys: Callable[[float], bool] = math.isfinite
) -> tuple[float, ...]:
    means = rewards_of(values, "the means of the arms", MAX_ARMS)
    check_count(len(means))
    for mean in means:
        if not obeys(mean):
            raise InputError(f"a mean of {family} arms must be {rule}, not {spell(mean)}")
    return means


def _level_ties(means: tuple[float, ...], size: float) -> tuple[float, ...]:
    """The means, with those that only rounding parts from the best, as 0.1 + 0.2 from 0.3, made equal to it."""
    best = max(means)
    return tuple(best if best - mean <= 1e-14 * max(size, abs(best)) else mean for mean in means)


def positive(value: Any, name: str) -> float:
    number = real_number(value, name)
    if not _SMALLEST <= number <= _LARGEST:
        rule = "positive" if number <= 0 else f"between {_SMALLEST:g} and {_LARGEST:g}"
        raise InputError(f"{name} must be {rule}, not {spell(number)}")
    return number


def law_of(values: Any, name: str) -> tuple[float, ...]:
    """Probabilities that sum to 1, up to the rounding of typed digits."""
    probabilities = real_numbers(values, name)
    if min(probabilities, default=0) < 0:
        raise InputError(f"{name} must not be negative, but one is {spell(min(probabilities))}")
    if abs(math.fsum(probabilities) - 1) > 1e-6:
        raise InputError(f"{name} must sum to 1, not {math.fsum(probabilities):.10g}")
    return probabilities


def _plain(value: Any) -> Any:
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


class Arms:
    """A bandit instance. `means` is None if they are drawn afresh for each replication, by `draw_mean` from `prior`."""

    family: ClassVar[str]
    sampler: ClassVar[type[Sampler]]
    support: tuple[float, float]
    draw_mean: Callable[..., Any] | None = None
    prior: tuple[float, ...] = ()

    def __init__(
        self, means: tuple[float, ...] | None, label: str | None, size: float = 0.0, /, **arguments: Any
    ) -> None:
        """`size` is that of the rewards, where it can be far above the best mean's."""
        if label is not None and not isinstance(label, str):
            raise InputError(f"a label must be text, not {label!r}")
        self.means = means and _level_ties(means, size)
        self.n_arms: int = len(means) if means else arguments["random"]
        self._arguments, self._label = arguments, label

    @property
    def model(self) -> type[Model] | None:
        """The divergence and posterior that are valid for these rewards, if any are."""
        return BoundedModel if self.bounded else None

    @property
    def bounded(self) -> bool:
        return self.support[0] >= 0 and self.support[1] <= 1

    @property
    def gaps(self) -> tuple[float, ...] | None:
        best = max(self.means or (0,))
        return tuple(best - mean for mean in self.means) if self.means else None

    @cached_property
    def typical_means(self) -> tuple[float, ...]:
        """The means, or for random instances a set like those that are drawn."""
        assert self.means is not None
        return self.means

    def deviation(self, arm: int) -> float:
        """The standard deviation of an arm's rewards."""
        raise NotImplementedError

    @cached_property
    def span(self) -> float:
        """The largest gap, or 1 if there is none: a unit for regret."""
        return max(self.typical_means) - min(self.typical_means) or 1.0

    @cached_property
    def largest_deviation(self) -> float:
        return max(map(self.deviation, range(self.n_arms)))

    def constants(self) -> list[float]:
        """What the sampler and the model need beyond the means."""
        return []

    @cached_property
    def kernel_inputs(self) -> tuple[np.ndarray, np.ndarray]:
        """The means or their prior, and the constants."""
        return np.array(self.means or self.prior, float), np.array(self.constants(), float)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr((self.family, self._arguments)).encode()).hexdigest()

    @cached_property
    def spelling(self) -> str:
        others = dict(self._arguments)
        name = f"{self.family}.random" if "random" in others else self.family
        first = others.pop("means", ()) or ((others.pop("random"),) if "random" in others else ())
        named = (f"{key}={spell(value)}" for key, value in others.items())
        text = f"{name}({', '.join([*map(spell, first), *named])})"
        return text if len(text) <= _LONGEST_SPELLING else f"{name}({self.n_arms} arms, #{self.digest[:12]})"

    @property
    def label(self) -> str:
        return self.spelling if self._label is None else self._label

    def to_dict(self) -> dict[str, Any]:
        """What `arms_from_dict` turns back into these arms."""
        label = {} if self._label is None else {"label": self._label}
        return {"family": self.family, **{key: _plain(value) for key, value in self._arguments.items()}, **label}

    def __repr__(self) -> str:
        return self.spelling

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Arms) and (self.digest, self._label) == (other.digest, other._label)

    def __hash__(self) -> int:
        return hash(self.digest)
