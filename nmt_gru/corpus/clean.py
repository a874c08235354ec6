"""Which training pairs are dropped, and why. Validation and test pairs never are."""

import hashlib
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from nmt_gru.config import DataConfig
from nmt_gru.text.normalize import normalize, normalize_source

_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_PROCESSED = re.compile(r"&(?:apos|quot|amp|#[0-9]+);|@@ |@-@|▁|\w \.[\t\n]|\w , ")
SAMPLED = 3  # one pair in so many is searched for that


class Cleaned(NamedTuple):
    text: bytes  # a line for each pair that was kept, with a tab between its sides
    fingerprints: array  # two for each pair: its own, and its source's
    dropped: Counter[str]
    processed: int  # pairs that look tokenised or escaped


def clean(pairs: list[tuple[str, str]], config: DataConfig) -> Cleaned:
    lines, fingerprints, dropped = [], array("Q"), Counter[str]()
    for source, target in pairs:
        source, target = normalize(source), normalize(target)
        if reason := fault(source, target, config):
            dropped[reason] += 1
            continue
        source = normalize_source(source)
        fingerprints.extend((fingerprint(source, target), fingerprint(source)))
        lines.append(f"{source}\t{target}\n")
    processed = sum(bool(_PROCESSED.search(line)) for line in lines[::SAMPLED]) * SAMPLED
    return Cleaned("".join(lines).encode(), fingerprints, dropped, processed)


def describe_dropped(dropped: Mapping[str, int]) -> str:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items() if count)
    return f"{sum(dropped.values()):,} dropped" + (f" ({reasons})" if reasons else "")


def fault(source: str, target: str, config: DataConfig) -> str | None:
    """What is wrong with a normalised pair, if anything."""
    if not source or not target:
        return "blank side"
    if source == target:
        return "identical sides"
    if max(len(source), len(target)) > config.max_characters:
        return "too long"
    if not (_LETTER_OR_DIGIT.search(source) and _LETTER_OR_DIGIT.search(target)):
        return "no letter or digit"
    # Chinese is short in characters and Hindi is long in bytes, so both measures must agree.
    if _ratio(source, target) > config.max_ratio < _ratio(source.encode(), target.encode()):
        return "length ratio"
    return None


def _ratio(a: str | bytes, b: str | bytes) -> float:
    ratio = (len(a) + 5) / (len(b) + 5)  # very short sentences may differ more
    return max(ratio, 1 / ratio)


def fingerprint(source: str, target: str = "") -> int:
    """64 bits stand for a pair. Among 40 million, the odds of any collision are 1 in 20,000."""
    return int.from_bytes(hashlib.blake2b(f"{source}\t{target}".encode(), digest_size=8).digest())


def find_duplicates(fingerprints: np.ndarray) -> np.ndarray:
    """A mask of those that occurred before."""
    order = np.argsort(fingerprints, kind="stable")
    ordered, duplicate = fingerprints[order], np.zeros(len(order), bool)
    duplicate[order[1:]] = ordered[1:] == ordered[:-1]
    return duplicate


def among(fingerprints: np.ndarray, wanted: Iterable[int]) -> np.ndarray:
    """As `np.isin`, which would sort all the fingerprints again."""
    known = np.unique(np.fromiter(wanted, np.uint64))
    if not len(known):
        return np.zeros(len(fingerprints), bool)
    return known[np.searchsorted(known[:-1], fingerprints)] == fingerprints
