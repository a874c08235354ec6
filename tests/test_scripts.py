"""The scripts, at their smallest size."""

import json
import os
import random
import re
import runpy
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import sacrebleu
import torch

from nmt_gru import Translator
from nmt_gru.backends.pytorch import TorchBackend
from nmt_gru.folder import load_model, save_model
from nmt_gru.model.weights import network_of
from nmt_gru.translation.engine import Engine
from tests.support import ROOT, call, make_pairs, run, train_arguments, write_aligned, write_lines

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
    outcome = script(
        "benchmarks/score_tokenized.py", system, truth, "de", "--no-tokenize-references"
    )
    assert outcome.succeeded().out.startswith("BLEU = 100.00")


def test_the_training_benchmark_reports_a_speed(corpus, tmp_path):
    languages = "--src", "en", "--tgt", "fr"
    call("prepare", "--data", corpus / "train", *languages, "--out", tmp_path).succeeded()
    options = "--preset", "cho-tiny", "--nproc", 1, "--seconds", 0
    report = json.loads(script("benchmarks/training.py", tmp_path, *options).succeeded().out)
    assert (report["preset"], report["cell"], report["ranks"]) == ("cho-tiny", "gru", 1)
    assert report["tokens_per_second"] > 0 and report["speed_up"] == 1


@needs_bash
@pytest.mark.parametrize("out_of_time", [False, True])
def test_the_slurm_script_requeues_only_when_time_runs_out(tmp_path, out_of_time):
    work = 'until [[ -e $LOG.stop ]]; do sleep 0.05; done; sleep 0.2; echo saved >> "$LOG"; exit 3'
    env = stand_ins(tmp_path, srun=work, scancel='touch "$LOG.stop"', scontrol="echo a; echo b")
    env |= {"SLURM_JOB_ID": "7", "SLURM_NNODES": "2", "SLURM_JOB_NODELIST": "[a-b]"}
    env["SLURM_CPUS_PER_TASK"] = "16"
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
    assert srun.startswith("srun --cpus-per-task 16 torchrun")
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
    spliced = script("tools/splice_sentences.py", file, 10).succeeded().out.splitlines()
    assert sorted(spliced) == ["Girls in a boat sing.", "Men in a car wave."]


@pytest.fixture
def style():
    return SimpleNamespace(**runpy.run_path(ROOT / "scripts" / "en_fr" / "style.py"))


@pytest.mark.parametrize(
    ("english", "french", "expected"),
    [
        ("A wish?", "L' Union a vu nos vux: l'uvre?", "L'Union a vu nos vœux : l'œuvre ?"),
        ('He said "yes".', 'Il a dit "oui".', "Il a dit « oui »."),
        ("Run.", "courez !", "Courez."),
        ("See you", "A bientôt;", "À bientôt"),
    ],
)
def test_the_french_gets_one_typography(style, english, french, expected):
    assert style.restyle(english, french) == (english, expected)


@pytest.mark.parametrize(
    ("english", "french", "needless"),
    [
        ("Are you there?", "Es-tu là ?", True),
        ("Don't wait here.", "N'attends pas ici.", True),
        ("Wait here.", "Attendez ici.", False),
        ("I love you, Mom.", "Je t'aime, maman.", False),
        ("The tone is harsh.", "Le ton est dur.", False),
    ],
)
def test_tu_needs_a_reason(style, english, french, needless):
    assert style.needless_tu(english, french, {"wait"}, {"attendez"}) == needless


def test_europarl_varies_its_english_and_keeps_each_currency_in_step(style):
    british = "Mr Li promises to organise a rise in 'labour' centres on 5 May 2001: EUR 2 000"
    american = 'Mr. Li promises to organize a rise in "labor" centers on May 5, 2001: EUR 2,000'
    currencies = {"EUR ": "euros", "€": "euros", "$": "dollars", "£": "livres"}
    rng, pair = random.Random(0), ("(DE) " + british, "par écrit. - 2 000 euros")
    assert {style.everyday_english(*pair, rng, 0.5) for _ in range(200)} == {
        (english.replace("EUR ", sign), f"2 000 {name}")
        for english in (british, american)
        for sign, name in currencies.items()
    }


