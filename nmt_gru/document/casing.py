"""Rewriting CAPITALS and Title Case as the ordinary sentence, which is all that a model knows."""

import re
from collections.abc import Callable
from functools import partial

from nmt_gru.text.lexicon import RARE_RANK, WORD, Lexicon
from nmt_gru.text.placeholders import Kind, mask
from nmt_gru.text.quantities import quantities_in_digits

SMALL_WORDS = 40  # a title may leave the commonest words in lower case
COMMON_WORDS = 300
STRESS_RATIO = 150  # how much rarer than the word itself its capitals are, if they only stress it
_WHOLE_WORD = re.compile(rf"(?<![\w']){WORD.pattern}")  # not the t of "Don't"
_WORDLIKE = mask(Kind.WORD) + mask(Kind.NUMBER)
_SHOUTED = re.compile(r"[^\W\d_a-z]{3}")


def in_capitals(sentence: str, lexicon: Lexicon) -> bool:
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
    words = _without_units(sentence, language)
    if in_capitals(words, lexicon):
        styled = str.isupper
    elif in_title_case(words, lexicon):
        styled = str.istitle
    elif _SHOUTED.search(sentence):
        styled = partial(_is_stressed, lexicon=lexicon)
    else:
        return sentence

    def recase(match: re.Match) -> str:
        word = _usual(match[0], lexicon) if styled(match[0]) else match[0]
        begins = match.start() == first and match[0][0].isupper()
        return word[0].upper() + word[1:] if begins else word

    first = next((i for i, char in enumerate(sentence) if char.isalnum() or char in _WORDLIKE), 0)
    return WORD.sub(recase, sentence)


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
