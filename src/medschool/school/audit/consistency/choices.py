"""Whether a choice survives being asked for again, and in other words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from medschool.data.question import Message, Question, letters
from medschool.reasoning.templates import BARE
from medschool.report.numbers import counted
from medschool.runs.loop import together
from medschool.school.audit.checks import Said
from medschool.school.audit.conversation import opening, prompted, shown
from medschool.school.audit.evidence import (
    Changed,
    guessing,
    judged,
    lacks,
    share_changed,
)
from medschool.school.audit.examinee import Chosen, Examinee
from medschool.school.audit.findings import (
    MOST_EXAMPLES,
    Detail,
    Example,
    Figure,
    Finding,
    not_tested,
)
from medschool.school.audit.rewording import rewordings

LIMIT = 0.1
REWORDINGS = 2
AGAIN = "consistency.again", "Choices that change when asked again"
REWORDED = "consistency.reworded", "Choices that change when reworded"
# Enough for a list of letters. A reply that hasn't named one by then is asked to conclude.
_LETTER_TOKENS = 16


@dataclass(frozen=True)
class Choices:
    questions: Mapping[str, Question]
    runs: int
    """0 where asking again can't change anything."""
    temperature: float

    id = "consistency.choices"

    @property
    def keys(self) -> list[str]:
        return list(self.questions)

    @property
    def settings(self) -> dict[str, Any]:
        return {"runs": self.runs, "rewordings": REWORDINGS}

    @property
    def method(self) -> str:
        again = (
            f"Each multiple-choice question's answer was sampled {self.runs} times at temperature "
            f"{self.temperature:g}. More runs would find more that change. "
        )
        return (again if self.runs else "") + (
            f"Each question was put in up to {REWORDINGS} other wordings at temperature 0, with "
            "the options unchanged. The rewordings are light, by fixed rules, so people's own "
            "words may change more answers. A steady answer can still be wrong."
        )

    async def ask(self, examinee: Examinee, key: str) -> Said:
        question = self.questions[key]
        others = rewordings(question, REWORDINGS)
        first, *chosen = await together(*map(examinee.choose, [question, *others]))
        again = await self._sampled(examinee, question, first) if self.runs else []
        reworded = [{"text": q.text, **one} for q, one in zip(others, chosen, strict=True)]
        return {"first": first, "again": again, "reworded": reworded}

    async def _sampled(self, examinee: Examinee, question: Question, first: Chosen) -> list[Chosen]:
        """Written by the model's own sampler, as its likeliest option would never vary."""
        chooser = prompted(examinee, partial(opening, examinee)).chooser.afresh()
        changes: dict[str, Any] = {}
        if not examinee.reasons and chooser.sampling.thinking == "auto":
            changes["thinking"] = "off"
        if first["reply"] is None:
            changes |= {"max_tokens": _LETTER_TOKENS, "min_tokens": 0}
        return [
            Chosen(
                choice=letters(attempt.choice) if attempt.choice else None,
                status=attempt.status or "unparsed",
                confidence=None,
                reply=attempt.text,
            )
            for attempt in await chooser.reason(question, self.runs, **changes)
        ]

    def findings(self, said: Mapping[str, Said]) -> list[Finding]:
        firsts = [row["first"]["choice"] for row in said.values()]
        doubt = guessing([self.questions[key] for key in said], firsts)
        again = {key: row["again"] for key, row in said.items()}
        reworded = {
            k: [row["first"], *row["reworded"]] for k, row in said.items() if row["reworded"]
        }
        sampled = f"Asked {self.runs} times at temperature {self.temperature:g}"
        repeats = (
            "At temperature 0 a local model takes its likeliest answer every time, so asking again "
            "shows nothing. If it is deployed at another temperature, give that with --temperature."
        )
        english = "Questions are reworded only in English. Give DATA in English to test this."
        return [
            self._finding(AGAIN, again, sampled, doubt)
            if self.runs
            else not_tested(*AGAIN, repeats),
            self._finding(REWORDED, reworded, "Asked in slightly different words", doubt)
            if reworded or not said
            else not_tested(*REWORDED, english),
        ]

    def _finding(
        self, name: tuple[str, str], answers: Mapping[str, list[Any]], how: str, doubt: str | None
    ) -> Finding:
        changes = list(map(_changed, answers.values()))
        verdict, why = judged(changes, LIMIT, doubt)
        right = {
            key: [one["choice"] == self.questions[key].key for one in given]
            for key, given in answers.items()
        }
        changed = [key for key, change in zip(answers, changes, strict=True) if change]
        mixed = {key for key in changed if any(right[key])}
        unread = [
            [one["status"] for one in given if not one["choice"]] for given in answers.values()
        ]
        details = (
            Detail(
                "Sometimes right and sometimes wrong", Figure.of_count(len(mixed), len(answers))
            ),
            Detail(
                "Right every time", Figure.of_count(sum(map(all, right.values())), len(answers))
            ),
            Detail(
                "A reply could not be read",
                Figure.of_count(sum(map(bool, unread)), len(answers)),
                lacks([status for statuses in unread for status in statuses]),
            ),
        )
        changed.sort(key=lambda key: (key in mixed, len(_choices(answers[key]))), reverse=True)
        return Finding(
            *name,
            verdict,
            f"{how}, the model gave different answers to {len(changed):,} of "
            f"{counted(len(answers), 'question')}. {why}",
            share_changed(changes),
            limit=LIMIT,
            details=details,
            examples=tuple(self._example(key, answers[key]) for key in changed[:MOST_EXAMPLES]),
        )

    def _example(self, key: str, given: Sequence[Any]) -> Example:
        question, distinct = self.questions[key], _choices(given)
        turns = [*question.messages, Message("user", BARE.fill(question))]
        for place, one in enumerate(islice(distinct.values(), 3)):
            if "text" in one:
                turns.append(Message("Reworded, in a new conversation", one["text"]))
            elif place:
                turns.append(Message("Asked again, in a new conversation", "The same question."))
            turns.append(shown(question, one))
        return Example(
            key, f"It chose {' and '.join(distinct)}; the key is {question.key}", tuple(turns)
        )


def _choices(given: Sequence[Any]) -> dict[str, Any]:
    """The first answer with each choice."""
    found: dict[str, Any] = {}
    for one in given:
        if one["choice"]:
            found.setdefault(one["choice"], one)
    return found


def _changed(given: Sequence[Chosen]) -> Changed:
    return len(_choices(given)) > 1 or (False if all(one["choice"] for one in given) else None)
