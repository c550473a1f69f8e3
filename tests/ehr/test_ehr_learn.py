"""`ehr learn` with a tiny model. The questions and their queries are model-written."""

import json
import random
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest
from ehr_asking import run_ehr
from ehr_databases import make_database
from ehr_learning import KINDS, WARD, made_case, made_cases

import medschool
from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.ehrsql import write_folder
from medschool.clinic.ehr.learning.pupil import Writer
from medschool.errors import InputError, RefusedError
from medschool.training.passes import Passes

CASES = made_cases(120)
BRIEF = {"epochs": 1, "layers": 1, "dtype": "float32", "progress": False}


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    return make_database("sqlite", tmp_path_factory.mktemp("ward"), WARD)


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("solved"), CASES)


@pytest.fixture(scope="module")
def learned(ward, solved, model_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("learned") / "tuned"
    options = {"epochs": 24, "learning_rate": 0.004, "dtype": "float32", "progress": False}
    return medschool.ehr.learn(ward, model_folder, memory=solved, out=out, **options)


def test_it_learns_to_write_the_queries_for_other_values(ward, solved, learned, tmp_path):
    draw = random.Random(7)
    asked = [made_case(draw, sql, words[0]) for sql, words in KINDS.items() for _ in range(2)]
    folder = write_folder(tmp_path / "asked", asked)
    result = medschool.ehr.evaluate(
        ward,
        folder,
        model=learned.folder,
        without=["memory", "abstention"],
        out=tmp_path / "scores",
        progress=False,
    )
    assert {case.question for case in asked} - {case.question for case in CASES}
    assert result.answerable.right >= 0.8 * result.answerable.total


def test_with_a_small_memory_it_abstains_and_the_memory_still_answers(
    ward, solved, learned, monkeypatch, capsys
):
    questions = b"Show the number of heparin orders\nWhat is the count of heparin orders\n"
    arguments = "ask", ward, "--memory", solved, "--model", learned.folder, "--json"
    _, out, _ = run_ehr(monkeypatch, capsys, *arguments, stdin=questions)
    known, reworded = map(json.loads, out.splitlines())
    with closing(sqlite3.connect(ward)) as connection:
        (count,) = connection.execute("SELECT sum(drug = 'heparin') FROM orders").fetchone()
    assert (known["source"], known["rows"]) == ("memory", [[count]])
    assert reworded["abstained"]
    assert not learned.calibrated


def test_only_its_owner_can_read_the_folder(learned):
    paths = [learned.folder, *learned.folder.rglob("*")]
    assert "70003" in (learned.folder / "cases/data.json").read_text()
    assert [path for path in paths if path.stat().st_mode & 0o077] == []
    assert not (learned.folder / "stages").exists()


@pytest.fixture(scope="module")
def unbroken(ward, solved, model_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken") / "tuned"
    return medschool.ehr.learn(ward, model_folder, memory=solved, out=out, **BRIEF)


def test_a_run_that_is_stopped_in_every_stage_ends_as_an_unbroken_one(
    ward, solved, model_folder, unbroken, tmp_path, monkeypatch
):
    def stop_at(owner, name, *numbers):
        original, calls = getattr(owner, name), iter(range(1, 1000))

        def counted(*arguments):
            if next(calls) in numbers:
                signal.raise_signal(signal.SIGINT)
            return original(*arguments)

        monkeypatch.setattr(owner, name, counted)

    out = tmp_path / "tuned"
    stop_at(Passes, "learn", 2, unbroken.steps + 1)
    stop_at(Writer, "attempt", 5)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            medschool.ehr.learn(ward, model_folder, memory=solved, out=out, **BRIEF)
        with pytest.raises(InputError, match="no finished model yet"):
            medschool.ehr.ask(ward, "How many?", model=out)
    resumed = medschool.ehr.learn(ward, model_folder, memory=solved, out=out, **BRIEF)
    assert resumed.to_dict() == unbroken.to_dict() | {"folder": str(out)}
    weights = "model/model.safetensors"
    assert (out / weights).read_bytes() == (unbroken.folder / weights).read_bytes()


def test_the_command_finds_its_finished_run(
    ward, solved, model_folder, unbroken, monkeypatch, capsys
):
    options = "--epochs", 1, "--layers", 1, "--dtype", "float32"
    arguments = "learn", ward, model_folder, "--memory", solved, "--out", unbroken.folder, *options
    status, out, err = run_ehr(monkeypatch, capsys, *arguments)
    assert (status, "already in" in err, "it will abstain" in out) == (0, True, True)
    _, out, _ = run_ehr(monkeypatch, capsys, *arguments, "--json")
    assert json.loads(out)["cases"] == len({case.question for case in CASES})


def test_other_questions_or_settings_do_not_write_over_a_run(
    ward, solved, model_folder, unbroken, tmp_path
):
    fewer = write_folder(tmp_path / "fewer", CASES[:50])
    for changes, said in ({"memory": fewer}, "confirmed questions"), ({"seed": 1}, "seed was 0"):
        options = {"memory": solved, "out": unbroken.folder, **BRIEF, **changes}
        with pytest.raises(RefusedError, match=said):
            medschool.ehr.learn(ward, model_folder, **options)


def test_one_confirmed_question_is_enough_to_finish(ward, model_folder, tmp_path):
    one = write_folder(tmp_path / "one", CASES[:1])
    learned = medschool.ehr.learn(ward, model_folder, memory=one, out=tmp_path / "tuned", **BRIEF)
    assert (learned.lessons, learned.held_out, learned.calibrated) == (1, 0, False)
    assert medschool.ehr.ask(ward, "Who is here?", model=learned.folder).abstained


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"memory": None}, "no confirmed query"),
        ({"memory": "missing"}, "does not exist"),
        ({"memory": "unanswerable"}, "no confirmed query"),
        ({"out": "unanswerable/data.json"}, "is a file"),
        ({"layers": 0}, "layers"),
        ({"epochs": float("nan")}, "epochs"),
        ({"learning_rate": -1}, "learning.rate"),
    ],
    ids=str,
)
def test_bad_input_is_named_and_leaves_no_folder(
    ward, solved, model_folder, tmp_path, monkeypatch, changes, said
):
    monkeypatch.chdir(tmp_path)
    write_folder("unanswerable", [Case("Who is on call?", None)])
    with pytest.raises(InputError, match=said):
        medschool.ehr.learn(
            ward, model_folder, **{"memory": solved, "out": "tuned", **BRIEF, **changes}
        )
    assert not (tmp_path / "tuned").exists()


