"""Questions without options, and banks that must not pass for them. Examples are model-written."""

import csv
import io
import json
import re

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from medschool.data.bank import read_bank
from medschool.data.question import Question, digest
from medschool.data.sources import load_datasets
from medschool.errors import InputError

ASKED = [
    "Can I take ibuprofen, aspirin, or both?",
    '"Brain fog" after flu; is it normal?',
    "2.5 mg or 1,000 µg: which is more?",
    "E. coli in my urine, what now?",
    "metformin side effects",
]
ANSWERS = [f"Ask a pharmacist, who will check point {n} of your record." for n in range(5)]
PAIRS = list(zip(ASKED, ANSWERS, strict=True))


def delimited(rows, separator=","):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows(rows)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    """Text is saved as it is, and a list of rows as a workbook."""

    def read(content):
        path = tmp_path / "questions.dat"
        if isinstance(content, str):
            path.write_text(content)
        else:
            book = openpyxl.Workbook()
            for row in content:
                book.active.append(row)
            book.save(path)
        return read_bank(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(ASKED),
        "\ufeff" + "\r\n\r\n".join(ASKED) + "\r\n\r\n",
        "\n".join(["question", *ASKED]),
        "\n".join(["Ward 4", "Questions:", *ASKED]),
        "\n".join(["# From the clinic", "----", *ASKED]),
        "\n".join(["Questions, ward 4", *(f"{n}. {q}" for n, q in enumerate(ASKED, 1))]),
        *("\n".join(f"{mark}{q}" for q in ASKED) for mark in ("- ", "• ", "1)\t", "Q7: ", "  * ")),
        delimited([[q] for q in ASKED]),
        delimited([[q, "", ""] for q in ["Patient question", *ASKED]], ";"),
        delimited([["", "question"], *enumerate(ASKED)]),
        delimited([["Questions", "2026"], ["id", "Question"], *enumerate(ASKED)], "\t"),
        delimited([["Prompt", "Asked by"], *([q, "nurse"] for q in ASKED)]),
        "```\n" + delimited([["question", "subject"], *([q, "Ward"] for q in ASKED)]) + "```",
        "\n".join(f"Question {n}\n{q}" for n, q in enumerate(ASKED)),
        json.dumps(ASKED),
        json.dumps({"title": "Clinic", "questions": ASKED}, indent=2),
        "\n".join(json.dumps({"Question": q}) for q in [*ASKED, "", None]),
        json.dumps([{"question": q, "options": [], "answer": None} for q in ASKED]),
        [[q] for q in ASKED],
        [[None, q] for q in ["Question", *ASKED]],
        [["Question", "Notes"], *([q] for q in ASKED)],
    ],
)
def test_every_form_of_a_list_gives_its_questions_and_no_header(read, content):
    questions = read(content).questions
    assert [q.text for q in questions] == ASKED
    assert {(q.open_ended, q.options, q.key, q.chance, q.references) for q in questions} == {
        (True, (), "", 0, ())
    }


@pytest.mark.parametrize(
    "first",
    ["Question, is this dose safe?", "Question about my insulin: can it freeze?", "why codeine"],
)
def test_a_first_question_is_not_taken_for_a_header(read, first):
    assert [q.text for q in read("\n".join([first, *ASKED])).questions] == [first, *ASKED]


@pytest.mark.parametrize("first", ["Clinic FAQ", "List of questions", "text", "insulin storage"])
def test_a_first_line_that_could_be_either_is_not_guessed(read, first):
    with pytest.raises(InputError, match="line 1: this could be a heading or a question"):
        read("\n".join([first, *ASKED]))


def test_a_question_may_span_lines_when_numbered_or_quoted(read):
    expected = ["I have a cough.\nIs it flu?", "Is it catching?", "How long?"]
    for text in (
        "".join(f"{n}. {q}\n" for n, q in enumerate(expected)),
        delimited([[q] for q in expected]),
    ):
        assert [q.text for q in read(text).questions] == expected


