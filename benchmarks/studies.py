"""Large studies: the cost of many small cells, of saving as a run goes, and of Dask."""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import fastbandit as fb

from .measuring import at_most, best_of_turns, one_core, row, run_parts, seconds, settings, table
from .suite.instances import TEN_ARMS


def _study(cells):
    """Gaps by ten settings of UCB, on two arms."""
    return fb.Study(
        instances={"best": 0.9, "grid": {"gap": {"start": 0.01, "stop": 0.5, "count": max(2, cells // 10)}}},
        policies={"policy": "ucb", "grid": {"alpha": {"start": 0.5, "stop": 5, "count": 10}}},
        horizon=settings.cell_horizon,
        replications=settings.cell_replications,
    )


@one_core()
def _measure_study(cells, options):
    """In a process of its own, so that peak memory is the study's."""
    from numba.core import event

    vars(settings).update(options)
    _study(20).run()
    study, found = _study(cells), {}
    with tempfile.TemporaryDirectory() as folder, event.install_recorder("numba:compile") as compiles:
        found["seconds"] = seconds(lambda: study.run(folder, threads=1, progress=False), 1)
        found["megabytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        found["compiles"] = len(compiles.buffer) // 2
        found["files"] = len(list(Path(folder).rglob("*")))
        found["load"] = seconds(lambda: fb.load(folder).regret, 1)
    # The same rounds as one large cell for each policy: kernel time with nothing paid per cell.
    large = study.replace(instances={"best": 0.9, "gap": 0.25}, replications=settings.cell_replications * 20)
    found["kernel"] = seconds(lambda: large.run(threads=1, progress=False)) * cells / 200
    return found


def many_cells():
    found = []
    for cells in (settings.cells, 10 * settings.cells):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            found.append(process.submit(_measure_study, cells, vars(settings)).result())
    small, large = found
    size = f"{settings.cell_replications:,} replications to T = {settings.cell_horizon:,}"
    table(f"{settings.cells:,} cells of {size}: one core, saved to a folder", "", "measured", "target", "")
    row("seconds", small["seconds"], "", "")
    row("time / kernel time", *at_most(small["seconds"] / small["kernel"], 1.5))
    row("compilations", *at_most(small["compiles"], 0))
    row("files", *at_most(small["files"], 99))
    row("seconds to load", *at_most(small["load"], 2))
    row(
        "ten times the cells: time ratio (5% is allowed for noise)", *at_most(large["seconds"] / small["seconds"], 10.5)
    )
    row("ten times the cells: peak MB", *at_most(large["megabytes"], 2000))


def _long_job():
    """run(**options): a job of about `--job-seconds` on two threads."""

    def run(replications, **options):
        arms = fb.Bernoulli(TEN_ARMS)
        fb.simulate(arms, ["ucb1", "klucb"], horizon=10_000, replications=replications, progress=False, **options)

    run(1)
    count = int(10_000 * settings.job_seconds / seconds(lambda: run(10_000, threads=2), wall=True)) + 1
    return lambda replications=count, **options: seconds(lambda: run(replications, **options), 1, wall=True)


def saving():
    run = _long_job()

    def saved():
        with tempfile.TemporaryDirectory() as folder:
            return run(threads=2, out=folder)

    plain, kept = best_of_turns(lambda: (run(threads=2), saved()), settings.repeats)
    table("Saving as it goes: two threads, seconds", "in memory", "to a folder", "ratio", "target", "")
    row(plain, kept, *at_most(kept / plain, 1.03))


def dask():
    from distributed import Client, LocalCluster

    run = _long_job()
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    local["scheduler_kwargs"]["dashboard_address"] = "127.0.0.1:0"
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        run(10_000, client=client)  # each worker loads the kernels
        threads, workers = best_of_turns(lambda: (run(threads=2), run(client=client)), settings.repeats)
    table("Two local Dask workers, seconds", "two threads", "two workers", "ratio", "target", "")
    row(threads, workers, *at_most(workers / threads, 1.15))


def refusal():
    axis = {"start": 0, "stop": 0.5, "count": 100_000}
    huge = fb.Study(instances={"grid": {"best": axis, "gap": axis}}, policies="ucb1", horizon=10, replications=1)
    began = time.perf_counter()
    try:
        huge.run()
    except fb.InputError as error:
        table("A grid past the limit", "message", "seconds", "target", "")
        row(error, *at_most(time.perf_counter() - began, 1))


def _options(parser):
    parser.add_argument("--cells", type=int, default=10_000)
    parser.add_argument("--cell-horizon", type=int, default=1000)
    parser.add_argument("--cell-replications", type=int, default=1000)
    parser.add_argument("--job-seconds", type=float, default=60, help="the length of the job that is saved or sent")


if __name__ == "__main__":
    run_parts(__doc__, (many_cells, saving, dask, refusal), _options)
