"""Progress on stderr: a bar on a terminal, and a plain line now and then anywhere else."""

import logging
import sys
import time
from contextlib import suppress
from typing import Self

from nmt_gru.text.output import printable

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 10


class Progress:
    """Shows how far a task has come. Silent unless the package's log shows INFO messages."""

    def __init__(self, task: str, total: float | None = None) -> None:
        self.task = task
        self.last_line = time.monotonic()
        self.bar = None
        if sys.stderr and sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
            from rich import console, progress

            self.bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(bar_width=12),
                progress.TextColumn("{task.fields[status]}", markup=False),
                console=console.Console(stderr=True, soft_wrap=True),
                transient=True,
                redirect_stdout=False,
                refresh_per_second=4,
            )
            self.row = self.bar.add_task(task, total=total, status="")

    def update(self, done: float, status: str) -> None:
        if self.bar:
            self.bar.update(self.row, completed=done, status=printable(status))
        elif time.monotonic() - self.last_line >= SECONDS_BETWEEN_LINES:
            self.last_line = time.monotonic()
            log.info("%s: %s", self.task, status)

    def __enter__(self) -> Self:
        if self.bar:
            self.bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.bar:
            with suppress(OSError):  # the terminal may have closed
                self.bar.stop()
