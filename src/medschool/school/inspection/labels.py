"""Placing the words on the page's map, so that they cover one another as little as may be."""

import math
from typing import NamedTuple

from medschool.school.inspection.results import Embeddings

WIDTH, HEIGHT = 400, 320
_MARGIN, _LINE, _LETTER, _GAP = 36, 14, 6.6, 7
_Box = tuple[float, float, float, float]


class Label(NamedTuple):
    word: str
    x: float
    y: float
    text_x: float
    text_y: float
    """The middle of the text."""
    leader: tuple[float, float] | None
    """Where a line from the point ends, if the text had to move away."""


def placed(found: Embeddings) -> list[Label]:
    inner = found.fitted(WIDTH - 2 * _MARGIN, HEIGHT - 2 * _MARGIN)
    points = [(word, x + _MARGIN, y + _MARGIN) for word, x, y in inner]
    taken: list[_Box] = [(x, y, _GAP, _GAP) for _, x, y in points]
    labels = []
    for word, x, y in points:
        width = _LETTER * len(word)
        beside = width / 2 + _GAP
        near = [(beside, 0), (-beside, 0), (0, -_LINE + 2), (0, _LINE - 2)]
        further = [
            (side * (beside + _GAP), n * _LINE) for n in (-1, 1, -2, 2, -3, 3) for side in (1, -1)
        ]
        dx, dy = min(
            near + further, key=lambda d: _hidden((x + d[0], y + d[1], width, _LINE), taken)
        )
        taken.append((x + dx, y + dy, width, _LINE))
        leader = None if (dx, dy) in near else (x + math.copysign(2 * _GAP, dx), y + dy)
        labels.append(Label(word, x, y, x + dx, y + dy, leader))
    return labels


def _hidden(box: _Box, taken: list[_Box]) -> float:
    """The area that is covered or off the map. A box is its middle, its width and its height."""
    x, y, width, height = box
    covered = sum(
        max(0, (width + w) / 2 - abs(x - a)) * max(0, (height + h) / 2 - abs(y - b))
        for a, b, w, h in taken
    )
    off_sides = max(0, abs(x - WIDTH / 2) + (width - WIDTH) / 2) * height
    return covered + off_sides + max(0, abs(y - HEIGHT / 2) + (height - HEIGHT) / 2) * width
