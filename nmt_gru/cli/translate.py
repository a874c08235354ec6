"""`nmt-gru translate`."""

import json
import logging
import os
import textwrap
from collections.abc import Iterable
from contextlib import ExitStack, nullcontext
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from nmt_gru.cli import options
from nmt_gru.errors import NmtGruError
from nmt_gru.formats.kinds import KINDS, MAX_BYTES, File, check_target, kind_of
from nmt_gru.progress import Progress
from nmt_gru.text.languages import english_name
from nmt_gru.text.lines import ENCODING, open_bytes
from nmt_gru.text.output import for_terminal, open_binary_output, open_output
from nmt_gru.text.streams import file_groups, standard_bytes

if TYPE_CHECKING:
    from nmt_gru.translation.translator import Translator

log = logging.getLogger(__name__)


class Format(StrEnum):
    text = "text"
    jsonl = "jsonl"


Type = StrEnum("Type", list(KINDS))  # type: ignore[misc]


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
    kind: Annotated[
        Type | None,
        Option(
            "--type", case_sensitive=False, help="The kind of file. [default: by its extension]"
        ),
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
    glossary_encoding: options.GlossaryEncoding = None,
    exact: options.Exact = False,
    device: options.Device = "auto",
    threads: options.Threads = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Translate a file, or text: one line out for each line in."""
    if texts and input_file:
        raise NmtGruError("Give either TEXT or -i, not both.")
    source = input_file if str(input_file) != "-" else None
    by_line = n_best > 1 or form is Format.jsonl
    kind_name = kind.value if kind else kind_of(source) if source else "text"
    if by_line and not kind:  # these report on lines, and write no document
        kind_name = "text"
    elif by_line and kind_name != "text":
        raise NmtGruError(
            f"--n-best and --format jsonl cannot write {kind_name}. Leave out --type."
        )
    if output_file:
        check_target(output_file, kind_name)
    if texts and len(texts) == 1 and "." in texts[0] and os.path.isfile(texts[0]):  # noqa: PTH113
        log.info("To translate the file %s, and not its name, put -i before it.", texts[0])

    def load() -> "Translator":
        translator = options.load_translator(model, device, threads, exact)
        return options.with_glossary(translator, glossary, glossary_encoding, encoding)

    if kind_name != "text":
        return _translate_file(
            load(), texts, source, output_file, kind_name, beam, not no_split, encoding
        )
    with ExitStack() as stack:
        groups: Iterable[list[str]]
        if texts:
            groups = [[line for text in texts for line in text.split("\n")]]
        else:
            groups = file_groups(source, encoding)
        if unwrap:
            from nmt_gru.document.layout import unwrapped

            groups = unwrapped(groups)
        out = stack.enter_context(open_output(output_file))
        translator = load()
        # A bar would get in the way of someone who is typing, or reading the output.
        to_terminal = out.isatty()
        quiet = to_terminal or not (input_file or output_file)
        progress = None if quiet else stack.enter_context(Progress("Translating"))

        number = doubtful = 0
        has_changed = has_words = False
        for lines in groups:
            endings = ["\r\n" if line.endswith("\r") else "\n" for line in lines]
            lines = [line.removesuffix("\r") for line in lines]
            results = translator.n_best(lines, n_best, beam=beam, split=not no_split)
            for line, ending, found in zip(lines, endings, results, strict=True):
                number += 1
                has_changed |= found[0].text != line
                has_words |= sum(map(str.isalpha, line)) > 10 and " " in line
                doubtful += bool(found[0].doubts)
                if form is Format.jsonl:
                    text = _json_line({"source": line, "translations": list(map(asdict, found))})
                elif n_best > 1:
                    text = "".join(f"{number}\t{t.score:.4f}\t{t.text}{ending}" for t in found)
                else:
                    text = found[0].text + ending
                out.write(for_terminal(text) if to_terminal else text)
            out.flush()
            if progress:
                progress.update(number, f"{number:,} lines")
    if has_words and not has_changed:
        _note_unchanged(translator)
    if doubtful:
        hint = "" if form is Format.jsonl else " --format jsonl gives the reasons."
        log.info("%s of %s line(s) may need checking.%s", f"{doubtful:,}", f"{number:,}", hint)


def _translate_file(
    translator: "Translator",
    texts: list[str] | None,
    source: Path | None,
    target: Path | None,
    kind: str,
    beam: int,
    split: bool,
    encoding: str,
) -> None:
    from nmt_gru.translation.files import translated
    from nmt_gru.translation.segments import Request

    if texts:
        data, encoding = ("\n".join(texts) + "\n").encode(errors="replace"), ENCODING
    else:
        with open_bytes(source) if source else nullcontext(standard_bytes()) as stream:
            data = stream.read(MAX_BYTES + 1)
    name = str(source or "The input")
    file = File(data, name, kind, (translator.src, translator.tgt), encoding)
    with open_binary_output(target) as out:
        if out.isatty() and kind == "docx":
            raise NmtGruError("A DOCX file cannot be shown here. Name its translation with -o.")
        with Progress("Translating", len(file.segments)) as progress:
            content, doubts = translated(file, translator, Request(1, beam, split), progress)
        out.write(for_terminal(content.decode()).encode() if out.isatty() else content)
    if file.segments and content == data:
        _note_unchanged(translator)
    for place, sentence, _, reasons in doubts:
        shown = textwrap.shorten(sentence, 70, placeholder="…")
        log.info("%s, %s: %s (%s)", name, place, shown, "; ".join(reasons))
    if doubts:
        log.info("%s sentence(s) may need checking.", f"{len(doubts):,}")


def _note_unchanged(translator: "Translator") -> None:
    sides = english_name(translator.src), english_name(translator.tgt)
    log.warning("Nothing has changed. This model goes from %s to %s; -m chooses another.", *sides)


def _json_line(record: object) -> str:
    """Readable, but with the characters escaped that may end a line or steer a terminal."""
    escapes = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}
    return json.dumps(record, ensure_ascii=False).translate(escapes) + "\n"
