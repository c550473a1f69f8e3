"""What a reviewer may do to a draft. Each act names the state that her page showed."""

from dataclasses import dataclass
from sqlite3 import Connection
from typing import Literal

from medschool.clinic.write.review import storage
from medschool.clinic.write.review.storage import Action, Entry, Step
from medschool.errors import InputError, RefusedError
from medschool.reasoning.checking.checker import refuse_unfit
from medschool.reasoning.checking.marks import visible
from medschool.store.people import Person

MAX_REMARK = 500


class StaleError(RefusedError):
    """The draft has changed since the page was drawn."""


@dataclass(frozen=True)
class Act:
    action: Literal["edited", "approved", "set aside", "reopened"]
    number: int
    """Of the step that the page showed."""
    text: str = ""
    seal: str = ""
    despite_marks: bool = False
    remark: str = ""


def as_shown(text: str) -> str:
    """Without what a browser would drop or reorder, so that what is shown is what is stored."""
    return visible(text).strip()


def decide(connection: Connection, id: int, act: Act, person: Person) -> None:
    """Repeating an act, as after a lost reply, changes nothing."""
    entry = storage.entry(connection, id)
    now = entry.now
    if act.action == "edited" and act.text == now.text != "":
        return
    if now.number != act.number:
        repeated = (now.number, now.action, now.by) == (act.number + 1, act.action, person.name)
        if repeated and act.action != "edited":
            return
        raise StaleError
    if act.action == "edited":
        refuse_unfit(entry.source, act.text)
        step = Step("edited", act.text, number=now.number + 1)
    else:
        if act.action == "approved":
            _refuse_approval(entry, act)
        # A gist that was set aside before its letter came goes back to waiting for one.
        action: Action = "asked" if act.action == "reopened" and not now.text else act.action
        step = Step(
            action, now.text, now.check, now.translation, now.notes, act.remark, now.number + 1
        )
    storage.add_step(connection, id, step, person.id)


def without_sentence(connection: Connection, id: int, number: int, claim: int) -> str:
    """The text of step `number`, less one of its claims."""
    shown = next((step for step in storage.steps(connection, id) if step.number == number), None)
    if not (shown and shown.check and 0 <= claim < len(shown.check.claims)):
        raise StaleError
    span = shown.check.claims[claim]
    before, after = shown.text[: span.start], shown.text[span.end :].lstrip(" \t")
    earlier, _, line = before.rpartition("\n")
    if after[:1] in ("", "\n"):
        before = before.rstrip(" ")
        if not any(map(str.isalpha, line)):  # its line would be empty, or a bare bullet
            before = earlier.removesuffix("\n") if after.startswith("\n\n") else earlier
    return as_shown(before + after)


def _refuse_approval(entry: Entry, act: Act) -> None:
    if entry.now.check is None:
        raise InputError("This text has not been checked yet. Approve it once it has been.")
    if act.seal != entry.now.seal:
        raise StaleError
    if entry.now.marks and not act.despite_marks:
        raise InputError("It still has marks. Edit it, or tick the box to approve it as it is.")
    if len(act.remark) > MAX_REMARK:
        raise InputError(f"The reason may have {MAX_REMARK} characters. Shorten it.")
