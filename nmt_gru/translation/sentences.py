"""Translating a document's sentences: search, check the facts, and put the spans back."""

import logging
from collections.abc import Iterator, Sequence

from nmt_gru.config import MAX_CLAUSE_TOKENS
from nmt_gru.cores import giving_way
from nmt_gru.document.facts import Fact, FactChecker, without_stray_brackets, without_stray_signs
from nmt_gru.document.reader import as_sentences
from nmt_gru.document.sentence import Sentence
from nmt_gru.folder import Model
from nmt_gru.translation.alignment import Aligner
from nmt_gru.translation.clauses import cut_at_clauses, function_words, left_open
from nmt_gru.translation.doubts import CUT_SHORT, Doubter
from nmt_gru.translation.engine import Engine
from nmt_gru.translation.joining import Choice, best_joins
from nmt_gru.translation.openings import closed, opened
from nmt_gru.translation.search import Hypothesis

log = logging.getLogger(__name__)

Document = Sequence[str | Sentence]  # fixed text, and sentences to translate
# The first try hides no fact, the second those that the first lost, and the last all of them.
LAST_TRY = 3


class SentenceTranslator:
    def __init__(self, model: Model, engine: Engine) -> None:
        self.engine, self.tokenizer, self.config = engine, model.tokenizer, model.config
        self.src, self.tgt, self.alphabet = model.src, model.tgt, model.lexicon.alphabet
        self.facts = FactChecker(model.src, model.tgt, model.lexicon)
        self.aligner = Aligner(engine, model)
        self.doubter = Doubter(model.tokenizer, model.lexicon)
        self.openers = function_words(model.lexicon)

    def translate(
        self, documents: Sequence[Document], n: int, beam: int, split: bool, attempt: int = 1
    ) -> list[list[Choice]]:
        """The `n` best translations of each document."""
        sentences = [item for items in documents for item in items if isinstance(item, Sentence)]
        found = iter(self._translate_sentences(sentences, n, beam, split, attempt))
        return [
            best_joins([[Choice(i)] if isinstance(i, str) else next(found) for i in items], n)
            for items in documents
        ]

    def clauses(self, sentences: list[Sentence], split: bool = True) -> list[list[list[int]]]:
        """Each sentence's tokens. An over-long sentence is cut into several clauses."""
        limit = self.config.clause_tokens if split else MAX_CLAUSE_TOKENS
        texts = [opened(sentence.text, self.src, self.alphabet) for sentence in sentences]
        sources = self.tokenizer.encode(texts)
        return [
            list(cut_at_clauses(source, self.tokenizer, limit, self.openers)) for source in sources
        ]

    def _translate_sentences(
        self, sentences: list[Sentence], n: int, beam: int, split: bool, attempt: int
    ) -> list[list[Choice]]:
        cuts = self.clauses(sentences, split)
        searched = self.engine.search([clause for cut in cuts for clause in cut], beam, n)
        remaining, chosen, retries = iter(searched), [], {}
        for index, (sentence, cut) in enumerate(giving_way(zip(sentences, cuts, strict=True))):
            found = [self.doubter.without_gaps(clause, next(remaining), n) for clause in cut]
            candidates = self._candidates(sentence, cut, found, beam)
            faithful, lost = self._faithful(sentence, candidates, n, attempt)
            chosen.append(faithful)
            if lost:
                lost = lost if attempt + 1 < LAST_TRY else self.facts.check(sentence, "").lost
                retries[index] = list(as_sentences(sentence.replacing(lost), sentence.capitals))
        results = self._restored(sentences, chosen)
        if retries:
            retried = self.translate(list(retries.values()), n, beam, split, attempt + 1)
            for index, more in zip(retries, retried, strict=True):
                distinct = {choice.text: choice for choice in (*more, *results[index])}
                results[index] = sorted(distinct.values(), key=lambda choice: -choice.score)[:n]
        if attempt == 1 and (capped := sum(CUT_SHORT in best.doubts for best, *_ in results)):
            log.warning("%d translation(s) hit the length cap, and were cut short.", capped)
        return results

    def _candidates(
        self, sentence: Sentence, cut: list[list[int]], found: list[list[Hypothesis]], beam: int
    ) -> Iterator[Choice]:
        """Translations that still have their masks, best first. Mostly only one is looked at."""

        def choices(clause: list[int], hypotheses: list[Hypothesis]) -> Iterator[Choice]:
            for hypothesis in hypotheses:
                text = self.tokenizer.decode(hypothesis.tokens)
                doubts = self.doubter.doubts(sentence, clause, hypothesis, text)
                yield Choice(" " + text, hypothesis.log_prob, hypothesis.penalty, doubts)

        if len(cut) == 1:
            return choices(cut[0], found[0])
        parts = [list(choices(*clause)) for clause in zip(cut, found, strict=True)]
        parts[:-1] = map(self._left_open, parts[:-1], cut)
        return iter(best_joins(parts, beam))

    def _left_open(self, choices: list[Choice], clause: list[int]) -> list[Choice]:
        """Drop each choice's final stop, then merge the duplicates that this makes."""
        source = self.tokenizer.decode(clause)
        distinct: dict[str, Choice] = {}
        for choice in choices:
            text = left_open(choice.text, source)
            distinct.setdefault(text, choice._replace(text=text))
        return list(distinct.values())

    def _faithful(
        self, sentence: Sentence, candidates: Iterator[Choice], n: int, attempt: int
    ) -> tuple[list[Choice], list[Fact]]:
        """The `n` best that keep every fact. If there are fewer, also what the best other lost."""
        faithful: list[Choice] = []
        repeats: list[Choice] = []  # other pieces that spell the same text
        first_lost: list[Fact] = []
        for choice in candidates:
            text = closed(choice.text.strip(), sentence.text, self.tgt)
            text = without_stray_brackets(sentence.text, text)
            text = without_stray_signs(sentence.text, text)
            lost, invented = self.facts.check(sentence, text)
            if lost and attempt < LAST_TRY:
                first_lost = first_lost or lost
                continue
            doubts = (f"a number that the source lacks: {number}" for number in invented[:1])
            found = repeats if any(text == other.text for other in faithful) else faithful
            found.append(choice._replace(text=text, doubts=(*choice.doubts, *doubts)))
            if len(faithful) == n:
                return faithful, []
        faithful += repeats[: n - len(faithful)]
        return sorted(faithful, key=lambda choice: -choice.score), first_lost

    def _restored(
        self, sentences: list[Sentence], chosen: list[list[Choice]]
    ) -> list[list[Choice]]:
        pairs = [
            (sentence.text, choice.text)
            for sentence, choices in zip(sentences, chosen, strict=True)
            if sentence.marks
            for choice in choices
        ]
        links = dict(zip(pairs, self.aligner.links(pairs), strict=True))
        return [
            [c._replace(text=s.restore(c.text, links.get((s.text, c.text)))) for c in choices]
            for s, choices in zip(sentences, chosen, strict=True)
        ]
