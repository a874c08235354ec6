"""Training and translating beside JoeyNMT's GRU with attention, on Multi30k en-de.

JoeyNMT gets our tokens, ready cut, and batches of like length, which double its speed. Its
translation time leaves out tokenising, and ours includes it.
"""

import json
import random
import re
import shutil
import statistics
import sys
from pathlib import Path

import numpy as np
from measuring import NMT_GRU, Finished, finish, ratios, reports, spread, table
from peers.decoding import Timing, show, timed, write_lines
from safetensors.numpy import load_file

from nmt_gru.corpus.store import Corpus
from nmt_gru.text.lines import read_lines
from nmt_gru.text.normalize import normalize_source
from nmt_gru.text.tokenizer import EOS

SENTENCES, TOKENS = 48, 840  # in a batch: the same amount, as each program counts it
TIMED_STEPS = 80
WIDTH = 308  # gives JoeyNMT as many parameters as attention-small
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": "2000000000", "MALLOC_TRIM_THRESHOLD_": "4000000000"}


class JoeyNMT:
    def __init__(self, peers: Path, corpus: Corpus, folder: Path, threads: int) -> None:
        self.command = peers / "bin/python", "-m", "joeynmt"
        self.environment = ALLOCATOR | {"OMP_NUM_THREADS": str(threads)}
        self.tokenizer, self.folder = corpus.tokenizer, folder
        folder.mkdir(exist_ok=True)
        rng, order = random.Random(1), np.arange(len(corpus))
        order = order[np.lexsort((corpus.lengths(order, 0), corpus.lengths(order, 1)))]
        batches = np.split(order[: len(order) // SENTENCES * SENTENCES], len(order) // SENTENCES)
        order = np.concatenate(rng.sample(batches, len(batches)))
        for side, language in enumerate(("en", "de")):
            lines = [self.spell(tokens.tolist()) for tokens in corpus.sentences(order, side)]
            write_lines(folder / f"train.{language}", lines)
            write_lines(folder / f"dev.{language}", lines[:5])
        write_lines(folder / "vocabulary", self.spell(range(EOS + 1, len(self.tokenizer))).split())

    @staticmethod
    def spell(tokens: list[int] | range) -> str:
        return " ".join(map(str, tokens))

    def configure(self, steps: int) -> Path:
        side = {"level": "word", "max_length": 200, "voc_file": str(self.folder / "vocabulary")}
        embeddings = {"embedding_dim": WIDTH, "scale": True}
        gru = {"type": "recurrent", "rnn_type": "gru", "embeddings": embeddings, "dropout": 0.0}
        settings = {
            "name": "peer",
            "joeynmt_version": "2.3.0",
            "model_dir": str(self.folder / "model"),
            "use_cuda": False,
            "data": {split: str(self.folder / split) for split in ("train", "dev")}
            | {"dataset_type": "plain", "src": side | {"lang": "en"}, "trg": side | {"lang": "de"}},
            "testing": {"load_model": str(self.folder / "model/latest.ckpt"), "beam_size": 5}
            | {"beam_alpha": 2.0, "batch_size": 128, "max_output_length": 80},
            "training": {"optimizer": "adam", "adam_betas": [0.9, 0.98], "learning_rate": 0.006}
            | {"scheduling": "exponential", "decrease_factor": 0.5, "clip_grad_norm": 1.0}
            | {"label_smoothing": 0.1, "normalization": "tokens", "batch_size": SENTENCES}
            | {"shuffle": False, "epochs": 100, "updates": steps, "logging_freq": 20}
            | {"validation_freq": 10**6, "early_stopping_metric": "ppl", "overwrite": True},
            "model": {"tied_embeddings": True, "tied_softmax": True, "embed_initializer": "normal"}
            | {"embed_init_weight": WIDTH**-0.5, "initializer": "xavier_uniform"}
            | {"encoder": gru | {"hidden_size": WIDTH // 2, "bidirectional": True}}
            | {"decoder": gru | {"hidden_size": WIDTH, "num_layers": 2, "attention": "luong"}},
        }
        settings["model"]["decoder"] |= {"input_feeding": False, "hidden_dropout": 0.0}  # type: ignore[index]
        return write_lines(self.folder / "config.yaml", [json.dumps(settings)])  # JSON is YAML

    def train(self, steps: int) -> tuple[float, Finished]:
        config = self.configure(steps)
        done = finish(*self.command, "train", config, "--skip-test", **self.environment)
        speeds = re.findall(r"Tokens per Sec: +(\d+)", done.log)
        return statistics.harmonic_mean(map(int, speeds[1:])), done

    def translate(self, sources: list[str]) -> Timing:
        tokens = self.tokenizer.encode([normalize_source(source) for source in sources])
        order = sorted(range(len(tokens)), key=lambda index: len(tokens[index]))
        file = write_lines(self.folder / "input", [self.spell(tokens[index]) for index in order])
        config = self.folder / "config.yaml"
        done = finish(*self.command, "translate", config, stdin=file, **self.environment)
        lines = [line for _, line in sorted(zip(order, done.out.splitlines(), strict=True))]
        out = [self.tokenizer.decode(map(int, re.findall(r"\d+", line))) for line in lines]
        seconds = float(re.findall(r"Generation took ([\d.]+)", done.log)[0])
        return Timing(seconds, 0, out, done.peak_mb)


def train(
    corpus: Corpus, run: Path, steps: int, threads: int, *more: str
) -> tuple[float, Finished]:
    shutil.rmtree(run, ignore_errors=True)
    words = f"train --src en --tgt de --steps {steps} --threads {threads} --device cpu".split()
    for setting in (f"batch_tokens={TOKENS}", "valid_every=1000000", "precision=fp32"):
        words += "--set", f"train.{setting}"
    done = finish(*NMT_GRU, *words, "--data", corpus.folder, "--out", run, *more)
    return statistics.harmonic_mean(r["tokens_per_second"] for r in reports(run)[1:]), done


def operations_per_token(run: Path, corpus: Corpus) -> float:
    """Six for each weight that a real token uses, shared out over the target tokens."""
    everything = np.arange(len(corpus))
    sources, targets = (corpus.lengths(everything, side).mean() + 1 for side in (0, 1))
    total = 0.0
    for name, weight in load_file(run / "last/model.safetensors").items():
        once = re.search(r"\.(V|V_prime|C|O_c)\.", name)
        uses = 1 if once else sources if re.search("^encoder|key|value", name) else targets
        total += 6 * weight.size * uses * (weight.ndim == 2)
    return total / targets


def ceiling(threads: int) -> float:
    """Operations a second in a large fp32 matrix product."""
    code = f"import timeit, torch; torch.set_num_threads({threads}); x = torch.rand(2048, 2048); "
    code += "print(2 * 2048**3 / min(timeit.repeat(lambda: x @ x, number=1, repeat=10)))"
    return float(finish(sys.executable, "-c", code).out)


def versus_joeynmt(
    captions: Path, peers: Path, folder: Path, threads: int, repeats: int, steps: int
) -> None:
    data = "--data", captions / "train", "--valid", captions / "val", "--vocab-size", 4000
    finish(*NMT_GRU, "prepare", *data, "--src", "en", "--tgt", "de", "--out", folder / "captions")
    corpus, run = Corpus(folder / "captions"), folder / "run"
    joey, attention = (
        JoeyNMT(peers, corpus, folder / "joeynmt", threads),
        "--preset=attention-small",
    )
    full = "--set=train.softmax_samples=0"
    ours = {
        "cho-small": ("--preset=cho-small", full),
        "attention-small": (attention, full),
        "attention-small, precision auto": (attention, full, "--set=train.precision=auto"),
    }
    if "avx512_bf16" not in _cpu_flags():
        ours.popitem()
    speeds: dict[str, list[float]] = {name: [] for name in (*ours, "JoeyNMT")}
    last, operations, ceilings = {}, {}, []
    for _ in range(repeats):
        ceilings.append(ceiling(threads))
        for name in speeds:
            if name in ours:
                speed, last[name] = train(corpus, run, TIMED_STEPS, threads, *ours[name])
                operations[name] = operations_per_token(run, corpus)
            else:
                speed, last[name] = joey.train(TIMED_STEPS)
            speeds[name].append(speed)
    rows = []
    for name, figures in speeds.items():
        size = re.findall(r"(?<=Total params: )\d+|[\d,]+(?= parameters on)", last[name].log)[0]
        done = [100 * speed * operations.get(name, 0) for speed in figures]
        share = ratios(done, ceilings, ".0f") if name in operations else ""
        against, peak = ratios(figures, speeds["JoeyNMT"]), round(last[name].peak_mb)
        rows.append(
            [name, f"{int(size.replace(',', '')):,}", spread(figures), against, share, peak]
        )
    print(f"The fp32 ceiling is {spread([c / 1e9 for c in ceilings])} GFLOP/s.\n")
    head = "Target tokens a second", "Times the peer", "% of the ceiling", "Peak MB"
    table(["Training", "Parameters", *head], rows)

    train(corpus, run, steps, threads, attention)
    joey.train(steps)
    sources, truth = (list(read_lines(captions / f"test2016.{side}")) for side in ("en", "de"))
    runs: dict[str, list[Timing]] = {"attention-small": [], "JoeyNMT": []}
    for _ in range(repeats):
        file = captions / "test2016.en"
        runs["attention-small"].append(timed(sys.executable, "nmt-gru", run, file, 5, threads))
        runs["JoeyNMT"].append(joey.translate(sources))
    show(f"Sentences a second, beam 5, after {steps:,} steps", runs, len(sources), truth)


def _cpu_flags() -> str:
    path = Path("/proc/cpuinfo")
    return path.read_text() if path.exists() else ""
