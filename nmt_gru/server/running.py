"""Listening on a socket, until a signal asks the server to finish."""

import logging
import signal
import socket
import sys
from collections.abc import Collection

import uvicorn

from nmt_gru.errors import NmtGruError
from nmt_gru.server.api import Api
from nmt_gru.server.guard import is_loopback
from nmt_gru.signals import ending_signals, handling

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), port), family=family, backlog=1024)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise NmtGruError(
            f"Cannot listen on {host}, port {port}: {reason}. Try another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or an answer waits 40 ms
    return listener


def run(api: Api, listener: socket.socket, allowed_hosts: Collection[str]) -> None:
    host, port = listener.getsockname()[:2]
    hosts = {name.lower() for name in allowed_hosts} if is_loopback(host) or allowed_hosts else None
    if not is_loopback(host) and not api.key:
        log.warning("Anyone who can reach this address can use it. NMT_GRU_API_KEY sets a key.")
    # Their messages may quote a request. uvicorn's access log would hold each query.
    for name in ("python_multipart", "uvicorn"):
        logging.getLogger(name).handlers = [logging.NullHandler()]
        logging.getLogger(name).propagate = False
    # The search gives up Python's lock at every step, and must not wait 5 ms to get it back.
    sys.setswitchinterval(0.0005)
    config = uvicorn.Config(
        api.app(hosts),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        interface="asgi3",
    )
    pairs = ", ".join("-".join(pair) for pair in api.service.languages.pairs)
    server = uvicorn.Server(config)
    # uvicorn finishes the requests in hand, and then raises the signal again.
    with handling(
        (signal.SIGINT, *ending_signals()), lambda _: setattr(server, "should_exit", True)
    ):
        log.info("Serving %s at http://%s:%d", pairs, f"[{host}]" if ":" in host else host, port)
        server.run([listener])
