"""What each fast twin is worth: a training step's processor time without it, against all on."""

import time
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import torch
import typer
from measuring import table

from nmt_gru.config import load_preset
from nmt_gru.corpus.batches import Position
from nmt_gru.corpus.store import Corpus
from nmt_gru.model import fast, fast_loss, seq2seq
from nmt_gru.model.hardware import set_up_process
from nmt_gru.model.initialize import initialize
from nmt_gru.training.feed import updates
from nmt_gru.training.learner import Learner
from nmt_gru.training.ranks import Ranks

PLAIN = {
    "The scan": (fast, "scan", seq2seq.scan),
    "The token table": (fast.FastSeq2Seq, "embed", seq2seq.Seq2Seq.embed),
    "The fused loss": (fast_loss, "cross_entropy", seq2seq.cross_entropy),
    "Dropout": (fast.FastDropout, "forward", torch.nn.Dropout.forward),
}


def main(corpus: Path, preset: str = "attention-small", steps: int = 12) -> None:
    """CORPUS is a prepared folder."""
    set_up_process(1)
    config, store, ranks = load_preset(preset), Corpus(corpus), Ranks(torch.device("cpu"))
    network = initialize(seq2seq.Seq2Seq(config.model, len(store.tokenizer)))
    learner = Learner(network, config.train, ranks)
    seconds = dict.fromkeys(("", *PLAIN), 0.0)
    feed = updates(store, store.lexicon, config.train, ranks, Position())
    for number, update in enumerate(islice(feed, steps + 1)):
        for name in seconds:  # each batch in turn, so that a slow spell hits all alike
            with patch.object(*PLAIN[name]) if name else nullcontext():
                start = time.process_time()
                learner.step(update, 17, 1e-4, 0.1)  # a step at which SOAP keeps its axes
                seconds[name] += (time.process_time() - start) * (number > 0)
    table(["Without", "Time"], ([n, f"{seconds[n] / seconds['']:.2f}"] for n in PLAIN))


if __name__ == "__main__":
    typer.run(main)
