"""What every form of DATA is: a source of raw (source, target) pairs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from nmt_gru.tables.columns import Pair


class Source(ABC):
    """Files hold one split, whichever is asked for. A data set has several."""

    name: str  # free of this machine's folders, since it is stored with the corpus

    @abstractmethod
    def pairs(self, split: str) -> Iterator[Pair]:
        """Every row, untouched. A missing side is the empty string."""

    @abstractmethod
    def files(self, split: str) -> list[Path]:
        """The local files that `pairs` reads."""

    def has_split(self, split: str) -> bool:
        """Whether it has validation or test pairs of its own."""
        return False
