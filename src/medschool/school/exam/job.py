"""`medschool.exam`: from a user's arguments to a run folder and its result."""

import hashlib
import json
import os
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from medschool.data.sources import Source
from medschool.errors import InputError, Interrupted, MedschoolError, RefusedError
from medschool.models.locate import ModelSpec, locate
from medschool.runs.folder import RunFolder
from medschool.runs.progress import Reporter
from medschool.school.exam.options import Options
from medschool.school.exam.plan import Part, plan_exam
from medschool.school.exam.results import (
    ExamResult,
)
from medschool.school.exam.rows import latest_rows
from medschool.school.exam.sitting import Sitting

RUNS = Path("medschool-runs")


def exam(
    model: Source,
    *data: Source | Sequence[Source],
    strategy: str = "direct",
    shots: int = 0,
    exemplars: Source | None = None,
    prompt: str = "default",
    template: Source | None = None,
    system: str | None = None,
    chat: bool | None = None,
    shuffles: int = 0,
    limit: int | None = None,
    sample: int | None = None,
    keys: str | None = None,
    out: Source | None = None,
    dtype: str = "auto",
    device: str = "auto",
    seed: int = 0,
    memory: float | None = None,
    progress: bool = True,
) -> ExamResult:
    """Examine `model` (a Hub id, folder or profile) on `data` (benchmark names, files or folders).

    The keywords are the options of `medschool exam`, which docs/exam.md describes. The same call
    resumes a run that stopped. Check the result's `complete`: it is false if any question was too
    long or failed.

    Raises `InputError` for bad input, `RefusedError` if `out` holds another run or is in use, and
    `MedschoolError` for any other failure.
    """
    options = Options.checked(locals())
    started = time.perf_counter()
    reporter = Reporter(progress)
    parts = plan_exam(_flattened(data), options)
    for note in (note for part in parts for note in part.notes):
        reporter.say(f"Note: {note}")
    spec = locate(model)
    spec = spec if options.system is None else replace(spec, system=options.system)

    from medschool.models import hardware  # imports torch, which bad input need not wait for

    device = hardware.choose_device(options.device)
    dtype = hardware.choose_dtype(spec.dtype if options.dtype == "auto" else options.dtype, device)
    settings = _settings(spec, parts, options, dtype)
    path = options.out.expanduser() if options.out else _default_folder(spec, parts, settings)
    with RunFolder(path, "exam", settings) as folder:
        sitting = Sitting(spec, parts, options, folder, latest_rows(folder.rows), reporter)
        try:
            sitting.ask_missing(device, started)
        except KeyboardInterrupt:
            raise Interrupted(sitting.finish()) from None
        except RefusedError:
            raise
        except MedschoolError as error:
            error.result = sitting.result() if sitting.rows else None
            raise
        return sitting.finish()


def _flattened(data: Sequence[Source | Sequence[Source]]) -> list[Source]:
    sources: list[Any] = [
        s for item in data for s in (item if isinstance(item, list | tuple) else [item])
    ]
    if not all(isinstance(source, str | os.PathLike) for source in sources):
        raise InputError(
            "Give data as names or paths. Save a table in memory as CSV or JSONL first."
        )
    return sources


def _settings(spec: ModelSpec, parts: list[Part], options: Options, dtype: str) -> dict[str, Any]:
    if options.chat and not spec.has_chat_template:
        raise InputError(f"{spec.name} has no chat template. Leave --chat out.")
    chat_by_default = spec.has_chat_template and options.prompt != "lm-eval"
    return {
        "model": spec.identity,
        "dtype": dtype,
        "chat": chat_by_default if options.chat is None else options.chat,
        "system": spec.system or None,
        "prompt": "template" if options.template else options.prompt,
        **options.model_dump(include={"strategy", "shots", "shuffles", "limit", "sample", "seed"}),
        "data": {part.dataset.name: part.settings for part in parts},
    }


def _default_folder(spec: ModelSpec, parts: list[Part], settings: dict[str, Any]) -> Path:
    """The same command finds its run again, and any other gets a folder of its own."""
    unique = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8]
    data = parts[0].dataset.name if len(parts) == 1 else f"{len(parts)}-datasets"
    return RUNS / re.sub(r"[^\w.]+", "-", f"{spec.name.split('/')[-1][:40]} {data[:30]} {unique}")
