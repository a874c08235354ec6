"""The pieces that a sentence's translation is likely to need: a small part of the vocabulary.

They are the commonest pieces, the source's own (for names), and their companions in the training
pairs. A sentence's list does not depend on its batch, so neither does its translation.
"""

from collections.abc import Sequence

import numpy as np

from nmt_gru.text.lexicon import COMMON_PIECES, Lexicon
from nmt_gru.text.tokenizer import BYTES, PAD

SMALLEST_VOCABULARY = 2000  # below this, a list would save nothing
# A larger model knows more rare words, and beside its step a longer list costs little.
PARAMETERS_PER_PIECE = 4000


class Shortlist:
    def __init__(self, lexicon: Lexicon, parameters: int) -> None:
        self.companions = lexicon.companions
        count = max(COMMON_PIECES, parameters // PARAMETERS_PER_PIECE)
        commonest = np.argsort(-lexicon.target_counts, kind="stable")[:count]
        self.common = np.union1d(np.arange(BYTES.stop), commonest)

    def __call__(self, sources: Sequence[Sequence[int]]) -> np.ndarray:
        """For each sentence, the common pieces and then its own, padded with PAD."""
        wanted = np.zeros((len(sources), len(self.companions)), bool)
        for row, source in zip(wanted, sources, strict=True):
            row[source] = row[self.companions[source]] = True
        wanted[:, self.common] = False
        counts = np.count_nonzero(wanted, axis=1)
        own = np.full((len(sources), max(1, counts.max())), PAD)
        own[np.arange(own.shape[1]) < counts[:, None]] = np.flatnonzero(wanted) % wanted.shape[1]
        return np.concatenate((np.tile(self.common, (len(own), 1)), own), axis=1)
