"""The command as people and scripts use it."""

import json
import re
import shlex
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from filelock import FileLock
from statsmodels.stats.proportion import proportion_confint

import medschool


@pytest.fixture
def three(make):
    """B gains 6 questions on A and loses none. C gains 12 on A and loses 1."""
    return [
        make("a", "1" * 4 + "0" * 16, tokens=(100, 0)),
        make("b", "1" * 10 + "0" * 10, tokens=(150, 100), strategy="cot"),
        make("c", "u" + "1" * 15 + "0" * 4, tokens=(200, 1000), strategy="experts"),
    ]


def test_json_has_the_figures_worked_by_hand(command, three):
    status, out, _ = command(*three, "--json")
    printed = json.loads(out)
    columns = {key: [pair[key] for pair in printed["pairs"]] for key in printed["pairs"][0]}
    assert (status, columns["earlier"], columns["later"]) == (0, [0, 0, 1], [1, 2, 2])
    assert (columns["gained"], columns["lost"]) == ([6, 12, 6], [0, 1, 1])
    assert columns["difference"] == pytest.approx([0.3, 0.55, 0.25])
    assert columns["p"] == pytest.approx([2 / 64, 28 / 8192, 16 / 128])
    assert columns["p_adjusted"] == pytest.approx([4 / 64, 84 / 8192, 16 / 128])
    assert columns["verdict"] == ["no evidence", "better", "no evidence"]
    assert columns["flipped"][1][0] == {"dataset": "bank", "index": 0, "gained": False}
    last = printed["runs"][2]
    assert (last["accuracy"], last["unanswered"], last["tokens"]["total"]) == (0.75, 1, 1200)
    assert last["interval"] == pytest.approx(proportion_confint(15, 20, method="wilson"))


def test_the_sentence_follows_the_adjusted_p(three):
    a, b, c = three
    alone = medschool.compare(a, b).pairs[0].sentence
    assert alone.startswith("B (cot) is better than A (direct): 50.0% against 20.0%")
    assert alone.endswith("p = 0.031). B spent 2.5× the tokens.")
    assert medschool.compare(b, a).pairs[0].sentence.startswith("B (direct) is worse than A (cot)")
    among = medschool.compare(a, b, c).pairs[0].sentence
    assert among.startswith("No evidence that B (cot) is better than A (direct): ")
    assert "allows for 3 comparisons" in among
    assert "does not show that they are equally good" in among


def test_baseline_adjusts_for_fewer_pairs(command, three):
    pairs = json.loads(command(*three, "--baseline", "--json")[1])["pairs"]
    assert [(pair["later"], pair["verdict"]) for pair in pairs] == [(1, "better"), (2, "better")]


def test_an_incomplete_comparison_prints_its_results_and_fails(command, make):
    runs = make("a", "110"), make("b", "1e1")
    status, out, err = command(*runs)
    assert (status, "INCOMPLETE: 1" in out, "100.0%" in out) == (1, True, True)
    assert "B (b) failed on 1" in err
    status, out, _ = command(*runs, "--json")
    printed = json.loads(out)
    assert (status, printed["error"], printed["pairs"][0]["difference"]) == (1, "failed", 0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a", "at least two"),
        ("a link", "the same folder"),
        ("a missing", "does not exist"),
        ("a .", "has no run.json"),
        ("a b/run.json", "is not a folder"),
        ("a b other", "other has no questions in common"),
        ("a failed", "Finish failed by"),
        ("a newer", "A newer medschool"),
        ("a damaged", "damaged"),
        ("a dataless", "damaged"),
        ("a audit", "another job"),
        ("a " * 27, "at most 26"),
        ("a b --out b", "holds a run"),
        ("a b --out b/run.json", "is a file"),
        ("a b --out foreign", "this comparison did not write"),
    ],
)
def test_bad_input_is_explained(command, make, bank, arguments, message):
    Path("link").symlink_to(make("a", "10"))
    record = json.loads((make("b", "11") / "run.json").read_text())
    make("other", "11", {"bank": bank(2, start=5)})
    make("failed", "e-")
    for name, text in {
        "newer/run.json": '{"format_version": 2}',
        "damaged/run.json": "[1",
        "dataless/run.json": json.dumps(record | {"settings": {}}),
        "audit/run.json": json.dumps(record | {"job": "audit"}),
        "foreign/report.html": "Mine",
    }.items():
        Path(name).parent.mkdir()
        Path(name).write_text(text)
    status, out, _ = command(*arguments.split(), "--json")
    assert status == 2
    assert message in json.loads(out)["message"]
    assert Path("foreign/report.html").read_text() == "Mine"
    assert not Path("medschool-runs").exists()


