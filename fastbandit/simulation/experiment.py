"""A validated list of cells with its settings: what both `simulate` and a study come down to."""

import hashlib
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from fastbandit.engines import ENGINES, plan
from fastbandit.errors import InputError, unknown
from fastbandit.execution.blocks import Order, Outcome, Workers
from fastbandit.execution.scheduling import Execution
from fastbandit.execution.threads import Threads, thread_count
from fastbandit.inputs import real_number, spell, whole_number
from fastbandit.result import Result
from fastbandit.simulation.cells import CellList
from fastbandit.simulation.provenance import PolicyFiles, study_toml
from fastbandit.simulation.tables import Tables
from fastbandit.store import check_folder
lazy from fastbandit.execution.cluster import Cluster, connected
lazy from fastbandit.execution.saved import saved_work
lazy from fastbandit.simulation.folder import claimed

MAX_SEED = 2**64 - 1
MAX_FINAL_ROWS = 10**10
MAX_FINAL_ROWS_PER_CELL = 10**8
STREAM_FROM_ROWS = 10**6
CALLING_THREAD_SECONDS = 0.002


@dataclass(frozen=True)
class Settings:
    """What all the cells of a run share."""

    seed: int
    engine: str
    keep_final: bool
    epsilon: float | None

    @classmethod
    def read(cls, seed: Any, engine: Any, keep_final: Any, epsilon: Any) -> Settings:
        if not isinstance(engine, str) or engine.strip().lower() not in ENGINES:
            raise unknown("engine", engine, ENGINES)
        if keep_final not in (True, False):
            raise InputError(f"keep_final must be true or false, not {keep_final!r}")
        if epsilon is not None and (epsilon := real_number(epsilon, "epsilon")) <= 0:
            raise InputError(f"epsilon must be above 0, not {epsilon:g}")
        return cls(whole_number(seed, "seed", 0, MAX_SEED), engine.strip().lower(), bool(keep_final), epsilon)


