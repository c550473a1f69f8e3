"""`medschool.compare`: from run folders to a comparison and its pages."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from medschool.errors import InputError, MedschoolError, RefusedError, writing_to
from medschool.runs.folder import RUNS, write_whole
from medschool.school.compare.matching import match
from medschool.school.compare.pages import PAGES, write_pages
from medschool.school.compare.reading import ANSWERS, Run
from medschool.school.compare.results import Comparison
from medschool.school.compare.scores import RUN_LETTERS, score

Folder = str | os.PathLike[str]
# It marks a folder's pages as a comparison's, which may be replaced.
_MARKER = "comparison.json"


def compare(
    *runs: Folder | Sequence[Folder], baseline: bool = False, out: Folder | None = None
) -> Comparison:
    """Compare `exam`'s run folders on their common questions, and write the pages to `out`.

    Every run is compared with every earlier one, or with `baseline` with the first only. Check the
    result's `complete`: it is false if a run failed on a common question or has not asked it.

    Raises `InputError` for bad input, `RefusedError` if `out` holds something else or a run is of
    a newer format, and `MedschoolError` if the pages can't be written.
    """
    given = [
        _path(run) for item in runs for run in (item if isinstance(item, list | tuple) else [item])
    ]
    # `medschool-runs/*` also names the earlier comparisons.
    paths = [path for path in given if not _is_comparison(path)]
    opened = _open(paths, skipped=len(given) - len(paths))
    folder = _default_folder(paths, baseline) if out is None else _path(out)
    _check_free(folder)
    for run in opened:
        run.read()
    matching = match(opened)
    result = score(opened, matching, baseline, folder)
    if len(paths) < len(given):
        result.notes.append("Folders that hold a comparison and not a run were passed over.")
    try:
        with writing_to(folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        marker = {"job": "compare", "runs": [str(path.resolve()) for path in paths]}
        write_whole(folder / _MARKER, [json.dumps(marker, indent=2), "\n"])
        write_pages(result, opened, matching)
    except MedschoolError as error:
        error.result = result
        raise
    return result


def _path(folder: object) -> Path:
    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise InputError("Give each folder by its path. For what `exam` returned, use `.folder`.")
    return Path(os.path.expanduser(folder))  # noqa: PTH111 - Path's raises on an unknown user


def _open(paths: Sequence[Path], skipped: int) -> list[Run]:
    if len(paths) > len(RUN_LETTERS):
        raise InputError(f"Name at most {len(RUN_LETTERS)} runs, not {len(paths):,}.")
    runs = [Run(path) for path in paths]
    if len(runs) < 2:
        raise InputError(
            "Name at least two run folders that `medschool exam` wrote."
            + (" A comparison's own folder is not a run." if skipped else "")
        )
    for number, path in enumerate(paths):
        if same := next(filter(path.samefile, paths[:number]), None):
            raise InputError(f"{same} and {path} are the same folder. Name each run once.")
    return runs


def _default_folder(paths: Sequence[Path], baseline: bool) -> Path:
    """The same command replaces its own pages, and any other gets a folder of its own."""
    command = json.dumps([bool(baseline), *(str(path.resolve()) for path in paths)])
    return RUNS / f"compare-{len(paths)}-runs-{hashlib.sha256(command.encode()).hexdigest()[:8]}"


def _is_comparison(folder: Path) -> bool:
    with suppress(OSError, ValueError, KeyError, TypeError):
        marker = json.loads((folder / _MARKER).read_bytes())
        return marker["job"] == "compare" and not (folder / "run.json").exists()
    return False


def _check_free(folder: Path) -> None:
    if os.path.lexists(folder) and not os.path.isdir(folder):  # noqa: PTH112 - Path's may raise
        raise InputError(f"{folder} is a file. --out must name a folder.")
    if any(os.path.lexists(folder / name) for name in ("run.json", ANSWERS)):
        raise RefusedError(
            f"{folder} holds a run, whose pages would be lost. Choose another --out."
        )
    taken = [name for name in (*PAGES, _MARKER) if os.path.lexists(folder / name)]
    if taken and not _is_comparison(folder):
        raise RefusedError(
            f"{folder} has a {taken[0]} that no comparison wrote. Choose another --out."
        )
