"""Each stated limit, through the command line and under a cap of 6 GB on the address space."""

import tempfile
import time
from pathlib import Path

from .measuring import row, run_parts, settings, table
from .suite import processes

CAP = 6 * 10**9
TWO = "means = [0.9, 0.8]"


def _gaps(count):
    return f"best = 0.9\ngrid.gap = {{ start = 0.01, stop = 0.5, count = {count} }}"


def _every_round(horizon):
    return f"horizon = {horizon}\ncheckpoints = {horizon}"


# The keys of a study, and those of its instance.
LIMITS = {
    "arms": ("horizon = 1.2e5\nreplications = 64", "best = 0.9\ngap = 0.1\nn_arms = 100000"),
    "horizon": ("horizon = 1e15\nreplications = 64", TWO),
    "checkpoints": (f"{_every_round(10**5)}\nreplications = 1000", TWO),
    "checkpoints-wide": (f"{_every_round(10**5)}\nreplications = 10000", "random = 2"),
    "cells": ("horizon = 3\nreplications = 2", _gaps(500_000)),
    "regret-rows": (f"{_every_round(10**5)}\nreplications = 2", _gaps(200)),
    "pulls-rows": (f"{_every_round(10**5)}\nreplications = 256", f"n_arms = 100\n{_gaps(10)}"),
    "finals": ("horizon = 3\nreplications = 1e8\nkeep_final = true", _gaps(4)),
}
_UNDER_THE_CAP = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_AS, ({cap}, {cap}))
import fastbandit.cli
try:
    fastbandit.cli.main(["run", {study!r}, "--out", {out!r}, "--no-progress"])
except (SystemExit, MemoryError) as end:
    print(repr(end).replace(" ", ""), pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def limits():
    table("`fastbandit run` at each limit, with its table and figures", "limit", "seconds", "peak MB", "")
    for name in settings.limits:
        with tempfile.TemporaryDirectory(dir=".") as folder:
            study = Path(folder, "limit.toml")
            study.write_text('policies = ["ucb1"]\n{}\n[[instances]]\n{}'.format(*LIMITS[name]))
            began = time.perf_counter()
            code = _UNDER_THE_CAP.format(cap=CAP, study=str(study), out=f"{folder}/out")
            end, kilobytes = processes.python(code).split()[-2:]
            row(
                name, time.perf_counter() - began, int(kilobytes) * 1024 / 1e6, "ran" if end == "SystemExit(0)" else end
            )


def _add_options(parser):
    parser.add_argument("--limits", nargs="+", choices=LIMITS, default=list(LIMITS))


if __name__ == "__main__":
    run_parts(__doc__, (limits,), _add_options)
