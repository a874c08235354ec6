import json
import os
import shutil
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import safetensors.torch
import torch

from tests.support import (
    ROOT,
    call,
    make_pairs,
    metrics,
    run,
    train_arguments,
    weights,
    write_aligned,
)

FAULTY = ROOT / "tests" / "training" / "faulty_train.py"


def train(corpus, out, *settings, nproc=2, steps=4, faults=(), launcher=()):
    arguments = [*train_arguments(corpus, out, *settings), "--steps", steps]
    arguments += [] if launcher else ["--nproc", nproc]
    env = os.environ | {"FAULTS": json.dumps(dict(faults))}
    return run(*arguments, "--threads", 1, command=[sys.executable, *launcher, FAULTY], env=env)


def dump(out, step, rank, kind):
    tensors = safetensors.torch.load_file(out / f"dump-{step}-{rank}")
    return {name: tensor for name, tensor in tensors.items() if name.startswith(kind)}


def test_two_ranks_that_accumulate_equal_one_that_does_not(corpus, tmp_path):
    """The last step has the full softmax, and those before it a sample."""
    settings = "train.dropout=0", "train.precision=fp32", "train.learning_rate=0"
    settings += ("train.softmax_samples=50",)
    one, two, faults = tmp_path / "one", tmp_path / "two", {"dump": [1, 2, 3, 4]}
    train(corpus, one, *settings, nproc=1, faults=faults).succeeded()
    log = train(corpus, two, *settings, "train.device_tokens=70", faults=faults).succeeded().err
    assert log.count("training pairs kept") == log.count("Finished") == 1
    for step in faults["dump"]:
        expected = dump(one, step, 0, "grad")
        assert all(grad.abs().max() > 1e-4 for grad in expected.values())
        for rank in (0, 1):
            torch.testing.assert_close(dump(two, step, rank, "grad"), expected, atol=1e-6, rtol=0)
    for key in ("train_loss", "valid_loss", "valid_bleu"):
        assert metrics(two, key) == pytest.approx(metrics(one, key), rel=1e-5)


def test_one_nan_is_skipped_by_all_and_many_end_the_run(corpus, tmp_path):
    faults = {"nan": [2, *range(6, 100)], "dump": [1, 2, 3]}
    outcome = train(corpus, tmp_path, "train.valid_every=5", steps=100, faults=faults)
    outcome.refused("diverged", "train.learning_rate")
    first, skipped, third = ([dump(tmp_path, n, r, "weight") for r in (0, 1)] for n in (1, 2, 3))
    torch.testing.assert_close(skipped, first, atol=0, rtol=0)
    torch.testing.assert_close(third[0], third[1], atol=0, rtol=0)
    assert not torch.equal(third[0]["weight/G_r.weight"], first[0]["weight/G_r.weight"])
    assert weights(tmp_path / "last") == weights(tmp_path / "best")
    assert all(
        w.isfinite().all() for w in safetensors.torch.load(weights(tmp_path / "last")).values()
    )


def test_too_little_work_for_two_ranks_still_ends_cleanly(tmp_path):
    pairs = make_pairs(8)  # seven batches of one pair, and one validation row
    write_aligned(tmp_path / "train", pairs[:7])
    write_aligned(tmp_path / "valid", pairs[7:])
    settings = "train.batch_tokens=1", "train.valid_every=5", "train.patience=2"
    faults, out = {"slow save": [5], "dump": [15, 16]}, tmp_path / "run"
    outcome = train(tmp_path, out, *settings, "train.learning_rate=0", steps=50, faults=faults)
    assert "Stopping early" in outcome.succeeded().err
    assert sorted(path.name for path in out.glob("dump-*")) == ["dump-15-0", "dump-15-1"]


def test_a_failed_rank_ends_the_job_and_one_rank_can_resume_it(corpus, tmp_path):
    outcome = train(corpus, tmp_path, "train.valid_every=2", faults={"crash": [3]})
    assert outcome.status == 1 and "ZeroDivisionError" in outcome.err
    log = call(*train_arguments(corpus, tmp_path), "--steps", 4).succeeded().err
    assert "Resuming at step 2" in log and "Finished 4 steps" in log


def test_a_mistake_is_reported_once(corpus, tmp_path):
    data = shutil.copytree(corpus, tmp_path / "data")
    (data / "train.fr").write_text("un\n")
    assert train(data, tmp_path / "run").refused("1000 lines").err.count("Error") == 1


def test_two_torchrun_nodes_train_stop_and_resume(corpus, tmp_path):
    def job(faults):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        torchrun = "-m", "torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1"

        def node(rank):
            launcher = *torchrun, f"--master-port={port}", f"--node-rank={rank}"
            return train(corpus, tmp_path, steps=6, faults=faults, launcher=launcher)

        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(node, (0, 1)))

    assert "saved at step 3" in job({"stop": [3]})[0].err  # though only node 1 got the signal
    first, second = (outcome.succeeded().err for outcome in job({}))
    assert "Resuming at step 3" in first and "2 rank(s)" in first and "Finished 6" in first
    assert "Finished" not in second


def test_ranks_meet_in_a_temporary_folder_of_any_name(corpus, tmp_path):
    (temporary := tmp_path / "a é").mkdir()
    arguments = *train_arguments(corpus, tmp_path / "run"), "--nproc", 2, "--steps", 2
    run(*arguments, env=os.environ | {"TMPDIR": str(temporary)}).succeeded()


def test_ranks_that_cannot_meet_name_the_cure(corpus, tmp_path, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("Gloo connectFullMesh failed")

    monkeypatch.setattr("torch.distributed.init_process_group", fail)
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "0")
    call(*train_arguments(corpus, tmp_path)).refused("GLOO_SOCKET_IFNAME")
