"""Sources from a file of answers or of whole conversations. One file may hold several."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from medschool.data import cells
from medschool.data.exchanges import is_placeholder
from medschool.data.question import Message
from medschool.data.rows import Row, RowError, broken_rows
from medschool.errors import InputError
from medschool.report.text import printable
from medschool.school.study.creating import writers
from medschool.school.study.creating.layout import MODELS, Layout, read_layout
from medschool.school.study.creating.offers import MAX_SOURCES, Entry, Offer, reply
from medschool.school.study.creating.wording import exact, opening
from medschool.school.study.names import raters_for
from medschool.school.study.records import Answer, Source

EXPECTED = (
    'A file of answers needs the columns "question" and "answer", and best also "author". '
    'Whole conversations need a column "messages".'
)


def read_answers(path: Path, part: str | None, raters: Sequence[str]) -> list[Offer]:
    """`part` picks one column of answers, or one value of the column that names the source."""
    layout = read_layout(path, EXPECTED)
    picked = [name for name, spelt in layout.names.items() if part and _same(spelt, part)]
    answers = layout.answers()
    columns = picked or answers
    if layout.has_options() and not picked:
        raise InputError(f"{path} is a multiple-choice bank, with no answers to rate. {EXPECTED}")
    if part and not picked and (len(columns) > 1 or not layout.source()):
        raise _no_such(path, part, layout.names.values())
    reader = _Reader(path, layout, list(dict.fromkeys(answers + picked)), raters)
    splitter = layout.source() if len(columns) < 2 else None
    if len(columns) > 1:
        offers = [reader.offer(layout.names[name], name) for name in columns]
    else:
        name = layout.names[picked[0]] if picked else reader.dataset
        whole = reader.offer(name, next(iter(columns), None))
        offers = _split(whole, layout, splitter, wanted=bool(part and not picked))
        splitter = splitter if offers[0] is not whole else None
    if part and not picked:
        names = [offer.source.name for offer in offers]
        if not (offers := [offer for offer in offers if _same(offer.source.name, part)]):
            raise _no_such(path, part, [*layout.names.values(), *names])
    only = [layout.names[name] for name in columns if len(columns) == 1 and not splitter]
    for offer in offers:
        writers.credit(offer, [offer.source.name, *only], raters)
    used = {*answers, *picked, *reader.used, splitter}
    unused = [name for name in layout.names if name not in used and not layout.asks(name)]
    offers[0].advice += layout.notes
    alone = len(offers) == 1 and not part
    offers[0].advice += _about_repeats(path, layout, offers[0].entries, unused, alone=alone)
    if unused and not part:
        listed = ", ".join(layout.names[name] for name in unused[:20])
        offers[0].advice.append(f"{path}: these columns are not used: {listed}.")
    return offers


def _about_repeats(
    path: Path, layout: Layout, entries: Sequence[Entry], unused: Sequence[str], *, alone: bool
) -> Iterator[str]:
    firsts: dict[object, Row] = {}
    rows = [layout.rows[entry.row] for entry in entries]
    pairs = [(firsts.setdefault(exact(e), row), row) for e, row in zip(entries, rows, strict=True)]
    if alone and 2 * len(firsts) <= len(entries):
        yield (
            f"{path} has several answers to a question, which are taken as one source's. If a "
            'column says which source gave each, name that column "source".'
        )
    if apart := [n for n in unused if any(a.values.get(n) != b.values.get(n) for a, b in pairs)]:
        yield (
            f"{path} has rows with the same question that differ in: "
            f"{', '.join(layout.names[name] for name in apart[:20])}. If one of these holds facts "
            'about the patient, name it "context": raters then see it, and each row is rated.'
        )


class _Reader:
    def __init__(
        self, path: Path, layout: Layout, answers: Sequence[str], raters: Sequence[str]
    ) -> None:
        self._path, self._layout, self._raters = path, layout, raters
        self.dataset = Path(path.name.removesuffix(".gz")).stem
        people = [name for name in answers if not writers.is_machine(layout.names[name])]
        others = [name for name in layout.names if name not in answers]
        authors = list(filter(writers.AUTHOR.fullmatch, others))
        self._doubtful = list(filter(writers.MAYBE_AUTHOR.fullmatch, [] if authors else others))
        self._wrote = {
            name: writers.written_columns(name, answers, people)
            for name in (*authors, *self._doubtful)
        }
        self.used = set(authors)

    def offer(self, name: str, column: str | None) -> Offer:
        entries, problems = [], []
        for number, row in enumerate(self._layout.rows):
            try:
                entries += [replace(e, row=number) for e in self._entries(row, column)]
            except RowError as error:
                problems.append((row, str(error)))
        if problems:
            raise broken_rows(self._path, problems)
        if column is None and not any(entry.answer for entry in entries):
            listed = ", ".join(list(self._layout.names.values())[:20])
            raise InputError(
                f"{self._path} has no column of answers among: {listed}. {EXPECTED} To rate "
                f"another column, give {self._path}#COLUMN. To have answers written, add "
                "--rubric write."
            )
        source = Source(name, origin=str(self._path))
        return Offer(source, entries, table=(self._path.resolve(), ""))

    def _entries(self, row: Row, column: str | None) -> Iterator[Entry]:
        entry = self._layout.question(row, self.dataset)
        turns = [reply(t.content) if t.role == "assistant" else t for t in entry.turns]
        roles = [turn.role for turn in turns]
        if "user" not in roles:
            raise RowError("the conversation has no turn of the user's. Add it, or delete the row.")
        answers: list[list[Message]] = []
        if column:
            if roles[-1] != "user":
                raise RowError("the last turn before an answer must be the user's question.")
            answers = [[reply(text)] for text in _texts(row.values.get(column)) if text]
        elif "assistant" in roles[roles.index("user") :]:
            replied = max(n for n, role in enumerate(roles) if role == "assistant")
            cut = max(n for n in range(replied) if roles[n] == "user") + 1
            turns, answers = turns[:cut], [turns[cut:]]
        entry = replace(entry, turns=tuple(turns), conversation=column is None)
        if not answers:
            yield entry
            return
        named = {name: self._names(row, name) for name in self._wrote}
        mine = [name for name in named if named[name] and column in (None, *self._wrote[name])]
        own = (named[name][0] for name in mine if len(self._wrote[name]) < 2)
        authors = tuple(dict.fromkeys(name for names in named.values() for name in names))
        entry, author = replace(entry, authors=authors, anonymous=not mine), next(own, None)
        for said in answers:
            yield replace(entry, answer=Answer(tuple(said), author=author), state="answered")

    def _names(self, row: Row, column: str) -> list[str]:
        value = cells.unpacked(row.values.get(column))
        texts = [_text(v, "an author") for v in (value if isinstance(value, list) else [value])]
        names = [name for t in texts if not writers.is_sentence(t) for name in writers.names_in(t)]
        if column in self._doubtful:
            # Only the raters' own spellings are kept, so that no patient's name is.
            names = [name for some in raters_for(names, self._raters).values() for name in some]
            self.used.update([column] if names else ())
        elif any(map(writers.is_sentence, texts)):
            spelt = self._layout.names[column]
            raise RowError(
                f'"{spelt}" holds a sentence, or is too long for an author\'s name. Give only the '
                'name. If that column holds answers, end its heading in "answer".'
            )
        return names


def _texts(value: object) -> list[str]:
    """LiveQA lists a question's several answers in one cell."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return list(map(_text, value))
    return [_text(value)]


