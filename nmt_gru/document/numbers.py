"""Long numbers: every digit is kept, and the separators follow the target language."""

import re
from functools import cache

from nmt_gru.document.spans import Found, Span
from nmt_gru.text.languages import base_language
from nmt_gru.text.lexicon import Lexicon
from nmt_gru.text.placeholders import LONG_NUMBER, Kind

_SPACES = " \xa0\u2009\u202f"
_SIGN = "[¢£¤¥\u20a0-\u20c0]"
_PRICE = re.compile(
    rf"({_SIGN}[{_SPACES}]?)?(?<![0-9.,])([0-9]++(?:[.,][0-9]++|[{_SPACES}][0-9]{{3}}\b){{0,9}}+)"
    rf"(?(1)|([{_SPACES}]?{_SIGN}))"
)
# After these, 3.11 is a label and not a quantity: "version 3.11", "with Python 3.11".
_LABELLED = re.compile(
    r"(?:\b(?i:version|release|section|chapter|article|figure|table|paragraph|point)|\w [A-Z][a-z]+"
    r"|§) $"
)


def numbers(text: str, src: str, tgt: str) -> Found:
    for match in LONG_NUMBER.finditer(text):
        label = _LABELLED.search(text, max(0, match.start() - 30), match.start())
        yield *match.span(), Span(localized(match[0], src, tgt, bool(label)), Kind.NUMBER)


def prices(text: str, src: str, tgt: str, lexicon: Lexicon) -> Found:
    """An amount stays with its currency sign, if the model does not know the sign."""
    for match in () if text.isascii() else _PRICE.finditer(text):
        if (match[1] or match[3]).strip() not in lexicon.alphabet:
            price = (match[1] or "") + localized(match[2], src, tgt) + (match[3] or "")
            yield match.start(), match.end(), Span(price, Kind.NUMBER)


def localized(number: str, src: str, tgt: str, label: bool = False) -> str:
    """`1,300.5` in French is `1 300,5`. A date, a time or an unknown form stays as it is."""
    if number.isdigit() or not (_separators(src) and _separators(tgt)):
        return number
    if re.fullmatch(r"[^-]+-[^-]+", number):  # a range
        return "-".join(localized(end, src, tgt, label) for end in number.split("-"))
    (group, point), (new_group, new_point) = _separators(src), _separators(tgt)
    groups = f"[{group}{_SPACES}]"
    whole = rf"[1-9][0-9]{{0,2}}(?:{groups}[0-9]{{2}})*(?:{groups}[0-9]{{3}})+|[0-9]+"
    match = re.fullmatch(rf"({whole})(?:[{point}]([0-9]+))?", number)
    if not match or (label and match[1].isdigit()):
        return number
    return re.sub(groups, new_group, match[1]) + (new_point + match[2] if match[2] else "")


@cache
def _separators(language: str) -> tuple[str, ...]:
    """Between thousands and before decimals, or nothing for a language that CLDR does not know."""
    from babel import Locale, UnknownLocaleError
    from babel.numbers import get_decimal_symbol, get_group_symbol

    for code in (language, base_language(language)):
        try:
            locale = Locale.parse(code, sep="-")
        except (UnknownLocaleError, ValueError):
            continue
        return get_group_symbol(locale), get_decimal_symbol(locale)
    return ()
