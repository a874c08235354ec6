"""The order in which pairs are trained on: a function of the corpus and the seed alone.

An epoch is shuffled and cut into pools. A pool is sorted by length and cut into batches, which are
shuffled again. Every rank works out the same batches and takes its own rows of each. So ranks take
equally many steps of like cost, and a run can go on with any number of them.
"""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from nmt_gru.corpus.store import Corpus

POOL_PAIRS = 200_000
POOL_PER_TOKEN = 50  # a large batch needs a larger pool, or its sources differ much in length


class Position(NamedTuple):
    epoch: int = 0
    pool: int = 0
    batch: int = 0


def epoch_shares(corpus: Corpus) -> list[int]:
    """How many pairs each source gives to an epoch."""
    sources = corpus.manifest.sources
    return [s["pairs"] and max(1, round(s["pairs"] * s["weight"])) for s in sources]


def epoch_order(corpus: Corpus, seed: int, epoch: int) -> np.ndarray:
    """A source of weight 2.5 gives each pair twice, and another half of them each epoch."""
    rng = np.random.default_rng([seed, epoch])
    shares = epoch_shares(corpus)
    order = np.empty(sum(shares), np.uint32)
    first_pair = filled = 0
    for source, share in zip(corpus.manifest.sources, shares, strict=True):
        pairs = np.arange(first_pair, first_pair + source["pairs"], dtype=np.uint32)
        first_pair += len(pairs)
        while share:
            if share < len(pairs):
                rng.shuffle(pairs)
            taken = pairs[:share]
            order[filled : filled + len(taken)] = taken
            filled, share = filled + len(taken), share - len(taken)
    rng.shuffle(order)
    return order


def cut_pool(corpus: Corpus, pool: np.ndarray, batch_tokens: int) -> list[np.ndarray]:
    """Batches of about `batch_tokens` target tokens, with little padding on either side."""
    sources, targets = corpus.lengths(pool, 0), corpus.lengths(pool, 1)
    # Sources run up, then down, so a batch that spans two target lengths has like sources too.
    order = np.lexsort((np.where(targets % 2, sources, -sources), targets))
    tokens = np.cumsum(targets[order] + 1)
    batch_count = max(1, round(tokens[-1] / batch_tokens))
    batch = (tokens - 1) * batch_count // tokens[-1]
    return np.split(pool[order], np.flatnonzero(np.diff(batch)) + 1)


def batches(
    corpus: Corpus, batch_tokens: int, seed: int, start: Position
) -> Iterator[tuple[np.ndarray, Position]]:
    """Without end: each batch's pairs, and the position from which the next one follows."""
    pool_pairs = max(POOL_PAIRS, POOL_PER_TOKEN * batch_tokens)
    for epoch in count(start.epoch):
        order = epoch_order(corpus, seed, epoch)
        pools = np.array_split(order, -(-len(order) // pool_pairs))
        for pool in range(start.pool, len(pools)):
            cut = cut_pool(corpus, pools[pool], batch_tokens)
            shuffled = np.random.default_rng([seed, epoch, pool + 1]).permutation(len(cut))
            for batch in range(start.batch, len(cut)):
                yield cut[shuffled[batch]], Position(epoch, pool, batch + 1)
            start = Position()
        start = Position()  # under other weights, an epoch may have fewer pools than `start` says


def split_for_memory(corpus: Corpus, pairs: np.ndarray, device_tokens: int) -> list[np.ndarray]:
    """Equal parts of at most `device_tokens` padded tokens a side, or else of one pair."""
    longest = max(corpus.lengths(pairs, side).max() for side in (0, 1)) + 1
    rows = max(1, device_tokens // longest)
    return np.array_split(pairs, -(-len(pairs) // rows))
