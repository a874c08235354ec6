"""Matrix products in 8-bit integers, which a CPU with VNNI runs four times as fast as fp32.

Each row of W is rounded to whole multiples of its own step, once, and so is each input as it
comes. The integers are summed exactly, and both steps are multiplied back in.
"""

import torch
from torch import Tensor

from nmt_gru.model.ops import Product

TOP = 127


def has_int8() -> bool:
    """Without these, torch multiplies integers in a plain loop, many times slower than fp32."""
    return torch.cpu._is_vnni_supported() and torch.backends.mkldnn.is_available()


def quantize(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """Integers [rows, n] and steps [rows, 1], whose product is nearly the matrix."""
    scratch = matrix.abs()
    steps = scratch.amax(1, keepdim=True).div_(TOP).clamp_(min=1e-30)
    return torch.div(matrix, steps, out=scratch).round_().to(torch.int8), steps


class Int8Product(Product):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        whole, steps = quantize(weight)
        super().__init__(whole, bias)
        self.steps = steps[:, 0]

    def in_steps_of_W(self, v: Tensor) -> Tensor:
        whole, steps = quantize(v)
        sums = torch._int_mm(whole, self.weight.T)
        return sums.view(torch.float32).copy_(sums).mul_(steps)  # converted where they lie

    def __call__(self, v: Tensor) -> Tensor:
        y = self.in_steps_of_W(v.flatten(0, -2)).view(*v.shape[:-1], -1)
        if self.bias is None:
            return y.mul_(self.steps)
        return torch.addcmul(self.bias, y, self.steps, out=y)

    def add_to(self, total: Tensor, v: Tensor) -> Tensor:
        if self.bias is None:
            return total.addcmul_(self.in_steps_of_W(v), self.steps)
        return total.add_(self(v))
