"""Questions that a model was tuned on, in `exam` and in `compare`."""

import json
import shutil
from dataclasses import replace

import pytest
from folders import bank

import medschool
from medschool.data.bank import read_bank
from medschool.errors import RefusedError
from medschool.models.tuned import Tuned
from medschool.school.exam import plan


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tuned(model_folder, tmp_path, write_rows):
    """It was taught patients 1, 4 and 9, in capitals and with the options in another order."""
    rows = [bank(10)[n] for n in (1, 4, 9)]
    rows = [r | {"question": r["question"].upper(), "options": r["options"][::-1]} for r in rows]
    taught = read_bank(write_rows(rows, "taught.jsonl"), None).questions
    folder = shutil.copytree(model_folder, tmp_path / "tuned")
    Tuned(seen=frozenset(q.fingerprint for q in taught), chat=False).save(folder)
    return folder


def record(result):
    return json.loads((result.folder / "run.json").read_text())


def test_seen_questions_are_reported_and_left_out(tuned, write_rows, capsys):
    data = write_rows(bank(10)), write_rows(bank(1, first=4), "all-seen.jsonl")
    result = medschool.exam(tuned, *data, limit=6)
    assert [row.index for row in result.answers] == [0, 2, 3, 5]
    assert result.complete
    printed = result.to_dict()
    assert [(r["questions"], r["seen"]) for r in printed["results"]] == [(4, 2)]
    datasets = [
        {"dataset": "bank", "questions": 2, "indexes": [1, 4]},
        {"dataset": "all-seen", "questions": 1, "indexes": [0]},
    ]
    assert printed["seen"] == {"questions": 3, "included": False, "datasets": datasets}
    assert record(result)["seen"] == printed["seen"]
    assert record(result)["settings"]["chat"] is False
    assert "2 of bank, 1 of all-seen" in " ".join(capsys.readouterr().err.split())
    assert "tuned on 3 of these 7 questions" in result.report.read_text()
    assert medschool.exam(tuned, *data, limit=6).tokens.computed == 0
    with pytest.raises(RefusedError, match="include_seen was false"):
        medschool.exam(tuned, *data, limit=6, include_seen=True, out=result.folder)


def test_nothing_left(tuned, model_folder, write_rows):
    data = write_rows(bank(1, first=9))
    with pytest.raises(RefusedError, match="--include-seen"):
        medschool.exam(tuned, data)
    with pytest.raises(RefusedError, match="--include-seen"):
        medschool.exam(model_folder, data, strategy="team", members=[tuned])


def test_without_seen_questions_the_settings_are_as_ever(tuned, write_rows):
    result = medschool.exam(tuned, write_rows(bank(1)), include_seen=True, chat=True)
    assert "include_seen" not in record(result)["settings"]
    assert record(result)["settings"]["chat"] is True
    assert result.to_dict()["seen"] == {"questions": 0, "included": False, "datasets": []}


@pytest.mark.parametrize(("rows", "include"), [(1, False), (2, False), (2, True)])
def test_published_scores_are_not_set_beside_it(tuned, write_rows, monkeypatch, rows, include):
    (dataset,) = plan.load_datasets([write_rows(bank(rows))], keys=None, exemplars=0)
    standard = replace(dataset, name="medqa", standard=True)
    monkeypatch.setattr(plan, "load_datasets", lambda *_, **__: [standard])
    page = medschool.exam(tuned, "medqa", include_seen=include).report.read_text()
    assert (">This run<" in page) == (rows == 1)


def test_compare(tuned, model_folder, write_rows):
    data = write_rows(bank(6))
    base, written, fair, unfair = (
        medschool.exam(model, data, **options).folder
        for model, options in [
            (model_folder, {}),
            (model_folder, {"system": "A secret."}),
            (tuned, {}),
            (tuned, {"include_seen": True}),
        ]
    )
    assert "not a fair test" in (unfair / "report.html").read_text()
    result = medschool.compare(base, written, fair)
    assert (result.questions, result.complete) == (4, True)
    labels = ["tiny, no system prompt", "tiny, with a system prompt", "tuned"]
    assert [run.label for run in result.runs] == labels
    assert "C (tuned) left out the questions that it was tuned on (2)" in result.notes[0]

    result = medschool.compare(base, unfair)
    assert [run.seen for run in result.runs] == [0, 2]
    assert "B (tuned) was tuned on 2 of the compared questions" in result.notes[0]
    assert "no fair test" in result.pairs[0].sentence
    assert "not a fair test" in result.report.read_text()

    result = medschool.compare(fair, unfair)
    assert [run.label for run in result.runs] == [
        "seen questions excluded",
        "seen questions included",
    ]
    assert "none of them is compared" in result.notes[1]
