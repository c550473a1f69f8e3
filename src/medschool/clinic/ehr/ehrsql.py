"""EHRSQL's folder layout and that task's placeholders, which no other code knows.

`data.json` has ids and questions, `label.json` a query or "null" for each id, and `answer.json`,
if there is one, each query's published result.
"""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

from sqlglot import tokenize
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from medschool.clinic.ehr.answers import Case
from medschool.data.sources import Source
from medschool.data.tables import read_text
from medschool.errors import InputError, RefusedError, writing_to
from medschool.runs.folder import hashed, refuse_a_file, write_whole
from medschool.runs.options import folder_path

DATA, LABELS, ANSWERS = "data.json", "label.json", "answer.json"
UNANSWERABLE = "null"
PRESENT = datetime(2100, 12, 31, 23, 59)
_TASK_VERSION = "mimic_iv_demo"
_OWN_VERSION = "medschool"
# What makes sense only in the task's notation: the date of a time of day, and %y as four digits.
_TASK_NOTATION = re.compile(
    r"(?i:\b(?:date(?:time)?\(|strftime\(\s*'%[yj][^']*'\s*,)\s*current_time\b)"
    r"|(?i:strftime)\(\s*'%y(?:-%m(?:-%d)?)?'\s*,[^()]*\)\s*[<=>]+\s*'\d{4}"
)
_NORMAL_RANGES = {
    "temperature": (35.5, 38.1),
    "sao2": (95.0, 100.0),
    "heart_rate": (60.0, 100.0),
    "respiration": (12.0, 18.0),
    "systolic_bp": (90.0, 120.0),
    "diastolic_bp": (60.0, 90.0),
    "mean_bp": (60.0, 110.0),
}
_PLACEHOLDERS = {"current_time": "current_timestamp"} | {
    f"{sign}_{end}": str(value)
    for sign, ends in _NORMAL_RANGES.items()
    for end, value in zip(("lower", "upper"), ends, strict=True)
}
_LAYOUT = f"A folder in EHRSQL's layout has {DATA} and {LABELS}."
_DATA_SHAPE = '{"data": [{"id": "…", "question": "…"}, …]}'


@dataclass(frozen=True)
class Folder:
    path: Path
    version: str
    ids: tuple[str, ...]
    cases: tuple[Case, ...]
    """In the order of `ids`, with the placeholders filled."""
    has_placeholders: bool = False
    """Its queries are the task's. In anyone else's, %j is the day of the year."""

    @property
    def now(self) -> datetime | None:
        """The task's present, if the folder is the task's own."""
        return PRESENT if self.version.startswith(_TASK_VERSION) else None


def read_folder(path: Source) -> Folder:
    """Raises `InputError` for a folder that is missing or broken."""
    folder = folder_path(path)
    if not folder.is_dir():
        found = "is a file. Name its folder" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {found}. {_LAYOUT}")
    for name in (DATA, LABELS):
        if not (folder / name).exists():
            inner = sorted(str(file.parent) for file in folder.glob(f"*/{LABELS}"))
            hint = f" Did you mean {' or '.join(inner[:3])}?" if inner else ""
            raise InputError(f"{folder} has no {name}. {_LAYOUT}{hint}")
    version, questions = _questions(folder / DATA)
    queries = _queries(folder / LABELS, list(questions))
    # A selection of the task's questions may have lost its version.
    if has_placeholders := version.startswith(_TASK_VERSION) or (
        version != _OWN_VERSION and any(_TASK_NOTATION.search(q) for q in queries.values() if q)
    ):
        queries = _all_filled(queries)
    cases = (Case(question, queries[key]) for key, question in questions.items())
    return Folder(folder, version, tuple(questions), tuple(cases), has_placeholders)


def read_predictions(path: Source, folder: Folder, ids: Sequence[str]) -> dict[str, str | None]:
    """A file shaped like `label.json`. It must cover `ids`; None stands for an abstention."""
    queries = _queries(folder_path(path), ids)
    return _all_filled(queries) if folder.has_placeholders else queries


def read_answers(folder: Folder) -> dict[str, list[list[Any]]]:
    """The published rows of the answerable questions. Empty without `answer.json`."""
    if not (path := folder.path / ANSWERS).exists():
        return {}
    answers = {}
    for key, answer in _by_id(path, "a list of rows").items():
        if answer in (None, UNANSWERABLE):
            continue
        rows = answer
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            rows = ast.literal_eval(answer)
        if not isinstance(rows, list) or not all(isinstance(row, list | tuple) for row in rows):
            raise InputError(f"In {path}, the answer to {_named(key)} is not a list of rows.")
        answers[key] = [list(row) for row in rows]
    return answers


