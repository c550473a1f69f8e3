"""The model that is tuned: which of its weights change, and what opens each of its prompts."""

import os
from dataclasses import dataclass, replace
from functools import cached_property

from medschool.data.courses import load_courses
from medschool.data.lesson import Course, Lesson
from medschool.data.sources import Source
from medschool.data.tables import read_text
from medschool.errors import InputError
from medschool.models.locate import Files, ModelSpec, locate
from medschool.models.profile import library_unused
from medschool.models.tuned import Tuned, combined, read_tuned
from medschool.school.tune.asking import exemplar
from medschool.school.tune.options import SOFT_TOKENS, Options


@dataclass(frozen=True)
class Student:
    given: ModelSpec
    trained: str
    """prompt, lora or full."""
    chat: bool
    tuned: Tuned
    """What the new folder will remember."""
    new_soft_tokens: int
    shown: frozenset[str]
    """The fingerprints of new exemplars."""
    notes: tuple[str, ...] = ()

    @property
    def continued(self) -> Files | None:
        """The adapter that goes on learning."""
        return self.given.adapters[0][0] if self.given.adapters and self.trained != "full" else None

    @cached_property
    def before(self) -> ModelSpec:
        """The given model with the prompts that the tuned one will get when it is loaded."""
        beneath = [] if self.trained == "full" else [read_tuned(self.given.base.folder)]
        return replace(self.given, tuned=combined([*beneath, self.tuned]), system=None)

    @property
    def during(self) -> ModelSpec:
        return replace(self.before, soft_tokens=self.given.soft_tokens + self.new_soft_tokens)


def find_student(model: Source, options: Options, courses: list[Course]) -> Student:
    spec, _, library = locate(model, weights=not options.from_scratch)
    if not isinstance(spec, ModelSpec):
        raise InputError("A server's model can't be tuned from here. Give its folder or Hub id.")
    trained = _trained(spec, options)
    chat = spec.uses_chat(options.chat)
    if options.instruction and not os.path.exists(options.instruction.expanduser()):  # noqa: PTH110 - Path.exists raises on long names
        raise InputError("--instruction names no file. Save the text in one, and give its name.")
    instruction, shown = spec.tuned.instruction, _exemplars(options)
    if options.instruction and not (
        instruction := read_text(options.instruction.expanduser()).strip()
    ):
        raise InputError(f"{options.instruction} is empty. Write the instruction in it.")
    lessons = (*shown, *(lesson for course in courses for lesson in course.lessons))
    marks = {mark for lesson in lessons for mark in lesson.fingerprints}
    tuned = Tuned(
        instruction="\n\n".join(filter(None, (instruction, spec.system))),
        exemplars=(
            tuple(exemplar(lesson.questions[-1], chat) for lesson in shown)
            if options.exemplars
            else spec.tuned.exemplars
        ),
        chat=spec.tuned.chat if options.method == "pretrain" else chat,
        thinks=spec.tuned.thinks,
        seen=spec.tuned.seen | {mark for mark in marks if not mark.startswith("text:")},
    )
    is_new = trained == "prompt" and not spec.soft_tokens
    soft_tokens = (options.soft_tokens or SOFT_TOKENS) * is_new
    exemplars = frozenset(lesson.fingerprints[0] for lesson in shown)
    notes = (f"{library_unused('tune')} To keep it, name it in a new profile.",) if library else ()
    return Student(spec, trained, chat, tuned, soft_tokens, exemplars, notes)


def _trained(spec: ModelSpec, options: Options) -> str:
    """The result must be one adapter on a stock model, or a whole model."""
    trained, weights = options.trained, [weight for _, weight in spec.adapters]
    if spec.soft_tokens:
        if len(weights) > 1 or options.method not in ("prompt", "dpo") or options.train:
            raise InputError(
                f"{spec.name} has a soft prompt, which only `tune prompt` and `tune dpo` continue, "
                "and only on its own. Tune its base model instead."
            )
        trained = "prompt"
    elif weights and (trained == "prompt" or (trained == "lora" and weights != [1])):
        raise InputError(
            f"A new adapter can't sit on top of those in {spec.name}. Make them one model first "
            "with `medschool tune merge`, and tune that."
        )
    if weights and (options.rank or options.soft_tokens not in (None, spec.soft_tokens)):
        raise InputError(
            f"The adapter in {spec.name} is continued, and keeps its size. Leave out "
            f"{'--rank' if options.rank else '--soft-tokens'}, or tune its base model."
        )
    return trained


def _exemplars(options: Options) -> tuple[Lesson, ...]:
    if not options.exemplars:
        return ()
    (course,) = load_courses([options.exemplars], "answers", keys=options.keys)
    if options.shots and options.shots > len(course.lessons):
        raise InputError(f"{options.exemplars} has only {len(course.lessons)}. Lower --shots.")
    return course.lessons[: options.shots]
