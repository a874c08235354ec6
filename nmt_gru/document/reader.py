"""Taking a text apart into sentences to translate, and the fixed text between them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

from nmt_gru.document import layout, spans
from nmt_gru.document.casing import in_capitals, ordinary_case
from nmt_gru.document.glossary import Glossary
from nmt_gru.document.numbers import numbers, prices
from nmt_gru.document.sentence import Sentence, within_masks
from nmt_gru.document.spans import Parts, Span, protect
from nmt_gru.errors import NmtGruError
from nmt_gru.text.languages import base_language
from nmt_gru.text.lexicon import Lexicon
from nmt_gru.text.normalize import normalize, normalize_source
from nmt_gru.text.placeholders import MASK, Kind, mask
from nmt_gru.text.streams import MAX_LINE_CHARACTERS

Items = Iterator[str | Sentence]


@dataclass(frozen=True)
class Reader:
    src: str
    tgt: str
    lexicon: Lexicon
    glossary: Glossary | None = None

    def read(self, text: str, split: bool) -> Items:
        """With `split`, each sentence of a line is translated by itself."""
        for number, line in enumerate(text.split("\n")):
            if len(line) > MAX_LINE_CHARACTERS:
                raise NmtGruError(
                    f"A line is over {MAX_LINE_CHARACTERS:,} characters. Break it up."
                )
            if number:
                yield "\n"
            if normalize(line):
                prefix, body, suffix = layout.split_margins(line.removesuffix("\r"))
                yield prefix
                for place, cell in enumerate(layout.split_columns(body)):
                    yield from [cell] if place % 2 else self._read_cell(cell, split)
                yield suffix

    def _read_cell(self, text: str, split: bool) -> Items:
        finders: tuple[Callable[[str], spans.Found], ...] = (
            spans.markup,
            *([self.glossary.find] if self.glossary else []),
            spans.emoji,
            partial(prices, src=self.src, tgt=self.tgt, lexicon=self.lexicon),
            partial(spans.foreign, lexicon=self.lexicon),
            spans.codes,
            partial(numbers, src=self.src, tgt=self.tgt),
        )
        parts: Parts = [text]
        for find in finders:
            parts = protect(parts, find)
        # The bars keep a part's outer spaces, and its first accent from joining a span.
        parts = [p if isinstance(p, Span) else normalize_source(f"|{p}|")[1:-1] for p in parts]
        if not _has_words(parts):
            yield _as_it_stands(parts)
            return
        masked = "".join(mask(p.kind) if isinstance(p, Span) else p for p in parts).strip()
        waiting = (part for part in parts if isinstance(part, Span))
        gap = "" if base_language(self.tgt) in ("zh", "ja") else " "
        sentences = layout.split_sentences(masked, self.src) if split else [masked]
        for number, sentence in enumerate(sentences):
            if number:
                yield gap
            yield from self._read_sentence(sentence, waiting)

    def _read_sentence(self, masked: str, waiting: Iterator[Span]) -> Items:
        capitals = in_capitals(masked, self.lexicon)
        pieces = MASK.split(ordinary_case(masked, self.lexicon))
        parts = [next(waiting) if place % 2 else piece for place, piece in enumerate(pieces)]
        parts = protect(parts, partial(spans.names, lexicon=self.lexicon, capitals=capitals))
        for run in within_masks(parts):
            if not _has_words(run):
                yield _as_it_stands(run)
                continue
            # Marks at either end have only one place to go, so the model need not see them.
            inner = [index for index, part in enumerate(run) if not _is_decoration(part)]
            first, stop = inner[0], inner[-1] + 1
            yield _as_it_stands(chain(run[:first], _space_at(run[first], 0)))
            yield Sentence(run[first:stop], capitals)
            yield _as_it_stands(chain(_space_at(run[stop - 1], -1), run[stop:]))


def _has_words(parts: Parts) -> bool:
    return any(isinstance(part, str) and any(map(str.isalpha, part)) for part in parts)


def _as_it_stands(parts: Iterable[str | Span]) -> str:
    return "".join(part if isinstance(part, str) else part.text for part in parts)


def _is_decoration(part: str | Span) -> bool:
    return part.isspace() if isinstance(part, str) else part.kind is Kind.MARK


def _space_at(part: str | Span, end: int) -> str:
    return " " if isinstance(part, str) and part[end] == " " else ""
