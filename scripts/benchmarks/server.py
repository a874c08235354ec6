"""The server on loopback: its delay, its speed under load, and a long run with bad clients.

TEXT has a sentence a line. Run nothing else meanwhile, but for the long run.
"""

import asyncio
import json
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import psutil
import typer
from measuring import NMT_GRU, finish, table

from nmt_gru import Translator
from nmt_gru.text.lines import read_lines

CLIENTS = 32


class Part(StrEnum):
    delay = "delay"
    load = "load"
    soak = "soak"


def request(body: bytes) -> bytes:
    head = "POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def asking(text: str | list[str]) -> bytes:
    return request(json.dumps({"q": text, "source": "en", "target": "fr"}).encode())


class Client:
    def __init__(self, port: int) -> None:
        self.port = port
        self.streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def send(self, data: bytes) -> asyncio.StreamReader:
        self.streams = self.streams or await asyncio.open_connection("127.0.0.1", self.port)
        self.streams[1].write(data)
        return self.streams[0]

    async def ask(self, data: bytes) -> tuple[int, bytes]:
        reader = await self.send(data)
        head = await reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: (\d+)", head)
        return int(head[9:12]), await reader.readexactly(int(length[1])) if length else b""

    def leave(self) -> None:
        if self.streams:
            self.streams[1].close()
        self.streams = None


class Benchmark:
    def __init__(self, lines: list[str], port: int, server: psutil.Process, requests: int) -> None:
        self.lines, self.port, self.server, self.requests = lines, port, server, requests
        self.translator = Translator.load()

    async def delay(self) -> None:
        client, times = Client(self.port), []
        for line in [line for line in self.lines if len(line.split()) == 20][:60]:
            start = time.perf_counter()
            self.translator.translate(line)
            middle = time.perf_counter()
            await client.ask(asking(line))
            times.append((middle - start, time.perf_counter() - middle))
        sides = *zip(*times, strict=True), [served - direct for direct, served in times]
        row = (f"{1000 * statistics.median(side):.1f}" for side in sides)
        table(["20 words in `Translator`, ms", "Served", "Added"], [row])

    async def load(self) -> None:
        lines = self.lines[:1500]
        words, waiting = sum(len(line.split()) for line in lines), iter(lines)
        with tempfile.TemporaryDirectory() as name:
            (file := Path(name, "text")).write_text("\n".join(lines), encoding="utf-8")
            bulk = finish(*NMT_GRU, "translate", stdin=file).seconds
            bulk -= finish(*NMT_GRU, "translate", "Yes").seconds

        async def keep_asking(client: Client) -> None:
            for line in waiting:
                assert (await client.ask(asking(line)))[0] == 200

        start = time.perf_counter()
        await asyncio.gather(*(keep_asking(Client(self.port)) for _ in range(CLIENTS)))
        served = time.perf_counter() - start
        await (long := Client(self.port)).send(asking(lines[:500]))
        await asyncio.sleep(1)
        start = time.perf_counter()
        await Client(self.port).ask(asking("Where is the station?"))
        row = f"{words / bulk:,.0f}", f"{words / served:,.0f}", f"{bulk / served:.0%}"
        head = ["The command, words a second", "32 clients", "Share", "Behind a long request, ms"]
        table(head, [[*row, f"{1000 * (time.perf_counter() - start):.0f}"]])
        long.leave()

    async def soak(self) -> None:
        rng, counts, memory = random.Random(0), Counter[str](), []
        texts = [" ".join(line.split()[: rng.randint(1, 5)]) for line in self.lines]
        expected = dict(zip(texts, self.translator.translate(texts), strict=True))
        numbers = iter(range(1, self.requests + 1))

        async def keep_asking(client: Client) -> None:
            for number in numbers:
                if number in (self.requests // 10, self.requests):
                    memory.append(self.server.memory_info().rss / 1e6)
                text, chance = rng.choice(texts), rng.random()
                if chance < 0.1:  # within the request, or while it is translated
                    await client.send(asking(text)[: rng.choice((30, -5, None))])
                    await asyncio.sleep(0.002)
                    client.leave()
                    counts["abandoned"] += 1
                elif chance < 0.3:
                    body = bytearray(asking(text).partition(b"\r\n\r\n")[2])
                    body[rng.randrange(len(body))] = rng.choice(b'\0"{\xff\\')
                    counts[f"damaged: {(await client.ask(request(bytes(body))))[0]}"] += 1
                else:
                    status, answer = await client.ask(asking(text))
                    right = status == 200 and json.loads(answer)["translatedText"] == expected[text]
                    counts["right" if right else f"wrong: {status}"] += 1

        await asyncio.gather(*(keep_asking(Client(self.port)) for _ in range(CLIENTS)))
        table(["Requests", "Count"], sorted(counts.items()))
        table(["MB after a tenth", "At the end"], [[f"{size:.0f}" for size in memory]])


def main(
    text: Path,
    part: Annotated[list[Part] | None, typer.Option(help="[default: all]")] = None,
    requests: int = 50_000,
) -> None:
    with subprocess.Popen([*NMT_GRU, "serve", "--port=0"], stderr=subprocess.PIPE) as server:
        try:
            assert server.stderr
            port = int(server.stderr.readline().rpartition(b":")[2])
            process = psutil.Process(server.pid)
            benchmark = Benchmark(list(read_lines(text)), port, process, requests)
            for name in part or Part:
                asyncio.run(getattr(benchmark, name)())
        finally:
            server.terminate()
            print(server.communicate()[1].decode(), end="")


if __name__ == "__main__":
    typer.run(main)
