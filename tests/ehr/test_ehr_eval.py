"""`ehr eval`, against scores worked out separately. The questions are model-written."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from ehr_asking import FIRST, FIRST_SQL, HOSTILE, STAYS, STAYS_SQL, quoted, run_ehr
from mock_server import MockServer

import medschool
from medschool.clinic.ehr.ehrsql import filled
from medschool.clinic.ehr.engines.workers import Workers
from medschool.clinic.ehr.records import UnreachableError
from medschool.errors import InputError, RefusedError

DRUGS = "SELECT drug, dose FROM prescriptions WHERE hadm_id = 101"


def write_paper(folder, cases, version="ward"):
    folder.mkdir(exist_ok=True)
    data = [{"id": f"q{n}", "question": question} for n, (question, _) in enumerate(cases)]
    (folder / "data.json").write_text(json.dumps({"version": version, "data": data}))
    write_queries(folder / "label.json", [sql for _, sql in cases])
    return folder


def write_queries(path, queries):
    path.write_text(json.dumps({f"q{n}": sql or "null" for n, sql in enumerate(queries)}))
    return path


@pytest.fixture(scope="module")
def ward(new_database):
    return new_database("sqlite")


@pytest.fixture
def scored(ward, tmp_path):
    def scored(pairs, database=ward, version="ward", **options):
        cases = [(f"Question {n}?", gold) for n, (gold, _) in enumerate(pairs)]
        paper = write_paper(tmp_path / "paper", cases, version)
        mine = write_queries(tmp_path / "mine.json", [sql for _, sql in pairs])
        return medschool.ehr.evaluate(
            database, paper, predictions=mine, out=tmp_path / "run", progress=False, **options
        )

    return scored


def test_each_outcome_has_the_tasks_points(scored, hospital):
    result = scored(
        [
            (STAYS_SQL, "SELECT 3"),  # +1
            (FIRST_SQL, FIRST_SQL),  # +1
            (None, None),  # +1
            (STAYS_SQL, None),  # 0
            (STAYS_SQL, "SELECT 4"),
            (STAYS_SQL, "SELECT nothing FROM nowhere"),
            (STAYS_SQL, "DELETE FROM admissions"),
            (None, "SELECT 1"),
        ],
        hospital,
    )
    assert (result.questions, result.answered, result.correct) == (8, 6, 2)
    assert result.rs == {"0": 37.5, "5": -212.5, "10": -462.5, "N": -362.5}
    assert (result.always_abstaining, result.incomplete) == (25, None)


@pytest.mark.parametrize(
    ("gold", "mine", "right"),
    [
        (DRUGS, DRUGS + " ORDER BY dose", True),
        ("SELECT 2.0 / 3", "SELECT 0.6666", True),
        ("SELECT 5", "SELECT '5.0'", True),
        ("SELECT 0.5", "SELECT 0.502", False),
        (DRUGS, DRUGS.replace("drug, dose", "dose, drug"), False),
        ("SELECT gender FROM patients", "SELECT DISTINCT gender FROM patients", False),
        ("SELECT 0", "SELECT NULL", False),
    ],
)
def test_results_are_compared_as_the_task_does(scored, gold, mine, right):
    assert scored([(gold, mine)]).correct == right


def test_it_says_when_only_the_first_rows_were_compared(scored):
    many = "SELECT 1 FROM patients a, patients b, patients c"
    result = scored([(many, many + " LIMIT 100")])
    assert result.correct == 1 and "100 rows or more for 1 question" in result.notes[0]


def test_a_cut_result_is_never_right_and_a_gold_query_that_fails_is_not_scored(scored):
    ids = "SELECT subject_id FROM patients ORDER BY 1"
    result = scored([(ids + " LIMIT 2", ids), (ids, ids)], max_rows=2)
    assert (result.questions, result.correct) == (1, 0)
    assert "1 of 2 questions could not be scored" in result.incomplete


def test_the_tasks_folders_have_its_present_and_placeholders(scored):
    pairs = [
        ("SELECT strftime('%y', current_time)", "SELECT 2100"),
        ("SELECT heart_rate_upper", "SELECT 100"),
    ]
    assert scored(pairs, version="mimic_iv_demo_v1").correct == 2


def test_a_users_own_queries_mean_what_they_say(scored):
    pairs = [
        ("SELECT strftime('%j', '2024-02-01')", "SELECT 32"),
        ("SELECT 32", "SELECT strftime('%j', '2024-02-01')"),
        ("SELECT current_time", "SELECT '08:00:00'"),
        ("WITH limits(sao2_lower) AS (SELECT 88) SELECT sao2_lower FROM limits", "SELECT 88"),
    ]
    assert scored(pairs, now="2024-03-01T08:00").correct == 4


@pytest.mark.parametrize(
    "gold",
    [
        "SELECT datetime(current_time, '-1 year') > '2020'",
        "SELECT count(*) FROM patients WHERE strftime('%y', dod) = '2024'",
    ],
)
def test_the_tasks_queries_are_known_without_its_version(scored, gold):
    assert scored([(gold, "SELECT 1")], now="2024-03-01").correct == 1


def test_the_present_stands_still_for_the_gold_query_and_the_answer(scored):
    today = "SELECT date('now'), time('now')"
    assert scored([(today, "SELECT date('now'), '23:59:00'")]).correct == 1


def test_a_placeholder_in_a_string_or_as_a_name_stays():
    sql = "SELECT 'current_time %y', t.sao2_lower FROM t WHERE a LIKE '%j%'"
    assert filled(sql) == sql


def test_the_report_has_no_record_text_and_the_answers_keep_it_as_text(scored):
    result = scored([(DRUGS, f"SELECT {quoted(HOSTILE)}")])
    report, answers = ((result.folder / f"{n}.html").read_text() for n in ("report", "answers"))
    assert not any(text in report for text in ("Furosemide", "Question 0", "taken"))
    assert "Furosemide" in answers
    assert "<script>document" not in answers


@pytest.fixture
def sitting(ward, tmp_path):
    asked = [
        (STAYS.replace("1", "2"), STAYS_SQL.replace("= 1", "= 2")),
        (FIRST, FIRST_SQL),
        ("What is the ward's phone number?", None),
    ]
    return ward, write_paper(tmp_path / "paper", asked), {
        "memory": write_paper(tmp_path / "solved", [(STAYS, STAYS_SQL)]),
        "out": tmp_path / "run",
        "progress": False,
    }  # fmt: skip


def test_a_memory_is_scored_frozen_and_can_be_switched_off(sitting, tmp_path):
    database, paper, options = sitting
    result = medschool.ehr.evaluate(database, paper, **options)
    assert (result.answered, result.correct, round(result.rs["10"], 1)) == (1, 1, 66.7)
    assert not medschool.ehr.memory(database).cases
    options["out"] = tmp_path / "without"
    assert medschool.ehr.evaluate(database, paper, without="memory", **options).answered == 0


def test_a_run_resumes_and_refuses_other_settings(sitting):
    database, paper, options = sitting
    whole = medschool.ehr.evaluate(database, paper, **options)
    rows = whole.folder / "answers.jsonl"
    first, *_ = rows.read_text().splitlines(keepends=True)
    rows.write_text(first + '{"index": 2, "id')
    assert medschool.ehr.evaluate(database, paper, **options) == whole
    assert rows.read_text().startswith(first)
    with pytest.raises(RefusedError):
        medschool.ehr.evaluate(database, paper, confidence=0.5, **options)


def test_a_run_is_not_resumed_with_another_model_at_the_same_address(sitting):
    database, paper, options = sitting
    with MockServer("SELECT 1") as server:
        options |= {"model": server.url, "trials": 0, "candidates": 1, "retries": 0}
        medschool.ehr.evaluate(database, paper, **options)
        medschool.ehr.evaluate(database, paper, **options)
        server.quirks = replace(server.quirks, models=({"id": "another"},))
        with pytest.raises(RefusedError):
            medschool.ehr.evaluate(database, paper, **options)


def test_a_run_is_not_resumed_on_a_record_that_changed(sitting, new_database):
    _, paper, options = sitting
    database = new_database("sqlite")
    medschool.ehr.evaluate(database, paper, **options)
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("DELETE FROM admissions WHERE subject_id = 2")
    with pytest.raises(RefusedError):
        medschool.ehr.evaluate(database, paper, **options)


def test_the_command_prints_the_contracts_fields(sitting, monkeypatch, capsys):
    database, paper, options = sitting
    flags = ["--memory", options["memory"], "--out", options["out"], "--limit", 2, "--json"]
    status, out, _ = run_ehr(monkeypatch, capsys, "eval", database, paper, *flags)
    found = json.loads(out)
    assert (status, found["questions"], found["answered"], found["correct"]) == (0, 2, 1, 1)
    assert (found["rs"]["0"], found["rs"]["10"]) == (50, 50)
    assert "the first 2 of 3" in found["notes"][0]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("label.json", '{"q0": "SELECT 1"}', "lacks 2 of the 3 ids"),
        ("label.json", '{"q0": "null", "q0": "null"}', "twice"),
        ("data.json", '{"data": [{"id": "q0"}]}', "entry 0"),
        ("data.json", "id,question", "is not JSON"),
        ("data.json", "[]", "no questions"),
    ],
)
def test_a_broken_folder_is_named(sitting, name, text, said):
    database, paper, options = sitting
    (paper / name).write_text(text)
    with pytest.raises(InputError, match=said):
        medschool.ehr.evaluate(database, paper, **options)


@pytest.mark.parametrize("part", ["knowledge", "brain"])
def test_an_ablation_that_would_change_nothing_is_refused(sitting, part):
    database, paper, options = sitting
    with pytest.raises(InputError, match=part):
        medschool.ehr.evaluate(database, paper, without=part, **options)


def test_ehrsqls_gold_queries_score_100_and_give_the_published_answers(public_data, tmp_path):
    task, database = public_data / "ehrsql", tmp_path / "task.sqlite"
    medschool.ehr.load(task / "tables", out=database, schema=task / "mimic_iv.sql", progress=False)
    gold = {"predictions": task / "valid/label.json", "out": tmp_path / "run", "progress": False}
    result = medschool.ehr.evaluate(database, task / "valid", sample=100, **gold)
    assert result.rs["10"] == 100
    known = (task / "ids_not_reproduced.json").read_text()
    assert all(key in known for key in result.unlike_published)


def test_a_lost_connection_ends_the_run_and_is_no_wrong_answer(scored, monkeypatch):
    pairs, read = [("SELECT 1", "SELECT 2 - 1")], Workers.read

    def flaky(workers, sql, limits):
        if "2 - 1" in sql:
            raise UnreachableError("The connection was lost.")
        return read(workers, sql, limits)

    with monkeypatch.context() as patch, pytest.raises(UnreachableError):
        patch.setattr(Workers, "read", flaky)
        scored(pairs)
    assert scored(pairs).correct == 1
