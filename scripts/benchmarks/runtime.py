"""The native runtime beside CTranslate2 on this CPU, as Markdown tables.

Each figure is a median, with its range over the repeats. Run nothing else meanwhile.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref
from enum import StrEnum
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from measuring import NMT_GRU, finish, ratios, spread, table
from peers.decoding import show, timed, write_lines

from nmt_gru.backends.library import core, usable_kernels
from nmt_gru.backends.packing import Packer
from nmt_gru.folder import find_model
from nmt_gru.text.lines import read_lines

PEERS = Path(__file__).parent / "peers"
ONLY_AVX2 = {"NMT_GRU_KERNEL": "avx2", "CT2_FORCE_CPU_ISA": "AVX2", "ONEDNN_MAX_CPU_ISA": "AVX2"}


class Part(StrEnum):
    transformer = "transformer"
    t5 = "t5"
    threads = "threads"
    start = "start"
    memory = "memory"
    products = "products"


class Benchmark:
    def __init__(
        self, folder: Path, model: Path, news: str, peers: Path, lines: int, repeats: int
    ) -> None:
        self.folder, self.model, self.peers, self.repeats = folder, model, peers, repeats
        self.all = [list(read_lines(Path(f"{news}.{side}"))) for side in ("en", "fr")]
        self.lines = lines

    def sample(self, count: int) -> tuple[Path, int, list[str]]:
        """A file of lines from across the text, its words, and its references."""
        sources, truth = (side[:: max(1, len(side) // count)][:count] for side in self.all)
        file = write_lines(self.folder / "sample.en", sources)
        return file, sum(len(line.split()) for line in sources), truth

    def against(self, peer: str, title: str, beam: int, count: int, *more: str, **env: str) -> None:
        file, words, truth = self.sample(count)
        systems = {
            "nmt-gru": (sys.executable, "nmt-gru", self.model),
            peer: (self.peers / "bin/python", peer, self.folder / peer),
        }
        rounds = [
            [timed(*system, file, beam, 1, *more, **env) for system in systems.values()]
            for _ in range(self.repeats)
        ]
        runs = dict(zip(systems, map(list, zip(*rounds, strict=True)), strict=True))
        show(f"Words a second: {title}, {len(truth):,} lines", runs, words, truth)

    def transformer(self) -> None:
        script, tokenizer = PEERS / "transformer.py", self.model / "tokenizer.model"
        finish(self.peers / "bin/python", script, tokenizer, self.folder / "transformer")
        self.against("transformer", "greedy", 1, self.lines)
        self.against("transformer", "beam 5", 5, self.lines // 3)
        self.against("transformer", "one by one, beam 5", 5, self.lines // 15, "one-by-one")
        if usable_kernels()[-1] == "vnni":
            self.against("transformer", "greedy, both held to AVX2", 1, self.lines, **ONLY_AVX2)

    def t5(self) -> None:
        if not (self.folder / "t5/spiece.model").exists():
            options = "--model google-t5/t5-small --quantization int8 --copy_files spiece.model"
            converter = self.peers / "bin/ct2-transformers-converter"
            finish(converter, *options.split(), "--force", "--output_dir", self.folder / "t5")
        self.against("t5", "greedy", 1, self.lines // 6)

    def threads(self) -> None:
        file, _, _ = self.sample(2 * self.lines)
        run, gains = partial(timed, sys.executable, "nmt-gru", self.model, file, 1), []
        for _ in range(self.repeats):
            one, two = run(1).seconds, run(2).seconds
            with ThreadPoolExecutor(2) as pool:
                both = max(timing.seconds for timing in pool.map(run, (1, 1)))
            gains.append((one / two, 2 * one / both))
        threads, processes = zip(*gains, strict=True)
        row = spread(threads, ".2f"), spread(processes, ".2f"), ratios(threads, processes, ".2f")
        table(["Two threads against one", "Two processes", "Share"], [row])

    def start(self) -> None:
        commands = {
            "`import torch`": (sys.executable, "-c", "import torch"),
            "The first translation": (
                *NMT_GRU,
                "translate",
                "-m",
                self.model,
                "Where is the station?",
            ),
        }
        rounds = [[finish(*c).seconds for c in commands.values()] for _ in range(self.repeats + 3)]
        times = list(zip(*rounds[1:], strict=True))  # the first round fills the disk cache
        rows = zip(commands, times, strict=True)
        table(
            ["From process start", "Seconds", "Times `import torch`"],
            ([name, spread(t, ".2f"), ratios(t, times[0], ".2f")] for name, t in rows),
        )

    def memory(self) -> None:
        file = write_lines(self.folder / "many.en", list(islice(cycle(self.all[0]), 30_000)))
        done = finish(*NMT_GRU, "translate", "-m", self.model, "-i", file, "--beam=1")
        table(
            ["Lines, greedy", "Seconds", "Peak MB"],
            [["30,000", f"{done.seconds:.0f}", f"{done.peak_mb:.0f}"]],
        )

    def products(self) -> None:
        packer, rng, rows = Packer(), np.random.default_rng(0), []
        W = packer.linear(rng.normal(size=(1152, 384)))
        for count in (1, 5, 160):
            x, y = rng.random((count, 384), np.float32), np.empty((count, 1152), np.float32)
            arguments = packer.kernel, byref(W), x.ctypes.data, count, y.ctypes.data
            start, calls = time.perf_counter(), 30_000 // count
            for _ in range(calls):
                core().nmt_multiply(*arguments)
            rows.append(
                [count, f"{calls * x.size * 1152 / (time.perf_counter() - start) / 1e9:.0f}"]
            )
        table(["Rows", f"Billion multiply-adds a second, {usable_kernels()[-1]}"], rows)


def main(
    folder: Annotated[Path, typer.Argument(help="For the benchmark's own files.")],
    news: Annotated[str, typer.Option(help="The prefix of newstest2014.en and .fr.")],
    peers: Annotated[Path, typer.Option(help="A venv with peers/requirements.txt.")],
    model: str = "en-fr",
    part: Annotated[list[Part] | None, typer.Option(help="[default: all]")] = None,
    lines: Annotated[int, typer.Option(help="For greedy search; the rest take fewer.")] = 1000,
    repeats: int = 3,
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    benchmark = Benchmark(folder, find_model(model), news, peers, lines, repeats)
    for name in part or Part:
        getattr(benchmark, name)()


if __name__ == "__main__":
    typer.run(main)
