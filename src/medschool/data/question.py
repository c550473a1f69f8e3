"""The records that every reader produces."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from string import ascii_uppercase
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from medschool.data.pictures import Picture

LETTERS = ascii_uppercase
FINGERPRINT_LENGTH = 16
NO_SENTENCE = -1
_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())

Layout = Literal[
    "medqa", "medmcqa", "pubmedqa", "mmlu", "frenchmedmcqa", "medxpertqa", "medec", "vqa-rad",
    "visual", "own",
]  # fmt: skip


class Message(NamedTuple):
    role: str
    content: str


class PictureFile(NamedTuple):
    path: Path
    digest: str
    """Of its pixels."""


class ErrorKey(NamedTuple):
    """Which of a text's numbered sentences is wrong, if any, and how it should read."""

    sentence: int
    correction: str

    @property
    def has_error(self) -> bool:
        return self.sentence != NO_SENTENCE


def letters(indexes: Iterable[int]) -> str:
    """Name a set of options: `(0, 2)` is "AC"."""
    return "".join(LETTERS[index] for index in sorted(indexes))


def folded(text: str) -> bytes:
    """Without case, spacing and punctuation."""
    if text.isascii():  # the same, many times faster
        return text.encode().lower().translate(None, _NOT_ALPHANUMERIC)
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold()).encode()


@dataclass(frozen=True)
class Question:
    text: str
    options: tuple[str, ...]
    """Empty for a question that is answered in free text."""
    answer: tuple[int, ...]
    """Indexes of the right options, ascending."""
    context: str = ""
    messages: tuple[Message, ...] = ()
    """Turns of a conversation that come before the question."""
    subject: str | None = None
    id: str | None = None
    select_all: bool = False
    """The candidate is told that several options may be right, and must name exactly those."""
    yes_no: bool = False
    """The options are PubMedQA's yes, no and maybe."""
    place: str = ""
    """Where its author finds it in the file: "line 12"."""
    references: tuple[str, ...] = ()
    """Good answers to an open-ended question, for raters. The model never sees them."""
    must_have: tuple[str, ...] = ()
    """Statements without which an answer is incomplete, as in K-QA."""
    nice_to_have: tuple[str, ...] = ()
    explanation: str = ""
    """Worked reasoning. It gives the key away, so it is shown only when this is an exemplar."""
    error_key: ErrorKey | None = None
    """Set if `text` is to be searched for an error, as in MEDEC. Its reference says the same."""
    picture_files: tuple[PictureFile, ...] = ()
    """What it asks about. A bank may have thousands, so each is read only when it is asked."""
    pictures: "tuple[Picture, ...]" = ()
    """What the model is shown with it."""
    earlier_pictures: "tuple[tuple[int, Picture], ...]" = ()
    """And with `messages`, by the index of a user's turn there."""
    short_answer: bool = False
    """It has no options, and wants a few words that are marked against its references."""
    passages: str = ""
    """From a library, as they are shown ahead of it. They are no part of its identity."""

    @property
    def wants_prose(self) -> bool:
        return self.open_ended and not (self.short_answer or self.error_key)

    @property
    def open_ended(self) -> bool:
        return not self.options

    @property
    def key(self) -> str:
        return letters(self.answer)

    @property
    def chance(self) -> float:
        """How often a uniform guess is right."""
        if self.open_ended:
            return 0.0
        count = len(self.options)
        return 1 / ((1 << count) - 1 if self.select_all else count)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two copies of a question, whatever their case, spacing and punctuation.

        Options are left out: a copy with reordered or fewer options gives the answer away too.
        The same words about another picture are another question.
        """
        wording = " ".join([*(turn.content for turn in self.messages), self.context, self.text])
        pictures = "".join(f" {file.digest}" for file in self.picture_files).encode()
        return hashlib.sha256(folded(wording) + pictures).hexdigest()[:FINGERPRINT_LENGTH]


def digest(questions: Iterable[Question]) -> str:
    """Hash what was read, so that saving the same questions another way changes nothing."""
    hashed = hashlib.sha256()
    for q in questions:
        shown = [q.text, q.options, q.answer, q.context, q.messages, q.select_all, q.yes_no]
        rated_by = [q.references, q.must_have, q.nice_to_have] if q.open_ended else []
        pictures = [file.digest for file in q.picture_files]
        hashed.update(json.dumps([*shown, q.subject, *rated_by, *pictures]).encode())
    return hashed.hexdigest()


@dataclass(frozen=True)
class Dataset:
    name: str
    questions: tuple[Question, ...]
    layout: Layout
    source: str
    """The file or Hub repository that it was read from."""
    title: str
    """What a report calls it."""
    standard: bool = False
    """It is the whole of a public test split, so others' published scores are comparable."""
    exemplars: tuple[Question, ...] = ()
    """Solved questions from the training split, where there is one and it was asked for."""
    notes: tuple[str, ...] = ()
    """What the reader left out or noticed, for the user to check."""
    missing_pictures: int = 0
    """How many of its file's questions are left out, as their picture is not there."""

    @property
    def open_ended(self) -> bool:
        """Either all of its questions are, or none is."""
        return self.questions[0].open_ended

    @property
    def short_answers(self) -> bool:
        return self.questions[0].short_answer

    @property
    def has_pictures(self) -> bool:
        return any(question.picture_files for question in self.questions)

    @property
    def seeks_errors(self) -> bool:
        return self.layout == "medec"
