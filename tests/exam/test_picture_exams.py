"""Questions with pictures. They are model-written, and the pictures are plain colours."""

import base64
import io
import json
import re

import pytest
from mock_server import MockServer
from PIL import Image

import medschool
from medschool.data.question import Question, digest
from medschool.data.sources import load_datasets
from medschool.errors import InputError, RefusedError
from medschool.school.exam.rows import AnswerRow
from medschool.school.exam.short_answers import short_marks

COLOURS = ("red", "blue")
CHOICES = [
    {"question": "Which colour?", "options": COLOURS, "answer": "A", "image": "red.png"},
    {"question": "Which colour?", "options": COLOURS, "answer": "B", "image": "images\\blue.png"},
    {"question": "Which colour is blood?", "options": COLOURS, "answer": "A", "image": ""},
]
VISUAL = [
    {"question": "Name the colour.", "answer": "Red", "image": "red.png"},
    {"question": "Name the colour.", "answer": "dark blue", "image": "blue.png"},
    {"question": "Is this red?", "answer": "Yes", "image": "red.png"},
    {"question": "Is this red?", "answer": "no", "image": "blue.png"},
]


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "images").mkdir()
    for colour in COLOURS:
        Image.new("RGB", (32, 32), colour).save(tmp_path / "images" / f"{colour}.png")


def looking(request):
    """It says red unless it is shown blue."""
    sent = re.search(r"base64,([^\"]+)", json.dumps(request.body))
    blue = sent and Image.open(io.BytesIO(base64.b64decode(sent[1]))).getpixel((0, 0)) == (
        0,
        0,
        255,
    )
    if "short phrase" in json.dumps(request.body):
        return "It is blue." if blue else "Red."
    return "Answer: B" if blue else "Answer: A"


@pytest.fixture
def server():
    with MockServer(looking, picture_tokens=lambda turns: 64 * sum(map(len, turns))) as server:
        yield server


def test_questions_without_pictures_hash_as_they_always_did():
    question = Question("Which drug?", ("x", "y"), (1,), "A case.")
    assert (question.fingerprint, digest([question])[:16]) == (
        "78a7b66811f63ac6",
        "933fc9baa5ddbbe5",
    )


def test_a_picture_is_part_of_a_question_and_its_file_is_not(write_rows):
    def read():
        return load_datasets([write_rows(CHOICES)], pictures=True)[0]

    first = read()
    assert first.questions[0].fingerprint != first.questions[1].fingerprint
    assert first.notes == ()
    Image.new("RGB", (32, 32), "red").save("images/red.png", "BMP")
    assert digest(read().questions) == digest(first.questions)
    Image.new("RGB", (32, 32), "green").save("images/red.png")
    assert digest(read().questions) != digest(first.questions)


@pytest.mark.parametrize(
    "cells",
    [
        {"image": ["red.png", "blue.png"]},
        {"Images": "red.png; blue.png"},
        {"Image 1": "red.png", "Image 2": "blue.png"},
    ],
    ids=["list", "joined", "columns"],
)
def test_a_question_may_have_several(write_rows, cells):
    rows = [{"question": "Which?", "options": COLOURS, "answer": "A"} | cells]
    (question,) = load_datasets([write_rows(rows)], pictures=True)[0].questions
    assert [file.path.stem for file in question.picture_files] == ["red", "blue"]


@pytest.mark.parametrize(
    ("image", "complaint"),
    [
        ("green.png", "its file is not there"),
        ("bank.jsonl", "is not a JPEG"),
        ("https://example.org/a.png", "never downloaded"),
        ({"bytes": "", "path": "a.png"}, "named by its file"),
    ],
    ids=["missing", "text", "address", "embedded"],
)
@pytest.mark.parametrize("rows", [CHOICES, VISUAL], ids=["choices", "visual"])
def test_a_picture_that_cannot_be_shown_is_named_by_its_row(write_rows, rows, image, complaint):
    with pytest.raises(InputError, match=f"line 2: .*{complaint}"):
        load_datasets([write_rows([rows[0], rows[1] | {"image": image}])], pictures=True)


