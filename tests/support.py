"""A toy language pair, small random models, and two ways to run the command."""

import io
import json
import random
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import torch

from nmt_gru.cli.app import main
from nmt_gru.config import ModelConfig
from nmt_gru.model.initialize import initialize
from nmt_gru.model.seq2seq import Seq2Seq

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "nmt_gru"]
ARCHITECTURES = ["cho", "attention"]
CELLS = ["gru", "gru-torch", "lstm", "rnn"]
WORDS = {
    "one": "un",
    "two": "deux",
    "three": "trois",
    "red": "rouge",
    "green": "vert",
    "summer": "été",
    "door": "porte",
    "train": "convoi",
}


def toy_translation(source):
    """Word for word, in reverse order: nothing about it can be guessed without the source."""
    return " ".join(WORDS[word] for word in reversed(source.split()))


def make_pairs(count, seed=0):
    rng, sources = random.Random(seed), {}
    while len(sources) < count:
        sources[" ".join(rng.choices(list(WORDS), k=rng.randint(2, 5)))] = None
    pairs = [(source, toy_translation(source)) for source in sources]
    return rng.sample(pairs, count)


def write_lines(path, lines, encoding="utf-8"):
    path.write_bytes("".join(line + "\n" for line in lines).encode(encoding))
    return path


def write_aligned(prefix, pairs):
    for side, language in enumerate(("en", "fr")):
        write_lines(Path(f"{prefix}.{language}"), [pair[side] for pair in pairs])
    return prefix


def random_network(architecture="cho", cell="gru", vocab_size=30, seed=0, **changes):
    """Two layers a side. No weight is left at 0 or 1, where a missing term would not show."""
    sizes = {"embedding_size": 8, "encoder_size": 6, "decoder_size": 10, "context_size": 12}
    sizes |= {"maxout_size": 7, "encoder_layers": 2, "decoder_layers": 2, "heads": 2}
    network = Seq2Seq(ModelConfig(architecture, cell, **sizes | changes), vocab_size)
    torch.manual_seed(seed)
    initialize(network)
    for weight in network.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return network.eval()


def train_arguments(corpus, out, *settings, preset="cho-tiny"):
    arguments = ["train", "--data", corpus / "train", "--valid", corpus / "valid"]
    arguments += ["--src", "en", "--tgt", "fr", "--preset", preset, "--out", out, "--device", "cpu"]
    return arguments + [part for setting in settings for part in ("--set", setting)]


def metrics(run_folder, key):
    lines = (run_folder / "metrics.jsonl").read_text().splitlines()
    return {entry["step"]: entry[key] for entry in map(json.loads, lines) if key in entry}


def weights(model_folder):
    return (model_folder / "model.safetensors").read_bytes()


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def succeeded(self):
        assert self.status == 0, self.err
        return self

    def refused(self, *phrases):
        """A user's mistake: a non-zero exit, no traceback, and an error that holds `phrases`."""
        assert self.status != 0 and "Traceback" not in self.err, self.err
        _, found, message = self.err.partition("Error: ")
        assert found and all(str(phrase) in message for phrase in phrases), self.err
        return self


def call(*arguments):
    """Run the command in this process, which spares the seconds that importing torch takes."""
    out, err = io.StringIO(), io.StringIO()
    with (
        patch("sys.argv", ["nmt-gru", *map(str, arguments)]),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as end:
            return Outcome(end.code or 0, out.getvalue(), err.getvalue())
    raise AssertionError("the command must end by exiting")


def run(*arguments, command=COMMAND, stdin=b"", **options):
    """Run the command as a user does."""
    done = subprocess.run(
        [*command, *map(str, arguments)], input=stdin, capture_output=True, timeout=200, **options
    )
    return Outcome(done.returncode, done.stdout.decode(), done.stderr.decode())
