"""A conversation for synchronous code, over a model that loads when it is first needed."""

import asyncio
import threading
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack, contextmanager
from dataclasses import replace
from typing import Any, Self, TypeVar

from medschool.clinic.ask.advisor import open_advisor
from medschool.clinic.ask.conversation import LONGEST_MESSAGE, Conversation
from medschool.clinic.ask.notebook import Notebook
from medschool.clinic.ask.options import Options
from medschool.clinic.ask.results import AskResult, Event, Listener
from medschool.data.pictures import read_picture
from medschool.data.sources import Source
from medschool.errors import Interrupted, MedschoolError
from medschool.models.opening import OpenModels
from medschool.reasoning.red_flags import RedFlag, red_flag
from medschool.runs.options import flattened, folder_path
from medschool.runs.progress import Reporter

Result = TypeVar("Result")
_UNSTORED = "Nothing was written to disk. To keep notes for later, add --notes FILE."


class Session:
    """Use it with `with`, which frees the model at the end."""

    def __init__(self, model: Source, options: Options, reporter: Reporter) -> None:
        self._model, self._options, self._reporter = model, options, reporter
        self._stack = ExitStack()
        self._conversation: Conversation | None = None
        self._models: OpenModels | None = None
        self._told: set[str] = set()
        self.images: list[Source] = list(options.image)
        """To go with the next question. Later turns still see them."""
        self.failure: MedschoolError | None = None
        """Why it could not be opened."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_open(self) -> bool:
        return self._conversation is not None

    def close(self) -> None:
        self._stack.close()
        self._conversation = self._models = None

    def ask(
        self,
        message: str,
        *,
        image: Source | Sequence[Source] | None = None,
        on_event: Listener | None = None,
    ) -> AskResult:
        """Take a question or a command. What it raises has the turn's `result` so far."""
        result = self.turn(message, on_event or (lambda _: None), flattened([image or ()]))
        if result.error:
            result.error.result = result
            if result.urgent:
                result.error.add_note(result.urgent.advice)
            raise result.error
        return result

    def turn(self, message: str, listen: Listener, images: Sequence[Source] = ()) -> AskResult:
        """A failure is the result's `error`. Ctrl-C cancels the turn, and raises `Interrupted`."""
        if not message.strip():
            return AskResult("empty")
        if urgent := red_flag(message[:LONGEST_MESSAGE]):
            listen(urgent)
        ended = False

        def pass_on(event: Event) -> None:
            if not (ended or isinstance(event, RedFlag)):
                listen(event)

        try:
            pictures = [read_picture(folder_path(path)) for path in (*self.images, *images)]
            conversation = self.open()
            saying = conversation.say(
                message, pass_on, pictures=pictures, twice=self._options.twice
            )
            result = self._run(saying)
        except MedschoolError as error:
            return AskResult("error", urgent=urgent, error=error)
        except KeyboardInterrupt:
            raise Interrupted(AskResult("error", urgent=urgent)) from None
        finally:
            ended = True
        if result.status not in ("command", "error"):
            self.images = []
        return replace(result, notices=(*result.notices, *self._news(result)))

    def open(self) -> Conversation:
        if self.failure:
            raise self.failure
        if self._conversation is None:
            options = self._options
            try:
                notebook = Notebook(options.notes)
                opening = open_advisor(self._model, options, self._reporter)
                advisor, self._models = self._stack.enter_context(opening)
            except MedschoolError as error:
                self.failure = error
                raise
            self._loop = self._stack.enter_context(_running_loop())
            connection = AsyncExitStack()
            self._run(connection.enter_async_context(self._models.connected()))
            self._stack.callback(lambda: self._run(connection.aclose()))
            self._conversation = Conversation(advisor, options, notebook)
        return self._conversation

    def _run(self, job: Coroutine[Any, Any, Result]) -> Result:
        future = asyncio.run_coroutine_threadsafe(job, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    def _news(self, result: AskResult) -> list[str]:
        """What is said once a session."""
        notices = list(self._models.notes) if self._models else []
        if result.notes and not self._options.notes:
            notices.append(_UNSTORED)
        news = [notice for notice in notices if notice not in self._told]
        self._told.update(news)
        return news


@contextmanager
def _running_loop() -> Iterator[asyncio.AbstractEventLoop]:
    """One for all turns, as a server's connections belong to it. A notebook's own is taken."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()

    def run() -> None:
        with runner:
            loop.run_forever()

    threading.Thread(target=run, daemon=True).start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(loop.stop)
