"""A row's facts, and the lines in which a model reads and writes them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from medschool.reasoning.checking.marks import visible


class Fact(NamedTuple):
    """Neither part has a line break."""

    name: str
    value: str

    def __str__(self) -> str:
        return f"{self.name}: {self.value}"


Facts = tuple[Fact, ...]

# What laboratory systems call the three parts of a result, the surest name first.
TESTS = ("test name", "test", "analyte", "component", "observation", "label", "description")
VALUES = ("value", "result", "result value", "test result", "valuenum")
UNITS = ("uom", "valueuom", "unit of measure", "result units", "result unit", "units", "unit")


@dataclass(frozen=True)
class Record:
    facts: Facts
    text: str = ""
    """A good description, if the row is labelled."""
    id: str | None = None
    """Its `id` cell, or else its place in the file."""


def as_lines(facts: Iterable[Fact]) -> str:
    return "\n".join(map(str, facts))


def first_named(facts: Facts, names: Iterable[str]) -> Fact | None:
    """The fact with the first of `names` that the row has just once."""
    for name in names:
        if len(found := [fact for fact in facts if key(fact.name) == name]) == 1:
            return found[0]
    return None


@lru_cache(maxsize=1024)
def key(name: str) -> str:
    """For comparing names, as "Customer rating" and "customer_rating" are one."""
    return " ".join(visible(name).casefold().replace("_", " ").split())
