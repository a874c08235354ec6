"""Give a model the vocabulary of a prepared corpus, so that `train --init-from` can go on with it.

A piece that the model lacks starts from the old pieces that spell it. With `--like`, it starts
mostly from its embedding in another model, which has that vocabulary already.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from nmt_gru.corpus.store import Corpus
from nmt_gru.folder import CARD, Model, find_model, load_model, save_model
from nmt_gru.text.placeholders import MASKS
from nmt_gru.text.tokenizer import BYTES, Tokenizer

FIRST_SHARE = 0.5  # the decoder chose a word by its first piece, so that one counts most
LOWER_BIAS = 2.5  # a long piece is rarer than its first part was
BORROWED_SHARE = 0.7


def old_pieces(old: Tokenizer, new: Tokenizer) -> list[list[int]]:
    """How `old` spells each piece of `new`. The reserved ids are the same in both."""
    # After a mask, no space is added, and the mask's own two tokens are easy to drop.
    texts = [MASKS[0] + piece.decode() for piece in new.spellings[BYTES.stop :]]
    return [[token] for token in range(BYTES.stop)] + [row[2:] for row in old.encode(texts)]


def borrowed(table: np.ndarray, other: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`table` [V, E], with its rows that are not `known` drawn towards those of `other` [V, E'].

    The known rows give the linear map from the one space into the other.
    """
    other = np.c_[other.astype(np.float32), np.ones(len(other))]
    mapped = other @ np.linalg.lstsq(other[known], table[known])[0]
    mixed = BORROWED_SHARE * mapped + (1 - BORROWED_SHARE) * table
    mixed *= (np.linalg.norm(table, axis=1) / np.linalg.norm(mixed, axis=1))[:, None]
    return np.where(known[:, None], table, mixed).astype(np.float32)


def with_vocabulary(model: Model, corpus: Corpus, like: Model | None = None) -> Model:
    spelt, weights = old_pieces(model.tokenizer, corpus.tokenizer), dict(model.weights)

    def blend(rows: np.ndarray) -> np.ndarray:
        if len(rows) == 1:
            return rows[0]
        mean = FIRST_SHARE * rows[0] + (1 - FIRST_SHARE) * rows[1:].mean(0)
        return mean * np.linalg.norm(rows, axis=1).mean() / np.linalg.norm(mean)

    for name, table in weights.items():
        if name.startswith("embeddings"):
            weights[name] = np.stack([blend(table[pieces].astype(np.float32)) for pieces in spelt])
            if like:
                known = np.array([len(pieces) == 1 for pieces in spelt])
                weights[name] = borrowed(weights[name], like.weights[name], known)
    bias = weights["output_bias"].astype(np.float32)
    weights["output_bias"] = np.stack([bias[p[0]] - LOWER_BIAS * (len(p) > 1) for p in spelt])
    return replace(
        model, weights=weights, tokenizer=corpus.tokenizer, lexicon=corpus.lexicon, bookmark=None
    )


def main(model: str, corpus: Path, out: Path, like: str | None = None) -> None:
    card = (find_model(model) / CARD).read_text(encoding="utf-8")
    lender = load_model(like) if like else None
    save_model(with_vocabulary(load_model(model), Corpus(corpus), lender), out, card)


if __name__ == "__main__":
    typer.run(main)
