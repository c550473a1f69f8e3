"""An expression as a noun phrase: "the average numeric value"."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from sqlglot import exp

from medschool.clinic.ehr.steps import times
from medschool.clinic.ehr.steps.names import listed, plural
from medschool.clinic.ehr.steps.scopes import TIMES, Field, Relation, Role, Scope, Sort
from medschool.clinic.ehr.steps.syntax import (
    Node,
    NoWordsError,
    Syntax,
    bare,
    call_of,
    only,
    text_of,
    whole_of,
)
from medschool.clinic.ehr.steps.times import Clock, Part, Time

SUMMARIES = {
    "count": "number", "sum": "total", "total": "total", "avg": "average", "mean": "average",
    "min": "lowest", "max": "highest", "median": "median",
}  # fmt: skip
_OTHER_SUMMARIES = {
    ("stddev", 1): "the sample standard deviation of {0}",
    ("stddev_samp", 1): "the sample standard deviation of {0}",
    ("stddev_pop", 1): "the population standard deviation of {0}",
    ("variance", 1): "the sample variance of {0}",
    ("corr", 2): "the correlation of {0} with {1}",
    ("quantile_cont", 2): "the {1} quantile (interpolated) of {0}",
    ("quantile_disc", 2): "the {1} quantile of {0}",
    ("arg_max", 2): "{0} where {1} is highest",
    ("arg_min", 2): "{0} where {1} is lowest",
    ("any_value", 1): "{0} of any one of them",
    ("group_concat", 1): "a list of {0} of each",
    ("array_agg", 1): "a list of {0} of each",
    ("list", 1): "a list of {0} of each",
    ("group_concat", 2): "a list of {0} of each, separated by {1}",
    ("string_agg", 2): "a list of {0} of each, separated by {1}",
    ("bool_or", 1): "{0}, for at least one of them",
    ("bool_and", 1): "{0}, for all of them",
}
_UNWORDED_SUMMARIES = set(
    "mode quantile percentile_cont percentile_disc var_pop var_samp covar_pop covar_samp count_if "
    "countif first last max_by min_by product every json_group_array json_agg jsonb_agg histogram "
    "approx_count_distinct approx_quantile regr_slope regr_intercept".split()
)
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
_DAY_IN = {24: "hours", 24 * 60: "minutes", 24 * 60 * 60: "seconds"}


class Phrases(ABC):
    def __init__(
        self, syntax: Syntax, clock: Clock, scope: Scope, plan: Callable[[range, Role], Relation]
    ) -> None:
        self.syntax, self.clock, self.scope, self._plan = syntax, clock, scope, plan

    @abstractmethod
    def condition(self, node: Node) -> str: ...

    @abstractmethod
    def window(self, node: exp.Window) -> str: ...

    def relation(self, node: Node, role: Role) -> Relation | None:
        span = self.syntax.subquery(node)
        return self._plan(span, role) if span else None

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
        relation = self.relation(node, "value")
        return relation.fields[0].sort if relation and relation.fields else "other"

    def value(self, node: Node) -> str:
        node = self.meant(node)
        if isinstance(node, exp.Column):
            return self._column(node)
        if found := self.field(node):
            return f"the {found.label}"
        if relation := self.relation(node, "value"):
            return self._looked_up(relation)
        if words := self._of_times(node):
            return words
        if call_of(node)[0]:
            try:
                return self._call(node)
            except NoWordsError:
                return self.syntax.quoted(self.syntax.call_span(node))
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
            alike = [one.relation.noun for one in outer[len(self.scope.sources) :]]
            where = f" from step {source.step}" * (alike.count(source.relation.noun) > 1)
            return f"the {field.label} of that {source.relation.noun}{where}"
        loose = self._is_loose(node)
        return f"the {scope.label(source, field)}" + " of one of its rows" * loose

    def _is_loose(self, node: exp.Column) -> bool:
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

    def _of_times(self, node: Node) -> str | None:
        name, arguments = call_of(node)
        if text_of(node) is None and (time := self.time(node)):
            return self.time_words(time)
        if part := self.part(node):
            return f"the {part.name} of {self.operand(part.of)}"
        if taken := times.field_of(node):
            whole = self.operand(taken[1])
            if taken[0] == "epoch":
                return f"{whole} in seconds" + " since 1970" * (self.sort(taken[1]) in TIMES)
            return f"the {taken[0]} part of {whole}"
        if span := times.span_of(node):
            return times.amount_words(*span)
        if name in ("date_diff", "datediff", "date_sub", "datesub") and len(arguments) == 3:
            unit = (text_of(arguments[0]) or "").lower().removesuffix("s")
            # date_diff counts the midnights or new years between, however short the time.
            kind = "whole" if "sub" in name else "clock" if unit in times.UNITS[:3] else "calendar"
            words = self._elapsed(f"number of {kind} {unit}s", *arguments[1:])
            return words if unit in times.UNITS else None
        if isinstance(node, exp.Mul):
            for factor, days in ((node.this, node.expression), (node.expression, node.this)):
                unit = _DAY_IN.get(whole_of(factor) or 0, "")
                if unit and (ends := _difference(bare(days))) and ends[0] == "day":
                    return self._elapsed(f"time in {unit}", *ends[1:])
        if ends := _difference(node):
            return self._elapsed(f"time in {ends[0]}s", *ends[1:])
        if isinstance(node, exp.Sub) and self.syntax.dialect != "sqlite":
            sorts = {self.sort(node.this), self.sort(node.expression)}
            what = "number of days" if sorts == {"day"} else "time"
            return self._elapsed(what, node.expression, node.this) if sorts <= {*TIMES} else None
        return None

    def _elapsed(self, what: str, start: Node, end: Node) -> str:
        return f"the {what} from {self.moment(start)} to {self.moment(end)}"

    def moment(self, node: Node) -> str:
        """Of what is known to be a time, so that a text is read as one too."""
        time = self.time(node)
        return self.time_words(time) if time else self.operand(node)

    def time_words(self, time: Time) -> str:
        moment = self.clock.moment(time)
        exact = moment and times.period_words(moment, "day" if time.dated else "second")
        if moment and not time.dated and moment == times.start_of(moment, "day"):
            exact = f"the start of {times.period_words(moment, 'day')}"
        if exact and not time.present:
            return exact
        moves = [move for move in time.moves if move[0] != 0]
        today = time.present and (moves[:1] == [(None, "day")] or (time.dated and not moves))
        moves = moves[today:]
        if time.origin and not time.present:
            raise NoWordsError
        words = "today" if today else "now" if time.present else self.operand(time.base)
        for count, unit in moves:
            if count is not None:
                way = "before" if count < 0 else "after"
                words = f"{times.amount_words(abs(count), unit)} {way} {words}"
            elif words in ("now", "today"):
                words = f"the start of this {unit}"
            else:
                words = f"the {unit} of {words}"
                words = words if unit == "day" and time.dated else f"the start of {words}"
        return f"{words} ({exact})" if exact else words

    def _call(self, node: Node) -> str:
        name, arguments = call_of(node)
        only(node, "this", "expressions")
        if name in SUMMARIES and len(arguments) < 2:
            return self._summary(name, arguments[0] if arguments else exp.Star())
        if name in ("if", "iif") and len(arguments) == 3:
            yes, no = map(self.operand, arguments[1:])
            return f"({yes} if {self.condition(arguments[0])}, otherwise {no})"
        words = [self._argument(one) for one in arguments]
        if form := (_FUNCTIONS | _OTHER_SUMMARIES).get((name, len(words))):
            return form.format(*words)
        if name in ("min", "least", "max", "greatest"):
            return f"the {'lowest' if name in ('min', 'least') else 'highest'} of ({listed(words)})"
        if name == "coalesce":
            return f"the first of ({listed(words)}) that is not missing"
        if name in ("substr", "substring") and len(words) == 3 and whole_of(arguments[1]) == 1:
            if (whole_of(arguments[2]) or 0) > 0:
                return f"the first {words[2]} characters of {words[0]}"
        raise NoWordsError

    def _summary(self, name: str, of: Node) -> str:
        distinct = isinstance(of, exp.Distinct)
        if distinct and len(of.expressions) != 1:
            raise NoWordsError
        of = of.expressions[0] if distinct else of
        if name == "count" and not distinct and (isinstance(of, exp.Star) or whole_of(of)):
            return f"the number of {self._counted()}"
        words, word, field = self.operand(of), SUMMARIES[name], self.field(of)
        label = words.removeprefix("the ") if field and words == f"the {field.label}" else None
        label = None if label and " from step " in label else label
        if distinct:
            values = plural(label) if label else f"values of {words}"
            return f"the {word} of {'the ' * (name != 'count')}different {values}"
        if name == "count":
            return f"the number of {self._counted()} where {words} is not missing"
        if name in ("min", "max") and self.sort(of) in TIMES:
            word = "earliest" if name == "min" else "latest"
        return f"the {word} {label}" if label else f"the {word} of {words}"

    def _counted(self) -> str:
        """After a join, a row is no longer one of the first table's."""
        sources = self.scope.sources
        return plural(sources[0].relation.noun) if len(sources) == 1 else "rows"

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
            form = _OTHER_SUMMARIES.get((name.replace("percentile", "quantile"), 2))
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
                    kind += " (fraction dropped)" if self.syntax.dialect == "sqlite" else " (rounded)"
                failing = " (missing if it is none)" * isinstance(node, exp.TryCast)
                return f"{self._argument(node.this)} as {kind}{failing}"
        raise NoWordsError


def is_summary(node: Node) -> bool:
    """It makes one value of many rows."""
    name, arguments = call_of(node)
    outer = node.parent if isinstance(node.parent, exp.Filter) else node
    if isinstance(outer.parent, exp.Window) and outer.arg_key == "this":
        return False
    if isinstance(node, exp.WithinGroup) or name in _UNWORDED_SUMMARIES:
        return True
    return len(arguments) < 2 if name in SUMMARIES else (name, len(arguments)) in _OTHER_SUMMARIES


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


def _difference(node: Node) -> tuple[str, Node, Node] | None:
    """The unit, start and end of one running number of days or seconds less another."""
    if not isinstance(node, exp.Sub):
        return None
    end, start = times.tally_of(node.this), times.tally_of(node.expression)
    return (end[0], start[1], end[1]) if end and start and end[0] == start[0] else None
