"""What a strategy may ask of any model."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol, Self, runtime_checkable

from medschool.data.pictures import Picture
from medschool.data.question import Message
from medschool.errors import InputError

REPLY_TOKENS = 2048
THINKING_TOKENS = 16_384
# Where the context window sets the limit: the least room for a reply, and to ask for its end.
_LEAST_REPLY_TOKENS = 64
_ROOM_TO_CONCLUDE = 48

Thinking = Literal["auto", "on", "off"] | int
"""`auto` leaves it to the model. A number switches it on, for at most that many tokens."""
Finish = Literal["stop", "length", "refusal"]


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0
    """0 keeps every token."""
    min_tokens: int = 0
    max_tokens: int | None = None
    """Thinking counts. None is `REPLY_TOKENS`, and for a model that thinks `THINKING_TOKENS` or
    its budget more. A reply also ends where the context window does."""
    stop: tuple[str, ...] = ()
    """The reply ends before the first of these. They don't apply to thinking."""
    thinking: Thinking = "auto"
    schema: Mapping[str, Any] | None = None
    """A JSON schema that the reply must follow."""
    grammar: str | None = None
    """A grammar in Lark's syntax that the reply must follow."""
    alternatives: bool = False
    """Ask a server for `Reply.alternatives`."""
    logprobs: int | None = None
    """Ask a local model for `Reply.logprobs`, each with this many alternatives: 0 to 20."""


def default_limit(sampling: Sampling, *, thinks: bool) -> int:
    """The most tokens of a reply. `thinks` says that the model will, whatever it was asked."""
    if sampling.max_tokens is not None:
        return sampling.max_tokens
    thinking = sampling.thinking
    if isinstance(thinking, str):
        thinking = THINKING_TOKENS if thinks or thinking == "on" else 0
    return max(REPLY_TOKENS, sampling.min_tokens) + thinking


def limit_within(room: int, limit: int, min_tokens: int) -> int | None:
    """The limit where the context window has only `room` left. None if that is too little."""
    if limit <= room:
        return limit
    lowered = room - _ROOM_TO_CONCLUDE
    return lowered if lowered >= max(_LEAST_REPLY_TOKENS, min_tokens) else None


class Alternatives(NamedTuple):
    """A token that was written, and the log-probabilities of the likeliest in its place."""

    token: str
    logprobs: dict[str, float]


class Token(NamedTuple):
    """A token in its place. Its log-probability is the model's own, before temperature or masks."""

    id: int
    data: bytes
    """UTF-8, and perhaps only part of a character."""
    logprob: float | None
    """None for a prompt's first token, which nothing predicts."""
    top: tuple["Token", ...] = ()
    """The likeliest tokens in this place, the best first."""
    shown: bool = True
    """False where it is no part of `Reply.text`: thinking, a stop string or the end token."""

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")


class Piece(str):
    """Streamed text, with the tokens since the last piece if `Sampling.logprobs` asks for them."""

    tokens: tuple[Token, ...]

    def __new__(cls, text: str, tokens: tuple[Token, ...] = ()) -> Self:
        piece = super().__new__(cls, text)
        piece.tokens = tokens
        return piece


@dataclass(frozen=True)
class Reply:
    text: str
    """What a reader sees: no thinking, and no stop string."""
    finish: Finish = "stop"
    """`refusal` is a server's own flag or filter. A refusal in words is a `stop`."""
    thinking: str = ""
    tokens: int = 0
    """Generated, with thinking."""
    thinking_tokens: int = 0
    """Above 0 whenever the model thought, also where a server hides the thinking."""
    prompt_tokens: int = 0
    alternatives: tuple[Alternatives, ...] = field(default=(), repr=False)
    """For the first tokens of `text`, where they were asked for and the server gave them."""
    token_ids: tuple[int, ...] = field(default=(), repr=False, compare=False)
    """A local model's own tokens, so that `Continued` finds them in its store."""
    logprobs: tuple[Token, ...] = field(default=(), repr=False)
    """Where they were asked for, one for each of `tokens`."""
    cached_tokens: int = field(default=0, compare=False)
    """How many of `prompt_tokens` a local model did not have to compute for this reply."""


class Shown(NamedTuple):
    """A picture, which comes before the text of a user's turn."""

    turn: int
    """An index of `Chat.messages`. One below 0 counts from the end."""
    picture: Picture


