"""Which two columns of a table hold the text, and where its data begins.

Where a table can be read in two ways, it is refused with the reason.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import NamedTuple

from nmt_gru.errors import NmtGruError
from nmt_gru.text.languages import find_language, fit, is_language, pair_in_name, speakers
from nmt_gru.text.lines import ENCODING
from nmt_gru.text.normalize import normalize

Pair = tuple[str, str]
Row = tuple[int, list[str]]  # the line on which it starts, and its cells
Entry = tuple[int, str, str]  # a line, a source and a target

HEAD_ROWS = 200  # what a table's layout is inferred from
HEADER_WITHIN = 20  # rows; those above the header are a title
_NOUN = r"(?:[ _-]?(?:text|term|sentence|string|segment))?"
SOURCE_NAME = re.compile(rf"(?:source|src|original){_NOUN}|term")
TARGET_NAME = re.compile(rf"(?:target|tgt|trg|translation|translated){_NOUN}")
_NUMBER = re.compile(r"[-+#]?[0-9][0-9.,:e%-]*")
_KEY = re.compile(r"(?=.*[0-9_]|.*\w[./]\w)[\w./:#-]+", re.ASCII)


@dataclass(frozen=True)
class Reading:
    """What is asked of a table."""

    src: str
    tgt: str
    encoding: str = ENCODING
    terms: bool = False  # it is a glossary, in which a row may have one cell


class Layout(NamedTuple):
    start: int  # the first row of data
    source: int
    target: int
    width: int


def find_sides(labels: Sequence[str], src: str, tgt: str) -> tuple[int, int] | None:
    """Which of some column names or keys are the source and the target."""
    source, target = find_language(src, labels), find_language(tgt, labels)
    if source is not None and target is not None and source != target:
        return source, target
    roles = [_find_role(role, labels) for role in (SOURCE_NAME, TARGET_NAME)]
    known = [side for side in (source, target) if side is not None]
    if len(known) == 1:  # "English, Translation", whichever way we translate
        others = [role for role in roles if role is not None and role != known[0]]
        if len(others) == 1 and not is_language(labels[others[0]]):
            return (known[0], others[0]) if source is not None else (others[0], known[0])
    return None if roles[0] is None or roles[1] is None else (roles[0], roles[1])


def _find_role(name: re.Pattern[str], labels: Sequence[str]) -> int | None:
    found = [at for at, label in enumerate(labels) if name.fullmatch(normalize(label).lower())]
    return found[0] if len(found) == 1 else None


def find_header(rows: Sequence[Row], reading: Reading) -> Layout | None:
    src, tgt = reading.src, reading.tgt
    for index, (_, cells) in enumerate(rows[:HEADER_WITHIN]):
        full_rows = sum(sum(map(bool, above)) > 1 for _, above in rows[:index])
        if full_rows < 4 and (sides := find_sides(cells, src, tgt)):
            # Below other pairs, "French, Anglais" is vocabulary: a header keeps to one language.
            names = speakers(src, cells[sides[0]]), speakers(tgt, cells[sides[1]])
            if not (full_rows and any(names)) or names[0] & names[1]:
                return Layout(index + 1, *sides, len(cells))
    return None


def entries(
    rows: Iterable[Row], name: Path, reading: Reading, separator: str = "\t"
) -> Iterator[Entry]:
    """The text of each row that is not empty."""
    rows = (row for row in rows if any(cell.strip() for cell in row[1]))
    top = list(islice(rows, HEAD_ROWS))
    start, source, target, width = find_header(top, reading) or _infer(top, name, reading)
    for line, cells in chain(top[start:], rows):
        if separator != "\t" and any(cell.strip() for cell in cells[width:]):
            raise NmtGruError(
                f"{name}, line {line}: {len(cells)} cells where {width} were expected. "
                f"Put double quotes around text that contains {separator!r}."
            )
        cells += [""] * (max(source, target) + 1 - len(cells))
        yield line, cells[source], cells[target]


def _infer(top: list[Row], name: Path, reading: Reading) -> Layout:
    """The layout of a table that has no header which we understand."""
    start = len(list(takewhile(lambda row: not any(row[1][1:]), top)))  # a title has one cell
    body = [cells for _, cells in top[start:]]
    if not body:
        named = reading.terms and top and _names_a_side(top[0][1][0], reading)
        return Layout(int(bool(named)), 0, 1, max([2, *(len(cells) for _, cells in top)]))
    start = 0 if reading.terms else start  # a lone cell is a term there
    add_header = f"Give it a header row that names the columns {reading.src} and {reading.tgt}."
    first = [cell for cell in body[0] if cell.strip()]
    ours = (cell for cell in first if fit(reading.src, cell) or fit(reading.tgt, cell))
    is_label = is_language if any(ours) else _is_label
    labels = {cell.lower() for cell in first if is_label(cell) or _is_label(cell)}
    if len(labels) > 1 and not _is_vocabulary(first, reading):
        raise NmtGruError(f"{name} has the columns {', '.join(first)}. {add_header}")
    if stated := _reversed_pair(name, reading):
        raise NmtGruError(
            f"{name} has no header, so its first column would be read as {reading.src}, "
            f"but its name says {'-'.join(stated)}. {add_header}"
        )
    width = max(2, Counter(map(len, body)).most_common(1)[0][0])
    columns = [[cells[at].strip() for cells in body if at < len(cells)] for at in range(width)]
    not_text = (
        _NUMBER
        if reading.terms and width == 2
        else re.compile(f"{_NUMBER.pattern}|{_KEY.pattern}", re.ASCII)
    )
    text = [at for at, column in enumerate(columns) if _is_text(column, not_text)]
    if text[:2] == [0, 1] and not _begins_with_keys(columns, text):
        return Layout(start, 0, 1, width)
    if width == 2 and (0 in text or not text or len(body) < 3):
        return Layout(start, 0, 1, width)
    # If the ids have a word above them, that row is a header which we do not understand.
    headless = all(not_text.fullmatch(c[0]) or c[0] == c[-1] for c in columns[: min(text or [0])])
    if len(text) == 2 and headless:
        return Layout(start, text[0], text[1], width)
    raise NmtGruError(
        f"{name} does not begin with two columns of text: it may have ids or scores. {add_header}"
    )


def _reversed_pair(path: Path, reading: Reading) -> Pair | None:
    """The languages in a name such as `test.en-fr.tsv`, if the target comes first there.

    That need not be the order of the columns: many corpora name a pair in alphabetical order.
    """
    for part in path.name.split("."):
        pair = pair_in_name(part)
        backwards = pair and fit(reading.tgt, pair[0]) and fit(reading.src, pair[1])
        if pair and backwards and not fit(reading.src, pair[0]):
            return pair
    return None


def _names_a_side(cell: str, reading: Reading) -> bool:
    return find_language(reading.src, [cell]) == 0 or _find_role(SOURCE_NAME, [cell]) == 0


def _is_label(cell: str) -> bool:
    """Three-letter codes are left out, since many are words: "cat", "run", "her"."""
    role = any(name.fullmatch(cell.lower()) for name in (SOURCE_NAME, TARGET_NAME))
    return role or (is_language(cell) and len(cell.strip()) != 3)


def _is_vocabulary(cells: list[str], reading: Reading) -> bool:
    """As "English, anglais" is: both name one language."""
    return any(all(speakers(code, c) for c in cells[:2]) for code in (reading.src, reading.tgt))


def _is_text(column: list[str], not_text: re.Pattern[str]) -> bool:
    """Not empty, not ids or scores, and not one tag over and over."""
    cells = [cell for cell in column[1:] or column if cell]
    tags = len(cells) > 3 and len(set(cells)) == 1 and " " not in cells[0]
    return not tags and sum(not not_text.fullmatch(cell) for cell in cells) > len(cells) / 10


def _begins_with_keys(columns: list[list[str]], text: list[int]) -> bool:
    """Single words, and then two columns of sentences: `greeting, Hello there, Bonjour`."""
    if 2 not in text or len(columns[0]) < 2:
        return False
    keys, *rest = (sum(" " in cell for cell in c) / len(c) for c in columns[:3])
    return keys == 0 and min(rest) >= 0.5
