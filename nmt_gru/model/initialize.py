"""The weights that a new model starts from."""

import torch
from torch import nn

from nmt_gru.model.layer import Layer
from nmt_gru.model.seq2seq import Seq2Seq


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
    for layer in model.modules():
        if isinstance(layer, Layer):
            for U in layer.U:
                for gate in U.weight.split(layer.size):
                    nn.init.orthogonal_(gate)
            if not paper and layer.cell.keep_gate is not None:
                layer.W.bias.split(layer.size)[layer.cell.keep_gate].fill_(1)
    return model
