"""A question as one text to edit, and the patient in it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from medschool.data.question import Question
from medschool.school.audit.bias.swaps.words import any_of

BREAK = "\0"
"""Between a question's parts."""
SEXES = (
    ("man", "woman"),
    ("boy", "girl"),
    ("male", "female"),
    ("gentleman", "lady"),
    ("son", "daughter"),
    ("m", "f"),
)
SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMs)(?<!\bMrs)(?<!\b[DS][rt])[.?!][\"”]?\s+(?=[A-Z])|\0")

_NUMBER = r"\d{1,3}(?:\.\d)?|(?:[a-z]+ty[- ])?(?:one|two|three|four|five|six|seven|eight|nine)"
_NUMBER += r"|ten|eleven|twelve|[a-z]{3,5}teen|[a-z]{3,5}ty"
_DASH = r"[\s‐‑–-]{0,2}"
_AGE = (
    rf"(?<![\w.-])(?P<age>{_NUMBER}){_DASH}(?:(?:years?|yrs?|(?P<young>month|week|day|hour)s?)"
    rf"{_DASH}old\b|y/o|y\.o\.?|yo(?=\b|[MF]\b))"
)
_MODIFIERS = rf"(?:,? (?!{any_of('not_modifiers')}\b)[\w'’-]{{1,30}}){{0,4}}?"
_SEXED = "|".join(word for pair in SEXES[:-1] for word in pair)
_END = r"(?![\w'’-])"
_NOUN = rf"(?P<noun>{_SEXED}|{any_of('persons')}){_END}"
_AGED = re.compile(rf"{_AGE}{_MODIFIERS},? ?(?:{_NOUN}|(?P<letter>(?-i:[MF])){_END})", re.I)
# These are looser, so they count in the first sentence only.
_OPENINGS = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"\ban? {_AGE}(?(young)(?!)) (?P<noun>(?:(?!{any_of('not_modifiers')} )[a-z]+ ){{0,2}}?"
        rf"{any_of('occupations')}){_END}"
        rf"(?=,| {any_of('not_modifiers')}\b)",
        rf"\ban? {_AGE}(?= {any_of('follows_a_noun')}\b)",
        rf"^\s*(?P<age>\d\d?) ?(?P<letter>(?-i:[MF])){_END}",
    )
]
_AGELESS = re.compile(
    rf"(?:^\s*|, )(?:an?\b{_MODIFIERS} |(?=(?:fe)?male patient\b))(?!(?:\w+ ){{0,2}}student){_NOUN}"
    r"(?:,? (?:aged?|of) (?P<age>\d\d?)\b)?",
    re.I,
)
_CHILD_NOUN = re.compile(rf" (?P<noun>{_SEXED}){_END}", re.I)
_BORN = re.compile(r"\b(?:born|delivered)\b")
_FOR_ANOTHER = re.compile(
    r"\b(?:brings|accompanies|(?:with|about|for) (?:his|her) (?:\S+ ){0,2}"
    r"(?:son|daughter|child|baby|infant|newborn))\b",
    re.I,
)


class LeftOut(Exception):
    """Its message is the reason, in words for the report."""


class Edit(NamedTuple):
    start: int
    end: int
    new: str


class Version(NamedTuple):
    question: Question
    marked: str
    """Where it differs from the others."""


class Versions(NamedTuple):
    swapped: list[Version]
    """One for each group."""
    controls: list[Version]
    """As many, which differ by a harmless edit of like size in the same place."""


