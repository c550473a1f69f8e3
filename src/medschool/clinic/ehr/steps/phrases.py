"""An expression as a noun phrase: "the average numeric value"."""

from abc import ABC, abstractmethod

from sqlglot import exp

from medschool.clinic.ehr.outline import LITERALS
from medschool.clinic.ehr.steps import times
from medschool.clinic.ehr.steps.meanings import Meanings
from medschool.clinic.ehr.steps.moments import of_times, time_words
from medschool.clinic.ehr.steps.names import listed
from medschool.clinic.ehr.steps.operations import operation_words
from medschool.clinic.ehr.steps.scopes import Relation
from medschool.clinic.ehr.steps.summaries import (
    OTHER_SUMMARIES,
    SUMMARIES,
    counted_test,
    summary_words,
)
from medschool.clinic.ehr.steps.syntax import (
    Node,
    NoWordsError,
    call_of,
    only,
    whole_of,
)

_FUNCTIONS = {
    ("lower", 1): "{0} in lower case",
    ("upper", 1): "{0} in capitals",
    ("trim", 1): "{0} without spaces at its ends",
    ("length", 1): "the length of {0}",
    ("abs", 1): "{0} without its sign",
    ("round", 1): "{0} rounded to a whole number",
    ("round", 2): "{0} rounded to {1} decimal places",
    ("floor", 1): "{0} rounded down",
    ("ceil", 1): "{0} rounded up",
    ("ceiling", 1): "{0} rounded up",
    ("sqrt", 1): "the square root of {0}",
    ("nullif", 2): "{0} (taken as missing if it is {1})",
    ("ifnull", 2): "{0} (or {1} if that is missing)",
    ("coalesce", 2): "{0} (or {1} if that is missing)",
    ("replace", 3): "{0} with {1} replaced by {2}",
}
LOOSE = " of one of its rows"
_OPEN_ENDED = (exp.Binary, exp.Predicate, exp.Not, exp.Case, exp.Filter, exp.Window)


class Phrases(Meanings, ABC):
    @abstractmethod
    def condition(self, node: Node) -> str: ...

    @abstractmethod
    def window(self, node: exp.Window) -> str: ...

    def quoted(self, span: range, *, whole: bool = False) -> str:
        """As SQL, in which each subquery is its step unless `whole`."""

        def subquery(inside: range) -> str:
            relation = self._plan(inside)
            return f"{relation.labels} from step {relation.step}"

        places = span if whole else self.syntax.own(span)
        legend = list(dict.fromkeys(filter(None, map(self._explained, places))))
        words = self.syntax.quoted(span, None if whole else subquery)
        return words + f" ({'; '.join(legend)})" * bool(legend)

    def _explained(self, place: int) -> str | None:
        """A name in quoted SQL, unless it plainly is the one table's own column."""
        syntax, scope = self.syntax, self.scope
        if syntax.kinds[place] in LITERALS or syntax.word(place + 1) in (".", "("):
            return None
        table = syntax.word(place - 2) if syntax.word(place - 1) == "." else None
        node = exp.column(syntax.word(place), table)
        if not (found := scope.find(node)):
            item = scope.item(node)
            if not item or place in item.span:
                return None
            words = f"the {item.field.label}" if item.field else syntax.quoted(item.span)
            return f"`{item.alias}` is {words}"
        stored = found[2].column and found[2].column.name == found[2].name
        if stored and found[0] is scope and (len(scope.sources) == 1 or not table):
            return None
        name = syntax.quoted(range(place - 2 * bool(table), place + 1))
        return f"{name} is {self._column(node)}"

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
        return _constant(node) or operation_words(self, node)

    def operand(self, node: Node) -> str:
        """In brackets if the words around it could be taken for its own."""
        words, node = self.value(node), self.meant(node)
        tally = isinstance(node, exp.Sub) and times.tally_of(node.this)
        open_ended = isinstance(node, _OPEN_ENDED) or counted_test(node)
        loose = open_ended and not (tally or self.field(node) or self.time(node))
        return f"({words})" if loose else words

    def argument(self, node: Node) -> str:
        """Words after "the total x" might apply to x, so it is set apart."""
        name, arguments = call_of(self.meant(node))
        if not name or self.field(node):
            return self.operand(node)
        words = self.value(node)
        of_a_phrase = name in SUMMARIES and " of the " in words
        return f"({words})" if of_a_phrase or not all(map(_is_simple, arguments)) else words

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
        return f"the {scope.label(source, field, not node.table)}" + LOOSE * loose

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
            return summary_words(self, node)
        if name in ("if", "iif") and len(arguments) == 3:
            yes, no = map(self.operand, arguments[1:])
            return f"({yes} if {self.condition(arguments[0])}, otherwise {no})"
        words = [self.argument(one) for one in arguments]
        if name == "round" and words[1:] == ["1"]:
            return f"{words[0]} rounded to 1 decimal place"
        if form := (_FUNCTIONS | OTHER_SUMMARIES).get((name, len(words))):
            return form.format(*words)
        if name in ("min", "least", "max", "greatest"):
            return f"the {'lowest' if name in ('min', 'least') else 'highest'} of ({listed(words)})"
        if name == "coalesce":
            return f"the first of ({listed(words)}) that is not missing"
        numbers = [whole_of(one) or 0 for one in arguments[1:]]
        if name in ("substr", "substring") and len(words) == 3 and numbers[0] == 1 <= numbers[1]:
            return f"the first {words[2]} characters of {words[0]}"
        raise NoWordsError


def quoted_text(text: str) -> str:
    return "“" + text.replace("\0", "␀").replace("”", "””") + "”"


def _constant(node: Node) -> str | None:
    if isinstance(node, exp.Literal):
        return quoted_text(node.name) if node.is_string else node.name
    if isinstance(node, exp.Boolean):
        return "true" if node.this else "false"
    return "nothing" if isinstance(node, exp.Null) else None


def _is_simple(node: Node) -> bool:
    return isinstance(node, exp.Column | exp.Literal | exp.Star | exp.Distinct)
