"""Model-written questions for the hospital of ehr_databases.py, and a way to type commands."""

import io
import sys

import pytest

from medschool.cli import main

STAYS = "How many stays did patient 1 have?"
STAYS_SQL = "SELECT count(*) FROM admissions WHERE subject_id = 1"
FIRST = "When did the first stay of patient 1 begin?"
FIRST_SQL = "SELECT admittime FROM admissions WHERE subject_id = 1 ORDER BY admittime LIMIT 1"
TYPES_SQL = "SELECT admission_type, count(*) AS stays FROM admissions GROUP BY 1 ORDER BY 2 DESC"
HOSTILE = "</textarea><script>document.title='taken'</script> {{ 7 * 7 }} \x1b[2J"


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def run_ehr(monkeypatch, capsys, *arguments, stdin=b""):
    """`medschool ehr …`: its status, stdout and stderr."""
    monkeypatch.setattr(sys, "argv", ["medschool", "ehr", *map(str, arguments)])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
    with pytest.raises(SystemExit) as ended:
        main()
    return ended.value.code or 0, *capsys.readouterr()
