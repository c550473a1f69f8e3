"""Where work that can be done again is kept between runs."""

import os
from pathlib import Path


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "medschool")
    return Path(os.environ.get("MEDSCHOOL_CACHE") or usual).expanduser().resolve()
