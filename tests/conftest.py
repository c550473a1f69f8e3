import json
import os
import shutil
import signal
from contextlib import ExitStack
from datetime import datetime
from functools import cache
from pathlib import Path

import pytest
from ehr_databases import ENGINES, make_database, running_postgres
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("MEDSCHOOL_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public exams are not here; set MEDSCHOOL_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    from folders import save_tiny_model

    return save_tiny_model(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture(scope="module")
def chromium():
    """For one module only, as Playwright keeps an event loop running on this thread."""
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Chromium is missing: sudo apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def new_database(request, tmp_path_factory):
    """Takes an engine and SQL, by default the hospital's. Gives a path or a URL."""

    def new_database(engine, *script):
        server = request.getfixturevalue("postgres") if engine == "postgres" else None
        return make_database(engine, tmp_path_factory.mktemp("record"), *script, server=server)

    return new_database


@pytest.fixture(scope="session")
def hospital_on(new_database):
    """Takes an engine. Gives the hospital, open and shared: its `identity` is its path or URL."""
    from medschool.clinic.ehr.engines import open_database

    with ExitStack() as held:
        now = datetime(2024, 12, 31, 12)
        yield cache(lambda engine: held.enter_context(open_database(new_database(engine), now=now)))


@pytest.fixture(scope="module", params=ENGINES)
def hospital_db(request, hospital_on):
    return hospital_on(request.param)


@pytest.fixture(scope="module")
def hospital(hospital_db):
    return hospital_db.identity


@pytest.fixture
def write_rows(tmp_path):
    def write(rows, name="bank.jsonl"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "AZURE_OPENAI_", "MEDSCHOOL_KEY_")):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True, scope="session")
def own_indexes(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEDSCHOOL_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True, scope="session")
def own_homes(tmp_path_factory):
    """No test's questions reach the user's own audit log."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEDSCHOOL_HOME", str(tmp_path_factory.mktemp("homes")))
        yield


@pytest.fixture(autouse=True, scope="session")
def red_flags_by_rules():
    """No helper model loads for a scripted conversation, here or in a command that a test runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEDSCHOOL_RED_FLAGS_RULES_ONLY", "1")
        yield


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The waits between attempts, which take no time."""
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr("medschool.models.server.retries.sleep", sleep)
    return waits


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("there is no CUDA device")
