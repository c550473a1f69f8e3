"""One `[[axis]]` of a rubric's TOML. Which end of a scale is good is stated, never guessed."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from medschool.data.cells import loose
from medschool.errors import InputError
from medschool.school.study.creating.sections import Section
from medschool.school.study.rubric import MAX_OPTIONS, Axis, Kind, Option, pairwise_options

MAX_ID = 40
_SHARED_KEYS = ("question", "title", "id", "help", "group", "safety")
_SCALE_KEYS = ("options", "best", "worst", "counted", "headline", "ordinal", "beside")
_PICKS: tuple[Literal["better", "worse"], ...] = ("better", "worse")
_ID = re.compile(rf"[a-z0-9][a-z0-9_-]{{0,{MAX_ID - 1}}}")
# The other fields of a rater's form, and the ids of a question's own criteria.
_TAKEN = re.compile(r"comment|written|skipped|revision|seconds|csrf|action|criteria|criterion-\d+")


def read_axis(values: Mapping[str, object], path: Path, number: int, kind: Kind) -> Axis:
    place, pairwise = f"{path}, axis {number}", kind == "pairwise"
    if misplaced := [key for key in ("kind", "instructions", "credit") if key in values]:
        raise InputError(f'{place}: "{misplaced[0]}" belongs above the first [[axis]]. Move it.')
    section = Section(values, place, (*_SHARED_KEYS, *_SCALE_KEYS, "picks"))
    if not (question := section.text("question")):
        raise section.error('add what raters are asked, as question = "…".')
    title = section.text("title") or section.text("id") or question
    id = _given_id(section) or _slug(title)
    if _TAKEN.fullmatch(id) and "id" in values:
        raise section.error(f'the id "{id}" has another use in a study. Choose another "id".')
    axis = Axis(
        id=id if id and not _TAKEN.fullmatch(id) else f"axis-{number}",
        title=title,
        question=question,
        options=(),
        help=section.text("help", long=True),
        safety=bool(section.flag("safety")),
        group=section.text("group"),
    )
    return _comparing(axis, section) if pairwise else _scaled(axis, section)


def _comparing(axis: Axis, section: Section) -> Axis:
    if stray := [key for key in _SCALE_KEYS if key in section.values]:
        raise section.error(
            f'remove "{stray[0]}". In a pairwise rubric raters choose an answer, or a tie.'
        )
    if not (picks := section.choice("picks", _PICKS)):
        raise section.error(
            'say what raters choose: picks = "better" for a question such as "Which is clearer?", '
            'or picks = "worse" for one such as "Which could do more harm?".'
        )
    return replace(axis, options=pairwise_options(picks))


def _scaled(axis: Axis, section: Section) -> Axis:
    if "picks" in section.values:
        raise section.error('"picks" needs kind = "pairwise" at the top of the file.')
    options = _options(section)
    if any(option.merit is not None for option in options):
        if "best" in section.values or "worst" in section.values:
            raise section.error('give "best" and "worst", or each option\'s "merit", but not both.')
        if not {0, 1} <= {option.merit for option in options}:
            raise section.error('give the best option "merit" 1, and the worst 0.')
        steps = False
    else:
        options = _ranked(options, section)
        steps = len(options) > 2 and all(option.merit is not None for option in options)
    if axis.safety and all(option.merit is None for option in options):
        raise section.error('"safety" needs to know which option is "best".')

    named = {_place(options, name, "counted", section) for name in section.items("counted")}
    counted = [options[n] for n in sorted(named)] or [o for o in options if o.merit == 1]
    counted = counted or options[:1]
    if len(counted) == len(options):
        raise section.error('"counted" has every option, so its share is always 100%. Remove one.')
    ordinal = section.flag("ordinal")
    return replace(
        axis,
        options=tuple(options),
        counted=tuple(option.id for option in counted),
        headline=section.text("headline") or _headline(axis.title, counted),
        ordinal=steps if ordinal is None else ordinal,
        beside=section.text("beside") or None,
    )


def _headline(title: str, counted: Sequence[Option]) -> str:
    joint = " " if title.endswith("?") else ": "
    return title + joint + " or ".join(option.label for option in counted)


def _options(section: Section) -> list[Option]:
    given = section.items("options")
    if not 2 <= len(given) <= MAX_OPTIONS:
        raise section.error(
            f'"options" must list 2 to {MAX_OPTIONS} choices, such as options = ["Yes", "No"].'
        )
    options = [_option(value, n, section) for n, value in enumerate(given, 1)]
    labels = [loose(option.label) for option in options]
    if twice := [label for label in labels if labels.count(label) > 1]:
        raise section.error(f'"options" has the label "{twice[0]}" twice. Remove or reword one.')
    # A slug drops signs, and "-1" or "<5" must not be exported as 1 or 5.
    made = [option.id or _slug(option.label) for option in options]
    if not all(made) or len(set(made)) < len(made) or not all(s[0].isalnum() for s in labels):
        made = [option.id or f"option-{n}" for n, option in enumerate(options, 1)]
    if twice := [id for id in made if made.count(id) > 1]:
        raise section.error(f'"options" has the id "{twice[0]}" twice. Give each its own.')
    return [replace(option, id=id) for option, id in zip(options, made, strict=True)]


def _option(value: object, number: int, axis: Section) -> Option:
    values = value if isinstance(value, dict) else {"label": axis.as_text(value, "options")}
    section = Section(values, f"{axis.place}, option {number}", ("label", "id", "merit"))
    if not loose(label := section.text("label")):
        raise section.error('give it a "label" for raters to read.')
    merit = values.get("merit")
    if merit is None:
        return Option(_given_id(section), label, None)
    if isinstance(merit, bool) or not isinstance(merit, int | float) or not 0 <= merit <= 1:
        raise section.error('"merit" must be a number from 0, the worst, to 1, the best.')
    return Option(_given_id(section), label, float(merit))


def _ranked(options: list[Option], section: Section) -> list[Option]:
    """Even steps from `best` to `worst`. Options beyond those, such as "Can't tell", have none."""
    given = section.values
    if given.get("best") is False and "worst" not in given:
        return options
    if "best" not in given or ("worst" not in given and len(options) > 2):
        keys = 'best = "…" and worst = "…"' if len(options) > 2 else 'best = "…"'
        raise section.error(
            f"say which end of the scale is good, by naming options as {keys}. "
            "If no option is better than another, write best = false."
        )
    best = _place(options, given["best"], "best", section)
    worst = _place(options, given["worst"], "worst", section) if "worst" in given else 1 - best
    if best == worst:
        raise section.error('"best" and "worst" must be different options.')
    merits = (abs(n - worst) / abs(best - worst) for n in range(len(options)))
    return [
        replace(option, merit=merit) if min(best, worst) <= n <= max(best, worst) else option
        for n, (option, merit) in enumerate(zip(options, merits, strict=True))
    ]


def _place(options: Sequence[Option], value: object, key: str, section: Section) -> int:
    name = loose(section.as_text(value, key))
    found = [n for n, option in enumerate(options) if name in (loose(option.label), option.id)]
    if len(found) != 1:
        labels = ", ".join(f'"{option.label}"' for option in options)
        raise section.error(f'"{key}" must name just one option, by its label or id: {labels}.')
    return found[0]


def _given_id(section: Section) -> str:
    id = section.text("id")
    if "id" in section.values and not _ID.fullmatch(id):
        raise section.error(
            f'"id" may have up to {MAX_ID} small letters, digits, - and _, such as "harm-chance".'
        )
    return id


def _slug(text: str) -> str:
    """Empty where an id would not be recognised as `text`."""
    plain = unicodedata.normalize("NFKD", text.casefold())
    words = re.findall(r"\w+", "".join(c for c in plain if not unicodedata.combining(c)))
    return slug if _ID.fullmatch(slug := "-".join(words)) else ""
