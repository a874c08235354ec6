"""Time `prepare` on a corpus and on several times as much text, and `train` to its first step.

The larger corpus holds numbered copies of each pair, so that none is dropped as a duplicate. It is
written to the temporary folder (TMPDIR) as Parquet shards, the form that the Hub serves.
"""

import json
import tempfile
from itertools import islice
from pathlib import Path

import pyarrow.parquet
import typer
from measuring import reports, watch

from nmt_gru.corpus.sources import open_source
from nmt_gru.corpus.store import Corpus

SHARD_PAIRS = 100_000


def multiply(data: str, src: str, tgt: str, times: int, folder: Path) -> None:
    folder.mkdir()
    pairs = open_source(data, src, tgt, "utf-8").pairs("train")
    for index, shard in enumerate(iter(lambda: list(islice(pairs, SHARD_PAIRS)), [])):
        for copy in range(times):
            rows = [{src: f"{source} {copy}", tgt: f"{target} {copy}"} for source, target in shard]
            path = folder / f"train-{copy:03}{index:05}.parquet"
            table = pyarrow.table({"translation": rows})
            pyarrow.parquet.write_table(table, path, row_group_size=10_000)


def prepare(data: object, src: str, tgt: str, out: Path, vocab_size: int) -> dict[str, float]:
    options = "--src", src, "--tgt", tgt, "--vocab-size", vocab_size
    usage = watch("prepare", "--data", data, "--out", out, *options)
    return {
        "pairs": len(Corpus(out)),
        "seconds": round(usage.seconds, 1),
        "peak_bytes": max(usage.private),
        "disk_bytes": sum(path.stat().st_size for path in out.iterdir()),
    }


def main(
    data: str, src: str = "en", tgt: str = "fr", times: int = 10, vocab_size: int = 8000
) -> None:
    with tempfile.TemporaryDirectory() as name:
        text, store, run = (Path(name, part) for part in ("text", "large", "run"))
        small = prepare(data, src, tgt, Path(name, "small"), vocab_size)
        multiply(data, src, tgt, times, text)
        large = prepare(text, src, tgt, store, vocab_size)
        options = "--src", src, "--tgt", tgt, "--set", "train.save_minutes=0"  # report at once
        start = watch(
            "train", "--data", store, "--out", run, *options, until=lambda: bool(reports(run))
        )
    added = {key: large[key] - small[key] for key in small}
    figures = {
        "small": small,
        "large": large,
        "time_ratio": round(large["seconds"] / small["seconds"], 2),
        "bytes_per_added_pair": round(added["peak_bytes"] / added["pairs"], 1),
        "first_step_seconds": round(start.seconds, 1),
        "first_step_peak_bytes": max(start.private),
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    typer.run(main)
