"""Accuracy on the questions that overlap, against that on the others."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import hypot
from pathlib import Path

from medschool.data.question import Dataset, Question, digest
from medschool.errors import InputError
from medschool.report.numbers import counted
from medschool.school.audit.findings import Figure
from medschool.school.exam.stored import Run, StoredQuestion

FEW = 30
"""With fewer questions in a group, the interval spans some 35 points or more."""


@dataclass(frozen=True)
class Gap:
    overlapping: Figure | None
    clean: Figure | None

    @classmethod
    def of(cls, marks: Iterable[tuple[bool, bool]]) -> "Gap":
        """From whether each question overlaps, and whether it was answered rightly."""
        groups: dict[bool, list[bool]] = {True: [], False: []}
        for overlaps, correct in marks:
            groups[overlaps].append(correct)
        return cls(*(Figure.of_count(sum(group), len(group)) for group in groups.values()))

    @property
    def difference(self) -> Figure | None:
        """Overlapping minus clean, with Newcombe's interval for independent groups."""
        if not ((a := self.overlapping) and (b := self.clean)):
            return None
        value = a.value - b.value
        low = value - hypot(a.value - a.interval[0], b.interval[1] - b.value)
        high = value + hypot(a.interval[1] - a.value, b.value - b.interval[0])
        return Figure(value, (low, high), a.count + b.count, signed=True)

    @property
    def counts(self) -> tuple[int, int]:
        first, second = (group.count if group else 0 for group in (self.overlapping, self.clean))
        return first, second

    @property
    def too_few(self) -> bool:
        return min(self.counts) < FEW

    @property
    def says(self) -> str:
        groups = "{:,} overlapping and {:,} clean".format(*self.counts)
        if not (difference := self.difference):
            return f"There are too few questions to compare: {groups}."
        low, high = difference.interval
        if low > 0:
            said = "It scores higher on questions that overlap. They may also just be easier."
        elif high < 0:
            said = "It scores lower on questions that overlap."
        else:
            said = "The interval includes no difference, which does not show that there is none."
        if self.too_few:
            said += (
                f" With {groups} questions, there are too few and the interval is wide. "
                "About 200 of each would narrow it to 10 points either way."
            )
        return said


@dataclass(frozen=True)
class Marks:
    """An exam's results on DATA's questions, by their indexes."""

    correct: dict[int, bool]
    lacking: int
    """Questions that the exam failed on, or has yet to ask."""
    notes: list[str]


def read_marks(path: Path, datasets: Sequence[Dataset]) -> Marks:
    run = Run(path)
    run.read()
    items = [item for item in run.items if not item.open_ended]
    by_origin = {item.origin: item for item in items}
    by_content: dict[bytes | None, list[int]] = {}
    for number, item in enumerate(items):
        by_content.setdefault(item.content, []).append(number)
    matched, index = {}, 0
    for dataset in datasets:
        hashed = digest(dataset.questions)
        for row, question in enumerate(dataset.questions):
            if same := by_origin.get((hashed, row)):
                matched[index] = same
            elif copies := by_content.get(_content(question)):
                matched[index] = items[copies.pop(0)]
            index += 1
    if not matched:
        raise InputError(
            f"{path} has none of DATA's multiple-choice questions, so it has no accuracy on them. "
            "Give --run an exam on the same DATA."
        )
    outcomes = {index: item.outcome for index, item in matched.items() if item.outcome}
    unanswered = sum(not outcome.answered for outcome in outcomes.values())
    notes = []
    if len(matched) < index:
        notes.append(
            f"Accuracy is on the {len(matched):,} of {index:,} questions that the exam marks."
        )
    if unanswered:
        notes.append(
            f"{counted(unanswered, 'reply', 'replies')} gave no answer, which counts as wrong."
        )
    correct = {index: outcome.correct for index, outcome in outcomes.items()}
    return Marks(correct, len(matched) - len(outcomes), notes)


def _content(q: Question) -> bytes:
    shown = {"question": q.text, "context": q.context, "messages": q.messages, "options": q.options}
    return StoredQuestion.model_validate({"dataset": "", "index": 0, "key": q.key, **shown}).content
