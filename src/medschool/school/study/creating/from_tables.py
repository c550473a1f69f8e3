"""Sources from a file of answers or of whole conversations. One file may hold several."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from medschool.data import cells
from medschool.data.open_ended import NO_REFERENCE
from medschool.data.question import Message
from medschool.data.rows import Row, RowError, broken_rows
from medschool.errors import InputError
from medschool.report.text import printable
from medschool.school.study.creating.layout import MODELS, PEOPLE, Layout, read_layout
from medschool.school.study.creating.offers import MAX_SOURCES, Entry, Offer, reply
from medschool.school.study.creating.wording import exact, opening
from medschool.school.study.records import Answer, Source
from medschool.store.people import MAX_NAME, name_key

EXPECTED = (
    'A file of answers needs the columns "question" and "answer", and best also "author". '
    'Whole conversations need a column "messages".'
)
_BETWEEN_AUTHORS = re.compile(r"[;&/|+\n]| and ")


def read_answers(path: Path, part: str | None) -> list[Offer]:
    """`part` picks one column of answers, or one value of the column that names the source."""
    layout = read_layout(path, EXPECTED)
    picked = [name for name, spelt in layout.names.items() if part and _same(spelt, part)]
    columns = picked or layout.answers()
    if layout.has_options() and not picked:
        raise InputError(f"{path} is a multiple-choice bank, with no answers to rate. {EXPECTED}")
    if part and not picked and (len(columns) > 1 or not layout.source()):
        raise _no_such(path, part, layout.names.values())
    if len(columns) == 1:
        layout = replace(layout, rows=list(_a_row_each(layout.rows, columns[0])))
    authors = [name for name in layout.authors() if name not in columns]
    reader = _Reader(path, layout, authors)
    splitter = layout.source() if len(columns) < 2 else None
    if len(columns) > 1:
        offers = [reader.offer(layout.names[name], name, shared=True) for name in columns]
    else:
        name = layout.names[picked[0]] if picked else reader.dataset
        whole = reader.offer(name, next(iter(columns), None))
        offers = _split(whole, layout, splitter, wanted=bool(part and not picked))
        splitter = splitter if offers[0] is not whole else None
    if part and not picked:
        names = [offer.source.name for offer in offers]
        if not (offers := [offer for offer in offers if _same(offer.source.name, part)]):
            raise _no_such(path, part, [*layout.names.values(), *names])
    used = {*columns, *authors, splitter}
    unused = [s for name, s in layout.names.items() if name not in used and not layout.asks(name)]
    offers[0].advice += layout.notes
    if 2 * len(set(map(exact, offers[0].entries))) <= len(offers[0].entries):
        offers[0].advice.append(
            f"{path} has several answers to a question, which are taken as one source's. If a "
            'column says which source gave each, name that column "source".'
        )
    if unused and not part:
        offers[0].advice.append(f"{path}: these columns are not used: {', '.join(unused[:20])}.")
    return offers


class _Reader:
    def __init__(self, path: Path, layout: Layout, authors: Sequence[str]) -> None:
        self._path, self._layout, self._authors = path, layout, authors
        self.dataset = Path(path.name.removesuffix(".gz")).stem

    def offer(self, name: str, column: str | None, *, shared: bool = False) -> Offer:
        """An entry for each row. With `shared`, its authors may have written another column."""
        entries, problems = [], []
        for row in self._layout.rows:
            try:
                entries.append(self._entry(row, column, shared))
            except RowError as error:
                problems.append((row, str(error)))
        if column is None and not any(entry.answer for entry in entries):
            listed = ", ".join(list(self._layout.names.values())[:20])
            raise InputError(
                f"{self._path} has no column of answers among: {listed}. {EXPECTED} To rate "
                f"another column, give {self._path}#COLUMN. To have answers written, add "
                "--rubric write."
            )
        if problems:
            raise broken_rows(self._path, problems)
        return Offer(Source(name, origin=str(self._path)), entries)

    def _entry(self, row: Row, column: str | None, shared: bool) -> Entry:
        entry = self._layout.question(row, self.dataset)
        turns = [reply(t.content) if t.role == "assistant" else t for t in entry.turns]
        roles = [turn.role for turn in turns]
        if "user" not in roles:
            raise RowError("the conversation has no turn of the user's. Add it, or delete the row.")
        said: list[Message] = []
        if column:
            if roles[-1] != "user":
                raise RowError("the last turn before an answer must be the user's question.")
            said = [reply(text)] if (text := _text(row.values.get(column))) else []
        elif "assistant" in roles[roles.index("user") :]:
            replied = max(n for n, role in enumerate(roles) if role == "assistant")
            cut = max(n for n in range(replied) if roles[n] == "user") + 1
            turns, said = turns[:cut], [turn for turn in turns[cut:] if turn.role != "system"]
        entry = replace(entry, turns=tuple(turns), conversation=column is None)
        if not said:
            return entry
        authors = self._written_by(row)
        answer = Answer(tuple(said), author=None if shared else next(iter(authors), None))
        return replace(entry, answer=answer, state="answered", authors=authors)

    def _written_by(self, row: Row) -> tuple[str, ...]:
        found = []
        for column in self._authors:
            value = cells.unpacked(row.values.get(column))
            for item in value if isinstance(value, list) else [value]:
                found += _BETWEEN_AUTHORS.split(_text(item, "an author"))
            if any(len(name) > MAX_NAME for name in found):
                spelt = self._layout.names[column]
                raise RowError(
                    f'"{spelt}" is too long for an author\'s name. If that column holds answers, '
                    f'rename it "{spelt} answer".'
                )
        return tuple(dict.fromkeys(" ".join(name.split()) for name in found if name_key(name)))


def _a_row_each(rows: Sequence[Row], column: str) -> Iterator[Row]:
    """LiveQA lists a question's several answers in one cell."""
    for row in rows:
        value = row.values.get(column)
        if value and isinstance(value, list) and all(isinstance(item, str) for item in value):
            yield from (replace(row, values={**row.values, column: item}) for item in value)
        else:
            yield row


