"""Choices, log-probabilities and usage in OpenAI's shapes."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from medschool.models.protocol import Reply, Token

Json = dict[str, Any]

# JSON has no infinity, and this is OpenAI's stand-in.
_IMPOSSIBLE = -9999.0
_FINISHES = {"stop": "stop", "length": "length", "refusal": "content_filter"}


class ChatChoice:
    """One reply of a chat. Call `whole` once, or `piece` for each part of a stream."""

    prefix, kind, chunk_kind = "chatcmpl", "chat.completion", "chat.completion.chunk"
    echoes = False

    def __init__(self, index: int, *, logprobs: bool) -> None:
        self._index, self.logprobs = index, logprobs
        self._opening = {"role": "assistant"}
        self.field = "content"
        """Where the text goes."""

    def whole(self, reply: Reply) -> Json:
        message = {"role": "assistant", "content": None, "refusal": None, self.field: reply.text}
        return self._choice({"message": message | _thought(reply)}, reply.logprobs, reply)

    def piece(self, text: str, tokens: Sequence[Token], last: Reply | None = None) -> Json:
        delta = self._opening | (_thought(last) if last else {})
        if text or self._opening:
            delta[self.field] = text
        self._opening = {}
        return self._choice({"delta": delta}, tokens, last)

    def _choice(self, said: Json, tokens: Sequence[Token], last: Reply | None) -> Json:
        logprobs = None
        if self.logprobs:
            content = [
                _entry(token) | {"top_logprobs": list(map(_entry, token.top))}
                for token in tokens
                if token.shown
            ]
            logprobs = {"content": content, "refusal": None}
        finish = last and _FINISHES[last.finish]
        return {"index": self._index, **said, "logprobs": logprobs, "finish_reason": finish}


class TextChoice:
    """One completion of a text, with the methods of `ChatChoice`."""

    prefix, kind, chunk_kind = "cmpl", "text_completion", "text_completion"

    def __init__(self, index: int, *, logprobs: bool) -> None:
        self._index, self.logprobs = index, logprobs
        self._characters = codecs.getincrementaldecoder("utf-8")("replace")
        self._offset = 0
        self._echo: tuple[str, Sequence[Token]] = "", ()

    @property
    def echoes(self) -> bool:
        """The prompt has yet to be sent."""
        return bool(self._echo[0])

    def follows(self, prompt: str, tokens: Sequence[Token], *, echo: bool) -> None:
        """Offsets count from the start of the prompt, whether or not it is echoed."""
        if echo:
            self._echo = prompt, tokens
        else:
            self._offset = len(prompt)

    def whole(self, reply: Reply) -> Json:
        return self.piece(reply.text, reply.logprobs, reply)

    def piece(self, text: str, tokens: Sequence[Token], last: Reply | None = None) -> Json:
        (prompt, echoed), self._echo = self._echo, ("", ())
        return {
            "index": self._index,
            "text": prompt + text,
            "logprobs": self._columns([*echoed, *tokens]) if self.logprobs else None,
            "finish_reason": last and _FINISHES[last.finish],
        }

    def _columns(self, tokens: Sequence[Token]) -> Json:
        """Even an end token is listed: lm-eval drops the last entry without looking at it."""
        offsets = []
        for token in tokens:
            offsets.append(self._offset)
            self._offset += len(self._characters.decode(token.data))
        return {
            "tokens": list(map(_spelled, tokens)),
            "token_logprobs": list(map(_finite, tokens)),
            "top_logprobs": list(map(_likeliest, tokens)),
            "text_offset": offsets,
        }


@dataclass
class Usage:
    prompt: int = 0
    cached: int = 0
    written: int = 0
    thought: int = 0

    def add(self, replies: Sequence[Reply]) -> None:
        """Those to one prompt, which counts once."""
        self.prompt += max(reply.prompt_tokens for reply in replies)
        self.cached += min(reply.cached_tokens for reply in replies)
        self.written += sum(reply.tokens for reply in replies)
        self.thought += sum(reply.thinking_tokens for reply in replies)

    def to_dict(self) -> Json:
        return {
            "prompt_tokens": self.prompt,
            "completion_tokens": self.written,
            "total_tokens": self.prompt + self.written,
            "prompt_tokens_details": {"cached_tokens": self.cached},
            "completion_tokens_details": {"reasoning_tokens": self.thought},
        }


def _thought(reply: Reply) -> dict[str, str]:
    return {"reasoning_content": reply.thinking} if reply.thinking else {}


def _entry(token: Token) -> Json:
    return {"token": _spelled(token), "logprob": _finite(token), "bytes": list(token.data)}


def _likeliest(token: Token) -> dict[str, float | None] | None:
    if token.logprob is None:
        return None
    found: dict[str, float | None] = {}
    for other in (*token.top, token):
        found.setdefault(_spelled(other), _finite(other))
    return found


def _finite(token: Token) -> float | None:
    return None if token.logprob is None else max(token.logprob, _IMPOSSIBLE)


def _spelled(token: Token) -> str:
    try:
        return token.data.decode()
    except UnicodeDecodeError:  # part of a character
        return "bytes:" + "".join(f"\\x{byte:02x}" for byte in token.data)
