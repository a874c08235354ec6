"""French `2h30` and `8 heures` are times of day or lengths of time. The words around tell which."""

import re
from collections.abc import Iterator
from heapq import merge

from nmt_gru.document.spans import Span
from nmt_gru.text.languages import base_language
from nmt_gru.text.placeholders import Kind

# "3 h 21 min" is left out: it reads the same in other languages.
_HOURS = (
    r"([0-9]{1,3})\s?h(?:eures?\b)?"
    r"(?:\s?([0-5][0-9])\b(?!\s?m(?:i?n|inutes?)?\b)|\b(?!\s?[0-9]|['’/]|\set (?:demi|quart)))"
)
_ONE = re.compile(f"(?i){_HOURS}")
# Both ends of a range are of one kind.
_RANGE = re.compile(
    rf"(?i)(?<![\w.,:/])(?<![^\W\d]-){_HOURS}(?:(?P<link>\s(?:à|et|ou)\s|\s?[-–]\s?){_HOURS})?"
)
_LENGTH_BEFORE = re.compile(
    r"(?i)\b(?:dur(?:e|ent|ée?|er|erai?t?|eront|ait|aient|ant)|pendant|en|dans(?: les)?|sous"
    r"|prend(?:re|ra)?|prenait|prennent|pris|faut|comptez|(?<!il est )(?:moins|plus)|toutes les"
    r"|il y a|au bout|retard|autonomie|délai"
    r"|(?:limité|estimé|augmenté|réduit|inférieur|supérieur)e?s? à)"
    r"(?: (?:de|que|est|environ|entre|près|presque|seulement|au)){0,3}(?: |\s?:\s?)$"
)
_LENGTH_AFTER = re.compile(
    r"(?i) (?:plus t[aô]|auparavant|par (?:jour|nuit|semaine|mois|an)\b"
    r"|(?:de |d['’])(?:route|marche|trajet|vol|train|voiture|travail|sommeil|cours|retard|avance"
    r"|attente|autonomie)\b)"
)
_ADVERB = "(?:déjà|presque|environ|bientôt|maintenant|exactement|(?:plus|près) de)"
_CLOCK_BEFORE = re.compile(
    rf"(?:(?i:\b(?:à|vers|dès|avant|partir de|il (?:est|était|sera)(?: {_ADVERB})?))|^A) $"
)
_PART_OF_DAY = re.compile(r"(?i) (?:du matin|du soir|de l['’]après)")
# "À 2h de Paris", "jusqu'à 8 heures" and "de 2 à 3 heures" may be either.
_EITHER_AFTER = re.compile(r"(?i) (?:de |du |d['’])")
_EITHER_BEFORE = re.compile(r"(?i)(?:jusqu['’]|\b[0-9]{1,2} )à $")
_IT_IS = re.compile(
    r"(?i)(?:(?P<elided>qu|\bs)['’]|(?<![\w-]))(?P<il>i)l (?P<verb>est|était|sera)"
    rf"(?= (?:{_ADVERB} ){{0,2}}"
    r"(?:mi(?:di|nuit)\b|[0-9]{1,2}(?::[0-5][0-9]|\s?h(?:eures?)?(?![^\W\d]))"
    r"|(?:une|deux|trois|quatre|cinq|six|sept|huit|neuf|dix|onze) heures?\b)"
    r"(?! (?:plus t[aô]|en (?:avance|retard))))"
)
_ALL_DAY = re.compile(r"(?i)(?<![\w/])(?:(24)\s?h\s?/\s?24|([2-7])\s?j\s?/\s?7)\b")


def french_hours(text: str, src: str) -> Iterator[tuple[int, int, str | Span]]:
    """`à 17h30` becomes 17:30, and `pendant 1h30` is spelt out for the model to translate."""
    if base_language(src) == "fr":
        yield from merge(_impersonal(text), _hours(text), key=lambda found: found[0])


def _impersonal(text: str) -> Iterator[tuple[int, int, str]]:
    """A model takes the `il` of `il est 9h` for a man. It cannot take `c'est` for one."""
    for match in _IT_IS.finditer(text):
        verb, elided = match["verb"].lower(), match["elided"]
        clause = f"ce {verb}" if verb == "sera" else f"c'{verb}"
        if elided:
            yield *match.span(), f"{elided}{'i' if elided in 'sS' else 'e'} {clause}"
        else:
            yield *match.span(), clause.capitalize() if match["il"].isupper() else clause


def _hours(text: str) -> Iterator[tuple[int, int, str | Span]]:
    for match in _RANGE.finditer(text):
        ends = list(_ONE.finditer(text, *match.span()))
        before, after = text[max(0, match.start() - 40) : match.start()], text[match.end() :][:20]
        if _PART_OF_DAY.match(after):
            in_words = not any(end[2] for end in ends)  # a model knows "7 heures du matin"
        else:
            in_words = _is_length(ends, before, after)
        if in_words:
            yield from ((*end.span(), _in_words(end[1], end[2])) for end in ends)
        elif _is_clock(match, before, after):
            for end in ends:
                yield *end.span(), Span(f"{end[1]}:{end[2] or '00'}", Kind.NUMBER)


def opening_hours(text: str, src: str) -> Iterator[tuple[int, int, str]]:
    """`24h/24` and `7j/7`, spelt out."""
    for match in _ALL_DAY.finditer(text) if base_language(src) == "fr" else ():
        yield *match.span(), "24 heures par jour" if match[1] else f"{match[2]} jours par semaine"


def _is_length(ends: list[re.Match[str]], before: str, after: str) -> bool:
    hours = [int(end[1]) for end in ends]
    if max(hours) > 24 or (hours == [24] and not ends[0][2]):
        return True
    if _LENGTH_BEFORE.search(before):
        # A meeting that lasts "de 9h à 12h" starts at nine. One of "2h à 3h" hardly starts at two.
        return not (len(hours) == 2 and hours[0] >= 7 and before.endswith(" de "))
    return bool(_LENGTH_AFTER.match(after))


def _is_clock(match: re.Match[str], before: str, after: str) -> bool:
    if match["link"] or _PART_OF_DAY.match(after) or (match[2] and "heure" not in match[0].lower()):
        return True
    either = _EITHER_AFTER.match(after) or _EITHER_BEFORE.search(before)
    return bool(_CLOCK_BEFORE.search(before)) and not either


def _in_words(hours: str, minutes: str | None) -> str:
    counts = (int(hours), "heure"), (int(minutes or 0), "minute")
    return " et ".join(f"{n} {unit}{'s' * (n > 1)}" for n, unit in counts if n) or "0 heure"
