import random

import numpy as np
import pytest
import torch

from nmt_gru.config import PRESETS, ModelConfig, load_preset
from nmt_gru.model.batch import make_batch
from nmt_gru.model.embedded import Embedded
from nmt_gru.model.initialize import initialize
from nmt_gru.model.seq2seq import Seq2Seq
from nmt_gru.text.tokenizer import BOS, EOS
from tests.model import equations
from tests.support import ARCHITECTURES, CELLS, random_network


def log_probs(network, sources, targets):
    *inputs, labels = batch = make_batch(sources, targets)
    each = network.log_probs(network(*inputs)).gather(1, labels[:, None])[:, 0]
    return torch.zeros(len(sources), dtype=each.dtype).index_add(0, batch.real % len(sources), each)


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


def test_attention_sees_more_than_the_final_state():
    network = random_network("attention")
    network.decoder.V.register_forward_hook(lambda _, __, s_0: s_0[:1].expand_as(s_0))
    first, second = log_probs(network, [[5, 6, 7], [9]], [[11, 12]] * 2)
    assert abs(first - second) > 0.01


def test_attention_is_torchs_scaled_dot_product():
    network = random_network("attention")
    attention, q = network.decoder.attention, torch.randn(3, 2, 10)
    source = network.encoder(network.embed(torch.randint(30, (5, 2)), 0), torch.tensor([5, 2]))
    parts = attention.query(q), attention.key(source.states), attention.value(source.states)
    heads = [part.view(-1, 2, 2, 6).permute(1, 2, 0, 3) for part in parts]
    expected = torch.nn.functional.scaled_dot_product_attention(
        *heads, source.real.T[:, None, None]
    )
    found = attention(q, attention.remember(source))
    torch.testing.assert_close(found, expected.permute(2, 0, 1, 3).flatten(2))


@pytest.mark.parametrize("name", sorted(path.stem for path in PRESETS.glob("*.toml")))
def test_each_preset_builds_and_small_ones_have_at_most_6m_parameters(name):
    with torch.device("meta"):
        network = Seq2Seq(load_preset(name).model, 4000)
    assert network.config.architecture == name.partition("-")[0]
    assert (network.count_parameters() <= 6_000_000) == name.endswith(("tiny", "small"))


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
    def felt(architecture):
        torch.manual_seed(0)
        config = ModelConfig(architecture, cell, 32, 32, bidirectional=False)
        x = torch.randn(31, 8, 32, requires_grad=True)
        e = Embedded(x.flatten(0, 1), torch.arange(31 * 8).view(31, 8))
        final = initialize(Seq2Seq(config, 10)).encoder(e, torch.full((8,), 31)).final
        (final * torch.randn_like(final)).sum().backward()
        return x.grad[0].norm() / x.grad[-1].norm()

    assert felt("cho") > 0.03 > felt("attention")
