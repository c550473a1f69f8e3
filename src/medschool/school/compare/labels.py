"""What tells runs apart, in words that may be sent on: no paths, addresses or prompts."""

import json
import re
from collections.abc import Collection, Sequence
from typing import Any

from medschool.report.text import printable
from medschool.school.exam.stored import Run

NONE = "–"
_LONGEST = 60
_ALWAYS_IN_LABEL = ("model", "strategy", "shots")
# Other text may be a path, an address or a prompt, so it is numbered and not shown.
_WORDS = ("dtype", "prompt", "thinking", "select", "seen questions")
_NOT_OF_THE_METHOD = ("limit", "sample")
_PRIVATE = "variant "
_SYSTEM, _WEIGHTS = "system prompt", "weights or server"
_ADDED = (_SYSTEM, "library")


def differing_settings(
    runs: Sequence[Run], datasets: Sequence[Collection[str]]
) -> dict[str, list[str]]:
    """Each setting that differs, with each run's value. `datasets` are each run's that count."""
    settings = [_settings(run, names) for run, names in zip(runs, datasets, strict=True)]
    shown = {
        name: _shown(name, [values.get(name) for values in settings])
        for name in dict.fromkeys(name for values in settings for name in values)
    }
    # These follow from another setting, unless two runs agree on that one and not on these.
    for name, cause in ((_WEIGHTS, "model"), ("exemplars", "shots")):
        if len(set(zip(shown[name], shown[cause], strict=True))) == len(set(shown[cause])):
            del shown[name]
    return {name: values for name, values in shown.items() if len(set(values)) > 1}


def labels(runs: Sequence[Run], differing: dict[str, list[str]]) -> list[str]:
    """Model, strategy and shots where they differ, then whatever else it takes to break a tie."""
    parts: list[tuple[str, ...]] = [() for _ in runs]
    for name, values in differing.items():
        private = name not in _ADDED and any(value.startswith(_PRIVATE) for value in values)
        if private or name in _NOT_OF_THE_METHOD:
            continue
        parts = [
            (*own, _phrase(name, value, values))
            if name in _ALWAYS_IN_LABEL
            or any(own == p and value != v for p, v in zip(parts, values, strict=True))
            else own
            for own, value in zip(parts, values, strict=True)
        ]
    parts = [
        own if parts.count(own) == 1 else (*own, _name(run.folder.path.resolve().name))
        for run, own in zip(runs, parts, strict=True)
    ]
    # Such as first/model examined into first/exam, and second/model into second/exam.
    weights = differing.get(_WEIGHTS)
    return [
        ", ".join((*own, f"weights {weights[n]}") if weights and parts.count(own) > 1 else own)
        for n, own in enumerate(parts)
    ]


def model_name(run: Run) -> str:
    identity = run.settings.get("model")
    served = identity.get("model") if isinstance(identity, dict) else None
    name = str(run.folder.record.get("model") or served or "unknown model")
    profile = re.fullmatch(r"([^/\\(]+) \((.+)\)", name)
    name = profile[2] if profile else name
    name = _name(str(served or "a server") if "://" in name else name)
    return f"{_name(profile[1])} ({name})" if profile else name


def _settings(run: Run, datasets: Collection[str]) -> dict[str, Any]:
    rest = dict(run.settings)
    del rest["data"]
    method = rest.pop("method", None)
    data = [run.selection.data[name] for name in datasets]
    first = {
        "model": model_name(run),
        "strategy": rest.pop("strategy", None),
        "shots": rest.pop("shots", None),
        _WEIGHTS: rest.pop("model", None),
        _SYSTEM: rest.pop("system", None),
        "seen questions": "included" if rest.pop("include_seen", False) else "excluded",
        "exemplars": sorted({str(d.exemplars) for d in data if d.exemplars}) or None,
        "templates": sorted({json.dumps(d.templates, sort_keys=True) for d in data}),
    }
    others = {**(method if isinstance(method, dict) else {}), **rest}
    return first | {_name(key): value for key, value in others.items() if key not in first}


def _shown(name: str, values: Sequence[Any]) -> list[str]:
    hidden: dict[str, int] = {}

    def show(value: Any) -> str:
        if value is None:
            return NONE
        if isinstance(value, bool):
            return "on" if value else "off"
        if isinstance(value, int | float):
            return str(value).removesuffix(".0")
        if isinstance(value, str) and name in _ALWAYS_IN_LABEL:
            return value if name == "model" else _name(value)
        if isinstance(value, str) and name in _WORDS and re.fullmatch(r"[\w-]{1,24}", value):
            return value
        return f"{_PRIVATE}{hidden.setdefault(json.dumps(value, sort_keys=True), len(hidden) + 1)}"

    return [show(value) for value in values]


def _phrase(name: str, value: str, values: Sequence[str]) -> str:
    name = name.replace("_", " ")
    if name in ("model", "strategy"):
        return value
    if value == NONE:
        return f"no {name}"
    if name in _ADDED:
        several = len(set(values) - {NONE}) > 1
        return f"{name} {value.removeprefix(_PRIVATE)}" if several else f"with a {name}"
    if name in ("shots", "samples", "shuffles"):
        return f"{value} {name.removesuffix('s') if value == '1' else name}"
    return f"{name} {value}"


def _name(path: str) -> str:
    """The last part of what may be a path: servers name models so, and users their strategies."""
    name = printable(re.split(r"[/\\]", path.rstrip("/\\"))[-1])
    return name if len(name) <= _LONGEST else f"{name[: _LONGEST - 21]}…{name[-20:]}"
