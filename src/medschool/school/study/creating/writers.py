"""Who wrote a file's answers, by its columns of names and by what its sources are called."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from medschool.school.study.creating.offers import Offer
from medschool.school.study.names import is_titled, name_words, raters_for
from medschool.store.people import MAX_NAME, name_key

ANSWER = "(answer|response|reply|output|completion|draft)"
_ROLE = "(clinician|physician|doctor|provider|responder|respondent|expert|nurse|pharmacist)"
_WROTE = "(author|writer|(written|answered|replied|signed)by)"
_DETAIL = r"s?(name|id|email|initials)?"
_WHICH = r"(\d+|[a-z])?"
# These patterns are for a column's `plain_name`.
ROLE = re.compile(rf"{ANSWER}?{_ROLE}s?{_WHICH}")
"""Such a column may hold the answers themselves."""
AUTHOR = re.compile(
    rf"(?!question|message|patient|comment|review)(.*{_WROTE}({_DETAIL}|(of|for){ANSWER})"
    rf"|({ANSWER}{_WHICH}|(answering|responding|replying|attending))?{_ROLE}{_DETAIL}){_WHICH}"
    rf"|{_WROTE}(of|for)?{_ROLE}{ANSWER}?"
)
MAYBE_AUTHOR = re.compile(rf"name|fullname|rater|initials|signature|staff{_DETAIL}")
"""These may as well be the patient's."""
PEOPLE = re.compile(
    rf"{_ROLE}|author|writer|human|people|staff|edited|reference|gold|\b(dr|gp|md)s?\b", re.I
)
_MACHINE = re.compile(
    r"gpt|llm|llama|gemini|gemma|claude|mistral|qwen|deepseek|copilot|chatbot|^draft$"
    r"|(?<![a-z])(model|ai|bot|generated|(fine)?tuned)(?![a-z])",
    re.IGNORECASE,
)
_BETWEEN = re.compile(r"[;&/|+\n]| and ")
_SENTENCE = re.compile(
    r"[^\W\d_] [a-z\d]{3,}[.!?]\s"
    r"|\b(is|it|you|your|not|are|if|please|should|with|this|that)\b[ .,!]"
    r"|^(?i:yes|no)\b[.,!]|^\W*[A-Z]\w+( [a-z\d]+){3}"
)


def names_in(cell: str) -> list[str]:
    return [" ".join(name.split()) for name in _BETWEEN.split(cell) if name_key(name)]


def is_sentence(cell: str) -> bool:
    """Rather than names, which may come with a department."""
    too_long = any(len(name) > MAX_NAME for name in names_in(cell))
    return too_long or bool(_SENTENCE.search(re.sub(r"\([^()]*\)", "", cell) + " "))


def is_machine(name: str) -> bool:
    return bool(_MACHINE.search(name)) and not PEOPLE.search(name)


def written_columns(author: str, answers: Sequence[str], people: Sequence[str]) -> list[str]:
    """Whose authors a column names: "nurse" is for "nurse reply", "author 2" for "answer 2"."""

    def stem(name: str) -> str:
        return re.sub(rf"{_WROTE}(of|for)?{_DETAIL}|{ANSWER}|(name|id|email|initials)$", "", name)

    for wanted in (stem(author), re.sub(_ROLE, "", stem(author))):
        if own := [name for name in (answers if wanted else people) if stem(name) == wanted]:
            return own
    return list(people)


def credit(offer: Offer, labels: Iterable[str], raters: Sequence[str]) -> None:
    """What a source is called, such as "Dr Lee answer" or "AI draft", may say who wrote it."""
    labels = list(labels)
    if writer := next(filter(None, (_person(label, raters) for label in labels)), None):
        offer.entries = [
            replace(
                entry,
                answer=replace(entry.answer, author=entry.answer.author or writer),
                authors=(*entry.authors, writer),
                anonymous=False,
            )
            if entry.answer
            else entry
            for entry in offer.entries
        ]
    elif any(map(is_machine, labels)) or (
        all(entry.conversation and not entry.authors for entry in offer.entries)
        and not any(map(PEOPLE.search, labels))
    ):
        offer.entries = [replace(entry, anonymous=False) for entry in offer.entries]


def _person(label: str, raters: Sequence[str]) -> str | None:
    """Only a rater's very name or a titled one: "physician answer" is not Physician 1's."""
    spare = rf"(?i)\b({ANSWER}s?|replies|by|from)\b|['’]s\b|[():]"
    name = " ".join(re.sub(spare, " ", label.replace("_", " ")).split()).strip(" -")
    if len(name_key(name)) < 2 or name_key(name).isdigit():
        return None
    words = name_words(name)
    has_name = any(len(word) > 1 and word.isalpha() for word in words)
    if any(name_key(r) == name_key(name) or (has_name and name_words(r) == words) for r in raters):
        return name
    if not (is_titled(name) and has_name) or _MACHINE.search(name):
        return None
    # "Nurse practitioner" is nobody's name, but "Dr Lee" is one even if no rater has it.
    surely = re.match(r"(?i:dr|prof)\.? [A-Z]", name)
    return name if surely or raters_for([name], raters)[name] else None
