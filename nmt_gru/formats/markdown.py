"""Markdown, with GitHub's extensions. Only the bytes of prose are replaced."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from nmt_gru.formats.base import Job, Lines, spliced
from nmt_gru.formats.html import Page
from nmt_gru.formats.html_tokens import Unfinished
from nmt_gru.formats.markdown_events import Event, Source, parse
from nmt_gru.formats.markdown_inline import INLINE_EVENTS, InlineReader, label_key, write

_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\r?\n(?!\s*\n)(?:.*\n)*?(?:\1|\.\.\.)[ \t]*(?:\r?\n|\Z)"
)
# Lines that other tools read as syntax: admonitions, templates, abbreviations, imports.
_DIRECTIVE = re.compile(
    r":::|!!!|\?\?\?|=== \"|\{[{%:].*\}\s*$|\[TOC\]\s*$|\*\[.+\]:|import .* from [\"']"
)
_LIQUID_CODE = re.compile(r"\{%-?\s*(end)?(?:highlight|raw|comment)\b")
# A line that wraps no sentence: a definition, or one that begins with a bold label.
_OWN_LINE = re.compile(r": |\*\*[^*]+(?::\*\*|\*\*:)")
_BOLD_LINE = re.compile(r"\*\*[^*]+\*\*\s*")

Changes = Iterator[tuple[int, int, bytes]]


def convert(text: str, job: Job) -> str:
    front = match[0] if (match := _FRONT_MATTER.match(text)) else ""
    document = Document(text[len(front) :], job, front.count("\n"))
    return front + spliced(document.source.data, document.changes()).decode()


class Document:
    def __init__(self, text: str, job: Job, lines_before: int) -> None:
        self.text, self.job, self.lines_before = text, job, lines_before
        self.source, self.page = Source(text), Page(job)
        self.lines, self.in_liquid = Lines(self.source.data), False
        self.labels = {label_key(m[1]) for m in re.finditer(r"\[([^][]{1,999})\]:", text)}
        self.slugs = Counter[str]()
        # Those that links within the page point to, and that have no anchor of their own.
        self.linked = {
            unquote(m[1]).lower() for m in re.finditer(r"(?:\]\(|\]: *|href=.)#([\w%-]+)", text)
        }
        self.linked -= set(re.findall(r"(?:\{#|\b(?:id|name)=.)([\w-]+)", text))

    def line(self, offset: int) -> int:
        return self.lines_before + self.lines(offset)

    def changes(self) -> Changes:
        blocks, run, depth = [""], list[Event](), 0
        for event in parse(self.text):
            depth += event.step
            self.job.check_depth(depth, self.line(event.start))
            if event.name in INLINE_EVENTS and blocks[-1] not in ("CodeBlock", "HtmlBlock"):
                run.append(event)
                continue
            if self.page.elements.is_kept:  # a blank line has ended the HTML block of a <pre>
                yield from (self.html(tag) for tag in run if tag.kind == "InlineHtml")
            else:
                for piece in self.prose(run):
                    yield from self.inline(piece, blocks[-1])
            run = []
            if event.kind == "Start":
                blocks.append(event.name)
            elif event.kind == "End" and blocks.pop() == "HtmlBlock":
                yield self.html(event, "BlockQuote" in blocks)

    def html(self, event: Event, is_quoted: bool = False) -> tuple[int, int, bytes]:
        raw = self.source.raw(event.start, event.end)
        # A blank line may end a block inside a tag, and a quotation puts ">" between its lines.
        if not (self.in_liquid or (is_quoted and "\n" in raw.rstrip())):
            with suppress(Unfinished):
                raw = self.page.convert(raw, self.line(event.start))
        return event.start, event.end, raw.encode()

    def prose(self, run: list[Event]) -> list[list[Event]]:
        """Mostly the whole run. But some lines are no prose, and some stand by themselves."""
        lines, depth = [list[Event]()], 0
        for event in run:
            depth += event.step
            lines[-1].append(event)
            if event.name == "SoftBreak" and not depth:
                lines.append([])
        pieces: list[list[Event]] = [[]]
        for line in filter(None, lines):
            raw = self.source.raw(line[0].start, line[-1].end)
            if liquid := _LIQUID_CODE.findall(raw):
                self.in_liquid = not liquid[-1]
            is_prose = not (self.in_liquid or _DIRECTIVE.match(raw))
            is_title = not pieces[-1] and _BOLD_LINE.fullmatch(raw)
            pieces += [[]] if _OWN_LINE.match(raw) else []
            pieces[-1] += line if is_prose else []
            pieces += [[]] if is_title or not is_prose else []
        pieces = [
            piece[:-1] if piece[-1].name == "SoftBreak" else piece for piece in pieces if piece
        ]
        return [piece for piece in pieces if piece]

    def inline(self, run: list[Event], block: str) -> Changes:
        start, end = self.source.start_of(run[0]), self.source.end_of(run[-1])
        reader = InlineReader(self.source, self.job, run, self.line(start))
        translation = self.job.translate(reader.segment, f"line {reader.line}")
        anchor = self.anchor(run) if block == "Heading" else ""
        if translation != reader.segment or reader.has_changed:
            yield start, end, (anchor + write(translation, block, self.labels)).encode()

    def anchor(self, heading: list[Event]) -> str:
        """A heading's address comes from its words. Links to the old one need an anchor."""
        words = "".join(event.value for event in heading if event.kind in ("Text", "Code"))
        slug = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")  # as GitHub makes it
        self.slugs[slug] += 1
        slug += f"-{self.slugs[slug] - 1}" * (self.slugs[slug] > 1)
        return f'<a id="{slug}"></a>' if slug in self.linked else ""
