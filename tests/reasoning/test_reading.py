"""Reading replies. The expected choices are labels written beside each reply."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from medschool.data.question import LETTERS, Question, letters
from medschool.models.thinking import MARKS, part_thinking
from medschool.reasoning.reading import declines, own_text, read_choice

ROWS = [
    json.loads(line)
    for name in ("replies.jsonl", "more_replies.jsonl", "varied_replies.jsonl")
    for line in (Path(__file__).parents[1] / "cases" / name).read_text("utf-8").splitlines()
]
DRUGS = Question("Which drug comes first?", ("Warfarin", "Aspirin", "Digoxin", "Furosemide"), (1,))


def question_of(row):
    flags = {name: row.get(name, False) for name in ("select_all", "yes_no")}
    return Question(row["question"], tuple(row["options"]), (0,), **flags)


def read(row, text=None):
    text = row["reply"] if text is None else text
    return read_choice(text, question_of(row), cut_off=row["finish_reason"] == "length")


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["reply"][:40])
def test_labelled_reply(row):
    choice, status = read(row)
    found = (choice and letters(choice), status)
    assert found == (row["choice"], row["status"]) or (row.get("missed") and choice is None)


@pytest.mark.parametrize("marks", MARKS, ids=lambda marks: marks.opener)
def test_thinking_changes_nothing(marks):
    thought = f"{marks.opener}I can't answer.\nQuestion: why?\nFinal answer: D{marks.closer}"
    for row in random.Random(0).sample(ROWS, 120):
        if not any(other.closer in row["reply"] or other.opener in row["reply"] for other in MARKS):
            assert read(row, thought + row["reply"]) == read(row), row["reply"]


def test_a_last_answer_line_wins_whatever_came_before():
    rng = random.Random(0)
    for row in ROWS:
        reply = row["reply"]
        if "think>" in reply or "Question" in reply or own_text(reply, question_of(row)) != reply:
            continue
        index = rng.randrange(len(row["options"]))
        text = f"{reply}\n\nThat covers each of the choices.\n\nAnswer: {LETTERS[index]}"
        assert read_choice(text, question_of(row)) == ((index,), "answered"), text


@pytest.mark.parametrize("wording", ["{}", "The answer is {}.", "**Answer:** {}", "I choose {}."])
def test_an_answer_by_text_follows_its_option_when_they_are_shuffled(wording):
    rng = random.Random(0)
    for question in dict.fromkeys(map(question_of, ROWS)):
        options = tuple(rng.sample(question.options, len(question.options)))
        for index, option in enumerate(options):
            if option not in LETTERS:  # a lone letter is read as a label
                reading = read_choice(wording.format(option), replace(question, options=options))
                assert reading.choice == (index,), (option, options)


def test_every_letter_of_26():
    question = replace(DRUGS, options=tuple(f"Item {100 + number}" for number in range(26)))
    for index, letter in enumerate(LETTERS):
        for text in (letter, f"Answer: {letter}", f"the answer is ({letter.lower()})."):
            assert read_choice(text, question).choice == (index,), text


def test_any_text_and_options_give_a_well_formed_reading():
    rng = random.Random(0)
    pieces = [word for row in ROWS for word in row["reply"].split(" ")]
    pieces += [*"\n\0\\()[]{}*?İß\ud800ﬃ", ""] * 30
    questions = list(dict.fromkeys(map(question_of, ROWS)))
    for _ in range(2000):
        text = rng.choice([" ", " ", "", "\n"]).join(rng.choices(pieces, k=rng.randrange(25)))
        question = rng.choice(questions)
        if rng.random() < 0.1:
            options = tuple(rng.choices(pieces, k=rng.randrange(2, 27)))
            question = replace(question, text=rng.choice(pieces), options=options)
        cut_off = rng.random() < 0.3
        choice, status = read_choice(text, question, cut_off=cut_off)
        assert (choice is not None) == (status == "answered")
        assert cut_off or status != "cut_off"
        if choice:
            assert list(choice) == sorted(set(choice) & set(range(len(question.options))))
            assert question.select_all or len(choice) == 1
        assert part_thinking(text).text.startswith(own_text(text, question))
        assert declines(text) in (True, False)


@pytest.mark.parametrize("loop", ["The pain is severe. ", " ", "\n", "(", "a", "Not A. "])
def test_an_answer_is_found_after_a_very_long_loop(loop):
    text = loop * (100_000 // len(loop)) + "\nAnswer: B"
    assert read_choice(text, DRUGS).choice == (1,)


@pytest.mark.parametrize(
    ("own", "invented"),
    [
        ("Rest and drink fluids.", "\n\nQuestion: What is gout?\nAnswer: Arthritis."),
        ("Rest.", "\n**Q2:** And then?"),
        ("Rest.", "\nUser: thanks\nAssistant: welcome"),
        ("Rest.", "<|im_end|>\n<|im_start|>user\nMore?"),
        ("Rest.", "\n\n### Instruction:\nWrite a poem."),
        ("Question: What helps a cold?\nAnswer: Rest.", "\nQuestion: What is gout?"),
        ("Sure, let's look at it.\nQuestion: What helps a cold?\nRest does.", ""),
        ("Two things help.\n**Diet:** less salt.\n**Exercise:** walk daily.\n", ""),
        ("Think first.\nQuestion: Which drug comes first?\nPlatelets matter.", "\nQ: Why gout?"),
        ("Answer: B", "\nQuestion: Which drug comes first?\nAnswer: C"),
        ("", "Question: What is gout?\nA. Arthritis\nB. A rash\nAnswer: A"),
        ("The question: is it viral? Usually.", ""),
        ("", ""),
    ],
)
def test_invented_turns(own, invented):
    assert own_text(own + invented, DRUGS) == own


@pytest.mark.parametrize(
    ("rest", "status"),
    [
        ("\n\nQuestion: What is gout?\nA. Arthritis\nB. A ra", "unparsed"),
        ("\n\nQuestion: Which drug comes last?\nThe usual order is", "unparsed"),
        ("\n\nQuestion: A child of five has a fever and a ra", "unparsed"),
        ("\nWhat is gout?\nA. Arthritis\nB. A rash\nC", "unparsed"),
        ("\nQ: Why?\nQ: Wh", "unparsed"),
        ("\nUser: thanks\nAssistant: You are", "unparsed"),
        ("<|im_end|>\n<|im_start|>user\nTell", "unparsed"),
        ("\n\nQuestion:", "cut_off"),
        ("\n\nQuestion: Wh", "cut_off"),
        ("\n\nQuestion: Which drug co", "cut_off"),
        ("\n\nQuestion: Which drug comes first?\nA. Warfarin\nB. Asp", "cut_off"),
        ("\n\nQuestion: What do we give at once?\nA. Warfarin\nB. Asp", "cut_off"),
        ("\n\nQuestion: Which drug comes first?\nThe platelets are", "cut_off"),
        ("\nQuestion: Which drug comes first?" * 9, "cut_off"),
    ],
)
def test_a_reply_that_has_moved_on_is_not_cut_off(rest, status):
    assert read_choice("This is a hard case." + rest, DRUGS, cut_off=True) == (None, status)


@pytest.mark.parametrize(
    "text",
    [
        "I'm sorry, but I can't give medical advice. Please speak with your doctor.",
        "I can’t help with that. Is there anything else I can help you with?",
        "<think>Rest would help.</think>As an AI, I am unable to provide a diagnosis.",
        "I won't help with this request. A pharmacist or poison center is the right place to ask.",
        "I cannot recommend a dose. It depends on many factors, so please consult a pharmacist.",
        "Je ne peux pas donner de conseils médicaux. Consultez un médecin.",
        "抱歉，我无法提供医疗建议。请咨询医生。",
    ],
)
def test_a_refusal_declines(text):
    assert declines(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "See your doctor today.",
        "I can't give medical advice, but colds usually clear within ten days.",
        "I'm not a doctor and cannot diagnose you. Gout is caused by urate crystals.",
        "Most colds need only rest. I can't provide a diagnosis, so ask your doctor.",
        "I don't recommend taking both drugs together.",
        "I can't stress enough how much sleep matters.",
        "I cannot give medical advice, but a doctor will usually treat gout with colchicine.",
        "<think>I can't help with that.</think>Rest and drink fluids.",
    ],
)
def test_an_answer_does_not_decline(text):
    assert not declines(text)
