"""Looking words up in a list that is ordered by frequency."""

from collections.abc import Sequence
from functools import cached_property

SCANS = 200  # look-ups that together take as long as building a table


class WordIndex:
    """Each word's first place in a list. A short job scans the list, and so starts sooner."""

    def __init__(self, words: Sequence[str], ignore_case: bool = False) -> None:
        text = f" {' '.join(words)} "
        self.text, self.scans = text.lower() if ignore_case else text, 0

    def get(self, word: str) -> int | None:
        if self.scans >= SCANS:
            return self.table.get(word)
        self.scans += 1
        at = self.text.find(f" {word} ") if word and " " not in word else -1
        return None if at < 0 else self.text.count(" ", 0, at)

    def __contains__(self, word: str) -> bool:
        return self.get(word) is not None

    @cached_property
    def table(self) -> dict[str, int]:
        words = self.text.split()
        return dict(zip(reversed(words), range(len(words) - 1, -1, -1), strict=True))
