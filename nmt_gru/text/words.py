"""A text as words and lone signs, in any script."""

from functools import cache

import regex


@cache
def word_or_sign() -> regex.Pattern:
    """Where a script has no spaces, each character is a word. An elided `l'` is one too."""
    unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    elided = r"(?i:[cdjlmnst]|\w{0,6}qu)['’](?=\w)"
    # The n't of "can't" makes another word of it, which the 's of "Acme's" does not.
    word = rf"[[\w\xad]--[{unspaced}]]+(?:(?<=[nN])['’][tT]\b)?"
    return regex.compile(rf"{elided}|{word}|(?=\S)\X", regex.VERSION1)


def word_bounds(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in word_or_sign().finditer(text)]
