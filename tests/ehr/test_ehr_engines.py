"""Opening a database as people have it, and what comes out of it."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import pytest
from ehr_databases import ENGINES

from medschool.clinic.ehr.engines import on_sqlite, open_database
from medschool.clinic.ehr.engines.results import Collector
from medschool.clinic.ehr.records import QueryError
from medschool.errors import InputError, RefusedError

CELLS = {
    ENGINES: {"NULL": None, "'007'": "007", "9007199254740993": 9007199254740993, "'é漢'": "é漢"},
    ("sqlite",): {"9e999": "Infinity", "x'00ff'": "\\x00ff", "CAST(x'e9' AS TEXT)": "\ufffd"},
    ("duckdb", "postgres"): {
        "true": True,
        "12.50::decimal(5, 2)": 12.5,
        "12345678901234567890123::decimal(30, 0)": 12345678901234567890123,
        "98.6::real": 98.6,
        "'NaN'::float8": "NaN",
        "'-Infinity'::real": "-Infinity",
        "DATE '2024-01-02'": "2024-01-02",
        "'infinity'::date": "infinity",
        "TIMESTAMP '2024-01-02 03:04:05.678'": "2024-01-02 03:04:05.678",
        "TIME '03:04'": "03:04:00",
        "INTERVAL '1 year 2 days 3 hours'": "1 year 2 days 03:00:00",
        "'\\x00'::bytea": "\\x00",
        f"'{'0' * 32}'::uuid": "00000000-0000-0000-0000-000000000000",
        "ARRAY[DATE '2024-01-02', NULL]": ["2024-01-02", None],
        "ARRAY['NULL', NULL, 'a,\"b']": ["NULL", None, 'a,"b'],
        "ARRAY['NaN'::float8]": ["NaN"],
        "ARRAY[ARRAY[98.6::real, NULL]]": [[98.6, None]],
    },
    ("duckdb",): {"{'on': DATE '2024-01-02', 'n': 1.5}": {"on": "2024-01-02", "n": 1.5}},
    ("postgres",): {
        "'NaN'::numeric": "NaN",
        "ROW(1, NULL, 'a')": "(1,,a)",
        "'{\"a\": [1]}'::jsonb": {"a": [1]},
        "daterange('2024-01-01', NULL)": "[2024-01-01,)",
        "ARRAY[daterange('2024-01-01', 'infinity')]": ["[2024-01-01,infinity)"],
        "'[0:1]={1,2}'::int[]": [1, 2],
        "'127.0.0.1/8'::inet": "127.0.0.1/8",
    },
}
PRESENT = {
    "sqlite": ["date('now')", "date()", "current_date", "strftime('%Y-%m-%d', 'now', 'localtime')"],
    "duckdb": ["today()", "now()::date", "current_date", "(ago(INTERVAL 1 HOUR))::date"],
    "postgres": ["'today'::date", "now()::date", "current_date", "localtimestamp::date"],
}
ODD_NAMES = """
CREATE TABLE "Lab Results" ("Patient ID" INTEGER, "order" TEXT, "a""b" TEXT, "user" TEXT);
INSERT INTO "Lab Results" VALUES (1, 'x', 'y', 'z');
CREATE VIEW "select" AS SELECT "order" FROM "Lab Results";
"""
SCHEMAS = """
CREATE SCHEMA hosp; CREATE SCHEMA icu;
CREATE TABLE hosp.stays AS SELECT 1 AS n; CREATE TABLE icu.stays AS SELECT 2 AS n;
CREATE TABLE icu."Beds" AS SELECT 3 AS n;
"""


def test_cells_are_fit_for_json_and_columns_may_share_a_name(hospital_db):
    cells = {
        k: v for on, some in CELLS.items() if hospital_db.dialect in on for k, v in some.items()
    }
    found = hospital_db.run("SELECT " + ", ".join(f"{sql} AS same" for sql in cells))
    assert found.columns == ["same"] * len(cells)
    assert [repr(cell) for cell in found.rows[0]] == [repr(cell) for cell in cells.values()]


def test_an_empty_result_has_its_columns(hospital_db):
    found = hospital_db.run("SELECT gender, dob FROM patients WHERE 1 = 0;")
    assert (found.columns, found.rows, found.cut) == (["gender", "dob"], [], False)


def test_duckdb_keeps_the_order_of_many_times(hospital_on):
    times = "SELECT TIMESTAMP '2024-01-01' + INTERVAL (i * 7919 % 300000) SECOND AS t"
    found = hospital_on("duckdb").run(f"{times} FROM range(300000) r(i) ORDER BY t DESC -- last")
    last = datetime(2024, 1, 1) + timedelta(seconds=299_999)
    assert found.rows == [[str(last - timedelta(seconds=n))] for n in range(10_000)]


def test_the_schema_is_the_same_on_each_engine(hospital_db):
    schema = hospital_db.schema
    names = ["admissions", "diagnoses", "open_stays", "patients", "prescriptions"]
    assert [table.name for table in schema.tables] == names
    kinds = [column.kind for column in schema.table("Prescriptions").columns]
    assert kinds == ["number", "time", "text", "number", "text"]
    assert {f"{start} {end}" for start, end in schema.joins} == {
        "admissions.subject_id patients.subject_id",
        "diagnoses.hadm_id admissions.hadm_id",
        "prescriptions.hadm_id admissions.hadm_id",
    }


def test_each_way_of_saying_now_is_the_given_time(hospital_db):
    found = hospital_db.run(f"SELECT 'now', {', '.join(PRESENT[hospital_db.dialect])}")
    assert found.rows == [["now", *["2024-12-31"] * 4]]


@pytest.fixture
def in_oslo():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Europe/Oslo")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("engine", ENGINES)
def test_times_with_zones(engine, hospital_on, in_oslo):
    noon = int(datetime(2024, 7, 1, 10, tzinfo=UTC).timestamp())
    expected = {
        "unixepoch()": noon,
        "strftime('%s', 'now') + 0": noon,
        f"datetime({noon}, 'unixepoch') = datetime('now')": 1,
        f"datetime({noon}, 'unixepoch', 'localtime') = datetime('now', 'localtime')": 1,
        "strftime('%s', 'now') - strftime('%s', '2024-07-01 11:00')": 3600,
    }
    if engine != "sqlite":
        expected = {
            "extract(epoch FROM now())": noon,
            "TIMESTAMPTZ '2024-01-02 23:30-05'": "2024-01-03 05:30:00+01",
            "ARRAY[now()]": ["2024-07-01 12:00:00+02"],
        }
    with open_database(hospital_on(engine).identity, now=datetime(2024, 7, 1, 12)) as database:
        assert {sql: database.run(f"SELECT {sql}").rows[0][0] for sql in expected} == expected


@pytest.mark.parametrize("engine", ENGINES)
def test_odd_names_views_and_schemas(engine, new_database):
    expected = {"Lab Results": [[1, "x", "y", "z"]], "select": [["x"]]}
    if engine != "sqlite":
        expected |= {"hosp.stays": [[1]], "icu.stays": [[2]], "Beds": [[3]]}
    where = new_database(engine, ODD_NAMES + SCHEMAS * (engine != "sqlite"))
    if engine != "postgres":  # DuckDB names its catalogue after the file
        where = shutil.move(where, f"{where.rpartition('/')[0]}/icu.my #1? 100%.csv")
    with open_database(where) as database:
        tables = database.schema.tables
        assert {t.name: database.run(f"SELECT * FROM {t.sql}").rows for t in tables} == expected
        found = database.run('SELECT "Patient ID", "a""b", l.user FROM "Lab Results" l')
        assert (found.columns, found.rows) == (["Patient ID", 'a"b', "user"], [[1, "y", "z"]])


def test_a_duckdb_view_of_a_file_and_a_macro_are_refused(new_database, tmp_path):
    (file := tmp_path / "outside.csv").write_text("a\n1\n")
    script = f"CREATE VIEW outside AS FROM '{file}'; CREATE MACRO mine() AS 1"
    with open_database(new_database("duckdb", script)) as database:
        for sql in ("FROM outside", "SELECT mine()"):
            with pytest.raises(RefusedError):
                database.run(sql)


def test_a_duckdb_file_that_another_program_writes(new_database):
    path = new_database("duckdb", "CREATE TABLE t (n INTEGER)")
    with duckdb.connect(path), pytest.raises(InputError, match="Close the program"):
        open_database(path).__enter__()


@pytest.fixture
def wal_file(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "ward.db")) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 1 AS n")
    return path


def test_sqlite_in_wal_mode_shows_what_is_committed(wal_file):
    with closing(sqlite3.connect(wal_file)) as writer, open_database(wal_file) as database:
        writer.execute("INSERT INTO t VALUES (2)")
        assert database.run("SELECT sum(n) FROM t").rows == [[1]]
        writer.commit()
        assert database.run("SELECT sum(n) FROM t").rows == [[3]]
        writer.close()
        assert list(wal_file.parent.iterdir()) == [wal_file]


def total(session, into=None):
    session.read("SELECT sum(n) FROM t", 5, into := into or Collector(1))
    return into.rows[0][0]


def test_sqlite_is_read_again_if_a_writer_came_meanwhile(wal_file):
    class Disturbed(Collector):
        def add(self, row):
            if row == (1,):
                with closing(sqlite3.connect(wal_file)) as writer:
                    writer.executescript("INSERT INTO t VALUES (2)")
                os.utime(wal_file, (0, 0))  # for a coarse clock
            return super().add(row)

    assert total(on_sqlite.Session({"path": str(wal_file)}), Disturbed(1)) == 3


@pytest.mark.parametrize(
    ("engine", "script"),
    [("sqlite", ""), ("sqlite", "COMMIT; PRAGMA journal_mode = WAL; BEGIN"), ("duckdb", "")],
    ids=["sqlite", "sqlite in WAL mode", "duckdb"],
)
def test_the_file_is_not_changed_and_nothing_is_put_beside_it(new_database, engine, script):
    def folder():
        return {f: (f.read_bytes(), f.stat().st_mtime_ns) for f in file.parent.iterdir()}

    file = Path(new_database(engine, f"CREATE TABLE t AS SELECT 1 AS n; {script}"))
    before = folder()
    with open_database(file) as database:
        assert database.run("SELECT * FROM t ORDER BY 1").rows == [[1]]
        assert folder() == before
    assert folder() == before


def test_the_callers_own_lock_on_the_file_is_kept(new_database):
    path = new_database("sqlite", "CREATE TABLE t AS SELECT 1 AS n")
    other = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0).execute('BEGIN IMMEDIATE')"
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        with open_database(path):
            ended = subprocess.run([sys.executable, "-c", other, path], capture_output=True)
    assert b"database is locked" in ended.stderr


def test_a_write_that_was_cut_short_is_named_and_left_alone(new_database, tmp_path):
    path = new_database("sqlite", "CREATE TABLE t AS SELECT 1 AS n")
    with closing(sqlite3.connect(path)) as writer:
        writer.executescript("PRAGMA cache_size = 1; BEGIN; INSERT INTO t SELECT zeroblob(900000)")
        copy = Path(shutil.copytree(Path(path).parent, tmp_path / "copy"))
    before = {file: file.read_bytes() for file in copy.iterdir()}
    with pytest.raises(InputError, match="cut short"):
        open_database(copy / Path(path).name).__enter__()
    assert {file: file.read_bytes() for file in copy.iterdir()} == before


def test_a_locked_sqlite_file_is_not_the_fault_of_the_query(new_database, monkeypatch):
    monkeypatch.setattr(on_sqlite, "_SECONDS_FOR_A_WRITER", 0)
    path = new_database("sqlite", "CREATE TABLE t AS SELECT 1 AS n")
    session = on_sqlite.Session({"path": path})
    assert total(session) == 1
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(QueryError, match="Another program is writing"):
            total(session)
    assert total(session) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "There is no file"),
        (b"a,b\n1,2\n", "neither a SQLite nor a DuckDB"),
        (b"SQLite format 3\0" + b"x" * 500, "Can't open"),
        (b"12345678DUCK" + b"x" * 500, "Can't open"),
    ],
    ids=["missing", "csv", "broken sqlite", "broken duckdb"],
)
def test_what_is_no_database(tmp_path, content, cause):
    if content:
        (tmp_path / "ward.db").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        open_database(tmp_path / "ward.db").__enter__()
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [content] * bool(content)
