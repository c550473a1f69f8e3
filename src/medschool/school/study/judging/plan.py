"""All that is settled before a judge's model loads: its options, its items and its settings."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any, Literal

from pydantic import Field

from medschool.data.question import Question, digest
from medschool.errors import InputError
from medschool.reasoning.prompts import Prompter
from medschool.reasoning.steps import StepPrompter
from medschool.reasoning.templates import BARE
from medschool.school.exam.entrants import Entrant
from medschool.school.exam.options import ModelOptions
from medschool.school.study.judging.prompts import Prompts
from medschool.school.study.records import Contents, Item

MAX_NAME = 60


class Options(ModelOptions):
    name: str | None
    strategy: Literal["direct", "cot"]
    wording: Path | None
    limit: int | None = Field(ge=1)


def checked_name(name: str) -> str:
    if not re.fullmatch(rf"\w[\w.-]{{0,{MAX_NAME - 1}}}", name):
        raise InputError(
            f"--name names a folder within the study. Use up to {MAX_NAME} letters, digits, dots "
            "and hyphens, and begin with a letter or digit."
        )
    return name


@dataclass(frozen=True)
class Plan:
    options: Options
    contents: Contents
    entrant: Entrant
    prompts: Prompts

    @property
    def name(self) -> str:
        model = re.sub(r"[^\w.]+", "-", self.entrant.name.rpartition("/")[2])[: MAX_NAME - 4]
        suffix = "-cot" if self.options.strategy == "cot" else ""
        return self.options.name or (model.strip(".-") or "judge") + suffix

    @cached_property
    def items(self) -> list[Item]:
        """People's questions first, then the rest, each at random: wherever a run stops, it has a
        random sample, and as much as it can have to check the judge against."""
        contents, peoples = self.contents, {item.case for item in self.contents.planned}
        cases = list(range(len(contents.cases)))
        Random(f"judge {self.options.seed}").shuffle(cases)
        cases.sort(key=lambda case: case not in peoples)
        slots = range(len(contents.design.slots))
        return [Item(case, slot) for case in cases[: self.options.limit] for slot in slots]

    @property
    def only_scores(self) -> bool:
        """The model writes nothing, so no sampling setting can matter."""
        return self.options.strategy == "direct" and self.entrant.scores_directly

    @property
    def steps(self) -> StepPrompter:
        prompter = Prompter(BARE, BARE, (), self.entrant.wanted.chat)
        return StepPrompter(prompter, self.prompts.wording)

    @property
    def first_questions(self) -> list[Question]:
        """Of the first case that has any axis."""
        design = self.contents.design
        case = next(case for case in self.contents.cases if design.axes(case))
        return [a.question for side in (False, True) for a in self.prompts.questions(case, 0, side)]

    @property
    def settings(self) -> dict[str, Any]:
        """Without `limit`, so that a run can be taken further."""
        sections = self.prompts.wording.sections
        said = [sections["judge"], None if self.only_scores else sections["reasoning"]]
        return {
            "study": self.contents.design.id,
            "items_for_people": len(self.contents.planned),
            **self.entrant.settings,
            "strategy": self.options.strategy,
            "seed": self.options.seed,
            **({} if self.only_scores else self.entrant.sampling_settings),
            "wording": hashlib.sha256(ascii(said).encode()).hexdigest(),
            # After an upgrade, the same wording might be laid out otherwise.
            "prompts": digest(self.first_questions),
        }
