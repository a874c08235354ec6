"""What the search guarantees of every hypothesis, whatever the model would rather write.

- It is one non-blank line of valid text: see `spelling.py`.
- It holds each of its source's placeholders once.
- It says nothing over and over, unless its source does.
- Its length is within its cap.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nmt_gru.backends.interface import Step
from nmt_gru.text.tokenizer import EOS, PAD
from nmt_gru.translation.spelling import IN_CHARACTER, IN_TEXT, START, Spelling

# A model that wants to end while a placeholder is missing may write that instead, at this price in
# log-probability. Otherwise it would have to babble until the placeholder came to it.
LATE_PLACEHOLDER = 2.0
LOOP_PRICE = 100.0  # not infinite, so that a beam always has some way to go on
PERIODS = np.arange(1, 25)  # of the loops that are noticed, in tokens


class Constraints:
    """The state of each beam. Arrays begin with [B, K], where K is 1 before the first step."""

    def __init__(
        self,
        spelling: Spelling,
        caps: Sequence[int],
        placeholders: Sequence[Sequence[int]],
        repeats: Sequence[int],
    ) -> None:
        """Each sentence has a cap on its length, placeholders that it must hold, and a count of
        its source's repeats."""
        self.after = spelling.after
        used = sorted({token for tokens in placeholders for token in tokens})
        self.watched = np.array([EOS, *used])  # always scored, however unlikely
        self.rules = np.full((len(caps), 1), START)
        self.caps, self.least_cap, self.length = np.array(caps)[:, None], min(caps), 0
        self.missing = np.array([[[t in tokens for t in used]] for tokens in placeholders], bool)
        self.recent = np.full((len(caps), 1, len(PERIODS)), PAD)  # tokens, the latest first
        # How many more tokens may equal the one a period before them. A word may come twice in a
        # row, and so may a phrase, but the third time is a loop.
        self.patience = np.minimum(2 * PERIODS, PERIODS + 2) - 1
        self.patience = self.patience + np.multiply.outer(repeats, np.minimum(PERIODS, 3))[:, None]
        self.patience_left = self.patience

    def candidates(self, step: Step) -> tuple[np.ndarray, np.ndarray]:
        """Each beam's next log-probabilities and tokens [B, K, W + k]. -inf rules a token out."""
        W = len(self.watched)
        end, log_probs = step.log_probs[..., 0], step.log_probs[..., W:]
        must_go_on = self.rules != IN_TEXT
        if W > 1 or self.length >= self.least_cap:
            place, missing_count = step.log_probs[..., 1:W], self.missing.sum(-1)
            full = self.caps - self.length <= missing_count  # only the placeholders still fit
            log_probs[full] = -np.inf
            np.maximum(place, end[..., None] - LATE_PLACEHOLDER, out=place)
            place[~(self.missing & (full | (self.rules < IN_CHARACTER))[..., None])] = -np.inf
            must_go_on = (must_go_on & ~full) | (missing_count > 0)
        end[must_go_on] = -np.inf
        if np.count_nonzero(self.patience_left) < self.patience_left.size:
            looping = np.where(self.patience_left == 0, self.recent, PAD)
            log_probs -= LOOP_PRICE * (step.tokens[..., W:, None] == looping[:, :, None]).any(-1)
        return step.log_probs, step.tokens

    def advance(self, sentences: np.ndarray, parents: np.ndarray, tokens: np.ndarray) -> None:
        """Keep the rows `sentences`. Each new beam is its parent, and one token more."""
        token = tokens[..., None]
        self.rules = self.after[self.rules.take(parents), tokens]
        if len(sentences) < len(self.caps):
            self.caps, self.patience = self.caps[sentences], self.patience[sentences]
        self.length += 1
        self.missing = of_beams(self.missing, parents)
        if self.missing.size:
            self.missing &= token != self.watched[1:]
        recent, left = of_beams(self.recent, parents), of_beams(self.patience_left, parents)
        self.patience_left = np.where(recent == token, left - np.sign(left), self.patience)
        self.recent = np.concatenate((token, recent[..., :-1]), -1)


def of_beams(array: np.ndarray, beams: np.ndarray) -> np.ndarray:
    """From [B, K, n] to [B', K', n]. `beams` [B', K'] indexes the flattened [B, K]."""
    B, K, n = array.shape
    return array.reshape(B * K, n).take(beams, 0)


def count_repeats(source: Sequence[int]) -> int:
    """How many pairs of neighbouring tokens have occurred before."""
    return max(0, len(source) - 1) - len(set(pairwise(source)))
