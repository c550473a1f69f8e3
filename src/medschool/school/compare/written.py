"""The marks of runs' written answers, from what the runs stored."""

from collections.abc import Iterator, Sequence

from medschool.school.compare.matching import Shared
from medschool.school.compare.results import RUN_LETTERS
from medschool.school.exam.measures import Marks
from medschool.school.exam.proofreading.scores import CORRECTION_CAUTION, error_marks, finding_of
from medschool.school.exam.short_answers import SHORT_ANSWER_CAUTION, short_marks
from medschool.school.exam.statements.judgements import JUDGED, Judgements, recorded_judge
from medschool.school.exam.statements.scores import JUDGE_CAUTION
from medschool.school.exam.stored import Run


class Written:
    def __init__(self, runs: Sequence[Run]) -> None:
        self._marks = [dict(_marks_of(run)) for run in runs]
        self.unjudged = self._why_unjudged(runs)
        """Why answers can't be compared on their statements, if so."""

    def marks(self, shared: Shared) -> list[Marks]:
        """Each run's."""
        places = ((item.dataset, item.index) for item in shared.items)
        return [own[place] or {} for own, place in zip(self._marks, places, strict=True)]

    def notes(self, compared: Sequence[Shared]) -> Iterator[str]:
        kinds = {shared.items[0].scored_on for shared in compared}
        if self.unjudged:
            yield self.unjudged
        if "statements" in kinds:
            yield JUDGE_CAUTION
        if unread := sum(not all(self.marks(shared)) for shared in compared):
            yield f"Where the checker could not read an answer, no run's counts ({unread:,})."
        if "errors" in kinds:
            yield CORRECTION_CAUTION
        if "words" in kinds:
            yield SHORT_ANSWER_CAUTION

    def _why_unjudged(self, runs: Sequence[Run]) -> str | None:
        if not all(any(item.scored_on == "statements" for item in run.items) for run in runs):
            return None
        letters = zip(RUN_LETTERS, self._marks, strict=False)
        if behind := [letter for letter, marks in letters if None in marks.values()]:
            return (
                f"Long answers are left out, as those of run {' and '.join(behind)} are not all "
                "scored. Repeat the exam command, which scores them and asks nothing twice."
            )
        judges = (recorded_judge(run.folder.record) for run in runs)
        if len({judge.key for judge in judges if judge}) > 1:
            return (
                "Long answers are left out, as different judges scored them. Repeat each exam "
                "command with the same --entailment and --abbreviations, which asks nothing twice."
            )
        return None


def _marks_of(run: Run) -> Iterator[tuple[tuple[str, int], Marks | None]]:
    stored = (values for _, values in run.folder.rows(JUDGED))
    judgements = Judgements(recorded_judge(run.folder.record), stored)
    for item in run.items:
        if item.open_ended and item.scored_on and item.outcome and (question := run.question(item)):
            row, key = run.row(item.outcome), question.error_key
            marks = (
                error_marks(key, finding_of(question.question, row))
                if key
                else short_marks(row)
                if question.short_answer
                else judgements.marks(question, row)
            )
            yield (item.dataset, item.index), marks