def write_folder(path: Source, cases: Sequence[Case]) -> Path:
    """Replaces an earlier export. Raises `RefusedError` if anything else would be lost."""
    refuse_a_file(folder := folder_path(path))
    if taken := [name for name in (DATA, LABELS, ANSWERS) if (folder / name).exists()]:
        exported = False
        with suppress(InputError):
            exported = ANSWERS not in taken and _parts(folder / DATA)[0] == _OWN_VERSION
        if not exported:
            raise RefusedError(
                f"{folder} holds {taken[-1]}, which is not an export's. Choose another folder."
            )
    by_id = {hashed(case.question)[:24]: case for case in cases}
    data = [{"id": key, "question": case.question} for key, case in by_id.items()]
    labels = {key: case.sql or UNANSWERABLE for key, case in by_id.items()}
    with writing_to(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, value in {DATA: {"version": _OWN_VERSION, "data": data}, LABELS: labels}.items():
        write_whole(folder / name, [json.dumps(value, indent=1, ensure_ascii=False), "\n"])
    return folder


def filled(sql: str) -> str:
    """Without the task's placeholders. Text that is not SQL is left for the engine to reject."""
    if not any(word in sql.lower() for word in ("%y", "%j", *_PLACEHOLDERS)):
        return sql
    with suppress(TokenError):
        for token, text in reversed(list(_replacements(sql))):
            sql = sql[: token.start] + text + sql[token.end + 1 :]
    return sql


def _all_filled(queries: Mapping[str, str | None]) -> dict[str, str | None]:
    return {key: sql and filled(sql) for key, sql in queries.items()}


def _replacements(sql: str) -> Iterator[tuple[Token, str]]:
    tokens = tokenize(sql, "sqlite")
    # As written, so that a string or a quoted name keeps its quotes and is no placeholder.
    words = [sql[token.start : token.end + 1].lower() for token in tokens]
    aliases = {word for before, word in pairwise(words) if before == "as"}
    for place, (token, word) in enumerate(zip(tokens, words, strict=True)):
        before, after = words[max(0, place - 2) : place], words[place + 1 : place + 2]
        if before == ["strftime", "("] and token.token_type in _FORMATS:
            parts = sql[token.start : token.end + 1].split("%%")
            yield token, "%%".join(part.replace("%y", "%Y").replace("%j", "%J") for part in parts)
        elif word in _PLACEHOLDERS.keys() - aliases and "." not in before[-1:] + after:
            yield token, _PLACEHOLDERS[word]


# SQLite reads double quotes as a string where no column has that name.
_FORMATS = (TokenType.STRING, TokenType.IDENTIFIER)


def _parts(path: Path) -> tuple[str, list[Any]]:
    content = _read_json(path)
    rows = content.get("data") if isinstance(content, dict) else content
    if not isinstance(rows, list):
        raise InputError(f"{path} has no list of questions. Write it as {_DATA_SHAPE}")
    return str(content.get("version", "")) if isinstance(content, dict) else "", rows


def _questions(path: Path) -> tuple[str, dict[str, str]]:
    version, rows = _parts(path)
    questions: dict[str, str] = {}
    for place, row in enumerate(rows):
        key, question = map((row if isinstance(row, dict) else {}).get, ("id", "question"))
        if type(key) not in (str, int) or not isinstance(question, str) or not question.strip():
            raise InputError(
                f"In {path}, entry {place} (from 0) lacks an id or a question. "
                f"Write the file as {_DATA_SHAPE}"
            )
        if str(key) in questions:
            raise InputError(f"{path} has {_named(str(key))} twice. Give each question its own.")
        questions[str(key)] = question.strip()
    return version, questions


def _queries(path: Path, ids: Sequence[str]) -> dict[str, str | None]:
    what = f'a query, or "{UNANSWERABLE}" for none'
    given = _by_id(path, what)
    if missing := [key for key in ids if key not in given]:
        raise InputError(
            f"{path} lacks {len(missing):,} of the {len(ids):,} ids in {DATA}, the first being "
            f"{_named(missing[0])}. Give each {what}."
        )
    queries: dict[str, str | None] = {}
    for key in ids:
        text = UNANSWERABLE if given[key] is None else given[key]
        if not isinstance(text, str) or not (text := text.strip()):
            raise InputError(f"In {path}, {_named(key)} has no text. Give it {what}.")
        queries[key] = None if text.lower() == UNANSWERABLE else text
    return queries


def _by_id(path: Path, what: str) -> Mapping[str, Any]:
    if not isinstance(content := _read_json(path), dict):
        raise InputError(f'{path} must be one JSON object, {{"ID": …, …}}. Give each id {what}.')
    return content


def _read_json(path: Path) -> Any:
    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise InputError(f"{path} has the key {key[:40]!r} twice. Remove one.")
        return found

    try:
        return json.loads(read_text(path), object_pairs_hook=distinct)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path} is not JSON. Line {error.lineno}, column {error.colno}: {error.msg}."
        ) from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path} has a number or nesting too large to read.") from error


def _named(key: str) -> str:
    return f"id {key[:40]!r}"
