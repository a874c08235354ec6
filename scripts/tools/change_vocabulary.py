"""Give a model the vocabulary of a prepared corpus, so that `train --init-from` can go on with it.

A piece that the model lacks starts from the old pieces that spell it.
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


def old_pieces(old: Tokenizer, new: Tokenizer) -> list[list[int]]:
    """How `old` spells each piece of `new`. The reserved ids are the same in both."""
    # After a mask, no space is added, and the mask's own two tokens are easy to drop.
    texts = [MASKS[0] + piece.decode() for piece in new.spellings[BYTES.stop :]]
    return [[token] for token in range(BYTES.stop)] + [row[2:] for row in old.encode(texts)]


def with_vocabulary(model: Model, corpus: Corpus) -> Model:
    spelt, weights = old_pieces(model.tokenizer, corpus.tokenizer), dict(model.weights)

    def blend(rows: np.ndarray) -> np.ndarray:
        if len(rows) == 1:
            return rows[0]
        mean = FIRST_SHARE * rows[0] + (1 - FIRST_SHARE) * rows[1:].mean(0)
        return mean * np.linalg.norm(rows, axis=1).mean() / np.linalg.norm(mean)

    for name, table in weights.items():
        if name.startswith("embeddings"):
            weights[name] = np.stack([blend(table[pieces].astype(np.float32)) for pieces in spelt])
    bias = weights["output_bias"].astype(np.float32)
    weights["output_bias"] = np.stack([bias[p[0]] - LOWER_BIAS * (len(p) > 1) for p in spelt])
    return replace(
        model, weights=weights, tokenizer=corpus.tokenizer, lexicon=corpus.lexicon, bookmark=None
    )


def main(model: str, corpus: Path, out: Path) -> None:
    card = (find_model(model) / CARD).read_text(encoding="utf-8")
    save_model(with_vocabulary(load_model(model), Corpus(corpus)), out, card)


if __name__ == "__main__":
    typer.run(main)
