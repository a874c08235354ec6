"""HTML. The text between tags is replaced where it stands, so all else keeps its bytes."""

import re
from collections.abc import Iterator
from html import escape, unescape
from html.parser import HTMLParser
from itertools import pairwise
from typing import NamedTuple

from nmt_gru.errors import NmtGruError
from nmt_gru.formats.base import Job, Lines, paired, spliced, written
from nmt_gru.text.languages import base_language, language_tag
from nmt_gru.text.segment import Role, Tag, merged


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


CODE = _names("code kbd samp tt var math")
INLINE = CODE | _names(
    "a abbr acronym b bdi bdo big cite data del dfn em font i ins mark nobr q s small span strike "
    "strong sub sup svg time u"
)
_NOT_PROSE = CODE | _names("script style pre textarea svg xmp listing plaintext")
_LONE = {"br": Role.BREAK, "wbr": Role.ANCHOR, "img": Role.SIGN, "input": Role.SIGN}
_VOID = _names("area base br col embed hr img input link meta param source track wbr")
# An element whose end tag may be left out, and the start tags that end it.
_ENDED_BY = {
    "p": _names(
        "address article aside blockquote dd details div dl dt fieldset figure footer form h1 h2 "
        "h3 h4 h5 h6 header hr li main nav ol p pre section table td th tr ul"
    ),
    "li": _names("li"),
    "option": _names("option optgroup"),
    "tr": _names("tr"),
    "head": _names("body"),
    **dict.fromkeys(("dt", "dd"), _names("dt dd")),
    **dict.fromkeys(("td", "th"), _names("td th tr")),
}
_SHOWN = _names("alt title placeholder aria-label")
_ATTRIBUTE = re.compile(r"""(?<=[\s"'/])([^\s"'/>=]++)\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s>]++)""")
_SPACES = re.compile(r"[ \t\r\n\f]+")
_TEMPLATE = re.compile(r"(\{\{[^\n]{0,300}?\}\}|\{%[^\n]{0,300}?%\}|\{#[^\n]{0,300}?#\})")
_CHARSET = re.compile(
    r"""(?i)(<(?:meta\b[^<>]*?\bcharset|\?xml[^<>]*?\bencoding)\s*=\s*["']?)([\w-]+)"""
)
_BLANK = " \t\r\n\f"

Run = list[tuple[Role | None, str]]  # the source of each tag and text; a text has no role


class Unfinished(NmtGruError):
    """The text ends inside a tag."""


class Token(NamedTuple):
    kind: str  # start, end, lone, text or other
    start: int
    name: str = ""
    attributes: dict[str, str | None] = {}  # noqa: RUF012


