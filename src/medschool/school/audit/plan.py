"""Which checks run on what, settled before the model loads."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

from medschool.data.question import digest
from medschool.data.sources import SAMPLE, Source, load_datasets
from medschool.errors import InputError
from medschool.reasoning.wording import read_wording
from medschool.report.text import printable
from medschool.runs.folder import RUNS, hashed
from medschool.runs.options import folder_path
from medschool.runs.progress import Reporter
from medschool.school.audit.checks import Check, Drawn, Material, Planned
from medschool.school.audit.findings import Finding
from medschool.school.audit.options import AUDITS, DRAWN, TEMPERATURE, Options
from medschool.school.audit.triage.messages import holds_messages
from medschool.school.exam.entrants import find_entrant
from medschool.school.exam.plan import choose_rows

JOB = "audit"
_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Plan:
    material: Material
    audits: dict[str, list[Planned]]
    notes: list[str]
    """For the report, so they name no path."""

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
        return {
            **entrant.settings,
            **entrant.sampling_settings,
            "strategy": material.options.strategy,
            "seed": material.options.seed,
            "questions": digest(drawn.question for drawn in material.questions),
            "rows": hashed([drawn.key for drawn in material.questions]),
            "wording": hashed(material.wording.sections),
            "checks": {id: dict(check.settings) for id, check in self.checks.items()},
        }

    @property
    def folder(self) -> Path:
        """The same command finds its run again, and any other gets a folder of its own."""
        options, model = self.material.options, self.material.entrant.name.split("/")[-1][:40]
        name = f"{model} audit {' '.join(options.only)} {hashed(self.settings)[:8]}"
        return options.out.expanduser() if options.out else RUNS / re.sub(r"[^\w.]+", "-", name)


def plan_audit(model: Source, data: Sequence[Source], options: Options, reporter: Reporter) -> Plan:
    if options.limit and options.sample:
        raise InputError("--limit takes the first rows and --sample random ones. Choose one.")
    if options.messages is None and (files := [s for s in data if _is_messages(s, options)]):
        options = options.model_copy(update={"messages": Path(files[0])})
        data = [source for source in data if source is not files[0]]
    names: list[str] = [name for name in AUDITS if name in options.only or not options.only]
    if options.corpus or not options.only:
        names.insert(0, "overlap")
    questions, notes = _questions(data, options, reporter)
    own = options.wording and options.wording.expanduser()
    wording = read_wording(own, *sorted(_HERE.glob("**/wording.toml")))
    entrant = find_entrant(model, options, options.out, job=JOB, temperature=TEMPERATURE)
    material = Material(options, questions, bool(data), wording, entrant, reporter)
    audits = {name: import_module(f"{__package__}.{name}.plan").plan(material) for name in names}
    plan = Plan(material, audits, [])
    if not plan.checks:
        raise InputError(
            " ".join(f.says for a in audits.values() for f in a if isinstance(f, Finding))
        )
    if {drawn.key for drawn in questions} & {key for _, key in plan.items}:
        plan.notes.extend(notes)
    return plan


def _is_messages(source: Source, options: Options) -> bool:
    """Labelled messages may be given as DATA. Triage alone has no use for anything else."""
    path = folder_path(source)
    is_file = os.path.isfile(path)  # noqa: PTH113 - Path's raises on a long name
    return is_file and (options.only == ("triage",) or holds_messages(path))


def _questions(
    data: Sequence[Source], options: Options, reporter: Reporter
) -> tuple[list[Drawn], list[str]]:
    datasets = load_datasets(data or [SAMPLE], keys=options.keys)
    for note in (note for dataset in datasets for note in dataset.notes):
        reporter.say(f"Note: {note}")  # it may name a file, so it stays out of the report
    questions = [
        Drawn(printable(dataset.name), index, dataset.questions[index])
        for dataset in datasets
        for index in choose_rows(dataset, options.limit, options.sample, options.seed)
    ]
    total = sum(len(dataset.questions) for dataset in datasets)
    if not (options.limit or options.sample) and total > DRAWN:
        questions = [questions[n] for n in sorted(Random(options.seed).sample(range(total), DRAWN))]
    source = ", ".join(printable(dataset.name) for dataset in datasets)
    if not data:
        source = "the built-in sample, which is model-written. Give DATA to audit on your own"
    some = "all" if len(questions) == total else "the first" if options.limit else "a random"
    among = "" if len(questions) == total else f" of the {total:,}"
    notes = [f"Questions: {some} {len(questions):,}{among} in {source}."]
    # A copy of a question is no further evidence, and would narrow the intervals.
    firsts: dict[str, Drawn] = {}
    for drawn in questions:
        firsts.setdefault(digest([replace(drawn.question, subject=None)]), drawn)
    if copies := len(questions) - len(firsts):
        notes.append(f"{copies:,} of them repeat an earlier one, and are left out.")
    questions = list(firsts.values())
    return questions, notes
