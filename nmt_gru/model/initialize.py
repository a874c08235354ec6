"""The weights that a new model starts from."""

import torch
from torch import Tensor, nn

from nmt_gru.model.layer import Layer
from nmt_gru.model.seq2seq import Seq2Seq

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
            layer.keep_gate(layer.W.bias).fill_(1)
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
    return [layer.keep_gate(m.weight.data) for layer in layers for m in (layer.W, layer.U[0])]


def _needs_long_memory(model: Seq2Seq) -> bool:
    return model.config.architecture == "cho" and model.config.init == "scaled"


def _spread_memory(part: nn.Module, low: float, high: float) -> None:
    """A unit whose keep gate has bias b remembers about exp(b) steps (Tallec and Ollivier 2018)."""
    for layer in _layers(part):
        if layer.cell.keep_gate is not None:  # without that gate, U is all the memory there is
            layer.keep_gate(layer.W.bias).copy_(torch.linspace(low, high, layer.size))
            for U in layer.U:
                U.weight *= RECURRENT_GAIN


def _layers(part: nn.Module) -> list[Layer]:
    return [module for module in part.modules() if isinstance(module, Layer)]
