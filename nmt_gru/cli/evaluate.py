"""`nmt-gru evaluate`."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nmt_gru.cli import options
from nmt_gru.errors import NmtGruError
from nmt_gru.progress import Progress
from nmt_gru.shipped import DEFAULT_MODEL
from nmt_gru.text.lines import read_lines

if TYPE_CHECKING:
    from nmt_gru.evaluation.compare import Lines
    from nmt_gru.translation.translator import Translator

LINES_AT_ONCE = 2000


def evaluate(
    models: Annotated[
        list[str] | None,
        Option("--model", "-m", metavar="MODEL", help=f"{options.MODEL_HELP} May be repeated."),
    ] = None,
    data: Annotated[str | None, Option("--data", metavar="DATA", help=options.DATA_HELP)] = None,
    split: options.Split = "test",
    hyp: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Translations to score. May be repeated.")
    ] = None,
    ref: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="References, besides any in --data. May be repeated."),
    ] = None,
    src: Annotated[str | None, options.language_option("For --data without -m.")] = None,
    tgt: Annotated[str | None, options.language_option("Needed without -m.")] = None,
    beam: options.Beam = 5,
    no_split: options.NoSplit = False,
    exact: options.Exact = False,
    as_json: options.Json = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw BLEU by length (.png, .svg or .pdf).")
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="FOLDER", help="Keep each model's translations here.")
    ] = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Score models or files of translations with sacreBLEU, each against the first."""
    from nmt_gru.evaluation.compare import Lines, check_aligned, compare
    from nmt_gru.evaluation.report import format_report, plot_by_length
    from nmt_gru.folder import load_model
    from nmt_gru.plots import check_plot_path
    from nmt_gru.translation.translator import Translator

    files_only = hyp and not models
    if not (data or (files_only and ref)):
        raise NmtGruError("Give --data for a model, or --hyp FILE with --ref FILE and --tgt.")
    if plot:
        check_plot_path(plot)
        import matplotlib  # noqa: F401  (if it is missing, say so before the work)
    loaded = [(name, load_model(name)) for name in models or ()]
    if not models and not hyp:
        loaded = [(DEFAULT_MODEL, load_model(None))]
    translators = [(name, Translator(model, exact, device, threads)) for name, model in loaded]
    for name, model in loaded:
        src, tgt = src or model.src, tgt or model.tgt
        if (model.src, model.tgt) != (src, tgt):
            raise NmtGruError(f"{name} translates {model.src} to {model.tgt}, not {src} to {tgt}.")
    if not tgt or (data and not src):
        raise NmtGruError(f"Name the language with {'--src' if tgt else '--tgt'}.")

    outputs = [Lines(str(path), list(read_lines(path, encoding))) for path in hyp or ()]
    references = [Lines(str(path), list(read_lines(path, encoding))) for path in ref or ()]
    sources: list[str] = []
    if data and src:
        from nmt_gru.corpus.sources import open_source

        pairs = list(open_source(data, src, tgt, encoding).pairs(split))
        for _, model in loaded:
            model.check_sides(pairs, data)
        sources = [source for source, _ in pairs]
        references.insert(0, Lines(data, [target for _, target in pairs]))
    check_aligned(references + outputs)  # before the minutes that translating may take

    systems = [
        Lines(name, _translate(model, sources, beam, not no_split)) for name, model in translators
    ]
    if save:
        _save(systems, save, tgt)
    results = compare(systems + outputs, references, tgt, sources)
    measured = "source" if sources else "reference"
    if as_json:
        search = {"beam": beam, "sentence_splitting": not no_split, "exact": exact}
        report = {"systems": list(map(asdict, results)), "length_of": measured}
        print(json.dumps(report | (search if translators else {})))
    else:
        print(format_report(results, measured))
        if translators:
            lines = "taken whole (--no-split)" if no_split else "split into sentences"
            print(f"Beam {beam}, {'exact' if exact else 'fast'} search; lines {lines}.")
    if plot:
        plot_by_length(results, measured, plot)


def _translate(translator: "Translator", sources: list[str], beam: int, split: bool) -> list[str]:
    lines: list[str] = []
    with Progress("Translating", len(sources)) as progress:
        for start in range(0, len(sources), LINES_AT_ONCE):
            chunk = [row.replace("\n", " ") for row in sources[start : start + LINES_AT_ONCE]]
            lines += translator.translate(chunk, beam=beam, split=split)
            progress.update(len(lines), f"{len(lines):,} of {len(sources):,} lines")
    return lines


def _save(systems: list["Lines"], folder: Path, tgt: str) -> None:
    from nmt_gru.files import write_file

    folder.mkdir(parents=True, exist_ok=True)
    for number, (name, lines) in enumerate(systems, 1):
        stem = re.sub(r"[^\w-]", "_", Path(name).name)
        write_file(folder / f"{number}-{stem}.{tgt}", "".join(line + "\n" for line in lines))
