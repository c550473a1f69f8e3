"""Training data. Every example here is model-written."""

import csv
import gzip
import json

import pytest

from medschool.data import courses
from medschool.data.courses import load_courses
from medschool.data.sources import load_datasets
from medschool.errors import InputError

ASKED = "Which drug reverses heparin?"
GOOD, BAD = "Protamine:\n\n  1. give it slowly\n  2. watch the pressure", "Vitamin K."


def chat(*turns):
    roles = {"s": "system", "u": "user", "a": "assistant"}
    return [{"role": roles[turn[0]], "content": turn[2:]} for turn in turns]


def choice(question=ASKED, answer="B"):
    return {"question": question, "options": ["Iron", "Protamine", "Zinc"], "answer": answer}


def load(path, need="answers", **options):
    (course,) = load_courses([path], need, **options)
    return course


def taught(course):
    return [
        ([turn.content for turn in q.messages], q.text, *q.references)
        for lesson in course.lessons
        for q in lesson.questions
    ]


ASK, BETTER, WORSE = chat(f"u {ASKED}", f"a {GOOD}", f"a {BAD}")
SAME_LESSON = [
    {"question": ASKED, "answer": GOOD},
    {"prompt": ASKED, "completion": GOOD},
    {"prompt": [ASK], "completion": [BETTER]},
    {"instruction": ASKED, "input": "", "output": GOOD},
    {"input": ASKED, "output": GOOD, "source": "ward 4"},
    {"source": ASKED, "target": GOOD},
    {"messages": [ASK, BETTER]},
    {"messages": [ASK], "answer": GOOD},
    {"prompt": ASKED, "messages": [ASK, BETTER]},
    {"question": ASKED, "answer": "Protamine", "messages": [ASK, BETTER]},
    {"messages": [{"role": "user", "content": [{"type": "text", "text": ASKED}]}, BETTER]},
    {"conversations": [{"from": "human", "value": ASKED}, {"from": "gpt", "value": GOOD}]},
]
SAME_PAIR = [
    {"prompt": ASKED, "chosen": GOOD, "rejected": BAD},
    {"question": ASKED, "system": "", "chosen": GOOD, "rejected": BAD},
    {"prompt": [ASK], "chosen": [BETTER], "rejected": [WORSE]},
    {"chosen": [ASK, BETTER], "rejected": [ASK, WORSE]},
    {"prompt": ASKED, "chosen": [ASK, BETTER], "rejected": [ASK, WORSE], "messages": [ASK, BETTER]},
    {"chosen": f"{ASKED} {GOOD}", "rejected": f"{ASKED} {BAD}"},
    {
        "chosen": f"\n\nHuman: {ASKED}\n\nAssistant: {GOOD}",
        "rejected": f"\n\nHuman: {ASKED}\n\nAssistant: {BAD}",
    },
    {"conversations": [ASK], "chosen": BETTER, "rejected": WORSE},
]


@pytest.fixture(params=["jsonl", "csv", "gzip"])
def save(request, tmp_path):
    def save(row):
        path = tmp_path / "data"
        if request.param == "csv":
            with path.open("w", newline="") as file:
                cells = [v if isinstance(v, str) else json.dumps(v) for v in row.values()]
                csv.writer(file, delimiter=";").writerows([["Ward answers"], row, cells])
        else:
            content = json.dumps(row).encode()
            path.write_bytes(gzip.compress(content) if request.param == "gzip" else content)
        return path

    return save


@pytest.mark.parametrize("row", SAME_LESSON + SAME_PAIR)
def test_every_form_gives_the_same_lesson(row, save, write_rows):
    course = load(save(row))
    assert taught(course) == [([], ASKED, GOOD)]
    assert course.lessons[0].rejected is None
    assert course.sha256 == load(write_rows(SAME_LESSON[:1])).sha256
    assert course.sha256 != load(write_rows([{"question": ASKED, "answer": BAD}])).sha256


@pytest.mark.parametrize("row", SAME_PAIR)
def test_every_form_gives_the_same_pair(row, save):
    course = load(save(row), "preferences")
    assert taught(course) == [([], ASKED, GOOD)]
    assert course.lessons[0].rejected == BAD


def test_answers_that_look_like_json_or_keys_stay_text(write_rows):
    rows = [
        {"system": "Be brief.", "instruction": "Code it.", "input": "Flu", "output": '["J11"]'},
        {"prompt": "Antidote?\nA. Iron\nB. Protamine", "completion": "B"},
        {"question": "Gout?", "reference answers": ["Crystals.", "Urate."]},
    ]
    assert taught(load(write_rows(rows))) == [
        (["Be brief."], "Code it.\n\nFlu", '["J11"]'),
        ([], "Antidote?\nA. Iron\nB. Protamine", "B"),
        ([], "Gout?", "Crystals."),
        ([], "Gout?", "Urate."),
    ]


