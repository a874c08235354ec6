"""A sentence as the model reads it, and putting its spans back into what the model writes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from nmt_gru.document.spans import Parts, Span
from nmt_gru.text.normalize import normalize
from nmt_gru.text.placeholders import MASK, PER_KIND, Kind, mask

_OPENING = "([{\"'“‘«¿¡/"
_CLOSING = ".,)]}…"


@dataclass(frozen=True)
class Slot:
    span: Span
    before: str  # the source's character on each side, or a space at its ends
    after: str


class Sentence:
    def __init__(self, parts: Parts, capitals: bool) -> None:
        """`parts` hold normalised text, and at most PER_KIND spans of each kind."""
        self.capitals = capitals
        self.slots: dict[str, Slot] = {}  # by mask, in the order of the source
        seen, pieces = Counter[Kind](), []
        edges = [" ", *(part if isinstance(part, str) else "x" for part in parts), " "]
        for index, part in enumerate(parts):
            if isinstance(part, Span):
                symbol = mask(part.kind, seen[part.kind])
                seen[part.kind] += 1
                self.slots[symbol] = Slot(part, edges[index][-1], edges[index + 2][0])
                # A tag against a word would change how the word is cut into pieces.
                part = f" {symbol} " if part.kind is Kind.MARK else symbol
            pieces.append(part)
        self.text = " ".join("".join(pieces).split())

    def restore(self, translation: str) -> str:
        """`translation` holds each mask at most once."""
        pieces = MASK.split(translation.strip())
        texts = [normalize(f"|{text}|")[1:-1] for text in pieces[::2]]
        if self.capitals:
            texts = [text.upper() for text in texts]
        result = texts[0]
        for slot, text in zip(self._slots_for(pieces[1::2]), texts[1:], strict=True):
            left, right = _spacing(slot, result[-2:], text)
            result = result.removesuffix(" ") + (left if result else "") + slot.span.text
            result += right + text.removeprefix(" ")
        return result.removesuffix(" ")

    def _slots_for(self, masks: list[str]) -> list[Slot]:
        """Tags and fields like %s take the places that the model gave them, in their old order."""
        queues = {
            series: iter(
                [s for m, s in self.slots.items() if s.span.series == series and m in masks]
            )
            for series in {slot.span.series for slot in self.slots.values()}
        }
        slots = (self.slots[symbol] for symbol in masks)
        return [next(queues[slot.span.series]) if slot.span.series else slot for slot in slots]


def _spacing(slot: Slot, before: str, after: str) -> tuple[str, str]:
    """The space, if any, on each side of a span that the model put between two texts."""
    left, right = before.endswith(" "), after.startswith(" ")
    last, first = before.rstrip()[-1:], after.lstrip()[:1]
    if slot.span.kind is Kind.MARK:  # the model saw spaces around it, so the source decides
        left = (slot.before == " " or slot.before in _OPENING) and last not in tuple("(['/")
        left &= before.endswith(" ") or slot.before == " "
        right = not (slot.after.isalnum() or first in tuple(_CLOSING))
    else:  # it must not run into a word, unless it did in the source
        left |= not slot.before.isalnum() and (_is_spelt(last) or last in tuple(".!?"))
        right |= not slot.after.isalnum() and (_is_spelt(first) or not after)
    return " " * left, " " * right


def _is_spelt(char: str) -> bool:
    """Whether it is a digit, or a letter of a script that has spaces."""
    return char.isalnum() and (char < "\u0e00" or char.lower() != char.upper())


def within_masks(parts: Parts) -> Iterator[Parts]:
    """Cut a sentence that has more spans of a kind than there are placeholders."""
    start, seen = 0, Counter[Kind]()
    for index, part in enumerate(parts):
        if isinstance(part, Span):
            if seen[part.kind] == PER_KIND:
                yield parts[start:index]
                start, seen = index, Counter()
            seen[part.kind] += 1
    yield parts[start:]
