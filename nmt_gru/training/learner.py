"""One step of training: the forward pass, the backward pass and the update."""

from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn

from nmt_gru.config import TrainConfig
from nmt_gru.model import fast_loss
from nmt_gru.model.batch import Batch, make_batch
from nmt_gru.model.fast import speed_up
from nmt_gru.model.initialize import SLOW_PACE, slow_weights
from nmt_gru.model.precision import mixed_precision, tensor_cores
from nmt_gru.model.seq2seq import Seq2Seq
from nmt_gru.tensors import Arrays
from nmt_gru.training.feed import Update
from nmt_gru.training.optimizers import Optimizer
from nmt_gru.training.parallel import in_parallel
from nmt_gru.training.ranks import Ranks
from nmt_gru.training.sampling import Sample


class Objective(nn.Module):
    """The network with its loss, so that DDP sees every use of a weight in one forward pass."""

    def __init__(self, network: Seq2Seq, smoothing: float) -> None:
        super().__init__()
        self.network = network
        self.smoothing = smoothing

    def forward(self, batch: Batch, sample: Sample | None = None) -> tuple[Tensor, Tensor]:
        """The smoothed loss and the plain negative log-likelihood, each summed over tokens."""
        network = self.network
        x = network(batch.source, batch.lengths, batch.previous, batch.positions)
        weight, labels = network.G_l, batch.labels
        bias: Tensor = network.output_bias
        if sample is None:
            importance = torch.ones_like(bias)
        else:  # the softmax runs over a sample of the vocabulary, which holds every label
            pieces, importance = (part.to(x.device, non_blocking=True) for part in sample)
            labels = torch.searchsorted(pieces, labels)
            weight, bias = weight.index_select(0, pieces), bias[pieces]
        return fast_loss.cross_entropy(x, weight, bias, importance, labels, self.smoothing)


class Learner:
    def __init__(self, network: Seq2Seq, config: TrainConfig, ranks: Ranks) -> None:
        self.config, self.ranks = config, ranks
        self.network = speed_up(network).to(ranks.device)
        self.optimizer = Optimizer(network, config, ranks)
        self.failures = torch.zeros((), device=ranks.device)  # steps skipped in a row
        # The weights that the run began with, if it is held near them.
        self.anchors = {
            n: w.detach().clone() for n, w in network.named_parameters() if config.anchor
        }
        self.objective: nn.Module = Objective(network, config.label_smoothing)
        if ranks.size > 1:
            self.objective = in_parallel(self.objective, ranks)
            # DDP rearranges its buckets after one pass, which changes the order of its sums.
            # Get that over with, so that a resumed run adds in the same order as an unbroken one.
            self.objective(make_batch([[]], [[]]).to(ranks.device))[0].backward()

    def compute_gradients(self, update: Update) -> Tensor:
        """Leave the whole batch's gradient on every rank. Return this rank's summed loss."""
        self.network.zero_grad()
        # DDP averages over ranks, and the loss must be a mean over all their tokens.
        scale = 0 if update.idle else self.ranks.size / update.tokens
        total = torch.zeros((), device=self.ranks.device)
        for part in update.parts:
            wait = self.ranks.size > 1 and part is not update.parts[-1]
            with self.objective.no_sync() if wait else nullcontext():  # type: ignore[operator]
                with mixed_precision(self.ranks.device, self.config.precision):
                    loss, nll = self.objective(part.to(self.ranks.device), update.sample)
                (loss * scale).backward()
            total += nll * (not update.idle)
        return total

    def step(self, update: Update, number: int, rate: float, dropout: float) -> Tensor:
        """Returns [this rank's summed loss, 1], or [0, 0] if the gradient was not finite."""
        # Dropout's random state follows from the step, so there is none to save.
        seed = np.random.SeedSequence([self.config.seed, number, self.ranks.rank])
        torch.manual_seed(int(seed.generate_state(1)[0]))
        for module in self.network.train().modules():
            if isinstance(module, nn.Dropout):
                module.p = dropout
        with tensor_cores(self.config.precision):
            loss = self.compute_gradients(update)
        # The update gates of a cho encoder learn at a tenth of the rate: see `slow_weights`.
        slow = [(weight, weight.clone()) for weight in slow_weights(self.network)]
        taken = self.optimizer.step(number, rate)  # ranks share the gradient: all skip, or none
        for weight, before in slow:
            weight.lerp_(before, 1 - SLOW_PACE)
        if self.config.anchor and self.config.learning_rate:
            # Pull the weights towards their starting values, in proportion to the learning rate.
            pull = taken * self.config.anchor * rate / self.config.learning_rate
            for name, weight in self.network.named_parameters():
                weight.data.lerp_(self.anchors[name], pull)
        self.failures.add_(1).mul_(1 - taken)
        return torch.stack((torch.where(taken > 0, loss, 0), taken))

    def state(self) -> Arrays:
        """Every rank must call this."""
        groups = {"weights": self.network.state_dict(), "optimizer": self.optimizer.state()}
        tensors = {"failures": self.failures}
        for group, members in (groups | {"anchors": self.anchors}).items():
            tensors |= {f"{group}/{name}": tensor for name, tensor in members.items()}
        return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}

    def load_state(self, arrays: Arrays) -> None:
        groups: dict[str, dict[str, Tensor]] = {"optimizer": {}}
        for key, array in arrays.items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = torch.tensor(array, device=self.ranks.device)
        self.network.load_state_dict(groups["weights"])
        self.optimizer.load_state(groups["optimizer"])
        if self.config.anchor:  # if it was set on a resume, it holds the weights as they are now
            self.anchors = groups.get("anchors", groups["weights"])
        self.failures = groups["failures"][""]
