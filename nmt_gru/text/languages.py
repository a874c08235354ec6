"""What a language's code or name means: in an option, a file's name, a header or a config."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from nmt_gru.errors import NmtGruError
from nmt_gru.text.normalize import normalize

_CODE = re.compile(r"([a-z]{2,3})((?:-(?:[a-z]{4}|[a-z]{2}|[0-9]{3}))*)")
# What a header may say beside a language: "English text", "source_en".
_FILLERS = re.compile(
    r"(?<![^\W_])(?:texte?|sentences?|terms?|strings?|phrases?|segments?|words?|lang|language"
    r"|source|target|src|tgt|trg|original|translation|translated|traduction|value|label|in)(?![^\W_])"
)
_SPEAKERS = ("en", "fr", "de", "es")  # in whose words a header may name any language


class Language(NamedTuple):
    base: str  # CLDR's code: fr for fra, fre and fr-CA
    variants: frozenset[str]  # its region and script, where stated


def language_code(text: str) -> str:
    """`EN` -> `en`, `zh_CN` -> `zh-cn`."""
    code = _fold(text)
    if not re.fullmatch(r"[a-z][a-z0-9-]*", code):
        raise NmtGruError(f"{text!r} is not a language code. Use one such as en, fr or zh-CN.")
    return code


@cache
def _parse(code: str) -> Language:
    base, *variants = _fold(code).split("-")
    if len(base) == 3 or base in ("iw", "in", "ji"):  # other codes are CLDR's own already
        from babel.core import get_global

        base, *implied = str(get_global("language_aliases").get(base, base)).lower().split("_")
        variants += implied
    return Language(base, frozenset(variants))


def base_language(code: str) -> str:
    return _parse(code).base


def language_tag(code: str) -> str:
    """As BCP 47 writes it: `zh-hant-tw` is `zh-Hant-TW`."""
    base, *rest = code.split("-")
    return "-".join((base, *(part.title() if len(part) == 4 else part.upper() for part in rest)))


def script_of(code: str) -> str:
    """The ISO 15924 code of the script that the language is most likely written in, or ""."""
    from babel.core import get_global

    base, variants = _parse(code)
    likely = get_global("likely_subtags")
    stated = [variant.title() for variant in variants if len(variant) == 4]
    guesses = (likely.get(key) for key in (*(f"{base}_{v.upper()}" for v in variants), base))
    return next(iter(stated), None) or next((str(g).split("_")[1] for g in guesses if g), "")


def english_name(code: str) -> str:
    return _names("en").get(base_language(code), code)


def _without_fillers(label: str) -> str:
    return _FILLERS.sub("", _fold(label)).strip("-:()[] ")


def fit(code: str, label: str) -> int:
    """How well a label stands for a language: 0 for not at all, and more the closer it is."""
    folded, wanted = _fold(label), _parse(code)
    if folded == code:
        return 6
    bare = _without_fillers(label)
    plain = 0 if bare != folded else 1
    if _CODE.fullmatch(bare) and (found := _parse(bare)).base == wanted.base:
        if found.variants == wanted.variants:
            return 4 + plain
        if not found.variants:
            return 3 + plain
        # fr-CA will do for fr-FR, but zh-TW will not do for zh-CN.
        return 1 + plain if not wanted.variants or script_of(bare) == script_of(code) else 0
    if not speakers(code, label):
        return 0
    note = bare.partition("(")[2]
    return 3 + plain if not note or _names_region(wanted, note) else 1 + plain


def _names_region(language: Language, note: str) -> bool:
    from babel import Locale

    regions = Locale("en").territories
    return any(note in (v, _fold(regions.get(v.upper(), v))) for v in language.variants)


def speakers(code: str, label: str) -> set[str]:
    """The languages in which the label is the name of this one. Its own is there as "own" too."""
    name = _without_fillers(label).partition("(")[0].strip()
    base = base_language(code)
    found = {s for s in (*_SPEAKERS, base) if name and _fold(_names(s).get(base, "")) == name}
    return found | {"own"} if base in found else found


def find_language(code: str, labels: Sequence[str]) -> int | None:
    """The index of the one label that best stands for the language: `fr`, `fra-FR`, `French`..."""
    fits = [fit(code, label) if len(label) < 60 else 0 for label in labels]
    best = max(fits, default=0)
    return fits.index(best) if best and fits.count(best) == 1 else None


def is_language(label: str) -> bool:
    """Whether `label` is a code or the English name of any language that has a two-letter code."""
    bare = _without_fillers(label).partition("(")[0].strip()
    names = {code: _fold(name) for code, name in _names("en").items() if len(code) == 2}
    return bool(_CODE.fullmatch(bare) and base_language(bare) in names) or bare in names.values()


def pair_in_name(name: str) -> tuple[str, str] | None:
    """The two languages with which a config's name ends: `de-en`, `en-fr_FR`, `iwslt2017-en-fr`."""
    code = r"[a-z]{2,3}(?:_[A-Z][a-z]{3})?(?:[_-](?:[A-Z]{2}|[0-9]{3}))?"
    for pattern in (code, r"(?i:[a-z]{2,3}(?:_[a-z]{2,4})?)"):
        match = re.search(rf"(?<![^\W_])({pattern})(?:-|_|2|[-_]to[-_])({pattern})$", name)
        if match and all(base_language(side) in _names("en") for side in match.groups()):
            return match[1], match[2]
    return None


def _fold(label: str) -> str:
    return normalize(label).lower().replace("_", "-")


@cache
def _names(speaker: str) -> dict[str, str]:
    """What one language calls each of the others."""
    from babel import Locale, localedata

    return dict(Locale(speaker).languages) if localedata.exists(speaker) else {}
