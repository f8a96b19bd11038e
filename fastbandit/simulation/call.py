"""`simulate`: every policy on every instance."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

from fastbandit.engines.checkpoints import read_checkpoints
from fastbandit.errors import InputError
from fastbandit.inputs import MAX_REPLICATIONS, whole_number
from fastbandit.policies import Policy, parse_policy
from fastbandit.result import Result
from fastbandit.rewards import Arms
from fastbandit.simulation.cells import CellList, check_cell_count, one_or_many, read_horizons
from fastbandit.simulation.experiment import Experiment, Settings
from fastbandit.simulation.provenance import PolicyFiles, settings_entries

Number = int | float | str


def experiment_of(
    arms: Any, policies: Any, horizon: Any, replications: Any, checkpoints: Any, settings: Settings
) -> Experiment:
    """Validate the arguments of `simulate`. Nothing is compiled yet."""
    instances = one_or_many(arms, "arms")
    if not all(isinstance(instance, Arms) for instance in instances):
        raise InputError(f"arms must name a reward family, as in fb.Bernoulli([0.9, 0.8]), not {arms!r:.80}")
    horizons, checkpoints = read_horizons(horizon), read_checkpoints(checkpoints)
    replications = whole_number(replications, "replications", high=MAX_REPLICATIONS)
    given = one_or_many(policies, "policies")
    parsed = [parse_policy(policy) for policy in given]
    check_cell_count(len(instances) * sum(len(horizons) if policy.horizon_aware else 1 for policy in parsed))
    cells, files = CellList(), PolicyFiles()
    for instance in instances:
        cells.add(instance, {}, [(policy, {}) for policy in parsed], horizons, checkpoints, replications)
    document = {
        **settings_entries(horizon=horizons, replications=replications, checkpoints=checkpoints, **vars(settings)),
        "policies": list(map(files.entry, given, parsed, strict=True)),
        "instances": [instance.to_dict() for instance in instances],
    }
    return Experiment(cells, settings, document, files)


def simulate(
    arms: Arms | Iterable[Arms],
    policies: Policy | str | Iterable[Policy | str],
    *,
    horizon: Number | Iterable[Number],
    replications: Number,
    seed: Number = 0,
    checkpoints: Number | Iterable[Number] | None = None,
    threads: int | str | None = None,
    engine: str = "auto",
    keep_final: bool = False,
    epsilon: float | None = None,
    progress: bool | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    client: Any = None,
) -> Result:
    """Play each policy on each instance, `replications` times over, and summarise the regret.

    Args:
        arms: An instance such as `fb.Bernoulli([0.9, 0.8])`, or a list of them.
        policies: A policy such as `fb.ucb(alpha=2)` or `"ucb(alpha=2)"`, or a list of them.
        horizon: The number of rounds, or a list. An anytime policy runs once, to the largest, with the others
            among its checkpoints; a horizon-aware policy runs once for each.
        replications: Independent runs of each policy on each instance.
        seed: Fixes every number, whatever the threads, the cluster or the other policies in the call.
        checkpoints: The rounds that get a row: a list, a count of log-spaced ones, or by default ten a decade.
        threads: By default, one for each core that the process may use.
        engine: "lockstep", "leap", or "auto" for the faster one.
        keep_final: Keep each replication's final regret, in `result.final`, for paired comparisons.
        epsilon: Also count the replications whose average regret, and recommended arm's gap, are under this.
        progress: Whether to show a bar; by default, for long runs in a terminal or a notebook.
        out: A folder to save work in as it is done, to resume from, and to leave the result in.
        overwrite: Replace a different run in `out`. A run that only adds to the stored one does not need it.
        client: A `dask.distributed.Client`, or a scheduler's address, to run on in place of threads.

    Raises:
        InputError: If anything given cannot be used; before any long work starts.
    """
    settings = Settings.read(seed, engine, keep_final, epsilon)
    experiment = experiment_of(arms, policies, horizon, replications, checkpoints, settings)
    return experiment.run(out, threads=threads, client=client, progress=progress, overwrite=overwrite)
