"""The `direct` strategy: the answer is the option that the model finds most probable."""

import math
from dataclasses import dataclass
from itertools import combinations

from medschool.data.question import Question
from medschool.models.protocol import Model
from medschool.reasoning.prompts import SEPARATOR, Prompter

Choice = tuple[int, ...]

# Rounding can make "goes on" look as probable as the list itself, which leaves nothing for "stops".
_LEAST_STOPPING_SHARE = 1e-6


@dataclass(frozen=True)
class Answer:
    logprobs: dict[Choice, float]
    """Of every possible answer, as the model gave them: they don't sum to one."""

    @property
    def choice(self) -> Choice:
        """The first of equals wins."""
        return max(self.logprobs, key=self.logprobs.__getitem__)

    @property
    def confidence(self) -> float:
        """The choice's share of the probability that the model gave to the possible answers."""
        best = self.logprobs[self.choice]
        return 1 / sum(math.exp(logprob - best) for logprob in self.logprobs.values())


async def direct(model: Model, question: Question, prompter: Prompter) -> Answer:
    count = len(question.options)
    sizes = range(1, count + 1) if question.select_all else [1]
    choices = [choice for size in sizes for choice in combinations(range(count), size)]
    replies = [prompter.reply(question, choice) for choice in choices]
    if not question.select_all:
        logprobs = (await model.score(prompter.prompt(question), replies)).logprobs
        return Answer(dict(zip(choices, logprobs, strict=True)))

    # "A" also begins "A, C" and would always beat it, so a list counts only where it stops.
    scores = (
        await model.score(prompter.prompt(question), replies + [r + SEPARATOR for r in replies])
    ).logprobs
    return Answer(
        {
            choice: begins
            + math.log(max(-math.expm1(min(goes_on - begins, 0)), _LEAST_STOPPING_SHARE))
            for choice, begins, goes_on in zip(
                choices, scores, scores[len(choices) :], strict=False
            )
        }
    )
