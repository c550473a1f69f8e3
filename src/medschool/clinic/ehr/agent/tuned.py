"""What `ehr learn` and the agent agree on. A tuned model knows its schema, and is told little."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.knowledge.matching import Matcher
from medschool.clinic.ehr.outline import string_literal
from medschool.data.question import Message
from medschool.errors import InputError, RefusedError
from medschool.models.locate import ModelSpec, Spec
from medschool.runs.folder import write_whole

FILE = "medschool_ehr.json"
FORMAT_VERSION = 1
"""It covers `short_prompt` too: a model can't be asked in other words than it learnt."""
CANNOT = "null"


@dataclass(frozen=True)
class Mark:
    format_version: int
    held_out: tuple[Case, ...]
    """Confirmed cases that it was not tuned on. Only these can tell how far to trust it."""


def short_prompt(question: str, matcher: Matcher) -> tuple[Message, ...]:
    named = [match for match in matcher.named(question) if matcher.is_telling(match.words)]
    lines = [f"{m.column} = {', '.join(map(string_literal, m.values))}" for m in named]
    return (Message("user", "\n".join([*dict.fromkeys(lines), " ".join(question.split())])),)


def reply_for(case: Case) -> str:
    return case.sql or CANNOT


def mark_tuned(folder: Path, held_out: Sequence[Case]) -> None:
    mark = Mark(FORMAT_VERSION, tuple(held_out))
    write_whole(folder / FILE, [TypeAdapter(Mark).dump_json(mark).decode(), "\n"])


def read_mark(spec: Spec) -> Mark | None:
    """None for a model that `ehr learn` didn't tune."""
    if not isinstance(spec, ModelSpec):
        return None
    paths = [files.folder / FILE for files in (spec.base, *(files for files, _ in spec.adapters))]
    if not (path := next((path for path in reversed(paths) if path.exists()), None)):
        return None
    try:
        mark = TypeAdapter(Mark).validate_json(path.read_bytes())
    except (OSError, ValueError):
        # The cause may quote a question.
        raise InputError(f"{path} is damaged or can't be read. Copy it again.") from None
    if mark.format_version > FORMAT_VERSION:
        raise RefusedError(f"A newer medschool wrote {path}. Upgrade to use this model.")
    return mark
