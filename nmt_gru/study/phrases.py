"""A map of phrases, like those of Cho et al. 2014."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nmt_gru.plots import drawing
from nmt_gru.text.output import printable

MAX_PHRASES = 2000
MAX_LABEL = 40  # characters


def flattened(vectors: np.ndarray) -> np.ndarray:
    """[N, 2], by t-SNE as in the paper. It keeps neighbours together, but not distances."""
    from sklearn.manifold import TSNE

    if len(np.unique(vectors, axis=0)) < 5:  # too few to have neighbours: the principal components
        U, sizes, _ = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
        return np.pad(U * sizes, ((0, 0), (0, 1)))[:, :2]
    perplexity = min(30, len(vectors) / 5)
    return TSNE(perplexity=perplexity, metric="cosine", random_state=0).fit_transform(vectors)


def plot_phrases(phrases: Sequence[str], vectors: np.ndarray, path: Path) -> None:
    points, side = flattened(vectors), min(30, 5 + len(phrases) ** 0.5 / 2)
    with drawing(path, 1.3 * side, 0.9 * side) as figure:
        axes = figure.subplots()
        axes.scatter(points[:, 0], points[:, 1], s=8)
        axes.margins(0.1)
        axes.set_axis_off()
        figure.draw_without_rendering()
        taken: list = []
        for phrase, point in zip(phrases, points, strict=True):
            label = axes.annotate(
                printable(phrase[:MAX_LABEL]), point, (3, 0), textcoords="offset points", size=8
            )
            for shift in (0, -9, 9, -18, 18, 0):  # up or down, until it covers no other
                label.set_position((3, shift))
                if not label.get_window_extent().count_overlaps(taken):
                    break
            taken.append(label.get_window_extent())
