"""SOAP (Vyas et al. 2024): Adam along the principal axes of a matrix's gradient.

A layer's inputs are strongly correlated. Adam sizes its step for each input separately, and so
moves almost only along the few largest axes. Rotating the outputs too gained nothing here.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from nmt_gru.model.precision import mixed_precision

# The axes move slowly once the first steps are over, so they are seldom worked out.
COVARIANCE_DECAY, COVARIANCE_EVERY, AXES_EVERY = 0.95, 2, 16
# Each time makes the host wait for a GPU, which therefore skips some once a run is under way.
GPU_AXES_EVERY, GPU_AXES_FROM = 64, 512
AXES_SIZE = 256  # a wider input is rotated in blocks, which is nearly as good and far cheaper


class SOAP(torch.optim.Optimizer):
    """For matrices. As with torch's fused optimisers, a step is skipped if `found_inf` is 1."""

    found_inf: Tensor | None = None

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float,
        betas: tuple[float, float],
        eps: float,
        precision: str = "fp32",
    ) -> None:
        super().__init__(params, {"lr": lr, "betas": betas, "eps": eps, "number": 0})
        self.precision = precision

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                self._update(weight, self.state[weight], group)
            group["number"] += 1

    def _update(self, weight: Tensor, state: dict[str, Tensor], group: dict[str, Any]) -> None:
        assert weight.grad is not None
        G, number = in_blocks(weight.grad), group["number"]  # [blocks, outputs, inputs]
        if not state:
            Q = torch.eye(G.size(2), device=G.device).repeat(len(G), 1, 1)
            state.update(axes=Q, covariance=torch.zeros_like(Q), step=G.new_zeros(()))
            state.update(exp_avg=G.new_zeros(G.shape), exp_avg_sq=G.new_zeros(G.shape))
        Q, covariance, mean = state["axes"], state["covariance"], state["exp_avg"]
        if number < AXES_EVERY or number % COVARIANCE_EVERY == 0:
            covariance.baddbmm_(G.mT, G, beta=COVARIANCE_DECAY)
        every = GPU_AXES_EVERY if G.is_cuda and number > GPU_AXES_FROM else AXES_EVERY
        if number in (1, 2, 4, 8) or number % every == 0:
            unrotated = mean @ Q.mT
            Q.copy_(torch.linalg.qr(covariance @ Q).Q)  # one step of power iteration
            torch.bmm(unrotated, Q, out=mean)

        # Rotate the gradient, let Adam turn it into an update, and rotate that back.
        update, (beta1, beta2) = G.new_zeros(G.shape), group["betas"]
        with mixed_precision(G.device, self.precision):
            adamw(
                [update], [(G @ Q).to(G.dtype)], [mean], [state["exp_avg_sq"]], [], [state["step"]],
                lr=group["lr"], beta1=beta1, beta2=beta2, eps=group["eps"], weight_decay=0,
                fused=True, found_inf=self.found_inf, amsgrad=False, maximize=False,
            )  # fmt: skip
            in_blocks(weight).add_(update @ Q.mT)


def in_blocks(matrix: Tensor) -> Tensor:
    """A view of the columns in equal blocks, as near to AXES_SIZE wide as their number allows."""
    columns = matrix.size(1)
    counts = [count for count in range(1, 1 + -(-2 * columns // AXES_SIZE)) if columns % count == 0]
    count = min(counts, key=lambda count: abs(columns // count - AXES_SIZE))
    return matrix.unflatten(1, (count, -1)).transpose(0, 1)