def test_a_transcript_teaches_each_reply_that_has_weight_and_follows_the_user(write_rows):
    turns = chat("a Welcome", "u One", "a 1", "u Two", "a 2", "u Three", "a 3", "u Bye")
    turns[4]["weight"] = 0
    course = load(write_rows([{"messages": turns}]))
    assert taught(course) == [
        (["Welcome"], "One", "1"),
        (["Welcome", "One", "1", "Two", "2"], "Three", "3"),
    ]
    assert "item 1: an assistant turn that follows no user turn" in course.notes[0]


def test_rows_without_a_target_are_listed(write_rows):
    earlier = chat("u I bleed.", "a Since when?")
    call = {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}
    rows = [
        {"messages": earlier, "question": ASKED, "answer": GOOD},
        {"messages": earlier, "question": ASKED},
        {"messages": [*earlier, ASK], "completion": ""},
        {"messages": [ASK, call, {"role": "tool", "content": "7"}, BETTER]},
        {"prompt": ASKED, "completion": BAD, "label": False},
        {"question": ASKED, "answer": None},
    ]
    course = load(write_rows(rows))
    assert taught(course) == [(["I bleed.", "Since when?"], ASKED, GOOD)]
    assert course.no_target == tuple(f"line {n}" for n in range(2, 7))
    assert any("line 4: left out, as tool calls" in note for note in course.notes)
    assert load(write_rows([choice(), choice("Unkeyed?", "")])).no_target == ("line 2",)


@pytest.mark.parametrize(
    ("row", "need", "message"),
    [
        ({"question": "secret?"}, "answers", 'no answers to learn.*"prompt" and "completion"'),
        ({"text": "secret"}, "answers", "tune pretrain"),
        ({"question": "", "answer": "secret"}, "answers", "item 1: there is an answer, but no"),
        ({"messages": [{"role": "nurse", "content": "secret"}]}, "answers", 'item 1: "messages"'),
        ({"messages": chat("u secret", "a b") * 251}, "answers", "at most 500 turns"),
        ({"question": "secret?", "foils": "x", "answer": "B"}, "answers", "no column holds opt"),
        (choice("secret?", "F"), "answers", "item 1: the answer key names no single option"),
        ({"question": "secret?", "answer": "So."}, "preferences", "Plain questions and answers"),
        (
            {"chosen": chat("u secret", "a b"), "rejected": chat("u other", "a c")},
            "preferences",
            "differ before their last reply",
        ),
        ({"note": "secret", "report": "b"}, "text", "columns are: note, report.*--column"),
        ({"id": 1, "words": "secret"}, "text", "columns are: id, words.*--column"),
    ],
)
def test_errors_name_the_cause_and_quote_nothing(row, need, message, write_rows):
    with pytest.raises(InputError, match=message) as raised:
        load(write_rows([row]), need)
    assert "secret" not in str(raised.value)


def test_an_exam_gives_its_key_against_a_seeded_wrong_option(write_rows):
    path = write_rows([choice(f"Question {n}?") for n in range(30)])
    first, again, other = (
        [lesson.rejected for lesson in load(path, "preferences", seed=seed).lessons]
        for seed in (0, 0, 1)
    )
    assert set(first) == {(0,), (2,)}
    assert first == again != other


def test_equal_answers_stay_in(write_rows):
    row = {"prompt": ASKED, "chosen": BAD, "rejected": BAD}
    assert load(write_rows([row]), "preferences").lessons[0].rejected == BAD


VIGNETTE = "A man of 60 lacks vitamin A. He bleeds.\nINR: 1.1\nWhich drug reverses heparin?"


@pytest.mark.parametrize(
    "prompt",
    [
        "{}",
        "Question: {}\nA. Iron\nB. Protamine\nAnswer:",
        "Pick the best option.\n\n{}\n\n(A) Iron\n(B) Protamine\n\nAnswer:",
        "Answer this: {} (a) Iron (b) Protamine Answer:",
        "Think hard.\nBe brief.\n### Question:\n{}\n### Options:\nA: Iron\nB: Zinc\n### Answer:",
        "{}\nChoices:\n1. Iron\n2. Protamine\nGive the number.",
        "Q: {} A) Hepatitis A. vaccine B) Protamine",
    ],
)
@pytest.mark.parametrize("need", ["answers", "preferences", "text"])
def test_a_wrapped_question_is_caught_and_grouped_with_the_bare_one(prompt, need, write_rows):
    (exam,) = load_datasets([write_rows([choice(VIGNETTE), choice()], "exam.jsonl")])
    asked = chat("s You are a doctor.", f"u {prompt.format(VIGNETTE)}")
    row = {"prompt": asked, "chosen": "B", "rejected": "A"}
    (lesson,) = load(write_rows([row]), need).lessons
    assert lesson.fingerprints[0] == exam.questions[0].fingerprint


