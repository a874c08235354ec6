"""Word documents. A paragraph's runs are made anew, and its other elements are moved intact."""

import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from copy import copy, deepcopy
from itertools import groupby
from typing import Any, NamedTuple

from lxml import etree

from nmt_gru.errors import NmtGruError, first_line
from nmt_gru.formats.base import Job
from nmt_gru.text.languages import base_language, language_tag
from nmt_gru.text.segment import Role, Segment, Tag, enclosed, merged

MAX_UNPACKED = 200_000_000
MAX_XML = 50_000_000
_HAS_PROSE = re.compile(
    r"\.(?:(?:document|template|macroEnabled)\.main|header|footer|footnotes|endnotes|comments)\+xml"
)
_CONTAINERS = {
    "hyperlink",
    "ins",
    "moveTo",
    "smartTag",
    "customXml",
    "sdt",
    "sdtContent",
    "dir",
    "bdo",
}
_CHARACTERS = {"tab": "\t", "noBreakHyphen": "\u2011", "softHyphen": ""}
_TRANSIENT = {"proofErr", "lastRenderedPageBreak"}  # Word works these out again
_CODE_STYLE = re.compile(
    r"(?i)^(?:source|html|inline)?code(?:block|char)?$|verbatim|preformatted|Tok$"
)
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"

Element = Any


def convert(data: bytes, job: Job) -> bytes:
    out = io.BytesIO()
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(out, "w") as target:
            parts = _parts_with_prose(source, job)
            for member in source.infolist():
                content = source.read(member)
                if member.filename in parts:
                    content = _converted(content, member.filename, job)
                target.writestr(copy(member), content)
    except NmtGruError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError) as error:
        raise NmtGruError(f"{job.name} is not a whole DOCX file ({first_line(error)}).") from None
    return out.getvalue()


def _parts_with_prose(package: zipfile.ZipFile, job: Job) -> set[str]:
    """zipfile reads no more of a member than its stated size, so those can be trusted."""
    sizes = [(member.filename, member.file_size) for member in package.infolist()]
    xml = sum(size for name, size in sizes if name.lower().endswith(".xml"))
    if sum(size for _, size in sizes) > MAX_UNPACKED or xml > MAX_XML:
        raise NmtGruError(
            f"{job.name} unpacks to over {MAX_UNPACKED // 10**6} MB, or to over "
            f"{MAX_XML // 10**6} MB of XML. Split it into smaller files."
        )
    name, parts = "[Content_Types].xml", set()
    if name in package.namelist():
        for entry in _parsed(package.read(name), name, job).iter("{*}Override"):
            if "word" in (kind := entry.get("ContentType", "")) and _HAS_PROSE.search(kind):
                parts.add(entry.get("PartName", "").lstrip("/"))
    if not parts:
        raise NmtGruError(f"{job.name} is a ZIP archive, but no Word document.")
    return parts


