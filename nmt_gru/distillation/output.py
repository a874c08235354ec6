"""A table of pairs that grows chunk by chunk, and goes on after a kill.

A hidden note beside it is replaced before each chunk is added. It holds that chunk and a checksum
of all before it, so a resume can tell a half-written chunk from a change that the user made.
"""

import csv
import hashlib
import io
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nmt_gru.errors import NmtGruError
from nmt_gru.files import read_manifest, write_manifest
from nmt_gru.tables.columns import Pair

FORMAT_VERSION = 1
SUFFIXES = (".tsv", ".csv", ".jsonl")


@dataclass
class Note:
    job: dict[str, Any]  # the options that a resume must repeat
    sentences: int = 0  # that have been read
    text_sha256: str = hashlib.sha256().hexdigest()  # of those sentences
    kept: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    size: int = 0  # of the table before the last chunk
    table_sha256: str = hashlib.sha256().hexdigest()  # likewise
    last_chunk: str = ""


class PairTable:
    def __init__(self, path: Path, languages: Pair, job: dict[str, Any]) -> None:
        """Reads only. The caller holds a lock on the path."""
        self.path, self.languages = path, languages
        self.note_path = path.with_name(f".{path.name}.progress")
        self.note, self.checksum = Note(job), hashlib.sha256()
        if path.exists() and self.note_path.exists():
            self._resume(job)
        elif path.exists():
            raise NmtGruError(f"{path} exists, and would be overwritten. Choose another `output`.")
        elif path.suffix.lower() != ".jsonl":
            self.note.last_chunk = self._rows([languages])

    def _resume(self, job: dict[str, Any]) -> None:
        self.note = note = read_manifest(self.note_path, FORMAT_VERSION, Note)
        for option, value in job.items():
            if note.job.get(option) != value:
                raise self.refusal(f"was started with another `{option}`")
        with self.path.open("rb") as file:
            while block := file.read(min(1 << 20, note.size - file.tell())):
                self.checksum.update(block)
            rest = file.read()
        intact = self.checksum.hexdigest() == note.table_sha256
        if not (intact and note.last_chunk.encode().startswith(rest)):
            raise self.refusal("has been edited")

    def refusal(self, cause: str) -> NmtGruError:
        return NmtGruError(
            f"{self.path} {cause}, so it cannot be resumed. Choose another `output`."
        )

    def finish_chunk(self) -> None:
        """Write the note, and then what the table still lacks of the note's chunk."""
        write_manifest(self.note_path, FORMAT_VERSION, self.note)
        with self.path.open("ab") as file:
            file.write(self.note.last_chunk.encode()[file.tell() - self.note.size :])
            file.flush()
            os.fsync(file.fileno())

    def add(self, pairs: list[Pair]) -> None:
        note, written = self.note, self.note.last_chunk.encode()
        self.checksum.update(written)
        note.size, note.table_sha256 = note.size + len(written), self.checksum.hexdigest()
        note.kept, note.last_chunk = note.kept + len(pairs), self._rows(pairs)
        self.finish_chunk()

    def _rows(self, pairs: list[Pair]) -> str:
        text, suffix = io.StringIO(), self.path.suffix.lower()
        if suffix == ".jsonl":
            records = (dict(zip(self.languages, pair, strict=True)) for pair in pairs)
            text.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        else:
            csv.writer(
                text, delimiter="\t" if suffix == ".tsv" else ",", lineterminator="\n"
            ).writerows(pairs)
        return text.getvalue()
