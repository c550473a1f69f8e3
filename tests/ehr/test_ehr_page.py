"""The record's page over HTTP, as a browser without scripts uses it."""

import asyncio
import logging
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from ehr_asking import HOSTILE, STAYS, STAYS_SQL, quoted
from visitors import Visitor

import medschool
from medschool.clinic.ehr.desk import Desk
from medschool.errors import InputError

WARD, PHARMACY = "Ward 4", "Pharmacy"
ROWS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"


class User(Visitor):
    def __init__(self, serving, name):
        super().__init__(serving.port, serving.links[name])
        self.token = self.get("/").hidden["csrf"]

    def send(self, path, **form):
        return self.post(path, {"csrf": self.token, **form})

    def go(self, path, **form):
        """The address that a form leads to."""
        return self.send(path, **form).headers["location"]

    def sql(self, sql, question="Q"):
        return self.go(self.go("/ask", question=question) + "/sql", sql=sql)

    def read(self, path):
        while "data-waiting" in (page := self.get(path)).html:
            self.get(f"{path}/ready")
        return page


@pytest.fixture
def serve(hospital_on, tmp_path, monkeypatch):
    monkeypatch.setattr("medschool.clinic.ehr.serving.answer_pages._SECONDS_BEFORE_SAYING_WAIT", 30)

    def serve(engine="sqlite", user=(WARD, PHARMACY), **options):
        place = hospital_on(engine).identity
        serving = medschool.ehr.serve(place, user=user, home=tmp_path, port=0, **options)
        serving.log = lambda: medschool.ehr.log(place, home=tmp_path, queries=False).entries
        return held.enter_context(serving)

    with ExitStack() as held:
        yield serve


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_what_one_confirms_answers_another(serve, engine):
    serving = serve(engine)
    ward, pharmacy = User(serving, WARD), User(serving, PHARMACY)
    assert "How to start" in ward.get("/").text
    answer = ward.sql(STAYS_SQL, STAYS)
    ward.go(f"{answer}/right", question=STAYS)
    other = pharmacy.go("/ask", question="How many stays did patient 2 have?")
    assert '"single text">1<' in pharmacy.get(other).html
    assert pharmacy.get(answer).status == pharmacy.send(f"{answer}/csv").status == 404
    assert "Confirmed by Ward 4" in pharmacy.get("/confirmed").text
    pharmacy.go("/confirmed/1/forget")
    assert "No answer" in ward.get(ward.go("/ask", question=STAYS)).text
    assert [(entry.who, entry.action) for entry in serving.log()] == [
        *[(WARD, action) for action in ("ask", "sql", "confirm")],
        *[(PHARMACY, action) for action in ("ask", "forget")],
        (WARD, "ask"),
    ]


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_a_yes_is_not_taken_for_a_count(serve, engine):
    ward = User(serve(engine), WARD)
    for shown, expected in {"count(*) > 0": "Yes", "(count(*) > 9) AS x": "No", "1": "1"}.items():
        page = ward.get(ward.sql(f"SELECT {shown} FROM admissions LIMIT 1"))
        assert re.search(r'class="single[^>]*>(.*?)<', page.html)[1] == expected


def test_links(serve):
    with serve() as first:
        ward = User(first, WARD)
        assert Visitor(first.port).get("/confirmed").status == 403
        assert ward.post("/ask", {"question": "Q"}).status == 403
        assert ward.get("/", {"Host": "other.example"}).status == 400
        assert "sign-in" not in repr(first)

    def works(serving, name):
        return Visitor(serving.port).get(first.links[name]).status == 303

    with serve(user="ward 4") as second:
        assert (works(second, WARD), works(second, PHARMACY)) == (True, False)
    with serve(new_link=WARD) as third:
        assert (works(third, WARD), works(third, PHARMACY)) == (False, True)
    with pytest.raises(InputError, match="--user"):
        serve(new_link="Theatre")


