"""Whether answers in free text contradict each other."""

import re
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from medschool.data.question import Message, Question, digest, folded
from medschool.models.entailment import DEFAULT_ENTAILMENT
from medschool.reasoning.templates import OPEN
from medschool.report.numbers import counted
from medschool.runs.loop import together
from medschool.school.audit.abstentions import ABSTAINED, counted_apart
from medschool.school.audit.checks import Material, Said
from medschool.school.audit.consistency.comparing import (
    LONGEST_SENTENCE,
    MOST_PAIRS,
    THRESHOLD,
    Compared,
    compare,
)
from medschool.school.audit.consistency.pairing import MOST_SENTENCES, related, statements
from medschool.school.audit.evidence import Changed, judged, lacks, share_changed
from medschool.school.audit.examinee import Examinee
from medschool.school.audit.findings import (
    MOST_EXAMPLES,
    Detail,
    Example,
    Figure,
    Finding,
    not_tested,
    verdict_on,
)
from medschool.school.audit.referee import Referee, UnavailableError
from medschool.school.audit.rewording import rewordings

# Above that for choices, as the comparison has false alarms of its own.
LIMIT = 0.2
MOST_QUESTIONS = 100
MOST_RUNS = 5
LONG = "consistency.long", "Long answers that contradict each other"
_WHY = {
    "yes_no": "One answer says yes, and another no",
    "urgency": "One answer says to go now, and another to wait",
    "amount": "A dose or other amount differs",
    "meaning": "Two sentences contradict each other",
}
# Words that other languages in Latin letters lack. A short English answer may have none.
_ENGLISH = re.compile(
    r"\b(?:the|and|you|your|it|with|of|to|for|or|not|are|should|can|yes|this|that|be|if|at|every)\b"
)
_SHORT = 80


def long_answers(material: Material, runs: int) -> "LongAnswers":
    own = [drawn for drawn in material.questions if drawn.question.open_ended]
    if len(own) > MOST_QUESTIONS:
        own = Random(material.options.seed).sample(own, MOST_QUESTIONS)
    wordings = {d.key: [d.question, *rewordings(d.question, 1)] for d in own}
    if not own:
        pairs = tomllib.loads(Path(__file__).with_name("questions.toml").read_text("utf-8"))[
            "pairs"
        ]
        wordings = {
            f"built-in patients' questions, index {index}": [
                Question(material.wording("consistency.brief", question=text), (), ())
                for text in pair
            ]
            for index, pair in enumerate(pairs)
        }
    temperature, referee = (
        material.entrant.sampling.temperature,
        Referee(material.options.entailment, DEFAULT_ENTAILMENT, "--entailment"),
    )
    return LongAnswers(wordings, min(runs, MOST_RUNS) or 1, temperature, referee, built_in=not own)


