"""What a backend must do. B is the number of sentences, and K that of beams in each."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from nmt_gru.text.tokenizer import Tokens


class Step(NamedTuple):
    log_probs: np.ndarray  # [B, K, W + k]
    tokens: np.ndarray  # [B, K, W + k]: the W watched, then the k best that each beam's rule allows
    attention: np.ndarray  # [B, K, S], the mean of the heads; S is 0 if there is no attention


class Beams(Protocol):
    """The decoder's state for one batch. K is 1 before the first `reorder`."""

    def step(self, tokens: np.ndarray, rules: np.ndarray, watched: np.ndarray, k: int) -> Step:
        """Read each beam's last token [B, K]. `rules` [B, K] says which mask holds for the next.

        `watched` and `k` are the same at every step.
        """

    def reorder(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        """Keep the rows `sentences` [B']. New beam j of row i copies old beam `parents[i, j]`.

        A parent of -1 leaves a beam empty, and what `step` gives for it means nothing.
        """


class Backend(Protocol):
    """Threads may share one."""

    is_exact: bool  # whether the search should take no short cut either
    workers: int  # how many batches are best run at once
    batch_beams: int  # how many beams a batch should hold

    def start(self, sources: Sequence[Tokens], masks: np.ndarray) -> Beams:
        """Encode a batch, the longest sentence first. `masks` [rules, V] is 0 where a rule allows
        a token, and otherwise -inf."""

    def score(self, sources: Sequence[Tokens], targets: Sequence[Tokens]) -> list[float]:
        """log p(target | source) of each pair, EOS included."""

    def align(self, sources: Sequence[Tokens], targets: Sequence[Tokens]) -> list[np.ndarray]:
        """Each pair's attention [T, S], without EOS, as the mean of the heads."""

    def embed(self, sources: Sequence[Tokens]) -> list[np.ndarray]:
        """tanh(V h_N) of each, the longest first. Without attention, that is the vector c."""
