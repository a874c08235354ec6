"""What the formats share.

A format is one function, which copies a file and passes each piece of prose through `translate`.
It runs twice: once to collect the segments, and once to write their translations.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any, AnyStr, Protocol

from nmt_gru.errors import NmtGruError
from nmt_gru.text.segment import Role, Segment, Tag, merged, text_of

MAX_NESTING = 200
_WRAP = re.compile(r"(?<=\S)( ?\r?\n)(?=[a-zà-ÿ])")


class Translate(Protocol):
    def __call__(self, segment: Segment, place: str) -> Segment:
        """`place` is where the file has it, such as "line 12"."""


@dataclass(frozen=True)
class Job:
    name: str  # the file's, for messages
    src: str
    tgt: str
    translate: Translate

    def translate_singular(self, segment: Segment, place: str) -> Segment:
        """For a message about one thing. A model takes a hidden number for many, so it is shown a 1
        in place of the count. That serves if the translation has the 1 too."""
        general = self.translate(segment, place)
        counts = [part for part in segment if isinstance(part, Tag) and part.role is Role.NUMBER]
        if len(counts) != 1 or "1" in text_of(segment):
            return general
        shown = self.translate(merged("1" if p is counts[0] else p for p in segment), place)
        if re.findall(r"\w*1\w*", text_of(shown)) != ["1"]:
            return general
        pieces = (re.split("(1)", part) if isinstance(part, str) else [part] for part in shown)
        return merged(counts[0] if piece == "1" else piece for piece in chain(*pieces))

    def error(self, line: int, problem: str) -> NmtGruError:
        return NmtGruError(f"{self.name}, line {line}: {problem}")

    def check_depth(self, depth: int, line: int) -> None:
        if depth > MAX_NESTING:
            raise self.error(line, f"it is nested over {MAX_NESTING} levels deep.")


class Lines:
    """Called with an offset into a text, it gives the line's number."""

    def __init__(self, text: str | bytes) -> None:
        characters = text if isinstance(text, str) else text.decode("latin-1")  # one for each byte
        self.starts = [0, *(match.end() for match in re.finditer("\r\n?|\n", characters))]

    def __call__(self, offset: int) -> int:
        return bisect_right(self.starts, offset)


def spliced(text: AnyStr, changes: Iterable[tuple[int, int, AnyStr]]) -> AnyStr:
    """`text` with some stretches replaced. They come in order."""
    pieces: list[Any] = []
    done = 0
    for start, end, new in changes:
        pieces += text[done:start], new
        done = end
    return text[:0].join([*pieces, text[done:]])


def written(segment: Segment, escape: Callable[[str], str] = str) -> str:
    """For a format whose tags hold their own text."""
    return "".join(escape(part) if isinstance(part, str) else part.markup for part in segment)


def tag_name(tag: str) -> str:
    """`</B>` and `<b.loud id=a>` are both b."""
    return re.split(r"[\s.>/]", tag.lstrip("</"), maxsplit=1)[0].lower()


def with_wraps(segment: Segment) -> Segment:
    """A line break before a small letter only wraps a sentence, which must be read whole."""
    return merged(
        Tag(Role.BREAK, piece) if index % 2 else piece
        for part in segment
        for index, piece in enumerate(_WRAP.split(part) if isinstance(part, str) else [part])
    )


def paired(segment: Segment, name_of: Callable[[Tag], str]) -> Segment:
    """Link each closing tag to the latest open one of its name. Tags left over become anchors."""
    segment, stack = list(segment), list[tuple[int, Tag]]()
    counts: dict[str, int] = {}

    def pop() -> tuple[int, Tag]:
        counts[name_of(stack[-1][1])] -= 1
        return stack.pop()

    for index, tag in enumerate(segment):
        if isinstance(tag, Tag) and tag.role is Role.OPENS:
            stack.append((index, tag))
            counts[name_of(tag)] = counts.get(name_of(tag), 0) + 1
        elif isinstance(tag, Tag) and tag.role is Role.CLOSES:
            segment[index] = Tag(Role.ANCHOR, tag.markup)
            while counts.get(name_of(tag)):
                at, opener = pop()
                if name_of(opener) == name_of(tag):
                    segment[index] = Tag(Role.CLOSES, tag.markup, opener)
                    break
                segment[at] = Tag(Role.ANCHOR, opener.markup)
    for at, opener in stack:
        segment[at] = Tag(Role.ANCHOR, opener.markup)
    return segment
