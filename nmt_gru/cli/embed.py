"""`nmt-gru embed`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nmt_gru.cli import options
from nmt_gru.errors import NmtGruError
from nmt_gru.plots import check_plot_path
from nmt_gru.shipped import PAPERS_MODEL, shipped_models
from nmt_gru.text.output import open_binary_output
from nmt_gru.text.streams import file_groups


def embed(
    texts: Annotated[
        list[str] | None, Argument(metavar="[TEXT]...", help="[default: standard input]")
    ] = None,
    model: Annotated[
        str | None,
        Option(
            "--model", "-m", metavar="MODEL", help=f"{options.MODEL_HELP} [default: {PAPERS_MODEL}]"
        ),
    ] = None,
    input_file: Annotated[
        Path | None, Option("--input", "-i", metavar="FILE", help="One phrase a line.")
    ] = None,
    output_file: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.npy", help="Save a NumPy array.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw a map: .png, .svg or .pdf.")
    ] = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Give each phrase's vector c. Without -o or --plot, print one row of numbers for each."""
    import numpy as np

    from nmt_gru.study.phrases import MAX_PHRASES, plot_phrases

    if texts and input_file:
        raise NmtGruError("Give either TEXT or -i, not both.")
    if output_file and output_file.suffix.lower() != ".npy":
        raise NmtGruError("`output` must end in .npy.")
    if plot:
        check_plot_path(plot)
    groups: Iterable[list[str]] = [texts] if texts else file_groups(input_file, encoding)
    translator = options.load_translator(
        model or str(shipped_models()[PAPERS_MODEL]), device, threads
    )
    if not (output_file or plot):
        for lines in groups:
            for vector in translator.embed(lines):
                print(*(f"{number:.6f}" for number in vector), flush=True)
        return

    phrases = [line.strip() for lines in groups for line in lines]
    shown = {phrase: index for index, phrase in enumerate(phrases) if phrase}
    if plot and not 0 < len(shown) <= MAX_PHRASES:
        raise NmtGruError(f"A map takes 1 to {MAX_PHRASES:,} phrases, and not {len(shown):,}.")
    vectors = translator.embed(phrases)
    if output_file:
        with open_binary_output(output_file) as file:
            np.save(file, vectors)
    if plot:
        plot_phrases(list(shown), vectors[list(shown.values())], plot)
