"""What a file holds, by parsers other than ours: its structure, and its prose."""

import io
import json
import re
from collections import Counter

import docx
import lxml.html
from babel.messages.pofile import read_po
from lxml import etree
from markdown_it import MarkdownIt

from nmt_gru.formats.kinds import File
from nmt_gru.text.segment import Role, merged, text_of

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def converted(source, kind, change=lambda segment: segment, encoding="utf-8-sig"):
    """With `change` in place of a translator."""
    data = source if isinstance(source, bytes) else source.encode()
    file = File(data, f"file.{kind}", kind, ("en", "fr"), encoding)
    result = file.write([change(segment) for segment in file.segments])
    return result if isinstance(source, bytes) else result.decode()


def prose(source, kind):
    """Each segment, with [ ] for a pair, @ for an atom and ^ for any other tag."""
    signs = {Role.OPENS: "[", Role.CLOSES: "]", Role.WORD: "@", Role.NUMBER: "@"}
    data = source if isinstance(source, bytes) else source.encode()
    return [
        "".join(p if isinstance(p, str) else signs.get(p.role, "^") for p in segment).strip()
        for segment in File(data, "file", kind, ("en", "fr"), "utf-8-sig").segments
    ]


def each_text(change):
    return lambda segment: merged(change(p) if isinstance(p, str) else p for p in segment)


def replacing(old, new):
    return each_text(lambda text: text.replace(old, new))


def words_of(segments):
    return " ".join(map(text_of, segments)).split()


def markdown(text):
    """Each block, and the spans, code and links in it, in any order."""
    text = re.sub(r"\A---\r?\n(?:.*\n)*?---\r?\n", "", text)
    text, outline = re.sub(r'<a id="[\w-]+"></a>', "", text), []  # which a linked heading gains
    for token in MARKDOWN.parse(text):
        spans = Counter(
            (t.type, t.attrGet("href"), t.attrGet("src"), t.content * (t.type == "code_inline"))
            for t in token.children or ()
            if t.type not in ("text", "softbreak")
        )
        content = token.content if token.type in ("fence", "code_block") else ""
        outline.append((token.type, token.tag, content, spans))
    return outline


def html(text):
    """Each element under its parent, with its attributes and any code, in any order."""
    root = lxml.html.document_fromstring(re.sub(r"^\s*<\?xml.*?>", "", text) + "<p>")
    changing = [
        "alt",
        "title",
        "placeholder",
        "aria-label",
        "value",
        "lang",
        "xml:lang",
        "charset",
        "content",
    ]
    return Counter(
        (
            "/".join(str(parent.tag) for parent in e.iterancestors()),
            e.tag,
            *sorted(item for item in e.attrib.items() if item[0] not in changing),
            e.text_content() * (e.tag in ("code", "pre", "script", "style")),
        )
        for e in root.iter("*")
    )


def json_(text):
    def shape(value):
        if isinstance(value, list):
            return [shape(item) for item in value]
        if isinstance(value, tuple):
            return value[0], shape(value[1])
        return sorted(re.findall(r"\{\s*\w+\s*[,}]", value)) if isinstance(value, str) else value

    return shape(json.loads(text, object_pairs_hook=list))


def po(text):
    catalog = read_po(io.StringIO(text), abort_invalid=True)
    return [(m.id, m.context, m.locations, m.auto_comments, m.user_comments) for m in catalog]


def subtitles(text):
    """Each cue's number and times."""
    return re.findall(r"(?m)^(\d+\n)?(.*-->.*)\n\s*?\S", text.replace("\r\n", "\n"))


def docx_(data):
    """Each paragraph's properties, and every other element but runs and their text."""
    body = docx.Document(io.BytesIO(data)).element
    remade = {W + name for name in ("r", "t", "rPr", "proofErr", "lastRenderedPageBreak", "tab")}
    remade |= {W + "softHyphen", W + "noBreakHyphen"}
    elements = (
        e
        for e in body.iter("*")
        if not remade.intersection(
            [
                e.tag,
                e.getparent().tag
                if e.getparent() is not None and e.getparent().tag == W + "rPr"
                else "",
            ]
        )
    )
    properties = [etree.tostring(e) for e in body.iter(W + "pPr")]
    return sorted(properties), Counter((e.tag, *sorted(e.attrib.items())) for e in elements)


def outline(data, kind):
    read = {"markdown": markdown, "html": html, "json": json_, "po": po}.get(kind, subtitles)
    return docx_(data) if kind == "docx" else read(data.decode("utf-8-sig"))
