"""Finding out whether a server shows pictures to its model. Some drop them without a word."""

import asyncio
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from PIL import Image

from medschool.data.pictures import Picture, decode_picture
from medschool.data.question import Message
from medschool.errors import BlindError, ItemError, TooLongError
from medschool.models.protocol import Chat, Prompt, Reply, Sampling, pictures_in
from medschool.models.server.caller import Caller
from medschool.models.server.generation import Generator
from medschool.models.server.rejections import Rejection

_ASKED = Message("user", "What colour fills this picture? Reply with one word.")
_COLOURS = ("red", "blue")
_SIDE = 448
# A picture of that size takes 64 tokens or more, and a note that it was left out a few.
_LEAST_TOKENS = 32
_BRIEFLY = Sampling(max_tokens=16, thinking="off")


@cache
def _plain(colour: str, *, padded: bool = False) -> Picture:
    """A `padded` file is longer, which changes the count only where it is read as text."""
    image = Image.new("RGB", (_SIDE, _SIDE), colour)
    image.save(file := io.BytesIO(), "PNG", compress_level=1 if padded else 9)
    return replace(decode_picture(file.getvalue()), data=file.getvalue())


class Sight:
    """It asks about plain colours, so no user's picture goes to a server that can't use it."""

    def __init__(self, caller: Caller, generator: Generator, name: str) -> None:
        self._caller, self._generator, self._name = caller, generator, name
        self._testing = asyncio.Lock()
        self._tested = False
        self._blindness: str | None = None
        self._picture_tokens = 0
        """What a test picture adds to the count. 0 where the server does not count pictures."""
        self._keeps: dict[tuple[int, int], bool] = {(0, 1): True}
        """By the number of pictures in earlier turns and in the last."""

    async def blindness(self) -> str | None:
        async with self._testing:
            if not self._tested:
                self._blindness, self._tested = await self._test(), True
        return self._blindness

    async def check(self, prompt: Prompt) -> None:
        """Raise unless all of the prompt's pictures would be seen."""
        if not (count := len(pictures_in(prompt))):
            return
        if reason := await self.blindness():
            raise BlindError(reason)
        last = len(self._caller.as_sent(prompt).pictures[-1])
        async with self._testing:
            if (shape := (count - last, last)) not in self._keeps:
                self._keeps[shape] = await self._test_several(*shape)
        if not self._keeps[shape]:
            raise ItemError(
                "The server refuses or drops some pictures when there are several, or when they "
                "are in earlier turns. Raise its limit (in vLLM, --limit-mm-per-prompt), or show "
                "one picture with the question."
            )

    async def _test(self) -> str | None:
        advice = "Serve a vision-language model (llama-server also needs --mmproj)."
        bare = await self._ask(Chat((_ASKED,)))
        try:
            red = await self._ask(Chat((_ASKED,)).showing([_plain("red")]))
            blue = await self._ask(Chat((_ASKED,)).showing([_plain("blue", padded=True)]))
        except Rejection as rejection:
            return (
                f"The server refuses pictures for {self._name} (HTTP {rejection.status}). {advice}"
            )
        if red.prompt_tokens == blue.prompt_tokens >= bare.prompt_tokens + _LEAST_TOKENS:
            self._picture_tokens = red.prompt_tokens - bare.prompt_tokens
        elif [_named(red.text), _named(blue.text)] != [["red"], ["blue"]]:
            return (
                f"The server takes pictures, but {self._name} shows no sign of seeing them: they "
                f"are not counted as pictures, and it can't name their colour. {advice}"
            )
        return None

    async def _test_several(self, earlier: int, last: int) -> bool:
        chat = Chat((_ASKED, Message("assistant", "Let me see."), _ASKED))
        red = _plain("red")
        try:
            shown = await self._ask(chat.showing([red] * earlier, 0).showing([red] * last))
        except Rejection:
            return False
        except TooLongError:  # so it counts them, and the user's own may be smaller
            return True
        if not self._picture_tokens:
            self._caller.note(
                "The server does not count pictures, so one that it dropped from several, or from "
                "an earlier turn, would go unnoticed."
            )
            return True
        added = shown.prompt_tokens - (await self._ask(chat)).prompt_tokens
        return added > (earlier + last - 0.5) * self._picture_tokens

    async def _ask(self, chat: Chat) -> Reply:
        (reply,) = await self._generator.generate(chat, _BRIEFLY, [0])
        return reply


def _named(text: str) -> Sequence[str]:
    return [colour for colour in _COLOURS if re.search(rf"\b{colour}\b", text.lower())]
