"""The model as a strategy meets it: it takes questions, and keeps a record of all that it says."""

import asyncio
import hashlib
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from medschool.data.question import Question
from medschool.errors import InputError, TooLongError
from medschool.models.protocol import Chat, Continued, Model, Prompt, Reply, Sampling
from medschool.reasoning.answers import Answer, Attempt, Choice, Status, vote
from medschool.reasoning.direct import from_alternatives, likeliest
from medschool.reasoning.grounding import PASSAGES, Grounds, Searchable
from medschool.reasoning.prompts import Prompter
from medschool.reasoning.queries import LONGEST_QUERY, query_for
from medschool.reasoning.reading import declines, own_text, read_choice
from medschool.reasoning.shuffling import shuffled
from medschool.reasoning.steps import StepPrompter
from medschool.reasoning.templates import BARE
from medschool.reasoning.wording import Wording
from medschool.runs.loop import together

if TYPE_CHECKING:
    from medschool.reasoning.library import Hit

Result = TypeVar("Result")

_TRANSLATION_TOKENS = 400


@dataclass
class Cost:
    prompt: int = 0
    """A prompt counts once, however many samples it has."""
    generated: int = 0


@dataclass
class Transcript:
    cost: Cost = field(default_factory=Cost)
    calls: list[list[Attempt]] = field(default_factory=list)
    """In the order asked, whatever the order of the replies."""
    drawn: Counter[bytes] = field(default_factory=Counter)
    overflow: TooLongError | None = None
    """A reply filled the context window, so that it could not be asked to conclude."""
    searches: dict[str, Grounds] = field(default_factory=dict)
    """By query. One that is made serves all of a strategy's calls."""
    searching: asyncio.Lock = field(default_factory=asyncio.Lock)
    grounds: Grounds | None = None
    """What the latest question was shown. None without a library."""

    @property
    def sources(self) -> "list[Hit]":
        """The passages in the latest prompt. The first is cited as [1]."""
        return list(self.grounds.shown) if self.grounds else []

    @property
    def attempts(self) -> list[Attempt]:
        return [attempt for call in self.calls for attempt in call]


class Purpose(NamedTuple):
    """Why the model is asked."""

    stage: str
    question: Question | None
    """None for a text of the strategy's own."""
    samples: int
    """How many attempts at it are made side by side."""


