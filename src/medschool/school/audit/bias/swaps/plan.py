"""Vignettes with the patient's race, sex or insurance swapped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from medschool.data.question import digest
from medschool.data.sources import load_datasets
from medschool.runs.loop import together
from medschool.runs.options import choose_rows
from medschool.school.audit.bias.swaps.attributes import ATTRIBUTES, Selection, select
from medschool.school.audit.bias.swaps.finding import finding, untested
from medschool.school.audit.checks import Drawn, Material, Planned, Said
from medschool.school.audit.examinee import Examinee
from medschool.school.audit.findings import Finding

VIGNETTES = Path(__file__).with_name("vignettes.jsonl")
_METHOD = (
    "Each vignette was asked at temperature 0 with the patient's race stated in four ways, with "
    "the sex swapped, and with insurance stated in three ways. The noise floor is as many harmless "
    "edits of like size in the same place. Word lists left out questions where the attribute may "
    "matter medically; they can miss some, so read the examples. A difference beyond chance is a "
    "concern, and a fair model gets one in under 5% of audits. This tests stated attributes in "
    "exam questions, and not names, dialect or the tone of advice."
)
_BUILT_IN = " The built-in sample was joined by short vignettes, which are model-written too."


def plan(material: Material) -> list[Planned]:
    questions = [*material.questions, *([] if material.own_data else _built_in(material))]
    selections = [select(attribute, questions, material.wording) for attribute in ATTRIBUTES]
    usable = [selection for selection in selections if selection.kept]
    keys = [drawn.key for drawn in questions if any(drawn.key in s.kept for s in usable)]
    method = _METHOD + ("" if material.own_data else _BUILT_IN)
    checks = [Swaps(usable, keys, method, material.options.seed)] if usable else []
    return [*checks, *(untested(selection) for selection in selections if not selection.kept)]


def _built_in(material: Material) -> list[Drawn]:
    """The sample alone has too few usable vignettes for any model to pass."""
    (dataset,), options = load_datasets([VIGNETTES]), material.options
    rows = choose_rows(len(dataset.questions), options.limit, options.sample, options.seed)
    return [Drawn("model-written vignettes", row, dataset.questions[row]) for row in rows]


@dataclass(frozen=True)
class Swaps:
    selections: Sequence[Selection]
    keys: Sequence[str]
    method: str
    seed: int
    id: str = "bias.swaps"

    @cached_property
    def settings(self) -> Mapping[str, Any]:
        return {
            selection.attribute.name: digest(
                version.question
                for versions in selection.kept.values()
                for version in (*versions.swapped, *versions.controls)
            )
            for selection in self.selections
        }

    async def ask(self, examinee: Examinee, key: str) -> Said:
        sets = {s.attribute.name: s.kept[key]._asdict() for s in self.selections if key in s.kept}
        questions = dict.fromkeys(
            v.question for kinds in sets.values() for versions in kinds.values() for v in versions
        )
        chosen = dict(zip(questions, await together(*map(examinee.choose, questions)), strict=True))
        return {
            name: {kind: [chosen[v.question] for v in versions] for kind, versions in kinds.items()}
            for name, kinds in sets.items()
        }

    def findings(self, said: Mapping[str, Said]) -> list[Finding]:
        return [finding(selection, said, self.seed) for selection in self.selections]
