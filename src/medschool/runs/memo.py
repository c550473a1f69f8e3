"""Work that several items need: done once, and kept for when the run resumes."""

import asyncio
import hashlib
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from medschool.data.question import Question, digest
from medschool.runs.log import Log

Value = TypeVar("Value")


class Memo:
    """Values must be fit for JSON. A failure is not kept."""

    def __init__(self, log: Log, scope: str) -> None:
        self._log, self._scope = log, scope
        self._known = {row.get("key"): row["value"] for row in log.rows if "value" in row}
        self._running: dict[str, asyncio.Task[Any]] = {}

    async def get(
        self, kind: str, question: Question, work: Callable[[], Coroutine[Any, Any, Value]]
    ) -> Value:
        key = hashlib.sha256(ascii((self._scope, kind, digest([question]))).encode()).hexdigest()

        async def work_and_keep() -> None:
            try:
                value = await work()
                self._log.append(
                    {"key": key, "kind": kind, "place": question.place, "value": value}
                )
                self._known[key] = value
            finally:
                del self._running[key]

        if key not in self._known:
            if key not in self._running:
                self._running[key] = asyncio.create_task(work_and_keep())
            await asyncio.shield(self._running[key])  # other items may be waiting for it too
        known: Value = self._known[key]
        return known
