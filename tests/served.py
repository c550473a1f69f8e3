"""A live `serve` on loopback, with OpenAI's own client and with plain HTTP."""

import json
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import openai
import pytest

import medschool
from medschool.engine.engine import Engine

CHAT, TEXT = "/v1/chat/completions", "/v1/completions"
GOUT = [{"role": "user", "content": "What causes gout?"}]


class Served:
    def __init__(self, serving, engines):
        self.serving, self.engines = serving, engines
        self.name = next(iter(serving.models))
        # Strictly, so that every response is checked against the client's own types.
        self.client = openai.OpenAI(
            base_url=serving.base_url,
            api_key=serving.api_key,
            max_retries=0,
            _strict_response_validation=True,
        )

    def chat(self, messages=GOUT, **options):
        options = {"model": self.name, "max_tokens": 8} | options
        return self.client.chat.completions.create(messages=messages, **options)

    def said(self, messages=GOUT, **options):
        return self.chat(messages, **options).choices[0].message.content

    def open(self, path, body, method="POST", **headers):
        """Sends a request, and leaves its response unread."""
        connection = HTTPConnection("127.0.0.1", self.serving.port, timeout=60)
        headers = {"Authorization": f"Bearer {self.serving.api_key}"} | headers
        body = json.dumps({"model": self.name} | body) if isinstance(body, dict) else body
        connection.request(method, path, body, headers)
        return connection

    def send(self, path, body, method="POST", **headers):
        with closing(self.open(path, body, method, **headers)) as connection:
            response = connection.getresponse()
            return response.status, response.read().decode()

    def post(self, path, body, status=200):
        got, text = self.send(path, body)
        assert got == status, text
        return json.loads(text)


@contextmanager
def served(*models, **options):
    engines, enter = [], Engine.__enter__
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Engine, "__enter__", lambda self: engines.append(self) or enter(self))
        options = {"port": 0, "dtype": "float32", "progress": False} | options
        serving = medschool.serve(*models, **options)
    with serving, (live := Served(serving, engines)).client:
        yield live


def eventually(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.005)
    pytest.fail("it never happened")
