"""What an expression stands for in its SELECT, and what sort of value it gives."""

from collections.abc import Callable

from sqlglot import exp

from medschool.clinic.ehr.steps import times
from medschool.clinic.ehr.steps.scopes import TIMES, Field, Item, Relation, Scope, Sort
from medschool.clinic.ehr.steps.summaries import is_summary
from medschool.clinic.ehr.steps.syntax import Node, Syntax, bare, call_of, whole_of
from medschool.clinic.ehr.steps.times import Clock, Part, Time

_WHOLE = ("count", "row_number", "rank", "dense_rank", "ntile", "length", "unixepoch")


class Meanings:
    def __init__(
        self, syntax: Syntax, clock: Clock, scope: Scope, plan: Callable[[range], Relation]
    ) -> None:
        self.syntax, self.clock, self.scope, self._plan = syntax, clock, scope, plan

    def relation(self, node: Node) -> Relation | None:
        span = self.syntax.subquery(node)
        return self._plan(span) if span else None

    def meant(self, node: Node) -> Node:
        """What an alias stands for, unless a step has already worked that out."""
        self.syntax.spend()
        node = bare(node)
        seen: list[Item] = []
        while not self.scope.own(node) and (item := self.scope.item(node)):
            if item.field or item.node is None or any(item is one for one in seen):
                break
            seen.append(item)
            node = bare(item.node)
        return node

    def field(self, node: Node) -> Field | None:
        node = self.meant(node)
        if found := self.scope.find(node):
            return found[2]
        item = self.scope.item(node) or next((i for i in self.scope.items if i.node is node), None)
        return item.field if item else None

    def time(self, node: Node) -> Time | None:
        return self.clock.read(self.meant(node), lambda one: self.sort(one) == "day")

    def part(self, node: Node) -> Part | None:
        node = self.meant(node)
        part = times.part_of(node) or times.prefix_of(node)
        # EXTRACT also takes the parts of a span of time, and substr those of any text.
        return part if part and (self.sort(part.of) in TIMES or self._names_a_time(node)) else None

    def _names_a_time(self, node: Node) -> bool:
        return call_of(node.this if isinstance(node, exp.Cast) else node)[0] == "strftime"

    def sort(self, node: Node) -> Sort:
        node = self.meant(node)
        name, arguments = call_of(node)
        if found := self.field(node):
            return found.sort
        if isinstance(node, exp.Column):
            return "other"
        if time := self.time(node):
            return "day" if time.dated else "time"
        if isinstance(node, exp.Window | exp.Filter | exp.Neg):
            return self.sort(node.this)
        if name in ("min", "max", "least", "greatest", "coalesce", "ifnull") and arguments:
            sorts = set(map(self.sort, arguments))
            return "time" if sorts == {*TIMES} else sorts.pop() if len(sorts) == 1 else "other"
        if name in ("lag", "lead", "first_value", "last_value", "nullif", "abs") and arguments:
            return self.sort(arguments[0])
        if self._is_whole(node):
            return "whole"
        relation = self.relation(node)
        return relation.fields[0].sort if relation and relation.fields else "other"

    def _is_whole(self, node: Node) -> bool:
        """Where it is, SQLite and PostgreSQL divide without a remainder."""
        (name, arguments), dialect = call_of(node), self.syntax.dialect
        if name == "sum" and len(arguments) == 1:
            field = self.field(arguments[0])
            small = not field or bool(field.column and "big" not in field.column.type.lower())
            # PostgreSQL's sum of large whole numbers is a decimal one.
            return self.sort(arguments[0]) == "whole" and (small or dialect != "postgres")
        if isinstance(node, exp.Cast):
            return node.to.is_type(*exp.DataType.INTEGER_TYPES)
        if isinstance(node, exp.Case):
            results = [one.args["true"] for one in node.args["ifs"]] + [node.args.get("default")]
            return all(self.sort(one) == "whole" for one in results if one)
        if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Mod):
            sides = [bare(node.this), bare(node.expression)]
            if dialect == "sqlite":
                return all(_is_whole_text(one) or self.sort(one) == "whole" for one in sides)
            return set(map(self.sort, sides)) in ({"whole"}, {"day"})
        tests = isinstance(node, exp.Predicate) and not isinstance(node, exp.SubqueryPredicate)
        return tests or name in _WHOLE or whole_of(node) is not None

    def is_loose(self, node: exp.Column) -> bool:
        """SQLite lets a group show a column that differs among its rows."""
        if self.syntax.dialect != "sqlite" or not self.scope.summed_up:
            return False
        outer: Node | None = node
        while outer:
            if is_summary(outer) or isinstance(outer, exp.Filter) or self.is_key(outer):
                return False
            outer = outer.parent
        return True

    def is_key(self, node: Node) -> bool:
        return bool(self.scope.keys) and self.shape(node) in map(self.shape, self.scope.keys)

    def shape(self, node: Node) -> object:
        """Equal for two expressions that are the same."""
        node = self.meant(node)
        if found := self.scope.own(node):
            return found
        name = call_of(node)[0] or (node.key, node.name)
        return name, [self.shape(one) for one in node.iter_expressions()]


def _is_whole_text(node: Node) -> bool:
    part, tally = times.part_of(node), times.tally_of(node)
    return part is not None or (tally is not None and tally[0] == "second")
