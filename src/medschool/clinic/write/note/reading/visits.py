"""From FILE… to visits. All that can be wrong with a file is found before any model runs."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from medschool.clinic.write.note.reading.captions import is_captions, read_captions
from medschool.clinic.write.note.reading.labelled import labelled_turns
from medschool.clinic.write.note.reading.tables import find_header, read_visits
from medschool.clinic.write.note.reading.textgrids import is_textgrid, read_textgrid
from medschool.clinic.write.note.transcript import Transcript
from medschool.data import cells
from medschool.data.json_rows import looks_like_json
from medschool.data.tables import read_text
from medschool.errors import InputError
from medschool.models.audio import Stretch, is_audio, read_audio, speech_in
from medschool.reasoning.checking.checker import LONGEST_SOURCE

_TABLES = {".csv", ".tsv", ".xlsx", ".xls", ".json", ".jsonl", ".parquet"}
_SIDE = re.compile(r"(.+)[_ .-](doctor|patient)", re.IGNORECASE)
_OTHER_SIDE = {"doctor": "patient", "patient": "doctor"}


class Track(NamedTuple):
    path: Path
    speech: list[Stretch]
    speaker: str = ""


@dataclass(frozen=True)
class Recording:
    """A visit that is still to be transcribed."""

    id: str
    tracks: list[Track]
    notes: tuple[str, ...] = ()


Visit = Transcript | Recording


def read_files(paths: Sequence[Path]) -> list[Visit]:
    """NAME_doctor and NAME_patient, as TextGrids or recordings, are two sides of one visit."""
    if not paths:
        raise InputError("Give a transcript or a recording.")
    groups: dict[tuple[Path, bool], list[Path]] = defaultdict(list)
    for path in dict.fromkeys(paths):
        side = _SIDE.fullmatch(path.stem)
        if side and (path.suffix.lower() == ".textgrid" or is_audio(path)):
            groups[path.with_stem(side[1]).absolute(), True].append(path)
        else:
            groups[path, False].append(path)
    visits: list[tuple[Path, Visit]] = []
    for (named, is_pair), group in groups.items():
        found = [_sides(named.stem, group)] if is_pair else list(_file(group[0]))
        for visit in found or [Transcript("", ())]:
            if isinstance(visit, Transcript):
                _refuse_unfit(visit, group[0])
            visits.append((Path(os.path.abspath(named)), visit))  # noqa: PTH100 - drops ".."
    return list(_told_apart(visits))


def _told_apart(visits: Sequence[tuple[Path, Visit]]) -> Iterator[Visit]:
    """Recorders give each visit a folder, and every file one name."""
    files: dict[str, set[Path]] = defaultdict(set)
    for path, visit in visits:
        files[visit.id].add(path)
    above = {id: os.path.commonpath(paths) for id, paths in files.items() if len(paths) > 1}
    for path, visit in visits:
        if visit.id in above:
            place = "-".join(path.relative_to(above[visit.id]).parts)
            visit = replace(visit, id=place if visit.id == path.stem else f"{place} {visit.id}")
        yield visit


def _file(path: Path) -> Iterator[Visit]:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the files in it, as in {path / '*'}.")
    if is_audio(path):
        yield Recording(path.stem, [_track(path)])
    elif _TABLES & {suffix.lower() for suffix in path.suffixes[-2:]}:
        yield from read_visits(path)
    else:
        text = _text(path)
        if is_captions(text):
            yield read_captions(path, text)
        elif is_textgrid(text):
            yield read_textgrid(path, text)
        elif _is_table(text):
            yield from read_visits(path)
        else:
            yield Transcript(path.stem, tuple(labelled_turns(text)))


def _text(path: Path) -> str:
    text = read_text(path)
    # Times and tags take several times the room of the words.
    if len(text) > 20 * LONGEST_SOURCE:
        raise InputError(f"{path} is too long for one visit. Split it.")
    if text.startswith(("{\\rtf", "%PDF")):
        raise InputError(f"{path} is not plain text. Save it as plain text in UTF-8.")
    return cells.tidy(text)


def _is_table(text: str) -> bool:
    """Read as one transcript, it would mix many patients in one note."""
    header = re.split("[,;\t]", text.partition("\n")[0])
    is_header = len(header) > 1 and all(len(name.split()) <= 3 for name in header)
    return looks_like_json(text) or (is_header and bool(find_header([header])))


def _track(path: Path, speaker: str = "") -> Track:
    if not (speech := speech_in(read_audio(path))):
        raise InputError(
            f"{path} has no speech, only silence or noise. Check the microphone and the file."
        )
    return Track(path, speech, speaker)


def _sides(name: str, paths: Sequence[Path]) -> Visit:
    roles = {path: path.stem[len(name) + 1 :].lower() for path in paths}
    if len(paths) == 1:
        return _one_side(name, paths[0], _OTHER_SIDE[roles[paths[0]]])
    if is_audio(paths[0]):
        return Recording(name, [_track(path, roles[path].capitalize()) for path in paths])
    turns = []
    for path in paths:
        side = read_textgrid(path, _text(path))
        _refuse_unfit(side, path)
        turns += [turn._replace(speaker=roles[path].capitalize()) for turn in side.turns]
    return Transcript(name, tuple(sorted(turns, key=lambda turn: turn.seconds or ())))


def _one_side(name: str, path: Path, missing: str) -> Visit:
    """A file of that name may well hold the whole visit, unless the other side lies beside it."""
    (visit,) = _file(path)
    for role in (missing, missing.capitalize(), missing.upper()):
        other = path.with_stem(path.stem[: len(name) + 1] + role)
        if other.exists():
            raise InputError(f"{path} is only one side of a visit. Give {other} too.")
    if isinstance(visit, Transcript) and len({turn.speaker for turn in visit.turns}) == 1:
        return replace(visit, notes=(f"The {missing}'s side of this visit was not given.",))
    return visit


def _refuse_unfit(transcript: Transcript, path: Path) -> None:
    place = f"{path}, visit {transcript.id}," if transcript.id not in path.stem else path
    if transcript.is_empty:
        raise InputError(f"{place} has no words, so there is nothing to write a note from.")
    if len(transcript.text) > LONGEST_SOURCE:
        raise InputError(
            f"{place} has {len(transcript.text):,} characters, and the limit for one visit is "
            f"{LONGEST_SOURCE:,}. Split it."
        )
