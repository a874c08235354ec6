"""Batched beam search, in NumPy, over any backend.

Each step extends every beam by its best few tokens and ranks a sentence's candidates together.
Those among the best `beam` that end the sentence are set aside as finished, and the best `beam`
that do not end it go on. A sentence leaves the batch as soon as it is done.
"""

from typing import NamedTuple

import numpy as np

from nmt_gru.backends.interface import Beams
from nmt_gru.text.tokenizer import BOS, EOS
from nmt_gru.translation.constraints import Constraints, of_beams


class Hypothesis(NamedTuple):
    tokens: list[int]  # without EOS
    log_prob: float  # with EOS
    penalty: float  # length ** length_penalty
    capped: bool  # ended by its length cap
    coverage: np.ndarray  # [S]: all the attention that each source token got, padding included

    @property
    def score(self) -> float:
        return self.log_prob / self.penalty


def beam_search(
    beams: Beams,
    constraints: Constraints,
    beam: int,
    length_penalty: float = 1.0,
    margin: float = np.inf,
) -> list[list[Hypothesis]]:
    """Each sentence's `beam` best hypotheses, best first.

    With a `margin`, a candidate is dropped once its log-probability is that far behind its step's
    best (Freitag and Al-Onaizan 2017). That is faster, but may leave fewer hypotheses.
    """
    B = len(constraints.caps)
    finished: list[list[Hypothesis]] = [[] for _ in range(B)]
    rows = np.arange(B)[:, None]
    # One row for each sentence that is still being searched:
    sentences = np.arange(B)
    # An open hypothesis goes on while it beats the best finished one, or comes within the margin
    # of it and fewer than `beam` have finished.
    to_beat = np.full(B, -np.inf)
    log_probs = np.zeros((B, 1))  # [B, K]; -inf marks an empty beam
    prefixes = np.full((B, 1, 1), BOS)  # [B, K, length]
    coverage = np.zeros((B, 1, 1), np.float32)  # [B, K, S] from the first step on

    while len(sentences):
        B, K, length = prefixes.shape  # a hypothesis that ends now has this length, with its EOS
        penalty = length**length_penalty
        # Ask for one more token than the beam needs, since one is often ruled out as a loop.
        step = beams.step(prefixes[:, :, -1], constraints.rules, constraints.watched, beam + 1)
        next_log_probs, next_tokens = constraints.candidates(step)  # [B, K, n]
        coverage, n = coverage + step.attention, next_tokens.shape[2]

        # Keep 2 * beam candidates. At most `beam` of them are EOS, so `beam` others remain.
        # `ranked` indexes the flattened [B, K, n], so `ranked // n` indexes the flattened [B, K].
        totals, row = (log_probs[:, :, None] + next_log_probs).reshape(B, -1), rows[:B]
        ranked = (-totals).argsort(1, "stable")[:, : 2 * beam] + row * (K * n)
        log_probs = totals.take(ranked)
        alive = log_probs > log_probs[:, :1] - margin
        ends = (next_tokens.take(ranked) == EOS) & alive
        if np.count_nonzero(ends):
            for b, place in zip(*ends[:, :beam].nonzero(), strict=True):
                found, k = finished[sentences[b]], ranked[b, place] // n - b * K
                tokens, covered = prefixes[b, k, 1:].tolist(), coverage[b, k].copy()
                capped = length > constraints.caps.item(b)
                found.append(Hypothesis(tokens, log_probs.item(b, place), penalty, capped, covered))
                slack = 0 if len(found) >= beam else margin / penalty
                to_beat[b] = max(h.score for h in found) - slack
            order = ends.argsort(1, "stable")  # the ended ones go last
            ranked, log_probs, alive = (a[row, order] for a in (ranked, log_probs, alive & ~ends))

        ranked, log_probs, alive = ranked[:, :beam], log_probs[:, :beam], alive[:, :beam]
        log_probs = np.where(alive, log_probs, -np.inf)
        (kept,) = (log_probs[:, 0] > to_beat * penalty).nonzero()
        if len(kept) < B:
            ranked, log_probs, alive, sentences, to_beat = (
                a[kept] for a in (ranked, log_probs, alive, sentences, to_beat)
            )
        parents, tokens = ranked // n, next_tokens.take(ranked)
        prefixes = np.concatenate((of_beams(prefixes, parents), tokens[:, :, None]), axis=2)
        coverage = of_beams(coverage, parents)
        constraints.advance(kept, parents, tokens)
        beams.reorder(kept, np.where(alive, parents % K, -1))

    return [sorted(found, key=lambda h: -h.score)[:beam] for found in finished]
