"""`nmt-gru inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nmt_gru.cli import options
from nmt_gru.plots import check_plot_path
from nmt_gru.text.output import for_terminal


def inspect(
    text: Annotated[str, Argument(metavar="TEXT", help="One sentence.")],
    plot: Annotated[Path, Option(metavar="FILE", help="A .png, .svg or .pdf file.")],
    model: options.Model = None,
    beam: options.Beam = 5,
) -> None:
    """Draw a sentence's reset and update gates, and any attention. Print its translation."""
    from nmt_gru.folder import load_model
    from nmt_gru.study.sentence import plot_sentence

    check_plot_path(plot)
    print(for_terminal(plot_sentence(load_model(model), text, beam, plot)))
