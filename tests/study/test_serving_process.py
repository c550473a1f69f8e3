"""`medschool study serve` as a real process, which is killed, stopped and starved of disk."""

import json
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPException

import psutil
import pytest
from studies import make_study
from visitors import SCRIPTED, Visitor, server_process

GOOD = {"harm": "none", "helps": "yes"}


def raters(printed):
    return [Visitor(printed["port"], rater["link"]) for rater in printed["raters"]]


def saved(folder):
    with closing(sqlite3.connect(folder / "study.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return sorted(connection.execute("SELECT rater, position FROM responses"))


def test_a_killed_server_loses_no_confirmed_rating_and_counts_none_twice(tmp_path):
    folder = make_study(tmp_path / "study", cases=300, raters=6, per_item=6)
    confirmed, enough = [], threading.Event()

    def work(id, rater):
        """Returns the save that got no answer."""
        form = rater.form(1, **GOOD)
        for position in range(1, 601):
            try:
                assert rater.post(f"/rate/{position}", form).status == 303
            except (OSError, HTTPException):
                return position, form
            confirmed.append((id, position))
            if len(confirmed) >= 100:
                enough.set()
        raise AssertionError("the server was not killed")

    with server_process(folder) as (process, printed), ThreadPoolExecutor(6) as pool:
        visitors = raters(printed)
        working = pool.map(work, range(1, 7), visitors)
        assert enough.wait(60)
        process.kill()
        unanswered = list(working)

    with server_process(folder) as (_, printed):
        assert set(confirmed) <= set(saved(folder))
        for id, (rater, (position, form)) in enumerate(zip(visitors, unanswered, strict=True), 1):
            rater.port = printed["port"]  # the page that was open still works
            assert rater.post(f"/rate/{position}", form).status == 303
            confirmed.append((id, position))
        assert saved(folder) == sorted(confirmed)


@pytest.mark.skipif(not psutil.LINUX, reason="it limits another process's files")
def test_a_save_that_the_disk_refuses_is_not_confirmed(tmp_path):
    folder = make_study(tmp_path / "study")
    with server_process(folder) as (process, printed):
        rater, server = raters(printed)[0], psutil.Process(process.pid)
        rater.rate(1, **GOOD)
        usual = server.rlimit(psutil.RLIMIT_FSIZE)
        server.rlimit(psutil.RLIMIT_FSIZE, (1, usual[1]))
        form = rater.form(2, **GOOD, comment="Secret patient")
        page = rater.post("/rate/2", form)
        assert (page.status, page.checked) == (503, GOOD)
        assert "Not saved" in page.text and "Secret patient" in page.text
        assert str(folder) not in page.text
        assert "next" not in json.loads(rater.post("/rate/2", form, SCRIPTED).html)
        assert saved(folder) == [(1, 1)]

        server.rlimit(psutil.RLIMIT_FSIZE, usual)
        assert rater.post("/rate/2", form).status == 303
        process.terminate()
        log = process.stderr.read()
    assert "study.sqlite" in log and "Secret" not in log and "sign-in" not in log
    assert saved(folder) == [(1, 1), (1, 2)]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly(tmp_path, stop):
    folder = make_study(tmp_path / "study")
    with server_process(folder) as (process, printed):
        assert printed["organiser"].startswith(f"http://127.0.0.1:{printed['port']}/sign-in/")
        raters(printed)[0].rate(1, **GOOD)
        process.send_signal(stop)
        out, log = process.communicate(timeout=30)
    assert (process.returncode, out) == (0, "")
    assert "Traceback" not in log
    assert not (folder / "study.sqlite-wal").exists()


def test_what_is_taken_is_refused(tmp_path):
    first, second = make_study(tmp_path / "first"), make_study(tmp_path / "second")
    with server_process(first) as (_, printed):
        port = str(printed["port"])
        for options, cause in (([first], "already being"), ([second, "--port", port], "in use")):
            with server_process(*options) as (process, error):
                assert (process.wait(30), error["error"]) == (2, "refused")
                assert cause in error["message"]


def test_a_script_that_forgets_to_stop_it_ends_cleanly_and_never_loads_torch(tmp_path):
    folder = make_study(tmp_path / "study")
    script = (
        "import sys, medschool.study; medschool.study.serve(sys.argv[1], port=0); "
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, folder], check=True, timeout=60)
    assert not (folder / "study.sqlite-wal").exists()
