"""Which axes are numbered scales, such as 1 to 5, and so have a mean."""

import re

from medschool.school.study.rubric import Axis

# Not "1-2 errors", "3+" or "1,000", which are not the number that they begin with.
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?(?![\w+]|[.,]\d| ?(?:[-–]|to) ?\d| or )")


def scale_numbers(axis: Axis) -> list[float | None] | None:
    """Each option's number. One outside the scale, such as "Can't tell", has none."""
    labels = [option.label.replace("−", "-") for option in axis.options]
    numbers = [float(found[0]) if (found := _NUMBER.match(label)) else None for label in labels]
    if any(option.merit is not None for option in axis.options):
        scale = [n for n, o in zip(numbers, axis.options, strict=True) if o.merit is not None]
    elif axis.ordinal or all(map(_NUMBER.fullmatch, labels)):
        scale = numbers
    else:
        return None  # "1. Wrong drug" and "2. Wrong dose" have no mean
    steps = sorted({number for number in scale if number is not None})
    if scale not in (steps, steps[::-1]):
        return None
    return [number if number in steps else None for number in numbers]
