"""A condition as it stands, taken apart, and one as it is to be."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlglot import exp

from medschool.clinic.ehr.outline import T
from medschool.clinic.ehr.steps.conditions import OPPOSITE
from medschool.clinic.ehr.steps.corrections.draft import Draft, Term
from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.clinic.ehr.steps.syntax import NoWordsError, bare, call_of

_SIGNS = {
    T.EQ: "=", T.NEQ: "<>", T.LT: "<", T.LTE: "<=", T.GT: ">", T.GTE: ">=", T.BETWEEN: "BETWEEN",
    T.IN: "IN", T.LIKE: "LIKE", T.ILIKE: "ILIKE", T.IS: "IS",
}  # fmt: skip
ORDERINGS = ("<", "<=", ">", ">=")
MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_OPPOSITE = OPPOSITE | {"IS": "IS NOT", "IS NOT": "IS"}
_FIELDS, _FIRST_MOMENT = {"year": 1, "month": 2}, [0.0, 1, 1, 0, 0, 0]
_Edge = tuple[list[float], bool]


@dataclass(frozen=True)
class Comparison:
    left: str
    sign: str = ""
    """Such as ">=" or "NOT IN". Without one, `left` is the whole condition."""
    right: str = ""
    term: Term | None = None
    """What is tested: the time itself, where `left` is its year."""
    choices: tuple[str, ...] = ()
    """The literals that it is one of, or none of."""
    spans: tuple[range, range] = (range(0), range(0))
    """Of `left` and `right`, if they are in the query."""

    def __str__(self) -> str:
        return f"{self.left} {self.sign} {self.right}" if self.sign else self.left

    @property
    def is_negative(self) -> bool:
        return self.sign == "<>" or "NOT" in self.sign or self.left.upper().startswith("NOT ")

    @property
    def is_closed(self) -> bool:
        """It names what it keeps, so that a second one like it could only add to that."""
        return self.sign in ("=", "IN", "BETWEEN", "LIKE", "ILIKE", "") and not self.is_negative

    def opposite(self) -> "Comparison":
        if not self.sign:
            positive = self.left[4:] if self.is_negative else f"NOT {self.left}"
            return replace(self, left=positive)
        negation = self.sign[4:] if self.is_negative else f"NOT {self.sign}"
        return replace(self, sign=_OPPOSITE.get(self.sign, negation))


UNSET = Comparison("")


def among(term: Term, choices: tuple[str, ...]) -> Comparison:
    choices = tuple(dict.fromkeys(choices))
    sign, right = ("=", choices[0]) if len(choices) == 1 else ("IN", f"({', '.join(choices)})")
    return Comparison(term.sql, sign, right, term, choices)


def both(first: Comparison, second: Comparison) -> Comparison:
    """In brackets, so that it stays one step."""
    return Comparison(f"({first} AND {second})", term=first.term)


def leave_nothing(tests: list[Comparison]) -> bool:
    """Of tests of one term that must all hold: their range ends before it starts."""
    lows, highs = list[_Edge | None](), list[_Edge | None]()
    for test in tests:
        ends = re.split(" and ", test.right, flags=re.IGNORECASE)
        if test.sign in (">", ">=", "BETWEEN"):
            lows.append(_edge(test, ends[0], past=test.sign == ">"))
        if test.sign in ("<", "<=", "BETWEEN"):
            highs.append(_edge(test, ends[-1], past=test.sign != "<"))
    return any(low >= high for low in filter(None, lows) for high in filter(None, highs))


def _edge(test: Comparison, written: str, past: bool) -> _Edge | None:
    """The place just before a number or period, or with `past` just after it."""
    if not (test.term and test.term.sort in TIMES):
        return ([float(written)], past) if re.fullmatch(r"-?\d+(?:\.\d+)?", written) else None
    if not (match := re.fullmatch(r"(?:\w+ )?'?(\d{4}(?:[-: ]\d\d)*)'?", written)):
        return None
    cut = re.search(r"'(?:start of )?(year|month)'", test.left)
    fields = list(map(float, re.findall(r"\d+", match[1])))[: _FIELDS[cut[1]] if cut else None]
    return fields + ([math.inf] if past else _FIRST_MOMENT[len(fields) :]), past


def parts_of(draft: Draft, span: range) -> list[range]:
    """The conditions that AND and OR join, or else itself."""
    syntax, inner = draft.syntax, draft.syntax.unbracketed(span)
    betweens, cuts = 0, [inner.start - 1]
    for place in syntax.places(inner, T.AND, T.OR, T.BETWEEN, T.CASE):
        if syntax.kinds[place] == T.CASE:
            return [span]
        if syntax.kinds[place] == T.BETWEEN or (syntax.kinds[place] == T.AND and betweens):
            betweens ^= 1
        else:
            cuts.append(place)
    parts = [range(a + 1, b) for a, b in zip(cuts, [*cuts[1:], inner.stop], strict=True)]
    return [span] if len(parts) == 1 else [one for part in parts for one in parts_of(draft, part)]


def on_span(draft: Draft) -> range:
    """What follows the ON of a join, if it has one."""
    span = draft.step.span
    ons = draft.syntax.places(span, T.ON) if draft.step.kind == "join" else []
    return range(ons[0] + 1 if ons else span.stop, span.stop)


def conditions_of(draft: Draft) -> list[range]:
    """Of a join, those that test against a fixed value. The others tie its tables together."""
    syntax, on, found = draft.syntax, on_span(draft), []
    for part in parts_of(draft, on) if on else ():
        test = comparison_at(draft, part)
        if test.term and T.SELECT not in syntax.kinds[part.start : part.stop]:
            values = syntax.split(test.spans[1], T.AND)
            with suppress(NoWordsError):
                if not any(syntax.expression(one).find(exp.Column) for one in values):
                    found.append(part)
    return found


def comparison_at(draft: Draft, span: range) -> Comparison:
    syntax, span = draft.syntax, draft.syntax.unbracketed(span)
    if len(parts := parts_of(draft, span)) > 1:
        terms = {comparison_at(draft, part).term for part in parts}
        return Comparison(f"({syntax.text(span)})", term=terms.pop() if len(terms) == 1 else None)
    if syntax.kinds[span.start] == T.NOT:
        return comparison_at(draft, span[1:]).opposite()
    places = syntax.places(span, *_SIGNS)
    if len(places) != 1 or syntax.places(span, T.CASE, T.DISTINCT, T.ANY, T.ALL, T.ESCAPE):
        return Comparison(f"({syntax.text(span)})")
    (place,) = places
    before, after = (syntax.kinds[place + way] == T.NOT for way in (-1, 1))
    sign = "NOT " * before + _SIGNS[syntax.kinds[place]] + " NOT" * after
    left, right = range(span.start, place - before), range(place + 1 + after, span.stop)
    if len(left) == 1 and syntax.kinds[left.start] in (T.STRING, T.NUMBER) and sign in OPPOSITE:
        left, sign, right = right, MIRRORED.get(sign, sign), left
    items = syntax.split(syntax.unbracketed(right), T.COMMA)
    plain = all(len(one) == 1 and syntax.kinds[one.start] in (T.STRING, T.NUMBER) for one in items)
    term = tested_at(draft, left)
    if term and term.sort == "text" and re.match(r"'\d{4}-\d\d-\d\d", syntax.text(right)):
        term = replace(term, sort="time")
    listing = plain and term and sign in ("=", "<>", "IN", "NOT IN") and len(left) <= 3
    choices = tuple(map(syntax.text, items)) if listing else ()
    return Comparison(syntax.text(left), sign, syntax.text(right), term, choices, (left, right))


def tested_at(draft: Draft, span: range) -> Term | None:
    """Through a change of case, or the taking of a time's year or day."""
    try:
        node = bare(draft.syntax.expression(span))
        name, arguments = call_of(node)
        time = None if node.find(exp.Select) else draft.wording.periods.subject(node)
        inner = arguments[0] if name in ("lower", "upper") else time
        if inner is None or inner is node:
            return draft.term_at(span)
        if not isinstance(inner, exp.Column):
            return None
        term = draft.term_of(inner, inner.sql(draft.dialect))
        return replace(term, sort="time") if time and term.sort != "day" else term
    except NoWordsError:
        return None
