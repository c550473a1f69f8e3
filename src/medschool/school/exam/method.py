"""The strategy that was asked for, with its defaults filled in."""

from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from medschool.errors import InputError
from medschool.models.embedder import DEFAULT_EMBEDDER
from medschool.reasoning.grounding import PASSAGES
from medschool.reasoning.own import OwnStrategy, own_strategy
from medschool.reasoning.retrieval import CLAIMS
from medschool.reasoning.wording import Wording, read_wording
from medschool.runs.options import flag
from medschool.school.exam.options import Options


@dataclass(frozen=True)
class _Recipe:
    temperature: float = 0.0
    options: dict[str, Any] = field(default_factory=dict)
    """Those that only some strategies take, with their defaults here."""
    wording: tuple[str, ...] = ()
    long_answers: bool = True


_ERRORS_WORDING = Path(__file__).with_name("proofreading") / "wording.toml"
_VOTE = {"early_stop": False}
_RECIPES = {
    "direct": _Recipe(),
    "cot": _Recipe(),
    "self-consistency": _Recipe(0.7, {"samples": 11, **_VOTE}, long_answers=False),
    "ensemble-refinement": _Recipe(
        0.7, {"samples": 11, "refinements": None, **_VOTE}, ("refinement",)
    ),
    "medprompt": _Recipe(
        0.5, {"samples": 5, "embedder": DEFAULT_EMBEDDER, **_VOTE}, long_answers=False
    ),
    "experts": _Recipe(wording=("experts",)),
    "retrieval": _Recipe(wording=("retrieval",)),
    "team": _Recipe(
        0.7,
        {
            "samples": 5,
            "members": [],
            "select": None,
            "routing": None,
            "embedder": DEFAULT_EMBEDDER,
        },
        ("team",),
        long_answers=False,
    ),
}
_OWN = _Recipe(options={"members": []}, wording=("refinement", "experts"))
_PARTICULAR = list(dict.fromkeys(name for r in _RECIPES.values() for name in r.options))
_REFINEMENTS_A_DRAFT = 3
_MEDPROMPT_SHOTS = 5
# Two calls name the specialists, seven analyse, one reports and one answers. Dissent adds more.
_EXPERTS_REPLIES = 11


@dataclass(frozen=True)
class Method:
    name: str
    shots: int
    temperature: float
    """Unless the user or a profile sets one."""
    values: dict[str, Any]
    """Those of `samples`, `refinements`, `early_stop` and `select` that this strategy takes."""
    embedder: str
    wording: Wording
    wording_used: tuple[str, ...]
    long_answers: bool
    own: OwnStrategy | None
    notes: tuple[str, ...]

    @property
    def samples(self) -> int:
        return int(self.values.get("samples", 1))

    @property
    def by_topic(self) -> bool:
        return self.values.get("select") == "topic"

    @property
    def has_fixed_prompt(self) -> bool:
        """A question's first prompt is known before the model has said anything."""
        return self.own is None and self.name not in ("medprompt", "experts")

    def replies(self, members: int, *, open_ended: bool) -> int:
        """How many a question usually takes."""
        if self.name == "experts":
            return _EXPERTS_REPLIES
        if self.name == "retrieval":  # with the draft and the answer
            return CLAIMS + PASSAGES + 2
        if self.name == "medprompt":  # with the chains, of which more are needed if some are wrong
            return self.samples + self.shots
        refinements = int(self.values.get("refinements", 0))
        return self.samples * members + (min(refinements, 1) if open_ended else refinements)


def choose_method(options: Options) -> Method:
    given, own = options.strategy, None
    if isinstance(given, str) and given in _RECIPES:
        name, recipe = given, _RECIPES[given]
    elif isinstance(given, str) and ":" not in given:
        close = get_close_matches(given.lower(), _RECIPES, 1)
        hint = f"Did you mean {close[0]}? " if close else ""
        raise InputError(f"--strategy: {hint}Choose {', '.join(_RECIPES)} or file.py:function.")
    else:
        own = own_strategy(given)
        name, recipe = own.name, _OWN
    if options.members and "members" not in recipe.options:
        raise InputError(f"{name} examines one model. For --member, add --strategy team.")
    values = {key: getattr(options, key) or default for key, default in recipe.options.items()}
    if "refinements" in values:
        values["refinements"] = values["refinements"] or _REFINEMENTS_A_DRAFT * values["samples"]
    if "select" in values:
        values["select"] = values["select"] or ("topic" if options.routing else "confidence")
        if values["select"] == "confidence" and values["samples"] == 1:
            raise InputError("A member's confidence is its vote share, so --samples must exceed 1.")
    unused = [flag(key) for key in _PARTICULAR if getattr(options, key) and key not in values]
    default_shots = _MEDPROMPT_SHOTS if name == "medprompt" else 0
    return Method(
        name=name,
        shots=default_shots if options.shots is None else options.shots,
        temperature=recipe.temperature,
        values={k: v for k, v in values.items() if k not in ("members", "routing", "embedder")},
        embedder=options.embedder or DEFAULT_EMBEDDER,
        wording=read_wording(
            options.wording.expanduser() if options.wording else None, _ERRORS_WORDING
        ),
        wording_used=("reasoning", *recipe.wording),
        long_answers=recipe.long_answers,
        own=own,
        notes=(f"{name} does not use {' or '.join(unused)}.",) if unused else (),
    )
