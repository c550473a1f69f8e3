"""Only plain data, of a bounded size, leaves the sandbox."""

from datetime import date, time, timedelta
from decimal import Decimal

from medschool.sandbox.limits import CodeError

_DEEPEST = 50
_LONGEST_NUMBER = 4096
"""In bits. Python refuses to print a much longer one."""
_CHARACTERS_AN_ITEM = 100
_SCALARS = (type(None), float, date, time, timedelta, Decimal)


def check_plain(value: object, most: int) -> None:
    """A part counts each time that it occurs: sixty lists can hold 2**60 numbers between them."""
    level, count = [value], 1
    for _ in range(_DEEPEST):
        below: list[object] = []
        for item in level:
            if isinstance(item, dict | list | tuple | set | frozenset):
                parts = [*item, *item.values()] if isinstance(item, dict) else item
                below += parts
                count += len(parts)
            elif isinstance(item, str | bytes):
                count += len(item) // _CHARACTERS_AN_ITEM
            elif isinstance(item, int):
                if item.bit_length() > _LONGEST_NUMBER:
                    raise CodeError("result", "gave a number that is too long")
            elif not isinstance(item, _SCALARS):
                raise CodeError("result", "gave something that is not plain data")
            if count > most:
                raise CodeError("result", f"gave more than {most:,} items")
        if not (level := below):
            return
    raise CodeError("result", f"gave data that is nested more than {_DEEPEST} deep")