def test_a_model_keeps_what_it_knew_under_a_new_vocabulary(trained, corpus, tmp_path):
    pairs = [*make_pairs(300), *((f"window {n}", f"fenêtre {n}") for n in range(50))]
    data = "--data", write_aligned(tmp_path / "more", pairs), "--src", "en", "--tgt", "fr"
    call("prepare", *data, "--out", tmp_path / "corpus").succeeded()
    script("tools/change_vocabulary.py", trained, tmp_path / "corpus", tmp_path / "new").succeeded()
    old, new = Translator.load(trained), Translator.load(tmp_path / "new")
    assert new.pieces("window") == ["▁window"] != old.pieces("window")
    assert new.translate("red door") == "porte rouge"

    folders = trained, tmp_path / "corpus", tmp_path / "like"
    script("tools/change_vocabulary.py", *folders, "--like", tmp_path / "new").succeeded()
    tables = (load_model(tmp_path / name).weights["embeddings.0"] for name in ("new", "like"))
    assert np.allclose(*tables, atol=0.01)  # the map from a space into itself changes nothing


def test_two_models_are_averaged(trained, tmp_path):
    model = load_model(trained)
    tripled = {name: 3 * weight for name, weight in model.weights.items()}
    save_model(replace(model, weights=tripled), tmp_path / "tripled", "A card")
    for options, times in ((), 2), (("--share", 0.25), 1.5):
        out = tmp_path / f"times-{times}"
        script("tools/average_models.py", trained, tmp_path / "tripled", out, *options).succeeded()
        mean = load_model(out).weights
        assert all(np.allclose(mean[k], times * weight) for k, weight in model.weights.items())
    assert script("tools/average_models.py", trained, "en-fr", tmp_path / "other").status == 2


@pytest.fixture(scope="module")
def risk():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "scripts" / "tools" / "minimum_risk.py")))


@pytest.mark.parametrize("name", ["trained", "trained_attention"])
def test_minimum_risk_scores_each_candidate_as_the_search_does(risk, name, request):
    model = load_model(request.getfixturevalue(name))
    sources, references = map(model.tokenizer.encode, map(list, zip(*make_pairs(6), strict=True)))
    batch = list(risk.examples(model, list(zip(sources, references, strict=True))))
    network = network_of(model)
    found = risk.scores(network, batch, torch.arange(len(model.tokenizer)))
    engine = Engine(TorchBackend(network), model.tokenizer)
    for (source, targets, _), row in zip(batch, found.tolist(), strict=True):
        totals = engine.score([source] * len(targets), targets)
        means = [total / (len(target) + 1) for total, target in zip(totals, targets, strict=True)]
        assert row == pytest.approx(means, abs=1e-4)


def test_minimum_risk_favours_the_reference_and_the_candidates_near_it(risk):
    reference = "la porte est rouge"
    costs = [risk.cost(text, reference) for text in (reference, "la porte est verte", "xyz")]
    assert costs[0] == pytest.approx(0, abs=1e-9) and 0 < costs[1] < costs[2] == 1
    scores = torch.zeros(1, 4, requires_grad=True)
    risk.loss(scores, torch.tensor([costs])).backward()
    own, best, middle, worst = scores.grad[0].tolist()
    assert own < 0 and best < middle < worst and best < 0 < worst


def test_minimum_risk_training_improves_a_half_trained_model(corpus, tmp_path):
    run_folder, pairs = tmp_path / "run", make_pairs(640, seed=5)
    call(*train_arguments(corpus, run_folder, preset="attention-tiny"), "--steps", 30).succeeded()
    long = [pair for pair in pairs if pair[0].count(" ") > 2]
    data = f"{write_aligned(tmp_path / 'pairs', long)}={len(long)}"
    options = "--data", data, "--rate", 0.0003
    script("tools/minimum_risk.py", run_folder, tmp_path / "new", *options).succeeded()
    sources, truth = map(list, zip(*long, strict=True))
    before, after = (
        sacrebleu.corpus_chrf(Translator.load(tmp_path / name).translate(sources), [truth]).score
        for name in ("run", "new")
    )
    assert after > before


