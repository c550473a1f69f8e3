"""A query with its question's values taken out, and put back with others.

A pattern is a *core*, which is a tree of SELECTs, and perhaps a *period*: conditions on a time
column, which other cores may take too. In their texts, control characters mark what is left open.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

from medschool.clinic.ehr.memory.links import Link
from medschool.clinic.ehr.memory.mentions import Mention
from medschool.clinic.ehr.outline import (
    CONDITIONS,
    LITERALS,
    Block,
    Clause,
    Outline,
    T,
    quoted_name,
    string_literal,
)
from medschool.clinic.ehr.records import Dialect, Schema
from medschool.clinic.ehr.values import words_of

MARKS = SLOT, CHILD, TIME = "\x00", "\x01", "\x02"
_A_SLOT = re.compile(rf"( = | <> | != | I?LIKE )?{SLOT}(.*?){SLOT}")
_KEYWORDS = {T.AND, T.OR, T.NOT, T.IS, T.NULL, T.IN, T.ALIAS, T.ASC, T.DESC, T.JOIN, T.ON}
_KEYWORDS |= {T.LIKE, T.ILIKE, T.BETWEEN, T.DISTINCT, T.CASE, T.WHEN, T.THEN, T.ELSE, T.OVER}
_AFTER_WHERE = ("GROUP BY", "HAVING", "WINDOW", "QUALIFY", "ORDER BY", "LIMIT", "OFFSET", "FETCH")
_SERIAL = re.compile(r"[a-z]\d")
_AMONG = {" = ": " IN ", " <> ": " NOT IN ", " != ": " NOT IN "}
_NUMBERS = ("count", "measure", "identifier")

Piece = tuple[tuple[str, tuple[str, ...]], ...]
"""A SELECT's clauses, each a keyword and its parts."""
Core = tuple[Piece, ...]
"""What stands around the outermost SELECTs, then each SELECT in the order that they begin."""
Hooks = tuple[tuple[int, str], ...]
"""The pieces that take a period, each with its time column."""
Period = tuple[str, ...]


class Variable(NamedTuple):
    shape: str
    role: str
    rank: int
    """Among the question's values of this shape and role."""


class Slot(NamedTuple):
    variable: Variable
    form: str
    before: str
    after: str
    quoted: bool


class Pattern(NamedTuple):
    core: Core
    hooks: Hooks = ()
    period: Period = ()

    def texts(self) -> Iterator[str]:
        yield from (part for piece in self.core for _, parts in piece for part in parts)
        yield from self.period

    def slots(self) -> list[Slot]:
        return [slot for text in self.texts() for slot in _slots_in(text)]


@cache
def _slots_in(text: str) -> tuple[Slot, ...]:
    return tuple(_slot(marked) for _, marked in _A_SLOT.findall(text))


def _slot(marked: str) -> Slot:
    variable, *rest = json.loads(marked)
    return Slot(Variable(*variable), *rest)


def variables_of(links: Sequence[Link]) -> dict[Mention, Variable]:
    first: dict[Mention, Link] = {}
    for link in sorted(links, key=lambda link: (link.mention.start, link.literal.place)):
        first.setdefault(link.mention, link)
    ranks: Counter[tuple[str, str]] = Counter()
    variables = {}
    for mention, link in first.items():
        kind = _shape_and_role(link)
        variables[mention] = Variable(*kind, ranks[kind])
        ranks[kind] += 1
    return variables


def _shape_and_role(link: Link) -> tuple[str, str]:
    literal, shape = link.literal, link.mention.shape
    timed = literal.column is not None and literal.column.kind == "time"
    if shape in _NUMBERS or (shape == "year" and literal.direct and not timed):
        shape = "number"
    if link.after and shape == "number":
        return shape, f"{link.before}n{link.after}"
    if timed or shape not in ("number", "text", "decade"):
        return shape, "time"
    return shape, str(literal.column) if literal.column else re.sub(r"\w+ \. ", "", literal.setting)


def pattern_of(outline: Outline, schema: Schema, links: Sequence[Link]) -> Pattern:
    variables = variables_of(links)
    open_places = _plain_aliases(outline, schema, variables)
    for link in links:
        slot = Slot(variables[link.mention], *link[2:], link.literal.quoted)
        open_places[link.literal.place] = f"{SLOT}{json.dumps(slot)}{SLOT}"

    def text(span: range, block: Block | None, marks: Mapping[int, str] = open_places) -> str:
        return _written(outline, span, block, marks)

    timed: dict[int, list[tuple[range, str, str]]] = {}
    for number, block in enumerate(outline.blocks, 1):
        for part in (p for c in block.clauses if c.keyword == "WHERE" for p in c.parts):
            if spans := _time_column(outline, schema, part, block):
                marks = {place: "" for span in spans for place in span}
                marks |= {span[0]: TIME for span in spans}
                found = part, text(spans[0], block), text(part, block, open_places | marks)
                timed.setdefault(number, []).append(found)
    periods = {tuple(condition for *_, condition in found) for found in timed.values()}
    if len(periods) != 1 or any(len({c for _, c, _ in found}) > 1 for found in timed.values()):
        timed, periods = {}, {()}
    taken = {part for found in timed.values() for part, _, _ in found}

    def parts(clause: Clause, block: Block) -> tuple[str, ...]:
        return tuple(text(part, block) for part in clause.parts if part not in taken)

    pieces: list[Piece] = [(("", (text(range(len(outline.tokens)), None),)),)]
    for block in outline.blocks:
        pieces.append(tuple((c.keyword, kept) for c in block.clauses if (kept := parts(c, block))))
    hooks = tuple((number, found[0][1]) for number, found in timed.items())
    return Pattern(tuple(pieces), hooks, periods.pop())


