"""`nmt-gru score`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nmt_gru.cli import options
from nmt_gru.errors import NmtGruError
from nmt_gru.tables.phrase_table import BARS, phrases, with_score
from nmt_gru.text.output import for_terminal
from nmt_gru.text.streams import file_groups

if TYPE_CHECKING:
    from nmt_gru.translation.translator import Translator

PAIRS_AT_ONCE = 2000


def score(
    data: Annotated[str | None, Option("--data", metavar="DATA", help=options.DATA_HELP)] = None,
    input_file: Annotated[
        Path | None,
        Option(
            "--input",
            "-i",
            metavar="FILE",
            help="A Moses phrase table, or pairs with a tab between. [default: standard input]",
        ),
    ] = None,
    model: options.Model = None,
    split: options.Split = "test",
    device: options.Device = "auto",
    threads: options.Threads = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Print each pair's log p(target | source), or add p to each row of a phrase table."""
    if data and input_file:
        raise NmtGruError("Give either `data` or -i, not both.")
    translator = options.load_translator(model, device, threads)
    if not data:
        return _score_lines(translator, file_groups(input_file, encoding))

    from nmt_gru.cores import in_chunks
    from nmt_gru.corpus.sources import open_source

    pairs = open_source(data, translator.src, translator.tgt, encoding).pairs(split)
    for chunk in in_chunks(pairs, PAIRS_AT_ONCE):
        for log_prob in translator.score(*zip(*chunk, strict=True)):
            print(f"{log_prob:.4f}")


def _score_lines(translator: "Translator", groups: Iterable[list[str]]) -> None:
    done = 0
    for lines in groups:
        pairs = [phrases(line) if BARS in line else line.split("\t") for line in lines]
        bad = (i for i, line in enumerate(lines) if line.strip() and len(pairs[i]) != 2)
        count = next(bad, len(lines))
        good = [pair for line, pair in zip(lines[:count], pairs, strict=False) if line.strip()]
        scores = iter(translator.score(*([pair[side] for pair in good] for side in (0, 1))))
        for line in lines[:count]:
            row, ending = line.removesuffix("\r"), "\r\n" if line.endswith("\r") else "\n"
            if row.strip():
                row = with_score(row, next(scores)) if BARS in row else f"{next(scores):.4f}"
            sys.stdout.write((for_terminal(row) if sys.stdout.isatty() else row) + ending)
        sys.stdout.flush()
        done += count
        if count < len(lines):
            raise NmtGruError(f"Line {done + 1} needs {BARS} or one tab between its two sides.")
