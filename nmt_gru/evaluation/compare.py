"""Scoring systems against references, and telling whether their differences are real."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sacrebleu.metrics import CHRF
from sacrebleu.significance import PairedTest

from nmt_gru.errors import NmtGruError
from nmt_gru.evaluation.metrics import bleu_for

RESAMPLES = 1000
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
    metrics = {"bleu": bleu_for(tgt, truth), "chrf": CHRF(references=truth)}
    signatures = {name: str(metric.get_signature()) for name, metric in metrics.items()}
    results = []
    for system in systems:
        bleu, chrf = (metric.corpus_score(system.lines, None) for metric in metrics.values())
        result = Result(system.name, bleu.score, chrf.score, signatures)
        result.by_length = _bleu_by_length(system.lines, truth, tgt, sources or truth[0])
        if not bleu.totals[-1]:
            result.notes.append("BLEU is 0 because it needs 4-grams, and no line has four words.")
        results.append(result)
    for name, metric in metrics.items():
        _bootstrap(name, metric, systems, results)
    return results


def _bootstrap(name: str, metric: Any, systems: Sequence[Lines], results: list[Result]) -> None:
    named: Any = [(str(index), system.lines) for index, system in enumerate(systems)]
    paired: Any = PairedTest(named, {name: metric}, None, test_type="bs", n_samples=RESAMPLES)
    _, tests = paired()[1].values()
    for result, test in zip(results, tests, strict=True):
        result.confidence[name] = float(test.ci)
        if result is not results[0]:
            # Where there is no difference at all, sacreBLEU reports its smallest p.
            p = 1.0 if test.score == tests[0].score else float(test.p_value)
            result.p_value = (result.p_value or {}) | {name: p}


def _bleu_by_length(
    lines: list[str], truth: list[list[str]], tgt: str, measured: list[str]
) -> list[dict[str, Any]]:
    words = [max(1, len(text.split())) for text in measured]
    bands = []
    for low, above in zip(LENGTH_BANDS, (*LENGTH_BANDS[1:], None), strict=True):
        rows = [i for i, count in enumerate(words) if low <= count and (not above or count < above)]
        if rows:
            metric = bleu_for(tgt, [[reference[i] for i in rows] for reference in truth])
            bleu = metric.corpus_score([lines[i] for i in rows], None).score
            label = f"{low}-{above - 1}" if above else f"{low}+"
            bands.append({"words": label, "lines": len(rows), "bleu": bleu})
    return bands
