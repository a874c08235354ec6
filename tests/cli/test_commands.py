import json
import os
import subprocess
import sys

import pytest

from nmt_gru import Translator
from tests.support import COMMAND, ROOT, call, run, train_arguments, write_aligned, write_lines

SCRIPT = {name: [sys.executable, ROOT / "scripts" / f"{name}.py"] for name in ("train", "evaluate")}


def test_help_imports_no_heavy_library():
    outcome = run("--help", command=[sys.executable, "-X", "importtime", "-m", "nmt_gru"])
    for name in ("translate", "repl", "score", "evaluate", "prepare", "train", "info"):
        assert name in outcome.succeeded().out
    imported = {line.rpartition("|")[2].strip() for line in outcome.err.splitlines()}
    assert "typer" in imported and not imported & {"torch", "datasets", "numpy", "sacrebleu"}


def test_prepare_train_evaluate_and_info_as_a_user_runs_them(corpus, tmp_path):
    languages = "--src", "en", "--tgt", "fr"
    run("prepare", "--data", corpus / "train", *languages, "--out", tmp_path / "c").succeeded()
    (tmp_path / "datasets.py").write_text("raise ImportError")  # a prepared corpus needs none
    options = "--preset", "cho-tiny", "--steps", 5, "--out", tmp_path / "run"
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    trained = run("--data", tmp_path / "c", *languages, *options, command=SCRIPT["train"], env=env)
    assert trained.succeeded().out == "" and "\x1b" not in trained.err and "\r" not in trained.err
    scored = run("-m", tmp_path / "run", "--data", corpus / "test", command=SCRIPT["evaluate"])
    assert "tok:13a" in scored.succeeded().out
    info = json.loads(run("info", "-m", tmp_path / "run", "--json").succeeded().out)
    assert (info["architecture"], info["src"], info["tgt"]) == ("cho", "en", "fr")
    assert f"{info['parameters']:,} parameters" in trained.err


def test_score_prints_one_log_probability_a_pair(trained, tmp_path):
    pairs = [("red door", "porte rouge"), ("", "rouge"), ("red door", "vert")]
    out = (
        run("score", "-m", trained, "--data", write_aligned(tmp_path / "t", pairs)).succeeded().out
    )
    expected = Translator.load(trained).score(*zip(*pairs, strict=True))
    assert list(map(float, out.split())) == pytest.approx(expected, abs=1e-3)


def test_one_line_comes_out_for_each_line_in(trained):
    text = "\ufeffred door\r\n\n   \ngreen\u2028train".encode()
    assert run("translate", "-m", trained, stdin=text).out == "porte rouge\r\n\n   \nconvoi vert\n"


def test_an_open_pipe_is_answered_and_a_closed_one_ends_quietly(trained):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "translate", "-m", trained], bufsize=0, **pipes) as process:
        process.stdin.write(b"red door\n")
        assert process.stdout.readline().strip() == b"porte rouge"
        process.stdout.close()
        process.stdin.write(b"green door\n")
        process.stdin.close()
        assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_n_best_as_text_and_as_jsonl(trained):
    arguments = "translate", "-m", trained, "red door", "", "--n-best", 6
    first, blank = map(json.loads, call(*arguments, "--format", "jsonl").out.splitlines())
    assert first["source"] == "red door" and len(first["translations"]) == 6
    assert blank == {"source": "", "translations": [{"text": "", "score": 0, "doubts": []}]}
    rows = [line.split("\t") for line in call(*arguments).out.splitlines()]
    assert rows[:6] == [["1", f"{t['score']:.4f}", t["text"]] for t in first["translations"]]


def test_files_are_replaced_only_when_the_work_is_done(trained, tmp_path):
    path = write_lines(tmp_path / "text", ["red door", "été"], "cp1252")
    before, arguments = path.read_bytes(), ("translate", "-m", trained, "-i", path, "-o", path)
    call(*arguments).refused(path, "--encoding")
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]
    call(*arguments, "--encoding", "cp1252").succeeded()
    lines = path.read_text(encoding="utf-8").splitlines()
    assert len(lines) == 2 and lines[0] == "porte rouge"
    path.write_bytes(b"")
    assert call(*arguments).succeeded() and path.read_bytes() == b""


def test_mistakes_get_a_short_message(trained, corpus, tmp_path):
    call("translate", "-m", tmp_path / "typo", "x").refused("no model at")
    call("translate", "-m", trained, "-i", tmp_path / "none").refused("none")
    call("translate", "-m", trained, "x", "-o", tmp_path / "no" / "file").refused("file")
    call("translate", "-m", trained, "x", "--device", "tpu").refused("Unknown device")
    call("translate", "-m", trained, "x", "--device", "cuda:99").refused("--device cpu")
    call("translate", "-m", trained, "x", "--encoding", "klingon").refused("--encoding")
    call("evaluate", "-m", trained).refused("--data")
    call("evaluate", "-m", trained, "--data", corpus / "test", "--tgt", "de").refused("en to fr")
    call(*train_arguments(corpus, tmp_path / "run", preset="huge")).refused("cho-small")
    call(*train_arguments(corpus, tmp_path / "run"), "--steps", 1, "--epochs", 1).refused(
        "one budget"
    )


def test_a_mistyped_setting_stops_all_work(corpus, tmp_path):
    config = write_lines(tmp_path / "c.toml", ["[train]", "learning_rte = 0.01"])
    common = (
        "train",
        "--data",
        corpus / "train",
        "--src",
        "en",
        "--tgt",
        "fr",
        "--out",
        tmp_path / "r",
    )
    for option in (("--config", config), ("--set", "train.learning_rte=0.01")):
        outcome = call(*common, *option).refused("learning_rte", "train.learning_rate?")
        assert len(outcome.err.splitlines()) == 1 and not (tmp_path / "r").exists()


def test_splitting_unwrapping_and_a_glossary(trained, corpus, tmp_path):
    def translate(*arguments):
        return call("translate", "-m", trained, *arguments).succeeded().out

    assert translate("* red\n  door\n\ngreen train", "--unwrap") == "* porte rouge\n\nconvoi vert\n"
    apart = " ".join(translate("Red door.", "Green train.").split()) + "\n"
    assert translate("Red door. Green train.") == apart
    assert translate("Red door. Green train.", "--no-split") != apart
    terms = write_lines(tmp_path / "terms.csv", ["EN;FR", "door;été"], "cp1252")
    assert "été" in translate("red door", "--glossary", terms, "--encoding", "cp1252")
    call("translate", "-m", trained, "x", "--glossary", terms).refused(terms, "--glossary-encoding")
    scoring = "evaluate", "-m", trained, "--data", corpus / "valid"
    assert "split into sentences" in call(*scoring).out
    assert not json.loads(call(*scoring, "--no-split", "--json").out)["sentence_splitting"]
