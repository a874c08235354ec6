"""What textbooks claim of the GRU, measured, as Markdown tables.

CAPTIONS and NEWS are prepared corpora: Multi30k en-de with --vocab-size 4000, and WMT en-fr text.
Each model is trained with two seeds, into FOLDER. A second call reuses the finished runs.
"""

import subprocess
import sys
import timeit
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, product
from pathlib import Path

import torch
import typer
from torch import Tensor, nn

from nmt_gru import Translator
from nmt_gru.corpus.store import Corpus
from nmt_gru.evaluation.compare import Lines, Result, compare
from nmt_gru.folder import load_model
from nmt_gru.model.hardware import set_up_process
from nmt_gru.model.seq2seq import CELLS, Layer
from nmt_gru.model.weights import network_of

SEEDS = (1, 2)
ARCHITECTURES = ("cho", "attention")
NARROW = {"embedding": 128, "encoder": 160, "decoder": 160, "context": 320, "maxout": 256}
DISTANCES = (1, 5, 10, 20, 40)
POSITIONS = (10, 100, 1000, 10_000)
UNITS, ROWS, STEPS = 256, 32, 30  # of the layers that are timed


def table(head: Sequence[object], rows: Iterable[Iterable[object]]) -> None:
    for row in chain([head, ["---"] * len(head)], rows):
        print("|", " | ".join(map(str, row)), "|")
    print()


def by_seed(figures: Iterable[float], form: str = ".1f") -> str:
    return " / ".join(format(figure, form) for figure in figures)


def train(corpus: Path, out: Path, seed: int, options: list[str]) -> None:
    manifest = Corpus(corpus).manifest
    words = f"train --src {manifest.src} --tgt {manifest.tgt} --seed {seed} --threads 1".split()
    words += [
        "--set",
        "train.softmax_samples=1000",
        "--data",
        str(corpus),
        "--out",
        str(out),
        "--set",
        "train.valid_every=1000000",
    ]
    subprocess.run([sys.executable, "-m", "nmt_gru", *words, *options], check=True)


def score(run: Path, corpus: Path) -> Result:
    sources, targets = map(list, zip(*Corpus(corpus).valid, strict=True))
    translator = Translator.load(run)
    system = Lines(run.name, translator.translate(sources, split=False))
    return compare([system], [Lines("", targets)], translator.tgt, sources)[0]


def microseconds(work: Callable[[], object]) -> float:
    return 1e6 * min(timeit.repeat(work, number=5, repeat=15)) / 5


def random_layer(cell: str, seed: int) -> Layer:
    torch.manual_seed(seed)
    layer = Layer(cell, UNITS, UNITS)
    for weight in layer.parameters():
        nn.init.normal_(weight, std=UNITS**-0.5)
    return layer


def training_step(cell: str, seed: int) -> float:
    layer, x = random_layer(cell, seed), torch.randn(STEPS, ROWS, UNITS, requires_grad=True)
    state = layer.initial_state(torch.zeros(ROWS, UNITS))
    return microseconds(lambda: layer(x, state)[0].square().sum().backward()) / STEPS


@torch.inference_mode()
def decoding_step(cell: str, seed: int, position: int = 1) -> float:
    layer, x = random_layer(cell, seed), torch.randn(1, ROWS, UNITS)
    state = layer.initial_state(torch.zeros_like(x[0]))
    for _ in range(position):
        state = layer(x, state)[1]
    return microseconds(lambda: layer(x, state))


