"""Searching and scoring tokenised sentences, in batches of like length."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import torch

from nmt_gru.errors import NmtGruError
from nmt_gru.model.batch import Tokens, make_batch
from nmt_gru.model.folder import Model
from nmt_gru.model.stepper import Stepper
from nmt_gru.model.workers import count_workers, map_on_cores
from nmt_gru.text.tokenizer import PLACEHOLDERS
from nmt_gru.translation.constraints import Constraints, count_repeats
from nmt_gru.translation.search import Hypothesis, beam_search
from nmt_gru.translation.shortlist import SMALLEST_VOCABULARY, Shortlist
from nmt_gru.translation.spelling import spelling_rules

BATCH_TOKENS = 4000  # padded tokens in a batch
BATCH_BEAMS = 640  # hypotheses in a batch
FEWEST_SENTENCES = 8  # that are worth a worker of their own
LENGTH_PENALTY = 1.0
SCORED_AT_ONCE = 512  # tokens whose [V] log-probabilities are held at one time


def length_cap(source: Tokens) -> int:
    """The most tokens that a translation may have."""
    return 2 * len(source) + 10


def batches_by_length(lengths: Sequence[int], max_rows: int) -> Iterator[list[int]]:
    """Indices in batches, the longest sentences first."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        rows = max(1, min(max_rows, BATCH_TOKENS // (lengths[order[start]] + 1)))
        yield order[start : start + rows]
        start += rows


class Engine:
    def __init__(self, model: Model, shortlist: bool = False) -> None:
        self.network = model.network
        self.spelling = spelling_rules(model.tokenizer)
        worthwhile = shortlist and len(model.tokenizer) >= SMALLEST_VOCABULARY
        self.shortlist = Shortlist(model.lexicon) if worthwhile else None

    def search(self, sources: Sequence[list[int]], beam: int) -> list[list[Hypothesis]]:
        """Each source's `beam` best hypotheses, best first."""
        device = self.network.device
        share = max(FEWEST_SENTENCES, -(-len(sources) // count_workers(device)))
        rows = min(share, BATCH_BEAMS // beam)
        batches = list(batches_by_length([len(source) for source in sources], rows))
        results = map_on_cores(
            lambda batch: self._search_batch([sources[i] for i in batch], beam), batches, device
        )
        found = dict(zip(chain(*batches), chain(*results), strict=True))
        if not all(found.values()):
            raise NmtGruError("The model gives no finite score: its training has diverged.")
        return [found[index] for index in range(len(sources))]

    def _search_batch(self, sources: list[list[int]], beam: int) -> list[list[Hypothesis]]:
        shortlist = self.shortlist(sources) if self.shortlist else None
        constraints = Constraints(
            self.spelling,
            caps=[length_cap(source) for source in sources],
            placeholders=[[t for t in source if t in PLACEHOLDERS] for source in sources],
            repeats=[count_repeats(source) for source in sources],
        )
        stepper = Stepper(self.network, sources, self.spelling.masks, shortlist)
        return beam_search(stepper, constraints, beam, LENGTH_PENALTY)

    @torch.inference_mode()
    def attention(self, source: Tokens, target: Tokens) -> np.ndarray | None:
        """How much each target token looked at each source token, if the model has attention."""
        network, batch = self.network, make_batch([source], [target]).to(self.network.device)
        start = network.encode(batch.source, batch.lengths)
        alpha = network.decoder.looks_at(network.embed(batch.previous, 1), *start)
        return None if alpha is None else alpha[0, :-1, :-1].cpu().numpy()  # without the EOS

    @torch.inference_mode()
    def log_probs(self, sources: Sequence[Tokens], targets: Sequence[Tokens]) -> np.ndarray:
        """log p(target | source) of each pair, by teacher forcing, EOS included."""
        totals = np.zeros(len(sources))
        lengths = [max(map(len, pair)) for pair in zip(sources, targets, strict=True)]
        for indices in batches_by_length(lengths, BATCH_BEAMS):
            batch = make_batch([sources[i] for i in indices], [targets[i] for i in indices])
            *inputs, labels = batch.to(self.network.device)
            projected = self.network(*inputs)
            chunks = zip(projected.split(SCORED_AT_ONCE), labels.split(SCORED_AT_ONCE), strict=True)
            scores = torch.cat([self.network.log_probs(x).gather(1, y[:, None]) for x, y in chunks])
            sentence = batch.real.numpy() % len(indices)
            totals[indices] = np.bincount(sentence, scores.cpu().numpy().ravel())
        return totals
