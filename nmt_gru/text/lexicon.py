"""What a model knows about its training text, besides its weights."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from nmt_gru.files import damaged, write_file
from nmt_gru.text.tokenizer import EOS

LEXICON = "lexicon.safetensors"
COMMON_PIECES = 300  # every shortlist has the commonest pieces, so they are nobody's companions
WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True, eq=False)
class Lexicon:
    words: Sequence[str]  # of the source side, as written inside a sentence; the commonest first
    alphabet: str  # the source side's characters, but for the very rare
    copies_names: bool  # whether a rare capitalised word mostly stands unchanged in the target
    target_counts: np.ndarray  # [V]: how often each piece occurs on the target side
    companions: (
        np.ndarray
    )  # [V, K]: the target pieces that each source piece brings, padded with EOS

    def __len__(self) -> int:
        return len(self.target_counts)

    @cached_property
    def usual_case(self) -> dict[str, str]:
        """From a word in lower case to its commonest form: `eu` to `EU`."""
        return {word.lower(): word for word in reversed(self.words)}

    @cached_property
    def acronyms(self) -> set[str]:
        return set(filter(str.isupper, self.words))

    def is_name(self, word: str) -> bool:
        """Whether `word` is best copied: it has a capital, and the model has hardly seen it."""
        return self.copies_names and word[0].isupper() and word.lower() not in self.usual_case

    def added_to(self, older: "Lexicon") -> "Lexicon":
        """For a model that goes on from another, and so knows both texts."""
        smaller, larger = sorted((older, self), key=lambda lexicon: lexicon.target_counts.sum())
        # Each row is best first. Taking from the two in turn keeps the best of both.
        in_turn = np.stack((larger.companions, smaller.companions), -1).reshape(len(self), -1)
        companions = np.full_like(larger.companions, EOS)
        for row, pieces in zip(companions, in_turn.tolist(), strict=True):
            best = [piece for piece in dict.fromkeys(pieces) if piece != EOS][: len(row)]
            row[: len(best)] = best
        return replace(
            larger,
            words=list(dict.fromkeys((*larger.words, *smaller.words))),
            alphabet="".join(sorted({*older.alphabet, *self.alphabet})),
            target_counts=np.maximum(older.target_counts, self.target_counts),
            companions=companions,
        )


def save_lexicon(lexicon: Lexicon, folder: Path) -> None:
    arrays: dict[str, np.ndarray] = {
        "words": np.frombuffer(" ".join(lexicon.words).encode(), np.uint8),
        "alphabet": np.frombuffer(lexicon.alphabet.encode(), np.uint8),
        "copies_names": np.array([lexicon.copies_names], np.uint8),
        "target_counts": lexicon.target_counts.astype(np.int64),
        "companions": lexicon.companions.astype(np.uint16, order="C"),
    }
    write_file(folder / LEXICON, safetensors.numpy.save(arrays))


def load_lexicon(folder: Path, vocab_size: int) -> Lexicon:
    try:
        arrays = safetensors.numpy.load((folder / LEXICON).read_bytes())
        lexicon = Lexicon(
            arrays["words"].tobytes().decode().split(),
            arrays["alphabet"].tobytes().decode(),
            bool(arrays["copies_names"]),
            arrays["target_counts"],
            arrays["companions"],
        )
    except (SafetensorError, KeyError, ValueError) as error:
        raise damaged(folder / LEXICON, error) from None
    if not len(lexicon) == len(lexicon.companions) == vocab_size:
        raise damaged(folder / LEXICON, "it is for another vocabulary")
    return lexicon
