"""One question's answer: written within the context window, checked, and compared with another."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from medschool.clinic.ask.advisor import Advisor
from medschool.clinic.ask.citing import Cited, cite, uncited
from medschool.clinic.ask.comparing import compare
from medschool.clinic.ask.prompting import Exchange
from medschool.clinic.ask.results import AskResult, Listener, Working
from medschool.data.question import Question
from medschool.data.sentences import whole_part
from medschool.errors import BlindError, MedschoolError, TooLongError
from medschool.reasoning.answers import Answer
from medschool.reasoning.grounding import PASSAGES, Grounds
from medschool.report.numbers import counted

_SECOND_TEMPERATURE = 1.0
_NOTICES = {
    "cut_off": "The answer was cut off at the limit on its length, and its last sentence may be "
    "wrong. Ask for less, or have the limit raised.",
    "refused": "The model declined to answer.",
    "unparsed": "The model wrote no answer.",
}


class Written(NamedTuple):
    question: Question
    result: AskResult
    dropped: int
    """How many of the oldest turns had to go."""


async def write(
    advisor: Advisor,
    question_after: Callable[[Sequence[Exchange]], Question],
    earlier: Sequence[Exchange],
    listen: Listener,
) -> Written:
    """Old turns give way first, then all passages but one, and only then the latest turn."""
    kept, grounds, squeezed_to = earlier, None, list[int]()
    while True:
        question = question_after(kept)
        pictured = question.pictures or question.earlier_pictures
        if pictured and (reason := await advisor.speaker.model.blindness()):
            raise BlindError(reason)
        speaker = replace(
            advisor.speaker.afresh(),
            listen=listen if advisor.streams else None,
            keeps_room=bool(kept),
            squeezed_to=squeezed_to,
            fewest_passages=PASSAGES if len(kept) > 1 else 1,
        )
        if grounds:  # searched while the turn that names the subject was still there
            speaker.rely_on(question, replace(grounds, dropped=0))
        try:
            answer = await advisor.strategy(speaker, question)
        except TooLongError:
            if not kept:
                raise
            # A quarter at once, as each drop has the rest computed again.
            kept, grounds = kept[max(1, len(kept) // 4) :], speaker.transcript.grounds
        else:
            result = _result(answer, speaker.transcript.grounds, pictured=bool(pictured))
            result = replace(result, notices=(*result.notices, *_not_seen(advisor, result)))
            return Written(question, result, len(earlier) - len(kept))


def _not_seen(advisor: Advisor, result: AskResult) -> Iterator[str]:
    """Or "not found" would be taken for "there is none"."""
    if (library := advisor.library) is None:
        return
    if library.patient and len(result.sources) < len(library):
        yield (
            f"The model saw {len(result.sources)} of {counted(len(library), 'passage')}. What was "
            "not found may still be in the chart, or be true of the patient."
        )
    if library.unread and result.status == "nothing_relevant":
        files = counted(len({unread.file for unread in library.unread}), "file")
        yield f"All or part of {files} could not be read, and so was not searched."


async def write_again(advisor: Advisor, question: Question, number: int) -> AskResult:
    """Another answer, sampled: at temperature 0 it would be the same, and agree."""
    first = advisor.speaker
    sampling = replace(
        first.sampling, temperature=first.sampling.temperature or _SECOND_TEMPERATURE
    )
    speaker = replace(
        first.afresh(), sampling=sampling, seed=first.seed + number, fewest_passages=1
    )
    answer = await advisor.strategy(speaker, question)
    pictured = bool(question.pictures or question.earlier_pictures)
    return _result(answer, speaker.transcript.grounds, pictured=pictured)


def _result(answer: Answer, grounds: Grounds | None, *, pictured: bool) -> AskResult:
    text = answer.text or ""
    if grounds and not grounds.found and not pictured:
        return AskResult("nothing_relevant", text)
    notices = [_NOTICES[answer.status]] if answer.status in _NOTICES else []
    if grounds and not grounds.found:
        notices.append("The library has nothing relevant, so only the picture was used.")
    if grounds and grounds.dropped:
        notices.append(f"{counted(grounds.dropped, 'passage')} did not fit the context window.")
    sources = tuple(grounds.shown) if grounds else ()
    return AskResult(answer.status, text, sources=sources, notices=tuple(notices))


async def checked(advisor: Advisor, result: AskResult, asked: str, listen: Listener) -> AskResult:
    """If the check fails, so does the turn, and all of the reply is marked."""
    if advisor.library is None or result.status == "nothing_relevant":
        return result
    if result.status == "answered" and not uncited(result.reply):
        result = replace(result, status="unparsed", notices=(*result.notices, _NOTICES["unparsed"]))
    listen(Working("checking"))
    cut_off = result.status == "cut_off"
    try:
        cited = await asyncio.to_thread(
            lambda: cite(
                advisor.checker(), result.reply, result.sources, asked=asked, cut_off=cut_off
            )
        )
    except MedschoolError as error:
        cited = Cited.all_as(result.reply, "unchecked", "The check failed.")
        return replace(result, cited=cited, error=error)
    return replace(result, cited=cited)


async def compared(advisor: Advisor, this: AskResult, other: AskResult) -> AskResult:
    texts = list(map(_comparable, (this, other)))
    if not all(texts):
        notice = "The two answers can't be compared, as one of them is none."
        return replace(this, notices=(*this.notices, notice))
    comparison = await asyncio.to_thread(
        lambda: compare(advisor.checker(), texts[0], texts[1], other.body)
    )
    return replace(this, comparison=comparison)


def _comparable(result: AskResult) -> str:
    text = whole_part(uncited(result.reply), cut_off=result.status == "cut_off").strip()
    return text if result.status in ("answered", "cut_off") and any(map(str.isalnum, text)) else ""
