"""The public `GRU` layer, for any sequence."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from nmt_gru.model.cells import CELLS
from nmt_gru.model.scan import cudnn_scan, scan


class GRU(nn.Module):
    """A batch-first GRU with the published cell, which resets the state before the product.

    With `reset_after=True` it has the cell of `torch.nn.GRU`, and loads that module's state dict.
    Parameters are named, ordered (r, z, candidate) and initialised as there. Gradients of
    gradients are not supported.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bidirectional: bool = False,
        reset_after: bool = False,
    ) -> None:
        super().__init__()
        if min(input_size, hidden_size, num_layers) < 1:
            raise ValueError("input_size, hidden_size and num_layers must be at least 1")
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.num_layers = num_layers
        self.bidirectional = bidirectional
        self.reset_after = reset_after
        self._directions = ("", "_reverse") if bidirectional else ("",)
        self._kinds = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")[: 4 if reset_after else 3]
        for layer in range(num_layers):
            width = hidden_size * len(self._directions) if layer else input_size
            columns = {"weight_ih": (width,), "weight_hh": (hidden_size,)}
            for direction in self._directions:
                for kind in self._kinds:
                    weight = nn.Parameter(torch.empty(3 * hidden_size, *columns.get(kind, ())))
                    self.register_parameter(f"{kind}_l{layer}{direction}", weight)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for weight in self.parameters():
            nn.init.uniform_(weight, -(self.hidden_size**-0.5), self.hidden_size**-0.5)

    def forward(self, x: Tensor, h_0: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """x [B, T, I], h_0 [layers * D, B, H] -> outputs [B, T, D * H], h_n [layers * D, B, H].

        D is the number of directions. As with `nn.GRU`, the B axis may be left out.
        """
        if x.dim() not in (2, 3) or x.size(-1) != self.input_size:
            raise ValueError(f"x must be [batch, steps, {self.input_size}], not {list(x.shape)}")
        shape = (self.num_layers * len(self._directions), *x.shape[:-2], self.hidden_size)
        if h_0 is None:
            h_0 = next(self.parameters()).new_zeros(shape)
        if h_0.shape != shape:
            raise ValueError(f"h_0 must be {list(shape)}, not {list(h_0.shape)}")
        if x.dim() == 2:
            outputs, h_n = self.forward(x[None], h_0[:, None])
            return outputs[0], h_n[:, 0]
        if x.size(1) == 0:
            return x.new_zeros(len(x), 0, len(self._directions) * self.hidden_size), h_0

        x = x.transpose(0, 1)
        finals: list[Tensor] = []
        for layer in range(self.num_layers):
            sides = []
            for reverse in self._directions:
                weights = [getattr(self, f"{kind}_l{layer}{reverse}") for kind in self._kinds]
                states = self._scan(x.flip(0) if reverse else x, h_0[len(finals)], weights)
                finals.append(states[-1])
                sides.append(states.flip(0) if reverse else states)
            x = torch.cat(sides, -1)
        return x.transpose(0, 1), torch.stack(finals)

    def _scan(self, x: Tensor, h: Tensor, weights: list[Tensor]) -> Tensor:
        if self.reset_after and x.is_cuda:
            return cudnn_scan(x, h, weights)
        W, U, b, *recurrent_bias = weights
        cell = CELLS["gru-torch" if self.reset_after else "gru"]
        blocks = U.split([block * self.hidden_size for block in cell.blocks])
        return scan(cell, linear(x, W, b), h, blocks, *recurrent_bias)

    def extra_repr(self) -> str:
        return (
            f"{self.input_size}, {self.hidden_size}, num_layers={self.num_layers}, "
            f"bidirectional={self.bidirectional}, reset_after={self.reset_after}"
        )
