"""The encoder: recurrent layers that read the source, in one direction or both.

Sentences are padded on the right, and the backward direction reads each one reversed in place.
Padding thus comes after every real token in both directions, and the scans need no mask.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from nmt_gru.config import ModelConfig
from nmt_gru.model.embedded import Embedded
from nmt_gru.model.layer import Layer
from nmt_gru.model.ops import Dropout, listed


class Encoded(NamedTuple):
    states: Tensor  # [S, B, D * H]
    final: Tensor  # [B, D * H]: h_N, each direction's state after its last real token
    real: Tensor  # [S, B]: false at padding


def layer_norm(config: ModelConfig, size: int) -> nn.Module:
    return nn.LayerNorm(size) if config.layer_norm else nn.Identity()


class Encoder(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.size = config.encoder_size * (2 if config.bidirectional else 1)
        widths = [config.embedding_size] + [self.size] * (config.encoder_layers - 1)

        def layers() -> Sequence[Layer]:
            return listed(Layer(config.cell, width, config.encoder_size) for width in widths)

        self.forwards = layers()
        self.backwards = layers() if config.bidirectional else None
        self.norms = listed(layer_norm(config, self.size) for _ in widths)
        self.dropout = Dropout(0)

    def forward(self, e: Embedded, lengths: Tensor) -> Encoded:
        S, B = e.which.shape
        position = torch.arange(S, device=lengths.device)[:, None]
        row = torch.arange(B, device=lengths.device)
        real = position < lengths
        mirror = (torch.where(real, lengths - 1 - position, position) * B + row).flatten()

        def reverse(v: Tensor) -> Tensor:
            return v.flatten(0, 1).index_select(0, mirror).view_as(v)

        def read(depth: int, v: Tensor | Embedded, reversed_v: Tensor | Embedded) -> Tensor:
            layer = self.forwards[depth]
            h_0 = layer.initial_state(e.rows.new_zeros(B, layer.size))
            h = layer(v, h_0)[0]
            if self.backwards:
                h = torch.cat((h, reverse(self.backwards[depth](reversed_v, h_0)[0])), -1)
            return self.dropout(self.norms[depth](h))

        x = read(0, e, Embedded(e.rows, reverse(e.which)))
        for depth in range(1, len(self.forwards)):
            x = x + read(depth, x, reverse(x))

        final = x[lengths - 1, row]
        if self.backwards:  # that direction ends on the first token
            half = self.size // 2
            final = torch.cat((final[:, :half], x[0, :, half:]), -1)
        return Encoded(x, final, real)
