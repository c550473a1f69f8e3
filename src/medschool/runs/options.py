"""Checking a job's arguments, with messages that name the command line's options."""

import os
import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from medschool.data.sources import Source
from medschool.errors import InputError

Checked = TypeVar("Checked", bound=BaseModel)


def flag(option: str) -> str:
    return "--member" if option == "members" else f"--{option.replace('_', '-')}"


def validated(kind: type[Checked], values: Mapping[str, Any]) -> Checked:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = {flag(str(item["loc"][0])): item["msg"].lower() for item in error.errors()}
        raise InputError("\n".join(f"{k}: {v}." for k, v in problems.items())) from error


def folder_path(folder: object) -> Path:
    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise InputError("Give each folder by its path. For what a job returned, use `.folder`.")
    return Path(os.path.expanduser(folder))  # noqa: PTH111 - Path's raises on an unknown user


def flattened(data: Sequence[Source | Sequence[Source]]) -> list[Source]:
    sources: list[Any] = [
        s for item in data for s in (item if isinstance(item, list | tuple) else [item])
    ]
    if not all(isinstance(source, str | os.PathLike) for source in sources):
        raise InputError(
            "Give data as names or paths. Save a table in memory as CSV or JSONL first."
        )
    return sources


def refuse_limit_with_sample(limit: int | None, sample: int | None) -> None:
    if limit and sample:
        raise InputError("--limit takes the first rows and --sample random ones. Choose one.")


def choose_rows(count: int, limit: int | None, sample: int | None, seed: int) -> Sequence[int]:
    if sample:
        return sorted(random.Random(seed).sample(range(count), min(sample, count)))
    return range(count)[:limit]
