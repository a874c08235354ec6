"""Giving a backend its work: tokenised sentences, in batches of like length, on every core."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np

from nmt_gru.backends.interface import Backend
from nmt_gru.cores import map_in_threads
from nmt_gru.errors import NmtGruError
from nmt_gru.text.tokenizer import PLACEHOLDERS, Tokenizer
from nmt_gru.translation.constraints import Constraints, count_repeats
from nmt_gru.translation.search import Hypothesis, beam_search
from nmt_gru.translation.spelling import spelling_rules

MARGIN = 2.0  # in log-probability; see `beam_search`
BATCH_TOKENS = 10_000  # padded tokens in a batch
FEWEST_SENTENCES = 4  # that are worth a worker of their own

Sentences = Sequence[list[int]]
Result = TypeVar("Result")


def length_cap(source: Sequence[int]) -> int:
    """The most tokens that a translation may have."""
    return 2 * len(source) + 10


class Engine:
    def __init__(self, backend: Backend, tokenizer: Tokenizer) -> None:
        self.backend, self.spelling = backend, spelling_rules(tokenizer)
        self.workers = backend.workers

    def search(self, sources: Sentences, beam: int, n: int = 1) -> list[list[Hypothesis]]:
        """Each source's best hypotheses, best first: `n` or more. A repeat is searched once."""
        margin = MARGIN if n == 1 and not self.backend.is_exact else np.inf
        distinct = list(dict.fromkeys(map(tuple, sources)))
        work = partial(self._search_batch, beam=beam, margin=margin)
        rows = max(1, self.backend.batch_beams // beam)
        results = self._in_batches(work, rows, list(map(list, distinct)))
        if not all(results):
            raise NmtGruError("The model gives no finite score: its training has diverged.")
        found = dict(zip(distinct, results, strict=True))
        return [found[tuple(source)] for source in sources]

    def _search_batch(self, sources: Sentences, beam: int, margin: float) -> list[list[Hypothesis]]:
        constraints = Constraints(
            self.spelling,
            caps=[length_cap(source) for source in sources],
            placeholders=[[t for t in source if t in PLACEHOLDERS] for source in sources],
            repeats=[count_repeats(source) for source in sources],
        )
        return beam_search(
            self.backend.start(sources, self.spelling.masks), constraints, beam, margin=margin
        )

    def score(self, sources: Sentences, targets: Sentences) -> list[float]:
        return self._in_batches(self.backend.score, self.backend.batch_beams, sources, targets)

    def align(self, sources: Sentences, targets: Sentences) -> list[np.ndarray]:
        return self._in_batches(self.backend.align, self.backend.batch_beams, sources, targets)

    def _in_batches(
        self, work: Callable[..., list[Result]], rows: int, *sides: Sentences
    ) -> list[Result]:
        """Call `work` on batches of at most `rows`, and give its results in the original order."""
        if not sides[0]:
            return []
        lengths = [max(map(len, pair)) for pair in zip(*sides, strict=True)]
        share = max(FEWEST_SENTENCES, -(-len(lengths) // self.workers))
        batches = list(_batches_by_length(lengths, min(rows, share)))

        def run(indices: list[int]) -> list[Result]:
            return work(*([side[index] for index in indices] for side in sides))

        results = map_in_threads(run, batches, self.workers)
        found = dict(zip(chain(*batches), chain(*results), strict=True))
        return [found[index] for index in range(len(lengths))]


def _batches_by_length(lengths: Sequence[int], max_rows: int) -> Iterator[list[int]]:
    """Indices in batches, the longest sentences first."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        rows = max(1, min(max_rows, BATCH_TOKENS // (lengths[order[start]] + 1)))
        yield order[start : start + rows]
        start += rows
