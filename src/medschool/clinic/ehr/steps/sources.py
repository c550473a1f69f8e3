"""The steps of a FROM clause: the rows that it begins with, and each join."""

from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest

from sqlglot import exp

from medschool.clinic.ehr.outline import Clause, T
from medschool.clinic.ehr.steps.names import column_label, listed, plural, says_nothing
from medschool.clinic.ehr.steps.plan import Tally
from medschool.clinic.ehr.steps.scopes import Field, Relation, Source, table_relation
from medschool.clinic.ehr.steps.syntax import Node, NoWordsError, Syntax, bare
from medschool.clinic.ehr.steps.track import Track

_JOIN_WORDS = "natural inner cross left right full outer semi anti asof positional"
_NO_ALIASES = (T.PIVOT, T.UNPIVOT, T.TABLE_SAMPLE)
_MATCH = "Match each {one} to every {other}{on} (one row for each match; "
_JOINS = {
    "": _MATCH + "those without one are dropped)",
    "left": _MATCH + "any {noun} without one stays, with the other details missing)",
    "right": _MATCH + "any {new} without one stays, with the other details missing)",
    "full": _MATCH + "those on either side without one stay, with the other details missing)",
    "semi": "Keep each {one} for which there is any {other}{on}",
    "anti": "Keep each {one} for which there is no {other}{on}",
}


@dataclass
class _Part:
    span: range
    kind: str
    """The words before JOIN that matter."""
    source: Source
    name: str
    """For one of its rows, with where they come from."""
    rest: range
    """From ON or USING."""
    stored: bool


def add_sources(track: Track, clause: Clause) -> Tally | None:
    """Gives the rows that the filters begin with, or None if they are too many to count."""
    syntax, scope, span = track.syntax, track.scope, clause.span[1:]
    starts = [span.start]
    for place in syntax.places(span, T.JOIN, T.COMMA):
        while syntax.kinds[place] != T.COMMA and _is_join_word(syntax, place - 1):
            place -= 1
        starts.append(place)
    parts: list[_Part] = []
    for start, stop in pairwise([*starts, span.stop]):
        parts.append(_part(track, range(start, stop), bool(parts)))
        scope.sources.append(parts[-1].source)
        if len(parts) == 1:
            _add_first(track, parts[0], clause)
    if any(part.kind == "," for part in parts) and {"right", "full"} & {p.kind for p in parts}:
        raise NoWordsError  # the engines differ on which comes first
    first = parts[0]
    if first.source.step != first.source.relation.step and scope.letter(first.source):
        track.drafter.marked[first.source.step].text += f", each called {scope.title(first.source)}"
    tally: Tally | None = Tally(track.setting.withs, syntax.text(first.span), stored=first.stored)
    for number, part in enumerate(parts[1:], 1):
        text = syntax.text(range(span.start, part.span.stop))
        paired = part.rest or "natural" in part.kind or "lateral" in map(syntax.word, part.span)
        few = paired or part.source.relation.single or not part.source.relation.fields
        tally = Tally(track.setting.withs, text) if tally and few else None
        named = number == 1 and first.source.step == first.source.relation.step
        words = _join_words(track, part, first.name if named else "", number)
        track.add("join", words, part.span, tally, clause, part.source, continues=not named)
        part.source.step = scope.step
    return tally


def renamed(relation: Relation, syntax: Syntax, brackets: range) -> Relation:
    """By a list of column names, if there is one."""
    if not brackets:
        return relation
    if not syntax.opens(brackets.start) or syntax.inside(brackets.start).stop != brackets[-1]:
        raise NoWordsError
    names = [syntax.tokens[one.start].text for one in syntax.split(brackets[1:-1], T.COMMA)]
    fields = [
        replace(field, name=name or field.name) if field else Field(name, _label(name))
        for name, field in zip_longest(names, relation.fields)
    ]
    return replace(relation, fields=fields)


def _label(name: str) -> str:
    return f"`{name}`" if says_nothing(name) else column_label(name)


def _is_join_word(syntax: Syntax, place: int) -> bool:
    plain = syntax.kinds[place] not in (T.STRING, T.IDENTIFIER) and syntax.kinds[place - 1] != T.DOT
    return plain and syntax.word(place) in _JOIN_WORDS.split()


def _part(track: Track, span: range, joined: bool) -> _Part:
    syntax = track.syntax
    start = syntax.places(span, T.JOIN, T.COMMA)[0] + 1 if joined else span.start
    words = map(syntax.word, range(span.start, start))
    kind = " ".join(word for word in words if word not in ("join", "inner", "outer", "cross"))
    stop, *more = *syntax.places(span, T.ON, T.USING), span.stop
    if len(more) > 1 or (more and not joined):
        raise NoWordsError
    source, name, stored = _source(track, range(start + (syntax.word(start) == "lateral"), stop))
    return _Part(span, kind, source, name, range(stop, span.stop), stored)


