"""Conversations with a model whose replies a test decides."""

import asyncio
import re

from drafts import Believer
from scripted import Scripted

from medschool.clinic.ask.advisor import WORDING, Advisor
from medschool.clinic.ask.conversation import Conversation
from medschool.clinic.ask.speaker import Speaker
from medschool.errors import TooLongError
from medschool.reasoning.checking.checker import Checker
from medschool.reasoning.prompts import Prompter
from medschool.reasoning.steps import StepPrompter
from medschool.reasoning.templates import OPEN
from medschool.reasoning.wording import read_wording

GUIDES = {
    "gout.md": "# Gout\n\nAllopurinol is started at 100 mg daily. Colchicine treats acute flares.",
    "diabetes.md": "# Diabetes\n\nMetformin is started at 500 mg daily. It can cause diarrhoea.",
}


class Talker(Scripted):
    """It also streams, raises a reply that is an error, and reads at most `window` words."""

    def __init__(self, script, window=10_000, blind=None):
        super().__init__(script)
        self.window, self._blind = window, blind

    async def blindness(self):
        return self._blind

    async def generate(self, prompt, sampling, seeds=(0,)):
        if sum(len(turn.content.split()) for turn in prompt.messages) > self.window:
            raise TooLongError("The prompt is too long.")
        return await super().generate(prompt, sampling, seeds)

    async def stream(self, prompt, sampling, seed=0):
        (reply,) = await self.generate(prompt, sampling, [seed])
        if isinstance(reply.text, BaseException):
            raise reply.text
        for word in re.findall(r"\s*\S+", reply.text):
            yield word
            await asyncio.sleep(0)
        yield reply


def advisor(script, library=None, doubted=(), **model):
    steps = StepPrompter(Prompter(OPEN, OPEN, (), True), read_wording(None, WORDING))
    speaker = Speaker(Talker(script, **model), steps, library=library)
    return Advisor(speaker, library, lambda: Checker(Believer(*doubted)))


def talk(conversation, *messages, **options):
    """The result of each message. An advisor is given a new conversation."""
    if isinstance(conversation, Advisor):
        conversation = Conversation(conversation)

    async def say_all():
        return [await conversation.say(message, **options) for message in messages]

    return asyncio.run(say_all())
