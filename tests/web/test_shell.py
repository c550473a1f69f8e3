"""The shell, with a job of three pages that is not a study."""

import re
import socket
import stat
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from opentelemetry import trace
from visitors import SCRIPTED, Visitor

from medschool.errors import InputError
from medschool.store import people
from medschool.store.database import Database, Format, create_database
from medschool.store.writer import Writer
from medschool.web import LOOPBACK, Links, Server, Site, guards, listen

FORMAT = Format("notes", ((people.TABLE,),))
NOTE = """{% extends "shell.html" %}
{% block content %}<input type="hidden" name="csrf" value="{{ csrf }}">{% endblock %}"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    (tmp_path / "notes_job/templates").mkdir(parents=True)
    (tmp_path / "notes_job/__init__.py").touch()
    (tmp_path / "notes_job/templates/note.html").write_text(NOTE)
    monkeypatch.syspath_prepend(tmp_path)
    path, everyone = tmp_path / "notes.sqlite", []
    named = [("Nurse A", "nurse"), ("Nurse <B>", "nurse"), ("Clerk", "clerk")]
    create_database(
        path, FORMAT, lambda c: everyone.extend(people.add_person(c, *n) for n in named)
    )

    def start(url=None, id="ward"):
        listener, address = listen(LOOPBACK, 0, url)
        port, posted = listener.getsockname()[1], []
        site = Site("notes_job", "Ward notes", address, Links(database, tmp_path / "key", id))

        async def show(visit):
            return visit.page("note.html")

        async def save(visit):
            posted.append((visit.person.name, visit.form.get("note")))
            return visit.redirect("/", "Noted.")

        async def fail(visit):
            raise ValueError(visit.form["note"])

        site.get("/", show, "nurse")
        site.post("/", save, "nurse")
        site.post("/fail", fail, "nurse")
        held.enter_context(Server(site, listener))
        links = [site.link(person) for person in everyone]
        return SimpleNamespace(
            site=site,
            port=port,
            links=links,
            posted=posted,
            writer=writer,
            a=Visitor(port, links[0]),
        )

    with ExitStack() as held:
        database = Database(path, FORMAT)
        writer = held.enter_context(Writer(database))
        yield start


@pytest.fixture
def ward(start):
    return start()


def test_a_link_signs_in_however_often_it_is_fetched(ward):
    scanner, token = Visitor(ward.port), ward.links[0].rpartition("/")[2]
    assert scanner.request("HEAD", ward.links[0]).status == 303
    for as_mailed in ("", ".", ")", "%3E", "?utm_source=mail"):
        visitor = Visitor(ward.port)
        arrival = visitor.get(ward.links[0] + as_mailed, {"Sec-Fetch-Site": "cross-site"})
        assert arrival.headers["location"] == "/"
        cookie = arrival.headers["set-cookie"]
        assert set(cookie.split("; ")[1:]) == {"HttpOnly", "Path=/", "SameSite=lax"}
        page = visitor.get("/")
        assert "Nurse A" in page.text
        assert token not in cookie + page.html


def test_a_token_serves_one_person_one_purpose_and_one_site(start):
    ward, other = start(), start(id="clinic")
    base, _, token = ward.links[0].rpartition("/")
    ((name, cookie),) = ward.a.cookies.items()
    wrong = [cookie, ward.a.get("/").hidden["csrf"], other.links[0].rpartition("/")[2]]
    for tried in [*wrong, f"2{token[1:]}", f"9{token[1:]}", token[:-1], "%C3%A9", "9" * 50]:
        page = Visitor(ward.port).get(f"{base}/{tried}")
        assert (page.status, page.headers["set-cookie"]) == (403, None)
        assert page.headers["referrer-policy"] == "no-referrer"
        assert "Ward notes" not in page.text
    assert name not in other.a.cookies
    ward.a.cookies[name] = token
    assert ward.a.get("/").status == 403


def test_links_outlast_the_server_and_are_in_no_file(start, tmp_path):
    first, second = (start().links[0].rpartition("/")[2] for _ in range(2))
    assert first == second
    assert stat.S_IMODE((tmp_path / "key").stat().st_mode) == 0o600
    assert not any(first[2:].encode() in f.read_bytes() for f in tmp_path.glob("notes.sqlite*"))
    (tmp_path / "key").write_text("")
    with pytest.raises(InputError, match="key is damaged"):
        start()


@pytest.mark.parametrize("end", [people.revoke, people.renew])
def test_ending_a_link_ends_its_sessions(ward, end):
    form = ward.a.get("/").hidden
    ward.writer.submit(lambda connection: end(connection, 1)).result()
    tries = ward.a.get("/"), ward.a.post("/", form), ward.a.get(ward.links[0])
    assert [page.status for page in tries] == [403] * 3
    assert ward.posted == []
    assert Visitor(ward.port, ward.links[1]).get("/").status == 200


def test_a_page_needs_its_role(ward):
    for visitor in (Visitor(ward.port), Visitor(ward.port, ward.links[2])):
        assert visitor.get("/").status == 403
    own_token = ward.site.links.token(people.Person(3, "Clerk", "clerk", 1, False), "form")
    assert "another link" in visitor.post("/", {"csrf": own_token}).text
    assert ward.posted == []


def test_an_open_page_never_saves_under_the_next_persons_name(ward):
    form = ward.a.get("/").hidden | {"note": "mine"}
    ward.a.get(ward.links[1])
    refused = ward.a.post("/", form)
    assert refused.status == 403
    assert "Nurse &lt;B&gt;" in refused.html
    ward.a.get(ward.links[0])
    assert ward.a.post("/", form, SCRIPTED).html == '{"next":"/"}'
    assert ward.posted == [("Nurse A", "mine")]
    assert ["Noted." in ward.a.get("/").text for _ in range(2)] == [True, False]


def test_a_form_needs_its_token_and_our_origin(ward):
    form = ward.a.get("/").hidden
    for token in ({}, {"csrf": "é"}, {"csrf": form["csrf"][:-1]}):
        assert ward.a.post("/", token).status == 403
    for foreign in (
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert ward.a.post("/", form, foreign).status == 403
        assert ward.a.post("/sign-out", {}, foreign).status == 403
    assert ward.posted == []
    hidden = {"Origin": "null", "Sec-Fetch-Site": "same-origin"}
    for ours in ({"Origin": f"http://127.0.0.1:{ward.port}"}, hidden):
        assert ward.a.post("/", form, ours).status == 303


def test_signing_out(ward):
    assert ward.a.get("/signed-out").status == 303
    left = ward.a.post("/sign-out", {})
    assert "Max-Age=0" in left.headers["set-cookie"]
    assert "You have signed out" in ward.a.get(left.headers["location"]).text
    assert ward.a.get("/").status == 403


def test_only_our_host_names_are_answered(ward):
    for host in ("elsewhere.example", "localhost.example", "127.0.0.1@x.example", "10.0.0.1", ""):
        page = Visitor(ward.port).get(ward.links[0], {"Host": host})
        assert (page.status, page.headers["set-cookie"]) == (400, None)
    for host in ("LOCALHOST:9000", "[::1]:9000"):  # as through an SSH tunnel
        assert ward.a.get("/", {"Host": host}).status == 200


def test_every_response_has_the_headers(ward):
    home = ward.a.get("/")
    files = [ward.a.get(path) for path in re.findall(r'"(/static/.*?)"', home.html)]
    others = [ward.a.get(path) for path in ("/docs", "/redoc", "/openapi.json", "/static/../key")]
    assert {page.status for page in files} == {200}
    assert {page.status for page in others} == {404}
    others += [home, ward.a.get(ward.links[0]), ward.a.get("/", {"Host": "x.example"})]
    others += [ward.a.request("PUT", "/"), ward.a.post("/fail", home.hidden)]
    for page in files + others:
        policy = page.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert page.headers["x-content-type-options"] == "nosniff"
        assert page.headers["x-frame-options"] == "DENY"
        assert page.headers["referrer-policy"] == "same-origin"
        assert page.headers["server"] is None
        assert (page.headers["cache-control"] == "no-store") == (page in others)


def test_limits(ward, monkeypatch):
    announced = {"Content-Length": str(guards.MAX_BODY + 1)}
    assert ward.a.request("POST", "/", None, announced).status == 413
    assert ward.a.get("/" + "1" * 5_000).status == 414
    token = f"csrf={ward.a.get('/').hidden['csrf']}".encode()
    for broken in (b"&note=%FF", b"&note=\xff", b"&a=1" * guards.MAX_FIELDS):
        assert ward.a.request("POST", "/", token + broken).status == 400
    monkeypatch.setattr(guards, "MAX_BODY", 100)
    with socket.create_connection((LOOPBACK, ward.port), timeout=30) as raw:
        head = b"POST / HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
        raw.sendall(head + b"ff\r\n" + b"a" * 255 + b"\r\n")
        assert raw.recv(12) == b"HTTP/1.1 413"
    assert ward.posted == []


def test_headers_without_end_are_cut_off(ward):
    with socket.create_connection((LOOPBACK, ward.port), timeout=30) as raw:
        raw.sendall(b"GET / HTTP/1.1\r\nX: ")
        with pytest.raises(ConnectionError):
            for _ in range(1_000):
                raw.sendall(b"a" * 65_536)
    assert ward.a.get("/").status == 200


def test_neither_a_link_nor_what_was_typed_is_logged(ward, caplog):
    caplog.set_level("DEBUG")
    ward.a.get(ward.links[0])
    page = ward.a.post("/fail", ward.a.get("/").hidden | {"note": "Secret patient"})
    assert page.status == 500
    assert "Unexpected ValueError" in caplog.text
    assert "Secret" not in caplog.text + page.html
    assert "sign-in" not in caplog.text


def test_nothing_reaches_an_exporter_in_the_same_process(start, monkeypatch):
    asked = []

    class Provider(trace.TracerProvider):
        def get_tracer(self, *arguments, **options):
            asked.append(arguments)
            return trace.NoOpTracer()

    monkeypatch.setattr(trace, "_TRACER_PROVIDER", Provider())
    monkeypatch.setenv("FASTAPI_OTEL_AUTO_CONFIGURE", "true")
    assert start().a.get("/").status == 200
    assert asked == []


@pytest.mark.parametrize("prefix, protection", [("", "__Host-"), ("/ward/notes", "__Secure-")])
def test_behind_a_tls_proxy(start, prefix, protection):
    ward = start(f"https://Notes.example:443{prefix}/")
    assert ward.links[0].startswith(f"https://notes.example{prefix}/sign-in/")
    arrival = ward.a.get(ward.links[0], {"Host": "notes.example"})
    assert arrival.headers["location"] == f"{prefix}/"
    cookie = arrival.headers["set-cookie"]
    assert cookie.startswith(protection)
    assert {"Secure", f"Path={prefix or '/'}"} < set(cookie.split("; "))
    page = ward.a.get(f"{prefix}/")
    for address in re.findall(r'(?:href|src|action)="([^#].*?)"', page.html):
        assert address.startswith(f"{prefix}/")
        assert ward.a.get(address).status in (200, 405)
    sent = ward.a.post(f"{prefix}/", page.hidden, {"Origin": "https://notes.example"})
    assert sent.headers["location"] == f"{prefix}/"
    if prefix:
        assert ward.a.get(prefix).headers["location"] == f"{prefix}/"
