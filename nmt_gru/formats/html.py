"""HTML. The text between tags is replaced where it stands, so all else keeps its bytes."""

import re
from collections.abc import Iterator
from html import escape, unescape
from itertools import pairwise

from nmt_gru.formats.base import Job, Lines, paired, spliced, tag_name, written
from nmt_gru.formats.html_elements import ICON, NOT_PROSE, Elements
from nmt_gru.formats.html_tokens import TEMPLATE, Token, tokens_of, without_templates
from nmt_gru.text.languages import language_tag
from nmt_gru.text.segment import Role, Tag, merged

_LONE = {"br": Role.BREAK, "wbr": Role.ANCHOR, "img": Role.SIGN, "input": Role.SIGN}
_SHOWN = ("alt", "title", "placeholder", "aria-label", "label")
_EXPRESSION = re.compile(r"\{\{(?![#/^]|else)|<[?%]=|<\?php\s+echo|\{%-?\s*(?:trans|url)\b")
_ATTRIBUTE = re.compile(r"""(?<=[\s"'/])([^\s"'/>=]++)\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s>]++)""")
_SPACES = re.compile(r"[ \t\r\n\f]+")
_CHARSET = re.compile(
    r"""(?i)(<(?:meta\b[^<>]*?\bcharset|\?xml[^<>]*?\bencoding)\s*=\s*["']?)([\w-]+)"""
)
_BLANK = " \t\r\n\f"

Run = list[tuple[Role | None, str]]  # the source of each tag and text; a text has no role


def convert(text: str, job: Job) -> str:
    # The output is UTF-8. A page that names no encoding, and needed none, must still need none.
    is_page = re.search(r"(?i)<(?:html|head)[\s>]", text)
    in_ascii = bool(is_page and text.isascii() and not _CHARSET.search(text))
    return Page(job, in_ascii=in_ascii).convert(text)


