"""One worker on each core, each with its own batch.

A step of decoding is many small products, and cores that share each one mostly wait for each
other. torch lets go of Python's lock while it computes, so threads will do.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Task = TypeVar("Task")
Result = TypeVar("Result")
MAX_WORKERS = 8  # more would queue for Python's lock

if hasattr(os, "register_at_fork"):
    # A forked child lacks OpenMP's threads, and would wait for them for ever.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def count_workers(device: torch.device) -> int:
    return min(torch.get_num_threads(), MAX_WORKERS) if device.type == "cpu" else 1


def map_on_cores(
    work: Callable[[Task], Result], tasks: Sequence[Task], device: torch.device
) -> list[Result]:
    threads, workers = torch.get_num_threads(), min(count_workers(device), len(tasks))
    if workers < 2:
        return list(map(work, tasks))

    def take_share() -> None:
        torch.get_num_threads()  # a thread's first call to torch would undo the next line
        torch.set_num_threads(threads // workers)

    try:
        with ThreadPoolExecutor(workers, initializer=take_share) as pool:
            return list(pool.map(work, tasks))
    finally:
        torch.set_num_threads(threads)  # new threads start from the number that was set last
