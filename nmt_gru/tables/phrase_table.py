"""Rows of a Moses phrase table: `source ||| target ||| scores ||| alignment ||| counts`."""

import html
import math
import re

BARS = "|||"
LEAST_LOG_PROB = -100  # Moses reads no less
_GLUED = re.compile(
    r" @(-)@ | (?=[.,)\]]|'(?:s|t|re|ve|ll|d|m)\b|n't\b)|(?<=[(\[]) |(?<=[^\W\d][']) (?=\w)"
)


def phrases(row: str) -> list[str]:
    """The source and the target, without the escapes and spaces of Moses's tokeniser."""
    sides = (html.unescape(side).strip() for side in row.split(BARS)[:2])
    return [_GLUED.sub(_glue, side) for side in sides]


def _glue(match: re.Match[str]) -> str:
    """The space after "l'" goes, and that after "students'" stays."""
    is_possessive = re.search(r"\ws'$", match.string[max(0, match.start() - 3) : match.start()])
    return " " if is_possessive and match.string[match.end()].isalnum() else match[1] or ""


def with_score(row: str, log_prob: float) -> str:
    """As one more of the row's scores. Those are probabilities, whose logarithm Moses takes."""
    fields, score = row.split(BARS), f"{math.exp(max(log_prob, LEAST_LOG_PROB)):.6g}"
    if len(fields) == 2:
        return f"{row.rstrip()} {BARS} {score}"
    fields[2] = f"{fields[2].rstrip()} {score}" + " " * (len(fields) > 3)
    return BARS.join(fields)
