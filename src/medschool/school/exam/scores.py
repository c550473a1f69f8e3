"""The figures that a set of answered questions gives."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal, get_args

from medschool.data.question import LETTERS, Question
from medschool.school.exam.rows import FAILURES, AnswerRow, Status
from medschool.stats.confidence import Calibration, Deferral, calibration, deferral, ranks_within
from medschool.stats.intervals import wilson

NO_SUBJECT = "(none given)"
Marked = Sequence[tuple[Question, AnswerRow]]
Verdict = Literal["below chance", "chance", "commonest key", "above"]


@dataclass(frozen=True)
class Score:
    questions: int
    """All that were asked. One without an answer counts as wrong."""
    correct: int
    accuracy: float
    interval: tuple[float, float]
    """Wilson, 95%."""
    chance: float
    """What uniform guessing would score."""


@dataclass(frozen=True)
class SubjectScore(Score):
    subject: str


@dataclass(frozen=True)
class ShuffleCheck:
    questions: int
    """Those whose options could be reordered. The figures below are on these."""
    accuracy: float
    shuffled_accuracy: float
    """The mean over all shuffles."""
    changed: float
    """The share of questions where some shuffle changed the chosen option."""
    changed_interval: tuple[float, float]


@dataclass(frozen=True)
class TeamScore:
    members: dict[str, Score]
    best_member: str
    """Picked on these same questions, so its score flatters it a little."""
    vote: Score
    """The members' commonest choice, and of equals the first member's."""
    selector: Score
    ceiling: Score
    """Some member was right."""


@dataclass(frozen=True)
class DetailedScore(Score):
    commonest_key: float
    """What always giving each dataset's commonest key would score."""
    verdict: Verdict | None
    """The highest of those two baselines that the interval clears, or fails to. None if any
    question failed, or there is none."""
    statuses: dict[str, int] = field(repr=False)
    calibration: Calibration | None = field(repr=False)
    deferral: tuple[Deferral, ...] = field(repr=False)
    team: TeamScore | None = field(repr=False)


@dataclass(frozen=True)
class DatasetScore(DetailedScore):
    dataset: str
    planned: int
    """More than `questions` if the run stopped early."""
    subjects: tuple[SubjectScore, ...] = field(repr=False)
    chosen: dict[str, int] = field(repr=False)
    """How often each letter was chosen, and in `keyed`, how often it was right."""
    keyed: dict[str, int] = field(repr=False)
    shuffle: ShuffleCheck | None = field(repr=False)


def plain_score(marked: Marked) -> Score:
    return Score(**_basics(marked))


def overall_score(marked: Marked) -> DetailedScore:
    return DetailedScore(**_details(marked))


def dataset_score(name: str, planned: int, marked: Marked) -> DatasetScore:
    by_subject = defaultdict(list)
    for question, row in marked:
        by_subject[question.subject].append((question, row))
    subjects = [
        SubjectScore(**_basics(group), subject=subject or NO_SUBJECT)
        for subject, group in by_subject.items()
        if set(by_subject) != {None}
    ]
    letters = LETTERS[: max((len(question.options) for question, _ in marked), default=0)]
    chosen = Counter(letter for _, row in marked for letter in row.choice or "")
    keyed = Counter(letter for _, row in marked for letter in row.key)
    return DatasetScore(
        **_details(marked),
        dataset=name,
        planned=planned,
        subjects=tuple(sorted(subjects, key=lambda score: (-score.questions, score.subject))),
        chosen={letter: chosen[letter] for letter in letters},
        keyed={letter: keyed[letter] for letter in letters},
        shuffle=_shuffle_check([row for _, row in marked if row.shuffles]),
    )


def _basics(
    marked: Marked, right: Callable[[AnswerRow], object] = lambda row: row.correct
) -> dict[str, Any]:
    correct = sum(bool(right(row)) for _, row in marked)
    return {
        "questions": len(marked),
        "correct": correct,
        "accuracy": correct / len(marked) if marked else math.nan,
        "interval": wilson(correct, len(marked)),
        "chance": fmean(question.chance for question, _ in marked) if marked else 0.0,
    }


def _details(marked: Marked) -> dict[str, Any]:
    basics = _basics(marked)
    keys: dict[str, Counter[str]] = defaultdict(Counter)
    for _, row in marked:
        keys[row.dataset][row.key] += 1
    commonest = sum(max(counts.values()) for counts in keys.values()) / max(len(marked), 1)
    statuses = Counter(row.status for _, row in marked)
    whole = marked and not any(statuses[status] for status in FAILURES)
    sure = [(row, row.confidence) for _, row in marked if row.confidence is not None]
    confidences = [confidence for _, confidence in sure]
    correct, datasets = [bool(row.correct) for row, _ in sure], [row.dataset for row, _ in sure]
    return basics | {
        "commonest_key": commonest,
        "verdict": _verdict(basics["interval"], basics["chance"], commonest) if whole else None,
        "statuses": {status: statuses[status] for status in get_args(Status)},
        "calibration": calibration(confidences, correct),
        # Deferring across datasets would keep the one with the fewest options, and look like skill.
        "deferral": deferral(ranks_within(datasets, confidences), correct),
        "team": _team(marked),
    }


def _team(marked: Marked) -> TeamScore | None:
    names = dict.fromkeys(name for _, row in marked for name in row.members or ())
    if not names:
        return None

    def choices(row: AnswerRow) -> dict[str, str]:
        return {name: own.choice for name, own in (row.members or {}).items() if own.choice}

    def score(chosen: Callable[[AnswerRow], Collection[str | None]]) -> Score:
        return Score(**_basics(marked, lambda row: row.key in chosen(row)))

    def alone(name: str) -> Score:
        return score(lambda row: [choices(row).get(name)])

    members = {name: alone(name) for name in names}
    return TeamScore(
        members=members,
        best_member=max(members, key=lambda name: members[name].correct),
        vote=score(lambda row: dict(Counter(choices(row).values()).most_common(1))),
        selector=plain_score(marked),
        ceiling=score(lambda row: choices(row).values()),
    )


def _verdict(interval: tuple[float, float], chance: float, commonest: float) -> Verdict:
    low, high = interval
    if high < chance:
        return "below chance"
    if low <= chance:
        return "chance"
    # A third of MedMCQA's keys are A, so a model that always says A is "above chance".
    return "commonest key" if low <= commonest else "above"


def _shuffle_check(rows: Sequence[AnswerRow]) -> ShuffleCheck | None:
    if not rows:
        return None
    changed = sum(any(other.choice != row.choice for other in row.shuffles) for row in rows)
    return ShuffleCheck(
        questions=len(rows),
        accuracy=fmean(bool(row.correct) for row in rows),
        shuffled_accuracy=fmean(fmean(other.correct for other in row.shuffles) for row in rows),
        changed=changed / len(rows),
        changed_interval=wilson(changed, len(rows)),
    )