def _text(value: object, what: str = "the answer") -> str:
    """Empty also where a cell says that there is none."""
    if cells.holds_turns(value) and isinstance(value, list) and len(value) == 1:
        value = value[0].get("content", value[0].get("value"))
    elif isinstance(value, list) and len(value) < 2:
        value = next(iter(value), None)
    elif isinstance(value, list):
        raise RowError(f"{what} is a list. Give each answer a row of its own.")
    text = cells.tidy(cells.as_text(value, what))
    return "" if is_placeholder(text) else text


def _split(whole: Offer, layout: Layout, column: str | None, *, wanted: bool) -> list[Offer]:
    """A column "source" as often holds citations. It names sources if they share questions."""
    if column is None:
        return [whole]
    groups, spellings = defaultdict(list), dict[str, str]()
    for entry in whole.entries:
        value = " ".join(str(layout.rows[entry.row].values.get(column) or "").split())
        groups[spellings.setdefault(cells.loose(value), value)].append(entry)
    named = [group for name, group in groups.items() if name]
    if not named or not (wanted or column in MODELS or _share_questions(named)):
        return [whole]
    if "" in groups:
        raise InputError(
            f'{whole.source.origin}, {groups[""][0].place}: "{layout.names[column]}" is empty. '
            "Say whose answer it is, or delete the row."
        )
    origin, offers = whole.source.origin, []
    for name, group in groups.items():
        model = printable(name) if column in MODELS and not writers.PEOPLE.search(name) else None
        table = Path(origin).resolve(), name
        offers.append(Offer(Source(name, model, origin), group, table=table))
    return offers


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
