"""What the benchmarks share: running `nmt-gru` in a new process, and watching its memory."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Usage(NamedTuple):
    seconds: float
    resident: list[int]  # bytes in all its processes together, ten times a second
    private: list[int]  # the same, but for mapped files


def watch(*words: object, until: Callable[[], bool] = lambda: False) -> Usage:
    """Run `nmt-gru WORDS` to its end, or until a condition holds."""
    command = [sys.executable, "-m", "nmt_gru", *map(str, words)]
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
