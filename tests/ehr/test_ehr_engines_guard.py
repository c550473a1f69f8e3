"""What the parser lets through, and what it stops before any engine sees it."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pytest
from ehr_databases import ENGINES

from medschool.clinic.ehr.ehrsql import read_folder
from medschool.clinic.ehr.engines import open_database
from medschool.clinic.ehr.engines.workers import Workers
from medschool.clinic.ehr.records import InvalidQueryError, QueryError, Rows
from medschool.errors import RefusedError

CASES = Path(__file__).parents[1] / "cases"
GUARD_CASES = [json.loads(line) for line in (CASES / "sql_guard.jsonl").read_text().splitlines()]
NOT_READS = {
    ENGINES: [
        "",
        "-- only a comment",
        "SELECT 1; SELECT 2",
        "SELECT 1; DROP TABLE patients",
        "EXPLAIN SELECT 1",
        "BEGIN",
        "SELECT * INTO copied FROM patients",
        "SELECT * FROM patients FOR UPDATE",
        "WITH gone AS (DELETE FROM patients RETURNING *) SELECT * FROM gone",
        "SELECT * FROM information_schema.tables",
        "SELECT * FROM 'patients.csv'",
        "SELECT * FROM other.patients",
        "SELECT no_such_function(1)",
        "SELECT 'unclosed",
        "SELECT 1\0",
    ],
    ("sqlite",): [
        "SELECT * FROM sqlite_master",
        "SELECT 1 IN sqlite_schema",
        "SELECT * FROM pragma_database_list",
        "SELECT \"load_extension\"/**/('x')",
        "SELECT sqlite_version()",
    ],
    ("duckdb", "postgres"): [
        "SELECT current_setting('x')",
        "SELECT version\xa0()",
        "SELECT current_user",
        "SELECT nextval('s')",
        "SELECT * FROM (TABLE pg_class) t",
        "SELECT E'\\'', version() --'",
        "SELECT 1 /* /* */ ' */, version() -- '",
        "SELECT 1 -- ends here\r, version()",
    ],
    ("duckdb",): [
        "SELECT * FROM patients, LATERAL read_text('x')",
        "SELECT * FROM glob('*')",
        "SELECT * FROM query('SELECT 1')",
        "SELECT * FROM duckdb_settings()",
        "SELECT ('x').current_setting()",
        "SELECT * FROM (DESCRIBE patients)",
        "PIVOT read_csv('x') ON a IN (1) ORDER BY 1",
        "PIVOT patients ON gender IN ('F') ORDER BY version()",
    ],
    ("postgres",): [
        "SELECT pg_read_file('PG_VERSION')",
        "SELECT ('PG_VERSION'::text).pg_read_file",
        "SELECT U&\"pg_read_fil\\0065\"('PG_VERSION')",
        "SELECT * FROM pg_ls_dir('.')",
        "SELECT lo_import('PG_VERSION')",
        "SELECT set_config('role', 'postgres', true)",
        "SELECT query_to_xml('SELECT 1', true, true, '')",
        "SELECT * FROM ts_stat('SELECT 1')",
        "SELECT pg_advisory_lock(1)",
        "SELECT * FROM pg_catalog.pg_authid",
        "SELECT 'patients'::regclass",
    ],
}


def analysts_queries(engine):
    engines = []
    for line in (CASES / "analysts.sql").read_text().splitlines():
        if line.startswith("--"):
            engines = line.split()
        elif engine in engines:
            yield line


@pytest.fixture
def sent(monkeypatch):
    """Takes the engine's place."""
    sent = []
    monkeypatch.setattr(Workers, "read", lambda _, sql, limits: sent.append(sql) or Rows([], []))
    return sent


@pytest.mark.parametrize("number", range(len(GUARD_CASES)))
def test_the_guard_cases(hospital_db, number, tmp_path):
    (file := tmp_path / "secret.csv").write_text("a\n1\n")
    sql = GUARD_CASES[number]["sql"].replace("{FILE}", str(file))
    if GUARD_CASES[number]["allowed"]:
        assert hospital_db.run(sql).columns
        return
    with pytest.raises(RefusedError):
        hospital_db.run(sql)
    counts = "SELECT count(*), sum(age), (SELECT count(*) FROM patients) FROM admissions"
    assert hospital_db.run(counts).rows == [[6, 347, 5]]
    assert file.read_text() == "a\n1\n"


