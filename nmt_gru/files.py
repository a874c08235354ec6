"""Writing files so that a crash leaves the old one or the new one, and versioned manifests."""

import errno
import hashlib
import json
import logging
import os
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from nmt_gru.errors import NmtGruError, first_line

log = logging.getLogger(__name__)

T = TypeVar("T")

LOCK = ".lock"
LEASE_SECONDS = 30.0


def user_path(name: str | Path) -> Path:
    """With ~ expanded. `Path.expanduser` would raise for an unknown user."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded.

    Its name is random, so of two writers, one wins whole.
    """
    partial = path.with_name(f".{path.name[:50]}.{os.urandom(4).hex()}.partial")
    try:
        partial.touch(exist_ok=False)
        if path.is_file():
            shutil.copymode(path, partial)  # first, since the old file may be private
            partial.chmod(partial.stat().st_mode | stat.S_IWUSR)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        if path.is_file():
            shutil.copymode(path, partial)
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, partial, str(partial)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


def write_file(path: Path, content: str | bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def remove_partials(folder: Path, names: Collection[str]) -> None:
    """Remove what killed writers left of the files `names`, and in the folders `names`.

    The caller holds the folder's lock.
    """
    for name in names:
        for leftover in (*folder.glob(f".{name}*.partial"), *folder.glob(f"{name}/.*.partial")):
            leftover.unlink()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes out of `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    with _holding(folder / LOCK, folder):
        yield


@contextmanager
def locked_file(path: Path) -> Iterator[None]:
    if not path.parent.is_dir():
        raise NmtGruError(f"There is no folder {path.parent}.")
    with _holding(path.with_name(f".{path.name}{LOCK}"), path):
        yield


@contextmanager
def _holding(path: Path, guarded: Path) -> Iterator[None]:
    """The system frees its own lock if we are killed. Some cluster file systems have none, and
    there a lease stands in, which lapses when its holder stops renewing it."""
    from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

    lock: BaseFileLock = FileLock(path, fallback_to_soft=False)
    try:
        try:
            lock.acquire(blocking=False)
        except OSError as error:
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise
            lock = SoftFileLease(f"{path}.lease", lease_duration=LEASE_SECONDS)
            if Path(lock.lock_file).exists():
                log.info("Waiting to see whether the last holder of %s is alive.", guarded)
            lock.acquire(timeout=1.5 * LEASE_SECONDS)
    except Timeout:
        raise NmtGruError(
            f"{guarded} is in use by another process. Wait for it, or write somewhere else."
        ) from None
    try:
        yield
    finally:
        lock.release()


def is_manifest(path: Path, key: str) -> bool:
    """Whether a file is one of our manifests, of the kind that has `key`."""
    try:
        return {"format_version", key} <= json.loads(path.read_bytes()).keys()
    except (OSError, ValueError, AttributeError, RecursionError):
        return False


def check_free(folder: Path, names: Collection[str]) -> None:
    """Refuse to write `names` in a folder that is not ours, if the user has any of them there."""
    for name in names:
        if os.path.lexists(folder / name):
            raise NmtGruError(
                f"{folder} holds {name}, which would be overwritten. Choose another `out`."
            )


def write_manifest(path: Path, version: int, manifest: Any) -> None:
    """`manifest` is a dataclass."""
    fields = {"format_version": version, **asdict(manifest)}
    write_file(path, json.dumps(fields, indent=2, ensure_ascii=False) + "\n")


def read_manifest(path: Path, version: int, kind: type[T]) -> T:
    """A manifest as the dataclass `kind`, provided that its format is no newer than `version`."""
    try:
        fields = json.loads(path.read_text(encoding="utf-8-sig"))
        if fields["format_version"] <= version:
            return msgspec.convert(fields, kind)
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError) as error:
        raise damaged(path, error) from None
    raise NmtGruError(f"{path} was written by a newer nmt-gru. Upgrade to open it.")


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def damaged(path: Path, cause: BaseException | str) -> NmtGruError:
    if isinstance(cause, KeyError):
        cause = f"it has no {cause}"
    reason = cause if isinstance(cause, str) else first_line(cause)
    return NmtGruError(f"{path} is damaged ({reason}). Restore it from a copy, or make it again.")
