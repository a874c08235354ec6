"""The signals that ask a command to end."""

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager


def ending_signals() -> list[int]:
    """SIGTERM, and SIGHUP from a terminal that closes, unless `nohup` has us ignore that."""
    hangup = getattr(signal, "SIGHUP", None)
    heeded = hangup is not None and signal.getsignal(hangup) is not signal.SIG_IGN
    return [signal.SIGTERM, hangup] if hangup and heeded else [signal.SIGTERM]


@contextmanager
def handling(numbers: Iterable[int], handler: Callable[[int], object]) -> Iterator[None]:
    before = {number: signal.signal(number, lambda got, _: handler(got)) for number in numbers}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)
