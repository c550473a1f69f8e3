"""The parts of a server's response that are read, checked for their types."""

import math
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ValidationError

from medschool.errors import ItemError
from medschool.models.protocol import Alternatives
from medschool.models.server.rejections import Rejection

# OpenAI writes -9999 for a token whose probability it doesn't give.
_UNKNOWN_LOGPROB = -9000


class Candidate(BaseModel):
    token: str = ""
    logprob: float | None = None


class Written(Candidate):
    top_logprobs: list[Candidate] | None = None


class Logprobs(BaseModel):
    content: list[Written] | None = None
    """The chat route's form, which llama-server uses on both."""
    tokens: list[str] | None = None
    token_logprobs: list[float | None] | None = None
    top_logprobs: list[dict[str, float | None] | None] | None = None

    def alternatives(self) -> list[Alternatives]:
        if self.content:
            return [
                _alternatives(t.token, ((c.token, c.logprob) for c in t.top_logprobs or ()))
                for t in self.content
            ]
        tops = self.top_logprobs or []
        pairs = zip(self.tokens or [""] * len(tops), tops, strict=False)
        return [_alternatives(token, (top or {}).items()) for token, top in pairs]


class Turn(BaseModel):
    content: str | list[dict[str, Any]] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    refusal: str | None = None


class Choice(BaseModel):
    index: int | None = None
    message: Turn | None = None
    delta: Turn | None = None
    text: str | None = None
    finish_reason: str | None = None
    logprobs: Logprobs | None = None

    def parts(self) -> tuple[str, str]:
        """The thinking that the server set apart, and the rest."""
        turn = self.message or self.delta
        if turn is None:
            return "", self.text or ""
        thinking = turn.reasoning or turn.reasoning_content or ""
        if not isinstance(turn.content, list):
            return thinking, turn.content or ""
        thoughts = [part for part in turn.content if part.get("type") in ("thinking", "reasoning")]
        shown = [part for part in turn.content if part.get("type") in ("text", "output_text")]
        return thinking or _text_of(thoughts), _text_of(shown)

    @property
    def refusal(self) -> str:
        turn = self.message or self.delta
        return (turn and turn.refusal) or ""


class Details(BaseModel):
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


class Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    reasoning_tokens: int | None = None
    """SGLang's place for it."""
    prompt_tokens_details: Details | None = None
    completion_tokens_details: Details | None = None

    @property
    def cached(self) -> int:
        return (self.prompt_tokens_details or Details()).cached_tokens or 0

    @property
    def prompt(self) -> int:
        """0 if unknown. Some gateways leave the cached tokens out of their count."""
        counted = max(self.prompt_tokens or 0, 0)
        return counted + self.cached if self.cached > counted else counted

    @property
    def thinking(self) -> int:
        details = self.completion_tokens_details or Details()
        return details.reasoning_tokens or self.reasoning_tokens or 0


class Response(BaseModel):
    choices: list[Choice] | None = None
    usage: Usage | None = None
    system_fingerprint: str | None = None
    error: Any = None


def read_response(body: object) -> Response:
    """A whole body in bytes, or one event of a stream."""
    try:
        read = Response.model_validate_json if isinstance(body, bytes) else Response.model_validate
        response = read(body)  # type: ignore[arg-type]
    except ValidationError:
        raise ItemError(
            "The server's response is not a completion in OpenAI's format. Check the URL."
        ) from None
    if response.error:
        raise Rejection(200, response.error)
    return response


def is_logprob(value: float | None) -> bool:
    # Rounding can put a certain token a little above 0.
    return value is not None and math.isfinite(value) and _UNKNOWN_LOGPROB < value < 1e-3


def _alternatives(token: str, candidates: Iterable[tuple[str, float | None]]) -> Alternatives:
    logprobs: dict[str, float] = {}
    for text, logprob in candidates:
        if logprob is not None and is_logprob(logprob):  # two tokens may share one spelling
            logprobs[text] = max(min(logprob, 0), logprobs.get(text, -math.inf))
    return Alternatives(token, logprobs)


def _text_of(part: object) -> str:
    if isinstance(part, list):
        return "".join(map(_text_of, part))
    if isinstance(part, dict):
        return _text_of(part.get("text") or part.get("thinking") or part.get("reasoning"))
    return part if isinstance(part, str) else ""
