"""The decoder of Cho et al. 2014, which sees the source only through one vector, c.

c   = tanh(V h_N)
s_0 = tanh(V' c)
s_t = cell(e(y_{t-1}), s_{t-1}), with C c added to the gates
o_t = maxout(O_s s_t + O_y e(y_{t-1}) + O_c c)
"""

import torch

from nmt_gru.config import ModelConfig
from nmt_gru.model.decoder import Decoded, Decoder, Memory, States, maxout
from nmt_gru.model.embedded import Embedded
from nmt_gru.model.encoder import Encoded, layer_norm
from nmt_gru.model.layer import Layer
from nmt_gru.model.ops import Dropout, Linear, listed


class ChoDecoder(Decoder):
    def __init__(self, config: ModelConfig, encoder_size: int) -> None:
        super().__init__()
        E, H, C = config.embedding_size, config.decoder_size, config.context_size
        widths = [E] + [H] * (config.decoder_layers - 1)
        self.V = Linear(encoder_size, C)
        self.V_prime = Linear(C, len(widths) * H)
        self.layers = listed(Layer(config.cell, width, H, C) for width in widths)
        self.norms = listed(layer_norm(config, H) for _ in widths)
        self.O_sy = Linear(H + E, 2 * config.maxout_size)  # [O_s O_y]
        self.O_c = Linear(C, 2 * config.maxout_size, bias=False)
        self.dropout = Dropout(0)

    def start(self, source: Encoded) -> tuple[Memory, States]:
        c = torch.tanh(self.V(source.final).to(source.final.dtype))
        s_0 = torch.tanh(self.V_prime(c).to(c.dtype))
        # c never changes, so its products are taken once a sentence, not once a step.
        memory = (c, self.O_c(c), *(layer.C(c) for layer in self.layers))
        return memory, self.initial_states(s_0)

    def forward(self, e: Embedded, memory: Memory, states: States, step: bool = False) -> Decoded:
        c, Oc, *Cc = memory
        h, state = self.layers[0](e, states[0], (c, Cc[0]), step)
        s, after = self.dropout(self.norms[0](h)), [state]
        for depth in range(1, len(self.layers)):
            h, state = self.layers[depth](s, states[depth], (c, Cc[depth]), step)
            s = s + self.dropout(self.norms[depth](h))
            after.append(state)
        return Decoded(maxout(self.O_sy(torch.cat((s, e.in_full()), -1)) + Oc), after)
