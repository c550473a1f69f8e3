"""Everyday words: which carry no meaning, which mean the same, and the figures among them."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from medschool.clinic.ehr.memory.mentions import Mention, figures, longest_first
from medschool.errors import InputError

Result = TypeVar("Result")

_FILLERS = (
    "the a an their its s of those ones that which who whose where with for is are was were be "
    "been has have had keep only just take pick show give get got use from them"
)
FILLERS = frozenset(_FILLERS.split())
_SAME = {
    "time": "date",
    "gender": "sex sexe",
    "drug": "medication medicine med",
    "admission": "stay visit encounter hospitalization hospitalisation admit",
    "age": "aged",
    "patient": "subject person people",
    "value": "result level reading",
    "death": "died",
    "org": "organism",
    "unit": "ward",
}
"""As `meaningful` gives them, without a closing "s"."""
_SYNONYMS = {other: word for word, others in _SAME.items() for other in others.split()}
_MEASURED = "measurement measured reading result value level time recorded taken done"
ROW_NOUNS = {
    "admission|encounter|visit": "admission stay visit encounter hospital hospitalization "
    "hospitalisation",
    "icu": "icu stay visit",
    "lab|observation|measurement": f"lab laboratory test {_MEASURED}",
    "chart|item|output|input": f"vital sign {_MEASURED}",
    "microbiology": "test culture time taken",
    "prescription|medication|drug": "prescription prescribed drug medication medicine med time",
    "diagnosis|condition": "diagnosis diagnose diagnosed condition time",
    "procedure": "procedure operation time done performed",
    "patient|person": "patient person people",
}
"""What else one of a table's rows is called, by a word in the table's name."""
_NO_CLOCK = re.compile(r" (?:2[4-9]|[3-9])|:[6-9]")
PEOPLE = re.compile(r"\b(?:patients?|people|persons?)\b", re.IGNORECASE)
_QUOTES = re.compile(r"""["“‘'](.*)["”’']""")


class UnreadError(Exception):
    """The words are not ones that this reading knows. Another may know them. It may say why."""


class MisplacedError(InputError):
    """The words are understood, but are not about what this step does."""


def first_of(readings: Iterable[Callable[[], Result]]) -> Result:
    """What the first one that works gives, or else the last reason that any gave.

    One that understands the words and refuses them raises `InputError`. No other is then tried,
    as it could only guess.
    """
    failure = UnreadError()
    for reading in readings:
        try:
            return reading()
        except UnreadError as error:
            failure = error if error.args else failure
    raise failure


def meaningful(text: str) -> list[str]:
    """In lower case and the singular. A sign such as ">" counts as a word."""
    text = re.sub(r"\b(?:icu|intensive care)(?: admission| unit)?", "icu", text.lower())
    found = re.findall(r"[^\W_]+|[^\w\s,.:'’\"“”]", text)
    return [re.sub(r"(?<=\w[^sui])s$", "", word) for word in found if word not in FILLERS]


def alike(words: Iterable[str]) -> set[str]:
    """One word for all that mean the same."""
    return {_SYNONYMS.get(word, word) for word in words}


def take(meanings: Mapping[str, Result], text: str) -> tuple[Result | None, str]:
    """The meaning of the first of these patterns that occurs, and the text without it."""
    for pattern, meaning in meanings.items():
        rest, found = re.subn(rf"(?<!\w)(?:{pattern})(?!\w)", " ", text, count=1)
        if found:
            return meaning, " ".join(rest.split())
    return None, text


def marked(text: str) -> tuple[str, list[Mention]]:
    """In lower case with "#" for each date or number, and those."""
    text = " " + re.sub(r"[#\"“”]|(?<!\w)['‘]|['’](?!\w)", "", text.lower()).replace("−", "-")
    found = longest_first(figures(text, None))
    for mention in reversed(found):
        if not mention.forms or _NO_CLOCK.search(mention.forms.get("moment", "")):
            raise UnreadError(f"“{mention.text}” is no certain date. Write it as 2023-03-31.")
        if re.fullmatch(r"-?[1-9]\d{0,2}\.\d00|0,.*", mention.text):
            raise UnreadError(
                f"“{mention.text}” may be thousands or a fraction. Write 2500 or 2.5."
            )
        text = f"{text[: mention.start]}#{text[mention.end :]}"
    return text.strip(), found


def unquoted(text: str) -> str:
    match = _QUOTES.fullmatch(text)
    return match[1] if match else text
