"""JoeyNMT's GRU with attention, at its fastest, on a prepared en-de corpus.

JoeyNMT gets our tokens, ready cut, and batches of like length, which double its speed. Its
translation time leaves out tokenising, and ours includes it.
"""

import json
import random
import re
import statistics
from pathlib import Path

import numpy as np
from measuring import Finished, finish
from peers.decoding import Timing, write_lines

from nmt_gru.corpus.store import Corpus
from nmt_gru.text.normalize import normalize_source
from nmt_gru.text.tokenizer import EOS

WIDTH = 308  # gives JoeyNMT as many parameters as attention-small
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": "2000000000", "MALLOC_TRIM_THRESHOLD_": "4000000000"}


class JoeyNMT:
    def __init__(self, peers: Path, corpus: Corpus, folder: Path, threads: int, rows: int) -> None:
        self.command = peers / "bin/python", "-m", "joeynmt"
        self.environment = ALLOCATOR | {"OMP_NUM_THREADS": str(threads)}
        self.tokenizer, self.folder, self.rows = corpus.tokenizer, folder, rows
        folder.mkdir(exist_ok=True)
        rng, order = random.Random(1), np.arange(len(corpus))
        order = order[np.lexsort((corpus.lengths(order, 0), corpus.lengths(order, 1)))]
        batches = np.split(order[: len(order) // rows * rows], len(order) // rows)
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
            | {"label_smoothing": 0.1, "normalization": "tokens", "batch_size": self.rows}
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
        return Timing(seconds, out, done.peak_mb)
