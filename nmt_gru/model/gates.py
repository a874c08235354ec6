"""The gates of one sentence, which the network computes and does not keep."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt_gru.model.batch import make_batch
from nmt_gru.model.seq2seq import Layer, Seq2Seq


class Gates(NamedTuple):
    r: np.ndarray  # [steps, H]: at 0, the candidate ignores the last state
    z: np.ndarray  # [steps, H]: at 1, the unit keeps its value


class Trace(NamedTuple):
    encoder: Gates  # of its first forward layer, for each source token and EOS
    decoder: Gates  # of its first layer, for BOS and each target token
    attention: np.ndarray | None  # [T, S], the mean of the heads


def gates(layer: Layer, x: Tensor, h_0: Tensor, c: Tensor | None = None) -> Gates:
    """Of a GRU that reads x [T, 1, E]. Once its states are known, all steps go at once."""
    h, _ = layer(x, h_0, c)
    before = torch.cat((h_0[None], h[:-1]))
    Wx = layer.W(x) if c is None else layer.W(x) + layer.C(c)
    H = layer.size
    r, z = torch.sigmoid(Wx[..., : 2 * H] + layer.U[0](before)[..., : 2 * H])[:, 0].chunk(2, -1)
    return Gates(r.numpy(), z.numpy())


@torch.inference_mode()
def trace(network: Seq2Seq, source: list[int], target: list[int]) -> Trace:
    batch, first = make_batch([source], [target]), network.encoder.forwards[0]
    memory, states = network.encode(batch.source, batch.lengths)
    alpha = network.decode(batch.previous, memory, states).alpha
    x = network.embed(batch.source, network.embeddings[0])
    e = network.embed(batch.previous, network.embeddings[not network.config.tied_embeddings])
    return Trace(
        gates(first, x, x.new_zeros(1, first.size)),
        gates(network.decoder.layers[0], e, states[0], memory[0] if alpha is None else None),
        None if alpha is None else alpha[0].mean(0).numpy(),
    )
