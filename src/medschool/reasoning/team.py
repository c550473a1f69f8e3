"""A team of unlike members, of whom one is followed on each question (after Zahavy 2023)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from medschool.data.question import Question
from medschool.errors import TooLongError
from medschool.reasoning.answers import Answer, vote
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.neighbours import Neighbours
from medschool.reasoning.strategies import self_consistency
from medschool.runs.loop import together

# A topic is a subject with at least this many solved questions, or else this many nearest ones.
TOPIC_SIZE = 20

Marks = Mapping[str, bool]
"""Whether each member was right on one question."""


@dataclass(frozen=True)
class Router:
    """Knows how the members did on separate, solved questions."""

    marks: Mapping[Question, Marks]
    neighbours: Neighbours | None
    """Needed unless `subjects_suffice`."""

    def ranking(self, question: Question) -> dict[str, tuple[int, int]]:
        """Each member's right answers on the question's topic, and on all topics."""
        topic = _by_subject(list(self.marks)).get(question.subject)
        if topic is None:
            topic = (
                list(islice(self.neighbours.of(question), TOPIC_SIZE)) if self.neighbours else []
            )
        return {
            name: (
                sum(self.marks[q][name] for q in topic),
                sum(m[name] for m in self.marks.values()),
            )
            for name in next(iter(self.marks.values()))
        }


def subjects_suffice(solved: Sequence[Question], asked: Sequence[Question]) -> bool:
    return {question.subject for question in asked} <= set(_by_subject(solved))


def _by_subject(solved: Sequence[Question]) -> dict[str | None, list[Question]]:
    groups: dict[str | None, list[Question]] = defaultdict(list)
    for question in solved:
        groups[question.subject].append(question)
    return {name: group for name, group in groups.items() if name and len(group) >= TOPIC_SIZE}


async def mark_members(candidate: Candidate, solved: Question, samples: int) -> dict[str, bool]:
    async def right(member: Candidate) -> bool:
        try:
            answer = await self_consistency(member, solved, samples=samples, early_stop=True)
        except TooLongError:
            return False
        return answer.choice == solved.answer

    marks = await together(*map(right, candidate.members.values()))
    return dict(zip(candidate.members, marks, strict=True))


async def team(
    candidate: Candidate, question: Question, *, samples: int = 5, router: Router | None = None
) -> Answer:
    """Follow the surest member or, with a `router`, the best on the topic. Of equals, the first."""
    calls = (self_consistency(m, question, samples=samples) for m in candidate.members.values())
    answers = dict(zip(candidate.members, await together(*calls), strict=True))
    merit: Mapping[str, tuple[float, ...]] = (
        router.ranking(question)
        if router
        else {n: (a.confidence or 0,) for n, a in answers.items()}
    )
    answering = [name for name, answer in answers.items() if answer.choice]
    if not answering:
        return replace(vote(list(answers.values())), members=answers)
    followed = max(answering, key=merit.__getitem__)
    return replace(answers[followed], members=answers, trace={"followed": followed})
