import numpy as np
import pytest
import torch
from torch.nn import functional

from nmt_gru.model import fast_loss as fused
from nmt_gru.model import seq2seq as plain
from nmt_gru.model.batch import make_batch
from nmt_gru.model.fast import speed_up
from nmt_gru.training.learner import Objective
from nmt_gru.training.sampling import draw_sample, sampling_chances
from tests.support import ARCHITECTURES, random_network


@pytest.mark.parametrize("smoothing", [0, 0.1])
@pytest.mark.parametrize("twin", [plain, fused])
def test_the_loss_and_its_gradients_are_torchs(monkeypatch, smoothing, twin):
    monkeypatch.setattr(fused, "CACHED_LOGITS", 50)  # several chunks, the last one short
    torch.manual_seed(0)
    inputs = [torch.randn(shape).double().requires_grad_() for shape in ((14, 5), (11, 5), (11,))]
    labels, logits = torch.randint(11, (14,)), functional.linear(*inputs)
    loss, nll = twin.cross_entropy(*inputs, torch.ones(11).double(), labels, smoothing)
    expected = functional.cross_entropy(logits, labels, reduction="sum", label_smoothing=smoothing)
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(nll, functional.cross_entropy(logits, labels, reduction="sum"))
    torch.testing.assert_close(*(torch.autograd.grad(x / 3, inputs) for x in (loss, expected)))


@pytest.mark.parametrize("twin", [plain, fused])
def test_a_piece_that_stands_for_three_acts_as_three_copies_of_itself(twin):
    torch.manual_seed(0)
    x, weight, bias = (torch.randn(s).double().requires_grad_() for s in ((6, 5), (4, 5), (4,)))
    labels, copies = torch.randint(2, (6,)), torch.tensor([1, 1, 3, 2])
    _, nll = found = twin.cross_entropy(x, weight, bias, copies.double(), labels, 0.1)
    logits = functional.linear(x, weight, bias).repeat_interleave(copies, 1)
    expected = functional.cross_entropy(logits, labels, reduction="sum", label_smoothing=0.1)
    torch.testing.assert_close(nll, functional.cross_entropy(logits, labels, reduction="sum"))
    gradients = (torch.autograd.grad(loss, (x, weight, bias)) for loss in (found[0], expected))
    torch.testing.assert_close(*gradients)


def test_a_sample_has_the_labels_and_is_right_on_average():
    rng, total = np.random.default_rng(0), np.zeros(200)
    chances = sampling_chances(np.arange(200) ** 2, 50)
    assert chances.sum() == pytest.approx(50, rel=0.02)
    for _ in range(3000):
        pieces, importance = draw_sample(chances, [[7], [150, 7]], rng)
        total[pieces] += importance.numpy()
    assert total[[7, 150]].tolist() == [3000, 3000]
    assert total / 3000 == pytest.approx(1, abs=0.35) and total.mean() == pytest.approx(3000, 0.02)
    assert sampling_chances(np.arange(200), 150) is None


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_rows_that_round_a_bf16_product_up_add_nothing(architecture):
    network, batch = random_network(architecture), make_batch([[5, 6, 7], [8]], [[9, 10], [11] * 4])
    results = []
    for enabled in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled=enabled):
            loss, _ = Objective(speed_up(network), 0.1)(batch)
        results.append([loss, *torch.autograd.grad(loss, list(network.parameters()))])
    for exact, rounded in zip(*results, strict=True):
        assert (exact - rounded).norm() < 0.15 * exact.norm()
