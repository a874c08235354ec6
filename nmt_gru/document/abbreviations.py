"""English and French abbreviations that the sentence splitter, or the model, would misread."""

import re
from collections.abc import Iterator
from itertools import pairwise

from nmt_gru.text.languages import base_language
from nmt_gru.text.lexicon import Lexicon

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
_OTHERS += " tsp ver vol vs av bd chap"
_ANY = re.compile(rf"(?i)\b(?:{'|'.join((*_IN_FULL, *_OTHERS.split()))})\. $")
_FEMININE = "(?:[lnstv]?e|euse|t?rice|ère|ive)"
_FRENCH = re.compile(
    r"\b[Ee]nv\.(?= [0-9])|\b(?P<century>[IVX]{1,5})(?=(?:e|ème|ᵉ) (?:siècle|arrondissement))"
    r"|(?<=[0-9])\s?(?P<magnitude>M|Mds?)(?P<sign>[€$£])"
    rf"|(?<=[a-zé])(?P<inclusive>(?:·[a-zèé]{{1,6}})+|\.{_FEMININE}\.s)\b"
)
_BRACKETED_FEMININE = re.compile(rf"\b([^\W\d_]{{2,}})\(({_FEMININE})(s?)\)")
_CALLS = ("alert", "log")  # log(e) is code, though "loge" is a word
_FRENCH_MAGNITUDES = {"M": " millions", "Md": " milliards", "Mds": " milliards"}
_FRENCH_CURRENCIES = {"€": " d'euros", "$": " de dollars", "£": " de livres"}
_ROMAN = {"I": 1, "V": 5, "X": 10}


def abbreviations(text: str, src: str) -> Iterator[tuple[int, int, str]]:
    """Those that have only one reading, spelt out."""
    for match in _FRENCH.finditer(text) if base_language(src) == "fr" else ():
        yield *match.span(), _french_in_full(match)
    for match in _SPELT_OUT.finditer(text) if base_language(src) == "en" else ():
        word = _IN_FULL[match[1].lower()]
        if not (word in ("appointment", "department") and text[match.end() + 1].isupper()):
            cased = word.upper() if match[1].isupper() else match[1][0] + word[1:]
            yield match.start(), match.end(), cased


def bracketed_feminines(text: str, src: str, lexicon: Lexicon) -> Iterator[tuple[int, int, str]]:
    """`connecté(e)` is read as `connecté`, since a model would copy the brackets."""
    for match in _BRACKETED_FEMININE.finditer(text) if base_language(src) == "fr" else ():
        word, ending, plural = match.groups()
        feminine = re.sub("(?i)er$", "èr", word) + "e"
        if (
            len(ending) > 1
            or word[-1] == "é"
            or (word not in _CALLS and lexicon.usual_case(feminine))
        ):
            yield *match.span(), word + plural * (word[-1] not in "sx")


def _french_in_full(match: re.Match[str]) -> str:
    if match["inclusive"]:  # étudiant·e·s, or étudiant.e.s
        return "s" * match[0].endswith("s")
    if match["century"]:
        values = [_ROMAN[letter] for letter in match["century"]]
        return str(sum(-a if a < b else a for a, b in pairwise((*values, 0))))
    if match["magnitude"]:
        return _FRENCH_MAGNITUDES[match["magnitude"]] + _FRENCH_CURRENCIES[match["sign"]]
    return match[0][0] + "nviron"


def goes_on_after(text: str, at: int) -> bool:
    """Whether what looks like a new sentence, at `at`, only follows an abbreviation."""
    return not text[at].isupper() and bool(_ANY.search(text, max(0, at - 10), at))
