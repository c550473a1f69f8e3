"""A condition as a clause: "the age is at least 65". NOT is carried inwards to each test."""

import re
from datetime import datetime

from sqlglot import exp

from medschool.clinic.ehr.steps.names import listed, participle
from medschool.clinic.ehr.steps.periods import Periods
from medschool.clinic.ehr.steps.phrases import Phrases, quoted_text
from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.clinic.ehr.steps.summaries import counts_rows
from medschool.clinic.ehr.steps.syntax import Node, NoWordsError, call_of, only, text_of, whole_of
from medschool.clinic.ehr.steps.times import FORMATS

SIGNS: dict[type[Node], str] = {
    exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">=",
}  # fmt: skip
OPPOSITE = {"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_WORDS = {
    "=": "is", "<>": "is not", "<": "is less than", "<=": "is at most", ">": "is more than",
    ">=": "is at least",
}  # fmt: skip
_TEXT_TESTS = {"contains": "contain", "starts_with": "start with", "ends_with": "end with"}
_WHEN = re.compile("is ((?:in|on|before|after|from|no (?:earlier|later)) .*)", re.DOTALL)
_NOT_ITS_OWN = re.compile("’| from | where | among |(?<!number)(?<!length) of ")
_MISSING_TOO = "(a missing value is compared too)"
_AS_TEXT = " (compared as text)"
_AS_NUMBER = " (text is compared with a number here, and every text counts as greater)"
_DENIAL = re.compile("is not |is none of |does not ")

Test = tuple[Node | None, str]
"""What is tested and what is said of it, or else a whole clause."""


