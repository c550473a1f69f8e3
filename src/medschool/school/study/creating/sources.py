"""SOURCE as users give it (`PATH`, `NAME=PATH` or `PATH#PART`) to what each source offers."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from medschool.data.sources import ADVERSARIAL, existing_path, load_datasets
from medschool.errors import InputError
from medschool.report.text import printable
from medschool.runs.options import flattened, folder_path
from medschool.school.study.creating.from_runs import read_run
from medschool.school.study.creating.from_studies import read_written
from medschool.school.study.creating.from_tables import read_answers
from medschool.school.study.creating.offers import MAX_SOURCES, Entry, Offer, asked
from medschool.school.study.creating.writers import credit
from medschool.school.study.records import Source
from medschool.school.study.storage import FILE, Folder, is_study
from medschool.store.people import MAX_NAME

Given = Folder | Sequence[Folder] | Mapping[str, Folder]


class Named(NamedTuple):
    name: str | None
    path: str
    part: str | None


def parse_sources(given: Sequence[Given]) -> list[Named]:
    named = []
    for item in given:
        if isinstance(item, Mapping):
            named += [_parted(str(name), str(folder_path(path))) for name, path in item.items()]
        else:
            named += [_parsed(os.fspath(path)) for path in flattened([item])]
    if not 0 < len(named) <= MAX_SOURCES:
        raise InputError(f"Name 1 to {MAX_SOURCES} sources: run folders or files of answers.")
    return named


def read_sources(named: Sequence[Named], raters: Sequence[str]) -> list[Offer]:
    offers, seen = [], set()
    for source in named:
        path = _existing(source.path)
        if (identity := (path.resolve(), source.part)) in seen:
            raise InputError(f"{path} is given twice. Name each source once.")
        seen.add(identity)
        found = _read(path, source.part, raters)
        for offer in found:
            if source.name is not None:
                own = f" {offer.source.name}" if len(found) > 1 else ""
                offer.source = replace(offer.source, name=source.name + own)
                if offer.table and not own:
                    credit(offer, [source.name], raters)
        offers += found
    if len(offers) > MAX_SOURCES:
        raise InputError(
            f"There are {len(offers):,} sources, and a study may have {MAX_SOURCES}. "
            "Pick a file's sources one by one, as FILE#NAME."
        )
    _name_apart(offers)
    return offers


def read_questions(named: Sequence[Named]) -> Offer:
    """For people to answer: the questions of any DATA that `exam` takes, or of its runs."""
    offer = Offer(Source("questions"), [])
    for source in named:
        if _exists(f"{source.path}/run.json"):
            entries = read_run(folder_path(source.path)).entries
            offer.entries += [replace(entry, answer=None) for entry in entries]
            continue
        for dataset in load_datasets([source.path]):
            if not dataset.open_ended:
                raise InputError(
                    f"{dataset.source} is multiple-choice. Give questions without options."
                )
            offer.entries += [
                Entry(dataset.name, q.place, q.id, asked(q), q.context) for q in dataset.questions
            ]
            offer.advice += dataset.notes if dataset.source != ADVERSARIAL else ()
    offer.entries = [replace(entry, state="answered") for entry in offer.entries]
    return offer


def _parsed(text: str) -> Named:
    """A path that exists is taken whole, as a folder may be called `lr=0.1`."""
    name, equals, path = text.partition("=")
    whole = _parted(None, text)
    return _parted(name, path) if equals and not _exists(whole.path) and "/" not in name else whole


def _parted(name: str | None, text: str) -> Named:
    path, _, part = text.rpartition("#")
    parted = part and not _exists(text) and _exists(path)
    return Named(name, path, part) if parted else Named(name, text, None)


def _exists(path: str) -> bool:
    return os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111 - Path's may raise


def _existing(path: str) -> Path:
    if _exists(path) or path == ADVERSARIAL:
        return existing_path(path)
    raise InputError(
        f"There is no file or folder named {path}. A source is a run folder that `medschool exam` "
        "wrote, a file of answers, or a study in which people wrote answers."
    )


def _read(path: Path, part: str | None, raters: Sequence[str]) -> list[Offer]:
    if path.name == "answers.jsonl" and (path.parent / "run.json").exists():
        path = path.parent
    if not path.is_dir() and path.name != FILE:
        return read_answers(path, part, raters)
    if part:
        raise InputError(f"#{part} picks from a file of answers, but {path} is none. Remove it.")
    return [read_written(path) if path.name == FILE or is_study(path) else read_run(path)]


def _name_apart(offers: Sequence[Offer]) -> None:
    """Such as first/exam and second/exam."""
    counts = Counter(offer.source.name.casefold() for offer in offers)
    taken = set()
    for offer in offers:
        name, origin = offer.source.name, Path(offer.source.origin).resolve()
        if counts[name.casefold()] > 1 and name in (origin.name, origin.stem):
            name = f"{origin.parent.name}/{origin.name}"
        name = printable(" ".join(name.split()))
        if not 0 < len(name) <= MAX_NAME or name.casefold() in taken:
            raise InputError(
                f"{offer.source.origin} needs a name of its own, of at most {MAX_NAME} "
                f"characters. Give it as NAME={offer.source.origin}."
            )
        taken.add(name.casefold())
        offer.source = replace(offer.source, name=name, origin=printable(offer.source.origin))
