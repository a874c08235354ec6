"""DistributedDataParallel, with a short cut for CPU ranks that share a machine.

gloo sends their gradients through sockets, and the cores that should be training do the copying.
A communication hook averages them in shared memory instead, and new weights travel there too.
"""

import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import torch
from torch import Tensor, distributed, nn
from torch.futures import Future
from torch.nn.parallel import DistributedDataParallel

from nmt_gru.training.ranks import Ranks


def in_parallel(module: nn.Module, ranks: Ranks) -> DistributedDataParallel:
    if not _share_memory(ranks):
        return DistributedDataParallel(module, gradient_as_bucket_view=True)
    length = sum(weight.numel() for weight in module.parameters())
    buffers = _shared_floats(ranks, ranks.size * length).view(ranks.size, length)

    def average(_: None, bucket: distributed.GradBucket) -> Future[Tensor]:
        gradient = bucket.buffer()
        first, second, *rest = shares = buffers[:, : len(gradient)].unbind()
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


def weight_exchange(owned: list[tuple[Tensor, int]], ranks: Ranks) -> Callable[[], None]:
    """`Ranks.copy_from_owners` for these weights, to be called once after each backward pass."""
    if not owned or not _share_memory(ranks):
        return partial(ranks.copy_from_owners, owned)
    sizes = [weight.numel() for weight, _ in owned]
    buffers = list(zip(owned, _shared_floats(ranks, sum(sizes)).split(sizes), strict=True))

    def exchange() -> None:
        for (weight, owner), buffer in buffers:
            if owner == ranks.rank:
                buffer.view_as(weight).copy_(weight)
        distributed.barrier()  # the next backward pass waits, in its turn, until all have read
        for (weight, owner), buffer in buffers:
            if owner != ranks.rank:
                weight.copy_(buffer.view_as(weight))

    return exchange


def _share_memory(ranks: Ranks) -> bool:
    one_machine = os.environ.get("LOCAL_WORLD_SIZE") == str(ranks.size) and os.name == "posix"
    return ranks.size > 1 and ranks.device.type == "cpu" and one_machine


def _shared_floats(ranks: Ranks, length: int) -> Tensor:
    """A vector in memory that all ranks have mapped."""

    def make_file() -> str:
        file = stack.enter_context(tempfile.NamedTemporaryFile(prefix="nmt-gru-"))  # noqa: SIM115
        file.write(bytes(4 * length))  # a full disk is an error now, not a crash later
        file.flush()
        return file.name

    with ExitStack() as stack:
        floats = torch.from_file(ranks.on_first(make_file), shared=True, size=length)
        distributed.barrier()  # the file may lose its name once all have mapped it
    return floats
