"""Rewards with finitely many values."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Self

from fastbandit.errors import InputError
from fastbandit.inputs import items_of
from fastbandit.numerics.categorical import alias_table
from fastbandit.rewards.arms import Arms, check_count, law_of, rewards_of
from fastbandit.rewards.samplers import DiscreteSampler


def rows_of(table: Any, name: str) -> list[Any]:
    """The rows of nested lists or of an array."""
    if hasattr(table, "columns") or isinstance(table, Mapping):
        raise InputError(f"{name} must be a list of lists; of a table, pass each column in a list")
    rows = list(table) if isinstance(table, Iterable) and not isinstance(table, str) else [table]
    if any(isinstance(row, str) or not isinstance(row, Iterable) for row in rows):
        raise InputError(f"{name} must be a list of lists")
    return rows


def _without_headings(table: Any) -> Any:
    """A DataFrame's rows, or its one row or column."""
    if not hasattr(table, "columns"):
        return table
    return [items_of(table, "the values")] if min(table.shape) <= 1 else table.to_numpy()


class Discrete(Arms):
    """A row of probabilities for each arm, and a row of values for each arm or for all."""

    family, sampler = "discrete", DiscreteSampler

    def __init__(self, values: Any, probabilities: Any, *, label: str | None = None) -> None:
        values, probabilities = (_without_headings(table) for table in (values, probabilities))
        laws = rows_of(probabilities, "probabilities")
        check_count(len(laws))
        self.probabilities = tuple(law_of(row, f"the probabilities of arm {k}") for k, row in enumerate(laws))
        listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
        rows = (
            rows_of(listed, "values") if listed and isinstance(listed[0], Iterable) else [listed or values] * len(laws)
        )
        rows = rows * len(laws) if len(rows) == 1 else rows
        self.values = tuple(rewards_of(row, "the values") for row in rows)
        if len(self.values) != len(laws):
            raise InputError(f"there are {len(self.values)} rows of values but {len(laws)} of probabilities")
        means: list[float] = []
        paid: list[float] = []
        for k, (row, law) in enumerate(zip(self.values, self.probabilities, strict=True)):
            if len(row) != len(law):
                raise InputError(f"arm {k} has {len(row)} values but {len(law)} probabilities")
            possible = [value for value, p in zip(row, law, strict=True) if p > 0]
            mean = math.fsum(value * p for value, p in zip(row, law, strict=True)) / math.fsum(law)
            means.append(min(max(mean, min(possible)), max(possible)))
            paid += min(possible), max(possible)
        self.support = min(paid), max(paid)
        super().__init__(tuple(means), label, max(map(abs, paid)), values=self.values, probabilities=self.probabilities)

    @classmethod
    def observed(cls, rewards: Any, *, label: str | None = None) -> Self:
        """Arms that resample observed rewards: a list of them for each arm."""
        values, probabilities = [], []
        for k, row in enumerate(rows_of(rewards, "observed rewards")):
            seen = Counter(rewards_of(row, f"the observed rewards of arm {k}"))
            if not seen:
                raise InputError(f"arm {k} has no observed rewards")
            values.append(sorted(seen))
            total = seen.total()
            probabilities.append([seen[value] / total for value in values[-1]])
        return cls(values, probabilities, label=label)

    def deviation(self, arm: int) -> float:
        pairs = zip(self.values[arm], self.probabilities[arm], strict=True)
        return math.sqrt(math.fsum(p * (value - self.typical_means[arm]) ** 2 for value, p in pairs))

    def constants(self) -> list[float]:
        return alias_table(list(zip(self.values, self.probabilities, strict=True)))
