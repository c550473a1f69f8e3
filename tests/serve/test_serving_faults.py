"""Bad requests, a full queue, hang-ups and stopping."""

import json
import logging
import re
import signal
import sys
from contextlib import closing

import openai
import pytest
from folders import save_tiny_model
from served import CHAT, GOUT, TEXT, eventually, served

import medschool
from medschool.cli import main
from medschool.clinic.serve.api import MAX_BODY
from medschool.models.local import LocalModel

QUEUE = 4
WINDOW = 20_000
SECRET = "Mrs Okafor"
ENDLESS = {"messages": GOUT, "max_tokens": WINDOW - 100, "ignore_eos": True}
SHORT = {"messages": GOUT, "max_tokens": 5, "ignore_eos": True}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("m") / "long", max_position_embeddings=WINDOW)


@pytest.fixture(scope="module")
def live(folder):
    with served(folder, queue=QUEUE) as live:
        yield live


def user(*parts, **more):
    return {"messages": [{"role": "user", "content": list(parts) or SECRET, **more}]}


def image(url, **more):
    return user({"type": "image_url", "image_url": {"url": url, **more}})


def schema(value):
    return {"response_format": {"type": "json_schema", "json_schema": {"schema": value}}}


REFUSED = [
    (CHAT, {"frequency_penalty": 0.5}, "frequency_penalty"),
    (CHAT, {"logit_bias": {"5": 1}}, "logit_bias"),
    (CHAT, {"tools": [{"type": "function"}]}, "tools"),
    (CHAT, {"tool_choice": "required"}, "tool_choice"),
    (CHAT, {"store": True}, "store"),
    (CHAT, {"temprature": 1}, "temprature"),
    (CHAT, {"stream_options": {"more": 1}}, "stream_options.more"),
    (CHAT, {"reasoning_effort": "high"}, "reasoning_effort"),
    (CHAT, {"temperature": SECRET}, "temperature"),
    (CHAT, {"temperature": float("nan")}, "temperature"),
    (CHAT, {"n": 0}, "n"),
    (CHAT, {"max_tokens": 0}, "max_tokens"),
    (CHAT, {"max_tokens": 1, "max_completion_tokens": 2}, "max_completion_tokens"),
    (CHAT, {"max_tokens": 1, "min_tokens": 2}, "min_tokens"),
    (CHAT, schema({"type": "object"}) | {"min_tokens": 2}, "min_tokens"),
    (CHAT, {"top_logprobs": 2}, "top_logprobs"),
    (CHAT, {"logprobs": True, "top_logprobs": 20, "max_tokens": 10**5}, "logprobs"),
    (CHAT, {"response_format": {"type": "json_schema"}}, "response_format"),
    (CHAT, {"messages": []}, "messages"),
    (CHAT, {"messages": [*GOUT, {"role": "assistant", "content": SECRET}]}, "messages"),
    (CHAT, user(role="tool"), "messages[0].role"),
    (CHAT, user(name=SECRET), "messages[0].name"),
    (CHAT, user({"type": "text"}), "messages[0].content[0]"),
    (CHAT, user({"type": "file", "file": {"a": 1}}), "messages[0].content[0].file"),
    (CHAT, image("data:image/png;base64,@"), "messages[0].content[0].image_url.url"),
    (TEXT, {"prompt": ""}, "prompt"),
    (TEXT, {"prompt": [5, SECRET]}, "prompt"),
    (TEXT, {"prompt": [[5, -1]]}, "prompt"),
    (TEXT, {"suffix": SECRET}, "suffix"),
    (TEXT, {"best_of": 2}, "best_of"),
    (TEXT, {"max_tokens": 0}, "max_tokens"),
]


@pytest.mark.parametrize(("path", "fields", "param"), REFUSED)
def test_refused_by_name(live, path, fields, param):
    usual = user() if path == CHAT else {"prompt": SECRET}
    error = live.post(path, usual | fields, 400)["error"]
    assert (error["param"], error["type"]) == (param, "invalid_request_error")
    assert f"`{param}`" in error["message"]
    assert SECRET not in error["message"]


def test_a_pictures_address_is_never_fetched(live):
    error = live.post(CHAT, image(f"{live.serving.url}/scan.png"), 400)["error"]
    assert "fetches nothing" in error["message"]


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"\xff", b"[" * 10**5, b'{"prompt": "\\ud800"}'],
    ids=["empty", "cut", "list", "bytes", "deep", "surrogate"],
)
def test_a_body_that_is_no_request(live, body):
    assert live.post(TEXT, body, 400)["error"]["code"] == "invalid_json"


def test_an_oversized_body(live):
    assert live.post(TEXT, b" " * (MAX_BODY + 1), 413)["error"]["code"] == "request_too_large"
    assert live.post(TEXT, iter([b" " * MAX_BODY, b" "]), 413)  # in chunks, of no stated length


@pytest.mark.parametrize("stream", [False, True])
def test_a_prompt_that_is_too_long(live, stream):
    with pytest.raises(openai.BadRequestError) as raised:
        live.chat(user({"type": "text", "text": "\x01" * WINDOW})["messages"], stream=stream)
    assert raised.value.code == "context_length_exceeded"
    body = {"prompt": [[5], [5] * (WINDOW + 9)], "echo": True, "stream": stream}
    assert live.post(TEXT, body, 400)["error"]["code"] == "context_length_exceeded"


