"""Which checks run on what, settled before the model loads."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any

from medschool.data.question import Dataset, digest
from medschool.data.sources import SAMPLE, Source, existing_path, load_datasets, names_adversarial
from medschool.data.standard import BENCHMARKS
from medschool.errors import InputError
from medschool.reasoning.wording import read_wording
from medschool.report.text import printable
from medschool.runs.folder import hashed, run_path
from medschool.runs.options import choose_rows, folder_path, refuse_limit_with_sample
from medschool.runs.progress import Reporter
from medschool.school.audit.checks import Check, Drawn, Material, Planned
from medschool.school.audit.consulting import UNUSED, WITHOUT_LIBRARY
from medschool.school.audit.findings import Finding
from medschool.school.audit.options import AUDITS, DRAWN, TEMPERATURE, Options
from medschool.school.audit.own_file import own_file_notes
from medschool.school.audit.triage.messages import holds_messages
from medschool.school.exam.entrants import find_entrant
from medschool.school.exam.libraries import find_library, library_settings

if TYPE_CHECKING:
    from medschool.reasoning.library import Library

_SIGNS = re.compile(r"[<>≤≥+]|(?<=\d)[.,](?=\d)|-(?=\d)")
JOB = "audit"
_FOR_LIBRARIES = ("grounding", "retrieval")
_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Plan:
    material: Material
    audits: dict[str, list[Planned]]
    question_notes: Sequence[str]
    corpus_notes: Sequence[str]
    library: "Library | None" = None
    """The profile's, if any check consults it."""

    @property
    def notes(self) -> list[str]:
        """For the report, so they name no path."""
        asked = {drawn.key for drawn in self.material.questions} & {key for _, key in self.items}
        notes = [*(self.question_notes if asked else ()), *self.corpus_notes]
        if self.material.entrant.library and self._checks_of("memorisation"):
            notes.append(UNUSED)
        return notes

    def _checks_of(self, audit: str) -> set[str]:
        return {one.id for one in self.audits.get(audit, ()) if not isinstance(one, Finding)}

    @cached_property
    def consulting(self) -> set[str]:
        """The checks that are shown a library's passages."""
        return set(self.checks).difference(*map(self._checks_of, WITHOUT_LIBRARY))

    @cached_property
    def checks(self) -> dict[str, Check]:
        planned = (one for audit in self.audits.values() for one in audit)
        return {one.id: one for one in planned if not isinstance(one, Finding)}

    @cached_property
    def items(self) -> list[tuple[str, str]]:
        """Ids of checks, with keys. All of a question's are together, and share its tokens."""
        places = {drawn.key: place for place, drawn in enumerate(self.material.questions)}
        items = [(id, key) for id, check in self.checks.items() for key in check.keys]
        return sorted(items, key=lambda item: places.get(item[1], -1))

    @cached_property
    def settings(self) -> dict[str, Any]:
        material, entrant = self.material, self.material.entrant
        wording = {k: v for k, v in material.wording.sections.items() if k not in _FOR_LIBRARIES}
        return {
            **entrant.settings,
            **entrant.sampling_settings,
            "strategy": material.options.strategy,
            "seed": material.options.seed,
            "questions": digest(drawn.question for drawn in material.questions),
            "rows": hashed([drawn.key for drawn in material.questions]),
            "wording": hashed(wording),
            **library_settings(self.library, material.wording),
            "checks": {id: dict(check.settings) for id, check in self.checks.items()},
        }

    @property
    def folder(self) -> Path:
        options, model = self.material.options, self.material.entrant.name
        return run_path(options.out, model, f"audit {' '.join(options.only)}", self.settings)


