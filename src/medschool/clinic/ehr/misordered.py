"""Numbers that are stored as text and ordered as text, where 91 is more than 181."""

import re
from collections.abc import Iterator

from sqlglot.errors import TokenError

from medschool.clinic.ehr.knowledge.names import holds_codes, is_key
from medschool.clinic.ehr.outline import Outline, T, quoted_name
from medschool.clinic.ehr.records import Column, Database

_SAMPLE = 20_000
# Of the values. Names and labels may hold a few numbers, too.
_LEAST_SHARE = 0.2
_NUMBER = re.compile(r"\s*([-+]?\d*\.?\d+)\s*%?\s*")
_BOUNDS = {T.GT, T.GTE, T.LT, T.LTE, T.BETWEEN}


def misordered(sql: str, database: Database) -> Column | None:
    """The first such column that the query sorts by, bounds, or takes an extreme of."""
    try:
        ordered = dict.fromkeys(_ordered(Outline(sql, database.dialect), database))
    except TokenError:  # a person's own query, which its engine reads better
        return None
    return next((column for column in ordered if _holds_amounts(column, database)), None)


def as_text(column: Column) -> str:
    return f"{column} holds numbers as text, in which 91 counts as more than 181"


def _ordered(outline: Outline, database: Database) -> Iterator[Column]:
    kinds, words = [*outline.kinds, None], [token.text.lower() for token in outline.tokens]
    sorts = {
        part.start
        for block in outline.blocks
        for clause in block.clauses
        if clause.keyword == "ORDER BY"
        for part in clause.parts
    }
    for span, column in outline.columns(range(len(words)), database.schema):
        before, after = kinds[span.start - 1], kinds[span.stop]
        if column.kind != "text" or after in (T.DCOLON, T.PLUS, T.STAR):  # made a number
            continue
        extreme = after == T.R_PAREN and words[span.start - 2] in ("min", "max")
        if extreme or span.start in sorts or before == T.ORDER_BY or _BOUNDS & {before, after}:
            yield column


def _holds_amounts(column: Column, database: Database) -> bool:
    """Codes are meant to be ordered as text."""
    if is_key(column) or holds_codes(column):
        return False
    table, name = database.schema.table(column.table), quoted_name(column.name)
    assert table
    rows = f"SELECT {name} FROM {table.sql} WHERE {name} IS NOT NULL LIMIT {_SAMPLE}"
    texts = sorted(str(text) for (text,) in database.run(f"SELECT DISTINCT * FROM ({rows}) t").rows)
    numbers = [float(found[1]) for text in texts if (found := _NUMBER.fullmatch(text))]
    return len(numbers) >= _LEAST_SHARE * len(texts) and numbers != sorted(numbers)
