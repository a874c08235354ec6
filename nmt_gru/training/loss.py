"""The loss of a batch: cross-entropy with label smoothing, perhaps over a sample of the pieces."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from nmt_gru.model import fast_loss
from nmt_gru.model.batch import Batch
from nmt_gru.model.seq2seq import Seq2Seq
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
        x = network(batch.source, batch.lengths, batch.previous, batch.kept)
        weight, labels = network.G_l, batch.labels
        bias: Tensor = network.output_bias
        if sample is None:
            importance = torch.ones_like(bias)
        else:
            pieces, importance = (part.to(x.device, non_blocking=True) for part in sample)
            labels = torch.searchsorted(pieces, labels)
            weight, bias = weight.index_select(0, pieces), bias[pieces]
        return fast_loss.cross_entropy(x, weight, bias, importance, labels, self.smoothing)


def cross_entropy(
    x: Tensor, weight: Tensor, bias: Tensor, importance: Tensor, labels: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    """The smoothed loss and the plain one, for x [N, E]. Training runs its twin in `fast_loss`.

    Each row of `weight` counts as `importance` pieces, in the softmax and in the smoothing.
    """
    log_probs = torch.log_softmax(linear(x, weight, bias + importance.log()), -1)
    nll = -log_probs.gather(1, labels[:, None]).sum()
    uniform = -(log_probs @ (importance / importance.sum())).sum()
    return (1 - smoothing) * nll + smoothing * uniform, nll
