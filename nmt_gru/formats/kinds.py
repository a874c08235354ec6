"""Which kind a file is, and running its format: bytes to segments, and translations to bytes."""

import re
from collections.abc import Iterable
from importlib import import_module
from pathlib import PurePath

from nmt_gru.errors import NmtGruError
from nmt_gru.formats.base import Job, Lines, Translate
from nmt_gru.text.lines import check_signature, decoding, uncompressed_name, unreadable
from nmt_gru.text.segment import Segment, merged, text_of

MAX_BYTES = 20_000_000
# Each kind's module, and its extensions.
KINDS = {
    "text": ("text", ".txt"),
    "markdown": ("markdown", ".md .markdown .mdown .mkd"),
    "html": ("html", ".html .htm .xhtml"),
    "json": ("json", ".json .arb"),
    "po": ("po", ".po .pot"),
    "srt": ("subtitles", ".srt"),
    "vtt": ("subtitles", ".vtt"),
    "docx": ("docx", ".docx .docm .dotx"),
}
EXTENSIONS = {ending: kind for kind, (_, endings) in KINDS.items() for ending in endings.split()}
_UNREAD = {
    "a PDF": ".pdf",
    "a spreadsheet": ".xlsx .xlsm .xls .ods .numbers",
    "an old Word file": ".doc .dot",
    "a word processor's file": ".odt .rtf .pages",
    "a presentation": ".pptx .ppt .odp",
    "an e-book": ".epub .mobi",
}


def kind_of(path: PurePath, asked: str | None = None) -> str:
    """An extension that is not known means plain text."""
    if asked is not None:
        if asked not in KINDS:
            raise NmtGruError(f"Unknown `type` {asked!r}. It may be {', '.join(KINDS)}.")
        return asked
    ending = PurePath(uncompressed_name(path)).suffix.lower()
    for what, endings in _UNREAD.items():
        if ending in endings.split():
            raise unreadable(path, what)
    return EXTENSIONS.get(ending, "text")


def check_target(path: PurePath, kind: str) -> None:
    """A translation is of its source's kind. Nothing is converted."""
    named = EXTENSIONS.get(PurePath(uncompressed_name(path)).suffix.lower(), kind)
    if named != kind and ("docx" in (named, kind) or "text" not in (named, kind)):
        raise NmtGruError(
            f"The translation will be {kind}, like its source. {path} is named as {named}."
        )


class File:
    """Making one parses it, so a fault in it shows before anything is translated."""

    def __init__(
        self, data: bytes, name: str, kind: str, languages: tuple[str, str], encoding: str
    ) -> None:
        if len(data) > MAX_BYTES:
            raise NmtGruError(
                f"{name} is over {MAX_BYTES // 10**6} MB. Split it into smaller files."
            )
        if kind != "docx" or not data.startswith(b"PK"):
            check_signature(name, data)
        self.name, self.kind, self.languages = name, kind, languages
        self.content: str | bytes = data
        self.start = b"\xef\xbb\xbf" if data.startswith(b"\xef\xbb\xbf") else b""
        if kind != "docx":
            with decoding(name, encoding):
                text = data.decode(encoding)
            if kind in ("html", "markdown", "vtt") and (odd := re.search(r"&#[0-9]{100}", text)):
                raise NmtGruError(
                    f"{name}, line {Lines(text)(odd.start())}: a character's number is too long."
                )
            self.newline = "\n" if "\n" in text or "\r" not in text else "\r"  # as old Macs saved
            self.content = text.replace(self.newline, "\n")
        self.segments: list[Segment] = []
        self.places: list[str] = []

        def collect(segment: Segment, place: str) -> Segment:
            self.segments.append(segment)
            self.places.append(place)
            return segment

        self._convert(collect)

    def write(self, translations: Iterable[Segment]) -> bytes:
        """Text is written in UTF-8."""
        waiting = zip(self.segments, translations, strict=True)

        def replay(segment: Segment, place: str) -> Segment:
            # This run has made tags of its own.
            source, translation = next(waiting)
            tags = dict(zip(_tags(source), _tags(segment), strict=True))
            return [part if isinstance(part, str) else tags[part] for part in translation]

        return self._convert(replay)

    def _convert(self, translate: Translate) -> bytes:
        # In a document, an amount gets the target's separators, but a bare 3.11 may be a version.
        # In an app, code may read any number.
        sign = re.compile(r"[^\W\d_]" + ("" if self.kind in ("json", "po") else r"|\d,\d|[$€£¥%]"))

        def if_prose(segment: Segment, place: str) -> Segment:
            return translate(merged(segment), place) if sign.search(text_of(segment)) else segment

        convert = import_module(f"nmt_gru.formats.{KINDS[self.kind][0]}").convert
        result = convert(self.content, Job(self.name, *self.languages, if_prose))
        if isinstance(result, bytes):
            return result
        return self.start + result.replace("\n", self.newline).encode(errors="backslashreplace")


def _tags(segment: Segment) -> Segment:
    return [part for part in segment if not isinstance(part, str)]
