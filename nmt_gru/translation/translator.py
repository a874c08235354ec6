"""`Translator`: text in, text out."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self, overload

from nmt_gru.errors import NmtGruError
from nmt_gru.model.folder import Model, load_model
from nmt_gru.model.hardware import choose_device
from nmt_gru.text.normalize import normalize, normalize_source
from nmt_gru.translation.clauses import cut_at_clauses
from nmt_gru.translation.engine import Engine
from nmt_gru.translation.search import Hypothesis

log = logging.getLogger(__name__)

MAX_BEAM = 200
MAX_SCORED_TOKENS = 5000


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # the mean log-probability of its tokens; nearer to 0 is better


class Translator:
    """Translates with one model. Make one with `Translator.load`. Threads may share it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._engine = Engine(model)

    @classmethod
    def load(cls, model: str | Path, *, device: str = "auto") -> Self:
        """`model` is a model folder, a run folder (for its best model) or a Hub repository."""
        where = choose_device(device)
        loaded = load_model(model)
        loaded.network.to(where)
        return cls(loaded)

    @property
    def src(self) -> str:
        """The code of the source language."""
        return self._model.src

    @property
    def tgt(self) -> str:
        """The code of the target language."""
        return self._model.tgt

    @overload
    def translate(self, texts: str, *, beam: int = 5) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, texts: Iterable[str], *, beam: int = 5) -> list[str]: ...
    def translate(self, texts: str | Iterable[str], *, beam: int = 5) -> str | list[str]:
        """The best translation of each text, or of the one text. Blank text gives blank text."""
        best = [found[0].text for found in self.n_best(texts, 1, beam=beam)]
        return best[0] if isinstance(texts, str) else best

    def n_best(
        self, texts: str | Iterable[str], n: int, *, beam: int = 5
    ) -> list[list[Translation]]:
        """The `n` best translations of each text, best first. The beam widens to `n` if need be."""
        if not (1 <= n <= MAX_BEAM and 1 <= beam <= MAX_BEAM):
            raise NmtGruError(f"The beam and the n-best list must be from 1 to {MAX_BEAM}.")
        tokenizer = self._model.tokenizer
        sources = tokenizer.encode([normalize_source(text) for text in _as_list(texts)])
        parts = [list(cut_at_clauses(source, tokenizer)) if source else [] for source in sources]
        found = self._engine.search([part for line in parts for part in line], max(n, beam))
        if capped := sum(hypotheses[0].capped for hypotheses in found):
            log.warning("%d translation(s) hit the length cap, and were cut short.", capped)
        remaining = iter(found)
        return [self._join(list(islice(remaining, len(line))), n) for line in parts]

    def _join(self, parts: list[list[Hypothesis]], n: int) -> list[Translation]:
        """The `n` best ways to pick one hypothesis for each part of a text."""
        if not parts:
            return [Translation("", 0.0)]
        joined: list[tuple[list[int], float, int]] = [([], 0.0, 0)]  # tokens, log p, length
        for part in parts:
            joined = [
                (tokens + h.tokens, log_prob + h.log_prob, length + len(h.tokens) + 1)
                for tokens, log_prob, length in joined
                for h in part[:n]
            ]
            joined = sorted(joined, key=lambda option: -option[1] / option[2])[:n]
        decode = self._model.tokenizer.decode
        return [Translation(normalize(decode(t)), log_p / length) for t, log_p, length in joined]

    def score(self, sources: str | Iterable[str], targets: str | Iterable[str]) -> list[float]:
        """The natural log of p(target | source), for each pair."""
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
        """The subword pieces in which the model reads a text."""
        tokenizer = self._model.tokenizer
        return tokenizer.pieces(tokenizer.encode([normalize_source(text)])[0])


def _as_list(texts: str | Iterable[str]) -> list[str]:
    listed = [texts] if isinstance(texts, str) else list(texts)
    for text in listed:
        if not isinstance(text, str):
            raise TypeError(f"texts must be str, not {type(text).__name__}")
    return listed
