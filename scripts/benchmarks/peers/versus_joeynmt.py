"""Training and translating beside JoeyNMT, on Multi30k en-de."""

import re
import shutil
import statistics
import sys
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from measuring import NMT_GRU, Finished, finish, ratios, reports, spread, table
from peers.decoding import Timing, show, timed
from peers.joey import JoeyNMT
from safetensors.numpy import load_file

from nmt_gru.config import Config, read_config
from nmt_gru.corpus.batches import Position
from nmt_gru.corpus.store import Corpus
from nmt_gru.model.precision import has_bf16
from nmt_gru.text.lines import read_lines
from nmt_gru.training.feed import updates
from nmt_gru.training.loop import SAMPLED_SHARE
from nmt_gru.training.ranks import Ranks

TIMED_STEPS = 60  # the first 20 are not counted
PAIRS = 48, 96, 192  # in a batch: for the models that translate, and then for timing training
CPU = torch.device("cpu")
ATTENTION = "--preset=attention-small"


def train(corpus: Corpus, run: Path, steps: int, *options: str) -> tuple[float, Finished]:
    shutil.rmtree(run, ignore_errors=True)
    words = f"train --src en --tgt de --steps {steps} --device cpu".split()
    words += "--set=train.valid_every=1000000", "--set=train.precision=fp32"
    done = finish(*NMT_GRU, *words, "--data", corpus.folder, "--out", run, *options)
    return statistics.harmonic_mean(r["tokens_per_second"] for r in reports(run)[1:]), done


def tokens_per_pair(corpus: Corpus, side: int) -> float:
    return corpus.lengths(np.arange(len(corpus)), side).mean() + 1


def operations_per_token(run: Path, corpus: Corpus, ranks: int) -> float:
    """Six for each weight that a real token uses, shared out over the target tokens."""
    config = Config().changed(read_config(run / "config.toml")[1]).train
    feed = list(
        islice(updates(corpus, corpus.lexicon, config, Ranks(CPU, 0, ranks), Position()), 20)
    )
    parts = [part for update in feed for part in update.parts]
    distinct = {
        "encoder": statistics.mean(len(p.source.unique()) / int(p.lengths.sum()) for p in parts),
        "decoder": statistics.mean(len(p.previous.unique()) / len(p.positions) for p in parts),
    }
    used = [len(u.sample.pieces) / len(corpus.tokenizer) if u.sample else 1 for u in feed]
    sources, targets = (tokens_per_pair(corpus, side) for side in (0, 1))
    total = 0.0
    for name, weight in load_file(run / "last/model.safetensors").items():
        once = re.search(r"\.(V|V_prime|C|O_c)\.", name)
        uses = 1 if once else sources if re.search("^encoder|key|value", name) else targets
        if ".0.W." in name:  # a first layer multiplies each distinct token once
            uses *= distinct[name.partition(".")[0]]
        if "embeddings" in name:  # as the output layer
            uses *= 1 - SAMPLED_SHARE * (1 - statistics.mean(used))
        total += 6 * weight.size * uses * (weight.ndim == 2)
    return total / targets


def ceiling(threads: int) -> float:
    """Operations a second in a large fp32 matrix product."""
    code = f"import timeit, torch; torch.set_num_threads({threads}); x = torch.rand(2048, 2048); "
    code += "print(2 * 2048**3 / min(timeit.repeat(lambda: x @ x, number=1, repeat=10)))"
    return float(finish(sys.executable, "-c", code).out)


def training(corpus: Corpus, joeys: list[JoeyNMT], run: Path, threads: int, repeats: int) -> None:
    """Each ratio is against the batch size at which JoeyNMT is fastest."""
    one, rows = f"--threads={threads}", joeys[-1].rows
    batch = f"--set=train.batch_tokens={round(rows * tokens_per_pair(corpus, 1))}"
    ranks = ATTENTION, batch, f"--nproc={threads}", "--threads=1"
    ours = {
        "`cho-small`": ("--preset=cho-small", one),
        "`attention-small`": (ATTENTION, one),
        f"The same, {rows} pairs a batch, {threads} ranks": ranks,
    }
    if has_bf16(CPU):
        ours["The same in bf16"] = (*ranks, "--set=train.precision=bf16")
    theirs = {f"JoeyNMT, {joey.rows} pairs a batch": joey for joey in joeys}
    trainers: dict[str, Callable[[], tuple[float, Finished]]] = {
        **{name: partial(train, corpus, run, TIMED_STEPS, *ours[name]) for name in ours},
        **{name: partial(theirs[name].train, TIMED_STEPS) for name in theirs},
    }
    speeds: dict[str, list[float]] = {name: [] for name in trainers}
    last, operations, ceilings = {}, {}, []
    for _ in range(repeats):
        ceilings.append(ceiling(threads))
        for name, trainer in trainers.items():
            speed, last[name] = trainer()
            speeds[name].append(speed)
            if name in ours and "bf16" not in name:
                count = threads if ours[name] is ranks else 1
                operations[name] = operations_per_token(run, corpus, count)
    peer = max((speeds[name] for name in theirs), key=statistics.median)
    lines = []
    for name, figures in speeds.items():
        size = re.findall(r"(?<=Total params: )\d+|[\d,]+(?= parameters on)", last[name].log)[0]
        done = [100 * speed * operations.get(name, 0) for speed in figures]
        share = ratios(done, ceilings, ".0f") if name in operations else ""
        cells = spread(figures), ratios(figures, peer), share, f"{last[name].peak_mb:,.0f}"
        lines.append([name, f"{int(size.replace(',', '')):,}", *cells])
    print(f"The fp32 ceiling is {spread([c / 1e9 for c in ceilings])} GFLOP/s.\n")
    head = "Target tokens a second", "Times the peer", "% of the ceiling", "Peak MB a process"
    table(["Training", "Parameters", *head], lines)


def versus_joeynmt(
    captions: Path, peers: Path, folder: Path, threads: int, repeats: int, steps: int
) -> None:
    data = "--data", captions / "train", "--valid", captions / "val"
    finish(*NMT_GRU, "prepare", *data, "--src", "en", "--tgt", "de", "--out", folder / "captions")
    corpus, run = Corpus(folder / "captions"), folder / "run"
    joey, *faster = (JoeyNMT(peers, corpus, folder / f"joeynmt-{n}", threads, n) for n in PAIRS)
    training(corpus, faster, run, threads, repeats)

    batch = f"--set=train.batch_tokens={round(joey.rows * tokens_per_pair(corpus, 1))}"
    train(corpus, run, steps, ATTENTION, batch, f"--threads={threads}")
    joey.train(steps)
    sources, truth = (list(read_lines(captions / f"test2016.{side}")) for side in ("en", "de"))
    runs: dict[str, list[Timing]] = {"`attention-small`": [], "JoeyNMT": []}
    for _ in range(repeats):
        file = captions / "test2016.en"
        runs["`attention-small`"].append(timed(sys.executable, "nmt-gru", run, file, 5, threads))
        runs["JoeyNMT"].append(joey.translate(sources))
    show(f"Sentences a second, beam 5, after {steps:,} steps", runs, len(sources), truth)
