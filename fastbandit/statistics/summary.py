"""What is kept of a set of replications, and the table columns that it gives."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from typing import Self

import numpy as np

from fastbandit.statistics import histogram, moments
from fastbandit.statistics.histogram import Histogram
from fastbandit.statistics.moments import COUNT, MEAN, QUANTITIES, SQUARES, Grid

_QUANTILES = {"q005": 0.005, "q05": 0.05, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q95": 0.95, "q995": 0.995}
_LONGEST_PIECE = 2**20  # of final regrets; joining all of them would double their memory
_LEVELS = np.array(list(_QUANTILES.values()))


@cache
def _pairs(anchors: int) -> tuple[np.ndarray, ...]:
    return np.tril_indices(anchors, -1)


@dataclass(frozen=True)
class Summary:
    """Statistics of consecutive replications. `histograms` and `finals` are in their order, and joined when read."""

    grid: Grid
    n_arms: int
    replications: int
    moments: np.ndarray
    extremes: np.ndarray
    cubes: np.ndarray  # of regret's deviations from its mean at each checkpoint, in units of `unit`
    unit: float
    histograms: tuple[Histogram, ...]
    finals: tuple[np.ndarray, ...]

    def merge(self, later: Summary) -> Self:
        """The summary of these replications followed by those."""
        histograms, finals = [*self.histograms, *later.histograms], [*self.finals, *later.finals]
        # Joining only pieces of like size keeps the cost of a long fold near linear.
        while len(histograms) > 1 and 2 * len(histograms[-1].keys) > len(histograms[-2].keys):
            histograms[-2:] = [histogram.merge(*histograms[-2:])]
        while len(finals) > 1 and len(finals[-2]) < min(2 * len(finals[-1]), _LONGEST_PIECE):
            finals[-2:] = [np.concatenate(finals[-2:])]
        least, most = np.minimum(self.extremes[0], later.extremes[0]), np.maximum(self.extremes[1], later.extremes[1])
        return replace(
            self,
            replications=self.replications + later.replications,
            moments=moments.merge(self.moments, later.moments),
            extremes=np.array([least, most]),
            cubes=moments.merge_cubes(self._of_regret, self.cubes, later._of_regret, later.cubes, self.unit),
            histograms=tuple(histograms),
            finals=tuple(finals),
        )

    @property
    def _of_regret(self) -> np.ndarray:
        return self.moments[: moments.first_arm_row(len(self.grid.rounds)) : len(QUANTITIES)]

    @property
    def skewness(self) -> np.ndarray:
        """Of regret at each checkpoint; 0 where it has no spread."""
        spread = np.sqrt(self._of_regret[:, SQUARES] / self.replications) / self.unit
        is_rounding = spread <= np.maximum(1e-9 * self._of_regret[:, MEAN] / self.unit, 1e-90)
        return self.cubes / self.replications / np.where(is_rounding, np.inf, spread) ** 3

    @cached_property
    def _histogram(self) -> Histogram:
        return reduce(histogram.merge, self.histograms)

    @cached_property
    def _variances(self) -> np.ndarray:
        return self.moments[:, SQUARES] / (self.replications - 1 or math.nan)

    @cached_property
    def _errors(self) -> np.ndarray:
        return np.sqrt(self._variances / self.replications)

    @property
    def final_regrets(self) -> np.ndarray | None:
        return np.concatenate(self.finals) if self.finals else None

    def columns(self) -> dict[str, np.ndarray]:
        """An entry for each checkpoint."""
        count, rounds, binned = self.replications, self.grid.rounds, self.grid.binned
        rows = {
            name: slice(i, moments.first_arm_row(len(rounds)), len(QUANTITIES)) for i, name in enumerate(QUANTITIES)
        }
        means = self.moments[: moments.first_arm_row(len(rounds)), MEAN].copy()
        columns = {"t": rounds, "replications": np.full(len(rounds), count)}
        for name in QUANTITIES[:-2]:
            columns[f"{name}_mean"] = means[rows[name]]
            if name in ("regret", "realised"):
                columns[f"{name}_std"] = np.sqrt(self._variances[rows[name]])
            columns[f"{name}_sem"] = self._errors[rows[name]]
            if name == "regret":
                columns["regret_min"], columns["regret_max"] = self.extremes
                found = histogram.quantiles(self._histogram, len(binned), count, _LEVELS)
                if len(binned) < len(rounds):  # regret never falls, so each quantile lies between its neighbours
                    found = np.clip([np.interp(rounds, rounds[binned], row) for row in found], *self.extremes)
                columns.update(zip((f"regret_{level}" for level in _QUANTILES), found, strict=True))
        mean, worst = columns["regret_mean"], self.extremes[1]
        columns["worst_share"] = worst / np.maximum(mean * count, 5e-324)
        if self.moments[rows["regret_within"].start, COUNT]:
            columns.update({name: np.rint(means[rows[name]] * count).astype(np.int64) for name in QUANTITIES[-2:]})
        return columns

    def arm_columns(self) -> dict[str, np.ndarray]:
        """An entry for each checkpoint and arm."""
        rounds = self.grid.rounds
        start, stop = moments.first_arm_row(len(rounds)), moments.first_pair_row(len(rounds), self.n_arms)
        estimates = self.moments[start + 1 : stop : 2]
        return {
            "t": rounds.repeat(self.n_arms),
            "arm": np.arange(len(estimates)) % self.n_arms,
            "pulls_mean": self.moments[start:stop:2, MEAN].copy(),
            "pulls_sem": self._errors[start:stop:2],
            "estimate_mean": np.where(estimates[:, COUNT], estimates[:, MEAN], math.nan),
        }

    def covariance_columns(self) -> dict[str, np.ndarray]:
        """The sample covariance of regret between every two anchors."""
        rounds, anchors = self.grid[:2]
        own = self._variances[anchors * len(QUANTITIES)]
        of_differences = np.zeros((len(anchors), len(anchors)))
        of_differences[_pairs(len(anchors))] = self._variances[moments.first_pair_row(len(rounds), self.n_arms) :]
        covariance = (own + own[:, None] - of_differences - of_differences.T) / 2
        t = rounds[anchors].repeat(len(anchors))
        return {"t": t, "s": t.reshape(covariance.shape).T.ravel(), "covariance": covariance.ravel()}

    def distribution_columns(self) -> dict[str, np.ndarray]:
        """The histogram of final regret."""
        values, counts = histogram.at_checkpoint(self._histogram, len(self.grid.binned) - 1)
        return {"regret": values, "count": counts}

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            **self.grid._asdict(),
            **self._histogram._asdict(),
            "sizes": np.array([self.n_arms, self.replications]),
            "moments": self.moments,
            "extremes": self.extremes,
            "cubes": np.append(self.cubes, self.unit),
            **{f"finals {number}": piece for number, piece in enumerate(self.finals)},
        }

    @classmethod
    def from_arrays(cls, own: Mapping[str, np.ndarray]) -> Self:
        n_arms, replications = own["sizes"].tolist()
        bins = Histogram(*(own[name] for name in Histogram._fields))
        finals = tuple(array for name, array in own.items() if name.startswith("finals"))
        grid, (*cubes, unit) = Grid(*map(own.__getitem__, Grid._fields)), own["cubes"]
        return cls(grid, n_arms, replications, own["moments"], own["extremes"], np.array(cubes), unit, (bins,), finals)
