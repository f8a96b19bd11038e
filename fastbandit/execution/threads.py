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
    return os.process_cpu_count() or 1


class Threads:
    """A pool of threads, which leaves the calling thread free to take Ctrl-C.

    The calling thread runs what CPython plays, so that a debugger works, and a job so brief that a thread would show.
    """

    batch_seconds, batches_per_slot, shares_memory = 0.04, 3, True

    def __init__(self, slots: int, is_brief: bool = False) -> None:
        self.slots, self._is_brief = slots, is_brief
        self._own: list[Batch] = []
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
        if self._is_brief or batch[0].job.engine == "python":
            self._own.append(batch)
            return
        run = BatchRun(batch)
        self._running.add(run)
        self._waiting.put(run)
        if len(self._threads) < min(self.slots, len(self._running)):
            self._threads.append(in_background(self._work))

    def collect(self, timeout: float) -> tuple[Batch, list[Outcome]] | None:
        if self._own and self._finished.empty():
            batch = self._own.pop(0)
            return batch, BatchRun(batch).run()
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
