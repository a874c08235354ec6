"""`Translator`: text in, text out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, overload

import numpy as np

from nmt_gru.backends.choice import open_backend
from nmt_gru.document.reader import Reader
from nmt_gru.document.sentence import Sentence
from nmt_gru.document.stripped import Stripped
from nmt_gru.errors import NmtGruError
from nmt_gru.files import user_path
from nmt_gru.folder import Model, load_model
from nmt_gru.text.lines import ENCODING, check_encoding
from nmt_gru.text.normalize import normalize, normalize_source
from nmt_gru.text.segment import Segment, text_of
from nmt_gru.translation.alignment import WordAttention, word_attention
from nmt_gru.translation.batching import Scheduler
from nmt_gru.translation.engine import Engine
from nmt_gru.translation.segments import Request, Translated, translate_segments
from nmt_gru.translation.sentences import SentenceTranslator

if TYPE_CHECKING:
    import torch

    from nmt_gru.translation.files import Doubt

MAX_BEAM = 200
MAX_WHOLE_TOKENS = 5000  # in a text to score or to embed

Texts = str | Iterable[str]
Terms = str | Path | Mapping[str, str | None]


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # its log-probability, normalised by its length; nearer to 0 is better
    doubts: tuple[str, ...] = ()  # short reasons to check it


class Translator:
    """Translates with one model. Make one with `Translator.load`. Threads may share it."""

    def __init__(
        self,
        model: Model,
        exact: bool = False,
        device: str = "auto",
        threads: int | None = None,
        scheduler: Scheduler | None = None,
    ) -> None:
        self._model, self._options = model, (exact, device, threads)
        self._engine = Engine(
            open_backend(model, device, exact, threads), model.tokenizer, scheduler
        )
        self._sentences = SentenceTranslator(model, self._engine)
        self._reader = Reader(model.src, model.tgt, model.lexicon)

    def __reduce__(self) -> tuple[type, tuple[object, ...], dict[str, Reader]]:
        """For a pool of processes: the model and the glossary travel, and the backend does not."""
        return type(self), (self._model, *self._options), {"_reader": self._reader}

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        *,
        glossary: Terms | None = None,
        exact: bool = False,
        device: "str | torch.device" = "auto",
        threads: int | None = None,
    ) -> Self:
        """`model` is a shipped model's name, a model folder, a run folder (for its best model) or
        a Hub repository. The default is the shipped `en-fr`.

        `glossary` is as in `with_glossary`. An `exact` search weighs the whole vocabulary at every
        step, always in fp32, which is slower and seldom better.
        """
        return cls(load_model(model), exact, str(device), threads).with_glossary(glossary)

    def with_glossary(self, glossary: Terms | None, *, encoding: str = ENCODING) -> Self:
        """A translator that shares this one's model, and has other terms or none.

        `glossary` is a file, or a mapping from source terms to target terms. A term
        without a target is kept as it is.
        """
        other, terms = object.__new__(type(self)), None
        vars(other).update(vars(self))
        if glossary is not None:
            from nmt_gru.document.glossary import load_glossary

            terms = load_glossary(glossary, self.src, self.tgt, check_encoding(encoding))
        other._reader = replace(self._reader, glossary=terms)
        return other

    @property
    def src(self) -> str:
        """The code of the source language."""
        return self._model.src

    @property
    def tgt(self) -> str:
        """The code of the target language."""
        return self._model.tgt

    @overload
    def translate(self, texts: str, *, beam: int = 5, split: bool = True) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(
        self, texts: Iterable[str], *, beam: int = 5, split: bool = True
    ) -> list[str]: ...
    def translate(self, texts: Texts, *, beam: int = 5, split: bool = True) -> str | list[str]:
        """The best translation of each text, or of the one text.

        A text keeps its lines, indents, list markers, addresses, tags, names and numbers. Without
        `split`, each line is taken as one sentence.
        """
        best = [found[0].text for found in self.n_best(texts, 1, beam=beam, split=split)]
        return best[0] if isinstance(texts, str) else best

    def n_best(
        self, texts: Texts, n: int, *, beam: int = 5, split: bool = True
    ) -> list[list[Translation]]:
        """The `n` best translations of each text, best first. The beam widens to `n` if need be.

        A text with nothing to translate has just one.
        """
        found = self.translate_segments(
            [[text] for text in _as_list(texts)], Request(n, beam, split)
        )
        return [
            [Translation(text_of(t.segment), t.score, t.doubts) for t in best] for best in found
        ]

    def translate_file(
        self,
        source: str | Path,
        target: str | Path,
        *,
        type: str | None = None,
        beam: int = 5,
        encoding: str = ENCODING,
    ) -> "list[Doubt]":
        """Translate a file's prose and keep the rest. Returns the sentences that have doubts.

        `type` is text, markdown, html, json, po, srt, vtt or docx. By default it follows from the
        source's extension. `target` is replaced only when all is translated.
        """
        from nmt_gru.translation.files import translate_file

        paths = user_path(source), user_path(target)
        return translate_file(self, *paths, type, Request(beam=beam), check_encoding(encoding))

    def translate_segments(
        self, segments: Sequence[Segment], request: Request
    ) -> list[list[Translated]]:
        """For the package's own use."""
        _check_beam(request.n, request.beam)
        return translate_segments(segments, self._reader, self._sentences, request)

    def score(self, sources: Texts, targets: Texts) -> list[float]:
        """The natural log of p(target | source), for each pair, taken as one sentence a side."""
        source_tokens = self._tokens(map(normalize_source, _as_list(sources)))
        target_tokens = self._tokens(map(normalize, _as_list(targets)))
        if len(source_tokens) != len(target_tokens):
            raise NmtGruError(f"Got {len(source_tokens)} sources and {len(target_tokens)} targets.")
        return self._engine.score(source_tokens, target_tokens)

    def embed(self, texts: Texts) -> np.ndarray:
        """A row for each text, taken as one phrase: the vector c, through which a `cho` model
        translates. With attention there is no c, and these are the decoder's first states."""
        sources = self._tokens(map(normalize_source, _as_list(texts)))
        # Without a text, an empty one still gives the array its width.
        return np.stack(self._engine.embed(sources or [[]]))[: len(sources)]

    def _tokens(self, texts: Iterable[str]) -> list[list[int]]:
        tokens = self._model.tokenizer.encode(list(texts))
        if len(longest := max(tokens, key=len, default=[])) > MAX_WHOLE_TOKENS:
            raise NmtGruError(
                f"The text that begins {self._model.tokenizer.decode(longest[:12])!r} is over "
                f"{MAX_WHOLE_TOKENS:,} pieces long. Give it in shorter parts."
            )
        return tokens

    def pieces(self, text: str) -> list[str]:
        """The subword pieces in which the model reads a text. Protected spans are placeholders."""
        cuts = self._sentences.clauses(self._read(text))
        return self._model.tokenizer.pieces(token for cut in cuts for part in cut for token in part)

    def attention(self, text: str, *, beam: int = 5) -> list[WordAttention]:
        """Each word of the translation, with the source words that it looked at and their shares.

        A model without attention raises `NmtGruError`.
        """
        if self._model.config.architecture != "attention":
            raise NmtGruError("This model has no attention: it reads one vector.")
        _check_beam(beam)
        sentences, rows = self._read(text), []
        for sentence, cut in zip(sentences, self._sentences.clauses(sentences), strict=True):
            targets = [best.tokens for best, *_ in self._engine.search(cut, beam)]
            for pair in zip(self._engine.align(cut, targets), cut, targets, strict=True):
                for word, seen in word_attention(*pair, self._model.tokenizer):
                    shares = [(sentence.unmask(other), share) for other, share in seen]
                    rows.append((sentence.unmask(word), shares))
        return rows

    def _read(self, text: str) -> list[Sentence]:
        items = self._reader.read(Stripped([text]).text, True)
        return [item for item in items if isinstance(item, Sentence)]


def _check_beam(*widths: int) -> None:
    if not all(1 <= width <= MAX_BEAM for width in widths):
        raise NmtGruError(f"The beam and the n-best list must be from 1 to {MAX_BEAM}.")


def _as_list(texts: Texts) -> list[str]:
    listed = [texts] if isinstance(texts, str) else list(texts)
    for text in listed:
        if not isinstance(text, str):
            raise TypeError(f"texts must be str, not {type(text).__name__}")
    return listed
