"""Taking the marks out of a segment before anything reads it, and putting them back at the end.

Everything between sees plain text, so bold or a link cannot change a word of the translation.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from nmt_gru.document import spans
from nmt_gru.document.marks import Mark, put_back
from nmt_gru.document.passages import Passage
from nmt_gru.errors import NmtGruError
from nmt_gru.text.lines import check_length
from nmt_gru.text.placeholders import Kind
from nmt_gru.text.segment import Role, Segment, Tag, in_source_order, is_well_nested, merged

_MAY_HOLD_TAG = re.compile(r"[<&\\*~\[\]\x1b]")
_STARRED = re.compile(r"(?<![^\s(\"'])(\*)(?=\w)[^*]{1,200}(?<=\S)(\*)(?![^\s.,;:!?)\"'])")
# Of the tags that people type in plain text:
_BREAKS = re.compile(r"(?i)\\n|</?(?:br|p|div|li|t[dhr]|h[1-6]|title)\b")
_WITHIN_WORD = re.compile(r"(?i)</?(?:[abisu]|em|strong|span|font|mark)\b|[*~]|\x1b|\[$|\]\(")
_ATOMS = {Role.WORD: Kind.WORD, Role.NUMBER: Kind.NUMBER}


class Stripped:
    """`text` has no marks, and a private-use character for each atom."""

    def __init__(self, segment: Segment) -> None:
        self.segment = segment = merged(segment)
        self.marks: list[Mark] = []
        self.atoms: dict[str, Tag] = {}
        if any(isinstance(part, Tag) and part.role in _ATOMS for part in segment):
            segment = merged(self._without_atoms(list(segment)))  # first: a typed tag may hold one
        self.text = self._without_marks(merged(_with_typed_tags(segment)))

    def _without_atoms(self, parts: Segment) -> Segment:
        used = {c for part in parts if isinstance(part, str) for c in spans.ATOM.findall(part)}
        free = {
            role: (c for c in map(chr, spans.ATOM_CODES[kind]) if c not in used)
            for role, kind in _ATOMS.items()
        }
        for index, part in enumerate(parts):
            if isinstance(part, Tag) and part.role in free:
                if not (symbol := next(free[part.role], "")):
                    raise NmtGruError("A paragraph has over 65,000 fields or pieces of code.")
                self.atoms[symbol], parts[index] = part, symbol
        return parts

    def _without_marks(self, parts: Segment) -> str:
        """Each run of marks is dealt with when the text after it is known."""
        pieces, length, run = [""], 0, list[Tag]()
        for part in (*parts, ""):
            if isinstance(part, Tag):
                run.append(part)
                continue
            before, after = pieces[-1][-1:], part[:1]
            filler = _filler(run, before, part) if run else ""
            if run and _is_stranded(run, pieces[-1], after):
                pieces[-1], length = pieces[-1][:-1], length - 1
            for tag in run:
                width = len(filler) if tag.role in (Role.SIGN, Role.BREAK) else 0
                spaces = before == " " and tag is run[0], after == " " and tag is run[-1]
                text = tag.markup if isinstance(tag, _Typed) else ""
                self.marks.append(Mark(text, length, *spaces, None if text else tag, width))
                pieces.append(filler[:width])
                filler, length = filler[width:], length + width
            pieces.append(part)
            length, run = length + len(part), []
        return "".join(pieces)

    def needs_links(self, passage: Passage) -> bool:
        """Whether a mark stands inside the sentence, and not only around it."""
        start, end = passage.source
        at = bisect_right(self.marks, start, key=lambda mark: mark.position)
        return at < len(self.marks) and self.marks[at].position < end

    def restore(self, translation: str, passages: Sequence[Passage]) -> Segment:
        if translation == self.text:
            return self.segment
        parts = self._placed(translation, passages) if self.marks else [translation]
        segment: Segment = []
        for part in parts:
            if isinstance(part, Mark) and part.tag:
                segment.append(part.tag)
            else:
                text = part if isinstance(part, str) else part.text
                pieces = spans.ATOM.split(text) if self.atoms else [text]
                segment += (self.atoms.get(piece, piece) for piece in pieces)
        if not is_well_nested(segment):  # a typed pair has crossed one of the format's
            paired = (
                m.tag for m in self.marks if m.tag and m.tag.role in (Role.OPENS, Role.CLOSES)
            )
            segment = in_source_order(segment, list(paired))
        return merged(segment)

    def _placed(self, translation: str, passages: Sequence[Passage]) -> Iterator[str | Mark]:
        waiting, done, written = self.marks[::-1], 0, 0

        def marks(start: int, end: int) -> list[Mark]:
            """Those that are left before `end`, with their positions counted from `start`."""
            found = []
            while waiting and waiting[-1].position + waiting[-1].width <= end:
                mark = waiting.pop()
                found.append(mark._replace(position=max(0, mark.position - start)))
            return found

        for passage in passages:
            (start, end), (first, last) = passage.source, passage.target
            between = self.text[done:start], translation[written:first]
            before = marks(done, start)
            # Marks that touch the sentence's first word go with it.
            at = next((i for i, m in enumerate(before) if m.position == start - done), len(before))
            yield from _in_place(before[:at], *between)
            within = [m._replace(position=0) for m in before[at:]] + marks(start, end)
            source, target = self.text[start:end], translation[first:last]
            if source == target or not within:
                yield from _in_place(within, source, target)
            else:
                yield from put_back(within, target, *passage.words, passage.links)
            done, written = end, last
        yield from _in_place(marks(done, len(self.text)), self.text[done:], translation[written:])


class _Typed(Tag):
    """A tag that was typed in the text, and goes back as text."""


def _with_typed_tags(segment: Segment) -> Iterator[str | Tag]:
    for part in segment:
        if not (isinstance(part, str) and _MAY_HOLD_TAG.search(part)):
            yield part
            continue
        for line in re.split(r"(\r\n?|\n)", part):
            check_length(line)
            done = 0
            for start, end in _typed_tags(line):
                text = line[start:end]
                role = Role.BREAK if _BREAKS.match(text) else Role.SIGN
                yield line[done:start]
                yield _Typed(Role.ANCHOR if _WITHIN_WORD.match(text) else role, text)
                done = end
            yield line[done:]


def _typed_tags(line: str) -> Iterator[tuple[int, int]]:
    done = 0
    for start, end, span in (*spans.markup(line), (len(line), len(line), None)):
        for match in _STARRED.finditer(line, done, start):
            yield from (match.span(1), match.span(2))
        if span and span.kind is Kind.MARK:
            yield start, end
        done = end


def _filler(run: list[Tag], before: str, following: str) -> str:
    """What must stand in the place of some marks, to keep words or lines apart."""
    roles, after = {tag.role for tag in run}, following[:1]
    if Role.BREAK in roles and before and not following.lstrip()[:1].islower():
        return "\n"
    touching = before.strip() and before not in "([{'\"-/" and (after.isalnum() or after > "\uffff")
    return " " if touching and roles & {Role.SIGN, Role.BREAK} else ""


def _is_stranded(run: list[Tag], before: str, after: str) -> bool:
    """Whether the marks leave a space before a stop, as in "good [12]."."""
    is_sign = all(tag.role is Role.SIGN for tag in run)
    return is_sign and before[-1:] == " " and before[-2:-1].isalnum() and after in tuple(".,)")


def _in_place(marks: list[Mark], source: str, target: str) -> Iterator[str | Mark]:
    """Marks in text that translation has hardly changed, such as that between two sentences."""
    if marks and not source.strip() and not target.strip():
        target = source
    lines = source.split("\n"), target.split("\n")
    if len(lines[0]) != len(lines[1]):
        lines = [source], [target]
    starts, new_starts = ([0, *accumulate(len(line) + 1 for line in side)] for side in lines)
    done = 0
    for mark in marks:
        line = min(bisect_right(starts, mark.position), len(lines[0])) - 1
        old, new, column = lines[0][line], lines[1][line], mark.position - starts[line]
        if old != new and (column >= len(old) or old[:column] != new[:column]):
            column = max(0, column + len(new) - len(old))  # count from the line's end
        at = max(done, new_starts[line] + column)
        yield from (target[done:at], mark)
        done = at + (mark.width and target[at : at + 1].isspace())
    yield target[done:]