class Page:
    """Collects each block's text and inline tags in a run, and translates the run at its end."""

    def __init__(self, job: Job, in_ascii: bool = False) -> None:
        self.job, self.in_ascii, self.elements = job, in_ascii, Elements(job)
        self.out: list[str] = []
        self.run: Run = []
        self.kept: list[str] = []  # the source of an atom that has not ended yet
        self.place = ""  # of the run's first word

    def convert(self, text: str, first_line: int = 1) -> str:
        """Elements that `text` leaves open stay so for the next."""
        lines, self.out = Lines(text), []
        for token, raw in tokens_of(text, self.job, first_line):
            line = first_line - 1 + lines(token.start)
            if token.kind == "other" or token.name == "meta":
                raw = _CHARSET.sub(lambda m: m[1] + (m[2] if m[2] == "UTF-8" else "utf-8"), raw, 1)
            if token.name:
                self.take_tag(token, raw, line)
            elif self.elements.is_kept:
                self.kept.append(raw)
            elif token.kind == "text":
                self.take_text(raw, line)
            else:
                self.add(Role.ANCHOR, raw)
        self.flush()
        return "".join(self.out)

    def take_tag(self, token: Token, raw: str, line: int) -> None:
        if token.kind == "end":
            element, role = self.elements.end(token), Role.CLOSES
        else:
            self.elements.end_implied(token)
            raw = self.start_tag(token, raw, f"line {line}")
            element = self.elements.start(token, self.in_sentence(), line)
            role = Role.OPENS if token.kind == "start" else Role.ANCHOR
        if not (element.is_inline or token.name in _LONE):
            self.flush(raw)
        elif element.is_kept and (self.elements.is_kept or token.kind == "end"):
            self.kept.append(raw)
        else:
            self.add(_LONE.get(token.name, role), raw)

    def take_text(self, raw: str, line: int) -> None:
        """A template's expression is a word. Its statements, such as `if`, end the run."""
        for index, piece in enumerate(TEMPLATE.split(raw)):
            if index % 2 and not _EXPRESSION.match(piece):
                self.flush(piece)
            elif piece:
                self.place = self.place or (f"line {line}" if piece.strip() else "")
                self.add(None, piece)

    def in_sentence(self) -> bool:
        role, raw = self.run[-1] if self.run else (None, "")
        return not role and raw.rstrip()[-1:].isalnum()

    def add(self, role: Role | None, raw: str) -> None:
        if self.kept:
            is_picture = self.kept[0][:4].lower() == "<svg" or ICON.search(self.kept[0])
            self.run.append((Role.SIGN if is_picture else Role.WORD, "".join(self.kept)))
            self.kept = []
        self.run += [(role, raw)] if raw else []

    def flush(self, following: str = "") -> None:
        self.add(None, "")
        self.out += (*(self.translated(run, self.place) for run in _items(self.run)), following)
        self.run, self.place = [], ""

    def start_tag(self, token: Token, raw: str, place: str) -> str:
        """With its visible attributes translated, and its language changed."""
        if self.elements.keeps(token) or token.name in ("link", "style"):
            return raw
        is_button = (token.attributes.get("type") or "").lower() in ("submit", "button", "reset")
        is_label = token.name == "input" and is_button and "name" not in token.attributes

        def changes() -> Iterator[tuple[int, int, str]]:
            for match in _ATTRIBUTE.finditer(without_templates(raw)):
                name, quote = match[1].lower(), match[2][0] if match[2][0] in "\"'" else ""
                old = new = raw[slice(*match.span(2))].strip(quote)
                if name in ("lang", "xml:lang") and old[:1].isalpha():
                    new = old if token.name in NOT_PROSE else language_tag(self.job.tgt)
                elif name in _SHOWN or (name == "value" and is_label):
                    new = self.translated([(None, old)], place, quote or '"')
                if new != old:
                    yield *match.span(2), (quote or '"') + new + (quote or '"')

        return spliced(raw, changes())

    def translated(self, run: Run, place: str, quote: str = "") -> str:
        source = "".join(raw for _, raw in run)
        segment = paired(
            merged(part for item in _with_signs(run) for part in _parts(*item)),
            lambda tag: tag_name(tag.markup),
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


def _parts(role: Role | None, raw: str) -> Iterator[str | Tag]:
    if role:
        yield Tag(role, raw)
        return
    for index, piece in enumerate(TEMPLATE.split(raw)):
        yield Tag(Role.WORD, piece) if index % 2 else _SPACES.sub(" ", unescape(piece))


def _with_signs(run: Run) -> Run:
    """An empty element, an exponent or a footnote's number is a sign, and no word."""
    result: Run = []
    start = None
    for role, raw in run:
        if role is Role.CLOSES and result and result[-1][0] is Role.OPENS and start is None:
            role, raw = Role.SIGN, result.pop()[1] + raw
        result.append((role, raw))
        if role is Role.OPENS and tag_name(raw) in ("sup", "sub"):
            start = len(result) - 1
        elif role is Role.CLOSES and tag_name(raw) in ("sup", "sub") and start is not None:
            text = "".join(unescape(raw) for role, raw in result[start:] if not role)
            if not re.search(r"[^\W\d]{4}", text):
                result[start:] = [(Role.SIGN, "".join(raw for _, raw in result[start:]))]
            start = None
    return result


def _items(run: Run) -> list[Run]:
    """A run is one segment, but a menu is several: links with no word between them, or spans that
    touch where the second has a capital."""
    runs: list[Run] = [[]]
    closed, text = "", ""  # the last text, and any element that has ended since its last word
    for (role, raw), (_, following) in pairwise((*run, (None, ""))):
        name = tag_name(raw) if role else ""
        touches = text[-1:].isalnum() and following[:1].isupper()
        if role is Role.OPENS and name == closed and (name == "a" or touches):
            runs.append([])
        runs[-1].append((role, raw))
        if role is Role.CLOSES and name in ("a", "span") and closed != "a":
            closed = name
        elif role in (Role.WORD, Role.OPENS) or (not role and raw.strip(_BLANK + "|·")):
            closed = ""
        text = text if role else raw
    return runs
