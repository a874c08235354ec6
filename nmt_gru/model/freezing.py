"""A separate pass that readies a trained network for search, and leaves its code as it is."""

import copy

import torch
from torch import Tensor

from nmt_gru.model.int8 import Int8Product
from nmt_gru.model.ops import Linear, Product, reusable
from nmt_gru.model.seq2seq import Seq2Seq


def laid_out(weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Product:
    return Int8Product(weight, bias) if dtype == torch.int8 else reusable(weight, bias, dtype)


@torch.no_grad()
def frozen(network: Seq2Seq, dtype: torch.dtype) -> Seq2Seq:
    """A twin whose products run in `dtype`, with each matrix laid out once for all of them."""
    twin = copy.deepcopy(network, {id(weight): weight for weight in network.parameters()})
    for module in twin.modules():
        if isinstance(module, Linear):
            module.product = laid_out(module.weight, module.bias, dtype)
    return twin
