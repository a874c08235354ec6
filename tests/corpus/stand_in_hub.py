"""As much of the Hugging Face Hub as the real clients need to read a repository, on loopback."""

import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

COMMIT = "a" * 40


class Hub(ThreadingHTTPServer):
    """Serves the folders under `root`, such as root/wmt/toy, as data sets and as models."""

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root = root
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.downloads = []
        self.failures = {}  # file name -> how many more downloads break off half-way


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self):
        url = urlsplit(self.path)
        pattern = r"(/api/\w+|/datasets)?/([\w-]+/[\w-]+)(?:/([\w-]+)/\w+/?(.*))?"
        match = re.fullmatch(pattern, unquote(url.path))
        if url.netloc or not match or not (self.server.root / match[2]).is_dir():
            return self.send(404, headers={"X-Error-Code": "RepoNotFound"})
        self.repository = self.server.root / match[2]
        action, path = match[3], self.repository / (match[4] or "")
        if not path.exists():
            return self.send(404, headers={"X-Error-Code": "EntryNotFound"})
        if action == "resolve":
            return self.send_file(path)
        if action == "tree":
            deep = parse_qs(url.query.lower()).get("recursive") == ["true"]
            content = self.describe(path.glob("**/*" if deep else "*"))
        elif action == "paths-info":
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            content = self.describe(self.repository / name for name in form["paths"])
        else:
            files = [e["path"] for e in self.describe(path.rglob("*")) if e["type"] == "file"]
            content = {"id": match[2], "sha": COMMIT, "siblings": [{"rfilename": f} for f in files]}
        return self.send(200, json.dumps(content).encode())

    do_GET = do_HEAD = do_POST = do_CONNECT = answer

    def describe(self, paths):
        return [
            {
                "type": "directory" if path.is_dir() else "file",
                "path": path.relative_to(self.repository).as_posix(),
                "size": path.stat().st_size,
                "oid": COMMIT,
            }
            for path in paths
            if path.exists()
        ]

    def send_file(self, path):
        content = path.read_bytes()
        headers = {"ETag": f'"{hashlib.sha1(content).hexdigest()}"', "X-Repo-Commit": COMMIT}
        if span := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            content = content[int(span[1]) : int(span[2] or len(content)) + 1]
        broken = False
        if self.command == "GET":
            self.server.downloads.append(path.name)
            if broken := self.server.failures.get(path.name, 0) > 0:
                self.server.failures[path.name] -= 1
        self.send(206 if span else 200, content, headers, broken)

    def send(self, status, content=b"", headers=(), broken=False):
        self.send_response(status)
        for name, value in {**dict(headers), "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[: len(content) // 2] if broken else content)
