import copy

import pytest
import torch
from torch import nn

from nmt_gru.config import TrainConfig
from nmt_gru.training.optimizers import Optimizer
from nmt_gru.training.ranks import Ranks
from nmt_gru.training.soap import in_blocks


def optimizer(module, **settings):
    return Optimizer(module, TrainConfig(precision="fp32", **settings), Ranks(torch.device("cpu")))


@pytest.mark.parametrize(
    ("name", "kind", "options"),
    [
        ("adamw", torch.optim.AdamW, {"betas": (0.9, 0.98), "eps": 1e-10}),
        ("adadelta", torch.optim.Adadelta, {"rho": 0.95, "eps": 1e-6}),
    ],
)
def test_updates_are_torchs_and_a_bad_step_leaves_no_trace(name, kind, options):
    torch.manual_seed(0)
    ours = nn.Linear(4, 3, bias=False)
    theirs, decay = copy.deepcopy(ours), 0.1 * (name == "adamw")
    mine = optimizer(ours, optimizer=name, clip_norm=3.0, weight_decay=decay)
    reference = kind(theirs.parameters(), lr=0.5, weight_decay=decay, **options)
    for step in range(8):
        ours.weight.grad = torch.full((3, 4), torch.inf if step % 2 else torch.nan)
        assert mine.step(2 * step, 0.5) == 0
        ours.weight.grad = torch.randn(3, 4)
        theirs.weight.grad = ours.weight.grad.clone()
        assert mine.step(2 * step + 1, 0.5) == 1
        nn.utils.clip_grad_norm_(theirs.parameters(), 3.0)
        reference.step()
        torch.testing.assert_close(ours.weight, theirs.weight)


def fit(name):
    """Least squares on inputs whose principal axes differ a hundredfold in size."""
    torch.manual_seed(0)
    axes = torch.linalg.qr(torch.randn(8, 8)).Q
    x = (torch.randn(500, 8) * torch.logspace(0, -2, 8)) @ axes
    layer, truth = nn.Linear(8, 30, bias=False), torch.randn(30, 8)
    learner = optimizer(layer, optimizer=name, clip_norm=0.0)
    for step in range(150):
        layer.zero_grad()
        (layer(x) - x @ truth.T).square().mean().backward()
        learner.step(step, 0.1 * (1 - step / 150))
    return (layer.weight - truth).square().mean().item(), learner


def test_soap_finds_the_axes_and_learns_along_the_small_ones():
    error, learner = fit("soap")
    assert error < fit("adamw")[0] / 10
    (Q,) = learner.state()["axes/weight"]
    torch.testing.assert_close(Q.T @ Q, torch.eye(8))
    rotated = Q.T @ learner.state()["covariance/weight"][0] @ Q
    assert rotated.diagonal().norm() > 0.99 * rotated.norm()


@pytest.mark.parametrize(("columns", "width"), [(8, 8), (256, 256), (768, 256), (1009, 1009)])
def test_blocks_cover_each_column_once(columns, width):
    matrix = torch.randn(3, columns)
    blocks = in_blocks(matrix)
    assert blocks.size(2) == width and torch.equal(torch.cat(blocks.unbind(), 1), matrix)
