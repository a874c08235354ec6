"""Turning gradients into updates: clipping, then SOAP, AdamW or the paper's Adadelta.

A step whose gradient is not finite must change nothing. Asking whether it is would make the host
wait for the GPU, so the answer stays a tensor, `taken` (1 or 0), which scales every change.
"""

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from nmt_gru.config import TrainConfig
from nmt_gru.model.hardware import mixed_precision
from nmt_gru.model.seq2seq import Seq2Seq
from nmt_gru.training.parallel import weight_exchange
from nmt_gru.training.ranks import Ranks

# SOAP serves small batches, where a short memory of the mean and a long one of the square pay.
BETAS = {"adamw": (0.9, 0.98), "soap": (0.8, 0.99)}
RHO, EPSILON = 0.95, 1e-6  # Adadelta's, as in the paper
# SOAP's axes move slowly once the first steps are over, so they are seldom worked out.
COVARIANCE_DECAY, COVARIANCE_EVERY, AXES_EVERY = 0.95, 2, 16
# Each time makes the host wait for a GPU, which therefore skips some once a run is under way.
GPU_AXES_EVERY, GPU_AXES_FROM = 64, 512
AXES_SIZE = 256  # a wider input is rotated in blocks, which is nearly as good and far cheaper
TABLE_RATE = 2.0  # under SOAP, for embeddings and vectors, which get no help from it


class Optimizer:
    """`state` holds all that a resumed run needs, as named tensors."""

    def __init__(self, network: Seq2Seq, config: TrainConfig, ranks: Ranks) -> None:
        self.config, self.ranks = config, ranks
        self.weights = dict(network.named_parameters())
        self.state: dict[str, Tensor] = {}
        # SOAP takes a fifth of a small step, so the ranks share its matrices out.
        self.owners: dict[str, int] = {}
        loads = [0] * ranks.size
        for name, weight in sorted(self.weights.items(), key=lambda item: -item[1].numel()):
            if config.optimizer == "soap" and weight.dim() == 2 and "embeddings" not in name:
                self.owners[name] = loads.index(min(loads))
                loads[self.owners[name]] += weight.numel()
        owned = [(self.weights[name].data, owner) for name, owner in self.owners.items()]
        self.exchange_weights = weight_exchange(owned, ranks)

    def pool_state(self) -> None:
        """Bring every rank's `state` up to date, for a save. All ranks must call this."""
        mine = []
        for key, tensor in self.state.items():
            kind, _, name = key.partition("/")
            if self.owners.get(name) == self.ranks.rank:
                mine.append((kind, name, tuple(tensor.shape)))
        slots = (slot for theirs in self.ranks.gather(mine) for slot in theirs)
        self.ranks.copy_from_owners(
            (self.slot(kind, name, shape), self.owners[name]) for kind, name, shape in slots
        )

    def slot(self, kind: str, name: str, shape: tuple[int, ...] | None = None) -> Tensor:
        key = f"{kind}/{name}"
        if key not in self.state:
            weight = self.weights[name]
            self.state[key] = weight.new_zeros(weight.shape if shape is None else shape)
        return self.state[key]

    @torch.no_grad()
    def step(self, number: int, rate: float) -> Tensor:
        """Update the weights, and return whether that was possible. `number` counts from 0."""
        grads = {name: w.grad for name, w in self.weights.items() if w.grad is not None}
        norm = torch.nn.utils.get_total_norm(grads.values())
        taken = norm.isfinite().float()
        scale = (self.config.clip_norm / norm).clamp(max=1) if self.config.clip_norm else taken
        skipped, shrink = 1 - taken, 1 - rate * self.config.weight_decay * taken
        for name, grad in grads.items():
            if self.owners.get(name, self.ranks.rank) != self.ranks.rank:
                continue
            weight = self.weights[name]
            grad.mul_(scale).nan_to_num_(0, 0, 0)
            if self.config.weight_decay and weight.dim() == 2:
                weight.mul_(shrink)
            if self.config.optimizer == "adadelta":
                self.adadelta(name, grad, rate, taken)
            elif self.config.optimizer == "adamw":
                self.adam(name, weight, grad, rate, skipped)
            elif name in self.owners:
                self.soap(name, grad, rate, skipped, number)
            else:
                self.adam(name, weight, grad, rate * TABLE_RATE, skipped)
        self.exchange_weights()
        return taken

    def adam(self, name: str, moved: Tensor, grad: Tensor, rate: float, skipped: Tensor) -> None:
        """Add Adam's update to `moved`."""
        beta1, beta2 = BETAS[self.config.optimizer]
        adamw(
            [moved],
            [grad],
            [self.slot("mean", name, grad.shape)],
            [self.slot("square", name, grad.shape)],
            [],
            [self.slot("steps", name, ())],
            fused=True,
            found_inf=skipped,
            amsgrad=False,
            beta1=beta1,
            beta2=beta2,
            lr=rate,
            weight_decay=0,
            eps=1e-10,
            maximize=False,
        )

    def soap(self, name: str, G: Tensor, rate: float, skipped: Tensor, number: int) -> None:
        """Adam along the principal axes Q of the gradient's rows (Vyas et al. 2024).

        A layer's inputs are strongly correlated. Adam alone sizes its step for each input, and so
        moves almost only along the few largest axes. Rotating the outputs too gains nothing here.
        """
        G, weight = in_blocks(G), in_blocks(self.weights[name])  # [blocks, outputs, inputs]
        square = (len(G), G.size(2), G.size(2))
        covariance, Q = self.slot("covariance", name, square), self.slot("axes", name, square)
        if number == 0:
            Q.diagonal(0, 1, 2).fill_(1)
        if number < AXES_EVERY or number % COVARIANCE_EVERY == 0:
            covariance.baddbmm_(G.mT, G, beta=COVARIANCE_DECAY)
        every = GPU_AXES_EVERY if G.is_cuda and number > GPU_AXES_FROM else AXES_EVERY
        if number in (1, 2, 4, 8) or number % every == 0:
            mean = self.slot("mean", name, G.shape)
            unrotated = mean @ Q.mT
            Q.copy_(torch.linalg.qr(covariance @ Q).Q)  # one step of power iteration
            torch.bmm(unrotated, Q, out=mean)
        update = G.new_zeros(G.shape)
        with mixed_precision(G.device, self.config.precision):
            self.adam(name, update, (G @ Q).to(G.dtype), rate, skipped)
            weight.add_(update @ Q.mT)

    def adadelta(self, name: str, grad: Tensor, rate: float, taken: Tensor) -> None:
        """Zeiler 2012."""
        square = self.slot("square", name).lerp_(grad.square(), (1 - RHO) * taken)
        moved = self.slot("moved", name)
        update = (moved + EPSILON).div_(square + EPSILON).sqrt_().mul_(grad)
        moved.lerp_(update.square(), (1 - RHO) * taken)
        self.weights[name].addcmul_(update, taken, value=-rate)


def in_blocks(matrix: Tensor) -> Tensor:
    """A view of the columns in equal blocks, as near to AXES_SIZE wide as their number allows."""
    columns = matrix.size(1)
    counts = [count for count in range(1, 1 + -(-2 * columns // AXES_SIZE)) if columns % count == 0]
    count = min(counts, key=lambda count: abs(columns // count - AXES_SIZE))
    return matrix.unflatten(1, (count, -1)).transpose(0, 1)
