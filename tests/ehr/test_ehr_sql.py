"""`medschool ehr sql`, as it is typed."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import medschool
from medschool.cli import main

MANUAL = Path(__file__).parents[2] / "docs" / "ehr-databases.md"


@pytest.fixture
def ward(hospital_on):
    return hospital_on("sqlite").identity


@pytest.fixture
def typed(ward, monkeypatch, capsys, tmp_path):
    def typed(*words, database=ward):
        command = ["medschool", "ehr", "sql", database, *words, "--home", str(tmp_path)]
        monkeypatch.setattr(sys, "argv", command)
        with pytest.raises(SystemExit) as ended:
            main()
        out = capsys.readouterr().out
        return ended.value.code or 0, json.loads(out) if "--json" in words else out

    return typed


def test_a_query_as_an_editor_saves_it(hospital, typed):
    query = (
        "-- by sex = gender\r\nSELECT gender, count(*) AS n\r\nFROM patients GROUP BY 1 ORDER BY 1;"
    )
    rows = [["F", 3], ["M", 2]]
    expected = {"sql": query, "columns": ["gender", "n"], "rows": rows, "cut": False}
    assert typed(query, "--json", database=hospital) == (0, expected)


def test_a_byte_order_mark_and_the_present(typed):
    _, found = typed("\ufeffSELECT date('now', '-1 day')", "--now", "2020-03-01", "--json")
    assert found["rows"] == [["2020-02-29"]]


def test_a_cut_result_says_so_and_text_stays_text(typed, ward, tmp_path):
    query = "SELECT '[red]' || char(27) || '[2J' AS note FROM patients"
    status, shown = typed(query, "--max-rows", "2")
    assert (status, shown.count("[red]"), "\x1b" in shown) == (0, 2, False)
    assert "Cut at 2 rows" in shown
    assert typed(query, "--max-rows", "2", "--json")[1]["cut"]
    entry = medschool.ehr.log(ward, home=tmp_path).entries[-1]
    assert (entry.action, entry.sql, entry.outcome, entry.rows) == ("sql", query, "cut", 2)


@pytest.mark.parametrize(
    ("query", "status", "error"),
    [
        ("DELETE FROM patients", 2, "refused"),
        ("SELECT gendr FROM patients", 2, "bad_input"),
        ("SELECT abs(-9223372036854775807 - 1)", 1, "failed"),
    ],
)
def test_a_failure_is_reported_and_logged(typed, ward, tmp_path, query, status, error):
    ended, found = typed(query, "--json")
    assert (ended, found["error"]) == (status, error)
    entry = medschool.ehr.log(ward, home=tmp_path).entries[-1]
    assert (entry.sql, entry.outcome) == (query, error)


@pytest.mark.parametrize("option", ["--max-rows=0", "--max-seconds=nan", "--now=soon", "--rows=1"])
def test_a_bad_option_is_named(typed, option):
    status, found = typed("SELECT 1", option, "--json")
    assert (status, found["error"]) == (2, "bad_input")
    assert option.partition("=")[0] in found["message"]


def test_the_manuals_example_runs_without_heavy_libraries(ward):
    (example,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    heavy = "import sys; print({'torch', 'numpy', 'duckdb', 'fastapi'} & sys.modules.keys())"
    script = example.replace("ward.sqlite", ward) + heavy
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed == "['gender', 'n'] [['F', 3], ['M', 2]] False\nset()\n"
