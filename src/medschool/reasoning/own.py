"""A user's own strategy: an async function, or `file.py:function`."""

import hashlib
import inspect
import re
import runpy
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from types import CodeType
from typing import Any

from medschool.data.question import LETTERS, Question
from medschool.errors import InputError, MedschoolError
from medschool.reasoning.answers import Answer
from medschool.reasoning.candidate import Candidate

_SHAPE = "async def name(candidate, question)"


@dataclass(frozen=True)
class OwnStrategy:
    function: Callable[..., Any]
    name: str
    """Never a whole path."""
    digest: str
    """Of its file, or of the function. What that imports is not covered."""

    async def __call__(self, candidate: Candidate, question: Question) -> Answer:
        # A strategy that could read the key might use it by accident, and score well.
        blind = replace(
            question,
            answer=(),
            explanation="",
            references=(),
            must_have=(),
            nice_to_have=(),
            error_key=None,
            short_answer=question.open_ended and not question.wants_prose,
        )
        try:
            result = await self.function(candidate, blind)
        except MedschoolError:
            raise
        except Exception as error:
            where = _where(error, self.function.__code__.co_filename)
            raise MedschoolError(f"{self.name} raised {where}") from error
        answer = _as_answer(result, question)
        if answer is None:
            raise MedschoolError(
                f"{self.name} must return medschool.vote(...), an Answer, the letter of one of the "
                "question's options, or None; for a question without options, text. An Answer's "
                "choice is a tuple of option indexes, and its confidence lies from 0 to 1. "
                f"The {type(result).__name__} that it returned does not fit."
            )
        return answer


def own_strategy(given: str | Callable[..., Any]) -> OwnStrategy:
    if isinstance(given, str):
        file, _, name = given.rpartition(":")
        path = Path(file).expanduser()
        if not path.is_file():
            raise InputError(f"There is no file {path}. Give a strategy as file.py:function.")
        function, source = _run(path).get(name), path.read_bytes()
        name = f"{path.name}:{name}"
    else:
        function, name, source = given, getattr(given, "__name__", "strategy"), b""
    if not (inspect.isfunction(function) and inspect.iscoroutinefunction(function)):
        raise InputError(f"{name} is missing, or is not written as `{_SHAPE}`.")
    try:
        inspect.signature(function).bind(None, None)
    except TypeError as error:
        raise InputError(f"{name} must take two arguments: `{_SHAPE}`.") from error
    source = source or ascii(_described(function, function.__module__, set())).encode()
    return OwnStrategy(function, name, hashlib.sha256(source).hexdigest())


def _described(value: object, home: str, seen: set[int]) -> object:
    """A function with the data and helpers that it reads, as a notebook changes those in place."""
    if isinstance(value, str | bytes | int | float | Path | re.Pattern | None):
        return value
    if id(value) in seen:
        return None
    parts: Iterable[object] = ()
    if isinstance(value, set | frozenset):
        parts = sorted(value, key=ascii)
    elif isinstance(value, list | tuple):
        parts = value
    elif isinstance(value, Mapping):
        parts = value.items()
    elif inspect.iscode(value):
        parts = value.co_code, value.co_names, value.co_consts
    elif inspect.isfunction(value) and value.__module__ == home:
        named = {name: value.__globals__.get(name) for name in sorted(_names(value.__code__))}
        closed_over = [cell.cell_contents for cell in value.__closure__ or ()]
        parts = value.__code__, value.__defaults__, value.__kwdefaults__, named, closed_over
    elif type(value).__module__ == home:
        parts = [getattr(value, "__dict__", None)]
    return [_described(part, home, seen | {id(value)}) for part in parts]


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if inspect.iscode(constant))
    return set(code.co_names).union(*inner)


def _run(path: Path) -> dict[str, Any]:
    sys.path.insert(0, folder := str(path.parent.absolute()))  # as when Python runs a script
    try:
        return runpy.run_path(str(path))
    except Exception as error:
        raise InputError(f"{path} can't be run: {_where(error, str(path))}") from error
    finally:
        sys.path.remove(folder)


def _where(error: Exception, file: str) -> str:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    return f"{type(error).__name__}{f' at line {lines[-1]}' if lines else ''}: {error}"


def _as_answer(result: object, question: Question) -> Answer | None:
    """None if it is no answer to this question."""
    if result is None:
        return Answer(None, "unparsed")
    if isinstance(result, str) and question.open_ended:
        return Answer(None, "answered" if result.strip() else "unparsed", text=result)
    if isinstance(result, str) and result:
        result = Answer(tuple(map(LETTERS.find, result)))
    if not isinstance(result, Answer) or not 0 <= (result.confidence or 0) <= 1:
        return None
    if not result.choice:
        answered = question.open_ended and result.text
        return (
            result
            if answered or result.status != "answered"
            else replace(result, status="unparsed")
        )
    if not isinstance(result.choice, tuple | list):
        return None
    choice = tuple(sorted(set(result.choice)))
    fits = set(choice) <= set(range(len(question.options)))
    if not fits or (len(choice) > 1 and not question.select_all):
        return None
    return replace(result, choice=choice, status="answered")
