"""The recurrent cells: one step forward, and all steps backward.

A cell never sees its input x, only `gates` = W x + b, which one product computes for all steps.
`step` adds the recurrent terms and overwrites `gates` with their activations, which is all that
`backward` needs besides the states. `backward` first takes every derivative that does not
depend on a later step, for all steps at once; its loop then only applies the chain rule.

Shapes: T steps, B rows, H units. `d_x` is the gradient of the loss with respect to x.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from nmt_gru.model.ops import Product, tanh_

Products = Sequence[Product]

# through_sigmoid(d, y) = d * y * (1 - y) and through_tanh(d, y) = d * (1 - y²), in one pass each.
through_sigmoid = torch.ops.aten.sigmoid_backward
through_tanh = torch.ops.aten.tanh_backward


class Gradients(NamedTuple):
    gates: Tensor  # [T, B, G * H]
    state: Tensor  # of the initial state
    products: list[tuple[Tensor, Tensor]]  # for each U: d_(U v), and v


class Cell(ABC):
    blocks: tuple[int, ...]  # how many gates each recurrent matrix feeds
    recurrent_bias = False
    state_parts = 1  # the state is [B, state_parts * H], and begins with h
    keep_gate: int | None = None  # the gate that preserves the state when it is open

    @abstractmethod
    def step(self, gates: Tensor, state: Tensor, U: Products) -> Tensor:
        """The next state. `U[i].add_to(a, v)` adds recurrent matrix i times v to a."""

    @abstractmethod
    def backward(
        self, gates: Tensor, states: Tensor, d_states: Tensor, U: Products, U_T: Products
    ) -> Gradients:
        """`states` is [T + 1, B, ...], from the initial one on; `d_states` is [T, B, ...]."""


def last_to_first(*sequences: Tensor) -> Iterator[tuple[Tensor, ...]]:
    return zip(*(reversed(sequence.unbind()) for sequence in sequences), strict=True)


class GRUCell(Cell):
    """The cell of Cho et al. 2014, which resets the state before the product.

    r  = sigmoid(W_r x + U_r h + b_r)
    z  = sigmoid(W_z x + U_z h + b_z)
    h~ = tanh(W x + U (r * h) + b)
    h  = z * h + (1 - z) * h~
    """

    blocks = (2, 1)
    keep_gate = 1

    def step(self, gates: Tensor, state: Tensor, U: Products) -> Tensor:
        h, H = state, state.size(-1)
        rz, candidate = gates.split_with_sizes((2 * H, H), -1)
        r, z = U[0].add_to(rz, h).sigmoid_().split_with_sizes((H, H), -1)
        tanh_(U[1].add_to(candidate, r * h))
        return torch.lerp(candidate, h, z)

    def backward(
        self, gates: Tensor, states: Tensor, d_states: Tensor, U: Products, U_T: Products
    ) -> Gradients:
        h, H = states[:-1], states.size(-1)
        r, z, candidate = gates.chunk(3, -1)
        d_gates = torch.empty_like(gates)
        d_r, d_z, d_candidate = d_gates.chunk(3, -1)
        d_rz = d_gates[..., : 2 * H]
        through_sigmoid(h, r, grad_input=d_r)
        through_sigmoid(h - candidate, z, grad_input=d_z)
        through_tanh(1 - z, candidate, grad_input=d_candidate)

        d_h = torch.zeros_like(states[0])
        steps = last_to_first(d_states, r, z, d_r, d_z, d_rz, d_candidate)
        for d_output, r_t, z_t, d_r_t, d_z_t, d_rz_t, d_candidate_t in steps:
            d_h += d_output
            d_reset_h = U_T[1](d_candidate_t.mul_(d_h)).to(d_h.dtype)
            d_r_t *= d_reset_h
            d_z_t *= d_h
            U_T[0].add_to(d_h.mul_(z_t).addcmul_(d_reset_h, r_t), d_rz_t)
        return Gradients(d_gates, d_h, [(d_rz, h), (d_candidate, r * h)])


class TorchGRUCell(Cell):
    """The cell of `torch.nn.GRU` and cuDNN: h~ = tanh(W x + b + r * (U h + b'))."""

    blocks = (3,)
    recurrent_bias = True
    keep_gate = 1

    def step(self, gates: Tensor, state: Tensor, U: Products) -> Tensor:
        h, H = state, state.size(-1)
        rz, candidate = gates.split_with_sizes((2 * H, H), -1)
        Uh_rz, Uh = U[0](h).to(h.dtype).split_with_sizes((2 * H, H), -1)
        r, z = rz.add_(Uh_rz).sigmoid_().split_with_sizes((H, H), -1)
        tanh_(candidate.addcmul_(r, Uh))
        return torch.lerp(candidate, h, z)

    def backward(
        self, gates: Tensor, states: Tensor, d_states: Tensor, U: Products, U_T: Products
    ) -> Gradients:
        h, H = states[:-1], states.size(-1)
        r, z, candidate = gates.chunk(3, -1)
        d_candidate = through_tanh(1 - z, candidate)
        d_Uh = torch.empty_like(gates)
        d_r, d_z, d_Uh_candidate = d_Uh.chunk(3, -1)
        through_sigmoid(d_candidate * U[0](h)[..., 2 * H :], r, grad_input=d_r)
        through_sigmoid(h - candidate, z, grad_input=d_z)
        torch.mul(d_candidate, r, out=d_Uh_candidate)

        d_h = torch.zeros_like(states[0])
        steps = last_to_first(d_states, z, d_candidate, d_Uh, d_Uh.unflatten(-1, (3, H)))
        for d_output, z_t, d_candidate_t, d_Uh_t, d_by_gate_t in steps:
            d_h += d_output
            d_candidate_t *= d_h
            d_by_gate_t *= d_h.unsqueeze(1)
            U_T[0].add_to(d_h.mul_(z_t), d_Uh_t)
        return Gradients(torch.cat((d_r, d_z, d_candidate), -1), d_h, [(d_Uh, h)])


class LSTMCell(Cell):
    """i, f, o = sigmoid(...);  g = tanh(...);  c = f * c + i * g;  h = o * tanh(c)."""

    blocks = (4,)
    state_parts = 2
    keep_gate = 1

    def step(self, gates: Tensor, state: Tensor, U: Products) -> Tensor:
        h, c = state.chunk(2, -1)
        i, f, g, o = U[0].add_to(gates, h).chunk(4, -1)
        gates[..., : 2 * h.size(-1)].sigmoid_()
        c = (f * c).addcmul_(i, tanh_(g))
        return torch.cat((tanh_(c.clone()).mul_(o.sigmoid_()), c), -1)

    def backward(
        self, gates: Tensor, states: Tensor, d_states: Tensor, U: Products, U_T: Products
    ) -> Gradients:
        h, c = states.chunk(2, -1)
        i, f, g, o = gates.chunk(4, -1)
        tanh_c = tanh_(c[1:].clone())
        h_by_c = through_tanh(o, tanh_c)
        d_gates = torch.empty_like(gates)
        d_i, d_f, d_g, d_o = d_gates.chunk(4, -1)
        d_ifg = d_gates.unflatten(-1, (4, -1))[:, :, :3]
        through_sigmoid(g, i, grad_input=d_i)
        through_sigmoid(c[:-1], f, grad_input=d_f)
        through_tanh(i, g, grad_input=d_g)
        through_sigmoid(tanh_c, o, grad_input=d_o)

        d_state = torch.zeros_like(states[0])
        d_h, d_c = d_state.chunk(2, -1)
        steps = last_to_first(d_states, f, h_by_c, d_ifg, d_o, d_gates)
        for d_output, f_t, h_by_c_t, d_ifg_t, d_o_t, d_gates_t in steps:
            d_state += d_output
            d_c.addcmul_(d_h, h_by_c_t)
            d_o_t *= d_h
            d_ifg_t *= d_c.unsqueeze(1)
            d_c *= f_t
            d_h.copy_(U_T[0](d_gates_t))
        return Gradients(d_gates, d_state, [(d_gates, h[:-1])])


class RNNCell(Cell):
    """No gates: h = tanh(W x + U h + b)."""

    blocks = (1,)

    def step(self, gates: Tensor, state: Tensor, U: Products) -> Tensor:
        return tanh_(U[0].add_to(gates, state))

    def backward(
        self, gates: Tensor, states: Tensor, d_states: Tensor, U: Products, U_T: Products
    ) -> Gradients:
        d_gates = 1 - gates.square()
        d_h = torch.zeros_like(states[0])
        for d_output, d_gates_t in last_to_first(d_states, d_gates):
            d_h.copy_(U_T[0](d_gates_t.mul_(d_h.add_(d_output))))
        return Gradients(d_gates, d_h, [(d_gates, states[:-1])])


CELLS: dict[str, Cell] = {
    "gru": GRUCell(),
    "gru-torch": TorchGRUCell(),
    "lstm": LSTMCell(),
    "rnn": RNNCell(),
}
