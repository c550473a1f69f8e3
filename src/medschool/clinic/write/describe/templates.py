"""Facts as plain sentences: what a draft is checked against, and what stands in for a bad one."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from medschool.clinic.write.describe.facts import (
    TESTS,
    UNITS,
    VALUES,
    Fact,
    Facts,
    first_named,
    key,
)
from medschool.clinic.write.describe.figures import split_unit, unit_of
from medschool.data.tables import read_text
from medschool.errors import InputError

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
# "priceRange" is two words, but "eGFR", "HbA1c" and "mmHg" are not.
_HUMP = re.compile(r"(?<=[a-z]{2})[A-Z](?=[a-z]{2})")
_AMOUNT = re.compile(r"[<>≤≥+-]? ?\d[\d.,/]*")
_YES_OR_NO = ("yes", "no", "y", "n", "true", "false")
_PARTICIPLES = ("collected", "drawn", "taken", "ordered", "received", "reported", "resulted")

Choices = dict[tuple[str, str | None], list[str]]
"""Templates by a fact's name and value, or by its name and None for any value."""


class Sentence(NamedTuple):
    text: str
    facts: Facts
    """Those that it states."""


@dataclass(frozen=True)
class Templates:
    own: Choices

    def sentences(self, facts: Facts) -> list[Sentence]:
        """In the row's order. Every fact is in at least one."""
        counts = Counter(key(fact.name) for fact in facts)
        named = {key(fact.name): fact for fact in facts if counts[key(fact.name)] == 1}
        filled = ((fact, next(_filled(self.own, fact, named), None)) for fact in facts)
        chosen = {fact: sentence for fact, sentence in filled if sentence}
        stated = {fact for sentence in chosen.values() for fact in sentence.facts}
        if (value := first_named(facts, VALUES)) and value not in stated:
            chosen[value] = _result(value, first_named(facts, TESTS), first_named(facts, UNITS))
            stated.update(chosen[value].facts)
        plain = {fact: _plain(fact) for fact in facts if fact not in stated}
        found = (chosen.get(fact) or plain.get(fact) for fact in facts)
        return list({sentence.text: sentence for sentence in found if sentence}.values())

    @property
    def names(self) -> set[str]:
        """Of the facts in the user's templates."""
        texts = (text for texts in self.own.values() for text in texts)
        return {name for name, _ in self.own}.union(*map(_names, texts))


def read_templates(path: Path | None = None) -> Templates:
    return Templates(_choices(path) if path else {})


def _choices(path: Path) -> Choices:
    try:
        entries = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    choices: Choices = {}
    for name, entry in entries.items():
        for value, given in entry.items() if isinstance(entry, dict) else [(None, entry)]:
            texts = given if isinstance(given, list) else [given]
            if not all(isinstance(text, str) and any(map(str.isalnum, text)) for text in texts):
                raise InputError(
                    f"{path}: {name} must be a sentence in quotes, a list of them, or a section "
                    "with one for each value. Put quotes around a value that has a full stop."
                )
            if value is None and not all(key(name) in _names(text) for text in texts):
                raise InputError(f"{path}: a sentence for {name} lacks {{{name}}}, its value.")
            choices[key(name), value and value.casefold()] = [" ".join(t.split()) for t in texts]
    return choices


def _names(template: str) -> list[str]:
    return list(map(key, _PLACEHOLDER.findall(template)))


def _filled(choices: Choices, fact: Fact, named: dict[str, Fact]) -> Iterator[Sentence]:
    name = key(fact.name)
    known = named | {name: fact}
    for value in (fact.value.casefold(), None):
        for template in choices.get((name, value), ()):
            if set(names := _names(template)) <= known.keys():
                text = _PLACEHOLDER.sub(lambda match: known[key(match[1])].value, template)
                yield Sentence(text, tuple(dict.fromkeys([fact, *map(known.__getitem__, names)])))


def _result(value: Fact, test: Fact | None, unit: Fact | None) -> Sentence:
    if not (test or unit):
        return _plain(value)
    subject = test.value if test else f"The {key(value.name)}"
    verb = " " if subject.endswith("?") else " is "
    text = f"{subject}{verb}{value.value} {unit_of((unit,)) if unit else ''}".rstrip()
    return Sentence(_ended(text), tuple(filter(None, (value, test, unit))))


def _plain(fact: Fact) -> Sentence:
    name, value = fact
    if _AMOUNT.fullmatch(value):
        name, unit = split_unit(name)
        value = f"{value} {unit}".rstrip()
    name = _HUMP.sub(lambda hump: f" {hump[0].lower()}", name).replace("_", " ")
    if value.casefold() in _YES_OR_NO or name.casefold() in _PARTICIPLES:
        return Sentence(_ended(f"{name[0].upper()}{name[1:]}: {value}"), (fact,))
    return Sentence(_ended(f"The {name} is {value}"), (fact,))


def _ended(text: str) -> str:
    return text if text[-1] in ".!?" else f"{text}."
