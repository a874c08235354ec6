"""The translator's network, as its equations give it: cells, encoder, decoders, output layer.

Tensors are time-major. S is the source's length, T the target's, B the number of sentences,
E the size of an embedding, H that of a state, and V that of the vocabulary.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar, cast

import torch
from torch import Tensor, nn, sigmoid, tanh
from torch.nn.functional import embedding, linear

from nmt_gru.config import ModelConfig

M = TypeVar("M", bound=nn.Module)

# ---------------------------------------------------------------------------------------------
# Cells. Each takes Wx = W x + b for all its gates, the last state, and its recurrent matrices.

Matrices = Sequence[Callable[[Tensor], Tensor]]


def gru(Wx: Tensor, h: Tensor, U: Matrices) -> Tensor:
    """Cho et al. 2014. The reset gate r acts before the product with U."""
    x_r, x_z, x_h = Wx.chunk(3, -1)
    h_r, h_z = U[0](h).chunk(2, -1)
    r = sigmoid(x_r + h_r)
    z = sigmoid(x_z + h_z)
    candidate = tanh(x_h + U[1](r * h))
    return z * h + (1 - z) * candidate


def gru_torch(Wx: Tensor, h: Tensor, U: Matrices) -> Tensor:
    """The cell of `torch.nn.GRU` and cuDNN. The reset gate acts after the product."""
    x_r, x_z, x_h = Wx.chunk(3, -1)
    h_r, h_z, h_h = U[0](h).chunk(3, -1)
    r = sigmoid(x_r + h_r)
    z = sigmoid(x_z + h_z)
    candidate = tanh(x_h + r * h_h)
    return z * h + (1 - z) * candidate


def lstm(Wx: Tensor, state: Tensor, U: Matrices) -> Tensor:
    """Its state is the output h and the memory c, side by side."""
    h, c = state.chunk(2, -1)
    i, f, g, o = (Wx + U[0](h)).chunk(4, -1)
    c = sigmoid(f) * c + sigmoid(i) * tanh(g)
    return torch.cat((sigmoid(o) * tanh(c), c), -1)


def rnn(Wx: Tensor, h: Tensor, U: Matrices) -> Tensor:
    return tanh(Wx + U[0](h))


Cell = Callable[[Tensor, Tensor, Matrices], Tensor]
# Each cell, with the number of gates that each of its recurrent matrices feeds.
CELLS: dict[str, tuple[Cell, tuple[int, ...]]] = {
    "gru": (gru, (2, 1)),
    "gru-torch": (gru_torch, (3,)),
    "lstm": (lstm, (4,)),
    "rnn": (rnn, (1,)),
}


def scan(cell: Cell, Wx: Tensor, state: Tensor, U: Sequence[nn.Linear]) -> Tensor:
    """Run a cell over Wx [T, B, gates * H], and return its state after each step."""
    states = []
    for Wx_t in Wx:
        state = cell(Wx_t, state, U)
        states.append(state)
    return torch.stack(states)


class Layer(nn.Module):
    """A cell with its weights. W reads the input, U the state, and C a constant context."""

    def __init__(self, cell: str, input_size: int, size: int, context_size: int = 0) -> None:
        super().__init__()
        (self.cell, gates), self.size = CELLS[cell], size
        self.W = nn.Linear(input_size, sum(gates) * size)
        self.U = listed([nn.Linear(size, n * size, bias=cell == "gru-torch") for n in gates])
        if context_size:
            self.C = nn.Linear(context_size, sum(gates) * size, bias=False)

    def initial_state(self, h: Tensor) -> Tensor:
        return torch.cat((h, h), -1) if self.cell is lstm else h

    def forward(
        self, x: Tensor, state: Tensor, c: Tensor | None = None, order: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The outputs h [T, B, H] and the last state. With `order`, x is read in that order."""
        Wx = self.W(permuted(x, order))
        if c is not None:
            Wx = Wx + self.C(c)
        states = scan(self.cell, Wx, state, self.U)
        return permuted(states[..., : self.size], order), states[-1]


