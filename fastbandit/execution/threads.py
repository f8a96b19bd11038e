"""Workers on this machine. Kernels release the GIL, so threads are enough."""

import os
import queue
from concurrent.futures import Future, wait

from fastbandit.execution.blocks import Batch, BatchRun, Outcome
from fastbandit.inputs import whole_number
from fastbandit.interrupts import in_background

MAX_THREADS = 4096
STOP_SECONDS = 1.0


def thread_count(threads: object = None) -> int:
    """By default the cores that this process may use, which under SLURM or taskset are fewer than the machine's."""
    if threads is not None:
        return whole_number(threads, "threads", high=MAX_THREADS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Threads:
    """A pool of threads, which leaves the calling thread free to take Ctrl-C."""

    batch_seconds, batches_per_slot, shares_memory = 0.04, 3, True

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._running: set[BatchRun] = set()
        self._waiting: queue.SimpleQueue[BatchRun | None] = queue.SimpleQueue()
        self._finished: queue.SimpleQueue[tuple[BatchRun, list[Outcome] | BaseException]] = queue.SimpleQueue()
        self._threads: list[Future[None]] = []

    def _work(self) -> None:
        while run := self._waiting.get():
            try:
                self._finished.put((run, run.run()))
            except BaseException as error:
                self._finished.put((run, error))

    @property
    def cost_underway(self) -> float:
        return sum(run.cost_done for run in self._running)

    def submit(self, batch: Batch) -> None:
        run = BatchRun(batch)
        self._running.add(run)
        self._waiting.put(run)
        if len(self._threads) < min(self.slots, len(self._running)):
            self._threads.append(in_background(self._work))

    def collect(self, timeout: float) -> tuple[Batch, list[Outcome]] | None:
        try:
            run, outcomes = self._finished.get(timeout=timeout)
        except queue.Empty:
            return None
        self._running.remove(run)
        if isinstance(outcomes, BaseException):
            raise outcomes
        return run.batch, outcomes

    def close(self) -> None:
        for run in self._running:
            run.stop()
        for _ in self._threads:
            self._waiting.put(None)
        wait(self._threads, STOP_SECONDS)  # a thread that is stuck inside a library is left behind


class CallingThread:
    """For jobs so short that starting a thread would show in their time."""

    batch_seconds, batches_per_slot, shares_memory = Threads.batch_seconds, 1, True
    slots = 1
    cost_underway = 0.0

    def __init__(self) -> None:
        self._batches: list[Batch] = []

    def submit(self, batch: Batch) -> None:
        self._batches.append(batch)

    def collect(self, timeout: float) -> tuple[Batch, list[Outcome]]:
        batch = self._batches.pop(0)
        return batch, BatchRun(batch).run()

    def close(self) -> None:
        self._batches.clear()
