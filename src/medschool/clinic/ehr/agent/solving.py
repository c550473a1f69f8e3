"""Write several candidates, run them, and for those that fail find the cause and try again."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from statistics import fmean, mode

from medschool.clinic.ehr.agent.briefing import Briefer
from medschool.clinic.ehr.agent.options import Part
from medschool.clinic.ehr.agent.programs import run_program
from medschool.clinic.ehr.agent.reading import Written, read_reply
from medschool.clinic.ehr.agent.running import Fault, Ran, Runner
from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.knowledge.speaker import Speaker
from medschool.errors import TooLongError
from medschool.models.protocol import Reply

_LONGEST_CAUSE = 600
_CAUSE_TOKENS = 120
_CHARACTERS_TO_ALIGN = 12


@dataclass(frozen=True)
class Attempt:
    written: Written
    ran: Ran | None = None
    fault: Fault | None = None
    doubt: float | None = None
    """Minus the mean log-probability of its tokens, where the model tells it."""
    sought: tuple[str, ...] = ()
    """The values that this attempt's forerunners looked for in vain."""
    retries: int = 0


@dataclass
class _Brief:
    text: str
    shorter: Iterator[str]
    outcomes: dict[Written, Ran | Fault] = field(default_factory=dict)


@dataclass(frozen=True)
class Solver:
    speaker: Speaker
    briefer: Briefer
    runner: Runner
    candidates: int
    retries: int
    """For all of a question's candidates together."""
    without: Collection[Part] = ()

    async def attempts(self, question: str, examples: Sequence[Case]) -> list[Attempt]:
        """Each candidate's last. Raises `TooLongError` if even the shortest brief doesn't fit."""
        brief = await asyncio.to_thread(self._brief, question, examples)
        replies = await self._ask(self.speaker, brief, [], self.candidates)
        attempts = [await self._tried(reply, brief) for reply in replies]
        for turn in range(1, 1 + (0 if "retries" in self.without else self.retries)):
            failed = [one for one in attempts if one.fault and one.fault.for_model]
            if not failed:
                break
            # Those that are alike are mended together, and none uses up the others' turns.
            fewest = min(one.retries for one in failed)
            written = mode(one.written for one in failed if one.retries == fewest)
            alike = [one for one in failed if one.written == written]
            try:
                mended = await self._mended(alike, brief, turn)
            except TooLongError:
                break
            attempts = [one for one in attempts if one.written != written] + mended
        return attempts

    def _brief(self, question: str, examples: Sequence[Case]) -> _Brief:
        matcher = self.runner.matcher
        matches = [*matcher.named(question), *matcher.near(question)] if self.runner.values else []
        briefs = self.briefer.briefs(question, examples, matches)
        return _Brief(next(briefs), briefs)

    async def _mended(self, alike: Sequence[Attempt], brief: _Brief, turn: int) -> list[Attempt]:
        wording, written, fault = self.runner.wording, alike[0].written, alike[0].fault
        assert fault
        told = [wording("agent.failed", attempt=written.fenced(), error=fault.for_model)]
        if written.text and "debugging" not in self.without:
            (reply,) = await self._ask(
                self._debugger, brief, [*told, wording("agent.debug")], 1, turn
            )
            if cause := " ".join(reply.text.split())[:_LONGEST_CAUSE]:
                told.append(wording("agent.cause", cause=cause))
        told.append(wording("agent.retry"))
        replies = await self._ask(self.speaker, brief, told, len(alike), turn)
        missing = tuple(text for _, text in fault.missing)
        return [
            replace(
                await self._tried(reply, brief), sought=a.sought + missing, retries=a.retries + 1
            )
            for a, reply in zip(alike, replies, strict=True)
        ]

    @property
    def _debugger(self) -> Speaker:
        sampling = replace(self.speaker.sampling, temperature=0, logprobs=None, alternatives=False)
        if sampling.thinking == "off":
            sampling = replace(sampling, min_tokens=0, max_tokens=_CAUSE_TOKENS)
        return replace(self.speaker, sampling=sampling)

    async def _ask(
        self, speaker: Speaker, brief: _Brief, more: Sequence[str], count: int, turn: int = 0
    ) -> list[Reply]:
        while True:
            try:
                return await speaker.replies("\n\n".join([brief.text, *more]), count, turn)
            except TooLongError:
                if (shorter := await asyncio.to_thread(next, brief.shorter, None)) is None:
                    raise
                brief.text = shorter

    async def _tried(self, reply: Reply, brief: _Brief) -> Attempt:
        written = read_reply(reply, self.runner.database.dialect)
        if written.kind == "cannot":
            return Attempt(written)
        if written not in brief.outcomes:
            try:
                brief.outcomes[written] = await asyncio.to_thread(self._run, written)
            except Fault as fault:
                brief.outcomes[written] = fault
        outcome = brief.outcomes[written]
        if isinstance(outcome, Fault):
            return Attempt(written, fault=outcome)
        return Attempt(written, outcome, doubt=_doubt(reply, written.text))

    def _run(self, written: Written) -> Ran:
        runner = self.runner
        if written.kind == "nothing":
            raise Fault(runner.wording("fault.no_block"))
        if written.kind == "sql":
            ran = Ran((written.text,), runner.run(written.text))
        elif "python" in self.without:
            raise Fault(runner.wording("fault.no_python"))
        else:
            ran = run_program(written.text, runner)
        if not runner.tables_in(ran.queries):
            raise Fault(runner.wording("fault.no_table"))
        return ran


def _doubt(reply: Reply, code: str) -> float | None:
    """Of the code alone, as prose can be put in many ways. A server tells of the first tokens."""
    tokens = [(token.text, token.logprob) for token in reply.logprobs if token.shown]
    tokens += [(token, likeliest.get(token)) for token, likeliest in reply.alternatives]
    start = "".join(text for text, _ in tokens).find(code[:_CHARACTERS_TO_ALIGN])
    ends = accumulate(len(text) for text, _ in tokens)
    known = [
        logprob
        for (_, logprob), end in zip(tokens, ends, strict=True)
        if logprob is not None and 0 <= start < end <= start + len(code)
    ]
    return -fmean(known) if known else None
