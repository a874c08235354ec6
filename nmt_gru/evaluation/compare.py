"""Scoring systems against references, and telling whether their differences are real."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sacrebleu.metrics import CHRF
from sacrebleu.significance import estimate_ci

from nmt_gru.errors import NmtGruError
from nmt_gru.evaluation.metrics import bleu_for, score_of, statistics

RESAMPLES, SEED = 1000, 12345
LENGTH_BANDS = (1, 11, 21, 31, 41, 51)  # in words; each runs up to the next


class Lines(NamedTuple):
    name: str
    lines: list[str]


@dataclass
class Result:
    """One system's entry in `evaluate --json`."""

    name: str
    bleu: float
    chrf: float
    signatures: dict[str, str]
    confidence: dict[str, float] = field(default_factory=dict)  # half of the 95% interval
    p_value: dict[str, float] | None = None  # against the first system
    by_length: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_aligned(texts: Sequence[Lines]) -> None:
    """sacreBLEU does not: it gives 100 to one line scored against three."""
    first = texts[0]
    for other in texts[1:]:
        if len(other.lines) != len(first.lines):
            raise NmtGruError(
                f"{other.name} has {len(other.lines)} line(s) and {first.name} has "
                f"{len(first.lines)}. They must match line for line."
            )
    if not first.lines:
        raise NmtGruError(f"{first.name} is empty, so there is nothing to score.")


def compare(
    systems: Sequence[Lines], references: Sequence[Lines], tgt: str, sources: list[str] | None
) -> list[Result]:
    """Without `sources`, lengths are those of the first reference."""
    check_aligned([*references, *systems])
    truth = [reference.lines for reference in references]
    metrics = {"bleu": bleu_for(tgt, truth[0]), "chrf": CHRF()}
    counts = {
        name: [statistics(metric, system.lines, truth) for system in systems]
        for name, metric in metrics.items()
    }
    signatures = {name: str(metric.get_signature()) for name, metric in metrics.items()}
    results = []
    for index, system in enumerate(systems):
        bleu, chrf = (score_of(metrics[name], counts[name][index].sum(0)) for name in metrics)
        result = Result(system.name, bleu.score, chrf.score, signatures)
        result.by_length = _by_length(metrics["bleu"], counts["bleu"][index], sources or truth[0])
        if not bleu.totals[-1]:
            result.notes.append("BLEU is 0 because it needs 4-grams, and no line has four words.")
        results.append(result)
    for name, metric in metrics.items():
        _bootstrap(name, metric, counts[name], results)
    return results


def _bootstrap(name: str, metric: Any, counts: list[np.ndarray], results: list[Result]) -> None:
    """sacreBLEU's paired bootstrap (Koehn 2004), with its seed. It holds all its samples at once,
    at 70 kB a line, and we hold one."""
    rng, lines = np.random.default_rng(SEED), len(counts[0])
    scores = np.empty((len(counts), RESAMPLES))
    for sample in range(RESAMPLES):
        drawn = np.bincount(rng.choice(lines, lines), minlength=lines).astype(np.float64)
        scores[:, sample] = [score_of(metric, drawn @ system).score for system in counts]
    for result, own in zip(results, scores, strict=True):
        result.confidence[name] = float(estimate_ci(own)[1])
        if result is not results[0]:
            difference = abs(getattr(result, name) - getattr(results[0], name))
            gaps = np.abs(own - scores[0])
            larger = int((gaps - gaps.mean() > difference).sum())
            # Where there is no difference at all, sacreBLEU reports its smallest p.
            p = (larger + 1) / (RESAMPLES + 1) if difference else 1.0
            result.p_value = (result.p_value or {}) | {name: p}


def _by_length(bleu: Any, counts: np.ndarray, measured: list[str]) -> list[dict[str, Any]]:
    words = np.array([max(1, len(text.split())) for text in measured])
    bands = []
    for low, above in zip(LENGTH_BANDS, (*LENGTH_BANDS[1:], None), strict=True):
        rows = (low <= words) & (words < (above or np.inf))
        if rows.any():
            label = f"{low}-{above - 1}" if above else f"{low}+"
            score = score_of(bleu, counts[rows].sum(0)).score
            bands.append({"words": label, "lines": int(rows.sum()), "bleu": score})
    return bands
