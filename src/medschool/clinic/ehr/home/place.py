"""Where a database's home is. Never beside it: its folder may be read-only, or on a server."""

import os
import re
from pathlib import Path

from medschool.data.sources import Source
from medschool.runs.folder import hashed
from medschool.runs.options import folder_path

VARIABLE = "MEDSCHOOL_HOME"
_LONGEST_NAME = 40


def name_of(identity: str) -> str:
    """A file's name, or that of a database on a server."""
    path = identity.partition("?")[0] if "://" in identity else identity
    return re.split(r"[/\\]", path.rstrip("/"))[-1]


def home_of(identity: str, chosen: Source | None = None) -> Path:
    if chosen is not None:
        return folder_path(chosen).absolute()
    usual = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "medschool")
    name = re.sub(r"[^A-Za-z0-9_.]+", "-", name_of(identity))[:_LONGEST_NAME].strip(".-")
    root = folder_path(os.environ.get(VARIABLE) or usual).absolute()
    return root / "ehr" / f"{name or 'database'}-{hashed(identity)[:12]}"
