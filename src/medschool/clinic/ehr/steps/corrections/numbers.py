"""A worded test of a number: "at least 65", "between 40 and 49", "in their 40s"."""

import re

from medschool.clinic.ehr.steps.corrections.comparisons import ORDERINGS, Comparison, among, both
from medschool.clinic.ehr.steps.corrections.draft import Draft, Term
from medschool.clinic.ehr.steps.corrections.stored import check_stored
from medschool.clinic.ehr.steps.corrections.words import UnreadError, marked
from medschool.errors import InputError

_MORE = "(?:more|greater|higher|larger|bigger|longer|older)"
_LESS = "(?:less|fewer|lower|smaller|shorter|younger)"
_BOUNDS = {
    ">=": rf"(?:at least|>=|≥|no {_LESS} than|{_MORE} than or equal to|at or above|minimum(?: of)?)"
    rf" ?#|# ?\+|# (?:or|and) (?:{_MORE}|over|above|up|upwards?)",
    "<=": rf"(?:at most|<=|≤|no {_MORE} than|{_LESS} than or equal to|at or below|maximum(?: of)?"
    rf"|up to(?: and including)?|within) ?#|# (?:or|and) (?:{_LESS}|under|below)",
    ">": rf"(?:strictly )?(?:{_MORE} than|over|above|exceed(?:s|ing)?|>) ?#",
    "<": rf"(?:strictly )?(?:{_LESS} than|under|below|<) ?#",
    "=": r"(?:exactly|equals?(?: to)?|==?) ?#",
    "<>": r"(?:!=|<>|≠) ?#",
}
RANGE = r"(?:between|from)? ?({0}) ?(?:to|through|until|[-–]) ?({0})|between ({0}) and ({0})"
_ENDS = re.compile(
    r",? \(?(?:(inclusive|both included|including both)|exclusive|both excluded)\)?$"
)
_DAYS_IN = {"hour": 1 / 24, "day": 1, "week": 7}


def number_test(draft: Draft, term: Term, text: str, old: Comparison) -> Comparison:
    """`old` is the test of `term` so far, if it has one."""
    if term.is_count:
        text = re.sub(r"(?i)\btwice\b", "2 times", re.sub(r"(?i)\bonce\b", "1 time", text))
    form, found = marked(re.sub(r"(?i)\ban? (?=(?:hour|day|week|month|year)\b)", "1 ", text))
    if not found or not all("number" in one.forms and one.text != "twice" for one in found):
        raise UnreadError
    if re.search(r"\b(?:old|older|younger)\b", form) and not term.is_age:
        raise UnreadError
    if re.search(r"\b(?:longer|shorter|within)\b", form) and not term.is_length:
        raise UnreadError
    if term.is_id and not all("digits" in one.forms for one in found):
        raise UnreadError
    form, numbers = _in_own_unit(term, form, [one.forms["number"] for one in found])
    if term.is_age and term.unit in ("", "year") and any(one.shape == "year" for one in found):
        raise UnreadError
    if any(one.shape == "decade" for one in found):
        if form not in ("#", "in their #", "in the #") or not term.is_age:
            raise UnreadError
        form, numbers = "#-#", [numbers[0], found[0].forms["last"]]
        if term.sort != "whole":
            low = Comparison(term.sql, ">=", numbers[0], term)
            return both(low, Comparison(term.sql, "<", found[0].forms["next"]))
    if form == "#" and old.sign in ORDERINGS:
        return Comparison(term.sql, old.sign, numbers[0], term)
    if form == "#" and "BETWEEN" in old.sign:
        raise InputError(f"Give both ends, or say “exactly {numbers[0]}”.")
    if re.fullmatch(rf"(?:either |one of )?\(?#(?:(?:,? or|,) #)*\)?|{_BOUNDS['=']}", form):
        for number in numbers if term.is_id else ():
            check_stored(draft, term, "=", number)
        return among(term, tuple(numbers))
    if term.is_id:
        raise UnreadError
    return _bounded(term, form, numbers, old)


def sign_of(form: str) -> str | None:
    """Of words with "#" for the number."""
    return next((sign for sign, words in _BOUNDS.items() if re.fullmatch(words, form)), None)


def _bounded(term: Term, form: str, numbers: list[str], old: Comparison) -> Comparison:
    ends, form = _ENDS.search(form), _ENDS.sub("", form)
    if re.fullmatch(RANGE.format("#"), form):
        if float(numbers[0]) > float(numbers[1]):
            raise InputError("Give the lower number first.")
        if not ends or ends[1]:
            return Comparison(term.sql, "BETWEEN", " AND ".join(numbers), term)
        form, ends = "> # and < #", None
    pieces = [form] if len(numbers) == 1 else re.split(r",? (?:and|but) ", form, maxsplit=1)
    signs = [sign for piece in pieces if (sign := sign_of(piece))]
    if len(signs) != len(numbers) or (ends and signs[0] not in ORDERINGS):
        raise UnreadError
    if ends:
        signs = [sign[0] + "=" * bool(ends[1]) for sign in signs]
    tests = [Comparison(term.sql, *pair, term) for pair in zip(signs, numbers, strict=True)]
    if len(tests) == 1 and term.is_length and tests[0].sign in ("<", "<=") and old.is_closed:
        return _from_its_start(term, tests[0], old)
    if len(tests) == 1:
        return tests[0]
    low, high = sorted(tests, key=lambda test: float(test.right))
    if (low.sign[0], high.sign[0]) != (">", "<"):
        raise UnreadError
    return both(low, high)


def _from_its_start(term: Term, high: Comparison, old: Comparison) -> Comparison:
    """The low end of "0 to 30 days" stays, as it keeps out what came before."""
    if not old.left or old.sign in ("=", "IN"):
        return high
    low = old.right.partition(" ")[0]
    if not re.fullmatch(r"[01](?:\.0)?", low):
        raise InputError("Give both ends, as in “between 0 and 30”.")
    if high.sign == "<=":
        return Comparison(term.sql, "BETWEEN", f"{low} AND {high.right}", term)
    return both(Comparison(term.sql, ">=", low, term), high)


def _in_own_unit(term: Term, form: str, numbers: list[str]) -> tuple[str, list[str]]:
    """A unit is accepted only where the term is known to be in it, or in a fixed part of it."""
    plain = not re.search("[×÷*/]", term.label)
    unit = term.unit or plain * ("year" if term.is_age else "time" * term.is_count)
    said = set(re.findall(r"# ?(hour|day|week|month|year|time)", form))
    if said - {unit}:
        if len(said) > 1 or not {unit, *said} <= _DAYS_IN.keys():
            raise UnreadError
        factor = _DAYS_IN[said.pop()] / _DAYS_IN[unit]
        exact = term.label.removeprefix("(the ").startswith("time in")
        if factor < 1 and not exact:  # 2 calendar days aren't 48 hours
            raise UnreadError(f"It counts whole {unit}s." if plain else f"Give it in {unit}s.")
        numbers = [f"{float(number) * factor:.12g}" for number in numbers]
    units = r"(?<=#) ?(?:hour|day|week|month|year|time)s?(?: old| of age)?"
    return re.sub(units, "", form), numbers
