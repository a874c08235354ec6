"""Learning the lexicon from a sample of the training pairs."""

import sys
from collections import Counter
from collections.abc import Iterable

import numpy as np

from nmt_gru.cores import in_chunks
from nmt_gru.corpus.encode import CorpusEncoder
from nmt_gru.corpus.store import TOKEN
from nmt_gru.tables.records import ROWS_AT_ONCE
from nmt_gru.text.lexicon import WORD, Lexicon
from nmt_gru.text.tokenizer import EOS, Tokenizer

MAX_WORDS = 100_000
MAX_TARGET_WORDS = 150_000
NAME_COPIED = 0.97  # of the times that it occurs; "France" is often "français" in French
FAMILIAR = 20  # a name that occurs this often is left to the model, which knows its grammar


def survey(sample: Iterable[str], tokenizer: Tokenizer, wider: Iterable[str] = ()) -> Lexicon:
    """Both samples are normalised sentences, in the order source, target, source...

    Words are rarer than pieces, so they are counted in the `wider` sample too.
    """
    counter, encoder = WordCounter(), CorpusEncoder(tokenizer)
    for chunk in in_chunks(wider, 2 * ROWS_AT_ONCE):
        counter.add(chunk[::2], chunk[1::2])
    counts = np.zeros(len(tokenizer), np.int64)
    for chunk in in_chunks(sample, 2 * ROWS_AT_ONCE):
        counter.add(chunk[::2], chunk[1::2])
        targets = encoder.encode(chunk[1::2])
        counts += np.bincount(np.frombuffer(b"".join(targets), TOKEN), minlength=len(tokenizer))
        counts[EOS] += len(targets)
    return Lexicon(
        counter.words(),
        counter.alphabet(),
        counter.copies_names(),
        counts,
        _by_frequency(counter.target)[:MAX_TARGET_WORDS],
        counter.names(),
    )


def _by_frequency(counts: Counter[str]) -> list[str]:
    """Words of one count are in alphabetical order, which compresses well."""
    return sorted(counts, key=lambda word: (-counts[word], word))


class WordCounter:
    def __init__(self) -> None:
        self.inner: Counter[str] = Counter()  # words that do not begin their sentence
        self.first: Counter[str] = Counter()
        self.copied: Counter[str] = Counter()  # capitalised words that the target has too
        self.copied_inner: Counter[str] = Counter()
        self.target: Counter[str] = Counter()  # but for the names that it copies
        self.characters = np.zeros(sys.maxunicode + 1, np.int64)

    def add(self, sources: list[str], targets: list[str]) -> None:
        codes = np.bincount(np.frombuffer("".join(sources).encode("utf-32-le"), np.uint32))
        self.characters[: len(codes)] += codes
        for source, target in zip(sources, targets, strict=True):
            words = WORD.findall(source)
            self.first.update(words[:1])
            self.inner.update(words[1:])
            copied = [word for word in words if word[0].isupper() and word in target]
            self.copied.update(copied)
            self.copied_inner.update(copied[copied[:1] == words[:1] :])
            self.target.update([w.lower() for w in WORD.findall(target) if w not in copied])
        for counter in (self.inner, self.first, self.copied, self.copied_inner, self.target):
            # In a script without spaces nearly every "word" is new, and memory must not grow.
            if len(counter) > 4 * MAX_WORDS:
                for word, _ in counter.most_common()[2 * MAX_WORDS :]:
                    del counter[word]

    def words(self) -> list[str]:
        """The words that the model can be expected to translate."""
        counts = self.inner.copy()
        for word, count in self.first.items():
            if word not in self.inner and word.lower() not in self.inner:
                counts[word] = count

        def known(word: str) -> bool:
            count = self.inner[word] + self.first[word]
            translated = count > 1 and 2 * self.copied[word] < count
            return not word[0].isupper() or translated or count >= FAMILIAR

        return [word for word in _by_frequency(counts) if known(word)][:MAX_WORDS]

    def names(self) -> frozenset[str]:
        """Rare ones are left out: they are not among `words`, and so count as names already."""
        return frozenset(
            word
            for word, copied in self.copied_inner.items()
            if copied >= NAME_COPIED * self.inner[word]
            and (
                copied + self.first[word] >= FAMILIAR or (copied > 2 and word.lower() in self.inner)
            )
        )

    def alphabet(self) -> str:
        return "".join(map(chr, np.flatnonzero(self.characters > self.characters.sum() / 1e6)))

    def copies_names(self) -> bool:
        """False from German, whose nouns have capitals, and into Russian, which respells names."""
        rare = [
            word
            for word, count in self.inner.items()
            if count == 1 and word[0].isupper() and word.lower() not in self.inner
        ]
        return len(rare) >= 20 and sum(word in self.copied for word in rare) > 0.6 * len(rare)
