"""A separate pass that readies a trained network for search, and leaves its code as it is."""

import copy

import torch

from nmt_gru.model.ops import Linear, reusable
from nmt_gru.model.seq2seq import Seq2Seq


@torch.no_grad()
def frozen(network: Seq2Seq, dtype: torch.dtype) -> Seq2Seq:
    """A twin whose products run in `dtype`, with each matrix laid out once for all of them."""
    twin = copy.deepcopy(network, {id(weight): weight for weight in network.parameters()})
    for module in twin.modules():
        if isinstance(module, Linear):
            module.product = reusable(module.weight, module.bias, dtype)
    return twin
