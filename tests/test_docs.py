"""The manual's examples run, and its links and options exist."""

import re
import shlex
import sys
from pathlib import Path

import pytest
import typer.main
from folders import REAL_MODEL

import medschool
from medschool.cli import app, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def blocks(model_folder, tmp_path, monkeypatch):
    """A page's examples in one language, with the tiny model in place of the real one."""
    monkeypatch.chdir(tmp_path)

    def blocks(page, language):
        text = (ROOT / page).read_text().replace(REAL_MODEL, str(model_folder))
        found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
        assert found
        return found

    return blocks


def test_commands(blocks, monkeypatch):
    (command,) = [block for block in blocks("docs/exam.md", "bash") if " sample " in block]
    monkeypatch.setattr(sys, "argv", shlex.split(command))
    with pytest.raises(SystemExit) as ended:
        main()
    assert not ended.value.code
    assert Path("runs/first/report.html").exists()


def test_python(blocks, capsys):
    exec(blocks("docs/exam.md", "python")[0], {})
    assert "runs/second/report.html" in capsys.readouterr().out


def test_strategies(blocks, monkeypatch, model_folder):
    monkeypatch.setattr(sys, "argv", shlex.split(blocks("docs/strategies.md", "bash")[0]))
    with pytest.raises(SystemExit) as ended:
        main()
    assert not ended.value.code
    Path("mine.py").write_text(blocks("docs/strategies.md", "python")[0])
    Path("french.toml").write_text(blocks("docs/strategies.md", "toml")[0])
    own = {"strategy": "mine.py:second_look", "wording": "french.toml"}
    result = medschool.exam(model_folder, "sample", limit=2, max_tokens=5, **own)
    assert [len(row.replies) for row in result.answers] == [5, 5]


def test_banks_profile_and_template(blocks):
    files = {
        "bank.csv": blocks("docs/questions.md", "csv")[0],
        "more.jsonl": blocks("docs/questions.md", "jsonl")[0],
        "ward.toml": blocks("docs/models.md", "toml")[0],
        "french.txt": blocks("docs/exam.md", "text")[-1],
    }
    for name, text in files.items():
        Path(name).write_text(text)
    result = medschool.exam("ward.toml", "bank.csv", "more.jsonl", template="french.txt")
    assert [row.key for row in result.answers] == ["B", "C", "B", "A"]
    assert result.complete


def test_tuning(blocks, monkeypatch, capsys):
    Path("answers.csv").write_text(blocks("docs/tune.md", "csv")[0])
    for command in blocks("docs/tune.md", "bash")[0].splitlines():
        monkeypatch.setattr(sys, "argv", shlex.split(command))
        with pytest.raises(SystemExit) as ended:
            main()
        assert not ended.value.code
    exec(blocks("docs/tune.md", "python")[0], {})
    assert "quiz/report.html" in capsys.readouterr().out


@pytest.mark.parametrize("command", ["exam", "tune"])
def test_every_option_is_documented(command):
    text = (ROOT / f"docs/{command}.md").read_text()
    parameters = typer.main.get_command(app).commands[command].params
    options = {name for p in parameters for name in (*p.opts, *p.secondary_opts) if name[0] == "-"}
    assert set(re.findall(r"`(--[a-z-]+)", text)) == options


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
