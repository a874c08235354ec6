"""How commands speak: results on stdout, the log on stderr, and no traceback for a mistake."""

import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from nmt_gru.errors import NmtGruError

log = logging.getLogger("nmt_gru")


class StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = f"{record.levelname.title()}: " if record.levelno > logging.INFO else ""
        # A message may quote a user's text, which must not steer the terminal.
        text = "".join(
            char if char.isprintable() or char.isspace() else ascii(char)[1:-1]
            for char in record.getMessage()
        )
        print(label + text, file=sys.stderr, flush=True)  # a progress bar replaces sys.stderr


def describe(error: NmtGruError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


@contextmanager
def console() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    log.handlers, log.propagate = [StderrHandler()], False
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # as after `| head -1`; Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(0)
    except (NmtGruError, OSError) as error:
        log.error("%s", describe(error))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
