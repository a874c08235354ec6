"""The sampled softmax (Jean et al. 2015), which spares most of a small model's largest product.

A step's softmax runs over its labels and a random sample of the other pieces. A piece that had one
chance in ten of being drawn stands for ten, so the softmax's denominator is right on average.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt_gru.text.tokenizer import EOS, Tokens

LEAST_CHANCE = 0.03  # label smoothing gives every piece some probability, even one never seen


class Sample(NamedTuple):
    pieces: Tensor  # [n], in rising order
    importance: Tensor  # [n]: how many pieces each stands for


def sampling_chances(counts: np.ndarray, samples: int) -> np.ndarray | None:
    """Chances that grow with a piece's count and add up to about `samples`. None for all pieces."""
    if not 0 < samples < len(counts) / 2:
        return None
    chances = np.sqrt(counts + 1.0)
    for _ in range(10):  # what is clipped from the commonest goes to the rest
        chances = np.minimum(chances * samples / chances.sum(), 1)
    return np.maximum(chances, LEAST_CHANCE)


def draw_sample(chances: np.ndarray, targets: Iterable[Tokens], rng: np.random.Generator) -> Sample:
    importance = (rng.random(len(chances)) < chances) / chances
    importance[[EOS, *(token for target in targets for token in target)]] = 1
    pieces = np.flatnonzero(importance)
    return Sample(torch.from_numpy(pieces), torch.from_numpy(importance[pieces]).float())
