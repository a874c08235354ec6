"""One recurrent layer of the translator: a cell with its weights."""

import torch
from torch import Tensor, nn

from nmt_gru.model.cells import CELLS
from nmt_gru.model.embedded import Embedded
from nmt_gru.model.ops import Linear, Product, listed
from nmt_gru.model.scan import cudnn_scan, scan


class Layer(nn.Module):
    """W reads the input, U the state, and C, if there is one, a context that never changes."""

    def __init__(self, cell: str, input_size: int, size: int, context_size: int = 0) -> None:
        super().__init__()
        self.cell = CELLS[cell]
        self.size = size
        self.has_cudnn_kernel = cell == "gru-torch"
        gates_size = sum(self.cell.blocks) * size
        self.W = Linear(input_size, gates_size)
        self.U = listed(
            Linear(size, block * size, bias=self.cell.recurrent_bias) for block in self.cell.blocks
        )
        if context_size:
            self.C = Linear(context_size, gates_size, bias=False)

    def initial_state(self, h: Tensor) -> Tensor:
        """An LSTM's memory starts as a copy of h."""
        return h.tile(self.cell.state_parts)

    def keep_gate(self, tensor: Tensor) -> Tensor:
        """The rows of W, U[0] or b that feed the gate which keeps the state: z, in a GRU."""
        gate = self.cell.keep_gate
        return tensor[:0] if gate is None else tensor[gate * self.size : (gate + 1) * self.size]

    def forward(
        self,
        x: Tensor | Embedded,
        state: Tensor,
        context: tuple[Tensor, Tensor] | None = None,
        step: bool = False,
    ) -> tuple[Tensor, Tensor]:
        """Outputs h [T, B, H], and the whole states of which they are part.

        x is [T, B, I], `state` is [B, S], and `context` is c with C c, one row a sentence.
        With `step`, the first axis is not time but a sentence's beams, each with its own state
        [T, B, S], and each moves on by one step.
        """
        if state.is_cuda and self.has_cudnn_kernel and not step:
            x = x.in_full() if isinstance(x, Embedded) else x
            states = self.run_on_cudnn(x, state, context[0] if context else None)
            return states, states
        gates = x.through(self.W) if isinstance(x, Embedded) else self.W(x)
        if context:
            gates = gates + context[1]
        products = [U.product or Product(U.weight, U.bias) for U in self.U]
        if step:
            rows = gates.to(state.dtype).flatten(0, 1), state.flatten(0, 1)
            states = self.cell.step(*rows, products).view_as(state)
        elif self.U[0].product:  # frozen: there is no backward pass to prepare
            states = torch.stack([state := self.cell.step(row, state, products) for row in gates])
        else:
            states = scan(self.cell, gates, state, [U.weight for U in self.U], self.U[0].bias)
        return states if self.cell.state_parts == 1 else states[..., : self.size], states

    def run_on_cudnn(self, x: Tensor, h: Tensor, c: Tensor | None) -> Tensor:
        W = self.W.weight
        if c is not None:  # cuDNN takes no third term, but W x + C c = [W C] [x; c]
            x = torch.cat((x, c.expand(len(x), -1, -1)), -1)
            W = torch.cat((W, self.C.weight), 1)
        return cudnn_scan(x, h, [W, self.U[0].weight, self.W.bias, self.U[0].bias])
