"""A step's clause given as SQL. Only backticks make words SQL."""

from sqlglot.errors import TokenError

from medschool.clinic.ehr.outline import SET_OPERATIONS, T
from medschool.clinic.ehr.steps.corrections import filters
from medschool.clinic.ehr.steps.corrections.draft import Draft
from medschool.clinic.ehr.steps.syntax import Syntax
from medschool.errors import InputError

_PICKING = {"ORDER BY", "LIMIT", "OFFSET", "FETCH"}
_CLAUSES = {
    "pick": _PICKING, "order": _PICKING, "group": {"GROUP BY"}, "output": {"SELECT"},
    "window": {"SELECT"}, "distinct": {"SELECT"},
}  # fmt: skip


def rewrite(draft: Draft, sql: str, adds: bool) -> str:
    step, given = draft.step, _read(draft, sql)
    span = range(len(given.tokens))
    if step.kind in filters.FILTERS or adds:
        span = span[given.kinds[0] in (T.WHERE, T.HAVING, T.QUALIFY) :]
    clauses = given.clauses(span) if span else []
    allowed = set() if adds else _CLAUSES.get(step.kind, set())
    strays = {clause.keyword for clause in clauses} - allowed
    if step.kind != "sql" and (not span or strays or given.places(span, *SET_OPERATIONS)):
        if not (step.kind == "set" and span and not strays):
            raise InputError(
                f"Give this step's own clause only. It is {draft.syntax.quoted(step.span)}."
            )
    text = (
        f"({given.text(span)})"
        if given.places(span, T.OR, T.AND)
        and not allowed
        and (adds or step.kind in filters.FILTERS)
        else given.text(span)
    )
    if adds:
        return filters.with_condition(draft, text)
    if allowed and not (clauses and clauses[0].span.start == 0):
        raise InputError(f"Begin it with its keyword, as in {draft.syntax.quoted(step.span)}.")
    return draft.spliced((step.span, text))


def _read(draft: Draft, sql: str) -> Syntax:
    """Its tokens can't close a bracket of the query, or reach past their place."""
    try:
        given = Syntax(sql, draft.dialect)
    except TokenError:
        raise InputError("That SQL has a quote or a comment that is not closed.") from None
    opened = given.kinds.count(T.L_PAREN) == given.kinds.count(T.R_PAREN)
    if not given.tokens or min(given.depths) < 0 or not opened:
        raise InputError("That SQL is empty, or its brackets don't match.")
    return given
