import itertools

import numpy as np
import pytest
import torch

from nmt_gru.backends.pytorch import TorchBeams
from nmt_gru.model.batch import make_batch
from nmt_gru.text.tokenizer import EOS
from nmt_gru.translation.constraints import Constraints
from nmt_gru.translation.search import beam_search
from nmt_gru.translation.spelling import IN_CHARACTER, IN_TEXT, Spelling
from tests.model.test_seq2seq import log_probs
from tests.support import ARCHITECTURES, CELLS, random_network

TOKENS = [4, 5, 6]  # with EOS, four tokens
SOURCES = [[4, 5, 6, 4], [6], [5, 5]]


def search(network, caps, beam, penalty=1.0, placeholder=None, repeats=99, margin=np.inf):
    masks = np.full((IN_CHARACTER, 7), -np.inf, np.float32)
    masks[:, [token for token in TOKENS if token != placeholder]] = 0
    spelling = Spelling(masks, np.full(masks.shape, IN_TEXT))
    owed = [[placeholder] if placeholder in source else [] for source in SOURCES]
    constraints = Constraints(spelling, caps, owed, [repeats] * len(caps))
    constraints.rules[:] = IN_TEXT  # so that the empty hypothesis is one too
    return beam_search(TorchBeams(network, SOURCES, masks), constraints, beam, penalty, margin)


def sequences(cap):
    return [list(t) for n in range(cap + 1) for t in itertools.product(TOKENS, repeat=n)]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("penalty", [0.0, 0.6, 1.0, 1.5])
@torch.no_grad()
def test_a_wide_beam_equals_exhaustive_search(architecture, penalty):
    network, caps = random_network(architecture, vocab_size=7), [5, 3, 4]
    for source, cap, found in zip(SOURCES, caps, search(network, caps, 400, penalty), strict=True):
        everything = sequences(cap)
        totals = log_probs(network, [source] * len(everything), everything).tolist()
        scores = [p / (len(t) + 1) ** penalty for p, t in zip(totals, everything, strict=True)]
        ranked = sorted(zip(scores, everything, strict=True), reverse=True)
        assert [h.score for h in found] == pytest.approx([s for s, _ in ranked], abs=1e-4)
        assert [h.tokens for h in found[:5]] == [tokens for _, tokens in ranked[:5]]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("seed", range(6))
@torch.no_grad()
def test_beam_one_is_greedy(architecture, seed):
    network = random_network(architecture, vocab_size=7, seed=seed)
    for source, (found,) in zip(SOURCES, search(network, [8] * 3, 1), strict=True):
        memory, states = network.encode(
            torch.tensor([[*source, EOS]]).T, torch.tensor([len(source) + 1])
        )
        tokens = [2]
        while len(tokens) <= 8:
            o = network.decode(torch.tensor([tokens]).T, memory, states).o
            best = EOS + int(network.log_probs(network.project(o[-1, 0]))[EOS:].argmax())
            if best == EOS:
                break
            tokens.append(best)
        assert found.tokens == tokens[1:]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("cell", CELLS)
@torch.no_grad()
def test_beam_scores_equal_forced_scores(architecture, cell):
    network = random_network(architecture, cell, vocab_size=7)
    for source, found in zip(SOURCES, search(network, [9, 4, 7], 5), strict=True):
        forced = log_probs(network, [source] * 5, [h.tokens for h in found])
        assert [h.log_prob for h in found] == pytest.approx(forced.tolist(), abs=1e-4)


def test_finished_sentences_leave_the_batch(monkeypatch):
    network, rows, step = random_network(vocab_size=7), [], TorchBeams.step
    network.output_bias.data[EOS] = -30
    monkeypatch.setattr(TorchBeams, "step", lambda s, t, *r: rows.append(len(t)) or step(s, t, *r))
    search(network, [5, 1, 3], 2)
    assert rows == [3, 3, 2, 2, 1, 1]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_wide_beam_finds_just_the_sequences_with_each_placeholder_once(architecture):
    found = search(random_network(architecture, vocab_size=7), [4, 3, 4], 400, placeholder=6)
    for source, cap, hypotheses in zip(SOURCES, [4, 3, 4], found, strict=True):
        expected = [tokens for tokens in sequences(cap) if tokens.count(6) == (6 in source)]
        assert sorted(h.tokens for h in hypotheses) == sorted(expected)


def test_only_a_third_repetition_pays_the_price_of_a_loop():
    def loops(tokens):
        return any(
            len(set(map(tuple, (tokens[at + n * p : at + (n + 1) * p] for n in range(3))))) == 1
            for p in (1, 2)
            for at in range(len(tokens) - 3 * p + 1)
        )

    (found, *_) = search(random_network(vocab_size=7), [6, 1, 1], 1100, repeats=0)
    assert len(found) == len(sequences(6))
    assert all((h.log_prob < -90) == loops(h.tokens) for h in found)


@torch.no_grad()
def test_coverage_is_the_sum_of_the_forced_attention():
    network = random_network("attention", vocab_size=7)
    for source, found in zip(SOURCES, search(network, [9, 4, 7], 3), strict=True):
        for hypothesis in found:
            batch = make_batch([source], [hypothesis.tokens])
            alpha = network.decode(batch.previous, *network.encode(*batch[:2])).alpha
            expected = alpha[0].mean(0).sum(0).tolist()
            assert hypothesis.coverage[: len(expected)] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@torch.no_grad()
def test_a_margin_drops_beams_and_keeps_true_scores(architecture):
    network = random_network(architecture, vocab_size=7)
    wide, narrow = (search(network, [6, 4, 5], 5, margin=margin) for margin in (50, 0.3))
    assert [[h.tokens for h in f] for f in wide] == [
        [h.tokens for h in f] for f in search(network, [6, 4, 5], 5)
    ]
    assert min(map(len, narrow)) > 0 and sum(map(len, narrow)) < sum(map(len, wide))
    for source, found in zip(SOURCES, narrow, strict=True):
        forced = log_probs(network, [source] * len(found), [h.tokens for h in found])
        assert [h.log_prob for h in found] == pytest.approx(forced.tolist(), abs=1e-4)
