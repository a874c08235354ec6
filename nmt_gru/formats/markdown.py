"""Markdown, with GitHub's extensions. pulldown-cmark gives each event's place in the source, so
only the bytes of prose are replaced."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyromark
from pyromark import Options

from nmt_gru.formats import html
from nmt_gru.formats.base import Job, Lines, paired, spliced
from nmt_gru.text.segment import Role, Segment, Tag, merged, text_of

_INLINE_OPTIONS = Options.ENABLE_STRIKETHROUGH | Options.ENABLE_MATH | Options.ENABLE_FOOTNOTES
_OPTIONS = (
    _INLINE_OPTIONS
    | Options.ENABLE_TABLES
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_GFM
    | Options.ENABLE_HEADING_ATTRIBUTES
)
_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\r?\n(?!\s*\n)(?:.*\n)*?(?:\1|\.\.\.)[ \t]*(?:\r?\n|\Z)"
)
_EMPHASES = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}
_LEAVES = {
    **dict.fromkeys(("Code", "InlineMath", "DisplayMath"), Role.WORD),
    "FootnoteReference": Role.SIGN,
    "HardBreak": Role.BREAK,
}
_INLINE = {*_EMPHASES, *_LEAVES, "Text", "SoftBreak", "InlineHtml", "Link", "Image"}
# Lines that other tools read as syntax: admonitions, templates, a table of contents, imports.
_DIRECTIVE = re.compile(r":::|!!!|\?\?\?|=== \"|\{[{%:].*\}\s*$|\[TOC\]\s*$|import .* from [\"']")
# What must keep its bytes, though this parser takes it for text.
_VERBATIM = re.compile(
    r"((?:https?://|www\.)[^\s<>]*[^\s<>.,:;!?)\"'*_\]]|\[\[[^][]{1,200}\]\]|\{[{%][^\n]{0,300}?[}%]\}"
    r"|(?<![\w:]):[a-z][\w+-]{1,40}:(?![\w:]))"
)
_KEPT_HTML = re.compile(r"<(code|kbd|samp|tt|var|su[bp]|\w+(?=[^<>]*\stranslate=.?no))\b")
_SPECIAL = re.compile(r"[\\`*\[\]<~$#]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|!$")
_BLOCK_START = re.compile(r"^(\s*)(?:([0-9]{1,9})(?=[.)](?:\s|$))|(?=[>=+-]))")


class Event(NamedTuple):
    kind: str  # Start, End, or the name of a leaf
    name: str
    value: Any
    start: int  # in bytes
    end: int


class Markup(NamedTuple):
    text: str
    name: str  # by which it is paired
    shows: str = ""  # the text, and the other events, that the parser finds in it
    events: tuple[str, ...] = ()


def parse(text: str, options: Options = _OPTIONS) -> Iterator[Event]:
    event: Any
    for event, place in pyromark.events_with_range(text, options=options):
        kind, value = _unpacked(event)
        name, value = _unpacked(value) if kind in ("Start", "End") else (kind, value)
        yield Event(kind, name, value, place["start"], place["end"])


def _unpacked(variant: Any) -> tuple[str, Any]:
    return (variant, None) if isinstance(variant, str) else next(iter(variant.items()))


def convert(text: str, job: Job) -> str:
    front = match[0] if (match := _FRONT_MATTER.match(text)) else ""
    document = Document(text[len(front) :], job, front.count("\n"))
    return front + spliced(document.source, document.changes(parse(text[len(front) :]))).decode()


class Document:
    def __init__(self, text: str, job: Job, lines_before: int) -> None:
        self.source, self.job, self.lines_before = text.encode(), job, lines_before
        self.lines = Lines(self.source)
        self.labels = {_label(m[1]) for m in re.finditer(r"\[([^][]{1,999})\]:", text)}

    def line(self, offset: int) -> int:
        return self.lines_before + self.lines(offset)

    def raw(self, start: int, end: int) -> str:
        return self.source[start:end].decode()

    def changes(self, events: Iterator[Event]) -> Iterator[tuple[int, int, bytes]]:
        blocks, run, depth = [""], list[Event](), 0
        for event in events:
            depth += {"Start": 1, "End": -1}.get(event.kind, 0)
            self.job.check_depth(depth, self.line(event.start))
            if event.name in _INLINE and blocks[-1] != "CodeBlock" and blocks[-1] != "HtmlBlock":
                run.append(event)
                continue
            for piece in self.without_directives(run):
                yield from self.inline(piece, blocks[-1])
            run = []
            if event.kind == "Start":
                blocks.append(event.name)
            elif event.kind == "End" and blocks.pop() == "HtmlBlock" and "BlockQuote" not in blocks:
                yield event.start, event.end, self.html_block(event).encode()

    def html_block(self, event: Event) -> str:
        raw = self.raw(event.start, event.end)
        try:
            return html.Page(self.job, self.line(event.start)).convert(raw)
        except html.Unfinished:  # a blank line may end a block inside a tag
            return raw

    def without_directives(self, run: list[Event]) -> Iterator[list[Event]]:
        lines, depth = [list[Event]()], 0
        for event in run:
            depth += {"Start": 1, "End": -1}.get(event.kind, 0)
            lines[-1].append(event)
            if event.name == "SoftBreak" and not depth:
                lines.append([])
        prose: list[Event] = []
        for line in (*filter(None, lines), []):
            if line and not _DIRECTIVE.match(self.raw(line[0].start, line[-1].end)):
                prose += line
            elif prose:
                yield prose[:-1] if prose[-1].name == "SoftBreak" else prose
                prose = []

    def inline(self, run: list[Event], block: str) -> Iterator[tuple[int, int, bytes]]:
        start, end = self.start_of(run[0]), self.end_of(run[-1])
        place = f"line {self.line(start)}"
        reader = InlineReader(self, run, place)
        translation = self.job.translate(reader.segment, place)
        if translation != reader.segment or reader.has_changed:
            yield start, end, self.written(translation, block).encode()

    def start_of(self, event: Event) -> int:
        """An escaped character's place leaves out its backslash."""
        before = self.source[max(0, event.start - 1) : event.start]
        return event.start - (event.kind == "Text" and before == b"\\")

    def end_of(self, event: Event) -> int:
        """The place of `[label][]` leaves out its second brackets."""
        is_link = event.name in ("Link", "Image") and self.source.startswith(b"]", event.end - 1)
        return event.end + 2 * (is_link and self.source.startswith(b"[]", event.end))

    def written(self, segment: Segment, block: str) -> str:
        """In the plainest style that parses back to this text and these tags."""
        wanted = _outline(segment)
        for style in range(4):
            text = "".join(_written(part, style) for part in segment)
            text = _BLOCK_START.sub(r"\1\2\\", text) if style and block != "TableCell" else text
            if self.reread(text, block) == wanted:
                break
        return re.sub(r"(?<!\\)\|", r"\\|", text) if block == "TableCell" else text

    def reread(self, text: str, block: str) -> tuple[str, list[str]]:
        labels = {_label(label) for label in re.findall(r"\[([^][]+)\]", text)} & self.labels
        text = {"Heading": "# ", "TableCell": "x "}.get(block, "") + re.sub(
            r"\n[ \t>]*", "\n", text
        )
        text += "\n\n" + "".join(f"[{label}]: <>\n\n" for label in labels)
        words, names, skipped = [], [], 0
        for event in parse(text, _INLINE_OPTIONS):
            if event.name == "FootnoteDefinition":
                skipped += 1 if event.kind == "Start" else -1
            elif not skipped and event.name == "Text":
                words.append(event.value)
            elif not skipped and event.name not in ("Paragraph", "SoftBreak", "InlineHtml", block):
                names.append(event.name)
        return "".join("".join(words).removeprefix("x " * (block == "TableCell")).split()), names


