"""A model whose replies a test decides, and a candidate made from it."""

import asyncio
from dataclasses import dataclass

from medschool.data.question import Question
from medschool.models.protocol import Continued, Reply, Sampling
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.prompts import Prompter
from medschool.reasoning.steps import StepPrompter
from medschool.reasoning.templates import DEFAULT
from medschool.reasoning.wording import read_wording

QUESTION = Question("Which drug reverses it?", ("Aspirin", "Protamine", "Insulin", "Digoxin"), (1,))


@dataclass(frozen=True)
class Call:
    prompt: object
    sampling: Sampling
    seeds: tuple

    @property
    def turns(self):
        if isinstance(self.prompt, Continued):
            return [self.prompt.request]
        return (
            [self.prompt]
            if isinstance(self.prompt, str)
            else [m.content for m in self.prompt.messages]
        )

    @property
    def last(self):
        return self.turns[-1]


class Scripted:
    """`script` is the replies in order, or a function from a `Call` to each of its replies."""

    def __init__(self, script):
        replies = None if callable(script) else iter(script)
        self._script = script if callable(script) else lambda _: next(replies)
        self.calls = []

    async def score(self, prompt, continuations):
        return None

    async def generate(self, prompt, sampling, seeds=(0,)):
        self.calls.append(call := Call(prompt, sampling, tuple(seeds)))
        replies = [self._script(call) for _ in seeds]
        await asyncio.sleep(0)
        return [
            r if isinstance(r, Reply) else Reply(r, tokens=3, prompt_tokens=10) for r in replies
        ]


def candidate(script, exemplars=(), chat=True, **fields):
    steps = StepPrompter(Prompter(DEFAULT, DEFAULT, tuple(exemplars), chat), read_wording())
    return Candidate(Scripted(script), steps, **fields)


def answers(letters):
    """A reply for each letter. A dash is one that chooses nothing."""
    return ["It is hard to say." if letter == "-" else f"Answer: {letter}" for letter in letters]
