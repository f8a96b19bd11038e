"""Kernel code for policies with their own state."""

import math
from typing import Any

import numpy as np

from fastbandit.compiler.words import rarely, read_only, rows, spread
from fastbandit.engines import signals
from fastbandit.engines.bandit import Bandit
from fastbandit.engines.exchange import BEGIN, CHOOSE, UPDATE
from fastbandit.engines.lockstep import Player
from fastbandit.policies.calling import own_object
from fastbandit.policies.results import as_result
from fastbandit.policies.views import Arms


class GeneralPlayer(Player):
    def __init__(self, bandit: Bandit) -> None:
        program, n_arms = bandit.program, bandit.n_arms
        self.bandit = bandit
        self.columns = (
            bandit.pulls,
            bandit.total,
            rows(n_arms),
            rows(n_arms),
            bandit.means if program.oracle else None,
        )
        self.derived = self.columns[2:4] if "variance" in program.reads else self.columns[2:3]
        if program.is_interpreted:
            bandit.exchange.show((BEGIN, None, None, None, bandit.replication), ())
            return
        self.history = rows((n_arms, int(bandit.horizon)), np.float64) if "history" in program.reads else None
        tables = (*self.columns, self.history)
        self.arms = Arms(*(None if table is None else read_only(table, "the arms' statistics") for table in tables))
        self.own = own_object(program.code, bandit.named_parameters, program.form.state, n_arms)
        if "start" in program.code.functions:
            self.own.start(bandit.run(0), bandit.rng)

    def choose(self, t: Any) -> Any:
        bandit, run = self.bandit, self.bandit.run(t)
        if bandit.program.is_interpreted:
            return bandit.exchange.show((CHOOSE, None, t, run.best_mean), self.columns, bandit.n_arms)
        chosen = as_result(self.own.choose(self.arms, run, bandit.rng), "choose")
        if bandit.program.is_users and bandit.exchange.is_open:
            bandit.exchange.show((CHOOSE, chosen, t, run.best_mean), self.columns, bandit.n_arms)
        return chosen

    def update(self, arm: Any, reward: Any, pulls: Any, t: Any) -> None:
        bandit, program, run = self.bandit, self.bandit.program, self.bandit.run(t)
        if program.is_interpreted or (program.is_users and bandit.exchange.is_open):
            bandit.exchange.show((UPDATE, None, t, run.best_mean, arm, reward), self.columns, bandit.n_arms)
        if not program.is_interpreted and self.history is not None:
            self.history[arm, pulls - 1] = reward
        if "update" in program.code.functions:
            self.own.update(arm, spread(reward), self.arms, run, bandit.rng)

    def play(self, t: Any) -> tuple[Any, Any]:
        bandit, chosen = self.bandit, spread(self.choose(t))
        if rarely(not ((chosen >= 0) & (chosen < bandit.n_arms) & (chosen == math.floor(chosen)))):
            signals.halt(bandit, signals.BAD_ARM, t, 0, chosen)
        arm = np.int32(chosen)
        counts, reward = bandit.pull(arm)
        seen = bandit.view(arm, counts)
        bandit.keep(arm, counts, self.derived, (seen.mean, seen.variance)[: len(self.derived)])
        self.update(arm, reward, counts[0], t + 1)
        return arm, reward