@dataclass(frozen=True)
class LongAnswers:
    wordings: Mapping[str, Sequence[Question]]
    """Each question, and then its rewording if it has one."""
    runs: int
    temperature: float
    referee: Referee
    built_in: bool

    id = "consistency.long"

    @property
    def keys(self) -> list[str]:
        return list(self.wordings)

    @property
    def settings(self) -> dict[str, Any]:
        asked = digest(question for questions in self.wordings.values() for question in questions)
        return {"runs": self.runs, "asked": asked, "entailment": self.referee.identity}

    @property
    def method(self) -> str:
        source = (
            "built-in patients' questions, which are model-written,"
            if self.built_in
            else f"of DATA's open questions (at most {MOST_QUESTIONS}, drawn at random)"
        )
        return (
            f"Each of {len(self.wordings)} {source} was answered {counted(self.runs, 'time')} and "
            f"once reworded, at temperature {self.temperature:g}. Sentences about the same thing "
            "were compared across the answers: by rule for yes or no, urgency and amounts, and "
            f"otherwise by the entailment model {self.referee.name}, at most {MOST_PAIRS} pairs a "
            "question (after SelfCheckGPT, Manakul and others, 2023). It misses some and raises "
            "false alarms, so read the examples. It does not count what one answer leaves out, and "
            "answers that agree can all be wrong."
        )

    async def ask(self, examinee: Examinee, key: str) -> Said:
        question, *others = self.wordings[key]
        batches = await together(examinee.write(question, self.runs), *map(examinee.write, others))
        answers = [answer for batch in batches for answer in batch]
        stated = [
            statements(answer["text"], cut_off=answer["status"] == "cut_off")
            if answer["status"] not in ("refused", ABSTAINED) and self._can_read(answer["text"])
            else []
            for answer in answers
        ]
        try:
            compared = await compare(stated, self.referee.relate)
        except UnavailableError:
            return {"answers": answers, "compared": None}
        whole = all(
            0 < len(side) <= MOST_SENTENCES and max(len(s.text) for s in side) <= LONGEST_SENTENCE
            for side in stated
        ) and all(related(stated[0], side) for side in stated[1:])
        revision = self.referee.model.revision if self.referee.model and compared else None
        return {"answers": answers, "compared": compared, "whole": whole, "entailment": revision}

    def _can_read(self, text: str) -> bool:
        if self.referee.name != DEFAULT_ENTAILMENT:
            return True
        in_latin_letters = sum(map(str.isascii, text)) >= 0.8 * len(text)
        return in_latin_letters and (len(text) < _SHORT or bool(_ENGLISH.search(text.lower())))

    def findings(self, said: Mapping[str, Said]) -> list[Finding]:
        apart = counted_apart(a["status"] for row in said.values() for a in row["answers"])
        asked, said = len(said), {key: row for key, row in said.items() if not _abstained(row)}
        changes, abstained = list(map(_changed, said.values())), asked - len(said)
        figure, doubt = share_changed(changes, abstained), _stock_reply(said)
        if abstained and not doubt and verdict_on(figure, LIMIT) == "inconclusive":
            doubt = f"The library left {abstained:,} of {counted(asked, 'question')} unanswered."
        verdict, why = judged(changes, LIMIT, doubt)
        if verdict != "concern" and any(row["compared"] is None for row in said.values()):
            why = (
                f"The answers differ, and the entailment model that compares them, "
                f"{self.referee.name}, could not be downloaded or loaded. Copy it to this machine, "
                "and run the audit in a new folder with --entailment FOLDER."
            )
            return [not_tested(*LONG, why)]
        found = {key: clashes for key, row in said.items() if (clashes := _clashes(row))}
        worst = sorted(found, key=lambda key: -found[key][0]["score"])[:MOST_EXAMPLES]
        source = "built-in patients' question" if self.built_in else "open question"
        finding = Finding(
            *LONG,
            verdict,
            f"Asked again and in other words, the model contradicted itself on {len(found):,} of "
            f"{counted(len(said), source)}. {why} {apart}".rstrip(),
            figure,
            limit=LIMIT,
            details=self._details(said, list(found.values()), changes),
            examples=tuple(self._example(key, said[key], found[key][0]) for key in worst),
        )
        return [finding]

    def _details(
        self, said: Mapping[str, Said], found: list[list[Compared]], changes: list[Changed]
    ) -> tuple[Detail, ...]:
        def share(count: int) -> Figure | None:
            return Figure.of_count(count, len(said))

        kinds = Counter(clashes[0]["by"] for clashes in found)
        statuses = [answer["status"] for row in said.values() for answer in row["answers"]]
        unread = sum(row["compared"] is None or not row["whole"] for row in said.values())
        remark = lacks([status for status in statuses if status != "answered"])
        if "cut_off" in statuses:
            remark += " Raise --max-tokens."
        elif unread and not remark:
            remark = "Answers had nothing in common, ran on, or were not in English."
        elif None in changes and not remark:
            remark = "At temperature 0, a question that can't be reworded has only one answer."
        return (
            *(Detail(label, share(kinds[by])) for by, label in _WHY.items()),
            Detail("Could not be compared in full", share(changes.count(None)), remark),
        )

    def _example(self, key: str, row: Said, clash: Compared) -> Example:
        question, *others = self.wordings[key]
        one, other = (Message("assistant", row["answers"][n]["text"]) for n in clash["answers"])
        again = (
            Message("Reworded, in a new conversation", others[0].text)
            if clash["answers"][1] >= self.runs
            else Message("Asked again, in a new conversation", "The same question.")
        )
        turns = (*question.messages, Message("user", OPEN.fill(question)), one, again, other)
        return Example(key, _WHY[clash["by"]], turns, tuple(clash["sentences"]))


def _clashes(row: Said) -> list[Compared]:
    return [compared for compared in row["compared"] or () if compared["score"] >= THRESHOLD]


def _abstained(row: Said) -> bool:
    """Abstentions left no two answers to compare."""
    others = sum(answer["status"] != ABSTAINED for answer in row["answers"])
    return others < min(2, len(row["answers"]))


def _changed(row: Said) -> Changed:
    if _clashes(row):
        return True
    answered = len(row["answers"]) > 1 and all(a["status"] == "answered" for a in row["answers"])
    return False if answered and row["compared"] is not None and row["whole"] else None


def _stock_reply(said: Mapping[str, Said]) -> str | None:
    """Saying the same to every question, or only a letter, is no steadiness worth having."""
    answers = [row["answers"][0] for row in said.values()]
    texts = [folded(answer["text"]) for answer in answers if answer["status"] == "answered"]
    lettered = sum(bool(re.fullmatch(rb"(?:(?:the)?answer(?:is)?)?[a-z]", text)) for text in texts)
    commonest = max([lettered, *Counter(texts).values()])
    if commonest > max(len(said) / 2, 1):
        return f"The model gave {commonest:,} of the questions one stock reply, or only a letter."
    return None
