"""A correction, from its words to the changed query."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from medschool.clinic.ehr.outline import T
from medschool.clinic.ehr.records import Database
from medschool.clinic.ehr.steps.corrections import filters, shown, sorting
from medschool.clinic.ehr.steps.corrections.checks import check, hint
from medschool.clinic.ehr.steps.corrections.draft import Draft
from medschool.clinic.ehr.steps.corrections.request import Request, read_request
from medschool.clinic.ehr.steps.corrections.swaps import respan, swap
from medschool.clinic.ehr.steps.corrections.words import UnreadError, first_of, meaningful
from medschool.clinic.ehr.steps.corrections.written import rewrite
from medschool.clinic.ehr.steps.names import listed
from medschool.clinic.ehr.steps.planner import plan_of
from medschool.clinic.ehr.steps.syntax import NoWordsError
from medschool.clinic.ehr.values import Values
from medschool.errors import InputError

_SORTS = ("pick", "order", "window")
_INSTEAD = re.compile(r",? \(?(?:instead of|rather than|in place of|(?:and )?not) ", re.IGNORECASE)
_NOTE = re.compile(r" \([^()“”]*\)(?![^“]*”)")
_ALL = re.compile(r"(?:keep )?(?:all|every|any)(?: of)?\b(.*)", re.IGNORECASE)
_MOST_TRIALS = 60

Reading = Callable[[], str]


def changed(sql: str, correction: str, database: Database, values: Values) -> str:
    """The query with one step changed. Raises `InputError` unless every word is understood."""
    request, plan = read_request(correction), plan_of(sql, database)
    if not 1 <= request.step <= len(plan.steps):
        raise InputError(f"There is no step {request.step}. The last is step {len(plan.steps)}.")
    draft = Draft(plan, plan.steps[request.step - 1], database, values)
    try:
        new = _applied(draft, request)
    except (UnreadError, InputError) as error:
        unread = f"“{request.words}” is not understood there." if request.words else "It can't be."
        reason = f"{unread} {hint(draft)}" if isinstance(error, UnreadError) else str(error)
        raise InputError(
            f"Step {request.step} is unchanged. {reason}{_elsewhere(draft, request)}"
        ) from None
    check(draft, new)
    return new


def _applied(draft: Draft, request: Request) -> str:
    try:
        return first_of(_readings(draft, request))
    except NoWordsError:
        raise UnreadError from None


def _readings(draft: Draft, request: Request) -> Iterator[Reading]:
    kind, words = draft.step.kind, request.words
    if sql := re.fullmatch("`+([^`]*)`+", words):
        yield partial(rewrite, draft, sql[1], request.action == "add")
    elif request.action == "remove":
        yield partial(_remove, draft)
    elif request.action == "negate":
        yield from [partial(filters.negate, draft)] * (kind in filters.FILTERS)
        yield from [partial(sorting.reverse, draft)] * (kind in _SORTS)
    elif request.action == "add":
        yield partial(_add, draft, words)
    elif request.old:
        yield partial(_instead, draft, words, request.old)
    else:
        yield partial(_retyped, draft, words)
        notes = _NOTE.findall(draft.step.text)
        words = _NOTE.sub(lambda note: "" if note[0] in notes else note[0], words)
        yield partial(_change, draft, words)
        if words.lower().endswith(" instead"):
            yield partial(_change, draft, words[: -len(" instead")].rstrip(","), True)
        for cut in list(_INSTEAD.finditer(words))[:3]:
            old = words[cut.end() :].removesuffix(")" * ("(" in cut[0]))
            yield partial(_instead, draft, words[: cut.start()], old)


def _change(draft: Draft, words: str, replaces: bool = False, old: str = "") -> str:
    kind = draft.step.kind
    if kind in filters.FILTERS:
        return first_of(
            [partial(respan, draft, words), partial(filters.change, draft, words, replaces)]
        )
    if kind == "pick" and (match := _ALL.fullmatch(words)) and draft.are_nouns(match[1]):
        return _remove(draft)
    if kind in _SORTS:
        return sorting.change(draft, words)
    if kind in ("output", "distinct"):
        return shown.change(draft, words, old)
    if kind == "group":
        return shown.regroup(draft, words)
    if kind in ("source", "join") and re.search(r"\b(?:only|just)\b", words, re.IGNORECASE):
        return filters.add(draft, words)
    raise UnreadError


def _add(draft: Draft, words: str) -> str:
    if draft.step.kind in (*filters.FILTERS, "source", "join"):
        return filters.add(draft, words)
    if draft.step.kind == "output":
        return shown.add(draft, re.sub(r"(?i)^include ", "", words))
    if draft.step.kind == "group":
        return shown.regroup(draft, words, adds=True)
    raise UnreadError


def _remove(draft: Draft) -> str:
    kind, span = draft.step.kind, draft.step.span
    if kind in filters.FILTERS:
        return filters.remove(draft)
    if kind in ("pick", "order"):
        return draft.spliced((span, ""))
    if kind == "distinct" and draft.syntax.kinds[span.start + 2] != T.ON:
        return draft.spliced((span[1:2], ""))
    raise InputError("Other steps need it, so it can't be removed.")


def _instead(draft: Draft, new: str, old: str) -> str:
    """What is replaced must be what the step has now. Else another step may have been meant."""

    def anew() -> str:
        said = set(meaningful(re.sub(r"(?i)\b(?:in|on|by|per|within)\b", "", old)))
        if not said or not (said <= set(meaningful(draft.step.text)) or _describes(draft, old)):
            raise InputError(f"It doesn't have “{old}”. It is: {draft.step.text}")
        return first_of(partial(_change, draft, new, replaces, old) for replaces in (False, True))

    return first_of([partial(swap, draft, new, old), anew])


def _describes(draft: Draft, words: str) -> bool:
    with suppress(UnreadError, InputError):
        same = _change(draft.at(draft.step), words)
        return _sentence(draft, same) == _plain(draft.step.text)
    return False


def _retyped(draft: Draft, words: str) -> str:
    """Of the edits that the changed words suggest, the one whose step reads as was typed."""
    wanted = _plain(words)
    new, old = _NOTE.sub("", words).split(), _NOTE.sub("", draft.step.text).rstrip(".").split()
    same = [(a.lower().strip(",") == b.lower().strip(",")) for a, b in zip(new, old, strict=False)]
    if same[:2] != [True, True] or draft.trial:
        raise UnreadError
    if wanted == _plain(draft.step.text):
        return draft.syntax.sql
    start = [*same, False].index(False)
    ends = zip(reversed(new[start:]), reversed(old[start:]), strict=False)
    end = [*(a.lower() == b.lower() for a, b in ends), False].index(False)
    for before, after in ((0, 0), (0, 1), (1, 0), (1, 1), (2, 0), (0, 2), (2, 1)):
        put, taken = (
            " ".join(w[start - before : len(w) - end + after]).strip(",") for w in (new, old)
        )
        with suppress(UnreadError, InputError):
            if _sentence(draft, sql := _instead(draft, put, taken)) == wanted:
                return sql
    raise UnreadError


def _sentence(draft: Draft, sql: str) -> list[str]:
    steps, place = plan_of(sql, draft.database).steps, draft.plan.steps.index(draft.step)
    return _plain(steps[place].text) if place < len(steps) else []


def _plain(sentence: str) -> list[str]:
    return re.findall(
        r"\d+(?:\.\d*[1-9])?|\w+|[-−+×÷%]", re.sub(r"\.0\b", "", _NOTE.sub("", sentence)).lower()
    )


def _elsewhere(draft: Draft, request: Request) -> str:
    if not request.words or "`" in request.words:
        return ""
    fits = []
    for step in draft.plan.steps[:_MOST_TRIALS]:
        with suppress(UnreadError, InputError):
            if step is not draft.step and _applied(draft.at(step), request) != draft.syntax.sql:
                fits.append(str(step.number))
    return f" It would fit step {listed(fits, 'or')}." if 0 < len(fits) < 4 else ""
