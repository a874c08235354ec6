"""Translating side by side with a peer."""

import json
import sys
from pathlib import Path
from typing import NamedTuple

import sacrebleu
from measuring import finish, ratios, spread, table

WORKER = Path(__file__).with_name("timed_translation.py")
# The peers run up to a fifth faster if glibc keeps the memory that they free.
LARGE_HEAP = {"MALLOC_MMAP_THRESHOLD_": "2000000000", "MALLOC_TRIM_THRESHOLD_": "4000000000"}


class Timing(NamedTuple):
    seconds: float
    out: list[str]
    peak_mb: float


def timed(python: object, *arguments: object, **environment: str) -> Timing:
    heap = {} if python == sys.executable else LARGE_HEAP
    done = finish(python, WORKER, *arguments, **heap, **environment)
    return Timing(**json.loads(done.out), peak_mb=done.peak_mb)


def write_lines(path: Path, lines: list[str]) -> Path:
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path


def show(title: str, runs: dict[str, list[Timing]], amount: int, truth: list[str]) -> None:
    """The last system is the peer. `amount` is the work in the units of the title."""
    peer = [run.seconds for run in list(runs.values())[-1]]
    rows = [
        [
            name,
            spread([amount / run.seconds for run in timings]),
            ratios(peer, [run.seconds for run in timings]),
            f"{sacrebleu.corpus_bleu(timings[0].out, [truth]).score:.2f}",
            f"{max(run.peak_mb for run in timings):,.0f}",
        ]
        for name, timings in runs.items()
    ]
    table(["System", title, "Times the peer", "BLEU", "Peak MB"], rows)
