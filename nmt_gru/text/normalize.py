"""The one place where text is normalised, for training and translation alike.

Only differences that carry no meaning are removed. NFKC is avoided: it turns 10⁶ into 106.
"""

import re
import unicodedata

from nmt_gru.text.placeholders import MASKS

# Colour codes, control characters that are not white space, the soft hyphen, the zero-width space,
# the word joiner, the byte-order mark, lone surrogates and masks. Scripts keep their joiners.
INVISIBLE = re.compile(
    f"\x1b\\[[0-9;]*m|[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff\ud800-\udfff{MASKS}]"
)
GUILLEMETS = re.compile(r"« ?| ?»")
_APOSTROPHE = re.compile(r"’(?=\w)(?<=\w’)")
_SINGLE_QUOTES = re.compile("[‘’‚‛]")
_DOUBLE_QUOTES = re.compile("[“”„‟]")


def normalize(text: str) -> str:
    """One line, with composed accents, single spaces and a straight apostrophe inside words."""
    if not text.isprintable() or "  " in text:  # the only printable white space is the space
        text = " ".join(INVISIBLE.sub("", text).split())
    text = unicodedata.normalize("NFC", text.strip())
    return _APOSTROPHE.sub("'", text) if "’" in text else text


def normalize_source(text: str) -> str:
    """As `normalize`, with straight quotes too: their style must not change a translation."""
    text = normalize(text)
    return text if text.isascii() else _DOUBLE_QUOTES.sub('"', _SINGLE_QUOTES.sub("'", text))
