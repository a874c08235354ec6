"""How commands speak: results on stdout, the log on stderr, and no traceback for a mistake."""

import io
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from nmt_gru.errors import NmtGruError, missing_extra
from nmt_gru.signals import ending_signals, handling
from nmt_gru.text.output import printable

log = logging.getLogger("nmt_gru")

# What the extra `train` installs.
_OF_TRAIN = ("torch", "datasets", "pyarrow", "matplotlib", "sklearn", "tomli_w")
# The library's messages name its arguments, in backticks. Here they are flags.
_ARGUMENT = re.compile(
    "`(back|data|device|encoding|epochs|init_from|minutes|out|output|plot|preset|split|src|steps"
    "|teacher|tgt|tokenizer|type|unwrap|valid|vocab_size|weight)`"
)


class StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = f"{record.levelname.title()}: " if record.levelno > logging.INFO else ""
        try:
            if sys.stderr:  # which a progress bar replaces
                print(label + printable(record.getMessage()), file=sys.stderr, flush=True)
        except OSError:  # nobody reads the log any more, which is no reason to stop the work
            _discard(2)


class ClosedOutput(io.TextIOBase):
    """For a command that was started without standard output. Python would drop its results."""

    def write(self, text: str) -> int:
        raise NmtGruError("Standard output is closed, so the result has nowhere to go.")


def _discard(descriptor: int) -> None:
    """Or Python would fail again as it flushes the stream at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def describe(error: NmtGruError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return _ARGUMENT.sub(lambda match: "--" + match[1].replace("_", "-"), str(error))


@contextmanager
def console() -> Iterator[None]:
    sys.stdout = sys.stdout or ClosedOutput()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    log.handlers, log.propagate = [StderrHandler()], False
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    try:
        try:
            # An orderly exit removes the scratch files.
            with handling(ending_signals(), lambda number: sys.exit(128 + number)):
                yield
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # as after `| head -1`
        _discard(1)
        sys.exit(0)
    except (NmtGruError, OSError) as error:
        log.error("%s", describe(error))
        sys.exit(1)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _OF_TRAIN:
            raise
        log.error("%s", missing_extra(f"This uses {error.name}, and so", "train"))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
