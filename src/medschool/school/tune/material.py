"""Lessons as examples in tokens, less those that can't be used, with some held out."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from medschool.data.lesson import Course, Lesson
from medschool.errors import InputError, ItemError, TooLongError
from medschool.models.language import Language
from medschool.school.tune.asking import prompt_for, reply_to
from medschool.school.tune.options import WINDOW, Options
from medschool.training.examples import Example, Row

HELD_OUT_SHARE = 0.1
# By default, of each DATA. More would cost much time, and hardly change the choice of checkpoint.
MOST_HELD_OUT = 200
# A text that has more than this share of the windows can't be held out, or left in, as a whole.
_MOST_IN_ONE_GROUP = 0.05


class Item(NamedTuple):
    lesson: Lesson
    example: Example
    group: str
    """Items of one group are all held out, or all trained on."""


@dataclass
class Material:
    """Of one course. The lists of text are the places of lessons that were left out."""

    course: Course
    training: list[Item] = field(default_factory=list)
    held_out: list[Item] = field(default_factory=list)
    too_long: list[str] = field(default_factory=list)
    same_answers: list[str] = field(default_factory=list)
    shown: int = 0
    """How many lessons were left out for being exemplars."""

    @property
    def no_target(self) -> list[str]:
        return list(self.course.no_target)


def tokenised(
    course: Course,
    language: Language,
    options: Options,
    shown: Set[str],
    advance: Callable[[], None],
) -> Material:
    """Nothing is cut: a cut answer would teach the model to stop in mid-sentence."""
    material = Material(course)
    limit = options.max_length or (
        WINDOW if options.method == "pretrain" else language.context_window
    )
    limit = min(limit, language.context_window)
    for lesson in course.lessons:
        advance()
        if lesson.fingerprints[0] in shown:
            material.shown += 1
            continue
        try:
            examples = list(_examples(lesson, language, limit, pairs=options.method == "dpo"))
        except TooLongError:
            material.too_long.append(lesson.place)
            continue
        except ItemError as error:
            raise InputError(f"{course.source}, {lesson.place}: {error}") from error
        if not examples:
            material.same_answers.append(lesson.place)
        material.training += (Item(lesson, e, lesson.fingerprints[0]) for e in examples)
    if not material.training:
        raise InputError(_why_empty(material, limit))
    if options.method == "pretrain":
        _split_long_texts(material.training)
    return material


def _examples(lesson: Lesson, language: Language, limit: int, *, pairs: bool) -> Iterator[Example]:
    if not lesson.questions:
        # Windows share their edges, so that every token but the first is predicted once.
        tokens = np.array(language.document(lesson.text), np.int32)
        places = np.arange(1, limit, dtype=np.int32)
        for first in range(0, len(tokens) - 1, limit - 1):
            window = tokens[first : first + limit]
            yield Example((Row(window, places[: len(window) - 1]),))
        return
    rows: list[Row] = []
    chat = language.chat is not None
    for question in lesson.questions:
        replies = [reply_to(question, chat, a) for a in [None, lesson.rejected][: 1 + pairs]]
        prompt, endings = language.to_train(prompt_for(question, chat), replies)
        if len(prompt) + max(map(len, endings)) > limit:
            raise TooLongError
        if pairs and endings[0] == endings[1]:
            return
        for row in (Row.of(prompt, ending) for ending in endings):
            # Some templates write a reply otherwise once it is past. Then it keeps its own row.
            if rows and not pairs and prompt[: len(rows[-1].tokens)] == rows[-1].tokens.tolist():
                row = Row(row.tokens, np.concatenate([rows.pop().targets, row.targets]))
            rows.append(row)
    yield Example(tuple(rows))


def _why_empty(material: Material, limit: int) -> str:
    reasons = []
    if material.too_long:
        reasons.append(
            f"{len(material.too_long):,} have more than {limit:,} tokens, with any soft prompt, "
            "instruction and exemplars (shorten those, raise --max-length, or choose a model with "
            "a longer context)"
        )
    if material.same_answers:
        reasons.append(f"{len(material.same_answers):,} have equal chosen and rejected answers")
    if material.shown:
        reasons.append(f"{material.shown:,} are also exemplars (show fewer with --shots)")
    return f"No example of {material.course.source} can be used: {'; '.join(reasons)}."


def _split_long_texts(items: list[Item]) -> None:
    windows = Counter(item.group for item in items)
    for number, item in enumerate(items):
        if windows[item.group] > max(1, _MOST_IN_ONE_GROUP * len(items)):
            own = hashlib.sha256(item.example.rows[0].tokens.tobytes()).hexdigest()
            items[number] = item._replace(group=own)


def hold_out(
    materials: Sequence[Material], share: float | None, seed: int, taught: Set[str]
) -> None:
    """Whole questions, in every course that has them. The order of the rows plays no part.

    Those that the model was `taught` before are taken last.
    """

    def lot(group: str) -> tuple[bool, bytes]:
        return group in taught, hashlib.sha256(f"{seed} {group}".encode()).digest()

    groups = [Counter(item.group for item in material.training) for material in materials]
    left = [len(sizes) for sizes in groups]
    held: set[str] = set()
    for sizes in groups:
        wanted = max(1, round(share * len(sizes))) if share else 0
        if share is None:
            wanted = min(len(sizes) // round(1 / HELD_OUT_SHARE), MOST_HELD_OUT)
        taken = [group for group in sizes if group in held]
        examples = sum(sizes[group] for group in taken)
        for group in sorted(sizes.keys() - held, key=lot):
            if len(taken) >= wanted or (share is None and examples >= MOST_HELD_OUT):
                break
            holders = [number for number, other in enumerate(groups) if group in other]
            if all(left[number] > 1 for number in holders):  # each keeps something to learn
                held.add(group)
                taken.append(group)
                examples += sizes[group]
                for number in holders:
                    left[number] -= 1
    for material in materials:
        material.held_out = [item for item in material.training if item.group in held]
        material.training = [item for item in material.training if item.group not in held]
