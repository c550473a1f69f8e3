"""An expression as a noun phrase: "the average numeric value"."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from sqlglot import exp

from medschool.clinic.ehr.outline import LITERALS
from medschool.clinic.ehr.steps import times
from medschool.clinic.ehr.steps.moments import of_times, time_words
from medschool.clinic.ehr.steps.names import listed
from medschool.clinic.ehr.steps.scopes import TIMES, Field, Relation, Scope, Sort
from medschool.clinic.ehr.steps.summaries import (
    OTHER_SUMMARIES,
    SUMMARIES,
    is_summary,
    summary_words,
)
from medschool.clinic.ehr.steps.syntax import (
    Node,
    NoWordsError,
    Syntax,
    bare,
    call_of,
    only,
    whole_of,
)
from medschool.clinic.ehr.steps.times import Clock, Part, Time

_FUNCTIONS = {
    ("lower", 1): "{0} in lower case",
    ("upper", 1): "{0} in capitals",
    ("trim", 1): "{0} without spaces at its ends",
    ("length", 1): "the length of {0}",
    ("abs", 1): "{0} without its sign",
    ("round", 1): "{0} rounded to a whole number",
    ("round", 2): "{0} rounded to {1} decimals",
    ("floor", 1): "{0} rounded down",
    ("ceil", 1): "{0} rounded up",
    ("ceiling", 1): "{0} rounded up",
    ("sqrt", 1): "the square root of {0}",
    ("nullif", 2): "{0} (taken as missing if it is {1})",
    ("ifnull", 2): "{0} (or {1} if that is missing)",
    ("coalesce", 2): "{0} (or {1} if that is missing)",
    ("replace", 3): "{0} with {1} replaced by {2}",
    ("age", 2): "the time from {1} to {0}",
}
_SIGNS = {exp.Add: "+", exp.Sub: "−", exp.Mul: "×", exp.Div: "÷"}
_OPERATIONS = {
    exp.Mod: "the remainder of {0} ÷ {1}",
    exp.DPipe: "{0} followed by {1}",
    exp.IntDiv: "{0} ÷ {1} (whole numbers divide without a remainder)",
}


class Phrases(ABC):
    def __init__(
        self, syntax: Syntax, clock: Clock, scope: Scope, plan: Callable[[range], Relation]
    ) -> None:
        self.syntax, self.clock, self.scope, self._plan = syntax, clock, scope, plan

    @abstractmethod
    def condition(self, node: Node) -> str: ...

    @abstractmethod
    def window(self, node: exp.Window) -> str: ...

    def relation(self, node: Node) -> Relation | None:
        span = self.syntax.subquery(node)
        return self._plan(span) if span else None

    def quoted(self, span: range, *, whole: bool = False) -> str:
        """As SQL, in which each subquery is its step unless `whole`."""
        for place in span if whole else self.syntax.own(span):
            table = self.syntax.word(place - 2) if self.syntax.word(place - 1) == "." else None
            named = self.syntax.kinds[place] not in LITERALS and self.syntax.word(place + 1) != "."
            if named and (found := self.scope.find(exp.column(self.syntax.word(place), table))):
                self.scope.depend_on(found[0])

        def subquery(inside: range) -> str:
            relation = self._plan(inside)
            return f"{relation.labels} from step {relation.step}"

        return self.syntax.quoted(span, None if whole else subquery)

    def meant(self, node: Node) -> Node:
        """What an alias stands for, unless a step has already worked that out."""
        node, seen = bare(node), []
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
        if name in ("count", "row_number", "rank", "dense_rank") or whole_of(node) is not None:
            return "whole"
        if isinstance(node, exp.Window | exp.Filter):
            return self.sort(node.this)
        if name in ("min", "max", "sum", "lag", "lead", "coalesce", "nullif") and arguments:
            return self.sort(arguments[0])
        if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.INTEGER_TYPES):
            return "whole"
        if isinstance(node, exp.Predicate) and not isinstance(node, exp.SubqueryPredicate):
            return "whole"
        inputs = [node.this, node.expression] if type(node) in _SIGNS else []
        if isinstance(node, exp.Case):
            inputs = [one.args["true"] for one in node.args["ifs"]] + [node.args.get("default")]
        if inputs and all(self.sort(one) == "whole" for one in inputs if one):
            return "whole"
        relation = self.relation(node)
        return relation.fields[0].sort if relation and relation.fields else "other"

    def value(self, node: Node) -> str:
        node = self.meant(node)
        if isinstance(node, exp.Column):
            return self._column(node)
        if found := self.field(node):
            return f"the {found.label}"
        if relation := self.relation(node):
            return self._looked_up(relation)
        if words := of_times(self, node):
            return words
        if call_of(node)[0]:
            try:
                return self._call(node)
            except NoWordsError:
                return self.quoted(self.syntax.call_span(node))
        return _constant(node) or self._operation(node)

    def operand(self, node: Node) -> str:
        """In brackets if the words around it could be taken for its own."""
        words, node = self.value(node), self.meant(node)
        tally = isinstance(node, exp.Sub) and times.tally_of(node.this)
        loose = isinstance(node, exp.Binary | exp.Predicate | exp.Not | exp.Case | exp.Filter)
        return f"({words})" if loose and not tally and not self.time(node) else words

    def _argument(self, node: Node) -> str:
        """Words after "the total x" might apply to x, so it is set apart."""
        name, arguments = call_of(self.meant(node))
        nested = name and not all(map(_is_simple, arguments)) and not self.field(node)
        return f"({self.value(node)})" if nested else self.operand(node)

    def _column(self, node: exp.Column) -> str:
        found = self.scope.find(node)
        if not found:
            if worked_out := self.field(node):
                return f"the {worked_out.label}"
            return f"`{'.'.join(part.name for part in node.parts)}`"
        scope, source, field = found
        if scope is not self.scope:
            self.scope.depend_on(scope)
            outer = [one for out in self.scope.outwards() for one in out.sources]
            alike = [one.relation.noun for one in outer].count(source.relation.noun) > 1
            where = f" from step {scope.step}" * alike
            return f"the {field.label} of that {scope.title(source)}{where}"
        loose = self.is_loose(node)
        return f"the {scope.label(source, field, not node.table)}" + " of one of its rows" * loose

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
        return any(self.shape(key) == self.shape(node) for key in self.scope.keys)

    def shape(self, node: Node) -> object:
        """Equal for two expressions that are the same."""
        node = self.meant(node)
        if found := self.scope.own(node):
            return found
        name = call_of(node)[0] or (node.key, node.name)
        return name, [self.shape(one) for one in node.iter_expressions()]

    def _looked_up(self, relation: Relation) -> str:
        label = relation.fields[0].label if relation.fields else "value"
        if not relation.single and self.syntax.dialect == "sqlite":  # the others refuse a second
            return f"the {label} of the first row from step {relation.step}"
        where = f" from step {relation.step}"
        return f"the {label.removesuffix(where)}{where}"

    def moment(self, node: Node) -> str:
        """Of what is known to be a time, so that a text is read as one too."""
        time = self.time(node)
        return time_words(self, time) if time else self.operand(node)

    def _call(self, node: Node) -> str:
        name, arguments = call_of(node)
        only(node, "this", "expressions")
        if name in SUMMARIES and len(arguments) < 2:
            return summary_words(self, name, arguments[0] if arguments else exp.Star())
        if name in ("if", "iif") and len(arguments) == 3:
            yes, no = map(self.operand, arguments[1:])
            return f"({yes} if {self.condition(arguments[0])}, otherwise {no})"
        words = [self._argument(one) for one in arguments]
        if form := (_FUNCTIONS | OTHER_SUMMARIES).get((name, len(words))):
            return form.format(*words)
        if name in ("min", "least", "max", "greatest"):
            return f"the {'lowest' if name in ('min', 'least') else 'highest'} of ({listed(words)})"
        if name == "coalesce":
            return f"the first of ({listed(words)}) that is not missing"
        if name in ("substr", "substring") and len(words) == 3 and whole_of(arguments[1]) == 1:
            if (whole_of(arguments[2]) or 0) > 0:
                return f"the first {words[2]} characters of {words[0]}"
        raise NoWordsError

    def _operation(self, node: Node) -> str:
        if type(node) in _SIGNS:
            return self._arithmetic(node)
        if form := _OPERATIONS.get(type(node)):
            return form.format(self.operand(node.this), self.operand(node.expression))
        if isinstance(node, exp.Neg):
            return f"−{self.operand(node.this)}"
        if isinstance(node, exp.Case):
            return self._cases(node)
        if isinstance(node, exp.Cast):
            return self._converted(node)
        if isinstance(node, exp.Window):
            return self.window(node)
        if isinstance(node, exp.Filter):
            kept = self.condition(node.expression.this)
            return f"{self.value(node.this)}, of only those where {kept}"
        if isinstance(node, exp.WithinGroup):
            name, arguments = call_of(node.this)
            (key, *more) = node.expression.expressions
            form = OTHER_SUMMARIES.get((name.replace("percentile", "quantile"), 2))
            if form and len(arguments) == 1 and not more and not key.args.get("desc"):
                return form.format(self.operand(key.this), self.value(arguments[0]))
        if isinstance(node, exp.Predicate | exp.Connector | exp.Not):
            return f"whether {self.condition(node)}"
        raise NoWordsError

    def _arithmetic(self, node: Node) -> str:
        left, right = node.this, node.expression
        if {self.sort(left), self.sort(right)} & {*TIMES} and self.syntax.dialect == "sqlite":
            raise NoWordsError  # it reads a time's text as a number, which is its year
        level = (exp.Add, exp.Sub) if isinstance(node, exp.Add | exp.Sub) else (exp.Mul,)
        first = self.value(left) if isinstance(left, level) else self.operand(left)
        words = f"{first} {_SIGNS[type(node)]} {self.operand(right)}"
        if not isinstance(node, exp.Div) or self.syntax.dialect == "duckdb":
            return words
        return words + " (dropping the remainder)" * (self.sort(node) == "whole")

    def _cases(self, node: exp.Case) -> str:
        cases = []
        for case in node.args["ifs"]:
            if node.this:
                test = f"{self.operand(node.this)} is {self.operand(case.this)}"
            else:
                test = self.condition(case.this)
            cases.append(f"{self.operand(case.args['true'])} if {test}")
        default = node.args.get("default")
        return ", otherwise ".join([*cases, self.operand(default) if default else "nothing"])

    def _converted(self, node: exp.Cast) -> str:
        kinds = {
            "a whole number": exp.DataType.INTEGER_TYPES,
            "a number": exp.DataType.REAL_TYPES,
            "text": exp.DataType.TEXT_TYPES,
        }
        for kind, types in kinds.items():
            if node.to.is_type(*types) and not node.to.expressions:
                if kind == "a whole number":
                    kind += (
                        " (fraction dropped)" if self.syntax.dialect == "sqlite" else " (rounded)"
                    )
                failing = " (missing if it is none)" * isinstance(node, exp.TryCast)
                return f"{self._argument(node.this)} as {kind}{failing}"
        raise NoWordsError


def quoted_text(text: str) -> str:
    return "“" + text.replace("\0", "␀") + "”"


def _constant(node: Node) -> str | None:
    if isinstance(node, exp.Literal):
        return quoted_text(node.name) if node.is_string else node.name
    if isinstance(node, exp.Boolean):
        return "true" if node.this else "false"
    return "nothing" if isinstance(node, exp.Null) else None


def _is_simple(node: Node) -> bool:
    return isinstance(node, exp.Column | exp.Literal | exp.Star | exp.Distinct)
