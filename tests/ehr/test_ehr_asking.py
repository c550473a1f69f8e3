"""`ehr ask`, `ehr memory` and `ehr log`, as they are typed and as a notebook calls them."""

import asyncio
import csv
import io
import json
import re
import shlex
import shutil
import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
import typer.main
from ehr_asking import FIRST, FIRST_SQL, HOSTILE, STAYS, STAYS_SQL, quoted, run_ehr
from rich.console import Console

import medschool
from medschool.cli import app
from medschool.clinic.ehr.answers import Answer, Case, Step
from medschool.clinic.ehr.asking.conversation import Conversation
from medschool.clinic.ehr.asking.terminal import Display
from medschool.clinic.ehr.desk import Desk
from medschool.clinic.ehr.ehrsql import read_folder, write_folder
from medschool.clinic.ehr.showing import compared
from medschool.errors import InputError
from medschool.store.database import StoreError

DOCS = Path(__file__).parents[2] / "docs"
CONTRACT = {"abstained", "sql", "steps", "columns", "rows"}


@pytest.fixture(scope="module")
def ward(hospital_on):
    return hospital_on("sqlite").identity


@pytest.fixture(autouse=True)
def homes(tmp_path, monkeypatch):
    monkeypatch.setenv("MEDSCHOOL_HOME", str(tmp_path / "homes"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def ehr(monkeypatch, capsys):
    return partial(run_ehr, monkeypatch, capsys)


@pytest.fixture
def solved(tmp_path):
    cases = [Case(STAYS, STAYS_SQL), Case(FIRST, FIRST_SQL), Case("Who is on call?", None)]
    return write_folder(tmp_path / "solved", cases)


def converse(session, *lines):
    screen, typed = io.StringIO(), iter([*lines, "/quit"])
    display = Display(Console(file=screen, width=200, markup=False))
    Conversation(session, display, lambda _: next(typed)).hold()
    return screen.getvalue()


def test_a_newcomer_is_told_how_to_start_and_that_works(ehr, ward):
    status, out, advice = ehr("ask", ward, STAYS)
    assert (status, out.startswith("No answer.")) == (0, True)
    assert all(option in advice for option in ("--sql", "--confirm", "--memory", "--model"))
    assert ehr("ask", ward, STAYS, "--sql", STAYS_SQL, "--confirm")[::2] == (0, "")
    status, out, _ = ehr("ask", ward, "How many stays did patient 2 have?", "--json")
    answer = json.loads(out)
    assert (status, answer["abstained"], answer["rows"]) == (0, False, [[1]])
    assert [step["rows"] for step in answer["steps"]][:2] == [6, 1]


def test_accents_count_the_same_however_they_are_encoded(ward):
    medschool.ehr.ask(ward, "How many had M\u00e9ni\u00e8re's?", sql="SELECT 7", confirm=True)
    assert medschool.ehr.ask(ward, "How many had Me\u0301nie\u0300re's?").rows == [[7]]


def test_each_line_gets_one_line(ehr, ward, solved, monkeypatch):
    ask = Desk.ask

    async def faulty(desk, question):
        return {}[question] if question == "bug" else await ask(desk, question)

    monkeypatch.setattr(Desk, "ask", faulty)
    lines = {
        b"\xef\xbb\xbf" + STAYS.encode() + b"\r": (None, [[3]]),
        b"": (None, []),
        b" \t": (None, []),
        b"caf\xe9": ("bad_input", []),
        b"Who?\rWhen?": ("bad_input", []),
        b"a\0b": ("bad_input", []),
        b"x" * 3_000_000: ("bad_input", []),
        b"bug": ("failed", []),
        "Who is\u2028on call?".encode(): (None, []),
        b"step 2 should be patient 2": (None, []),
        b"How many stays did patient 3 have?": (None, [[1]]),
    }
    status, out, _ = ehr("ask", ward, "--memory", solved, "--json", stdin=b"\n".join(lines))
    answers = [json.loads(line) for line in out.splitlines()]
    assert [(a.get("error"), a["rows"]) for a in answers] == list(lines.values())
    assert all(a.keys() >= CONTRACT and a["abstained"] != bool(a["rows"]) for a in answers)
    assert status == 2
    assert ehr("ask", ward, "--json", stdin=b"\nWho?\n")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "status", "kind", "cause"),
    [
        ([" "], 2, "bad_input", "empty"),
        (["--confirm"], 2, "bad_input", "one question"),
        (["Q", "--now", "soon"], 2, "bad_input", "time"),
        (["Q", "--memory", "missing"], 2, "bad_input", "does not exist"),
        (["Q", "--csv", "ward.sqlite"], 2, "bad_input", ".csv"),
        (["Q", "--sql", "DELETE FROM patients"], 2, "refused", "reads"),
        (["Q", "--confirm"], 1, "failed", "abstained"),
        (["Q", "--home", "/proc/medschool"], 1, "failed", "--home"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_failures(ehr, ward, arguments, status, kind, cause):
    ended, out, _ = ehr("ask", ward, *arguments, "--json")
    failure = json.loads(out)
    assert (ended, failure["error"], failure.get("rows", [])) == (status, kind, [])
    assert cause in failure["message"]


def test_a_conversation(ward):
    with medschool.ehr.ask(ward) as session:
        screen = converse(
            session,
            "this is right",
            FIRST,
            "/tables",
            "/sql " + FIRST_SQL.partition(" WHERE")[0],
            "WHERE" + FIRST_SQL.partition(" WHERE")[2] + ";",
            "yes",
            "“This is right.”",
            "step 3 should be purple",
            "step 3 should be the last stay",
            "/reword When did the last stay of patient 1 begin?",
            "that's right",
            "/csv last.csv",
            "select count(*) from patients;",
            "/undo",
            "/csv undone.csv",
            "Who is on call?",
            "the record can't answer this",
            "/forget 3",
        )
        assert session.ask("When did the last stay of patient 3 begin?").rows == [
            ["2024-03-11 13:00:00"]
        ]
    for said in ("To start", "Ask a question first", "2023-02-01 08:00:00", "Was: ", "Forgot “Who"):
        assert said in screen
    assert ": hadm_id, icd_code, title\n" in screen
    for name in ("last.csv", "undone.csv"):
        assert Path(name).read_text("utf-8-sig") == '"admittime"\n"2024-10-05 07:15:00"\n'
    first, last = medschool.ehr.memory(ward).cases
    assert (first.question, first.sql.replace("\n", " ").rstrip(";")) == (FIRST, FIRST_SQL)
    assert ("last" in last.question, "DESC" in last.sql) == (True, True)


def test_text_stays_text_and_a_cut_is_told(ehr, ward):
    sql = f"SELECT icd_code, '=1+1' AS sum, {quoted(HOSTILE)} AS note FROM diagnoses ORDER BY 1"
    status, out, notes = ehr("ask", ward, "Q", "--sql", sql, "--csv", "a.csv", "--max-rows", 2)
    assert (status, "\x1b" in out, "Cut at 2 rows" in out) == (0, False, True)
    assert "icd_code" in notes
    text = Path("a.csv").read_text("utf-8-sig")
    _, first, _, last = csv.reader(io.StringIO(text))
    assert (first, '"0389"' in text) == (["0389", "'=1+1", HOSTILE], True)
    assert last[0].startswith("INCOMPLETE")
    assert stat.S_IMODE(Path("a.csv").stat().st_mode) == 0o600


def test_every_query_is_logged_and_no_row(ehr, ward, solved, monkeypatch):
    from medschool.clinic.ehr.engines.workers import Workers

    sent, read = [], Workers.read
    monkeypatch.setattr(Workers, "read", lambda w, sql, *a: sent.append(sql) or read(w, sql, *a))
    assert ehr("ask", ward, FIRST, "--memory", solved, "--csv", "a.csv")[0] == 0
    assert ehr("ask", ward, "Q\n2030 root ask", "--sql", "DROP TABLE patients")[0] == 2
    log = medschool.ehr.log(ward)
    ran = [entry.sql for entry in log.entries if (entry.action, entry.outcome) == ("query", "ran")]
    assert sorted(ran) == sorted(sent) and len(sent) > 1
    done = json.loads(ehr("log", ward, "--no-queries", "--json")[1])["entries"]
    assert [(e["action"], e["outcome"], e["sql"]) for e in done] == [
        ("ask", "answered", FIRST_SQL),
        ("export", "answered", FIRST_SQL),
        ("sql", "refused", "DROP TABLE patients"),
    ]
    assert "\n2030" not in ehr("log", ward, "--last", 1)[1]
    for folder in (log.home, *log.home.parents[:2]):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    for file in log.home.iterdir():
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert b"2023-02-01" not in file.read_bytes()


def test_nothing_is_shown_if_the_log_fails(ward, solved, monkeypatch):
    monkeypatch.setattr("medschool.store.database.BUSY_SECONDS", 0.01)
    with medschool.ehr.ask(ward, memory=solved) as session:
        answer = session.ask(STAYS)
        with closing(sqlite3.connect(session.desk.home.file.path)) as other:
            other.execute("BEGIN IMMEDIATE")
            for act in (
                partial(session.ask, STAYS),
                partial(session.run, STAYS, STAYS_SQL),
                partial(session.save, answer, "a.csv"),
                partial(session.confirm, answer),
            ):
                with pytest.raises(StoreError):
                    act()
        assert session.ask(STAYS).rows == [[3]]
    assert not Path("a.csv").exists() and medschool.ehr.memory(ward).cases == []


def test_two_writers_and_a_kill_in_a_query_lose_nothing(ward):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    script = f"""if True:
        import medschool
        with medschool.ehr.ask({ward!r}, max_seconds=600) as session:
            print(flush=True)
            for number in range(20):
                session.confirm_unanswerable(f"Theirs {{number}}")
            session.run("Q", {endless!r})"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as other:
        try:
            with medschool.ehr.ask(ward) as session:
                other.stdout.readline()
                for number in range(20):
                    session.confirm_unanswerable(f"Ours {number}")
            while not any(entry.sql == endless for entry in medschool.ehr.log(ward).entries):
                assert other.poll() is None
                time.sleep(0.05)
        finally:
            other.kill()
    assert len(medschool.ehr.memory(ward).cases) == 40
    log = medschool.ehr.log(ward)
    assert sum(entry.action == "confirm" for entry in log.entries) == 40
    assert [(e.question, e.outcome) for e in log.entries if e.sql] == [("Q", "unfinished")]


def test_a_home_of_a_later_format_is_refused_and_left_alone(ehr, ward):
    medschool.ehr.ask(ward, STAYS, unanswerable=True, home="home")
    with closing(sqlite3.connect("home/home.sqlite")) as file:
        assert file.execute("PRAGMA user_version").fetchone() == (1,)
        file.execute("PRAGMA user_version = 2")
    before = Path("home/home.sqlite").read_bytes()
    status, out, _ = ehr("ask", ward, STAYS, "--home", "home", "--json")
    assert (status, json.loads(out)["error"]) == (2, "refused")
    assert Path("home/home.sqlite").read_bytes() == before


def test_import_export_and_forget(ehr, ward, solved):
    own = "SELECT count(hadm_id) FROM admissions WHERE subject_id = 1"
    medschool.ehr.ask(ward, STAYS.lower(), sql=own, confirm=True)
    status, out, notes = ehr("memory", ward, "--import", solved)
    assert (status, "--forget 2-3" in out, "1 question" in notes) == (0, True, True)
    assert ehr("memory", ward, "--export", "out")[0] == 0
    assert read_folder("out").cases == (Case(STAYS.lower(), own), *read_folder(solved).cases[1:])
    for wrong in (["--forget", 1, "--forget", 9], ["--forget", "3-2"], ["--forget", "x"]):
        assert ehr("memory", ward, *wrong)[0] == 2
    assert ehr("memory", ward, "--forget", 1, "--export", "out")[0] == 2
    assert ehr("memory", ward, "--forget", "2-99")[0] == 0
    assert [case["id"] for case in json.loads(ehr("memory", ward, "--json")[1])["cases"]] == [1]


def test_an_import_past_the_limit_adds_nothing(ward, solved, monkeypatch):
    monkeypatch.setattr("medschool.clinic.ehr.memory.recall.MOST_CASES", 2)
    with pytest.raises(InputError, match="at most 2"):
        medschool.ehr.memory(ward, import_=solved)
    assert medschool.ehr.memory(ward).cases == []


def test_in_a_notebook_others_confirmations_count_at_once(ward):
    async def cell():
        with medschool.ehr.ask(ward) as session:
            assert session.ask(STAYS).abstained
            taught = medschool.ehr.ask(ward, STAYS, sql=STAYS_SQL, confirm=True)
            assert session.ask(STAYS).rows == [[3]]
            medschool.ehr.memory(ward, forget=taught.confirmed)
            assert session.ask(STAYS).abstained

    asyncio.run(cell())


def test_a_removed_step_does_not_change_those_that_refer_to_later_ones():
    def answer(*texts):
        return Answer("Q", steps=[Step(text) for text in texts])

    lines = compared(answer("A", "C", "From step 2."), answer("A", "B", "C", "From step 3."))
    assert [(line.step, line.was) for line in lines if line.changed] == [(None, Step("B"))]
    assert not any(line.changed for line in compared(answer("A"), None))


def test_the_manual(ehr, ward, capsys):
    shutil.copy(ward, "ward.sqlite")
    text = (DOCS / "ehr-asking.md").read_text()
    for block in re.findall(r"```bash\n(.*?)```", text, re.DOTALL):
        for command in block.replace("\\\n", " ").splitlines():
            assert ehr(*shlex.split(command)[2:])[0] == 0, command
    for page in (text, (DOCS / "ehr-page.md").read_text()):
        exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    out = capsys.readouterr().out
    assert "[[1]]" in out and "/sign-in/" in out
    commands = typer.main.get_command(app).commands["ehr"].commands
    text += (DOCS / "ehr-page.md").read_text()
    for name in ("ask", "memory", "log", "serve"):
        options = {o for p in commands[name].params for o in p.opts if o.startswith("--")}
        assert options <= set(re.findall(r"--[a-z-]+", text))
