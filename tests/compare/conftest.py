"""Run folders written by hand to docs/runs.md, so that every answer is known."""

import hashlib
import json
import sys

import pytest

from medschool.cli import main


def questions(count, start=0):
    """Model-written placeholders. The key goes round the options."""
    return [
        {
            "question": f"Which drug suits patient {n}?",
            "options": [f"Drug {n}-{k}" for k in range(4)],
            "key": "ABCD"[n % 4],
        }
        for n in range(start, start + count)
    ]


def write_run(folder, marks, data=None, *, indexes=None, tokens=(100, 0), replies=(), **settings):
    """`marks` has a sign a question: 1 right, 0 wrong, u unparsed, e error, - not asked."""
    data = data or {"bank": questions(len(marks))}
    name = settings.pop("name", "org/tiny")
    hashes = {n: hashlib.sha256(json.dumps(bank).encode()).hexdigest() for n, bank in data.items()}
    record = {
        "format_version": 1,
        "job": "exam",
        "model": name,
        "settings": {
            "model": {"revision": name, "adapters": []},
            "strategy": "direct",
            "shots": 0,
            "seed": 0,
            **settings,
            "data": {n: {"rows": len(bank), "sha256": hashes[n]} for n, bank in data.items()},
        },
    }
    planned = [
        {"dataset": n, "index": index, "context": "", "messages": [], **bank[index]}
        for n, bank in data.items()
        for index in indexes or range(len(bank))
    ]
    rows = []
    for question, mark in zip(planned, marks, strict=True):
        key = question["key"]
        row = {k: question[k] for k in ("dataset", "index", "key")} | {
            "status": {"u": "unparsed", "e": "error"}.get(mark, "answered"),
            "choice": {"1": key or None, "0": "B" if key == "A" else "A"}.get(mark),
            "correct": mark == "1" if key else None,
            "replies": replies,
            "tokens": tokens and {"prompt": tokens[0], "generated": tokens[1]},
        }
        rows += [row] * (mark != "-")
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(json.dumps(record))
    for file, lines in (("asked-questions.jsonl", planned), ("answers.jsonl", reversed(rows))):
        with (folder / file).open("w") as opened:
            opened.writelines(json.dumps(line) + "\n" for line in lines)
    return folder


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def bank():
    return questions


@pytest.fixture
def make(tmp_path):
    return lambda name, /, *arguments, **keywords: write_run(
        tmp_path / name, *arguments, **keywords
    )


@pytest.fixture
def command(monkeypatch, capsys):
    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["medschool", "compare", *map(str, arguments)])
        monkeypatch.setenv("COLUMNS", "80")
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        return ended.value.code or 0, printed.out, printed.err

    return command
