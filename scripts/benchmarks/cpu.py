"""nmt-gru beside JoeyNMT and t5-small on this CPU, as Markdown tables.

Each figure is a median, with its range over the repeats. Run nothing else meanwhile.
"""

import os
import sys
from enum import StrEnum
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated

import typer
from measuring import NMT_GRU, finish, ratios, spread, table
from peers.decoding import versus_t5, write_lines
from peers.versus_joeynmt import versus_joeynmt

from nmt_gru.text.lines import read_lines


class Part(StrEnum):
    start = "start"
    scaling = "scaling"
    t5 = "t5"
    joeynmt = "joeynmt"


def start_up(model: Path, repeats: int) -> None:
    commands = {
        "`import torch`": (sys.executable, "-c", "import torch"),
        "`nmt-gru --help`": (*NMT_GRU, "--help"),
        "The first translation": (*NMT_GRU, "translate", "-m", model, "Where is the station?"),
    }
    rounds = [[finish(*words).seconds for words in commands.values()] for _ in range(repeats + 1)]
    times = list(zip(*rounds[1:], strict=True))  # the first round fills the disk cache
    rows = (
        [n, spread(t, ".2f"), ratios(t, times[0], ".2f")]
        for n, t in zip(commands, times, strict=True)
    )
    table(["From process start", "Seconds", "Times `import torch`"], rows)


def scaling(model: Path, news: str, folder: Path, threads: int) -> None:
    rows, lines = [], list(read_lines(Path(f"{news}.en")))
    for count in (3000, 30_000):
        file = write_lines(folder / "lines.en", list(islice(cycle(lines), count)))
        done = finish(
            *NMT_GRU, "translate", "-m", model, "-i", file, "--beam=1", f"--threads={threads}"
        )
        rows.append([f"{count:,}", f"{done.seconds:.1f}", f"{done.peak_mb:.0f}"])
    table(["Lines, greedy", "Seconds", "Peak MB"], rows)


def main(
    folder: Annotated[Path, typer.Argument(help="For the benchmark's own files.")],
    model: Annotated[Path, typer.Option(help="An en-fr model.")],
    news: Annotated[str, typer.Option(help="The prefix of newstest2014.en and .fr.")],
    captions: Annotated[Path, typer.Option(help="Multi30k: train, val and test2016, en and de.")],
    peers: Annotated[
        Path, typer.Option(help="A venv with scripts/benchmarks/peers/requirements.txt.")
    ],
    part: Annotated[list[Part] | None, typer.Option(help="[default: all]")] = None,
    threads: int = os.cpu_count() or 1,
    repeats: int = 3,
    steps: Annotated[int, typer.Option(help="Of training, before JoeyNMT translates.")] = 400,
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in part or Part:
        match name:
            case Part.start:
                start_up(model, 2 * repeats)
            case Part.scaling:
                scaling(model, news, folder, threads)
            case Part.t5:
                versus_t5(model, news, peers, folder, threads, repeats)
            case Part.joeynmt:
                versus_joeynmt(captions, peers, folder, threads, repeats, steps)


if __name__ == "__main__":
    typer.run(main)
