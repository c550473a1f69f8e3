"""What a tuned folder remembers beside its weights."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from medschool.errors import InputError, RefusedError
from medschool.runs.folder import write_whole

FORMAT_VERSION = 1
FILE = "medschool_config.json"


@dataclass(frozen=True)
class Tuned:
    instruction: str = ""
    """It opens the system prompt, whatever else that holds."""
    exemplars: tuple[tuple[str, str], ...] = ()
    """Questions with their answers, shown after the system prompt."""
    chat: bool | None = None
    """Whether it was tuned in its chat template. None after training on raw text alone."""
    thinks: bool | None = None
    """Whether a reasoning model was tuned on answers with thoughts. None for other models."""
    seen: frozenset[str] = frozenset()
    """Fingerprints of the questions that it, or a model that it came from, was tuned on."""

    def save(self, folder: Path) -> None:
        record = {"format_version": FORMAT_VERSION, **vars(self), "seen": sorted(self.seen)}
        write_whole(folder / FILE, [json.dumps(record, ensure_ascii=False), "\n"])


def read_tuned(folder: Path) -> Tuned:
    """A damaged file is an error: without it, a model would be scored on what it was taught."""
    path = folder / FILE
    if not path.exists() and not path.is_symlink():
        return Tuned()
    try:
        content = path.read_bytes()
        record = json.loads(content)
        if record["format_version"] > FORMAT_VERSION:
            raise RefusedError(f"A newer medschool wrote {path}. Upgrade to use this model.")
        if "seen" not in record:
            raise KeyError("seen")
        return TypeAdapter(Tuned).validate_json(content, strict=True)
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        # The cause may quote the file's exemplars.
        raise InputError(
            f"{path} is damaged or can't be read. It holds the model's instruction and what it was "
            "tuned on. Copy or download it again."
        ) from None


def combined(parts: Sequence[Tuned]) -> Tuned:
    """Of a base and then its adapters. A later part may repeat what the earlier ones hold."""
    instructions: list[str] = []
    for text in filter(None, (part.instruction for part in parts)):
        if not any(_holds(earlier, text) for earlier in instructions):
            instructions = [*(other for other in instructions if not _holds(text, other)), text]
    return Tuned(
        instruction="\n\n".join(instructions),
        exemplars=tuple(dict.fromkeys(pair for part in parts for pair in part.exemplars)),
        chat=next((part.chat for part in reversed(parts) if part.chat is not None), None),
        thinks=next((part.thinks for part in reversed(parts) if part.thinks is not None), None),
        seen=frozenset().union(*(part.seen for part in parts)),
    )


def _holds(text: str, paragraphs: str) -> bool:
    return f"\n\n{paragraphs}\n\n" in f"\n\n{text}\n\n"
