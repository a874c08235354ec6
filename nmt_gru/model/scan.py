"""A cell run over a whole sequence, as one autograd function.

Left to itself, autograd would record a dozen nodes for every step and add up each weight's
gradient from T small products. Here it records one node, and each gradient is one large product.
Products may run in bf16; states and gates keep the type of the initial state.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from nmt_gru.model.cells import Cell
from nmt_gru.model.ops import Product, as_rows, product_dtype, reusable

BF16_UNITS = 384  # with fewer, a CPU spends more on converting each step than bf16 saves


def scan(
    cell: Cell, gates: Tensor, state: Tensor, U: Sequence[Tensor], bias: Tensor | None = None
) -> Tensor:
    """States [T, B, S] from gates = W x + b [T, B, G * H] and the initial state [B, S]."""
    dtype = product_dtype(state)
    with torch.autocast(state.device.type, enabled=False):
        return Scan.apply(cell, dtype, gates, state, bias, *U)


class Scan(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        cell: Cell,
        dtype: torch.dtype,
        gates: Tensor,
        state: Tensor,
        bias: Tensor | None,
        *weights: Tensor,
    ) -> Tensor:
        ctx.cell, ctx.dtype = cell, dtype
        # On a GPU a step waits for its kernels' launches, and converting would double those.
        if state.is_cuda or weights[0].size(1) < BF16_UNITS:
            dtype = state.dtype
        weights = tuple(weight.to(dtype) for weight in weights)
        bias = None if bias is None else bias.to(dtype)
        U = [reusable(weight, bias, dtype) for weight in weights]
        gates = gates.to(state.dtype, memory_format=torch.contiguous_format, copy=True)
        steps = [state]
        for gates_t in gates.unbind():
            steps.append(cell.step(gates_t, steps[-1], U))
        states = torch.stack(steps)
        ctx.save_for_backward(gates, states, bias, *weights)
        return states[1:].clone()  # callers may change it in place

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor | None, ...]:
        gates, states, bias, *weights = ctx.saved_tensors
        U = [Product(weight, bias) for weight in weights]
        U_T = [reusable(weight.T, None, weight.dtype) for weight in weights]
        d = ctx.cell.backward(gates, states, d_states, U, U_T)
        d_weights = [
            as_rows(d_product, ctx.dtype).T @ as_rows(v, ctx.dtype) for d_product, v in d.products
        ]
        d_bias = None if bias is None else d.products[0][0].sum((0, 1))
        return None, None, d.gates, d.state, d_bias, *d_weights


def cudnn_scan(x: Tensor, h: Tensor, weights: list[Tensor]) -> Tensor:
    """The `gru-torch` cell in one cuDNN call. `weights` is [W, U, b, b'].

    It runs outside autocast, in TF32 where the GPU has that. Autocast would give cuDNN fp16 even
    when asked for bf16, and fp16 gradients underflow without loss scaling.
    """
    with torch.autocast(x.device.type, enabled=False), warnings.catch_warnings():
        # cuDNN copies the weights into one buffer, which costs little beside a whole sequence.
        warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous")
        states, _ = torch.gru(
            x.to(h.dtype),
            h[None].contiguous(),
            weights,
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=torch.is_grad_enabled(),
            bidirectional=False,
            batch_first=False,
        )
    return states
