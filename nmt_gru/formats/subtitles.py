"""SubRip and WebVTT. A sentence is translated whole, and then shared out among its lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape, unescape
from itertools import accumulate

from nmt_gru.formats.base import Job, Lines, paired, spliced, tag_name, written
from nmt_gru.text.segment import Role, Segment, Tag, merged, text_of
from nmt_gru.text.words import word_bounds

MAX_PAUSE = 2.0  # seconds between two cues of one sentence
MAX_LINES = 8  # that are read together
_TIME = r"(?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[.,]\d{1,3})?"
_TIMING = re.compile(rf"\s*({_TIME})\s*-->\s*({_TIME})(?:\s.*)?")
_TAG = r"</?[a-zA-Z][^<>]*>|<\d[\d:.]*>|\{\\[^{}]*\}"
# Position codes, and what shows that someone begins to speak or to sing.
_PREFIX = re.compile(
    r"(?:\{\\[^{}]*\}|\s)*+(?P<turn>(?:<v[ .][^<>]*>|(?:<[a-z][^<>]*>)*+"
    r"(?:[-–—](?!\d)|>>|&gt;&gt;|[♪♫]|[A-Z][A-Z .']{1,20}:(?=\s+\S))|\s)*+)"
)
_FINISHED = re.compile(r"(?:[.!?…♪♫:]|\]|^\(.*\))[\s\"'”’»)]*$")


@dataclass
class Line:
    start: int  # of its text, after any prefix
    end: int
    cue: int
    joins: bool  # whether it may go on with the sentence of the line before


def convert(text: str, job: Job) -> str:
    return spliced(text, Subtitles(text, job).changes())


class Subtitles:
    def __init__(self, text: str, job: Job) -> None:
        self.text, self.job, self.line_of = text, job, Lines(text)
        self.is_vtt = text.lstrip().startswith("WEBVTT")

    def lines(self) -> Iterator[Line]:
        rows = list(re.finditer(r"([^\r\n]*)(?:\r\n?|\n|\Z)", self.text))
        cue, last_end, pause, state = 0, 0.0, 0.0, "between"
        for number, row in enumerate(rows):
            following = rows[number + 1][1] if number + 1 < len(rows) else ""
            if not row[1].strip():
                # YouTube begins a cue with a line of one space.
                follows_times = number and "-->" in rows[number - 1][1]
                state = state if row[1] and follows_times else "between"
            elif timing := _TIMING.fullmatch(row[1]):
                start, end = map(_seconds, timing.groups())
                cue, pause, last_end, state = cue + 1, start - last_end, end, "cue"
            elif state == "note" or (
                self.is_vtt
                and state == "between"
                and re.match(r"\s*(?:WEBVTT|NOTE|STYLE|REGION)\b", row[1])
            ):
                state = "note"
            elif re.match(r"\s*\d+:\d+[:.,]\S*\s*--?>|.*-->\s*\d+:", row[1][:100]):
                raise self.job.error(number + 1, "these times are malformed.")
            elif "-->" in following and (state == "between" or row[1].strip().isdigit()):
                pass  # the cue's number or name
            elif not cue or (state == "between" and (self.is_vtt or row[1].strip().isdigit())):
                raise self.job.error(
                    number + 1, "a cue has no times, as in 00:01:02,000 --> 00:01:04,500."
                )
            else:
                prefix = _PREFIX.match(row[1])
                assert prefix  # it may be empty
                joins = not prefix["turn"] and pause <= MAX_PAUSE
                yield Line(
                    row.start() + prefix.end(), row.start() + len(row[1].rstrip()), cue, joins
                )
                pause = 0

    def changes(self) -> Iterator[tuple[int, int, str]]:
        group: list[Line] = []
        for line in self.lines():
            if line.start >= line.end:
                continue
            if group and not (len(group) < MAX_LINES and self.goes_on(group, line)):
                yield from self.translated(group)
                group = []
            group.append(line)
        yield from self.translated(group) if group else ()

    def goes_on(self, group: list[Line], line: Line) -> bool:
        before, after = (text_of(self.segment([side])).strip() for side in (group[-1], line))
        if not (line.joins and before and after) or _FINISHED.search(before) or after[0] in "[(":
            return False
        if line.cue == group[-1].cue:
            return True
        if self.is_tied([other for other in group if other.cue == group[-1].cue]) or self.is_tied(
            [line]
        ):
            return False
        is_open = before[-1] == "," or len(before.split()[-1]) < 4  # as after "to" or "the"
        return is_open or not after[0].isupper() or after[:2] in ("I ", "I'")

    def is_tied(self, lines: list[Line]) -> bool:
        """Whether they hold what must stay in its cue: a word's own time, or a lone end tag."""
        tags = (part for part in self.segment(lines) if isinstance(part, Tag))
        return any(tag.role is Role.ANCHOR and not tag.markup[1].isalpha() for tag in tags)

    def segment(self, group: list[Line]) -> Segment:
        raw = " ".join(self.text[line.start : line.end] for line in group)
        raw = re.sub(r"</([biu])> <\1>", " ", raw)  # italics that each line opens anew
        parts: Segment = []
        for index, piece in enumerate(re.split(f"({_TAG})", raw)):
            if not index % 2:
                parts.append(unescape(piece) if self.is_vtt else piece)
            elif piece[1].isalpha() or piece[1] == "/":
                parts.append(Tag(Role.CLOSES if piece[1] == "/" else Role.OPENS, piece))
            else:
                parts.append(Tag(Role.ANCHOR, piece))
        return paired(merged(parts), lambda tag: tag_name(tag.markup))

    def translated(self, group: list[Line]) -> Iterator[tuple[int, int, str]]:
        segment = self.segment(group)
        translation = self.job.translate(segment, f"line {self.line_of(group[0].start)}")
        if translation == segment:
            return
        sizes = [len(text_of(self.segment([line]))) + 1 for line in group]
        shares, stack, shown = _shared(translation, sizes), list[Tag](), set[int]()
        for line, share in zip(group, shares, strict=True):
            reopened = written([*stack])
            for tag in share:
                if isinstance(tag, Tag) and tag.role in (Role.OPENS, Role.CLOSES):
                    stack = stack[:-1] if tag.opener else [*stack, tag]
            closed = "".join(f"</{tag_name(tag.markup)}>" for tag in reversed(stack))
            new = reopened + written(share, self.escaped) + closed
            if text_of(share).strip() or line.cue not in shown:
                yield line.start, line.end, new + "…" * (not text_of(share).strip())
            else:  # an empty line would end the cue
                yield self.end_before(line), line.end, new
            shown.add(line.cue)

    def end_before(self, line: Line) -> int:
        at = line.start
        while self.text[at - 1].isspace():
            at -= 1
        return at

    def escaped(self, text: str) -> str:
        """SubRip has no escapes, so there an arrow is kept from reading as times."""
        return escape(text, quote=False) if self.is_vtt else text.replace("-->", "→")


