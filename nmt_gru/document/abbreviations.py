"""English abbreviations whose point the sentence splitter, or the model, takes for a full stop."""

import re
from collections.abc import Iterator

from nmt_gru.text.languages import base_language

_IN_FULL = {
    "approx": "approximately",
    "appt": "appointment",
    "avg": "average",
    "dept": "department",
    "esp": "especially",
    "excl": "excluding",
    "incl": "including",
    "qty": "quantity",
}
_SPELT_OUT = re.compile(rf"(?i)(?<![\w./-])({'|'.join(_IN_FULL)})\.(?= \S)")
_OTHERS = "apt art ca cf ch est etc ext fig hr hrs lb lbs max min mins no oz p pp ref sec tbsp tel"
_OTHERS += " tsp ver vol vs"
_ANY = re.compile(rf"(?i)\b(?:{'|'.join((*_IN_FULL, *_OTHERS.split()))})\. $")


def abbreviations(text: str, src: str) -> Iterator[tuple[int, int, str]]:
    """Those that have only one reading, spelt out."""
    for match in _SPELT_OUT.finditer(text) if base_language(src) == "en" else ():
        word = _IN_FULL[match[1].lower()]
        if not (word in ("appointment", "department") and text[match.end() + 1].isupper()):
            cased = word.upper() if match[1].isupper() else match[1][0] + word[1:]
            yield match.start(), match.end(), cased


def goes_on_after(text: str, at: int) -> bool:
    """Whether what looks like a new sentence, at `at`, only follows an abbreviation."""
    return not text[at].isupper() and bool(_ANY.search(text, max(0, at - 10), at))
