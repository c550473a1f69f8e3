"""A model that runs in this process, on an engine."""

import asyncio
import math
import threading
from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from medschool.data.question import Message
from medschool.engine.engine import Engine
from medschool.engine.inlays import Inlay
from medschool.engine.odds import Odds
from medschool.engine.sampler import not_a_number
from medschool.engine.samples import Decoding, Written
from medschool.errors import BlindError, ItemError, MedschoolError, TooLongError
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
    Shown,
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

Result = TypeVar("Result")


class _Plan(NamedTuple):
    tokens: list[int]
    opened: Marks | None
    decoding: Decoding
    guides: list[ReplyGuide]


class LocalModel:
    """One that `converses` keeps its work on text off the event loop, and readies next turns."""

    def __init__(
        self, language: Language, engine: Engine, variant: Hashable, *, converses: bool = False
    ) -> None:
        self._language, self.engine, self._variant = language, engine, variant
        self._tokenizing = threading.Lock()  # a tokenizer can't serve two threads at once
        self._aside = ThreadPoolExecutor(1) if converses else None
        self._look_for_thinking()
        if converses:  # the first reply would otherwise wait for these
            _ = language.follower
            engine.generate([0, 0], Decoding(1), variant=variant)[0].exception()

    def _locked(self, work: Callable[..., Result], *args: Any) -> Result:
        with self._tokenizing:
            return work(*args)

    async def _with_tokenizer(self, work: Callable[..., Result], *args: Any) -> Result:
        if self._aside is None:
            return self._locked(work, *args)
        return await asyncio.wrap_future(self._aside.submit(self._locked, work, *args))

    def render(self, prompt: str | Chat, thinking: Thinking = "off") -> str:
        return self._locked(self._language.render, prompt, thinking)

    @property
    def skips_thinking(self) -> bool:
        """Text is added to take the model past its thinking when that is off."""
        return bool(self._language.chat and self._language.chat.skip_thinking)

    @property
    def context_window(self) -> int:
        return self._language.context_window

    def count_tokens(self, prompt: str | Chat | TokenIds, thinking: Thinking = "auto") -> int:
        if isinstance(prompt, TokenIds):
            return sum(map(len, self._locked(self._language.around_ids, prompt)))
        return len(self._locked(self._language.to_show, prompt, thinking))

    def text_of(self, prompt: TokenIds) -> str:
        with self._tokenizing:
            self._language.around_ids(prompt)
            return self._language.decoder.text(list(prompt.ids))

    async def echo(self, prompt: str | TokenIds, alternatives: int = 0) -> Echo:
        tokens, first = await self._with_tokenizer(self._language.to_echo, prompt)
        scored: list[Odds] = []
        cached = 0
        if max(first, 1) < len(tokens):
            future = self.engine.echo(tokens, max(first, 1), self._variant)
            scored, cached = await asyncio.wrap_future(future)
            if any(math.isnan(odds.logprob) for odds in scored):
                raise not_a_number()
        own = prompt.ids if isinstance(prompt, TokenIds) else tokens[first:]
        # A first token, or a start token that moved before the system prompt, has no odds.
        found = [*[None] * (len(own) - len(scored)), *scored]
        echoed = map(partial(self._token, alternatives=alternatives), own, found)
        return Echo(await self._with_tokenizer(tuple, echoed), cached)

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
        tokens, endings = await self._with_tokenizer(self._language.to_score, prompt, continuations)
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
                spell = partial(self._written_tokens, weighed, sampling, len(shown))
                yield Piece(text, await self._with_tokenizer(spell) if weighed else ())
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
        inlays = await self._inlays(prompt)
        plan = await self._with_tokenizer(self._plan, prompt, sampling, len(seeds), on_text)
        tokens = self._language.inlaid(plan.tokens, inlays)
        futures = self.engine.generate(
            tokens, plan.decoding, seeds, plan.guides, self._variant, inlays
        )
        try:
            written = await asyncio.gather(*map(asyncio.wrap_future, futures))
        finally:
            for future in futures:
                future.cancel()
        read = map(partial(self._reply, plan, sampling), written, plan.guides or repeat(None))
        replies: list[Reply] = await self._with_tokenizer(list, read)
        if self._aside and isinstance(prompt, Chat) and len(replies) == 1:
            ready = partial(self._ready_next_turn, prompt, sampling, plan, replies[0], inlays)
            self._aside.submit(self._locked, ready)
        return replies

    def _ready_next_turn(
        self, chat: Chat, sampling: Sampling, plan: _Plan, reply: Reply, inlays: list[Inlay]
    ) -> None:
        """A reply comes back as text, without its thinking, and may then be other tokens.

        Reusing the written ones would make an answer depend on what the store happens to hold.
        """
        said = Message("assistant", chat.reply_start + reply.text)
        pictures = tuple(Shown(turn % len(chat.messages), shown) for turn, shown in chat.pictures)
        later = Chat((*chat.messages, said, Message("user", "?")), pictures=pictures)
        with suppress(MedschoolError):  # that turn will say so itself
            tokens, _ = self._language.to_continue(later, sampling.thinking)
            stored = [*plan.tokens, *reply.token_ids]
            if tokens[: len(stored)] != stored:
                self.engine.preload(self._language.inlaid(tokens, inlays), self._variant, inlays)

    def _plan(
        self, prompt: Prompt | TokenIds, sampling: Sampling, count: int, on_text: OnText | None
    ) -> _Plan:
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
            odds=sampling.logprobs is not None,
        )
        guides = []
        followed = on_text or sampling.stop or decoding.odds or isinstance(sampling.thinking, int)
        if constrained or followed:
            matchers = self._grammars.matchers(sampling, count) if constrained else []
            guides = [
                ReplyGuide(
                    language.follower,
                    sampling,
                    opened,
                    matchers.pop() if matchers else None,
                    on_text,
                )
                for _ in range(count)
            ]
        return _Plan(tokens, opened, decoding, guides)

    def _limit(self, sampling: Sampling, prompt_tokens: int) -> int:
        language = self._language
        limit = default_limit(sampling, thinks=sampling.thinking == "auto" and bool(language.marks))
        room = language.context_window - prompt_tokens
        if fitting := limit_within(room, limit, sampling.min_tokens):
            return fitting
        raise language.too_long(f"{prompt_tokens:,} tokens and needs room for a reply")

    def _reply(
        self, plan: _Plan, sampling: Sampling, written: Written, guide: ReplyGuide | None
    ) -> Reply:
        decoder = self._language.decoder
        tokens = written.tokens[:-1] if written.finish == "end" else written.tokens
        thinking, text, _ = part_thinking(decoder.text(tokens), plan.opened)
        ran_out = written.finish == "length"
        if guide and written.finish != "guide":
            guide.look_for_stop(text)
        if guide and guide.stopped_text is not None:
            text, ran_out = guide.stopped_text, False
        return Reply(
            text=text,
            finish="length" if ran_out else "stop",
            thinking=thinking,
            tokens=len(written.tokens),
            thinking_tokens=min(len(decoder.tokens_of(thinking)), len(tokens)) if thinking else 0,
            prompt_tokens=len(plan.tokens),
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

    def _token(self, id: int, odds: Odds | None, alternatives: int) -> Token:
        spelled = self._spelling.token
        if odds is None:
            return Token(id, spelled(id).data, None)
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
