"""Chain of retrieval (Singhal 2025): look up a draft's claims, and answer from what is found."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING

from medschool.data.question import Question
from medschool.data.sentences import sentences
from medschool.errors import TooLongError
from medschool.reasoning.answers import Answer, vote
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.grounding import PASSAGES, Grounds, quoted
from medschool.reasoning.queries import LONGEST_QUERY, query_for
from medschool.runs.loop import together

if TYPE_CHECKING:
    from medschool.reasoning.library import Hit

CLAIMS = 4
_WORDS_IN_A_CLAIM, _CHARACTERS_IN_A_CLAIM = 4, 16
_QUERY_TOKENS = 48


async def retrieval(candidate: Candidate, question: Question) -> Answer:
    unaided, wording, asked = (
        replace(candidate, library=None),
        candidate.wording,
        query_for(question),
    )

    async def query(claim: str) -> str:
        prompt = wording("retrieval.query", question=asked, claim=claim)
        written = await unaided.write(
            prompt, stage="query", thinking="off", min_tokens=0, max_tokens=_QUERY_TOKENS
        )
        lines = (line.strip(' "*') for line in written.splitlines())
        return next((line for line in lines if line and not line.endswith(":")), claim)

    async def summary(hit: "Hit") -> str:
        prompt = wording("retrieval.summary", question=asked, passage=quoted([hit], wording))
        try:
            return await unaided.write(prompt, stage="summary") or hit.text
        except TooLongError:
            return hit.text

    (draft,) = await unaided.reason(question, exemplars=(), stage="draft")
    queries = dict.fromkeys([asked, *await together(*map(query, claims_of(draft.text)))])
    searches = await together(*map(candidate.search, queries))
    hits = _best_of_each([search.found for search in searches])
    searched = [query for search in searches for query in search.queries]
    candidate.rely_on(question, Grounds(searched, hits, await together(*map(summary, hits))))
    # The draft is not shown again, or the model would cling to it.
    return vote(await candidate.reason(question))


def claims_of(draft: str) -> list[str]:
    """A few of its sentences, from all over it. "Answer: B" is none."""
    claims = [
        sentence[:LONGEST_QUERY]
        for sentence in dict.fromkeys(sentences(draft))
        if len(sentence.split()) >= _WORDS_IN_A_CLAIM
        or (not sentence.isascii() and len(sentence) >= _CHARACTERS_IN_A_CLAIM)
        if not sentence.endswith(":")
    ]
    count = min(CLAIMS, len(claims))
    return [claims[n * len(claims) // count] for n in range(count)]


def _best_of_each(found: "Sequence[Sequence[Hit]]") -> "list[Hit]":
    """Each query's best before any's second, as scores for different queries don't compare."""
    hits: dict[tuple[str, str, str], Hit] = {}
    for hit in (hit for rank in zip_longest(*found) for hit in rank if hit):
        hits.setdefault((hit.file, hit.place, hit.text), hit)
    return list(hits.values())[:PASSAGES]
