import json
import os
import re
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection
from typing import NamedTuple

import pytest

from tests.support import COMMAND


class Server(NamedTuple):
    process: subprocess.Popen
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/"

    def begin(self, path, body=None, method=None, **headers):
        """A dict or a list is sent as JSON."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        if isinstance(body, dict | list):
            body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
        return connection

    def ask(self, *arguments, **headers):
        connection = self.begin(*arguments, **headers)
        response = connection.getresponse()
        content = response.read()
        connection.close()
        is_json = response.getheader("Content-Type") == "application/json"
        return response.status, json.loads(content) if is_json else content

    def upload(self, name, content, **fields):
        parts = [f'name="{key}"\r\n\r\n{value}'.encode() for key, value in fields.items()]
        parts.append(f'name="file"; filename="{name}"\r\n\r\n'.encode() + content)
        body = b"".join(b"--cut\r\nContent-Disposition: form-data; " + p + b"\r\n" for p in parts)
        kind = {"Content-Type": "multipart/form-data; boundary=cut"}
        return self.ask("/translate_file", body + b"--cut--\r\n", **kind)


@contextmanager
def serving(*options, **environment):
    command = [*COMMAND, "serve", "--port=0", *options]
    env = os.environ | environment
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            line = process.stderr.readline()
            found = re.search(r"http://127\.0\.0\.1:(\d+)", line)
            assert found, line
            yield Server(process, int(found[1]))
        finally:
            process.kill()


@pytest.fixture(scope="session")
def server():
    with serving() as running:
        yield running
