"""`fastbandit run`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
lazy from rich.filesize import decimal

from fastbandit.cli.flag_values import count_or_rounds, read_family, split_policies, split_rounds
from fastbandit.cli.options import Out, Overwrite, Progress, Replications, Scheduler, Seed, Threads
from fastbandit.cli.printing import console, present, print_rows
from fastbandit.errors import InputError
from fastbandit.inputs import MAX_ARMS, real_numbers
lazy from fastbandit.execution.threads import thread_count
lazy from fastbandit.policies.files import reference_in
lazy from fastbandit.rewards import arms_from_dict
lazy from fastbandit.simulation import Experiment
lazy from fastbandit.simulation.call import experiment_of
lazy from fastbandit.simulation.estimate import dry_run
lazy from fastbandit.simulation.experiment import Settings
lazy from fastbandit.study import Study

MAX_CELLS_PRINTED = 200


def run(
    study: Annotated[Path | None, Argument(metavar="[STUDY]", help="A study file, in place of --means.")] = None,
    means: Annotated[
        list[str] | None, Option(metavar="LIST", help="The arms' means, as 0.9,0.8. Repeat for more instances.")
    ] = None,
    family: Annotated[
        str | None, Option(metavar="NAME", help='The rewards: bernoulli (the default), "gaussian(sigma=2)", ...')
    ] = None,
    policy: Annotated[
        list[str] | None,
        Option("--policy", "-p", metavar="POLICY", help='As klucb, "ucb(alpha=2)" or "mine.py:my_ucb(c=1)". Repeat.'),
    ] = None,
    horizon: Annotated[
        list[str] | None, Option("--horizon", "-T", metavar="LIST", help="Rounds, as 1e4, or several, as 1e3,1e4.")
    ] = None,
    replications: Replications = None,
    seed: Seed = None,
    checkpoints: Annotated[
        str | None, Option(metavar="N|LIST", help="A count of log-spaced checkpoints, or their rounds, as 10,50,200.")
    ] = None,
    engine: Annotated[str | None, Option(metavar="NAME", help="auto (the default), lockstep, leap or python.")] = None,
    keep_final: Annotated[bool, Option("--keep-final", help="Keep each replication's final regret.")] = False,
    epsilon: Annotated[str | None, Option(metavar="X", help="Count the replications within this of the best.")] = None,
    out: Out = None,
    overwrite: Overwrite = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the cells, time and disk, and run nothing.")] = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
    progress: Progress = None,
) -> None:
    """Simulate, from flags or a study file, and save tables and figures.

    Flags replace a study file's values. Run the same command again to resume after an interruption.
    """
    keys: dict[str, Any] = {
        "policies": policy and [text for texts in policy for text in split_policies(texts)],
        "horizon": horizon and [value for text in horizon for value in split_rounds(text, "--horizon")],
        "replications": replications,
        "seed": seed,
        "checkpoints": checkpoints and count_or_rounds(checkpoints),
        "engine": engine,
        "keep_final": keep_final or None,
        "epsilon": epsilon,
    }
    keys = {name: value for name, value in keys.items() if value is not None}
    experiment = _from_flags(means, family, keys) if study is None else _from_file(study, means or family, keys)
    if dry_run:
        _print_dry_run(experiment, threads)
        return
    out = out or Path("results", study.resolve().stem if study else f"run-{experiment.identity[:8]}")
    with resumable(out):
        result = experiment.run(out, threads=threads, client=scheduler, progress=progress, overwrite=overwrite)
    present(result, out, overwrite=overwrite)


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        typer.echo(f"stopped; the same command goes on from the work saved in {folder}", err=True)
        raise


def _from_flags(means: list[str] | None, family: str | None, keys: dict[str, Any]) -> Experiment:
    family_keys = read_family(family or "bernoulli")
    if not means and not family_keys.keys() - {"family", "sigma", "concentration"}:
        raise InputError("no arms: give their means, as in --means 0.9,0.8, or a study file")
    examples = {"policies": "--policy klucb", "horizon": "--horizon 1e4", "replications": "--replications 1e5"}
    for name, example in examples.items():
        if name not in keys:
            raise InputError(f"no {name}: add {example}, for example")

    instances = (
        [{**family_keys, "means": real_numbers(text, "--means", MAX_ARMS)} for text in means]
        if means
        else [family_keys]
    )
    arms = [arms_from_dict(instance) for instance in instances]

    settings = Settings.read(keys.get("seed", 0), keys.get("engine", "auto"), "keep_final" in keys, keys.get("epsilon"))
    return experiment_of(
        arms, keys["policies"], keys["horizon"], keys["replications"], keys.get("checkpoints"), settings
    )


def _from_file(path: Path, arms: object, keys: dict[str, Any]) -> Experiment:
    if arms and not path.exists():
        raise InputError(f"unexpected argument {str(path)!r}; put quotes around a value with spaces in it")
    if arms:
        raise InputError("give either a study file or --means and --family, not both")

    if "policies" in keys:  # typed here, so relative to here and not to the study file
        parts = [(text, reference_in(text)) for text in keys["policies"]]
        keys["policies"] = [f"{found.path()}:{found.call}" if found else text for text, found in parts]
    study = Study.load(path)
    return (study.replace(**keys) if keys else study).experiment()


def _duration(seconds: float) -> str:
    for unit, length in {"days": 86_400, "hours": 3_600, "minutes": 60}.items():
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{float(f'{seconds:.2g}'):g} s"


def _print_dry_run(experiment: Experiment, threads: str | None) -> None:
    count, estimate = thread_count(threads), dry_run(experiment)
    rows = [
        (instance, policy, f"{horizon:,}", f"{replications:,}", engine, _duration(seconds))
        for instance, policy, horizon, replications, engine, seconds in estimate.cells.head(MAX_CELLS_PRINTED).values
    ]
    print_rows(["instance", "policy", "horizon", "replications", "engine", "one core"], rows)
    if len(estimate.cells) > len(rows):
        console.print(f"... and {len(estimate.cells) - len(rows):,} more")
    console.print(
        f"{len(estimate.cells):,} cell{'s' * (len(estimate.cells) != 1)}: "
        f"roughly {_duration(estimate.core_seconds / count)} on {count} thread{'s' * (count != 1)}, "
        f"and {decimal(estimate.disk_bytes)} on disk"
    )
