import random

import numpy as np
import pytest
import torch

from nmt_gru.backends.pytorch import TorchBackend
from nmt_gru.config import PRESETS, ModelConfig, load_preset
from nmt_gru.model.batch import make_batch
from nmt_gru.model.initialize import initialize, keep_gate
from nmt_gru.model.seq2seq import Seq2Seq
from nmt_gru.text.tokenizer import BOS, EOS
from tests.model import equations
from tests.support import ARCHITECTURES, CELLS, random_network


def log_probs(network, sources, targets):
    *inputs, labels = batch = make_batch(sources, targets)
    each = network.log_probs(network(*inputs)).gather(1, labels[:, None])[:, 0]
    return torch.zeros(len(sources), dtype=each.dtype).index_add(
        0, batch.positions % len(sources), each
    )


def sentences(count, seed):
    rng = random.Random(seed)
    return [rng.choices(range(4, 30), k=rng.randint(0, 9)) for _ in range(count)]


def test_cho_follows_the_papers_equations():
    paper = {"bidirectional": False, "layer_norm": False, "tied_embeddings": False, "init": "paper"}
    network = random_network(encoder_layers=1, decoder_layers=1, **paper).double()
    for weight in network.parameters():
        weight.data *= 4  # large enough for every term to matter
    w = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    sources, targets = sentences(6, 1), sentences(6, 2)
    expected = [
        equations.cho_log_prob(w, [*source, EOS], [*target, EOS], BOS)
        for source, target in zip(sources, targets, strict=True)
    ]
    np.testing.assert_allclose(log_probs(network, sources, targets).detach(), expected, rtol=1e-10)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("bidirectional", [False, True])
def test_padding_changes_neither_scores_nor_gradients(architecture, cell, bidirectional):
    network = random_network(architecture, cell, bidirectional=bidirectional).double()
    sources, targets = sentences(5, 1), sentences(5, 2)
    together = log_probs(network, sources, targets)
    alone = torch.cat([log_probs(network, [s], [t]) for s, t in zip(sources, targets, strict=True)])
    torch.testing.assert_close(together, alone)
    # `grad` raises if a weight is unused, which DDP would not forgive either.
    gradients = [
        torch.autograd.grad(x.sum(), list(network.parameters())) for x in (together, alone)
    ]
    torch.testing.assert_close(*gradients)


def test_the_cho_decoder_sees_the_source_through_c_alone():
    network, sources, targets = random_network("cho"), [[5, 6, 7], [9]], [[11, 12]] * 2
    first, second = log_probs(network, sources, targets)
    assert abs(first - second) > 0.01
    # Give the second sentence the first one's c, and nothing else of it.
    network.decoder.V.register_forward_hook(lambda _, __, c: c[:1].expand_as(c))
    torch.testing.assert_close(log_probs(network, sources, targets), first.expand(2))


def test_the_attention_model_follows_its_equations():
    network, sources, targets = (
        random_network("attention").double(),
        sentences(6, 1),
        sentences(6, 2),
    )
    w = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    found = (
        log_probs(network, sources, targets).detach(),
        TorchBackend(network).align(sources, targets),
    )
    for source, target, log_prob, alpha in zip(sources, targets, *found, strict=True):
        expected = equations.attention_log_prob(w, [*source, EOS], [*target, EOS], BOS, heads=2)
        np.testing.assert_allclose(log_prob, expected[0], rtol=1e-10)
        np.testing.assert_allclose(alpha, expected[1][:-1, :-1], rtol=1e-9)


@pytest.mark.parametrize("name", sorted(path.stem for path in PRESETS.glob("*.toml")))
def test_each_preset_builds_and_small_ones_have_at_most_6m_parameters(name):
    with torch.device("meta"):
        network = Seq2Seq(load_preset(name).model, 4000)
    assert network.config.architecture == name.partition("-")[0]
    assert (sum(w.numel() for w in network.parameters()) <= 6_000_000) == name.endswith(
        ("tiny", "small")
    )


def test_cho_paper_starts_as_the_paper_does():
    config = load_preset("cho-paper")
    network = initialize(Seq2Seq(config.model, config.data.vocab_size))
    assert network.G_l.shape == (15_000, 100) and network.G_r.weight.shape == (100, 500)
    U = network.decoder.layers[0].U[1].weight
    torch.testing.assert_close(U @ U.T, torch.eye(1000), atol=1e-4, rtol=0)
    assert network.decoder.V.weight.std().item() == pytest.approx(0.01, rel=0.02)
    assert config.train.optimizer == "adadelta"


@pytest.mark.parametrize("cell", ["gru", "gru-torch", "lstm"])
def test_a_new_cho_encoder_still_feels_a_word_thirty_steps_later(cell):
    def felt(network):
        x = torch.randn(31, 8, 32, requires_grad=True)
        final = network.encoder(x, torch.full((8,), 31)).final
        (final * torch.randn_like(final)).sum().backward()
        return x.grad[0].norm() / x.grad[-1].norm()

    torch.manual_seed(0)
    network = initialize(Seq2Seq(ModelConfig("cho", cell, 32, 32, bidirectional=False), 10))
    assert felt(network) > 0.03
    for layer in network.encoder.forwards:  # it is the keep gate's bias that does it
        keep_gate(layer, layer.W.bias.data).zero_()
    assert felt(network) < 1e-4
