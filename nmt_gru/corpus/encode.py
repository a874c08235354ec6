"""Tokenising a whole corpus, in which most words come again and again.

No piece crosses a space, so a sentence's tokens are its words' tokens in a row. Looking a word up
is ten times as fast as splitting it again. SentencePiece splits the new ones, on every core.
"""

import numpy as np

from nmt_gru.corpus.store import TOKEN
from nmt_gru.text.tokenizer import Tokenizer

MEMORY = 64 << 20  # bytes of known words, past which they are forgotten
BYTES_PER_WORD = 130  # what Python spends on an entry, besides its content


class CorpusEncoder:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.known: dict[str, bytes] = {}
        self.size = 0

    def encode(self, sentences: list[str]) -> list[bytes]:
        """The tokens of normalised sentences, as the store holds them."""
        if self.size > MEMORY:
            self.known, self.size = {}, 0
        encoded = list(map(self._look_up, sentences))
        waiting = [text for text, tokens in zip(sentences, encoded, strict=True) if tokens is None]
        new = list(set(" ".join(waiting).split(" ")).difference(self.known))
        for word, tokens in zip(new, self.tokenizer.encode(new), strict=True):
            self.known[word] = np.array(tokens, TOKEN).tobytes()
            self.size += BYTES_PER_WORD + len(word) + len(self.known[word])
        late = map(self._join, waiting)
        return [next(late) if tokens is None else tokens for tokens in encoded]

    def _join(self, sentence: str) -> bytes:
        return b"".join(map(self.known.__getitem__, sentence.split(" ")))

    def _look_up(self, sentence: str) -> bytes | None:
        try:
            return self._join(sentence)
        except KeyError:
            return None
