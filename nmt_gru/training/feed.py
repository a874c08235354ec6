"""This rank's share of each batch, as tensors.

A CPU makes each one as it needs it, in a hundredth of a step's time. A GPU takes batches faster
than one core can vary and pad them, so worker processes make them ahead.
"""

import os
import signal
from collections.abc import Generator
from typing import NamedTuple

import numpy as np
from torch.utils.data import DataLoader, Dataset

from nmt_gru.config import TrainConfig
from nmt_gru.cores import count_cores
from nmt_gru.corpus.augment import Augmenter
from nmt_gru.corpus.batches import Position, batches, split_for_memory
from nmt_gru.corpus.store import Corpus
from nmt_gru.model.batch import Batch, make_batch
from nmt_gru.signals import ending_signals
from nmt_gru.text.lexicon import Lexicon
from nmt_gru.training.ranks import Ranks
from nmt_gru.training.sampling import Sample, draw_sample, sampling_chances

MAX_FEEDERS = 4  # each makes about 350,000 tokens a second


class Update(NamedTuple):
    """What one optimiser step is made from."""

    parts: list[Batch]  # their gradients are added up
    idle: bool  # no row was left for this rank: its part only keeps it in step with the others
    pairs: int  # on all ranks together
    tokens: int  # target tokens on all ranks together, before augmentation
    position: Position  # of the next update
    sample: Sample | None = None  # the pieces that the softmax runs over, if not all


class Updates(Dataset):
    """A batch's update. It follows from the batch alone, so any process may make it."""

    def __init__(self, corpus: Corpus, lexicon: Lexicon, config: TrainConfig, ranks: Ranks) -> None:
        self.corpus, self.config = corpus, config
        self.my_rows = slice(ranks.rank, None, ranks.size)
        self.augment = Augmenter(corpus, config)
        self.chances = sampling_chances(lexicon.target_counts, config.softmax_samples)

    def __getitem__(self, batch: tuple[np.ndarray, Position]) -> Update:
        (pairs, position), corpus = batch, self.corpus
        mine = pairs[self.my_rows]
        shares = split_for_memory(
            corpus, mine if len(mine) else pairs[:1], self.config.device_tokens
        )
        parts = [make_batch(*self.augment(share, position)) for share in shares]
        tokens = int(corpus.lengths(pairs, 1).sum()) + len(pairs)
        sample = None
        if self.chances is not None:  # from all ranks' labels, so their number changes nothing
            rng = np.random.default_rng([self.config.seed, *position])
            _, theirs = self.augment(np.delete(pairs, self.my_rows), position)
            sample = draw_sample(self.chances, [p.labels.tolist() for p in parts] + theirs, rng)
        return Update(parts, not len(mine), len(pairs), tokens, position, sample)


def updates(
    corpus: Corpus, lexicon: Lexicon, config: TrainConfig, ranks: Ranks, start: Position
) -> Generator[Update, None, None]:
    feeders = count_feeders(ranks)
    yield from DataLoader(
        Updates(corpus, lexicon, config, ranks),
        batch_size=None,
        sampler=batches(corpus, config.batch_tokens, config.seed, start),
        num_workers=feeders,
        pin_memory=ranks.device.type == "cuda",
        worker_init_fn=_ignore_signals,
        # A forked worker would share the run folder's lock, and keep it after a kill.
        multiprocessing_context="spawn" if feeders else None,
    )


def count_feeders(ranks: Ranks) -> int:
    if ranks.device.type == "cpu":
        return 0
    spare_cores = count_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1
    return max(0, min(MAX_FEEDERS, spare_cores))


def _ignore_signals(_: int) -> None:
    """Ctrl-C and Slurm signal every process. The trainer saves first, and then ends its workers."""
    for number in (signal.SIGINT, *ending_signals()):
        signal.signal(number, signal.SIG_IGN)
