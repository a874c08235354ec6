"""`Translator`: text in, text out."""

import copy
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self, overload

from nmt_gru.config import MAX_CLAUSE_TOKENS
from nmt_gru.document.glossary import load_glossary
from nmt_gru.document.reader import Reader
from nmt_gru.document.sentence import Sentence
from nmt_gru.errors import NmtGruError
from nmt_gru.model.folder import Model, load_model
from nmt_gru.model.hardware import choose_device
from nmt_gru.text.lines import ENCODING, check_encoding
from nmt_gru.text.normalize import normalize, normalize_source
from nmt_gru.translation.alignment import Look, word_looks
from nmt_gru.translation.clauses import cut_at_clauses, left_open
from nmt_gru.translation.engine import Engine
from nmt_gru.translation.joining import Choice, best_joins
from nmt_gru.translation.search import Hypothesis

log = logging.getLogger(__name__)

MAX_BEAM = 200
MAX_SCORED_TOKENS = 5000

Texts = str | Iterable[str]
Terms = str | Path | Mapping[str, str | None]


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # its log-probability, normalised by its length; nearer to 0 is better


class Translator:
    """Translates with one model. Make one with `Translator.load`. Threads may share it."""

    def __init__(self, model: Model, exact: bool = False) -> None:
        self._model = model
        self._engine = Engine(model, exact)
        self._reader = Reader(model.src, model.tgt, model.lexicon)

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        *,
        glossary: Terms | None = None,
        exact: bool = False,
        device: str = "auto",
    ) -> Self:
        """`model` is a shipped model's name, a model folder, a run folder (for its best model) or
        a Hub repository. The default is the shipped `en-fr`.

        `glossary` is as in `with_glossary`. An `exact` search weighs the whole vocabulary at every
        step, always in fp32, which is slower and seldom better.
        """
        where = choose_device(device)
        loaded = load_model(model)
        loaded.network.to(where)
        return cls(loaded, exact).with_glossary(glossary)

    def with_glossary(self, glossary: Terms | None, *, encoding: str = ENCODING) -> Self:
        """A translator that shares this one's model, and has other terms or none.

        `glossary` is a TSV or CSV file, or a mapping from source terms to target terms. A term
        without a target is kept as it is.
        """
        other, terms = copy.copy(self), None
        if glossary is not None:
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

        A text keeps its lines, indents, list markers, addresses, tags and long numbers. Without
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
        if not (1 <= n <= MAX_BEAM and 1 <= beam <= MAX_BEAM):
            raise NmtGruError(f"The beam and the n-best list must be from 1 to {MAX_BEAM}.")
        documents = [list(self._reader.read(text, split)) for text in _as_list(texts)]
        sentences = [item for items in documents for item in items if isinstance(item, Sentence)]
        choices = self._choices(sentences, n, max(n, beam), split)
        results = []
        for items in documents:
            parts = [[Choice(item)] if isinstance(item, str) else next(choices) for item in items]
            results.append([Translation(c.text, c.score) for c in best_joins(parts, n)])
        return results

    def _choices(
        self, sentences: list[Sentence], n: int, beam: int, split: bool
    ) -> Iterator[list[Choice]]:
        """Each sentence's `n` best translations. An over-long one is searched clause by clause."""
        clauses = self._clauses(sentences, split)
        found = self._engine.search([clause for cut in clauses for clause in cut], beam)
        if capped := sum(hypotheses[0].capped for hypotheses in found):
            log.warning("%d translation(s) hit the length cap, and were cut short.", capped)
        remaining = iter(found)
        for sentence, cut in zip(sentences, clauses, strict=True):
            parts = [list(map(self._choice, best[:n])) for best in islice(remaining, len(cut))]
            parts[:-1] = map(self._left_open, parts[:-1], cut)
            yield [c._replace(text=sentence.restore(c.text)) for c in best_joins(parts, n)]

    def _clauses(self, sentences: list[Sentence], split: bool = True) -> list[list[list[int]]]:
        tokenizer = self._model.tokenizer
        limit = self._model.network.config.clause_tokens if split else MAX_CLAUSE_TOKENS
        sources = tokenizer.encode([sentence.text for sentence in sentences])
        return [list(cut_at_clauses(source, tokenizer, limit)) for source in sources]

    def _choice(self, hypothesis: Hypothesis) -> Choice:
        text = self._model.tokenizer.decode(hypothesis.tokens)
        return Choice(" " + text, hypothesis.log_prob, hypothesis.penalty)

    def _left_open(self, choices: list[Choice], clause: list[int]) -> list[Choice]:
        """Of choices that differed only in their stop, the best is kept."""
        source = self._model.tokenizer.decode(clause)
        distinct: dict[str, Choice] = {}
        for choice in choices:
            text = left_open(choice.text, source)
            distinct.setdefault(text, choice._replace(text=text))
        return list(distinct.values())

    def score(self, sources: Texts, targets: Texts) -> list[float]:
        """The natural log of p(target | source), for each pair, taken as one sentence a side."""
        encode = self._model.tokenizer.encode
        source_tokens = encode([normalize_source(text) for text in _as_list(sources)])
        target_tokens = encode([normalize(text) for text in _as_list(targets)])
        if len(source_tokens) != len(target_tokens):
            raise NmtGruError(f"Got {len(source_tokens)} sources and {len(target_tokens)} targets.")
        longest = max(source_tokens + target_tokens, key=len, default=[])
        if len(longest) > MAX_SCORED_TOKENS:
            raise NmtGruError(
                f"The text that begins {self._model.tokenizer.decode(longest[:12])!r} is over "
                f"{MAX_SCORED_TOKENS:,} pieces long. Score it in shorter pairs."
            )
        return self._engine.log_probs(source_tokens, target_tokens).tolist()

    def pieces(self, text: str) -> list[str]:
        """The subword pieces in which the model reads a text. Protected spans are placeholders."""
        clauses = (clause for cut in self._clauses(self._sentences(text)) for clause in cut)
        return [piece for clause in clauses for piece in self._model.tokenizer.pieces(clause)]

    def attention(self, text: str, *, beam: int = 5) -> list[Look]:
        """Each word of the translation, with the source words that it looked at and their shares.

        A model without attention raises `NmtGruError`.
        """
        sentences, looks = self._sentences(text), []
        for sentence, cut in zip(sentences, self._clauses(sentences), strict=True):
            for source, (best, *_) in zip(cut, self._engine.search(cut, beam), strict=True):
                alpha = self._engine.attention(source, best.tokens)
                if alpha is None:
                    raise NmtGruError("This model has no attention: it reads one vector.")
                for word, seen in word_looks(alpha, source, best.tokens, self._model.tokenizer):
                    shares = [(sentence.restore(other), share) for other, share in seen]
                    looks.append((sentence.restore(word), shares))
        return looks

    def _sentences(self, text: str) -> list[Sentence]:
        return [item for item in self._reader.read(text, True) if isinstance(item, Sentence)]


def _as_list(texts: Texts) -> list[str]:
    listed = [texts] if isinstance(texts, str) else list(texts)
    for text in listed:
        if not isinstance(text, str):
            raise TypeError(f"texts must be str, not {type(text).__name__}")
    return listed