@dataclass(frozen=True)
class Chat:
    """A conversation, for the model's chat template, and how the model's reply begins."""

    messages: tuple[Message, ...]
    reply_start: str = ""
    pictures: tuple[Shown, ...] = field(default=(), repr=False)

    def showing(self, pictures: Sequence[Picture], turn: int = -1) -> "Chat":
        """With `pictures` in that turn too. Later turns may then be added, but no earlier ones."""
        turn = range(len(self.messages))[turn]
        return replace(self, pictures=(*self.pictures, *(Shown(turn, p) for p in pictures)))

    def pictures_by_turn(self) -> list[list[Picture]]:
        turns: list[list[Picture]] = [[] for _ in self.messages]
        for turn, picture in self.pictures:
            if self.messages[turn].role != "user":
                raise InputError("Only a user's turn can show a picture.")
            turns[turn].append(picture)
        return turns


@dataclass(frozen=True)
class Continued:
    """A prompt and the model's unfinished reply to it, to be brought to an end.

    Where the reply can be extended, any thinking is closed and `cue` is written on a new line.
    Where only whole turns can be sent, `request` is the user's next turn.
    """

    prompt: str | Chat
    reply: Reply
    cue: str
    request: str
    thinking: Thinking = "auto"
    """As when `reply` was written."""


Prompt = str | Chat | Continued


def pictures_in(prompt: Prompt) -> list[Picture]:
    """In the order in which the model reads them."""
    if isinstance(prompt, Continued):
        return pictures_in(prompt.prompt)
    if isinstance(prompt, str) or not prompt.pictures:
        return []
    return [picture for turn in prompt.pictures_by_turn() for picture in turn]


@dataclass(frozen=True)
class TokenIds:
    """Plain text that the caller has tokenised. No start token is added."""

    ids: tuple[int, ...]


class Echo(NamedTuple):
    tokens: tuple[Token, ...]
    """The caller's own: a profile's system prompt and a start token are read, but left out."""
    cached_tokens: int


class Scores(NamedTuple):
    logprobs: list[float]
    """By continuation. Minus infinity where a server's list of likeliest tokens lacks it."""
    prompt_tokens: int = 0
    method: Literal["logprobs", "top_logprobs"] = "logprobs"


class Model(Protocol):
    """Every method raises `TooLongError` rather than cut, and `ItemError` for one failed call."""

    async def blindness(self) -> str | None:
        """Why it can't be shown pictures, as a message. None means that it sees.

        A prompt with pictures then raises `BlindError`: they are never left out.
        """
        ...

    async def score(self, prompt: Prompt, continuations: Sequence[str]) -> Scores | None:
        """Each continuation's log-probability. None if this model can't tell for such a prompt."""
        ...

    async def generate(
        self, prompt: Prompt, sampling: Sampling, seeds: Sequence[int] = (0,)
    ) -> list[Reply]:
        """One reply for each seed, in their order. Seeds are below 2**31."""
        ...

    def stream(
        self, prompt: Prompt, sampling: Sampling, seed: int = 0
    ) -> AsyncIterator[str | Reply]:
        """Pieces of the reply's text as they come, then the whole `Reply`. Close it to cancel."""
        ...


@runtime_checkable
class TokenModel(Model, Protocol):
    """A model whose tokens can be seen, as a local one's can. Its pieces are `Piece`s."""

    @property
    def context_window(self) -> int: ...

    def count_tokens(self, prompt: str | Chat | TokenIds, thinking: Thinking = "auto") -> int:
        """All that the model would read, whether or not it fits."""
        ...

    def text_of(self, prompt: TokenIds) -> str:
        """Like the other methods, it raises `InputError` for an id that the model lacks."""
        ...

    async def echo(self, prompt: str | TokenIds, alternatives: int = 0) -> Echo:
        """The prompt's tokens with their log-probabilities, as exact as those of `score`."""
        ...

    async def generate(
        self, prompt: Prompt | TokenIds, sampling: Sampling, seeds: Sequence[int] = (0,)
    ) -> list[Reply]: ...

    def stream(
        self, prompt: Prompt | TokenIds, sampling: Sampling, seed: int = 0
    ) -> AsyncIterator[Piece | Reply]: ...
