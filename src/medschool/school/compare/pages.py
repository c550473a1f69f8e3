"""`report.html`, which holds figures only, and `answers.html`, with the flipped questions."""

import math
from collections.abc import Sequence
from typing import Any

from medschool.data.question import LETTERS, Question
from medschool.data.standard import BENCHMARKS, Standard, recognise
from medschool.report import charts
from medschool.report.html import render
from medschool.runs.folder import write_whole
from medschool.school.compare.matching import Matching, Shared
from medschool.school.compare.results import Comparison
from medschool.school.compare.scores import by_dataset
from medschool.school.compare.written import Written
from medschool.school.exam import published
from medschool.school.exam.measures import MEASURES, Marks
from medschool.school.exam.stored import Run, StoredQuestion, unspaced

PAGES = ("report.html", "answers.html")
# These keep answers.html to a few megabytes, however large the runs.
QUESTIONS_SHOWN, REPLIES_SHOWN, CHARACTERS_SHOWN = 500, 2000, 1500
_PUBLISHED = "Med-PaLM 2, ensemble refinement"


def write_pages(
    result: Comparison, runs: Sequence[Run], matching: Matching, written: Written
) -> None:
    flipped = [q for q in matching.compared if len({o.correct for o in q.outcomes}) > 1]
    differing = [q for q in matching.written if _differ(written.marks(q))]
    shown, answers = (_evenly_spread(some, len(runs)) for some in (flipped, differing))
    costs = [
        charts.CostPoint(run.letter, run.tokens.total, run.accuracy, run.interval)
        for run in result.runs
        if run.tokens
    ]
    widest = max((abs(limit) for pair in result.pairs for limit in pair.interval), default=0)
    step = 1 if widest < 0.1 else 5
    values = {
        "result": result,
        "flipped": len(flipped),
        "reach": math.ceil(100 * widest / step) * step,
        "cost_chart": charts.cost_chart(costs) if len(costs) > 1 else None,
        "published": {} if any(r.seen for r in result.runs) else _published(runs[0], matching),
        "published_source": dict(published.COLUMNS)[_PUBLISHED],
        "count": len(shown),
        "measures": MEASURES,
        "differing": len(differing),
        "written": [_written_question(shared, runs, written) for shared in answers],
        "questions": (_flipped_question(shared, runs) for shared in shown),
        "letters": LETTERS,
        "shorten": _shorten,
    }
    for page in PAGES:
        write_whole(result.folder / page, render(__package__, page, **values))


def _evenly_spread(questions: Sequence[Shared], runs: int) -> list[Shared]:
    count = min(len(questions), QUESTIONS_SHOWN, REPLIES_SHOWN // runs)
    return [questions[number * len(questions) // count] for number in range(count)]


def _differ(marks: Sequence[Marks]) -> bool:
    return all(marks) and any(own != marks[0] for own in marks)


def _written_question(shared: Shared, runs: Sequence[Run], written: Written) -> dict[str, Any]:
    question = runs[0].question(shared.items[0])
    rows = (run.row(outcome) for run, outcome in zip(runs, shared.outcomes, strict=True))
    return {
        "item": shared.items[0],
        "text": _shorten(question.question if question else "", 4000),
        "error_key": question and question.error_key,
        "keys": question.references if question and question.short_answer else [],
        "answers": [_shorten(row.answer or "") for row in rows],
        "marks": written.marks(shared),
    }


def _published(run: Run, matching: Matching) -> dict[str, float]:
    """Med-PaLM 2's score, only where the compared questions are the whole of its test split."""
    column = [name for name, _ in published.COLUMNS].index(_PUBLISHED)
    groups = by_dataset(matching.compared)
    return {
        standard.name: published.SCORES[standard.name][column] / 100
        for standard in BENCHMARKS["multimedqa"]
        if len(group := groups.get(standard.name, [])) == standard.size
        and _is_standard(run, group, standard)
    }


def _is_standard(run: Run, group: Sequence[Shared], standard: Standard) -> bool:
    """The name is not enough, as anyone's file may be called medqa.jsonl."""
    sources = run.folder.record.get("sources")
    source = sources.get(standard.name) if isinstance(sources, dict) else None
    if str(source).startswith(f"{standard.repository}@"):
        return True
    stored = filter(None, (run.question(shared.items[0]) for shared in group))
    questions = [
        Question(
            q.question,
            tuple(q.options),
            tuple(number for number, letter in enumerate(LETTERS) if letter in q.key),
            q.context or "",
            tuple(q.messages),
        )
        for q in stored
    ]
    return recognise(questions) == standard


def _flipped_question(shared: Shared, runs: Sequence[Run]) -> dict[str, Any]:
    items = shared.items
    copies = {
        item.origin: run.question(item)
        for run, item in zip(runs, items, strict=True)
        if item.content
    }
    # An older run can only have been paired through another on its very dataset.
    question = copies.get(items[0].origin)
    rows = [run.row(outcome) for run, outcome in zip(runs, shared.outcomes, strict=True)]
    answers = [
        {
            "row": row,
            "correct": outcome.correct,
            "choice": _in_letters_of(question, copies.get(item.origin), row.choice or ""),
        }
        for row, item, outcome in zip(rows, items, shared.outcomes, strict=True)
    ]
    return {"first": rows[0], "question": question, "answers": answers}


def _in_letters_of(shown: StoredQuestion | None, own: StoredQuestion | None, choice: str) -> str:
    """A run's bank may have the options in another order than the page shows."""
    if not shown or not own or shown.options == own.options:
        return choice
    chosen = {
        unspaced(text)
        for letter, text in zip(LETTERS, own.options, strict=False)
        if letter in choice
    }
    return "".join(
        letter
        for letter, text in zip(LETTERS, shown.options, strict=False)
        if unspaced(text) in chosen
    )


def _shorten(text: str, longest: int = CHARACTERS_SHOWN) -> str:
    """Keeps both ends, as a reply's answer and a case's question come last."""
    left_out = len(text) - longest
    if left_out < 100:
        return text
    half = longest // 2
    return f"{text[:half]}\n[… {left_out:,} characters left out …]\n{text[-half:]}"
