"""The run folder: resuming, refusing, and surviving kills and full disks."""

import json
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from folders import bank, save_tiny_model

import medschool
from medschool.errors import MedschoolError, RefusedError
from medschool.runs.folder import RunFolder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def sit(model_folder, write_rows, out):
    def sit(model=model_folder, rows=None, **options):
        data = write_rows(rows or bank(12))
        return medschool.exam(model, data, **{"dtype": "float32", "out": out} | options)

    return sit


def stored(out):
    return [json.loads(line) for line in (out / "answers.jsonl").read_text().splitlines()]


def test_a_finished_run_gives_its_report_again_without_a_model(sit, out, monkeypatch):
    first = sit()
    first.report.unlink()
    monkeypatch.setattr("medschool.models.local.LocalModel", None)
    again = sit()
    assert (again.results, again.tokens.computed, len(stored(out))) == (first.results, 0, 12)
    assert again.report.exists()


def test_a_torn_line_and_a_damaged_one_are_asked_again(sit, out):
    first = sit()
    lines = (out / "answers.jsonl").read_bytes().splitlines(keepends=True)
    (out / "answers.jsonl").write_bytes(b"".join(lines[7:1:-1]) + lines[9][:40])
    again = sit()
    assert sorted(row["index"] for row in stored(out)) == list(range(12))
    assert again.results[0].correct == first.results[0].correct
    assert 0 < again.tokens.requested < first.tokens.requested

    (out / "answers.jsonl").write_bytes(b"\0\0\xff\n{}\n" + b"".join(lines[1:]))
    assert sit().results[0].questions == 12


def test_failed_rows_are_redone_and_the_last_row_counts(sit, out):
    failed = sit(memory=3e-5)
    assert failed.results[0].statuses["error"] == 12
    assert "too little memory" in failed.incomplete
    assert sit().results[0].statuses["answered"] == 12
    assert len(stored(out)) == 24


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"limit": 5}, "limit"),
        ({"sample": 5}, "sample"),
        ({"prompt": "lm-eval"}, "prompt"),
        ({"system": "Be careful."}, "system"),
        ({"chat": False}, "chat"),
        ({"dtype": "bfloat16"}, "dtype"),
        ({"shuffles": 1}, "shuffles"),
        ({"rows": bank(12, answer="A")}, "data.bank.sha256"),
    ],
)
def test_other_settings_are_refused_by_name(sit, out, change, named):
    sit()
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(RefusedError, match=named):
        sit(**change)
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before


def test_other_exemplars_are_refused(sit, write_rows):
    sit(shots=1, exemplars=write_rows(bank(1, 50), "shots.jsonl"))
    with pytest.raises(RefusedError, match="exemplars"):
        sit(shots=1, exemplars=write_rows(bank(1, 51), "shots.jsonl"))


def test_a_model_is_known_by_its_content(sit, model_folder, tmp_path):
    sit()
    moved = shutil.copytree(model_folder, tmp_path / "moved")
    assert sit(moved).tokens.computed == 0
    save_tiny_model(moved, initializer_range=0.1)
    shutil.copy(model_folder / "config.json", moved)  # only the weights differ
    with pytest.raises(RefusedError, match=r"model\.revision"):
        sit(moved)


def test_without_out_the_same_call_resumes_and_another_starts_afresh(sit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert sit(out=None).folder == sit(out=None).folder != sit(out=None, limit=2).folder


def test_a_run_that_answered_nothing_does_not_bar_other_settings(sit, out):
    with RunFolder(out, "exam", {"dtype": "float16"}):
        pass
    assert sit().complete


@pytest.mark.parametrize(
    ("name", "content"),
    [("answers.jsonl", "mine"), ("run.json", "[]"), ("run.json", '{"format_version": 2}')],
)
def test_files_that_are_not_this_runs_are_left_alone(sit, out, name, content):
    out.mkdir()
    (out / name).write_text(content)
    with pytest.raises(RefusedError):
        sit()
    assert (out / name).read_text() == content


def test_only_the_owner_can_read_a_run(sit, out):
    sit()
    assert {path.stat().st_mode & 0o077 for path in [out, *out.iterdir()]} == {0}


def test_a_full_disk_keeps_what_was_written_and_resumes(sit, out, model_folder, write_rows):
    data, limits = write_rows(bank(60)), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (24_000, limits[1]))
    try:
        with pytest.raises(MedschoolError, match="disk is full") as raised:
            medschool.exam(model_folder, data, dtype="float32", out=out, progress=False)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert 0 < raised.value.result.overall.questions < 60
    assert sit(rows=bank(60)).complete
    assert len(stored(out)) == 60


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_process_resumes_with_each_item_once(sit, out, model_folder, write_rows, stop):
    rows = bank(2500, context="A long note about the patient. " * 10)
    rows = [row | {"context": f"{n} {row['context']}"} for n, row in enumerate(rows)]
    command = [sys.executable, "-m", "medschool", "exam", model_folder, write_rows(rows)]
    with subprocess.Popen(
        [*command, "--dtype", "float32", "--out", out, "--json"],
        stdout=subprocess.PIPE,
    ) as process:
        answers = Path(out, "answers.jsonl")
        while process.poll() is None and not (answers.exists() and answers.stat().st_size):
            time.sleep(0.01)
        with pytest.raises(RefusedError, match="Another process"), RunFolder(out, "exam", {}):
            pass
        process.send_signal(stop)
        printed = process.stdout.read()
    if stop == signal.SIGINT:
        so_far = json.loads(printed)
        assert (process.returncode, so_far["error"]) == (1, "failed")
        assert so_far["results"][0]["questions"] == len(stored(out))
        assert "incomplete" in (out / "report.html").read_text()
    kept = answers.read_bytes().rpartition(b"\n")[0]
    assert kept.count(b"\n") < 2499
    result = sit(rows=rows)
    assert answers.read_bytes().startswith(kept)
    assert sorted(row["index"] for row in stored(out)) == list(range(2500))
    assert result.results[0].correct == sum(row["correct"] for row in stored(out))


def test_rows_from_another_rendering_of_the_prompt_are_not_mixed_in(sit, out, monkeypatch):
    sit()
    (out / "answers.jsonl").write_text(json.dumps(stored(out)[0]) + "\n")
    monkeypatch.setattr("medschool.models.chat.ChatFormat._thinking_to_skip", lambda _: "new")
    with pytest.raises(RefusedError, match="other prompts"):
        sit()
    assert len(stored(out)) == 1
