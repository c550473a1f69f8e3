"""Scripted models whose right figures are known beforehand."""

import asyncio
import math
import re

import pytest
from folders import bank

from medschool.data.question import Question
from medschool.models.protocol import Scores
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.shuffling import shuffled
from medschool.reasoning.steps import StepPrompter
from medschool.reasoning.strategies import direct
from medschool.school.exam.marking import ask
from medschool.school.exam.method import choose_method
from medschool.school.exam.options import Options
from medschool.school.exam.plan import plan_exam
from medschool.school.exam.rows import AnswerRow
from medschool.school.exam.scores import dataset_score, overall_score


class Prefers:
    """Gives 0.4 to the option whose line matches, and 0.1 to each of the others."""

    def __init__(self, pattern):
        self.pattern = pattern

    async def score(self, prompt, continuations):
        lines = re.findall(r"^[A-Z]\. .*", prompt, re.MULTILINE)
        return Scores([math.log(0.4 if re.search(self.pattern, line) else 0.1) for line in lines])


@pytest.fixture
def score(write_rows):
    def score(model, rows, shuffles=0):
        options = Options.model_construct(
            **dict.fromkeys(Options.model_fields) | {"strategy": "direct"}
        )
        method = choose_method(options)
        (part,) = plan_exam([write_rows(rows)], options, method)
        candidate = Candidate(model, StepPrompter(part.prompter(chat=False), method.wording))
        answers = [asyncio.run(ask(direct, candidate, part, n, shuffles)) for n in part.indexes]
        marked = list(zip(part.dataset.questions, answers, strict=True))
        return dataset_score("bank", len(rows), marked), answers

    return score


def test_accuracy_by_subject_and_confidence(score):
    rows = bank(8, subject="Renal") + bank(2, 9, subject="Heart", answer="B")
    result, answers = score(Prefers("Heparin"), rows)
    assert (result.correct, result.questions, result.chance) == (4, 10, 0.25)
    assert [(s.subject, s.correct, s.questions) for s in result.subjects] == [
        ("Renal", 2, 8),
        ("Heart", 2, 2),
    ]
    assert answers[0].logprobs["B"] == math.log(0.4)
    assert result.calibration.ece == pytest.approx(4 / 7 - 0.4)


def test_shuffled_answers_map_back_to_the_files_options(score):
    result, answers = score(Prefers("Heparin"), bank(12), shuffles=2)
    for other in (other for row in answers for other in row.shuffles):
        assert other.order != "ABCD"
        assert (other.choice, other.logprobs["B"]) == ("B", math.log(0.4))
    assert (result.shuffle.changed, result.shuffle.shuffled_accuracy) == (0, 0.25)


def test_shuffling_exposes_a_model_that_always_says_a(score):
    result, answers = score(Prefers(r"^A\."), bank(40, answer="A"), shuffles=3)
    assert all(other.choice == other.order[0] for row in answers for other in row.shuffles)
    assert result.accuracy == 1
    assert result.shuffle.shuffled_accuracy < 0.4
    assert result.shuffle.changed > 0.9


def test_always_giving_the_commonest_key_is_not_called_knowledge(score):
    rows = bank(60, answer="A") + bank(40, 60)
    assert score(Prefers(r"^A\."), rows)[0].verdict == "commonest key"
    assert score(Prefers(r"^A\."), bank(100))[0].verdict == "chance"


def test_pooled_deferral_does_not_mistake_an_easier_dataset_for_skill():
    question = Question("Which?", ("x", "y"), (0,))
    marked = [
        (
            question,
            AnswerRow(
                dataset=name,
                index=n,
                key="A",
                status="answered",
                correct=right,
                confidence=low + n / 100,
            ),
        )
        for name, right, low in [("easy", True, 0.8), ("hard", False, 0.3)]
        for n in range(10)
    ]
    points = overall_score(marked).deferral
    assert len(points) == 10
    assert {point.accuracy for point in points} == {0.5}


def test_the_first_of_equal_options_wins(score):
    assert score(Prefers("Heparin|Insulin"), bank(1))[1][0].choice == "B"


@pytest.mark.parametrize("last", ["None of the above", "All of these", "None", "以上都不是"])
def test_an_option_about_the_others_keeps_its_place(last):
    question = Question("Which?", ("Vitamin A", "Hepatitis B", "Protein C", last), (1,))
    for seed in range(10):
        other, _ = shuffled(question, str(seed))
        assert (other.options[3], other.options[other.answer[0]]) == (last, "Hepatitis B")


def test_options_around_all_of_the_above_are_not_shuffled():
    assert shuffled(Question("Which?", ("x", "y", "All the above", "z"), (2,)), "0") is None


@pytest.mark.parametrize("last", ["Both A and B", "a, c", "A & B only", "Only option b"])
def test_options_that_name_letters_are_not_shuffled(last):
    assert shuffled(Question("Which?", ("x", "y", "z", last), (1,)), "0") is None