class InlineReader:
    """A block's inline events as a segment."""

    def __init__(self, document: Document, run: list[Event], place: str) -> None:
        self.document, self.run, self.place, self.has_changed = document, run, place, False
        self.segment = paired(merged(self.parts(0, len(run), False)), lambda tag: tag.markup.name)

    def parts(self, at: int, stop: int, in_link: bool) -> Iterator[str | Tag]:
        while at < stop:
            event, last = self.run[at], self.last_of(at, stop)
            start, end = self.document.start_of(event), self.document.end_of(self.run[last])
            raw = self.document.raw(start, end)
            if event.kind == "Text":
                text = "".join(event.value for event in self.run[at : last + 1])
                for index, piece in enumerate(_VERBATIM.split(text)):
                    role = Role.SIGN if piece[:1] == ":" else Role.WORD
                    yield self.atom(role, piece, at, at) if index % 2 and piece in raw else piece
            elif event.kind == "SoftBreak":
                yield " "
            elif event.kind == "HardBreak":  # with the next line's indent or ">"
                indent = re.compile(rb"[ \t>]*").match(self.document.source, end)
                limit = self.document.start_of(self.run[at + 1]) if at + 1 < len(self.run) else end
                raw = self.document.raw(start, min(limit, indent.end() if indent else end))
                yield self.atom(Role.BREAK, raw, at, last)
            elif event.kind in _LEAVES:
                yield self.atom(_LEAVES[event.kind], raw, at, last)
            elif event.kind == "InlineHtml":
                yield self.html_tag(raw, at, last)
            else:
                yield from self.span(at, last, raw, in_link)
            at = last + 1

    def last_of(self, at: int, stop: int) -> int:
        """The last event of what begins at `at`: some text, a span, or HTML that is code."""
        event, depth = self.run[at], 0
        kept = _KEPT_HTML.match(event.value) if event.kind == "InlineHtml" else None
        for last in range(at, stop if event.kind in ("Text", "Start") or kept else at):
            other = self.run[last]
            depth += {"Start": 1, "End": -1}.get(other.kind, 0)
            if event.kind == "Text":
                if last + 1 == stop or self.run[last + 1].kind != "Text":
                    return last
            elif not kept and not depth:
                return last
            elif kept and (last > at + 200 or (not depth and other.value == f"</{kept[1]}>")):
                return last if last <= at + 200 else at
        return at

    def atom(self, role: Role, raw: str, at: int, last: int) -> Tag:
        events = self.run[at : last + 1]
        if len(events) == 1 and events[0].kind == "Text":
            return Tag(role, Markup(raw, "", raw))
        names = tuple(e.name for e in events if e.name not in ("Text", "SoftBreak", "InlineHtml"))
        return Tag(
            role, Markup(raw, "", "".join(e.value for e in events if e.kind == "Text"), names)
        )

    def html_tag(self, raw: str, at: int, last: int) -> Tag:
        match = re.match(r"<(/?)([a-zA-Z][\w-]*)", raw)
        name = match[2].lower() if match else ""
        if last > at:
            return self.atom(Role.SIGN if name in ("sup", "sub") else Role.WORD, raw, at, last)
        if match and name in html.INLINE and not raw.endswith("/>"):
            return Tag(Role.CLOSES if match[1] else Role.OPENS, Markup(raw, "<" + name))
        return Tag({"": Role.ANCHOR, "img": Role.SIGN}.get(name, Role.BREAK), Markup(raw, ""))

    def span(self, at: int, last: int, raw: str, in_link: bool) -> Iterator[str | Tag]:
        """Emphasis, a link or an image."""
        document, event = self.document, self.run[at]
        style = event.value["link_type"] if event.name in ("Link", "Image") else ""
        if style in ("Autolink", "Email") or last == at + 1 or (event.name == "Image" and in_link):
            yield self.atom(Role.WORD if raw[0] == "<" else Role.SIGN, raw, at, last)  # or a badge
            return
        opening = {"Link": "[", "Image": "!["}.get(event.name)
        opening = opening or document.raw(event.start, document.start_of(self.run[at + 1]))
        closing = opening
        if style:
            closing = document.raw(document.end_of(self.run[last - 1]), document.end_of(event))
            closing = closing[closing.index("]") :]
        if style in ("Shortcut", "Collapsed"):  # its text is its label, which must still be found
            closing = (
                "]["
                + " ".join(re.split(r"\s*\n[\s>]*", raw[len(opening) :].removesuffix("[]")[:-1]))
                + "]"
            )
        inside = merged(self.parts(at + 1, last, in_link or event.name == "Link"))
        if event.name == "Image":
            yield self.image(opening, inside, closing, at, last, raw)
        elif style in ("Shortcut", "Collapsed") and not re.search(r"[^\W\d]", text_of(inside)):
            yield self.atom(Role.WORD if isinstance(inside[0], Tag) else Role.SIGN, raw, at, last)
        else:
            yield Tag(Role.OPENS, Markup(opening, event.name, "", (event.name,)))
            yield from inside
            yield Tag(Role.CLOSES, Markup(closing, event.name, "", (event.name,)))

    def image(self, opening: str, alt: Segment, closing: str, at: int, last: int, raw: str) -> Tag:
        is_plain = len(alt) == 1 and isinstance(alt[0], str)
        translation = self.document.job.translate(alt, self.place) if is_plain else alt
        if translation == alt:
            return self.atom(Role.SIGN, raw, at, last)
        self.has_changed, text = True, text_of(translation)
        markup = Markup(opening + _written(text, 1) + closing, "", text, ("Image", "Image"))
        return Tag(Role.SIGN, markup)


def _outline(segment: Segment) -> tuple[str, list[str]]:
    """Its text without spaces, and its events, as `Document.reread` gives them."""
    text = "".join(part if isinstance(part, str) else part.markup.shows for part in segment)
    names = [name for part in segment if isinstance(part, Tag) for name in part.markup.events]
    return "".join(text.split()), names


def _written(part: str | Tag, style: int) -> str:
    """Style 1 escapes text, 2 also has stars for underscores, and 3 has emphasis in HTML."""
    if isinstance(part, str):
        return _SPECIAL.sub(r"\\\g<0>", part) if style else part
    if style < 2 or part.markup.name not in _EMPHASES:
        return part.markup.text
    slash = "/" * bool(part.opener)
    return (
        part.markup.text.replace("_", "*")
        if style == 2
        else f"<{slash}{_EMPHASES[part.markup.name]}>"
    )


def _label(text: str) -> str:
    return " ".join(text.split()).casefold()
