"""`serve` and llama-server, each in a new process, and one light client for both."""

import json
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import NamedTuple

from benchmarks import sides

CHAT = "/v1/chat/completions"
_TOKENS_A_SLOT = 1280


class Timing(NamedTuple):
    first: float
    """Seconds until the first text."""
    rest: float


@dataclass(frozen=True)
class Server:
    url: str
    slots: int = 1
    key: str = ""
    pid: int | None = None

    def open(self, path, body):
        connection = HTTPConnection(self.url.removeprefix("http://"))
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        connection.request("POST", path, json.dumps(body).encode(), headers)
        return connection

    def whole(self, messages, tokens, n=1):
        with closing(self.open(CHAT, _greedy(messages, tokens) | {"n": n})) as connection:
            assert len(json.load(connection.getresponse())["choices"]) == n

    def stream(self, messages, tokens):
        body = _greedy(messages, tokens)
        body |= {"stream": True, "stream_options": {"include_usage": True}}
        started, first, chunks = time.perf_counter(), None, []
        with closing(self.open(CHAT, body)) as connection:
            for line in connection.getresponse():
                if line.startswith(b"data: {"):
                    chunks.append(line[6:])
                    if first is None and json.loads(line[6:])["choices"][0]["delta"].get("content"):
                        first = time.perf_counter()
        rest = time.perf_counter() - first
        assert json.loads(chunks[-1])["usage"]["completion_tokens"] == tokens, "unequal work"
        return Timing(first - started, rest)


def _greedy(messages, tokens):
    return {"messages": messages, "max_tokens": tokens, "ignore_eos": True, "temperature": 0}


@contextmanager
def medschool(model, dtype):
    command = [sys.executable, "-m", "medschool", "serve", model, "--dtype", dtype]
    command += ["--device", "cpu", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=sides.ENVIRONMENT) as process:
        try:
            started = json.loads(process.stdout.readline())
            yield Server(started["url"], key=started["api_key"], pid=process.pid)
        finally:
            process.terminate()
    assert process.returncode == 0, "it did not stop cleanly"


@contextmanager
def llama_server(model, dtype, slots, flags):
    """With the cheapest sampler that is greedy."""
    flags += f" -np {slots} -c {slots * _TOKENS_A_SLOT} --cache-ram 0 --samplers top_k --top-k 1"
    with sides.serving(model, dtype, flags) as url:
        yield Server(url, slots)
