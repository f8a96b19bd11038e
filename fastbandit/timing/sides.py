"""One side of a comparison: a tree of files, and a process that times jobs in it."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastbandit.errors import InputError


@dataclass(frozen=True)
class Side:
    name: str
    folder: Path  # where policies' files are looked for
    cache: Path
    trees: tuple[Path, ...] = ()  # of a commit: its copy, and the working tree that must stay out of it


def _git(*arguments: str | Path, failure: str, **variables: str) -> str:
    if shutil.which("git") is None:
        raise InputError("comparing commits needs git, which is not installed")
    run = subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8", env=os.environ | variables)
    if run.returncode:
        raise InputError(failure)
    return run.stdout.rstrip("\n")


def check_out(revision: str, scratch: Path) -> Side:
    """Copy a commit of the current folder's repository into `scratch`, leaving the work tree alone."""
    top = Path(_git("rev-parse", "--show-toplevel", failure=f"{Path.cwd()} is not in a git repository"))
    missing = f"{revision!r} is not a commit of the repository {top}"
    commit = _git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}", failure=missing)
    copy, failure = scratch / "tree", f"git could not copy {revision!r}"
    folder = copy / _git("rev-parse", "--show-prefix", failure=failure)
    folder.mkdir(parents=True)
    # `git archive` would leave out the files that are marked export-ignore.
    for command in (["read-tree", commit], ["checkout-index", "--all", f"--prefix={copy.as_posix()}/"]):
        _git("-C", top, *command, failure=failure, GIT_INDEX_FILE=str(scratch / "index"))
    return Side(revision, folder, scratch / "cache", (copy, top))


class Timer:
    """A running worker. `start` and `finish` are apart so that both sides can compile at once."""

    def __init__(self, name: str, process: Any) -> None:
        self._name, self._process = name, process

    def start(self, job: dict[str, Any]) -> None:
        with suppress(BrokenPipeError):  # `finish` reports a worker that has gone
            self._process.stdin.write(json.dumps(job).encode() + b"\n")

    def finish(self) -> list[float]:
        """CPU seconds and elapsed seconds."""
        answer = json.loads(self._process.stdout.readline() or '{"error": "its process died"}')
        if "error" in answer:
            raise InputError(f"nothing was measured for {self._name}: {answer['error']}")
        return answer["seconds"]

    def time(self, job: dict[str, Any]) -> list[float]:
        self.start(job)
        return self.finish()

    def pin(self) -> None:
        """Put every side on one core, since cores differ in speed and in their neighbours."""
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(self._process.pid, {max(os.sched_getaffinity(0))})


@contextmanager
def running(side: Side) -> Iterator[Timer]:
    command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py")), *map(str, side.trees)]
    environment = os.environ | {"FASTBANDIT_CACHE": str(side.cache)}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, cwd=side.folder, env=environment) as process:
        try:
            yield Timer(side.name, process)
        finally:
            process.kill()
