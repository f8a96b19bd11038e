"""One replication, round by round."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastbandit.engines import signals
from fastbandit.engines.bandit import START, Bandit, Inputs
from fastbandit.engines.job import PLAYERS, plan
from fastbandit.engines.kernels import inputs_of, kernel_for
from fastbandit.engines.program import Program
from fastbandit.errors import InputError
from fastbandit.inputs import MAX_REPLICATIONS, whole_number
from fastbandit.lanes.words import Array, first_lane, spread
from fastbandit.policies import parse_policy
from fastbandit.rewards import Arms

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("arm", "reward", "gap", "pulls", "mean")
MAX_ENTRIES = 2 * 10**7


def _play(program: Program, player_class: type, *arrays: Array) -> None:
    inputs, table = Inputs(*arrays[:5]), arrays[5]
    bandit = Bandit(program, inputs, spread(inputs.sizes[START], np.int64))
    player = player_class(bandit)
    for t in range(len(table)):
        signals.check_in(inputs.signals, t)
        if program.kind == "index":
            if t < bandit.n_arms:
                for k in range(bandit.n_arms):
                    table[t, len(_COLUMNS) + k] = first_lane(np.nan if bandit.pulls[k] > 0 else np.inf)
            else:
                shared = player.index.prepare(t)
                for k in range(bandit.n_arms):
                    table[t, len(_COLUMNS) + k] = first_lane(player.index.score(k, shared))
        arm, reward = player.play(t)
        pulls, total = bandit.row(arm)[:2]
        for place, x in enumerate((arm, reward, bandit.best - bandit.means[arm], pulls, np.float64(total) / pulls)):
            table[t, place] = first_lane(x)


def trace(arms: Arms, policy: Any, *, horizon: Any, seed: Any = 0, replication: Any = 0) -> "pd.DataFrame":
    """A row for each round of one replication: the one that `simulate` plays with this seed on the lockstep engine.

    The columns are the round t, the arm, its reward, its pulls and mean after the round, and the regret so far. An
    index policy adds each arm's index before the round; until every arm is played, it is infinite or not needed (NaN).
    """
    import pandas as pd

    if not isinstance(arms, Arms):
        raise InputError(f"arms must be such as fb.Bernoulli([0.9, 0.8]), not {arms!r}")
    policy = parse_policy(policy)
    names = [*_COLUMNS, *(f"index_{k}" for k in range(arms.n_arms if policy.kind == "index" else 0))]
    horizon = whole_number(horizon, "the horizon of a trace", high=MAX_ENTRIES // max(len(names), arms.n_arms))
    replication = whole_number(replication, "replication", low=0, high=MAX_REPLICATIONS)
    job = plan(arms, policy, horizon, (horizon,), seed, "lockstep")
    inputs = inputs_of(arms, horizon, job.numbers, job.seed, replication)
    arrays = (*inputs, np.empty((horizon, len(names))))
    kernel = kernel_for(_play, job.program, job.layout, (PLAYERS["lockstep"][policy.kind],), lambda: arrays)
    with signals.explained(inputs.signals, policy.label, arms.n_arms):
        signals.call_stoppably(kernel, arrays, inputs.signals)
    frame = pd.DataFrame(arrays[-1], columns=names).astype({"arm": int, "pulls": int})
    frame.insert(0, "t", np.arange(1, horizon + 1))
    frame.insert(3, "regret", frame.pop("gap").cumsum())
    return frame
