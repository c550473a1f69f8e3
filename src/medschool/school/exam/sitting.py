"""One call's work on a run folder: ask what is not yet stored, score it, write the pages."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from medschool.errors import MedschoolError
from medschool.runs.folder import RunFolder
from medschool.runs.progress import Reporter
from medschool.school.exam.asking import Asking
from medschool.school.exam.cautions import cautions
from medschool.school.exam.invocation import check_served
from medschool.school.exam.libraries import library_use
from medschool.school.exam.pages import write_pages
from medschool.school.exam.paper import Paper
from medschool.school.exam.picturing import by_picture
from medschool.school.exam.proofreading.scores import error_detection
from medschool.school.exam.results import ExamResult, marked_questions, why_incomplete
from medschool.school.exam.rows import FAILURES, QUESTIONS, latest_rows
from medschool.school.exam.scores import dataset_score, overall_score
from medschool.school.exam.short_answers import short_answers
from medschool.school.exam.statements.judgements import Judgements
from medschool.school.exam.statements.scores import not_scored
from medschool.school.exam.writing import long_answers, reply_figures

if TYPE_CHECKING:
    from medschool.school.exam.statements.judging import Judging


class Sitting:
    def __init__(
        self, paper: Paper, folder: RunFolder, reporter: Reporter, judging: "Judging | None"
    ) -> None:
        self._paper, self._folder, self._reporter = paper, folder, reporter
        self.rows = latest_rows(folder.rows)
        folder.rows.clear()  # replies make them large
        self._asking = Asking(paper, folder, self.rows, reporter)
        self._judging = judging
        if judging:
            judging.recall(folder)

    def ask_missing(self, started: float) -> None:
        paper = self._paper
        check_served(self._folder, paper.entrants, begun=bool(self.rows))
        if paper.seen.questions:
            self._folder.record["seen"] = paper.seen.to_dict()
            self._folder.save_record()
        if not (self._folder.path / QUESTIONS).exists():
            self._folder.write(QUESTIONS, self._questions())
        done = {place for place, row in self.rows.items() if row.status not in FAILURES}
        missing = [
            (p, i) for p in paper.parts for i in p.indexes if (p.dataset.name, i) not in done
        ]
        if missing:
            self._asking.run(missing, started)
        else:
            self._reporter.say(f"All {paper.planned:,} answers are already in {self._folder.path}.")
        if self._judging:
            marked = [pair for part in paper.parts for pair in marked_questions(part, self.rows)]
            self._judging.judge_missing(self._folder, marked)

    @property
    def _judgements(self) -> Judgements:
        return self._judging.judgements if self._judging else Judgements(None)

    def _questions(self) -> Iterator[str]:
        """So that a run can be compared or rated without the files that it was read from."""
        for part in self._paper.parts:
            for index, question in zip(part.indexes, part.questions, strict=True):
                row = {
                    "dataset": part.dataset.name,
                    "index": index,
                    "fingerprint": question.fingerprint,
                    "question": question.text,
                    "context": question.context,
                    "messages": [message._asdict() for message in question.messages],
                    "options": question.options,
                    "key": question.key,
                    "references": question.references,
                    "must_have": question.must_have,
                    "nice_to_have": question.nice_to_have,
                    **({"error_key": question.error_key} if question.error_key else {}),
                }
                if question.picture_files:
                    row["pictures"] = [file.digest for file in question.picture_files]
                if question.short_answer:
                    row["short_answer"] = True
                yield json.dumps(row) + "\n"

    def _result(self) -> ExamResult:
        paper = self._paper
        begun = [(p, pairs) for p in paper.parts if (pairs := marked_questions(p, self.rows))]
        scored = [(part, pairs) for part, pairs in begun if not part.dataset.open_ended]
        answers = [row for _, pairs in begun for _, row in pairs]
        written = [
            long_answers(part, pairs, self._judgements)
            for part, pairs in begun
            if part.dataset.questions[0].wants_prose
        ]
        judged = [dataset.statements for dataset in written if dataset.statements]
        unjudged = sum(found.unjudged for found in judged)
        incomplete = why_incomplete(paper.planned, answers)
        notes = [*self._folder.record.get("server_notes", []), *cautions(paper, answers)]
        if unjudged and self._judging and self._judging.has_model:
            waiting = f"{unjudged:,} long answers are not judged yet. Run it again to continue."
            incomplete = incomplete or waiting
        elif unjudged:
            notes.append(not_scored(unjudged))
        return ExamResult(
            model=paper.name,
            strategy=paper.method.name,
            results=[dataset_score(p.dataset.name, len(p.indexes), pairs) for p, pairs in scored],
            overall=overall_score([pair for _, pairs in scored for pair in pairs]),
            long_answers=written,
            judge=self._judgements.judge if any(any(f.scores.values()) for f in judged) else None,
            error_detection=[
                error_detection(part.dataset.name, len(part.indexes), pairs)
                for part, pairs in begun
                if part.dataset.seeks_errors
            ],
            short_answers=[
                short_answers(part.dataset.name, len(part.indexes), pairs)
                for part, pairs in begun
                if part.dataset.short_answers
            ],
            pictures={p.dataset.name: by_picture(m) for p, m in begun if p.dataset.has_pictures},
            library=None if paper.library is None else library_use(paper.library, answers),
            replies=reply_figures(answers),
            incomplete=incomplete,
            seen=paper.seen,
            reading_notes=paper.notes,
            cautions=notes,
            folder=self._folder.path,
            tokens=self._asking.tokens,
            seconds=self._asking.seconds,
            answers=answers,
        )

    def finish(self) -> ExamResult:
        result = self._result()
        for note in result.cautions:
            self._reporter.say(f"Note: {note}")
        try:
            write_pages(self._folder, result, self._paper, self.rows, self._judgements)
        except MedschoolError as error:
            error.result = result
            raise
        return result