@torch.inference_mode()
def transformer_step(seed: int, position: int) -> float:
    """Self-attention over cached keys and values, and a feed-forward layer. The feed-forward layer
    is narrow, so that the whole has as many weights as the GRU layer."""
    torch.manual_seed(seed)
    qkv, out, up, down = (nn.Linear(UNITS, size * UNITS) for size in (3, 1, 1, 1))
    cache, x = torch.randn(2, ROWS, 4, position, UNITS // 4), torch.randn(ROWS, UNITS)

    def step() -> Tensor:
        new = qkv(x).view(ROWS, 3, 4, -1).transpose(0, 1)  # [3, rows, heads, size]
        cache[:, :, :, -1] = new[1:]
        seen = nn.functional.scaled_dot_product_attention(new[0, :, :, None], *cache)
        h = x + out(seen.flatten(1))
        return h + down(up(h).relu())

    return microseconds(step)


def gradient_by_distance(run: Path, corpus: Path) -> Tensor:
    """How much the forward encoder's state feels the token d steps back, against the latest."""
    model, length = load_model(run), max(DISTANCES) + 1
    text = " ".join(source for source, _ in Corpus(corpus).valid)
    tokens = torch.tensor(model.tokenizer.encode([text])[0])
    tokens = tokens[: len(tokens) // length * length].view(-1, length).T
    network = network_of(model)
    x, layer = network.embed(tokens, network.embeddings[0]), network.encoder.forwards[0]
    h = layer(x, layer.initial_state(x.new_zeros(x.size(1), layer.size)))[0][-1]
    torch.manual_seed(0)
    (gradient,) = torch.autograd.grad(h, x, torch.randn_like(h))
    norms = gradient.norm(dim=-1).mean(1).flip(0)
    return norms[list(DISTANCES)] / norms[0]


def main(
    captions: Path, news: Path, folder: Path, epochs: float = 1, steps: int = 1500, jobs: int = 2
) -> None:
    """The cells train for --epochs on CAPTIONS, and the architectures for --steps on NEWS."""
    runs = []
    for name, seed in product((*ARCHITECTURES, *CELLS), SEEDS):
        if name in CELLS:
            settings = [f"model.cell={name}", *(f"model.{k}_size={n}" for k, n in NARROW.items())]
            options = ["--epochs", str(epochs), *(w for s in settings for w in ("--set", s))]
        else:
            options = ["--steps", str(steps), "--preset", f"{name}-small"]
        runs.append((captions if name in CELLS else news, folder / f"{name}-{seed}", seed, options))
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(lambda run: train(*run), runs))
    set_up_process(None)
    scores = {run: score(run, corpus) for corpus, run, _, _ in runs}
    set_up_process(1)

    def both(name: str) -> list[Path]:
        return [folder / f"{name}-{seed}" for seed in SEEDS]

    rows = []
    for cell in CELLS:
        size = sum(weight.numel() for weight in Layer(cell, UNITS, UNITS).parameters())
        times = (
            by_seed(map(partial(f, cell), SEEDS), ".0f") for f in (training_step, decoding_step)
        )
        rows.append([cell, f"{size:,}", *times, by_seed(scores[r].bleu for r in both(cell))])
    table(["Cell", "Parameters", "Training step, µs", "Decoding step, µs", "BLEU"], rows)

    rows = []
    for cell in CELLS:
        norms = torch.stack([gradient_by_distance(run, captions) for run in both(cell)], 1)
        rows.append([cell, *(by_seed(pair, ".2g") for pair in norms.tolist())])
    table(["Steps back", *DISTANCES], rows)

    rows = []
    for name in ARCHITECTURES:
        results = [scores[run] for run in both(name)]
        bands = zip(*(result.by_length for result in results), strict=True)
        by_length = (by_seed(band["bleu"] for band in pair) for pair in bands)
        rows.append([name, by_seed(result.bleu for result in results), *by_length])
    table(["Source words", "All", *(band["words"] for band in results[0].by_length)], rows)

    steppers: dict[str, Callable[[int, int], float]] = {
        "GRU": partial(decoding_step, "gru"),
        "Transformer": transformer_step,
    }
    rows = [
        [f"{name} step, µs", *(by_seed((f(s, n) for s in SEEDS), ".0f") for n in POSITIONS)]
        for name, f in steppers.items()
    ]
    rows.append(["GRU state, floats", *[f"{UNITS:,}"] * len(POSITIONS)])
    rows.append(["Transformer state, floats", *(f"{2 * UNITS * n:,}" for n in POSITIONS)])
    table(["Position", *(f"{n:,}" for n in POSITIONS)], rows)


if __name__ == "__main__":
    typer.run(main)
