"""`nmt-gru translate`."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TextIO

from typer import Argument, Option

from nmt_gru.cli import options
from nmt_gru.errors import NmtGruError
from nmt_gru.progress import Progress
from nmt_gru.text.lines import open_bytes
from nmt_gru.text.streams import line_groups

log = logging.getLogger(__name__)


class Format(StrEnum):
    text = "text"
    jsonl = "jsonl"


def translate(
    texts: Annotated[
        list[str] | None, Argument(metavar="[TEXT]...", help="[default: standard input]")
    ] = None,
    model: options.Model = None,
    input_file: Annotated[
        Path | None, Option("--input", "-i", metavar="FILE", help="Translate this file.")
    ] = None,
    output_file: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write here, once all is translated."),
    ] = None,
    beam: options.Beam = 5,
    n_best: Annotated[
        int,
        Option(min=1, max=200, metavar="N", help="Give N translations a line, with their scores."),
    ] = 1,
    form: Annotated[
        Format, Option("--format", help="jsonl adds sources, scores and doubts.")
    ] = Format.text,
    no_split: options.NoSplit = False,
    unwrap: Annotated[
        bool, Option("--unwrap", help="Join the lines of each hard-wrapped paragraph into one.")
    ] = False,
    glossary: options.Glossary = None,
    exact: options.Exact = False,
    device: options.Device = "auto",
    threads: options.Threads = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Translate text, one line out for each line in."""
    if texts and input_file:
        raise NmtGruError("Give either TEXT or -i, not both.")
    with ExitStack() as stack:
        groups: Iterable[list[str]]
        if texts:
            groups = [[line for text in texts for line in text.split("\n")]]
        elif input_file and str(input_file) != "-":
            groups = _file_groups(input_file, encoding)
        else:
            groups = line_groups(sys.stdin.buffer, "The input", encoding)
        if unwrap:
            from nmt_gru.document.layout import unwrapped

            groups = unwrapped(groups)
        out = stack.enter_context(_output(output_file))
        translator = options.load_translator(model, device, threads, exact)
        translator = translator.with_glossary(glossary, encoding=encoding)
        # A bar would get in the way of someone who is typing, or reading the output.
        quiet = out.isatty() or not (input_file or output_file)
        progress = None if quiet else stack.enter_context(Progress("Translating"))

        number = doubtful = 0
        for lines in groups:
            results = translator.n_best(lines, n_best, beam=beam, split=not no_split)
            for line, found in zip(lines, results, strict=True):
                number += 1
                doubtful += bool(found[0].doubts)
                if form is Format.jsonl:
                    out.write(
                        _json_line({"source": line, "translations": list(map(asdict, found))})
                    )
                elif n_best > 1:
                    out.writelines(f"{number}\t{t.score:.4f}\t{t.text}\n" for t in found)
                else:
                    out.write(found[0].text + "\n")
            out.flush()
            if progress:
                progress.update(number, f"{number:,} lines")
    if doubtful:
        hint = "" if form is Format.jsonl else " --format jsonl gives the reasons."
        log.info("%s of %s line(s) may need checking.%s", f"{doubtful:,}", f"{number:,}", hint)


def _json_line(record: object) -> str:
    """Readable, but with the characters escaped that some readers take for the end of a line."""
    escapes = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
    return json.dumps(record, ensure_ascii=False).translate(escapes) + "\n"


def _file_groups(path: Path, encoding: str) -> Iterator[list[str]]:
    with open_bytes(path) as file:
        yield from line_groups(file, path, encoding)


@contextmanager
def _output(path: Path | None) -> Iterator[TextIO]:
    from nmt_gru.files import replacing

    if path is None or str(path) in ("-", "/dev/stdout"):
        yield sys.stdout
        return
    with ExitStack() as stack:
        target = path
        if path.is_file() or not path.exists():  # a device or a pipe cannot be replaced
            target = stack.enter_context(replacing(path.resolve()))
        file = stack.enter_context(target.open("w", encoding="utf-8", errors="backslashreplace"))
        yield file
