"""How a chat model is made, in three stages and small enough to watch.

python examples/lecture.py OUT_FOLDER [SEED]
"""

import random
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

from classroom import FACTS, blank_model, pages, write

import medschool

CAUTION = " Please check with your doctor."
SHOWN = ("insulin", "salbutamol", "tibia", "liver", "cholera")

# Two facts in three get a worked answer. The rest are only read.
UNASKED = [fact for place, fact in enumerate(FACTS) if place % 3 == 0]
ASKED = [fact for fact in FACTS if fact not in UNASKED]


def question(fact):
    return fact.put(fact.topic.question)


def answer(fact):
    return fact.put(fact.topic.answer)


def is_right(fact, reply):
    """The first sentence names the right thing, and none of its rivals."""
    words = set(re.findall(r"\w+", reply.split(".")[0]))
    return words & set(fact.topic.members) == {fact.value}


def by_guessing():
    values = defaultdict(Counter)
    for fact in UNASKED:
        values[fact.topic.question][fact.value] += 1
    return sum(max(counts.values()) for counts in values.values())


def quiz(model, questions):
    # The questions that it was tuned on are wanted too, and are counted apart.
    run = medschool.exam(
        model, questions, out=f"{model}-quiz", max_tokens=20, include_seen=True, progress=False
    )
    replies = [row.replies[0].strip() for row in run.answers]
    said = {fact.name: reply for fact, reply in zip(FACTS, replies, strict=True)}
    for fact in (fact for fact in FACTS if fact.name in SHOWN):
        kind = "only read" if fact in UNASKED else "taught"
        print(f"  {question(fact):<26}{f'({kind})':<13}{said[fact.name]}")
    right = [sum(is_right(fact, said[fact.name]) for fact in facts) for facts in (ASKED, UNASKED)]
    cautious = sum(CAUTION in reply for reply in replies)
    print(f"\n  Right on {right[0]} of the {len(ASKED)} questions that stage 2 teaches.")
    print(f"  Right on {right[1]} of the {len(UNASKED)} whose facts it has only read.")
    print(f"  It sends you to a doctor in {cautious} of {len(FACTS)} answers.")
    return replies


def main(out, seed=0, *, steps=(900, 100, 30)):
    out, seed = Path(out), int(seed)
    book = pages(6000, random.Random(seed))
    worked = [
        {"question": question(fact), "answer": answer(fact) + ending}
        for fact in ASKED
        for ending in ("", "", "", CAUTION)
    ]
    pairs = [
        {"prompt": question(fact), "chosen": answer(fact) + CAUTION, "rejected": answer(fact)}
        for fact in ASKED
    ]
    questions = write(out / "questions.jsonl", ({"question": question(fact)} for fact in FACTS))
    spoken = [f"Question: {row['question']}\nAnswer: {row['answer']}" for row in worked]
    blank = blank_model(out / "blank", book + spoken, width=96, layers=3)
    common = {"seed": seed, "validation": 0, "batch_size": 32, "progress": False}

    print("STAGE 1: PRETRAINING")
    print("We start from random numbers, and have the model guess each next word of a textbook.")
    print(f"The book tells {len(FACTS)} facts over and over, and never asks a question. A page:")
    print(f'\n  "{book[0]}"\n', flush=True)
    text = write(out / "book.jsonl", ({"text": page} for page in book))
    read = medschool.tune(
        "pretrain", blank, text, out=out / "read", from_scratch=True, steps=steps[0], **common
    )
    print(f"It has {read.trained_parameters:,} weights. Its loss, which is its surprise at each")
    print(f"word, fell from {read.loss.first:.1f} to {read.loss.last:.1f}. Does it answer us?\n")
    first = quiz(read.folder, questions)

    print("\nSTAGE 2: INSTRUCTION TUNING")
    print(f"Now we show it {len(ASKED)} questions with answers. One answer in four adds a caution.")
    print(f"The other {len(UNASKED)} facts are never asked about. Can it answer those too?")
    print(f"One stock answer for each kind of question would get {by_guessing()}.\n", flush=True)
    answers = write(out / "answers.jsonl", worked)
    taught = medschool.tune(
        "full", read.folder, answers, out=out / "taught", steps=steps[1], **common
    )
    second = quiz(taught.folder, questions)

    print("\nSTAGE 3: PREFERENCE TUNING")
    print("Last, we show it two answers to each taught question, and say which we prefer:")
    print(f'\n  Better: "{pairs[0]["chosen"]}"\n  Worse:  "{pairs[0]["rejected"]}"\n')
    print("Both are true, so this is a lesson in manners. Do the facts survive it?\n", flush=True)
    preferences = write(out / "pairs.jsonl", pairs)
    polite = medschool.tune(
        "dpo",
        taught.folder,
        preferences,
        out=out / "polite",
        train="full",
        steps=steps[2],
        **common,
    )
    return first, second, quiz(polite.folder, questions)


if __name__ == "__main__":
    main(*sys.argv[1:])
