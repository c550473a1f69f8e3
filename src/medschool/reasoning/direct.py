"""The option that a model finds most probable, with no reasoning written first."""

import math
from collections.abc import Mapping
from itertools import combinations

from medschool.data.question import Question
from medschool.models.protocol import Model, Prompt, Reply
from medschool.reasoning.answers import Answer, Choice, ScoredBy
from medschool.reasoning.prompts import SEPARATOR, Prompter

# Rounding can make "goes on" look as probable as the list itself, which leaves nothing for "stops".
_LEAST_STOPPING_SHARE = 1e-6


async def likeliest(
    model: Model, prompt: Prompt, question: Question, prompter: Prompter, space: str
) -> tuple[Answer, int] | None:
    """Also the prompt's length in tokens. None if the model gives no probabilities."""
    count = len(question.options)
    sizes = range(1, count + 1) if question.select_all else [1]
    choices = [choice for size in sizes for choice in combinations(range(count), size)]
    replies = [space + prompter.named(question, choice) for choice in choices]
    longer = [reply + SEPARATOR for reply in replies] if question.select_all else []
    scores = await model.score(prompt, replies + longer)
    if scores is None:
        return None
    logprobs = dict(zip(choices, scores.logprobs, strict=False))
    # "A" also begins "A, C" and would always beat it, so a list counts only where it stops.
    for choice, goes_on in zip(choices, scores.logprobs[len(choices) :], strict=False):
        stops = -math.expm1(min(goes_on - logprobs[choice], 0))
        logprobs[choice] += math.log(max(stops, _LEAST_STOPPING_SHARE))
    return _best(logprobs, scores.method), scores.prompt_tokens


def from_alternatives(
    reply: Reply, said: Choice, question: Question, prompter: Prompter
) -> Answer | None:
    """The options' probabilities at the first token that names one, if that is the reply's choice.

    Otherwise that token may be a mere word, as in "A biopsy", and the probabilities mean nothing.
    """
    if question.select_all:
        return None
    named = {prompter.named(question, (n,)): (n,) for n in range(len(question.options))}

    def option(token: str) -> Choice | None:
        return named.get(token.strip().strip("*(.):"))

    place = next((place for place in reply.alternatives if option(place.token)), None)
    if place is None or option(place.token) != said:
        return None
    shares: dict[Choice, float] = dict.fromkeys(named.values(), 0.0)
    for token, logprob in place.logprobs.items():
        if choice := option(token):
            shares[choice] += math.exp(min(logprob, 0))
    if not shares[said]:
        return None
    return _best({c: math.log(share) for c, share in shares.items() if share}, "top_logprobs")


def _best(logprobs: Mapping[Choice, float], scored_by: ScoredBy) -> Answer:
    """The first of equals wins. Confidence is its share of what the possible answers were given."""
    known = {choice: logprob for choice, logprob in logprobs.items() if math.isfinite(logprob)}
    choice = max(known, key=known.__getitem__)
    confidence = 1 / sum(math.exp(logprob - known[choice]) for logprob in known.values())
    return Answer(choice, confidence=confidence, logprobs=known, scored_by=scored_by)