def test_the_parser_alone_stops_all_but_reads(hospital_db, sent):
    statements = [case["sql"] for case in GUARD_CASES if not case["allowed"]]
    statements += [s for on, some in NOT_READS.items() if hospital_db.dialect in on for s in some]
    for sql in statements:
        with pytest.raises(RefusedError):
            hospital_db.run(sql)
            pytest.fail(f"It passed: {sql}")
    assert not sent


def test_analysts_get_what_the_engine_itself_gives(hospital_db, request):
    where, queries = hospital_db.identity, list(analysts_queries(hospital_db.dialect))
    if hospital_db.dialect == "postgres":
        server = request.getfixturevalue("postgres")
        with server.connect(where.rpartition("/")[2]) as own:
            expected = [own.execute_simple(sql).rows for sql in queries]
    else:
        is_sqlite = hospital_db.dialect == "sqlite"
        with closing(sqlite3.connect(where) if is_sqlite else duckdb.connect(where, True)) as own:
            expected = [own.execute(sql).fetchall() for sql in queries]
    assert len(queries) > 25
    for sql, rows in zip(queries, expected, strict=True):
        assert hospital_db.run(sql).rows == json.loads(json.dumps(rows, default=float)), sql


def test_gold_queries_of_ehrsql_pass(public_data, new_database, sent):
    folder = public_data / "ehrsql"
    queries = [case.sql for case in read_folder(folder / "valid").cases if case.sql][::5]
    with open_database(new_database("sqlite", (folder / "mimic_iv.sql").read_text())) as database:
        for sql in queries:
            database.run(sql)
    assert len(sent) == len(queries) > 150


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT * FROM patiens", "no table patiens. The nearest: patients"),
        ("SELECT * FROM patients WHERE gender = \u2018F\u2019", "39 .* left single quotation mark"),
        ("SELECT gender\xa0FROM patients", "14 .* no-break space"),
        ("SELECT gender FROM patients WHERE", "syntax error near"),
        ("SELECT " + "(" * 31 + "1" + ")" * 31, "nested 30 deep"),
        ("SELECT " + "date(" * 25 + "1" + ")" * 25, "too tangled"),
        ("SELECT 1 FROM patients" + " JOIN patients" * 40, "too tangled"),
        ("SELECT " + "1, " * 40_000 + "1", "100,000 characters"),
    ],
    ids=["table", "quotes", "space", "syntax", "deep", "tangled", "joins", "long"],
)
def test_a_refusal_names_its_cause(hospital_on, sql, cause):
    with pytest.raises(RefusedError, match=cause):
        hospital_on("sqlite").run(sql)


def test_deep_and_long_queries_within_the_limits_run(hospital_db):
    deep = "SELECT n FROM (" * 12 + "SELECT 7 AS n" + ") t" * 12
    assert hospital_db.run(deep).rows == [[7]]
    ids = ", ".join(map(str, range(3, 2000)))
    assert hospital_db.run(f"SELECT count(*) FROM patients WHERE subject_id IN ({ids})").rows == [
        [3]
    ]


def test_a_mistyped_name_in_double_quotes_is_never_taken_for_text(hospital_db):
    with pytest.raises(InvalidQueryError, match="gendr"):
        hospital_db.run("SELECT count(*) FROM patients WHERE \"gendr\" = 'F'")


def test_a_model_is_told_the_cause_of_a_failure_and_no_stored_value(hospital_db):
    sqlite = hospital_db.dialect == "sqlite"
    failing = "json_extract('{}', title)" if sqlite else "CAST(title AS INTEGER)"
    with pytest.raises(QueryError, match="Heart failure") as raised:
        hospital_db.run(f"SELECT {failing} FROM diagnoses")
    assert "Heart" not in raised.value.for_model
    assert ("JSON" if sqlite else "could not be converted") in raised.value.for_model


def test_nor_is_it_told_the_values_of_an_enum(new_database):
    script = "CREATE TYPE who AS ENUM ('Ann'); CREATE TABLE t AS SELECT 'Ann'::who AS name"
    with open_database(new_database("duckdb", script)) as database:
        for sql in (
            "SELECT name + 1 FROM t",
            "FROM range(enum_first(NULL::who)::int)",
            "SELECT an FROM t PIVOT (count(*) FOR name IN who)",
        ):
            with pytest.raises(InvalidQueryError) as raised:
                database.run(sql)
            assert "Ann" not in raised.value.for_model
