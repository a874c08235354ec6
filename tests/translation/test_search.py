import itertools

import numpy as np
import pytest
import torch

from nmt_gru.model.stepper import Stepper
from nmt_gru.text.tokenizer import EOS
from nmt_gru.translation.search import beam_search
from nmt_gru.translation.spelling import IN_TEXT, MUST_END, Spelling
from tests.model.test_seq2seq import log_probs
from tests.support import ARCHITECTURES, CELLS, random_network

TOKENS = [4, 5, 6]  # with EOS, four tokens
SOURCES = [[4, 5, 6, 4], [6], [5, 5]]


def search(network, caps, beam, penalty=1.0):
    masks = np.full((MUST_END + 1, 7), -np.inf, np.float32)
    masks[:MUST_END, TOKENS] = masks[:, EOS] = 0
    spelling = Spelling(masks, np.full(masks.shape, IN_TEXT))
    return beam_search(Stepper(network, SOURCES, masks), spelling, np.array(caps), beam, penalty)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("penalty", [0.0, 0.6, 1.0, 1.5])
@torch.no_grad()
def test_a_wide_beam_equals_exhaustive_search(architecture, penalty):
    network, caps = random_network(architecture, vocab_size=7), [5, 3, 4]
    for source, cap, found in zip(SOURCES, caps, search(network, caps, 400, penalty), strict=True):
        everything = [list(t) for n in range(cap + 1) for t in itertools.product(TOKENS, repeat=n)]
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
            o, _ = network.decode(torch.tensor([tokens]).T, memory, states)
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
    network, rows, step = random_network(vocab_size=7), [], Stepper.step
    network.output_bias.data[EOS] = -30
    monkeypatch.setattr(Stepper, "step", lambda s, t, *r: rows.append(len(t)) or step(s, t, *r))
    search(network, [5, 1, 3], 2)
    assert rows == [3, 3, 2, 2, 1, 1]
