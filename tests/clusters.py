"""Dask workers as on other machines, all on the loopback interface."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import fastbandit as fb

ON_LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}


@contextmanager
def scheduler_with_client():
    from distributed import Client, Scheduler, SpecCluster

    with SpecCluster(scheduler={"cls": Scheduler, "options": ON_LOOPBACK}) as cluster, Client(cluster) as client:
        yield client


def other_machine(folder):
    """The environment of a process with its own copy of the package, and its own empty kernel cache."""
    shutil.copytree(Path(fb.__file__).parent, folder / "site" / "fastbandit", ignore=shutil.ignore_patterns("*.pyc"))
    return os.environ | {"PYTHONPATH": str(folder / "site"), "FASTBANDIT_CACHE": str(folder / "cache")}


@contextmanager
def worker(client, folder, environment):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", client.scheduler.address, "--nthreads", "1"]
    command += ["--host", "127.0.0.1", "--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()
