"""The one way to read a table, whatever its kind."""

from collections.abc import Callable, Iterator
from pathlib import Path

from nmt_gru.errors import NmtGruError
from nmt_gru.tables.columns import Entry, Reading
from nmt_gru.tables.delimited import read_delimited
from nmt_gru.tables.memories import read_po, read_tmx, read_xliff
from nmt_gru.tables.records import read_jsonl, read_parquet
from nmt_gru.tables.workbook import read_workbook
from nmt_gru.text.lines import uncompressed_name

READERS: dict[str, Callable[[Path, Reading], Iterator[Entry]]] = {
    ".tsv": read_delimited,
    ".csv": read_delimited,
    ".jsonl": read_jsonl,
    ".parquet": read_parquet,
    ".xlsx": read_workbook,
    ".tmx": read_tmx,
    ".xliff": read_xliff,
    ".xlf": read_xliff,
    ".po": read_po,
}


def table_suffix(path: Path) -> str:
    return Path(uncompressed_name(path)).suffix.lower()


def read_table(path: Path, reading: Reading) -> Iterator[Entry]:
    """A file of no known kind is taken as delimited text."""
    if table_suffix(path) in (".xls", ".ods", ".numbers"):
        raise NmtGruError(f"{path} is a kind of workbook that we cannot read. Save it as XLSX.")
    return READERS.get(table_suffix(path), read_delimited)(path, reading)