def _parsed(content: bytes, part: str, job: Job) -> Element:
    """No entity is expanded, and nothing is fetched. libxml2 limits the nesting to 256."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise NmtGruError(f"{job.name}, {part}, line {error.lineno}: {error.msg}.") from None
    if root.getroottree().docinfo.doctype:
        raise NmtGruError(f"{job.name}, {part} has a DOCTYPE, which Word never writes.")
    return root


def _converted(content: bytes, part: str, job: Job) -> bytes:
    root = _parsed(content, part, job)
    w, label = f"{{{etree.QName(root).namespace}}}", part.rpartition("/")[2].removesuffix(".xml")
    changed = [
        Paragraph(element, w, job).translate(f"{label}, paragraph {number}")
        for number, element in enumerate(list(root.iter(w + "p")), 1)
    ]
    if not any(changed):
        return content
    return etree.tostring(
        root.getroottree(), xml_declaration=True, encoding="UTF-8", standalone=True
    )


class Piece(NamedTuple):
    """Text or a run's other child, with the run's properties."""

    content: str | Element
    properties: Element | None


class Scope(NamedTuple):
    """What a pair of tags means: these properties, perhaps inside an element such as a link."""

    properties: Element | None
    container: Element | None = None


class Paragraph:
    """A lone tag's mark-up is a list of pieces and whole elements. So is that of a field's ends."""

    def __init__(self, element: Element, w: str, job: Job) -> None:
        self.element, self.w, self.job = element, w, job

    def translate(self, place: str) -> bool:
        style = self.element.find(f"{self.w}pPr/{self.w}pStyle")
        if style is not None and _CODE_STYLE.search(style.get(self.w + "val", "")):
            return False
        usual, segment = self.read(self.element)
        if (translation := self.job.translate(segment, place)) == segment:
            return False
        self.write(translation, usual)
        return True

    def name(self, element: Element) -> str:
        return str(element.tag).removeprefix(self.w)

    def contents(self, container: Element) -> list[Element]:
        return [child for child in container if not self.name(child).endswith("Pr")]

    def read(self, container: Element) -> tuple[Element | None, Segment]:
        """The properties of its ordinary text, and a segment in which the others are marks."""
        return self.styled(list(self.with_fields(self.flattened(container))))

    def flattened(self, container: Element) -> Iterator[Piece | Element]:
        for child in self.contents(container):
            if self.name(child) != "r":
                yield from [] if self.name(child) in _TRANSIENT else [child]
                continue
            for item in self.contents(child):
                name = self.name(item)
                content = (item.text or "") if name == "t" else _CHARACTERS.get(name, item)
                if name not in _TRANSIENT and content != "":
                    yield Piece(content, child.find(self.w + "rPr"))

    def with_fields(self, items: Iterator[Any]) -> Iterator[Any]:
        """Makes tags of the fields. Word computes their text, but that of a link is prose."""
        field, depth, shown = list[Any](), 0, 0
        for item in items:
            marker: Element = item.content if self.name_of(item) == "fldChar" else {}
            kind = marker.get(self.w + "fldCharType")
            if not depth and kind != "begin":
                yield item
                continue
            field.append(item)
            depth += {"begin": 1, "end": -1}.get(kind or "", 0)
            shown = len(field) if kind == "separate" and depth == 1 else shown
            if not depth:
                code = "".join(
                    i.content.text or "" for i in field if self.name_of(i) == "instrText"
                )
                if shown and code.lstrip().startswith("HYPERLINK"):
                    inside = self.with_fields(iter(field[shown:-1]))
                    yield from enclosed(field[:shown], list(inside), field[-1:])
                else:
                    yield Tag(Role.WORD if shown or "PAGE" in code else Role.ANCHOR, field)
                field, shown = [], 0
        if field:  # it goes on in the next paragraph, as a table of contents does
            yield Tag(Role.ANCHOR, field[: shown or len(field)])
            yield from self.with_fields(iter(field[shown:])) if shown else ()

    def name_of(self, item: Piece | Element) -> str:
        return (
            self.name(item.content)
            if isinstance(item, Piece) and not isinstance(item.content, str)
            else ""
        )

    def look(self, item: Any) -> tuple | None:
        """What tells one formatting of text from another. None for all but text."""
        if not (isinstance(item, Piece) and isinstance(item.content, str)):
            return None
        children = [] if item.properties is None else item.properties.iterdescendants("*")
        unseen = (self.w + "lang", self.w + "noProof")
        return tuple((c.tag, *sorted(c.attrib.items())) for c in children if c.tag not in unseen)

    def styled(self, items: list[Any]) -> tuple[Element | None, Segment]:
        stretches = [(look, list(group)) for look, group in groupby(items, key=self.look)]
        sizes, examples = Counter[tuple](), dict[tuple, Element]()
        for look, pieces in stretches:
            if look is not None and not self.role_of(pieces):
                sizes[look] += sum(len(piece.content) for piece in pieces)
                examples.setdefault(look, pieces[0].properties)
        # Words that come from no marked one should be plain, even if most of the text is marked.
        plain = (
            [look for look in sizes if all(set(look) <= set(other) for other in sizes)]
            if len(sizes) < 50
            else []
        )
        usual, segment = max(plain or sizes, key=sizes.__getitem__, default=()), Segment()
        for look, pieces in stretches:
            if look is None:
                segment += (part for item in pieces for part in self.tags(item))
            elif role := self.role_of(pieces):
                segment.append(Tag(role, pieces))
            else:
                text: Segment = ["".join(piece.content for piece in pieces)]
                segment += (
                    text if look == usual else enclosed(Scope(pieces[0].properties), text, None)
                )
        return examples.get(usual), merged(segment)

    def role_of(self, pieces: list[Piece]) -> Role | None:
        """For text that is no prose: code, hidden text, a blank to fill in, an exponent."""
        properties = () if pieces[0].properties is None else pieces[0].properties
        values = {self.name(child): child.get(self.w + "val", "") for child in properties}
        if _CODE_STYLE.search(values.get("rStyle", "")):
            return Role.WORD
        if values.get("vanish", "0") not in ("0", "false", "off"):
            return Role.ANCHOR
        text = "".join(piece.content for piece in pieces)
        if text.isspace() and text != " " and values.keys() & {"u", "shd", "highlight"}:
            return Role.SIGN
        is_short = not re.search(r"[^\W\d]{4}", text)
        return Role.SIGN if is_short and values.get("vertAlign", "baseline") != "baseline" else None

    def tags(self, item: Piece | Element | Tag) -> Segment:
        if isinstance(item, Tag):
            return [item]
        if isinstance(item, Piece):
            return [Tag(Role.BREAK if self.name_of(item) in ("br", "cr") else Role.SIGN, [item])]
        if self.name(item) in _CONTAINERS:
            usual, inside = self.read(item)
            return enclosed(Scope(usual, item), inside, None)
        is_word = self.name(item) == "fldSimple" or self.name(item).endswith("}oMath")
        return [Tag(Role.WORD if is_word else Role.ANCHOR, [item])]

    def write(self, segment: Segment, usual: Element | None) -> None:
        stack = [Scope(usual, self.emptied(self.element))]
        for part in segment:
            properties, parent = stack[-1]
            assert parent is not None
            if isinstance(part, str):
                parent.append(self.run(Piece(part, properties), translated=True))
            elif isinstance(part.markup, Scope):
                if (container := part.markup.container) is not None:
                    parent.append(self.emptied(container))
                    parent = container
                stack.append(Scope(part.markup.properties, parent))
            elif part.markup is None:
                stack.pop()
            else:
                parent.extend([self.run(i) if isinstance(i, Piece) else i for i in part.markup])

    def emptied(self, container: Element) -> Element:
        for child in self.contents(container):
            container.remove(child)
        return container

    def run(self, piece: Piece, translated: bool = False) -> Element:
        run = self.element.makeelement(self.w + "r")
        if piece.properties is not None:
            run.append(deepcopy(piece.properties))
            for language in run.iter(self.w + "lang") if translated else ():
                if base_language(language.get(self.w + "val", "")) == base_language(self.job.src):
                    language.set(self.w + "val", language_tag(self.job.tgt))
        if not isinstance(piece.content, str):
            run.append(piece.content)
            return run
        for text in filter(None, re.split("(\t)", _NOT_XML.sub("", piece.content))):
            child = etree.SubElement(run, self.w + ("tab" if text == "\t" else "t"))
            if text != "\t":
                child.text = text
                child.set(_SPACE, "preserve")
        return run
