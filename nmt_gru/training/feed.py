"""This rank's share of each batch, as tensors, made while the step before it runs."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from nmt_gru.config import TrainConfig
from nmt_gru.corpus.batches import Position, batches, split_for_memory
from nmt_gru.corpus.store import Corpus
from nmt_gru.corpus.vary import Variation
from nmt_gru.model.batch import Batch, make_batch
from nmt_gru.text.lexicon import Lexicon
from nmt_gru.training.ranks import Ranks
from nmt_gru.training.sampling import Sample, draw_sample, sampling_chances


class Update(NamedTuple):
    """What one optimiser step is made from."""

    parts: list[Batch]  # their gradients are added up
    idle: bool  # no row was left for this rank: its part only keeps it in step with the others
    pairs: int  # on all ranks together
    tokens: int  # likewise, as stored: a rank does not know how the others' pairs were varied
    position: Position  # of the next update
    sample: Sample | None = None  # the pieces that the softmax runs over, if not all


def updates(
    corpus: Corpus, lexicon: Lexicon, config: TrainConfig, ranks: Ranks, start: Position
) -> Generator[Update, None, None]:
    order = batches(corpus, config.batch_tokens, config.seed, start)
    vary = Variation(corpus, config)
    chances = sampling_chances(lexicon.target_counts, config.softmax_samples)

    def make_part(pairs: np.ndarray, position: Position) -> Batch:
        batch = make_batch(*vary(pairs, position))
        return batch.pinned() if ranks.device.type == "cuda" else batch

    def make_update() -> Update:
        pairs, position = next(order)
        mine = pairs[ranks.rank :: ranks.size]
        shares = split_for_memory(corpus, mine if len(mine) else pairs[:1], config.device_tokens)
        parts = [make_part(share, position) for share in shares]
        tokens = int(corpus.lengths(pairs, 1).sum()) + len(pairs)
        sample = None
        if chances is not None:  # from all ranks' labels, so that their number changes nothing
            rng = np.random.default_rng([config.seed, *position])
            theirs = np.delete(pairs, slice(ranks.rank, None, ranks.size))
            labels = [part.labels.tolist() for part in parts] + vary(theirs, position)[1]
            sample = draw_sample(chances, labels, rng)
        return Update(parts, not len(mine), len(pairs), tokens, position, sample)

    with ThreadPoolExecutor(1, initializer=ranks.claim_device) as worker:
        ahead = worker.submit(make_update)
        while True:
            update, ahead = ahead.result(), worker.submit(make_update)
            yield update
