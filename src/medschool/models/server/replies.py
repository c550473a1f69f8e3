"""From a server's choices to replies."""

import json
from collections.abc import Sequence
from dataclasses import replace

from medschool.errors import ItemError
from medschool.models.protocol import Alternatives, Finish, Reply, Sampling
from medschool.models.server.prompts import CHAT, Sent
from medschool.models.server.wire import Choice, Usage
from medschool.models.thinking import MARKS, Marks, part_thinking

_FINISHES: dict[str, Finish] = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "length"),
    **dict.fromkeys(("content_filter", "refusal"), "refusal"),
}
_CHARACTERS_PER_TOKEN = 4
_ALTERNATIVE_TOKENS = 16
_CHARACTERS_TO_ALIGN = 40


class Reader:
    """Remembers how this model thinks."""

    def __init__(self) -> None:
        self.thinks = False
        self._template_opens: dict[str, Marks | None] = {}
        """By `switch`, once a reply has shown it."""

    def opened(self, sent: Sent, sampling: Sampling) -> Marks | None:
        """The thought that a reply is expected to begin in."""
        if sent.route == CHAT:
            return self._template_opens.get(switch(sampling))
        return sent.opened

    def learn(
        self, sent: Sent, sampling: Sampling, choices: Sequence[Choice], usage: Usage
    ) -> None:
        """Note what these show of whether the chat template opens a thought."""
        if sent.route != CHAT:
            return
        free = sampling.schema is None and sampling.grammar is None  # or no closer could come
        for choice in choices:
            apart, written = choice.parts()
            marks = next((m for m in MARKS if m.opener in written or m.closer in written), None)
            if marks and marks.opener not in written:
                self._template_opens[switch(sampling)] = marks
            elif marks or apart or usage.thinking or (free and _wrote_until(choice) == "stop"):
                self._template_opens.setdefault(switch(sampling), None)

    def in_doubt(self, sent: Sent, sampling: Sampling, choices: Sequence[Choice]) -> bool:
        """After `learn`: whether a choice may have been cut off in a thought that shows no mark."""
        unknown = sent.route == CHAT and switch(sampling) not in self._template_opens
        return unknown and "length" in map(_wrote_until, choices)

    def read(
        self, sent: Sent, sampling: Sampling, choices: Sequence[Choice], usage: Usage, limit: int
    ) -> list[Reply]:
        # Usage covers all of the choices, so each gets a share by its length.
        thoughts = _shares(usage.thinking, [len(choice.parts()[0]) for choice in choices], limit)
        sizes = [sum(map(len, choice.parts())) for choice in choices]
        total = usage.completion_tokens or -(-sum(sizes) // _CHARACTERS_PER_TOKEN)
        counts = zip(choices, _shares(total, sizes, limit), thoughts, strict=True)
        return [
            replace(self._read(sent, sampling, *counted), prompt_tokens=usage.prompt)
            for counted in counts
        ]

    def _read(
        self, sent: Sent, sampling: Sampling, choice: Choice, tokens: int, thinking_tokens: int
    ) -> Reply:
        apart, written = choice.parts()
        finish = _finish(choice, bool(apart or written))
        # Cut off inside a thought that the template opened, a reply shows no mark at all.
        opened = self.opened(sent, sampling) if finish == "length" and not apart else sent.opened
        inline, text, unclosed = part_thinking(written, opened)
        thinking = "\n\n".join(filter(None, [apart.strip(), inline]))
        if apart:
            text = text.lstrip()

        if not thinking_tokens and (thinking or unclosed):
            thinking_tokens = max(tokens * len(thinking) // max(len(thinking + text), 1), 1)
        self.thinks |= thinking_tokens > 0

        alternatives = _alternatives(choice, text, written) if sampling.alternatives else ()
        if (end := first_of(sampling.stop, text)) is not None and finish != "refusal":
            text, finish = text[:end], "stop"
            alternatives = _within(alternatives, end)
        if sampling.schema is not None and finish == "stop":
            _check_json(text, sampling.schema.get("required"))
        return Reply(
            text or choice.refusal,
            finish,
            thinking,
            max(tokens, thinking_tokens),
            thinking_tokens,
            alternatives=alternatives,
        )


def switch(sampling: Sampling) -> str:
    """A template may open a thought under one of these and not under another."""
    return sampling.thinking if isinstance(sampling.thinking, str) else "on"


def first_of(strings: Sequence[str], text: str) -> int | None:
    return min(
        (at for string in strings if string and (at := text.find(string)) >= 0), default=None
    )


def _wrote_until(choice: Choice) -> Finish | None:
    wrote = choice.parts()[1] and not choice.refusal
    return _FINISHES.get((choice.finish_reason or "stop").lower()) if wrote else None


def _finish(choice: Choice, wrote: bool) -> Finish:
    if choice.refusal:
        return "refusal"
    finish = _FINISHES.get((choice.finish_reason or ("stop" if wrote else "")).lower())
    if finish is None or (finish == "stop" and choice.message is None and choice.text is None):
        raise ItemError("The server ended a reply without finishing it. Its log says why.")
    return finish


def _shares(total: int, sizes: Sequence[int], most: int) -> list[int]:
    """`total` divided by size, with no share above `most` unless the server went past it."""
    most = most if total <= most * len(sizes) else total
    shares, whole = [0] * len(sizes), sum(sizes) + len(sizes)
    # The longest go first, so that what they can't take passes to the others.
    for index in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
        weight = sizes[index] + 1
        shares[index] = min(round(total * weight / whole), most)
        total, whole = total - shares[index], whole - weight
    return shares


def _alternatives(choice: Choice, text: str, written: str) -> tuple[Alternatives, ...]:
    """Some servers list the thinking's tokens too, where a letter is not yet an answer."""
    tokens = choice.logprobs.alternatives() if choice.logprobs else []
    if not (text.strip() and any(token.logprobs for token in tokens)):
        return ()
    start = 0
    if text != written or choice.parts()[0]:
        listed, head = "".join(t.token for t in tokens), text.strip()[:_CHARACTERS_TO_ALIGN]
        closed = [listed.rindex(m.closer) + len(m.closer) for m in MARKS if m.closer in listed]
        start = listed.find(head, max(closed)) if closed else listed.rfind(text.strip())
        if start < 0:
            return ()
    position = 0
    for index, token in enumerate(tokens):
        if (position := position + len(token.token)) > start:
            return tuple(tokens[index : index + _ALTERNATIVE_TOKENS])
    return ()


def _within(tokens: tuple[Alternatives, ...], characters: int) -> tuple[Alternatives, ...]:
    for index, token in enumerate(tokens):
        if characters <= 0:
            return tokens[:index]
        characters -= len(token.token)
    return tokens


def _check_json(text: str, required: object) -> None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        followed = False
    else:
        names = required if isinstance(required, list) else []
        followed = not names or (isinstance(value, dict) and all(name in value for name in names))
    if not followed:
        raise ItemError(
            "The server did not hold the reply to its JSON schema. "
            "Use a server with structured output, or a local model."
        )
