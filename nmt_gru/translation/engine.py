"""Searching, scoring, aligning and embedding tokenised sentences, on any backend."""

from collections.abc import Sequence

import numpy as np

from nmt_gru.backends.interface import Backend
from nmt_gru.errors import NmtGruError
from nmt_gru.text.tokenizer import PLACEHOLDERS, Tokenizer
from nmt_gru.translation.batching import Scheduler, Threads, Work
from nmt_gru.translation.constraints import Constraints, count_repeats
from nmt_gru.translation.search import Hypothesis, beam_search
from nmt_gru.translation.spelling import spelling_rules

MARGIN = 2.0  # in log-probability; see `beam_search`

Sentences = Sequence[list[int]]


def length_cap(source: Sequence[int]) -> int:
    """The most tokens that a translation may have."""
    return 2 * len(source) + 10


class Engine:
    def __init__(
        self, backend: Backend, tokenizer: Tokenizer, scheduler: Scheduler | None = None
    ) -> None:
        self.backend, self.spelling = backend, spelling_rules(tokenizer)
        self.scheduler = scheduler or Threads(backend.workers)

    def search(self, sources: Sentences, beam: int, n: int = 1) -> list[list[Hypothesis]]:
        """Each source's best hypotheses, best first: `n` or more. A repeat is searched once."""
        margin = MARGIN if n == 1 and not self.backend.is_exact else np.inf
        distinct = list(dict.fromkeys(map(tuple, sources)))
        work = Work(self._search_batch, max(1, self.backend.batch_beams // beam), (beam, margin))
        results = self._run(work, list(map(list, distinct)))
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
        return self._run(Work(self.backend.score, self.backend.batch_beams), sources, targets)

    def align(self, sources: Sentences, targets: Sentences) -> list[np.ndarray]:
        return self._run(Work(self.backend.align, self.backend.batch_beams), sources, targets)

    def embed(self, sources: Sentences) -> list[np.ndarray]:
        return self._run(Work(self.backend.embed, self.backend.batch_beams), sources)

    def _run(self, work: Work, *sides: Sentences) -> list:
        return self.scheduler.run(work, list(zip(*sides, strict=True))) if sides[0] else []
