"""Kernel code that keeps an index policy's scores.

Only the pulled arm changes in a round. So each arm keeps a few terms, worked out when it is pulled, from which its
score follows cheaply. What the terms are depends on the index's shape.
"""

from typing import Any

import numpy as np

from fastbandit.compiler.elementary import inverse_root
from fastbandit.compiler.words import (
    call_given,
    costly_parts,
    fma,
    in_lane,
    is_varying,
    lane,
    rarely,
    real,
    rows,
    spread,
    uniform_variable,
    width,
    with_inverse_root,
    work_out,
)
from fastbandit.engines import signals
from fastbandit.engines.bandit import Bandit
from fastbandit.engines.exchange import BEGIN, INDEX
from fastbandit.engines.program import Program
from fastbandit.policies.results import as_result
from fastbandit.policies.views import Arm, Run

# A KL index is expanded to second order within this share of the level: the third is below float32's rounding.
_EXPANDED_WITHIN = 0.01


def _show(bandit: Bandit, arm: Arm, run: Run, index: Any) -> Any:
    columns = (
        arm.pulls,
        arm.total,
        arm.mean,
        arm.variance,
        arm.true_mean if bandit.program.oracle else None,
        arm._evidence,
    )
    return bandit.exchange.show((INDEX, index, run.t, run.best_mean), columns)


def index_of(bandit: Bandit, arm: Arm, run: Run, parts: tuple[Any, ...] = ()) -> Any:
    program = bandit.program
    if program.is_interpreted:
        return _show(bandit, arm, run, None)
    rng = (bandit.rng,) if program.form.takes_rng else ()
    index = call_given(parts, program.code.functions["rule"], arm, run, *rng, **bandit.parameters)
    if program.kind == "index":
        index = as_result(index, "rule")
    if program.is_users and bandit.exchange.is_open:
        _show(bandit, arm, run, index)
    return index


def checked_index(bandit: Bandit, k: Any, arm: Arm, run: Run, unkept: tuple[Any, ...] = (), parts: Any = ()) -> Any:
    """`unkept` holds the arm's counts if they are newer than the bandit's, for the report of a NaN."""
    index = spread(real(index_of(bandit, arm, run, parts)))
    if rarely(index != index):
        if unkept:
            bandit.keep(k, unkept)
        signals.halt(bandit, signals.NAN_INDEX, run.t, k, index)
    return index


class AnyIndex:
    """Each arm keeps its mean and 1 / sqrt(N), and the rest of the index is worked out in full."""

    n_terms = 2
    parts: tuple[Any, ...] = ()

    def __init__(self, bandit: Bandit, more_terms: tuple[Any, ...] = ()) -> None:
        self.bandit = bandit
        self.tables = tuple(rows(bandit.n_arms, dtype) for dtype in (None,) * self.n_terms + more_terms)
        if bandit.program.is_interpreted:
            bandit.exchange.show((BEGIN, None, None, None, bandit.replication), ())

    def prepare(self, t: Any) -> Any:
        """What all arms' scores share in this round."""
        return self.bandit.run(t, max(self.tables[0]) if self.bandit.program.reads_best else None)

    def terms(self, k: Any, counts: tuple[Any, ...], t: Any) -> tuple[Any, ...]:
        arm = self.bandit.view(k, counts)
        return arm.mean, inverse_root(arm.pulls)

    def score(self, k: int, shared: Any) -> Any:
        row = self.bandit.row(k)
        counts = (with_inverse_root(row[0], self.tables[1][k]), *row[1:])
        parts = tuple((part, table[k]) for part, table in zip(self.parts, self.tables[2:], strict=True))
        return checked_index(self.bandit, k, self.bandit.view(k, counts, self.tables[0][k]), shared, (), parts)


class UsersIndex(AnyIndex):
    """Each arm also keeps those costly parts of the formula that read nothing but the arm, such as ln N."""

    def __init__(self, bandit: Bandit) -> None:
        self.rule = bandit.program.code.functions["rule"]
        self.parts = costly_parts(self.rule, bandit.view(0, bandit.row(0)), bandit.parameters)
        AnyIndex.__init__(self, bandit, tuple(part.dtype for part in self.parts))

    def terms(self, k: Any, counts: tuple[Any, ...], t: Any) -> tuple[Any, ...]:
        arm = self.bandit.view(k, counts)
        values = tuple(work_out(self.rule, part, arm, self.bandit.parameters) for part in self.parts)
        return (*AnyIndex.terms(self, k, counts, t), *values)


