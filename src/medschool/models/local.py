"""A model that runs in this process, on an engine."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from medschool.data.question import Message
from medschool.engine.engine import Engine
from medschool.engine.sampler import not_a_number
from medschool.engine.samples import Decoding, Written
from medschool.errors import ItemError, TooLongError
from medschool.models.guide import ReplyGuide
from medschool.models.language import Language
from medschool.models.protocol import (
    Chat,
    Prompt,
    Reply,
    Sampling,
    Scores,
    default_limit,
    limit_within,
)
from medschool.models.thinking import MARKS, Marks, part_thinking

if TYPE_CHECKING:
    from medschool.models.grammar import Grammars

_LIKELY_TO_THINK = math.log(0.1)


class LocalModel:
    def __init__(self, language: Language, engine: Engine, variant: Hashable) -> None:
        self._language, self.engine, self._variant = language, engine, variant
        self.render = language.render
        self._look_for_thinking()

    @property
    def skips_thinking(self) -> bool:
        """Text is added to take the model past its thinking when that is off."""
        return bool(self._language.chat and self._language.chat.skip_thinking)

    async def score(self, prompt: Prompt, continuations: Sequence[str]) -> Scores:
        tokens, endings = self._language.to_score(prompt, continuations)
        logprobs = await asyncio.wrap_future(self.engine.score(tokens, endings, self._variant))
        if not all(map(math.isfinite, logprobs)):
            raise not_a_number()
        return Scores(logprobs, len(tokens))

    async def generate(
        self, prompt: Prompt, sampling: Sampling, seeds: Sequence[int] = (0,)
    ) -> list[Reply]:
        return await self._write(prompt, sampling, seeds, None)

    async def stream(
        self, prompt: Prompt, sampling: Sampling, seed: int = 0
    ) -> AsyncIterator[str | Reply]:
        loop, shown = asyncio.get_running_loop(), ""
        pieces: asyncio.Queue[str | None] = asyncio.Queue()

        def on_text(piece: str) -> None:
            loop.call_soon_threadsafe(pieces.put_nowait, piece)

        writing = asyncio.create_task(self._write(prompt, sampling, [seed], on_text))
        writing.add_done_callback(lambda _: pieces.put_nowait(None))
        try:
            while (piece := await pieces.get()) is not None:
                shown += piece
                yield piece
            (reply,) = await writing
            if reply.text.startswith(shown) and reply.text != shown:
                yield reply.text[len(shown) :]
            yield reply
        finally:
            writing.cancel()

    async def _write(
        self,
        prompt: Prompt,
        sampling: Sampling,
        seeds: Sequence[int],
        on_text: Callable[[str], None] | None,
    ) -> list[Reply]:
        language = self._language
        constrained = sampling.schema is not None or sampling.grammar is not None
        tokens, opened = language.to_continue(prompt, sampling.thinking)
        if constrained and not opened and sampling.thinking not in ("auto", "off"):
            tokens, opened = language.with_thought_opened(tokens)  # or the grammar would forbid it
        decoding = Decoding(
            self._limit(sampling, len(tokens)),
            sampling.min_tokens,
            sampling.temperature,
            sampling.top_p,
            sampling.top_k,
            language.end_tokens,
        )
        guides = []
        if constrained or on_text or sampling.stop or isinstance(sampling.thinking, int):
            matchers = self._grammars.matchers(sampling, len(seeds)) if constrained else []
            guides = [
                ReplyGuide(
                    language.follower,
                    sampling,
                    opened,
                    matchers.pop() if matchers else None,
                    on_text,
                )
                for _ in seeds
            ]
        futures = self.engine.generate(tokens, decoding, seeds, guides, self._variant)
        try:
            written = await asyncio.gather(*map(asyncio.wrap_future, futures))
        finally:
            for future in futures:
                future.cancel()
        stopped = [guide.stopped_text for guide in guides] or [None] * len(seeds)
        return [
            self._reply(*pair, opened, len(tokens)) for pair in zip(written, stopped, strict=True)
        ]

    def _limit(self, sampling: Sampling, prompt_tokens: int) -> int:
        language = self._language
        limit = default_limit(sampling, thinks=sampling.thinking == "auto" and bool(language.marks))
        room = language.context_window - prompt_tokens
        if fitting := limit_within(room, limit, sampling.min_tokens):
            return fitting
        raise language.too_long(f"{prompt_tokens:,} tokens and needs room for a reply")

    def _reply(
        self, written: Written, stopped_text: str | None, opened: Marks | None, prompt_tokens: int
    ) -> Reply:
        decoder = self._language.decoder
        tokens = written.tokens[:-1] if written.finish == "end" else written.tokens
        thinking, text, _ = part_thinking(decoder.text(tokens), opened)
        return Reply(
            text=text if stopped_text is None else stopped_text,
            finish="length" if written.finish == "length" else "stop",
            thinking=thinking,
            tokens=len(written.tokens),
            thinking_tokens=min(len(decoder.tokens_of(thinking)), len(tokens)) if thinking else 0,
            prompt_tokens=prompt_tokens,
            token_ids=tuple(tokens),
        )

    @cached_property
    def _grammars(self) -> "Grammars":
        from medschool.models.grammar import Grammars

        language = self._language
        return Grammars(language.tokenizer, language.decoder.vocabulary, language.end_tokens)

    def _look_for_thinking(self) -> None:
        """Some models start thinking unasked, with nothing in their template to say so."""
        language, chat = self._language, self._language.chat
        if chat is None or chat.marks:
            return
        known = ("<think>", *language.tokenizer.get_added_vocab())
        question = Chat((Message("user", "What causes gout?"),))  # a system prompt may set it off
        for marks in (marks for marks in MARKS if marks.opener.startswith(known)):
            try:
                opening, (mark,) = language.to_score(question, [marks.opener])
            except (ItemError, TooLongError):  # each question's row will say so
                return
            # The last of several tokens may merge with what the model would write next.
            (logprob,) = self.engine.score(opening, [mark[:-1] or mark], self._variant).result()
            if logprob > _LIKELY_TO_THINK:
                chat.thinks_unasked(marks)
                return
