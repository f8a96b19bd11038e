"""Cuts orders into blocks, keeps the workers busy, and folds each order's blocks in their own order.

Floating-point sums depend on their order. Folding block 0, 1, 2, ... whichever finished first is what makes
the numbers the same for any thread count, on a cluster, and after a resume.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack

from fastbandit.execution.blocks import Batch, Block, Order, Outcome, Workers
from fastbandit.execution.progress import Progress
from fastbandit.interrupts import POLL_SECONDS
lazy from fastbandit.execution.saved import SavedWork

MAX_BLOCKS_PER_BATCH = 64
MAX_BATCH_BYTES = 2**25
# For the summaries of blocks that are being computed, or that wait for a slower one before them.
HELD_BYTES, HELD_BYTES_PER_SLOT = 2**27, 2**26


class Fold:
    """The blocks of one order so far."""

    def __init__(self, order: Order, restored: Outcome | None) -> None:
        self.order = order
        self.total = restored
        # More replications can only go on from a whole number of blocks.
        self.whole_blocks = restored
        self.early: dict[int, Outcome] = {}

    @property
    def replications(self) -> int:
        return self.total.summary.replications if self.total else 0

    @property
    def early_bytes(self) -> int:
        return len(self.early) * self.order.job.summary_bytes(self.order.job.block_size) if self.early else 0

    def add(self, start: int, outcome: Outcome) -> None:
        self.early[start] = outcome
        while (later := self.early.pop(self.replications, None)) is not None:
            if self.total:
                later = Outcome(self.total.summary.merge(later.summary), self.total.seconds + later.seconds)
            self.total = later
            if self.replications % self.order.job.block_size == 0:
                self.whole_blocks = later


class Execution:
    """Runs `orders` and hands each finished one to `deliver` with its number. Only orders in progress take memory."""

    def __init__(
        self,
        orders: Sequence[Order],
        workers: Workers,
        deliver: Callable[[int, Outcome], None],
        saved: SavedWork | None = None,
        progress: bool | None = None,
    ) -> None:
        self._orders, self._workers, self._deliver, self._saved = orders, workers, deliver, saved
        self._progress = Progress(progress)
        self._folds: dict[int, Fold] = {}
        self._cost = sum(order.cost for order in orders)
        self._computed, self._running, self._running_bytes = 0.0, 0, 0
        self._restored = sum(o.job.seconds_per_replication * saved.replications(o) for o in orders) if saved else 0.0

    def run(self) -> None:
        with ExitStack() as cleanup:
            cleanup.callback(self._progress.close)
            cleanup.callback(self._save)
            cleanup.callback(self._workers.close)
            batches = self._batches()
            while True:
                while self._has_room() and (batch := next(batches, None)):
                    self._workers.submit(batch)
                    self._running += 1
                    self._running_bytes += sum(block.bytes for block in batch)
                if not self._running:
                    return
                self._collect()
                if self._saved and self._saved.due:
                    self._save()
                self._progress.show(self._computed + self._workers.cost_underway, self._restored, self._cost)

    def _has_room(self) -> bool:
        workers = self._workers
        held = sum(fold.early_bytes for fold in self._folds.values()) + workers.shares_memory * self._running_bytes
        has_memory = held < HELD_BYTES + HELD_BYTES_PER_SLOT * workers.slots
        return not self._running or (has_memory and self._running < workers.batches_per_slot * workers.slots)

    def _collect(self) -> None:
        if finished := self._workers.collect(POLL_SECONDS):
            self._running -= 1
            self._running_bytes -= sum(block.bytes for block in finished[0])
            self._fold(*finished)

    def _blocks(self) -> Iterator[Block]:
        for number, order in enumerate(self._orders):
            fold = Fold(order, self._saved.restore(order) if self._saved else None)
            if fold.total and fold.replications == order.replications:
                self._deliver(number, fold.total)
                continue
            self._folds[number] = fold
            size = order.job.block_size
            for start in range(fold.replications, order.replications, size):
                yield Block(number, order.job, start, min(size, order.replications - start))

    def _batches(self) -> Iterator[Batch]:
        """Neighbouring blocks travel together, in batches that shrink towards the end so that workers end together."""
        left = self._cost - self._restored
        batch: list[Block] = []
        cost, size = 0.0, 0
        for block in self._blocks():
            target = min(self._workers.batch_seconds, left / (2 * self._workers.slots))
            is_full = len(batch) == MAX_BLOCKS_PER_BATCH or size + block.bytes > MAX_BATCH_BYTES
            if batch and (is_full or block.job.engine != batch[0].job.engine or cost + block.cost > target):
                yield batch
                batch, cost, size, left = [], 0.0, 0, left - cost
            batch.append(block)
            cost, size = cost + block.cost, size + block.bytes
        if batch:
            yield batch

    def _fold(self, batch: Batch, outcomes: list[Outcome]) -> None:
        for block, outcome in zip(batch, outcomes, strict=True):
            self._computed += block.cost
            fold = self._folds[block.order]
            fold.add(block.start, outcome)
            if fold.total and fold.replications == fold.order.replications:
                if self._saved:
                    self._saved.keep(fold.order.job, fold.whole_blocks, fold.total)
                self._deliver(block.order, fold.total)
                del self._folds[block.order]

    def _save(self) -> None:
        if self._saved:
            self._saved.commit((fold.order.job, fold.whole_blocks) for fold in self._folds.values())
