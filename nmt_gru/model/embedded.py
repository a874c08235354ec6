"""A batch's embeddings, with each distinct token's held once.

Most tokens of a batch are repeats, and W e(x) is the same wherever x stands. So a first layer
multiplies the distinct rows alone, and looks the results up.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn


class Embedded(NamedTuple):
    rows: Tensor  # [U, E]
    which: Tensor  # [T, B]: each token's row

    def in_full(self) -> Tensor:
        """e(x_t) [T, B, E]."""
        return self._look_up(self.rows)

    def through(self, W: nn.Module) -> Tensor:
        """W e(x_t) [T, B, n]. It is looked up in fp32, since the backward pass sums the repeats."""
        return self._look_up(W(self.rows).to(self.rows.dtype))

    def _look_up(self, table: Tensor) -> Tensor:
        return table.index_select(0, self.which.flatten()).unflatten(0, self.which.shape)


def distinct(tokens: Tensor) -> tuple[Tensor, Tensor]:
    """Tokens [U], and where each of the given ones is among them."""
    if tokens.is_cpu:
        return torch.unique(tokens, return_inverse=True)
    # To learn U, the host would have to wait for the GPU. Keep the repeats.
    return tokens.flatten(), torch.arange(tokens.numel(), device=tokens.device).view(tokens.shape)
