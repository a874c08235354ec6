"""Names, which a translation must copy though they may look like words."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from nmt_gru.document.casing import Capitals
from nmt_gru.document.spans import Found, Span, joined
from nmt_gru.text.lexicon import WORD, Lexicon

_JOINT = re.compile("[ -]")
_CAPITALISED = re.compile(r"(?<![\w'])[^\W\d_a-z][^\W\d_]+(?:-[A-Z][a-z]+)?(?!\w)")
_TITLE = re.compile(r"\b(?:(?:Mrs?|Ms|Miss|Dr|Prof|Mme|Mlle|Pr)\.?|MM?\.) $")
_ARTICLE = re.compile(r"(?i)\b(?:the|an?|l[ae]|une?) $")
_MAY_ASK = ("Will", "May")  # "Will Baker come?"
_MONTHS = ("April", "May", "June", "August")


def unknown_names(text: str, lexicon: Lexicon, capitals: Capitals | None) -> Found:
    """Capitalised words that the model could only misspell."""
    words = (match for match in WORD.finditer(text) if lexicon.is_name(match[0]))
    found = ((match.start(), match.end(), Span(match[0])) for match in words if len(match[0]) > 1)
    for start, end, span in joined(text, found, _JOINT):
        yield start, end, Span(capitals.apply(span.text)) if capitals else span


def people(text: str, lexicon: Lexicon) -> Found:
    """What follows a title or a given name: the Baker of "Mr Baker" and of "Anna Baker".

    The title or given name stays in sight, since it tells the model the person's gender. One that
    is also a word, as in "Hope Green", is hidden too.
    """
    return joined(text, _surnames(text, lexicon), _JOINT) if lexicon.copies_names else iter(())


def _surnames(text: str, lexicon: Lexicon) -> Found:
    given, wordlike, surnames = _lists()
    previous, in_name = None, False
    for word in _CAPITALISED.finditer(text):
        if word[0].isupper() or not word[0][0].isupper():
            continue
        beside = previous and text[previous.end() : word.start()] == " "
        first = previous[0] if previous and beside else ""
        surname = word[0] in surnames or not _is_word(word[0], lexicon)
        if _TITLE.search(text, max(0, word.start() - 7), word.start()):
            never_small = word[0].lower() not in lexicon.source_ranks
            in_name = surname or never_small or word[0] in wordlike  # but not in "Mr President"
        elif first and in_name:
            in_name = surname
        elif previous and first in wordlike and surname:
            asks = first in _MAY_ASK and previous.start() == 0 and text.endswith("?")
            if in_name := not asks and not _after_article(text, previous.start()):
                yield *previous.span(), Span(first)
        else:
            in_name = first in given
        if in_name:
            yield *word.span(), Span(word[0])
        previous = word


def names_in_sight(text: str, lexicon: Lexicon) -> Iterator[re.Match[str]]:
    """Names that the model knows, and is left to copy by itself."""
    given, wordlike, _ = _lists()
    for word in _CAPITALISED.finditer(text) if lexicon.copies_names else ():
        name, within = word[0], word.start() > 1 and text[word.start() - 2].isalpha()
        if name in given:
            yield word
        elif name in wordlike:
            if within and name not in _MONTHS and not _after_article(text, word.start()):
                yield word
        elif name in lexicon.names:
            if within or not _is_word(name, lexicon):
                yield word
        elif name.isupper() and len(name) > 2 and lexicon.is_rare(name):  # an acronym
            yield word


def _is_word(word: str, lexicon: Lexicon) -> bool:
    """Whether it is a word that training translated, be it "door" or "Monday"."""
    usual = lexicon.usual_case(word)
    return bool(usual) and (usual.islower() or word not in lexicon.names)


def _after_article(text: str, position: int) -> bool:
    return bool(_ARTICLE.search(text, max(0, position - 5), position))


@cache
def _lists() -> list[frozenset[str]]:
    """Given names, given names that are also words, and surnames that are also words."""
    sections = Path(__file__).with_name("names.txt").read_text("utf-8").split("\n#")
    return [frozenset(section.partition("\n")[2].split()) for section in sections]
