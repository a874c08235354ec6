"""The network as beam search sees it: start, step, reorder. NumPy arrays go in and come out."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from nmt_gru.model.batch import Tokens, pad
from nmt_gru.model.freezing import laid_out
from nmt_gru.model.seq2seq import Seq2Seq
from nmt_gru.text.tokenizer import PAD

ROUND_PIECES = 128  # so that few products have a new shape


class Stepper:
    """Decodes B sentences, with K beams each. It owns its state, so the model can be shared.

    `masks` [rules, V] holds 0 where a rule allows a token, and -inf where it does not; rule 0 is
    the usual one. With a `shortlist` [B, n], each sentence's softmax runs over its row alone.
    A row begins with the reserved tokens, in order, and is padded with PAD.
    """

    @torch.inference_mode()
    def __init__(
        self,
        model: Seq2Seq,
        sources: Sequence[Tokens],
        masks: np.ndarray,
        shortlist: np.ndarray | None = None,
    ) -> None:
        self.model, self.dtype = model, (model.G_r.product or model.G_l).dtype
        self.masks = self.tensor(masks)
        self.memory, states = model.encode(*map(self.tensor, pad(sources)))
        self.states = [state[None] for state in states]  # [K, B, S], with one beam at first
        self.places: Tensor | None = None
        pieces = self.tensor(np.arange(masks.shape[1]) if shortlist is None else shortlist)
        # Each sentence's columns of the softmax [B, n], and what the usual rule says of them.
        self.columns = pieces.expand(len(sources), -1)
        self.usual = self.masks[0, pieces].expand(len(sources), -1)
        if shortlist is None:
            self.logits = laid_out(model.G_l, model.output_bias, self.dtype)
        else:
            self.unite_lists()

    def unite_lists(self) -> None:
        """One product runs over the pieces of all lists, and each sentence then takes its own."""
        wanted = torch.zeros_like(self.model.output_bias, dtype=torch.bool)
        wanted[self.columns] = True
        union = wanted.nonzero()[:, 0]
        self.places, self.united = (wanted.cumsum(0) - 1)[self.columns], len(self.columns)
        union = torch.cat((union, union.new_full([-len(union) % ROUND_PIECES], PAD)))
        bias = self.model.output_bias[union].masked_fill_(union == PAD, -torch.inf)
        self.logits = laid_out(embedding(union, self.model.G_l), bias, self.dtype)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.model.device)

    def log_probs(self, x: Tensor) -> Tensor:
        """[B, K, n], from G_r o [B, K, E]."""
        logits = self.logits(x)
        if self.places is not None:
            logits = logits.gather(2, self.places[:, None].expand(-1, x.size(1), -1))
        return torch.log_softmax(logits, -1)

    @torch.inference_mode()
    def step(
        self, tokens: np.ndarray, rules: np.ndarray, watched: np.ndarray, k: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Read `tokens` [B, K]. Return the log-probabilities [B, K, W] of the `watched` tokens,
        and the log-probabilities and ids [B, K, k] of the best that each beam's rule allows."""
        previous = self.tensor(tokens.T)
        o, self.states, self.alpha = self.model.decode(previous, self.memory, self.states, True)
        log_probs = self.log_probs(self.model.project(o).transpose(0, 1).contiguous())
        seen = log_probs.index_select(2, self.tensor(watched))  # their ids are their columns
        if rules.any():
            b, beam = map(self.tensor, rules.nonzero())
            rule = self.tensor(rules[rules > 0])[:, None]
            unusual = log_probs[b, beam] + self.masks[rule, self.columns[b]]
        log_probs += self.usual[:, None]
        if rules.any():
            log_probs[b, beam] = unusual
        scores, columns = log_probs.topk(min(k, log_probs.size(-1)))
        ids = self.columns.gather(1, columns.flatten(1)).view_as(columns)
        return seen.cpu().numpy(), scores.cpu().numpy(), ids.cpu().numpy()

    def attention(self) -> np.ndarray:
        """The last step's attention [B, K, S], the mean of the heads. S is 0 if there is none."""
        if self.alpha is None:
            return np.zeros((*self.states[0].shape[1::-1], 0), np.float32)
        return self.alpha.mean(1).cpu().numpy()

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
            moved = np.flatnonzero(sentences != np.arange(len(sentences)))
            gaps, movers = self.tensor(moved), self.tensor(sentences[moved])

            def keep(part: Tensor) -> Tensor:
                if part.stride(0):  # else all sentences share one row
                    part[gaps] = part[movers]
                return part[: len(sentences)]

            self.memory = tuple(map(keep, self.memory))
            self.places = None if self.places is None else keep(self.places)
            self.columns, self.usual = keep(self.columns), keep(self.usual)
            if self.places is not None and 0 < 4 * len(sentences) <= self.united:
                self.unite_lists()  # the few that are left need far fewer pieces
