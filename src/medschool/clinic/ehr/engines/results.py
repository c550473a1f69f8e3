"""An engine's rows, made fit for JSON and kept within the limits."""

import json
import math
from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from medschool.clinic.ehr.records import QueryError

MOST_BYTES = 200_000_000
LARGEST_CELL = 10_000_000
MOST_COLUMNS = 2000
TOO_LARGE = f"A value is larger than {LARGEST_CELL // 10**6} MB. Select a part of it with substr."
_FIT_ALREADY = frozenset([str, int, type(None)])


class Collector:
    def __init__(self, most_rows: int) -> None:
        self.most_rows = most_rows
        self.columns: list[str] = []
        self.rows: list[list[Any]] = []
        self.cut = False
        self._bytes = 0

    def begin(self, columns: Sequence[str]) -> None:
        if len(columns) > MOST_COLUMNS:
            raise QueryError(f"A result may have {MOST_COLUMNS:,} columns. Select fewer.")
        self.columns, self.rows, self.cut, self._bytes = list(columns), [], False, 0

    def add(self, row: Sequence[Any]) -> bool:
        """Whether there was room for it. A row is kept whole or not at all."""
        if len(self.rows) < self.most_rows:
            cells = [value if type(value) in _FIT_ALREADY else fit(value) for value in row]
            size = sum(map(_size, cells))
            if size > LARGEST_CELL and max(map(_size, cells)) > LARGEST_CELL:
                raise QueryError(TOO_LARGE)
            self._bytes += size
            if self._bytes <= MOST_BYTES:
                self.rows.append(cells)
                return True
            if not self.rows:
                raise QueryError(f"One row is larger than {MOST_BYTES // 10**6} MB. Select less.")
        self.cut = True
        return False


def _size(cell: Any) -> int:
    if isinstance(cell, str):
        return len(cell)
    return len(json.dumps(cell)) if isinstance(cell, (list, dict)) else 16


def fit(value: Any) -> Any:
    match value:
        case None | str() | int():
            return value
        case float():
            # As null, it would pass for a missing value.
            return value if math.isfinite(value) else json.dumps(value)
        case Decimal():
            whole = value.is_finite() and value == value.to_integral_value()
            return int(value) if whole and value.adjusted() < 100 else fit(float(value))
        case datetime():
            return value.isoformat(" ")
        case date() | time():
            return value.isoformat()
        case bytes():
            return f"\\x{value.hex()}"
        case list() | tuple():
            return [fit(item) for item in value]
        case dict():
            return {str(fit(key)): fit(item) for key, item in value.items()}
    return str(value)
