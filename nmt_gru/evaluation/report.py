"""Results as tables and as a picture."""

from pathlib import Path

from nmt_gru.evaluation.compare import RESAMPLES, Result
from nmt_gru.plots import drawing
from nmt_gru.text.output import printable

SIGNIFICANT = 0.05


def format_report(results: list[Result], measured: str) -> str:
    """`measured` says whose words the length bands count."""
    names = [printable(result.name) for result in results]
    scores = [["System", "BLEU", "chrF"]]
    bands = results[0].by_length
    lengths = [
        [f"BLEU by {measured} words", *(band["words"] for band in bands)],
        ["(lines)", *(str(band["lines"]) for band in bands)],
    ]
    for name, result in zip(names, results, strict=True):
        scores.append([name, _score(result, "bleu"), _score(result, "chrf")])
        lengths.append([name, *(f"{band['bleu']:.2f}" for band in result.by_length)])
    legend = [f"± spans a 95% confidence interval, from {RESAMPLES:,} bootstrap resamples."]
    if len(results) > 1:
        legend.append(f"p: paired bootstrap against the first system. * marks p < {SIGNIFICANT}.")
    legend += [f"{printable(r.name)}: {note}" for r in results for note in r.notes]
    signatures = results[0].signatures
    legend += [f"BLEU: {signatures['bleu']}", f"chrF: {signatures['chrf']}"]
    return "\n\n".join((_table(scores), _table(lengths), "\n".join(legend)))


def _score(result: Result, metric: str) -> str:
    text = f"{getattr(result, metric):.2f} ± {result.confidence[metric]:.2f}"
    if result.p_value:
        p = result.p_value[metric]
        text += f" (p = {p:.3f}{'*' if p < SIGNIFICANT else ''})"
    return text


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def plot_by_length(results: list[Result], measured: str, path: Path) -> None:
    with drawing(path, 7, 4) as figure:
        axes = figure.subplots()
        labels = [f"{band['words']}\n({band['lines']})" for band in results[0].by_length]
        curves = [axes.plot(labels, [b["bleu"] for b in r.by_length], "o-")[0] for r in results]
        legend = axes.legend(curves, ["."] * len(curves))
        for text, result in zip(legend.get_texts(), results, strict=True):
            text.set_text(printable(result.name))  # `legend` itself hides names that begin with _
        axes.set(xlabel=f"{measured} words (lines)", ylabel="BLEU", ylim=(0, None))
