"""What words say must hold of one column, whichever sort it is of."""

import re
from dataclasses import replace

from medschool.clinic.ehr.steps.corrections.comparisons import ORDERINGS, UNSET, Comparison, among
from medschool.clinic.ehr.steps.corrections.dates import SIGNS, time_test
from medschool.clinic.ehr.steps.corrections.draft import NUMBERS, Draft, Term, unclear
from medschool.clinic.ehr.steps.corrections.numbers import number_test, sign_of
from medschool.clinic.ehr.steps.corrections.sorting import rank_test
from medschool.clinic.ehr.steps.corrections.stored import spellings, text_test
from medschool.clinic.ehr.steps.corrections.words import UnreadError, first_of, marked
from medschool.clinic.ehr.steps.scopes import TIMES

_EXCLUDING = r"exclud(?:e|es|ing)|without|leave out|not include"
_NEGATION = re.compile(
    rf"(?:(?P<out>{_EXCLUDING})"
    r"|(?P<any>anything |everything |all )?(?:but|except(?: for)?|other than)"
    r"|not equal to|(?:does |do |is |are |was |were )?not|isn['’]t|doesn['’]t|neither|none of"
    r"|non|outside(?: of)?) |non-|(?:!=|<>|≠) ?",
    re.IGNORECASE,
)
_MISSING = {
    "missing|empty|blank|null|unknown|absent": "IS",
    "present|recorded|known|filled in|available": "IS NOT",
}
_STATES = {
    r"(?:discharge|exit|stop|end|abatement)\b": {
        "current|ongoing|open|active|unfinished|in progress|currently admitted"
        "|still (?:admitted|open|here|active|(?:in|on) (?:the )?(?:hospital|icu|ward))"
        "|(?:currently )?in (?:the )?hospital(?: now)?|not yet (?:discharged|finished|ended)": "IS",
        "(?:already )?(?:finished|completed?|discharged|ended|closed|stopped|resolved)"
        "|past": "IS NOT",
    },
    r"death|deceased": {"(?:still )?(?:alive|living)": "IS", "dead|died|deceased": "IS NOT"},
}
_EDGE = re.compile(
    r"(?:(?P<in>inclusive|includ(?:e|ing))|exclusive|strict|exclud(?:e|ing)|not include)"
    r"(?: (?P<number>[\d.]+)(?: itself)?)?",
    re.IGNORECASE,
)


def predicate(draft: Draft, term: Term, text: str, old: Comparison, stated: bool) -> Comparison:
    """`old` is the test of `term` so far. `stated` words came after an "is"."""
    readings = [
        lambda: _edge(text, old),
        lambda: _null(draft, term, text),
        lambda: _positive(draft, term, text, old, stated),
        lambda: _negative(draft, term, text, old),
        lambda: _against(draft, term, text, old),
    ]
    return first_of(readings)


def _positive(draft: Draft, term: Term, text: str, old: Comparison, stated: bool) -> Comparison:
    new = _by_sort(draft, term, text, old)
    if old.is_negative and "IS" not in old.sign and new.is_closed and not stated:
        raise unclear(text, [f"“only {text}”", f"“not {text}”"])
    return new


def _by_sort(
    draft: Draft, term: Term, text: str, old: Comparison, inclusive: bool = False
) -> Comparison:
    if term.sort in TIMES:
        return time_test(draft, term, text, old)
    if term.sort == "text":
        return text_test(draft, term, text, old, inclusive)
    if term.is_rank:
        ranked = [lambda: number_test(draft, term, text, old), lambda: rank_test(draft, term, text)]
        return first_of(ranked)
    if term.sort in NUMBERS or re.fullmatch(r"[-\d. ]+(?:AND [-\d. ]+)?", old.right, re.I):
        return number_test(draft, term, text, old)
    if text.lower() in ("true", "false") and term.column and "bool" in term.column.type.lower():
        return Comparison(term.sql, "=", text.upper(), term)
    raise UnreadError


def _negative(draft: Draft, term: Term, text: str, old: Comparison) -> Comparison:
    if not (match := _NEGATION.match(text)):
        raise UnreadError
    rest, alike = text[match.end() :], old if "LIKE" in old.sign else UNSET
    new = first_of(
        [lambda: _null(draft, term, rest), lambda: _by_sort(draft, term, rest, alike, True)]
    )
    if len(old.choices) > 1 and old.is_closed and not match["any"]:
        left = tuple(one for one in old.choices if one not in new.choices)
        if left and match["out"] and new.choices and set(new.choices) < set(old.choices):
            return among(term, left)
        if left:
            raise unclear(text, [f"“anything but {rest}”", f"“remove {rest} from” this step"])
    # "Except 2021" of "since 2020" may be meant beside it, or in its place.
    kept = old.left and "IS" not in new.sign and not (old.choices and old.is_closed)
    beside = match["out"] or re.search("except|but", match[0], re.IGNORECASE)
    if kept and (beside or (new.is_closed and old.sign in ORDERINGS)):
        raise unclear(text, [f"“also not {rest}”", f"“not {rest} instead”"])
    return new.opposite()


def _null(draft: Draft, term: Term, text: str) -> Comparison:
    if term.sort == "text" and spellings(draft, term, text):  # "unknown" may be a stored value
        raise UnreadError
    states = (state for label, state in _STATES.items() if re.match(label, term.label))
    for pattern, sign in (_MISSING | (next(states, {}) if term.sort in TIMES else {})).items():
        if re.fullmatch(pattern, text, re.IGNORECASE):
            return Comparison(term.sql, sign, "NULL", term)
    raise UnreadError


def _edge(text: str, old: Comparison) -> Comparison:
    """Only the sign changes: "at least", "inclusive", "include 65"."""
    if old.sign not in (*ORDERINGS, "=") or not old.term:
        raise UnreadError
    sign = _sign(old.term, text.lower())
    if (match := _EDGE.fullmatch(text)) and old.sign in ORDERINGS:
        number = match["number"]
        if not number or re.fullmatch(rf"'?{re.escape(number)}(\.0)?'?", old.right):
            sign = old.sign[0] + "=" * bool(match["in"])
    # A date stands for its first moment, so these would cut its day in two.
    dated = old.term.sort == "time" and re.fullmatch(r"(?:\w+ )?'\d{4}-\d\d-\d\d'", old.right)
    if not sign or (dated and "(" not in old.left and sign in ("<=", ">")):
        raise UnreadError
    return replace(old, sign=sign, choices=())


def _sign(term: Term, text: str) -> str | None:
    if term.sort not in TIMES:
        return sign_of(f"{text} #") if term.is_measure and text != "within" else None
    return next((s for s, lead in SIGNS.items() if s != "=" and re.fullmatch(lead, text)), None)


def _against(draft: Draft, term: Term, text: str, old: Comparison) -> Comparison:
    """Another column: "after the discharge time"."""
    words = text.lower().split()
    for cut in range(min(len(words) - 1, 5), 0, -1):
        if (sign := _sign(term, " ".join(words[:cut]))) and not marked(text)[1]:
            sorts = TIMES if term.sort in TIMES else NUMBERS
            other = draft.named(" ".join(words[cut:]), sorts)
            if other and other != term and other.sort == term.sort:
                return Comparison(term.sql, sign, other.sql, term)
    raise UnreadError