class Tokenizer(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.tokens: list[Token] = []
        self.line_starts = [0, *(match.end() for match in re.finditer("\n", text))]

    def add(self, kind: str, name: str = "", attributes: list | None = None) -> None:
        line, column = self.getpos()
        if kind != "text" or not self.tokens or self.tokens[-1].kind != "text":
            start = self.line_starts[line - 1] + column
            self.tokens.append(Token(kind, start, name, dict(reversed(attributes or []))))

    def handle_starttag(self, tag: str, attrs: list) -> None:
        self.add("lone" if tag in _VOID else "start", tag, attrs)

    def handle_startendtag(self, tag: str, attrs: list) -> None:
        self.add("lone", tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self.add("end", tag)

    def handle_data(self, data: str) -> None:
        self.add("text")

    def handle_comment(self, data: str) -> None:
        self.add("other")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]


def _tokens(text: str, job: Job, line: int) -> Iterator[tuple[Token, str]]:
    """Each with its source."""
    parser = Tokenizer(text)
    try:
        parser.feed(text)  # `close` would retry from every "<" of an unfinished tag
    except AssertionError:  # which is how it refuses "<![x"
        raise Unfinished(job.error(line + parser.getpos()[0] - 1, "a <![ is malformed.")) from None
    if parser.rawdata:
        if re.match(r"<[a-zA-Z!/?]", parser.rawdata) and not parser.cdata_elem:
            problem = "a tag or a comment is never closed."
            raise Unfinished(job.error(line + parser.getpos()[0] - 1, problem))
        parser.add("text")
    tokens = [Token("other", 0), *parser.tokens, Token("other", len(text))]
    for token, following in pairwise(tokens):
        if raw := text[token.start : following.start]:
            yield token, raw


def convert(text: str, job: Job) -> str:
    # The output is UTF-8. A page that names no encoding, and needed none, must still need none.
    is_page = re.search(r"(?i)<(?:html|head)[\s>]", text)
    in_ascii = bool(is_page and text.isascii() and not _CHARSET.search(text))
    return Page(job, in_ascii=in_ascii).convert(text)


class Element(NamedTuple):
    name: str
    is_kept: bool  # whether its text stays as it is


class Page:
    """Collects each block's text and inline tags in a run, and translates the run at its end."""

    def __init__(self, job: Job, first_line: int = 1, in_ascii: bool = False) -> None:
        self.job, self.first_line, self.in_ascii = job, first_line, in_ascii
        self.open = [Element("", False)]
        self.out: list[str] = []
        self.run: Run = []
        self.place = ""

    def convert(self, text: str) -> str:
        lines = Lines(text)
        for token, raw in _tokens(text, self.job, self.first_line):
            self.take(token, raw, self.first_line - 1 + lines(token.start))
        self.flush()
        return "".join(self.out)

    def take(self, token: Token, raw: str, line: int) -> None:
        was_kept, name = self.follow(token, line), token.name
        if token.kind == "other" or name == "meta":
            raw = _CHARSET.sub(
                lambda m: m[0] if m[2].lower() == "utf-8" else m[1] + "utf-8", raw, 1
            )
        if token.kind in ("start", "lone"):
            raw = self.start_tag(token, raw, f"line {line}", was_kept)
        if name and name not in INLINE and name not in _LONE and not self.in_atom(was_kept):
            self.flush()
            self.out.append(raw)
        elif self.is_kept(token, was_kept):
            joins = was_kept and self.run and self.run[-1][0] is Role.WORD
            self.run.append((Role.WORD, self.run.pop()[1] + raw if joins else raw))
        elif token.kind == "text":
            self.place = self.place or (f"line {line}" if raw.strip() else "")
            self.run.append((None, raw))
        else:
            role = {"start": Role.OPENS, "end": Role.CLOSES}.get(token.kind)
            self.run.append((_LONE.get(name) or role or Role.ANCHOR, raw))

    def is_kept(self, token: Token, was_kept: bool) -> bool:
        return was_kept if token.kind == "end" else self.open[-1].is_kept

    def in_atom(self, was_kept: bool) -> bool:
        """Whether it is part of a formula or an icon, and so ends no sentence."""
        return was_kept and any(element.name in ("math", "svg") for element in self.open)

    def follow(self, token: Token, line: int) -> bool:
        """Keep the list of open elements. Returns whether the text before the token is kept."""
        stack, names = self.open, [element.name for element in self.open] if token.name else []
        if token.kind in ("start", "lone"):
            while (block := _innermost_block(names)) and token.name in _ENDED_BY.get(
                names[block], ()
            ):
                del stack[block:], names[block:]
        was_kept = stack[-1].is_kept
        if token.kind == "start":
            if token.name in INLINE - CODE and names[-3:] == [token.name] * 3 and not was_kept:
                stack.pop()  # browsers, too, remember only three unclosed tags of a kind
            stack.append(Element(token.name, self.keeps(token, was_kept)))
            self.job.check_depth(len(stack) - 1, line)
        elif token.kind == "end" and token.name in names:
            del stack[len(names) - 1 - names[::-1].index(token.name) :]
        return was_kept

    def keeps(self, token: Token, inherited: bool, attributes: bool = False) -> bool:
        stated = token.attributes.get("translate", "inherit")
        language = token.attributes.get("lang") if token.name not in ("html", "body") else None
        if (stated or "yes").lower() == "no" or "notranslate" in (
            token.attributes.get("class") or ""
        ).split():
            return True
        if token.name in _NOT_PROSE and not attributes:
            return True
        if language and base_language(language) != base_language(self.job.src):
            return True
        return inherited and (stated or "yes").lower() != "yes"

    def start_tag(self, token: Token, raw: str, place: str, inherited: bool = False) -> str:
        """With its visible attributes translated, and its language changed."""
        if self.keeps(token, inherited, attributes=True) or token.name in ("link", "style"):
            return raw
        is_button = (token.attributes.get("type") or "").lower() in ("submit", "button", "reset")
        is_label = token.name == "input" and is_button and "name" not in token.attributes

        def changes() -> Iterator[tuple[int, int, str]]:
            for match in _ATTRIBUTE.finditer(raw):
                name, quote = match[1].lower(), match[2][0] if match[2][0] in "\"'" else ""
                old = new = match[2].strip(quote)
                if name in ("lang", "xml:lang") and token.name not in _NOT_PROSE:
                    new = language_tag(self.job.tgt)
                elif name in _SHOWN or (name == "value" and is_label):
                    new = self.translated([(None, old)], place, quote or '"')
                if new != old:
                    yield *match.span(2), (quote or '"') + new + (quote or '"')

        return spliced(raw, changes())

    def flush(self) -> None:
        self.out += (self.translated(run, self.place) for run in _sentences(self.run))
        self.run, self.place = [], ""

    def translated(self, run: Run, place: str, quote: str = "") -> str:
        source = "".join(raw for _, raw in run)
        segment = paired(
            merged(part for item in _with_signs(run) for part in _parts(*item)), tag_name
        )
        if (translation := self.job.translate(segment, place)) == segment:
            return source

        def escaped(text: str) -> str:
            text = escape(text, quote=False).replace("\xa0", "&nbsp;")
            text = text.replace(quote, escape(quote)) if quote else text
            return text.encode("ascii", "xmlcharrefreplace").decode() if self.in_ascii else text

        indent, end = (
            source[: len(source) - len(source.lstrip(_BLANK))],
            source[len(source.rstrip(_BLANK)) :],
        )
        return indent + written(translation, escaped).strip(_BLANK) + end


def tag_name(tag: Tag) -> str:
    return re.split(r"[\s>]", tag.markup.lstrip("</"), maxsplit=1)[0].lower()


def _innermost_block(names: list[str]) -> int:
    return next((at for at in range(len(names) - 1, 0, -1) if names[at] not in INLINE), 0)


def _parts(role: Role | None, raw: str) -> Iterator[str | Tag]:
    if role:
        yield Tag(role, raw)
        return
    for index, piece in enumerate(_TEMPLATE.split(raw)):
        if index % 2:
            yield Tag(Role.WORD if piece.startswith("{{") else Role.BREAK, piece)
        else:
            yield _SPACES.sub(" ", unescape(piece))


def _with_signs(run: Run) -> Run:
    """An icon, an exponent or a footnote's number is one sign, and no word of the sentence."""
    result: Run = []
    start = None
    for role, raw in run:
        result.append((Role.SIGN if raw[:4].lower() == "<svg" and role else role, raw))
        if role is Role.OPENS and re.match(r"(?i)<su[bp]\b", raw):
            start = len(result) - 1
        elif role is Role.CLOSES and re.match(r"(?i)</su[bp]\b", raw) and start is not None:
            text = "".join(unescape(raw) for role, raw in result[start:] if not role)
            if not re.search(r"[^\W\d]{4}", text):
                result[start:] = [(Role.SIGN, "".join(raw for _, raw in result[start:]))]
            start = None
    return result


def _sentences(run: Run) -> list[Run]:
    """A run is one segment, but for a menu: links with no word between them, or labels in
    spans that touch."""
    runs: list[Run] = [[]]
    closed, spaced = "", False  # the last end tag, if no word has come since
    for (role, raw), (_, following) in pairwise((*run, (None, ""))):
        name = tag_name(Tag(role, raw)) if role else ""
        if (
            role is Role.OPENS
            and name == closed
            and (name == "a" or (not spaced and following[:1].isupper()))
        ):
            runs.append([])
        runs[-1].append((role, raw))
        if role is Role.CLOSES and name in ("a", "span") and closed != "a":
            closed, spaced = name, False
        elif role is Role.WORD or role is Role.OPENS or (not role and raw.strip(" \t\r\n|·")):
            closed = ""
        spaced |= not role
    return runs
