"""Which HTML elements are open, and whether the text in them is prose."""

import re
from typing import NamedTuple

from nmt_gru.formats.base import Job
from nmt_gru.formats.html_tokens import Token
from nmt_gru.text.languages import base_language


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


CODE = _names("code kbd samp tt var math")
INLINE = CODE | _names(
    "a abbr acronym b bdi bdo big cite data del dfn em font i ins mark nobr q s small span strike "
    "strong sub sup svg time u"
)
NOT_PROSE = CODE | _names("script style pre textarea svg xmp listing plaintext")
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
# In a font of icons, a word is a picture.
ICON = re.compile(r"material-(?:icons|symbols)")


class Element(NamedTuple):
    name: str
    is_kept: bool  # whether its text stays as it is
    is_inline: bool = False  # whether it stands within a sentence


class Elements:
    def __init__(self, job: Job) -> None:
        self.job, self.open = job, [Element("", False)]

    @property
    def is_kept(self) -> bool:
        return self.open[-1].is_kept

    def end_implied(self, token: Token) -> None:
        """End what a start tag ends by itself, as `<li>` ends the last one."""
        while True:
            block = max(at for at, element in enumerate(self.open) if not element.is_inline)
            if token.name not in _ENDED_BY.get(self.open[block].name, ()):
                return
            del self.open[block:]

    def start(self, token: Token, in_sentence: bool, line: int) -> Element:
        name, names = token.name, [element.name for element in self.open]
        # A button, a label or a custom element may be either.
        is_either = name in ("button", "label") or "-" in name or ":" in name
        is_inline = (
            name in INLINE or (is_either and in_sentence) or "math" in names or "svg" in names
        )
        element = Element(name, name in NOT_PROSE or self.keeps(token), is_inline)
        if token.kind == "start":
            if name in INLINE and names[-3:] == [name] * 3 and not self.is_kept:
                self.open.pop()  # browsers, too, remember only three unclosed tags of a kind
            self.open.append(element)
            self.job.check_depth(len(self.open) - 1, line)
        return element

    def end(self, token: Token) -> Element:
        for at in range(len(self.open) - 1, 0, -1):
            if (element := self.open[at]).name == token.name:
                del self.open[at:]
                return element
        return Element(token.name, self.is_kept, token.name in INLINE)

    def keeps(self, token: Token) -> bool:
        """Whether its attributes, or those of an element around it, forbid translating it."""
        values = {name: (value or "").lower() for name, value in token.attributes.items()}
        classes, stated = values.get("class", ""), values.get("translate")
        if stated == "no" or "notranslate" in classes.split() or ICON.search(classes):
            return True
        language = values.get("lang", "") if token.name not in ("html", "body") else ""
        if language[:1].isalpha() and base_language(language) != base_language(self.job.src):
            return True
        return self.is_kept and stated not in ("yes", "")
