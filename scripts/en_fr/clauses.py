"""Cut sentences into clauses, one a line, as `translate` does for a fixed-vector model.

A teacher's translations of these show that model the very kind of text that it will be given.
"""

import random
from pathlib import Path

import typer

from nmt_gru.folder import load_model
from nmt_gru.text.lines import read_lines
from nmt_gru.text.normalize import normalize_source
from nmt_gru.translation.clauses import cut_at_clauses, function_words

LIMITS = (10, 12, 14, 16, 20)  # in pieces; each sentence draws one


def main(model: str, text: Path) -> None:
    loaded, rng = load_model(model), random.Random(1)
    tokenizer, openers = loaded.tokenizer, function_words(loaded.lexicon)
    for tokens in tokenizer.encode([normalize_source(line) for line in read_lines(text)]):
        for clause in cut_at_clauses(tokens, tokenizer, rng.choice(LIMITS), openers):
            print(tokenizer.decode(clause))


if __name__ == "__main__":
    typer.run(main)