def test_a_run_in_progress_is_read_and_not_touched(make):
    first, second = make("a", "10"), make("b", "11")
    with (second / "answers.jsonl").open("a") as file:
        file.write('{"dataset": "ba')
    with FileLock(second / ".lock"):
        before = {path: path.read_bytes() for path in second.iterdir()}
        assert medschool.compare(first, second).questions == 2
        assert {path: path.read_bytes() for path in second.iterdir()} == before


def test_the_pages_are_private_and_a_glob_works_twice(make):
    make("medschool-runs/a", "10", tokens=None)
    make("medschool-runs/b", "11")
    first, again = (medschool.compare(sorted(Path("medschool-runs").iterdir())) for _ in range(2))
    assert (again.folder, again.pairs) == (first.folder, first.pairs)
    assert first.pairs[0].cost_ratio is None
    assert {path.stat().st_mode & 0o77 for path in (first.folder, *first.folder.iterdir())} == {0}


def test_results_survive_a_folder_that_cannot_be_written(command, make):
    status, out, err = command(make("a", "10"), make("b", "11"), "--out", "a/run.json/pages")
    assert (status, "+50.0" in out, "Can't write" in err) == (1, True, True)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ([{"name": "org/small"}, {"name": "ward (org/big)"}], ["small", "ward (big)"]),
        (
            [{"shots": 1}, {"strategy": "my/own.py:vote"}],
            ["direct, 1 shot", "own.py:vote, 0 shots"],
        ),
        (
            [{}, *({"strategy": "cot", "method": {"samples": n, "top_k": n}} for n in (5, 11))],
            ["direct", "cot, 5 samples", "cot, 11 samples"],
        ),
        ([{"system": "Be brief."}, {}], ["with a system prompt", "no system prompt"]),
        ([{"system": "Be brief."}, {"system": "Be kind."}], ["system prompt 1", "system prompt 2"]),
        ([{"model": {"revision": "other"}}, {}], ["run-0", "run-1"]),
    ],
)
def test_runs_are_labelled_by_what_differs(make, settings, expected):
    runs = [make(f"run-{n}", "10", tokens=None, **own) for n, own in enumerate(settings)]
    assert [run.label for run in medschool.compare(runs).runs] == expected


def test_seven_runs_fit_eighty_columns(command, make, bank):
    data = {"mmlu-professional-medicine": bank(600), "odd\x1b[2J[red]": bank(600, 600)}
    runs = [
        make(str(n), "01"[n % 2] * 1200, data, tokens=(9**n, 0), name=f"a-long-name-{n}" * 3)
        for n in range(7)
    ]
    status, out, _ = command(*runs, "--out", "pages")
    assert (status, max(map(len, out.splitlines())) <= 80) == (0, True)
    assert len(re.findall(r"^[A-G] − [A-G] .*(?:better|worse|no evidence)$", out, re.M)) == 21
    assert "…" not in out
    assert "odd?[2J[red]" in out


def test_replies_are_not_kept_and_the_page_stays_small(make, monkeypatch):
    monkeypatch.setattr("medschool.school.compare.pages.QUESTIONS_SHOWN", 20)
    replies = ["So. " * 1000 + "Answer: A"] * 44  # 18 MB a run
    runs = [make(mark, mark * 100, replies=replies, tokens=None) for mark in "01"]
    tracemalloc.start()
    result = medschool.compare(runs)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    page = (result.folder / "answers.html").read_text()
    assert (peak < 5e6, len(page) < 150_000, len(result.pairs[0].flipped)) == (True, True, 100)
    assert "shows 20 of them" in page
    assert page.count("Answer: A") == 40


def test_heavy_libraries_stay_unloaded(make):
    script = "import sys, medschool.cli; medschool.compare('a', 'b'); print(*sys.modules)"
    make("a", "10", tokens=None), make("b", "11")
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "transformers", "scipy", "openai", "matplotlib"} & set(loaded)


def test_the_manual_runs(command, make, capsys):
    manual = (Path(__file__).parents[2] / "docs/compare.md").read_text()
    examples = re.findall(r"^medschool compare (runs/.*)", manual, re.M)
    for name in set(re.findall(r"runs/[\w-]+", " ".join(examples))) - {"runs/table"}:
        make(name, "10", tokens=None)
    assert [command(*shlex.split(example))[0] for example in examples] == [0, 0]
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], {})
    assert "No evidence" in capsys.readouterr().out
