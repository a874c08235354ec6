"""Translating segments: strip the marks, translate the plain text, align it, and restore them."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple

from nmt_gru.cores import giving_way, in_chunks, map_in_threads
from nmt_gru.document.passages import Passage, locate
from nmt_gru.document.reader import Reader
from nmt_gru.document.sentence import Sentence
from nmt_gru.document.stripped import Stripped
from nmt_gru.text.segment import Segment, text_of
from nmt_gru.translation.joining import Choice
from nmt_gru.translation.sentences import Document, SentenceTranslator

SEGMENTS_AT_ONCE = 160  # enough to fill a greedy batch


class Translated(NamedTuple):
    segment: Segment
    score: float
    doubts: tuple[str, ...]
    source: str  # both sides without their marks
    target: str
    passages: list[
        Passage
    ]  # their sentences, if there are marks or doubts, or links were asked for


class Request(NamedTuple):
    n: int = 1
    beam: int = 5
    split: bool = True
    linked: bool = False  # whether to align every sentence, and not only those with marks


def translate_segments(
    segments: Sequence[Segment], reader: Reader, sentences: SentenceTranslator, request: Request
) -> list[list[Translated]]:
    """The `n` best of each, best first."""

    def translate(indices: list[int]) -> list[list[Translated]]:
        return _translate([Stripped(segments[i]) for i in indices], reader, sentences, request)

    # Each worker takes its segments all the way, so that one reads while another searches.
    order = sorted(range(len(segments)), key=lambda index: -len(text_of(segments[index])))
    workers = sentences.engine.scheduler.workers
    # A small job has smaller groups, so that the workers end together.
    is_small = workers > 1 and len(order) < 4 * workers * SEGMENTS_AT_ONCE
    groups = list(in_chunks(order, SEGMENTS_AT_ONCE // (1 + is_small)))
    found = dict(zip(order, chain(*map_in_threads(translate, groups, workers)), strict=True))
    return [found[index] for index in range(len(segments))]


def _translate(
    texts: list[Stripped], reader: Reader, sentences: SentenceTranslator, request: Request
) -> list[list[Translated]]:
    n, beam, split, linked = request
    documents = [list(reader.read(stripped.text, split)) for stripped in giving_way(texts)]
    found: list[list[tuple[Choice, list[Passage]]]] = []
    to_link, pairs = [], []
    for stripped, items, choices in zip(
        texts, documents, sentences.translate(documents, n, max(n, beam), split), strict=True
    ):
        found.append([])
        for choice in choices:
            located = stripped.marks or linked or choice.doubts
            passages = _passages(stripped.text, items, choice) if located else []
            for passage in passages if stripped.marks or linked else ():
                pair = passage.find_words(stripped.text, choice.text)
                if linked or stripped.needs_links(passage):
                    to_link.append(passage)
                    pairs.append(pair)
            found[-1].append((choice, passages))
    for passage, links in zip(to_link, sentences.aligner.links(pairs), strict=True):
        passage.link(links)
    return [
        [
            Translated(s.restore(c.text, passages), c.score, c.doubts, s.text, c.text, passages)
            for c, passages in choices
        ]
        for s, choices in zip(texts, found, strict=True)
    ]


def _passages(text: str, items: Document, choice: Choice) -> list[Passage]:
    sources, ends = locate(items, text), accumulate(len(part.text) for part in choice.parts)
    return [
        Passage(item, next(sources), (end - len(part.text), end), part.doubts)
        for item, part, end in zip(items, choice.parts, ends, strict=True)
        if isinstance(item, Sentence)
    ]
