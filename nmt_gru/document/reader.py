"""Taking a text apart into sentences to translate, and the fixed text between them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from nmt_gru.document import layout, spans
from nmt_gru.document.abbreviations import abbreviations, bracketed_feminines
from nmt_gru.document.casing import Capitals, capitals_of, ordinary_case
from nmt_gru.document.codes import codes
from nmt_gru.document.hours import french_hours, opening_hours
from nmt_gru.document.names import people, unknown_names
from nmt_gru.document.numbers import amounts, numbers, signed_figures, times_and_telephones
from nmt_gru.document.sentence import Sentence, within_masks
from nmt_gru.document.spans import Parts, Span, protect, unmasked
from nmt_gru.text.languages import base_language
from nmt_gru.text.lexicon import Lexicon
from nmt_gru.text.lines import check_length
from nmt_gru.text.normalize import GUILLEMETS, INVISIBLE, normalize, normalize_source
from nmt_gru.text.placeholders import MASKS, mask

if TYPE_CHECKING:
    from nmt_gru.document.glossary import Glossary

Items = Iterator[str | Sentence]
_RUN_ON = re.compile(rf"(?<=[a-z0-9)\"{MASKS}])\.([A-Z][a-z]*)(?= [a-z0-9{MASKS}])")
COMMON_WORDS = 300


@dataclass(frozen=True)
class Reader:
    src: str
    tgt: str
    lexicon: Lexicon
    glossary: "Glossary | None" = None

    def read(self, text: str, split: bool) -> Items:
        """With `split`, each sentence of a line is translated by itself."""
        for place, line in enumerate(re.split(r"(\r\n?|\n)", text)):
            check_length(line)
            if place % 2 or not normalize(line):
                yield INVISIBLE.sub("", line)
                continue
            prefix, body, suffix = layout.split_margins(line)
            yield prefix
            for column, cell in enumerate(layout.split_columns(body)):
                yield from [cell] if column % 2 else self._read_cell(cell, split)
            yield suffix

    def _read_cell(self, text: str, split: bool) -> Items:
        src, tgt, lexicon = self.src, self.tgt, self.lexicon
        finders: tuple[spans.Finder, ...] = (
            spans.atoms,
            spans.markup,
            *([partial(self.glossary.find, lexicon=lexicon)] if self.glossary else []),
            spans.emoji,
            partial(abbreviations, src=src),
            partial(bracketed_feminines, src=src, lexicon=lexicon),
            signed_figures,
            partial(opening_hours, src=src),
            partial(french_hours, src=src),
            partial(times_and_telephones, lexicon=lexicon),
            partial(amounts, src=src, tgt=tgt, lexicon=lexicon),
            partial(codes, lexicon=lexicon),
            partial(spans.foreign, lexicon=lexicon),
            partial(numbers, src=src, tgt=tgt, lexicon=lexicon),
        )
        parts: Parts = [text]
        for find in finders:
            parts = protect(parts, find)
        # The bars keep a part's outer spaces, and its first accent from joining a span.
        parts = [p if isinstance(p, Span) else normalize_source(f"|{p}|")[1:-1] for p in parts]
        if not _has_words(parts):
            yield _as_it_stands(parts)
            return
        # English has no guillemets. A lone one stays, since it may be an arrow: "« Back".
        if base_language(tgt) == "en" and 0 <= text.find("«") < text.rfind("»"):
            parts = [p if isinstance(p, Span) else GUILLEMETS.sub('"', p) for p in parts]
        masked = "".join(mask(p.kind) if isinstance(p, Span) else p for p in parts).strip()
        waiting = (part for part in parts if isinstance(part, Span))
        masked = _RUN_ON.sub(self._with_space, masked) if split else masked
        sentences = layout.split_sentences(masked, src) if split else [masked]
        in_target = [lexicon.is_in_target_language(sentence) for sentence in sentences]
        if all(in_target):
            yield text
            return
        gap = "" if base_language(tgt) in ("zh", "ja") else " "
        for number, (sentence, done) in enumerate(zip(sentences, in_target, strict=True)):
            if number:
                yield gap
            parts = unmasked(sentence, waiting)
            yield from [_as_it_stands(parts)] if done else self._read_sentence(parts)

    def _with_space(self, match: re.Match[str]) -> str:
        """A full stop that lacks its space, as in "closed.The", still ends a sentence."""
        common = match[1].lower() in self.lexicon.words[:COMMON_WORDS]
        return ". " + match[1] if common else match[0]

    def _read_sentence(self, parts: Parts) -> Items:
        parts = protect(parts, partial(people, lexicon=self.lexicon))
        masked = "".join(mask(p.kind) if isinstance(p, Span) else p for p in parts)
        capitals = capitals_of(masked, self.src, self.lexicon)
        waiting = (part for part in parts if isinstance(part, Span))
        parts = unmasked(ordinary_case(masked, self.src, self.lexicon), waiting)
        parts = protect(parts, partial(unknown_names, lexicon=self.lexicon, capitals=capitals))
        return as_sentences(parts, capitals)


def as_sentences(parts: Parts, capitals: Capitals | None) -> Items:
    """Mostly one sentence. There are more if a span cuts it, or if it has too many spans."""
    for cuts, group in groupby(parts, key=lambda part: isinstance(part, Span) and part.cuts):
        for run in [list(group)] if cuts else within_masks(list(group)):
            if _has_words(run):
                yield from (_space_at(run[0], 0), Sentence(run, capitals), _space_at(run[-1], -1))
            else:
                yield _as_it_stands(run)


def _has_words(parts: Parts) -> bool:
    return any(isinstance(part, str) and any(map(str.isalpha, part)) for part in parts)


def _as_it_stands(parts: Iterable[str | Span]) -> str:
    return "".join(part if isinstance(part, str) else part.text for part in parts)


def _space_at(part: str | Span, end: int) -> str:
    return " " if isinstance(part, str) and part[end] == " " else ""
