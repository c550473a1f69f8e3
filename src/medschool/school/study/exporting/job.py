"""`medschool.study.export`: a study as tables, preference pairs and reference answers."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from medschool.errors import InputError, writing_to
from medschool.report.sheets import MAX_CELL, write_sheet
from medschool.runs.folder import write_whole
from medschool.runs.options import folder_path
from medschool.runs.outputs import Outputs
from medschool.school.study.exporting.preferences import (
    Preferences,
    deciding_axes,
    pair_rows,
    preferences,
)
from medschool.school.study.exporting.tables import Tables
from medschool.school.study.judging.stored import read_judges
from medschool.school.study.records import Contents
from medschool.school.study.storage import Folder, Study

RATINGS, PAIRS, REFERENCES = "ratings.csv", "pairs.jsonl", "references.jsonl"


@dataclass(frozen=True, repr=False)
class Export:
    folder: Path
    ratings: int
    """People's current ones. Each has a row for every axis."""
    pairs: int
    pairs_left_out: Mapping[str, int]
    """By the reason."""
    files: Mapping[str, int]
    """The rows of each file that was written."""
    notes: tuple[str, ...]
    incomplete = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "folder": str(self.folder),
            "ratings": self.ratings,
            "pairs": self.pairs,
            "pairs_left_out": dict(self.pairs_left_out),
            "files": {
                name: {"path": str(self.folder / name), "rows": rows}
                for name, rows in self.files.items()
            },
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        return f"<Export of {self.ratings:,} ratings and {self.pairs:,} pairs in {self.folder}>"


def export(study: Folder, *, out: Folder | None = None, axes: Sequence[str] = ()) -> Export:
    """Write a study's ratings as CSV, and its preferences as pairs for `tune dpo`.

    The files go to `out`, by default the study's folder `export`, and replace this study's earlier
    ones there. `axes` decide which answer of a pair is preferred; by default all do.

    Raises `InputError` for bad input, and `RefusedError` if `out` holds other files of those names.
    """
    named = [axes] if isinstance(axes, str) else axes or ()
    if not isinstance(named, list | tuple):
        raise InputError("Give `axes` as a list of their ids.")
    with Study(study) as opened:
        folder = opened.folder / "export" if out is None else folder_path(out)
        contents, history = opened.with_history()
        judges = read_judges(opened)
    found = preferences(contents, deciding_axes(contents, named))
    current = {(r.rater, r.item, r.revision) for r in contents.responses}
    tables = Tables(contents)
    sheets = {
        RATINGS: tables.ratings(contents.ratings),
        "responses.csv": tables.responses(history),
        "corrected.csv": tables.ratings(
            r for r in history if (r.rater, r.item, r.revision) not in current
        ),
        "model-ratings.csv": tables.model_ratings(judges),
        "questions.csv": tables.questions(),
        "answers.csv": tables.answers(),
        "axes.csv": tables.axes(),
        "criteria.csv": tables.criteria(),
    }
    lines = {PAIRS: pair_rows(contents.design, found.pairs), REFERENCES: _references(contents)}
    outputs = Outputs("export", [*sheets, *lines])
    owner = {"job": "study export", "study": contents.design.id}
    outputs.check_free(folder, owner)
    outputs.mark(folder, owner)

    files, notes = {}, list(_notes(contents, found))
    for name, (header, rows) in sheets.items():
        if (rows := _unless_empty(rows)) or name == RATINGS:
            files[name], cut = write_sheet(folder / name, header, rows)
            if cut:
                notes.append(
                    f"{name}: {cut:,} of its cells were longer than the {MAX_CELL:,} characters "
                    "that a spreadsheet holds. Each is cut, and says so."
                )
    for name, records in lines.items():
        if texts := [json.dumps(record, ensure_ascii=False) + "\n" for record in records]:
            write_whole(folder / name, texts)
            files[name] = len(texts)
    with writing_to(folder):
        for name in set(outputs.names) - set(files):  # it would show an earlier state
            (folder / name).unlink(missing_ok=True)
    return Export(
        folder, len(contents.ratings), len(found.pairs), found.left_out, files, tuple(notes)
    )


def _unless_empty(rows: Iterable[Any]) -> Iterable[Any]:
    rest = iter(rows)
    return () if (first := next(rest, None)) is None else chain([first], rest)


def _references(contents: Contents) -> Iterator[dict[str, Any]]:
    """What clinicians wrote, as a file of answers that `study create` and `tune` take."""
    written = [rating for rating in contents.responses if rating.response.written]
    cases = [contents.cases[rating.item.case] for rating in written]
    with_context = any(case.context for case in cases)
    with_turns = any(len(case.turns) > 1 for case in cases)
    for rating, case in zip(written, cases, strict=True):
        if case.turns and not rating.response.skipped:  # what comes with a skip is unfinished
            yield {
                **({"messages": [t._asdict() for t in case.turns[:-1]]} if with_turns else {}),
                **({"context": case.context} if with_context else {}),
                "question": case.turns[-1].content,
                "answer": rating.response.written,
                "author": contents.raters[rating.rater],
            }


def _notes(contents: Contents, found: Preferences) -> Iterator[str]:
    per_item, counts = contents.design.per_item, Counter(r.item for r in contents.ratings)
    if short := sum(counts[item] < per_item for item in contents.planned):
        yield f"{short:,} of {len(contents.planned):,} items have fewer ratings than planned."
    if found.left_out:
        reasons = "; ".join(f"{n:,} {reason}" for reason, n in found.left_out.most_common())
        yield f"Pairs left out: {reasons}."
    if cut := sum(pair.case.answers[pair.chosen].cut_off for pair in found.pairs):
        yield (
            f"In {cut:,} of the pairs the preferred answer stops at the token limit, so tuning on "
            "them teaches a model to stop short. Use a higher --max-tokens in `exam`."
        )
