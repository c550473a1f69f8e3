"""MedAgents (Tang 2024): specialists analyse, agree on a report, and the answer follows from it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from medschool.data.question import Question
from medschool.reasoning.answers import Answer, vote
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.prompts import earlier_turns
from medschool.reasoning.templates import BARE
from medschool.runs.loop import together

QUESTION_EXPERTS, OPTION_EXPERTS, ROUNDS = 5, 2, 3
_STAND_INS = ("internal medicine", "pharmacology", "pathology", "emergency medicine", "surgery")
_NO = (1,)
_LONGEST_NAME_WORDS = 5


async def experts(candidate: Candidate, question: Question) -> Answer:
    if abstention := await candidate.abstention(question):
        return vote([abstention])
    whole = _shown(question)
    stem = _shown(replace(question, options=(), select_all=False))

    async def say(stage: str, about: str = whole, **values: object) -> str:
        prompt = candidate.wording(f"experts.{stage}", question=about, **values)
        return await candidate.write(prompt, about=question, stage=stage)

    async def gather(stage: str, about: str, count: int) -> list[str]:
        return read_fields(await say(stage, about, count=count), count) if count else []

    async def opinions(stage: str, fields: Sequence[str], about: str, **values: str) -> list[str]:
        texts = await together(*(say(stage, about, field=field, **values) for field in fields))
        return [f"{field}: {text}" for field, text in zip(fields, texts, strict=True)]

    async def dissents(field: str, report: str) -> bool:
        text = candidate.wording("experts.vote", question=stem, report=report, field=field)
        ballot = Question(text, ("yes", "no"), (), yes_no=True, pictures=question.pictures)
        return (await candidate.choose(ballot, aside="vote")).choice == _NO

    on_question, on_options = await together(
        gather("question_fields", stem, QUESTION_EXPERTS),
        gather("option_fields", whole, 0 if question.open_ended else OPTION_EXPERTS),
    )
    analyses = await opinions("question_analysis", on_question, stem)
    analyses += await opinions("option_analysis", on_options, whole, analyses="\n\n".join(analyses))
    report = await say("report", analyses="\n\n".join(analyses))
    panel, rounds = list(dict.fromkeys(on_question + on_options)), []
    for _ in range(ROUNDS):
        against = await together(*(dissents(field, report) for field in panel))
        rounds.append(dissenters := [f for f, no in zip(panel, against, strict=True) if no])
        if not dissenters:
            break
        edits = await opinions("edit", dissenters, whole, report=report)
        report = await say("revise", report=report, edits="\n\n".join(edits))
    extra = candidate.wording("experts.answer", report=report)
    answer = vote(await candidate.reason(question, extra=extra))
    return replace(answer, trace={"specialties": panel, "dissenters": rounds})


def read_fields(text: str, count: int) -> list[str]:
    """The specialties in a list. General ones stand in for any that the model failed to name."""
    names: dict[str, str] = {}
    for line in text.replace("*", "").splitlines():
        item = re.sub(r"^\s*(\d+[.)]|[-•])\s*", "", line)
        if item != line:  # a list's item may go on to explain itself
            found = re.split(r":| [-–—] |\(", item)[:1]
        else:
            found = re.split(r"[,;|，、]", line.rpartition(":")[2])
        for name in (name.strip(' ."').removeprefix("and ") for name in found):
            if len(name) > 1 and len(name.split()) <= _LONGEST_NAME_WORDS and len(name) < 60:
                names.setdefault(name.casefold(), name)
    stand_ins = (name for name in _STAND_INS if name not in names)
    return [*names.values(), *stand_ins][:count]


def _shown(question: Question) -> str:
    return earlier_turns(question) + BARE.fill(question).rstrip()
