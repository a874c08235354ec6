"""The weights that a new model starts from."""

import torch
from torch import Tensor, nn

from nmt_gru.model.seq2seq import Layer, Seq2Seq, rnn

SLOW_PACE = 0.1
RECURRENT_GAIN = 0.3


@torch.no_grad()
def initialize(model: Seq2Seq) -> Seq2Seq:
    """Orthogonal recurrent matrices, zero biases, and normal weights elsewhere.

    The paper draws those with deviation 0.01. "scaled" uses 1 / sqrt(inputs), which keeps the
    signal's size from layer to layer, and starts the gate that keeps the state more than half open.
    """
    paper = model.config.init == "paper"
    for name, weight in model.named_parameters():
        if weight.dim() == 2:
            nn.init.normal_(weight, std=0.01 if paper else weight.size(1) ** -0.5)
        elif name.endswith("bias"):
            nn.init.zeros_(weight)
    for layer in _layers(model):
        for U in layer.U:
            for gate in U.weight.split(layer.size):
                nn.init.orthogonal_(gate)
        if not paper:
            keep_gate(layer, layer.W.bias).fill_(1)
    if _needs_long_memory(model):
        _spread_memory(model.encoder, 1, 4)
        _spread_memory(model.decoder, 0, 3)
        for rows in slow_weights(model):
            rows *= SLOW_PACE
    return model


def slow_weights(model: Seq2Seq) -> list[Tensor]:
    """Views of the weights that start, and learn, at SLOW_PACE of the others' size.

    At full pace the encoder's z soon swings between 0 and 1 from word to word. Every 0 wipes a
    unit, and the final state holds little of the middle of the sentence.
    """
    layers = _layers(model.encoder) if _needs_long_memory(model) else []
    return [keep_gate(layer, m.weight.data) for layer in layers for m in (layer.W, layer.U[0])]


def keep_gate(layer: Layer, tensor: Tensor) -> Tensor:
    """The rows of W, U[0] or b for the gate that keeps the state: a GRU's z, or an LSTM's f."""
    return tensor[:0] if layer.cell is rnn else tensor[layer.size : 2 * layer.size]


def _needs_long_memory(model: Seq2Seq) -> bool:
    return model.config.architecture == "cho" and model.config.init == "scaled"


def _spread_memory(part: nn.Module, low: float, high: float) -> None:
    """A unit whose keep gate has bias b remembers about exp(b) steps (Tallec and Ollivier 2018)."""
    for layer in _layers(part):
        if layer.cell is not rnn:  # without that gate, U is all the memory there is
            keep_gate(layer, layer.W.bias).copy_(torch.linspace(low, high, layer.size))
            for U in layer.U:
                U.weight *= RECURRENT_GAIN


def _layers(part: nn.Module) -> list[Layer]:
    return [module for module in part.modules() if isinstance(module, Layer)]
