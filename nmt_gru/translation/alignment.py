"""Which source words each word of a translation looked at."""

import numpy as np

from nmt_gru.text.tokenizer import Tokenizer

Look = tuple[str, list[tuple[str, float]]]  # a target word; source words with their shares
LEAST_SHARE = 0.15  # of the attention, for any source word but the first


def word_looks(
    alpha: np.ndarray, source: list[int], target: list[int], tokenizer: Tokenizer
) -> list[Look]:
    """`alpha` [T, S] is by piece. A word gets its pieces' attention, and gives their mean."""
    (sources, columns), (targets, rows) = _words(source, tokenizer), _words(target, tokenizer)
    by_word = np.add.reduceat(np.add.reduceat(alpha, columns, axis=1), rows, axis=0)
    looks = []
    for word, shares in zip(targets, by_word / by_word.sum(1, keepdims=True), strict=True):
        first, *others = np.argsort(-shares)
        shown = [first, *(index for index in others if shares[index] >= LEAST_SHARE)]
        looks.append((word, [(sources[index], float(shares[index])) for index in shown]))
    return looks


def _words(tokens: list[int], tokenizer: Tokenizer) -> tuple[list[str], list[int]]:
    """The words, and the token at which each starts."""
    starts = [i for i, t in enumerate(tokens) if i == 0 or tokenizer.spellings[t].startswith(b" ")]
    ends = [*starts[1:], len(tokens)]
    return [tokenizer.decode(tokens[a:b]) for a, b in zip(starts, ends, strict=True)], starts
