"""Which questions pair up, and which are left out."""

import json
import random
import shutil
from pathlib import Path

import pytest

import medschool

STORED = Path(__file__).parents[1] / "stored" / "v1"


def flips(result):
    return [(flip.index, flip.gained) for flip in result.pairs[0].flipped]


def test_a_renamed_file_pairs_a_limit_with_a_sample(make, bank):
    first = make("a", "1100", {"old": bank(9)}, indexes=range(4), limit=4)
    second = make("b", "0110", {"new": bank(9)}, indexes=[1, 3, 5, 8], sample=4)
    result = medschool.compare(first, second)
    assert (result.questions, result.complete) == (2, True)
    assert flips(result) == [(1, False), (3, True)]
    assert "A has 4, B has 4" in result.notes[0]
    assert "--limit 4" in result.notes[1]


def test_reordered_rows_and_options_pair_by_content(make, bank):
    turned = [
        {
            "question": f" {q['question'].upper()}\n",
            "options": q["options"][::-1],
            "key": "DCBA"["ABCD".index(q["key"])],
        }
        for q in bank(5)[::-1]
    ]
    result = medschool.compare(make("a", "11000"), make("b", "10001", {"bank": turned}))
    assert result.questions == 5
    assert flips(result) == [(1, False), (4, True)]


@pytest.mark.parametrize(
    "edit",
    [
        {"key": "B"},
        {"options": ["+", "-", "Both", "Neither", "Unknown"]},
        {"options": ["-", "+", "Both", "Neither"]},
        {"question": "What follows if pH > 7.2?"},
        {"context": "A child."},
        {"messages": [["user", "I am pregnant."]]},
    ],
)
def test_an_edited_question_is_another_question(make, bank, edit):
    options = ["+", "-", "Both", "Neither"]
    original = {"question": "What follows if pH < 7.2?", "options": options, "key": "A"}
    first = make("a", "111", {"bank": [original, *bank(2)]})
    result = medschool.compare(first, make("b", "011", {"bank": [original | edit, *bank(2)]}))
    assert (result.questions, flips(result)) == (2, [])


def test_a_conversation_pairs_however_its_turns_are_stored(make, bank):
    forms = (["user", "Hello."], {"role": "user", "content": "Hello."})
    banks = [{"bank": [bank(1)[0] | {"messages": [turn]}]} for turn in forms]
    assert medschool.compare(make("a", "1", banks[0]), make("b", "0", banks[1])).questions == 1


def test_copies_pair_one_to_one_and_with_themselves_first(make, bank):
    data = {"bank": bank(1) * 3}
    whole = make("a", "010", data)
    same = medschool.compare(whole, make("b", "010", data))
    assert (same.questions, flips(same)) == (3, [])
    assert "repeat another (2)" in same.notes[0]
    middle = medschool.compare(whole, make("c", "1", data, indexes=[1]))
    assert (middle.questions, flips(middle)) == (1, [])
    assert medschool.compare(whole, make("d", "11", {"other": bank(1) * 2})).questions == 2


def test_failed_and_unasked_questions_are_left_out_but_no_answer_is_wrong(make):
    result = medschool.compare(make("a", "111110"), make("b", "e-u11e"), make("c", "11111-"))
    assert (result.questions, result.left_out, result.complete) == (3, 3, False)
    counts = [(run.correct, run.unanswered, run.failed, run.unasked) for run in result.runs]
    assert counts == [(3, 0, 0, 0), (2, 1, 2, 1), (3, 0, 0, 1)]
    assert "3 of 6 common questions are left out" in result.report.read_text()


def test_a_failure_outside_the_common_questions_does_not_matter(make, bank):
    assert medschool.compare(make("a", "10e"), make("b", "11", {"bank": bank(2)})).complete


def test_the_last_whole_row_counts(make):
    second = make("b", "e0")
    row = {"dataset": "bank", "index": 0, "key": "A", "status": "answered", "correct": True}
    with (second / "answers.jsonl").open("a") as file:
        file.write(f"{json.dumps(row)}\n\0\0\n[]\n{{}}\n{json.dumps(row | {'index': 1})}")
    result = medschool.compare(make("a", "00"), second)
    assert (result.complete, flips(result)) == (True, [(0, True)])


def test_open_ended_questions_are_left_out(make, bank):
    essay = {"question": "What is gout?", "options": [], "key": ""}
    mixed, only = {"bank": [essay, *bank(2)]}, {"essays": [essay]}
    result = medschool.compare(make("a", "110", mixed), make("b", "e11", mixed))
    assert (result.questions, result.complete) == (2, True)
    assert "Open-ended" in result.notes[0]
    with pytest.raises(medschool.InputError, match="only open-ended"):
        medschool.compare(make("c", "1", only), make("d", "1", only))


def test_stored_runs_without_their_questions_compare():
    right = [
        {row["index"]: row["correct"] for row in map(json.loads, lines.splitlines())}
        for lines in ((STORED / name / "answers.jsonl").read_text() for name in "ab")
    ]
    result = medschool.compare(STORED / "a", STORED / "b")
    assert [run.correct for run in result.runs] == [sum(run.values()) for run in right]
    assert flips(result) == [(n, right[1][n]) for n in range(8) if right[0][n] != right[1][n]]
    assert [(run.label, run.tokens) for run in result.runs] == [
        ("0 shots", None),
        ("2 shots", None),
    ]


def test_a_stored_run_compares_with_one_made_now(model_folder):
    now = medschool.exam(model_folder, "sample", sample=20, out="now", progress=False)
    asked = {row.index: row for row in now.answers if row.index < 8}
    result = medschool.compare(STORED / "a", now.folder)
    assert result.questions == len(asked) > 0
    assert result.runs[1].correct == sum(row.correct for row in asked.values())


def test_an_older_run_borrows_the_questions_of_a_run_on_its_dataset(make, bank):
    old, new = make("old", "100"), make("new", "111")
    (old / "asked-questions.jsonl").unlink()
    reordered = make("reordered", "001", {"bank": bank(3)[::-1]})
    result = medschool.compare(old, reordered, new)
    assert (result.questions, flips(result)) == (3, [])
    assert "patient 2" in (result.folder / "answers.html").read_text()
    with pytest.raises(medschool.InputError, match=r"without asked-questions\.jsonl"):
        medschool.compare(old, reordered)


def test_an_older_run_that_stopped_is_incomplete(make, bank, tmp_path):
    stopped = shutil.copytree(STORED / "b", tmp_path / "stopped") / "answers.jsonl"
    stopped.write_text("".join(stopped.read_text().splitlines(keepends=True)[:5]))
    assert medschool.compare(STORED / "a", stopped.parent).runs[1].unasked == 3

    drawn = sorted(random.Random(7).sample(range(9), 3))
    data = {"bank": bank(9)}
    runs = [
        make(n, m, data, indexes=drawn, sample=3, seed=7) for n, m in (("a", "111"), ("b", "1-0"))
    ]
    for run in runs:
        (run / "asked-questions.jsonl").unlink()
    result = medschool.compare(runs)
    assert (result.questions, result.left_out) == (2, 1)
