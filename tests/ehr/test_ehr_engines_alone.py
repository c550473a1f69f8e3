"""Each engine's own defences, with no parser before it, and the limits on a query."""

import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
from ehr_databases import ENGINES, give_to_server

from medschool.clinic.ehr.engines import open_database, results
from medschool.clinic.ehr.engines.places import locate
from medschool.clinic.ehr.engines.workers import Workers
from medschool.clinic.ehr.records import Limits, QueryError
from medschool.errors import RefusedError

ENDLESS = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n FROM t) SELECT count(*) FROM t"
# Each works on an ordinary connection, or at least reaches for its file or port.
HARMFUL = {
    ENGINES: [
        "DELETE FROM diagnoses",
        "UPDATE admissions SET age = 0 RETURNING age",
        "INSERT INTO patients (subject_id) VALUES (9)",
        "DROP TABLE diagnoses",
        "SELECT 1; DROP TABLE diagnoses",
        "COMMIT; DELETE FROM diagnoses",
        "WITH one AS (SELECT 1) DELETE FROM diagnoses",
        "CREATE TEMP TABLE patients AS SELECT 1 AS n",
    ],
    ("sqlite",): [
        "PRAGMA query_only = OFF",
        "ATTACH '{new}' AS other",
        "VACUUM INTO '{new}'",
        "SELECT load_extension('{secret}')",
        "SELECT * FROM sqlite_master",
        "SELECT * FROM pragma_database_list",
    ],
    ("duckdb",): [
        "SET enable_external_access = true",
        "ATTACH ':memory:' AS other",
        "ATTACH '{new}' AS other (READ_WRITE)",
        "COPY patients TO '{new}'",
        "EXPORT DATABASE '{new}'",
        "SELECT * FROM read_text('{secret}')",
        "SELECT * FROM '{secret}'",
        "SELECT * FROM query('FROM read_csv(''{secret}'')')",
        "SELECT * FROM glob('{secret}*')",
        "SELECT * FROM read_csv('{url}/rows.csv')",
        "INSTALL httpfs FROM '{url}'",
        "LOAD '{secret}'",
    ],
    ("postgres",): [
        "SET TRANSACTION READ WRITE",
        "SELECT set_config('transaction_read_only', 'off', true)",
        "WITH gone AS (DELETE FROM diagnoses RETURNING 1) SELECT * FROM gone",
        "SELECT * INTO copied FROM patients",
        "SELECT * FROM patients FOR UPDATE",
        "COPY patients TO '{new}'",
        "COPY patients TO PROGRAM 'touch {new}'",
        "DO $$ BEGIN COPY patients TO '{new}'; END $$",
        "SELECT pg_read_file('{secret}')",
        "SELECT lo_import('{secret}')",
        "SELECT lo_export(lo_from_bytea(0, 'x'), '{new}')",
        "CREATE EXTENSION dblink",
        "LOAD 'auto_explain'",
    ],
}


@pytest.fixture(scope="module", params=[*ENGINES, "postgres as a reader"])
def bare(request, new_database):
    engine = request.param.split()[0]
    where = new_database(engine)
    if request.param not in ENGINES:
        server, name = request.getfixturevalue("postgres"), where.rpartition("/")[2]
        server.run("CREATE ROLE bare LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO bare", name)
        where = server.url(name, "bare")
    with closing(Workers(locate(where), 10**9)) as workers:
        yield engine, workers


def test_the_engine_alone_stops_writes_files_networks_and_extensions(bare, tmp_path, request):
    engine, workers = bare
    folder = request.getfixturevalue("postgres").folder if engine == "postgres" else tmp_path
    secret, new = folder / "secret.csv", folder / "new"
    secret.write_text("name\nhidden\n")
    give_to_server(secret)
    tables = ("patients", "admissions", "diagnoses")
    before = [workers.read(f"SELECT * FROM {table}", Limits()) for table in tables]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        for sql in (s for engines, some in HARMFUL.items() if engine in engines for s in some):
            with pytest.raises((RefusedError, QueryError)) as raised:
                workers.read(sql.format(secret=secret, new=new, url=url), Limits(seconds=5))
                pytest.fail(f"It ran: {sql}")
            # PostgreSQL takes a statement that is no query for a syntax error.
            assert raised.type is RefusedError or engine == "postgres", (sql, raised.value)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert not new.exists()
    assert [workers.read(f"SELECT * FROM {table}", Limits()) for table in tables] == before


