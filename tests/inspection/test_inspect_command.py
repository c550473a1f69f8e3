"""`medschool inspect`, as it is typed."""

import json
import signal
import socket
import subprocess
import sys

import pytest
from mock_server import VLLM, MockServer
from visitors import SCRIPTED, Visitor

from medschool.cli import main


@pytest.fixture
def typed(model_folder, monkeypatch, capsys):
    def typed(*arguments):
        command = ["medschool", "inspect", model_folder, *arguments, "--dtype", "float32"]
        monkeypatch.setattr(sys, "argv", list(map(str, command)))
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, capsys.readouterr().out

    return typed


def test_every_view_is_printed_with_the_figures_of_the_json(typed):
    arguments = "The patient needs insulin today", "--sample", 2, "--turn", "user: Hello"
    (status, printed), found = typed(*arguments), json.loads(typed(*arguments, "--json")[1])
    assert status == 0
    for title in ("Tokens", "Next word", "Surprise", "Attention", "Embeddings", "Chat document"):
        assert f"\n{title}\n" in printed
    assert f"{found['next']['remainder']:.1%}" in printed
    assert f"{found['surprise']['bits']:.1f} bits in all" in printed
    assert "•insulin" in printed
    assert "⟦<|user|>⟧Hello" in printed


def test_two_texts_share_a_table(typed):
    status, printed = typed("He has", "--other", "She has", "--view", "next")
    assert status == 0
    assert "B  tiny: She has" in printed
    assert printed.count("Token ") == 1
    assert "Surprise" not in printed


def test_a_space_that_tells_two_sides_apart_is_shown(typed):
    assert "B  tiny: He has␣\n" in typed("He has", "--other", "He has ", "--view", "tokens")[1]


def test_text_cannot_steer_the_terminal(typed):
    text = "red\x1b[31m [bold]x[/bold] \x07 \u202eabc"
    _, printed = typed(text, "--other", text, "--words", "a\x1b[2J,b,c")
    assert not {"\x1b", "\x07", "\u202e"} & set(printed)
    assert "[bold]x[/bold]" in printed


def test_too_long_fails_with_what_could_be_shown(typed):
    status, printed = typed("potassium " * 400, "--json")
    found = json.loads(printed)
    assert (status, found["error"], found["chat"]["too_long"]) == (1, "failed", True)


@pytest.mark.parametrize("arguments", [[""], ["a", "--turn", "nurse: Hi"], ["a\udcff"]])
def test_bad_input(typed, arguments):
    status, printed = typed(*arguments, "--json")
    assert (status, json.loads(printed)["error"]) == (2, "bad_input")


def test_a_port_in_use_is_refused(typed):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, printed = typed("--port", taken.getsockname()[1], "--json")
    assert (status, json.loads(printed)["error"]) == (2, "refused")


def test_the_page_needs_its_link_and_stops_on_a_signal():
    with MockServer(" pain", VLLM, likely=lambda _: {" pain": -1.0}) as server:
        command = [sys.executable, "-m", "medschool", "inspect", server.url, "--port=0", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            try:
                served = json.loads(process.stdout.readline())
                assert server.requests == []
                stranger, viewer = Visitor(served["port"]), Visitor(served["port"], served["link"])
                click = {"click": json.dumps({"view": "next", "asked": {"text": "Chest"}})}
                form = viewer.get("/").hidden | click
                assert stranger.get("/").status == 403
                assert stranger.get(f"/sign-in/1-{'0' * 32}").status == 403
                assert stranger.post("/view", form, SCRIPTED).status == 403
                assert viewer.post("/view", click, SCRIPTED).status == 403
                assert viewer.post("/view", form | {"click": "{"}, SCRIPTED).status == 400
                assert "36.8%" in viewer.post("/view", form, SCRIPTED).html
            finally:
                process.send_signal(signal.SIGTERM)
            assert b"Chest" not in process.communicate(timeout=30)[1]
    assert process.returncode == 0
