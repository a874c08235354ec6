"""Small operations whose stock versions are slow on a CPU."""

from collections.abc import Iterable, Sequence
from typing import TypeVar, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

M = TypeVar("M", bound=nn.Module)


def product_dtype(x: Tensor) -> torch.dtype:
    """The type in which matrix products run: autocast's where it is on, else that of `x`."""
    device = x.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else x.dtype


def as_rows(x: Tensor, dtype: torch.dtype, multiple: int = 32) -> Tensor:
    """[..., n] -> [rows, n] for a product in `dtype`, perhaps with rows of zeros at the end.

    In bf16 a CPU compiles a kernel for each new shape, which can take longer than the product
    itself. With a round number of rows, few shapes are new.
    """
    x = x.flatten(0, -2).to(dtype)
    missing = -len(x) % multiple if x.is_cpu and dtype == torch.bfloat16 else 0
    return pad(x, (0, 0, 0, missing)) if missing else x


class Product:
    """v -> v W^T + b, without autograd. It runs in the type of W, and answers in that of v."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self.weight, self.bias, self.dtype = weight, bias, weight.dtype

    def __call__(self, v: Tensor) -> Tensor:
        return linear(v.to(self.dtype), self.weight, self.bias).to(v.dtype)

    def add_to(self, total: Tensor, v: Tensor) -> Tensor:
        """total += v W^T + b, for matrices."""
        if self.bias is None and total.dtype == self.dtype != torch.bfloat16:
            return total.addmm_(v, self.weight.T)
        return total.add_(self(v))


class PackedProduct(Product):
    """For bf16 on a CPU. oneDNN would otherwise rearrange W into its own layout on every call."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__(torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 64), bias)

    def __call__(self, v: Tensor) -> Tensor:
        rows = as_rows(v, self.dtype, multiple=8)
        y = torch.ops.mkldnn._linear_pointwise(rows, self.weight, self.bias, "none", [], "")
        return y[: v.shape[:-1].numel()].unflatten(0, v.shape[:-1]).to(v.dtype)


def reusable(weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Product:
    """A product in `dtype`, with W laid out for many calls."""
    weight, bias = weight.to(dtype), None if bias is None else bias.to(dtype)
    if weight.is_cpu and dtype == torch.bfloat16 and torch.cpu._is_avx512_bf16_supported():
        return PackedProduct(weight, bias)
    return Product(weight.T.contiguous().T, bias)  # with few rows, half again as fast this way


def tanh_(x: Tensor) -> Tensor:
    """tanh in place, as 2 sigmoid(2x) - 1: MKL's tanh takes several times as long on AMD CPUs."""
    if x.device.type != "cpu" or x.dtype != torch.float32 or x.numel() < 4096:
        return x.tanh_()
    x.add_(x).sigmoid_()
    return x.add_(x).sub_(1)


class Linear(nn.Linear):
    """`nn.Linear` without its initialisation: weights are loaded, or set by `initialize`."""

    product: Product | None = None  # see `freezing.py`

    def reset_parameters(self) -> None:
        pass

    def forward(self, x: Tensor) -> Tensor:
        if self.product:
            return self.product(x)
        if not x.is_cpu or product_dtype(x) != torch.bfloat16:
            return super().forward(x)
        y = super().forward(as_rows(x, torch.bfloat16))
        return y[: x.shape[:-1].numel()].unflatten(0, x.shape[:-1])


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