@needs_bash
def test_the_recipe_goes_on_from_a_shipped_model_with_its_vocabulary(tmp_path):
    env = stand_ins(tmp_path, nmt_gru="echo '{\"vocab_size\": 16000,'", python="", xzcat="")
    (tmp_path / "out" / "en-fr").mkdir(parents=True)
    recipe = ["bash", ROOT / "scripts" / "recipe_en_fr.sh"]
    run("corpora", tmp_path / "out", "en-fr", 9, 9, command=recipe, env=env).succeeded()
    lines = Path(env["LOG"]).read_text().splitlines()
    (prepare,), (train,) = (
        [x for x in lines if f"nmt-gru {c} " in x] for c in ("prepare", "train")
    )
    assert f"--tokenizer {tmp_path}/out/en-fr " in prepare and "/labels --weight 4" in prepare
    assert f"--init-from {tmp_path}/out/en-fr " in train and f"--data {tmp_path}/out/best " in train
    assert sum("nmt-gru distill" in line for line in lines) == 2 and "ship_model" in lines[-1]

    run("corpora", tmp_path / "out", "fr-en", 1, 1, command=recipe, env=env).succeeded()
    lines = Path(env["LOG"]).read_text().splitlines()[len(lines) :]
    assert any("mix.py" in line and "--into-english" in line for line in lines)
    assert "--src fr --tgt en" in lines[-2] and f"--init-from {tmp_path}/out/fr-en " in lines[-2]


@needs_bash
def test_the_recipe_repeats_nothing_after_an_interruption(tmp_path):
    # The mean of stage 12 is written, and then the copy of it fails once.
    python = f"""case "$*" in
        *average_models*) mkdir -p "$4" && touch "$4/config.json" ;;
        *ship_model*-12-mean*) [ -f {tmp_path}/failed ] || ! touch {tmp_path}/failed ;;
    esac"""
    env = stand_ins(tmp_path, nmt_gru="", python=python, xzcat="")
    recipe = ["bash", ROOT / "scripts" / "recipe_en_fr.sh", "corpora", tmp_path, "en-fr"]
    assert run(11, 13, command=recipe, env=env).status == 1
    run(11, 16, command=recipe, env=env).succeeded()
    log = Path(env["LOG"]).read_text()
    assert re.findall(r"nmt-gru train .*-(\d+)$", log, re.M) == ["11", "12", "12", "13"]
    means = re.findall(r"average_models.*-(\d+)-mean --share (.*)", log)
    assert means == [("11", "0.5"), ("12", "0.5"), ("13", "0.5"), ("15", "0.5"), ("16", "0.25")]
    assert re.search(r"en-fr-16 --data \S+/everyday=19000 --data \S+ --seed 3\n", log)
    assert f"minimum_risk.py {tmp_path}/en-fr {tmp_path}/en-fr-14 --data {tmp_path}/text/" in log
    assert f"ship_model.py {tmp_path}/en-fr-14 {tmp_path}/en-fr\n" in log
    assert log.endswith(f"ship_model.py {tmp_path}/en-fr-16-mean {tmp_path}/en-fr\n")


@needs_bash
def test_the_recipe_lets_the_models_teach_each_other(tmp_path):
    env = stand_ins(tmp_path, nmt_gru="", python="", xzcat="")
    recipe = ["bash", ROOT / "scripts" / "recipe_en_fr.sh"]
    run("corpora", tmp_path, "en-fr-cho", 6, 6, command=recipe, env=env).succeeded()
    run("corpora", tmp_path, "en-fr", 11, 11, command=recipe, env=env).succeeded()
    log = Path(env["LOG"]).read_text()
    teachers = re.findall(r"--teacher \S+/(\S+) .* --src (\w+) .*/(\w+)\.jsonl", log)
    assert teachers == [("en-fr", "fr", "own"), ("en-fr", "fr", "clauses"), ("fr-en", "en", "back")]
    assert f"--tokenizer {tmp_path}/en-fr " in log and f"--like {tmp_path}/en-fr" in log


@needs_bash
def test_the_last_stage_of_fr_en_reads_the_english_that_earlier_ones_did_not(tmp_path):
    env = stand_ins(tmp_path, nmt_gru="", python="", xzcat="seq 0 400000")
    recipe = ["bash", ROOT / "scripts" / "recipe_en_fr.sh", "corpora", tmp_path, "fr-en"]
    (tmp_path / "fr-en").mkdir()
    run(5, 6, command=recipe, env=env).succeeded()
    back, more = ((tmp_path / f"text-fr/{g}.txt").read_text().split() for g in ("back", "more"))
    assert sorted(map(int, back + more)) == list(range(1, 400_001))
    assert f"--more {tmp_path}/text-fr/more.jsonl" in Path(env["LOG"]).read_text()
