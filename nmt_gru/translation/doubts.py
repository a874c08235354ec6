"""Short reasons to check a translation. The limits were tuned with `en-fr`, on validation text."""

from itertools import pairwise

import numpy as np

from nmt_gru.document.sentence import Sentence
from nmt_gru.text.lexicon import WORD, Lexicon
from nmt_gru.text.tokenizer import Tokenizer
from nmt_gru.translation.search import Hypothesis

LOW_SCORE = -0.53
# Above this score, a line with one odd word is on average as good as any other.
SURE_SCORE = -0.46
LEAST_COVERAGE = 0.35  # of one target token's attention, for each token of a source word
SMALL_WORDS = 100  # the commonest words often have no counterpart
SHOWN_WORDS = 4
CUT_SHORT = "cut short"


class Doubter:
    def __init__(self, tokenizer: Tokenizer, lexicon: Lexicon) -> None:
        self.tokenizer, self.lexicon = tokenizer, lexicon
        self.small_words = {word.lower() for word in lexicon.words[:SMALL_WORDS]}

    def doubts(
        self, sentence: Sentence, source: list[int], hypothesis: Hypothesis, text: str
    ) -> tuple[str, ...]:
        """`source` is the clause of `sentence` that `hypothesis` translates, as `text`."""
        doubts = []
        if hypothesis.capped:
            doubts.append(CUT_SHORT)
        # A language that says the same in fewer tokens has more to guess at each of them, so the
        # longer side is the measure. One pair of limits then serves both directions.
        score = hypothesis.log_prob / (1 + max(len(source), len(hypothesis.tokens)))
        if score < LOW_SCORE:
            doubts.append("low score")
        unsure = score < SURE_SCORE
        if len(words := self.uncovered(source, hypothesis.coverage)) > (0 if unsure else 1):
            doubts.append("perhaps left out: " + ", ".join(words[:SHOWN_WORDS]))
        if len(words := self.invented(sentence.text, text)) > (0 if unsure else 1):
            doubts.append("perhaps no word: " + ", ".join(words[:SHOWN_WORDS]))
        return tuple(doubts)

    def without_gaps(self, source: list[int], found: list[Hypothesis], n: int) -> list[Hypothesis]:
        """If the best hypothesis leaves out several words, those from the first that leaves out
        fewer, so long as `n` remain."""
        if len(found) > n and (gaps := len(self.uncovered(source, found[0].coverage))) > 1:
            for start in range(1, len(found) - n + 1):
                if len(self.uncovered(source, found[start].coverage)) < gaps:
                    return found[start:]
        return found

    def uncovered(self, source: list[int], coverage: np.ndarray) -> list[str]:
        """Source words that the translation hardly attended to."""
        if not len(coverage):
            return []
        spellings, attention = self.tokenizer.spellings, coverage[: len(source)].tolist()
        starts = [i for i, t in enumerate(source) if i == 0 or not spellings[t][:1].isalpha()]
        words = (
            self.tokenizer.decode(source[start:end])
            for start, end in pairwise((*starts, len(source)))
            if sum(attention[start:end]) < LEAST_COVERAGE * (end - start)
        )
        return [
            w for w in words if len(w) > 2 and w.isalpha() and w.lower() not in self.small_words
        ]

    def invented(self, source: str, translation: str) -> list[str]:
        """Words that are in neither the training text nor the source."""
        known = self.lexicon.target_words and self.lexicon.target_ranks
        # In a script without spaces or case, a run of letters is a phrase, and nearly always new.
        words = (word for word in WORD.findall(translation) if word.lower() != word.upper())
        return [
            w for w in words if known and w.lower() not in known and w.lower() not in source.lower()
        ]
