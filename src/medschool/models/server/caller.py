"""Getting one request through: a slot, retries, a form that the server takes, and checks."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from medschool.errors import ItemError, MedschoolError, TooLongError
from medschool.models.protocol import Prompt
from medschool.models.server.address import ServerSpec
from medschool.models.server.connection import Connection
from medschool.models.server.dialect import Dialect, Offer
from medschool.models.server.keys import find_key
from medschool.models.server.options import Fields, Option, limit_option
from medschool.models.server.prompts import CHAT, TEXT, Sent, as_sent
from medschool.models.server.rejections import Rejection
from medschool.models.server.retries import Retrier
from medschool.models.server.truncation import Truncation
from medschool.models.server.wire import Choice, Response, Usage, read_response

Result = TypeVar("Result")

_NO_USAGE = "The server reports no token counts, so a prompt that it cut would go unnoticed."
_WANTS_A_CHAT = r"chat|\bmessages\b|not ?supported"
# These don't change how long the prompt is.
_NOT_FOR_COUNTING = {"n", "logprobs", "echo", "min_tokens", "stream", "stream_options"}


class ChatOnly(ItemError):
    """The server has no text route. The prompt can be sent again as a chat."""


class Filtered(ItemError):
    """The server's content filter refused the prompt."""


class Caller:
    def __init__(self, spec: ServerSpec, concurrency: int, timeout: float) -> None:
        self.connection = Connection(spec, timeout)
        self.slots = asyncio.Semaphore(concurrency)
        self.dialects = {CHAT: Dialect(), TEXT: Dialect()}
        self.chat_only = False
        self.is_ollama = spec.on_ollamas_port
        self.notes: list[str] = []
        self.requested_tokens = self.computed_tokens = self.generated_tokens = 0
        self._spec = spec
        self._retrier = Retrier()
        self._truncation = Truncation()
        self._highest_limit: int | None = None

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def as_sent(self, prompt: Prompt) -> Sent:
        return as_sent(prompt, self._spec.system, chat_only=self.chat_only)

    def allowed(self, limit: int) -> int:
        return min(limit, self._highest_limit or limit)

    async def call(
        self, sent: Sent, options: Sequence[Option], limit: int
    ) -> tuple[list[Choice], Usage]:
        """The caller holds a slot throughout, so what one request learns serves those waiting."""
        response = await self.negotiate(sent, options, limit, self._post)
        return await self.check(sent, options, limit, response)

    async def negotiate(
        self,
        sent: Sent,
        options: Sequence[Option],
        limit: int,
        send: Callable[[str, Fields], Awaitable[Result]],
    ) -> Result:
        offer = Offer(self.dialects[sent.route])
        asked: int | None = self.allowed(limit)
        while True:
            if sent.route == TEXT and self.chat_only:
                raise ChatOnly("The server takes only chats.")
            body = {"model": self._spec.model or "", **sent.fields}
            body |= offer.fields([*options, limit_option(asked)])
            if asked and "min_tokens" in body:
                body["min_tokens"] = min(body["min_tokens"], asked)
            try:
                result = await self._retrier.run(partial(send, sent.route, body))
            except Rejection as rejection:
                if sent.pictures and rejection.status in (404, 413):
                    raise  # the pictures are at fault, not the model's name or its window
                if rejection.overflow:
                    asked = rejection.limit_that_fits(asked, body.get("min_tokens", 0))
                elif highest := rejection.highest_limit(asked):
                    asked = self._highest_limit = highest
                    self.note(f"The server writes at most {highest:,} tokens in a reply.")
                else:
                    self._give_way(sent.route, offer, rejection)
            else:
                for loss in offer.settle():
                    self.note(loss)
                return result

    async def check(
        self, sent: Sent, options: Sequence[Option], limit: int, response: Response
    ) -> tuple[list[Choice], Usage]:
        choices = sorted(response.choices or [], key=lambda choice: choice.index or 0)
        if not choices:
            raise ItemError("The server's response holds no reply. Its log may say why.")
        usage = self._tally(response)
        if (usage.completion_tokens or 0) > limit * len(choices):
            self.note("The server ignored the token limit: some replies are longer.")
        self.is_ollama |= response.system_fingerprint == "fp_ollama"
        self._truncation.expected |= self.is_ollama
        if usage.prompt:
            await self._truncation.check(sent, usage, partial(self._count, options))
        else:
            self.note(_NO_USAGE)
        return choices, usage

    async def _post(self, route: str, body: Fields) -> Response:
        return read_response(await self.connection.post(route, body))

    async def _count(self, options: Sequence[Option], sent: Sent) -> int | None:
        kept = [option for option in options if option.name not in _NOT_FOR_COUNTING]
        try:
            response = await self.negotiate(sent, kept, 1, self._post)
        except TooLongError:
            return None
        except Rejection as rejection:
            if rejection.says("output limit was reached"):  # OpenAI, which never cuts a prompt
                return None
            raise
        if not (tokens := self._tally(response).prompt):
            raise ItemError("The server may have cut the prompt, and gave no count to check it by.")
        return tokens

    def _tally(self, response: Response) -> Usage:
        usage = response.usage or Usage()
        self.requested_tokens += usage.prompt * len(response.choices or ())
        self.computed_tokens += usage.prompt - usage.cached
        self.generated_tokens += usage.completion_tokens or 0
        return usage

    def _give_way(self, route: str, offer: Offer, rejection: Rejection) -> None:
        """Change the request so that it may be taken, or raise."""
        if rejection.filtered:
            raise Filtered("The server's content filter refused the prompt.")
        if rejection.status == 200:
            raise ItemError("The server sent an error in place of a reply. Its log says why.")
        missing = rejection.status in (404, 405) or rejection.says(
            r"model_not_found|deploymentnotfound|invalid model|model[^.]{0,100} does not exist"
        )
        if not missing and offer.withdraw_named(rejection):
            return
        no_route = missing or rejection.status == 501 or rejection.says(_WANTS_A_CHAT)
        if route == TEXT and no_route and not self.dialects[TEXT].accepted:
            self.chat_only = True
            self.note("The server takes only chats, so plain prompts were sent as a user's turn.")
        elif missing:
            raise MedschoolError(
                f"The server has no model {self._spec.name!r} at this URL (HTTP "
                f"{rejection.status}). Check the URL's path, the name after #, and that the key "
                f"in {find_key(self._spec).variable} may use it."
            )
        elif rejection.says("(no|provide a|default) chat template"):
            raise MedschoolError(
                "The served model has no chat template. Start the server with one, "
                "or use --prompt lm-eval."
            )
        elif rejection.says("system (role|message)|roles must alternate"):
            raise ItemError(
                "The server's chat template refuses these turns. Try without a system prompt."
            )
        elif not offer.withdraw_doubtful():
            raise rejection