def _plain_aliases(outline: Outline, schema: Schema, mentions: Iterable[Mention]) -> dict[int, str]:
    """By their places. A column headed `visits_2021` must not keep that name for 2023."""
    named = {word for mention in mentions for word in mention.words}
    taken = {token.text.casefold() for token in outline.tokens}
    columns = {column.name.casefold() for column in schema.columns()}
    listed = (part for block in outline.blocks for part in block.clauses[0].parts)
    aliases = [part[-1] for part in listed if len(part) > 1 and outline.kinds[part[-2]] == T.ALIAS]
    renamed = {}
    for alias in dict.fromkeys(outline.tokens[place].text.casefold() for place in aliases):
        words = [word[0] for word in words_of(alias)]
        if alias not in columns and not _SERIAL.fullmatch(alias) and named.intersection(words):
            stem = "_".join(word for word in words if word not in named) or "result"
            names = (stem if n == 1 else f"{stem}_{n}" for n in count(1))
            taken.add(name := next(name for name in names if name not in taken | columns))
            renamed[alias] = quoted_name(name)
    return {
        place: renamed[token.text.casefold()]
        for place, token in enumerate(outline.tokens)
        if token.text.casefold() in renamed
        and outline.kinds[place] not in LITERALS
        and outline.kinds[place + 1 : place + 2] != [T.L_PAREN]
    }


def _time_column(outline: Outline, schema: Schema, part: range, block: Block) -> list[range]:
    """Where a condition that only bounds one time column names it."""
    kinds = set(outline.kinds[part.start : part.stop])
    if kinds & {T.SELECT, T.IS, T.OR}:
        return []
    named = list(outline.columns(part, schema))
    spans = [span for span, _ in named]
    if len({outline.text(span) for span in spans}) != 1 or named[0][1].kind != "time":
        return []
    inside = {place for span in spans for place in span}
    for place in set(part) - inside:  # such as a subquery's column, which the schema lacks
        is_name = outline.kinds[place] in (T.VAR, T.IDENTIFIER, T.DOT)
        is_call = outline.kinds[place + 1 : place + 2] == [T.L_PAREN]
        is_unit = T.INTERVAL in outline.kinds[place - 2 : place] or (
            outline.kinds[place + 1 : place + 2] == [T.FROM]
        )
        if is_name and not (is_call or is_unit):
            return []
    return spans


def _written(outline: Outline, span: range, block: Block | None, marks: Mapping[int, str]) -> str:
    """In one spacing, with a mark for each SELECT within it."""
    out: list[str] = []
    previous = None
    for place in span:
        owner, kind, token = outline.owners[place], outline.kinds[place], outline.tokens[place]
        if owner is not block and owner is not None:
            if owner.parent is not block or owner.span[0] != place:
                continue
            word = CHILD
        else:
            word = marks.get(place, outline.sql[token.start : token.end + 1])
        if not word:
            previous = kind
            continue
        call = kind == T.L_PAREN and previous not in _KEYWORDS and out and out[-1][-1].isalnum()
        tight = call or kind in (T.DOT, T.COMMA, T.R_PAREN) or previous in (T.DOT, T.L_PAREN, None)
        out.append(" " * (not tight) + (word.upper() if kind in _KEYWORDS else word))
        previous = kind
    return "".join(out)


def query_of(pattern: Pattern, fill: Callable[[Slot], Sequence[str]], dialect: Dialect) -> str:
    """`fill` gives a slot's value, in each spelling that is stored."""
    pieces, hooks = enumerate(pattern.core), dict(pattern.hooks)

    def next_select(_: object = None) -> str:
        number, piece = next(pieces)
        clauses = dict(piece)
        if number in hooks:
            period = (condition.replace(TIME, hooks[number]) for condition in pattern.period)
            later = {word: clauses.pop(word) for word in _AFTER_WHERE if word in clauses}
            clauses |= {"WHERE": (*clauses.get("WHERE", ()), *period), **later}
        text = " ".join(
            f"{word} {(' AND ' if word in CONDITIONS else ', ').join(parts)}"
            for word, parts in clauses.items()
        )
        return re.sub(CHILD, next_select, text.strip())

    def filled(match: re.Match[str]) -> str:
        operator, slot = match[1] or "", _slot(match[2])
        values = [slot.before + value + slot.after for value in fill(slot)]
        values = [string_literal(value) if slot.quoted else value for value in values]
        if len(values) > 1:
            listed = ", ".join(values)
            return f"{_AMONG[operator]}({listed})" if operator in _AMONG else operator + listed
        # Only SQLite's LIKE ignores case, and a question's case is not the record's.
        return (" ILIKE " if operator == " LIKE " and dialect != "sqlite" else operator) + values[0]

    return _A_SLOT.sub(filled, next_select())