def _source(track: Track, span: range) -> tuple[Source, str, bool]:
    syntax, schema, end = track.syntax, track.drafter.schema, span.start + 1
    while end < span.stop and syntax.kinds[end] == T.DOT:
        end += 2
    name = "".join(token.text for token in syntax.tokens[span.start : end])
    table, alias = None, syntax.text(range(end - 1, end))
    if syntax.opens(span.start):
        inside = syntax.inside(span.start)
        if not (syntax.is_query(inside) or syntax.kinds[inside.start] == T.VALUES):
            raise NoWordsError
        relation, end, alias = track.subquery(inside, "table"), inside.stop + 1, ""
    elif end < span.stop and syntax.opens(end):
        relation, end = Relation("row", []), syntax.inside(end).stop + 1
    elif named := track.setting.named.get(name.lower()):
        relation = track.place(named())
    elif table := schema.table(name) or schema.table(syntax.word(end - 1)):
        relation = table_relation(table)
    else:
        raise NoWordsError
    if end < span.stop and syntax.kinds[end] in _NO_ALIASES:
        raise NoWordsError
    rest = range(end + (syntax.kinds[end : end + 1] == [T.ALIAS]), span.stop)
    alias = syntax.text(rest[:1]) if rest else alias
    source = Source(alias, renamed(relation, syntax, rest[1:]))
    if relation.step:
        return source, f"{relation.noun} from step {relation.step}", False
    if not table:
        return source, f"row of {track.wording.quoted(span)}", False
    known = table.name.lower() in (relation.noun, plural(relation.noun))
    return source, relation.noun + f" (table {table.name})" * (not known), True


def _add_first(track: Track, part: _Part, clause: Clause) -> None:
    relation = part.source.relation
    if relation.step:
        track.scope.step = relation.step
    else:
        text = f"Take all the {plural(relation.noun)}{part.name.removeprefix(relation.noun)}"
        tally = Tally(track.setting.withs, track.syntax.text(part.span), stored=part.stored)
        track.add("source", text, part.span, tally, clause, part.source)
    part.source.step = track.scope.step


def _join_words(track: Track, part: _Part, one: str, number: int) -> str:
    syntax, scope = track.syntax, track.scope
    first = scope.sources[0]
    noun = "row so far" if number > 1 else scope.title(first)
    if one and scope.letter(first):
        one += f" (called {scope.title(first)})"
    one = one or (scope.title(first) if number == 1 else "row")
    other = part.name + f" (called {scope.title(part.source)})" * bool(scope.letter(part.source))
    kind = part.kind.removeprefix("natural").strip(" ,")
    if kind not in _JOINS:
        words = track.wording.quoted(part.span)
        return f"Match each {one} to any {other} that {words} finds"
    if "natural" in part.kind:
        before = scope.sources[:number]
        if not all(source.relation.fields for source in [*before, part.source]):
            raise NoWordsError
        names = [
            f.name for f in part.source.relation.fields if any(s.field(f.name) for s in before)
        ]
        on = _using(track, part, names)
    elif part.rest and syntax.kinds[part.rest.start] == T.USING:
        items = syntax.split(syntax.inside(part.rest.start + 1), T.COMMA)
        on = _using(track, part, [syntax.tokens[item.start].text for item in items])
    else:
        on = _on(track, part, number) if part.rest else ""
    if not on and not kind:
        return f"Pair each {one} with every {other}"
    new = scope.title(part.source)
    return _JOINS[kind].format(one=one, other=other, on=f" {on}".rstrip(), noun=noun, new=new)


def _using(track: Track, part: _Part, names: list[str]) -> str:
    track.scope.shared |= {name.lower() for name in names}
    labels = [found.label if (found := part.source.field(one)) else f"`{one}`" for one in names]
    return f"with the same {listed(labels)}" if labels else ""


def _on(track: Track, part: _Part, number: int) -> str:
    wording, scope = track.wording, track.scope
    try:
        node = bare(track.syntax.expression(part.rest[1:]))
        if node == exp.true():
            return ""
        tests = list(node.flatten()) if isinstance(node, exp.And) else [node]
        same = [_shared_label(track, one, part.source, number) for one in tests]
        others = [one for one, label in zip(tests, same, strict=True) if not label]
        where = wording.conditions.all_of(others, alone=len(tests) == 1)
    except NoWordsError:
        return f"where {wording.quoted(part.rest[1:])}"
    labels = [label for label in same if label]
    if not part.kind:
        for label in labels:
            scope.alike.setdefault(label, set()).update(
                s for s in scope.sources[: number + 1] if s.has(label)
            )
    plain = [label for label in labels if "’" not in label and " of " not in label]
    clauses = [f"the {label} is the same" for label in labels if label not in plain]
    where = " and ".join([*clauses, where] if others else clauses)
    words = [f"with the same {listed(plain)}"] * bool(plain) + [f"where {where}"] * bool(where)
    return ", ".join(words)


def _shared_label(track: Track, node: Node, new: Source, number: int) -> str | None:
    """If the test is that like columns are equal, and no other column could be meant."""
    scope = track.scope
    sides = [scope.own(node.this), scope.own(node.expression)] if isinstance(node, exp.EQ) else []
    if len(found := [side for side in sides if side]) != 2:
        return None
    (left, first), (right, second) = found
    holders = {source for source in scope.sources[:number] if source.has(first.label)}
    clear = len(holders) == 1 or holders <= scope.alike.get(first.label, set())
    across = (left is new) != (right is new) and {left, right} - {new} <= holders
    return first.label if first.label == second.label and across and clear else None
