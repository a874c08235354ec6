"""Lines in groups as they arrive: a full pipe gives large groups, and a slow one single lines."""

import codecs
import os
import select
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from nmt_gru.errors import NmtGruError
from nmt_gru.text.lines import MAX_LINE_CHARACTERS, check_signature, decoding, open_bytes

GROUP_BYTES = 1 << 18  # enough lines to sort into well-filled batches
PAUSE = 0.01  # seconds of silence that end a group


def line_groups(file: IO[bytes], name: object, encoding: str) -> Iterator[list[str]]:
    """A line keeps any CR that came before its LF, so that its translation can end as it did."""
    decoder = codecs.getincrementaldecoder(encoding)()
    unfinished, count = "", 0
    while True:
        data = _read_available(file)
        with decoding(name, encoding):
            *lines, unfinished = (unfinished + decoder.decode(data, final=not data)).split("\n")
        for number, line in enumerate((*lines, unfinished), count + 1):
            if len(line) > MAX_LINE_CHARACTERS:
                raise NmtGruError(
                    f"{name}, line {number}: over {MAX_LINE_CHARACTERS:,} characters. "
                    "Break it into shorter lines."
                )
        if not data and unfinished:
            lines.append(unfinished)
        if lines:
            count += len(lines)
            yield lines
        if not data:
            return


def _read_available(file: IO[bytes]) -> bytes:
    """Wait for some bytes, then take what follows them without a pause."""
    data = more = file.read1(GROUP_BYTES)  # type: ignore[attr-defined]
    # Windows cannot ask a pipe whether it holds more, so there a group is one read.
    while more and len(data) < GROUP_BYTES and os.name == "posix":
        if not select.select([file], [], [], PAUSE)[0]:
            break
        more = file.read1(GROUP_BYTES - len(data))  # type: ignore[attr-defined]
        data += more
    return data


def standard_bytes() -> IO[bytes]:
    if sys.stdin is None:
        raise NmtGruError("Standard input is closed, so there is no text to read.")
    return sys.stdin.buffer


def file_groups(path: Path | None, encoding: str) -> Iterator[list[str]]:
    """Of standard input, if there is no path or it is `-`."""
    if path is None or str(path) == "-":
        yield from line_groups(standard_bytes(), "The input", encoding)
    else:
        with open_bytes(path) as file:
            check_signature(path, file.peek(8))  # type: ignore[attr-defined]
            yield from line_groups(file, path, encoding)
