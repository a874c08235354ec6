"""Looking words up in a list that is ordered by frequency."""

from collections.abc import Sequence
from functools import cached_property

COMMONEST = 8000
SCANS = 60  # look-ups that together take as long as building a table


class WordIndex:
    """Each word's first place in a list. A short job makes a table of the commonest words alone,
    and scans the list for the others, so that it starts sooner."""

    def __init__(self, words: Sequence[str], ignore_case: bool = False) -> None:
        self.words, self.ignore_case, self.scans = words, ignore_case, 0
        self.commonest = self._table(words[:COMMONEST])

    def get(self, word: str) -> int | None:
        if word in self.commonest:
            return self.commonest[word]
        if self.scans >= SCANS:
            return self._whole_table.get(word)
        self.scans += 1
        at = self._text.find(f" {word} ") if word and " " not in word else -1
        return None if at < 0 else self._text.count(" ", 0, at)

    def __contains__(self, word: str) -> bool:
        return self.get(word) is not None

    @cached_property
    def _text(self) -> str:
        text = f" {' '.join(self.words)} "
        return text.lower() if self.ignore_case else text

    @cached_property
    def _whole_table(self) -> dict[str, int]:
        return self._table(self.words)

    def _table(self, words: Sequence[str]) -> dict[str, int]:
        keys = map(str.lower, reversed(words)) if self.ignore_case else reversed(words)
        return dict(zip(keys, range(len(words) - 1, -1, -1), strict=True))
