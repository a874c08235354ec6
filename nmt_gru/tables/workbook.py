"""XLSX workbooks. Each sheet is a table."""

import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from nmt_gru.errors import NmtGruError, first_line
from nmt_gru.tables.columns import HEADER_WITHIN, Entry, Reading, Row, entries, find_header
from nmt_gru.text.lines import open_bytes

MAX_UNPACKED_BYTES = 1_000_000_000


def read_workbook(path: Path, reading: Reading) -> Iterator[Entry]:
    """Every sheet whose header names both sides, or else the only sheet."""
    import openpyxl

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which we do not read
    with open_bytes(path) as file:
        try:
            if (
                sum(part.file_size for part in zipfile.ZipFile(file).infolist())
                > MAX_UNPACKED_BYTES
            ):
                raise NmtGruError(f"{path} unpacks to over 1 GB. Save its sheets as CSV.")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            tops = [(sheet, list(islice(_rows(sheet), HEADER_WITHIN))) for sheet in book.worksheets]
            filled = [sheet for sheet, top in tops if top]
            sheets = [sheet for sheet, top in tops if find_header(top, reading)]
            if len(filled) > 1 and not sheets:
                raise NmtGruError(
                    f"{path} has the sheets {', '.join(sheet.title for sheet in filled)}. Give "
                    f"each that holds pairs a header row with {reading.src} and {reading.tgt}."
                )
            for sheet in sheets or filled:
                yield from entries(_rows(sheet), path, reading)
        except NmtGruError:
            raise
        except Exception as error:  # from any of zipfile, the XML parser and openpyxl
            raise NmtGruError(f"Cannot read {path} as a workbook: {first_line(error)}") from None


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state too few rows
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = ["" if value is None else str(value) for value in values]
        if any(cell.strip() for cell in cells):
            yield number, cells