def _text(value: object, what: str = "the answer") -> str:
    """Empty also where a cell says that there is none."""
    if cells.holds_turns(value) and isinstance(value, list) and len(value) == 1:
        value = value[0].get("content", value[0].get("value"))
    elif isinstance(value, list) and len(value) < 2:
        value = next(iter(value), None)
    elif isinstance(value, list):
        raise RowError(f"{what} is a list. Give each answer a row of its own.")
    text = cells.tidy(cells.as_text(value, what))
    return "" if len(text) < 20 and cells.loose(text) in NO_REFERENCE else text


def _split(whole: Offer, layout: Layout, column: str | None, *, wanted: bool) -> list[Offer]:
    """A column "source" as often holds citations. It names sources if they share questions."""
    if column is None:
        return [whole]
    groups, spellings = defaultdict(list), dict[str, str]()
    for row, entry in zip(layout.rows, whole.entries, strict=True):
        value = " ".join(str(row.values.get(column) or "").split())
        groups[spellings.setdefault(cells.loose(value), value)].append(entry)
    named = [group for name, group in groups.items() if name]
    if not named or not (wanted or column in MODELS or _share_questions(named)):
        return [whole]
    if "" in groups:
        raise InputError(
            f'{whole.source.origin}, {groups[""][0].place}: "{layout.names[column]}" is empty. '
            "Say whose answer it is, or delete the row."
        )
    models = {
        name: printable(name) for name in groups if column in MODELS and not PEOPLE.search(name)
    }
    origin = whole.source.origin
    return [Offer(Source(name, models.get(name), origin), group) for name, group in groups.items()]


def _share_questions(groups: Sequence[Sequence[Entry]]) -> bool:
    """Whether half of the second largest group's questions are also in the largest."""
    if not 2 <= len(groups) <= MAX_SOURCES:
        return False
    *_, second, largest = sorted(groups, key=len)
    asked, ids = set(map(opening, largest)), {entry.id for entry in largest if entry.id}
    return 2 * sum(opening(entry) in asked or entry.id in ids for entry in second) >= len(second)


def _no_such(path: Path, part: str, known: Iterable[str]) -> InputError:
    listed = printable(", ".join(list(known)[:40]))
    return InputError(f"{path} has no column or source named {part}. It has: {listed}.")


def _same(name: str, part: str) -> bool:
    return cells.loose(name) == cells.loose(part)
