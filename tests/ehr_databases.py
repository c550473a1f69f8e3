"""A small model-written hospital on each engine, and a PostgreSQL server. See conftest.py."""

import itertools
import os
import pwd
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

import pytest

ENGINES = ("sqlite", "duckdb", "postgres")
HOSPITAL = """
CREATE TABLE patients (
    subject_id INTEGER PRIMARY KEY, gender VARCHAR(1), dob TIMESTAMP, dod TIMESTAMP
);
CREATE TABLE admissions (
    subject_id INTEGER REFERENCES patients (subject_id), hadm_id INTEGER PRIMARY KEY,
    admittime TIMESTAMP, dischtime TIMESTAMP, admission_type VARCHAR(30), age INTEGER
);
CREATE TABLE prescriptions (
    hadm_id INTEGER REFERENCES admissions (hadm_id), starttime TIMESTAMP, drug VARCHAR(60),
    dose DOUBLE PRECISION, route VARCHAR(10)
);
CREATE TABLE diagnoses (
    hadm_id INTEGER REFERENCES admissions (hadm_id), icd_code VARCHAR(8), title VARCHAR(80)
);
INSERT INTO patients VALUES
    (1, 'F', '1950-03-02 00:00:00', NULL), (2, 'M', '1941-11-20 00:00:00', '2024-06-09 04:10:00'),
    (3, 'F', '1988-07-15 00:00:00', NULL), (4, 'M', '2012-01-30 00:00:00', NULL),
    (5, 'F', '1975-09-09 00:00:00', NULL);
INSERT INTO admissions VALUES
    (1, 101, '2023-02-01 08:00:00', '2023-02-06 12:00:00', 'EMERGENCY', 72),
    (1, 102, '2023-02-20 22:30:00', '2023-02-23 10:00:00', 'EMERGENCY', 72),
    (1, 103, '2024-10-05 07:15:00', '2024-10-07 15:00:00', 'ELECTIVE', 74),
    (2, 104, '2024-06-01 03:40:00', '2024-06-09 04:10:00', 'URGENT', 82),
    (3, 105, '2024-03-11 13:00:00', '2024-03-12 09:00:00', 'ELECTIVE', 35),
    (4, 106, '2024-12-29 19:45:00', NULL, 'EMERGENCY', 12);
INSERT INTO prescriptions VALUES
    (101, '2023-02-01 09:00:00', 'Furosemide', 40, 'IV'),
    (101, '2023-02-03 09:00:00', 'Furosemide', 20, 'PO'),
    (102, '2023-02-21 08:00:00', 'Metoprolol', 12.5, 'PO'),
    (103, '2024-10-05 18:00:00', 'Heparin', 5000, 'SC'),
    (104, '2024-06-01 05:00:00', 'Vancomycin', 1000, 'IV'),
    (104, '2024-06-02 06:00:00', 'Heparin', 5000, 'SC'),
    (106, '2024-12-29 20:00:00', 'Salbutamol', 2.5, 'NEB');
INSERT INTO diagnoses VALUES
    (101, 'I509', 'Heart failure'), (102, 'I509', 'Heart failure'),
    (103, 'M170', 'Osteoarthritis of knee'), (104, '0389', 'Septicaemia'),
    (105, 'K509', 'Crohn''s disease'), (106, 'J459', 'Asthma');
CREATE VIEW open_stays AS SELECT * FROM admissions WHERE dischtime IS NULL;
"""
_NUMBERS = itertools.count()


@dataclass
class Postgres:
    folder: Path
    """Holds its socket. The server may read and write here."""
    port: int

    def url(self, name, user="postgres"):
        return f"postgresql://{user}@{quote(str(self.folder), safe='')}:{self.port}/{name}"

    def connect(self, name="postgres"):
        from pg8000.native import Connection

        address = f"{self.folder}/.s.PGSQL.{self.port}"
        return Connection("postgres", database=name, unix_sock=address, ssl_context=False)

    def run(self, sql, name="postgres"):
        with self.connect(name) as admin:
            return admin.run(sql)


def _programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    initdb = shutil.which("initdb") or next(iter(debian), None)
    if not initdb:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("PostgreSQL is missing: sudo apt-get install postgresql")
    return Path(initdb).resolve().parent


@cache
def _account():
    """PostgreSQL refuses to run as root."""
    if os.geteuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def give_to_server(path):
    if account := _account():
        os.chown(path, account["user"], account["group"])


@contextmanager
def running_postgres():
    """It trusts a socket in its own private folder, and on loopback asks for a password."""
    from pg8000.exceptions import Error

    programs = _programs()
    # pytest's folders are closed to other users, and too long for a socket's name.
    with tempfile.TemporaryDirectory(prefix="pg-") as name:
        folder, data = Path(name), f"{name}/data"
        give_to_server(folder)
        how = {"cwd": folder, "stdout": subprocess.DEVNULL, **_account()}
        options = ["--no-sync", "-U", "postgres", "-E", "UTF8", "--locale=C", "--auth-local=trust"]
        options.append("--auth-host=scram-sha-256")
        subprocess.run([programs / "initdb", "-D", data, *options], check=True, **how)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        flags = ["-h", "127.0.0.1", "-cfsync=off"]
        command = [programs / "postgres", "-D", data, "-k", name, "-p", str(port), *flags]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, **how) as process:
            try:
                server, end = Postgres(folder, port), time.monotonic() + 60
                while True:
                    try:
                        server.run("SELECT 1")
                        break
                    except Error:
                        assert process.poll() is None and time.monotonic() < end
                        time.sleep(0.05)
                yield server
            finally:
                process.send_signal(signal.SIGQUIT)


def make_database(engine, folder, script=HOSPITAL, server=None):
    """Returns what `open_database` takes. PostgreSQL needs `server`, the `postgres` fixture."""
    name = f"hospital{next(_NUMBERS)}"
    if engine == "postgres":
        server.run(f"CREATE DATABASE {name}")
        server.run(script, name)
        return server.url(name)
    path = Path(folder) / f"{name}.{engine}"
    if engine == "sqlite":
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(f"BEGIN; {script}; COMMIT")
    else:
        import duckdb

        with duckdb.connect(path) as connection:
            connection.execute(script)
    return str(path)
