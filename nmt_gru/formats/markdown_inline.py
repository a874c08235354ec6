"""A Markdown block's inline events as a segment, and a translated segment as Markdown."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nmt_gru.formats.base import Job, paired, tag_name
from nmt_gru.formats.html import Page
from nmt_gru.formats.html_elements import INLINE
from nmt_gru.formats.markdown_events import INLINE_OPTIONS, Event, Source, parse
from nmt_gru.text.segment import Role, Segment, Tag, merged, text_of

_EMPHASES = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}
_LEAVES = {
    **dict.fromkeys(("Code", "InlineMath", "DisplayMath"), Role.WORD),
    "FootnoteReference": Role.SIGN,
    "HardBreak": Role.BREAK,
}
INLINE_EVENTS = {*_EMPHASES, *_LEAVES, "Text", "SoftBreak", "InlineHtml", "Link", "Image"}
# What must keep its bytes, though this parser takes it for text.
_VERBATIM = re.compile(
    r"((?:https?://|www\.)[^\s<>]*[^\s<>.,:;!?)\"'*_\]]|\[\[[^][]{1,200}\]\]|\{[{%][^\n]{0,300}?[}%]\}"
    r"|(?<![\w:]):[a-z][\w+-]{1,40}:(?![\w:]))"
)
_KEPT_HTML = re.compile(r"<(code|kbd|samp|tt|var|su[bp]|\w+(?=[^<>]*\stranslate=.?no))\b")
_SPECIAL = re.compile(r"[\\`*\[\]<~$#]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|!$")
_BLOCK_START = re.compile(r"^(\s*)(?:([0-9]{1,9})(?=[.)](?:\s|$))|(?=[>=+-]))")


class Markup(NamedTuple):
    text: str
    name: str  # by which it is paired
    shows: str = ""  # the text, and the other events, that the parser finds in it
    events: tuple[str, ...] = ()


class InlineReader:
    """A block's inline events as a segment."""

    def __init__(self, source: Source, job: Job, run: list[Event], line: int) -> None:
        self.source, self.job, self.run, self.line = source, job, run, line
        self.has_changed = False  # inside an atom
        self.segment = paired(merged(self.parts(0, len(run), False)), lambda tag: tag.markup.name)

    def parts(self, at: int, stop: int, in_link: bool) -> Iterator[str | Tag]:
        while at < stop:
            event, last = self.run[at], self.last_of(at, stop)
            start, end = self.source.start_of(event), self.source.end_of(self.run[last])
            raw = self.source.raw(start, end)
            if event.kind == "Text":
                text = "".join(event.value for event in self.run[at : last + 1])
                for index, piece in enumerate(_VERBATIM.split(text)):
                    role = Role.SIGN if piece[:1] == ":" else Role.WORD
                    yield self.atom(role, piece, at, at) if index % 2 and piece in raw else piece
            elif event.kind == "SoftBreak":
                yield " "
            elif event.kind == "HardBreak":  # with the next line's indent or ">"
                indent = re.compile(rb"[ \t>]*").match(self.source.data, end)
                limit = self.source.start_of(self.run[at + 1]) if at + 1 < len(self.run) else end
                raw = self.source.raw(start, min(limit, indent.end() if indent else end))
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
        if event.kind == "Text":
            return next((i for i in range(at, stop) if self.run[i].kind != "Text"), stop) - 1
        kept = _KEPT_HTML.match(event.value) if event.kind == "InlineHtml" else None
        for last in range(at, min(stop, at + 200) if kept else stop):
            depth += self.run[last].step
            if not depth and (not kept or self.run[last].value == f"</{kept[1]}>"):
                return last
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
        name = tag_name(raw)
        if last > at:
            return self.atom(Role.SIGN if name in ("sup", "sub") else Role.WORD, raw, at, last)
        if name in INLINE and not raw.endswith("/>"):
            return Tag(Role.CLOSES if raw[1] == "/" else Role.OPENS, Markup(raw, "<" + name))
        if name == "img" and "\n" not in raw:
            translated = Page(self.job).convert(raw, self.line)
            self.has_changed |= translated != raw
            return Tag(Role.SIGN, Markup(translated, ""))
        return Tag(Role.BREAK if name[:1].isalpha() else Role.ANCHOR, Markup(raw, ""))

    def span(self, at: int, last: int, raw: str, in_link: bool) -> Iterator[str | Tag]:
        """Emphasis, a link or an image."""
        source, event = self.source, self.run[at]
        style = event.value["link_type"] if event.name in ("Link", "Image") else ""
        if style in ("Autolink", "Email") or last == at + 1 or (event.name == "Image" and in_link):
            yield self.atom(Role.WORD if raw[0] == "<" else Role.SIGN, raw, at, last)  # or a badge
            return
        opening = {"Link": "[", "Image": "!["}.get(event.name)
        opening = opening or source.raw(event.start, source.start_of(self.run[at + 1]))
        closing = opening
        if style:
            closing = source.raw(source.end_of(self.run[last - 1]), source.end_of(event))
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
        translation = self.job.translate(alt, f"line {self.line}") if is_plain else alt
        if translation == alt:
            return self.atom(Role.SIGN, raw, at, last)
        self.has_changed, text = True, text_of(translation)
        markup = Markup(opening + _written(text, 1) + closing, "", text, ("Image", "Image"))
        return Tag(Role.SIGN, markup)


def write(segment: Segment, block: str, labels: set[str]) -> str:
    """In the plainest style that parses back to this text and these tags. `labels` are those that
    the document defines."""
    wanted = _outline(segment)
    for style in range(4):
        text = "".join(_written(part, style) for part in segment)
        text = _BLOCK_START.sub(r"\1\2\\", text) if style and block != "TableCell" else text
        if _reread(text, block, labels) == wanted:
            break
    return re.sub(r"(?<!\\)\|", r"\\|", text) if block == "TableCell" else text


def _reread(text: str, block: str, defined: set[str]) -> tuple[str, list[str]]:
    labels = {label_key(label) for label in re.findall(r"\[([^][]+)\]", text)} & defined
    text = {"Heading": "# ", "TableCell": "x "}.get(block, "") + re.sub(r"\n[ \t>]*", "\n", text)
    text += "\n\n" + "".join(f"[{label}]: <>\n\n" for label in labels)
    words, names, skipped = [], [], 0
    for event in parse(text, INLINE_OPTIONS):
        if event.name == "FootnoteDefinition":
            skipped += 1 if event.kind == "Start" else -1
        elif not skipped and event.name == "Text":
            words.append(event.value)
        elif not skipped and event.name not in ("Paragraph", "SoftBreak", "InlineHtml", block):
            names.append(event.name)
    return "".join("".join(words).removeprefix("x " * (block == "TableCell")).split()), names


def _outline(segment: Segment) -> tuple[str, list[str]]:
    """Its text without spaces, and its events, as `_reread` gives them."""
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


def label_key(text: str) -> str:
    return " ".join(text.split()).casefold()
