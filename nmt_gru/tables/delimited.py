"""TSV and CSV files, as people and spreadsheets really save them.

Cells stay text: `NA` and `007` are not a missing value and a number.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from nmt_gru.errors import NmtGruError
from nmt_gru.tables.columns import (
    HEAD_ROWS,
    HEADER_WITHIN,
    Entry,
    Reading,
    Row,
    entries,
    find_header,
)
from nmt_gru.text.lines import MAX_LINE_CHARACTERS, read_lines, uncompressed_name

SEPARATORS = "\t,;|"
LINES_IN_A_CELL = 50  # at most, in a TSV
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"(?=[\t\n]|\Z)')
_TSV_CELL = re.compile(rf"{_QUOTED.pattern}|[^\t\n]*")
_SEPARATOR_HINT = re.compile(r"sep=(.)")  # Excel's first line
_COMPANY = re.compile(r"(?i), (?:inc|ltd|llc|llp|plc|corp|co|gmbh|s\.?a|jr|sr)\.?\s*$")


def read_delimited(path: Path, reading: Reading) -> Iterator[Entry]:
    lines = read_lines(path, reading.encoding)
    head = list(islice(lines, HEAD_ROWS))
    if head and (hint := _SEPARATOR_HINT.fullmatch(head[0])):
        head[0], separator = "", hint[1]
    else:
        separator = _separator(path, head, reading)
    return entries(_rows(path, chain(head, lines), separator, head), path, reading, separator)


def _separator(path: Path, head: list[str], reading: Reading) -> str:
    regular = []
    for separator in SEPARATORS:
        rows: list[Row] = []
        try:
            rows.extend(row for row in _rows(path, head, separator, head) if any(row[1]))
        except NmtGruError:  # the wrong separator, or the head ends inside a quoted cell
            if len(rows) < HEADER_WITHIN and not find_header(rows, reading):
                continue
        if find_header(rows, reading):
            return separator
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        if widths:
            regular.append((widths.most_common(1)[0][1] / len(rows), separator))
    # Sentences hold commas, but hardly ever tabs.
    if any(s == "\t" and (share >= 0.5 or reading.terms) for share, s in regular):
        return "\t"
    best = [separator for share, separator in regular if share == max(regular)[0] >= 0.5]
    if len(best) > 1:
        raise NmtGruError(
            f"{path} could be split at {best[0]!r} or at {best[1]!r}. "
            f"Give it a header row, such as {reading.src}{best[1]}{reading.tgt}."
        )
    if reading.terms and regular and not best:  # most of its terms have no target
        best = [max(regular)[1]]
    if reading.terms and best == [","] and _commas_are_text(path, head, reading):
        return "\t"
    return best[0] if best else "\t" if uncompressed_name(path).lower().endswith(".tsv") else ","


def _commas_are_text(path: Path, head: list[str], reading: Reading) -> bool:
    """Whether a glossary is one column of terms such as `Acme, Inc.`.

    A program puts no space after a separator. A person may, and then does so on every line.
    """
    lines = [line for line in head if line.strip()]
    commas = [line for line in lines if "," in line and not _COMPANY.search(line)]
    if any(re.search(r",(?! )", line) for line in commas) or len(commas) == len(lines):
        return False
    if commas:
        raise NmtGruError(
            f"{path}: {commas[0]!r} could be one term, or a term and its target. Put double quotes "
            f"around a term that has a comma, or add a header row: {reading.src},{reading.tgt}."
        )
    return True


def _rows(path: Path, lines: Iterable[str], separator: str, head: list[str]) -> Iterator[Row]:
    return _tsv_rows(lines, head) if separator == "\t" else _csv_rows(path, lines, separator)


def _csv_rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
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
    that holds a quote, a tab or a line break, and some programs quote them all."""
    plain = Counter(line.count("\t") + 1 for line in head if "\t" in line and '"' not in line)
    first = next((row for line in head if len(row := _quoted_row(line)) > 1), ())
    width = len(first) if len(first) in plain or not plain else plain.most_common(1)[0][0]
    quoting = _uses_quoting(head, width)
    numbered, ahead = enumerate(lines, 1), deque[tuple[int, str]]()
    while item := (ahead.popleft() if ahead else next(numbered, None)):
        number, line = item
        cells = line.split("\t")
        if line.startswith('"') or '\t"' in line:
            ahead += islice(numbered, LINES_IN_A_CELL - len(ahead))
            found = _quoted_row("\n".join((line, *(text for _, text in ahead))))
            more = list(islice(ahead, sum(cell[0].count("\n") for cell in found)))
            whole_rows = all(text.count("\t") + 1 == width for _, text in (item, *more))
            unbroken = not more and len(found) == len(cells)
            if quoting or unbroken or (len(found) <= max(width, 1) and not whole_rows):
                cells = [_unquoted(cell, quoting) for cell in found]
                for _ in more:
                    ahead.popleft()
        yield number, cells


def _quoted_row(text: str, start: int = 0) -> list[re.Match[str]]:
    """The cells of the row at `start`, if quotes are taken as a spreadsheet means them."""
    cells: list[re.Match[str]] = []
    while not cells or text[start - 1 : start] == "\t":
        cell = _TSV_CELL.match(text, start)
        assert cell  # it may be empty
        cells.append(cell)
        start = cell.end() + 1
    return cells


def _unquoted(cell: re.Match[str], quoting: bool) -> str:
    needed = cell[1] is not None and (quoting or re.search('["\t\n]', cell[1]))
    return cell[1].replace('""', '"') if needed else cell[0]


def _uses_quoting(head: list[str], width: int) -> bool:
    """Whether the head can only have been written by a program that quotes its cells."""
    text, start, cells = "\n".join(head), 0, []
    while start < len(text):
        row = _quoted_row(text, start)
        cells += [cell for cell in row if cell[0]]
        start = row[-1].end() + 1
    quoted = [cell[1] for cell in cells if cell[1] is not None]
    if len(head) < HEAD_ROWS and any('"' in cell[0] for cell in cells if cell[1] is None):
        return False
    ragged = any(line.count("\t") + 1 != width for line in head if line)
    with_comma = [cell for cell in cells if "," in cell[0]]  # Excel quotes these too
    return (
        len(quoted) == len(cells) > 2
        or any('"' in cell or (ragged and re.search("[\t\n]", cell)) for cell in quoted)
        or (len(with_comma) > 1 and all(cell[1] is not None for cell in with_comma))
    )
