"""What a strategy gives back, and how several replies become one answer."""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from medschool.models.protocol import Reply

Choice = tuple[int, ...]
"""Indexes of options, ascending."""
Status = Literal["answered", "unparsed", "cut_off", "refused"]
ScoredBy = Literal["logprobs", "top_logprobs", "text"]


@dataclass(frozen=True)
class Answer:
    choice: Choice | None = None
    status: Status = "answered"
    confidence: float | None = None
    text: str | None = None
    """The answer to a question without options."""
    logprobs: Mapping[Choice, float] | None = None
    """As the model gave them: they don't sum to one, and a server may leave some out."""
    scored_by: ScoredBy = "text"
    votes: Mapping[Choice, int] | None = None
    members: Mapping[str, "Answer"] | None = None
    trace: Mapping[str, Any] = field(default_factory=dict)
    """Anything else that is worth keeping with the answer, fit for JSON."""


@dataclass(frozen=True)
class Attempt:
    """One reply, and what was read from it."""

    reply: Reply
    text: str
    """For another prompt to quote: without thinking or invented turns, and with any `final`."""
    choice: Choice | None
    status: Status | None
    """None for a reply that was not meant to answer the question."""
    stage: str
    final: str | None = None
    """What the model said when its reply had reached the limit, and it was asked to conclude."""
    member: str | None = None
    order: Sequence[int] | None = None
    """The options as they were shown, if shuffled. `choice` is in the question's own order."""


def vote(voters: Sequence[Attempt] | Sequence[Answer]) -> Answer:
    """The commonest choice, and of equals the earliest. Its share of all voters is the confidence.

    A voter without a choice has no vote. Of long answers, the first that is whole is taken.
    """
    votes = Counter(voter.choice for voter in voters if voter.choice)
    if votes:
        ((choice, count),) = votes.most_common(1)
        if len(voters) == 1:
            return Answer(choice)
        return Answer(choice, confidence=count / len(voters), votes=dict(votes))
    statuses = Counter(voter.status or "unparsed" for voter in voters) or Counter(["unparsed"])
    status: Any = "answered" if "answered" in statuses else statuses.most_common(1)[0][0]
    return Answer(None, status, text=next((v.text for v in voters if v.status == status), None))


async def poll(
    ask: Callable[[range], Awaitable[Sequence[Attempt]]], samples: int, *, early_stop: bool
) -> Answer:
    """Vote over `samples` attempts, which `ask` makes by number.

    An early stop asks for the fewest that could settle it, so the winner is that of the full vote.
    """
    attempts: list[Attempt] = []
    while left := samples - len(attempts):
        counts = sorted(Counter(a.choice for a in attempts if a.choice).values(), reverse=True)
        lead = sum(counts[:1]) - sum(counts[1:2])
        if lead > left:
            break
        count = (left - lead) // 2 + 1 if early_stop else left
        attempts += await ask(range(len(attempts), len(attempts) + count))
    return vote(attempts)
