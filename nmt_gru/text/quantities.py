"""The quantities that a sentence states, and whether another sentence states the same ones.

A quantity is a number, in digits or in words, with its magnitude and its unit or currency:
`$2.5bn`, `twelve miles`. One comparison cleans training pairs and checks translations.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from text_to_num import Token, alpha2digit, find_numbers

from nmt_gru.text.languages import base_language
from nmt_gru.text.placeholders import NUMBER, PER_KIND, Kind, mask
from nmt_gru.text.units import CURRENCIES, fold, magnitudes, spellings

_NUMBER_MASKS = "".join(mask(Kind.NUMBER, count) for count in range(PER_KIND))
_FIGURE = re.compile(f"{NUMBER.pattern}|[{_NUMBER_MASKS}¼-¾⅐-⅞]")
_ANY_FIGURE = re.compile(f"[0-9{_NUMBER_MASKS}¼-¾⅐-⅞]")
_SIGN = "[$¢£¤¥\u20a0-\u20c0]"
_CURRENCY_BEFORE = re.compile(rf"(?:(?:\b[A-Z]{{1,2}})?({_SIGN})|\b({'|'.join(CURRENCIES)}))\s?$")
_SHORT_MAGNITUDES = {"k": 3, "m": 6, "mn": 6, "b": 9, "bn": 9, "tn": 12}
_PREFIXES = {"k": 3, "m": 6, "g": 9, "md": 9, "mds": 9, "mrd": 9}  # of a currency: 45 k€
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*|\S")
_RANGE_LINK = re.compile(r" [^\W\d]{1,3} | ?[-–] ?")
_SPELLERS = {"da", "de", "en", "es", "fr", "it", "nl", "pt"}  # whose number words text2num reads
# Words that are no numerals, but may translate one: "deux fois" is "twice".
_PARAPHRASES = {
    ("en", "2"): re.compile(r"(?i)\b(?:both|twice|doubl\w+|either|neither)\b"),
    ("fr", "2"): re.compile(r"(?i)\bdoubl\w+"),
}


class Quantity(NamedTuple):
    start: int
    end: int
    number: str  # as written, or in digits if it was a word
    power: int = 0  # 6 after "million"
    unit: str = ""  # as written
    meanings: frozenset[str] = frozenset()  # of the unit
    in_words: bool = False
    exact: bool = True  # not so "one", "hundreds" and "third", which are often put another way

    @property
    def value(self) -> str:
        """The same in every language: the digits alone, and a zero for each power of ten."""
        return (re.sub(r"[\s.,:/+±−-]", "", self.number).lstrip("0") or "0") + "0" * self.power


def find_quantities(text: str, language: str) -> list[Quantity]:
    return _widened(sorted((*_figures(text), *_number_words(text, language))), text, language)


def quantities_in_digits(text: str, language: str) -> list[Quantity]:
    return _widened(_figures(text), text, language)


def _figures(text: str) -> list[Quantity]:
    matches = _FIGURE.finditer(text) if _ANY_FIGURE.search(text) else ()
    return [Quantity(*match.span(), match[0]) for match in matches]


def _widened(numbers: list[Quantity], text: str, language: str) -> list[Quantity]:
    found: list[Quantity] = []
    for number in numbers:
        free = found[-1].end if found else 0
        if number.start >= free:
            found.append(_with_unit(number, text, free, language))
    return found


def compare(
    source: Sequence[Quantity], target_text: str, tgt: str
) -> tuple[list[Quantity], list[Quantity]]:
    """The source's quantities that the target lacks or changes, and those that it invents."""
    if not source and not _ANY_FIGURE.search(target_text):
        return [], []
    unused, lost = find_quantities(target_text, tgt), []
    # Those with a unit choose first, since they are the hardest to please.
    for wanted in sorted(source, key=lambda quantity: (not quantity.exact, not quantity.unit)):
        same = next((q for q in unused if _says(q, wanted, target_text, tgt)), None)
        if same:
            unused.remove(same)
        elif wanted.in_words and _is_paraphrased(wanted, target_text, tgt):
            continue
        elif wanted.exact and (not wanted.in_words or base_language(tgt) in _SPELLERS):
            lost.append(wanted)
    return sorted(lost), [quantity for quantity in unused if not quantity.in_words]


def same_quantities(source: str, target: str, src: str, tgt: str) -> bool:
    return compare(find_quantities(source, src), target, tgt) == ([], [])


def _is_paraphrased(wanted: Quantity, text: str, language: str) -> bool:
    words = _PARAPHRASES.get((base_language(language), wanted.value))
    return bool(words and not wanted.unit and words.search(text))


