"""Cutting an over-long sentence into parts that are translated one by one."""

from collections.abc import Iterator

from nmt_gru.text.tokenizer import Tokenizer

MAX_TOKENS = 150  # the work of a search grows with the square of the length


def cut_at_clauses(tokens: list[int], tokenizer: Tokenizer) -> Iterator[list[int]]:
    """Parts of at most MAX_TOKENS tokens, which together are the whole sentence."""
    spellings = tokenizer.spellings

    def merit(cut: int) -> tuple[bool, ...]:
        before, after = spellings[tokens[cut - 1]], spellings[tokens[cut]]
        new_word = after.startswith(b" ")
        return (
            new_word and before.endswith((b".", b"!", b"?")),
            new_word and before.endswith((b";", b":")),
            new_word and before.endswith((b",", b")")),
            before.endswith(tuple(mark.encode() for mark in "。，；！？")),
            new_word,
            not b"\x80" <= after < b"\xc0",  # not inside a character
        )

    start = 0
    while len(tokens) - start > MAX_TOKENS:
        cut = max(range(start + MAX_TOKENS, start + MAX_TOKENS // 4, -1), key=merit)
        yield tokens[start:cut]
        start = cut
    yield tokens[start:]
