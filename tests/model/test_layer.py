import pytest
import torch
from torch import nn

from nmt_gru.model.layer import Layer
from nmt_gru.model.ops import Dropout
from tests.support import CELLS


def random_layer(cell, context_size=0):
    torch.manual_seed(0)
    layer = Layer(cell, 3, 4, context_size)
    for weight in layer.parameters():
        nn.init.normal_(weight, std=0.5)
    return layer


@pytest.mark.parametrize("cell", CELLS)
def test_hand_derived_gradients_in_float64(cell):
    layer = random_layer(cell).double()
    x = torch.randn(4, 2, 3).double().requires_grad_()
    state = layer.initial_state(torch.randn(2, 4).double()).requires_grad_()
    names = dict(layer.named_parameters())

    def forward(x, state, *weights):
        weights = dict(zip(names, weights, strict=True))
        return torch.func.functional_call(layer, weights, (x, state))[1]

    assert torch.autograd.gradcheck(forward, (x, state, *layer.parameters()))


@pytest.mark.parametrize(("cell", "kind"), [("lstm", nn.LSTM), ("rnn", nn.RNN)])
def test_rival_cells_are_torchs(cell, kind):
    layer, theirs, x = random_layer(cell), kind(3, 4), torch.randn(5, 2, 3)
    ours = (layer.W.weight, layer.U[0].weight, layer.W.bias, torch.zeros_like(layer.W.bias))
    theirs.load_state_dict(dict(zip(theirs.state_dict(), ours, strict=True)))
    torch.testing.assert_close(layer(x, layer.initial_state(torch.zeros(2, 4)))[0], theirs(x)[0])


def test_the_call_that_gpus_hand_to_cudnn_equals_the_scan():
    """On a CPU the same call runs torch's own GRU, which checks how the weights are laid out."""
    layer = random_layer("gru-torch", context_size=6)
    x, h, c = torch.randn(5, 2, 3), torch.randn(2, 4), torch.randn(2, 6)
    torch.testing.assert_close(layer.run_on_cudnn(x, h, c), layer(x, h, (c, layer.C(c)))[0])


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("widest_in_fp32", [0, 1000])
def test_bf16_products_keep_states_and_gradients_in_fp32(cell, widest_in_fp32, monkeypatch):
    monkeypatch.setattr("nmt_gru.model.scan.BF16_UNITS", widest_in_fp32)
    layer, x = random_layer(cell), torch.randn(5, 2, 3)
    results = []
    for enabled in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled=enabled):
            h, _ = layer(x, layer.initial_state(torch.zeros(2, 4)))
        results.append((h, *torch.autograd.grad(h.mean(), layer.U[0].weight)))
    torch.testing.assert_close(*results, atol=0.03, rtol=0)
    assert not torch.equal(results[0][0], results[1][0])


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropout, x = Dropout(0.3), torch.ones(333, 301)
    assert (dropout(x) == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropout(x).mean() == pytest.approx(1, abs=0.01)
    assert torch.equal(dropout.eval()(x), x)
