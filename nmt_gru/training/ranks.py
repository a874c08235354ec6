"""The processes of a job, and how they agree. One process alone is the case of a single rank.

Gradients travel through DDP: NCCL on GPUs, gloo on CPUs. Decisions (stop, validate, save) travel
through a second, gloo group. That one never touches a GPU's queue, and it waits for days, since
rank 0 may be preparing a corpus. A rank that dies closes its sockets, which ends the wait at once.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

from nmt_gru.errors import NmtGruError, first_line
from nmt_gru.model.hardware import choose_device
from nmt_gru.training.launch import RENDEZVOUS

T = TypeVar("T")


class FailedElsewhere(Exception):
    """Rank 0 has met an error, and reports it."""


@dataclass(frozen=True)
class Ranks:
    device: torch.device
    rank: int = 0
    size: int = 1
    control: Any = None

    @property
    def first(self) -> bool:
        return self.rank == 0

    def maximum(self, *values: float) -> list[float]:
        if self.size == 1:
            return list(values)
        tensor = torch.tensor(values, dtype=torch.float64)
        distributed.all_reduce(tensor, distributed.ReduceOp.MAX, self.control)
        return tensor.tolist()

    def copy_from_owners(self, tensors: Iterable[tuple[torch.Tensor, int]]) -> None:
        """Give every rank each tensor as the rank beside it has it."""
        if self.size > 1:
            for work in [distributed.broadcast(t, owner, async_op=True) for t, owner in tensors]:
                work.wait()

    def gather(self, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value, self.control)
        return values

    def on_first(self, work: Callable[[], T]) -> T:
        """Rank 0 does the work, while the others wait for its result."""
        outcome: list[T] = []
        try:
            if self.first:
                outcome.append(work())
        finally:
            outcome = self.gather(outcome)[0]
        if not outcome:
            raise FailedElsewhere
        return outcome[0]


@contextmanager
def join_ranks(device_name: str) -> Iterator[Ranks]:
    device = choose_device(device_name)
    size = int(os.environ.get("WORLD_SIZE", 1))
    if device.type == "cuda":
        device = choose_device(f"cuda:{(device.index or 0) + int(os.environ.get('LOCAL_RANK', 0))}")
        torch.cuda.set_device(device)
    if size == 1:
        yield Ranks(device)
        return
    rank = int(os.environ["RANK"])
    backend = "nccl" if device.type == "cuda" and distributed.is_nccl_available() else "gloo"
    meeting = os.environ.get(RENDEZVOUS)
    try:
        store = distributed.FileStore(meeting, size) if meeting else None
        distributed.init_process_group(backend, store=store, rank=rank, world_size=size)
        control = distributed.new_group(backend="gloo", timeout=timedelta(days=7))
    except RuntimeError as error:
        raise NmtGruError(
            f"Rank {rank} cannot reach the others ({first_line(error)[-120:]}). If this node's "
            "name resolves to loopback, set GLOO_SOCKET_IFNAME to its network interface."
        ) from None
    try:
        yield Ranks(device, rank, size, control)
    except RuntimeError as error:
        if "gloo" not in str(error) and not isinstance(error, distributed.DistError):
            raise
        raise NmtGruError(
            f"Rank {rank} lost touch with another rank ({first_line(error)[-120:]}). "
            "The same command resumes the run from its last save."
        ) from None
    # Not after a failure: closing the groups could wait for a rank that is gone.
    distributed.barrier(control)
    distributed.destroy_process_group()
