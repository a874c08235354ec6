import numpy as np
import pytest
import torch
from torch import nn

from nmt_gru import GRU
from tests.model import equations


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize(("reset_after", "count"), [(False, 74_112), (True, 74_496)])
def test_parameter_count(reset_after, count):
    assert sum(w.numel() for w in GRU(64, 128, reset_after=reset_after).parameters()) == count


@pytest.mark.parametrize(("rows", "size"), [(3, 5), (40, 128)])
def test_follows_the_published_equations(rows, size):
    gru, x, h_0 = GRU(4, size), torch.randn(rows, 6, 4), torch.randn(1, rows, size)
    W, U, b = (weight.detach().double().numpy() for weight in gru.parameters())
    outputs, h_n = gru(x, h_0)
    for row in range(rows):
        h = h_0[0, row].numpy()
        for t in range(6):
            h = equations.gru(W @ x[row, t].numpy() + b, h, U)
            np.testing.assert_allclose(outputs[row, t].detach(), h, atol=2e-6)
    assert torch.equal(h_n[0], outputs[:, -1])


@pytest.mark.parametrize("layers", [1, 3])
@pytest.mark.parametrize("bidirectional", [False, True])
def test_reset_after_is_torchs_gru(layers, bidirectional):
    theirs = nn.GRU(4, 5, layers, bidirectional=bidirectional, batch_first=True)
    ours = GRU(4, 5, layers, bidirectional, reset_after=True)
    ours.load_state_dict(theirs.state_dict())
    x, h_0 = torch.randn(3, 7, 4), torch.randn(layers * (1 + bidirectional), 3, 5)
    for inputs in ((x,), (x, h_0), (x[0], h_0[:, 0])):
        torch.testing.assert_close(ours(*inputs), theirs(*inputs))
    for module in (ours, theirs):
        module(x, h_0)[0].square().sum().backward()
    for name, weight in theirs.named_parameters():
        torch.testing.assert_close(ours.get_parameter(name).grad, weight.grad)


@pytest.mark.parametrize("reset_after", [False, True])
def test_pieces_give_what_the_whole_gives(reset_after):
    gru, x = GRU(4, 5, 2, reset_after=reset_after), torch.randn(3, 9, 4)
    h, pieces = None, []
    for piece in x.split([1, 5, 0, 3], 1):
        outputs, h = gru(piece, h)
        pieces.append(outputs)
    torch.testing.assert_close((torch.cat(pieces, 1), h), gru(x))


@pytest.mark.parametrize("reset_after", [False, True])
def test_gradients_in_float64(reset_after):
    gru = GRU(2, 3, 2, True, reset_after).double()
    x, h_0 = (torch.randn(*shape).double().requires_grad_() for shape in ((2, 3, 2), (4, 2, 3)))
    names = dict(gru.named_parameters())

    def forward(x, h_0, *weights):
        return torch.func.functional_call(
            gru, dict(zip(names, weights, strict=True)), (x, h_0, [3, 2])
        )

    assert torch.autograd.gradcheck(forward, (x, h_0, *gru.parameters()), fast_mode=True)
    assert torch.autograd.gradgradcheck(forward, (x, h_0, *gru.parameters()), fast_mode=True)


def test_wrong_shapes_are_named():
    with pytest.raises(ValueError, match=r"\[batch, steps, 4\]"):
        GRU(4, 5)(torch.zeros(2, 3, 6))
    with pytest.raises(ValueError, match=r"h_0 must be \[1, 2, 5\]"):
        GRU(4, 5)(torch.zeros(2, 3, 4), torch.zeros(2, 1, 5))


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("batch_first", [False, True])
def test_it_stands_in_for_torchs_gru_on_packed_and_padded_input(bias, batch_first):
    options = {"bias": bias, "batch_first": batch_first, "bidirectional": True, "dropout": 0.5}
    theirs, ours = (
        nn.GRU(4, 5, 2, **options).eval(),
        GRU(4, 5, 2, reset_after=True, **options).eval(),
    )
    ours.load_state_dict(theirs.state_dict())
    x, h_0, lengths = torch.randn(3, 3, 4), torch.randn(4, 3, 5), [2, 3, 1]
    torch.testing.assert_close(ours(x, h_0), theirs(x, h_0))
    packed = nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first, enforce_sorted=False)
    outputs, h_n = theirs(packed, h_0)
    torch.testing.assert_close(ours(packed, h_0), (outputs, h_n))
    padded, _ = nn.utils.rnn.pad_packed_sequence(outputs, batch_first)
    torch.testing.assert_close(ours(x, h_0, lengths), (padded, h_n))


def test_dropout_falls_between_layers_in_training_only():
    x, deep, flat = torch.randn(2, 3, 4), GRU(4, 5, 2, dropout=0.5), GRU(4, 5, dropout=0.5)
    assert not torch.equal(deep(x)[0], deep(x)[0]) and torch.equal(flat(x)[0], flat(x)[0])
    assert torch.equal(deep.eval()(x)[0], deep(x)[0])
