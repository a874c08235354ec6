"""A request's fields, from JSON, a form or the query, within the server's limits."""

import asyncio
import json
import re
from typing import Any
from urllib.parse import parse_qsl

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException
from starlette.requests import Request

from nmt_gru.formats.kinds import MAX_BYTES
from nmt_gru.server.service import Direction

MAX_BODY = 2_000_000
MAX_FILE_BODY = MAX_BYTES + MAX_BODY
MAX_CHARACTERS = 100_000  # of all a request's texts
MAX_TEXTS = 1000
MAX_ALTERNATIVES = 10
MAX_TERMS = 1000
UPLOAD_SECONDS = 120


def invalid(problem: str) -> HTTPException:
    return HTTPException(400, f"Invalid request: {problem}")


class Fields:
    def __init__(self, values: dict[str, Any], is_json: bool) -> None:
        self.values, self.is_json = values, is_json

    def text(self, name: str, default: str | None = None) -> str:
        value = self.values.get(name) or default
        if value is None:
            raise invalid(f"missing {name} parameter")
        if not isinstance(value, str):
            raise invalid(f"{name} must be a string")
        return value

    @property
    def is_batch(self) -> bool:
        return isinstance(self.values.get("q"), list)

    def texts(self) -> list[str]:
        texts = self.values["q"] if self.is_batch and self.values["q"] else [self.text("q")]
        if not all(isinstance(text, str) for text in texts):
            raise invalid("q must be a string, or a list of strings")
        if len(texts) > MAX_TEXTS:
            raise invalid(f"q has {len(texts):,} texts, and the limit is {MAX_TEXTS:,}")
        if (size := sum(map(len, texts))) > MAX_CHARACTERS:
            raise invalid(f"q has {size:,} characters, and the limit is {MAX_CHARACTERS:,}")
        # A browser sends a form's line ends as CRLF.
        return texts if self.is_json else [re.sub("\r\n?", "\n", texts[0]).removesuffix("\n")]

    def direction(self) -> Direction:
        terms = self.values.get("glossary") or None
        terms = _from_json(terms, "glossary") if isinstance(terms, str) else terms
        # Anything but a mapping could name a file of this machine.
        if terms is not None and not (isinstance(terms, dict) and len(terms) <= MAX_TERMS):
            raise invalid(f"glossary must be an object of at most {MAX_TERMS:,} terms")
        return Direction(self.text("source"), self.text("target"), terms)

    def is_html(self) -> bool:
        if (form := self.text("format", "text").lower()) not in ("text", "html"):
            raise invalid("format must be text or html")
        return form == "html"

    def alternatives(self) -> int:
        value = str(self.values.get("alternatives") or 0).strip()
        if not re.fullmatch(r"-?[0-9]{1,9}", value) or int(value) > MAX_ALTERNATIVES:
            raise invalid(f"alternatives must be a whole number of at most {MAX_ALTERNATIVES}")
        return max(0, int(value))

    def is_aligned(self) -> bool:
        return str(self.values.get("alignment")).lower() in ("true", "1")

    def file(self) -> tuple[str, bytes]:
        file = self.values.get("file")
        if not isinstance(file, tuple):
            raise invalid("missing file parameter")
        if not (name := re.split(r"[/\\]", file[0])[-1][-200:]):
            raise invalid("empty file name")
        return name, file[1]


async def read_fields(request: Request, limit: int) -> Fields:
    body = await _body(request, limit)
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind == "application/json" or kind.endswith("+json"):
        if not isinstance(values := _from_json(body, "the body"), dict):
            raise invalid("the JSON must be an object")
        return Fields(values, is_json=True)
    form = await _multipart(request, body) if kind == "multipart/form-data" else _form(body)
    # The query wins, and of a repeated field the first.
    return Fields(dict(reversed(_form(request.scope["query_string"]) + form)), is_json=False)


async def _body(request: Request, limit: int) -> bytes:
    too_large = HTTPException(413, f"The request is over {limit // 10**6} MB.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise too_large
    except TimeoutError:
        raise HTTPException(408, f"The request took over {UPLOAD_SECONDS} s to arrive.") from None
    return bytes(body)


def _from_json(text: str | bytes, what: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise invalid(f"{what} is not valid JSON") from None


def _form(encoded: bytes) -> list[tuple[str, Any]]:
    """Starlette would read the unescaped accents that `curl -d` sends as Latin-1."""
    if encoded.lstrip().startswith(b"{"):
        raise invalid("JSON needs the header Content-Type: application/json")
    try:
        return parse_qsl(encoded.decode(), True, errors="strict", max_num_fields=100)
    except ValueError:
        raise invalid("a form must be UTF-8, with at most 100 fields") from None


async def _multipart(request: Request, body: bytes) -> list[tuple[str, Any]]:
    async def receive() -> dict[str, Any]:
        return {"type": "http.request", "body": body}

    try:
        parsing = Request(request.scope, receive).form(
            max_files=1, max_fields=100, max_part_size=MAX_BODY
        )
        async with parsing as form:
            return [
                (name, (v.filename or "", await v.read()) if isinstance(v, UploadFile) else v)
                for name, v in form.multi_items()
            ]
    except (MultiPartException, ValueError, LookupError):
        raise invalid("the multipart form is malformed") from None