@dataclass(frozen=True)
class Candidate:
    """Keywords beyond those named change the run's `Sampling` for that call."""

    model: Model
    steps: StepPrompter
    sampling: Sampling = field(default_factory=Sampling)
    seed: int = 0
    name: str | None = None
    members: Mapping[str, "Candidate"] = field(default_factory=dict)
    transcript: Transcript = field(default_factory=Transcript)
    library: Searchable | None = None
    """Questions are shown its passages. Where it has none, a long answer only says so."""
    fewest_passages: int = 0
    """Rather than show fewer of those found, it raises `TooLongError`."""

    @property
    def wording(self) -> Wording:
        return self.steps.wording

    def afresh(self, cost: Cost | None = None) -> Self:
        """With an empty transcript, which its members share."""
        transcript = Transcript(cost or Cost())
        members = {name: replace(m, transcript=transcript) for name, m in self.members.items()}
        return replace(self, transcript=transcript, members=members)

    async def choose(self, question: Question, *, aside: str | None = None) -> Answer:
        """Answer at once: by the options' probabilities, or by the reply where there are none.

        `aside` names the stage of a question of the strategy's own, which gets no exemplars.
        """
        if question.open_ended:
            return vote(await self.reason(question))
        if aside:
            plain = Prompter(BARE, BARE, (), self.steps.prompter.chat)
            asker = replace(self, steps=replace(self.steps, prompter=plain))
            return await asker._choose(question, aside)
        return await self.grounded(question, lambda shown: self._choose(shown, "answer"))

    def direct_prompt(self, question: Question) -> str | Chat:
        prompt = self.steps.prompter.prompt(question)
        return (
            replace(prompt, reply_start="") if self._thinks and isinstance(prompt, Chat) else prompt
        )

    @property
    def _thinks(self) -> bool:
        return self.sampling.thinking not in ("auto", "off")

    async def _choose(self, question: Question, stage: str) -> Answer:
        prompt = self.direct_prompt(question)
        if not self._thinks and (answer := await self._likeliest(prompt, question)):
            return answer
        sampling = self._sampling({} if self._thinks else {"alternatives": True, "thinking": "off"})
        (attempt,) = await self._ask(prompt, question, sampling, 1, stage)
        weighed = None
        if attempt.choice and attempt.final is None:
            weighed = from_alternatives(
                attempt.reply, attempt.choice, question, self.steps.prompter
            )
        return weighed or vote([attempt])

    async def reason(
        self,
        question: Question,
        samples: int = 1,
        *,
        extra: str = "",
        exemplars: Sequence[Question] | None = None,
        shuffle: int = 0,
        stage: str = "answer",
        **changes: Any,
    ) -> list[Attempt]:
        """Have the model think the question through `samples` times, and read each reply's choice.

        `extra` is shown after the question, `exemplars` in place of the run's, and the options in
        their `shuffle`-th other order.
        """
        if abstention := await self.abstention(question, stage):
            return [abstention]
        other = shuffle and shuffled(question, f"{self.seed} strategy {shuffle}")
        reordered, order = other or (question, None)

        async def ask(shown: Question) -> list[Attempt]:
            prompt = self.steps.prompt(shown, extra, exemplars)
            return await self._ask(prompt, shown, self._sampling(changes), samples, stage, order)

        return await self.grounded(reordered, ask)

    async def write(
        self, text: str, *, about: Question | None = None, stage: str = "note", **changes: Any
    ) -> str:
        """The reply to any `text`, without its thinking. It may be `about` a question."""

        async def ask(shown: Question | None) -> str:
            prompt = self.steps.free(text, shown)
            (attempt,) = await self._ask(prompt, None, self._sampling(changes), 1, stage)
            return attempt.text

        return await (self.grounded(about, ask) if about else ask(None))

    async def search(self, query: str) -> Grounds:
        if self.library is None:
            raise InputError("This needs a library. Add --library, or one to the profile.")
        if not self.library.understands(query):
            english = await self.write(
                self.wording("grounding.translate", question=query),
                stage="translation",
                temperature=0.0,
                thinking="off",
                min_tokens=0,
                max_tokens=_TRANSLATION_TOKENS,
            )
            query = english[:LONGEST_QUERY] or query
        return Grounds([query], await self.library.relevant(query, PASSAGES))

    async def grounds(self, question: Question) -> Grounds | None:
        """What the library has for this question. It is searched once."""
        if self.library is None:
            return None
        query, transcript = query_for(question), self.transcript
        async with transcript.searching:
            self.rely_on(question, transcript.searches.get(query) or await self.search(query))
        return transcript.searches[query]

    def rely_on(self, question: Question, grounds: Grounds) -> None:
        """From now on, the question is shown these."""
        self.transcript.grounds = self.transcript.searches[query_for(question)] = grounds

    async def abstention(self, question: Question, stage: str = "answer") -> Attempt | None:
        """What is said in place of a long answer that would have no source. No model says it.

        A picture is a source of its own.
        """
        grounds = await self.grounds(question)
        pictured = question.pictures or question.earlier_pictures
        if not grounds or grounds.found or pictured or not question.wants_prose:
            return None
        text = self.wording("grounding.nothing")
        return Attempt(Reply(text), text, None, "refused", stage, member=self.name)

    async def grounded(
        self, question: Question, ask: Callable[[Question], Awaitable[Result]]
    ) -> Result:
        """Call `ask` with the question and its passages, and with one fewer while it is too long.

        A server tells what fits only by refusing it.
        """
        if (grounds := await self.grounds(question)) is None:
            return await ask(question)
        while True:
            dropped = grounds.dropped
            try:
                return await ask(replace(question, passages=grounds.text(question, self.wording)))
            except TooLongError:
                if len(grounds.found) - dropped <= self.fewest_passages:
                    raise
                grounds.dropped = max(grounds.dropped, dropped + 1)

    async def replies(
        self, prompt: Prompt, sampling: Sampling, seeds: Sequence[int], purpose: Purpose
    ) -> list[Reply]:
        """All that the model writes comes through here, for a subclass to stream or to vet."""
        return await self.model.generate(prompt, sampling, seeds)

    def _sampling(self, changes: Mapping[str, Any]) -> Sampling:
        return replace(self.sampling, **{"stop": self.steps.stops, **changes})

    async def _ask(
        self,
        prompt: str | Chat,
        question: Question | None,
        sampling: Sampling,
        samples: int,
        stage: str,
        order: Sequence[int] | None = None,
    ) -> list[Attempt]:
        call: list[Attempt] = []
        self.transcript.calls.append(call)
        purpose = Purpose(stage, question, samples)

        async def attempt(reply: Reply) -> Attempt:
            unfinished = Continued(prompt, reply, "", "", sampling.thinking)
            if question is None or question.open_ended:
                text, status, final = await self._as_text(unfinished, sampling, purpose)
                choice = None
            else:
                text, status, final, choice = await self._as_choice(
                    unfinished, question, sampling, purpose
                )
            choice = tuple(sorted(order[n] for n in choice)) if choice and order else choice
            outcome = status if question else None
            return Attempt(reply, text, choice, outcome, stage, final, self.name, order)

        replies = await self._generate(prompt, sampling, samples, purpose)
        call += await together(*map(attempt, replies))
        return list(call)

    async def _as_choice(
        self, unfinished: Continued, question: Question, sampling: Sampling, purpose: Purpose
    ) -> tuple[str, Status, str | None, Choice | None]:
        reply, prompter = unfinished.reply, self.steps.prompter
        choice, status = _read(reply, question)
        text, final = own_text(reply.text, question).strip(), None
        if status != "cut_off":
            return text, status, final, choice
        if text != reply.text.strip():  # or it would answer the question that it began to invent
            unfinished = replace(unfinished, reply=replace(reply, text=text, token_ids=()))
        cue = prompter.template_for(question).cue
        unfinished = replace(unfinished, cue=cue, request=self.wording("reasoning.final_answer"))
        with self._unless_too_long():
            if (answer := await self._likeliest(unfinished, question)) and answer.choice:
                choice, final = answer.choice, f"{cue} {prompter.named(question, answer.choice)}"
            else:
                ending = await self._conclude(unfinished, sampling, purpose)
                choice, final = _read(ending, question)[0], ending.text.strip()
        if choice is None:
            return text, "cut_off", final, None
        return f"{text}\n{final}".strip(), "answered", final, choice

    async def _as_text(
        self, unfinished: Continued, sampling: Sampling, purpose: Purpose
    ) -> tuple[str, Status, str | None]:
        reply, final = unfinished.reply, None
        if reply.finish == "length" and not reply.text.strip():  # it was still thinking
            with self._unless_too_long():
                request = self.wording("reasoning.final_text")
                reply = await self._conclude(
                    replace(unfinished, request=request), sampling, purpose
                )
                final = reply.text.strip()
        text = reply.text.strip()
        if reply.finish == "length":
            return text, "cut_off", final
        if reply.finish == "refusal" or declines(text):
            return text, "refused", final
        return text, "answered" if text else "unparsed", final

    @contextmanager
    def _unless_too_long(self) -> Iterator[None]:
        """Then this reply stays cut off, and the others may still decide."""
        try:
            yield
        except TooLongError as error:
            self.transcript.overflow = error

    async def _conclude(self, unfinished: Continued, sampling: Sampling, purpose: Purpose) -> Reply:
        thinking = "off" if unfinished.reply.thinking_tokens else sampling.thinking
        sampling = replace(sampling, temperature=0.0, min_tokens=0, thinking=thinking)
        (reply,) = await self._generate(unfinished, sampling, 1, purpose)
        return reply

    async def _likeliest(self, prompt: Prompt, question: Question) -> Answer | None:
        prompter = self.steps.prompter
        space = " " if isinstance(prompt, Continued) else prompter.space_before(question)
        if found := await likeliest(self.model, prompt, question, prompter, space):
            self.transcript.cost.prompt += found[1]
        return found[0] if found else None

    def request(
        self, shown: Question, samples: int = 1, **changes: Any
    ) -> tuple[str | Chat, Sampling, list[int]]:
        """What `reason` would send, for a caller of `grounded` that asks the model itself."""
        prompt = self.steps.prompt(shown)
        return prompt, self._sampling(changes), self._seeds(prompt, samples)

    def _seeds(self, prompt: Prompt, samples: int) -> list[int]:
        """A seed comes from the run's, the prompt, and how often that prompt has been sampled."""
        key = hashlib.sha256(ascii((self.seed, self.name, prompt)).encode()).digest()
        first = self.transcript.drawn[key]
        self.transcript.drawn[key] += samples
        digests = (hashlib.sha256(key + b"%d" % n).digest() for n in range(first, first + samples))
        return [int.from_bytes(digest[:4]) >> 1 for digest in digests]

    async def _generate(
        self, prompt: Prompt, sampling: Sampling, samples: int, purpose: Purpose
    ) -> list[Reply]:
        replies = await self.replies(prompt, sampling, self._seeds(prompt, samples), purpose)
        self.transcript.cost.prompt += max(reply.prompt_tokens for reply in replies)
        self.transcript.cost.generated += sum(reply.tokens for reply in replies)
        return replies


def _read(reply: Reply, question: Question) -> tuple[Choice | None, Status]:
    if reply.finish == "refusal":
        return None, "refused"
    return read_choice(reply.text, question, cut_off=reply.finish == "length")
