"""Kill a run with SIGKILL at random moments, and compare its result with an unbroken run's.

The run saves after every step, so that many kills land inside a save. The first lands in start-up,
while the corpus is being prepared. Prints one JSON object, and fails if the weights differ.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import typer

SAMPLE = Path(__file__).parents[2] / "data" / "sample"


def command(out: Path, steps: int, nproc: int) -> list[str]:
    words = f"train --src en --tgt fr --preset cho-tiny --steps {steps} --nproc {nproc} --threads 1"
    words += " --device cpu --set train.dropout=0.1 --set train.valid_every=25"
    paths = ["--data", SAMPLE / "train", "--valid", SAMPLE / "valid", "--out", out]
    return [sys.executable, "-m", "nmt_gru", *words.split(), *map(str, paths)]


def saved_step(run: Path) -> int:
    return max((int(path.stem[5:]) for path in run.glob("state/step-*")), default=0)


def kill_when(arguments: list[str], due: Callable[[], bool], delay: float) -> None:
    with subprocess.Popen(arguments, stderr=subprocess.PIPE) as process:
        while not due() and process.poll() is None:
            time.sleep(0.005)
        time.sleep(delay)
        ended = process.poll() is not None
        process.kill()
        log = process.communicate()[1]  # ends once every rank has closed its stderr
    if ended:
        sys.exit(f"The run ended before it was killed:\n{log.decode()}")


def main(kills: int = 20, steps: int = 400, nproc: int = 1, seed: int = 1) -> None:
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        whole, broken = Path(folder, "whole"), Path(folder, "broken")
        subprocess.run(command(whole, steps, nproc), check=True, capture_output=True)
        arguments = [*command(broken, steps, nproc), "--set", "train.save_minutes=0"]
        kill_when(arguments, (broken / "corpus").exists, rng.uniform(0, 0.05))
        survived = [saved_step(broken)]
        for step in sorted(rng.sample(range(1, steps * 3 // 4), kills - 1)):
            goal = max(step, survived[-1] + 1)
            kill_when(arguments, lambda: saved_step(broken) >= goal, rng.uniform(0, 0.1))  # noqa: B023
            survived.append(saved_step(broken))
        subprocess.run(command(broken, steps, nproc), check=True, capture_output=True)
        same = all(
            (whole / name).read_bytes() == (broken / name).read_bytes()
            for name in ("last/model.safetensors", "best/model.safetensors")
        )
    print(json.dumps({"nproc": nproc, "kills": len(survived), "at": survived, "same_bytes": same}))
    sys.exit(not same)


if __name__ == "__main__":
    typer.run(main)