class Experiment:
    """`document` is the study file that reproduces it, `files` the policy files that it names."""

    def __init__(
        self,
        cell_list: CellList,
        settings: Settings,
        document: dict[str, Any],
        files: PolicyFiles,
        inputs: Sequence[Path] = (),
    ) -> None:
        self.cells = list(cell_list.cells.values())
        self.settings, self._horizons = settings, cell_list.horizons
        self._document, self._files, self._inputs = document, files, inputs
        self._pulls_rows = cell_list.pulls_rows
        self._final_rows = sum(cell.replications for cell in self.cells) if settings.keep_final else 0
        if self._final_rows and (
            self._final_rows > MAX_FINAL_ROWS or max(cell.replications for cell in self.cells) > MAX_FINAL_ROWS_PER_CELL
        ):
            raise InputError(
                f"keep_final holds at most {MAX_FINAL_ROWS_PER_CELL:,} regrets a cell and {MAX_FINAL_ROWS:,} in all"
            )

    @cached_property
    def orders(self) -> list[Order]:
        """Plans every cell, which compiles each pairing, so that none can fail hours into the run."""
        settings, orders = self.settings, []
        options: dict[str, Any] = {"keep_final": settings.keep_final, "epsilon": settings.epsilon}
        for cell in self.cells:
            job = plan(
                cell.arms, cell.policy, cell.horizon, cell.checkpoints, settings.seed, settings.engine, **options
            )
            job.check_feasible(cell.replications)
            orders.append(Order(job, cell.replications))
        return orders

    @cached_property
    def identity(self) -> str:
        """A hash of everything that is in the tables."""
        digest = hashlib.sha256()
        for cell, order in zip(self.cells, self.orders, strict=True):
            names = cell.instance, cell.arms.label, cell.name, cell.label, cell.instance_columns, cell.policy_columns
            digest.update(repr((order.job.identity, cell.replications, names)).encode())
        return digest.hexdigest()

    def run(
        self,
        out: str | PathLike[str] | None = None,
        *,
        threads: Any = None,
        client: Any = None,
        progress: bool | None = None,
        overwrite: bool = False,
    ) -> Result:
        """Run every cell. With `out`, resume from that folder and leave the result in it."""
        threads = thread_count(threads)
        folder = None if out is None else _writable(out)
        with ExitStack() as stack:
            if client is not None:
                client = stack.enter_context(connected(client))
            metadata = self._metadata(folder)
            workers = self._workers(threads, client)
            saved = save_options = None
            if folder:
                save_options = stack.enter_context(claimed(folder, metadata, overwrite, self._inputs))
                saved = stack.enter_context(saved_work(folder))
            engines = (order.job.engine for order in self.orders)
            tables = Tables(self.cells, engines, self.settings.keep_final, self._stream_folder(folder))
            speeds: dict[str, dict[str, dict[str, float]]] = {}  # rounds a second, by policy, horizon and instance

            def deliver(number: int, outcome: Outcome) -> None:
                cell = self.cells[number]
                speed = float(f"{cell.horizon * cell.replications / max(outcome.seconds, 1e-9):.4g}")
                speeds.setdefault(cell.name, {}).setdefault(str(cell.horizon), {})[cell.instance] = speed
                tables.add(number, outcome.summary)

            Execution(self.orders, workers, deliver, saved, progress).run()
            result = Result(tables.finish(), {**metadata, "swept": tables.swept, "speeds": speeds})
            if folder and saved and save_options:
                result.save(folder, **save_options)
                if overwrite:
                    saved.discard_all_but(self.orders)
            return result

    def _workers(self, threads: int, client: Any) -> Workers:
        if client is not None:
            return Cluster(client)
        # The cost of a user's policy is a guess, and the calling thread cannot take Ctrl-C while it is in a kernel.
        is_brief = sum(order.cost for order in self.orders) < CALLING_THREAD_SECONDS
        return Threads(threads, is_brief and all(cell.policy.builtin for cell in self.cells))

    def _stream_folder(self, folder: Path | None) -> Path | None:
        """Where tables go as they come, if they are large. It is on the result's disk, as /tmp is often memory."""
        is_large = self._final_rows + self._pulls_rows >= STREAM_FROM_ROWS
        return (folder or Path(tempfile.gettempdir())) if is_large else None

    def _metadata(self, folder: Path | None) -> dict[str, Any]:
        replications: dict[str, int] = {}
        for job, count in self.orders:
            replications[job.identity] = max(count, replications.get(job.identity, 0))
        policies = {cell.name: cell for cell in self.cells}
        return {
            "identity": self.identity,
            "study": self._document,
            "study_toml": study_toml(self._document),
            "study_files": self._files.texts,
            "policy_origins": self._files.origins(folder),
            "policy_modules": self._files.modules,
            "seed": self.settings.seed,
            "engine": self.settings.engine,
            "cells": replications,
            "horizons": self._horizons,
            "instances": {name: arms.to_dict() for name, arms in {c.instance: c.arms for c in self.cells}.items()},
            "policies": {
                name: {
                    "name": cell.policy.name,
                    "parameters": {
                        key: spell(x) if hasattr(x, "ndim") else x for key, x in cell.policy.parameters.items()
                    },
                    "label": cell.label,
                    "builtin": cell.policy.builtin,
                    "horizon_aware": cell.policy.horizon_aware,
                    "fingerprint": cell.policy.fingerprint(),
                    "source": cell.policy.source and Path(cell.policy.source).name,
                }
                for name, cell in policies.items()
            },
        }


def _writable(out: object) -> Path:
    """The folder, checked before anything is compiled."""
    if not isinstance(out, str | PathLike) or not str(out).strip():
        raise InputError(f"out must be the path of a folder, not {out!r}")
    folder = Path(out).expanduser()
    check_folder(folder, None, overwrite=True)
    return folder
