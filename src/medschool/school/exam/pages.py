"""`report.html`, which holds figures only, and `answers.html`, which holds the questions."""

import math
from collections import Counter
from functools import partial
from typing import Any

from medschool.data.question import LETTERS, Question
from medschool.data.standard import BENCHMARKS
from medschool.report import charts
from medschool.report.html import render
from medschool.report.numbers import percent
from medschool.runs.folder import RunFolder
from medschool.school.exam import published
from medschool.school.exam.measures import MEASURES
from medschool.school.exam.paper import Paper
from medschool.school.exam.picturing import Previews
from medschool.school.exam.plan import Part
from medschool.school.exam.proofreading.scores import (
    CORRECTION_CAUTION,
    error_marks,
    finding_of,
    flag_verdict,
)
from medschool.school.exam.results import ExamResult, marked_questions
from medschool.school.exam.rows import AnswerRow, Detail, Rows
from medschool.school.exam.scores import (
    NO_SUBJECT,
    DatasetScore,
    DetailedScore,
    Marked,
    Score,
    overall_score,
)
from medschool.school.exam.short_answers import SHORT_ANSWER_CAUTION, short_marks
from medschool.school.exam.statements.judgements import Judgements
from medschool.school.exam.statements.scores import JUDGE_CAUTION, remarks
from medschool.stats.intervals import wilson

PROMPTS = "first-prompts.json"
SUBJECTS_SHOWN = 60
# More would make the page too slow to open.
REPLY_CHARACTERS = 20_000_000


def write_pages(
    folder: RunFolder, result: ExamResult, paper: Paper, rows: Rows, judgements: Judgements
) -> None:
    parts = paper.parts
    by_name = {part.dataset.name: part for part in parts}
    marked = {name: marked_questions(part, rows) for name, part in by_name.items()}
    overall = result.overall
    shared = {"result": result, "parts": by_name, "record": folder.record}
    folder.write(
        "report.html",
        render(
            __package__,
            "report.html",
            **shared,
            settings=folder.record["settings"],
            overall=overall,
            spec=paper.entrants[0].wanted.spec if paper.entrants[0].local else None,
            scored_by=Counter(row.scored_by or "logprobs" for row in result.answers if row.choice),
            verdict=verdict_sentence(overall),
            favouring=[score for score in result.results if _favours_an_answer(score)],
            calibration_chart=overall.calibration and charts.calibration_chart(overall.calibration),
            deferral_chart=overall.deferral
            and charts.deferral_chart(overall.deferral, overall.chance),
            published_columns=published.COLUMNS,
            published_rows=_published_rows(result, by_name),
            subjects={s.dataset: _subjects(s, marked[s.dataset]) for s in result.results},
            reading_notes=sum(len(part.dataset.notes) for part in parts),
            measures=MEASURES,
            remarks=remarks,
            own_wording=bool(paper.options.wording),
            flag_verdict=flag_verdict,
            judge_caution=JUDGE_CAUTION,
            correction_caution=CORRECTION_CAUTION,
            short_answer_caution=SHORT_ANSWER_CAUTION,
        ),
    )
    folder.write(
        "answers.html",
        render(
            __package__,
            "answers.html",
            **shared,
            marked=marked,
            options_of=_options,
            judgements=judgements,
            finding_of=finding_of,
            error_marks=error_marks,
            short_marks=short_marks,
            previews=Previews(),
            replies_of=partial(_replies, room=REPLY_CHARACTERS // max(1, len(result.answers))),
            prompts=(paper.method.has_fixed_prompt and folder.read_json(PROMPTS)) or {},
        ),
    )


def verdict_sentence(score: DetailedScore) -> str:
    chance, commonest = percent(score.chance), percent(score.commonest_key)
    return {
        None: "",
        "below chance": f"That is below the {chance} that guessing would score.",
        "chance": f"That can't be told apart from guessing, which would score {chance}.",
        "commonest key": (
            f"That is above guessing ({chance}), but not clearly above always giving the commonest "
            f"answer ({commonest})."
        ),
        "above": (
            f"That is above guessing ({chance}) and above always giving the commonest answer "
            f"({commonest})."
        ),
    }[score.verdict]


def _favours_an_answer(score: DatasetScore) -> bool:
    """Some answer is chosen clearly more often than it is the key."""
    return any(
        wilson(count, score.questions)[0] > wilson(score.keyed[letter], score.questions)[1]
        for letter, count in score.chosen.items()
    )


def _subjects(score: DatasetScore, marked: Marked) -> list[tuple[str, Score]]:
    """A label that only one question has says more about that question than this page may."""
    shown = {s.subject: s for s in score.subjects[:SUBJECTS_SHOWN] if s.questions > 1}
    rest = [(q, row) for q, row in marked if (q.subject or NO_SUBJECT) not in shown]
    others = [("Other subjects", overall_score(rest))] if shown and rest else []
    return [*shown.items(), *others]


def _published_rows(result: ExamResult, parts: dict[str, Part]) -> list[dict[str, Any]]:
    """This run's score stands beside others' only on the same questions, all new to the model."""
    own = {
        s.dataset: s
        for s in result.results
        if parts[s.dataset].dataset.standard and s.dataset not in result.seen.indexes
    }
    standards = BENCHMARKS["multimedqa"]
    shown = [standard for standard in standards if standard.name in own] or standards[:3]
    return [
        {
            "title": s.title,
            "size": s.size,
            "own": own.get(s.name),
            "others": published.SCORES[s.name],
        }
        for s in shown
    ]


def _replies(row: AnswerRow, room: int) -> list[tuple[str, Detail]]:
    """As many as there is `room` for. The last ones decide the answer, so those are kept."""
    shown: list[tuple[str, Detail]] = []
    for text, detail in reversed(list(zip(row.replies, row.details, strict=False))):
        room -= len(text) + 200
        if room < 0 and shown:
            break
        shown.append((text, detail))
    return shown[::-1]


def _options(question: Question, row: AnswerRow) -> list[tuple[str, str, float | None]]:
    """Each option, with the share of the probability or votes that answers including it got."""
    best = max(row.logprobs.values()) if row.logprobs else 0.0
    weights = {name: math.exp(value - best) for name, value in (row.logprobs or {}).items()}
    total = sum(weights.values())
    if row.votes and row.confidence:  # replies without a choice count in the total
        weights, total = dict(row.votes), max(row.votes.values()) / row.confidence
    return [
        (
            letter,
            text,
            sum(w for name, w in weights.items() if letter in name) / total
            if total and letter not in row.missing
            else None,
        )
        for letter, text in zip(LETTERS, question.options, strict=False)
    ]
