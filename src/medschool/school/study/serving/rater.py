"""A rater's pages. They know of an item only what `desk.Task` holds, which names no source."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from sqlite3 import Connection
from typing import NamedTuple

from markupsafe import Markup
from starlette.responses import JSONResponse
from starlette.responses import Response as Reply

from medschool.errors import MedschoolError
from medschool.school.study import desk
from medschool.school.study.records import ORGANISER, RATER, Response
from medschool.school.study.rubric import Axis
from medschool.school.study.serving.listing import STATES, listing
from medschool.school.study.storage import Study
from medschool.store.writer import Writer
from medschool.web import Problem, Site, Visit, failure

_CHOICE = "choice."
_TEXTS = {"written": "Your own answer", "comment": "Comment", "skipped": "Reason for skipping"}
_SKIP_OR_SAVE = "You gave a reason to skip. Choose “Skip with this reason”, or delete it to save."


class Refusal(NamedTuple):
    """A save that was not made, with all that its page needs to show it again."""

    problem: Problem
    fields: tuple[str, ...]
    entered: Response
    revision: int
    skipping: bool


class RaterPages:
    def __init__(self, site: Site, study: Study, writer: Writer) -> None:
        self._database, self._design, self._writer = study.database, study.design, writer
        self._layout = site.layout
        # Drawing the axes is half of a page's time, and most pages have the same, unanswered.
        self._unanswered = self._draw(study.design.rubric.axes, {}, ())
        site.get("/rate/{position:int}", self._item, RATER)
        site.post("/rate/{position:int}", self._save, RATER)
        site.get("/items", self._items, RATER)
        site.get("/", self._start, RATER, ORGANISER)

    async def _start(self, visit: Visit) -> Reply:
        if visit.person.role == ORGANISER:
            return visit.redirect("/organiser")
        with self._database.reading() as connection:
            progress = desk.progress(connection, visit.person.id)
            position = desk.next_open(connection, visit.person.id)
        rubric = self._design.rubric
        return visit.page("start.html", rubric=rubric, progress=progress, position=position)

    async def _items(self, visit: Visit) -> Reply:
        query = visit.request.query_params
        state = query.get("show") if query.get("show") in STATES else None
        page = _whole(query.get("page", "")) or 1
        with self._database.reading() as connection:
            found = listing(connection, visit.person.id, state, page)
            progress = desk.progress(connection, visit.person.id)
        rubric = self._design.rubric
        return visit.page("items.html", rubric=rubric, listing=found, show=state, progress=progress)

    async def _item(self, visit: Visit, position: int) -> Reply:
        return self._show(visit, position)

    async def _save(self, visit: Visit, position: int) -> Reply:
        form, rater = visit.form, visit.person.id
        if (revision := _whole(form.get("revision", ""))) is None:
            raise Problem(400, "Nothing was saved", "Reload the page and try again.")
        entered, skipping = _entered(form), form.get("action") == "skip"
        response = entered if skipping else replace(entered, skipped="")

        def save(connection: Connection) -> int | None:
            if skipping and not entered.skipped.strip():
                raise desk.UnfinishedError("Give a reason for skipping.", ("skipped",))
            if not skipping and (reason := entered.skipped.split()):
                # A page that corrects a skip still shows its reason.
                shown = desk.saved_as(connection, rater, position, revision) or Response()
                if reason != shown.skipped.split():
                    raise desk.UnfinishedError(_SKIP_OR_SAVE, ("skipped",))
            desk.save(connection, self._design, rater, position, revision, response, _seconds(form))
            return desk.next_open(connection, rater, position)

        fields: tuple[str, ...] = ()
        try:
            following = await asyncio.wrap_future(self._writer.submit(save))
        except desk.NotAssignedError as error:
            raise Problem(404, "Nothing was saved", str(error)) from error
        except desk.StaleError as error:
            problem = Problem(409, "Not saved", str(error))
        except desk.UnfinishedError as error:
            problem, fields = Problem(422, "Not saved", str(error)), error.fields
        except MedschoolError as error:
            advice = f"What you entered is still here. {failure(error).advice}"
            problem = Problem(503, "Not saved: the server can't write to its disk", advice)
        else:
            target = "/" if following is None else f"/rate/{following}"
            return visit.redirect(target, "Skipped." if skipping else "Saved.")
        if visit.scripted:
            return JSONResponse(problem.to_dict() | {"fields": fields}, problem.status)
        return self._show(visit, position, Refusal(problem, fields, entered, revision, skipping))

    def _show(self, visit: Visit, position: int, refusal: Refusal | None = None) -> Reply:
        try:
            with self._database.reading() as connection:
                task = desk.task(connection, self._design, visit.person.id, position)
                progress = desk.progress(connection, visit.person.id)
        except desk.NotAssignedError as error:
            raise Problem(404, "This item is not on your list", str(error)) from error
        entered, revision, differences = task.saved or Response(), task.revision, None
        if refusal and refusal.problem.status == HTTPStatus.CONFLICT:
            # Only a page that shows what it would replace gets the revision that allows it.
            entered = refusal.entered
            differences = list(_differences(task, refusal))
        elif refusal:
            entered, revision = refusal.entered, refusal.revision
        state = task.axes, entered.choices, refusal.fields if refusal else ()
        usual = state == (self._design.rubric.axes, {}, ())
        return visit.page(
            "rate.html",
            refusal.problem.status if refusal else 200,
            rubric=self._design.rubric,
            task=task,
            axes=self._unanswered if usual else self._draw(*state),
            progress=progress,
            entered=entered,
            revision=revision,
            refusal=refusal,
            differences=differences,
            seconds=_seconds(visit.form),
        )

    def _draw(
        self, axes: tuple[Axis, ...], choices: Mapping[str, str], wrong: tuple[str, ...]
    ) -> Markup:
        return self._layout.render("axes.html", axes=axes, choices=choices, wrong=wrong)


def _entered(form: Mapping[str, str]) -> Response:
    choices = {k.removeprefix(_CHOICE): v for k, v in form.items() if k.startswith(_CHOICE)}
    return Response(choices, **{name: form.get(name, "") for name in _TEXTS})


def _whole(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 10 else None


def _seconds(form: Mapping[str, str]) -> float | None:
    with suppress(ValueError):
        return float(form.get("seconds", ""))
    return None


def _differences(task: desk.Task, refusal: Refusal) -> Iterator[tuple[str, str, str]]:
    """What was asked, what is saved, and what this page would put in its place."""
    entered = refusal.entered
    sent = replace(entered, choices={}) if refusal.skipping else replace(entered, skipped="")
    both = task.saved or Response(), sent
    for axis in task.axes:
        labels = {option.id: option.label for option in axis.options}
        saved, new = (labels.get(response.choices.get(axis.id, ""), "") for response in both)
        if saved != new:
            yield axis.question, saved, new
    for name, title in _TEXTS.items():
        saved, new = (getattr(response, name) for response in both)
        if saved.split() != new.split():
            yield title, saved, new
