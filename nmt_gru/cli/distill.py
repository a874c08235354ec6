"""`nmt-gru distill`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nmt_gru.cli import options


def distill(
    teacher: Annotated[
        str, Option(metavar="MODEL", help="One of our models, or a Hugging Face Marian or T5.")
    ],
    input_file: Annotated[Path, Option("--input", "-i", metavar="TEXT", help="Plain text.")],
    src: options.Src,
    tgt: options.Tgt,
    output_file: Annotated[
        Path, Option("--output", "-o", metavar="PAIRS", help="A .tsv, .csv or .jsonl file.")
    ],
    back: Annotated[bool, Option("--back", help="Back-translate: the text is in --tgt.")] = False,
    beam: options.Beam = 1,
    device: options.Device = "auto",
    threads: options.Threads = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Make training pairs from plain text, with a teacher. The same command again resumes."""
    from nmt_gru.cores import count_cores
    from nmt_gru.distillation.distill import Distillation

    job = Distillation(teacher, input_file, output_file, src, tgt, back, beam, encoding)
    job.run(device, threads or count_cores())
