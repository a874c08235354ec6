"""The word after an opening quotation mark.

No space comes before the Close of `"Close it"`, so it falls into odd pieces, and a model takes it
for a name. The model is therefore given `" Close it"`, and the space is taken out again.
"""

import re

from nmt_gru.text.languages import base_language
from nmt_gru.text.normalize import GUILLEMETS

_FREE = r"(?<![^ (\[])"  # not right after a word
# A single quote needs its partner, or it is that of 'em. Brackets gain only around a sentence.
_OPENING = re.compile(rf"""{_FREE}(?:"|'(?=\w\w.*'(?!\w)))(?=(\w))|^[(\[](?=(\w)\w* )""")
_SPACED = re.compile(rf"""{_FREE}(["'(\[„“‘]) """)
_OPENING_QUOTE = re.compile(rf"""{_FREE}"(?=\S)|(?<=[':])"(?=\w)""")


def opened(source: str, src: str, alphabet: str) -> str:
    """`source` as the model reads it. `alphabet` has the characters that the model knows."""

    def with_space(match: re.Match[str]) -> str:
        if match[2]:
            return match[0] + " " * match[2].isupper()
        # A capital in mid-sentence begins a title, which is rightly taken for a name.
        within = match.start() > 1 and match.string[match.start() - 2].isalnum()
        return match[0] + " " * (match[1].islower() or (match[1].isupper() and not within))

    if base_language(src) == "fr" and "«" in alphabet:  # guillemets bring their own spaces
        source = re.sub(r'(?<=\S)"', " »", _OPENING_QUOTE.sub("« ", source))
    return _OPENING.sub(with_space, source)


def closed(translation: str, source: str, tgt: str) -> str:
    """`translation` without the spaces and guillemets that it copied from `opened(source)`."""

    def without_space(match: re.Match[str]) -> str:
        closes = match[1] == '"' and translation.count('"', 0, match.start()) % 2
        return match[0] if closes else match[1]

    if base_language(tgt) == "en" and not GUILLEMETS.search(source):
        translation = GUILLEMETS.sub('"', translation)
    return _SPACED.sub(without_space, translation) if _OPENING.search(source) else translation
