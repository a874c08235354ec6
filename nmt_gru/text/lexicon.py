"""What a model knows about its training text, besides its weights."""

import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from nmt_gru.files import damaged, write_file
from nmt_gru.text.word_index import WordIndex

LEXICON = "lexicon.safetensors"
WORD = re.compile(r"[^\W\d_]+")
RARE_RANK = 30_000  # past this, a word was seen only a few times


@dataclass(frozen=True, eq=False)
class Lexicon:
    words: Sequence[str]  # of the source side, as written inside a sentence; the commonest first
    alphabet: str  # the source side's characters, but for the very rare
    copies_names: bool  # whether a rare capitalised word mostly stands unchanged in the target
    target_counts: np.ndarray  # [V]: how often each piece occurs on the target side
    # Format 1 has neither of these.
    target_words: Sequence[str] = ()  # in lower case; the commonest first
    names: frozenset[str] = frozenset()  # capitalised words that the target nearly always copies

    def __len__(self) -> int:
        return len(self.target_counts)

    @cached_property
    def source_ranks(self) -> WordIndex:
        return WordIndex(self.words)

    @cached_property
    def target_ranks(self) -> WordIndex:
        return WordIndex(self.target_words)

    @cached_property
    def _in_any_case(self) -> WordIndex:
        return WordIndex(self.words, ignore_case=True)

    def usual_case(self, word: str) -> str:
        """A word's commonest form, as `EU` for `eu`. It is empty for a word that is not known."""
        rank = self._in_any_case.get(word.lower())
        return "" if rank is None else self.words[rank]

    def is_rare(self, word: str) -> bool:
        """Whether the model has seen it too seldom to know it, in any case."""
        rank = self._in_any_case.get(word.lower())
        return rank is None or rank >= RARE_RANK

    def is_name(self, word: str) -> bool:
        """Whether `word` is best copied: it has a capital, and the model has hardly seen it."""
        return self.copies_names and word[0].isupper() and not self.usual_case(word)

    def is_in_target_language(self, sentence: str) -> bool:
        """Whether its words are far commoner in the target's text than in the source's.

        A word's frequency falls with its rank (Zipf's law), so ranks can stand for counts.
        """
        words = WORD.findall(sentence) if self.target_words else []
        if not sentence.isupper():  # names belong to no language
            words = words[:1] + [word for word in words[1:] if word.islower()]
        ours, theirs = self.source_ranks.commonest, self.target_ranks.commonest
        settled = sum(
            w in ours and ours[w] <= theirs.get(w, math.inf) for w in map(str.lower, words)
        )
        if 2 * settled > len(words):  # which spares most sentences the slow look-ups
            return False
        unseen = 3 * max(len(self.words), len(self.target_words))

        def rarity(ranks: WordIndex, word: str) -> float:
            return math.log(10 + (unseen if (rank := ranks.get(word.lower())) is None else rank))

        evidence = [rarity(self.source_ranks, w) - rarity(self.target_ranks, w) for w in words]
        votes, against = sum(e > 1 for e in evidence), sum(e < -2 for e in evidence)
        return votes >= max(2, len(words) / 2, 6 * against) and sum(evidence) > 5

    def added_to(self, older: "Lexicon") -> "Lexicon":
        """For a model that goes on from another, and so knows both texts."""
        smaller, larger = sorted((older, self), key=lambda lexicon: lexicon.target_counts.sum())
        return replace(
            larger,
            words=list(dict.fromkeys((*larger.words, *smaller.words))),
            # Half a list would call the other half's words unknown.
            target_words=list(dict.fromkeys((*larger.target_words, *smaller.target_words)))
            if older.target_words and self.target_words
            else (),
            names=larger.names | smaller.names.difference(larger.words),
            alphabet="".join(sorted({*older.alphabet, *self.alphabet})),
            target_counts=np.maximum(older.target_counts, self.target_counts),
        )


def save_lexicon(lexicon: Lexicon, folder: Path) -> None:
    def packed(content: bytes) -> np.ndarray:
        return np.frombuffer(zlib.compress(content, 9), np.uint8)

    arrays: dict[str, np.ndarray] = {
        "words.zlib": packed(" ".join(lexicon.words).encode()),
        "target_words.zlib": packed(" ".join(lexicon.target_words).encode()),
        "names.zlib": packed(" ".join(sorted(lexicon.names)).encode()),
        "alphabet": np.frombuffer(lexicon.alphabet.encode(), np.uint8),
        "copies_names": np.array([lexicon.copies_names], np.uint8),
        "target_counts.zlib": packed(lexicon.target_counts.astype("<i4").tobytes()),
    }
    write_file(folder / LEXICON, safetensors.numpy.save(arrays))


def load_lexicon(folder: Path, vocab_size: int) -> Lexicon:
    def content(name: str) -> bytes:
        if f"{name}.zlib" in arrays:
            return zlib.decompress(arrays[f"{name}.zlib"].tobytes())
        return arrays[name].tobytes()

    try:
        arrays = safetensors.numpy.load((folder / LEXICON).read_bytes())
        if "words" in arrays:  # format 1
            arrays |= dict.fromkeys(("target_words", "names"), np.empty(0, np.uint8))
        counts = arrays.get("target_counts")
        if counts is None:
            counts = np.frombuffer(content("target_counts"), "<i4")
        lexicon = Lexicon(
            content("words").decode().split(),
            content("alphabet").decode(),
            bool(arrays["copies_names"]),
            counts,
            content("target_words").decode().split(),
            frozenset(content("names").decode().split()),
        )
    except (SafetensorError, KeyError, ValueError, zlib.error) as error:
        raise damaged(folder / LEXICON, error) from None
    if len(lexicon) != vocab_size:
        raise damaged(folder / LEXICON, "it is for another vocabulary")
    return lexicon
