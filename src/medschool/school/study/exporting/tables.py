"""A study as tidy tables. docs/study-export.md describes their columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from medschool.data.question import Message
from medschool.report.sheets import Cell
from medschool.school.study.records import Contents, Item, Judge, Rating
from medschool.school.study.rubric import Axis, Option, criterion_id

Row = tuple[Cell, ...]
_ITEM = ("item", "question", "source", "second_source", "shown_left")
_CHOICE = ("axis", "rating", "merit", "preferred")


class Table(NamedTuple):
    header: Sequence[str]
    rows: Iterable[Row]


class Tables:
    def __init__(self, contents: Contents) -> None:
        self._contents, self._design = contents, contents.design
        self._names = [
            [self._design.sources[source].name for source in slot] for slot in self._design.slots
        ]
        axes = {axis.id: axis for axis in self._design.rubric.axes}
        self._choices = [
            {(a.id, o.id): _choice(a, o, names) for a in axes.values() for o in a.options}
            for names in self._names
        ]

    def ratings(self, ratings: Iterable[Rating]) -> Table:
        def rows() -> Iterator[Row]:
            for rating in ratings:
                who = *self._item(rating.item, rating.swapped), *self._rater(rating)
                for choice in self._chosen(rating.item, rating.response.choices):
                    yield who + choice

        return Table((*_ITEM, "rater", "revision", *_CHOICE), rows())

    def model_ratings(self, judges: Sequence[Judge]) -> Table:
        """It has no `rater` column, so that it can't be stacked under people's by accident."""

        def rows() -> Iterator[Row]:
            for judge in judges:
                for j in judge.judgements:
                    who = *self._item(j.item, j.swapped), judge.name, judge.model, int(j.swapped)
                    for choice in self._chosen(j.item, j.choices):
                        yield *who, *choice, "answered"
                    for axis, cause in j.failures.items():
                        yield *who, axis, None, None, None, cause

        return Table((*_ITEM, "judge", "judge_model", "reversed", *_CHOICE, "status"), rows())

    def responses(self, history: Sequence[Rating]) -> Table:
        current = {(r.rater, r.item): r.revision for r in history}
        rows = (
            (
                *self._item(r.item, r.swapped),
                *self._rater(r),
                int(current[r.rater, r.item] == r.revision),
                "skipped" if r.response.skipped else "rated",
                r.saved,
                r.seconds,
                r.response.skipped,
                r.response.comment,
                r.response.written,
            )
            for r in history
        )
        own = "current", "status", "saved", "seconds", "skip_reason", "comment", "written_answer"
        return Table((*_ITEM, "rater", "revision", *own), rows)

    def questions(self) -> Table:
        planned = {item.case for item in self._contents.planned}
        rows = (
            (n, case.dataset, case.label, int(n in planned), case.context, _spoken(case.turns))
            for n, case in enumerate(self._contents.cases)
        )
        return Table(("question", "dataset", "label", "for_people", "context", "text"), rows)

    def answers(self) -> Table:
        rows = (
            (
                number,
                source.name,
                source.model,
                answer.author,
                len(answer.text),
                int(answer.cut_off),
                _spoken(answer.turns),
                _spoken(answer.masked or ()),
            )
            for number, case in enumerate(self._contents.cases)
            for source, answer in zip(self._design.sources, case.answers, strict=True)
        )
        own = "author", "characters", "cut_off", "text", "shown_as"
        return Table(("question", "source", "model", *own), rows)

    def axes(self) -> Table:
        rows = (
            (axis.id, axis.title, axis.question, o.id, o.label, o.merit, int(o.id in axis.counted))
            for axis in self._design.rubric.axes
            for o in axis.options
        )
        return Table(("axis", "title", "asked", "rating", "label", "merit", "counted"), rows)

    def criteria(self) -> Table:
        rows = (
            (number, criterion_id(place), c.points, "; ".join(c.tags), c.text)
            for number, case in enumerate(self._contents.cases)
            for place, c in enumerate(case.criteria)
        )
        return Table(("question", "axis", "points", "tags", "criterion"), rows)

    def _item(self, item: Item, swapped: bool) -> Row:
        names = self._names[item.slot]
        number = item.case * len(self._names) + item.slot
        if len(names) == 2:
            return number, item.case, *names, names[swapped]
        return number, item.case, next(iter(names), None), None, None

    def _rater(self, rating: Rating) -> Row:
        return self._contents.raters[rating.rater], rating.revision

    def _chosen(self, item: Item, choices: Mapping[str, str]) -> list[Row]:
        case, known = self._contents.cases[item.case], self._choices[item.slot]
        if case.criteria:
            axes = self._design.axes(case)
            known = {(a.id, o.id): _choice(a, o, ()) for a in axes for o in a.options}
        return [known[choice] for choice in choices.items()]


def _choice(axis: Axis, option: Option, names: Sequence[str]) -> Row:
    decided = len(names) == 2 and option.merit in (0, 1)
    return axis.id, option.id, option.merit, names[not option.merit] if decided else None


def _spoken(turns: Sequence[Message]) -> str:
    if len(turns) == 1:
        return turns[0].content
    return "\n\n".join(f"{turn.role.capitalize()}: {turn.content}" for turn in turns)
