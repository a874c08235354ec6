"""What the benchmarks share: running a command, watching its memory, and printing tables."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import psutil

NMT_GRU = (sys.executable, "-m", "nmt_gru")


class Finished(NamedTuple):
    seconds: float
    peak_mb: float
    out: str
    log: str


def finish(*words: object, stdin: Path | str = os.devnull, **environment: str) -> Finished:
    """Run a command of one process to its end, without disturbing it. Not on Windows."""
    with (
        Path(stdin).open("rb") as source,
        tempfile.TemporaryFile("w+", encoding="utf-8") as out,
        tempfile.TemporaryFile("w+", encoding="utf-8") as log,
    ):
        start, env = time.monotonic(), os.environ | environment
        process = subprocess.Popen(
            list(map(str, words)), stdin=source, stdout=out, stderr=log, env=env
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        out.seek(0)
        log.seek(0)
        if process.returncode:
            sys.exit(log.read())
        unit = 1 if sys.platform == "darwin" else 1024
        return Finished(seconds, usage.ru_maxrss * unit / 1e6, out.read(), log.read())


def spread(figures: Sequence[float], form: str = ",.0f") -> str:
    """The median, with the least and the most."""
    return f"{statistics.median(figures):{form}} ({min(figures):{form}}-{max(figures):{form}})"


def ratios(ours: Sequence[float], theirs: Sequence[float], form: str = ".1f") -> str:
    """Of runs that followed each other, so that a slow spell of the machine hits both."""
    return spread([a / b for a, b in zip(ours, theirs, strict=True)], form)


def table(head: Sequence[object], rows: Iterable[Iterable[object]]) -> None:
    for row in chain([head, ["---"] * len(head)], rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


class Usage(NamedTuple):
    seconds: float
    resident: list[int]  # bytes in all its processes together, ten times a second
    private: list[int]  # the same, but for mapped files


def watch(*words: object, until: Callable[[], bool] = lambda: False) -> Usage:
    """Run `nmt-gru WORDS` to its end, or until a condition holds."""
    command = [*NMT_GRU, *map(str, words)]
    resident, private = [], []
    start = time.monotonic()
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(command, stderr=log) as process:
        parent = psutil.Process(process.pid)
        while process.poll() is None and not until():
            with suppress(psutil.NoSuchProcess):
                memory = [p.memory_info() for p in (parent, *parent.children(recursive=True))]
                resident.append(sum(m.rss for m in memory))
                private.append(sum(m.rss - getattr(m, "shared", 0) for m in memory))
            time.sleep(0.1)
        seconds = time.monotonic() - start
        if process.poll():
            log.seek(0)
            sys.exit(log.read())
        process.terminate()
    return Usage(seconds, resident, private)


def reports(run: Path) -> list[dict[str, float]]:
    """The training reports that a run has written so far."""
    path = run / "metrics.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [entry for entry in map(json.loads, lines) if "train_loss" in entry]
