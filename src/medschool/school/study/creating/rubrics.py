"""Rubrics from TOML. The built-in ones are files in the same format. See docs/rubrics.md."""

import os
import tomllib
from collections import Counter
from difflib import get_close_matches
from pathlib import Path
from typing import get_args

from medschool.data.cells import loose
from medschool.data.tables import read_text
from medschool.errors import InputError
from medschool.report.text import printable
from medschool.school.study.creating.axes import read_axis
from medschool.school.study.creating.sections import Section
from medschool.school.study.rubric import Axis, Kind, Rubric

BUILT_IN = ("physician", "lay", "pairwise", "messages", "write")
MAX_AXES = 50
MAX_CHARACTERS = 200_000
_FOLDER = Path(__file__).with_name("builtin")
_KEYS = ("title", "kind", "instructions", "credit", "axis")
_KINDS: tuple[Kind, ...] = get_args(Kind)


def load_rubric(name_or_path: str | os.PathLike[str]) -> Rubric:
    """A built-in's name wins over a file of that name, which is then `./NAME`."""
    path = _path(name_or_path)
    rubric = Section(_parsed(path), str(path), _KEYS)
    kind = rubric.choice("kind", _KINDS) or "single"
    sections = rubric.tables("axis")
    if kind == "write" and sections:
        raise rubric.error('a rubric of kind "write" has no [[axis]]. Remove them, or the kind.')
    if kind != "write" and not 0 < len(sections) <= MAX_AXES:
        raise rubric.error(f"give 1 to {MAX_AXES} axes, each under a line [[axis]].")
    axes = [read_axis(values, path, number, kind) for number, values in enumerate(sections, 1)]
    _check_together(axes, rubric)
    return Rubric(
        name=printable(path.stem),
        title=rubric.text("title") or printable(path.stem),
        kind=kind,
        axes=tuple(axes),
        instructions=rubric.text("instructions", long=True),
        credit=rubric.text("credit"),
    )


def built_in_text(name: str) -> str:
    """The TOML of a built-in rubric, to start one's own from."""
    if name not in BUILT_IN:
        raise InputError(f"The built-in rubrics are {', '.join(BUILT_IN)}.")
    return read_text(_path(name))


def _path(given: str | os.PathLike[str]) -> Path:
    if given in BUILT_IN:
        return _FOLDER / f"{given}.toml"
    path = Path(os.path.expanduser(given))  # noqa: PTH111 - Path's raises on an unknown user
    if not os.path.exists(path) or not os.fspath(given):  # noqa: PTH110 - Path's may raise
        close = get_close_matches(os.fspath(given).lower(), BUILT_IN, 1)
        hint = f"Did you mean {close[0]}?" if close else f"Those are {', '.join(BUILT_IN)}."
        raise InputError(f"There is no file or built-in rubric named {given}. {hint}")
    return path


def _parsed(path: Path) -> dict[str, object]:
    text = read_text(path)
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{path} is too long for a rubric: over {MAX_CHARACTERS:,} characters.")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        curly = "“" in text or "”" in text
        advice = 'Put text in straight "quotes", not curly ones' if curly else "See docs/rubrics.md"
        raise InputError(f"{path} is not valid TOML: {error}. {advice}.") from error


def _check_together(axes: list[Axis], rubric: Section) -> None:
    for key in ("title", "id"):
        counts = Counter(loose(getattr(axis, key)) for axis in axes)
        if twice := [name for name, count in counts.items() if count > 1]:
            raise rubric.error(f'two axes have the {key} "{twice[0]}". Give each its own "{key}".')
    ids = [axis.id for axis in axes]
    for axis in axes:
        if axis.beside is not None and (axis.beside not in ids or axis.beside == axis.id):
            raise rubric.error(
                f'"beside" on axis {axis.id} must be the id of another axis: {", ".join(ids)}.'
            )
    paired = Counter(id for axis in axes if axis.beside for id in (axis.id, axis.beside))
    if twice := [id for id, count in paired.items() if count > 1]:
        raise rubric.error(
            f'axis {twice[0]} is in two pairs. Set "beside" on one axis of each pair only.'
        )