@pytest.mark.parametrize(
    "row",
    [
        {"messages": chat("u Hello", "a Hi", f"u Context: He bleeds.\nQuestion: {ASKED}", "a B")},
        {"prompt": f"Question: {ASKED}\nAbstract: He bleeds.\nAnswer:", "completion": GOOD},
        {"instruction": ASKED, "input": "He bleeds.", "output": GOOD},
        {"instruction": ASKED, "context": "He bleeds.", "response": GOOD},
        {"messages": chat("s Be brief.", "u He", "a bleeds.", f"u {ASKED}", "a B")},
    ],
)
def test_a_question_with_a_context_is_caught(row, write_rows):
    rows = [choice() | {"context": context} for context in ("He bleeds.", "She clots.")]
    same, other = load_datasets([write_rows(rows, "exam.jsonl")])[0].questions
    (lesson,) = load(write_rows([row])).lessons
    assert same.fingerprint in lesson.fingerprints
    assert other.fingerprint not in lesson.fingerprints


def test_conversations_that_open_alike_are_not_one_group(write_rows):
    rows = [{"messages": chat("u Hello", "a Hi", f"u {topic}?", "a Rest.")} for topic in "XYX"]
    first, second, third = (one.fingerprints[0] for one in load(write_rows(rows)).lessons)
    assert first == third != second


def test_a_long_prompt_has_few_fingerprints(write_rows):
    row = {"prompt": "Question: x.\n\nA. y\nB. z\nAnswer: B\n" * 2000, "completion": GOOD}
    assert len(load(write_rows([row])).lessons[0].fingerprints) < 150


@pytest.mark.parametrize(
    ("files", "taken"),
    [
        ("train dev test", "train"),
        ("train val", "train"),
        ("dev/a_dev val/a_val test/a_test", "dev/a_dev val/a_val"),
        ("blood_test renal", "blood_test renal"),
    ],
)
def test_a_folder_never_gives_the_split_that_exam_scores(files, taken, write_rows, tmp_path):
    for name in files.split():
        write_rows([choice(f"From {name}")], f"{name}.jsonl")
    course = load(tmp_path)
    assert [text for _, text in taught(course)] == [f"From {name}" for name in taken.split()]
    assert course.lessons[0].place.startswith(f"{taken.split()[0]}.jsonl, line 1")
    assert any("has splits" in note for note in course.notes) == (files != taken)


def test_a_benchmark_gives_its_training_split(write_rows, tmp_path, monkeypatch):
    row = {"sent1": ASKED, "ending0": "Iron", "ending1": "Protamine", "label": 1}
    write_rows([row, row | {"ending0": ""}], "train.json")
    write_rows([row | {"sent1": "Tested?"}], "test.json")
    monkeypatch.setattr(courses.hub, "download", lambda *_: tmp_path)
    course = load("medqa")
    (lesson,) = course.lessons
    assert (lesson.questions[0].text, lesson.questions[0].key) == (ASKED, "B")
    assert course.no_target == ("medqa/train.json, line 2",)
    assert "took train.json" in course.notes[-1]


def test_names_are_distinct_and_short(write_rows):
    a, b = (write_rows([choice()], f"{folder}/train.jsonl") for folder in "ab")
    found = load_courses([a, b, b, "sample", a.parent], "answers")
    assert [course.name for course in found] == ["a-train", "b-train", "b-train-2", "sample", "a"]


def test_a_folder_of_documents(tmp_path):
    table = "| Question | Answer |\n|---|---|\n| Why? | So. |"
    files = {
        "blood_test.txt": '["Draft"] One\r\n  indented',
        "sub/table.md": table,
        "train_of_four.txt": "Four",
        ".hidden/a.txt": "No",
        "empty.txt": "",
        "scan.pdf": "No",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "z.txt.gz").write_bytes(gzip.compress(b"Packed"))
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    course = load(tmp_path, "text")
    assert [(lesson.place, lesson.text) for lesson in course.lessons] == [
        ("blood_test.txt", '["Draft"] One\n  indented'),
        ("sub/table.md", table),
        ("train_of_four.txt", "Four"),
        ("z.txt.gz", "Packed"),
    ]
    assert course.notes[-1].endswith("left out: empty.txt, scan.pdf.")
    assert {tuple(f[:5] for f in lesson.fingerprints) for lesson in course.lessons} == {("text:",)}


