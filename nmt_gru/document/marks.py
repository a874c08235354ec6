"""Putting marks back into a translation: tags, colour codes, emoji, citations.

The model never sees them, so they cannot change its words. A pair of marks goes around the words
that are aligned with those it enclosed. A lone mark goes where it best divides the translation as
it divided the source. Pairs stay well nested.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from nmt_gru.text.segment import Role, Tag

MAX_ALIGNED = 100  # more marks than this in a sentence go back by position alone

# What opens and what closes each kind of pair. A group, if there is one, must match as well.
_PAIRS = [
    (re.compile(opening, re.DOTALL), re.compile(closing, re.DOTALL))
    for opening, closing in (
        (r"<(\w[\w:.-]*).*(?<!/)>", r"</(\w[\w:.-]*)\s*>"),
        (r"\[([^\W\d]\w*).*\]", r"\[/(\w*)\]"),
        (r"!?\[", r"\](?:\(.*)?"),
        (r"(\*+|~~|\")", r"(\*+|~~|\")"),
        (r"\x1b\[(?!0?m)[0-9;:]*m", r"\x1b\[(?:0?|2[2-9]|[34]9)m"),
        (r"\(", r"\)"),
        (r"\{", r"\}"),
        (r"[«“„「]\s?", r"\s?[»”“」]"),
    )
]


class Mark(NamedTuple):
    text: str
    position: int  # in the sentence without its marks
    space_before: bool
    space_after: bool
    tag: Tag | None = None  # a format's, in place of `text`
    width: int = 0  # 1 if a space stands for it in that sentence


@dataclass
class _Node:
    """A lone mark, or a pair with the marks inside it."""

    first: Mark
    last: Mark | None = None
    inside: list["_Node"] = field(default_factory=list)


class _Placed(NamedTuple):
    gap: int  # the index of the translation's word that follows
    mark: Mark
    side: int = 0  # 1 for the first of a pair, -1 for the last


def put_back(
    marks: Sequence[Mark],
    translation: str,
    source_words: Sequence[tuple[int, int]],
    words: Sequence[tuple[int, int]],
    links: np.ndarray | None,
) -> Iterator[str | Mark]:
    """The translation, with the marks between its `words`.

    `links` [words, source words] says where each word came from. Without it, each mark goes as far
    into the translation as it was into the source.
    """
    tree = _paired(list(_between_words(marks, source_words)))
    if links is None or len(marks) > MAX_ALIGNED:
        placed = _by_position(tree, len(words) / max(1, len(source_words)))
    else:
        placed = _by_alignment(tree, links, range(len(source_words)), range(len(words)))
    done = 0
    for gap, group in groupby(placed, key=lambda item: item.gap):
        start = words[gap - 1][1] if gap else 0
        end = words[gap][0] if gap < len(words) else len(translation)
        yield translation[done:start]
        before, after = translation[start - 1 : start], translation[end : end + 1]
        yield from _spaced(list(group), before, after, start < end)
        done = end
    yield translation[done:]


def _between_words(marks: Sequence[Mark], words: Sequence[tuple[int, int]]) -> Iterator[Mark]:
    """With positions counted in words. A pair that covers part of a word takes all of it."""
    starts, ends, gap = [start for start, _ in words], [end for _, end in words], 0
    for at, mark, side in _by_position(_paired(marks), 1):
        gap = max(gap, bisect_right(ends, at) if side == 1 else bisect_left(starts, at))
        yield mark._replace(position=gap)


def _paired(marks: Sequence[Mark]) -> list[_Node]:
    nodes: list[_Node] = []
    waiting: dict[tuple, list[int]] = {}  # for each kind of pair, the open ones' places in `nodes`
    for mark in marks:
        opens, closes = (_kinds(mark, side) for side in (0, 1))
        places = [at for kind in closes if (at := _still_open(waiting, kind, nodes)) is not None]
        if places:
            at = max(places)
            nodes[at:] = [_Node(nodes[at].first, mark, nodes[at + 1 :])]
        else:
            for kind in opens:
                waiting.setdefault(kind, []).append(len(nodes))
            nodes.append(_Node(mark))
    return nodes


def _kinds(mark: Mark, side: int) -> list[tuple]:
    """The kinds of pair that a mark can open (side 0) or close (side 1)."""
    if mark.tag:
        fits = mark.tag.role is (Role.OPENS, Role.CLOSES)[side]
        return [(mark.tag.opener or mark.tag,)] if fits else []
    matches = ((kind, pair[side].fullmatch(mark.text.lower())) for kind, pair in enumerate(_PAIRS))
    return [(kind, *match.groups()) for kind, match in matches if match]


def _still_open(waiting: dict[tuple, list[int]], kind: tuple, nodes: list[_Node]) -> int | None:
    """The latest opening mark of a kind that no pair has swallowed since."""
    places = waiting.get(kind, [])
    while places:
        at = places.pop()
        if at < len(nodes) and not nodes[at].last and kind in _kinds(nodes[at].first, 0):
            return at
    return None


def _by_position(nodes: list[_Node], scale: float) -> Iterator[_Placed]:
    stack: list[_Node | _Placed] = list(reversed(nodes))  # not recursive: there may be thousands
    while stack:
        node = stack.pop()
        if isinstance(node, _Placed):
            yield node
            continue
        yield _Placed(round(node.first.position * scale), node.first, int(bool(node.last)))
        if node.last:
            stack += _Placed(round(node.last.position * scale), node.last, -1), *node.inside[::-1]


def _by_alignment(
    nodes: list[_Node], links: np.ndarray, source: range, target: range
) -> Iterator[_Placed]:
    """Place marks that stood among the `source` words among the `target` words."""
    taken, halves = np.zeros(len(links), bool), links.sum(1) / 2
    outside = np.ones(len(links) + 1, bool)  # the gaps that lie within none of these pairs
    ranges: dict[int, range] = {}
    enclosed = {i: range(n.first.position, n.last.position) for i, n in enumerate(nodes) if n.last}
    # Short pairs choose first, so that a long one cannot leave them without a word.
    for index in sorted(filter(enclosed.get, enclosed), key=lambda index: len(enclosed[index])):
        gains = np.where(taken, -np.inf, links[:, enclosed[index]].sum(1) - halves)
        found = target if enclosed[index] == source else _best_run(gains, target)
        ranges[index] = found
        taken[found], outside[found[1:]] = True, False

    earliest = target.start  # lone marks keep their order
    for index, node in enumerate(nodes):
        if index not in ranges:
            cut = node.first.position
            merits = np.append(0, np.cumsum(links[:, :cut].sum(1) - halves))
            gaps = [gap for gap in range(earliest, target.stop + 1) if outside[gap]]
            pinned = {source.start: gaps[0], source.stop: gaps[-1]}
            inner = [gap for gap in gaps if target.start < gap < target.stop] or gaps
            earliest = pinned.get(cut, max(inner, key=merits.__getitem__))
            ranges[index] = range(earliest, earliest)

    for index in sorted(ranges, key=lambda i: (ranges[i].start, ranges[i].stop, i)):
        node, found = nodes[index], ranges[index]
        yield _Placed(found.start, node.first, int(bool(node.last)))
        if node.last:
            yield from _by_alignment(node.inside, links, enclosed[index], found)
            yield _Placed(found.stop, node.last, -1)


def _best_run(gains: np.ndarray, within: range) -> range:
    """The run of words with the highest total gain (Kadane's algorithm). Empty if all are taken."""
    best, most = range(within.stop, within.stop), -np.inf
    start, total = within.start, 0.0
    for word in within:
        if total <= 0:
            start, total = word, 0.0
        total += gains[word]
        if total > most:
            best, most = range(start, word + 1), total
    return best


def _spaced(group: list[_Placed], before: str, after: str, apart: bool) -> Iterator[str | Mark]:
    """The marks of one gap, between the characters `before` and `after`, which were `apart` or not.

    A lone mark keeps the spaces that it had. The translation's own space goes outside a pair.
    """
    spaces = [False] * (len(group) + 1)
    for index, (_, mark, side) in enumerate(group):
        spaces[index] |= mark.space_before and not side
        spaces[index + 1] |= mark.space_after and not side
    if apart and not any(spaces) and not any(item.mark.width for item in group):
        closed = max((i + 1 for i, item in enumerate(group) if item.side == -1), default=0)
        spaces[closed if any(item.side for item in group) else -1] = True
    if not apart:
        spaces[0] &= before not in "('"
        spaces[-1] &= after.isalnum()
    for space, item in zip(spaces, group, strict=False):
        yield from (" " * space, item.mark)
    yield " " * spaces[-1]
