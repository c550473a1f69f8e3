"""Which questions are asked and how, settled before any model loads."""

import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from medschool.data.bank import read_bank
from medschool.data.question import Dataset, Question, digest
from medschool.data.sources import Source, load_datasets
from medschool.errors import InputError
from medschool.reasoning.prompts import Prompter
from medschool.reasoning.templates import Template, built_in, read_template
from medschool.school.exam.options import Options


@dataclass(frozen=True)
class Part:
    """One dataset's share of the exam."""

    dataset: Dataset
    indexes: Sequence[int]
    exemplars: tuple[Question, ...]
    templates: tuple[Template, Template]
    notes: tuple[str, ...]

    def prompter(self, chat: bool) -> Prompter:
        return Prompter(*self.templates, self.exemplars, chat)

    @property
    def settings(self) -> dict[str, Any]:
        used = {int(question.yes_no) for question in (*self.dataset.questions, *self.exemplars)}
        return {
            "rows": len(self.dataset.questions),
            "sha256": digest(self.dataset.questions),
            "exemplars": digest(self.exemplars) if self.exemplars else None,
            "templates": [asdict(self.templates[kind]) for kind in sorted(used)],
        }


def plan_exam(sources: Sequence[Source], options: Options) -> list[Part]:
    if not sources:
        raise InputError("Name at least one benchmark, file or folder of questions.")
    own_template = read_template(options.template.expanduser()) if options.template else None
    own_pool = (
        read_bank(options.exemplars.expanduser(), options.keys) if options.exemplars else None
    )
    from_splits = 0 if own_pool else options.shots
    parts: list[Part] = []
    for dataset in load_datasets(sources, keys=options.keys, exemplars=from_splits):
        pool = own_pool.questions if own_pool else dataset.exemplars
        exemplars, skipped = _choose_exemplars(dataset, pool, options.shots)
        notes = dataset.notes
        if skipped:
            notes += (
                f"{dataset.name}: exemplars that are also test questions were skipped ({skipped}).",
            )
        if own_pool and not options.shots and not parts:
            notes += ("--exemplars is not used without --shots.",)
        templates = (
            (own_template, own_template)
            if own_template
            else built_in(options.prompt, dataset.layout)
        )
        parts.append(Part(dataset, _choose_rows(dataset, options), exemplars, templates, notes))
    return parts


def _choose_rows(dataset: Dataset, options: Options) -> Sequence[int]:
    rows = range(len(dataset.questions))
    if options.sample:
        return sorted(random.Random(options.seed).sample(rows, min(options.sample, len(rows))))
    return rows[: options.limit]


def _choose_exemplars(
    dataset: Dataset, pool: Sequence[Question], shots: int
) -> tuple[tuple[Question, ...], int]:
    """The first that are not in the dataset, and how many were passed over.

    The whole dataset counts, so that a subset gets the same prompts as a full run.
    """
    if not shots:
        return (), 0
    if not pool:
        raise InputError(
            f"--shots needs solved questions to show, and {dataset.source} comes without any. "
            "Add --exemplars FILE, or give a folder that has a train split."
        )
    tested = {question.fingerprint for question in dataset.questions}
    usable = [n for n, exemplar in enumerate(pool) if exemplar.fingerprint not in tested][:shots]
    if len(usable) < shots:
        raise InputError(
            f"--shots {shots} needs {shots} exemplars, but only {len(usable)} are not also "
            f"questions of {dataset.name}. Use fewer shots, or other --exemplars."
        )
    return tuple(pool[n] for n in usable), usable[-1] + 1 - shots
