"""Whether a changed query can be trusted, and what to say where words were not understood."""

from contextlib import suppress

from medschool.clinic.ehr.outline import T
from medschool.clinic.ehr.records import InvalidQueryError, QueryError
from medschool.clinic.ehr.steps.corrections.comparisons import comparison_at, leave_nothing
from medschool.clinic.ehr.steps.corrections.draft import Draft
from medschool.clinic.ehr.steps.corrections.filters import FILTERS, tests_of
from medschool.clinic.ehr.steps.plan import Plan
from medschool.clinic.ehr.steps.planner import plan_of
from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.clinic.ehr.steps.syntax import Syntax
from medschool.clinic.ehr.unmatched import missing_values
from medschool.clinic.ehr.values import not_stored
from medschool.errors import InputError, RefusedError

_EXAMPLES = {
    "time": "“in 2023”, “since March 2022”, “the past 6 months” or “missing”",
    "text": "a stored value, several joined by “or”, “not …” or “contains …”",
    "number": "“at least 65”, “under 18” or “between 40 and 49”, without a unit",
    "id": "another ID, or several joined by “or”",
    "rank": "“the top 3” or “the second”",
    "pick": "“the first”, “the second to last”, “the 3 highest” or “by” and a column",
    "order": "“ascending”, “the 3 highest” or “by” and a column",
    "window": "“lowest first”, “latest first” or “by” and a column",
    "group": "“by month”, or “by” and a column",
    "output": "another column, “the average”, “the maximum” or “the number of different patients”",
    "distinct": "another column, “the number of different patients” or “with repeats”",
    "source": "“only” and a condition on one of its columns, as “only age over 65”",
    "join": "a new value for one of its conditions, or “only” and a further one",
}


def hint(draft: Draft) -> str:
    kind: str = draft.step.kind
    if kind in FILTERS:
        test = comparison_at(draft, draft.step.span)
        if (term := test.term) and not draft.syntax.is_query(test.spans[1]):
            kind = "time" if term.sort in TIMES else "text" if term.sort == "text" else "number"
            kind = "rank" if term.is_rank else "id" if term.is_id else kind
    examples = _EXAMPLES.get(kind, "“the opposite”, or be removed" if kind in FILTERS else "")
    way = f"It can be {examples}." if examples else "To change it, write the query's SQL."
    return f"It says: {draft.step.text} {way}"


def check(draft: Draft, sql: str) -> Draft | None:
    """The step as it now is, unless steps came or went. Raises `InputError` for a fault."""
    plan, after = plan_of(sql, draft.database), None
    if len(plan.steps) == len(draft.plan.steps):
        after = Draft(plan, plan.steps[draft.step.number - 1], draft.database, draft.values)
    if reason := (after and _empty_range(after)) or _fault(draft, plan):
        raise InputError(f"Step {draft.step.number} is unchanged. {reason}")
    return after


def _fault(draft: Draft, plan: Plan) -> str | None:
    database, old, sql = draft.database, draft.syntax, plan.syntax.sql
    if [step.text for step in plan.steps] == [step.text for step in draft.plan.steps]:
        return f"That is what it does already: {draft.step.text}"
    if reason := _side_effect(draft, plan):
        return reason
    try:
        whole = plan.syntax.text(range(len(plan.syntax.tokens)))
        database.run(f"SELECT 1 FROM ({whole}) AS q LIMIT 0")
    except (QueryError, RefusedError) as error:
        return f"The query would no longer run. {error}"
    lacked = set(missing_values(old.sql, database, draft.values))
    for missing in missing_values(sql, database, draft.values):
        if missing not in lacked:
            return not_stored(draft.values, *missing)
    return _several(draft, plan.syntax)


def _empty_range(new: Draft) -> str | None:
    for own in tests_of(new):
        if leave_nothing([own]):
            return "Its range would end before it starts. Give both ends."
        for step in new.plan.steps if own.term else ():
            others = tests_of(new.at(step)) if step.scope is new.scope else []
            if step is not new.step and any(
                other.term == own.term and leave_nothing([own, other]) for other in others
            ):
                return f"With step {step.number} that leaves no rows. Change that step first."
    return None


def _side_effect(draft: Draft, plan: Plan) -> str | None:
    """A step that sorts, groups or tests by a shown column's name or place would change too."""
    if draft.step.kind not in ("output", "distinct"):
        return None
    kinds = ("pick", "order", "group", *FILTERS)
    texts = {step.text for step in plan.steps}
    for step in draft.plan.steps:
        if step.scope is draft.scope and step.kind in kinds and step.text not in texts:
            return f"That would change step {step.number} too. Change or remove that step first."
    return None


def _several(draft: Draft, new: Syntax) -> str | None:
    """Where one value is wanted and several come, SQLite takes the first without a word."""
    old = draft.syntax
    for scope in draft.scope.outwards():
        start = scope.clauses["SELECT"].span.start - 1 if "SELECT" in scope.clauses else -1
        if scope.role != "value" or not (old.opens(start) and new.opens(start)):
            continue
        with suppress(InvalidQueryError, RefusedError):  # it depends on an outer query's row
            queries = (syntax.text(syntax.inside(start)) for syntax in (old, new))
            probes = (f"SELECT DISTINCT * FROM ({query}) AS q LIMIT 2" for query in queries)
            before, after = (len(draft.database.run(probe).rows) for probe in probes)
            if before < 2 <= after:
                users = [s for s in draft.plan.steps if start in s.span and s.scope is scope.parent]
                user = f"step {users[-1].number}" if users else "a later step"
                way = f" First say “{user} should be any of them”." * (old.kinds[start - 1] == T.EQ)
                return f"That finds several values, and {user} takes only one.{way}"
    return None
