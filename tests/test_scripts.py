"""Each recipe and benchmark runs, at the smallest size."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import ROOT, call, run, write_aligned, write_lines

needs_bash = pytest.mark.skipif(os.name != "posix", reason="needs bash")


def script(name, *arguments):
    return run(*arguments, command=[sys.executable, ROOT / "scripts" / name])


def stand_ins(folder, **commands):
    """An environment in which each command logs its arguments, and then runs the given code."""
    for name, code in commands.items():
        path = folder / name.replace("_", "-")
        path.write_text(f'#!/usr/bin/env bash\necho {path.name} "$@" >> "$LOG"\n{code}\n')
        path.chmod(0o755)
    (folder / "log").touch()
    return os.environ | {"PATH": f"{folder}:{os.environ['PATH']}", "LOG": str(folder / "log")}


def test_tokenized_bleu_ignores_case_and_the_style_of_quotes(tmp_path):
    system = write_lines(tmp_path / "system", ["Ein Mann, der „Hallo“ ruft."])
    truth = write_lines(tmp_path / "truth", ["ein mann , der &quot; hallo &quot; ruft ."])
    outcome = script("score_tokenized.py", system, truth, "de", "--no-tokenize-references")
    assert outcome.succeeded().out.startswith("BLEU = 100.00")


def test_the_training_benchmark_reports_a_speed(corpus, tmp_path):
    languages = "--src", "en", "--tgt", "fr"
    call("prepare", "--data", corpus / "train", *languages, "--out", tmp_path).succeeded()
    options = "--preset", "cho-tiny", "--nproc", 1, "--seconds", 0
    report = json.loads(script("benchmark_training.py", tmp_path, *options).succeeded().out)
    assert report["range"][0] <= report["tokens_per_second"] <= report["range"][1]


@needs_bash
@pytest.mark.parametrize("out_of_time", [False, True])
def test_the_slurm_script_requeues_only_when_time_runs_out(tmp_path, out_of_time):
    work = 'until [[ -e $LOG.stop ]]; do sleep 0.05; done; sleep 0.2; echo saved >> "$LOG"; exit 3'
    env = stand_ins(tmp_path, srun=work, scancel='touch "$LOG.stop"', scontrol="echo a; echo b")
    env |= {"SLURM_JOB_ID": "7", "SLURM_NNODES": "2", "SLURM_JOB_NODELIST": "[a-b]"}
    log = Path(env["LOG"])
    command = ["bash", ROOT / "scripts" / "train.sbatch", "--out", "RUN"]
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as job:
        while "srun" not in log.read_text() and job.poll() is None:
            time.sleep(0.02)
        if out_of_time:
            job.send_signal(signal.SIGUSR1)
        else:
            log.with_suffix(".stop").touch()
    _, srun, *rest = log.read_text().splitlines()
    assert srun.endswith("--rdzv-endpoint a:29400 scripts/train.py --out RUN")
    if out_of_time:
        assert (job.returncode, rest) == (
            0,
            ["scancel --signal=TERM 7", "saved", "scontrol requeue 7"],
        )
    else:
        assert (job.returncode, rest) == (3, ["saved"])


def test_splicing_gives_each_new_sentence_once_and_stops_when_there_are_no_more(tmp_path):
    file = write_lines(tmp_path / "text", ["Men in a boat sing.", "Girls in a car wave.", "Hello."])
    spliced = script("splice_sentences.py", file, 10).succeeded().out.splitlines()
    assert sorted(spliced) == ["Girls in a boat sing.", "Men in a car wave."]


def restyled(folder, english, french, copies=1):
    data = write_aligned(folder / "in", [(english, french)] * copies)
    script("restyle_europarl.py", data, folder / "out").succeeded()
    sides = ((folder / f"out.{side}").read_text("utf-8").splitlines() for side in ("en", "fr"))
    return set(zip(*sides, strict=True))


def test_restyling_mends_the_french_and_drops_the_speakers_note(tmp_path):
    french = "par écrit. - (DE) L' Union a vu nos vux: mettre en uvre «le coeur» de l'ouvrage?"
    assert restyled(tmp_path, "(DE) The Union' s wish (EC)", french) == {
        (
            "The Union's wish (EC)",
            "L'Union a vu nos vœux : mettre en œuvre \"le cœur\" de l'ouvrage ?",
        )
    }


def test_restyling_varies_the_english_and_keeps_each_currency_in_step(tmp_path):
    british = "Mr Li promises to organise a rise in 'labour' centres on 5 May 2001: EUR 2 000"
    american = 'Mr. Li promises to organize a rise in "labor" centers on May 5, 2001: EUR 2,000'
    currencies = {"EUR ": "euros", "€": "euros", "$": "dollars", "£": "livres"}
    assert restyled(tmp_path, british, "2 000 euros", copies=200) == {
        (english.replace("EUR ", sign), f"2 000 {name}")
        for english in (british, american)
        for sign, name in currencies.items()
    }
