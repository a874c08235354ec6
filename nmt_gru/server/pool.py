"""One pool of workers, which batches the sentences of all requests.

It is a fair queue. Each sentence is due a little later than the one before it in its request, and
the earliest due go first. A new short request therefore passes a long one, which still moves on.
"""

import heapq
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from nmt_gru.translation.batching import BATCH_TOKENS, Pair, Work, length_of

SECONDS_PER_TOKEN = 0.002  # slower than any real search, so that a long request falls behind
WINDOW = 0.5  # seconds within which one batch's sentences are due


class Abandoned(Exception):
    """The client has left."""


@dataclass
class Ticket:
    """One request's place in the queue."""

    due: float = 0.0
    missing: int = 0  # results that it is waiting for
    error: BaseException | None = None
    woken: threading.Event = field(default_factory=threading.Event)

    def fail(self, error: BaseException) -> None:
        self.error = error
        self.woken.set()


@dataclass(order=True)
class Task:
    due: float
    work: Work = field(compare=False)
    pair: Pair = field(compare=False)
    ticket: Ticket = field(compare=False)
    result: Any = field(default=None, compare=False)


class Pool:
    """A `Scheduler`. A thread must hold a ticket to use it."""

    workers = 1  # a request needs no threads of its own

    def __init__(self, threads: int) -> None:
        self.queue: list[Task] = []
        self.changed, self.local, self.idle = threading.Condition(), threading.local(), 0
        for _ in range(threads):
            threading.Thread(target=self._work, name="nmt-gru-pool", daemon=True).start()

    @contextmanager
    def holding(self, ticket: Ticket) -> Iterator[None]:
        self.local.ticket = ticket
        try:
            yield
        finally:
            del self.local.ticket

    def run(self, work: Work, pairs: Sequence[Pair]) -> list:
        ticket: Ticket = self.local.ticket
        tasks = [Task(0, work, pair, ticket) for pair in pairs]
        with self.changed:
            ticket.woken.clear()
            if not ticket.error:
                ticket.due, ticket.missing = max(ticket.due, time.monotonic()), len(tasks)
                for task in sorted(tasks, key=lambda task: length_of(task.pair)):
                    task.due = ticket.due = ticket.due + SECONDS_PER_TOKEN * length_of(task.pair)
                    heapq.heappush(self.queue, task)
                self.changed.notify(len(tasks))
        if not ticket.error:
            ticket.woken.wait()
        if ticket.error:
            raise ticket.error
        return [task.result for task in tasks]

    def _work(self) -> None:
        while True:
            self._run_batch(self._next_batch())

    def _run_batch(self, batch: list[Task]) -> None:
        batch.sort(key=lambda task: -length_of(task.pair))
        try:
            results = batch[0].work([task.pair for task in batch])
        except Exception as error:
            for task in batch:
                task.ticket.fail(error)
            return
        with self.changed:
            for task, result in zip(batch, results, strict=True):
                task.result = result
                task.ticket.missing -= 1
                if not task.ticket.missing:
                    task.ticket.woken.set()

    def _next_batch(self) -> list[Task]:
        with self.changed:
            while not (batch := self._earliest()):
                self.idle += 1
                self.changed.wait()
                self.idle -= 1
            if self.queue:
                self.changed.notify()
            return batch

    def _earliest(self) -> list[Task]:
        batch, others, tokens = list[Task](), list[Task](), 0
        share = -(-len(self.queue) // (1 + self.idle))  # leave some for each idle worker
        while self.queue and (not batch or self.queue[0].due < batch[0].due + WINDOW):
            task = heapq.heappop(self.queue)
            if task.ticket.error:
                continue
            if batch and task.work != batch[0].work:
                others.append(task)
                continue
            batch.append(task)
            tokens += length_of(task.pair)
            if len(batch) >= min(share, task.work.rows) or tokens > BATCH_TOKENS:
                break
        for task in others:
            heapq.heappush(self.queue, task)
        return batch
