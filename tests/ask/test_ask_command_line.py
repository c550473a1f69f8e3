import io
import json
import os
import pty
import signal
import subprocess
import sys
import threading

import pytest
from advisors import GUIDES
from drafts import believe
from libraries import use_word_helpers, write_files
from mock_server import VLLM, MockServer, Said

import medschool
from medschool.cli import main

EMERGENCY = "I have crushing chest pain"

LONG_REPLY = "Rest " * 198 + "helps."


@pytest.fixture
def typed(monkeypatch, capsys):
    def typed(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["medschool", "ask", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, *capsys.readouterr()

    return typed


@pytest.fixture
def guides(tmp_path, monkeypatch):
    use_word_helpers(monkeypatch)
    believe(monkeypatch)
    return write_files(tmp_path / "guides", GUIDES)


@pytest.mark.parametrize(
    ("more", "strategy"),
    [
        ("temperature = 0", {}),
        ('temperature = 0.9\nlibrary = "guides"', {}),
        ("", {"strategy": "ensemble-refinement", "samples": 2}),
    ],
    ids=["greedy", "sampled with a library", "refined"],
)
def test_exam_on_a_profile_gives_the_reply_that_ask_gives(
    model_folder, guides, tmp_path, write_rows, more, strategy
):
    profile = tmp_path / "ward.toml"
    profile.write_text(f'model = "{model_folder}"\nsystem = "Be brief."\nmax_tokens = 12\n{more}')
    questions = ["What is gout?", "How is metformin started?", "Who won the cup?"]
    bank = write_rows([{"question": question, "reference": "x"} for question in questions])
    examined = medschool.exam(profile, bank, out=tmp_path / "run", progress=False, **strategy)
    asked = []
    with medschool.ask(profile, progress=False, **strategy) as session:
        for question in questions:
            asked.append(session.ask(question).reply)
            session.ask("/new")
    assert asked == [row.answer for row in examined.answers]
    assert len(set(asked)) == 3


def test_a_later_turn_computes_only_its_new_tokens_and_old_turns_leave_room(model_folder):
    with medschool.ask(model_folder, max_tokens=8, min_tokens=8, progress=False) as session:
        engine = session.open().advisor.speaker.model.engine
        costs, results = [], []
        for number in range(12):
            before = engine.computed_tokens, engine.requested_tokens
            results.append(session.ask(f"Case {number}. " + "The joint is hot and red. " * 6))
            costs.append((engine.computed_tokens - before[0], engine.requested_tokens - before[1]))
    (first, _), _, _, (computed, requested) = costs[:4]
    assert requested > 3 * first
    assert computed < 1.5 * first
    assert any(result.dropped for result in results)
    assert not any(result.error for result in results)


def test_json_has_one_line_for_each_line_read_and_no_greeting(typed):
    lines = (
        b"\xef\xbb\xbfOne?\r\n\n/notes\n\xb5g?\n/what\nRemember that I am 80.\n" + b"x" * 3_000_000
    )
    with MockServer(lambda _: "Yes.\nNo.") as server:
        status, out, _ = typed(server.url, "--json", stdin=lines + b"\nTwo?")
    rows = [json.loads(line) for line in out.splitlines()]
    assert [row["status"] for row in rows] == [
        *("answered", "empty", "command", "error", "error", "command", "error", "answered")
    ]
    assert all({"answer", "sources"} <= row.keys() for row in rows)
    turns = [turn["content"] for turn in server.requests[-1].turns]
    assert (status, turns[1:]) == (2, ["One?", "Yes.\nNo.", "Two?"])


def test_a_servers_window_drops_turns(typed):
    lines = "".join(f"Case {n} {'word ' * 100}\n" for n in range(6)).encode()
    with MockServer(lambda _: "Yes.", VLLM, window=400) as server:
        status, out, _ = typed(server.url, "--max-tokens", 20, stdin=lines)
    assert status == 0
    assert "no longer sees question 1 and its answer" in out


def in_a_long_chat(typed, quirks, *options):
    """Eight turns of 240 tokens. The fourth question fits the window, and its reply does not."""
    lines = "".join(f"Case {n} {'word ' * 40}\n" for n in range(8)).encode()
    with MockServer(lambda _: LONG_REPLY, VLLM, **{"window": 900} | quirks) as server:
        return typed(server.url, *options, stdin=lines)[1]


@pytest.mark.parametrize("overflow", ["llama", "vllm-at-least", "sglang"])
def test_old_turns_give_way_before_a_servers_window_cuts_an_answer(typed, overflow):
    rows = map(json.loads, in_a_long_chat(typed, {"overflow": overflow}, "--json").splitlines())
    replies, dropped = zip(*((row["reply"], row["dropped"]) for row in rows), strict=True)
    assert replies == (LONG_REPLY,) * 8
    assert next(filter(None, dropped)) == [0]


def test_an_answer_that_begins_again_says_so(typed):
    torn, rest = in_a_long_chat(typed, {"overflow": "llama"}).split("[[BROKEN OFF", 1)
    assert not torn.strip().endswith(LONG_REPLY)
    assert rest.partition("]]")[2].lstrip().startswith(LONG_REPLY)


def test_an_answer_cut_at_the_users_own_limit_drops_no_turn(typed):
    out = in_a_long_chat(typed, {"window": 4000}, "--json", "--max-tokens", 10)
    rows = [json.loads(line) for line in out.splitlines()]
    assert [(row["status"], row["dropped"]) for row in rows] == [("cut_off", [])] * 8
    assert "--" not in " ".join(rows[0]["notices"])  # the chat page shows them too


def test_piped_output_has_only_the_checked_answer(typed, guides):
    reply = "Colchicine treats acute flares [3]. Cherries dissolve crystals overnight [1]."
    with MockServer(lambda _: reply) as server:
        status, out, err = typed(server.url, "What treats gout?", "--library", guides)
    assert status == 0
    assert out.startswith(
        "Colchicine treats acute flares. [1] [[UNSUPPORTED: Cherries dissolve crystals overnight.]]"
    )
    assert "Sources:\n[1] gout.md, Gout" in out
    assert (out + err).count("Cherries") == 1


def test_a_models_escapes_stay_text_and_a_cut_is_told(typed):
    with MockServer(
        lambda _: Said("Take\x1b[2J\x1b]0;x\x07 \u202e1\x9b", finish="length")
    ) as server:
        status, out, _ = typed(server.url, "Dose?")
    assert (status, out.splitlines()[0]) == (0, "Take[2J]0;x 1")
    assert "cut off" in out


def test_urgent_advice_is_printed_before_the_model_is_looked_for(typed, monkeypatch, capsys):
    def find(*_, **__):
        assert capsys.readouterr().out.startswith("Seek urgent care")
        raise medschool.InputError("There is no model.")

    monkeypatch.setattr("medschool.clinic.ask.advisor.find_entrant", find)
    assert typed("./missing", EMERGENCY)[0] == 2


@pytest.mark.parametrize(
    "wrong", [[], ["--image", "none.png"], ["--audience", "cat"]], ids=range(3)
)
def test_urgent_advice_survives_bad_input(typed, wrong):
    status, out, _ = typed("./missing", EMERGENCY, "--json", *wrong)
    row = json.loads(out)
    assert (status, row["error"]) == (2, "bad_input")
    assert row["answer"].startswith("Seek urgent care")


def test_a_wrong_model_fails_each_line_and_also_no_line(typed):
    status, out, _ = typed("./missing", "--json", stdin=f"One?\n{EMERGENCY}\n".encode())
    first, second = map(json.loads, out.splitlines())
    assert (status, first["error"], first["urgent"]) == (2, "bad_input", None)
    assert second["answer"].startswith("Seek urgent care")
    assert typed("./missing")[0] == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "self-consistency"}, "can't write an answer"),
        ({"strategy": "retrieval"}, "needs a library"),
        ({"library": "./missing"}, "no folder or file"),
    ],
    ids=range(3),
)
def test_python_raises_with_the_urgent_advice(model_folder, options, message):
    with pytest.raises(medschool.InputError, match=message) as raised:
        medschool.ask(model_folder, EMERGENCY, progress=False, **options)
    assert raised.value.result.answer.startswith("Seek urgent care")


def test_ctrl_c_in_a_terminal_ends_the_turn_and_not_the_conversation():
    asked, released = threading.Event(), threading.Event()

    def reply(request):
        if "Slow?" in request.text:
            asked.set()
            released.wait(30)
        return "Fine."

    ours, theirs = pty.openpty()
    with MockServer(reply) as server:
        command = [sys.executable, "-m", "medschool", "ask", server.url]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=theirs, stdout=pipe, stderr=pipe, text=True) as child:
            try:
                os.write(ours, b"Slow?\n")
                assert asked.wait(30)
                child.send_signal(signal.SIGINT)
                assert any("forgotten" in line for line in child.stderr)
                os.write(ours, b"Quick?\n/quit\n")
                assert child.wait(30) == 0
                assert "Fine." in child.stdout.read()
            finally:
                released.set()
                child.kill()
                os.close(ours)
                os.close(theirs)
    assert server.requests[-1].text == "Quick?"
