"""A segment: what a file format hands to translation, and gets back.

It is plain text with tags in it. A format knows what its tags mean, and nothing of translation.
Translation knows only each tag's role. It gives back every tag once, with pairs well nested.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby
from typing import Any


class Role(Enum):
    # Marks, which the model never sees:
    OPENS = auto()  # bold, a link
    CLOSES = auto()
    ANCHOR = auto()  # shows nothing, and may stand inside a word: a comment, a bookmark
    SIGN = auto()  # shows, but is no part of the sentence: an icon, a footnote's number
    BREAK = auto()  # ends a line, and so perhaps a sentence
    # Atoms, which the model places like a word:
    WORD = auto()  # code, a field
    NUMBER = auto()


@dataclass(frozen=True, eq=False)
class Tag:
    role: Role
    markup: Any  # the format's own
    opener: "Tag | None" = None  # of a tag that closes


Segment = list[str | Tag]


def enclosed(opening: Any, inside: Segment, closing: Any) -> Segment:
    first = Tag(Role.OPENS, opening)
    return [first, *inside, Tag(Role.CLOSES, closing, first)]


def merged(parts: Iterable[str | Tag]) -> Segment:
    """With neighbouring texts joined, and no empty one."""
    segment: Segment = []
    for is_text, group in groupby(filter(None, parts), key=lambda part: isinstance(part, str)):
        run = list(group)
        segment += [text_of(run)] if is_text else run
    return segment


def text_of(segment: Segment) -> str:
    return "".join(part for part in segment if isinstance(part, str))


def is_well_nested(segment: Segment) -> bool:
    stack: list[Tag] = []
    for part in segment:
        if isinstance(part, Tag) and part.role is Role.OPENS:
            stack.append(part)
        elif (
            isinstance(part, Tag) and part.opener and (not stack or stack.pop() is not part.opener)
        ):
            return False
    return not stack


def in_source_order(translation: Segment, tags: list[Tag]) -> Segment:
    """Put `tags` in the places that they have in the translation, but in this order."""
    chosen, waiting = set(tags), iter(tags)
    return [next(waiting) if part in chosen else part for part in translation]
