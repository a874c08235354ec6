"""Minimum risk training (Shen et al. 2016), over beam search's own candidates (Edunov et al. 2018).

Teacher forcing never shows a model its own mistakes, such as a word left out or said twice. Here it
translates its training text, and learns to prefer the candidates that are closest to the reference.
"""

import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import torch
import typer
from sacrebleu.metrics import BLEU, CHRF
from torch import Tensor

from nmt_gru.backends.choice import open_backend
from nmt_gru.config import TrainConfig
from nmt_gru.cores import in_chunks
from nmt_gru.folder import CARD, Model, load_model, save_model
from nmt_gru.model.batch import make_batch, pad
from nmt_gru.model.fast import speed_up
from nmt_gru.model.precision import as_rows, mixed_precision, product_dtype
from nmt_gru.model.seq2seq import Seq2Seq
from nmt_gru.model.weights import network_of, weights_of
from nmt_gru.text.lines import read_lines
from nmt_gru.training.optimizers import Optimizer
from nmt_gru.training.ranks import Ranks
from nmt_gru.training.schedule import learning_rate
from nmt_gru.translation.engine import Engine

CANDIDATES = 5
SENTENCES = 64  # in a step
STEPS_PER_SEARCH = 10
TOKENS = range(4, 50)  # of a source
COMMON_PIECES = 1500  # the softmax runs over these, and the pieces of the step's targets
SHARPNESS = 10.0  # of the distribution over candidates, whose scores differ by little
RISK_WEIGHT = 30.0  # against the references' likelihood, which keeps the model near its text
METRICS = BLEU(effective_order=True), CHRF()

# A source, its reference followed by its candidates, and the cost of each candidate.
Example = tuple[list[int], list[list[int]], list[float]]


def cost(candidate: str, reference: str) -> float:
    """From 0 to 1. BLEU alone favours short sentences, and chrF long ones."""
    return 1 - sum(m.sentence_score(candidate, [reference]).score for m in METRICS) / 200


def examples(model: Model, pairs: list[tuple[list[int], list[int]]]) -> Iterator[Example]:
    engine = Engine(open_backend(model, "cpu", False, torch.get_num_threads()), model.tokenizer)
    found = engine.search([source for source, _ in pairs], CANDIDATES, CANDIDATES)
    for (source, reference), hypotheses in zip(pairs, found, strict=True):
        targets = [reference, *(hypothesis.tokens for hypothesis in hypotheses)]
        truth, *texts = map(model.tokenizer.decode, targets)
        yield source, targets, [cost(text, truth) for text in texts]


def scores(network: Seq2Seq, batch: list[Example], common: Tensor) -> Tensor:
    """The mean log-probability of each target's tokens, as the search ranks by: [B, 1 + K]."""
    source, lengths = map(torch.from_numpy, pad([source for source, _, _ in batch]))
    targets = [target for _, targets, _ in batch for target in targets]
    _, _, previous, positions, labels = make_batch([[]], targets)
    memory, states = network.encode(source, lengths)  # once for all of a source's targets
    owner = torch.arange(len(batch)).repeat_interleave(1 + CANDIDATES)
    o = network.decode(previous, tuple(m[owner] for m in memory), [s[owner] for s in states]).o
    x = network.project(o.flatten(0, 1)[positions])
    pieces = torch.cat((labels, common)).unique()
    weight, bias = network.G_l[pieces], network.output_bias[pieces]
    logits = (as_rows(x, product_dtype(x)) @ weight.T)[: len(x)] + bias
    nll = torch.nn.functional.cross_entropy(
        logits, torch.searchsorted(pieces, labels), reduction="none"
    )
    columns = positions % len(targets)
    totals = torch.zeros(len(targets)).index_add(0, columns, -nll)
    return (totals / columns.bincount()).view(len(batch), -1)


def loss(scores: Tensor, costs: Tensor) -> Tensor:
    """The expected cost of the candidates, and the references' negative log-likelihood."""
    risk = (torch.softmax(SHARPNESS * scores[:, 1:], -1) * costs).sum(-1)
    return (RISK_WEIGHT * risk - scores[:, 0]).mean()


def main(
    parent: str,
    out: Path,
    data: Annotated[list[str], typer.Option(help="PREFIX=N: N pairs of PREFIX.SRC, PREFIX.TGT.")],
    rate: float = 0.00012,
    seed: int = 1,
) -> None:
    """Read each pair once, and write the model to OUT."""
    model, rng, pairs = load_model(parent), random.Random(seed), []
    for prefix, _, count in (item.rpartition("=") for item in data):
        sides = (list(read_lines(Path(f"{prefix}.{side}"))) for side in (model.src, model.tgt))
        encoded = zip(*map(model.tokenizer.encode, sides), strict=True)
        pairs += rng.sample([pair for pair in encoded if len(pair[0]) in TOKENS], int(count))
    rng.shuffle(pairs)

    network, cpu = speed_up(network_of(model)), torch.device("cpu")
    config = TrainConfig(learning_rate=rate, warmup_steps=10, decay=0.7)
    optimizer = Optimizer(network, config, Ranks(cpu))
    common = torch.tensor(model.lexicon.target_counts).argsort(descending=True)[:COMMON_PIECES]
    step, size = 0, SENTENCES * STEPS_PER_SEARCH
    for start in range(0, len(pairs), size):
        chunk = sorted(pairs[start : start + size], key=lambda pair: len(pair[1]))
        found = examples(replace(model, weights=weights_of(network)), chunk)
        batches = list(in_chunks(found, SENTENCES))
        for batch in rng.sample(batches, len(batches)):
            network.zero_grad()
            with mixed_precision(cpu, config.precision):
                batch_scores = scores(network, batch, common)
            loss(batch_scores, torch.tensor([costs for _, _, costs in batch])).backward()
            optimizer.step(step, learning_rate(config, step, step * SENTENCES / len(pairs)))
            step += 1
        print(f"{start + len(chunk):,} of {len(pairs):,} pairs", flush=True)
    card = (model.folder / CARD).read_text(encoding="utf-8")
    save_model(replace(model, weights=weights_of(network)), out, card)


if __name__ == "__main__":
    typer.run(main)
