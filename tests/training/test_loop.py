import shutil

import pytest
import torch

from nmt_gru import Translator
from nmt_gru.folder import load_model
from nmt_gru.model.seq2seq import Seq2Seq
from tests.support import (
    CELLS,
    call,
    make_pairs,
    metrics,
    snapshot,
    train_arguments,
    weights,
    write_aligned,
)


def test_a_run_shows_its_work(trained):
    losses, scores = metrics(trained, "train_loss"), metrics(trained, "valid_bleu")
    assert losses[max(losses)] < losses[min(losses)] / 5
    assert len(scores) == 5 and max(scores.values()) > 80
    assert (trained / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert f"BLEU {max(scores.values()):.2f}" in (trained / "best" / "README.md").read_text()


@pytest.mark.parametrize("cell", CELLS)
def test_every_cell_learns(corpus, tmp_path, cell):
    settings = f"model.cell={cell}", "train.valid_every=20"
    arguments = train_arguments(corpus, tmp_path, *settings, preset="attention-tiny")
    assert "    -> " in call(*arguments, "--steps", 40).succeeded().err  # sample translations
    assert metrics(tmp_path, "valid_loss")[40] < 1.8  # a guess among 8 words and EOS costs 2.2


def test_odd_validation_rows_do_not_stop_a_run(corpus, tmp_path):
    data = shutil.copytree(corpus, tmp_path / "data")
    write_aligned(
        data / "valid", [("", "rouge"), ("red", ""), ("red door " * 1000, "porte " * 2000)]
    )
    call(*train_arguments(data, tmp_path / "run"), "--steps", 1).succeeded()
    assert 0 < metrics(tmp_path / "run", "valid_loss")[1] < 20


def test_early_stopping(corpus, tmp_path):
    settings = "train.learning_rate=0", "train.valid_every=2", "train.patience=3"
    arguments = *train_arguments(corpus, tmp_path, *settings), "--steps", 100
    assert "Stopping early" in call(*arguments).succeeded().err
    assert list(metrics(tmp_path, "valid_loss")) == [2, 4, 6, 8]
    assert "already finished" in call(*arguments).succeeded().err


def test_init_from_keeps_the_vocabulary_and_weights_but_not_the_schedule(trained, tmp_path):
    before = snapshot(trained)
    data = write_aligned(tmp_path / "t", [(f"{s} zebra", f"zèbre {t}") for s, t in make_pairs(200)])
    common = "train", "--data", data, "--src", "en", "--tgt", "fr", "--init-from", trained
    call(
        *common, "--out", tmp_path / "a", "--steps", 1, "--set", "train.learning_rate=0"
    ).succeeded()
    for name in ("model.safetensors", "tokenizer.model"):
        assert (tmp_path / "a" / "last" / name).read_bytes() == before[trained / "best" / name]
    call(*common, "--out", tmp_path / "b", "--epochs", 20, "--preset", "cho-tiny").succeeded()
    assert min(metrics(tmp_path / "b", "step")) <= 20
    learnt = Translator.load(tmp_path / "b").score(
        ["red door zebra"] * 2, ["zèbre porte rouge", "porte rouge"]
    )
    assert learnt[0] > learnt[1]
    call(*common, "--out", tmp_path / "c", "--set", "model.cell=rnn").refused("model.cell")
    assert snapshot(trained) == before


def test_a_later_stage_reads_on_from_where_the_last_stopped(corpus, tmp_path):
    # With weights that never change, a step's loss tells which batch it had.
    still = "train.learning_rate=0", "train.valid_every=1"
    call(*train_arguments(corpus, tmp_path / "whole", *still), "--steps", 5).succeeded()
    call(*train_arguments(corpus, tmp_path / "first", *still), "--steps", 3).succeeded()
    parent = "--init-from", tmp_path / "first" / "last"
    call(*train_arguments(corpus, tmp_path / "next", *still), "--steps", 2, *parent).succeeded()
    whole, later = (list(metrics(tmp_path / n, "train_loss").values()) for n in ("whole", "next"))
    assert later == whole[3:] != whole[:2]


def test_a_corpus_can_be_prepared_for_an_existing_model(trained, tmp_path):
    data = write_aligned(tmp_path / "t", [(f"{s} zebra", t) for s, t in make_pairs(50)])
    languages = "--src", "en", "--tgt", "fr"
    train = "train", "--data", tmp_path / "c", *languages, "--init-from", trained, "--steps", 1
    call("prepare", "--data", data, *languages, "--out", tmp_path / "c").succeeded()
    call(*train, "--out", tmp_path / "run").refused("--tokenizer")
    call("prepare", "--data", data, *languages, "--out", tmp_path / "c", "--tokenizer", trained)
    call(*train, "--out", tmp_path / "run").succeeded()


def test_running_out_of_memory_names_the_option(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(Seq2Seq, "forward", lambda *_: torch.empty(2**58))
    call(*train_arguments(corpus, tmp_path), "--steps", 1).refused("train.device_tokens")


def test_tensorboard_gets_the_metrics(corpus, tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    call(*train_arguments(corpus, tmp_path, "train.tensorboard=true"), "--steps", 2).succeeded()
    board = events.EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    found = {event.step: event.value for event in board.Scalars("valid_loss")}
    assert found == pytest.approx(metrics(tmp_path, "valid_loss"))


def test_fine_tuning_starts_from_the_parents_score_and_names_it(trained, corpus, tmp_path):
    data = write_aligned(tmp_path / "t", [(s, "été") for s, _ in make_pairs(200, seed=4)])
    options = "--data", data, "--valid", corpus / "valid", "--src", "en", "--tgt", "fr"
    ruinous = "--steps", 20, "--set", "train.learning_rate=0.02", "--init-from", trained
    assert (
        "The parent:" in call("train", *options, *ruinous, "--out", tmp_path / "a").succeeded().err
    )
    assert weights(tmp_path / "a" / "best") == weights(trained / "best")
    assert "Parent: run/best" in (tmp_path / "a" / "last" / "README.md").read_text()


def test_the_anchor_holds_the_weights_near_the_parents(trained, tmp_path):
    data = write_aligned(tmp_path / "t", [(s, "été") for s, _ in make_pairs(200, seed=4)])
    options = "--data", data, "--src", "en", "--tgt", "fr", "--init-from", trained, "--steps", 30
    parent, moved = load_model(trained).weights["embeddings.0"], []
    for anchor in (0, 0.5):
        out = tmp_path / str(anchor)
        call("train", *options, f"--set=train.anchor={anchor}", "--out", out).succeeded()
        moved.append(abs(load_model(out / "last").weights["embeddings.0"] - parent).sum())
    assert 0 < moved[1] < moved[0] / 3
