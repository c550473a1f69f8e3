"""What a request may hold. Anything else is refused by name."""

import base64
import json
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    FailFast,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticCustomError, from_json

from medschool.clinic.serve.errors import ApiError, invalid, unsupported
from medschool.models.profile import MAX_TOKENS

MAX_CHOICES = 128
MAX_ALTERNATIVES = 20
MAX_MESSAGES = 10_000
_LONGEST_NAME = 64


class _Fields(BaseModel):
    """Null means that a field was left out."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False)
    neutral: ClassVar[dict[str, Any]] = {}
    """Fields that we lack, each with the value at which it asks for nothing."""

    @model_validator(mode="before")
    @classmethod
    def _known(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        known = {field.alias or name for name, field in cls.model_fields.items()}
        given = {name: value for name, value in given.items() if value is not None}
        for name, value in given.items():
            if name not in known and value != cls.neutral.get(name):
                but = f", or send {json.dumps(cls.neutral[name])}" if name in cls.neutral else ""
                context = {"name": name[:_LONGEST_NAME], "advice": f"Leave it out{but}."}
                raise PydanticCustomError("unsupported", "{advice}", context)
        return given


def _wrong(why: str) -> PydanticCustomError:
    return PydanticCustomError("wrong", why)


def _picture_file(url: object) -> bytes:
    head, _, data = str(url).partition(",")
    if not (head.lower().startswith("data:") and head.lower().endswith(";base64")):
        raise _wrong("This server fetches nothing. Send the picture as data:image/png;base64,...")
    try:
        return base64.b64decode("".join(data.split()), validate=True)
    except ValueError as error:
        raise _wrong("The picture is not valid base64") from error


class _ImageUrl(_Fields):
    url: Annotated[bytes, BeforeValidator(_picture_file)]
    detail: Literal["auto", "high"] = "auto"


class _Part(_Fields):
    type: Literal["text", "image_url"]
    text: str | None = None
    image_url: _ImageUrl | None = None

    @model_validator(mode="after")
    def _has_its_type(self) -> Self:
        if self.model_fields_set != {"type", self.type}:
            raise _wrong(f"A part of this type has `{self.type}` and nothing else")
        return self


def _as_parts(content: object) -> object:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class Turn(_Fields):
    neutral: ClassVar[dict[str, Any]] = {"tool_calls": [], "annotations": [], "type": "text"}

    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[list[_Part], FailFast(), Field(max_length=1000), BeforeValidator(_as_parts)]
    # Clients send our replies back whole. A model is not shown its earlier thinking.
    reasoning_content: str | None = None
    parsed: Any = None

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content if part.text is not None)

    @property
    def picture_files(self) -> list[bytes]:
        return [part.image_url.url for part in self.content if part.image_url]


class _JsonSchema(_Fields):
    name: str = ""
    description: str = ""
    definition: dict[str, Any] = Field(alias="schema")
    strict: bool = True


class _ResponseFormat(_Fields):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: _JsonSchema | None = None

    @model_validator(mode="after")
    def _has_its_schema(self) -> Self:
        if (self.type == "json_schema") != (self.json_schema is not None):
            raise _wrong("`json_schema` goes with the type json_schema, and with no other")
        return self

    @property
    def wanted(self) -> dict[str, Any] | None:
        if self.json_schema:
            return self.json_schema.definition
        return {"type": "object"} if self.type == "json_object" else None


class _StreamOptions(_Fields):
    neutral: ClassVar[dict[str, Any]] = {"include_obfuscation": False}

    include_usage: bool = False


class _Switches(_Fields):
    enable_thinking: bool | None = None
    thinking: bool | None = None


def _as_list(stop: object) -> object:
    return [stop] if isinstance(stop, str) else stop


Tokens = Annotated[int, Field(ge=0, le=MAX_TOKENS)]
Alternatives = Annotated[int, Field(ge=0, le=MAX_ALTERNATIVES)]
_Stop = Annotated[str, Field(max_length=256)]


class Asked(_Fields):
    """What both routes take. None leaves a setting to the profile."""

    neutral: ClassVar[dict[str, Any]] = {
        "frequency_penalty": 0,
        "presence_penalty": 0,
        "repetition_penalty": 1,
        "repeat_penalty": 1,
        "min_p": 0,
        "logit_bias": {},
        "best_of": 1,
        "cache_prompt": True,
    }

    model: str | None = None
    n: int = Field(default=1, ge=1, le=MAX_CHOICES)
    seed: int | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, ge=0, le=1)
    top_k: int | None = Field(default=None, ge=-1, le=2**31)
    min_tokens: Tokens | None = None
    max_tokens: Tokens | None = None
    ignore_eos: bool = False
    stop: Annotated[list[_Stop], FailFast(), Field(max_length=32), BeforeValidator(_as_list)] = []
    response_format: _ResponseFormat | None = None
    stream: bool = False
    stream_options: _StreamOptions = _StreamOptions()
    # Labels for a provider's own records, which change no reply.
    user: str | None = None
    safety_identifier: str | None = None
    prompt_cache_key: str | None = None

    @classmethod
    def read(cls, body: bytes) -> Self:
        try:
            return cls.model_validate(from_json(body, cache_strings=False))
        except ValidationError as error:
            raise _first_problem(error) from error
        except ValueError as error:
            message = f"The body is not JSON in UTF-8: {error}."
            raise ApiError(400, message, code="invalid_json") from error


def _one_user_last(turns: list[Turn]) -> list[Turn]:
    if [turn.role for turn in turns if turn.role in ("user", "assistant")][-1:] != ["user"]:
        raise _wrong("The conversation must end with a user's turn")
    if any(turn.picture_files and turn.role != "user" for turn in turns):
        raise _wrong("Only a user's turn can show a picture")
    return turns


class ChatRequest(Asked):
    neutral = Asked.neutral | {
        "tools": [],
        "functions": [],
        "tool_choice": "none",
        "function_call": "none",
        "modalities": ["text"],
        "store": False,
        "metadata": {},
        "verbosity": "medium",
        "echo": False,
    }

    messages: Annotated[
        list[Turn], FailFast(), Field(max_length=MAX_MESSAGES), AfterValidator(_one_user_last)
    ]
    max_tokens: Annotated[Tokens, Field(ge=1)] | None = None
    max_completion_tokens: Annotated[Tokens, Field(ge=1)] | None = None
    logprobs: bool = False
    top_logprobs: Alternatives = 0
    reasoning_effort: Literal["none", "medium"] | None = None
    chat_template_kwargs: _Switches = _Switches()
    thinking_token_budget: Annotated[Tokens, Field(ge=1)] | None = None
    # With no tools and one tier, these hold whatever their value.
    tool_choice: Literal["none", "auto"] = "none"
    parallel_tool_calls: bool = True
    service_tier: Literal["auto", "default"] = "auto"


def _as_prompts(given: object) -> list[str | tuple[int, ...]]:
    several = isinstance(given, list) and given and isinstance(given[0], str | list)
    return list(map(_as_prompt, given if several and isinstance(given, list) else [given]))


def _as_prompt(given: object) -> str | tuple[int, ...]:
    if not given:
        raise _wrong("A prompt can't be empty")
    if isinstance(given, str):
        return given
    if isinstance(given, list) and set(map(type, given)) == {int} and min(given) >= 0:
        return tuple(given)
    raise _wrong("Give a text, a list of token ids, or a list of either")


class TextRequest(Asked):
    neutral = Asked.neutral | {"suffix": ""}

    prompt: Annotated[list[str | tuple[int, ...]], BeforeValidator(_as_prompts)]
    logprobs: Alternatives | None = None
    echo: bool = False


def _first_problem(error: ValidationError) -> ApiError:
    problem = error.errors(include_input=False, include_url=False)[0]
    refused = problem["type"] == "unsupported"
    steps = (*problem["loc"], problem["ctx"]["name"]) if refused else problem["loc"]
    param = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in steps).removeprefix(".")
    if refused:
        return unsupported(param, problem["msg"])
    if not param:
        return ApiError(400, "The body must be a JSON object.", code="invalid_json")
    why = "Input should be an object" if problem["type"] == "model_type" else problem["msg"]
    return invalid(param, f"{why.rstrip('.')}.")