def permuted(x: Tensor, order: Tensor | None) -> Tensor:
    """x [T, B, ...], with its T * B positions taken in `order`."""
    return x if order is None else x.flatten(0, 1).index_select(0, order).view_as(x)


# ---------------------------------------------------------------------------------------------
# The encoder.


class Encoded(NamedTuple):
    states: Tensor  # [S, B, directions * H]
    final: Tensor  # [B, directions * H]: each direction's state once it has read the sentence
    mask: Tensor  # [S, B]: false at padding


class Encoder(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        cell, H = config.cell, config.encoder_size
        self.size = 2 * H if config.bidirectional else H
        widths = [config.embedding_size] + [self.size] * (config.encoder_layers - 1)
        self.forwards = listed([Layer(cell, width, H) for width in widths])
        self.backwards = listed([Layer(cell, width, H) for width in widths if config.bidirectional])
        self.norms = listed([layer_norm(config, self.size) for _ in widths])
        self.dropout = nn.Dropout(0)

    def forward(self, x: Tensor, lengths: Tensor) -> Encoded:
        """x [S, B, E] holds the embedded sentences, padded on the right."""
        S, B, _ = x.shape
        t = torch.arange(S, device=x.device)[:, None]
        b = torch.arange(B, device=x.device)
        mask = t < lengths
        # Reverse each sentence and leave its padding at the end. In both directions the padding
        # then comes last, so it never reaches the state of a token.
        reverse = (torch.where(mask, lengths - 1 - t, t) * B + b).flatten()

        for depth, layer in enumerate(self.forwards):
            h_0 = layer.initial_state(x.new_zeros(B, layer.size))
            h, _ = layer(x, h_0)
            if self.backwards:
                h = torch.cat((h, self.backwards[depth](x, h_0, order=reverse)[0]), -1)
            h = self.dropout(self.norms[depth](h))
            x = x + h if depth else h  # later layers are residual

        # The forward direction ends on the last token, and the backward one on the first.
        H = self.forwards[0].size
        return Encoded(x, torch.cat((x[lengths - 1, b, :H], x[0, :, H:]), -1), mask)


# ---------------------------------------------------------------------------------------------
# The decoders. `start` turns the source into a memory, which never changes, and a state for each
# layer. `forward` reads the embedded previous tokens e [T, B, E]. Training gives it the whole
# target at once. The search gives it one token, and passes the new states back in.

Memory = tuple[Tensor, ...]  # each is [B, ...]


class Decoded(NamedTuple):
    o: Tensor  # [T, B, maxout_size]: what the output layer predicts the next token from
    states: list[Tensor]
    alpha: Tensor | None = None  # [B, heads, T, S]: the attention, if there is any


class ChoDecoder(nn.Module):
    """Cho et al. 2014: the decoder sees the source through one vector, c.

    c   = tanh(V h_N)
    s_0 = tanh(V' c)
    s_t = cell(W e_t + C c, s_{t-1})
    o_t = maxout(O_s s_t + O_y e_t + O_c c)
    """

    def __init__(self, config: ModelConfig, encoder_size: int) -> None:
        super().__init__()
        E, H, C = config.embedding_size, config.decoder_size, config.context_size
        widths = [E] + [H] * (config.decoder_layers - 1)
        self.V = nn.Linear(encoder_size, C)
        self.V_prime = nn.Linear(C, len(widths) * H)
        self.layers = listed([Layer(config.cell, width, H, C) for width in widths])
        self.norms = listed([layer_norm(config, H) for _ in widths])
        self.O_sy = nn.Linear(H + E, 2 * config.maxout_size)  # O_s and O_y, side by side
        self.O_c = nn.Linear(C, 2 * config.maxout_size, bias=False)
        self.dropout = nn.Dropout(0)

    def start(self, source: Encoded) -> tuple[Memory, list[Tensor]]:
        c = tanh(self.V(source.final))
        return (c,), initial_states(self.layers, tanh(self.V_prime(c)))

    def forward(self, e: Tensor, memory: Memory, states: list[Tensor]) -> Decoded:
        (c,), s, states = memory, e, list(states)
        for depth, layer in enumerate(self.layers):
            h, states[depth] = layer(s, states[depth], c)
            h = self.dropout(self.norms[depth](h))
            s = s + h if depth else h
        return Decoded(maxout(self.O_sy(torch.cat((s, e), -1)) + self.O_c(c)), states)


class Attention(nn.Module):
    """Scaled dot-product attention with several heads (Vaswani et al. 2017)."""

    def __init__(self, query_size: int, source_size: int, size: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(query_size, size)
        self.key = nn.Linear(source_size, size, bias=False)
        self.value = nn.Linear(source_size, size)

    def by_head(self, x: Tensor) -> Tensor:
        """[T, B, C] -> [B, heads, T, C / heads]"""
        return x.unflatten(-1, (self.heads, -1)).permute(1, 2, 0, 3).contiguous()

    def memory(self, source: Encoded) -> Memory:
        keys, values = (
            self.by_head(self.key(source.states)),
            self.by_head(self.value(source.states)),
        )
        padding = torch.where(source.mask.T, 0.0, -torch.inf)[:, None, None]  # [B, 1, 1, S]
        return keys / keys.size(-1) ** 0.5, values, padding

    def forward(self, s: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """The context c [T, B, C], and the weights alpha [B, heads, T, S]."""
        return self.attend(self.by_head(self.query(s)), *memory)

    def attend(self, q: Tensor, k: Tensor, v: Tensor, padding: Tensor) -> tuple[Tensor, Tensor]:
        alpha = torch.softmax(q @ k.mT + padding, -1)
        return (alpha @ v).permute(2, 0, 1, 3).flatten(2), alpha


class AttentionDecoder(nn.Module):
    """The decoder may look at every state of the encoder. With two layers:

    [q_0; r_0] = tanh(V h_N)
    q_t = cell(W e_t, q_{t-1})               the first layer makes the query
    c_t = attention(q_t, h_1 ... h_N)
    r_t = cell(W' [q_t; c_t], r_{t-1})       a later layer reads the context, and has its own state
    s_t = q_t + r_t
    o_t = maxout(O [s_t; e_t; c_t])

    Each layer's output is normalised before anything else reads it. No context feeds back into the
    first layer, so in training all the queries are known after one scan.
    """

    def __init__(self, config: ModelConfig, encoder_size: int) -> None:
        super().__init__()
        E, H, C = config.embedding_size, config.decoder_size, config.context_size
        widths = [E] + [H + C] * (config.decoder_layers - 1)
        self.V = nn.Linear(encoder_size, len(widths) * H)
        self.layers = listed([Layer(config.cell, width, H) for width in widths])
        self.norms = listed([layer_norm(config, H) for _ in widths])
        self.attention = Attention(H, encoder_size, C, config.heads)
        self.O = nn.Linear(H + E + C, 2 * config.maxout_size)
        self.dropout = nn.Dropout(0)

    def start(self, source: Encoded) -> tuple[Memory, list[Tensor]]:
        return self.attention.memory(source), initial_states(
            self.layers, tanh(self.V(source.final))
        )

    def forward(self, e: Tensor, memory: Memory, states: list[Tensor]) -> Decoded:
        states = list(states)
        q, states[0] = self.layers[0](e, states[0])
        s = self.dropout(self.norms[0](q))
        c, alpha = self.attention(s, memory)
        for depth in range(1, len(self.layers)):
            r, states[depth] = self.layers[depth](torch.cat((s, c), -1), states[depth])
            s = s + self.dropout(self.norms[depth](r))
        return Decoded(maxout(self.O(torch.cat((s, e, c), -1))), states, alpha)


def initial_states(layers: Sequence[Layer], s_0: Tensor) -> list[Tensor]:
    """Give each layer its share of s_0 [B, layers * H]."""
    shares = s_0.chunk(len(layers), -1)
    return [layer.initial_state(h) for layer, h in zip(layers, shares, strict=True)]


def maxout(x: Tensor) -> Tensor:
    return torch.maximum(*x.chunk(2, -1))


# ---------------------------------------------------------------------------------------------
# The whole network:  p(y_t | y_<t, x) = softmax(G_l G_r o_t + b)


class Seq2Seq(nn.Module):
    """Its weights mean nothing until they are loaded, or set by `initialize`."""

    def __init__(self, config: ModelConfig, vocab_size: int) -> None:
        super().__init__()
        self.config, E = config, config.embedding_size
        # The source's embeddings, the target's, and G_l: one matrix for all three, or one each.
        count = 1 if config.tied_embeddings else 3
        self.embeddings = nn.ParameterList(torch.empty(vocab_size, E) for _ in range(count))
        self.encoder = Encoder(config)
        decoder = ChoDecoder if config.architecture == "cho" else AttentionDecoder
        self.decoder = decoder(config, self.encoder.size)
        self.G_r = nn.Linear(config.maxout_size, E, bias=False)
        self.output_norm = layer_norm(config, E)
        self.output_bias = nn.Parameter(torch.empty(vocab_size))
        self.dropout = nn.Dropout(0)

    @property
    def G_l(self) -> Tensor:
        return self.embeddings[-1]

    def embed(self, tokens: Tensor, table: Tensor) -> Tensor:
        return self.dropout(embedding(tokens, table) * self.config.embedding_scale)

    def encode(self, source: Tensor, lengths: Tensor) -> tuple[Memory, list[Tensor]]:
        return self.decoder.start(self.encoder(self.embed(source, self.embeddings[0]), lengths))

    def decode(self, previous: Tensor, memory: Memory, states: list[Tensor]) -> Decoded:
        table = self.embeddings[0 if self.config.tied_embeddings else 1]
        return self.decoder(self.embed(previous, table), memory, states)

    def project(self, o: Tensor) -> Tensor:
        """G_r o: the vector that is compared with each token's row of G_l."""
        return self.output_norm(self.G_r(self.dropout(o)))

    def log_probs(self, projected: Tensor) -> Tensor:
        return torch.log_softmax(linear(projected, self.G_l, self.output_bias), -1)

    def forward(
        self, source: Tensor, lengths: Tensor, previous: Tensor, positions: Tensor
    ) -> Tensor:
        """Teacher forcing: G_r o [N, E], at the N `positions` of the flattened target."""
        o = self.decode(previous, *self.encode(source, lengths)).o
        return self.project(o.flatten(0, 1).index_select(0, positions))


def cross_entropy(
    x: Tensor, weight: Tensor, bias: Tensor, importance: Tensor, labels: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    """The label-smoothed loss and the negative log-likelihood, summed over x = G_r o [N, E].

    `weight` is G_l, or a sample of its rows. Each row counts as `importance` pieces.
    """
    log_probs = torch.log_softmax(linear(x, weight, bias + importance.log()), -1)
    nll = -log_probs.gather(1, labels[:, None]).sum()
    uniform = -(log_probs @ (importance / importance.sum())).sum()
    return (1 - smoothing) * nll + smoothing * uniform, nll


def layer_norm(config: ModelConfig, size: int) -> nn.Module:
    return nn.LayerNorm(size) if config.layer_norm else nn.Identity()


def listed(modules: list[M]) -> Sequence[M]:
    """An `nn.ModuleList` whose members keep their type."""
    return cast(Sequence[M], nn.ModuleList(modules))
