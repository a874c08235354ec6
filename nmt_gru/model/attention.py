"""The decoder with attention, which may look at every encoder state.

s_0 = tanh(V h_N)
q_t = cell(e(y_{t-1}), q_{t-1})          the first layer makes the queries
c_t = attention(q_t, h_1 ... h_N)
s_t = q_t + cell([q_t; c_t], s_{t-1})    each later layer consumes the context
o_t = maxout(O [s_t; e(y_{t-1}); c_t])

No context feeds back into the first layer. In training, all its queries are therefore known after
one scan, and attention runs once for the whole sentence, outside any loop.
"""

import torch
from torch import Tensor, nn

from nmt_gru.config import ModelConfig
from nmt_gru.errors import NmtGruError
from nmt_gru.model.decoder import Decoded, Decoder, Memory, States, maxout
from nmt_gru.model.embedded import Embedded
from nmt_gru.model.encoder import Encoded, layer_norm
from nmt_gru.model.layer import Layer
from nmt_gru.model.ops import Dropout, Linear, listed


class Attention(nn.Module):
    """Scaled dot-product attention with several heads."""

    def __init__(self, query_size: int, source_size: int, size: int, heads: int) -> None:
        super().__init__()
        if size % heads:
            raise NmtGruError(f"model.heads ({heads}) must divide model.context_size ({size}).")
        self.heads = heads
        self.query = Linear(query_size, size)
        self.key = Linear(source_size, size, bias=False)
        self.value = Linear(source_size, size)

    def by_head(self, x: Tensor) -> Tensor:
        """[T, B, A] -> [B, heads, T, A / heads], in fp32: these products are too small for bf16."""
        x = x.unflatten(-1, (self.heads, -1)).permute(1, 2, 0, 3)
        return x.to(self.query.weight.dtype).contiguous()

    def remember(self, source: Encoded) -> Memory:
        keys = self.by_head(self.key(source.states))
        padding = torch.where(source.real.T, 0.0, -torch.inf)[:, None, None]  # [B, 1, 1, S]
        return keys * keys.size(-1) ** -0.5, self.by_head(self.value(source.states)), padding

    def forward(self, q: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """The context [T, B, C], and the weight of each source position [B, heads, T, S]."""
        keys, values, padding = memory
        queries = self.by_head(self.query(q))
        with torch.autocast(q.device.type, enabled=False):
            alpha = torch.softmax(queries @ keys.mT + padding, -1)
            return (alpha @ values).permute(2, 0, 1, 3).flatten(2), alpha


class AttentionDecoder(Decoder):
    def __init__(self, config: ModelConfig, encoder_size: int) -> None:
        super().__init__()
        E, H, C = config.embedding_size, config.decoder_size, config.context_size
        widths = [E] + [H + C] * (config.decoder_layers - 1)
        self.V = Linear(encoder_size, len(widths) * H)
        self.layers = listed(Layer(config.cell, width, H) for width in widths)
        self.norms = listed(layer_norm(config, H) for _ in widths)
        self.attention = Attention(H, encoder_size, C, config.heads)
        self.O = Linear(H + E + C, 2 * config.maxout_size)
        self.dropout = Dropout(0)

    def start(self, source: Encoded) -> tuple[Memory, States]:
        s_0 = torch.tanh(self.V(source.final).to(source.final.dtype))
        return self.attention.remember(source), self.initial_states(s_0)

    def forward(self, e: Embedded, memory: Memory, states: States, step: bool = False) -> Decoded:
        h, state = self.layers[0](e, states[0], step=step)
        s, after = self.dropout(self.norms[0](h)), [state]
        c, alpha = self.attention(s, memory)
        for depth in range(1, len(self.layers)):
            h, state = self.layers[depth](torch.cat((s, c), -1), states[depth], step=step)
            s = s + self.dropout(self.norms[depth](h))
            after.append(state)
        return Decoded(maxout(self.O(torch.cat((s, e.in_full(), c), -1))), after, alpha)
