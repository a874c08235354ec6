"""Token lists as the padded tensors that the network takes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt_gru.text.tokenizer import BOS, EOS, PAD, Tokens


class Batch(NamedTuple):
    source: Tensor  # [S, B], each sentence closed by EOS
    lengths: Tensor  # [B], of the sources
    previous: Tensor  # [T, B]: BOS, then the target
    positions: Tensor  # [N]: the flat positions of `previous` that are not padding
    labels: Tensor  # [N]: the token that follows each of them

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device, non_blocking=True) for tensor in self))


def pad(sentences: Sequence[Tokens]) -> tuple[np.ndarray, np.ndarray]:
    """Tokens [steps, B] and lengths [B]. The EOS added to each means that none is empty."""
    lengths = np.array([len(sentence) + 1 for sentence in sentences], np.int64)
    tokens = np.full((lengths.max(), len(sentences)), PAD, np.int64)
    for column, sentence in enumerate(sentences):
        tokens[: len(sentence), column] = sentence
    tokens[lengths - 1, np.arange(len(sentences))] = EOS
    return tokens, lengths


def make_batch(sources: Sequence[Tokens], targets: Sequence[Tokens]) -> Batch:
    labels, lengths = pad(targets)
    previous = np.concatenate((np.full_like(labels[:1], BOS), labels[:-1]))
    positions = np.flatnonzero(np.arange(len(labels))[:, None] < lengths)
    return Batch(
        *map(torch.from_numpy, (*pad(sources), previous, positions, labels.ravel()[positions]))
    )
