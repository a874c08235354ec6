"""The routes. LibreTranslate's clients must find each as they expect it."""

import asyncio
import secrets
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from nmt_gru.formats.kinds import EXTENSIONS
from nmt_gru.server import fields
from nmt_gru.server.downloads import Downloads
from nmt_gru.server.fields import Fields, invalid, read_fields
from nmt_gru.server.guard import Guard, as_json
from nmt_gru.server.pool import Abandoned, Ticket
from nmt_gru.server.service import Service

LIMITS = {"texts": 128, "files": 4}  # requests in hand
HERE = Path(__file__).parent
STATIC = {
    "/": ("page/index.html", "text/html"),
    "/page.css": ("page/page.css", "text/css"),
    "/page.js": ("page/page.js", "text/javascript"),
    "/words.js": ("page/words.js", "text/javascript"),
    "/icon.svg": ("page/icon.svg", "image/svg+xml"),
    "/spec": ("openapi.json", "application/json"),
    "/openapi.json": ("openapi.json", "application/json"),
}

Result = TypeVar("Result")


class Api:
    def __init__(self, service: Service, key: str) -> None:
        self.service, self.key, self.downloads = service, key, Downloads()
        self.threads = ThreadPoolExecutor(sum(LIMITS.values()), "nmt-gru-request")
        self.in_hand = Counter[str]()

    def app(self, hosts: Collection[str] | None) -> ASGIApp:
        posts = self.translate, self.detect, self.translate_file, self.suggest
        routes = [
            *(Route(f"/{post.__name__}", post, methods=["POST"]) for post in posts),
            Route("/languages", self.languages, methods=["GET", "POST"]),
            Route("/frontend/settings", self.settings),
            Route("/health", self.health),
            Route("/download_file/{name}", self.download_file),
            *(Route(path, _static(*file)) for path, file in STATIC.items()),
        ]
        return Guard(Router(routes, default=_not_found), hosts)

    async def translate(self, request: Request) -> Response:
        with self._admitted("texts"):
            given = await self._fields(request, fields.MAX_BODY)
            options = given.is_html(), given.alternatives(), given.is_aligned()
            arguments = given.texts(), given.direction(), *options
            answers = await self._run(request, self.service.translate, *arguments)
        by_field = {name: [answer[name] for answer in answers] for name in answers[0]}
        return as_json(by_field if given.is_batch else answers[0])

    async def detect(self, request: Request) -> Response:
        with self._admitted("texts"):
            given = await self._fields(request, fields.MAX_BODY)
            return as_json(await self._run(request, self.service.detect, given.texts()))

    async def translate_file(self, request: Request) -> Response:
        with self._admitted("files"):
            self.downloads.check_room()
            given = await self._fields(request, fields.MAX_FILE_BODY)
            (name, data), direction = given.file(), given.direction()
            content, doubts = await self._run(
                request, self.service.translate_file, name, data, direction
            )
        path = PurePosixPath(name)
        ending = ".po" if path.suffix.lower() == ".pot" else path.suffix
        target = self.service.languages.find(direction.target)
        secret = self.downloads.add(f"{path.stem}.{target}{ending}", content)
        url = f"{request.base_url}download_file/{secret}"
        return as_json({"translatedFileUrl": url, "doubts": doubts})

    async def download_file(self, request: Request) -> Response:
        name, content = self.downloads.get(request.path_params["name"])
        disposition = f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}"
        return Response(
            content, 200, {"Content-Disposition": disposition}, "application/octet-stream"
        )

    async def suggest(self, request: Request) -> Response:
        raise HTTPException(403, "Suggestions are disabled on this server.")

    async def languages(self, request: Request) -> Response:
        return as_json(self.service.languages.listed())

    async def health(self, request: Request) -> Response:
        return as_json({"status": "ok"})

    async def settings(self, request: Request) -> Response:
        source, target = map(self.service.languages.described, self.service.languages.pairs[0])
        return as_json(
            {
                "apiKeys": bool(self.key),
                "charLimit": fields.MAX_CHARACTERS,
                "filesTranslation": True,
                "frontendTimeout": 200,
                "keyRequired": bool(self.key),
                "language": {"source": source, "target": target},
                "suggestions": False,
                "supportedFilesFormat": list(EXTENSIONS),
            }
        )

    @contextmanager
    def _admitted(self, kind: str) -> Iterator[None]:
        if self.in_hand[kind] >= LIMITS[kind]:
            raise HTTPException(
                503, f"The server is busy with {LIMITS[kind]} {kind}. Try again soon."
            )
        self.in_hand[kind] += 1
        try:
            yield
        finally:
            self.in_hand[kind] -= 1

    async def _fields(self, request: Request, limit: int) -> Fields:
        given = await read_fields(request, limit)
        if self.key and not (offered := given.text("api_key", "")):
            raise invalid("this server needs an api_key")
        if self.key and not secrets.compare_digest(ascii(offered), ascii(self.key)):
            raise HTTPException(403, "Invalid API key")
        return given

    async def _run(self, request: Request, work: Callable[..., Result], *arguments: Any) -> Result:
        """In a thread, until it is done or the client leaves."""
        ticket = Ticket()

        def in_thread() -> Result:
            with self.service.pool.holding(ticket):
                return work(*arguments)

        async def watch() -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            ticket.fail(Abandoned())

        watcher = asyncio.create_task(watch())
        try:
            return await asyncio.get_running_loop().run_in_executor(self.threads, in_thread)
        finally:
            watcher.cancel()
            ticket.fail(Abandoned())  # if the server is ended by force


def _static(name: str, kind: str) -> Callable[[Request], Awaitable[Response]]:
    content = (HERE / name).read_bytes()

    async def endpoint(request: Request) -> Response:
        return Response(content, media_type=kind)

    return endpoint


async def _not_found(scope: Scope, receive: Receive, send: Send) -> None:
    raise HTTPException(404, "There is no such route. /spec lists them.")
