"""All our uses of torch's private interface. Each falls back on the public one."""

import warnings
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import linear


def cpu_has_bf16() -> bool:
    probe = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return bool(probe and probe())


def packed_linear(weight: Tensor) -> Callable[[Tensor], Tensor]:
    """v -> v W^T, for bf16 on a CPU. oneDNN would otherwise rearrange W on every call."""
    ops = torch.ops.mkldnn
    if not (cpu_has_bf16() and hasattr(ops, "_reorder_linear_weight")):
        return partial(linear, weight=weight)
    packed = ops._reorder_linear_weight(weight.contiguous(), 64)
    return lambda v: ops._linear_pointwise(v, packed, None, "none", [], "")


def sigmoid_backward(d: Tensor, y: Tensor, out: Tensor) -> None:
    """out = d * y * (1 - y), in one pass over the memory."""
    if hasattr(torch.ops.aten, "sigmoid_backward"):
        torch.ops.aten.sigmoid_backward(d, y, grad_input=out)
    else:
        torch.mul(d, y * (1 - y), out=out)


def tanh_backward(d: Tensor, y: Tensor, out: Tensor) -> None:
    """out = d * (1 - y²), likewise."""
    if hasattr(torch.ops.aten, "tanh_backward"):
        torch.ops.aten.tanh_backward(d, y, grad_input=out)
    else:
        torch.mul(d, 1 - y * y, out=out)


def has_fused_gru() -> bool:
    return hasattr(torch, "gru")


def fused_gru(x: Tensor, h: Tensor, weights: list[Tensor]) -> Tensor:
    """The states of the `gru-torch` cell, from the kernel of `nn.GRU`. `weights` is [W, U, b, b'].

    It runs outside autocast, which would give cuDNN fp16 even when asked for bf16. Gradients in
    fp16 underflow unless the loss is scaled.
    """
    with torch.autocast(x.device.type, enabled=False), warnings.catch_warnings():
        # cuDNN copies the weights into one buffer, which costs little beside a whole sequence.
        warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous")
        training, h_0 = torch.is_grad_enabled(), h[None].contiguous()
        return torch.gru(x.to(h.dtype), h_0, weights, True, 1, 0.0, training, False, False)[0]
