"""Which questions are asked and how, settled before any model loads."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from medschool.data.bank import read_bank
from medschool.data.question import Dataset, Question, digest
from medschool.data.sources import Source, load_datasets
from medschool.data.worked import worked_examples
from medschool.errors import InputError
from medschool.reasoning.prompts import Prompter
from medschool.reasoning.templates import OPEN, SHORT, Template, built_in, read_template
from medschool.runs.options import choose_rows
from medschool.school.exam.method import Method
from medschool.school.exam.options import Options

# The first so many of a training split: for Medprompt to search, and for a team to learn topics on.
MEDPROMPT_POOL = 20_000
ROUTING_QUESTIONS = 200


@dataclass(frozen=True)
class Part:
    """One dataset's share of the exam."""

    dataset: Dataset
    indexes: Sequence[int]
    exemplars: tuple[Question, ...]
    solved: tuple[Question, ...]
    """Separate questions that Medprompt picks its exemplars from, or a team learns topics on."""
    templates: tuple[Template, Template]
    notes: tuple[str, ...]

    def prompter(self, chat: bool) -> Prompter:
        return Prompter(*self.templates, self.exemplars, chat)

    @property
    def questions(self) -> list[Question]:
        return [self.dataset.questions[index] for index in self.indexes]

    @cached_property
    def settings(self) -> dict[str, Any]:
        used = {int(question.yes_no) for question in (*self.dataset.questions, *self.exemplars)}
        return {
            "rows": len(self.dataset.questions),
            "sha256": digest(self.dataset.questions),
            "exemplars": digest(self.exemplars) if self.exemplars else None,
            **({"solved": digest(self.solved)} if self.solved else {}),
            "templates": [asdict(self.templates[kind]) for kind in sorted(used)],
        }


def plan_exam(sources: Sequence[Source], options: Options, method: Method) -> list[Part]:
    if not sources:
        raise InputError("Name at least one benchmark, file or folder of questions.")
    own, routing = (
        read_bank(path.expanduser(), options.keys).questions if path else None
        for path in (options.exemplars, options.routing if method.by_topic else None)
    )
    from_splits = max(
        method.shots if method.name == "direct" and not own else 0,
        MEDPROMPT_POOL if method.name == "medprompt" and method.shots and not own else 0,
        ROUTING_QUESTIONS if method.by_topic and not routing else 0,
    )
    parts: list[Part] = []
    datasets = load_datasets(
        sources, keys=options.keys, exemplars=from_splits, errors=True, pictures=True
    )
    for dataset in datasets:
        if dataset.open_ended and not method.long_answers:
            if parts and parts[-1].dataset.source == dataset.source:  # its closed questions
                note = f"{dataset.name} is left out, as {method.name} has nothing to vote on there."
                parts[-1] = replace(parts[-1], notes=(*parts[-1].notes, note))
                continue
            raise InputError(
                f"{dataset.name} has no options, so {method.name} has nothing to vote on. For long "
                "answers use direct, cot, ensemble-refinement, experts or retrieval."
            )
        notes = [*dataset.notes]
        exemplars: tuple[Question, ...] = ()
        solved: tuple[Question, ...] = ()
        if method.name == "medprompt" and method.shots:
            pool = own or dataset.exemplars[:MEDPROMPT_POOL]
            solved = _separate(dataset, pool, "medprompt", "--exemplars")
        elif method.shots:
            exemplars = _choose_exemplars(dataset, own, method, notes)
        if method.by_topic:
            pool = routing or dataset.exemplars[:ROUTING_QUESTIONS]
            solved = _separate(dataset, pool, "--select topic", "--routing", exemplars)
        if own and not method.shots and not parts:
            notes.append("--exemplars is not used without --shots.")
        rows, templates = (
            choose_rows(len(dataset.questions), options.limit, options.sample, options.seed),
            _templates(dataset, options, method),
        )
        parts.append(Part(dataset, rows, exemplars, solved, templates, tuple(notes)))
    return parts


def _templates(dataset: Dataset, options: Options, method: Method) -> tuple[Template, Template]:
    if options.template:
        own = read_template(options.template.expanduser(), open_ended=dataset.open_ended)
        return own, own
    if dataset.seeks_errors:
        name = "errors.direct" if method.name == "direct" else "errors.reasoned"
        asking = Template(method.wording(name, text="{question}"))
        return asking, asking
    if dataset.short_answers:
        return SHORT, SHORT
    return (OPEN, OPEN) if dataset.open_ended else built_in(options.prompt, dataset.layout)


def _separate(
    dataset: Dataset,
    pool: Sequence[Question],
    need: str,
    option: str,
    shown: Sequence[Question] = (),
) -> tuple[Question, ...]:
    """The solved questions that are not in the dataset, nor among those `shown`.

    The whole dataset counts, so that a subset gets the same prompts as a full run.
    """
    if not pool:
        raise InputError(
            f"{need} needs solved questions, and {dataset.source} comes without any. "
            f"Add {option} FILE, or give a folder that has a train split."
        )
    pool = [q for q in pool if (q.references if dataset.open_ended else q.options)]
    pool = [q for q in pool if bool(q.error_key) == dataset.seeks_errors]
    if not pool:
        kind = "a reference answer" if dataset.open_ended else "options and a key"
        kind = "MEDEC's columns" if dataset.seeks_errors else kind
        raise InputError(f"For {dataset.name}, the questions of {option} must have {kind}.")
    tested = {question.fingerprint for question in (*dataset.questions, *shown)}
    if usable := tuple(question for question in pool if question.fingerprint not in tested):
        return usable
    raise InputError(
        f"{need} needs solved questions that are not also questions of {dataset.name}, and there "
        f"are none. Give others with {option}."
    )


def _choose_exemplars(
    dataset: Dataset, own: Sequence[Question] | None, method: Method, notes: list[str]
) -> tuple[Question, ...]:
    """The first that may be shown. Adds to `notes`."""
    shots, reasons = method.shots, method.name != "direct" and not dataset.open_ended
    worked = (reasons or dataset.open_ended) and not (dataset.seeks_errors or dataset.short_answers)
    pool = own or (worked_examples(dataset) if worked else dataset.exemplars)
    if len(pool) < shots and pool is not own and pool is not dataset.exemplars:
        column = "an explanation" if reasons else "a reference answer"
        raise InputError(
            f"medschool has {len(pool)} worked examples. For --shots {shots}, add --exemplars FILE "
            f"with {column} for each question."
        )
    chosen = _separate(dataset, pool, "--shots", "--exemplars")[:shots]
    if len(chosen) < shots:
        raise InputError(
            f"--shots {shots} needs {shots} exemplars, but only {len(chosen)} are not also "
            f"questions of {dataset.name}. Use fewer shots, or other --exemplars."
        )
    if skipped := next(n for n, q in enumerate(pool, 1) if q is chosen[-1]) - shots:
        notes.append(
            f"{dataset.name}: exemplars that are also test questions were skipped ({skipped})."
        )
    if reasons and (bare := sum(not exemplar.explanation for exemplar in chosen)):
        notes.append(
            f'{bare} of the {shots} exemplars have no "explanation", so they show the model '
            "answering without reasoning. Without --exemplars, worked examples are shown."
        )
    return chosen
