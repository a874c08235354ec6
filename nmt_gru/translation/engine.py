"""Searching and scoring tokenised sentences, in batches of like length."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from nmt_gru.errors import NmtGruError
from nmt_gru.model.batch import Tokens, make_batch
from nmt_gru.model.folder import Model
from nmt_gru.model.stepper import Stepper
from nmt_gru.translation.search import Hypothesis, beam_search
from nmt_gru.translation.spelling import spelling_rules

BATCH_TOKENS = 4000  # padded tokens in a batch
BATCH_BEAMS = 640  # hypotheses in a batch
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
    def __init__(self, model: Model) -> None:
        self.network = model.network
        self.spelling = spelling_rules(model.tokenizer)

    def search(self, sources: Sequence[Tokens], beam: int) -> list[list[Hypothesis]]:
        """Each source's `beam` best hypotheses, best first."""
        found: dict[int, list[Hypothesis]] = {}
        for indices in batches_by_length([len(source) for source in sources], BATCH_BEAMS // beam):
            batch = [sources[index] for index in indices]
            stepper = Stepper(self.network, batch, self.spelling.masks)
            caps = np.array([length_cap(source) for source in batch])
            found.update(zip(indices, beam_search(stepper, self.spelling, caps, beam), strict=True))
        if not all(found.values()):
            raise NmtGruError("The model gives no finite score: its training has diverged.")
        return [found[index] for index in range(len(sources))]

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
