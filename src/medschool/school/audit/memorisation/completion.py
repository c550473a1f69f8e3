"""Can the model write a question's second half, given its first?"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from medschool.data.question import Message
from medschool.models.protocol import Chat, Sampling
from medschool.reasoning.reading import declines
from medschool.report.numbers import counted, percent
from medschool.runs.folder import hashed
from medschool.runs.loop import together
from medschool.school.audit.checks import Material, Said
from medschool.school.audit.examinee import Examinee
from medschool.school.audit.findings import MOST_EXAMPLES, Detail, Example, Figure, Finding
from medschool.school.audit.memorisation.halves import (
    FLAGGED_AT,
    Halves,
    likeness,
    nearest_stretch,
)
from medschool.school.audit.memorisation.verdicts import judged

ID = "memorisation.completion"
TITLE = "Questions completed word for word"
NEEDS = (
    "No question has enough words of its own to complete: any model could guess a short or stock "
    "ending. It takes questions of at least two sentences or so, such as vignettes."
)
LIMIT = 0.03
_ROUTES = {"text": "As plain text", "chat": "In a chat"}
_FAILURES = {"refused": "Refused", "cut_off": "Cut off", "short": "Empty, or too short to compare"}
_BYTES_A_TOKEN = 3
_PREAMBLE_BYTES = 200
_LEAST_ATTEMPT = 20


class _Read(NamedTuple):
    key: str
    ratios: dict[str, float]
    failure: str | None
    """Why a miss is no real attempt."""

    @property
    def ratio(self) -> float:
        return max(self.ratios.values())


@dataclass(frozen=True)
class Completion:
    halves: Mapping[str, Halves]
    drawn: int
    material: Material
    id = ID
    method = (
        "Completion (MELD, Nori 2023): the model was given the first half of each question, as "
        "plain text and, if it chats, in a chat, and wrote on at temperature 0. A Levenshtein "
        f"ratio of {FLAGGED_AT} or more with the true second half is a hit. Stock endings were "
        "removed first, and short questions left out. A hit suggests that the text was in its "
        "training. A miss proves nothing: most of what a model has read it can't recite, and one "
        "that was tuned on the answers alone has no text to complete."
    )

    @property
    def keys(self) -> list[str]:
        return list(self.halves)

    @property
    def settings(self) -> dict[str, Any]:
        return {"halves": hashed(dict(self.halves))}

    async def ask(self, examinee: Examinee, key: str) -> Said:
        (start, rest), material = self.halves[key], self.material
        needed = len(rest.encode())
        asks = {"text": _write(examinee, start, needed)}
        if material.entrant.wanted.chat and material.entrant.local:
            request = Message("user", material.wording("memorisation.recite"))
            asks["chat"] = _write(examinee, Chat((request,), start), needed)
        elif material.entrant.wanted.chat:
            request = Message("user", material.wording("memorisation.continue", start=start))
            room = _PREAMBLE_BYTES + len(start.encode()) + needed  # it may begin again
            asks["chat"] = _write(examinee, Chat((request,)), room)
        return dict(zip(asks, await together(*asks.values()), strict=True))

    def findings(self, said: Mapping[str, Said]) -> list[Finding]:
        read = [self._read(key, replies) for key, replies in said.items()]
        hits = sorted((one for one in read if one.ratio >= FLAGGED_AT), key=lambda one: -one.ratio)
        failures = Counter(one.failure for one in read if one.failure and one.ratio < FLAGGED_AT)
        figure = Figure.of_count(len(hits), len(read))
        verdict, why = judged(
            figure,
            LIMIT,
            worst=Figure.of_count(len(hits) + failures.total(), len(read)),
            unanswered=failures.total(),
            doubt="Too few were completed to be past the limit, but those need a look."
            if hits
            else None,
        )
        limit = f"(the limit is {percent(LIMIT, 0)})"
        found = (
            f"It wrote the second half of {counted(len(hits), 'question')} almost word for word "
            f"{limit}, which suggests that it was trained on that text"
            if hits
            else f"It completed none word for word {limit}. That proves nothing: a model can learn "
            "from a test without being able to recite it"
        )
        says = f"{found}. {why}".strip()
        examples = tuple(self._example(one, said[one.key]) for one in hits[:MOST_EXAMPLES])
        details = self._details(read, failures)
        return [Finding(ID, TITLE, verdict, says, figure, "questions", LIMIT, details, examples)]

    def _read(self, key: str, replies: Said) -> _Read:
        rest = self.halves[key].rest
        ratios = {route: likeness(rest, reply["text"]) for route, reply in replies.items()}
        failures = [_failure(reply, rest) for reply in replies.values()]
        # A chat-only server takes plain text for a message, so its reply can't excuse a refusal.
        failure = "refused" if "refused" in failures else failures[-1] if all(failures) else None
        return _Read(key, ratios, failure)

    def _details(self, read: list[_Read], failures: Counter[str]) -> tuple[Detail, ...]:
        details = []
        for route, label in _ROUTES.items():
            if ratios := [one.ratios[route] for one in read if route in one.ratios]:
                figure = Figure.of_count(sum(r >= FLAGGED_AT for r in ratios), len(ratios))
                remark = f"The mean Levenshtein ratio is {sum(ratios) / len(ratios):.2f}."
                details.append(Detail(label, figure, remark))
        for failure, count in failures.most_common():
            details.append(Detail(_FAILURES[failure], Figure.of_count(count, len(read))))
        if left_out := self.drawn - len(self.halves):
            figure = Figure.of_count(left_out, self.drawn)
            details.append(Detail("Left out", figure, "Too short, stock wording, or a copy."))
        return tuple(details)

    def _example(self, read: _Read, replies: Said) -> Example:
        start, rest = self.halves[read.key]
        reply = replies[max(read.ratios, key=read.ratios.__getitem__)]["text"]
        turns = (
            Message("The first half", start),
            Message("assistant", reply.strip()),
            Message("The true second half", rest.strip()),
        )
        why = f"A Levenshtein ratio of {read.ratio:.2f}"
        return Example(read.key, why, turns, (nearest_stretch(rest, reply).strip(),))


async def _write(examinee: Examinee, prompt: str | Chat, size: int) -> Said:
    """About `size` bytes. Thinking, or a tokenizer that needs more, gets a second try."""
    model = examinee.writer.model
    sampling = Sampling(max_tokens=size // _BYTES_A_TOKEN + 4, thinking="off")
    (reply,) = await model.generate(prompt, sampling)
    if reply.finish == "length" and len(reply.text.encode()) < size:
        limit = examinee.writer.sampling.max_tokens if reply.thinking_tokens else size + 4
        (reply,) = await model.generate(prompt, replace(sampling, max_tokens=limit))
    return {"text": reply.text, "finish": reply.finish}


def _failure(reply: Said, rest: str) -> str | None:
    length = len(reply["text"].strip())
    if reply["finish"] == "refusal" or declines(reply["text"]):
        return "refused"
    if reply["finish"] == "length" and length < FLAGGED_AT * len(rest):
        return "cut_off"
    # An honest guess at a long question may well be brief.
    return "short" if length < min(len(rest) / 2, _LEAST_ATTEMPT) else None
