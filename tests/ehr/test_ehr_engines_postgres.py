"""Signing in to PostgreSQL, and what its roles, functions and extensions change."""

import os
import traceback
from urllib.parse import quote

import pytest

import medschool
from medschool.clinic.ehr.engines import open_database
from medschool.clinic.ehr.engines.places import locate
from medschool.errors import InputError, RefusedError

PASSWORD = "s3cret:@/#é"
WARD = f"""
CREATE EXTENSION fuzzystrmatch;
CREATE ROLE nurse LOGIN PASSWORD '{PASSWORD}';
CREATE TABLE beds (ward TEXT, name TEXT); INSERT INTO beds VALUES ('a', 'Ann'), ('b', 'Bo');
CREATE TABLE salaries (amount INTEGER);
ALTER TABLE beds ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON beds USING (ward = 'a');
GRANT SELECT (ward) ON beds TO nurse;
CREATE FUNCTION wipe() RETURNS INTEGER LANGUAGE sql AS 'DELETE FROM beds RETURNING 1';
CREATE VIEW wiping AS SELECT wipe();
"""


@pytest.fixture(autouse=True)
def no_settings(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))


@pytest.fixture(scope="module")
def ward(new_database):
    return new_database("postgres", WARD).rpartition("/")[2]


def as_nurse(server, ward, password=PASSWORD):
    return f"postgresql://nurse:{quote(password, safe='')}@127.0.0.1:{server.port}/{ward}"


def test_a_user_sees_what_the_server_grants(postgres, ward):
    with open_database(as_nurse(postgres, ward)) as database:
        assert [str(column) for column in database.schema.columns()] == ["beds.ward"]
        assert database.run("SELECT ward FROM beds").rows == [["a"]]
        for sql in ("SELECT name FROM beds", "SELECT * FROM salaries"):
            with pytest.raises(RefusedError):
                database.run(sql)


def test_own_functions_extensions_and_a_lost_connection(postgres, ward):
    with open_database(postgres.url(ward)) as database:
        for sql in ("SELECT wipe()", "SELECT * FROM public.wipe()", "SELECT * FROM wiping"):
            with pytest.raises(RefusedError):
                database.run(sql)
        others = f"FROM pg_stat_activity WHERE datname = '{ward}'"
        assert postgres.run(f"SELECT pg_terminate_backend(pid, 5000) {others}")
        assert database.run("SELECT levenshtein(name, 'An') FROM beds").rows == [[1], [2]]


def test_the_password_is_in_no_file_or_name(postgres, ward, tmp_path):
    url, home = as_nurse(postgres, ward), tmp_path / "home"
    assert medschool.ehr.sql(url, "SELECT count(*) FROM beds", home=home).rows == [[1]]
    assert not any(b"s3cret" in file.read_bytes() for file in home.iterdir())
    logged = {entry.database for entry in medschool.ehr.log(url, home=home).entries}
    assert logged == {f"postgresql://nurse@127.0.0.1:{postgres.port}/{ward}"}
    assert "s3cret" not in repr(locate(url))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://nurse:s3cret@{server}/{ward}", "password authentication failed"),
        ("postgresql://nurse@{server}/{ward}?password=s3cret&sslmode=require", "SSL"),
        ("postgresql://nurse:s3cret/x@{server}/{ward}", "malformed"),
        ("postgresql://nurse:s3cret#x@{server}/{ward}", "malformed"),
        ("postgresql://nurse@{server}/{ward}?pasword=s3cret", "may set only"),
        ("postgresql//nurse:s3cret@{server}/{ward}", "isn't supported"),
        ("mysql://nurse:s3cret@{server}/{ward}", "isn't supported"),
        ("user=nurse password=s3cret", "isn't supported"),
    ],
)
def test_no_error_shows_the_password(postgres, ward, url, cause):
    with pytest.raises(InputError, match=cause) as raised:
        open_database(url.format(server=f"127.0.0.1:{postgres.port}", ward=ward)).__enter__()
    assert "s3cret" not in "".join(traceback.format_exception(raised.value))


def test_the_password_comes_from_the_url_the_environment_or_a_private_file(tmp_path, monkeypatch):
    def password(url="postgresql://nurse@127.0.0.1/ward"):
        return locate(url).settings["password"]

    file = tmp_path / "pgpass"
    file.write_text("# roles\n*:*:*:other:no\n127.0.0.1:5432:*:nurse:a\\:b\\\\\r\n*:*:*:*:later\n")
    file.chmod(0o644)
    assert password() == ""
    file.chmod(0o600)
    assert password() == "a:b\\"
    monkeypatch.setenv("PGPASSWORD", "set")
    assert password() == "set"
    assert password(" postgresql+psycopg://nurse:p%40ss@127.0.0.1/ward\n") == "p@ss"
