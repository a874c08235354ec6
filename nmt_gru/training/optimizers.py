"""From gradients to new weights: clipping, weight decay, and SOAP, AdamW or the paper's Adadelta.

A step whose gradient is not finite must change nothing. Asking whether it is would make the host
wait for the GPU, so the answer stays a tensor, `taken` (1 or 0), which scales every change.
"""

import torch
from torch import Tensor, nn

from nmt_gru.config import TrainConfig
from nmt_gru.training.parallel import weight_exchange
from nmt_gru.training.ranks import Ranks
from nmt_gru.training.soap import SOAP

# SOAP serves small batches, where a low beta1 and a high beta2 work best.
BETAS = {"adamw": (0.9, 0.98), "soap": (0.8, 0.99)}
EPSILON = 1e-10
ADAMW_FACTOR = 2.0  # under SOAP, AdamW updates embeddings and vectors at this times the rate
# What a save calls each part of torch's state, for Adam and SOAP and then for Adadelta.
ADAM_NAMES = {"exp_avg": "mean", "exp_avg_sq": "square", "step": "steps"}
ADADELTA_NAMES = {"square_avg": "square", "acc_delta": "moved", "step": "steps"}


class Optimizer:
    def __init__(self, network: nn.Module, config: TrainConfig, ranks: Ranks) -> None:
        self.config, self.ranks = config, ranks
        self.weights = dict(network.named_parameters())
        # SOAP takes a fifth of a small step, so each matrix is updated by one rank, its owner.
        self.owners: dict[str, int] = {}
        loads = [0] * ranks.size
        for name, weight in sorted(self.weights.items(), key=lambda item: -item[1].numel()):
            if config.optimizer == "soap" and weight.dim() == 2 and "embeddings" not in name:
                self.owners[name] = loads.index(min(loads))
                loads[self.owners[name]] += weight.numel()
        owned = [(self.weights[name].data, owner) for name, owner in self.owners.items()]
        self.exchange_weights = weight_exchange(owned, ranks)

        mine = [self.weights[name] for name, owner in self.owners.items() if owner == ranks.rank]
        rest = [weight for name, weight in self.weights.items() if name not in self.owners]
        self.parts: list[torch.optim.Optimizer] = []
        self.names = ADADELTA_NAMES if config.optimizer == "adadelta" else ADAM_NAMES
        if config.optimizer == "adadelta":
            self.parts.append(torch.optim.Adadelta(rest, rho=0.95, eps=1e-6))  # as in the paper
        elif rest:
            betas = BETAS[config.optimizer]
            self.parts.append(torch.optim.AdamW(rest, 0, betas, EPSILON, 0, fused=True))
        if mine:
            self.parts.append(SOAP(mine, 0, BETAS["soap"], EPSILON, config.precision))

    @torch.no_grad()
    def step(self, number: int, rate: float) -> Tensor:
        """Update the weights, and return whether that was possible. `number` counts from 0."""
        config = self.config
        norm = nn.utils.get_total_norm(w.grad for w in self.weights.values() if w.grad is not None)
        taken = norm.isfinite().float()
        scale = (config.clip_norm / norm).clamp(max=1) if config.clip_norm else taken
        shrink = 1 - rate * config.weight_decay * taken
        for part in self.parts:
            (group,) = part.param_groups
            for weight in group["params"]:
                weight.grad.mul_(scale).nan_to_num_(0, 0, 0)
                if config.weight_decay and weight.dim() == 2:
                    weight.mul_(shrink)
            faster = config.optimizer == "soap" and not isinstance(part, SOAP)
            group.update(lr=rate * ADAMW_FACTOR if faster else rate, number=number)
            vars(part)["found_inf"] = 1 - taken
            if config.optimizer != "adadelta" or taken:  # torch's Adadelta cannot skip by itself
                part.step()
        self.exchange_weights()
        return taken

    def state(self) -> dict[str, Tensor]:
        """All that a resumed run needs, as KIND/WEIGHT. Every rank must call this."""
        common: dict[str, Tensor] = {}
        owned: dict[str, Tensor] = {}
        for part in self.parts:
            for name, weight in self.weights.items():
                for kind, tensor in part.state.get(weight, {}).items():
                    key = f"{self.names.get(kind, kind)}/{name}"
                    (owned if name in self.owners else common)[key] = tensor.cpu()
        return common | {key: t for part in self.ranks.gather(owned) for key, t in part.items()}

    def load_state(self, tensors: dict[str, Tensor]) -> None:
        kinds = {saved: kind for kind, saved in self.names.items()}
        parts = {id(w): part for part in self.parts for w in part.param_groups[0]["params"]}
        for key, tensor in tensors.items():
            kind, _, name = key.partition("/")
            if part := parts.get(id(self.weights[name])):
                state = part.state[self.weights[name]]
                state[kinds.get(kind, kind)] = tensor
                if self.config.optimizer == "adadelta":  # which counts its steps on the CPU
                    state["step"] = state.get("step", torch.zeros(())).cpu()
