"""What each language calls units, currencies and magnitudes. The names are CLDR's, from babel."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from typing import TYPE_CHECKING

from nmt_gru.text.languages import base_language

if TYPE_CHECKING:
    from babel import Locale

# Units that a translator might convert or garble. Days and hours are the same everywhere.
_UNITS = {
    "angle": "degree",
    "area": "square-kilometer square-meter square-mile square-foot hectare acre",
    "concentr": "percent",
    "digital": "terabyte gigabyte megabyte kilobyte gigabit megabit",
    "energy": "kilocalorie calorie kilojoule kilowatt-hour",
    "frequency": "gigahertz megahertz kilohertz hertz",
    "length": "kilometer meter centimeter millimeter micrometer nanometer mile yard foot inch",
    "mass": "tonne kilogram gram milligram microgram pound ounce",
    "power": "gigawatt megawatt kilowatt watt milliwatt",
    "speed": "kilometer-per-hour mile-per-hour knot",
    "temperature": "celsius fahrenheit",
    "volume": "cubic-meter liter deciliter centiliter milliliter gallon quart pint cup "
    "fluid-ounce tablespoon teaspoon",
}
UNITS = [f"{kind}-{unit}" for kind, units in _UNITS.items() for unit in units.split()]
# One code stands for all the currencies of its name: USD for every dollar.
CURRENCIES = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "RUB": "₽"}
CURRENCIES |= {code: code for code in ("CNY", "CHF", "MXN", "SEK")}
# Everyday spellings that CLDR lacks.
_ALSO = {
    "acre": "area-acre",
    "acres": "area-acre",
    "mcg": "mass-microgram",
    "µg": "mass-microgram",
    "lbs": "mass-pound",
    "ton": "mass-tonne",
    "tons": "mass-tonne",
    "kph": "speed-kilometer-per-hour",
    "milles": "length-mile",
}
_ALSO_WORDS = {
    "in",
    "c",
    "t",
    "a",
    "ac",
    "pt",
    "kn",
}  # CLDR's symbols that mostly mean other things
POWERS = (3, 6, 9, 12)


def fold(spelling: str) -> str:
    """Without case or spaces, but for a lone letter: 5 g is a weight, and 5G is not."""
    return spelling if len(spelling) == 1 else "".join(spelling.lower().split())


@cache
def locale_of(language: str) -> "Locale | None":
    from babel import Locale, UnknownLocaleError

    for code in (language, base_language(language)):
        try:
            return Locale.parse(code, sep="-")
        except (UnknownLocaleError, ValueError):
            continue
    return None


@cache
def spellings(language: str) -> dict[str, tuple[frozenset[str], bool]]:
    """Each way to write a unit or a currency: what it may mean, and whether it is a word."""
    meanings: dict[str, set[str]] = defaultdict(set)
    words = set()
    for spelling, unit, is_word in _spellings(language):
        if spelling and spelling not in _ALSO_WORDS:
            meanings[spelling].add(unit)
            words |= {spelling} if is_word else set()
    return {spelling: (frozenset(units), spelling in words) for spelling, units in meanings.items()}


def _spellings(language: str) -> Iterator[tuple[str, str, bool]]:
    yield from ((spelling, unit, False) for spelling, unit in _ALSO.items())
    for code, sign in CURRENCIES.items():
        yield from ((code, code, False), (sign, code, False))
    yield from ((unit_name(unit, 2, "en", "short"), unit, False) for unit in UNITS)
    variants = ("en", "en-GB") if base_language(language) == "en" else (language,)
    for variant in variants if locale_of(language) else ():
        for count in (1, 2, 5):  # enough for the plural forms of most languages
            yield from ((unit_name(unit, count, variant, "short"), unit, False) for unit in UNITS)
            for unit in (*UNITS, *CURRENCIES):
                yield unit_name(unit, count, variant), unit, True


def unit_name(unit: str, count: float, language: str, length: str = "long") -> str:
    """What follows `count` of a unit: "miles". Of a currency's name, only the noun: "dollars"."""
    from babel.numbers import get_currency_name
    from babel.units import format_unit

    locale = locale_of(language)
    if unit in CURRENCIES:
        return _noun(get_currency_name(unit, count, locale), unit, language)
    text = format_unit(count, unit, length, "0", locale)  # type: ignore[arg-type]
    return " ".join(re.sub(r"\d+", "", text, count=1).split())


def _noun(name: str, currency: str, language: str) -> str:
    """The word of a currency's name that says which kind it is, and not whose."""
    from babel.numbers import get_currency_name

    english = get_currency_name(currency, 1, "en").split()[-1]
    shared = _currency_words(language)

    def merit(word: str) -> tuple[bool, int]:
        alike = SequenceMatcher(None, word.lower(), english.lower()).ratio() > 0.6
        return alike, shared[word[:4].lower()] * (len(word) > 3)

    return max(name.split(), key=merit)


@cache
def _currency_words(language: str) -> Counter[str]:
    """How many currencies' names have a word that begins so."""
    locale = locale_of(language)
    names = locale.currencies.values() if locale else ()
    return Counter(word[:4].lower() for name in names for word in name.split())


def magnitude_name(power: int, count: float, language: str) -> str:
    """What follows `count` for that power of ten: "millions". Empty where no word does."""
    locale = locale_of(language)
    formats = locale.compact_decimal_formats.get("long", {}) if locale else {}
    for form in (locale.plural_form(count), "other") if locale else ():
        if pattern := formats.get(form, {}).get(str(10**power)):
            # Chinese counts in ten thousands, and its pattern for a million has three zeros.
            return pattern.pattern.strip("0 \xa0") if pattern.pattern.count("0") == 1 else ""
    return ""


@cache
def magnitudes(language: str) -> dict[str, int]:
    names = ((magnitude_name(p, count, language), p) for p in POWERS for count in (1, 2, 5))
    return {name.lower(): power for name, power in names if name}
