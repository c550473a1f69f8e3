"""A table with a row for each visit, as ACI-Bench's, or with a row for each turn."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from medschool.clinic.write.note.reading.labelled import labelled_turns
from medschool.clinic.write.note.transcript import Transcript, Turn, seconds_of
from medschool.data import cells
from medschool.data.columns import plain_name
from medschool.data.grids import NoHeaderError
from medschool.data.rows import Row, RowError, broken_rows
from medschool.data.tables import read_table
from medschool.errors import InputError

_WHOLE = ("dialogue", "dialog", "transcript", "transcription", "conversation", "src")
_WORDS = (*_WHOLE, "utterance", "text", "content")
_SPEAKER = ("speaker", "role", "speakerid", "speakername")
_VISIT = ("encounterid", "visitid", "conversationid", "consultationid", "dialogueid", "dialogid")
_VISIT_OF_TURN = (*_VISIT, "encounter", "visit", "consultation", "file")
_PATIENT = ("patientid", "mrn")
_OF_TURN = (*_SPEAKER, "start", "starttime")
_START, _END = ("start", "starttime", "timestamp", "time"), ("end", "endtime")
# Whisper's JSON repeats these for all the phrases of a half minute.
_OF_WHISPER = ("seek", "temperature", "avglogprob", "compressionratio", "nospeechprob")
_NEEDED = 'a column "dialogue" with a visit in each row, or columns "speaker" and "text"'


def find_header(rows: Sequence[Sequence[str]]) -> tuple[int, Sequence[str]] | None:
    for number, row in enumerate(rows):
        if any(plain_name(cell) in _WORDS for cell in row):
            return number + 1, row
    return None


def read_visits(path: Path) -> list[Transcript]:
    try:
        table = read_table(path, find_header)
    except NoHeaderError as error:
        raise InputError(f"{path} must have {_NEEDED}.") from error
    visits: list[Transcript] = []
    talks: dict[str, list[Turn]] = defaultdict(list)
    rows_of: dict[str, list[dict[str, object]]] = defaultdict(list)
    problems: list[tuple[Row, str]] = []
    notes, rows = tuple(table.notes), [_plain(row.values) for row in table.rows]
    by_turn = _speakers_take_turns(rows)
    for index, (row, values) in enumerate(zip(table.rows, rows, strict=True)):
        try:
            if row.problem:
                raise RowError(row.problem)
            if by_turn if values.keys() & _WHOLE else values.keys() & _OF_TURN:
                name = _text(values, (*_VISIT_OF_TURN, *_PATIENT))
                talks[name].append(_turn(values))
                rows_of[name].append(values)
                continue
            name = _text(values, (*_VISIT, "id")) or f"{path.stem} {index}"
            visits.append(Transcript(name, tuple(_dialogue(values)), notes))
            if visits[-1].is_empty:
                raise RowError("its transcript is empty. Fill it in, or remove the row.")
        except RowError as error:
            problems.append((row, str(error)))
    if problems:
        raise broken_rows(path, problems)
    if ("" in talks and len(talks) > 1) or any(_is_several(*talk) for talk in rows_of.items()):
        raise InputError(
            f'{path} seems to hold several visits. Give each its own name in a column "visit_id".'
        )
    return visits + [Transcript(name or path.stem, tuple(t), notes) for name, t in talks.items()]


def _is_several(name: str, turns: Sequence[Mapping[str, object]]) -> bool:
    """Every patient may have a visit 1, and one patient may come twice."""
    if name and turns[0].keys() & _VISIT_OF_TURN:
        return len({_text(turn, _PATIENT, raw=True) for turn in turns} - {"", "None"}) > 1
    return _has_groups(turns)


def _has_groups(turns: Sequence[Mapping[str, object]]) -> bool:
    """Whether some column of unknown name sorts the turns into runs, as a visit's name would."""
    for column in turns[0].keys() - {*_WORDS, *_SPEAKER, *_START, *_END, *_OF_WHISPER}:
        runs = [value for value, _ in groupby(str(turn.get(column)) for turn in turns)]
        most = len(turns) - 1 if column == "id" else len(turns) / 2
        if 1 < len(runs) == len(set(runs)) <= most:
            return True
    return False


def _speakers_take_turns(rows: Sequence[Mapping[str, object]]) -> bool:
    """A "transcript" may be one turn's. Beside a whole one, a speaker or role is the clinician."""
    spoken = [row for row in rows if row.keys() & _WHOLE and row.keys() & _SPEAKER]
    said = [_text(row, _WHOLE, raw=True) for row in spoken]
    if any(len({turn.speaker for turn in labelled_turns(text)} - {""}) > 1 for text in said):
        return False
    if any("patient" in _text(row, _SPEAKER, raw=True).lower() for row in spoken):
        return True
    is_named = any(row.keys() & {*_SPEAKER} - {"role"} for row in spoken)
    return is_named and 2 * sum("\n" in text for text in said) < len(said)


def _dialogue(values: Mapping[str, object]) -> list[Turn]:
    column = next((name for name in _WORDS if name in values), None)
    if column is None:
        raise RowError(f"the file must have {_NEEDED}.")
    said = cells.unpacked(values[column])
    if isinstance(said, list) and all(isinstance(turn, dict) for turn in said):
        return [_turn(_plain(turn)) for turn in said]
    if isinstance(said, list):
        return labelled_turns("\n".join(cells.as_text(line, "a turn") for line in said))
    return labelled_turns(_text(values, [column]))


def _turn(values: Mapping[str, object]) -> Turn:
    if not values.keys() & _WORDS:
        raise RowError('a turn must have "text".')
    start, end = _text(values, _START, raw=True), _text(values, _END, raw=True)
    try:
        seconds = (seconds_of(start), seconds_of(end or start))
    except ValueError:  # a date, or nothing
        seconds = None
    return Turn(_text(values, _WORDS), _text(values, _SPEAKER), seconds)


def _plain(values: Mapping[str, object]) -> dict[str, object]:
    return {plain_name(name): value for name, value in values.items()}


def _text(values: Mapping[str, object], names: Iterable[str], *, raw: bool = False) -> str:
    name = next((name for name in names if name in values), None)
    if name is None:
        return ""
    return cells.tidy(str(values[name]) if raw else cells.as_text(values[name], f'"{name}"'))
