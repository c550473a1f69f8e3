"""The work of the two routes: a chat as `exam` puts it to the model, and plain texts."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from dataclasses import replace
from random import Random
from typing import cast

from medschool.clinic.serve.completion import Completion
from medschool.clinic.serve.errors import ApiError, invalid
from medschool.clinic.serve.offers import Offer
from medschool.clinic.serve.requests import ChatRequest, TextRequest
from medschool.clinic.serve.settings import chat_changes, seed_for, text_changes
from medschool.clinic.serve.shapes import ChatChoice, TextChoice
from medschool.data.pictures import Picture, decode_picture
from medschool.data.question import Message, Question
from medschool.errors import BlindError, TooLongError
from medschool.models.protocol import Echo, Reply, TokenIds, TokenModel, default_limit
from medschool.runs.loop import together

MAX_PICTURES = 16
MAX_LOGPROBS = 1_000_000
_CHARACTERS_A_TOKEN = 3

Emit = Callable[[bytes], Awaitable[None]]


async def answer_chat(
    asked: ChatRequest, offer: Offer, emit: Emit, decoder: Executor
) -> Completion:
    changes = chat_changes(asked, offer)
    candidate = replace(offer.candidate, seed=seed_for(asked, offer), fewest_passages=1).afresh()
    if asked.logprobs:
        limit = default_limit(replace(candidate.sampling, **changes), thinks=False)
        _check_size(asked.n * limit * (1 + asked.top_logprobs))
    question = await _question(asked, offer, decoder)
    choices = [ChatChoice(index, logprobs=asked.logprobs) for index in range(asked.n)]
    completion = Completion(asked, offer.name, choices, emit)

    def name_sources() -> None:
        if offer.library is not None:
            hits = enumerate(candidate.transcript.sources, 1)
            completion.extras["sources"] = [{"number": n, **vars(hit)} for n, hit in hits]

    async def write(shown: Question) -> None:
        name_sources()
        prompt, sampling, seeds = candidate.request(shown, asked.n, **changes)
        try:
            completion.usage.add(await completion.write(candidate.model, prompt, sampling, seeds))
        except TooLongError as error:
            if completion.begun:  # a server may own up late, and a stream can't begin again
                raise ApiError(400, str(error), code="context_length_exceeded") from error
            raise

    await offer.refresh()
    if abstention := await candidate.abstention(question):
        name_sources()
        for index, choice in enumerate(choices):
            # A sentence would break the promise of JSON.
            choice.field = "content" if changes["schema"] is None else "refusal"
            await completion.put(index, abstention.reply)
    else:
        await candidate.grounded(question, write)
    return completion


async def answer_texts(asked: TextRequest, offer: Offer, emit: Emit) -> Completion:
    sampling = replace(offer.candidate.sampling, **text_changes(asked, offer))
    model, n = cast(TokenModel, offer.candidate.model), asked.n  # a server is asked for no tokens
    if asked.logprobs is not None:
        tokens = len(asked.prompt) * (sampling.max_tokens or 0)
        if asked.echo:
            tokens += sum(
                len(p) // (_CHARACTERS_A_TOKEN if isinstance(p, str) else 1) for p in asked.prompt
            )
        _check_size(n * tokens * (1 + asked.logprobs))
    weighed = asked.logprobs is not None
    choices = [TextChoice(index, logprobs=weighed) for index in range(len(asked.prompt) * n)]
    completion = Completion(asked, offer.name, choices, emit)

    async def complete(number: int, given: str | tuple[int, ...]) -> None:
        prompt = given if isinstance(given, str) else _as_ids(given, model)
        own = range(number * n, number * n + n)
        echo: Echo | None = None
        if asked.echo and (weighed or sampling.max_tokens == 0):
            echo = await model.echo(prompt, asked.logprobs or 0)
        if asked.echo or weighed:
            text = (
                prompt
                if isinstance(prompt, str)
                else await asyncio.to_thread(model.text_of, prompt)
            )
            for index in own:
                choices[index].follows(text, echo.tokens if echo else (), echo=asked.echo)
        if sampling.max_tokens == 0:
            size = await asyncio.to_thread(model.count_tokens, prompt)
            replies = [Reply("", "length", prompt_tokens=size)]
            for index in own:
                await completion.put(index, replies[0])
        else:
            draws = Random(f"{seed_for(asked, offer)} {given}")
            seeds = [draws.getrandbits(31) for _ in own]
            replies = await completion.write(model, prompt, sampling, seeds, own.start)
        if echo:  # which has just stored the prompt
            replies = [replace(reply, cached_tokens=echo.cached_tokens) for reply in replies]
        completion.usage.add(replies)

    await together(*(complete(*item) for item in enumerate(asked.prompt)))
    return completion


def _as_ids(ids: tuple[int, ...], model: TokenModel) -> TokenIds:
    if len(ids) > (window := model.context_window):  # before any work on millions of them
        raise TooLongError(f"A prompt has {len(ids):,} tokens, and the model reads {window:,}.")
    return TokenIds(ids)


def _check_size(logprobs: int) -> None:
    if logprobs > MAX_LOGPROBS:
        raise invalid(
            "logprobs",
            f"The response could hold {logprobs:,} of them, and the limit is {MAX_LOGPROBS:,}. "
            "Ask for fewer alternatives, replies or tokens.",
        )


async def _question(asked: ChatRequest, offer: Offer, decoder: Executor) -> Question:
    """Templates put system turns first, wherever they stood."""
    turns = list(asked.messages)
    turns.append(turns.pop(max(n for n, turn in enumerate(turns) if turn.role == "user")))
    *earlier, last = (
        Message("system" if turn.role == "developer" else turn.role, turn.text) for turn in turns
    )
    files = [(n, file) for n, turn in enumerate(turns) for file in turn.picture_files]
    if len(files) > MAX_PICTURES:
        raise invalid("messages", f"A conversation may show {MAX_PICTURES} pictures at most.")
    if files and (why := await offer.candidate.model.blindness()):
        raise BlindError(why)
    pictures: list[tuple[int, Picture]] = []
    for count, (turn, file) in enumerate(files):
        decoding = decoder.submit(decode_picture, file, f"Picture {count}")
        pictures.append((turn, await asyncio.wrap_future(decoding)))
    return Question(
        last.content,
        (),
        (),
        messages=tuple(earlier),
        pictures=tuple(picture for turn, picture in pictures if turn == len(earlier)),
        earlier_pictures=tuple(shown for shown in pictures if shown[0] < len(earlier)),
    )
