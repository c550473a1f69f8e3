"""A judge's run folder, read while it may still be written. docs/study-judge.md has its rows."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from medschool.errors import InputError
from medschool.runs.folder import StoredRun
from medschool.school.study.records import Item, Judge, Judgement
from medschool.school.study.rubric import MET, UNMET, criterion_id
from medschool.school.study.storage import JUDGES, Study

JOB = "study judge"
ANSWERS = "answers.jsonl"
CAUSES = ("unparsed", "cut_off", "refused", "too_long", "error")


class Row(NamedTuple):
    """One item in both orders."""

    place: int
    """In the order that the judge takes the items, from 0."""
    orders: tuple[Judgement, Judgement]
    message: str | None
    """Why a prompt was too long or a call failed. Such an item is asked again."""

    @property
    def item(self) -> Item:
        return self.orders[0].item

    def to_dict(self) -> dict[str, Any]:
        return {
            "question": self.item.case,
            "slot": self.item.slot,
            "place": self.place,
            "orders": [{"choices": j.choices, "failures": j.failures} for j in self.orders],
            "message": self.message,
        }


def read_judges(study: Study) -> list[Judge]:
    """Those that have stored anything, by name."""
    judges = []
    for folder in sorted((study.folder / JUDGES).glob("[!.]*/")):
        try:
            if (folder / ANSWERS).is_file() and (folder / ANSWERS).stat().st_size:
                model = _model(folder, study)
                judges.append(as_judge(folder.name, model, latest_rows(_stored(folder), study)))
        except OSError as error:
            raise _unusable(folder, f"can't be read ({error.strerror})") from error
    return judges


def as_judge(name: str, model: str, rows: Mapping[int, Row]) -> Judge:
    """Up to the first item that has no row. Those that overtook it are the quick ones, and would
    make the sample less than random."""
    unbroken = takewhile(rows.__contains__, count())
    return Judge(name, model, tuple(order for place in unbroken for order in rows[place].orders))


def latest_rows(stored: Iterable[Mapping[str, Any]], study: Study) -> dict[int, Row]:
    """By place. A damaged row is an item to do again."""
    design, causes, rows = study.design, set(CAUSES), {}
    with study.database.reading() as connection:
        criteria = dict(connection.execute("SELECT id, json_array_length(criteria) FROM questions"))
    offered = {(axis.id, option.id) for axis in design.rubric.axes for option in axis.options}
    offered |= {(criterion_id(n), o) for n in range(max(criteria.values())) for o in (MET, UNMET)}

    def judgement(item: Item, swapped: bool, order: Mapping[str, Any]) -> Judgement:
        choices, failures = order["choices"], order["failures"]
        if (
            len(choices) + len(failures) != len(design.rubric.axes) + criteria[item.case]
            or not offered.issuperset(choices.items())
            or not causes.issuperset(failures.values())
        ):
            raise ValueError
        return Judgement(item, swapped, choices, failures)

    for values in stored:
        with suppress(AttributeError, LookupError, TypeError, ValueError):
            item = Item(int(values["question"]), int(values["slot"]))
            if 0 <= item.slot < len(design.slots):
                plain, swapped = values["orders"]
                orders = judgement(item, False, plain), judgement(item, True, swapped)
                rows[values["place"]] = Row(values["place"], orders, values["message"])
    return rows


def _model(folder: Path, study: Study) -> str:
    try:
        record = StoredRun(folder, JOB).record
    except InputError as error:
        raise _unusable(folder, f"is damaged or was not written by `medschool {JOB}`") from error
    if record["settings"].get("study") != study.design.id:
        raise _unusable(folder, "holds a judge's ratings of another study")
    return str(record.get("model"))


def _stored(folder: Path) -> Iterator[Any]:
    """Twice as quick as `StoredRun.rows`, and keeps one copy of each axis's and option's id."""
    with (folder / ANSWERS).open("rb") as file:
        for line in file:
            with suppress(ValueError):
                yield from_json(line)


def _unusable(folder: Path, why: str) -> InputError:
    return InputError(
        f"{folder} {why}. Move it out of {folder.parent}: people's ratings don't depend on it."
    )
