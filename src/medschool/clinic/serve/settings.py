"""What a request changes of a profile's sampling."""

import secrets
from typing import Any

from medschool.clinic.serve.errors import invalid, unsupported
from medschool.clinic.serve.offers import Offer
from medschool.clinic.serve.requests import Asked, ChatRequest, TextRequest
from medschool.models.protocol import Thinking

TEXT_TOKENS = 16
"""OpenAI's default limit for a text completion."""


def chat_changes(asked: ChatRequest, offer: Offer) -> dict[str, Any]:
    """As fields of `Sampling`."""
    if len({asked.max_tokens, asked.max_completion_tokens} - {None}) > 1:
        raise invalid("max_completion_tokens", "It differs from `max_tokens`. Send one of them.")
    if asked.top_logprobs and not asked.logprobs:
        raise invalid("top_logprobs", "It needs `logprobs` to be true.")
    limit = asked.max_completion_tokens or asked.max_tokens or offer.entrant.sampling.max_tokens
    changes = _changes(asked, offer, limit, asked.top_logprobs if asked.logprobs else None)
    changes["stop"] += offer.candidate.steps.stops
    return changes | {"thinking": _thinking(asked) or offer.entrant.sampling.thinking}


def text_changes(asked: TextRequest, offer: Offer) -> dict[str, Any]:
    if offer.library is not None:
        raise invalid("model", "It answers from a library, which needs /v1/chat/completions.")
    if asked.echo:
        _need_local(offer, "echo")
    elif asked.max_tokens == 0:
        raise invalid("max_tokens", "0 goes with `echo`, as nothing else would be returned.")
    if not all(isinstance(prompt, str) for prompt in asked.prompt) and not offer.entrant.local:
        raise invalid("prompt", "This model runs on another server, and takes no token ids.")
    usual = offer.entrant.sampling.max_tokens or TEXT_TOKENS
    limit = usual if asked.max_tokens is None else asked.max_tokens
    return _changes(asked, offer, limit, asked.logprobs)


def seed_for(asked: Asked, offer: Offer) -> int:
    """A profile left as it is repeats its exam. A client that sets a temperature wants variety."""
    if asked.seed is not None:
        return asked.seed
    return secrets.randbits(31) if asked.temperature else offer.candidate.seed


def _changes(asked: Asked, offer: Offer, limit: int | None, logprobs: int | None) -> dict[str, Any]:
    if logprobs is not None:
        _need_local(offer, "logprobs")
    changes: dict[str, Any] = {
        "max_tokens": limit,
        "min_tokens": _least(asked, offer, limit),
        "stop": tuple(filter(None, asked.stop)),
        "schema": asked.response_format and asked.response_format.wanted,
        "logprobs": logprobs,
    }
    if asked.temperature is not None:
        changes["temperature"] = asked.temperature
    if asked.top_k is not None:
        changes["top_k"] = max(0, asked.top_k)  # vLLM's clients send -1 for none
    if asked.top_p is not None:
        changes |= {"top_p": asked.top_p} if asked.top_p else {"top_k": 1}
    return changes


def _least(asked: Asked, offer: Offer, limit: int | None) -> int:
    if asked.response_format and asked.response_format.wanted is not None:
        for name in ("ignore_eos", "min_tokens"):
            if getattr(asked, name):
                raise invalid(name, "With `response_format`, a reply ends where its JSON does.")
    if asked.ignore_eos:
        if limit is None or any(asked.stop):
            raise invalid("ignore_eos", "It needs `max_tokens`, and no `stop`.")
        return limit
    least = offer.entrant.sampling.min_tokens if asked.min_tokens is None else asked.min_tokens
    if asked.min_tokens and limit is not None and least > limit:
        raise invalid("min_tokens", f"It is above `max_tokens`, which is {limit:,}.")
    return least if limit is None else min(least, limit)


def _thinking(asked: ChatRequest) -> Thinking | None:
    effort, template = asked.reasoning_effort, asked.chat_template_kwargs
    budget = asked.thinking_token_budget
    switches = {template.enable_thinking, template.thinking} - {None}
    switches |= {effort != "none"} if effort else set()
    switches |= {True} if budget else set()
    if len(switches) > 1:
        raise invalid("reasoning_effort", "The request switches thinking both on and off.")
    return budget or ("on" if True in switches else "off" if switches else None)


def _need_local(offer: Offer, param: str) -> None:
    if not offer.entrant.local:
        raise unsupported(param, "This model runs on another server. Ask that server itself.")
