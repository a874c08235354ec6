"""HTML as tags and text, each with its source. Template code is hidden from the parser."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser
from itertools import pairwise
from typing import NamedTuple

from nmt_gru.errors import NmtGruError
from nmt_gru.formats.base import Job

_VOID_NAMES = "area base br col embed hr img input link meta param source track wbr"
VOID = frozenset(_VOID_NAMES.split())
# Of Jinja and its kin, PHP and ERB. No pattern reads past its next opening, so time is linear.
TEMPLATE = re.compile(
    r"(\{\{(?:(?!\{\{|</).)*?\}\}+|\{%(?:(?!\{%|</).)*?%\}|\{#(?:(?!\{#|</).)*?#\}"
    r"|<\?(?:php|=).*?(?:\?>|\Z)|<%(?:(?!<%).)*?%>)",
    re.DOTALL,
)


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
        self.add("lone" if tag in VOID else "start", tag, attrs)

    def handle_startendtag(self, tag: str, attrs: list) -> None:
        self.add("lone", tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self.add("end", tag)

    def handle_data(self, data: str) -> None:
        self.add("text")

    def handle_comment(self, data: str) -> None:
        self.add("other")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]


def without_templates(text: str) -> str:
    """Of the same length, and with the same lines."""
    return TEMPLATE.sub(lambda match: re.sub(".", "_", match[0]), text)


def tokens_of(text: str, job: Job, line: int) -> Iterator[tuple[Token, str]]:
    """Each with its source."""
    parser = Tokenizer(text)
    try:
        parser.feed(
            without_templates(text)
        )  # `close` would retry from every "<" of an unfinished tag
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
