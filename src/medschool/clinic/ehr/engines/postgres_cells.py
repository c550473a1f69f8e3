"""PostgreSQL's values: numbers, truth, bytes, JSON and arrays are decoded, and the rest stay text.

pg8000 would make a month 30 days, drop a record's nulls, and take the host off an address.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from pg8000 import converters as types

Reader = Callable[[str], Any]

_DECODED = {types.SMALLINT, types.INTEGER, types.BIGINT, types.REAL, types.FLOAT, types.NUMERIC}
_DECODED |= {types.BOOLEAN, types.BYTES, types.JSON, types.JSONB}
_ARRAYS = """
    SELECT typarray::int8, coalesce(nullif(typbasetype, 0), oid)::int8 FROM pg_type
    WHERE typarray <> 0 AND typdelim = ',' AND typtype <> 'c'"""


def readers_of(run: Callable[[str], list[list[Any]]]) -> dict[int, Reader]:
    """By the type's number."""
    plain = {type_: read if type_ in _DECODED else str for type_, read in types.PG_TYPES.items()}
    return plain | {array: partial(_array, plain.get(item, str)) for array, item in run(_ARRAYS)}


def _array(read: Reader, text: str) -> Any:
    def each(item: Any) -> Any:
        if isinstance(item, list):
            return [each(inner) for inner in item]
        return None if item is None else read(item)

    # One that doesn't count from 1 begins with its bounds.
    return each(types.string_array_in(text[text.index("{") :]))
