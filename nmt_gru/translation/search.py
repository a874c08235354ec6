"""Batched beam search, in NumPy, over any backend.

Each step extends every beam by its best few tokens and ranks a sentence's candidates together.
Those among the best `beam` that end the sentence are set aside as finished, and the best `beam`
that do not end it go on. A sentence leaves the batch as soon as it is done.
"""

from typing import NamedTuple

import numpy as np

from nmt_gru.backends.interface import Beams
from nmt_gru.text.tokenizer import BOS, EOS
from nmt_gru.translation.constraints import Constraints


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
    beams: Beams, constraints: Constraints, beam: int, length_penalty: float = 1.0
) -> list[list[Hypothesis]]:
    """Each sentence's `beam` best hypotheses, best first."""
    B = len(constraints.room)
    finished: list[list[Hypothesis]] = [[] for _ in range(B)]
    # One row for each sentence that is still being searched:
    sentences = np.arange(B)
    finished_count = np.zeros(B, int)
    best_finished = np.full(B, -np.inf)
    log_probs = np.zeros((B, 1))  # [B, K]; -inf marks an empty beam
    prefixes = np.full((B, 1, 1), BOS)  # [B, K, length]
    coverage = np.zeros((B, 1, 1), np.float32)  # [B, K, S] from the first step on

    while len(sentences):
        length = prefixes.shape[2]  # of a hypothesis that ends now, EOS included
        penalty = length**length_penalty
        capped = constraints.room[:, 0] == 0
        # Ask for one more token than the beam needs, in case the constraints rule one out.
        step = beams.step(prefixes[:, :, -1], constraints.rules, constraints.watched, beam + 1)
        next_log_probs, next_tokens = constraints.candidates(step)
        coverage = coverage + step.attention

        # Keep 2 * beam candidates. At most `beam` of them are EOS, so `beam` others remain.
        row = np.arange(len(sentences))[:, None]
        totals = (log_probs[:, :, None] + next_log_probs).reshape(len(row), -1)
        ranked = np.argsort(-totals, axis=1, kind="stable")[:, : 2 * beam]
        parents, choices = np.divmod(ranked, next_tokens.shape[2])
        totals, tokens = totals[row, ranked], next_tokens[row, parents, choices]

        ends = tokens == EOS
        for b, k in np.argwhere((ends & np.isfinite(totals))[:, :beam]).tolist():
            total = float(totals[b, k])
            prefix, covered = prefixes[b, parents[b, k], 1:], coverage[b, parents[b, k]]
            found = Hypothesis(prefix.tolist(), total, penalty, bool(capped[b]), covered.copy())
            finished[sentences[b]].append(found)
            finished_count[b] += 1
            best_finished[b] = max(best_finished[b], total / penalty)
        totals[ends] = -np.inf

        # Go on while hypotheses are missing, or an open one is still ahead of all finished ones.
        best_open = totals.max(axis=1) / penalty
        hopeful = (finished_count < beam) | (best_open > best_finished)
        kept = np.flatnonzero(hopeful & np.isfinite(best_open))
        row = kept[:, None]
        going_on = np.argsort(ends[kept], axis=1, kind="stable")[:, :beam]
        log_probs, tokens, parents = (a[row, going_on] for a in (totals, tokens, parents))
        prefixes = np.concatenate((prefixes[row, parents], tokens[:, :, None]), axis=2)
        coverage = coverage[row, parents]
        constraints.advance(kept, parents, tokens)
        sentences, finished_count, best_finished = (
            a[kept] for a in (sentences, finished_count, best_finished)
        )
        beams.reorder(kept, parents)

    return [sorted(found, key=lambda h: -h.score)[:beam] for found in finished]
