"""The strategies of Med-PaLM (Singhal 2023) and Med-PaLM 2 (Singhal 2025)."""

from collections.abc import Awaitable, Callable, Mapping

from medschool.data.question import Question
from medschool.errors import TooLongError
from medschool.reasoning.answers import Answer, poll, vote
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.experts import experts
from medschool.reasoning.retrieval import retrieval

Strategy = Callable[[Candidate, Question], Awaitable[Answer]]


async def direct(candidate: Candidate, question: Question) -> Answer:
    return await candidate.choose(question)


async def chain_of_thought(candidate: Candidate, question: Question) -> Answer:
    return vote(await candidate.reason(question))


async def self_consistency(
    candidate: Candidate, question: Question, *, samples: int = 11, early_stop: bool = False
) -> Answer:
    """Sample several chains of thought, and take the commonest choice."""
    return await poll(
        lambda wanted: candidate.reason(question, len(wanted)), samples, early_stop=early_stop
    )


async def ensemble_refinement(
    candidate: Candidate,
    question: Question,
    *,
    samples: int = 11,
    refinements: int = 33,
    early_stop: bool = False,
) -> Answer:
    """Sample drafts, show them all, and vote over the answers that are written after them."""
    wording = candidate.wording
    drafts = await candidate.reason(question, samples, stage="draft")
    texts = (draft.text for draft in drafts if draft.text)
    shown = [wording("refinement.attempt", number=n, text=text) for n, text in enumerate(texts, 1)]
    if not shown:
        return vote(drafts)
    kind = "refinement.long" if question.open_ended else "refinement.choice"
    extra = wording(kind, attempts="\n\n".join(shown))
    try:
        return await poll(
            lambda wanted: candidate.reason(question, len(wanted), extra=extra, stage="refinement"),
            1 if question.open_ended else refinements,  # texts can't be voted on
            early_stop=early_stop,
        )
    except TooLongError as error:
        raise TooLongError(
            f"The refinement prompt with its {len(shown)} drafts is too long: fewer --samples or a "
            f"lower --max-tokens would shorten it. {error}"
        ) from error


# Those that learn nothing from solved questions first.
READY: Mapping[str, Strategy] = {
    "direct": direct,
    "cot": chain_of_thought,
    "self-consistency": self_consistency,
    "ensemble-refinement": ensemble_refinement,
    "experts": experts,
    "retrieval": retrieval,
}