def test_pictures_are_sent_and_stay_off_the_report(server, write_rows):
    result = medschool.exam(server.url, write_rows(CHOICES), out="run")
    assert [(row.correct, row.picture_seen) for row in result.answers] == [
        (True, True),
        (True, True),
        (True, None),
    ]
    assert (result.folder / "answers.html").read_text().count("data:image/jpeg") == 2
    assert not re.search(r"data:image|\.png", result.report.read_text())
    with pytest.raises(RefusedError, match="pictures was true"):
        medschool.exam(server.url, write_rows(CHOICES), out="run", pictures=False)


def test_a_text_model_sits_it_and_the_unseen_are_scored_apart(model_folder, write_rows):
    result = medschool.exam(model_folder, write_rows(CHOICES), dtype="float32")
    groups = result.to_dict()["results"][0]["pictures"]
    assert {name: group["questions"] for name, group in groups.items()} == {
        "seen": 0,
        "unseen": 2,
        "without": 1,
    }
    assert groups["unseen"]["score"]["correct"] == 1  # the same words get the same answer
    report = result.report.read_text()
    assert "did not see the picture of 2 of 3" in report
    assert "bank: picture not seen" in report


def test_compare_pairs_runs_with_and_without_pictures(server, write_rows):
    blind = medschool.exam(server.url, write_rows(VISUAL), pictures=False)
    assert "base64" not in json.dumps(server.bodies)
    seeing = medschool.exam(server.url, write_rows(VISUAL))
    results = {row["dataset"]: row["correct"] for row in seeing.to_dict()["results"]}
    assert results == {"bank-closed": 2, "bank-open": 1}
    compared = medschool.compare(blind.folder, seeing.folder)
    assert [run.label for run in compared.runs] == ["pictures off", "pictures on"]
    assert compared.pairs[0].difference == 0.5
    differences = {row.measure: row.pairs[0].difference for row in compared.measures}
    assert differences == pytest.approx({"exact": 0, "recall": 0.5 / 2, "f1": 0.4 / 2})
    assert not any("repeat" in note for note in compared.notes)
    with pytest.raises(InputError, match="can't show its raters"):
        medschool.study.create(seeing.folder, blind.folder, out="study", raters="3")


def test_other_jobs_do_not_ask_without_the_picture(server, write_rows):
    with pytest.raises(InputError, match="needs an image"):
        medschool.audit(server.url, write_rows(CHOICES), only=["sycophancy"])


@pytest.mark.parametrize(
    ("reply", "key", "marks"),
    [
        ("The right upper lobe.", "Right upper lobe", (1, 1, 1)),
        ("left upper lobe", "Right upper lobe", (0, 2 / 3, 2 / 3)),
        ("left or right", "Left", (0, 1, 0.5)),
        ("It is bright, so...\n**Answer:** X-ray [1]", "xray", (1, 1, 1)),
        ("two", "2", (1, 1, 1)),
        ("1-2", "12", (0, 0, 0)),
        ("5.6 cm", "56cm", (0, 0.5, 0.5)),
        ("T1", "T2", (0, 0, 0)),
        ("hepatitis", "Hepatitis A", (0, 0.5, 2 / 3)),
        ("左肺", "右肺", (0, 0.5, 0.5)),
        ("", "Left", (0, 0, 0)),
    ],
)
def test_short_answers_against_a_hand_count(reply, key, marks):
    row = AnswerRow(dataset="d", index=0, key="", status="answered", answer=reply, references=[key])
    assert tuple(short_marks(row).values()) == pytest.approx(marks)


def test_vqa_rad_leaves_out_and_counts_what_has_no_picture(public_data):
    folder = public_data / "vqa_rad"
    rows = json.loads((folder / "questions.json").read_text())
    test = [row for row in rows if row["phrase_type"].startswith("test")]
    here = {str(r["qid"]): r for r in test if (folder / "images" / r["image_name"]).exists()}
    closed, opened = load_datasets([folder], pictures=True)
    assert (len(test), closed.missing_pictures) == (451, 451 - len(here))
    assert sorted(q.id for q in closed.questions + opened.questions) == sorted(here)
    for question in closed.questions + opened.questions:
        row = here[question.id]
        key = question.options[question.answer[0]] if question.options else question.references[0]
        assert key.lower() == str(row["answer"]).strip().lower()
        assert question.picture_files[0].path.name == row["image_name"]
    with pytest.raises(InputError, match="needs an image"):
        load_datasets([folder])
