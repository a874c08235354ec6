"""What the two decoders have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from nmt_gru.model.embedded import Embedded
from nmt_gru.model.encoder import Encoded
from nmt_gru.model.layer import Layer

Memory = tuple[Tensor, ...]  # what a decoder keeps of the source; each tensor is [B, ...]
States = list[Tensor]  # one for each layer


class Decoded(NamedTuple):
    o: Tensor  # [T, B, M]
    states: States
    alpha: Tensor | None = None  # [B, heads, T, S]: the attention, if there is any


class Decoder(nn.Module, ABC):
    layers: Sequence[Layer]

    @abstractmethod
    def start(self, source: Encoded) -> tuple[Memory, States]:
        """All that the decoder will ever know of the source."""

    @abstractmethod
    def forward(self, e: Embedded, memory: Memory, states: States, step: bool = False) -> Decoded:
        """Features o [T, B, M] from the embedded previous tokens e [T, B, E].

        With `step`, the first axis holds beams, not time, and the new states come back too.
        The same code thus serves training and search, and beams share their sentence's memory.
        """

    def initial_states(self, s_0: Tensor) -> States:
        """Deal s_0 [B, layers * H] out to the layers."""
        shares = s_0.chunk(len(self.layers), -1)
        return [layer.initial_state(h) for layer, h in zip(self.layers, shares, strict=True)]


def maxout(x: Tensor) -> Tensor:
    """Pools of two. max(a, b) = a + relu(b - a), whose backward pass is the cheaper one."""
    a, b = x.chunk(2, -1)
    return a + torch.relu(b - a)
