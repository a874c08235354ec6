"""Cutting an over-long sentence into parts that are translated one by one.

This bounds a search, and helps a model whose one vector holds only a few words (Pouget-Abadie et
al. 2014).
"""

import math
from collections.abc import Container, Iterator

from nmt_gru.text.lexicon import Lexicon
from nmt_gru.text.tokenizer import Tokenizer

STOPS = (".", "!", "?", "…", "。")
FUNCTION_WORDS = 40  # a language's commonest words are its articles, prepositions and the like


def function_words(lexicon: Lexicon) -> frozenset[bytes]:
    """Spelt as pieces are, after a space."""
    return frozenset(f" {word}".encode() for word in lexicon.words[:FUNCTION_WORDS])


def cut_at_clauses(
    tokens: list[int], tokenizer: Tokenizer, limit: int, openers: Container[bytes] = ()
) -> Iterator[list[int]]:
    """Parts of at most `limit` tokens, which together are the whole sentence.

    Where there is no punctuation, a part begins if it can at a run of `openers`, as "of the".
    """
    spellings = tokenizer.spellings

    def is_opener(index: int) -> bool:
        word_goes_on = index + 1 < len(tokens) and spellings[tokens[index + 1]][:1].isalpha()
        return spellings[tokens[index]] in openers and not word_goes_on

    def merit(cut: int) -> tuple[float, ...]:
        before, after = spellings[tokens[cut - 1]], spellings[tokens[cut]]
        new_word = after.startswith(b" ")
        return (
            new_word and before.endswith((b".", b"!", b"?")),
            new_word and before.endswith((b";", b":")),
            new_word and before.endswith((b",", b")")),
            before.endswith(tuple(mark.encode() for mark in "。，；！？")),
            is_opener(cut) and not is_opener(cut - 1),
            new_word,
            not b"\x80" <= after < b"\xc0",  # not inside a character
            -abs(cut - start - even),
        )

    start = 0
    while (left := len(tokens) - start) > limit:
        even = left / math.ceil(left / limit)  # parts of this length leave no stub at the end
        cut = max(range(start + limit, start + limit // 4, -1), key=merit)
        yield tokens[start:cut]
        start = cut
    yield tokens[start:]


def left_open(translation: str, clause: str) -> str:
    """A model ends whatever it reads with a stop. The middle of a sentence must not keep it."""
    if clause.endswith(STOPS) or not translation.endswith(STOPS):
        return translation
    return translation.rstrip("".join(STOPS)).rstrip()
