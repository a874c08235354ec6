"""Which token may follow which, so that any model's output is one non-blank line of valid text.

A vocabulary with byte tokens lets a model write a line break or half a character. The rules here
form a small automaton that the search steps along with each beam. It forbids only what the
tokeniser never produces, so a well-trained model does not notice it.
"""

import codecs
import re
from functools import cache
from typing import NamedTuple

import numpy as np

from nmt_gru.text.normalize import INVISIBLE
from nmt_gru.text.placeholders import MASKS
from nmt_gru.text.tokenizer import BYTES, Tokenizer

IN_TEXT, START, AFTER_SPACE, IN_CHARACTER = range(4)  # the last is the first of several
FORBIDDEN = -1
REPLACEMENT_CHARACTER = "\ufffd"


class Spelling(NamedTuple):
    masks: np.ndarray  # [rules, V]: 0 where the rule allows a piece of text, else -inf
    after: np.ndarray  # [rules, V]: the rule that holds after that token


def spelling_rules(tokenizer: Tokenizer) -> Spelling:
    first_bytes, *later_bytes = _byte_rules()
    after = np.full((IN_CHARACTER + len(later_bytes), len(tokenizer)), FORBIDDEN, np.int8)
    pieces, broken = tokenizer.spellings[BYTES.stop :], REPLACEMENT_CHARACTER.encode()
    after[:IN_CHARACTER, BYTES.stop :] = [
        AFTER_SPACE if piece == b" " else FORBIDDEN if broken in piece else IN_TEXT
        for piece in pieces
    ]
    after[AFTER_SPACE, BYTES.stop :][[piece[:1] == b" " for piece in pieces]] = FORBIDDEN
    after[:IN_CHARACTER, BYTES] = first_bytes
    after[IN_CHARACTER:, BYTES] = later_bytes
    masks = np.where(after == FORBIDDEN, np.float32(-np.inf), np.float32(0))
    return Spelling(masks, np.where(after == FORBIDDEN, IN_TEXT, after))


@cache
def _byte_rules() -> list[tuple[int, ...]]:
    """The rule after each of the 256 bytes: between characters, and then within one."""
    # No character beyond U+3000 is blank, but for these two.
    characters = "".join(map(chr, range(0x3001)))
    unwanted = INVISIBLE.findall(characters) + re.findall(r"\s", characters)
    banned = {char.encode() for char in (*unwanted, *MASKS, " ", "\ufeff", REPLACEMENT_CHARACTER)}
    # After these bytes, UTF-8 or the list above rules out some of what could follow.
    special = {code[:n] for code in banned for n in range(1, len(code))}
    special |= {b"\xe0", b"\xed", b"\xf0", b"\xf4"}
    rules: dict[bytes | int, int] = {}  # a special prefix, or else the count of missing bytes
    prefixes = [b""]

    def rule_after(prefix: bytes) -> int:
        try:
            complete = codecs.utf_8_decode(prefix)[0]
        except UnicodeDecodeError:
            return FORBIDDEN
        if complete:
            return FORBIDDEN if prefix in banned else IN_TEXT
        if b"\xed\xa0" <= prefix < b"\xee":  # a surrogate, which the codec notices only later
            return FORBIDDEN
        size = 2 + (prefix[0] >= 0xE0) + (prefix[0] >= 0xF0)
        key = prefix if prefix in special else size - len(prefix)
        if key not in rules:
            rules[key] = IN_CHARACTER + len(prefixes) - 1
            prefixes.append(prefix)
        return rules[key]

    # `prefixes` grows as new rules are met.
    # Within a character, only the bytes from 0x80 to 0xbf can follow.
    return [
        tuple(
            FORBIDDEN if prefix and byte >> 6 != 2 else rule_after(prefix + bytes([byte]))
            for byte in range(256)
        )
        for prefix in prefixes
    ]
