"""Model-written Python reaches nothing but what it is handed, and ends at its limits."""

import socket
from datetime import datetime

import pytest

from medschool.sandbox.limits import CodeError, Limits
from medschool.sandbox.running import Sandbox


@pytest.fixture(scope="module")
def run():
    limits = Limits(seconds=2, memory=32 * 2**20, calls=5, items=1000, printed=100)
    with Sandbox(limits) as sandbox:

        def run(code, now=None, **functions):
            with sandbox.program(code, functions, now) as program:
                return program.evaluate("answer")

        yield run


def test_it_computes_with_what_it_is_handed(run):
    code = "import math, datetime\nanswer = [math.sqrt(double(8)), datetime.datetime.now().year]"
    assert run(code, datetime(2100, 1, 2), double=lambda x: 2 * x) == [4.0, 2100]


def test_one_program_leaves_nothing_for_the_next(run):
    run("kept = answer = 1")
    with pytest.raises(CodeError, match="NameError on line 1"):
        run("answer = kept")


@pytest.mark.parametrize(
    "code",
    [
        "answer = open(FILE).read()",
        "open(FILE, 'w').write('changed')\nanswer = 1",
        "from pathlib import Path\nanswer = Path(FILE).read_text()",
        "from pathlib import Path\nPath(FILE).unlink()\nanswer = 1",
        "import os\nanswer = os.environ['WARD_SETTING']",
        "import subprocess\nanswer = 1",
        "answer = __import__('os').listdir('.')",
        "answer = tool.__globals__",
        "import socket\nsocket.create_connection(('127.0.0.1', PORT))\nanswer = 1",
        "import urllib.request\nanswer = urllib.request.urlopen(f'http://127.0.0.1:{PORT}')",
    ],
)
def test_no_file_setting_or_network_is_in_reach(run, code, tmp_path, monkeypatch):
    monkeypatch.setenv("WARD_SETTING", "private")
    (file := tmp_path / "own.txt").write_text("private")
    with socket.create_server(("127.0.0.1", 0)) as own:
        with pytest.raises(CodeError) as failure:
            run(f"FILE, PORT = {str(file)!r}, {own.getsockname()[1]}\n{code}", tool=lambda: 1)
        own.setblocking(False)
        with pytest.raises(BlockingIOError):
            own.accept()
    assert failure.value.fault == "raised"
    assert file.read_text() == "private"


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("answer = (", "syntax"),
        ("answer = 'x' * 10**9", "memory"),
        ("rows = []\nwhile True:\n    rows.append('x' * 100000 + str(len(rows)))", "memory"),
        ("def f():\n    return f()\nf()", "recursion"),
        ("print('x' * 200)\nanswer = 1", "output"),
        ("for _ in range(6):\n    tool()\nanswer = 1", "calls"),
        ("answer = [0]\nfor _ in range(12):\n    answer = [answer, answer]", "result"),
        ("class Own: pass\nanswer = Own()", "result"),
    ],
)
def test_limits(run, code, fault):
    with pytest.raises(CodeError) as failure:
        run(code, tool=lambda: 1)
    assert failure.value.fault == fault
    assert run("answer = 1") == 1


def test_an_endless_loop_ends_although_it_catches_everything():
    code = "while True:\n  try:\n    while True: pass\n  except BaseException: pass"
    with Sandbox(Limits(seconds=0.05)) as sandbox, pytest.raises(CodeError, match="time limit"):
        sandbox.program(code).__enter__()


def test_a_failure_of_the_host_can_not_be_caught(run):
    def tool():
        raise LookupError("cut")

    with pytest.raises(LookupError, match="cut"):
        run("try:\n    tool()\nexcept BaseException:\n    pass\nanswer = 0", tool=tool)


@pytest.mark.parametrize(
    "code", ["{}[tool()]", "raise ValueError(tool())", "raise type(tool(), (Exception,), {})()"]
)
def test_a_message_has_nothing_that_the_code_was_handed(run, code):
    with pytest.raises(CodeError) as failure:
        run(code, tool=lambda: "Quillfeather")
    assert "Quillfeather" not in str(failure.value)
