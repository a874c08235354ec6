"""Regular plurals, so that a glossary's `widget` also serves for `widgets`."""

import re

from nmt_gru.text.languages import base_language

# For each language, what a plural may end in, with what its singular then ends in.
_ENDINGS = {
    "en": (("s", ""), ("ches", "ch"), ("shes", "sh"), ("sses", "ss"), ("xes", "x"), ("ies", "y")),
    "fr": (("s", ""), ("eaux", "eau"), ("eux", "eu"), ("aux", "al")),
    "es": (("s", ""), ("res", "r"), ("les", "l"), ("des", "d"), ("ciones", "ción")),
}
_NO_PLURALS = {"news", "means", "does", "goods", "lens", "hers", "ours", "yours", "fois", "pois"}
_LINK = re.compile(r" (?:de|du|des|à|au|aux|en|pour|par|sans|sur|del|para|of|for|in)\b| d['’]")


def singulars(word: str, language: str) -> list[str]:
    """The words of which this may be the plural."""
    lower = word.lower()
    if len(word) < 4 or lower[-1] not in "sx" or lower in _NO_PLURALS or lower.endswith("ss"):
        return []
    endings = _ENDINGS.get(base_language(language), ())
    stems = ((word[: -len(many)], one) for many, one in endings if lower.endswith(many))
    return [stem + (one.upper() if word.isupper() else one) for stem, one in stems]


def plural(term: str, language: str) -> str:
    """`carte bleue de paiement` -> `cartes bleues de paiement`. A name stays as it is, and so does
    any term of a language whose plurals we do not know."""
    language = base_language(language)
    end = link.start() if (link := _LINK.search(term)) else len(term)
    words = term[:end].split(" ")
    first = len(words) - 1 if language == "en" else 0  # English adjectives do not agree
    words[first:] = (_plural_word(word, language) for word in words[first:])
    return " ".join(words) + term[end:]


def _plural_word(word: str, language: str) -> str:
    if not (word.islower() and word[-1].isalpha()):
        return word
    if word in ("bleu", "pneu", "festival", "final"):
        return word + "s"
    for many, one in _ENDINGS.get(language, ())[::-1]:
        if word.endswith(one) and not (one == "y" and word[-2:-1] in "aeiou"):
            return word if not one and word[-1] in "sxz" else word.removesuffix(one) + many
    return word
