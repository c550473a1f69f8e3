"""A query as steps in the order that they take effect: WITH, set operations, and the numbering."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from sqlglot import exp

from medschool.clinic.ehr.outline import SET_OPERATIONS, T
from medschool.clinic.ehr.records import Database
from medschool.clinic.ehr.steps.picks import TAIL, add_order
from medschool.clinic.ehr.steps.plan import Plan, Planned
from medschool.clinic.ehr.steps.scopes import Field, Item, Relation, Role, Source
from medschool.clinic.ehr.steps.selects import draft_select
from medschool.clinic.ehr.steps.sources import renamed
from medschool.clinic.ehr.steps.syntax import NoWordsError, Syntax
from medschool.clinic.ehr.steps.times import Clock
from medschool.clinic.ehr.steps.track import MARK, Drafted, Setting, Track, led

_MARKS = re.compile(rf"{MARK}\d+{MARK}")
_SETS = {
    "union": "Put together {0} and {1}, without repeats",
    "union all": "Put together {0} and {1}, keeping repeats",
    "except": "Compare {0} with {1}, and keep what is only in the first, without repeats",
    "except all": "Compare {0} with {1}, and drop one from the first for each in the second",
    "intersect": "Compare {0} with {1}, and keep what is in both, without repeats",
    "intersect all": "Compare {0} with {1}, and keep what is in both, as often as it is in both",
}


def plan_of(sql: str, database: Database, first: int = 1) -> Plan:
    """Of a query that runs. At worst it has one step, which quotes the query."""
    syntax = Syntax(sql, database.dialect)
    whole = range(len(syntax.tokens))
    # An answer that was found must not be lost to a form of SQL that nobody foresaw.
    with suppress(Exception):
        planner = Planner(syntax, database)
        return planner.numbered(planner.query(whole, "shown", Setting()), first)
    planner = Planner(Syntax(sql, database.dialect), database)
    return planner.numbered(planner.quoted(whole, "shown", Setting()), first)


class Planner:
    def __init__(self, syntax: Syntax, database: Database) -> None:
        self.syntax, self.clock, self.schema = syntax, Clock(database), database.schema
        self.placed: list[Planned] = []
        self.marked: dict[str, Planned] = {}

    def numbered(self, query: Drafted, first: int) -> Plan:
        steps = [*self.placed, *query.steps]
        for number, step in enumerate(steps, first):
            step.number = number
        for step in steps:
            text = _MARKS.sub(lambda mark: str(self.marked[mark[0]].number), step.text)
            if step.follows and step.follows.number != step.number - 1:
                text = led(f"Going back to step {step.follows.number}", text)
            assert all(self.marked[mark].number for mark in _MARKS.findall(step.text))
            step.text = f"{text}."
        return Plan(self.syntax, steps)

    def query(self, span: range, role: Role, setting: Setting) -> Drafted:
        syntax, span = self.syntax, self.syntax.unbracketed(span)
        placed = len(self.placed)
        try:
            if syntax.kinds[span.start] == T.WITH:
                body, inner = self._with(span, setting)
                return self.query(body, role, inner)
            if syntax.opens(span.start) or syntax.places(span, *SET_OPERATIONS):
                return self._combined(span, role, setting)
            return draft_select(Track(self, setting, role), span)
        except NoWordsError:
            if placed < len(self.placed) and not setting.named:  # others may need a named query
                del self.placed[placed:]
            return self.quoted(span, role, setting)

    def quoted(self, span: range, role: Role, setting: Setting, lead: str = "") -> Drafted:
        track = Track(self, setting, role)
        words = track.wording.quoted(span, whole=True)
        used = dict.fromkeys(self.syntax.word(place) for place in span)
        for name in filter(setting.named.get, used):
            words += f", where `{name}` is {track.place(setting.named[name]()).rows}"
        count = None if lead else track.tally(self.syntax.text(span))
        track.add("sql", f"{lead or 'Run'} {words}", span, count)
        return track.finish(Relation("row", []))

    def _with(self, span: range, setting: Setting) -> tuple[range, Setting]:
        """A named query is drafted when it is first read, so one that nothing reads has no step."""
        syntax, place = self.syntax, span.start + 1
        recursive = syntax.kinds[place] == T.RECURSIVE
        place += recursive
        found = []
        while True:
            if not (places := syntax.places(range(place, span.stop), T.ALIAS)):
                raise NoWordsError
            opening = next(p for p in range(places[0], span.stop) if syntax.opens(p))
            found.append((range(place, places[0]), syntax.inside(opening)))
            place = found[-1][1].stop + 1
            if syntax.kinds[place] != T.COMMA:
                break
            place += 1
        if syntax.word(place) in ("cycle", "search"):
            raise NoWordsError
        named = dict(setting.named)
        inner = Setting(setting.parent, (*setting.withs, syntax.text(span[: place - span.start])))
        for number, (head, body) in enumerate(found):
            # Otherwise a name means a table until its own query has ended.
            sees_all = recursive or syntax.dialect == "sqlite"
            earlier = [syntax.text(range(span.start, head.start - 1))] if number else []
            withs = inner.withs if sees_all else (*setting.withs, *earlier)
            around = Setting(setting.parent, withs, named if sees_all else dict(named))
            draft = partial(self._named, head, body, around, sees_all)
            named[syntax.word(head.start)] = cache(draft)
        return range(place, span.stop), replace(inner, named=named)

    def _named(self, head: range, body: range, setting: Setting, sees_itself: bool) -> Drafted:
        syntax, name = self.syntax, self.syntax.word(head.start)
        reads = (T.FROM, T.JOIN, T.COMMA)
        loops = any(syntax.word(p) == name and syntax.kinds[p - 1] in reads for p in body)
        if sees_itself:
            others = {key: one for key, one in setting.named.items() if key != name}
            setting = replace(setting, named=others)
        if sees_itself and loops and syntax.places(body, T.UNION):
            whole = range(head.start, body.stop + 1)
            drafted = self.quoted(whole, "table", setting, "Build up rows by repeating")
        else:
            drafted = self.query(body, "table", setting)
        drafted.relation = renamed(drafted.relation, syntax, head[1:])
        return drafted

    def _combined(self, span: range, role: Role, setting: Setting) -> Drafted:
        syntax, track = self.syntax, Track(self, setting, role)
        last = max(syntax.places(span, *SET_OPERATIONS), default=span.start)
        tail = [c for c in syntax.clauses(span) if c.keyword in TAIL and c.span.start > last]
        body = range(span.start, tail[0].span.start) if tail else span
        if last == span.start and not (tail and syntax.unbracketed(body) != body):
            raise NoWordsError
        relation = self._set(track, body)
        scope = track.scope
        scope.clauses, scope.step = {clause.keyword: clause for clause in tail}, relation.step
        scope.sources = [Source("", relation)]
        scope.items = [Item(span, exp.column(one.name), field=one) for one in relation.fields]
        add_order(track, span)
        if role == "shown" and not syntax.places(span, *SET_OPERATIONS):
            track.add("output", f"Show {relation.labels}", body, slice(None))
        return track.finish(replace(relation))

    def _set(self, track: Track, span: range) -> Relation:
        syntax, places = self.syntax, self.syntax.places(span, *SET_OPERATIONS)
        if not places:
            return track.subquery(span, "table")
        # INTERSECT binds more tightly than the others, except in SQLite.
        loose = [p for p in places if syntax.kinds[p] != T.INTERSECT or syntax.dialect == "sqlite"]
        place = (loose or places)[-1]
        operator = range(place, place + 1 + (syntax.kinds[place + 1] in (T.ALL, T.DISTINCT)))
        if syntax.word(operator.stop) not in ("select", "from", "values", "("):  # as in BY NAME
            raise NoWordsError
        left = self._set(track, range(span.start, place))
        right = self._set(track, range(operator.stop, span.stop))
        form = _SETS[syntax.words(operator).removesuffix(" distinct")]
        text = form.format(_side(left), _side(right))
        track.add("set", text, operator, track.tally(syntax.text(span)), continues=False)
        merged = list(map(_merged, left.fields, right.fields)) * (syntax.kinds[place] == T.UNION)
        return Relation("row", merged or left.fields, track.scope.step)


def _side(relation: Relation) -> str:
    if len(relation.fields) > 1:
        return f"the rows from step {relation.step} ({relation.labels})"
    return f"{relation.labels} from step {relation.step}"


def _merged(left: Field, right: Field) -> Field:
    label = " or ".join(dict.fromkeys([*left.label.split(" or "), right.label]))
    column = left.column if left.column == right.column else None
    return Field(left.name, label, left.sort if left.sort == right.sort else "other", column)
