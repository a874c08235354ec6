"""The whole network: embeddings, encoder, decoder and the low-rank output layer.

p(y_t | y_<t, x) = softmax(G_l G_r o_t)

Tensors are time-major: S source steps, T target steps, B sentences.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, linear

from nmt_gru.config import ModelConfig
from nmt_gru.model.attention import AttentionDecoder
from nmt_gru.model.cho import ChoDecoder
from nmt_gru.model.decoder import Decoded, Decoder, Memory, States
from nmt_gru.model.embedded import Embedded, distinct
from nmt_gru.model.encoder import Encoder, layer_norm
from nmt_gru.model.ops import Dropout, Linear

DECODERS: dict[str, Callable[[ModelConfig, int], Decoder]] = {
    "cho": ChoDecoder,
    "attention": AttentionDecoder,
}


class Seq2Seq(nn.Module):
    """Built with its weights unset: load them, or call `initialize`."""

    def __init__(self, config: ModelConfig, vocab_size: int) -> None:
        super().__init__()
        self.config = config
        E = config.embedding_size
        # Source embeddings, target embeddings and G_l: one matrix for all three, or one each.
        count = 1 if config.tied_embeddings else 3
        self.embeddings = nn.ParameterList(torch.empty(vocab_size, E) for _ in range(count))
        # G_l wants short rows, and the recurrent layers want inputs of about unit variance.
        self.embedding_scale = E**0.5 if config.init == "scaled" else 1.0
        self.encoder = Encoder(config)
        self.decoder = DECODERS[config.architecture](config, self.encoder.size)
        self.G_r = Linear(config.maxout_size, E, bias=False)
        self.output_norm = layer_norm(config, E)
        self.output_bias = nn.Parameter(torch.empty(vocab_size))
        self.dropout = Dropout(0)

    @property
    def G_l(self) -> Tensor:
        return self.embeddings[-1]

    @property
    def device(self) -> torch.device:
        return self.output_bias.device

    def embed(self, tokens: Tensor, side: int) -> Embedded:
        table = self.embeddings[0 if self.config.tied_embeddings else side]
        # As G_l, a tied table gets a dense gradient, to which these few rows are then added.
        sparse = self.config.tied_embeddings and table.is_cpu
        tokens, which = distinct(tokens)
        rows = embedding(tokens, table, sparse=sparse) * self.embedding_scale
        return Embedded(self.dropout(rows), which)

    def encode(self, source: Tensor, lengths: Tensor) -> tuple[Memory, States]:
        return self.decoder.start(self.encoder(self.embed(source, 0), lengths))

    def decode(
        self, previous: Tensor, memory: Memory, states: States, step: bool = False
    ) -> Decoded:
        return self.decoder(self.embed(previous, 1), memory, states, step)

    def project(self, o: Tensor) -> Tensor:
        """G_r o: the vector that is compared with each token's row of G_l."""
        return self.output_norm(self.G_r(self.dropout(o)).to(self.output_bias.dtype))

    def log_probs(self, projected: Tensor) -> Tensor:
        logits = linear(projected, self.G_l, self.output_bias)
        return torch.log_softmax(logits, -1, dtype=projected.dtype)

    def forward(self, source: Tensor, lengths: Tensor, previous: Tensor, real: Tensor) -> Tensor:
        """Teacher forcing. G_r o [N, E] at the N flat positions `real` of `previous` [T, B]."""
        o = self.decode(previous, *self.encode(source, lengths)).o
        return self.project(o.flatten(0, 1).index_select(0, real))

    def set_dropout(self, rate: float) -> None:
        for module in self.modules():
            if isinstance(module, Dropout):
                module.p = rate

    def count_parameters(self) -> int:
        return sum(weight.numel() for weight in self.parameters())
