"""Writing files so that a crash leaves the old one or the new one, and versioned manifests."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from nmt_gru.errors import NmtGruError, first_line

LOCK = ".lock"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    # A fixed name: what a killed process leaves behind is overwritten, and never piles up.
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes out of `folder`. The system frees the lock if we are killed."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise NmtGruError(
            f"{folder} is in use by another process. Wait for it, or choose another --out."
        ) from None
    try:
        yield
    finally:
        lock.release()


def check_own_folder(folder: Path, names: Collection[str], marks: Collection[str]) -> None:
    """Refuse to write `names` over a user's files. One of `marks` shows that a folder is ours."""
    clashes = [name for name in names if (folder / name).exists()]
    if clashes and not any((folder / mark).exists() for mark in marks):
        raise NmtGruError(
            f"{folder} holds {clashes[0]}, which would be overwritten. Choose another --out."
        )


def write_manifest(path: Path, version: int, fields: dict[str, Any]) -> None:
    manifest = {"format_version": version, **fields}
    write_file(path, json.dumps(manifest, indent=2, ensure_ascii=False) + "\n")


def read_manifest(path: Path, version: int) -> dict[str, Any]:
    """The fields of a manifest, provided that its format is no newer than `version`."""
    try:
        fields = json.loads(path.read_text(encoding="utf-8-sig"))
        newer = fields.pop("format_version") > version
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged(path, error) from None
    if newer:
        raise NmtGruError(f"{path} was written by a newer nmt-gru. Upgrade to open it.")
    return fields


def damaged(path: Path, cause: BaseException | str) -> NmtGruError:
    if isinstance(cause, KeyError):
        cause = f"it has no {cause}"
    reason = cause if isinstance(cause, str) else first_line(cause)
    return NmtGruError(f"{path} is damaged ({reason}). Restore it from a copy, or make it again.")
