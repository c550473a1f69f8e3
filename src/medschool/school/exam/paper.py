"""All that is settled before an exam begins, and the settings that name its run."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medschool.models.embedder import Embedder
from medschool.reasoning.team import subjects_suffice
from medschool.runs.folder import hashed, run_path
from medschool.runs.options import flag
from medschool.school.exam.entrants import Entrant
from medschool.school.exam.libraries import library_settings
from medschool.school.exam.method import Method
from medschool.school.exam.options import Options
from medschool.school.exam.plan import Part
from medschool.school.exam.seen import Seen

if TYPE_CHECKING:
    from medschool.reasoning.library import Library


@dataclass(frozen=True)
class Member:
    name: str
    entrant: int
    role: str = ""


@dataclass(frozen=True)
class Paper:
    options: Options
    method: Method
    parts: list[Part]
    entrants: list[Entrant]
    seen: Seen
    library: "Library | None" = None

    @property
    def planned(self) -> int:
        return sum(len(part.indexes) for part in self.parts)

    @property
    def name(self) -> str:
        others = len(self.entrants) - 1
        return self.entrants[0].name + (f" and {others} more" if others else "")

    @cached_property
    def members(self) -> list[Member]:
        """A team of one model differs by prompt."""
        if len(self.entrants) == 1:
            roles = self.method.wording.sections["team"] if self.method.name == "team" else {}
            return [Member(name, 0, role) for name, role in roles.items()]
        names = [entrant.name for entrant in self.entrants]
        return [
            Member(name if names.count(name) == 1 else f"{name} {number + 1}", number)
            for number, name in enumerate(names)
        ]

    @cached_property
    def only_scores(self) -> bool:
        """The model writes nothing, so no sampling setting can matter."""
        return (
            self.method.name == "direct"
            and self.entrants[0].scores_directly
            and not any(part.dataset.open_ended for part in self.parts)
        )

    @cached_property
    def has_pictures(self) -> bool:
        return any(part.dataset.has_pictures for part in self.parts)

    def searches(self, part: Part) -> bool:
        by_subject = self.method.by_topic and subjects_suffice(part.solved, part.questions)
        return bool(part.solved) and not by_subject

    @cached_property
    def embedder(self) -> Embedder:
        return Embedder(self.method.embedder, device=self.options.device)

    @property
    def notes(self) -> list[str]:
        notes, options, entrants = [*self.method.notes], self.options, self.entrants
        unused = [flag(name) for name in options.chosen if name != "thinking"]
        if self.only_scores and unused:
            notes.append(f"direct writes no reply here, so it does not use {' or '.join(unused)}.")
        if not any(e.local for e in entrants) and (options.dtype != "auto" or options.memory):
            notes.append("--dtype and --memory have no effect on a server.")
        cold = any(entrant.sampling.temperature == 0 for entrant in entrants)
        if cold and self.method.samples > 1 and self.method.name != "medprompt":
            notes.append("At temperature 0 all samples are alike, so their vote adds nothing.")
        if not (options.pictures or self.has_pictures):
            notes.append("--no-pictures has no effect, as no question has one.")
        if self.seen.note:
            notes.append(self.seen.note)
        return [*notes, *(note for part in self.parts for note in part.notes)]

    @cached_property
    def settings(self) -> dict[str, Any]:
        options, method, first = self.options, self.method, self.entrants[0]
        settings = first.settings | {
            "prompt": "template" if options.template else options.prompt,
            "strategy": method.name,
            "shots": method.shots,
            **options.model_dump(include={"shuffles", "limit", "sample", "seed"}),
            "data": {part.dataset.name: part.settings for part in self.parts},
        }
        if self.seen.questions:
            settings["include_seen"] = self.seen.included
        if self.has_pictures:
            settings["pictures"] = options.pictures
        settings |= library_settings(self.library, method.wording)
        if self.only_scores:
            return settings
        prompts = [method.wording.sections[name] for name in method.wording_used]
        explanations = [q.explanation for part in self.parts for q in part.exemplars]
        further = {
            "wording": hashed(prompts),
            "explanations": method.name != "direct" and any(explanations) and hashed(explanations),
            "source": method.own and method.own.digest,
            "embedder": any(map(self.searches, self.parts)) and self.embedder.revision,
            "members": [e.settings | e.sampling_settings for e in self.entrants[1:]],
        }
        further = {name: value for name, value in further.items() if value}
        return settings | {"method": method.values | first.sampling_settings | further}

    @property
    def folder(self) -> Path:
        parts, model = self.parts, self.entrants[0].name
        data = parts[0].dataset.name[:30] if len(parts) == 1 else f"{len(parts)}-datasets"
        strategy = "" if self.method.name == "direct" else self.method.name.split(":")[-1][:30]
        return run_path(self.options.out, model, f"{data} {strategy}", self.settings)
