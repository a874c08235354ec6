"""The best translations of a whole text, from the best translations of its parts."""

from collections.abc import Sequence
from typing import NamedTuple


class Choice(NamedTuple):
    text: str
    log_prob: float = 0.0
    weight: float = 0.0  # what `log_prob` is divided by, to make a score; 0 for fixed text
    doubts: tuple[str, ...] = ()
    parts: Sequence["Choice"] = ()  # what it was joined from

    @property
    def score(self) -> float:
        return self.log_prob / self.weight if self.weight else 0.0


def best_joins(parts: Sequence[Sequence[Choice]], n: int) -> list[Choice]:
    """Up to `n` ways to take one choice from each part, best first. Each part is best first.

    A text of one sentence keeps that sentence's list. In a longer one, the best takes every
    part's best, and each of the others differs from it in the one part that costs least.
    """
    best = [part[0] for part in parts]
    log_prob, weight = sum(c.log_prob for c in best), sum(c.weight for c in best)

    def join(chosen: Sequence[Choice], loss: float) -> Choice:
        doubts = dict.fromkeys(doubt for choice in chosen for doubt in choice.doubts)
        text = "".join(choice.text for choice in chosen)
        return Choice(text, log_prob - loss, weight, tuple(doubts), chosen)

    swaps = [(index, other) for index, part in enumerate(parts) for other in part[1:n]]
    swaps.sort(key=lambda swap: (best[swap[0]].score - swap[1].score) * best[swap[0]].weight)
    joins = [join(best, 0)]
    for index, other in swaps[: n - 1]:
        loss = (best[index].score - other.score) * best[index].weight
        joins.append(join((*best[:index], other, *best[index + 1 :]), loss))
    return joins
