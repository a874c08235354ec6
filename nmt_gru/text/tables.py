"""Two columns of text out of a TSV or CSV file, as people and spreadsheets really save them.

Cells stay text: `NA` and `007` are not a missing value and a number. Where a file can be read in
two ways, it is refused with the reason.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile
from pathlib import Path

from nmt_gru.errors import NmtGruError
from nmt_gru.text.languages import find_language, is_language
from nmt_gru.text.lines import read_lines, uncompressed_name
from nmt_gru.text.normalize import normalize

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

SEPARATORS = "\t,;|"
HEAD_LINES = 200  # what the separator is inferred from
HEADER_WITHIN = 20  # rows; those above the header are a title
SIDE_NAMES = (
    *(("source" + noun, "target" + noun) for noun in ("", " text", " term", "_text", "_term")),
    *(("src", name) for name in ("tgt", "trg")),
    *((name, "translation") for name in ("source", "term", "original")),
)
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_SEPARATOR_HINT = re.compile(r"sep=(.)")  # Excel's first line


def find_sides(labels: Sequence[str], src: str, tgt: str) -> tuple[int, int] | None:
    """Which of some column names or keys are the source and the target."""
    source, target = find_language(src, labels), find_language(tgt, labels)
    if source is not None and target is not None and source != target:
        return source, target
    folded = [normalize(label).lower() for label in labels]
    for names in SIDE_NAMES:
        if all(folded.count(name) == 1 for name in names):
            return folded.index(names[0]), folded.index(names[1])
    return None


def read_table(
    path: Path, src: str, tgt: str, encoding: str, lone_cells: bool = False
) -> Iterator[tuple[int, str, str]]:
    """(line number, source, target) of each row that is not empty.

    With `lone_cells`, a row of one cell is data, unless it stands above a header.
    """
    lines = read_lines(path, encoding)
    head = list(islice(lines, HEAD_LINES))
    if len(head) == 1 and "\r" in head[0]:
        raise NmtGruError(f"{path} ends its lines with CR alone. Save it with LF or CRLF.")
    separator = _separator(path, head, src, tgt)
    rows = _rows(path, chain(head, lines), separator, head)
    top = list(islice(rows, HEAD_LINES))
    if not top:
        return
    start, (source, target), width = _layout(path, top, src, tgt)
    if lone_cells and not _header(top, src, tgt):
        start = 0
    for line, cells in chain(top[start:], rows):
        if separator != "\t" and any(cell.strip() for cell in cells[width:]):
            raise NmtGruError(
                f"{path}, line {line}: {len(cells)} cells where {width} were expected. "
                f"Put double quotes around text that contains {separator!r}."
            )
        cells += [""] * (max(source, target) + 1 - len(cells))
        yield line, cells[source], cells[target]


def _header(rows: list[Row], src: str, tgt: str) -> tuple[int, tuple[int, int]] | None:
    for index, (_, cells) in enumerate(rows[:HEADER_WITHIN]):
        # A row such as "French, Anglais" below other pairs is vocabulary, not a header.
        full_rows = sum(sum(map(bool, above)) > 1 for _, above in rows[:index])
        if full_rows < 4 and (sides := find_sides(cells, src, tgt)):
            return index, sides
    return None


def _layout(path: Path, top: list[Row], src: str, tgt: str) -> tuple[int, tuple[int, int], int]:
    """The first row of data, the two columns, and how many cells a row has."""
    if header := _header(top, src, tgt):
        index, sides = header
        return index + 1, sides, len(top[index][1])
    start = len(list(takewhile(lambda row: len(row[1]) == 1, top)))  # a title has no separator
    body = [cells for _, cells in top[start:]]
    if not body:
        return 0, (0, 1), 2
    add_header = f"Give it a header row that names the columns {src} and {tgt}."
    first = [cell for cell in body[0] if cell.strip()]
    named = [cell for cell in first if is_language(cell) or cell.lower() in chain(*SIDE_NAMES)]
    if len({cell.lower() for cell in named}) > 1:
        raise NmtGruError(f"{path} has the columns {', '.join(first)}. {add_header}")
    width = Counter(map(len, body)).most_common(1)[0][0]
    numbered = len(body) > 1 and all(cells[0].strip().isdigit() for cells in body[1:])
    if width > 2 and (numbered or not any(cells[0].strip() for cells in body)):
        raise NmtGruError(f"{path} does not begin with a column of text. {add_header}")
    return start, (0, 1), max(width, 2)


def _separator(path: Path, head: list[str], src: str, tgt: str) -> str:
    if head and (hint := _SEPARATOR_HINT.fullmatch(head[0])):
        head[0] = ""
        return hint[1]
    regular = []
    for separator in SEPARATORS:
        rows: list[Row] = []
        try:
            rows.extend(_rows(path, head, separator, head))
        except NmtGruError:  # the wrong separator, or the head ends inside a quoted cell
            if len(rows) < HEADER_WITHIN and not _header(rows, src, tgt):
                continue
        if _header(rows, src, tgt):
            return separator
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        if widths:
            regular.append((widths.most_common(1)[0][1] / len(rows), separator))
    usual = "\t" if uncompressed_name(path).lower().endswith(".tsv") else ","
    # Sentences hold commas, but hardly ever tabs.
    if any(separator == "\t" and share >= 0.5 for share, separator in regular):
        return "\t"
    best = [separator for share, separator in regular if share == max(regular)[0] >= 0.5]
    if len(best) > 1:
        raise NmtGruError(
            f"{path} could be split at {best[0]!r} or at {best[1]!r}. "
            f"Give it a header row, such as {src}{best[1]}{tgt}."
        )
    return best[0] if best else usual


def _rows(path: Path, lines: Iterable[str], separator: str, head: list[str]) -> Iterator[Row]:
    rows = _tsv_rows(lines, head) if separator == "\t" else _csv_rows(path, lines, separator)
    return (row for row in rows if any(cell.strip() for cell in row[1]))


def _csv_rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(
        (line.replace("\r", " ") + "\n" for line in lines),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise NmtGruError(
            f"{path}, line {start}: not valid CSV ({error}). A cell that begins with a double "
            "quote must end with one, and have those inside it doubled."
        ) from None


def _tsv_rows(lines: Iterable[str], head: list[str]) -> Iterator[Row]:
    """Most TSV files have no quoting, and a quote in them is text. But spreadsheets quote a cell
    that holds a quote or a line break, and some programs quote them all."""
    sample = [cell for line in head if "\t" in line for cell in line.split("\t") if cell]
    all_quoted = len(sample) > 2 and all(map(_QUOTED.fullmatch, sample))
    for number, row in _join_broken_cells(lines):
        cells = row.split("\t")
        if '"' in row:
            for index, match in enumerate(map(_QUOTED.fullmatch, cells)):
                if match and (all_quoted or '"' in match[1] or "\n" in match[1]):
                    cells[index] = match[1].replace('""', '"')
        yield number, cells


def _join_broken_cells(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Join lines only where they make one whole quoted cell, and are not two rows of their own."""
    numbered = enumerate(lines, 1)
    ahead: list[tuple[int, str]] = []
    while item := (ahead.pop(0) if ahead else next(numbered, None)):
        number, row = item
        while (last := row.rpartition("\t")[2]).startswith('"') and _QUOTED.fullmatch(last + '"'):
            ahead += islice(numbered, 50 - len(ahead))
            rest = [line for _, line in ahead]
            closing = next((n for n, line in enumerate(rest) if "\t" in line or '"' in line), None)
            if closing is None or ("\t" in row and "\t" in rest[closing]):
                break
            tail = "\n" + "\n".join(rest[: closing + 1])
            if not _QUOTED.fullmatch(last + tail.partition("\t")[0]):
                break
            row += tail
            del ahead[: closing + 1]
        yield number, row
