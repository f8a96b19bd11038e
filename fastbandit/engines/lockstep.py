"""The lockstep engine's players, as kernel code: all lanes play the same round together.

A player's `play(t)` plays the round that follows t others, and returns the arm and its reward.
"""

import math
from typing import Any

import numpy as np

from fastbandit.compiler.elementary import is_single
from fastbandit.compiler.words import often, rarely, real, rows, spread
from fastbandit.engines import signals
from fastbandit.engines.bandit import Bandit
from fastbandit.engines.indexing import index_of, keeper_of
from fastbandit.numerics.choosing import Ranking, shuffled
from fastbandit.policies import Schedule


class Player:
    bandit: Bandit

    def play(self, t: Any) -> tuple[Any, Any]:
        raise NotImplementedError

    def advance(self, start: int, stop: int) -> Any:
        """Play until `stop` rounds are over, and return the last arm."""
        arm = spread(0, np.int32)
        for t in range(start, stop):
            signals.check_in(self.bandit.signals, t)
            arm = self.play(t)[0]
        return arm


class IndexPlayer(Player):
    def __init__(self, bandit: Bandit) -> None:
        self.bandit, self.ranking = bandit, Ranking(bandit.n_arms)
        self.order = shuffled(bandit.n_arms, bandit.choices)
        self.index = keeper_of(bandit.program, is_single(bandit.pulls))(bandit)

    def score(self, k: int, shared: Any) -> Any:
        return self.index.score(k, shared)

    def play(self, t: Any) -> tuple[Any, Any]:
        bandit = self.bandit
        if rarely(t < bandit.n_arms):
            arm = self.order[t]
        else:
            arm = self.ranking.best(bandit.choices, self.score, self.index.prepare(t))
        counts, reward = bandit.pull(arm)
        bandit.keep(arm, counts, self.index.tables, self.index.terms(arm, counts, t + 1))
        return arm, reward


class PosteriorPlayer(Player):
    def __init__(self, bandit: Bandit) -> None:
        self.bandit, self.ranking = bandit, Ranking(bandit.n_arms)
        self.prior = bandit.parameters["prior"]
        self.opening = 0 if self.prior or bandit.model.flat_prior_is_proper else bandit.n_arms
        self.order = shuffled(self.opening, bandit.choices)

    def posterior(self, k: Any, t: Any) -> Any:
        return index_of(self.bandit, self.bandit.view(k, self.bandit.row(k)), self.bandit.run(t))

    def score(self, k: int, t: Any) -> Any:
        return self.posterior(k, t).rank(self.bandit.choices)

    def choose(self, t: Any) -> Any:
        if rarely(t < self.opening):
            return self.order[t]
        return self.ranking.best(self.bandit.choices, self.score, t)

    def play(self, t: Any) -> tuple[Any, Any]:
        arm = self.choose(t)
        counts, reward = self.bandit.pull(arm)
        self.bandit.keep(arm, counts)
        return arm, reward


class SchedulePlayer(Player):
    def __init__(self, bandit: Bandit) -> None:
        self.bandit, self.ranking = bandit, Ranking(bandit.n_arms)
        self.schedule = Schedule(**bandit.parameters)
        self.order = shuffled(bandit.n_arms if self.schedule.opening > 0 else 0, bandit.choices)
        self.estimates, self.committed = rows(bandit.n_arms), spread(0, np.int32)
        for k in range(bandit.n_arms):
            self.estimates[k] = self.schedule.initial

    def score(self, k: int) -> Any:
        return self.estimates[k]

    def epsilon(self, t: Any) -> Any:
        epsilon = self.schedule.epsilon if self.schedule.epsilon is not None else 0.0
        return epsilon if self.schedule.decay is None else min(epsilon, self.schedule.decay / (t + 1))

    def choose(self, t: Any, epsilon: Any) -> Any:
        schedule, stream, n_arms = self.schedule, self.bandit.choices, self.bandit.n_arms
        if t < schedule.opening:
            return self.order[t - n_arms * math.floor(t / n_arms)] if schedule.in_turn else stream.below(n_arms)
        if schedule.commits:
            if rarely(t == schedule.opening):
                self.committed = self.ranking.best(stream, self.score)
            return self.committed
        self.ranking.scan(self.score)
        explores = schedule.epsilon is not None and stream.chance(epsilon)
        number = stream.below(n_arms if often(explores) else self.ranking.ties)
        return np.where(explores, number, self.ranking.tied(np.where(explores, 0, number)))

    def pull(self, arm: Any) -> Any:
        counts, reward = self.bandit.pull(arm)
        if self.schedule.step is None:
            estimate = real(counts[1]) / counts[0]
        else:
            before = self.estimates[arm]
            estimate = before + self.schedule.step * (reward - before) if before > -math.inf else reward
        self.bandit.keep(arm, counts, (self.estimates,), (estimate,))
        return reward

    def play(self, t: Any) -> tuple[Any, Any]:
        arm = self.choose(t, self.epsilon(t))
        return arm, self.pull(arm)