def _says(found: Quantity, wanted: Quantity, text: str, language: str) -> bool:
    if found.value != wanted.value:
        return False
    if not wanted.unit or found.unit:
        return not wanted.unit or bool(found.meanings & wanted.meanings)
    # "$5 to $10" may become "de 5 à 10 dollars".
    link = _RANGE_LINK.match(text, found.end)
    later = find_quantities(text[link.end() : link.end() + 40], language) if link else []
    return any(q.start == 0 and q.meanings & wanted.meanings for q in later)


def _with_unit(number: Quantity, text: str, free: int, language: str) -> Quantity:
    """Widen a number to the currency before it, and to the magnitude and the unit after it."""
    start, power, unit = number.start, 0, ""
    if sign := _CURRENCY_BEFORE.search(text, max(free, start - 5), start):
        start, unit = sign.start(), sign[0].strip()
    magnitude, follows = _patterns(language)
    end = number.end
    if match := magnitude.match(text, end):
        short = (match["short"] or "").lower()
        if match["prefix"]:
            power, end = _PREFIXES[match["prefix"].lower()], match.end()
        elif not short or unit or short.endswith("n"):  # without a currency, 5m is a length
            power = _SHORT_MAGNITUDES.get(short) or magnitudes(language)[match["long"].lower()]
            end = match.end()
    if not unit and (match := follows.match(text, end)) and (power or not match["link"]):
        unit, end = match["unit"], match.end()
    plain = sign[1] or sign[2] if sign else unit  # US$ is $
    meanings = _meanings_of(plain, language) if unit else frozenset()
    return number._replace(start=start, end=end, power=power, unit=unit, meanings=meanings)


def _meanings_of(unit: str, language: str) -> frozenset[str]:
    """Letter case tells Mb from MB. A spelling that is neither, like mb, may mean both."""
    if exact := spellings(language).get(unit):
        return exact[0]
    return _folded_meanings(language).get(fold(unit), frozenset({unit}))


@cache
def _folded_meanings(language: str) -> dict[str, frozenset[str]]:
    table: dict[str, frozenset[str]] = {}
    for spelling, (units, _) in spellings(language).items():
        table[fold(spelling)] = table.get(fold(spelling), frozenset()) | units
    return table


@cache
def _patterns(language: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    def any_of(names: Sequence[str]) -> str:
        longest_first = sorted(names, key=len, reverse=True)
        spaced = (r"\s?".join(map(re.escape, name.split())) for name in longest_first)
        return "|".join(spaced) or "(?!)"

    names = list(spellings(language))
    letters, others = ([n for n in names if (len(n) == 1) == lone] for lone in (True, False))
    magnitude = (
        rf"(?i:\s?(?P<prefix>{any_of(list(_PREFIXES))})(?={_SIGN})"
        rf"|[\s-]?(?P<long>{any_of(list(magnitudes(language)))})"
        rf"|(?P<short>{any_of(list(_SHORT_MAGNITUDES))}))(?!\w)"
    )
    # The link is the "de" of "2 millions de dollars". A capitalised word may say whose dollars.
    unit = (
        r"(?:\s(?P<link>[a-z]{1,2}[\s']))?(?:\s[A-Z]\w+(?=\s))??[\s-]?"
        rf"(?P<unit>(?i:{any_of(others)})|{any_of(letters)}|{_SIGN})(?![^\W\d_]|'\w)"
    )
    return re.compile(magnitude), re.compile(unit)


class _Word(Token):
    def __init__(self, match: re.Match[str]) -> None:
        self.match = match

    def text(self) -> str:
        return self.match[0]


def _number_words(text: str, language: str) -> Iterator[Quantity]:
    language = base_language(language)
    if language not in _SPELLERS or alpha2digit(text, language, 0) == text:
        return
    words = list(_WORD.finditer(text))
    for found in find_numbers(list(map(_Word, words)), language, 0):
        first, last = words[found.start], words[found.end - 1]
        number = re.sub(r"[^\d.,]", "", found.text)
        # "tens", "hundreds" and "a few thousand" are vague, and "ten" is not.
        opening = alpha2digit(first[0], language, 0)
        vague = re.fullmatch("10+", number) and (opening[:3] == "100" or first[0].endswith("s"))
        in_name = first[0][0].isupper() and found.start > 0  # Ocean's Eleven
        # French neuf is also "new", unless a plural follows.
        is_new = first[0].lower() == "neuf" and not re.match(r" \w+[sx]\b", text[last.end() :])
        exact = found.value > 1 and not (found.is_ordinal or vague or in_name or is_new)
        yield Quantity(first.start(), last.end(), number, in_words=True, exact=exact)
