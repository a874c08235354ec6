"""Numbers and amounts: every digit is kept, and the separators follow the target language."""

import re
from collections.abc import Iterator
from functools import cache

from nmt_gru.document.spans import Found, Span
from nmt_gru.text.lexicon import Lexicon
from nmt_gru.text.placeholders import NUMBER, Kind, is_long
from nmt_gru.text.quantities import Quantity, quantities_in_digits
from nmt_gru.text.units import CURRENCIES, fold, locale_of, magnitude_name, spellings, unit_name

_SPACES = " \xa0\u2009\u202f"
_DIGIT = re.compile("[0-9]")
_CLOCK = re.compile(
    r"(?i)(?<![\w.,:])[0-9]{1,2}(?:[:.][0-5][0-9]){0,2}\s?(?:[ap]m\b|[ap]\.m\b(\.(?=\s*(\w*)))?)"
)
_SIGNED = re.compile(
    r"(?<![\w.,])(?:(?:[0-9]++ ?)?[¼-¾⅐-⅞]|[0-9]++(?: [*×] [0-9]++)++(?![.,][0-9])"
    r"|[0-9]++(?:['’][0-9]++)?(?P<inches>[\"”″]))"
)
_TELEPHONE = re.compile(
    r"(?<![\w.,])(?:\+[0-9]{1,3}|0[0-9]{1,4})(?: [0-9]{1,8}){2,6}\b(?![.,][0-9])"
)
# After these, 3.11 is a label and not a quantity: "version 3.11", "sections 4.2 and 4.3".
_LABEL = re.compile(
    r"(?i)(?:\b(?:version|release|build|section|subsection|chapter|article|clause|paragraph|point"
    r"|rule|item|step|part|figure|table|annex|appendix|exercise|output|page|fig\.|no\.|v\.?"
    r"|chapitre|paragraphe|étape|partie|tableau|annexe|exercice)s?|§)"
    r" ?(?:[0-9.]+(?:,| and| or| to) )*$"
)
_HOUR = re.compile(r"(?i)\b(?:at|until|till|before|after) [012]?[0-9]\.[0-5][0-9]$")
_SHORT_MAGNITUDE = re.compile(r"(?i)(?<=[0-9])\s?([kmg]|mn|bn?|tn|mds?|mrd)\b")
_WORD_BEFORE = re.compile(r"(\w )?([^\W\d_]+) $")
_COUNTED = re.compile(r" (?:time|point|second|minute|hour|day|week|month|year|star|people)s?\b")


def numbers(text: str, src: str, tgt: str, lexicon: Lexicon) -> Found:
    """Those that get a placeholder at once."""
    for quantity in quantities_in_digits(text, src):
        number = NUMBER.search(text, quantity.start, quantity.end)
        if number and is_long(number[0]):
            label = not (quantity.unit or quantity.power) and _is_label(number, lexicon)
            yield *number.span(), Span(localized(number[0], src, tgt, label), Kind.NUMBER)


def _is_label(number: re.Match[str], lexicon: Lexicon) -> bool:
    """Whether it names a version, a section or a time of day, and so keeps its point."""
    text, (start, end) = number.string, number.span()
    near = max(0, start - 40)
    if number[0].isdigit() or _COUNTED.match(text, end):
        return False
    if _LABEL.search(text, near, start) or _HOUR.search(text, near, end):
        return True
    before = _WORD_BEFORE.search(text, near, start)
    if not before or before[2].islower():
        return False
    # "Python 3.11" may begin a sentence, but so may "About 2.5".
    return bool(before[1]) or not lexicon.usual_case(before[2]).islower()


def times_and_telephones(text: str, lexicon: Lexicon) -> Found:
    """Each is one span, so that no part of it can be dropped or moved."""
    if not _DIGIT.search(text):
        return
    for match in sorted((*_CLOCK.finditer(text), *_TELEPHONE.finditer(text)), key=re.Match.span):
        end = match.end()
        if match.re is _CLOCK and match[1]:  # the last point of "p.m." may also end the sentence
            usual = lexicon.usual_case(match[2])
            end -= not text[end : end + 2].strip() or (match[2].istitle() and usual.islower())
        yield match.start(), end, Span(text[match.start() : end], Kind.NUMBER)


def signed_figures(text: str) -> Found:
    """Figures with a sign that a model would drop or move: 2½, 2 * 3, and the inches of 6'2"."""
    quoted = re.search(r"(?<![0-9])[\"“]", text)  # after that, 27" may end a quotation
    for match in _SIGNED.finditer(text) if _DIGIT.search(text) or not text.isascii() else ():
        if not (match["inches"] and quoted and quoted.start() < match.start()):
            yield *match.span(), Span(match[0], Kind.NUMBER)


