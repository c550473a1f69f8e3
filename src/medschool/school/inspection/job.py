"""Look inside a model: once for a text, or on a page."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, overload

from pydantic import BaseModel, Field

from medschool.errors import InputError
from medschool.models.inside.opening import opened
from medschool.models.locate import Located, locate
from medschool.models.profile import Dtype, library_unused
from medschool.runs.options import validated
from medschool.runs.progress import Reporter
from medschool.school.inspection.asking import Asked, Text, split_words
from medschool.school.inspection.inspector import VIEWS, Inspector, View
from medschool.school.inspection.results import Inspection

if TYPE_CHECKING:
    from medschool.school.inspection.serving import Serving

Source = str | os.PathLike[str]
PORT = 8401


class _Options(BaseModel):
    view: list[View] = []
    system: Text | None = None
    port: Annotated[int, Field(ge=0, le=65_535, strict=True)] = PORT
    host: str = "127.0.0.1"
    url: str | None = None
    dtype: Dtype = "auto"
    device: str = "auto"
    seed: int = Field(0, ge=0)
    timeout: float = Field(60, gt=0, allow_inf_nan=False)


@overload
def inspect(model: Source, text: None = None, **options: Any) -> "Serving": ...
@overload
def inspect(model: Source, text: str, *, serve: Literal[True], **options: Any) -> "Serving": ...
@overload
def inspect(model: Source, text: str, **options: Any) -> Inspection: ...
def inspect(
    model: Source,
    text: str | None = None,
    *,
    against: Source | None = None,
    serve: bool = False,
    **options: Any,
) -> "Inspection | Serving":
    """With `text`, every view of it. Without, or with `serve`, start the page in the background.

    `against` is a second model, and `other` a second text. The other options are the command's:
    `view`, `temperature`, `top`, `pick`, `sample`, `chat`, `system`, `turns` (pairs of a role and
    its text), `layer`, `head`, `word`, `words`, `port`, `host`, `url`, `dtype`, `device`, `seed`
    and `timeout`.
    """
    if isinstance(options.get("view"), str):
        options["view"] = [options["view"]]
    if isinstance(options.get("words"), str):
        options["words"] = split_words(options["words"])
    settings = validated(_Options, options)
    rest = {name: value for name, value in options.items() if name not in _Options.model_fields}
    asked = validated(Asked, {"text": text or "", **rest})
    if asked.turns:  # as plain text, it would be read without them
        asked = asked.model_copy(update={"chat": True})
    serve = serve or text is None
    if not serve and "" in (asked.text, asked.other):
        raise InputError("The text is empty. Give some, or leave TEXT out to get the page.")

    with ExitStack() as held:
        if serve:  # before the models load, so that a port in use is refused at once
            from medschool.school.inspection.serving import Serving
            from medschool.web import listen

            listener, address = listen(settings.host, settings.port, settings.url)
            held.enter_context(listener)
        models = _located([model] if against is None else [model, against], settings.system)
        if any(located.library for located in models):
            Reporter(True).say(f"Note: {library_unused('inspect')}")
        opening = opened(
            models, device=settings.device, dtype=settings.dtype, timeout=settings.timeout
        )
        inspector = held.enter_context(Inspector(opening, settings.seed))
        if serve:
            return Serving(inspector, asked, (settings.view or VIEWS)[0], listener, address, held)
        return _once(inspector, asked, settings.view)


def _located(models: Sequence[Source], system: str | None) -> list[Located]:
    return [
        Located(spec if system is None else replace(spec, system=system), sampling, library)
        for spec, sampling, library in map(locate, models)
    ]


def _once(inspector: Inspector, asked: Asked, named: Sequence[str]) -> Inspection:
    wanted = [view for view in VIEWS if view in named or not named]
    two_sides = len(inspector.models) > 1 or asked.other is not None
    look = inspector.both if two_sides else inspector.one
    found = inspector.submit(lambda: look(asked, wanted)).result()
    for side, model in ((found, inspector.models[0]), (found.other, inspector.models[-1])):
        # What was asked for by name is owed: a view, or a chat from a model with no template.
        owed = named or (["next"] if asked.chat and model.is_local else [])
        reasons = (side.unavailable[view] for view in owed if side and view in side.unavailable)
        found.incomplete = found.incomplete or next(reasons, None)
    return found
