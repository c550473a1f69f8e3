"""Which questions of several runs are the same question."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass

from medschool.errors import InputError
from medschool.school.exam.stored import Item, Outcome, Run, ScoredOn


@dataclass(frozen=True, slots=True)
class Shared:
    """A question that every run has a result for. Both tuples are in the order of the runs."""

    items: tuple[Item, ...]
    outcomes: tuple[Outcome, ...]


@dataclass(frozen=True)
class Matching:
    compared: list[Shared]
    """Those with options."""
    written: list[Shared]
    """Those whose answers are written and scored."""
    unfinished: list[tuple[Item, ...]]
    """In every run's plan, but some run failed on it or has not asked it."""
    kinds: Collection[ScoredOn]
    unscored: int
    """Open-ended questions with nothing to score them on."""
    repeats: int
    """How many of `finished` are a further copy of another."""

    @property
    def finished(self) -> list[Shared]:
        return [*self.compared, *self.written]


def match(runs: Sequence[Run], unjudged: str | None) -> Matching:
    """`unjudged` is why answers can't be compared on their statements, if so."""
    kinds: list[ScoredOn] = ["options", "errors", "words"]
    kinds += [] if unjudged else ["statements"]
    # A run that did not store its questions borrows them from one on the same dataset.
    known = {item.origin: item.content for run in runs for item in run.items if item.content}
    holders = Counter(origin for run in runs for origin in {item.origin for item in run.items})

    def precedence(item: Item) -> tuple[int, str, int]:
        """Copies pair one to one, and a copy pairs with itself before it pairs with its twin."""
        count = holders[item.origin]
        return (-count, *item.origin) if count > 1 else (0, item.dataset, item.index)

    copies: list[dict[Hashable, list[Item]]] = [defaultdict(list) for _ in runs]
    for run, by_content in zip(runs, copies, strict=True):
        for item in sorted(run.items, key=precedence):
            if item.scored_on in kinds:
                by_content[known.get(item.origin, item.origin)].append(item)
    common = [
        items
        for content in copies[0]
        for items in zip(*(by_content.get(content, ()) for by_content in copies), strict=False)
    ]
    order = {name: number for number, name in enumerate(runs[0].selection.data)}
    common.sort(key=lambda items: (order[items[0].dataset], items[0].index))

    compared, unfinished = [], []
    for items in common:
        outcomes = tuple(item.outcome for item in items if item.outcome)
        if len(outcomes) == len(runs):
            compared.append(Shared(items, outcomes))
        else:
            unfinished.append(items)
    if not compared:
        raise InputError(unjudged or _why_nothing(runs, copies, unfinished))
    distinct = {known.get(shared.items[0].origin, shared.items[0].origin) for shared in compared}
    return Matching(
        compared=[shared for shared in compared if not shared.items[0].open_ended],
        written=[shared for shared in compared if shared.items[0].open_ended],
        unfinished=unfinished,
        kinds=kinds,
        unscored=max(sum(not item.scored_on for item in run.items) for run in runs),
        repeats=len(compared) - len(distinct),
    )


def _why_nothing(
    runs: Sequence[Run],
    copies: Sequence[dict[Hashable, list[Item]]],
    unfinished: Sequence[tuple[Item, ...]],
) -> str:
    if unfinished:
        behind = [
            str(run.folder.path)
            for number, run in enumerate(runs)
            if any(items[number].outcome is None for items in unfinished)
        ]
        return (
            "Every question that the runs have in common failed or was not asked in one of them. "
            f"Finish {', '.join(behind)} by repeating the exam command."
        )
    for run, by_content in zip(runs, copies, strict=True):
        if run.items and not by_content:
            return (
                f"{run.folder.path} has only open-ended questions, which have no right answer to "
                "count. Compare runs on questions with options, statements or marked errors."
            )
    remaining, last = set(copies[0]), 0
    while remaining or not last:
        last += 1
        remaining &= copies[last].keys()
    older = any(item.content is None for run in runs[: last + 1] for item in run.items)
    return (
        f"{runs[last].folder.path} has no questions in common with "
        f"{runs[0].folder.path if last == 1 else 'all the runs before it'}. Questions are the same "
        "only if their wording, pictures, options and right answer are. Examine each on the same "
        "data."
        + older
        * " A run without asked-questions.jsonl pairs only with runs on the very same dataset."
        + any(run.seen and not run.includes_seen for run in runs[: last + 1])
        * " A tuned model's run leaves out the questions that it was tuned on."
    )
