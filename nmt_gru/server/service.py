"""What the server does, without HTTP. Each method runs in its request's own thread."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from nmt_gru.document.passages import Bounds
from nmt_gru.errors import NmtGruError
from nmt_gru.folder import Model
from nmt_gru.formats.kinds import EXTENSIONS, File, kind_of
from nmt_gru.server.languages import Languages
from nmt_gru.server.pool import Pool, Ticket
from nmt_gru.text.languages import language_tag
from nmt_gru.text.lines import ENCODING
from nmt_gru.text.segment import text_of
from nmt_gru.translation.files import Doubt, translated
from nmt_gru.translation.segments import Request, Translated
from nmt_gru.translation.translator import Translator

SURE = 70  # a confidence in a language
LEAST_LINK = 0.25  # of a word's links, for any source word but the first
UNCHANGED = Doubt(
    "The whole file", "", "", ("unchanged: it may be in the target language already",)
)
Answer = dict[str, Any]


@dataclass(frozen=True)
class Direction:
    source: str  # or "auto"
    target: str
    glossary: dict[str, str | None] | None


class Service:
    def __init__(self, models: Sequence[Model], device: str, threads: int) -> None:
        self.languages, self.pool = Languages(models), Pool(threads)
        self.translators = {
            (model.src, model.tgt): Translator(model, False, device, threads, self.pool)
            for model in models
        }
        with self.pool.holding(Ticket()):  # so that the first client waits for no import
            for translator in self.translators.values():
                translator.translate("It is <b>$1,300.5</b>, or 12 km.")

    def detect(self, texts: list[str]) -> list[Answer]:
        found = self.languages.detect(texts)
        return [{"confidence": share, "language": language_tag(code)} for code, share in found]

    def _translator(self, direction: Direction, texts: list[str]) -> Translator | None:
        """None if the text is in the target language already."""
        source, target = self._sides(direction)
        if direction.source.lower() == "auto":
            detected, confidence = self.languages.detect(texts)[0]
            source = detected if confidence else source
        if source == target:
            return None
        if (source, target) not in self.translators:
            raise NmtGruError(f"{target} is not available as a target language from {source}.")
        translator = self.translators[source, target]
        return translator.with_glossary(direction.glossary) if direction.glossary else translator

    def translate(
        self,
        texts: list[str],
        direction: Direction,
        is_html: bool,
        alternatives: int,
        aligned: bool,
    ) -> list[Answer]:
        is_auto = direction.source.lower() == "auto"
        prose = texts
        if is_html and is_auto:
            prose = [text_of(s) for text in texts for s in self._html(text, direction).segments]
        translator = self._translator(direction, prose)
        detected = {"detectedLanguage": self.detect(prose)[0]} if is_auto else {}
        is_unclear = (
            not translator and 0 < detected.get("detectedLanguage", {}).get("confidence", 0) < SURE
        )
        unclear = ["left as it is, though its language is unclear"] * is_unclear
        answers: list[Answer] = [
            {"translatedText": text, "doubts": list(unclear)} for text in texts
        ]
        for answer in answers:
            answer |= {"alternatives": []} if alternatives else {}
            answer |= {"sentences": []} if aligned else {}
            answer |= detected
        if translator and is_html:
            for answer, text in zip(answers, texts, strict=True):
                file = self._html(text, Direction(translator.src, translator.tgt, None))
                content, doubts = translated(file, translator, Request())
                reasons = dict.fromkeys(reason for doubt in doubts for reason in doubt.reasons)
                answer |= {"translatedText": content.decode(), "doubts": list(reasons)}
        elif translator:
            found = translator.translate_segments([[t] for t in texts], Request(linked=aligned))
            for answer, text, (best,) in zip(answers, texts, found, strict=True):
                answer |= {"translatedText": text_of(best.segment), "doubts": best.doubts}
                answer |= {"sentences": _sentences(text, best)} if aligned else {}
            # A wider search, which must not change the answer itself.
            wider = translator.n_best(texts, alternatives + 1) if alternatives else []
            for answer, others in zip(answers, wider, strict=False):
                distinct = dict.fromkeys(
                    t.text for t in others if t.text != answer["translatedText"]
                )
                answer["alternatives"] = list(filter(str.strip, distinct))[:alternatives]
        return answers

    def _html(self, text: str, direction: Direction) -> File:
        return File(text.encode(errors="replace"), "q", "html", self._sides(direction), ENCODING)

    def _sides(self, direction: Direction) -> tuple[str, str]:
        """Before detection, "auto" stands for any source that has a model."""
        target = self.languages.find(direction.target)
        if direction.source.lower() != "auto":
            return self.languages.find(direction.source), target
        return next((s for s, t in self.translators if t == target), target), target

    def translate_file(
        self, name: str, data: bytes, direction: Direction
    ) -> tuple[bytes, list[Answer]]:
        path = PurePosixPath(name)
        kind = kind_of(path)  # which names those that we cannot read
        if path.suffix.lower() not in EXTENSIONS:
            raise NmtGruError(f"Invalid request: a file must end in {', '.join(EXTENSIONS)}.")
        if kind != "docx" and data.decode(errors="ignore").encode() != data:
            raise NmtGruError(f"{name} is not UTF-8 text. Save it as UTF-8.")
        file = File(data, name, kind, self._sides(direction), ENCODING)
        translator = self._translator(direction, list(map(text_of, file.segments[:200])))
        if not translator:
            return data, [UNCHANGED._asdict()]
        if file.languages != (translator.src, translator.tgt):
            file = File(data, name, kind, (translator.src, translator.tgt), ENCODING)
        content, doubts = translated(file, translator, Request())
        return content, [doubt._asdict() for doubt in ([UNCHANGED] if content == data else doubts)]


def _sentences(source: str, found: Translated) -> list[Answer]:
    """Each sentence with its doubts, and each word with those that it came from. All bounds are in
    the texts as the client has them, with their tags."""
    sides = _Finder(source, found.source), _Finder(text_of(found.segment), found.target)
    sentences = []
    for passage in found.passages:
        starts = passage.source[0], passage.target[0]
        sources, targets = (
            [side.find(start + a, start + b) for a, b in words]
            for side, start, words in zip(sides, starts, passage.words, strict=True)
        )
        if not (sources and targets):
            continue
        rows = [] if passage.links is None else passage.links / passage.links.sum(1, keepdims=True)
        words = [
            {
                "target": target,
                "sources": [sources[at] for at in (row >= min(LEAST_LINK, row.max())).nonzero()[0]],
            }
            for target, row in zip(targets, rows, strict=False)
        ]
        bounds = {
            "source": (sources[0][0], sources[-1][1]),
            "target": (targets[0][0], targets[-1][1]),
        }
        sentences.append({**bounds, "doubts": passage.doubts, "words": words})
    return sentences


class _Finder:
    """Finds the words of a plain text, in order, in the same text with tags."""

    def __init__(self, tagged: str, plain: str) -> None:
        self.tagged = re.sub(r"<[^<>]*>|\]\([^()]*\)", lambda tag: " " * len(tag[0]), tagged)
        self.plain, self.done = plain, 0

    def find(self, start: int, end: int) -> Bounds:
        if len(self.tagged) == len(self.plain):
            return start, end
        at = self.tagged.find(self.plain[start:end], self.done, self.done + 2000)
        if at < 0:  # a tag divides it
            return self.done, self.done
        self.done = at + end - start
        return at, self.done