@pytest.mark.parametrize("name", ["Answer", "Answers", "reference", "Reference answer", "gold"])
def test_references(read, name):
    rows = [["Question", name], *PAIRS, ["Why?", "No answers"]]
    records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    for content in (delimited(rows), delimited(rows, ";"), rows, json.dumps(records)):
        assert [q.references for q in read(content).questions] == [*zip(ANSWERS), ()]


def test_every_column_in_parquet(tmp_path):
    row = {
        "id": 7,
        "subject": "Renal",
        "context": "A note.",
        "messages": [{"role": "user", "content": "Hello."}],
        "question": "Why?",
        "references": ANSWERS[:2],
        "Must_have": ["One.", " "],
        "Nice_to_have": ["Two."],
    }
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), tmp_path / "own.parquet")
    (question,) = read_bank(tmp_path / "own.parquet").questions
    assert question == Question(
        *("Why?", (), (), "A note.", (("user", "Hello."),), "Renal", "7"),
        place="row 1",
        references=tuple(ANSWERS[:2]),
        must_have=("One.",),
        nice_to_have=("Two.",),
    )


@pytest.mark.parametrize(
    "content",
    [
        *(f'question,answer\nWhich?,"{key}"' for key in ("B", "(b)", "A, C", "AC", "2", "B. Iron")),
        "question,answer\nIs it so?,True",
        "question,A,B,answer\nWhich?,,,B",
        "question,first,second,answer\nWhich?,Iron,Zinc,Zinc",
        "question,correct answer,distractor 1,distractor 2\nWhich?,Iron,Zinc,Lead",
        "question,Reply I,Reply II,Reply III\nWhich?,Iron,Zinc,Lead",
        "question,eins,zwei,Lösung\nWhich?,Iron,Zinc,B",
        "question,,,answer\nWhich?,Iron,Zinc,Zinc",
        "question,picks,answer\nWhich?,Iron; Zinc,Zinc",
        "question,answer\nWhich? A) Iron B) Zinc,Zinc salts",
        'question,answer\n"Which?\n1. Iron\n2. Zinc",Zinc',
        "question,answer\nWhich of the following is a metal?,Zinc",
        '{"question": "Which?", "candidates": ["Iron", "Zinc"], "answer": "Zinc"}',
        '{"question": "Which?", "picks": {"A": "Iron", "B": "Zinc"}}',
        '{"question": "Which?", "optoins": ["Iron", "Zinc"], "answer": 1}',
        '["Which? (a) Iron (b) Zinc (c) Lead"]',
        "Which? A. Iron B. Zinc",
        "question,respuesta\nWhich?,B",
        '{"question": "Which?", "picks": ["Iron", "Zinc", "Lead"]}\n' * 3,
    ],
)
def test_a_bank_with_misplaced_options_is_not_asked_for_long_answers(read, content):
    with pytest.raises(InputError, match=r"line \d.*no column holds options") as raised:
        read(content)
    assert "Zinc" not in str(raised.value)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("question,A,B\nWhich?,Iron,Zinc", "no answer key"),
        ('{"question": "Which?", "answers": ["Iron", "Zinc"]}', "no answer key"),
        ("question,A,B,answer\nWhich?,x,y,A\nWhy?,,,Because", "line 3: .*file of their own"),
        ('["Why?", {"question": "Which?", "A": 1, "B": 2, "key": "A"}]', "file of their own"),
        ("1. Which?\nA. Iron\nB. Zinc\nAnswer: B", "plain list"),
        ("Which?\n- Iron\n- Zinc\n- Lead", "no header row"),
        ("Q: Why?\nA: Because.", "line 2: this is like an option or an answer"),
        ("Why?,Because it is.\nHow?,Slowly.", "no header row"),
        ("Why?\tBecause it is.", "no header row"),
        ([["Why?", "Because it is."]], "no sheet whose header"),
        ("id,question\n1,Why?\n2,", "line 3: the question is empty"),
        ("id,question\n1,Why, then?", "line 2: there are more cells"),
        ('{"question": ""}', "holds no questions"),
        ('{"question": "Why?"}\n{"question": ', "line 2: not valid JSON"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "DOCTYPE"),
        ("<a><NLM-QUESTION></a>", "not valid XML"),
        ("<html><p>Why?</p></html>", "not LiveQA"),
    ],
)
def test_what_is_not_a_list_gets_a_message(read, content, complaint):
    with pytest.raises(InputError, match=complaint):
        read(content)


