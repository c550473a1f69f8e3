"""The manual's examples run, and its links and options exist."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest
import typer.main
from folders import REAL_MODEL
from libraries import use_word_helpers, write_files
from studies import rate_all

import medschool
from medschool.cli import app, main
from medschool.school.study.creating.rubrics import load_rubric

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


@pytest.fixture
def typed(monkeypatch):
    def typed(commands):
        for command in commands.replace("\\\n", " ").strip().splitlines():
            monkeypatch.setattr(sys, "argv", shlex.split(command))
            with pytest.raises(SystemExit) as ended:
                main()
            assert not ended.value.code, command

    return typed


def test_commands(blocks, typed):
    (command,) = [block for block in blocks("docs/exam.md", "bash") if " sample " in block]
    typed(command)
    assert Path("runs/first/report.html").exists()


def test_python(blocks, capsys):
    exec(blocks("docs/exam.md", "python")[0], {})
    assert "runs/second/report.html" in capsys.readouterr().out


def test_asking(blocks, typed, capsys):
    typed(blocks("docs/ask.md", "bash")[0])
    assert capsys.readouterr().out.strip()
    exec(blocks("docs/ask.md", "python")[0], {})
    assert capsys.readouterr().out.strip()


def test_strategies(blocks, typed, model_folder):
    typed(blocks("docs/strategies.md", "bash")[0])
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


def test_tuning(blocks, typed, capsys):
    Path("answers.csv").write_text(blocks("docs/tune.md", "csv")[0])
    typed(blocks("docs/tune.md", "bash")[0])
    exec(blocks("docs/tune.md", "python")[0], {})
    assert "quiz/report.html" in capsys.readouterr().out


def test_a_first_study(blocks, typed):
    starting, ending = blocks("docs/study.md", "bash")
    making, _ = starting.replace("--sample 10", "--sample 10 --max-tokens 5").split(
        "medschool study serve"
    )
    typed(making)
    choices = {axis.id: "tie" for axis in load_rubric("pairwise").axes}
    rate_all(Path("first"), lambda *_: choices | {next(iter(choices)): "first"})
    typed(ending)
    assert Path("first/results/report.html").exists()
    assert Path("tuned/adapter_config.json").exists()


def test_study_pages(blocks, typed, model_folder, capsys):
    Path("answers.csv").write_text(blocks("docs/study-create.md", "csv")[0])
    Path("criteria.jsonl").write_text(blocks("docs/study-create.md", "jsonl")[0])
    medschool.exam(model_folder, "answers.csv", max_tokens=5, out="runs/ours")
    typed("".join(blocks("docs/study-create.md", "bash")[:2]))
    for page in ("create", "pages", "judge"):
        exec(blocks(f"docs/study-{page}.md", "python")[0], {})
    assert "/sign-in/" in capsys.readouterr().out
    assert Path("replies/study.sqlite").exists()
    assert len(list(Path("study/judges").iterdir())) == 1


def test_agreement(blocks, typed, capsys):
    Path("ratings.csv").write_text(blocks("docs/study-statistics.md", "csv")[0])
    typed(blocks("docs/study-statistics.md", "bash")[0])
    exec(blocks("docs/study-statistics.md", "python")[0], {})
    assert "kappa" in capsys.readouterr().out


def test_audit(blocks, typed, capsys):
    typed(blocks("docs/audit.md", "bash")[0].replace("--max-tokens 64", "--max-tokens 2"))
    exec(blocks("docs/audit.md", "python")[0], {})
    assert Path("first-audit/report.html").exists()
    assert "sycophancy." in capsys.readouterr().out


def test_inspect(blocks, typed, capsys):
    typed(blocks("docs/inspect.md", "bash")[0])
    exec(blocks("docs/inspect.md", "python")[0], {})
    assert "/sign-in/" in capsys.readouterr().out


def test_search(blocks, typed, monkeypatch, capsys):
    use_word_helpers(monkeypatch)
    write_files(Path("guidelines"), {"hypo.md": "For low blood sugar, give glucose."})
    typed(blocks("docs/search.md", "bash")[0])
    exec(blocks("docs/search.md", "python")[0], {})
    assert "hypo.md True" in capsys.readouterr().out
    assert options_in("search") == options_of("search")


def test_a_first_answer_from_a_record(blocks, typed, capsys):
    write_files(Path("tables"), {"admissions.csv": blocks("docs/ehr.md", "csv")[0]})
    *teaching, renal, oncology = blocks("docs/ehr.md", "bash")[0].strip().splitlines()
    typed("\n".join(teaching))
    capsys.readouterr()
    typed(f"{renal} --json\n{oncology} --json")
    answered, abstained = map(json.loads, capsys.readouterr().out.splitlines())
    assert (answered["rows"], abstained["abstained"]) == ([[2]], True)


@pytest.mark.parametrize(
    ("command", "pages"),
    [("learn", ["learn"]), ("describe", ["knowledge"]), ("eval", ["eval", "asking"])],
)
def test_every_option_for_a_record_is_documented(command, pages):
    documented = set().union(*(options_in(f"ehr-{page}") for page in pages))
    assert options_of(f"ehr {command}") - documented <= {"--home"}


def test_every_option_of_an_audit_is_documented():
    assert options_in("audit") == options_of("audit all")
    assert options_in("audit-overlap") >= options_of("audit overlap")
    assert options_in("inspect") >= options_of("inspect")


def options_of(command):
    found = typer.main.get_command(app)
    for name in command.split():
        found = found.commands[name]
    return {name for p in found.params for name in (*p.opts, *p.secondary_opts) if name[0] == "-"}


def options_in(page):
    return set(re.findall(r"`(--[a-z-]+)", (ROOT / f"docs/{page}.md").read_text()))


@pytest.mark.parametrize("command", ["exam", "tune"])
def test_every_option_is_documented(command):
    assert options_in(command) == options_of(command)


@pytest.mark.parametrize("command", ["create", "serve", "results", "export", "judge", "agreement"])
def test_every_option_of_a_study_is_documented(command):
    page = {"serve": "pages", "agreement": "statistics"}.get(command, command)
    assert options_in(f"study-{page}") >= options_of(f"study {command}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_serve(blocks, capsys):
    exec(blocks("docs/serve.md", "python")[0], {})
    assert capsys.readouterr().out.strip()
    assert options_in("serve") == options_of("serve")
