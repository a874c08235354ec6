"""Translated files that wait to be fetched. They stay in memory, so a crash leaves none behind."""

import asyncio
import secrets
from pathlib import PurePosixPath

from starlette.exceptions import HTTPException

KEPT_SECONDS = 600
MAX_KEPT_BYTES = 200_000_000
OVERHEAD = 10_000  # counted for each file, which also limits their number


class Downloads:
    def __init__(self) -> None:
        self.files: dict[
            str, tuple[str, bytes]
        ] = {}  # by a secret name: the real one, and the file
        self.size = 0

    def check_room(self) -> None:
        if self.size >= MAX_KEPT_BYTES:
            raise HTTPException(503, "Too many translated files are waiting. Try again in a while.")

    def add(self, name: str, content: bytes) -> str:
        secret = secrets.token_urlsafe(24) + PurePosixPath(name).suffix.lower()
        self.files[secret] = name, content
        self.size += len(content) + OVERHEAD
        asyncio.get_running_loop().call_later(KEPT_SECONDS, self._forget, secret)
        return secret

    def get(self, secret: str) -> tuple[str, bytes]:
        if secret not in self.files:
            raise HTTPException(
                404, f"No such file. Each is deleted after {KEPT_SECONDS // 60} minutes."
            )
        return self.files[secret]

    def _forget(self, secret: str) -> None:
        self.size -= len(self.files.pop(secret)[1]) + OVERHEAD
