"""The torch network as a backend: any cell, on any device, in fp32, over the whole vocabulary."""

import os
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nmt_gru.backends.interface import Step
from nmt_gru.model.batch import make_batch, pad
from nmt_gru.model.seq2seq import Seq2Seq
from nmt_gru.text.tokenizer import Tokens

SCORED_AT_ONCE = 512  # tokens whose V log-probabilities are held at one time

if hasattr(os, "register_at_fork"):
    # A forked child lacks OpenMP's threads, and would wait for them for ever.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class TorchBackend:
    is_exact = True
    workers = 1  # torch shares each product among the cores itself
    batch_beams = 320

    def __init__(self, network: Seq2Seq) -> None:
        self.network, self.device = network, network.G_l.device

    def start(self, sources: Sequence[Tokens], masks: np.ndarray) -> "TorchBeams":
        return TorchBeams(self.network, sources, masks)

    @torch.inference_mode()
    def score(self, sources: Sequence[Tokens], targets: Sequence[Tokens]) -> list[float]:
        *inputs, labels = batch = make_batch(sources, targets).to(self.device)
        projected = self.network(*inputs)
        chunks = zip(projected.split(SCORED_AT_ONCE), labels.split(SCORED_AT_ONCE), strict=True)
        scores = torch.cat([self.network.log_probs(x).gather(1, y[:, None]) for x, y in chunks])
        sentence = batch.positions.cpu().numpy() % len(sources)
        return np.bincount(sentence, scores.cpu().numpy().ravel()).tolist()

    @torch.inference_mode()
    def align(self, sources: Sequence[Tokens], targets: Sequence[Tokens]) -> list[np.ndarray]:
        batch = make_batch(sources, targets).to(self.device)
        start = self.network.encode(batch.source, batch.lengths)
        alpha = self.network.decode(batch.previous, *start).alpha
        assert alpha is not None
        pairs = zip(alpha.mean(1).cpu().numpy(), sources, targets, strict=True)
        return [weights[: len(target), : len(source)] for weights, source, target in pairs]

    @torch.inference_mode()
    def embed(self, sources: Sequence[Tokens]) -> list[np.ndarray]:
        network, batch = self.network, make_batch(sources, sources).to(self.device)
        read = network.encoder(network.embed(batch.source, network.embeddings[0]), batch.lengths)
        return list(torch.tanh(network.decoder.V(read.final)).cpu().numpy())


class TorchBeams:
    """The network sees each of the B * K beams as a sentence of its own."""

    @torch.inference_mode()
    def __init__(self, network: Seq2Seq, sources: Sequence[Tokens], masks: np.ndarray) -> None:
        self.network, self.shape = network, (len(sources), 1)
        self.masks = self.tensor(masks)
        self.memory, self.states = network.encode(*map(self.tensor, pad(sources)))

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.network.G_l.device)

    @torch.inference_mode()
    def step(self, tokens: np.ndarray, rules: np.ndarray, watched: np.ndarray, k: int) -> Step:
        previous = self.tensor(tokens).view(1, -1)  # one step of time
        o, self.states, alpha = self.network.decode(previous, self.memory, self.states)
        log_probs = self.network.log_probs(self.network.project(o[0]))  # [B * K, V]
        allowed = log_probs + self.masks[self.tensor(rules.ravel()).long()]
        best, always = allowed.topk(min(k, log_probs.size(1))), self.tensor(watched)
        found = (
            torch.cat((log_probs[:, always], best.values), 1),
            torch.cat((always.expand(tokens.size, -1), best.indices), 1),
            o.new_zeros(tokens.size, 0) if alpha is None else alpha.mean(1)[:, 0],
        )
        return Step(*(x.unflatten(0, self.shape).cpu().numpy() for x in found))

    @torch.inference_mode()
    def reorder(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        rows = self.tensor((sentences[:, None] * self.shape[1] + parents.clip(0)).ravel())
        self.states = [state[rows] for state in self.states]
        if parents.shape != self.shape:  # otherwise each row keeps its sentence, and so its memory
            self.memory = tuple(part[rows] for part in self.memory)
        self.shape = len(parents), parents.shape[1]