class TimelessIndex(AnyIndex):
    """The index reads neither t nor the best mean, so it is its own term."""

    n_terms = 1

    def terms(self, k: Any, counts: tuple[Any, ...], t: Any) -> tuple[Any, ...]:
        return (checked_index(self.bandit, k, self.bandit.view(k, counts), self.bandit.run(t), counts),)

    def score(self, k: int, shared: Any) -> Any:
        return self.tables[0][k]


class RateIndex(AnyIndex):
    """The index reads t only through one rate f(t), which lockstep works out ahead, a round in each lane."""

    def __init__(self, bandit: Bandit, reader: Any) -> None:
        AnyIndex.__init__(self, bandit)
        self.reader, self.rates = reader, rows(1, np.float64)

    def _rate_at(self, t: Any) -> Any:
        run = Run(np.float64(t), self.bandit.horizon, self.bandit.n_arms, None, self.reader)
        return index_of(self.bandit, Arm(0.0, 1.0, 0.0, 0.0, 0.0, None), run)

    def rate(self, t: Any) -> Any:
        if is_varying(t):
            return self._rate_at(t)
        place = (t - self.bandit.n_arms) & (width() - 1)
        if rarely(place == 0):
            self.rates[0] = self._rate_at(t + lane())
        return in_lane(self.rates, place)


class BonusIndex(RateIndex):
    """m + f(t) / sqrt(N), where f(t) is the index of an arm with one pull and a mean of 0."""

    def __init__(self, bandit: Bandit) -> None:
        RateIndex.__init__(self, bandit, bandit.model)

    def prepare(self, t: Any) -> Any:
        return spread(real(self.rate(t)))

    def score(self, k: int, shared: Any) -> Any:
        return fma(shared, self.tables[1][k], self.tables[0][k])


class _LevelReader:
    def __init__(self) -> None:
        pass

    def kl_upper(self, p: Any, level: Any) -> Any:
        return level


class KLIndex(RateIndex):
    """The q with N kl(m, q) = f(t), for the Bernoulli kl: one solve a pull, and a series in the creeping level.

    All arms expand around one level, so equal arms have equal terms and tie.
    """

    n_terms = 3

    def __init__(self, bandit: Bandit) -> None:
        RateIndex.__init__(self, bandit, _LevelReader())
        self.centre = uniform_variable(0.0)

    def prepare(self, t: Any) -> Any:
        bandit, level = self.bandit, self.rate(t)
        if rarely(level > self.centre * (1 + _EXPANDED_WITHIN)):
            self.centre = level * (1 + _EXPANDED_WITHIN)
            for k in range(bandit.n_arms):
                for table, term in zip(self.tables, self.terms(k, bandit.row(k), t), strict=True):
                    table[k] = term
        return spread(real(level - self.centre))

    def terms(self, k: Any, counts: tuple[Any, ...], t: Any) -> tuple[Any, ...]:
        arm = self.bandit.view(k, counts)
        share = 1 / arm.pulls
        q = self.bandit.model.kl_upper(arm.mean, self.centre * share)
        rate = share / max(q - arm.mean, 1e-12)
        slope = q * (1 - q) * rate
        return q, slope, 0.5 * slope * fma(-slope, arm.pulls, 1 - 2 * q) * rate

    def score(self, k: int, shared: Any) -> Any:
        return fma(fma(self.tables[2][k], shared, self.tables[1][k]), shared, self.tables[0][k])


def keeper_of(program: Program, single: bool) -> type[AnyIndex]:
    if program.shape == "bonus":
        return BonusIndex
    if program.shape == "kl" and single:
        return KLIndex
    if not (program.reads_time or program.reads_best or program.form.takes_rng):
        return TimelessIndex
    return UsersIndex if program.is_users else AnyIndex