def test_bad_input_is_explained_kept_and_not_in_the_servers_log(serve, caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    ward = User(serve(), WARD)
    answer = ward.sql(STAYS_SQL)
    for path, form, cause in [
        ("/ask", {"question": "SECRET " * 200}, "1,000 characters"),
        (f"{answer}/sql", {"sql": "SELECT SECRET FROM patients"}, "Nothing was changed"),
        (f"{answer}/sql", {"sql": "VACUUM INTO 'SECRET'"}, "Nothing was changed"),
        (f"{answer}/step", {"step": 2, "words": "SECRET"}, "Nothing was changed"),
        (f"{answer}/step", {"step": 99, "words": "SECRET"}, "no such step"),
    ]:
        page = ward.send(path, **form)
        if place := page.headers["location"]:
            assert re.fullmatch(r"/answers/[0-9a-f]+", place)
            page = ward.get(place)
            assert "SECRET" in page.html
        assert cause in page.text
    assert ward.send(f"{answer}/right", question=" ").status == 400
    assert ward.send("/confirmed/7/forget").status == 400
    assert ward.get(f"{answer}?page=x").status == ward.get("/confirmed?page=99").status == 200
    monkeypatch.setattr(Desk, "ask", lambda _, question: {}[question])
    assert "went wrong" in ward.get(ward.go("/ask", question="SECRET")).text
    assert "KeyError" in caplog.text
    assert "SECRET" not in caplog.text


def test_export_and_a_cut_result(serve):
    serving = serve(max_rows=60)
    ward = User(serving, WARD)
    answer = ward.sql(f"SELECT '0389' AS code, '=1+1' AS x, {quoted(HOSTILE)} AS y, 1.5 AS z")
    assert "<script>document" not in ward.get(answer).html
    assert "Excel would change some text in code" in ward.get(answer).text
    expected = f'\ufeff"code","x","y","z"\n"0389","\'=1+1","{HOSTILE}",1.5\n'
    assert ward.send(f"{answer}/csv").html == expected
    cut = ward.sql(ROWS)
    last = ward.get(f"{cut}?page=3").text
    assert "This result is incomplete" in last and "Rows 51–60 of 60, where it was cut" in last
    file = ward.send(f"{cut}/csv")
    assert file.html.splitlines()[-2:] == [
        "60",
        '"INCOMPLETE. Cut at 60 rows: the query has more."',
    ]
    assert "incomplete.csv" in file.headers["content-disposition"]
    assert serving.log()[-1][3::3] == ("export", "cut")


def test_no_rows_without_the_log(serve, monkeypatch):
    monkeypatch.setattr("medschool.store.database.BUSY_SECONDS", 0.01)
    serving = serve()
    ward = User(serving, WARD)
    answer = ward.sql(STAYS_SQL)
    with closing(sqlite3.connect(serving.home / "home.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        page = ward.get(ward.go(f"{answer}/sql", sql="SELECT title FROM diagnoses"))
        assert "can't use its files" in page.text and "Asthma" not in page.text
        assert ward.send(f"{answer}/csv").status == 503


def test_slow_questions_hold_up_nobody_and_can_be_stopped(serve, monkeypatch):
    ask = Desk.ask

    async def slow(desk, question):
        await asyncio.sleep(600 * (question == "slow"))
        return await ask(desk, question)

    serving = serve()
    ward, pharmacy = User(serving, WARD), User(serving, PHARMACY)
    start = pharmacy.go("/ask", question="Q")
    monkeypatch.setattr(Desk, "ask", slow)
    monkeypatch.setattr("medschool.clinic.ehr.serving.answer_pages._SECONDS_BEFORE_SAYING_WAIT", 0)
    waiting = [ward.go("/ask", question="slow") for _ in range(8)]
    assert ward.send("/ask", question="slow").status == 429

    def own(number):
        return pharmacy.read(pharmacy.go(f"{start}/sql", sql=f"SELECT {number} + 100")).html

    with ThreadPoolExecutor(3) as pool:
        for number, html in enumerate(pool.map(own, range(6))):
            assert f'"single text">{number + 100}<' in html
    assert "You stopped it" in ward.get(ward.go(f"{waiting[0]}/stop")).text
    serving.stop()
    assert [entry.outcome for entry in serving.log() if entry.who == WARD] == ["stopped"] * 8


def test_large_results_make_room_first(serve, monkeypatch):
    monkeypatch.setattr("medschool.clinic.ehr.serving.turns.MOST_BYTES", 5000)
    ward = User(serve(max_rows=60), WARD)
    answers = [ward.sql(sql) for sql in (STAYS_SQL, ROWS, ROWS)]
    assert [ward.get(answer).status for answer in answers] == [200, 404, 200]
