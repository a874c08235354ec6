"""DistributedDataParallel, with a short cut for CPU ranks that share a machine.

gloo sends their gradients through sockets, and the cores that should be training do the copying.
A communication hook averages them in shared memory instead.
"""

import os
import tempfile
from contextlib import ExitStack

import torch
from torch import Tensor, distributed, nn
from torch.futures import Future
from torch.nn.parallel import DistributedDataParallel

from nmt_gru.training.ranks import Ranks


def in_parallel(module: nn.Module, ranks: Ranks) -> DistributedDataParallel:
    one_machine = os.environ.get("LOCAL_WORLD_SIZE") == str(ranks.size) and os.name == "posix"
    if ranks.device.type != "cpu" or not one_machine:
        return DistributedDataParallel(module, gradient_as_bucket_view=True)
    shelves = _shared_rows(ranks, sum(weight.numel() for weight in module.parameters()))

    def average(_: None, bucket: distributed.GradBucket) -> Future[Tensor]:
        gradient = bucket.buffer()
        first, second, *rest = shares = shelves[:, : len(gradient)].unbind()
        torch.div(gradient, ranks.size, out=shares[ranks.rank])
        distributed.barrier()
        torch.add(first, second, out=gradient)  # in one order on all ranks, for the same bits
        for share in rest:
            gradient += share
        distributed.barrier()
        done: Future[Tensor] = Future()
        done.set_result(gradient)
        return done

    # One bucket: no core is free to average a part while the backward pass goes on.
    parallel = DistributedDataParallel(module, gradient_as_bucket_view=True, bucket_cap_mb=10**6)
    parallel.register_comm_hook(None, average)
    return parallel


def _shared_rows(ranks: Ranks, length: int) -> Tensor:
    """[ranks, length], in memory that all of them have mapped."""

    def make_file() -> str:
        file = stack.enter_context(tempfile.NamedTemporaryFile(prefix="nmt-gru-"))  # noqa: SIM115
        file.write(bytes(4 * ranks.size * length))  # a full disk is an error now, not a crash later
        file.flush()
        return file.name

    with ExitStack() as stack:
        rows = torch.from_file(ranks.on_first(make_file), shared=True, size=ranks.size * length)
        distributed.barrier()  # the file may lose its name once all have mapped it
    return rows.view(ranks.size, length)