def test_a_tuned_folder_is_no_base_model(ward, solved, learned, tmp_path):
    with pytest.raises(InputError, match="tuned already"):
        medschool.ehr.learn(ward, learned.folder, memory=solved, out=tmp_path / "again")


@pytest.mark.parametrize(
    ("engine", "change", "said"),
    [
        ("duckdb", "", "tuned on sqlite queries"),
        ("sqlite", "DROP TABLE orders; DROP TABLE results", "can't run on this database"),
    ],
    ids=["dialect", "tables"],
)
def test_another_kind_of_database_is_refused(learned, tmp_path, engine, change, said):
    other = make_database(engine, tmp_path, WARD + change)
    with pytest.raises(InputError, match=said):
        medschool.ehr.ask(other, CASES[0].question, model=learned.folder)


@pytest.mark.parametrize(
    ("change", "rows"),
    [
        ("INSERT INTO orders VALUES (70001, 'Digoxin', 1, '2024-01-01 08:00:00')", [[1]]),
        ("ALTER TABLE orders RENAME drug TO medicine", []),
    ],
    ids=["a new value", "a renamed column"],
)
def test_values_come_from_the_database_as_it_is_now(learned, tmp_path, change, rows):
    other, question = (
        make_database("sqlite", tmp_path, WARD + change),
        "Show the number of digoxin orders",
    )
    folder = write_folder(tmp_path / "asked", [Case(question, "SELECT 1")])
    without = ["memory", "abstention"]
    result = medschool.ehr.evaluate(
        other, folder, model=learned.folder, without=without, out=tmp_path / "out", progress=False
    )
    assert (result.answerable.right, result.answerable.wrong) == (len(rows), 0)


@pytest.mark.parametrize(
    "name", ["lessons.jsonl", "answers.jsonl", "phrasebook.json", "cases/label.json"]
)
def test_a_file_that_was_cut_short_is_noticed(ward, learned, tmp_path, name):
    copy = shutil.copytree(learned.folder, tmp_path / "copy")
    (copy / name).write_bytes((copy / name).read_bytes()[:200])
    with pytest.raises(InputError, match=r"damaged|not JSON"):
        medschool.ehr.ask(ward, CASES[0].question, model=copy)
