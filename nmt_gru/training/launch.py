"""Starting several ranks on this machine, with torchrun's launcher."""

import logging
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from nmt_gru.errors import NmtGruError
from nmt_gru.signals import ending_signals

RENDEZVOUS = "NMT_GRU_RENDEZVOUS"  # the ranks meet in this file, so no port is opened


def launch(count: int, rank_main: Callable[..., None], *arguments: object) -> int:
    """Call `rank_main` in `count` processes, and return the job's exit status."""
    from torch.distributed.elastic.multiprocessing import DefaultLogsSpecs, SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.launcher import LaunchConfig, elastic_launch

    logging.disable(logging.CRITICAL)  # the launcher would repeat, at length, what a rank has said
    os.environ.setdefault("TORCH_ELASTIC_SHUTDOWN_TIMEOUT", "150")  # time for the ranks to save
    os.environ["TORCH_DISABLE_SHARE_RDZV_TCP_STORE"] = "1"
    if Path("/sys/class/net/lo").exists():
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    with tempfile.TemporaryDirectory(prefix="nmt-gru-") as folder:
        os.environ[RENDEZVOUS] = str(Path(folder, "ranks"))
        config = LaunchConfig(
            min_nodes=1,
            max_nodes=1,
            nproc_per_node=count,
            max_restarts=0,
            rdzv_backend="c10d",
            rdzv_endpoint=str(Path(folder, "launcher")),
            rdzv_configs={"store_type": "file"},
            local_addr="127.0.0.1",
            logs_specs=DefaultLogsSpecs(folder),
            signals_to_handle=",".join(
                signal.Signals(n).name for n in (signal.SIGINT, *ending_signals())
            ),
        )
        try:
            elastic_launch(config, rank_main)(*arguments)
        except SignalException as stop:
            return 128 + stop.sigval
        except ChildFailedError as error:
            rank, failure = error.get_first_failure()
            if failure.exitcode >= 0:
                return failure.exitcode
            raise NmtGruError(
                f"Rank {rank} was ended by signal {-failure.exitcode}. "
                "The same command resumes the run from its last save."
            ) from None
        finally:
            logging.disable(logging.NOTSET)
    return 0


def die_with_launcher() -> None:
    """A rank whose launcher was killed would train on unseen, and keep the run folder locked."""
    launcher = os.getppid()

    def watch() -> None:
        while os.getppid() == launcher:
            time.sleep(0.05)
        os._exit(1)

    if os.name == "posix" and "TORCHELASTIC_RUN_ID" in os.environ:
        threading.Thread(target=watch, daemon=True).start()
