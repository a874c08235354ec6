"""`nmt-gru` with faults put in. FAULTS maps each fault's name to the steps at which it strikes."""

import json
import os
import signal
import time

import safetensors.torch
import torch

from nmt_gru.cli.app import main
from nmt_gru.training.learner import Learner
from nmt_gru.training.loop import Trainer

FAULTS = json.loads(os.environ["FAULTS"])
step, save, compute_gradients = Trainer.step, Trainer.save, Learner.compute_gradients


def faulty_step(trainer, update):
    number, learner, last = trainer.progress.step + 1, trainer.learner, trainer.ranks.size - 1
    due = {name for name, steps in FAULTS.items() if number in steps}
    mine = due if trainer.ranks.rank == last else ()
    if "crash" in mine:
        raise ZeroDivisionError
    if "stop" in mine:
        signal.raise_signal(signal.SIGTERM)
    with learner.network.G_r.weight.register_hook(lambda g: g * torch.nan if "nan" in mine else g):
        step(trainer, update)
    if "dump" in due:
        tensors = {f"grad/{name}": grad for name, grad in learner.gradients.items()}
        tensors |= {f"weight/{name}": w for name, w in learner.network.state_dict().items()}
        name = f"dump-{number}-{trainer.ranks.rank}"
        safetensors.torch.save_file(tensors, trainer.folder.path / name)


def noting_gradients(learner, update):
    loss = compute_gradients(learner, update)
    learner.gradients = {name: w.grad.clone() for name, w in learner.network.named_parameters()}
    return loss


def slow_save(trainer):
    time.sleep(trainer.progress.step in FAULTS.get("slow save", ()))
    save(trainer)


# At the top level, so that ranks which `--nproc` spawns get the faults too.
Trainer.step, Trainer.save, Learner.compute_gradients = faulty_step, slow_save, noting_gradients
if __name__ == "__main__":
    main()
