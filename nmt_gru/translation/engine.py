"""Searching and scoring tokenised sentences, in batches of like length."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import chain

import numpy as np
import torch

from nmt_gru.errors import NmtGruError
from nmt_gru.model.batch import Batch, Tokens, make_batch
from nmt_gru.model.folder import Model
from nmt_gru.model.freezing import frozen
from nmt_gru.model.hardware import release_memory
from nmt_gru.model.int8 import has_int8
from nmt_gru.model.seq2seq import Seq2Seq
from nmt_gru.model.stepper import Stepper
from nmt_gru.model.workers import count_workers, map_on_cores
from nmt_gru.text.tokenizer import PLACEHOLDERS
from nmt_gru.translation.constraints import Constraints, count_repeats
from nmt_gru.translation.search import Hypothesis, beam_search
from nmt_gru.translation.shortlist import SMALLEST_VOCABULARY, Shortlist
from nmt_gru.translation.spelling import spelling_rules

BATCH_TOKENS = 10_000  # padded tokens in a batch
BATCH_BEAMS = 640  # hypotheses in a batch
FEWEST_SENTENCES = 8  # that are worth a worker of their own
# int8 rounds so coarsely that a sentence's batch can sway a close choice. Only a job of this many
# sentences gains enough time to be worth that.
BULK = 256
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
    """Unless it is `exact`, it searches with a shortlist, and a large job in int8 if that is fast.

    An engine that is not exact takes the weights as they are when it first needs them.
    """

    def __init__(self, model: Model, exact: bool = True) -> None:
        self.network, self.exact = model.network, exact
        self.frozen = cache(partial(frozen, model.network))
        self.spelling = spelling_rules(model.tokenizer)
        worthwhile = not exact and len(model.tokenizer) >= SMALLEST_VOCABULARY
        parameters = model.network.count_parameters()
        self.shortlist = Shortlist(model.lexicon, parameters) if worthwhile else None

    def search(self, sources: Sequence[list[int]], beam: int) -> list[list[Hypothesis]]:
        """Each source's `beam` best hypotheses, best first."""
        asked, sources = sources, list(map(list, dict.fromkeys(map(tuple, sources))))
        network, device = self.network, self.network.device
        if not self.exact and len(sources) >= BULK and device.type == "cpu":
            network = self.frozen(torch.int8 if has_int8() else torch.float32)
        share = max(FEWEST_SENTENCES, -(-len(sources) // count_workers(device)))
        rows = min(share, BATCH_BEAMS // beam)
        order = batches_by_length([len(source) for source in sources], rows)
        batches = [[sources[index] for index in indices] for indices in order]
        results = map_on_cores(partial(self._search_batch, network, beam), batches, device)
        if network is not self.network:
            release_memory()
        found = dict(zip(map(tuple, chain(*batches)), chain(*results), strict=True))
        if not all(found.values()):
            raise NmtGruError("The model gives no finite score: its training has diverged.")
        return [found[tuple(source)] for source in asked]

    def _search_batch(
        self, network: Seq2Seq, beam: int, sources: list[list[int]]
    ) -> list[list[Hypothesis]]:
        shortlist = self.shortlist(sources) if self.shortlist else None
        constraints = Constraints(
            self.spelling,
            caps=[length_cap(source) for source in sources],
            placeholders=[[t for t in source if t in PLACEHOLDERS] for source in sources],
            repeats=[count_repeats(source) for source in sources],
        )
        stepper = Stepper(network, sources, self.spelling.masks, shortlist)
        return beam_search(stepper, constraints, beam, LENGTH_PENALTY)

    @torch.inference_mode()
    def attention(self, sources: Sequence[Tokens], targets: Sequence[Tokens]) -> list[np.ndarray]:
        """For each pair, how much each target token attended to each source token [T, S].

        It leaves out EOS, and needs a model with attention.
        """
        found = {}
        for indices, batch in self._batches(sources, targets):
            start = self.network.encode(batch.source, batch.lengths)
            alpha = self.network.decode(batch.previous, *start).alpha
            assert alpha is not None
            for index, weights in zip(indices, alpha.mean(1).cpu().numpy(), strict=True):
                found[index] = weights[: len(targets[index]), : len(sources[index])]
        return [found[index] for index in range(len(sources))]

    def _batches(
        self, sources: Sequence[Tokens], targets: Sequence[Tokens]
    ) -> Iterator[tuple[list[int], Batch]]:
        lengths = [max(map(len, pair)) for pair in zip(sources, targets, strict=True)]
        for indices in batches_by_length(lengths, BATCH_BEAMS):
            batch = make_batch([sources[i] for i in indices], [targets[i] for i in indices])
            yield indices, batch.to(self.network.device)

    def embeddings(self) -> np.ndarray | None:
        """Each piece's vector [V, E], if one table serves both languages."""
        tied = self.network.config.tied_embeddings
        return self.network.G_l.detach().cpu().numpy() if tied else None

    @torch.inference_mode()
    def log_probs(self, sources: Sequence[Tokens], targets: Sequence[Tokens]) -> np.ndarray:
        """log p(target | source) of each pair, by teacher forcing, EOS included."""
        totals = np.zeros(len(sources))
        for indices, batch in self._batches(sources, targets):
            *inputs, labels = batch
            projected = self.network(*inputs)
            chunks = zip(projected.split(SCORED_AT_ONCE), labels.split(SCORED_AT_ONCE), strict=True)
            scores = torch.cat([self.network.log_probs(x).gather(1, y[:, None]) for x, y in chunks])
            sentence = batch.real.cpu().numpy() % len(indices)
            totals[indices] = np.bincount(sentence, scores.cpu().numpy().ravel())
        return totals