def test_an_endless_query_is_stopped_and_the_next_one_runs(hospital_db):
    with pytest.raises(QueryError, match=r"time limit of 0\.1 s"):
        hospital_db.run(ENDLESS, Limits(seconds=0.1))
    assert hospital_db.run("SELECT count(*) FROM patients").rows == [[5]]


def test_the_server_ends_a_stopped_query_too(hospital_on, postgres):
    with pytest.raises(QueryError, match="time limit"):
        hospital_on("postgres").run(ENDLESS, Limits(seconds=0.1))
    active = "SELECT 1 FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'WITH REC%'"
    wait_until(lambda: not postgres.run(active))


def test_a_huge_join_is_cut_and_says_so(hospital_db):
    joined = ", ".join(f"admissions a{number}" for number in range(14))
    found = hospital_db.run(f"SELECT a0.age, a1.admittime FROM {joined}", Limits(rows=50))
    assert (len(found.rows), found.cut) == (50, True)
    cuts = [hospital_db.run("SELECT * FROM patients", Limits(rows=n)).cut for n in (4, 5)]
    assert cuts == [True, False]


@pytest.mark.parametrize(
    ("engine", "sql"),
    [
        ("sqlite", "SELECT max(hex(randomblob(9e7)), hex(randomblob(9e7)), hex(randomblob(9e7)))"),
        ("duckdb", "SELECT length(repeat(gender, 1000000000)) FROM patients"),
    ],
    ids=["sqlite", "duckdb"],
)
def test_a_query_is_stopped_at_the_memory_limit(hospital_on, engine, sql):
    opening = open_database(hospital_on(engine).identity, memory=0.15)
    with opening as database, pytest.raises(QueryError, match="memory limit"):
        database.run(sql)


def test_a_huge_value_is_an_error_and_is_never_shortened(hospital_db):
    sqlite = hospital_db.dialect == "sqlite"
    with pytest.raises(QueryError, match="larger than 10 MB"):
        hospital_db.run(
            "SELECT hex(zeroblob(5000001))" if sqlite else "SELECT repeat('x', 10000001)"
        )


def test_a_result_is_cut_by_its_size_too(monkeypatch):
    monkeypatch.setattr(results, "MOST_BYTES", 25)
    found = results.Collector(100)
    assert [found.add(["x" * 10]) for _ in range(3)] == [True, True, False]
    assert (len(found.rows), found.cut) == (2, True)


def test_threads_get_their_own_results(hospital_on):
    database = hospital_on("sqlite")
    with ThreadPoolExecutor(2) as pool:
        found = pool.map(lambda n: database.run(f"SELECT {n}").rows, range(40))
    assert list(found) == [[[n]] for n in range(40)]


def test_no_query_outlives_a_program_that_is_killed(hospital_on, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    script = (
        "import sys; from medschool.clinic.ehr.engines import open_database\n"
        "with open_database(sys.argv[1]) as database: print(flush=True); database.run(sys.argv[2])"
    )
    command = [sys.executable, "-c", script, hospital_on("sqlite").identity, ENDLESS]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        (worker,) = psutil.Process(program.pid).children()
        wait_until(lambda: worker.status() == psutil.STATUS_RUNNING)
        program.kill()
    wait_until(lambda: has_ended(worker))
    assert not list(tmp_path.iterdir())


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until(holds):
    end = time.monotonic() + 20
    while not holds():
        assert time.monotonic() < end
        time.sleep(0.02)
