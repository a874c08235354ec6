"""The `nmt-gru` command. Each command imports what it needs when it runs, so --help is instant."""

import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from nmt_gru.cli import (
    distill,
    embed,
    evaluate,
    info,
    inspect,
    prepare,
    repl,
    score,
    serve,
    train,
    translate,
)
from nmt_gru.cli.console import console

app = typer.Typer(
    help="Train and run a GRU encoder-decoder translator.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"nmt-gru {version('nmt-gru')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


for command in (
    translate.translate,
    repl.repl,
    serve.serve,
    score.score,
    evaluate.evaluate,
    prepare.prepare,
    train.train,
    distill.distill,
    embed.embed,
    inspect.inspect,
    info.info,
):
    app.command()(console()(command))  # or typer would count a closed pipe as a failure


def main(command: Sequence[str] = ()) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start threads we never use
    with console():  # for mistakes in the options
        app([*command, *sys.argv[1:]], prog_name="nmt-gru")
