"""Markdown as pulldown-cmark's events, each with its place in the source."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pyromark
from pyromark import Options

INLINE_OPTIONS = Options.ENABLE_STRIKETHROUGH | Options.ENABLE_MATH | Options.ENABLE_FOOTNOTES
_OPTIONS = (
    INLINE_OPTIONS
    | Options.ENABLE_TABLES
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_GFM
    | Options.ENABLE_HEADING_ATTRIBUTES
)


class Event(NamedTuple):
    kind: str  # Start, End, or the name of a leaf
    name: str
    value: Any
    start: int  # in bytes
    end: int

    @property
    def step(self) -> int:
        """How it changes the depth of nesting."""
        return {"Start": 1, "End": -1}.get(self.kind, 0)


def parse(text: str, options: Options = _OPTIONS) -> Iterator[Event]:
    event: Any
    for event, place in pyromark.events_with_range(text, options=options):
        kind, value = _unpacked(event)
        name, value = _unpacked(value) if kind in ("Start", "End") else (kind, value)
        yield Event(kind, name, value, place["start"], place["end"])


def _unpacked(variant: Any) -> tuple[str, Any]:
    return (variant, None) if isinstance(variant, str) else next(iter(variant.items()))


class Source:
    def __init__(self, text: str) -> None:
        self.data = text.encode()

    def raw(self, start: int, end: int) -> str:
        return self.data[start:end].decode()

    def start_of(self, event: Event) -> int:
        """An escaped character's place leaves out its backslash."""
        before = self.data[max(0, event.start - 1) : event.start]
        return event.start - (event.kind == "Text" and before == b"\\")

    def end_of(self, event: Event) -> int:
        """The place of `[label][]` leaves out its second brackets."""
        is_link = event.name in ("Link", "Image") and self.data.startswith(b"]", event.end - 1)
        return event.end + 2 * (is_link and self.data.startswith(b"[]", event.end))
