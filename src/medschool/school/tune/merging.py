"""`tune merge`: LoRA adapters and their base as one ordinary model folder, as vLLM wants it."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, get_args

from medschool.data.sources import Source
from medschool.errors import InputError, RefusedError, writing_to
from medschool.models.locate import Files, ModelSpec, locate
from medschool.models.profile import Dtype
from medschool.models.tuned import FILE
from medschool.runs.folder import write_whole
from medschool.runs.progress import Reporter

_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)


@dataclass(frozen=True)
class MergedAdapter:
    name: str
    revision: str
    weight: float


@dataclass(frozen=True)
class MergeResult:
    model: str
    base: str
    """The Hub id or folder name of the weights underneath."""
    base_revision: str
    adapters: list[MergedAdapter]
    dtype: str
    seen: int
    """How many questions the folder remembers being tuned on."""
    notes: list[str]
    folder: Path

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return asdict(self) | {"folder": str(self.folder)}


def merge(model: Source, *, out: Source, dtype: str = "auto", progress: bool = True) -> MergeResult:
    """Add the adapters of `model` (a LoRA folder or a profile) into its base, and save it to `out`.

    `auto` is the profile's dtype, or else that of the base's files. Raises `InputError` for bad
    input, and `RefusedError` if `out` is not empty.
    """
    if dtype not in get_args(Dtype):
        raise InputError(f"--dtype is one of {', '.join(get_args(Dtype))}.")
    folder = Path(out).expanduser()
    _check_free(folder)
    spec, sampling, library = locate(model)
    if not isinstance(spec, ModelSpec) or not spec.adapters:
        raise InputError(
            f"{spec.name} has no adapter to merge. Give a LoRA folder, or a profile with adapters."
        )

    # These import torch, which bad input need not wait for.
    from medschool.models.language import Language
    from medschool.models.merged import (
        check_mergeable,
        load_merged,
        save_model,
        staging,
        stored_dtype,
    )
    from medschool.models.weights import loading

    check_mergeable(spec)
    dtype = next(name for name in (dtype, spec.dtype, stored_dtype(spec)) if name != "auto")
    result = MergeResult(
        model=spec.name,
        base=_name(spec.base),
        base_revision=spec.base.revision,
        adapters=[MergedAdapter(_name(f), f.revision, weight) for f, weight in spec.adapters],
        dtype=dtype,
        seen=len(spec.tuned.seen),
        notes=list(_notes(spec, sampling, library, dtype)),
        folder=folder,
    )
    reporter = Reporter(progress)
    reporter.say(f"Merging {spec.name} (cpu, {dtype})")
    target = folder.resolve()
    with writing_to(folder):
        target.parent.mkdir(parents=True, exist_ok=True)
        staged = Path(tempfile.mkdtemp(prefix=".merging-", dir=target.parent))
    try:
        with loading(spec):
            tokenizer = Language(spec, chat=False).tokenizer
        merged = load_merged(spec, "cpu", dtype)
        with staging(staged) as files:
            save_model(merged, tokenizer, files)
        replace(spec.tuned, instruction=spec.system_prompt).save(staged)
        write_whole(staged / "README.md", _card(result, spec))
        _check_free(folder)
        with writing_to(folder):
            staged.rename(target)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    for note in result.notes:
        reporter.say(f"Note: {note}")
    return result


def _check_free(folder: Path) -> None:
    with writing_to(folder):
        if os.path.lexists(folder) and not folder.is_dir():
            raise InputError(f"{folder} is a file. --out must name a folder.")
        if folder.is_dir() and any(folder.iterdir()):
            raise RefusedError(f"{folder} is not empty. Choose another --out.")


def _name(files: Files) -> str:
    """Never a whole path. The Hub's cache has `models--owner--name/snapshots/commit`."""
    if files.is_local:
        return files.folder.resolve().name
    return files.folder.parents[1].name.removeprefix("models--").replace("--", "/")


def _notes(
    spec: ModelSpec, sampling: dict[str, Any], library: Path | None, dtype: str
) -> Iterator[str]:
    if spec.system:
        yield "The profile's system prompt is now part of the model's instruction."
    if spec.system_prompt or spec.tuned.exemplars:
        yield (
            f"The instruction and any exemplars are in {FILE}, which only medschool reads. "
            "With vLLM or transformers, send them with each request."
        )
    kept = ("thinking", "off") if spec.tuned.thinks is False else None
    if lost := [setting[0] for setting in sampling.items() if setting != kept]:
        yield f"The profile's sampling settings are not kept: {', '.join(lost)}."
    if library:
        yield "The profile's library is not kept. Name it in a profile of the merged model."
    if dtype != "float32":
        yield f"{dtype} rounds away an adapter's smallest changes. --dtype float32 keeps them."


def _card(result: MergeResult, spec: ModelSpec) -> Iterator[str]:
    yield "---\nlibrary_name: transformers\n"
    if not spec.base.is_local:
        yield f"base_model: {json.dumps(result.base)}\n"
    yield f"---\n\n# {result.folder.resolve().name}\n\n"
    yield (
        f"`{result.base}` at revision `{result.base_revision}`, with these LoRA adapters added "
        f"into its weights, in {result.dtype}. The base model's licence applies.\n\n"
        "| Adapter | Weight | Revision |\n| --- | --- | --- |\n"
    )
    for adapter in result.adapters:
        yield f"| `{adapter.name}` | {adapter.weight:g} | `{adapter.revision}` |\n"
    yield f"\n`{FILE}` has {result.seen:,} fingerprints of questions that it was tuned on.\n"
    yield from (f"\n{note}\n" for note in result.notes)
    for files in dict.fromkeys(files for files, _ in spec.adapters):
        if (path := files.folder / "README.md").is_file():
            card = _FRONT_MATTER.sub("", path.read_text("utf-8", errors="replace")).strip()
            yield f"\n## The card of `{_name(files)}`, before merging\n\n"
            yield from (f"> {line}".rstrip() + "\n" for line in card.splitlines())
    yield "\nMade with medschool, a research tool and not a medical device.\n"
