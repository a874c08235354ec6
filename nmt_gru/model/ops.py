"""Small operations whose stock versions are slow on a CPU."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar, cast

import torch
from torch import Tensor, nn

M = TypeVar("M", bound=nn.Module)


def product_dtype(x: Tensor) -> torch.dtype:
    """The type in which matrix products run: autocast's where it is on, else that of `x`."""
    device = x.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else x.dtype


def times(weight: Tensor, bias: Tensor | None, rows: int) -> Callable[[Tensor], Tensor]:
    """The function v -> v W^T + b, for many calls on `rows` rows each, without autograd."""
    dtype = weight.dtype
    if weight.is_cpu and dtype == torch.bfloat16 and torch.cpu._is_avx512_bf16_supported():
        # oneDNN would otherwise rearrange W into its own layout on every call.
        packed = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), rows)
        product = torch.ops.mkldnn._linear_pointwise.default
        return lambda v: product(v.to(dtype), packed, bias, "none", [], "")
    return lambda v: nn.functional.linear(v.to(dtype), weight, bias)


def tanh_(x: Tensor) -> Tensor:
    """tanh in place, as 2 sigmoid(2x) - 1: MKL's tanh takes several times as long on AMD CPUs."""
    if x.device.type != "cpu" or x.dtype != torch.float32 or x.numel() < 4096:
        return x.tanh_()
    x.add_(x).sigmoid_()
    return x.add_(x).sub_(1)


class Linear(nn.Linear):
    """`nn.Linear` without its initialisation: weights are loaded, or set by `initialize`."""

    def reset_parameters(self) -> None:
        pass


def listed(modules: Iterable[M]) -> Sequence[M]:
    """An `nn.ModuleList` whose members keep their type."""
    return cast(Sequence[M], nn.ModuleList(modules))


class Dropout(nn.Dropout):
    """Dropout that spends one random byte on each unit, where torch draws a whole float."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.p == 0 or x.device.type != "cpu":
            return super().forward(x)
        words = torch.empty((x.numel() + 7) // 8, dtype=torch.int64).random_(-(2**63), None)
        dropped = round(self.p * 256)
        keep = words.view(torch.uint8)[: x.numel()].view(x.shape).ge_(dropped)
        return x * keep.to(x.dtype).mul_(256 / (256 - dropped))
