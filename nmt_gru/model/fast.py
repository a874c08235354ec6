"""Faster twins of the network's parts, for training. `speed_up` swaps them in.

Each has the weights, the signature and the result of the part that it replaces. Only dropout
draws other masks.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from nmt_gru.model.fast_scan import scan
from nmt_gru.model.precision import as_rows, product_dtype
from nmt_gru.model.private import fused_gru, has_fused_gru
from nmt_gru.model.seq2seq import Attention, Layer, Seq2Seq, gru_torch, permuted


def speed_up(network: Seq2Seq) -> Seq2Seq:
    """In place."""
    twins = (FastSeq2Seq, FastLayer, FastLinear, FastAttention, FastDropout)
    by_plain_class = {twin.__base__: twin for twin in twins}
    for module in network.modules():
        module.__class__ = by_plain_class.get(type(module), type(module))
    return network


class FastSeq2Seq(Seq2Seq):
    def embed(self, tokens: Tensor, table: Tensor) -> Tensor:
        """Most tokens of a batch are repeats. The result carries a table of the distinct ones,
        so that a first layer can multiply each by W once. Repeats share their dropout too."""
        if not tokens.is_cpu:  # to count the distinct tokens, the host would wait for the GPU
            return super().embed(tokens, table)
        distinct, indices = torch.unique(tokens, return_inverse=True)
        # A tied table gets a dense gradient as G_l, to which these few rows are then added.
        rows = embedding(distinct, table, sparse=self.config.tied_embeddings)
        rows = self.dropout(rows * self.config.embedding_scale)
        e = _look_up(rows, indices)
        vars(e)["token_table"] = rows, indices
        return e


def _look_up(rows: Tensor, indices: Tensor) -> Tensor:
    return rows.index_select(0, indices.flatten()).unflatten(0, indices.shape)


class FastLayer(Layer):
    def forward(
        self, x: Tensor, state: Tensor, c: Tensor | None = None, order: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        if len(x) == 1:  # a step of the search gains nothing from any of this
            return super().forward(x, state, c, order)
        if self.cell is gru_torch and has_fused_gru():
            states = self._fused(permuted(x, order), state, c)
        else:
            if token_table := getattr(x, "token_table", None):
                rows, indices = token_table
                Wx = _look_up(self.W(rows), permuted(indices, order))
            else:
                Wx = self.W(permuted(x, order))
            states = scan(self.cell, Wx if c is None else Wx + self.C(c), state, self.U)
        h = states if states.size(-1) == self.size else states[..., : self.size]
        return permuted(h, order), states[-1]

    def _fused(self, x: Tensor, h: Tensor, c: Tensor | None) -> Tensor:
        W: Tensor = self.W.weight
        if c is not None:  # cuDNN takes no third term, but W x + C c = [W C] [x; c]
            x = torch.cat((x, c.expand(len(x), -1, -1)), -1)
            W = torch.cat((W, self.C.weight), 1)
        return fused_gru(x, h, [W, self.U[0].weight, self.W.bias, self.U[0].bias])


class FastLinear(nn.Linear):
    """Under autocast it multiplies in bf16, and answers in the type of its input."""

    def forward(self, x: Tensor) -> Tensor:
        if (dtype := product_dtype(x)) == x.dtype:
            return super().forward(x)
        y = super().forward(as_rows(x, dtype))
        return y[: x.shape[:-1].numel()].unflatten(0, x.shape[:-1]).to(x.dtype)


class FastAttention(Attention):
    def attend(self, q: Tensor, k: Tensor, v: Tensor, padding: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(q.device.type, enabled=False):  # too small to gain from bf16
            return super().attend(q, k, v, padding)


class FastDropout(nn.Dropout):
    """It spends one random byte on each unit, where torch draws a whole float.

    That saves only a fiftieth of a step. But a seed's masks follow from it, so a run that was
    saved earlier needs it to go on exactly.
    """

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.p == 0 or not x.is_cpu:
            return super().forward(x)
        words = torch.empty((x.numel() + 7) // 8, dtype=torch.int64).random_(-(2**63), None)
        dropped = round(self.p * 256)
        keep = words.view(torch.uint8)[: x.numel()].view(x.shape).ge_(dropped)
        return x * keep.to(x.dtype).mul_(256 / (256 - dropped))
