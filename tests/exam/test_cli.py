"""The command as scripts rely on it: JSON on stdout, and the exit status."""

import json
import subprocess
import sys

import pytest
from folders import bank

from medschool.cli import main


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["medschool", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        return ended.value.code or 0, printed.out, printed.err

    return run


def test_json_follows_the_contract(run, model_folder, write_rows, tmp_path):
    status, out, _ = run(
        "exam", model_folder, write_rows(bank(6)), "--strategy", "direct", "--out", "o", "--json"
    )
    printed = json.loads(out)
    rows = [json.loads(line) for line in (tmp_path / "o/answers.jsonl").read_text().splitlines()]
    (result,) = printed["results"]
    assert status == 0
    assert (result["dataset"], result["questions"]) == ("bank", 6)
    assert result["correct"] == sum(row["choice"] == "ABCD"[row["index"] % 4] for row in rows)
    assert (
        result["interval"][0]
        <= result["accuracy"]
        == result["correct"] / 6
        <= result["interval"][1]
    )
    assert (
        printed["tokens"]["requested"]
        > printed["tokens"]["computed"]
        > printed["tokens"]["generated"]
        == 0
    )
    assert min(printed["seconds"]["load"], printed["seconds"]["run"]) > 0
    assert {"dataset", "index", "choice", "status", "correct", "logprobs"} <= set(rows[0])


def test_people_get_a_table_and_the_reports_path(run, model_folder, write_rows):
    status, out, _ = run("exam", model_folder, write_rows(bank(6), "[red]bank.jsonl"), "--out", "o")
    assert status == 0
    assert all(text in out for text in ("[red]bank", "95% interval", "Report: o/report.html"))


def test_an_incomplete_run_prints_its_results_and_exits_1(run, model_folder, write_rows):
    data = write_rows(bank(2) + bank(1, 2, context="A long note. " * 900))
    status, out, err = run("exam", model_folder, data, "--json")
    assert (status, json.loads(out)["error"], json.loads(out)["results"][0]["questions"]) == (
        1,
        "failed",
        3,
    )
    assert "did not fit the context window" in err


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--limit", "0"], "--limit"),
        (["--limit", "many"], "--limit"),
        (["--limit", "1", "--sample", "1"], "Choose one"),
        (["--dtype", "int8"], "--dtype"),
        (["--device", "cuda:99"], "no cuda:99 device"),
        (["--strategy", "guess"], "--strategy"),
        (["--shots", "2"], "--exemplars"),
        (["--out", "bank.jsonl"], "must name a folder"),
        (["--frobnicate"], "--frobnicate"),
    ],
)
def test_bad_input_exits_2(run, model_folder, write_rows, arguments, complaint):
    status, out, _ = run("exam", model_folder, write_rows(bank(2)), *arguments, "--json")
    assert (status, json.loads(out)["error"]) == (2, "bad_input")
    assert complaint in json.loads(out)["message"]


def test_other_settings_exit_2_as_refused(run, model_folder, write_rows):
    command = ["exam", model_folder, write_rows(bank(2)), "--out", "o", "--json"]
    run(*command)
    status, out, _ = run(*command, "--seed", "5")
    assert (status, json.loads(out)["error"]) == (2, "refused")


@pytest.mark.parametrize(
    ("arguments", "said"), [(["--help"], "exam"), (["exam", "a/model", "bank.jsonl"], "line 2")]
)
def test_help_and_broken_rows_never_wait_for_heavy_libraries(write_rows, tmp_path, arguments, said):
    write_rows(bank(1) + bank(1, answer="Z"))
    command = [sys.executable, "-X", "importtime", "-m", "medschool", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert said in done.stdout + done.stderr
    assert "typer" in imported
    assert not imported & {"torch", "transformers", "matplotlib", "huggingface_hub"}
