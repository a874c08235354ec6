import errno
import multiprocessing
import os
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from nmt_gru import NmtGruError, Translator
from nmt_gru.files import locked
from nmt_gru.folder import load_model
from nmt_gru.signals import handling
from nmt_gru.training import feed
from nmt_gru.training.loop import Trainer
from tests.support import (
    call,
    make_pairs,
    metrics,
    snapshot,
    train_arguments,
    weights,
    write_aligned,
)

SETTINGS = "train.dropout=0.2", "train.valid_every=10", "train.softmax_samples=50"


def train(corpus, out, *options, stop_at=None, by=signal.SIGTERM, settings=SETTINGS):
    step = Trainer.step

    def step_and_signal(trainer, update):
        step(trainer, update)
        if trainer.progress.step == stop_at:
            signal.raise_signal(by)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Trainer, "step", step_and_signal)
        return call(*train_arguments(corpus, out, *settings), "--steps", 30, *options)


@pytest.fixture(scope="module")
def unbroken(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    train(corpus, out).succeeded()
    assert max(metrics(out, "epoch").values()) > 2
    return out


@pytest.fixture(scope="module")
def stopped_once(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("stopped")
    outcome = train(corpus, out, stop_at=13)
    assert outcome.status == 128 + signal.SIGTERM and "saved at step 13" in outcome.err
    return out


@pytest.fixture
def stopped(stopped_once, tmp_path):
    return shutil.copytree(stopped_once, tmp_path / "moved")


def assert_same(run, unbroken):
    for model in ("best", "last"):
        assert weights(run / model) == weights(unbroken / model)
    for key in ("valid_loss", "valid_bleu", "learning_rate"):
        assert metrics(unbroken, key).items() <= metrics(run, key).items()


def test_13_and_17_steps_are_30(corpus, stopped, unbroken):
    outcome = train(corpus, stopped, stop_at=22, by=signal.SIGINT)
    assert outcome.status == 130 and "Resuming at step 13" in outcome.err
    train(corpus, stopped).succeeded()
    assert_same(stopped, unbroken)
    assert len(list((stopped / "state").glob("*step-*"))) == 2


def test_a_gpus_feeders_make_the_same_run_and_outlive_a_signal(
    corpus, stopped, unbroken, monkeypatch
):
    step, signalled = Trainer.step, []

    def signal_feeders(trainer, update):
        if trainer.progress.step == 16:
            signalled.extend(multiprocessing.active_children())
            for feeder, number in zip(signalled, (signal.SIGINT, signal.SIGTERM), strict=True):
                os.kill(feeder.pid, number)
        step(trainer, update)

    monkeypatch.setattr(feed, "count_feeders", lambda ranks: 2)
    monkeypatch.setattr(Trainer, "step", signal_feeders)
    train(corpus, stopped).succeeded()
    assert_same(stopped, unbroken)
    assert [feeder.exitcode for feeder in signalled] == [0, 0]


@pytest.mark.parametrize("optimizer", ["adamw", "adadelta"])
def test_every_optimizer_resumes_exactly(corpus, tmp_path, optimizer):
    settings = (f"train.optimizer={optimizer}", "train.valid_every=100")
    for out, stop_at in (("a", None), ("b", 3), ("b", None)):
        train(corpus, tmp_path / out, "--steps", 6, stop_at=stop_at, settings=settings)
    assert_same(tmp_path / "b", tmp_path / "a")


def test_a_deleted_corpus_is_made_again(corpus, stopped, unbroken):
    shutil.rmtree(stopped / "corpus")
    assert Translator.load(stopped).translate("red door")
    train(corpus, stopped).succeeded()
    assert_same(stopped, unbroken)


def test_a_truncated_save_gives_way_to_the_one_before(corpus, stopped, unbroken):
    os.truncate(max((stopped / "state").glob("*step-*")), 100_000)
    assert "Resuming at step 10" in train(corpus, stopped).succeeded().err
    assert_same(stopped, unbroken)
    for save in (stopped / "state").glob("*step-*"):
        os.truncate(save, 50)
    train(corpus, stopped).refused(".safetensors is damaged")


@pytest.mark.parametrize("victim", [".step-", ".model."])
def test_a_full_disk_loses_no_save(corpus, stopped, unbroken, monkeypatch, victim):
    write = Path.write_bytes

    def fill_up(path, content):
        if path.name.startswith(victim) and 20 in metrics(stopped, "valid_loss"):
            write(path, content[:1000])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        train(corpus, stopped).refused("safetensors", os.strerror(errno.ENOSPC))
    assert Translator.load(stopped / "last").translate("red door")
    train(corpus, stopped).succeeded()
    assert_same(stopped, unbroken)


def test_changes_are_applied_or_refused_by_name(corpus, stopped, tmp_path):
    before = snapshot(stopped)
    train(corpus, stopped, "--src", "fr", "--tgt", "en").refused("--src")
    train(corpus, stopped, "--data", corpus / "test").refused("--data")
    train(corpus, stopped, "--seed", 2).refused("train.seed = 1, not 2")
    train(corpus, stopped, "--set", "model.cell=lstm").refused("model.cell")
    train(corpus, stopped, "--preset", "cho-small").refused("--preset cho-tiny", "another --out.")
    edited = shutil.copytree(corpus, tmp_path / "edited")
    write_aligned(edited / "train", make_pairs(1000, seed=7))
    train(edited, stopped).refused("files have changed")
    assert snapshot(stopped) == before

    log = train(corpus, stopped, "--set", "train.learning_rate=0").succeeded().err
    assert "train.learning_rate changes from" in log
    assert metrics(stopped, "learning_rate")[20] == 0


def test_a_finished_run_says_so_and_goes_on_with_a_larger_budget(corpus, unbroken, tmp_path):
    run = shutil.copytree(unbroken, tmp_path / "run")
    assert "already finished" in train(corpus, run).succeeded().err
    assert_same(run, unbroken)
    assert "Finished 32 steps" in train(corpus, run, "--steps", 32).succeeded().err


def test_a_second_run_on_one_folder_is_refused(corpus, stopped):
    with locked(stopped):
        train(corpus, stopped).refused("in use")


def test_a_folder_that_is_not_a_run_is_left_alone(corpus, trained, tmp_path):
    model = shutil.copytree(trained / "best", tmp_path / "model")
    train(corpus, model).refused("would be overwritten")


@pytest.mark.parametrize("name", ["state/notes.txt", "best/notes.txt", "run.json", "tensorboard/a"])
def test_a_users_file_under_one_of_our_names_is_left_alone(corpus, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    train(corpus, tmp_path).refused("would be overwritten")
    assert snapshot(tmp_path) == {tmp_path / name: b"mine"}


def test_a_run_that_has_only_its_best_model_left_is_not_started_again(corpus, stopped):
    for name in ("state", "last"):
        shutil.rmtree(stopped / name)
    train(corpus, stopped).refused("no saved state")


def test_a_hangup_saves(corpus, tmp_path):
    with handling([signal.SIGHUP], print):  # the tests themselves may run under nohup
        assert "saved at step 3" in train(corpus, tmp_path, stop_at=3, by=signal.SIGHUP).err


def test_a_resume_with_the_wrong_data_does_not_spoil_the_right_one(corpus, stopped, unbroken):
    shutil.rmtree(stopped / "corpus")
    train(corpus, stopped, "--data", corpus / "test").refused("another --data")
    train(corpus, stopped).succeeded()
    assert_same(stopped, unbroken)


def test_a_parent_cannot_be_added_or_changed_on_a_resume(
    corpus, stopped, unbroken, trained, tmp_path
):
    train(corpus, stopped, "--init-from", trained).refused("no --init-from")
    other = write_aligned(tmp_path / "train", make_pairs(200, seed=9)).parent
    write_aligned(other / "valid", make_pairs(10, seed=8))
    for out, stop_at in (("a", None), ("b", 3)):
        train(other, tmp_path / out, "--init-from", trained, "--steps", 6, stop_at=stop_at)
    train(other, tmp_path / "b", "--init-from", unbroken).refused("--init-from run/best")
    train(other, tmp_path / "b", "--init-from", trained, "--steps", 6).succeeded()
    assert_same(tmp_path / "b", tmp_path / "a")


def test_settings_that_are_cut_short_are_named(corpus, stopped):
    lines = (stopped / "config.toml").read_text().splitlines(keepends=True)
    (stopped / "config.toml").write_text("".join(lines[:-5]))
    train(corpus, stopped).refused("config.toml is damaged")


def test_a_save_damaged_at_the_same_size_gives_way_to_the_one_before(corpus, stopped):
    with max((stopped / "state").glob("*step-*")).open("r+b") as file:
        file.seek(-400, os.SEEK_END)
        file.write(b"damage")
    assert "Resuming at step 10" in train(corpus, stopped, "--steps", 11).succeeded().err


def test_without_flock_a_dead_nodes_lock_lapses_and_a_live_one_holds(tmp_path, monkeypatch):
    def no_flock(*_):
        raise OSError(errno.ENOSYS, "no flock")

    monkeypatch.setattr("fcntl.flock", no_flock)
    monkeypatch.setattr("nmt_gru.files.LEASE_SECONDS", 1.0)
    lease = tmp_path / ".lock.lease"
    with locked(tmp_path):
        left_behind = lease.read_text().replace(socket.gethostname(), "another-node")
        with ThreadPoolExecutor() as pool, pytest.raises(NmtGruError, match="in use"):
            pool.submit(locked(tmp_path).__enter__).result()
    lease.write_text(left_behind)
    with locked(tmp_path):
        assert lease.read_text() != left_behind


def test_a_parent_of_the_other_direction_lends_only_its_weights(corpus, trained, tmp_path):
    arguments = *train_arguments(corpus, tmp_path), "--src", "fr", "--tgt", "en", "--steps", 2
    done = call(*arguments, "--init-from", trained).succeeded()
    model, parent = load_model(tmp_path / "last"), load_model(trained)
    assert (model.src, model.tgt) == ("fr", "en") and "held near" not in done.err
    assert "rouge" in model.lexicon.words and "red" not in model.lexicon.words
    weight, parents = model.weights["G_r.weight"], parent.weights["G_r.weight"]
    assert abs(weight - parents).mean() < 0.2 * abs(parents).mean()
