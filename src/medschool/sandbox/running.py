"""Programs on pydantic-monty: an interpreter of a subset of Python, in processes of its own.

It has no sockets or subprocesses, and leaves files and the environment to a host that it is never
given here. Its modules, such as `math`, `datetime` and `re`, are its own.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Self

import pydantic_monty as monty

from medschool.sandbox.limits import CodeError, Fault, Limits
from medschool.sandbox.plain import check_plain

Functions = Mapping[str, Callable[..., Any]]

_SOURCE = "<python-input-0>"
# The interpreter counts looking a name up as it does a call, and this bounds both.
_SPARE_SUSPENSIONS = 1000
_LIMITS: dict[type[BaseException], tuple[Fault, str]] = {
    TimeoutError: ("time", "ran past its time limit"),
    MemoryError: ("memory", "ran past its memory limit"),
    RecursionError: ("recursion", "recursed too deeply"),
}


class Sandbox:
    """Use it with `with`. Threads may share it; `workers` programs run at once."""

    def __init__(self, limits: Limits | None = None, workers: int = 2) -> None:
        self._limits = limits or Limits()
        self._pool = monty.Monty(min_processes=0, max_processes=workers)

    def __enter__(self) -> Self:
        self._pool.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.__exit__(None, None, None)

    @contextmanager
    def program(
        self, code: str, functions: Functions | None = None, now: datetime | None = None
    ) -> Iterator["Program"]:
        """Run `code` in a fresh interpreter, and keep what it defines. Raises as `evaluate` does.

        It may call `functions` by their names. `now` stops its clock at that time.
        """
        limits = self._limits
        policy: monty.OSPolicy = {
            "datetime": now or "system",
            "sleep": "zero",
            "random_start": {"seed": 0},
        }
        resources: monty.ResourceLimits = {
            "max_feed_duration_secs": limits.seconds,
            "max_memory": limits.memory,
            "max_recursion_depth": limits.recursion,
            "max_suspensions": 2 * limits.calls + _SPARE_SUSPENSIONS,
        }
        with self._pool.checkout(limits=resources, os_policy=policy) as session:
            program = Program(session, functions or {}, limits)
            program.evaluate(f"{code}\nNone")
            yield program


class Program:
    def __init__(self, session: monty.MontySession, functions: Functions, limits: Limits) -> None:
        self._session, self._limits = session, limits
        self._functions = {name: self._guarded(function) for name, function in functions.items()}
        self._calls = 0
        self._ended: BaseException | None = None
        self.printed = ""

    def evaluate(self, expression: str, **inputs: object) -> Any:
        """Raises `CodeError`, or what a host function raised. Either ends the program."""
        try:
            if self._ended is None:
                value = self._session.feed_run(
                    expression,
                    inputs=inputs,
                    external_lookup=self._functions,
                    print_callback=self._print,
                )
                check_plain(value, self._limits.items)
        except CodeError as error:
            self._ended = self._ended or error
        except (monty.MontySyntaxError, monty.MontyRuntimeError, monty.MontyCrashedError) as error:
            self._ended = self._ended or _explained(error)
        if isinstance(self._ended, CodeError):
            self._ended.printed = self.printed
        if self._ended:
            raise self._ended
        return value

    def _print(self, _: str, text: str) -> None:
        room = self._limits.printed - len(self.printed)
        self.printed += text[:room]
        if len(text) > room:
            self._ended = self._ended or CodeError("output", "printed more than its limit")

    def _guarded(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The code learns nothing from a host function's failure, and catching it is no use."""
        signature = inspect.signature(function)

        def call(*args: object, **keywords: object) -> Any:
            signature.bind(*args, **keywords)  # a TypeError here is the code's own mistake
            try:
                self._calls += 1
                if self._calls > self._limits.calls:
                    raise CodeError("calls", f"made more than {self._limits.calls:,} calls")
                if self._ended is None:
                    check_plain((args, keywords), self._limits.items)
                    return function(*args, **keywords)
            except BaseException as error:
                self._ended = self._ended or error
            raise SystemExit

        return call


def _explained(
    error: monty.MontySyntaxError | monty.MontyRuntimeError | monty.MontyCrashedError,
) -> CodeError:
    if isinstance(error, monty.MontyCrashedError):
        # Short of time, only the stack or the allocator can end a worker.
        return CodeError(*_LIMITS[TimeoutError if error.timed_out else MemoryError])
    lines = [frame.line for frame in error.traceback() if frame.filename == _SOURCE]
    line, detail = lines[-1] if lines else None, error.display("msg")
    if isinstance(error, monty.MontySyntaxError):
        return CodeError("syntax", "has a syntax error", line, detail)
    kind = type(error.exception())
    return CodeError(*_LIMITS.get(kind, ("raised", f"raised {kind.__name__}")), line, detail)
