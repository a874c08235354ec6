"""One sentence on its way through a model: the gates at each token, and any attention."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nmt_gru.backends.native import CELLS, NativeBackend
from nmt_gru.errors import NmtGruError
from nmt_gru.folder import Model
from nmt_gru.plots import drawing
from nmt_gru.text.normalize import normalize_source
from nmt_gru.text.output import printable
from nmt_gru.text.tokenizer import BOS, EOS
from nmt_gru.translation.engine import Engine

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_TOKENS = 60


def plot_sentence(model: Model, text: str, beam: int, path: Path) -> str:
    """Returns the translation drawn. The model reads all of it, with no span hidden."""
    from nmt_gru.model.gates import trace
    from nmt_gru.model.weights import network_of

    if model.config.cell not in CELLS:
        raise NmtGruError(f"This model's cell, {model.config.cell}, has no reset and update gates.")
    tokenizer = model.tokenizer
    (source,) = tokenizer.encode([normalize_source(text)])
    if not 0 < len(source) <= MAX_TOKENS:
        raise NmtGruError(f"Give a sentence of 1 to {MAX_TOKENS} pieces. This has {len(source):,}.")
    target = Engine(NativeBackend(model, 1), tokenizer).search([source], beam)[0][0].tokens
    found = trace(network_of(model), source, target)
    sources, read, written = (
        list(map(printable, tokenizer.pieces(tokens)))
        for tokens in ([*source, EOS], [BOS, *target], [*target, EOS])
    )

    sides = ("Encoder", found.encoder, sources), ("Decoder", found.decoder, read)
    heights = [0.2 * len(labels) + 0.8 for *_, labels in sides]
    heights += [] if found.attention is None else [heights[1] + 0.6]
    with drawing(path, 10, sum(heights)) as figure:
        grid = figure.add_gridspec(len(heights), 2, height_ratios=heights)
        for row, (side, gates, labels) in enumerate(sides):
            names = "reset gate r (0 ignores the state)", "update gate z (1 keeps the state)"
            for column, (name, values) in enumerate(zip(names, gates, strict=True)):
                axes = figure.add_subplot(grid[row, column])
                means = zip(labels, values.mean(1), strict=True)
                rows = [f"{label}  {mean:.2f}" for label, mean in means]
                _heat_map(axes, values[:, values.mean(0).argsort()], rows, f"{side}: {name}")
                axes.set(xticks=[], xlabel="units, in order of their mean")
        if found.attention is not None:
            axes = figure.add_subplot(grid[2, :])
            _heat_map(axes, found.attention, written, "Attention, as the mean of the heads")
            axes.set_xticks(range(len(sources)), sources, rotation=45, ha="right")
        figure.colorbar(axes.images[0], ax=figure.axes, shrink=0.4)
    return tokenizer.decode(target)


def _heat_map(axes: "Axes", values: np.ndarray, rows: list[str], title: str) -> None:
    axes.imshow(values, aspect="auto", vmin=0, vmax=1, interpolation="nearest")
    axes.set_yticks(range(len(rows)), rows)
    axes.set_title(title, size=10)
