"""Whether a query's doses or results are all of one drug or test. In doubt, they are not."""

import re
from collections.abc import Iterator, Sequence

from sqlglot import exp

from medschool.clinic.ehr.records import Schema

IN_UNITS = re.compile(r"dos[ea]|value|result|quantity|amount", re.IGNORECASE)
_THING = re.compile(r"drug|medic|label|item|test|concept|loinc|display|description|^code", re.I)
_GROUP_OF_THINGS = re.compile(r"type|class|categor|group|status|route|unit|form\b|date|time", re.I)


def is_of_one_thing(
    measure: exp.Expr, tree: exp.Expr, constants: Sequence[exp.Expr], schema: Schema
) -> bool:
    """`constants` are the selected columns that say the same on every row."""
    values = list(measure.find_all(exp.Column))
    things = filter(None, map(_thing, [*constants, *_kept_to_one(tree)]))
    return any(all(_names(thing, value, schema) for value in values) for thing in things)


def _thing(term: exp.Expr) -> exp.Column | None:
    """The column that names a drug or test, if `term` is all of one."""
    while isinstance(term, exp.Lower | exp.Upper | exp.Trim | exp.Paren | exp.Collate):
        term = term.this
    if not isinstance(term, exp.Column) or _GROUP_OF_THINGS.search(term.name):
        return None
    return term if _THING.search(term.name) else None


def _kept_to_one(tree: exp.Expr) -> Iterator[exp.Expr]:
    for test in tree.find_all(exp.EQ, exp.In):
        values = test.expressions if isinstance(test, exp.In) else [test.expression]
        if len(values) == 1 and isinstance(values[0], exp.Literal) and _thing(test.this):
            yield from _bound_by(test)


def _bound_by(test: exp.Expr) -> Iterator[exp.Expr]:
    """What it fixes in each row. One that picks patients, as "took heparin" does, fixes nothing."""
    clause = test.parent
    while isinstance(clause, exp.And | exp.Paren):
        clause = clause.parent
    inner_join = isinstance(clause, exp.Join) and not clause.side and clause.kind != "ANTI"
    select = clause.parent if clause and (inner_join or isinstance(clause, exp.Where)) else None
    if not isinstance(select, exp.Select):
        return
    outer = select.find_ancestor(exp.Predicate, exp.Exists)
    if outer is None:
        yield test.this
    elif isinstance(outer, exp.In | exp.EQ) and _thing(outer.this):
        yield from _bound_by(outer)


def _names(thing: exp.Column, value: exp.Column, schema: Schema) -> bool:
    """It is in the value's own table, or in one that is joined to that by the thing's code."""
    select, tables = value.parent_select, _tables(value, schema)
    if select is None:  # a column of SELECT *
        around = thing.parent_select
        return around is None or not around.args.get("joins")
    if thing.parent_select is not select:
        inner = thing.find_ancestor(exp.CTE, exp.Subquery)
        if inner is None or inner.this.args.get("joins"):
            return False
        renamed = (t.alias for t in select.find_all(exp.Table) if t.name == inner.alias)
        return tables <= {name.lower() for name in (inner.alias, *renamed)}
    own = _tables(thing, schema)
    if own & tables:
        return True
    for join in select.args.get("joins") or ():
        by_code = any(_THING.search(name.name) for name in join.args.get("using") or ())
        if by_code and join.this.alias_or_name.lower() in own | tables:
            return True
    pairs = ((_thing(test.this), _thing(test.expression)) for test in select.find_all(exp.EQ))
    return any(
        a and b and _tables(a, schema) | _tables(b, schema) >= own | tables for a, b in pairs
    )


def _tables(column: exp.Column, schema: Schema) -> set[str]:
    """The names in its FROM clause that it may belong to."""
    if column.table or (select := column.parent_select) is None:
        return {column.table.lower()}
    clauses = filter(None, [select.args.get("from_"), *(select.args.get("joins") or ())])
    sources = [clause.this for clause in clauses]
    holding = [source for source in sources if schema.column(source.name, column.name)]
    return {source.alias_or_name.lower() for source in holding or sources}
