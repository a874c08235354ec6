"""What holds for every request: the Host check, the headers, and errors as JSON."""

import ipaddress
import json
import logging
import re
import traceback
from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nmt_gru.errors import NmtGruError
from nmt_gru.server.pool import Abandoned

log = logging.getLogger(__name__)

HEADERS = {
    # Any page may call the API, as with LibreTranslate. No answer holds another client's text.
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Max-Age": "1728000",
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def as_json(value: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    # A lone surrogate, which JSON may bring, goes back as the escape that it came in.
    body = json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")
    return Response(body, status, headers, "application/json")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


class Guard:
    """With `hosts`, it answers only to those names and to loopback's own. A web page therefore
    cannot reach it by pointing a name of its own at 127.0.0.1 (DNS rebinding)."""

    def __init__(self, app: ASGIApp, hosts: Collection[str] | None) -> None:
        self.app, self.hosts = app, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        scope["app"] = self  # without one, Starlette answers a wrong method itself, in plain text
        try:
            self.check_host(Headers(scope=scope).get("host", ""))
            app = Response() if scope["method"] == "OPTIONS" else self.app
            await app(scope, receive, with_headers)
        except Exception as error:
            await _answer_to(error)(scope, receive, with_headers)

    def check_host(self, header: str) -> None:
        host = re.sub(r":[0-9]*$", "", header.lower())
        if self.hosts is not None and not (is_loopback(host) or host in self.hosts):
            raise HTTPException(403, "This server answers only to localhost. See --allow-host.")


def _answer_to(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        retry = {"Retry-After": "5"} if error.status_code == 503 else {}
        return as_json(
            {"error": error.detail}, error.status_code, {**(error.headers or {}), **retry}
        )
    if isinstance(error, NmtGruError):
        return as_json({"error": str(error)}, 400)
    if isinstance(error, ClientDisconnect | Abandoned):
        return Response(status_code=499)  # nobody reads it
    # An exception's message may quote a user's text, so only its place is logged.
    log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return as_json({"error": "The server failed. Its log says where."}, 500)
