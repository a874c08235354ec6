"""One SentencePiece vocabulary for both languages, which every character survives.

- SentencePiece's own normaliser is off; `normalize.py` does that job.
- Characters outside the vocabulary are spelt in UTF-8 bytes, so nothing is ever unknown.
- The special tokens are control symbols, which no text produces: a literal `</s>` is just text.
"""

import hashlib
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import sentencepiece

from nmt_gru.config import MAX_VOCABULARY
from nmt_gru.cores import count_cores
from nmt_gru.errors import NmtGruError
from nmt_gru.text.placeholders import MASKS

Tokens = Sequence[int] | np.ndarray  # of one sentence, without BOS or EOS

TOKENIZER = "tokenizer.model"
PAD, UNK, BOS, EOS = range(4)
PLACEHOLDERS = range(4, 4 + len(MASKS))
BYTES = range(PLACEHOLDERS.stop, PLACEHOLDERS.stop + 256)
SPACE = "▁"  # how SentencePiece writes a space
# What SentencePiece must not see: masks, and its own space mark, which is spelt in bytes.
_BYPASS = {SPACE: [BYTES[byte] for byte in SPACE.encode()]}
_BYPASS |= {mask: [token] for mask, token in zip(MASKS, PLACEHOLDERS, strict=True)}
_BYPASSED = re.compile(f"([{SPACE}{MASKS}])")


class Tokenizer:
    def __init__(self, model: bytes) -> None:
        self.model = model
        self.checksum = hashlib.sha256(model).hexdigest()
        self._pieces = sentencepiece.SentencePieceProcessor(model_proto=model)

    def __len__(self) -> int:
        return len(self._pieces)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Token ids of normalised texts. A leading space makes the first word like any other."""
        spaced = [text and " " + text for text in texts]
        if len(texts) > 500:
            encoded = self._pieces.encode(spaced, num_threads=count_cores())
        else:  # given a list, SentencePiece starts threads
            encoded = list(map(self._pieces.encode, spaced))
        for index, text in enumerate(texts):
            if not text.isascii() and len(parts := _BYPASSED.split(" " + text)) > 1:
                tokens = (_BYPASS.get(part) or self._pieces.encode(part) for part in parts)
                encoded[index] = list(chain.from_iterable(tokens))
        return encoded

    def decode(self, tokens: Iterable[int]) -> str:
        # A hypothesis that was cut at its length cap may end inside a character.
        text = b"".join(self.spellings[token] for token in tokens).decode(errors="ignore")
        return text.removeprefix(" ")

    def pieces(self, tokens: Iterable[int]) -> list[str]:
        return self._pieces.id_to_piece(list(tokens))

    @cached_property
    def spellings(self) -> list[bytes]:
        """The bytes that each token adds to a text."""
        pieces = self.pieces(range(BYTES.stop, len(self)))
        return [
            *[b""] * PLACEHOLDERS.start,
            *(mask.encode() for mask in MASKS),
            *(bytes([byte]) for byte in range(256)),
            *(piece.replace(SPACE, " ").encode() for piece in pieces),
        ]


def load_tokenizer(path: Path, checksum: str) -> Tokenizer:
    """Ids mean nothing under another vocabulary, even one of the same size: hence the checksum."""
    model = path.read_bytes()
    if hashlib.sha256(model).hexdigest() != checksum:
        raise NmtGruError(
            f"{path} is not the tokeniser that this folder was made with: its checksum differs. "
            "Put the original file back."
        )
    return Tokenizer(model)


def train_tokenizer(texts: Iterable[str], vocab_size: int, may_grow: bool = False) -> Tokenizer:
    """Learn `vocab_size` pieces, or fewer if the text does not hold that many.

    With `may_grow`, a script of thousands of characters gets room for them on top.
    """
    # Pieces never cross a space, so word counts say all there is, in a fraction of the memory.
    words = Counter(word for text in texts for word in text.replace(SPACE, " ").split())
    alphabet = BYTES.stop + len({char for word in words for char in word}) + 1
    if may_grow and alphabet > vocab_size // 4:
        vocab_size = min(vocab_size + alphabet, MAX_VOCABULARY)
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(f" {word}\t{count}" for word, count in words.items()),
            input_format="tsv",
            model_writer=model,
            model_type="bpe",
            vocab_size=vocab_size,
            hard_vocab_limit=False,
            character_coverage=0.99999,
            byte_fallback=True,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            pad_id=PAD,
            unk_id=UNK,
            bos_id=BOS,
            eos_id=EOS,
            control_symbols=[f"<span{n}>" for n in range(len(PLACEHOLDERS))],
            num_threads=1,  # the model's bytes depend on it
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        if vocab_size >= alphabet:
            raise
        raise NmtGruError(
            f"A vocabulary of {vocab_size} cannot hold this text's characters. "
            f"Raise data.vocab_size (`vocab_size` in prepare) to at least {alphabet}."
        ) from error
    return Tokenizer(model.getvalue())