def _seconds(time: str) -> float:
    parts = reversed(time.replace(",", ".").split(":"))
    return sum(float(part) * 60**power for power, part in enumerate(parts))


def _shared(segment: Segment, sizes: list[int]) -> list[Segment]:
    """Cut at spaces into parts of about these proportions, where possible after punctuation."""
    text = text_of(segment)
    gaps = [m.span() for m in re.finditer(r"(?<=[^\s«]) (?=[^\s?!:;»%])", text)]
    if not gaps and len(text) > 8:  # a script without spaces
        gaps = [(end, end) for _, end in word_bounds(text)[:-1] if text[end].isalnum()]
    cuts: list[tuple[int, int]] = []
    for index, size in enumerate(accumulate(sizes[:-1])):
        ideal, spare = size / sum(sizes) * len(text), len(sizes) - 2 - index
        if choices := gaps[: max(1, len(gaps) - spare)]:
            cuts.append(
                min(
                    choices,
                    key=lambda gap: abs(gap[0] - ideal) - 12 * (text[gap[0] - 1] in ".,;:!?…"),
                )
            )
            gaps = gaps[gaps.index(cuts[-1]) + 1 :]
    shares, at = [Segment()], 0
    for part in segment:
        if isinstance(part, str):
            start, at = at, at + len(part)
            while cuts and cuts[0][0] < at:
                first, last = cuts.pop(0)
                shares[-1].append(part[: first - start])
                shares.append([])
                part, start = part[last - start :], last
        shares[-1].append(part)
    return shares + [[]] * (len(sizes) - len(shares))
