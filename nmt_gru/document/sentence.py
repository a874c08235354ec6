"""A sentence as the model reads it, and putting its spans back into what the model writes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nmt_gru.document.casing import Capitals
from nmt_gru.document.marks import Mark, put_back
from nmt_gru.document.spans import Parts, Span, unmasked
from nmt_gru.text.normalize import normalize
from nmt_gru.text.placeholders import MASK, PER_KIND, Kind, mask
from nmt_gru.text.words import word_bounds

_MARK = mask(Kind.MARK)
_MARKS = re.compile(f" ?{_MARK}[ {_MARK}]*")
_ENDING = re.compile(r"(?:s|st|nd|rd|th|e|er|re|ème)\b")  # of a number: the 1950s, le 125e


@dataclass(frozen=True)
class Slot:
    span: Span
    before: str  # the source's character on each side, or a space at its ends
    after: str


class Sentence:
    """`text` is what the model reads: it has a mask for each span, and no marks."""

    def __init__(self, parts: Parts, capitals: Capitals | None) -> None:
        """`parts` hold normalised text, and at most PER_KIND words and PER_KIND numbers."""
        self.capitals = capitals
        self.source = "".join(part if isinstance(part, str) else part.source for part in parts)
        self._spans = [part for part in parts if isinstance(part, Span)]
        seen, pieces = Counter[Kind](), []
        for part in parts:
            if isinstance(part, Span):
                seen[part.kind] += 1
                part = _MARK if part.kind is Kind.MARK else mask(part.kind, seen[part.kind] - 1)
            pieces.append(part)
        self._marked = " ".join("".join(pieces).split())
        self.marks: list[Mark] = []
        self._shifts: list[tuple[int, int]] = []  # from here in `text`, `_marked` is so far ahead
        self.text = self._without_marks()
        padded = f" {self.text} "
        spans = (span for span in self._spans if span.kind is not Kind.MARK)
        self.slots = {
            match[0]: Slot(span, padded[match.start() - 1], padded[match.end()])
            for match, span in zip(MASK.finditer(padded), spans, strict=True)
        }

    def _without_marks(self) -> str:
        marked, texts = self._marked, (s.text for s in self._spans if s.kind is Kind.MARK)
        pieces: list[str] = []
        done = length = 0
        for run in _MARKS.finditer(marked):
            before, after = marked[run.start() - 1 : run.start()], marked[run.end() : run.end() + 1]
            length += run.start() - done
            for at in range(*run.span()):
                if marked[at] == _MARK:
                    spaces = marked[at - 1 : at] == " ", marked[at + 1 : at + 2] == " "
                    self.marks.append(Mark(next(texts), length, *spaces))
            apart = " " in run[0] or (_is_wordlike(before) and _is_wordlike(after))
            closes = run[0][-1] != " " and after in ".,;:!?)]"
            space = " " * bool(apart and before and after and not closes)
            pieces += marked[done : run.start()], space
            done, length = run.end(), length + len(space)
            self._shifts.append((length, done - length))
        return "".join(pieces) + marked[done:]

    def replacing(self, changes: Sequence[tuple[int, int, Span]]) -> Parts:
        """The sentence's parts, with a span in place of each of some stretches of `text`."""

        def in_marked(at: int) -> int:
            return at + next((shift for start, shift in self._shifts[::-1] if start <= at), 0)

        waiting, parts, done = iter(self._spans), [], 0

        for start, end, span in sorted(changes, key=lambda change: change[:2]):
            start, end = in_marked(start), in_marked(end - 1) + 1
            if start >= done:
                parts += [*unmasked(self._marked[done:start], waiting), span]
                within = unmasked(self._marked[start:end], waiting)
                parts += [p for p in within if isinstance(p, Span) and p.kind is Kind.MARK]
                done = end
        return [part for part in (*parts, *unmasked(self._marked[done:], waiting)) if part]

    def unmask(self, text: str) -> str:
        return MASK.sub(lambda match: self.slots[match[0]].span.text, text)

    def restore(self, translation: str, links: np.ndarray | None = None) -> str:
        """`translation` holds each mask once. `links` are as `marks.put_back` takes them."""
        slots = dict(zip(masks := MASK.findall(translation), self._slots_for(masks), strict=True))
        translation = MASK.sub(lambda match: _set_off(match, slots[match[0]]), translation.strip())
        if self.capitals:
            translation = self.capitals.apply(translation)

        def filled(text: str) -> str:
            pieces = MASK.split(text)
            pieces[::2] = [normalize(f"|{text}|")[1:-1] for text in pieces[::2]]
            pieces[1::2] = [slots[symbol].span.text for symbol in pieces[1::2]]
            return "".join(pieces)

        if not self.marks:
            return filled(translation)
        words = word_bounds(self.text), word_bounds(translation)
        parts = put_back(self.marks, translation, *words, links)
        return "".join(filled(part) if isinstance(part, str) else part.text for part in parts)

    def _slots_for(self, masks: list[str]) -> list[Slot]:
        """Fields like %s take the places that the model gave them, but in their old order."""
        in_order = (slot for slot in self.slots.values() if slot.span.keeps_order)
        slots = (self.slots[symbol] for symbol in masks)
        return [next(in_order) if slot.span.keeps_order else slot for slot in slots]


def _set_off(match: re.Match[str], slot: Slot) -> str:
    """A mask must not run into a word, unless it did in the source."""
    text, at = match.string, match.start()
    before, after = text[at - 1 : at], text[at + 1 : at + 2]
    left = not _is_wordlike(slot.before) and (_is_wordlike(before) or before in tuple(".!?"))
    right = not _is_wordlike(slot.after) and _is_wordlike(after) and not MASK.match(after)
    right &= not (slot.span.kind is Kind.NUMBER and _ENDING.match(text, at + 1))
    # The space before a mask is a token of its own, which a model may skip.
    left |= before == "«" and " »" in text[at:]
    return " " * left + match[0] + " " * right


def _is_wordlike(char: str) -> bool:
    """Whether it is a mask, a digit, or a letter of a script that has spaces."""
    spelt = char.isalnum() and (char < "\u0e00" or char.lower() != char.upper())
    return spelt or bool(MASK.match(char))


def within_masks(parts: Parts) -> Iterator[Parts]:
    """Cut a sentence that has more spans of a kind than there are placeholders."""
    start, seen = 0, Counter[Kind]()
    for index, part in enumerate(parts):
        if isinstance(part, Span) and part.kind is not Kind.MARK:
            if seen[part.kind] == PER_KIND:
                yield parts[start:index]
                start, seen = index, Counter()
            seen[part.kind] += 1
    yield parts[start:]
