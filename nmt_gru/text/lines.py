"""Reading lines of text from plain or compressed files."""

import bz2
import codecs
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import IO, Any

from nmt_gru.errors import NmtGruError, first_line

ENCODING = "utf-8-sig"
MAX_LINE_CHARACTERS = 1_000_000  # of text to translate, and of a cell
MAX_ROW_CHARACTERS = 10 * MAX_LINE_CHARACTERS  # of a line in any other file
COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SIGNATURES = {
    b"%PDF-": "a PDF",
    b"\xd0\xcf\x11\xe0": "an old Office file, or one with a password",
    b"PK\x03\x04": "a ZIP archive, such as an Office file",
    b"{\\rtf": "an RTF file",
}


def check_signature(name: object, head: bytes) -> None:
    for signature, what in _SIGNATURES.items():
        if head.startswith(signature):
            raise unreadable(name, what)


def unreadable(name: object, what: str) -> NmtGruError:
    return NmtGruError(f"{name} is {what}, which nmt-gru cannot read. Save it as DOCX or text.")


def check_length(line: str) -> None:
    if len(line) > MAX_LINE_CHARACTERS:
        raise NmtGruError(f"A line is over {MAX_LINE_CHARACTERS:,} characters. Break it up.")


def uncompressed_name(path: PurePath) -> str:
    return path.stem if path.suffix.lower() in COMPRESSIONS else path.name


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    try:
        with COMPRESSIONS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield file
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or first_line(error)
        raise NmtGruError(f"Cannot read {path}: {reason}.") from None


def check_encoding(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise NmtGruError(f"Unknown `encoding` {encoding!r}. Try cp1252 or utf-16.") from None
    return ENCODING if codecs.lookup(encoding).name == "utf-8" else encoding


@contextmanager
def decoding(name: object, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise NmtGruError(
            f"{name} is not {encoding.removesuffix('-sig')} text. Name its encoding with "
            "`encoding`, such as cp1252 or utf-16."
        ) from None


def read_lines(path: Path, encoding: str = ENCODING) -> Iterator[str]:
    """Lines without their ends. Only LF ends a line, since real corpora hold CR, U+0085 and U+2028
    within lines. But a file that has hardly any LF ends its lines with CR."""
    with open_bytes(path) as file, decoding(path, encoding):
        text = io.TextIOWrapper(file, encoding, newline="")
        lines = iter(partial(text.readline, MAX_ROW_CHARACTERS), "")  # each ends at any CR or LF
        head = list(islice(lines, 200))
        by_cr = sum(line.endswith("\r") for line in head) > 0.75 * max(len(head) - 1, 1)
        by_cr = by_cr and (len(head) > 3 or not head[-1].endswith("\n"))
        start = ""
        for line in chain(head, lines):
            if len(start) + len(line) >= MAX_ROW_CHARACTERS:
                raise NmtGruError(f"{path} has a line of over {MAX_ROW_CHARACTERS:,} characters.")
            if by_cr or not line.endswith("\r"):
                yield start + line.removesuffix("\n").removesuffix("\r")
                start = ""
            else:
                start += line
        if start:
            yield start.removesuffix("\r")
