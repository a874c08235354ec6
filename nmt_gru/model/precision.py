"""In which type matrix products run. Weights, states and the loss always stay in fp32."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from nmt_gru.model.private import cpu_has_bf16


def has_bf16(device: torch.device) -> bool:
    """Whether bf16 products are native here. Emulated, they are many times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return cpu_has_bf16()


def mixed_precision(device: torch.device, precision: str) -> AbstractContextManager:
    """Run matrix products in bf16, if that is asked for or, under "auto", fast."""
    enabled = precision == "bf16" or (precision == "auto" and has_bf16(device))
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


@contextmanager
def tensor_cores(precision: str) -> Iterator[None]:
    """Unless fp32 is asked for, a GPU runs the products that autocast leaves in fp32 as TF32."""
    backends: tuple[Any, ...] = torch.backends.cuda.matmul, torch.backends.cudnn.rnn
    before = [backend.fp32_precision for backend in backends]
    for backend in backends:
        backend.fp32_precision = "ieee" if precision == "fp32" else "tf32"
    try:
        yield
    finally:
        for backend, value in zip(backends, before, strict=True):
            backend.fp32_precision = value


def product_dtype(x: Tensor) -> torch.dtype:
    """Autocast's type where it is on, and otherwise that of `x`."""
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