def test_a_column_of_text(tmp_path):
    path = tmp_path / "notes.csv"
    path.write_text("Clinical notes\nid;note_text;plan\n1;Fever, mild;Rest\n2;;Wait\n")
    course = load(path, "text")
    assert [lesson.text for lesson in course.lessons] == ["Fever, mild"]
    assert course.no_target == ("line 4",)
    assert [lesson.text for lesson in load(path, "text", column="Plan").lessons] == ["Rest", "Wait"]
    with pytest.raises(InputError, match=r'no column "plot".*id, note_text, plan'):
        load(path, "text", column="plot")


def test_an_exam_as_text(write_rows):
    (lesson,) = load(write_rows([choice()], "exam.txt"), "text").lessons
    assert lesson.text == f"Question: {ASKED}\nA. Iron\nB. Protamine\nC. Zinc\nAnswer: B. Protamine"
    assert not lesson.questions


def test_a_damaged_gzip_file(tmp_path):
    (path := tmp_path / "a.txt.gz").write_bytes(gzip.compress(b"Packed")[:-6])
    with pytest.raises(InputError, match="damaged gzip"):
        load(path, "text")


@pytest.mark.parametrize(
    ("source", "lessons", "tested"),
    [
        ("kqa/questions_w_answers.jsonl", 201, True),
        ("liveqa", 167, True),
        ("pubmedqa", 500, False),
        ("mmlu", 153, False),
    ],
)
def test_public_sets(source, lessons, tested, public_data):
    course = load(public_data / source)
    exam = {q.fingerprint for one in load_datasets([public_data / source]) for q in one.questions}
    seen = exam & {found for lesson in course.lessons for found in lesson.fingerprints}
    assert len(course.lessons) == lessons
    # MMLU repeats some questions across its splits.
    assert seen == exam & {q.fingerprint for lesson in course.lessons for q in lesson.questions}
    assert (seen == exam) == tested
    assert any("public test set" in note for note in course.notes) == tested


@pytest.mark.parametrize(
    "row",
    [
        {"System": "Heart and vessels", "Question": ASKED, "Answer": GOOD},
        {"question": ASKED, "model_answer": BAD, "physician_answer": GOOD},
        {"question": ASKED, "answer": BAD, "correct_answer": GOOD},
        {"question": ASKED, "answer": "protamine", "messages": [ASK, BETTER]},
        {"context": "A chart", "messages": [ASK, BETTER]},
    ],
)
def test_only_the_answer_that_was_meant_is_taught(row, write_rows):
    course = load(write_rows([row]))
    assert taught(course) == [([], ASKED, GOOD)]
    assert course.notes or "question" in row


@pytest.mark.parametrize("label", [0, 0.0, "No"])
def test_a_completion_marked_bad_in_other_ways_is_left_out(label, write_rows):
    rows = [{"prompt": ASKED, "completion": c, "label": v} for c, v in [(GOOD, 1), (BAD, label)]]
    assert taught(load(write_rows(rows))) == [([], ASKED, GOOD)]


def test_bare_keys_of_any_style_are_not_taught_without_their_options(write_rows):
    rows = [{"question": f"Case {k}?", "foils": "x|y|z", "answer": k} for k in ["b", "(B)", "A,C"]]
    with pytest.raises(InputError, match="options"):
        load(write_rows(rows))


@pytest.mark.parametrize(
    "names",
    [
        ["training.jsonl", "validation.jsonl", "test.jsonl"],
        ["answers.jsonl", "test.jsonl"],
        ["train/renal/a.jsonl", "testing/renal/b.jsonl"],
    ],
)
def test_files_named_as_held_back_are_not_pooled(names, write_rows, tmp_path):
    for name in names:
        write_rows([{"question": ASKED, "answer": name}], f"sets/{name}")
    course = load(tmp_path / "sets")
    assert taught(course) == [([], ASKED, names[0])]
    assert any(names[-1] in note for note in course.notes)


def test_one_column_of_an_exam_still_gives_its_questions_away(write_rows):
    path = write_rows([choice()])
    (lesson,) = load(path, "text", column="question").lessons
    assert lesson.text == ASKED
    assert load_datasets([path])[0].questions[0].fingerprint in lesson.fingerprints


def test_one_column_of_pubmedqa_leaves_its_test_half_out(public_data):
    assert len(load(public_data / "pubmedqa", "text", column="LONG_ANSWER").lessons) == 500