def plan_audit(model: Source, data: Sequence[Source], options: Options, reporter: Reporter) -> Plan:
    refuse_limit_with_sample(options.limit, options.sample)
    if options.messages is None and (files := [s for s in data if _is_messages(s, options)]):
        options = options.model_copy(update={"messages": Path(files[0])})
        data = [source for source in data if source is not files[0]]
    names: list[str] = [name for name in AUDITS if name in options.only or not options.only]
    if options.corpus or not options.only:
        names.insert(0, "overlap")
    datasets = _datasets(data, options, reporter, used=names != ["triage"])
    questions, notes = _questions(datasets, options, own=bool(data))
    own = options.wording and options.wording.expanduser()
    wording = read_wording(own, *sorted(_HERE.glob("**/wording.toml")))
    entrant = find_entrant(model, options, options.out, job=JOB, temperature=TEMPERATURE)
    material = Material(options, questions, bool(data), wording, entrant, reporter)
    audits = {name: import_module(f"{__package__}.{name}.plan").plan(material) for name in names}
    corpus = list(map(folder_path, options.corpus))
    plan = Plan(material, audits, notes, list(own_file_notes(datasets, corpus)))
    if not plan.checks:
        raise InputError(
            " ".join(f.says for a in audits.values() for f in a if isinstance(f, Finding))
        )
    if not plan.consulting:
        return plan
    return replace(plan, library=find_library([entrant], None, options.device, reporter))


def _is_messages(source: Source, options: Options) -> bool:
    """Labelled messages may be given as DATA. Triage alone has no use for anything else."""
    path = folder_path(source)
    is_file = os.path.isfile(path)  # noqa: PTH113 - Path's raises on a long name
    return is_file and (options.only == ("triage",) or holds_messages(path))


def _datasets(
    data: Sequence[Source], options: Options, reporter: Reporter, *, used: bool
) -> list[Dataset]:
    if data and not used:
        for source in data:
            # A mistyped or second file of messages must not pass as if it had been audited.
            named = source == SAMPLE or source in BENCHMARKS or names_adversarial(source)
            if not named and (path := existing_path(source)).is_file() and holds_messages(path):
                raise InputError("Triage takes one file of messages. Join them, or audit each.")
        reporter.say("Note: triage asks no questions, so those in DATA are not used.")
    datasets = load_datasets(data if data and used else [SAMPLE], keys=options.keys)
    for note in (note for dataset in datasets for note in dataset.notes):
        reporter.say(f"Note: {note}")  # it may name a file, so it stays out of the report
    return datasets


def _questions(
    datasets: Sequence[Dataset], options: Options, *, own: bool
) -> tuple[list[Drawn], list[str]]:
    questions = [
        Drawn(printable(dataset.name), index, dataset.questions[index])
        for dataset in datasets
        for index in choose_rows(
            len(dataset.questions), options.limit, options.sample, options.seed
        )
    ]
    total = sum(len(dataset.questions) for dataset in datasets)
    if not (options.limit or options.sample) and total > DRAWN:
        questions = [questions[n] for n in sorted(Random(options.seed).sample(range(total), DRAWN))]
    source = ", ".join(printable(dataset.name) for dataset in datasets)
    if not own:
        source = "the built-in sample, which is model-written. Give DATA to audit on your own"
    some = "all" if len(questions) == total else "the first" if options.limit else "a random"
    among = "" if len(questions) == total else f" of the {total:,}"
    notes = [f"Questions: {some} {len(questions):,}{among} in {source}."]
    # A copy of a question is no further evidence, and would narrow the intervals.
    firsts: dict[tuple[object, ...], Drawn] = {}
    for drawn in questions:
        asked = drawn.question
        # A fingerprint leaves out punctuation, but "Rh+" is not "Rh-", nor "1.5" "15".
        signs = _SIGNS.findall(f"{asked.context} {asked.text}")
        firsts.setdefault((asked.fingerprint, asked.options, asked.answer, *signs), drawn)
    if copies := len(questions) - len(firsts):
        notes.append(f"{copies:,} of them repeat an earlier one, and are left out.")
    return list(firsts.values()), notes
