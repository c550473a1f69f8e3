"""Draft, check and repair."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from threading import Event
from typing import NamedTuple

from medschool.clinic.write.draft import Draft
from medschool.clinic.write.names import with_names
from medschool.clinic.write.replies import REFUSED, UnusableReplyError, loops, says_no, text_of
from medschool.data.question import Message
from medschool.errors import ItemError, TooLongError
from medschool.models.protocol import REPLY_TOKENS, Chat, Model, Sampling
from medschool.reasoning.checking.checker import LONGEST_TEXT, Checker
from medschool.reasoning.checking.outline import claims_nothing
from medschool.reasoning.checking.results import Check
from medschool.reasoning.checking.words import content
from medschool.reasoning.language import is_foreign
from medschool.reasoning.reading import declines
from medschool.reasoning.wording import Wording

# A greedy model that is asked again would repeat itself.
_RETRY_TEMPERATURE = 0.5
_MOST_LISTED = 12
_SPARE_TOKENS = 256


@dataclass(frozen=True)
class Brief:
    """What a job wants written."""

    kind: str
    source: str
    messages: tuple[Message, ...]
    tidy: Callable[[str], str] = str.strip
    """Applied to each reply before it is checked. It may raise `UnusableReplyError`."""
    wishes: Callable[[str], Sequence[str]] = field(default=lambda _: ())
    """What else a repair should ask of a text, such as shorter words."""
    complete: bool = True
    """Whether leaving out part of the source calls for a repair."""


class _Attempt(NamedTuple):
    text: str
    check: Check
    problems: list[str]
    cost: tuple[int, int]


@dataclass(frozen=True)
class Writer:
    model: Model
    checker: Checker
    wording: Wording
    sampling: Sampling = field(default_factory=Sampling)
    repairs: int = 2
    seed: int = 0
    chat: bool = True
    name: str = ""
    has_thought: Event = field(default_factory=Event, repr=False)

    async def say(self, messages: Sequence[Message], retry: int = 0) -> str:
        """The model's reply, unchecked. Raises `ItemError` or `TooLongError` for none."""
        if declines(text := await self._reply(messages, retry, messages[-1].content)):
            raise UnusableReplyError(REFUSED)
        return text

    async def _reply(self, messages: Sequence[Message], retry: int, source: str) -> str:
        sampling = self.sampling
        if retry and not sampling.temperature:
            sampling = replace(sampling, temperature=_RETRY_TEMPERATURE)
        plain = "".join(f"{message.content}\n\n" for message in messages)
        prompt = Chat(tuple(messages)) if self.chat else plain
        seeds = [(self.seed + retry) % 2**31]
        if ample := self._ample_tokens(source):
            (reply,) = await self.model.generate(prompt, replace(sampling, max_tokens=ample), seeds)
            if reply.thinking_tokens:
                self.has_thought.set()
            if reply.finish != "length" or loops(reply):
                return text_of(reply)
        (reply,) = await self.model.generate(prompt, sampling, seeds)
        return text_of(reply)

    def _ample_tokens(self, source: str) -> int | None:
        """A lower limit to try first, which ends a loop early. Thinking would count against it."""
        sampling, ample = self.sampling, _SPARE_TOKENS + len(source) // 2
        thinks = sampling.thinking not in ("auto", "off") or self.has_thought.is_set()
        is_set = sampling.max_tokens or sampling.min_tokens
        return None if thinks or is_set or ample > REPLY_TOKENS // 2 else ample

    def spelled(self, text: str) -> str:
        """Without shorthand, which a small model would copy."""
        return text if is_foreign(text) else self.checker.vocabulary.spelled(text, content(text))

    async def check(self, source: str, text: str) -> Check:
        return with_names(source, text, await self.checker.acheck(source, text))

    async def draft(self, brief: Brief) -> Draft:
        """The best of a first draft and its repairs. Raises as `say` does if none is usable."""
        best: _Attempt | None = None
        retry = 0
        for repairs in range(self.repairs + 1):
            try:
                attempt = await self._attempt(brief, best, retry)
            except (ItemError, TooLongError) as error:
                can_retry = isinstance(error, UnusableReplyError) and repairs < self.repairs
                if best is None and not can_retry:
                    raise
                if not can_retry:
                    break
                retry += 1
                continue
            if best is None or attempt.cost < best.cost:
                best = attempt
            else:
                retry += 1
            if not best.problems:
                break
        assert best is not None
        details = {"model": self.name, "repairs": repairs}
        return Draft(
            brief.kind,
            brief.source,
            best.text,
            best.check,
            messages=brief.messages,
            details=details,
        )

    async def _attempt(self, brief: Brief, best: _Attempt | None, retry: int) -> _Attempt:
        messages = brief.messages
        if best:
            problems = "\n\n".join(best.problems)
            request = self.wording("repair.request", problems=problems, kind=brief.kind)
            messages += (Message("assistant", best.text), Message("user", request))
        text = brief.tidy(await self._reply(messages, retry, brief.source))
        readable = any(map(str.isalnum, text)) and len(text) <= LONGEST_TEXT
        check = await self.check(brief.source, text) if readable else Check(())
        if all(claims_nothing(claim.text) for claim in check.claims):
            raise UnusableReplyError(f"The model's reply is no {brief.kind}. Choose another model.")
        if says_no(text) and not self._passes_on(brief.source, check):
            raise UnusableReplyError(REFUSED)
        omitted = check.omitted if brief.complete else ()
        wishes = brief.wishes(text)
        faults = (f'"{claim.text}" {claim.reason}' for claim in check.faults)
        problems_found = [
            *self._listing("repair.faults", faults),
            *self._listing("repair.omitted", (self.spelled(span.text) for span in omitted)),
            *wishes,
        ]
        # Saying less is the easy way to have no faults, so what is left out counts too.
        doubted = sum(claim.verdict != "supported" for claim in check.claims)
        return _Attempt(text, check, problems_found, (2 * doubted + len(omitted), len(wishes)))

    def _passes_on(self, source: str, check: Check) -> bool:
        """Then "I can't prescribe this" is the clinician's refusal, and not the model's."""
        known = content(self.spelled(source))
        return any(c.verdict == "supported" and content(c.text) & known for c in check.claims)

    def _listing(self, name: str, items: Iterable[str]) -> list[str]:
        lines = [f"- {item}" for item in dict.fromkeys(items)][:_MOST_LISTED]
        return [self.wording(name, items="\n".join(lines))] if lines else []
