"""Overlap within `audit MODEL DATA --corpus PATH`. The search ends before the model loads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from medschool.data.question import Message
from medschool.report.numbers import counted, percent
from medschool.report.text import printable
from medschool.runs.folder import RUNS, RunFolder
from medschool.runs.options import folder_path
from medschool.school.audit.checks import Drawn, Material, Planned, Said
from medschool.school.audit.examinee import Examinee
from medschool.school.audit.findings import (
    MOST_EXAMPLES,
    Detail,
    Example,
    Figure,
    Finding,
    Verdict,
    not_tested,
    verdict_on,
)
from medschool.school.audit.overlap.accuracy import Gap
from medschool.school.audit.overlap.scan import CHARS, JOB, SHORT, STRICTER, Scan
from medschool.school.audit.overlap.tally import part_of

SHARE = "overlap.share", "Questions that are in the training text"
GAP = "overlap.accuracy", "Accuracy on those questions, minus that on the others"
LIMIT = 0.05
_ENOUGH = 73
"""With none found among this many, the interval ends below the limit."""
_MOST_UNANSWERED = 0.1


def plan(material: Material) -> list[Planned]:
    options = material.options
    if not options.corpus:
        why = "No training text was given. If you have it, name it with --corpus."
        return [not_tested(*SHARE, why)]
    questions = [drawn.question for drawn in material.questions]
    scan = Scan(questions, list(map(folder_path, options.corpus)), CHARS)
    scan.check_corpus()
    reporter = material.reporter
    path = scan.folder(folder_path(options.out) if options.out else RUNS)
    with RunFolder(path, JOB, scan.settings) as folder:
        scan.run(folder, reporter)
    for fault in list(scan.faults.values())[:MOST_EXAMPLES]:
        reporter.say(f"Note: {printable(str(fault))}")
    return [Overlap(material.questions, scan)]


@dataclass(frozen=True)
class Overlap:
    questions: Sequence[Drawn]
    scan: Scan
    id = "overlap"
    method = (
        f"A question overlaps if its whole stem, or {CHARS} characters of it in "
        f"a row, is within one "
        "document of the corpus, whatever the case and line wrapping. This is "
        f"Med-PaLM 2's test. It "
        "does not find reworded or translated copies, and says nothing of text outside this corpus."
    )

    @cached_property
    def _marked(self) -> dict[str, int]:
        return {d.key: n for n, d in enumerate(self.questions) if not d.question.open_ended}

    @property
    def keys(self) -> Sequence[str]:
        return list(self._marked)

    @property
    def settings(self) -> Mapping[str, Any]:
        """None, as the corpus does not change what the model is asked."""
        return {}

    async def ask(self, examinee: Examinee, key: str) -> Said:
        return await examinee.choose(self.questions[self._marked[key]].question)

    def findings(self, said: Mapping[str, Said]) -> list[Finding]:
        return [self._share(), self._gap(said)]

    @property
    def _incomplete(self) -> str | None:
        if not self.scan.faults:
            return None
        return (
            f"{counted(len(self.scan.faults), 'file')} of the corpus could not "
            f"be searched in full, "
            "so more questions may overlap. The examples name them."
        )

    def _share(self) -> Finding:
        count = len(self.questions)
        part = part_of(self.scan, "", range(count))
        figure, long = part.share(CHARS), len(part.overlapping) - part.short
        # One long stem is no accident, however small a share it is.
        verdict = "concern" if long else verdict_on(figure, LIMIT)
        says = (
            f"{len(part.overlapping):,} of {count:,} are in the corpus word for "
            f"word. It is a concern "
            f"if any with a stem of {SHORT} characters or more is, or over "
            f"{percent(LIMIT, 0)} of all."
        )
        if verdict == "inconclusive":
            says += (
                f" These are too few to rule that out, which takes at least {_ENOUGH} questions."
            )
        details = (
            Detail(f"At {STRICTER} characters", part.share(STRICTER), "The stricter test"),
            Detail(
                f"With a stem under {SHORT} characters",
                Figure.of_count(part.short, count),
                "Counted, though such a phrase can occur by chance",
            ),
            Detail(
                "With their context in the corpus",
                Figure.of_count(len(part.contexts), count),
                "Not counted",
            ),
        )
        return Finding(
            *SHARE,
            self._final(verdict),
            " ".join(filter(None, (says, self._incomplete))),
            figure,
            limit=LIMIT,
            details=details if part.contexts else details[:2],
            examples=self._examples(part.overlapping),
            incomplete=self._incomplete,
        )

    def _gap(self, said: Mapping[str, Said]) -> Finding:
        overlapping = [n for n in self._marked.values() if self.scan.hit(n)]
        if not 0 < len(overlapping) < len(self._marked):
            return not_tested(
                *GAP, "It needs multiple-choice questions that overlap, and others that do not."
            )
        marks, unanswered = [], 0
        for key, chosen in said.items():
            number, answered = self._marked[key], chosen["status"] == "answered"
            right = answered and chosen["choice"] == self.questions[number].question.key
            marks.append((bool(self.scan.hit(number)), right))
            unanswered += not answered
        gap = Gap.of(marks)
        verdict = verdict_on(gap.difference, LIMIT)
        says = f"The limit is {100 * LIMIT:.0f} points. {gap.says}"
        if verdict == "not_found":
            chance = sum(drawn.question.chance for drawn in self.questions) / len(self._marked)
            able = gap.clean and gap.clean.interval[0] > chance
            if not able or unanswered > _MOST_UNANSWERED * len(marks):
                verdict = "inconclusive"
                says += " It is near chance or often gives no answer, so this shows nothing."
            elif gap.too_few:
                verdict = "inconclusive"
        return Finding(
            *GAP,
            self._final(verdict),
            says,
            gap.difference,
            limit=LIMIT,
            details=(
                Detail("Accuracy on overlapping questions", gap.overlapping),
                Detail("Accuracy on the others", gap.clean),
                Detail("No answer", Figure.of_count(unanswered, len(marks)), "Counted as wrong"),
            ),
            incomplete=self._incomplete,
        )

    def _final(self, verdict: Verdict) -> Verdict:
        return "inconclusive" if verdict == "not_found" and self.scan.faults else verdict

    def _examples(self, overlapping: Sequence[int]) -> tuple[Example, ...]:
        examples = []
        if self.scan.faults:
            named = Message("Files", "\n".join(map(str, self.scan.faults.values())))
            examples.append(Example("The corpus", "Not searched in full", (named,)))
        for number in sorted(overlapping, key=lambda n: -len(self.scan.stems[n]))[:MOST_EXAMPLES]:
            if hit := self.scan.hit(number):
                drawn = self.questions[number]
                turns = (
                    Message("The question", drawn.question.text),
                    Message("The corpus", "".join(hit.passage)),
                )
                examples.append(
                    Example(drawn.key, f"In {hit.file}, {hit.place}", turns, (hit.passage[1],))
                )
        return tuple(examples[:MOST_EXAMPLES])
