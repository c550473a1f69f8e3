"""Which step a correction is for, when it names none."""

import re
from collections.abc import Callable
from dataclasses import replace

from medschool.clinic.ehr.steps.corrections.draft import Draft
from medschool.clinic.ehr.steps.corrections.filters import FILTERS, tests_of
from medschool.clinic.ehr.steps.corrections.request import WHOLE, Request, whole
from medschool.clinic.ehr.steps.corrections.words import MisplacedError, UnreadError
from medschool.clinic.ehr.steps.names import listed
from medschool.clinic.ehr.steps.planner import plan_of
from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.errors import InputError

MOST_TRIALS = 60
_NAME_IT = "Name the step, as in “step {} should be …”."

Apply = Callable[[Draft, Request], str]


def placed(request: Request, drafts: list[Draft], apply: Apply) -> Request:
    """With the only step that it could be for. `drafts` has a trial of every step."""
    # "Instead" would let the words displace a filter on any column.
    request = replace(request, words=re.sub(r"(?i),? instead$", "", request.words))
    if len(drafts) > MOST_TRIALS or _has_two_meanings(request, len(drafts)):
        raise InputError(f"Nothing is changed. {_NAME_IT.format(len(drafts))}")
    if request.words.lower().startswith("show "):
        drafts = [draft for draft in drafts if draft.step.kind in ("output", "distinct")]
    steps = [draft for draft in drafts if _could_be_for(draft, request, apply)]
    if len(steps) == 1 and not _needs_naming(steps[0], request):
        return replace(request, step=steps[0].step.number)
    if not steps:
        raise InputError(f"Nothing is changed, as no step can take that. {_NAME_IT.format(2)}")
    numbers = listed([str(draft.step.number) for draft in steps], "or")
    raise InputError(
        f"Nothing is changed, as that could be for step {numbers}. "
        + _NAME_IT.format(steps[0].step.number)
    )


def _has_two_meanings(request: Request, steps: int) -> bool:
    """In "change 3 to 10" the 3 may be a step. "Not heparin" and "dose missing" may complain."""
    named = request.words if request.action == "trim" else request.old
    if re.fullmatch(WHOLE, named, re.IGNORECASE) and whole(named) <= steps:
        return True
    return bool(re.fullmatch(r"(?i)not (?!.* but ).*|(?!only ).*\bmissing", request.words))


def _needs_naming(draft: Draft, request: Request) -> bool:
    """Without its step, "all patients" isn't plainly a list of them, nor "remove heparin" a wish
    to stop leaving it out."""
    if draft.step.kind in FILTERS:
        return request.action == "trim" and tests_of(draft)[0].is_negative
    lists = re.match(r"(?i)(?:all|every|each)\b", request.words)
    return bool(lists) and draft.step.kind in ("output", "distinct")


def _could_be_for(draft: Draft, request: Request, apply: Apply) -> bool:
    """Also a step that would refuse it: the words must not then fall to another."""
    try:
        new = apply(draft, request)
    except MisplacedError:
        return False
    except InputError:
        return True
    except UnreadError:
        return request.action == "change" and not request.old and _is_akin(draft, request.words)
    return request.action != "change" or bool(request.old) or not _tests_another(draft, new)


def _is_akin(draft: Draft, words: str) -> bool:
    """A number may be a mistyped ID, and a time's name may be meant for the time that is tested."""
    if re.fullmatch(rf"{WHOLE}|[\d.,]+", words, re.IGNORECASE):
        return bool(re.search(r"\d", re.sub(r"step \d+|from 1;", "", draft.step.text)))
    if draft.step.kind not in FILTERS:
        return False
    own, named = tests_of(draft)[0].term, draft.named(words)
    return bool(own and named and {own.sort, named.sort} <= {*TIMES})


def _tests_another(draft: Draft, sql: str) -> bool:
    """A test of another column may be meant beside the step's own."""
    if draft.step.kind not in FILTERS:
        return False
    plan = plan_of(sql, draft.database)
    if len(plan.steps) != len(draft.plan.steps):
        return False
    after = Draft(plan, plan.steps[draft.step.number - 1], draft.database, draft.values)
    if after.step.kind not in FILTERS:
        return False
    old, new = tests_of(draft)[0].term, tests_of(after)[0].term
    return bool(old and new and old.label != new.label)
