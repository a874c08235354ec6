"""Translating side by side with a peer, and the comparison with t5-small in CTranslate2."""

import json
import sys
from pathlib import Path
from typing import NamedTuple

import sacrebleu
from measuring import finish, ratios, spread, table

from nmt_gru.text.lines import read_lines

WORKER = Path(__file__).with_name("timed_translation.py")
BEAM_LINES = 300  # t5-small would take ten minutes over all of them at beam 5


class Timing(NamedTuple):
    seconds: float
    latency: float
    out: list[str]
    peak_mb: float


def timed(python: object, system: str, model: Path, file: Path, beam: int, threads: int) -> Timing:
    done = finish(python, WORKER, system, model, file, beam, threads)
    return Timing(**json.loads(done.out), peak_mb=done.peak_mb)


def write_lines(path: Path, lines: list[str]) -> Path:
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path


def show(title: str, runs: dict[str, list[Timing]], amount: int, truth: list[str]) -> None:
    """The last system is the peer. `amount` is the work in the units of the title."""
    peer = [run.seconds for run in list(runs.values())[-1]]
    rows = [
        [
            name,
            spread([amount / run.seconds for run in timings]),
            ratios(peer, [run.seconds for run in timings]),
            f"{sacrebleu.corpus_bleu(timings[0].out, [truth]).score:.2f}",
            f"{max(run.peak_mb for run in timings):,.0f}",
        ]
        for name, timings in runs.items()
    ]
    table(["System", title, "Times the peer", "BLEU", "Peak MB"], rows)


def versus_t5(
    model: Path, news: str, peers: Path, folder: Path, threads: int, repeats: int
) -> None:
    t5 = folder / "t5-small"
    if not (t5 / "spiece.model").exists():
        options = "--model google-t5/t5-small --quantization int8 --copy_files spiece.model --force"
        finish(peers / "bin/ct2-transformers-converter", *options.split(), "--output_dir", t5)
    systems = {
        "nmt-gru": (sys.executable, "nmt-gru", model),
        "nmt-gru, --exact": (sys.executable, "exact", model),
        "t5-small, CTranslate2 int8": (peers / "bin/python", "ctranslate2", t5),
    }
    for beam, count in ((1, None), (5, BEAM_LINES)):
        sources, truth = (list(read_lines(Path(f"{news}.{side}")))[:count] for side in ("en", "fr"))
        file = write_lines(folder / "news.en", sources)
        runs: dict[str, list[Timing]] = {name: [] for name in systems}
        for _ in range(repeats):
            for name, system in systems.items():
                runs[name].append(timed(*system, file, beam, threads))
        words = sum(len(source.split()) for source in sources)
        show(f"Source words a second, beam {beam}, {len(sources):,} lines", runs, words, truth)
    waits = {name: [1000 * run.latency for run in timings] for name, timings in runs.items()}
    peer = list(waits.values())[-1]
    rows = ([name, spread(ms), ratios(peer, ms)] for name, ms in waits.items())
    table(["System", "One 20-word sentence, beam 5, ms", "Times the peer"], rows)
