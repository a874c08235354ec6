"""Rewriting CAPITALS and Title Case as the ordinary sentence, which is all that a model knows."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from nmt_gru.text.lexicon import RARE_RANK, WORD, Lexicon
from nmt_gru.text.placeholders import PER_KIND, Kind, mask
from nmt_gru.text.quantities import quantities_in_digits
from nmt_gru.text.units import spellings

SMALL_WORDS = 40  # a title may leave the commonest words in lower case
COMMON_WORDS = 300
STRESS_RATIO = 150  # how much rarer than the word itself its capitals are, if they only stress it
_WHOLE_WORD = re.compile(rf"(?<![\w']){WORD.pattern}")  # not the t of "Don't"
_WORDLIKE = mask(Kind.WORD) + mask(Kind.NUMBER)
_FIGURES = "0123456789" + "".join(mask(Kind.NUMBER, count) for count in range(PER_KIND))
# What has small letters even in a sentence in capitals.
_SYMBOL = re.compile(
    rf"(?<=[{_FIGURES}])[ -]?(?=[A-Z]{{0,3}}[a-zµ])[^\W\d_]{{1,4}}\b"  # 50 Hz, 2nd
    r"|\b[A-Z]?[a-z]{1,2}[A-Z]+\b"  # pH, McDONALD
    r"|\b[A-Z]{2,}s\b"  # DVDs
)
_TWO_CAPITALS = re.compile(r"[^\W\d_a-z]{2}")
_SHOUTED = re.compile(r"[^\W\d_a-z]{3}")


@dataclass(frozen=True)
class Capitals:
    """How to put a translation in capitals, as its source was."""

    symbols: frozenset[str]  # what kept its small letters there: 5 mW is not 5 MW

    def apply(self, text: str) -> str:
        def recase(word: re.Match[str]) -> str:
            # The m of "2 m" is a symbol, and that of "m'aider" is not.
            kept = word[0] in self.symbols and (_in_place_of_unit(word) or not word[0].islower())
            # A capital µ looks like M, which would turn µg into MG.
            return word[0] if kept or word[0][0] == "µ" else word[0].upper()

        return WORD.sub(recase, text)


def capitals_of(sentence: str, language: str, lexicon: Lexicon) -> Capitals | None:
    """None unless the sentence is all in capitals, its units and symbols aside."""
    if not _TWO_CAPITALS.search(sentence):  # most sentences, which need not be read further
        return None
    text = _without_units(sentence, language)
    words = _SYMBOL.sub("", text)
    # Beside one word in capitals, one in small letters is more likely a word: "TOP 10 tips".
    stressed = len(WORD.findall(words)) < 2 and any(map(str.islower, _SYMBOL.findall(text)))
    if stressed or not _in_capitals(words, lexicon):
        return None
    return Capitals(frozenset(word for word in WORD.findall(sentence) if not word.isupper()))


def _in_capitals(sentence: str, lexicon: Lexicon) -> bool:
    """Whether it is all in capitals, and not just because its words are acronyms."""
    if not sentence.isupper():
        return False
    words = WORD.findall(sentence)
    return any(len(word) > 1 and _usual(word, lexicon) != word for word in words)


def in_title_case(sentence: str, lexicon: Lexicon) -> bool:
    words = _WHOLE_WORD.findall(sentence)
    lower = [word for word in words if word.islower()]
    if not lower:
        return len(words) > 1
    # "This is Bill." is no title.
    if sentence.endswith(".") or words[0].islower() or len(words) - len(lower) < 3:
        return False
    return all(len(word) < 5 and word in lexicon.words[:SMALL_WORDS] for word in lower)


def ordinary_case(sentence: str, language: str, lexicon: Lexicon) -> str:
    """Each word that owes its capitals to the style, in the form that training most often had."""
    styled: Callable[[str], bool]
    if capitals_of(sentence, language, lexicon):
        styled = str.isupper
    elif in_title_case(_without_units(sentence, language), lexicon):
        styled = str.istitle
    elif _SHOUTED.search(sentence):
        styled = partial(_is_stressed, lexicon=lexicon)
    else:
        return sentence

    def recase(match: re.Match) -> str:
        if _in_place_of_unit(match) and match[0] in spellings(language):  # 16 Gb is not 16 GB
            return match[0]
        word = _usual(match[0], lexicon) if styled(match[0]) else match[0]
        begins = match.start() == first and match[0][0].isupper()
        return word[0].upper() + word[1:] if begins else word

    first = next((i for i, char in enumerate(sentence) if char.isalnum() or char in _WORDLIKE), 0)
    return WORD.sub(recase, sentence)


def _in_place_of_unit(word: re.Match[str]) -> bool:
    """After a number, or after the slash of km/h."""
    before = word.string[max(0, word.start() - 2) : word.start()]
    return before.rstrip(" -").endswith((*_FIGURES, "/"))


def _without_units(sentence: str, language: str) -> str:
    """`42 km` and `$2 billion` keep their small letters in any style, and so do not tell it."""
    kept, done = [], 0
    for quantity in quantities_in_digits(sentence, language):
        if any(word[0].islower() for word in WORD.findall(sentence, quantity.start, quantity.end)):
            kept.append(sentence[done : quantity.start])
            done = quantity.end
    return " ".join((*kept, sentence[done:]))


def _is_stressed(word: str, lexicon: Lexicon) -> bool:
    """As VERY and NOT are in an ordinary sentence, and NATO and WHO are not."""
    if len(word) < 3 or not word.isupper() or lexicon.is_rare(word):
        return False
    ranks = lexicon.source_ranks
    usual, own = ranks.get(lexicon.usual_case(word)) or 0, ranks.get(word)
    if len(word) == 3 and usual >= COMMON_WORDS:  # many an acronym spells a short word: CAT, SAT
        return False
    return own is None or own >= min(RARE_RANK, STRESS_RATIO * (usual + 10))


def _usual(word: str, lexicon: Lexicon) -> str:
    unknown = word.capitalize() if lexicon.copies_names else word.lower()
    return lexicon.usual_case(word) or unknown
