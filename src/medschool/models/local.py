"""A model that runs in this process, on an engine."""

import asyncio
import math
from collections.abc import AsyncIterator, Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from medschool.data.question import Message
from medschool.engine.engine import Engine
from medschool.engine.inlays import Inlay
from medschool.engine.odds import Odds
from medschool.engine.sampler import not_a_number
from medschool.engine.samples import Decoding, Written
from medschool.errors import BlindError, ItemError, TooLongError
from medschool.models.guide import OnText, ReplyGuide, Weighed
from medschool.models.language import Language
from medschool.models.protocol import (
    Chat,
    Echo,
    Piece,
    Prompt,
    Reply,
    Sampling,
    Scores,
    Thinking,
    Token,
    TokenIds,
    default_limit,
    limit_within,
    pictures_in,
)
from medschool.models.thinking import MARKS, Marks, part_thinking

if TYPE_CHECKING:
    from medschool.models.grammar import Grammars
    from medschool.models.inside.spelling import Spelling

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

    @property
    def context_window(self) -> int:
        return self._language.context_window

    def count_tokens(self, prompt: str | Chat | TokenIds, thinking: Thinking = "auto") -> int:
        if isinstance(prompt, TokenIds):
            return sum(map(len, self._language.around_ids(prompt)))
        return len(self._language.to_show(prompt, thinking))

    def text_of(self, prompt: TokenIds) -> str:
        return self._language.decoder.text(self._language.around_ids(prompt)[1])

    async def echo(self, prompt: str | TokenIds, alternatives: int = 0) -> Echo:
        tokens, first = self._language.to_echo(prompt)
        echoed = [] if first else [Token(tokens[0], self._spelling.token(tokens[0]).data, None)]
        if (first := max(first, 1)) >= len(tokens):
            return Echo(tuple(echoed), 0)
        found, cached = await asyncio.wrap_future(self.engine.echo(tokens, first, self._variant))
        if any(math.isnan(odds.logprob) for odds in found):
            raise not_a_number()
        pairs = zip(tokens[first:], found, strict=True)
        return Echo((*echoed, *(self._token(*pair, alternatives) for pair in pairs)), cached)

    async def blindness(self) -> str | None:
        try:
            await asyncio.to_thread(self._language.prepare, ())
        except BlindError as error:
            return str(error)
        return None

    async def _inlays(self, prompt: Prompt | TokenIds) -> list[Inlay]:
        if isinstance(prompt, TokenIds) or not (pictures := pictures_in(prompt)):
            return []
        await asyncio.to_thread(self._language.prepare, pictures)
        return self._language.inlays(pictures)

    async def score(self, prompt: Prompt, continuations: Sequence[str]) -> Scores:
        inlays = await self._inlays(prompt)
        tokens, endings = self._language.to_score(prompt, continuations)
        tokens = self._language.inlaid(tokens, inlays)
        future = self.engine.score(tokens, endings, self._variant, inlays)
        logprobs = await asyncio.wrap_future(future)
        if not all(map(math.isfinite, logprobs)):
            raise not_a_number()
        return Scores(logprobs, len(tokens))

    async def generate(
        self, prompt: Prompt | TokenIds, sampling: Sampling, seeds: Sequence[int] = (0,)
    ) -> list[Reply]:
        return await self._write(prompt, sampling, seeds, None)

    async def stream(
        self, prompt: Prompt | TokenIds, sampling: Sampling, seed: int = 0
    ) -> AsyncIterator[Piece | Reply]:
        loop, shown, sent = asyncio.get_running_loop(), "", 0
        pieces: asyncio.Queue[tuple[str, list[Weighed]] | None] = asyncio.Queue()

        def on_text(text: str, weighed: list[Weighed]) -> None:
            loop.call_soon_threadsafe(pieces.put_nowait, (text, weighed))

        writing = asyncio.create_task(self._write(prompt, sampling, [seed], on_text))
        writing.add_done_callback(lambda _: pieces.put_nowait(None))
        try:
            while (piece := await pieces.get()) is not None:
                text, weighed = piece
                shown, sent = shown + text, sent + len(weighed)
                yield Piece(text, self._written_tokens(weighed, sampling, len(shown)))
            (reply,) = await writing
            rest = reply.text[len(shown) :] if reply.text.startswith(shown) else ""
            if rest or reply.logprobs[sent:]:
                yield Piece(rest, reply.logprobs[sent:])
            yield reply
        finally:
            writing.cancel()

    async def _write(
        self,
        prompt: Prompt | TokenIds,
        sampling: Sampling,
        seeds: Sequence[int],
        on_text: OnText | None,
    ) -> list[Reply]:
        language, inlays = self._language, await self._inlays(prompt)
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
            odds=sampling.logprobs is not None,
        )
        guides = []
        followed = on_text or sampling.stop or decoding.odds or isinstance(sampling.thinking, int)
        if constrained or followed:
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
        tokens = language.inlaid(tokens, inlays)
        futures = self.engine.generate(tokens, decoding, seeds, guides, self._variant, inlays)
        try:
            written = await asyncio.gather(*map(asyncio.wrap_future, futures))
        finally:
            for future in futures:
                future.cancel()
        return [
            self._reply(one, guides[n] if guides else None, sampling, opened, len(tokens))
            for n, one in enumerate(written)
        ]

    def _limit(self, sampling: Sampling, prompt_tokens: int) -> int:
        language = self._language
        limit = default_limit(sampling, thinks=sampling.thinking == "auto" and bool(language.marks))
        room = language.context_window - prompt_tokens
        if fitting := limit_within(room, limit, sampling.min_tokens):
            return fitting
        raise language.too_long(f"{prompt_tokens:,} tokens and needs room for a reply")

    def _reply(
        self,
        written: Written,
        guide: ReplyGuide | None,
        sampling: Sampling,
        opened: Marks | None,
        prompt_tokens: int,
    ) -> Reply:
        decoder = self._language.decoder
        tokens = written.tokens[:-1] if written.finish == "end" else written.tokens
        thinking, text, _ = part_thinking(decoder.text(tokens), opened)
        if guide and guide.stopped_text is not None:
            text = guide.stopped_text
        return Reply(
            text=text,
            finish="length" if written.finish == "length" else "stop",
            thinking=thinking,
            tokens=len(written.tokens),
            thinking_tokens=min(len(decoder.tokens_of(thinking)), len(tokens)) if thinking else 0,
            prompt_tokens=prompt_tokens,
            token_ids=tuple(tokens),
            logprobs=self._written_tokens(guide.weighed if guide else [], sampling, len(text)),
            cached_tokens=written.cached,
        )

    def _written_tokens(
        self, weighed: list[Weighed], sampling: Sampling, text_length: int
    ) -> tuple[Token, ...]:
        return tuple(
            self._token(item.token, item.odds, sampling.logprobs or 0)._replace(
                shown=item.start is not None and item.start < text_length
            )
            for item in weighed
        )

    def _token(self, id: int, odds: Odds, alternatives: int) -> Token:
        spelled = self._spelling.token
        top = (Token(other, spelled(other).data, value) for other, value in odds.top[:alternatives])
        return Token(id, spelled(id).data, odds.logprob, tuple(top))

    @cached_property
    def _spelling(self) -> "Spelling":
        from medschool.models.inside.spelling import Spelling

        return Spelling(self._language)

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
