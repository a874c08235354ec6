"""Where each sentence, and each of its words, lies in a text and in its translation."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, islice

import numpy as np

from nmt_gru.document.sentence import Sentence
from nmt_gru.text.normalize import normalize_source
from nmt_gru.text.words import word_bounds

MAX_LINKS = 200_000
SURE = 100.0  # other rows of links add up to 1

Bounds = tuple[int, int]
Words = tuple[list[Bounds], list[Bounds]]


@dataclass
class Passage:
    sentence: Sentence
    source: Bounds
    target: Bounds
    doubts: tuple[str, ...]
    words: Words = field(default_factory=lambda: ([], []))  # of each side, from the passage's start
    links: np.ndarray | None = None  # [target words, source words]
    copied: list[tuple[int, int]] = field(default_factory=list)  # each span's two words

    def find_words(self, source: str, target: str) -> tuple[str, str]:
        """Set `words`, with each span as one. Returns both sides as the model would read them."""
        slots = self.sentence.slots.items()
        sources = _masked(source[slice(*self.source)], [(m, s.span.source) for m, s in slots])
        targets = _masked(target[slice(*self.target)], [(m, s.span.text) for m, s in slots])
        self.words = sources[1], targets[1]
        self.copied = [(targets[2][m], at) for m, at in sources[2].items() if m in targets[2]]
        if self.sentence.capitals:
            return sources[0].capitalize(), targets[0].capitalize()
        return sources[0], targets[0]

    def link(self, links: np.ndarray | None) -> None:
        """Without the model's `links`, a word comes from those as far into the source. A span is
        sure to come from itself, so code stays inside its link, or outside it."""
        S, T = map(len, self.words)
        if not 0 < S * T <= MAX_LINKS:
            return
        if links is None or links.shape != (T, S):
            distances = np.abs((np.arange(T)[:, None] + 0.5) * S / T - np.arange(S) - 0.5)
            links = np.exp(-4 * distances)
            links /= links.sum(1, keepdims=True)
        for target, source in self.copied:
            links[target] = 0
            links[target, source] = SURE
        self.links = links


def locate(items: Sequence[str | Sentence], text: str) -> Iterator[Bounds]:
    """The bounds in `text` of each sentence that was read from it."""
    by_line = groupby(items, key=lambda item: item in ("\n", "\r\n", "\r"))
    lines = iter(re.finditer(r"([^\r\n]*)(?:\r\n?|\n|\Z)", text))
    line = next(lines)
    for is_end, group in by_line:
        found = list(group)
        if is_end:
            *_, line = islice(lines, len(found))
        elif any(isinstance(item, Sentence) for item in found):
            yield from ((line.start() + a, line.start() + b) for a, b in _in_line(found, line[1]))


def _in_line(items: list[str | Sentence], line: str) -> Iterator[Bounds]:
    """Reading changes spaces, quotes and case, so letters and signs are compared without those."""
    places = [at for at, char in enumerate(line) if _essence(char)] + [len(line)]
    key, found = "".join(map(_essence, line)), list[list[int]]()
    cursor = slack = 0
    for item in items:
        if isinstance(item, str):
            slack += 2 * len(item)
            continue
        wanted = "".join(map(_essence, item.source))
        limit = cursor + slack + len(wanted) + 1000
        if (start := key.find(wanted, cursor, limit)) >= 0:
            cursor = start + len(wanted)
        else:  # an amount was spelt out, which made the sentence longer
            start = min(max(cursor, key.find(wanted[:3], cursor, limit)), len(key))
            cursor = start + len(wanted) // 3
        if found:
            found[-1][1] = min(found[-1][1], start)
        found.append([start, min(start + len(wanted), len(key))])
        slack = len(wanted)
    for start, stop in found:
        end = places[stop - 1] + 1 if stop > start else places[start]
        while end < len(line) and unicodedata.category(line[end])[0] == "M":
            end += 1
        yield places[start], end


@lru_cache(maxsize=10_000)
def _essence(char: str) -> str:
    """One character, or none for a space, an accent or what does not show."""
    if unicodedata.category(char)[0] == "M":
        return ""
    if char in "«»":
        return '"'
    return unicodedata.normalize("NFD", normalize_source(char).lower())[:1]


def _masked(
    text: str, spans: Iterable[tuple[str, str]]
) -> tuple[str, list[Bounds], dict[str, int]]:
    """The text with masks for its spans, the bounds of its words, and which of them are masks."""
    blanked, masks = text, {}
    for mask, written in sorted(spans, key=lambda span: -len(span[1])):
        pattern = re.escape(written)
        whole = re.search(rf"(?i)(?<!\w){pattern}(?!\w)", blanked) if written else None
        if written and (match := whole or re.search(pattern, blanked)):
            start, end = match.span()
            masks[start] = mask, end
            blanked = blanked[:start] + "\0" + " " * (end - start - 1) + blanked[end:]
    pieces, bounds, places = [], list[Bounds](), {}
    for start, end in word_bounds(blanked):
        word, end = masks.get(start) or (normalize_source(text[start:end]), end)
        if start in masks:
            places[word] = len(bounds)
        if word:
            pieces.append(" " + word if bounds and start > bounds[-1][1] else word)
            bounds.append((start, end))
    return "".join(pieces), bounds, places
