"""One replication, round by round."""

from functools import partial
from typing import Any

import numpy as np
lazy import pandas as pd

from fastbandit.compiler.words import Array, first_lane, rows, spread
from fastbandit.engines import signals
from fastbandit.engines.bandit import INPUTS, START, Bandit, Inputs
from fastbandit.engines.checkpoints import checkpoint_rounds, read_checkpoints
from fastbandit.engines.job import PLAYERS, Monitor, plan
from fastbandit.engines.kernels import inputs_of, kernel_for
from fastbandit.engines.lockstep import IndexPlayer
from fastbandit.engines.program import Program
from fastbandit.errors import InputError
from fastbandit.inputs import MAX_HORIZON, MAX_REPLICATIONS, whole_number
from fastbandit.interrupts import interruptibly
from fastbandit.policies import parse_policy
from fastbandit.rewards import Arms

_COLUMNS = ("t", "arm", "reward", "regret", "pulls", "mean")
MAX_ENTRIES = 2 * 10**7


def _write_row(bandit: Bandit, table: Array, row: Any, t: Any, arm: Any, reward: Any) -> None:
    regret = spread(0.0, np.float64)
    for k in range(bandit.n_arms):
        regret += (bandit.best - bandit.means[k]) * bandit.pulls[k]
    pulls, total = bandit.row(arm)[:2]
    for place, x in enumerate((t, arm, reward, regret, pulls, np.float64(total) / pulls)):
        table[row, place] = first_lane(x)


class _ShowingIndices(IndexPlayer):
    """Keeps the indices of the very scan that decides, since an index may draw at random."""

    def __init__(self, bandit: Bandit) -> None:
        IndexPlayer.__init__(self, bandit)
        self.indices = rows(bandit.n_arms)

    def score(self, k: int, shared: Any) -> Any:
        self.indices[k] = self.index.score(k, shared)
        return self.indices[k]


def _play(program: Program, player_class: type, *arrays: Array) -> None:
    inputs, table = Inputs(*arrays[:INPUTS]), arrays[-1]
    bandit = Bandit(program, inputs, spread(inputs.sizes[START], np.int64))
    player = (_ShowingIndices if program.kind == "index" else player_class)(bandit)
    for t in range(len(table)):
        signals.check_in(inputs.signals, t)
        if program.kind == "index":
            for k in range(bandit.n_arms):
                player.indices[k] = np.nan if bandit.pulls[k] > 0 else np.inf
        _write_row(bandit, table, t, t + 1, *player.play(t))
        if program.kind == "index":
            for k in range(bandit.n_arms):
                table[t, len(_COLUMNS) + k] = first_lane(player.indices[k])


def _leap(program: Program, player_class: type, *arrays: Array) -> None:
    inputs, (rounds, table) = Inputs(*arrays[:INPUTS]), arrays[INPUTS:]
    bandit = Bandit(program, inputs, spread(inputs.sizes[START], np.int64))
    leaper, t, row, received = player_class(bandit).leaper, 0.0, 0, spread(0.0, np.float64)
    for place in range(len(rounds)):
        while (t < rounds[place]) & (row < len(table)):
            signals.check_in(inputs.signals, t)
            length = first_lane(leaper.step(spread(t), spread(rounds[place] - 1 - t)))
            leaper.steps += 1
            if length > 0:
                t, before, received = t + length, received, sum(bandit.total)
                _write_row(bandit, table, row, t, leaper.arm, received - before)
                row += 1


def trace(
    arms: Arms,
    policy: Any,
    *,
    horizon: Any,
    seed: Any = 0,
    replication: Any = 0,
    engine: str = "auto",
    checkpoints: Any = None,
) -> pd.DataFrame:
    """A row for each round of the replication that `simulate` plays with these arguments.

    The columns are the round t, the arm, its reward, its pulls and mean after the round, and the regret so far. An
    index policy adds each arm's index before the round; until every arm is played, it is infinite or not needed (NaN).

    With engine="leap" there is a row for each leap instead, with its last round and the total of its rewards. Where
    "auto" would leap, the engine must be named.
    """
    if not isinstance(arms, Arms):
        raise InputError(f"arms must be such as fb.Bernoulli([0.9, 0.8]), not {arms!r}")
    policy, leaps = parse_policy(policy), engine == "leap"
    names = [*_COLUMNS, *(f"index_{k}" for k in range(arms.n_arms if policy.kind == "index" and not leaps else 0))]
    most_rows = MAX_ENTRIES // max(len(names) - 1, arms.n_arms)
    horizon = whole_number(horizon, "the horizon of a trace", high=MAX_HORIZON if leaps else most_rows)
    replication = whole_number(replication, "replication", low=0, high=MAX_REPLICATIONS)
    job = plan(arms, policy, horizon, checkpoint_rounds(read_checkpoints(checkpoints), horizon), seed, engine)
    if job.engine == "leap" and not leaps:
        raise InputError(
            f'{policy.label} leaps to this horizon: give engine="leap" for that run, a row for each leap, '
            'or engine="lockstep" for the run that plays every round'
        )
    arrays, monitor = (np.array(job.checkpoints), np.zeros((min(horizon, most_rows), len(names)))), Monitor()
    players, inputs = (PLAYERS[job.engine][policy.kind],), inputs_of(arms, horizon, job.numbers)
    kernel = kernel_for(_leap if leaps else _play, job.program, job.layout, players, lambda: (*inputs, *arrays))
    play = partial(job.call, kernel, replication, 1, monitor.signals, *arrays)
    play() if job.engine == "python" else interruptibly(play, monitor.stop)
    table = arrays[-1][: arrays[-1][:, 0].argmax() + 1]
    if table[-1, 0] < horizon:
        raise InputError(f"a trace holds at most {most_rows:,} leaps, which end at t = {table[-1, 0]:,.0f}")
    return pd.DataFrame(table, columns=names).astype({"t": int, "arm": int, "pulls": int})