def amounts(
    text: str, src: str, tgt: str, lexicon: Lexicon
) -> Iterator[tuple[int, int, str | Span]]:
    """Amounts that the model could not read: `$2.5bn` is spelt out as `$2.5 billion`, and one with
    a sign that the model has never seen, or with a minus before its sign, is hidden."""
    for quantity in quantities_in_digits(text, src):
        start, end, written = quantity.start, quantity.end, text[quantity.start : quantity.end]
        unseen = not quantity.unit.isascii() and not set(quantity.unit) <= set(lexicon.alphabet)
        minus = re.fullmatch(r"[\s(]?[-−]", text[max(0, start - 2) : start])
        if unseen or (minus and not written[0].isdigit()):
            sign = minus[0][-1] if minus else ""
            yield start - len(sign), end, Span(sign + in_target(quantity, src, tgt), Kind.NUMBER)
        elif quantity.power and (short := _SHORT_MAGNITUDE.search(written)):
            if quantity.power == 3 and quantity.number.isdigit() and _separators(src):
                spelt = _separators(src)[0] + "000"
            else:
                spelt = " " + (magnitude_name(quantity.power, 2, src) or short[1])
            rest = re.sub(r"^(?=\S)", " ", written[short.end() :])  # the € of k€
            yield start, end, written[: short.start()] + spelt + rest


def in_target(quantity: Quantity, src: str, tgt: str, number: str | None = None) -> str:
    """A quantity as the target language writes it, by rule. `number` is its digits, if known."""
    text = number = number or localized(quantity.number, src, tgt)
    plain = re.fullmatch(r"([0-9]{1,3})([.,][0-9]+)?", number)
    count = float(number.replace(",", ".")) if plain else 100  # for the plural
    if quantity.power:
        name = magnitude_name(quantity.power, count, tgt)
        text, count = f"{text} {name}" if name else f"{text}×10^{quantity.power}", 100
    unit = quantity.unit
    is_word = any(word for s, (_, word) in spellings(src).items() if fold(s) == fold(unit))
    if is_word and locale_of(tgt):
        meaning = min(quantity.meanings)  # the currency, of a word that is also a weight
        if quantity.power and meaning in CURRENCIES:
            unit = CURRENCIES[meaning]  # which needs no grammar, as "millions de dollars" does
        else:
            return f"{text} {unit_name(meaning, count, tgt)}"
    if locale_of(tgt) and _is_local_symbol_of_bytes(quantity, src, tgt):
        unit = unit_name(min(quantity.meanings), count, tgt, "short")
    locale = locale_of(tgt) if unit and quantity.meanings & set(CURRENCIES) else None
    if locale and locale.currency_formats["standard"].pattern.startswith("¤"):
        return unit + " " * unit.isalpha() + text
    return f"{text} {unit}".strip()


def _is_local_symbol_of_bytes(quantity: Quantity, src: str, tgt: str) -> bool:
    """French Go is GB in English. Other local symbols, as pi for feet, have other meanings too."""
    forms = {quantity.unit, quantity.unit.lower()}
    digital = any(meaning.startswith("digital-") for meaning in quantity.meanings)
    return digital and bool(forms & spellings(src).keys()) and not forms & spellings(tgt).keys()


def localized(number: str, src: str, tgt: str, label: bool = False) -> str:
    """`1,300.5` in French is `1 300,5`. A date, a time or an unknown form stays as it is."""
    if number.isdigit() or not (_separators(src) and _separators(tgt)):
        return number
    if re.fullmatch(r"[^-e]+-[^-]+", number):  # a range
        return "-".join(localized(end, src, tgt, label) for end in number.split("-"))
    if rating := re.fullmatch(r"([0-9]{1,2}[.,][0-9]{1,2})(/(?:5|10|20|100))", number):
        return localized(rating[1], src, tgt, label) + rating[2]
    (group, point), (new_group, new_point) = _separators(src), _separators(tgt)
    # Where the comma is the decimal sign, many write 1.300 for 1 300. English would read 1.3.
    if (
        point == ","
        and not label
        and re.fullmatch(r"[1-9][0-9]{0,2}(?:\.[0-9]{3}){1,2}(?:,[0-9]+)?", number)
    ):
        group = "."
    groups = f"[{group}{_SPACES}]"
    whole = rf"[1-9][0-9]{{0,2}}(?:{groups}[0-9]{{2}})*(?:{groups}[0-9]{{3}})+|[0-9]*"
    match = re.fullmatch(rf"([-−+±]?)({whole})(?:[{point}]([0-9]+))?([eE].+)?", number)
    if not match or (label and match[2].isdigit()):
        return number
    sign, digits, fraction, exponent = match.groups("")
    fraction = fraction and new_point + fraction
    return sign + re.sub(groups, new_group, digits or "0") + fraction + exponent


@cache
def _separators(language: str) -> tuple[str, ...]:
    """Between thousands and before decimals, or nothing for a language that CLDR does not know."""
    from babel.numbers import get_decimal_symbol, get_group_symbol

    locale = locale_of(language)
    return (get_group_symbol(locale), get_decimal_symbol(locale)) if locale else ()
