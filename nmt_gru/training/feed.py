"""This rank's share of each batch, as tensors, made while the step before it runs."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from nmt_gru.config import TrainConfig
from nmt_gru.corpus.batches import Position, batches, split_for_memory
from nmt_gru.corpus.store import Corpus
from nmt_gru.model.batch import Batch, make_batch
from nmt_gru.training.ranks import Ranks


class Update(NamedTuple):
    """What one optimiser step is made from."""

    parts: list[Batch]  # their gradients are added up
    idle: bool  # no row was left for this rank: its part only keeps it in step with the others
    pairs: int  # on all ranks together
    tokens: int  # likewise
    position: Position  # of the next update


def updates(
    corpus: Corpus, config: TrainConfig, ranks: Ranks, start: Position
) -> Generator[Update, None, None]:
    order = batches(corpus, config.batch_tokens, config.seed, start)

    def make_part(pairs: np.ndarray) -> Batch:
        batch = make_batch(corpus.sentences(pairs, 0), corpus.sentences(pairs, 1))
        return batch.pinned() if ranks.device.type == "cuda" else batch

    def make_update() -> Update:
        pairs, position = next(order)
        mine = pairs[ranks.rank :: ranks.size]
        parts = split_for_memory(corpus, mine if len(mine) else pairs[:1], config.device_tokens)
        tokens = int(corpus.lengths(pairs, 1).sum()) + len(pairs)
        return Update(list(map(make_part, parts)), not len(mine), len(pairs), tokens, position)

    with ThreadPoolExecutor(1, initializer=ranks.claim_device) as worker:
        ahead = worker.submit(make_update)
        while True:
            update, ahead = ahead.result(), worker.submit(make_update)
            yield update
