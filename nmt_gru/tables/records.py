"""Tables of records: JSON Lines, Parquet, and the other files of Hugging Face sets."""

import glob
import json
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from nmt_gru.errors import NmtGruError, first_line
from nmt_gru.tables.columns import Entry, Pair, Reading, find_sides
from nmt_gru.text.lines import open_bytes, read_lines

ROWS_AT_ONCE = 5000


def record_pair(record: Any, src: str, tgt: str, where: object) -> Pair:
    """A record is {"translation": {"en": ..., "fr": ...}}, or just the inner part, or a list."""
    if isinstance(record, dict) and _is_nested(record, src, tgt):
        record = record["translation"] or {src: None, tgt: None}
    if isinstance(record, dict):
        keys = _side_keys(tuple(record), src, tgt)
        if keys is None:
            found = ", ".join(record) or "no fields"
            raise NmtGruError(f"{where} has {found}, but `src` and `tgt` ask for {src} and {tgt}.")
        source, target = record.get(keys[0]), record.get(keys[1])
    elif isinstance(record, list) and len(record) >= 2:
        source, target = record[:2]
    else:
        raise NmtGruError(f"{where} is not a record with the fields {src} and {tgt}.")
    if not (isinstance(source, str | None) and isinstance(target, str | None)):
        raise NmtGruError(f"{where} holds something other than text under {src} or {tgt}.")
    return source or "", target or ""


def _is_nested(record: dict[str, Any], src: str, tgt: str) -> bool:
    """Beside a `source`, `translation` is just the other text."""
    inner = record.get("translation", "")
    return isinstance(inner, dict) or (inner is None and not _side_keys(tuple(record), src, tgt))


@lru_cache(64)
def _side_keys(keys: tuple[str, ...], src: str, tgt: str) -> tuple[str, str] | None:
    sides = find_sides(keys, src, tgt)
    return (keys[sides[0]], keys[sides[1]]) if sides else None


def read_jsonl(path: Path, reading: Reading) -> Iterator[Entry]:
    src, tgt = reading.src, reading.tgt
    # Numbers stay as they were written: 1.10 is not 1.1.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
    seen_pair = False
    for number, line in enumerate(read_lines(path, reading.encoding), 1):
        if not line.strip():
            continue
        try:
            record = decoder.decode(line)
        except (json.JSONDecodeError, RecursionError) as error:
            reason = getattr(error, "msg", "nested too deeply")
            raise NmtGruError(
                f"{path}, line {number}: not valid JSON ({reason}). A line must be one record."
            ) from None
        if seen_pair and isinstance(record, dict):  # writers often leave out a missing side
            record = _with_both_sides(record, src, tgt)
        yield number, *record_pair(record, src, tgt, f"{path}, line {number}")
        seen_pair = True


def _with_both_sides(record: dict[str, Any], src: str, tgt: str) -> dict[str, Any]:
    inner = record["translation"] if _is_nested(record, src, tgt) else record
    if isinstance(inner, dict) and not _side_keys(tuple(inner), src, tgt):
        for missing in (src, tgt, "source", "target"):
            if _side_keys((*inner, missing), src, tgt):
                return {**inner, missing: None}
    return record


def read_parquet(path: Path, reading: Reading) -> Iterator[Entry]:
    import pyarrow.parquet

    with open_bytes(path) as file:
        try:
            batches = pyarrow.parquet.ParquetFile(file).iter_batches(ROWS_AT_ONCE)
            yield from _entries(batches, path, reading)
        except pyarrow.ArrowException as error:
            raise NmtGruError(f"Cannot read {path} as Parquet: {first_line(error)}") from None


def read_with_datasets(path: Path, reading: Reading) -> Iterator[Entry]:
    """JSON and Arrow. They are streamed, or `datasets` would serve old rows from its cache."""
    import datasets

    datasets.disable_progress_bars()
    kind = "arrow" if path.suffix.lower() == ".arrow" else "json"
    try:
        files = glob.escape(str(path.absolute()))
        stream = datasets.load_dataset(kind, data_files=files, split="train", streaming=True)
        yield from _entries(stream.with_format("arrow").iter(ROWS_AT_ONCE), path, reading)
    except NmtGruError:
        raise
    except Exception as error:  # from any of `datasets`, fsspec and Arrow
        raise NmtGruError(f"Cannot read {path}: {first_line(error)}") from None


def _entries(batches: Iterator[Any], path: Path, reading: Reading) -> Iterator[Entry]:
    records = (record for batch in batches for record in batch.to_pylist())
    for number, record in enumerate(records, 1):
        yield number, *record_pair(record, reading.src, reading.tgt, path)
