"""Times, their parts and the spans between them in words: "30 days after the discharge time"."""

from typing import TYPE_CHECKING

from sqlglot import exp

from medschool.clinic.ehr.steps import times
from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.clinic.ehr.steps.syntax import Node, NoWordsError, bare, call_of, text_of, whole_of
from medschool.clinic.ehr.steps.times import Time

if TYPE_CHECKING:
    from medschool.clinic.ehr.steps.phrases import Phrases

_DAY_IN = {24: "hours", 24 * 60: "minutes", 24 * 60 * 60: "seconds"}


def of_times(phrases: "Phrases", node: Node) -> str | None:
    name, arguments = call_of(node)
    if text_of(node) is None and (time := phrases.time(node)):
        return time_words(phrases, time)
    if part := phrases.part(node):
        return f"the {part.name} of {phrases.moment(part.of)}"
    if name == "age" and (aged := _aged(phrases, node)):
        return f"the time {aged}"
    if taken := times.field_of(node):
        if taken[0] == "year" and (aged := _aged(phrases, bare(taken[1]))):
            return f"the number of whole years {aged}"
        whole = phrases.operand(taken[1])
        if taken[0] == "epoch":
            return f"{whole} in seconds" + " since 1970" * (phrases.sort(taken[1]) in TIMES)
        return f"the {taken[0]} part of {whole}"
    if span := times.span_of(node):
        return times.amount_words(*span)
    if name in ("date_diff", "datediff", "date_sub", "datesub") and len(arguments) == 3:
        unit = (text_of(arguments[0]) or "").lower().removesuffix("s")
        # date_diff counts the midnights or new years between, however short the time.
        kind = "whole" if "sub" in name else "clock" if unit in times.UNITS[:3] else "calendar"
        words = _elapsed(phrases, f"number of {kind} {unit}s", *arguments[1:])
        rough = f" (going by the {unit} alone)" * (kind == "calendar" and unit != "day")
        return words + rough if unit in times.UNITS else None
    if isinstance(node, exp.Mul):
        for factor, days in ((node.this, node.expression), (node.expression, node.this)):
            unit = _DAY_IN.get(whole_of(factor) or 0, "")
            if unit and (ends := _difference(bare(days))) and ends[0] == "day":
                return _elapsed(phrases, f"time in {unit}", *ends[1:])
    if ends := _difference(node):
        return _elapsed(phrases, f"time in {ends[0]}s", *ends[1:])
    if isinstance(node, exp.Sub) and phrases.syntax.dialect != "sqlite":
        sorts = {phrases.sort(node.this), phrases.sort(node.expression)}
        what = "number of days" if sorts == {"day"} else "time"
        return _elapsed(phrases, what, node.expression, node.this) if sorts <= {*TIMES} else None
    return None


def _aged(phrases: "Phrases", node: Node) -> str | None:
    name, arguments = call_of(node)
    if name != "age" or len(arguments) not in (1, 2):
        return None
    end = arguments[0] if len(arguments) == 2 else exp.CurrentDate()
    return f"from {phrases.moment(arguments[-1])} to {phrases.moment(end)}"


def _elapsed(phrases: "Phrases", what: str, start: Node, end: Node) -> str:
    return f"the {what} from {phrases.moment(start)} to {phrases.moment(end)}"


def time_words(phrases: "Phrases", time: Time) -> str:
    moment = phrases.clock.moment(time)
    exact = moment and times.period_words(moment, "day" if time.dated else "second")
    if moment and not time.dated and moment == times.start_of(moment, "day"):
        exact = f"the start of {times.period_words(moment, 'day')}"
    if exact and not time.present:
        return exact
    moves = [move for move in time.moves if move[0] != 0]
    midnight = time.present and moves[:1] == [(None, "day")]
    today = midnight or isinstance(time.base, exp.CurrentDate) or call_of(time.base)[0] == "today"
    moves = moves[midnight:]
    if time.origin and not time.present:
        raise NoWordsError
    words = "today" if today else "now" if time.present else phrases.operand(time.base)
    for count, unit in moves:
        if count is not None:
            way = "before" if count < 0 else "after"
            words = f"{times.amount_words(abs(count), unit)} {way} {words}"
        elif words in ("now", "today"):
            words = f"the start of this {unit}"
        else:
            words = f"the {unit} of {words}"
            if not (time.dated and unit == "day"):
                words = f"the {'first day' if time.dated else 'start'} of {words}"
    if exact and moves:
        return f"{exact} ({words})"
    return f"{words} ({exact})" if exact else words


def _difference(node: Node) -> tuple[str, Node, Node] | None:
    """The unit, start and end of one running number of days or seconds less another."""
    if not isinstance(node, exp.Sub):
        return None
    end, start = times.tally_of(node.this), times.tally_of(node.expression)
    return (end[0], start[1], end[1]) if end and start and end[0] == start[0] else None
