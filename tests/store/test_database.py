import sqlite3
import stat
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from medschool import InputError, RefusedError
from medschool.store import people
from medschool.store.database import Database, Format, StoreError, connect, create_database
from medschool.store.writer import Writer

FIRST = ("CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT NOT NULL)", people.TABLE)
ONE = Format("notes", (FIRST,))
TWO = Format("notes", (FIRST, ("ALTER TABLE notes ADD COLUMN size INTEGER DEFAULT 7",)))


def add(text):
    return lambda connection: connection.execute("INSERT INTO notes (text) VALUES (?)", (text,))


def stored(path, query="SELECT text FROM notes ORDER BY id"):
    with closing(sqlite3.connect(path)) as connection:
        return [row[0] for row in connection.execute(query)]


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "odd ?#% name.sqlite"
    create_database(path, ONE, add("first"))
    return path


def test_a_failure_while_filling_leaves_no_file(tmp_path):
    with pytest.raises(sqlite3.IntegrityError):
        create_database(tmp_path / "notes.sqlite", ONE, add(None))
    assert not list(tmp_path.iterdir())


def test_the_file_and_its_log_are_the_owners_alone(path):
    with Writer(Database(path, ONE)) as writer:
        writer.submit(add("second")).result()
        modes = [stat.S_IMODE(file.stat().st_mode) for file in path.parent.iterdir()]
    assert modes == [0o600] * 3
    assert list(path.parent.iterdir()) == [path]
    assert stored(path) == ["first", "second"]


def test_an_older_file_is_migrated_and_a_newer_one_refused(path):
    Database(path, TWO).close()
    assert stored(path, "SELECT text || size FROM notes") == ["first7"]
    with pytest.raises(RefusedError, match="newer medschool"):
        Database(path, ONE)


def test_a_failed_migration_changes_nothing(path):
    with pytest.raises(StoreError):
        Database(path, Format("notes", (FIRST, ("DELETE FROM notes",), ("DROP TABLE absent",))))
    assert stored(path) == ["first"]
    assert stored(path, "PRAGMA user_version") == [1]


def test_other_files_are_named_as_such(path):
    with pytest.raises(InputError, match="not written by `medschool letters`"):
        Database(path, Format("letters", (FIRST,)))
    path.write_text("Not a database, though long enough to have a header. " * 20)
    with pytest.raises(InputError, match="damaged"):
        Database(path, ONE)


def test_a_write_protected_archive_of_a_killed_server_opens(path, monkeypatch):
    stored(path, "PRAGMA journal_mode = WAL")
    monkeypatch.setattr("os.access", lambda *_: False)  # root may write anywhere
    with Database(path, ONE) as database, database.reading() as connection:
        assert connection.execute("SELECT text FROM notes").fetchall() == [("first",)]
        assert list(path.parent.iterdir()) == [path]


def test_a_reader_sees_one_moment(path):
    database = Database(path, ONE)
    with Writer(database) as writer:
        with database.reading() as connection:
            before = connection.execute("SELECT count(*) FROM notes").fetchone()
            writer.submit(add("second")).result()
            assert connection.execute("SELECT count(*) FROM notes").fetchone() == before == (1,)
        with database.reading() as connection:
            assert connection.execute("SELECT count(*) FROM notes").fetchone() == (2,)


def together(writer, changes):
    """Submit them while the writer is busy, so that they share a commit."""
    busy, release = threading.Event(), threading.Event()
    writer.submit(lambda _: (busy.set(), release.wait()))
    busy.wait()
    futures = [writer.submit(change) for change in changes]
    release.set()
    return futures


def test_one_callers_mistake_undoes_its_change_alone(path):
    def half_done(connection):
        add("half")(connection)
        raise InputError("no")

    with Writer(Database(path, ONE)) as writer:
        futures = together(writer, [add("a"), half_done, add("b"), add(None), add("c")])
        assert [f.exception() is None for f in futures] == [True, False, True, False, True]
    assert stored(path) == ["first", "a", "b", "c"]


def test_a_full_disk_confirms_nothing_and_later_changes_work(path):
    with Writer(Database(path, ONE)) as writer:
        writer.submit(lambda c: c.execute("PRAGMA max_page_count = 5").fetchall()).result()
        for future in together(writer, [add("small"), add("x" * 100_000)]):
            with pytest.raises(StoreError, match="Free some space"):
                future.result()
        writer.submit(add("later")).result()
    assert stored(path) == ["first", "later"]
    with pytest.raises(StoreError, match="closed"):
        writer.submit(add("too late"))


def test_what_was_confirmed_survives_a_kill(path):
    script = f"""
from pathlib import Path
from medschool.store.database import Database, Format
from medschool.store.writer import Writer
with Writer(Database(Path({str(path)!r}), Format("notes", ((),)))) as writer:
    for n in range(10**6):
        writer.submit(lambda c: c.execute("INSERT INTO notes (text) VALUES (?)", (n,))).result()
        print(n, flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as job:
        confirmed = [job.stdout.readline().strip() for _ in range(30)]
        job.kill()
        confirmed += job.stdout.read().split()
    with Database(path, ONE) as database, database.reading() as connection:
        kept = [text for (text,) in connection.execute("SELECT text FROM notes ORDER BY id")]
    assert kept[1 : len(confirmed) + 1] == confirmed


def test_people(path):
    with closing(connect(path)) as connection:
        added = people.add_person(connection, "  Rater \n One ", "rater")
        assert added.name == "Rater One"
        for name in ("rater one.", "", "!?", "x" * 101, "a\x1b[2J"):
            with pytest.raises(InputError):
                people.add_person(connection, name, "rater")
        assert people.checked_name("ارزیاب\u200cها") == "ارزیاب\u200cها"
        people.revoke(connection, added.id)
        assert people.person(connection, added.id) == added._replace(revoked=True)
        people.renew(connection, added.id)
        assert people.people(connection, "rater") == [added._replace(issue=2)]
