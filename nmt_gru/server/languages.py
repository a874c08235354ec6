"""The models that a server has: their languages, and which of those a text is in."""

import math
from collections.abc import Sequence

from nmt_gru.errors import NmtGruError
from nmt_gru.folder import Model
from nmt_gru.text.languages import base_language, english_name, language_tag
from nmt_gru.text.lexicon import WORD
from nmt_gru.text.word_index import WordIndex

DETECTED_CHARACTERS = 2000
KNOWN_WORDS = 40_000  # of each language; rarer ones are as often strays from another
_ALIASES = {"zt": "zh-hant", "pb": "pt-br"}  # LibreTranslate's


class Languages:
    def __init__(self, models: Sequence[Model]) -> None:
        self.pairs = [(model.src, model.tgt) for model in models]
        if len(set(self.pairs)) < len(models):
            raise NmtGruError("Two models have the same languages. Serve each on its own port.")
        words = {model.tgt: model.lexicon.target_words for model in models}
        words |= {model.src: model.lexicon.words for model in models}
        self.codes = list(dict.fromkeys(code for pair in self.pairs for code in pair))
        self.ranks = {
            code: WordIndex(words[code][:KNOWN_WORDS], ignore_case=True) for code in words
        }

    def find(self, asked: str) -> str:
        """`FR` and `fr-CA` both find fr."""
        code = _ALIASES.get(asked.lower(), asked.lower().replace("_", "-"))[:20]
        alike = [known for known in self.codes if known.partition("-")[0] == code.partition("-")[0]]
        if not alike:
            raise NmtGruError(f"{asked[:20]} is not supported. There are {', '.join(self.codes)}.")
        return code if code in alike else alike[0]

    def described(self, code: str) -> dict[str, str]:
        region = code.removeprefix(base_language(code)).strip("-").upper()
        name = english_name(code) + (f" ({region})" if "-" in code else "")
        return {"code": language_tag(code), "name": name}

    def listed(self) -> list[dict[str, object]]:
        return [
            {
                **self.described(code),
                "targets": [language_tag(t) for s, t in self.pairs if s == code],
            }
            for code in self.codes
        ]

    def detect(self, texts: Sequence[str]) -> list[tuple[str, int]]:
        """Each likely language with its confidence in 100, best first.

        A word's frequency falls with its rank (Zipf's law). A text whose words are mostly unknown
        is in some other language, and gets little confidence.
        """
        words = WORD.findall(" ".join(texts)[:DETECTED_CHARACTERS].lower())
        scores, known = {}, {}
        for code in self.codes:
            ranks = [self.ranks[code].get(word) for word in words]
            costs = (math.log(10 + (4 * KNOWN_WORDS if rank is None else rank)) for rank in ranks)
            scores[code] = -sum(costs)
            known[code] = sum(rank is not None for rank in ranks) / max(1, len(words))
        odds = {code: math.exp(score - max(scores.values())) for code, score in scores.items()}
        shares = {code: round(100 * known[code] * odds[code] / sum(odds.values())) for code in odds}
        found = sorted(shares.items(), key=lambda item: -item[1])
        return [item for item in found if item[1]] or [(self.codes[0], 0)]
