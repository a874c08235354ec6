"""The public `GRU` layer, for any sequence. The translator's own network is in seq2seq.py."""

from collections.abc import Sequence
from functools import partial
from typing import overload

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, linear
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

from nmt_gru.model.private import fused_gru, has_fused_gru
from nmt_gru.model.seq2seq import gru, gru_torch

Lengths = Tensor | Sequence[int]


class GRU(nn.Module):
    """A GRU with the published cell, which resets the state before the product.

    With `reset_after=True` it has the cell of `torch.nn.GRU`, and loads that module's state dict.
    Parameters are named, ordered (r, z, candidate) and initialised as there, and the other options
    mean what they do there. But it is batch-first by default.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bidirectional: bool = False,
        reset_after: bool = False,
        *,
        bias: bool = True,
        batch_first: bool = True,
        dropout: float = 0.0,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        if min(input_size, hidden_size, num_layers) < 1:
            raise ValueError("input_size, hidden_size and num_layers must be at least 1")
        if not 0 <= dropout <= 1:
            raise ValueError(f"dropout must be from 0 to 1, not {dropout}")
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.num_layers = num_layers
        self.bidirectional = bidirectional
        self.reset_after = reset_after
        self.bias = bias
        self.batch_first = batch_first
        self.dropout = dropout
        self._directions = ("", "_reverse") if bidirectional else ("",)
        biases = ("bias_ih", "bias_hh") if reset_after else ("bias_ih",)
        self._kinds = ("weight_ih", "weight_hh", *(biases if bias else ()))
        for layer in range(num_layers):
            width = hidden_size * len(self._directions) if layer else input_size
            columns = {"weight_ih": (width,), "weight_hh": (hidden_size,)}
            for direction in self._directions:
                for kind in self._kinds:
                    shape = (3 * hidden_size, *columns.get(kind, ()))
                    weight = nn.Parameter(torch.empty(shape, device=device, dtype=dtype))
                    self.register_parameter(f"{kind}_l{layer}{direction}", weight)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for weight in self.parameters():
            nn.init.uniform_(weight, -(self.hidden_size**-0.5), self.hidden_size**-0.5)

    def flatten_parameters(self) -> None:
        """Programs written for `nn.GRU` call this. Our weights need no flattening."""

    @overload
    def forward(
        self, x: Tensor, h_0: Tensor | None = None, lengths: Lengths | None = None
    ) -> tuple[Tensor, Tensor]: ...
    @overload
    def forward(
        self, x: PackedSequence, h_0: Tensor | None = None
    ) -> tuple[PackedSequence, Tensor]: ...
    def forward(
        self, x: Tensor | PackedSequence, h_0: Tensor | None = None, lengths: Lengths | None = None
    ) -> tuple[Tensor | PackedSequence, Tensor]:
        """x [B, T, I], h_0 [layers * D, B, H] -> outputs [B, T, D * H], h_n [layers * D, B, H].

        D is the number of directions. As with `nn.GRU`, the B axis may be left out. With `lengths`
        [B], padding changes no state, and its outputs are 0.
        """
        if isinstance(x, PackedSequence):
            if lengths is not None:
                raise ValueError("a PackedSequence has its lengths already")
            padded, lengths = pad_packed_sequence(x)
            outputs, h_n = self._run(padded, h_0, lengths)
            if (order := x.sorted_indices) is not None:
                outputs, lengths = outputs[:, order], lengths[order.cpu()]
            return x._replace(data=pack_padded_sequence(outputs, lengths).data), h_n
        if x.dim() not in (2, 3) or x.size(-1) != self.input_size:
            axes = "batch, steps" if self.batch_first else "steps, batch"
            raise ValueError(f"x must be [{axes}, {self.input_size}], not {list(x.shape)}")
        if x.dim() == 2:
            outputs, h_n = self._run(x[:, None], h_0 if h_0 is None else h_0.unsqueeze(1), lengths)
            return outputs[:, 0], h_n[:, 0]
        if not self.batch_first:
            return self._run(x, h_0, lengths)
        outputs, h_n = self._run(x.transpose(0, 1), h_0, lengths)
        return outputs.transpose(0, 1), h_n

    def _run(self, x: Tensor, h_0: Tensor | None, lengths: Lengths | None) -> tuple[Tensor, Tensor]:
        """As `forward`, for x [T, B, I]."""
        (T, B, _), D = x.shape, len(self._directions)
        shape = (self.num_layers * D, B, self.hidden_size)
        if h_0 is None:
            h_0 = next(self.parameters()).new_zeros(shape)
        if h_0.shape != shape:
            raise ValueError(f"h_0 must be {list(shape)}, not {list(h_0.shape)}")
        mask = None  # [T, B, 1]: false at padding
        if lengths is not None:
            lengths = torch.as_tensor(lengths, device=x.device).reshape(-1)
            if len(lengths) != B or ((lengths < 0) | (lengths > T)).any():
                raise ValueError(f"lengths must be {B} numbers from 0 to {T}")
            mask = (torch.arange(T, device=x.device)[:, None] < lengths)[..., None]
            x = x.where(mask, 0)  # NaN in the padding would reach the gradients
        if T == 0:
            return x.new_zeros(0, B, D * self.hidden_size), h_0

        finals: list[Tensor] = []
        for layer in range(self.num_layers):
            x, sides = dropout(x, self.dropout, self.training) if layer else x, []
            for reverse in self._directions:
                weights = [getattr(self, f"{kind}_l{layer}{reverse}") for kind in self._kinds]
                steps = mask.flip(0) if reverse and mask is not None else mask
                states = self._scan(x.flip(0) if reverse else x, steps, h_0[len(finals)], weights)
                finals.append(states[-1])
                sides.append(states.flip(0) if reverse else states)
            x = torch.cat(sides, -1)
        return x if mask is None else x.where(mask, 0), torch.stack(finals)

    def _scan(self, x: Tensor, mask: Tensor | None, h: Tensor, weights: list[Tensor]) -> Tensor:
        """The states [T, B, H]. Plain autograd runs it, so gradients of any order are right."""
        if self.reset_after and self.bias and x.is_cuda and mask is None and has_fused_gru():
            return fused_gru(x, h, weights)
        W, U, *biases = weights
        b, b_h = (*biases, None, None)[:2]
        blocks = [U] if self.reset_after else U.split(2 * self.hidden_size)
        matrices = [partial(linear, weight=block, bias=b_h) for block in blocks]
        cell, states = gru_torch if self.reset_after else gru, []
        for t, Wx in enumerate(linear(x, W, b)):
            new = cell(Wx, h, matrices)
            h = new if mask is None else new.where(mask[t], h)
            states.append(h)
        return torch.stack(states)

    def extra_repr(self) -> str:
        options = "num_layers", "bidirectional", "reset_after", "bias", "batch_first", "dropout"
        settings = (f"{option}={getattr(self, option)}" for option in options)
        return ", ".join((str(self.input_size), str(self.hidden_size), *settings))
