"""What the chat page's server keeps, for whom, and for how long."""

import json
import logging
from contextlib import closing
from http.client import HTTPConnection

import pytest
from chats import EMERGENCY, GOUT, RIGHT, Tab, chat_site, picture
from mock_server import MockServer
from served import eventually, served
from visitors import SCRIPTED, Visitor

from medschool.clinic.serve.chat import seats
from medschool.errors import MedschoolError


@pytest.fixture
def site(tmp_path):
    with chat_site(tmp_path) as site:
        yield site


def upload(tab, body, **headers):
    if "conversation" not in tab.fields:
        tab.fields |= json.loads(tab.send("/open").html)
    headers = {"Conversation": tab.fields["conversation"]} | headers
    with closing(HTTPConnection("127.0.0.1", tab.port, timeout=30)) as connection:
        connection.request("POST", "/pictures/", body, headers)
        response = connection.getresponse()
        return response.status, response.headers["picture"] or response.read().decode()


def test_serve_puts_to_a_model_what_its_api_does():
    with MockServer(RIGHT) as mock, served(mock.url, system="Be exact.") as live:
        tab = Tab(live.serving, live.name)
        assert RIGHT in tab.say(GOUT)["html"]
        live.said([{"role": "user", "content": GOUT}])
    by_page, by_api = (r.turns for r in mock.requests if GOUT in r.text)
    assert by_page == by_api
    assert by_page[0]["content"] == "Be exact."


def test_visitors_with_one_link_share_no_turn_note_or_picture(site):
    first, second = Tab(site), Tab(site)
    _, digest = upload(first, picture())
    first.say("Remember that Mrs Quill has one kidney.")
    first.say("Is ibuprofen safe?", pictures=digest)
    assert "Quill" not in json.dumps([second.say(GOUT), second.say("/notes"), second.get("/").html])
    assert site.plain.calls[-1].turns == [GOUT]
    assert "unknown" in second.refusal("What is this?", pictures=digest)
    first.say("And naproxen?", audience="patient")
    standing, *turns = site.plain.calls[-1].turns
    assert "Quill" in standing
    assert "Your reader is a patient" in standing
    assert turns == ["Is ibuprofen safe?", RIGHT, "And naproxen?"]


def test_nothing_is_done_without_the_link(site):
    stranger = Visitor(site.port)
    for path in ("/ask", "/open", "/sight", "/end"):
        assert stranger.post(path, {"model": "plain", "message": GOUT}, SCRIPTED).status == 403
    assert stranger.request("POST", "/pictures/", picture()).status == 410
    assert (len(site.seats), site.plain.calls) == (0, [])


@pytest.mark.parametrize(
    ("obstacle", "said"),
    [("queue", "queue is full"), ("crowd", "no room"), ("ended", "has ended"), ("long", "100,000")],
)
def test_urgent_advice_comes_before_any_refusal(site, monkeypatch, obstacle, said):
    tab, message = Tab(site), EMERGENCY + " So." * 30_000 * (obstacle == "long")
    site.places.taken = site.places.limit * (obstacle == "queue")
    monkeypatch.setattr(seats, "MOST_CONVERSATIONS", int(obstacle != "crowd"))
    first, *_, last = tab.events(message, conversation="gone" * (obstacle == "ended"))
    assert first["urgent"].startswith("Seek urgent care now")
    assert said in " ".join(last["problem"].values())
    assert site.plain.calls == []


def test_a_conversation_is_bounded(site, monkeypatch):
    monkeypatch.setattr(seats, "MOST_MESSAGES", 2)
    monkeypatch.setattr(seats, "MOST_BYTES", 1000)
    monkeypatch.setattr(seats, "MOST_BYTES_IN_ALL", 1200)
    talker, writer, latecomer = Tab(site), Tab(site), Tab(site)
    assert [talker.say(question)["turn"] for question in (GOUT, "Why?")] == [0, 1]
    assert "is full" in talker.refusal("And then?")
    assert writer.say("word " * 150)["turn"] == 0
    assert "is full" in writer.refusal("word " * 50)
    assert upload(writer, picture(size=(300, 300)))[0] == 413
    assert "no room" in latecomer.refusal("word " * 100)
    writer.send("/end")
    assert latecomer.say("word " * 100)["turn"] == 0


def test_an_idle_conversation_is_forgotten_but_not_a_busy_one(site, monkeypatch):
    monkeypatch.setattr(seats, "IDLE_MINUTES", 0)
    tab, during = Tab(site), []
    stream = site.plain.stream

    async def watched(*arguments):
        async for piece in stream(*arguments):
            during.append(len(site.seats))
            yield piece

    site.plain.stream = watched
    assert tab.say(GOUT)["turn"] == 0
    assert set(during) == {1}
    eventually(lambda: not site.seats)
    assert "has ended" in tab.refusal("And in children?")


def test_an_answer_whose_check_fails_stays_marked(site, monkeypatch):
    def fail(*_, **__):
        raise MedschoolError("The entailment model is damaged.")

    monkeypatch.setattr("medschool.reasoning.checking.checker.Checker.check_all", fail)
    outcome = Tab(site, "guided").say(GOUT)
    assert "could not be checked" in outcome["problem"]["title"]
    assert "1 of 1 claim could not be checked" in outcome["html"]
    assert f'data-clip="[[UNCHECKED: {RIGHT}]]' in outcome["html"]


def test_a_bad_picture_is_named(site):
    tab = Tab(site)
    assert "not a JPEG" in upload(tab, b"%PDF-1.7")[1]
    assert "DICOM" in upload(tab, bytes(128) + b"DICM")[1]
    assert "over 16 MiB" in upload(tab, None, **{"Content-Length": str(17 << 20)})[1]
    blind = Tab(site, "guided")
    assert "reads only text" in blind.refusal(GOUT, pictures=upload(blind, picture())[1])
    assert site.places.taken == 0


@pytest.mark.parametrize("error", [RuntimeError("Quill"), MedschoolError("/srv/weights is gone")])
def test_a_fault_leaks_nothing_and_harms_no_later_turn(site, tmp_path, caplog, error):
    caplog.set_level(logging.DEBUG)
    tab, before = Tab(site), set(tmp_path.rglob("*"))
    site.plain.replies = [error, RIGHT]
    tab.say("Remember that Mrs Quill has one kidney.")
    assert str(error) not in tab.refusal("What may Mrs Quill take?")
    assert tab.say("What may Mrs Quill take?")["turn"] == 0
    assert "medschool.web" in caplog.text
    assert "Quill" not in caplog.text
    assert (set(tmp_path.rglob("*")), site.places.taken) == (before, 0)
