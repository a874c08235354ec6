import copy

import pytest
import torch

from nmt_gru import GRU, Translator
from nmt_gru.config import TrainConfig
from nmt_gru.model.batch import Batch, make_batch
from nmt_gru.training.feed import Update
from nmt_gru.training.learner import Learner
from nmt_gru.training.ranks import Ranks
from tests.support import ARCHITECTURES, CELLS, metrics, random_network, run, train_arguments

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
GPU, CPU = torch.device("cuda"), torch.device("cpu")
BATCH = make_batch([[5, 6, 7], [8]], [[9], [10, 11, 12]])


def smooth_maxout(x):
    return x.unflatten(-1, (2, -1)).logsumexp(-2)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 5e-3), ("auto", 0.1)])
def test_gradients_are_the_cpus(architecture, cell, precision, tolerance, monkeypatch):
    # Rounding can hand a close pool to its other unit, and the whole gradient with it.
    monkeypatch.setattr("nmt_gru.model.seq2seq.maxout", smooth_maxout)
    network, gradients = random_network(architecture, cell).train(), []
    for device, config in (
        (CPU, TrainConfig(precision="fp32")),
        (GPU, TrainConfig(precision=precision)),
    ):
        learner = Learner(copy.deepcopy(network), config, Ranks(device))
        learner.compute_gradients(Update([BATCH], False, 2, 6, None))
        gradients.append(torch.cat([w.grad.flatten().cpu() for w in learner.network.parameters()]))
    assert (gradients[1] - gradients[0]).norm() < tolerance * gradients[0].norm()


@pytest.mark.parametrize("cell", ["gru", "gru-torch"])
@pytest.mark.parametrize("optimizer", ["soap", "adamw"])
def test_a_step_waits_for_the_gpu_only_when_soap_finds_new_axes(cell, optimizer):
    learner = Learner(random_network("cho", cell), TrainConfig(optimizer=optimizer), Ranks(GPU))
    pinned = Batch(*(tensor.pin_memory() for tensor in BATCH))
    update = Update([pinned] * 2, False, 4, 12, None)
    learner.step(update, 0, 0.001, 0.1)
    torch.cuda.set_sync_debug_mode("error")
    try:
        outcome = learner.step(update, 3, 0.001, 0.1)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert outcome[1] == 1


def test_cudnn_gives_no_fp16_under_bf16_autocast():
    with torch.autocast("cuda", torch.bfloat16):
        outputs, _ = GRU(8, 8, reset_after=True).to(GPU)(torch.ones(2, 3, 8, device=GPU))
    assert outputs.dtype == torch.float32


@pytest.mark.parametrize(("cell", "nproc"), [("gru", 1), ("gru-torch", 1), ("gru-torch", 2)])
def test_a_model_trained_on_gpus_translates_alike_on_a_cpu(corpus, tmp_path, cell, nproc):
    if torch.cuda.device_count() < nproc:
        pytest.skip("needs two GPUs")
    options = "--device", "cuda", "--nproc", nproc, "--steps", 250
    run(*train_arguments(corpus, tmp_path, f"model.cell={cell}"), *options).succeeded()
    assert max(metrics(tmp_path, "valid_bleu").values()) > 60
    found = [
        Translator.load(tmp_path, device=name).translate("red door") for name in ("cuda", "cpu")
    ]
    assert found[0] == found[1]
