"""Word alignment: which source words each word of a translation came from."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nmt_gru.folder import Model
from nmt_gru.text.tokenizer import Tokenizer
from nmt_gru.text.words import word_bounds
from nmt_gru.translation.engine import Engine

WordAttention = tuple[str, list[tuple[str, float]]]  # a target word; source words with their shares
LEAST_SHARE = 0.15  # of the attention, for any source word but the first
SIMILARITY_WEIGHT = 10.0
MAX_TOKENS = 400


class Aligner:
    """Attention is paid before a token is chosen, so it often falls on a neighbour of the right
    word. The chosen token tells them apart: its embedding is near that of the word it translates.
    """

    def __init__(self, engine: Engine, model: Model, weight: float = SIMILARITY_WEIGHT) -> None:
        self.engine, self.tokenizer = engine, model.tokenizer
        self.has_attention = model.config.architecture == "attention"
        self.table = model.weights["embeddings.0"]
        self.weight = weight if model.config.tied_embeddings else 0  # two tables cannot be compared

    def links(self, pairs: Sequence[tuple[str, str]]) -> list[np.ndarray | None]:
        """For each pair, [target words, source words], with rows that add up to 1. Words are those
        of `word_bounds`. It is None without attention, and for an empty or over-long side."""
        tokens = [self.tokenizer.encode(pair) for pair in pairs] if self.has_attention else []
        usable = [i for i, pair in enumerate(tokens) if all(0 < len(s) <= MAX_TOKENS for s in pair)]
        alphas = self.engine.align(*([tokens[i][side] for i in usable] for side in (0, 1)))
        found: list[np.ndarray | None] = [None] * len(pairs)
        for index, alpha in zip(usable, alphas, strict=True):
            source, target = tokens[index]
            weights = (alpha + 1e-9) * np.exp(self.weight * self.similarity(target, source))
            weights /= weights.sum(1, keepdims=True)
            rows, columns = (words_of_tokens(side, self.tokenizer) for side in (target, source))
            by_word = rows.T @ weights @ columns + 1e-9
            found[index] = by_word / by_word.sum(1, keepdims=True)
        return found

    def similarity(self, target: list[int], source: list[int]) -> np.ndarray:
        """The cosine of each two tokens' embeddings [T, S]."""
        rows, columns = self.table[target] - self.mean, self.table[source] - self.mean
        norms = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(columns, axis=1))
        return np.einsum("te,se->ts", rows, columns) / norms  # `@` would wake BLAS's threads

    @cached_property
    def mean(self) -> np.ndarray:
        return self.table.mean(0, np.float32)


def words_of_tokens(tokens: list[int], tokenizer: Tokenizer) -> np.ndarray:
    """[tokens, words]: the share of each token that lies in each word of `word_bounds`."""
    spellings = [tokenizer.spellings[token] for token in tokens]
    text = b"".join(spellings).decode(errors="replace")
    # In bytes, since a token may be part of a character.
    offsets = np.cumsum([0, *(len(char.encode()) for char in text)])
    starts, ends = offsets[np.array(word_bounds(text), int).reshape(-1, 2)].T
    edges = np.cumsum([0, *map(len, spellings)])[:, None]
    overlap = (np.minimum(edges[1:], ends) - np.maximum(edges[:-1], starts)).clip(0)
    return overlap / overlap.sum(1, keepdims=True).clip(1)


def word_attention(
    alpha: np.ndarray, source: list[int], target: list[int], tokenizer: Tokenizer
) -> list[WordAttention]:
    """`alpha` [T, S] is by piece. A word gets its pieces' attention, and gives their mean."""
    (sources, columns), (targets, starts) = _words(source, tokenizer), _words(target, tokenizer)
    by_word = np.add.reduceat(np.add.reduceat(alpha, columns, axis=1), starts, axis=0)
    rows = []
    for word, shares in zip(targets, by_word / by_word.sum(1, keepdims=True), strict=True):
        first, *others = np.argsort(-shares)
        shown = [first, *(index for index in others if shares[index] >= LEAST_SHARE)]
        rows.append((word, [(sources[index], float(shares[index])) for index in shown]))
    return rows


def _words(tokens: list[int], tokenizer: Tokenizer) -> tuple[list[str], list[int]]:
    """The words, and the token at which each starts."""
    starts = [i for i, t in enumerate(tokens) if i == 0 or tokenizer.spellings[t].startswith(b" ")]
    ends = [*starts[1:], len(tokens)]
    return [tokenizer.decode(tokens[a:b]) for a, b in zip(starts, ends, strict=True)], starts
