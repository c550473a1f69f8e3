"""The worked examples that ship with medschool."""

from dataclasses import replace

from medschool.data.bank import read_bank
from medschool.data.question import Dataset, Question
from medschool.data.standard import BUNDLED


def worked_examples(dataset: Dataset) -> tuple[Question, ...]:
    """Those that are of the same kind as the dataset's questions."""
    yes_no = dataset.questions[0].yes_no
    kind = "long" if dataset.open_ended else "yes-no" if yes_no else "choice"
    bank = read_bank(BUNDLED / "worked" / f"{kind}.jsonl")
    return tuple(replace(question, yes_no=yes_no) for question in bank.questions)
