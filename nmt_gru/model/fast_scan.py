"""`seq2seq.scan` for the paper's cell, with its backward pass written out.

Autograd would record a dozen nodes at every step, and add up each weight's gradient from T small
products. Here it records one node, and each weight's gradient is one large product.

`d_x` is the gradient of the loss with respect to x.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from nmt_gru.model import seq2seq
from nmt_gru.model.precision import as_rows, product_dtype
from nmt_gru.model.private import packed_linear, sigmoid_backward, tanh_backward

BF16_UNITS = 384  # with fewer, a CPU spends more on converting each step than bf16 saves


def scan(cell: seq2seq.Cell, Wx: Tensor, state: Tensor, U: Sequence[nn.Linear]) -> Tensor:
    if cell is not seq2seq.gru:
        return seq2seq.scan(cell, Wx, state, U)
    dtype = product_dtype(state)
    with torch.autocast(state.device.type, enabled=False):
        return GRUScan.apply(dtype, Wx, state, U[0].weight, U[1].weight)


class GRUScan(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, dtype: torch.dtype, Wx: Tensor, h_0: Tensor, U_rz: Tensor, U_h: Tensor
    ) -> Tensor:
        ctx.dtype, H = dtype, h_0.size(-1)
        # On a GPU a step waits for its kernels' launches, and converting would double those.
        dtype = h_0.dtype if h_0.is_cuda or H < BF16_UNITS else dtype
        U_rz, U_h = U_rz.to(dtype), U_h.to(dtype)
        add_U_rz, add_U_h = _adder(U_rz), _adder(U_h)
        # Step by step, this copy of Wx is overwritten with r, z and the candidate.
        gates = Wx.to(h_0.dtype, memory_format=torch.contiguous_format, copy=True)
        states = [h_0]
        for rz, candidate in zip(gates[..., : 2 * H], gates[..., 2 * H :], strict=True):
            h = states[-1]
            r, z = add_U_rz(rz, h).sigmoid_().split_with_sizes((H, H), -1)
            _tanh_(add_U_h(candidate, r * h))
            states.append(torch.lerp(candidate, h, z))
        stacked = torch.stack(states)
        ctx.save_for_backward(gates, stacked, U_rz, U_h)
        return stacked[1:]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor | None, ...]:
        gates, states, U_rz, U_h = ctx.saved_tensors
        h, H = states[:-1], states.size(-1)
        r, z, candidate = gates.chunk(3, -1)
        d_gates = torch.empty_like(gates)
        d_r, d_z, d_candidate = d_gates.chunk(3, -1)
        d_rz = d_gates[..., : 2 * H]
        # First the factors that do not depend on a later step, for all steps at once.
        sigmoid_backward(h, r, out=d_r)
        sigmoid_backward(h - candidate, z, out=d_z)
        tanh_backward(1 - z, candidate, out=d_candidate)

        # Then the chain rule, from the last step to the first.
        add_U_rz, add_U_h = _adder(U_rz.T), _adder(U_h.T)
        d_h = torch.zeros_like(states[0])
        steps = list(zip(d_states, r, z, d_r, d_z, d_rz, d_candidate, strict=True))
        for d_output, r_t, z_t, d_r_t, d_z_t, d_rz_t, d_candidate_t in reversed(steps):
            d_h += d_output
            d_reset_h = add_U_h(torch.zeros_like(d_h), d_candidate_t.mul_(d_h))
            d_r_t *= d_reset_h
            d_z_t *= d_h
            add_U_rz(d_h.mul_(z_t).addcmul_(d_reset_h, r_t), d_rz_t)

        d_U_rz = as_rows(d_rz, ctx.dtype).T @ as_rows(h, ctx.dtype)
        d_U_h = as_rows(d_candidate, ctx.dtype).T @ as_rows(r * h, ctx.dtype)
        return None, d_gates, d_h, d_U_rz, d_U_h


def _adder(U: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
    """A function that adds U v to `total` in place, with U laid out once for all its calls."""
    if U.dtype == torch.bfloat16:
        product = packed_linear(U)
        return lambda total, v: total.add_(product(as_rows(v, U.dtype, multiple=8))[: len(v)])
    transposed = U.T.contiguous()  # with few rows, half again as fast this way
    return lambda total, v: total.addmm_(v, transposed)


def _tanh_(x: Tensor) -> None:
    """tanh in place, as 2 sigmoid(2x) - 1. MKL's tanh takes several times as long on AMD CPUs."""
    if x.is_cpu and x.dtype == torch.float32 and x.numel() >= 4096:
        x.add_(x).sigmoid_().mul_(2).sub_(1)
    else:
        x.tanh_()
