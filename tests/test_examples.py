"""The teaching examples run at a toy size, and their data and marking are fair."""

import asyncio
import json
import re
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
import sympy
from transformers import AutoTokenizer

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return import_module


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def solved(equation):
    left, right = map(sympy.sympify, equation.split("="))
    (root,) = sympy.solveset(left - right)
    return str(root)


def parts(equation):
    """Its signed terms and its right side, in any order."""
    return tuple(sorted(re.findall(r"[-+=] -?\d+", equation)))


def test_equations_are_solved_rightly_and_tests_are_new(example, tmp_path):
    example("equations").prepare(tmp_path, seed=3, steps=100, tested=30)
    taught = dict(row["text"].split("\n\n") for row in rows_of(tmp_path / "equations.jsonl"))
    assert all(solved(equation) == taught[equation] for equation in list(taught)[:30])
    known = set(map(parts, taught))
    assert {len(equation) - 1 for equation in known} == {2, 3, 4}
    tokens = {part for equation in known for part in equation}
    for name, lengths in {"2-4 terms": {2, 3, 4}, "5 terms": {5}, "6 terms": {6}}.items():
        rows = rows_of(tmp_path / f"{name}.jsonl")
        asked = [parts(row["question"]) for row in rows]
        assert [row["answer"] for row in rows] == [solved(row["question"]) for row in rows]
        assert {len(equation) - 1 for equation in asked} == lengths
        assert known.isdisjoint(asked)
        assert all(tokens.issuperset(equation) for equation in asked)


@pytest.mark.parametrize(
    ("reply", "choice"), [("\n\n-2", (0,)), ("2", (1,)), ("22", None), ("2 + 1", None), ("", None)]
)
def test_only_the_exact_number_is_an_answer(example, reply, choice):
    async def write(text, **sampling):
        assert text == "x + 3 = 1"
        return reply

    question = SimpleNamespace(text="x + 3 = 1", options=("-2", "2"))
    answer = asyncio.run(example("equations").solve(SimpleNamespace(write=write), question))
    assert (answer and answer.choice) == choice


def test_both_arms_get_as_many_equations(example, tmp_path):
    models, comparisons = example("equations").experiment(tmp_path, 0, steps=4, tested=5)
    drawn = [[round(data.epochs * data.examples) for data in model.data] for model in models]
    assert drawn == [[4 * 48], [4 * 48, 4 * 8]]
    assert [(each.complete, each.questions) for each in comparisons.values()] == [(True, 5)] * 3


def test_lecture_never_teaches_the_questions_it_calls_only_read(example, tmp_path, capsys):
    lecture = example("lecture")
    lecture.main(tmp_path, steps=(3, 2, 2))
    assert capsys.readouterr().out.count("of the 30 whose facts it has only read") == 3

    book = " ".join(row["text"] for row in rows_of(tmp_path / "book.jsonl"))
    tuned_on = (tmp_path / "answers.jsonl").read_text() + (tmp_path / "pairs.jsonl").read_text()
    only_read = {fact.name for fact in lecture.UNASKED}
    assert "?" not in book
    assert only_read <= set(re.findall(r"\w+", book))
    assert only_read.isdisjoint(re.findall(r"\w+", tuned_on))

    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "polite")
    for row in rows_of(tmp_path / "questions.jsonl"):
        text = f"Question: {row['question']}\nAnswer:"
        assert tokenizer.decode(tokenizer.encode(text)) == text


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        ("It treats asthma. Please check with your doctor.", True),
        ("It treats pain.", False),
        ("It treats asthma pain diabetes.", False),
        ("It is in the leg. It treats asthma.", False),
    ],
)
def test_lecture_gives_no_mark_for_rambling(example, reply, right):
    lecture = example("lecture")
    (fact,) = (fact for fact in lecture.FACTS if fact.name == "salbutamol")
    assert lecture.is_right(fact, reply) is right
