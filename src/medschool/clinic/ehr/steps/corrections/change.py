"""A correction, from its words to the changed query."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from medschool.clinic.ehr.outline import T
from medschool.clinic.ehr.records import Database
from medschool.clinic.ehr.steps.corrections import filters, joins, shown, sorting
from medschool.clinic.ehr.steps.corrections.checks import check, hint
from medschool.clinic.ehr.steps.corrections.comparisons import comparison_at, parts_of
from medschool.clinic.ehr.steps.corrections.draft import Draft
from medschool.clinic.ehr.steps.corrections.placing import MOST_TRIALS, placed
from medschool.clinic.ehr.steps.corrections.request import Request, read_request
from medschool.clinic.ehr.steps.corrections.swaps import respan, swap
from medschool.clinic.ehr.steps.corrections.words import UnreadError, first_of, meaningful
from medschool.clinic.ehr.steps.names import listed
from medschool.clinic.ehr.steps.planner import plan_of
from medschool.clinic.ehr.steps.syntax import NoWordsError
from medschool.clinic.ehr.values import Values
from medschool.errors import InputError

_SORTS = ("pick", "order", "window")
_INSTEAD = re.compile(
    r"(?<!\bdid)(?<!\bdo)(?<!\bis)(?<!\bare)(?<!\bwas)(?<!\bwere)"
    r",? \(?(?:instead of|rather than|in place of|(?:and )?not) ",
    re.IGNORECASE,
)
_NOTE = re.compile(r" \([^()“”]*\)(?![^“]*”)")
_ALL = re.compile(r"(?:keep )?(?:all|every|any)(?: of)?\b(.*)", re.IGNORECASE)
_NOT_BUT = re.compile(r"not (.+?),? but (?:rather )?(.+)", re.IGNORECASE)

Reading = Callable[[], str]


def changed(sql: str, correction: str, database: Database, values: Values) -> str:
    """The query with one step changed. Raises `InputError` unless every word is understood."""
    request = read_request(correction)
    if request.step is None:
        plan = plan_of(sql, database)
        drafts = [Draft(plan, step, database, values, trial=True) for step in plan.steps]
        request = placed(request, drafts, _applied)
    assert request.step is not None
    new, twins = _one_step(sql, request, database, values)
    if twins and not request.reach:
        steps = listed(list(map(str, sorted([request.step, *twins]))))
        raise InputError(
            f"Step {request.step} is unchanged. Steps {steps} name the same ID, so to change one "
            "would mix two records. End with “everywhere”, or with “here only” if that is meant."
        )
    if request.reach == "everywhere":
        if not twins:
            raise InputError("“Everywhere” is for a new ID that several steps name. Leave it out.")
        for number in twins:
            new = _one_step(new, replace(request, step=number), database, values)[0]
    return new


def _one_step(
    sql: str, request: Request, database: Database, values: Values
) -> tuple[str, list[int]]:
    """The query, and the steps that still name an ID which this one named."""
    plan = plan_of(sql, database)
    if not request.step or not 1 <= request.step <= len(plan.steps):
        raise InputError(f"There is no step {request.step}. The last is step {len(plan.steps)}.")
    draft = Draft(plan, plan.steps[request.step - 1], database, values)
    try:
        new = _applied(draft, request)
    except (UnreadError, InputError) as error:
        reason = str(error)
        if isinstance(error, UnreadError):
            unread = f"“{request.words}” is not understood there." if request.words else ""
            reason = f"{reason or unread} {hint(draft)}".strip()
        raise InputError(
            f"Step {request.step} is unchanged. {reason}{_elsewhere(draft, request)}"
        ) from None
    after = check(draft, new)
    return new, filters.twins(draft, after) if after else []


def _applied(draft: Draft, request: Request) -> str:
    try:
        return first_of(_readings(draft, request))
    except NoWordsError:
        raise UnreadError from None


def _readings(draft: Draft, request: Request) -> Iterator[Reading]:
    kind, words = draft.step.kind, request.words
    if request.action == "trim":
        yield from [partial(filters.trim, draft, words)] * (kind in filters.FILTERS)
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
        if contrast := _NOT_BUT.fullmatch(words):
            yield partial(_instead, draft, contrast[2], contrast[1], True)
        for cut in list(_INSTEAD.finditer(words))[:3]:
            old = words[cut.end() :].removesuffix(")" * ("(" in cut[0]))
            # "Women not on heparin" is no wish for women in place of heparin.
            yield partial(_instead, draft, words[: cut.start()], old, "not" in cut[0].lower())


def _change(draft: Draft, words: str, replaces: bool = False, old: str = "") -> str:
    kind = draft.step.kind
    if kind in filters.FILTERS:
        return first_of(
            [
                partial(respan, draft, words),
                partial(sorting.qualify, draft, words),
                partial(filters.change, draft, words, replaces, bool(old)),
            ]
        )
    if kind == "pick" and (match := _ALL.fullmatch(words)) and draft.are_nouns(match[1]):
        return _remove(draft)
    if kind in _SORTS:
        return sorting.change(draft, words, old)
    if kind in ("output", "distinct"):
        return shown.change(draft, words, old)
    if kind == "group":
        return shown.regroup(draft, words)
    readings: list[Reading] = []
    if kind == "join":
        readings += [partial(respan, draft, words), partial(joins.change, draft, words, old)]
    if kind in ("source", "join") and re.search(r"(?i)\b(?:only|just)\b", words):
        readings.append(partial(_add, draft, words))
    return first_of(readings)


def _add(draft: Draft, words: str) -> str:
    if draft.step.kind == "join":
        return joins.add(draft, words)
    if draft.step.kind in (*filters.FILTERS, "source"):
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


def _instead(draft: Draft, new: str, old: str, same_column: bool = False) -> str:
    """What is replaced must be what the step has now. Else another step may have been meant."""

    def anew() -> str:
        said = set(meaningful(re.sub(r"(?i)\b(?:in|on|by|per|within)\b", "", old)))
        if not said or not (said <= set(meaningful(draft.step.text)) or _describes(draft, old)):
            raise UnreadError(f"It doesn't have “{old}”.")
        if _has_more(draft, old):
            raise InputError(f"It has more than “{old}”. Say all that the step should keep.")
        return _change(draft, new, not same_column, old)

    return first_of([lambda: swap(draft, new, old), anew])


def _has_more(draft: Draft, old: str) -> bool:
    """Whether to say the step anew would lose an end or a value that `old` doesn't name."""
    if draft.step.kind not in filters.FILTERS:
        return False
    if len(parts_of(draft, draft.step.span)) > 1:
        return True
    test = comparison_at(draft, draft.step.span)
    values = meaningful(" ".join(re.findall(r"“[^”]*”|\d+", _NOTE.sub("", draft.step.text))))
    several = "BETWEEN" in test.sign or len(test.choices) > 1
    return several and not (set(values) <= set(meaningful(old)) or _describes(draft, old))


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
    if not request.words:
        return ""
    fits = []
    for step in draft.plan.steps[:MOST_TRIALS]:
        with suppress(UnreadError, InputError):
            if step is not draft.step and _applied(draft.at(step), request) != draft.syntax.sql:
                fits.append(str(step.number))
    return f" It would fit step {listed(fits, 'or')}." if 0 < len(fits) < 4 else ""
