"""The network as beam search sees it: start, step, reorder. NumPy arrays go in and come out."""

from collections.abc import Sequence

import numpy as np
import torch

from nmt_gru.model.batch import Tokens, pad
from nmt_gru.model.seq2seq import Seq2Seq


class Stepper:
    """Decodes B sentences, with K beams each. It owns its state, so the model can be shared."""

    @torch.inference_mode()
    def __init__(self, model: Seq2Seq, sources: Sequence[Tokens], masks: np.ndarray) -> None:
        """`masks` [rules, V] holds 0 where a rule allows a token, and -inf where it does not."""
        self.model = model
        self.masks = self.tensor(masks)
        self.memory, states = model.encode(*map(self.tensor, pad(sources)))
        self.states = [state[None] for state in states]  # [K, B, S], with one beam at first

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.model.device)

    @torch.inference_mode()
    def step(self, tokens: np.ndarray, rules: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Read `tokens` [B, K]. Return the log-probabilities and ids [B, K, k] of the k best next
        tokens that each beam's rule [B, K] allows."""
        o, self.states = self.model.decode(self.tensor(tokens.T), self.memory, self.states, True)
        log_probs = self.model.log_probs(self.model.project(o))  # [K, B, V]
        log_probs += torch.nn.functional.embedding(self.tensor(rules.T), self.masks)
        scores, ids = log_probs.topk(min(k, log_probs.size(-1)))
        return scores.cpu().numpy().swapaxes(0, 1), ids.cpu().numpy().swapaxes(0, 1)

    @torch.inference_mode()
    def reorder(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        """Keep `sentences` [B'], whose new beams go on from the old ones `parents` [B', K']."""
        B = self.states[0].size(1)
        rows = self.tensor((parents.T * B + sentences).ravel())
        self.states = [
            state.flatten(0, 1).index_select(0, rows).unflatten(0, parents.T.shape)
            for state in self.states
        ]
        if len(sentences) < B:
            kept = self.tensor(sentences)
            self.memory = tuple(part.index_select(0, kept) for part in self.memory)
