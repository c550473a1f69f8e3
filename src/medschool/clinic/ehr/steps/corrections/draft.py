"""The step that is being changed: what words may name there, and the splice into the query."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp, tokenize

from medschool.clinic.ehr.outline import T, quoted_name
from medschool.clinic.ehr.records import Column, Database
from medschool.clinic.ehr.steps.corrections.words import ROW_NOUNS, alike, meaningful
from medschool.clinic.ehr.steps.names import listed, participle
from medschool.clinic.ehr.steps.phrases import LOOSE
from medschool.clinic.ehr.steps.plan import Plan, Planned
from medschool.clinic.ehr.steps.scopes import TIMES, Field, Sort, Source
from medschool.clinic.ehr.steps.syntax import Node, NoWordsError, call_of
from medschool.clinic.ehr.values import Values
from medschool.errors import InputError

NUMBERS = ("whole", "number")
_COUNT = re.compile(r"^number of|\bcount\b")
_MEASURED = re.compile(r"(?:\(the )?(?:time in|number of) ")
_LENGTH = re.compile(r"\b(?:length|duration|minutes|hours|days|weeks|months|years)\b")
_UNIT = re.compile(r"\b(minute|hour|day|week|month|year|time)s\b")
_DIVIDED = re.compile(r"[^×÷]+ ÷ (\d+(?:\.\d*[1-9])?)(?:\.0)?")
_QUOTIENTS = {
    ("minute", "60"): "hour", ("hour", "24"): "day", ("day", "7"): "week", ("day", "365"): "year",
    ("day", "365.25"): "year",
}  # fmt: skip


@dataclass(frozen=True)
class Term:
    """A column or another expression that a step may test, sort by or show."""

    sql: str
    label: str
    sort: Sort
    column: Column | None = None
    is_rank: bool = False
    names: tuple[str, ...] = field(default=(), compare=False)
    """Besides the label. The first tells it from every other."""
    counts: bool = field(default=False, compare=False)
    """It is a COUNT, whatever its heading."""

    @property
    def is_id(self) -> bool:
        named = self.label.endswith("ID") or self.label in ("patient", "encounter")
        return named and not self.label.startswith("number of")

    @property
    def is_measure(self) -> bool:
        return self.sort in NUMBERS and not self.is_id

    @property
    def is_age(self) -> bool:
        since_birth = self.unit == "year" and re.search(r" from [^()]*birth date to ", self.label)
        return self.is_measure and bool("age" in self.label.split() or since_birth)

    @property
    def unit(self) -> str:
        """As its label tells it. A number of days that is divided is no longer in days."""
        named = _UNIT.search(re.split(" from | where ", self.label)[0])
        unit = named[1] if named else ""
        if not re.search("[×÷*/]", self.label):
            return unit
        divisor = _DIVIDED.fullmatch(self.label)
        return _QUOTIENTS.get((unit, divisor[1]), "") if divisor else ""

    @property
    def is_count(self) -> bool:
        return self.counts or (self.is_measure and bool(_COUNT.search(self.label)))

    @property
    def is_length(self) -> bool:
        return self.is_measure and bool(_LENGTH.search(self.label))


class Draft:
    def __init__(
        self, plan: Plan, step: Planned, database: Database, values: Values, trial: bool = False
    ) -> None:
        """A trial only asks whether the words would fit, and so spares the database."""
        self.plan, self.step, self.database, self.values = plan, step, database, values
        self.syntax, self.scope, self.wording = plan.syntax, step.scope, step.wording
        self.dialect, self.trial = database.dialect, trial

    @property
    def keys(self) -> list[Column]:
        """The stored columns that its SELECT groups by."""
        found = (self.scope.find(key) for key in self.scope.keys)
        return [one[2].column for one in found if one and one[2].column]

    def at(self, step: Planned) -> "Draft":
        return Draft(self.plan, step, self.database, self.values, trial=True)

    def spliced(self, *edits: tuple[range, str]) -> str:
        """The query with each span of tokens replaced. No text takes a space away with it."""
        sql = self.syntax.sql
        for span, text in sorted(edits, key=lambda edit: -edit[0].start):
            where = self.syntax.characters(span)
            before, after = sql[: where.start], sql[where.stop :]
            if not text:
                sql = before.removesuffix(" ") + " " * after[:1].isalnum() + after
            else:  # `WHERE(a)AND(b)` has no spaces of its own
                before += " " * before[-1:].isalnum()
                sql = before + text + " " * after[:1].isalnum() + after
        return sql

    @cached_property
    def terms(self) -> list[Term]:
        """The columns that its SELECT reads. One that a join equates with another counts once."""
        clause, found = self.scope.clauses.get("FROM"), list[Term]()
        joins = self.syntax.text(clause.span).lower() if clause else ""
        inner = not re.search(r"\b(?:left|right|full|or)\b", joins)
        for source in self.scope.sources:
            for own in source.relation.fields:
                term = self._column(source, own)
                pairs = ((one.sql, term.sql) for one in found if one.label == term.label)
                equal = any(f"{a} = {b}".lower() in joins for p in pairs for a, b in (p, p[::-1]))
                shared = own.name.lower() in self.scope.shared and source != self.scope.sources[0]
                if own.name and not (inner and (equal or shared)):
                    found.append(term)
        return found

    def term_of(self, node: Node, sql: str) -> Term:
        if found := self.scope.find(node):
            return self._column(*found[1:])
        known, label = self.wording.field(node), sql
        if not node.find(exp.Select):  # to word a subquery would plan it again
            with suppress(NoWordsError):
                label = self.wording.value(node).removeprefix("the ").replace(LOOSE, "")
        sort = "other" if node.find(exp.Select) else self.wording.sort(node)
        sort = "number" if sort == "other" and _MEASURED.match(label) else sort
        item = self.scope.item(node)
        counts = call_of(item.node if item and item.node else node)[0] == "count"
        return Term(sql, label, sort, None, bool(known and known.is_rank), (label, sql), counts)

    def term_at(self, span: range) -> Term:
        return self.term_of(self.syntax.expression(span), self.syntax.text(span))

    def named(self, text: str, sorts: Collection[str] = (), *own: Term) -> Term | None:
        """Its full name counts before a looser one, and the step's `own` before others."""
        words = meaningful(text)
        terms = [t for t in dict.fromkeys([*own, *self.terms]) if not sorts or t.sort in sorts]
        counts = re.search(r"\bnumber of\b", text, re.IGNORECASE)  # is no "stay number"
        terms = [term for term in terms if not (counts and term.is_id)]
        for loose in (0, 1, 2) if words else ():
            wanted = _key(words, loose)
            found = [t for t in terms if wanted in (_key(n, loose) for n in _names(t, loose))]
            found = [term for term in found if term in own] or found
            if len(found) > 1:
                raise unclear(text, [f"the {term.names[0]}" for term in found])
            if found:
                return found[0]
        return None

    def are_nouns(self, text: str, of: Collection[Column] = ()) -> bool:
        """The words only say what its rows are, or those of the tables with these columns."""
        relations = [] if of else [source.relation for source in self.scope.sources]
        columns = of or [f.column for one in relations for f in one.fields if f.column]
        names = " ".join({*(c.table for c in columns), *(one.noun for one in relations)})
        others = (nouns for name, nouns in ROW_NOUNS.items() if re.search(name, names.lower()))
        nouns = " ".join([names, *others, "row record entry entrie event one"])
        return set(meaningful(nouns)).issuperset(meaningful(text))

    def _column(self, source: Source, own: Field) -> Term:
        plain = re.fullmatch(r"[a-z_]\w*", own.name, re.ASCII | re.IGNORECASE)
        plain = plain if plain and tokenize(own.name, self.dialect)[0].token_type == T.VAR else None
        cased = self.dialect == "postgres" and own.name != own.name.lower()
        cased = cased and (own.column is not None or quoted_name(own.name) in self.syntax.sql)
        name = own.name if plain and not cased else quoted_name(own.name)
        sql = f"{source.alias}.{name}" if source.alias else name
        titled = f"{self.scope.title(source)} {own.label}"
        names = (self.scope.label(source, own), own.name, sql, titled)
        return Term(sql, own.label, own.sort, own.column, own.is_rank, names)


def unclear(text: str, meanings: list[str]) -> InputError:
    return InputError(f"“{text}” could mean {listed(meanings, 'or')}. Say which.")


def _key(words: list[str], loose: int) -> set[str]:
    return alike(words) if loose else set(words)


def _names(term: Term, loose: int) -> Iterator[list[str]]:
    yield from map(meaningful, (term.label, *term.names))
    words = meaningful(term.label)
    if loose and term.sort in TIMES and (verb := participle(term.label)):
        yield [verb]
    if loose and term.sort in TIMES and len(words) == 1:
        yield [*words, "time"]
    if loose and term.label == "ID" and term.column:
        yield meaningful(term.column.table)
    if loose and term.is_id and len(words) > 1:
        yield from (words[:-1], [*words[:-1], "number"])
    if loose > 1 and len(words) > 1 and not term.is_id:
        yield words[-1:]
        if term.sort in TIMES or words[-1] in ("name", "description", "status"):
            yield words[:-1]
