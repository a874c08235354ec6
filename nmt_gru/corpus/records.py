"""Pairs out of records: the rows of a Hugging Face set, a Parquet file or a JSON Lines file."""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from nmt_gru.errors import NmtGruError, first_line
from nmt_gru.text.lines import open_bytes, read_lines
from nmt_gru.text.tables import find_sides

Pair = tuple[str, str]
T = TypeVar("T")

ROWS_AT_ONCE = 5000


def in_chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    stream = iter(items)
    return iter(lambda: list(islice(stream, size)), [])


def record_pair(record: Any, src: str, tgt: str, where: object) -> Pair:
    """A record is {"translation": {"en": ..., "fr": ...}}, or just the inner part, or a list."""
    if isinstance(record, dict) and "translation" in record:
        record = record["translation"] or {src: None, tgt: None}
    if isinstance(record, dict):
        keys = _side_keys(tuple(record), src, tgt)
        if keys is None:
            found = ", ".join(record) or "no fields"
            raise NmtGruError(f"{where} has {found}, but --src and --tgt ask for {src} and {tgt}.")
        source, target = record.get(keys[0]), record.get(keys[1])
    elif isinstance(record, list) and len(record) >= 2:
        source, target = record[:2]
    else:
        raise NmtGruError(f"{where} is not a record with the fields {src} and {tgt}.")
    if not (isinstance(source, str | None) and isinstance(target, str | None)):
        raise NmtGruError(f"{where} holds something other than text under {src} or {tgt}.")
    return source or "", target or ""


@lru_cache(64)
def _side_keys(keys: tuple[str, ...], src: str, tgt: str) -> tuple[str, str] | None:
    sides = find_sides(keys, src, tgt)
    return (keys[sides[0]], keys[sides[1]]) if sides else None


def read_jsonl(path: Path, src: str, tgt: str, encoding: str) -> Iterator[Pair]:
    # Numbers stay as they were written: 1.10 is not 1.1.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
    seen_pair = False
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            record = decoder.decode(line)
        except json.JSONDecodeError as error:
            raise NmtGruError(
                f"{path}, line {number}: not valid JSON ({error.msg}). A line must be one record."
            ) from None
        if seen_pair and isinstance(record, dict):  # writers often leave out a missing side
            record = _with_both_sides(record, src, tgt)
        yield record_pair(record, src, tgt, f"{path}, line {number}")
        seen_pair = True


def _with_both_sides(record: dict[str, Any], src: str, tgt: str) -> dict[str, Any]:
    inner = record.get("translation", record)
    if isinstance(inner, dict) and not _side_keys(tuple(inner), src, tgt):
        for missing in (src, tgt):
            if _side_keys((*inner, missing), src, tgt):
                return {**inner, missing: None}
    return record


def read_parquet(path: Path, src: str, tgt: str, encoding: str) -> Iterator[Pair]:
    import pyarrow.parquet

    with open_bytes(path) as file:
        try:
            for batch in pyarrow.parquet.ParquetFile(file).iter_batches(ROWS_AT_ONCE):
                for record in batch.to_pylist():
                    yield record_pair(record, src, tgt, path)
        except pyarrow.ArrowException as error:
            raise NmtGruError(f"Cannot read {path} as Parquet: {first_line(error)}") from None
