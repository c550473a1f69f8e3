"""The model as a strategy meets it: it takes questions, and keeps a record of all that it says."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

from medschool.data.question import Question
from medschool.errors import TooLongError
from medschool.models.protocol import Chat, Continued, Model, Prompt, Reply, Sampling
from medschool.reasoning.answers import Answer, Attempt, Choice, Status, vote
from medschool.reasoning.direct import from_alternatives, likeliest
from medschool.reasoning.prompts import Prompter
from medschool.reasoning.reading import declines, own_text, read_choice
from medschool.reasoning.shuffling import shuffled
from medschool.reasoning.steps import StepPrompter
from medschool.reasoning.templates import BARE
from medschool.reasoning.wording import Wording
from medschool.runs.loop import together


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

    @property
    def attempts(self) -> list[Attempt]:
        return [attempt for call in self.calls for attempt in call]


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
        return await self._choose(question, "answer")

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
        other = shuffle and shuffled(question, f"{self.seed} strategy {shuffle}")
        shown, order = other or (question, None)
        prompt = self.steps.prompt(shown, extra, exemplars)
        return await self._ask(prompt, shown, self._sampling(changes), samples, stage, order)

    async def write(self, text: str, *, stage: str = "note", **changes: Any) -> str:
        """The reply to any `text`, without its thinking."""
        (attempt,) = await self._ask(self.steps.free(text), None, self._sampling(changes), 1, stage)
        return attempt.text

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

        async def attempt(reply: Reply) -> Attempt:
            unfinished = Continued(prompt, reply, "", "", sampling.thinking)
            if question is None or question.open_ended:
                text, status, final = await self._as_text(unfinished, sampling)
                choice = None
            else:
                text, status, final, choice = await self._as_choice(unfinished, question, sampling)
            choice = tuple(sorted(order[n] for n in choice)) if choice and order else choice
            outcome = status if question else None
            return Attempt(reply, text, choice, outcome, stage, final, self.name, order)

        call += await together(*map(attempt, await self._generate(prompt, sampling, samples)))
        return list(call)

    async def _as_choice(
        self, unfinished: Continued, question: Question, sampling: Sampling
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
                ending = await self._conclude(unfinished, sampling)
                choice, final = _read(ending, question)[0], ending.text.strip()
        if choice is None:
            return text, "cut_off", final, None
        return f"{text}\n{final}".strip(), "answered", final, choice

    async def _as_text(
        self, unfinished: Continued, sampling: Sampling
    ) -> tuple[str, Status, str | None]:
        reply, final = unfinished.reply, None
        if reply.finish == "length" and not reply.text.strip():  # it was still thinking
            with self._unless_too_long():
                request = self.wording("reasoning.final_text")
                reply = await self._conclude(replace(unfinished, request=request), sampling)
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

    async def _conclude(self, unfinished: Continued, sampling: Sampling) -> Reply:
        thinking = "off" if unfinished.reply.thinking_tokens else sampling.thinking
        sampling = replace(sampling, temperature=0.0, min_tokens=0, thinking=thinking)
        (reply,) = await self._generate(unfinished, sampling, 1)
        return reply

    async def _likeliest(self, prompt: Prompt, question: Question) -> Answer | None:
        prompter = self.steps.prompter
        space = " " if isinstance(prompt, Continued) else prompter.space_before(question)
        if found := await likeliest(self.model, prompt, question, prompter, space):
            self.transcript.cost.prompt += found[1]
        return found[0] if found else None

    async def _generate(self, prompt: Prompt, sampling: Sampling, samples: int) -> list[Reply]:
        """A seed comes from the run's, the prompt, and how often that prompt has been sampled."""
        key = hashlib.sha256(ascii((self.seed, self.name, prompt)).encode()).digest()
        first = self.transcript.drawn[key]
        self.transcript.drawn[key] += samples
        digests = (hashlib.sha256(key + b"%d" % n).digest() for n in range(first, first + samples))
        seeds = [int.from_bytes(digest[:4]) >> 1 for digest in digests]
        replies = await self.model.generate(prompt, sampling, seeds)
        self.transcript.cost.prompt += max(reply.prompt_tokens for reply in replies)
        self.transcript.cost.generated += sum(reply.tokens for reply in replies)
        return replies


def _read(reply: Reply, question: Question) -> tuple[Choice | None, Status]:
    if reply.finish == "refusal":
        return None, "refused"
    return read_choice(reply.text, question, cut_off=reply.finish == "length")
