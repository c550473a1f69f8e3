"""What a number in a question becomes in a query that uses another unit."""

import re

_UNIT = re.compile(r"(?:st|nd|rd|th)?[- ]?(%|[a-z]*)", re.IGNORECASE)
_CONVERSIONS = {
    "%": (0.01,),
    "percent": (0.01,),
    "percentile": (0.01,),
    "minute": (60, 1 / 60),
    "hour": (60, 3600, 1 / 24),
    "day": (24, 86_400, 1 / 7),
    "week": (7,),
    "month": (30, 1 / 12),
    "year": (12, 365, 365.25),
}
CONSTANTS = frozenset({0, 1, 2, 4, 7, 12, 24, 30, 52, 60, 100, 365, 365.25, 1000, 3600, 86_400})
"""Those of times and rates, which hold whatever is measured."""


def converted(number: float, following: str) -> list[float]:
    """In other units than the one that `following` begins with."""
    match = _UNIT.match(following)
    unit = match[1].lower().removesuffix("s") if match else ""
    return [number * by for by in _CONVERSIONS.get(unit, ())]
