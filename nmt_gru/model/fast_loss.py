"""`seq2seq.cross_entropy`, fused with the output layer and with its own gradient.

The logits [N, V] are by far the largest tensor of a step. The gradient of the loss with respect to
them is just p - q, for the smoothed target distribution q. So the forward pass turns the logits
into that gradient in place, a few cache-sized rows at a time, and keeps nothing of size [N, V].
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from nmt_gru.model.precision import as_rows, product_dtype

CACHED_LOGITS = 1 << 18


def cross_entropy(
    x: Tensor, weight: Tensor, bias: Tensor, importance: Tensor, labels: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    dtype, bias, spread = product_dtype(x), bias + importance.log(), importance / importance.sum()
    with torch.autocast(x.device.type, enabled=False):
        return FusedCrossEntropy.apply(x, weight, bias, spread, labels, smoothing, dtype)


class FusedCrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,  # [N, E]
        weight: Tensor,  # [V, E]
        bias: Tensor,  # [V]
        spread: Tensor,  # [V]: how the smoothed share of q is dealt out
        labels: Tensor,  # [N]
        smoothing: float,
        dtype: torch.dtype,
    ) -> tuple[Tensor, Tensor]:
        N, V, exact = len(x), len(weight), x.dtype
        mean_logit = x @ (spread @ weight) + spread @ bias
        x, weight, labels = as_rows(x, dtype), as_rows(weight, dtype), labels[:, None]
        padded = linear(x, weight, as_rows(bias[:, None], dtype)[:, 0])
        logits = padded[:N, :V]  # without the rows and columns that `as_rows` added
        label_logit = logits.gather(1, labels)[:, 0].to(exact)

        rows = N if x.is_cuda else max(1, CACHED_LOGITS // V)
        d_bias = torch.zeros_like(bias)
        label_probs = []
        for chunk, label in zip(logits.split(rows), labels.split(rows), strict=True):
            p = torch.softmax(chunk, 1, dtype=exact)
            label_probs.append(p.gather(1, label))
            p.scatter_(1, label, label_probs[-1] - (1 - smoothing)).sub_(spread, alpha=smoothing)
            d_bias += p.sum(0)
            chunk.copy_(p)
        d_x, d_weight = (padded @ weight)[:N], (padded.T @ x)[:V]
        ctx.save_for_backward(d_x.to(exact), d_weight.to(exact), d_bias)

        nll = -torch.cat(label_probs)[:, 0].clamp_(min=torch.finfo(exact).tiny).log_()
        loss, nll = (nll + smoothing * (label_logit - mean_logit)).sum(), nll.sum()
        ctx.mark_non_differentiable(nll)
        return loss, nll

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * d_loss for gradient in ctx.saved_tensors), None, None, None, None
