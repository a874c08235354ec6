"""Each fast part against its plain twin."""

import copy

import pytest
import torch
from torch import nn

from nmt_gru.model import fast_scan, private, seq2seq
from nmt_gru.model.fast import FastDropout, speed_up
from tests.model.test_seq2seq import log_probs, sentences
from tests.support import ARCHITECTURES, CELLS, random_network


def random_layer(cell, size=4):
    layer = seq2seq.Layer(cell, 3, size)
    torch.manual_seed(0)
    for weight in layer.parameters():
        nn.init.normal_(weight, std=size**-0.5)
    return layer


def scanned(scan, layer, rows):
    torch.manual_seed(1)
    Wx, h = (
        torch.randn(*s, requires_grad=True) for s in ((5, rows, 3 * layer.size), (rows, layer.size))
    )
    states = scan(layer.cell, Wx, h, layer.U)
    inputs = Wx, h, *layer.U.parameters()
    return states, *torch.autograd.grad(states, inputs, torch.randn_like(states))


@pytest.mark.parametrize(("rows", "size"), [(2, 4), (40, 128)])  # large tensors take another tanh
def test_the_fast_scan_and_its_gradients_are_the_plain_ones(rows, size):
    layer = random_layer("gru", size)
    fast, plain = (scanned(scan, layer, rows) for scan in (fast_scan.scan, seq2seq.scan))
    torch.testing.assert_close(fast, plain, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("widest_in_fp32", [0, 1000])
def test_bf16_products_keep_states_and_gradients_in_fp32(widest_in_fp32, monkeypatch):
    monkeypatch.setattr(fast_scan, "BF16_UNITS", widest_in_fp32)
    layer = random_layer("gru")
    with torch.autocast("cpu", torch.bfloat16):
        rounded = scanned(fast_scan.scan, layer, 2)
    exact = scanned(seq2seq.scan, layer, 2)
    torch.testing.assert_close(rounded, exact, atol=0.05, rtol=0)
    assert not torch.allclose(rounded[-1], exact[-1], atol=1e-5)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("tied", [False, True])
def test_the_fast_network_and_its_gradients_are_the_plain_ones(architecture, cell, tied):
    plain = random_network(architecture, cell, tied_embeddings=tied).double()
    results = []
    for network in (plain, speed_up(copy.deepcopy(plain))):
        scores = log_probs(network, sentences(5, 1), sentences(5, 2))
        results.append((scores, *torch.autograd.grad(scores.sum(), list(network.parameters()))))
    torch.testing.assert_close(*results)


def test_without_torchs_private_operations_the_public_ones_do(monkeypatch):
    layer = random_layer("gru")
    expected = scanned(fast_scan.scan, layer, 2)
    monkeypatch.setattr(private, "hasattr", lambda *_: False, raising=False)
    torch.testing.assert_close(scanned(fast_scan.scan, layer, 2), expected)


@pytest.mark.parametrize(("cell", "kind"), [("lstm", nn.LSTM), ("rnn", nn.RNN)])
def test_rival_cells_are_torchs(cell, kind):
    layer, theirs, x = random_layer(cell), kind(3, 4), torch.randn(5, 2, 3)
    ours = (layer.W.weight, layer.U[0].weight, layer.W.bias, torch.zeros_like(layer.W.bias))
    theirs.load_state_dict(dict(zip(theirs.state_dict(), ours, strict=True)))
    torch.testing.assert_close(layer(x, layer.initial_state(torch.zeros(2, 4)))[0], theirs(x)[0])


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropout, x = FastDropout(0.3), torch.ones(333, 301)
    assert (dropout(x) == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropout(x).mean() == pytest.approx(1, abs=0.01)
    assert torch.equal(dropout.eval()(x), x)
