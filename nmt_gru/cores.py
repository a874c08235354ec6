"""Sharing work among the cores."""

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")
_WORKER = "nmt-gru-worker"
MAX_PROCESSES = 16  # one reader cannot feed more


def count_cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def map_in_threads(
    work: Callable[[Task], Result], tasks: Sequence[Task], count: int
) -> list[Result]:
    """For work that mostly runs outside Python. Called from within such work, it starts no more."""
    if min(count, len(tasks)) < 2 or threading.current_thread().name.startswith(_WORKER):
        return list(map(work, tasks))

    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(count, _WORKER) as pool:
        return list(pool.map(work, tasks))


def giving_way(items: Iterable[Task]) -> Iterator[Task]:
    """For a worker's loop in Python. Another worker needs Python's lock after each short step of
    its search, and would otherwise wait 5 ms for it every time."""
    is_worker = threading.current_thread().name.startswith(_WORKER)
    for item in items:
        yield item
        if is_worker:
            time.sleep(0)


def map_in_processes(
    work: Callable[[Task], Result], tasks: Iterable[Task], alone: int
) -> Iterator[Result]:
    """As `map`, with only a few tasks in memory. The first `alone` are done here, so that a small
    job starts no process."""
    tasks, processes = iter(tasks), min(count_cores(), MAX_PROCESSES)
    yield from map(work, islice(tasks, alone if processes > 1 else None))
    if not (following := list(islice(tasks, 1))):
        return

    import multiprocessing
    from concurrent.futures import Future, ProcessPoolExecutor

    context = multiprocessing.get_context("spawn")  # a fork would share our locks
    with ProcessPoolExecutor(processes, context, initializer=_follow_parent) as pool:
        waiting: deque[Future[Result]] = deque()
        for task in chain(following, tasks):
            waiting.append(pool.submit(work, task))
            if len(waiting) > 2 * processes:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    from multiprocessing import parent_process

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def in_chunks(items: Iterable[Task], size: int) -> Iterator[list[Task]]:
    stream = iter(items)
    return iter(lambda: list(islice(stream, size)), [])
