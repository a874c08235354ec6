"""Turning gradients into updates: clipping, Muon, AdamW and the paper's Adadelta.

A step whose gradient is not finite must change nothing. Asking whether it is would make the host
wait for the GPU, so the answer stays a tensor, `taken` (1 or 0), which scales every change.
"""

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from nmt_gru.config import TrainConfig
from nmt_gru.model.hardware import has_bf16
from nmt_gru.model.seq2seq import Seq2Seq

BETAS = 0.9, 0.98  # AdamW
MOMENTUM = 0.9  # Muon
RHO, EPSILON = 0.95, 1e-6  # Adadelta, as in the paper


class Optimizer:
    """`state` holds all that a resumed run needs, as named tensors."""

    def __init__(self, network: Seq2Seq, config: TrainConfig) -> None:
        self.config = config
        self.weights = dict(network.named_parameters())
        self.state: dict[str, Tensor] = {}
        bf16 = config.precision != "fp32" and has_bf16(network.device)
        self.dtype = torch.bfloat16 if bf16 else torch.float32

    def slot(self, kind: str, name: str) -> Tensor:
        key = f"{kind}/{name}"
        if key not in self.state:
            weight = self.weights[name]
            self.state[key] = weight.new_zeros(() if kind == "steps" else weight.shape)
        return self.state[key]

    @torch.no_grad()
    def step(self, rate: float) -> Tensor:
        """Update the weights, and return whether that was possible."""
        grads = {name: w.grad for name, w in self.weights.items() if w.grad is not None}
        norm = torch.nn.utils.get_total_norm(grads.values())
        taken = norm.isfinite().float()
        scale = (self.config.clip_norm / norm).clamp(max=1) if self.config.clip_norm else taken
        for name, grad in grads.items():
            weight = self.weights[name]
            grad.mul_(scale).nan_to_num_(0, 0, 0)
            if self.config.weight_decay and weight.dim() == 2:
                weight.mul_(1 - rate * self.config.weight_decay * taken)
            if self.config.optimizer == "adadelta":
                self.adadelta(name, grad, rate, taken)
            elif self.config.optimizer == "muon" and weight.dim() == 2 and "embeddings" not in name:
                self.muon(name, grad, rate, taken)
            else:
                self.adam(name, grad, rate, taken)
        return taken

    def adam(self, name: str, grad: Tensor, rate: float, taken: Tensor) -> None:
        adamw(
            [self.weights[name]],
            [grad],
            [self.slot("mean", name)],
            [self.slot("square", name)],
            [],
            [self.slot("steps", name)],
            fused=True,
            found_inf=1 - taken,
            amsgrad=False,
            beta1=BETAS[0],
            beta2=BETAS[1],
            lr=rate,
            weight_decay=0,
            eps=1e-8,
            maximize=False,
        )

    def muon(self, name: str, grad: Tensor, rate: float, taken: Tensor) -> None:
        """Nesterov momentum, orthogonalised (Jordan et al. 2024), and sized like Adam's updates."""
        momentum = self.slot("momentum", name).lerp_(grad, (1 - MOMENTUM) * taken)
        update = orthogonalize(grad.lerp_(momentum, MOMENTUM).to(self.dtype))
        size = 0.2 * max(grad.shape) ** 0.5
        self.weights[name].addcmul_(grad.copy_(update), taken, value=-rate * size)

    def adadelta(self, name: str, grad: Tensor, rate: float, taken: Tensor) -> None:
        """Zeiler 2012."""
        square = self.slot("square", name).lerp_(grad.square(), (1 - RHO) * taken)
        moved = self.slot("moved", name)
        update = (moved + EPSILON).div_(square + EPSILON).sqrt_().mul_(grad)
        moved.lerp_(update.square(), (1 - RHO) * taken)
        self.weights[name].addcmul_(update, taken, value=-rate)


def orthogonalize(matrix: Tensor) -> Tensor:
    """Push every singular value towards 1, by five Newton-Schulz steps."""
    tall = matrix.size(0) > matrix.size(1)
    X = matrix.T if tall else matrix
    X = X / (X.float().norm() + 1e-12)
    for _ in range(5):
        A = X @ X.T
        X = torch.addmm(X, torch.addmm(A, A, A, beta=-4.775, alpha=2.0315), X, beta=3.4445)
    return X.T if tall else X
