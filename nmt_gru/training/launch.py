"""`--nproc`: start the ranks on this machine, and end them all when one fails."""

import multiprocessing
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from pathlib import Path

from nmt_gru.errors import NmtGruError
from nmt_gru.signals import ending_signals

RENDEZVOUS = "NMT_GRU_RENDEZVOUS"  # torchrun's ranks meet by its own variables instead
GRACE = 5  # seconds in which the others may report a failure before they are killed


def launch(rank_main: Callable[[], None], count: int) -> int:
    """Run `rank_main` in `count` processes, and return the job's exit status."""
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory(prefix="nmt-gru-") as folder:
        meeting = str(Path(folder, "rendezvous"))  # a file, so no port can be taken already
        ranks = [
            context.Process(target=_rank, args=(rank_main, rank, count, meeting))
            for rank in range(count)
        ]
        for rank in ranks:
            rank.start()

        def pass_on(number: int, _: object) -> None:
            for rank in ranks:
                if rank.pid and rank.is_alive():
                    os.kill(rank.pid, number)

        for number in ending_signals():
            signal.signal(number, pass_on)
        # On Windows the console tells every rank itself, and os.kill would end them unsaved.
        signal.signal(signal.SIGINT, pass_on if os.name == "posix" else signal.SIG_IGN)
        while not any(rank.exitcode for rank in ranks):
            running = [rank.sentinel for rank in ranks if rank.exitcode is None]
            if not running:
                break
            wait(running, timeout=1)
        statuses = [rank.exitcode or 0 for rank in ranks]
        deadline = time.monotonic() + GRACE
        for rank in ranks:
            rank.join(max(0, deadline - time.monotonic()))
            rank.kill()
    if min(statuses) < 0:
        raise NmtGruError(
            f"Rank {statuses.index(min(statuses))} was ended by signal {-min(statuses)}. "
            "The same command resumes the run from its last save."
        )
    return max(statuses)


def _rank(rank_main: Callable[[], None], rank: int, count: int, meeting: str) -> None:
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(count))
    os.environ.update({RENDEZVOUS: meeting, "LOCAL_WORLD_SIZE": str(count)})
    if Path("/sys/class/net/lo").exists():  # the ranks need not listen on the network
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    rank_main()


def die_with_launcher() -> None:
    """A rank whose launcher was killed would train on unseen, and keep the run folder locked."""
    parent = multiprocessing.parent_process()
    launcher = parent.pid if parent else os.getppid()

    def watch() -> None:
        while os.getppid() == launcher:
            time.sleep(0.05)
        os._exit(1)

    if os.name == "posix" and (parent or "TORCHELASTIC_RUN_ID" in os.environ):
        threading.Thread(target=watch, daemon=True).start()
