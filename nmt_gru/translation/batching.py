"""Sharing a backend's work out: in batches of like length, on every core."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, Protocol

from nmt_gru.cores import map_in_threads

BATCH_TOKENS = 10_000  # padded tokens in a batch
FEWEST_SENTENCES = 4  # that are worth a worker of their own

Pair = tuple[list[int], ...]  # a source's tokens, and perhaps a target's


def length_of(pair: Pair) -> int:
    return max(map(len, pair))


class Work(NamedTuple):
    """What to do with a batch. Sentences whose work is equal may share one."""

    function: Callable[..., list]
    rows: int  # the most in a batch
    options: tuple = ()

    def __call__(self, pairs: Sequence[Pair]) -> list:
        """The longest must come first."""
        return self.function(*map(list, zip(*pairs, strict=True)), *self.options)


class Scheduler(Protocol):
    workers: int  # how many threads a caller should use for its own work

    def run(self, work: Work, pairs: Sequence[Pair]) -> list:
        """Each pair's result, in order. There is at least one pair."""


class Threads:
    """A scheduler for one job, with threads of its own."""

    def __init__(self, workers: int) -> None:
        self.workers = workers

    def run(self, work: Work, pairs: Sequence[Pair]) -> list:
        share = max(FEWEST_SENTENCES, -(-len(pairs) // self.workers))
        batches = list(_by_length(list(map(length_of, pairs)), min(work.rows, share)))
        results = map_in_threads(lambda at: work([pairs[i] for i in at]), batches, self.workers)
        found = dict(zip(chain(*batches), chain(*results), strict=True))
        return [found[index] for index in range(len(pairs))]


def _by_length(lengths: Sequence[int], max_rows: int) -> Iterator[list[int]]:
    """Indices in batches, the longest sentences first."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        rows = max(1, min(max_rows, BATCH_TOKENS // (lengths[order[start]] + 1)))
        yield order[start : start + rows]
        start += rows
