"""nmt-gru beside JoeyNMT on this CPU, as Markdown tables. Run nothing else meanwhile."""

import os
from pathlib import Path
from typing import Annotated

import typer
from peers.versus_joeynmt import versus_joeynmt


def main(
    folder: Annotated[Path, typer.Argument(help="For the benchmark's own files.")],
    captions: Annotated[Path, typer.Option(help="Multi30k: train, val and test2016, en and de.")],
    peers: Annotated[Path, typer.Option(help="A venv with peers/requirements.txt.")],
    threads: int = os.cpu_count() or 1,
    repeats: int = 3,
    steps: Annotated[int, typer.Option(help="Of training, before JoeyNMT translates.")] = 400,
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    versus_joeynmt(captions, peers, folder, threads, repeats, steps)


if __name__ == "__main__":
    typer.run(main)