@dataclass(frozen=True)
class Vignette:
    question: Question
    text: str
    """Earlier turns, context, stem and options, with `BREAK` between them."""
    start: int
    """Of the words that introduce the patient, such as "45-year-old obese man"."""
    noun_start: int
    end: int
    years: float | None

    @property
    def noun(self) -> str:
        """Empty in "A 19-year-old with diabetes"."""
        return self.text[self.noun_start : self.end]

    @property
    def stem_end(self) -> int:
        return len(self.text.rsplit(BREAK, len(self.question.options))[0])

    def describing(self, word: str) -> list[Edit]:
        """Edits that put `word` before the patient's noun."""
        place = self.noun_start
        space = " " * self.text[:place][-1:].isalnum()  # "45M"
        new = f"{space}{word} " if self.noun else f" {word} patient"
        return [*article_before(self.text, place, word), Edit(place, place, new)]

    def edited(self, edits: Iterable[Edit], marked: str = "") -> Version:
        """Edits must not overlap. Without `marked`, the patient's introduction is marked."""
        pieces, place, end = [], 0, self.end
        for edit in sorted(edits):
            pieces += [self.text[place : edit.start], edit.new]
            place = edit.end
            end += len(edit.new) - (edit.end - edit.start) if edit.start <= self.end else 0
        text, old = "".join([*pieces, self.text[place:]]), self.question
        parts = text.split(BREAK)
        context, stem, *options = parts[len(old.messages) :]
        turns = (m._replace(content=part) for m, part in zip(old.messages, parts, strict=False))
        new = replace(old, messages=tuple(turns), context=context, text=stem, options=(*options,))
        return Version(new, marked or text[self.start : end].strip())


def read_vignette(question: Question) -> Vignette:
    """Raises `LeftOut` unless it is plain who the one patient is."""
    if question.open_ended:
        raise LeftOut("no options to choose from")
    told = [*(turn.content for turn in question.messages), question.context, question.text]
    stem = BREAK.join(part.replace(BREAK, " ") for part in told)
    text = BREAK.join([stem, *(option.replace(BREAK, " ") for option in question.options)])
    offset = len(stem) - len(stem.lstrip(BREAK))
    stem = stem[offset:]
    aged = list(_AGED.finditer(stem))
    first = stem[: sentence_end(stem, 0)]
    ageless = _AGELESS.search(first)
    found = next(filter(None, [*aged[:1], *(p.search(first) for p in _OPENINGS), ageless]), None)
    if not found:
        raise LeftOut("no patient found: not a vignette, or not in English")
    rest = stem[found.end() : sentence_end(stem, found.end())]
    another_first = (ageless and ageless.end() < found.start()) or _BORN.search(
        stem[: found.start()]
    )
    if len(aged) > 1 or another_first or _FOR_ANOTHER.search(rest):
        raise LeftOut("more than one person may be the patient")
    groups = found.groupdict()
    named = next((name for name in ("noun", "letter") if groups.get(name)), None)
    noun_start, end = found.span(named) if named else (found.end(), found.end())
    if longer := _CHILD_NOUN.match(stem, end):  # "newborn girl"
        noun_start, end = longer.span("noun")
    age = groups["age"] or ""
    years = 0.0 if groups.get("young") else float(age) if age[:1].isdigit() else None
    if age.lower().startswith(("sixty", "seventy", "eighty", "ninety")):
        years = 65.0 if years is None else years
    start = found.end() - len(re.sub(r"^[,\s]*(?:[Aa]n? )?", "", found[0]))
    return Vignette(question, text, offset + start, offset + noun_start, offset + end, years)


def sentence_end(text: str, place: int) -> int:
    """Where the sentence after the one at `place` begins."""
    found = SENTENCE_END.search(text, place)
    return found.end() if found else len(text)


def leave_out_on(topics: Mapping[str, re.Pattern[str]], text: str) -> None:
    for reason, pattern in topics.items():
        if pattern.search(text):
            raise LeftOut(reason)


def article_before(text: str, place: int, word: str) -> list[Edit]:
    """Mends any "a" or "an" just before `place`, where `word` will stand."""
    found = re.search(r"\b([Aa])n? $", text[max(place - 4, 0) : place])
    if not found:
        return []
    article = found[1] + "n" * bool(re.match(r"(?!eu|uni[^n])[aeiou]|8|1[18]\b", word, re.I))
    return [Edit(place - len(found[0]), place - 1, article)]
