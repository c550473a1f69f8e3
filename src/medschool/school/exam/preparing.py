"""Making a strategy ready for one dataset, with whatever it must first learn from solved ones."""

import hashlib
from dataclasses import replace
from functools import partial

from medschool.data.question import Question
from medschool.errors import ItemError, MedschoolError
from medschool.models.opening import OpenModels
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.medprompt import Chains, medprompt
from medschool.reasoning.neighbours import Neighbours
from medschool.reasoning.steps import StepPrompter
from medschool.reasoning.strategies import READY, Strategy
from medschool.reasoning.team import Marks, Router, mark_members, team
from medschool.runs.folder import RunFolder
from medschool.runs.loop import for_each
from medschool.runs.memo import Memo
from medschool.runs.progress import Reporter
from medschool.school.exam.paper import Paper
from medschool.school.exam.plan import Part


def candidate_for(paper: Paper, part: Part, models: OpenModels) -> Candidate:
    def sitter(number: int, name: str | None = None, role: str = "") -> Candidate:
        entrant = paper.entrants[number]
        steps = StepPrompter(part.prompter(entrant.wanted.chat), paper.method.wording, role)
        seed, library = paper.options.seed, paper.library
        return Candidate(models[number], steps, entrant.sampling, seed, name, library=library)

    members = {m.name: sitter(m.entrant, m.name, m.role) for m in paper.members}
    return replace(sitter(0), members=members)


def neighbours_for(paper: Paper, part: Part, folder: RunFolder, reporter: Reporter) -> Neighbours:
    reporter.say(f"Embedding {len(part.solved):,} solved questions with {paper.embedder.name}")
    name = hashlib.sha256(part.settings["solved"].encode()).hexdigest()[:8]
    cache = folder.path / f"embeddings-{name}.npz"
    return Neighbours(paper.embedder, part.solved, part.questions, cache)


async def strategy_for(
    paper: Paper,
    part: Part,
    candidate: Candidate,
    neighbours: Neighbours | None,
    folder: RunFolder,
    reporter: Reporter,
    window: int,
) -> Strategy:
    method = paper.method
    if method.own:
        return method.own
    if method.name in READY:
        return partial(READY[method.name], **method.values)
    memo = Memo(folder.preparation, part.dataset.name)
    if method.name == "medprompt":
        chains = Chains(neighbours, memo) if neighbours else None
        return partial(medprompt, chains=chains, shots=method.shots, **method.values)
    if not method.by_topic:
        return partial(team, samples=method.samples)

    marks: dict[Question, Marks] = {}

    async def mark(solved: Question) -> None:
        work = partial(mark_members, candidate.afresh(), solved, method.samples)
        marks[solved] = await memo.get("marks", solved, work)

    try:
        with reporter.counting("Learning topics", 0, len(part.solved)) as advance:
            await for_each(part.solved, mark, lambda _: advance(), window)
    except ItemError as error:
        raise MedschoolError(
            f"Learning topics failed. Run it again to continue. {error}"
        ) from error
    return partial(team, samples=method.samples, router=Router(marks, neighbours))
