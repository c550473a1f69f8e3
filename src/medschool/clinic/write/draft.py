"""A text that a model wrote from a source, with what its check found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from medschool.data.question import Message
from medschool.reasoning.checking.marks import NOT_WRITTEN, inert, mark, marked, marked_translation
from medschool.reasoning.checking.results import Check, Claim, Span

ENGLISH = "English"


class Translation(NamedTuple):
    """Of a draft's text. Nothing has checked it."""

    language: str
    text: str


@dataclass(frozen=True)
class Draft:
    kind: str
    """Such as "letter" or "note"."""
    source: str
    text: str
    """Without marks, so show `marked` instead. The check's claims point into it."""
    check: Check
    language: str = ENGLISH
    """That of `text`."""
    notes: tuple[str, ...] = ()
    """Sentences for the clinician, shown under the draft."""
    messages: tuple[Message, ...] = ()
    """The prompt for the first draft, without the profile's system prompt."""
    translation: Translation | None = None
    id: str | None = None
    """What its row or file is called."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Further fields of the JSON, such as `model`, `repairs` and `grade`."""
    message: str = ""
    """Why a part of what was asked for, such as a translation, is missing."""

    @property
    def faithful(self) -> bool | None:
        """None where no fault was found, but something is unchecked."""
        return None if self.translation and self.check.faithful else self.check.faithful

    @property
    def marked(self) -> str:
        """The text and any translation, with all that is not supported in marks."""
        text = marked(self.text, self.check)
        if self.translation:
            text += f"\n\n{marked_translation(*self.translation)}"
        return f"{text}\n\n{mark(NOT_WRITTEN, inert(self.message))}" if self.message else text

    def __str__(self) -> str:
        return self.marked

    def to_json(self) -> dict[str, Any]:
        return {
            **({"error": "failed", "message": self.message} if self.message else {}),
            "kind": self.kind,
            "id": self.id,
            "text": self.marked,
            **self.check.to_json(),
            "faithful": self.faithful,
            "notes": list(self.notes),
            **self.details,
            "source": self.source,
            "unmarked": self.text,
            "language": self.language,
            "translation": self.translation
            and {**self.translation._asdict(), "verdict": "unchecked"},
            "messages": [message._asdict() for message in self.messages],
        }

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        """Raises `KeyError` or `TypeError` for what `to_json` did not write."""
        claims = (
            Claim(**{**claim, "evidence": tuple(Span(**span) for span in claim["evidence"])})
            for claim in values["claims"]
        )
        translated = values["translation"]
        return cls(
            values["kind"],
            values["source"],
            values["unmarked"],
            Check(tuple(claims), tuple(Span(**span) for span in values["omitted"])),
            values["language"],
            tuple(values["notes"]),
            tuple(Message(**message) for message in values["messages"]),
            translated and Translation(translated["language"], translated["text"]),
            values["id"],
            {name: value for name, value in values.items() if name not in _OWN_FIELDS},
            values.get("message", ""),
        )


@dataclass(frozen=True)
class Failure:
    """Stands in a list of drafts where one could not be written."""

    kind: str
    message: str
    id: str | None = None
    error: str = "failed"

    def to_json(self) -> dict[str, Any]:
        return {"error": self.error, "message": self.message, "id": self.id}


_OWN_FIELDS = frozenset(Draft("", "", "", Check(()), message="?").to_json())
