"""Training speed on one rank and on several, with the same batch on each rank.

CORPUS is a folder that `nmt-gru prepare` wrote. With GPUs, this takes about five minutes:

    python scripts/benchmarks/training.py CORPUS --preset cho-large --nproc 1 --nproc 8 \\
        --cell gru-torch --cell gru
"""

import json
import statistics
import tempfile
from itertools import product
from pathlib import Path

import typer
from measuring import reports, watch

from nmt_gru.config import DEFAULT_PRESET, load_preset
from nmt_gru.corpus.store import Corpus


def speeds(options: list[object], seconds: float) -> list[float]:
    """Target tokens a second in each report but the first, which includes warming up."""
    with tempfile.TemporaryDirectory() as name:
        run = Path(name, "run")
        seen: list[dict[str, float]] = []

        def long_enough() -> bool:
            seen[:] = reports(run)
            return len(seen) > 1 and seen[-1]["seconds"] - seen[0]["seconds"] >= seconds

        watch("train", *options, "--out", run, "--steps", 10**9, until=long_enough)
        return [report["tokens_per_second"] for report in seen[1:]]


def main(
    corpus: Path,
    preset: str = DEFAULT_PRESET,
    nproc: list[int] | None = None,
    cell: list[str] | None = None,
    device: str = "auto",
    threads: int = 1,
    seconds: float = 40,
) -> None:
    manifest, config = Corpus(corpus).manifest, load_preset(preset)
    options: list[object] = ["--data", corpus, "--src", manifest.src, "--tgt", manifest.tgt]
    options += ["--preset", preset, "--device", device, "--threads", threads]
    first: dict[str, float] = {}
    for kind, ranks in product(cell or [config.model.cell], nproc or [1, 2]):
        batch = f"train.batch_tokens={ranks * config.train.batch_tokens}"
        changes = "--nproc", ranks, "--set", batch, "--set", f"model.cell={kind}"
        measured = speeds([*options, *changes], seconds)
        speed = statistics.harmonic_mean(measured)
        figures = {
            "tokens_per_second": round(speed),
            "range": [min(measured), max(measured)],
            "speed_up": round(speed / first.setdefault(kind, speed), 2),
        }
        print(json.dumps({"preset": preset, "cell": kind, "ranks": ranks, **figures}), flush=True)


if __name__ == "__main__":
    typer.run(main)