def test_a_missed_space_or_one_short_answer_makes_no_bank(read):
    assert read("Is pain,fever normal?").questions[0].text == "Is pain,fever normal?"
    assert read("question,answer\nWhy?,It is so.\nSafe?,No").questions[1].references == ("No",)


def test_naming_the_reference_settles_a_doubt(read):
    (question,) = read("question,reference answer\nWhich vitamin is folate?,B").questions
    assert question.references == ("B",)


def test_lesser_doubts_are_pointed_out(read):
    assert "If they are keys" in read("question,answer\nAntidote to heparin?,Protamine").notes[0]
    heading, options = read("\n".join([*ASKED[:4], "Diet", "Which? A) Iron B) Zinc"])).notes
    assert "line 5: asked as a question" in heading
    assert "line 6: options seem to be typed" in options


def test_an_explanation_is_kept_but_changes_no_digest(write_rows):
    row = {"question": "Which?", "options": ["x", "y"], "answer": "B", "Rationale": "As y. "}
    questions = read_bank(write_rows([row])).questions
    assert questions[0].explanation == "As y."
    # As stored runs have it.
    assert digest(questions)[:16] == "03df57589948c9c6"


@pytest.mark.parametrize("field", ["references", "must_have", "nice_to_have"])
def test_the_digest_covers_what_raters_see(field):
    assert digest([Question("Why?", (), (), **{field: ("x",)})]) != digest(
        [Question("Why?", (), ())]
    )


def test_lists_may_be_named_as_splits(tmp_path):
    (tmp_path / "test.txt").write_text("\n".join(ASKED))
    (tmp_path / "train.txt").write_text("Why?")
    (tmp_path / "layout.xml").write_text("<page/>")
    (dataset,) = load_datasets([tmp_path], exemplars=1)
    assert (dataset.open_ended, len(dataset.questions), len(dataset.exemplars)) == (True, 5, 1)


@pytest.mark.parametrize("name", ["healthsearchqa", "LiveQA", "medicationqa", "K-QA"])
def test_a_public_sets_name_says_where_to_get_it(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"makers publish it .*give the file"):
        load_datasets([name])


def test_the_public_folders(public_data):
    folders = ["healthsearchqa", "liveqa", "medicationqa", "kqa"]
    datasets = load_datasets([public_data / folder for folder in folders])
    sets = {dataset.name: dataset.questions for dataset in datasets}
    assert {name: (len(qs), sum(len(q.references) for q in qs)) for name, qs in sets.items()} == {
        "healthsearchqa": (3173, 0),
        "liveqa": (104, 167),
        "medicationqa": (690, 690 - 9 - 3 - 1),  # "No answers", "Unanswerable" and "n/a"
        "kqa-questions": (1212, 0),
        "kqa": (201, 201),
    }
    assert not any(dataset.standard for dataset in datasets)
    assert sum(len(q.must_have + q.nice_to_have) for q in sets["kqa"]) == 1589 - 3
    assert all(re.fullmatch(r'[A-Za-z][^\\"]*\?', q.text) for q in sets["healthsearchqa"])
    assert "ischemic syncope stroke diagonses\ndefine?" in [q.text for q in sets["liveqa"]]
