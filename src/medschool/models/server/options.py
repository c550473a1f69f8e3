"""Each setting as the servers spell it. A server ignores or refuses the others' spellings."""

from typing import Any, NamedTuple

from medschool.models.protocol import Sampling, Thinking
from medschool.models.server.prompts import CHAT

Fields = dict[str, Any]

# How likely an option is to be the cause of an error that names none.
STANDARD, PATCHY, RECENT, EXTENSION = range(4)

_MOST_STOPS = 4
# vLLM and llama-server fill what is left out from the model's or their own defaults.
_NEUTRAL = {"min_p": 0.0, "repetition_penalty": 1.0, "repeat_penalty": 1.0}


class Option(NamedTuple):
    name: str
    forms: list[Fields]
    """Tried in this order. Past the last, the option is left out."""
    doubt: int = STANDARD
    loss: str | None = None
    """The note to make once every option that bears it has been left out."""
    words: str | None = None
    """A pattern for how errors refer to it, other than by its fields' names."""
    required: bool = False


def _field(name: str, value: object, doubt: int = STANDARD, *, matters: bool = False) -> Option:
    loss = f"The server refused `{name}`, so its own default was used." if matters else None
    return Option(name, [{name: value}], doubt, loss)


def sampling_options(sampling: Sampling, route: str) -> list[Option]:
    samples = sampling.temperature > 0
    options = [
        _field("temperature", sampling.temperature, matters=sampling.temperature != 1),
        _field("top_p", sampling.top_p, matters=samples and sampling.top_p < 1),
        # SGLang and older vLLM refuse 0.
        _field("top_k", sampling.top_k or -1, EXTENSION, matters=samples and sampling.top_k > 0),
        _field("frequency_penalty", 0.0),
        _field("presence_penalty", 0.0),
        *(_field(name, value, EXTENSION) for name, value in _NEUTRAL.items()),
    ]
    if sampling.min_tokens:
        options.append(_field("min_tokens", sampling.min_tokens, EXTENSION, matters=True))
        if sampling.max_tokens and sampling.min_tokens >= sampling.max_tokens:
            options.append(_field("ignore_eos", True, EXTENSION))  # llama-server has only this
    if sampling.alternatives:
        options.append(top_logprobs(route))
    if sampling.schema is not None:
        schema = dict(sampling.schema)
        wanted = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        loss = "The server refused the JSON schema, so replies were not held to it."
        options.append(Option("schema", [{"response_format": wanted}], PATCHY, loss, "schema"))
        if route != CHAT:  # llama-server reads `response_format` only in chat
            options.append(_field("json_schema", schema, EXTENSION))
    return options + (_thinking_options(sampling.thinking) if route == CHAT else [])


def _thinking_options(thinking: Thinking) -> list[Option]:
    if thinking == "auto":
        return []
    on = thinking != "off"
    # Most models that have no switch don't think, and the replies show those that do.
    loss = "The server refused every switch for thinking." if on else None
    template = {"chat_template_kwargs": {"enable_thinking": on, "thinking": on}}
    efforts = [{"reasoning_effort": effort} for effort in (["medium"] if on else ["none"])]
    options = [
        Option("template", [template], EXTENSION, loss, "enable_thinking"),
        Option(f"effort {on}", efforts, RECENT, loss, r"reasoning value|effort|support thinking"),
    ]
    if isinstance(thinking, int):
        budgets: Fields = {
            "thinking_token_budget": thinking,  # vLLM
            "thinking_budget_tokens": thinking,  # llama-server
            "custom_params": {"thinking_budget": thinking},  # SGLang
        }
        loss = "The server refused every way to give a thinking budget."
        options += [Option(name, [{name: v}], EXTENSION, loss) for name, v in budgets.items()]
    return options


def limit_option(limit: int | None) -> Option:
    """Older servers silently ignore the newer name, whereas OpenAI refuses the older aloud."""
    return Option("limit", [{"max_tokens": limit}, {"max_completion_tokens": limit}], required=True)


def seed_option(seed: int, sampling: Sampling) -> Option:
    return _field("seed", seed, matters=sampling.temperature > 0)


def choices_option(count: int) -> Option:
    return Option("n", [{"n": count}], PATCHY, words="completion choice|best_of")


def stop_option(stop: tuple[str, ...]) -> Option:
    return _field("stop", list(stop[:_MOST_STOPS]))


def top_logprobs(route: str) -> Option:
    forms: list[Fields] = [
        {"logprobs": True, "top_logprobs": count} if route == CHAT else {"logprobs": count}
        for count in (20, 5)
    ]
    return Option("logprobs", forms, PATCHY, words="logprob|log prob")


ECHO = Option("echo", [{"echo": True, "logprobs": 1}], PATCHY, words="logprob", required=True)
STREAM = [
    Option("stream", [{"stream": True}], required=True),
    _field("stream_options", {"include_usage": True}, PATCHY),
]


def grammar_options(grammar: str) -> list[Option]:
    """One for each server that may take Lark's syntax: vLLM, older vLLM, llama-server, SGLang."""
    spellings = {
        "structured_outputs": {"grammar": grammar},
        "guided_grammar": grammar,
        "grammar": grammar if grammar.startswith("%llguidance") else f"%llguidance {{}}\n{grammar}",
        "ebnf": grammar,
    }
    return [Option(k, [{k: v}], PATCHY, required=True) for k, v in spellings.items()]