def test_keys_hosts_and_routes(live):
    for header in ("", "Bearer ", "Bearer wrong", "Bearer é", live.serving.api_key):
        for path in (CHAT, "/v1/models", "/v1/other"):
            assert live.send(path, SHORT, Authorization=header)[0] == 401
    assert live.send(CHAT, SHORT, Host="elsewhere.example")[0] == 400
    assert live.send("/", None, "GET")[0] == 403
    assert live.send(CHAT, None, "GET")[0] == 405
    assert live.post("/v1/embeddings", {}, 404)["error"]["code"] == "unknown_url"
    with pytest.raises(openai.NotFoundError, match="long"):
        live.chat(model="other")
    assert live.serving.api_key not in repr(live.serving)


def test_odd_requests_harm_no_other(live):
    odd = [
        (TEXT, {"prompt": [10**6]}, 400),
        (TEXT, {"prompt": [10**30], "echo": True, "logprobs": 1}, 400),
        (TEXT, {"prompt": [5], "echo": True, "logprobs": 1, "max_tokens": 0}, 200),
        (CHAT, {"messages": GOUT, "max_tokens": 5} | schema({"type": "nothing"}), 400),
        (CHAT, {"messages": GOUT, "max_tokens": 5} | schema({"$ref": "#/missing"}), 400),
        (CHAT, {"messages": GOUT, "max_tokens": 5} | schema({"const": 1}), 200),
        (CHAT, SHORT | {"temperature": 1e-300}, 200),
        (CHAT, SHORT | {"temperature": 2, "top_p": 1e-300, "top_k": 2**31, "seed": 10**30}, 200),
        (CHAT, SHORT | {"messages": [{"role": "user", "content": ""}]}, 200),
        (CHAT, image("data:image/png;base64,AAAA"), 400),
    ]
    with closing(live.open(CHAT, ENDLESS | {"stream": True})) as other:
        response = other.getresponse()
        assert [live.send(path, body)[0] for path, body, _ in odd] == [s for *_, s in odd]
        written = live.engines[0].generated_tokens
        eventually(lambda: live.engines[0].generated_tokens > written + 3)
        response.close()
    eventually(lambda: live.send(CHAT, SHORT | {"n": QUEUE})[0] == 200)


@pytest.mark.parametrize("stream", [False, True])
def test_the_queue_counts_replies_and_a_hang_up_frees_them(live, stream):
    (engine,) = live.engines
    before = engine.generated_tokens
    with closing(live.open(CHAT, ENDLESS | {"n": QUEUE - 1, "stream": stream})):
        eventually(lambda: engine.generated_tokens > before)
        with pytest.raises(openai.RateLimitError) as raised:
            live.chat(n=2)
        assert raised.value.response.headers["retry-after"] == "1"
        live.post(TEXT, {"prompt": ["a", "b"]}, 429)
        live.post(CHAT, SHORT)
    eventually(lambda: live.send(CHAT, SHORT | {"n": QUEUE})[0] == 200)
    stopped = engine.generated_tokens
    live.post(CHAT, SHORT)
    assert engine.generated_tokens - stopped == 5
    assert stopped - before < WINDOW
    error = live.post(TEXT, {"prompt": ["a", "b", "c"], "n": 2}, 400)["error"]
    assert error["code"] == "too_many_replies"


def test_a_fault_midway_ends_the_stream_and_logs_no_prompt(live, monkeypatch, caplog):
    async def stream(self, prompt, *_):
        yield "Rest"
        raise ValueError(prompt)

    monkeypatch.setattr(LocalModel, "stream", stream)
    caplog.set_level(logging.DEBUG, "medschool")
    chunks = live.chat(user()["messages"], stream=True)
    assert next(chunks).choices[0].delta.content == "Rest"
    with pytest.raises(openai.APIError, match="went wrong"):
        next(chunks)
    assert "ValueError" in caplog.text
    assert SECRET not in caplog.text


def test_stopping_tells_those_who_wait(folder, caplog):
    with served(folder) as live:
        before = live.engines[0].generated_tokens
        whole = live.open(CHAT, ENDLESS)
        eventually(lambda: live.engines[0].generated_tokens > before)
        streamed = live.open(CHAT, ENDLESS | {"stream": True})
        response = streamed.getresponse()
    with closing(whole), closing(streamed):
        assert whole.getresponse().status == 503
        assert "stopping" in response.read().decode().split("\n\n")[-2]
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


@pytest.mark.parametrize("key", [None, "ours"])
def test_the_command_shows_only_a_key_that_it_made(folder, key, monkeypatch, capsys):
    shown = []

    def wait(serving):
        shown.append(capsys.readouterr().out)
        made = json.loads(shown[0])["api_key"] if key else re.search(r"sk-\w+", shown[0])[0]
        with openai.OpenAI(base_url=serving.base_url, api_key=made or key) as client:
            shown.append([model.id for model in client.models.list()])
        raise KeyboardInterrupt

    monkeypatch.delenv("MEDSCHOOL_API_KEY", raising=False)
    monkeypatch.setattr("medschool.web.Running.wait", wait)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    options = ["--api-key", key, "--json"] if key else []
    command = ["medschool", "serve", str(folder), "--port", "0", "--dtype", "float32", *options]
    monkeypatch.setattr(sys, "argv", command)
    with pytest.raises(SystemExit) as ended:
        main()
    assert not ended.value.code
    assert shown[1] == ["long"]
    assert "ours" not in shown[0]


def test_bad_arguments(live, folder):
    with pytest.raises(medschool.InputError, match="--api-key"):
        medschool.serve(folder, port=0, api_key="")
    with pytest.raises(medschool.InputError, match="MODEL"):
        medschool.serve(port=0)
    with pytest.raises(medschool.RefusedError, match="in use"):
        medschool.serve(folder, port=live.serving.port)
