"""Writing text for the user: to a file, a device or standard output."""

import errno
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TextIO

from nmt_gru.files import replacing
from nmt_gru.text.lines import COMPRESSIONS

_DESCRIPTOR = re.compile(r"/dev/stderr|(?:/dev|/proc/self)/fd/([0-9]+)")
_STEERING = re.compile(r"(?!\x1b\[[0-9;]*m|\r\n)[\0-\x08\x0b-\x1f\x7f-\x9f]")


@contextmanager
def open_output(path: Path | None) -> Iterator[TextIO]:
    if is_standard_output(path):
        yield sys.stdout
        return
    with (
        open_binary_output(path) as file,
        io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="") as text,
    ):
        yield text


def is_standard_output(path: Path | None) -> bool:
    return path is None or str(path) in ("-", "/dev/stdout")


@contextmanager
def open_binary_output(path: Path | None) -> Iterator[IO[bytes]]:
    """A file is replaced only when the block has succeeded, and compressed if its name says so."""
    if path is None or is_standard_output(path):
        sys.stdout.write("")  # which fails if it is closed
        yield sys.stdout.buffer
        return
    with ExitStack() as stack:
        if match := _DESCRIPTOR.fullmatch(str(path)):
            # Opened by name, a log that the shell is adding to would start again.
            file = stack.enter_context(os.fdopen(os.dup(int(match[1] or 2)), "wb"))
        elif path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
            file = stack.enter_context(path.open("wb"))
        else:
            target = Path(os.path.realpath(path))
            if target.is_symlink():
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), str(path))
            file = stack.enter_context(stack.enter_context(replacing(target)).open("wb"))
        if compress := COMPRESSIONS.get(path.suffix.lower()):
            file = stack.enter_context(compress(file, "wb"))
        yield file


def printable(text: str) -> str:
    """A name or a message, with each character that could steer a terminal spelt as an escape."""
    return "".join(c if c.isprintable() or c in "\n\xa0\u202f" else ascii(c)[1:-1] for c in text)


def for_terminal(text: str) -> str:
    """A translation, which may keep its tabs and colours, but no other control code."""
    return _STEERING.sub(lambda match: ascii(match[0])[1:-1], text)
