"""Placeholders: tokens that stand for spans which pass through a translation untouched.

Inside the package, a text shows each placeholder as a mask: one of the code points that Unicode
keeps for a program's own use. `normalize` removes those from whatever a user brings.
"""

import re
from enum import IntEnum


class Kind(IntEnum):
    """What a span does in its sentence, which is all that the model learns about it."""

    WORD = 0  # a name, a term, an address
    NUMBER = 1
    MARK = 2  # a tag or an emoji, which the model is not shown


PER_KIND = 8
MASKS = "".join(chr(0xFDD0 + index) for index in range(len(Kind) * PER_KIND))
MASK = re.compile(f"([{MASKS}])")
_DIGITS = (
    r"(?<![\w.,])[1-9][0-9]{0,2}(?:[ \xa0\u2009\u202f][0-9]{3})+(?:[.,][0-9]+)?(?![0-9])"
    r"|[0-9]+(?:[.,:/-][0-9]+)*|(?<![^\s(\[$€£~=<>−+-])\.[0-9]+"
)
NUMBER = re.compile(rf"(?:(?<![^\s(\[~=<>])[-−+±])?(?:{_DIGITS})(?:[eE][-−+]?[0-9]+\b)?")


def is_long(number: str) -> bool:
    """Whether a number gets a placeholder at once. The model copies one or two plain digits well,
    and needs to see them to tell a date from a count."""
    return len(number) > 2 or not number.isdigit()


def mask(kind: Kind, count: int = 0) -> str:
    """The mask for a span that has `count` of its kind before it."""
    return MASKS[kind * PER_KIND + count % PER_KIND]
