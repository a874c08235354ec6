"""Language codes, and the names under which files and columns refer to a language."""

import re
from collections.abc import Sequence
from functools import cache

from nmt_gru.errors import NmtGruError
from nmt_gru.text.normalize import normalize


def language_code(text: str) -> str:
    """`EN` -> `en`, `zh_CN` -> `zh-cn`."""
    code = _fold(text)
    if not re.fullmatch(r"[a-z][a-z0-9-]*", code):
        raise NmtGruError(f"{text!r} is not a language code. Use one such as en, fr or zh-CN.")
    return code


def base_language(code: str) -> str:
    return _fold(code).partition("-")[0]


def find_language(code: str, labels: Sequence[str]) -> int | None:
    """The index of the one label that stands for the language: `fr`, `fr-FR`, `French`..."""
    folded = [_fold(label) for label in labels]
    base = base_language(code)
    tests = (
        lambda label: label == code,
        lambda label: label == base,
        lambda label: code == base and re.fullmatch(rf"{base}-\w{{2,4}}", label),
        lambda label: label in _names(base),
    )
    for test in tests:
        matches = [index for index, label in enumerate(folded) if test(label)]
        if matches:
            return matches[0] if len(matches) == 1 else None
    return None


def is_language(label: str) -> bool:
    """Whether `label` is the two-letter code or the English name of any language."""
    from babel import Locale

    names = {str(code): str(name) for code, name in Locale("en").languages.items()}
    return _fold(label) in {_fold(n) for c in names if len(c) == 2 for n in (c, names[c])}


def english_name(code: str) -> str:
    from babel import Locale

    return Locale("en").languages.get(base_language(code), code)


def _fold(label: str) -> str:
    return normalize(label).lower().replace("_", "-")


@cache
def _names(base: str) -> set[str]:
    """What the language is called in itself and in a few widely used ones."""
    from babel import Locale, localedata

    speakers = [code for code in ("en", "fr", "de", "es", base) if localedata.exists(code)]
    return {_fold(name) for code in speakers if (name := Locale(code).languages.get(base))}
