"""Between a torch network and the NumPy weights of a model folder."""

import numpy as np
import torch

from nmt_gru.folder import Model
from nmt_gru.model.seq2seq import Seq2Seq


def network_of(model: Model) -> Seq2Seq:
    try:
        with torch.random.fork_rng(devices=()):  # building draws weights; leave the user's seed be
            network = Seq2Seq(model.config, len(model.tokenizer))
        weights = {name: torch.tensor(weight).float() for name, weight in model.weights.items()}
        network.load_state_dict(weights, assign=True)
    except RuntimeError:
        raise model.misfit() from None
    return network.eval()


def weights_of(network: Seq2Seq) -> dict[str, np.ndarray]:
    return {name: weight.cpu().numpy() for name, weight in network.state_dict().items()}
