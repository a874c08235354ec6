"""Changes to a training pair as it is batched, which teach what clean parallel text does not.

Each change follows from the seed, the batch and the pair alone. A resumed run, on any number of
ranks, therefore sees what an unbroken one would.
"""

import re
from collections import Counter
from functools import cached_property
from random import Random
from typing import NamedTuple

import numpy as np

from nmt_gru.config import TrainConfig
from nmt_gru.corpus.batches import Position
from nmt_gru.corpus.store import Corpus
from nmt_gru.text.lexicon import WORD
from nmt_gru.text.placeholders import NUMBER, PER_KIND, Kind, is_long, mask
from nmt_gru.text.tokenizer import BYTES

# Chances, within a pair that is varied.
AS_TERM = 0.1  # of a familiar word on both sides, which then plays a glossary term
INFORMAL = 0.06

Bounds = tuple[int, int]


class Shared(NamedTuple):
    kind: Kind
    source: Bounds
    target: Bounds


class Augmenter:
    def __init__(self, corpus: Corpus, config: TrainConfig) -> None:
        self.corpus, self.config = corpus, config

    def __call__(self, pairs: np.ndarray, at: Position) -> tuple[list[list[int]], list[list[int]]]:
        """The sources and the targets of some pairs, as the batch at this position shows them."""
        tokenizer, sources, targets = self.corpus.tokenizer, [], []
        stored = (self.corpus.sentences(pairs, side) for side in (0, 1))
        for pair, *arrays in zip(pairs.tolist(), *stored, strict=True):
            rng = Random((self.config.seed << 96) + (at.epoch << 48) + pair)
            sides = [array.tolist() for array in arrays]
            if rng.random() < self.config.variation:
                source, target = texts = [tokenizer.decode(side) for side in sides]
                if rng.random() < INFORMAL:
                    source, target = informal(source, target, rng)
                varied = self.with_placeholders(source, target, rng)
                sides = sides if varied == texts else tokenizer.encode(varied)
            if self.config.subword_sampling:
                sides = [self.split_some(side, rng) for side in sides]
            sources.append(sides[0])
            targets.append(sides[1])
        return sources, targets

    def with_placeholders(self, source: str, target: str, rng: Random) -> list[str]:
        """Mask what stands unchanged on both sides."""
        spans = shared_numbers(source, target)
        for word in shared_words(source, target):
            text = source[slice(*word.source)]
            if self.corpus.lexicon.is_name(text) or (len(text) > 3 and rng.random() < AS_TERM):
                spans.append(word)
        spans = _join_neighbours(sorted(spans, key=lambda span: span.source), source, target)
        # Masks count up from a random start, so that the last of a kind is learnt like the first.
        start, seen, masked = rng.randrange(PER_KIND), Counter[Kind](), []
        for span in spans:
            if seen[span.kind] < PER_KIND:
                masked.append((span, mask(span.kind, start + seen[span.kind])))
                seen[span.kind] += 1
        return [
            _replace(source, [(span.source, symbol) for span, symbol in masked]),
            _replace(target, [(span.target, symbol) for span, symbol in masked]),
        ]

    def split_some(self, tokens: list[int], rng: Random) -> list[int]:
        """Subword sampling: undo some of BPE's merges, as in Provilkov et al. 2020."""
        split: list[int] = []
        for token in tokens:
            if rng.random() < self.config.subword_sampling and token in self.halves:
                split += self.split_some(self.halves[token], rng)
            else:
                split.append(token)
        return split

    @cached_property
    def halves(self) -> dict[int, list[int]]:
        """The two pieces from which BPE made each longer one. Earlier merges have lower ids."""
        spellings = self.corpus.tokenizer.spellings
        ids = {spellings[token].decode(): token for token in range(BYTES.stop, len(spellings))}
        halves = {}
        for piece, token in ids.items():
            cuts = [(piece[:cut], piece[cut:]) for cut in range(1, len(piece))]
            if known := [cut for cut in cuts if all(half in ids for half in cut)]:
                earliest = min(known, key=lambda cut: max(ids[h] * (len(h) > 1) for h in cut))
                halves[token] = [ids[half] for half in earliest]
        return halves


def informal(source: str, target: str, rng: Random) -> tuple[str, str]:
    """As headings and quick notes are written: no final stop, and perhaps no first capital."""
    if source[-1] == target[-1] and source[-1] in ".?!":
        source, target = source[:-1].rstrip(), target[:-1].rstrip()
    if rng.random() < 0.5 and source[1:2].islower() and source.split()[0] != target.split()[0]:
        source, target = (text[0].lower() + text[1:] for text in (source, target))
    return source, target


def shared_numbers(source: str, target: str) -> list[Shared]:
    """Long numbers that have the same digits on both sides, whatever their separators."""
    waiting: dict[str, list[Bounds]] = {}
    for match in NUMBER.finditer(target):
        waiting.setdefault(re.sub(r"\D", "", match[0]), []).append(match.span())
    return [
        Shared(Kind.NUMBER, match.span(), places.pop(0))
        for match in NUMBER.finditer(source)
        if is_long(match[0]) and (places := waiting.get(re.sub(r"\D", "", match[0])))
    ]


def shared_words(source: str, target: str) -> list[Shared]:
    """Words that each side has exactly once."""
    places: list[dict[str, Bounds | None]] = [{}, {}]
    for text, found in zip((source, target), places, strict=True):
        for match in WORD.finditer(text):
            found[match[0]] = None if match[0] in found else match.span()
    return [
        Shared(Kind.WORD, here, there)
        for word, here in places[0].items()
        if here and (there := places[1].get(word))
    ]


def _join_neighbours(spans: list[Shared], source: str, target: str) -> list[Shared]:
    """A first name and a surname make one span, as they will in translation."""
    joined = spans[:1]
    for span in spans[1:]:
        last = joined[-1]
        gap = source[last.source[1] : span.source[0]]
        alike = gap in (" ", "-") and gap == target[last.target[1] : span.target[0]]
        if alike and last.kind is span.kind is Kind.WORD:
            bounds = (last.source[0], span.source[1]), (last.target[0], span.target[1])
            joined[-1] = Shared(Kind.WORD, *bounds)
        else:
            joined.append(span)
    return joined


def _replace(text: str, changes: list[tuple[Bounds, str]]) -> str:
    for (start, end), new in sorted(changes, reverse=True):
        text = text[:start] + new + text[end:]
    return " ".join(text.split())