class Conditions:
    def __init__(self, phrases: Phrases) -> None:
        self._phrases, self._periods = phrases, Periods(phrases)

    def clause(self, node: Node, negated: bool = False) -> str:
        subject, said = self._test(node, negated)
        return f"{self._phrases.operand(subject)} {said}" if subject else said

    def all_of(self, nodes: list[Node], alone: bool) -> str:
        return self.clause(nodes[0]) if alone and nodes else self._each(nodes, False, " and ")

    def kept(self, node: Node) -> str:
        """What follows "Keep those"."""
        phrases = self._phrases
        subject, said = self._test(node, False)
        if not subject:
            return f"where {said}"
        words = phrases.operand(subject)
        field = phrases.field(subject)
        if field and words == f"the {field.label}" and phrases.scope.own(subject):
            verb, when = participle(field.label), _WHEN.fullmatch(said)
            if verb and when and field.sort in TIMES:
                return f"{verb} {when[1]}"
            if said.startswith(f"is {words} of that ") and _equates_columns(node):
                return f"with the same {field.label} as {said.removeprefix(f'is {words} of ')}"
        if words.startswith("the ") and not _NOT_ITS_OWN.search(words):
            return f"whose {words[4:]} {said}"
        return f"where {words} {said}"

    def _test(self, node: Node, negated: bool) -> Test:
        subject, said = self._stated(node, negated)
        # A reader expects "is not X" to hold of a missing value. In SQL it doesn't.
        counts = subject is not None and call_of(self._phrases.meant(subject))[0] == "count"
        told = counts or said.endswith(("missing", _MISSING_TOO))
        return subject, said + " (and is not missing)" * bool(_DENIAL.match(said) and not told)

    def _stated(self, node: Node, negated: bool) -> Test:
        phrases = self._phrases
        node = phrases.meant(node)
        negated ^= bool(node.args.get("negate"))
        if isinstance(node, exp.Not):
            return self._stated(node.this, not negated)
        if isinstance(node, exp.And | exp.Or):
            return None, self._joined(node, negated)
        if sign := SIGNS.get(type(node)):
            sign, other = OPPOSITE[sign] if negated else sign, node.expression
            if isinstance(other, exp.Any | exp.All):
                every = isinstance(other, exp.All) != negated
                return node.this, self._quantified(sign, other.this, every)
            return self._compared(node.this, sign, other)
        if isinstance(node, exp.Exists) and (found := phrases.relation(node.this)):
            return None, f"step {found.step} leaves {'no' if negated else 'at least one'} row"
        if isinstance(node, exp.Between):
            return self._between(node, negated)
        if isinstance(node, exp.In):
            return self._among(node, negated)
        if isinstance(node, exp.Like | exp.ILike):
            return node.this, self._like(node, negated)
        if isinstance(node, exp.Is | exp.NullSafeEQ | exp.NullSafeNEQ):
            negated ^= isinstance(node, exp.NullSafeNEQ)
            verb, other = "is not" if negated else "is", node.expression
            if isinstance(other, exp.Null):
                return node.this, f"{verb} missing"
            return node.this, f"{verb} {phrases.operand(other)} {_MISSING_TOO}"
        name, arguments = call_of(node)
        if name in _TEXT_TESTS and len(arguments) == 2:
            verb = _verb(_TEXT_TESTS[name], negated)
            return arguments[0], f"{verb} {phrases.operand(arguments[1])} (capitals must match)"
        if isinstance(node, exp.Predicate | exp.Connector):
            raise NoWordsError
        return node, "is false" if negated else "is true"

    def _joined(self, node: exp.And | exp.Or, negated: bool) -> str:
        either = isinstance(node, exp.Or) != negated
        nodes = list(node.flatten(unnest=False))
        return "either " * either + self._each(nodes, negated, ", or " if either else " and ")

    def _each(self, nodes: list[Node], negated: bool, between: str) -> str:
        clauses = []
        for one in nodes:
            inner = self._phrases.meant(one)
            while isinstance(inner, exp.Not):
                inner = self._phrases.meant(inner.this)
            words = self.clause(one, negated)
            clauses.append(f"({words})" if isinstance(inner, exp.Connector) else words)
        return between.join(clauses)

    def _compared(self, left: Node, sign: str, right: Node) -> Test:
        phrases = self._phrases
        if _is_constant(left) and not _is_constant(right):
            left, sign, right = right, _MIRRORED.get(sign, sign), left
        if isinstance(right, exp.Null):
            return left, "is compared with NULL (which holds for no row, even if it is missing)"
        overall = counts_rows(left) and "GROUP BY" not in phrases.scope.clauses
        if overall and whole_of(right) == 0 and sign in (">", "="):
            return None, "there are any" if sign == ">" else "there are none"
        if timed := self._periods.compared(left, sign, right):
            return timed[0], f"is {timed[1]}"
        return left, f"{_WORDS[sign]} {phrases.operand(right)}{self._mismatch(left, right)}"

    def _mismatch(self, left: Node, right: Node) -> str:
        """SQLite compares what the others would convert or refuse."""
        phrases = self._phrases
        if phrases.syntax.dialect != "sqlite":
            return ""
        part, sorts = phrases.part(left), list(map(phrases.sort, (left, right)))
        if self._is_text_and_number(left, right) or self._is_text_and_number(right, left):
            return _AS_NUMBER
        if not isinstance(right, exp.Literal):
            return _AS_TEXT * (sorts == ["day", "time"])
        if part:
            width = len(datetime(2000, 1, 1).strftime(FORMATS.get(part.name, "")))
            return _AS_TEXT * (part.textual and len(right.name) != width)  # '6' is never '06'
        if sorts[0] in TIMES:
            field = phrases.field(left)
            declared = field.column.type.lower() if field and field.column else ""
            if re.search("char|clob|text", declared):
                return _AS_TEXT
            # A column of any other type makes a number of '2024'.
            numeric = not right.is_string or (declared and re.fullmatch(r"[\d.]+", right.name))
            return _AS_NUMBER if numeric else _AS_TEXT
        return _AS_TEXT * (sorts[0] == "text" and not right.is_string)

    def _is_text_and_number(self, text: Node, number: Node) -> bool:
        """A column or a CAST would lend its type to the other side."""
        part, number = self._phrases.part(text), self._phrases.meant(number)
        numeric = number.is_number or isinstance(number, exp.Add | exp.Sub | exp.Mul | exp.Div)
        return bool(part and part.textual and numeric)

    def _quantified(self, sign: str, query: Node, every: bool) -> str:
        if not (found := self._phrases.relation(query)):
            raise NoWordsError
        some = "every one" if every else "at least one"
        words = "differs from" if sign == "<>" else _WORDS[sign]
        return f"{words} {found.labels} of {some} of {found.rows}"

    def _between(self, node: exp.Between, negated: bool) -> Test:
        only(node, "this", "low", "high")
        verb, low, high = "is not" if negated else "is", node.args["low"], node.args["high"]
        if timed := self._periods.between(node.this, low, high):
            return timed[0], f"{verb} {timed[1]}"
        first, last = map(self._phrases.operand, (low, high))
        ends = f"{first} to {last} (both included){self._mismatch(node.this, low)}"
        return node.this, f"{verb} from {ends}"

    def _among(self, node: exp.In, negated: bool) -> Test:
        phrases = self._phrases
        only(node, "this", "expressions", "query")
        if not node.args.get("query"):
            choices = [phrases.operand(one) for one in node.expressions] or ["nothing"]
            verb = "is none of" if negated and len(choices) > 1 else "is not" if negated else "is"
            note = self._mismatch(node.this, node.expressions[0]) if node.expressions else ""
            if negated and any(isinstance(one, exp.Null) for one in node.expressions):
                raise NoWordsError  # it holds for no row at all
            return node.this, f"{verb} {listed(choices, 'or')}{note}"
        found = phrases.relation(node.args["query"])
        assert found
        some = f"{'none' if negated else 'one'} of {found.rows}"
        if isinstance(node.this, exp.Tuple):
            values = listed([phrases.operand(one) for one in node.this.expressions])
            return None, f"{values} are together {found.labels} of {some}"
        own = phrases.field(node.this)
        what = "that" if own and found.labels == f"the {own.label}" else found.labels
        gaps = " (if one of those is missing, this holds for no row)" * negated
        if found.single and not negated:
            some = f"the {found.noun} from step {found.step}"
        return node.this, f"is {what} of {some}{gaps}"

    def _like(self, node: exp.Like | exp.ILike, negated: bool) -> str:
        pattern = text_of(node.expression)
        if pattern is None or "\\" in pattern:
            raise NoWordsError
        any_case = isinstance(node, exp.ILike) or self._phrases.syntax.dialect == "sqlite"
        case = "ignoring capitals" if any_case else "capitals must match"
        core, ends = pattern.strip("%"), (pattern.startswith("%"), pattern.endswith("%"))
        if not core or "%" in core or "_" in core:
            legend = f"% is any text, _ any one character; {case}"
            return f"{_verb('fit', negated)} the pattern {quoted_text(pattern)} ({legend})"
        verbs = {(True, True): "contain", (False, True): "start with", (True, False): "end with"}
        verb = _verb(verbs[ends], negated) if any(ends) else "is not" if negated else "is"
        return f"{verb} {quoted_text(core)} ({case})"


def _verb(verb: str, negated: bool) -> str:
    return f"does not {verb}" if negated else re.sub(r"^\w+", r"\g<0>s", verb)


def _equates_columns(node: Node) -> bool:
    sides = node.iter_expressions()
    return isinstance(node, exp.EQ) and all(isinstance(one, exp.Column) for one in sides)


def _is_constant(node: Node) -> bool:
    return not (node.find(exp.Column, exp.Select, exp.Star) or call_of(node)[0] == "count")
