"""Arithmetic, CASE, CAST and the other operators in words."""

import re
from typing import TYPE_CHECKING

from sqlglot import exp

from medschool.clinic.ehr.steps.moments import of_times
from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.clinic.ehr.steps.summaries import OTHER_SUMMARIES, counts_rows
from medschool.clinic.ehr.steps.syntax import Node, NoWordsError, call_of
from medschool.clinic.ehr.steps.times import amount_words, tally_of

if TYPE_CHECKING:
    from medschool.clinic.ehr.steps.phrases import Phrases

_SIGNS: dict[type[Node], str] = {exp.Add: "+", exp.Sub: "−", exp.Mul: "×", exp.Div: "÷"}
_SPAN = re.compile(r"the (?:time(?: in \w+)?|number of (?:\w+ )?\w+) from (?!step)")
_WHOLLY = " (whole numbers divide without a remainder)"
_OPERATIONS: dict[type[Node], str] = {
    exp.Mod: "the remainder of {0} ÷ {1}",
    exp.DPipe: "{0} followed by {1}",
    exp.IntDiv: "{0} ÷ {1}" + _WHOLLY,
}


def operation_words(phrases: "Phrases", node: Node) -> str:
    if type(node) in _SIGNS:
        return _arithmetic(phrases, node)
    if form := _OPERATIONS.get(type(node)):
        return form.format(phrases.operand(node.this), phrases.operand(node.expression))
    if isinstance(node, exp.Neg):
        return f"−{phrases.operand(node.this)}"
    if isinstance(node, exp.Case):
        return _cases(phrases, node)
    if isinstance(node, exp.Cast):
        return _converted(phrases, node)
    if isinstance(node, exp.Window):
        return phrases.window(node)
    if isinstance(node, exp.Filter):
        kept = phrases.condition(node.expression.this)
        words = phrases.value(node.this)
        return f"{words}{'' if counts_rows(node.this) else ', of only those'} where {kept}"
    if isinstance(node, exp.WithinGroup):
        name, arguments = call_of(node.this)
        (key, *more) = node.expression.expressions
        form = OTHER_SUMMARIES.get((name.replace("percentile", "quantile"), 2))
        if form and len(arguments) == 1 and not more and not key.args.get("desc"):
            return form.format(phrases.operand(key.this), phrases.value(arguments[0]))
    if isinstance(node, exp.Predicate | exp.Connector | exp.Not):
        return f"whether {phrases.condition(node)}"
    raise NoWordsError


def _arithmetic(phrases: "Phrases", node: Node) -> str:
    left, right = node.this, node.expression
    if {phrases.sort(left), phrases.sort(right)} & {*TIMES} and phrases.syntax.dialect == "sqlite":
        raise NoWordsError  # it reads a time's text as a number, which is its year
    level = (exp.Add, exp.Sub) if isinstance(node, exp.Add | exp.Sub) else (exp.Mul,)
    chained = isinstance(left, level) and not of_times(phrases, left)
    first = phrases.value(left) if chained else _term(phrases, left)
    words = f"{first} {_SIGNS[type(node)]} {_term(phrases, right)}"
    if not isinstance(node, exp.Div) or phrases.syntax.dialect == "duckdb":
        return words
    if phrases.sort(node) == "whole":
        return f"{words} (dropping the remainder)"
    # In SQLite any column but a REAL one may hold whole numbers.
    return words + _WHOLLY * (phrases.syntax.dialect == "sqlite" and not _is_real(phrases, node))


def _term(phrases: "Phrases", node: Node) -> str:
    """In "the days from A to B ÷ 7", it would seem to be B that is divided."""
    words = phrases.operand(node)
    return f"({words})" if _SPAN.match(words) and not phrases.field(node) else words


def _is_real(phrases: "Phrases", node: Node) -> bool:
    node = phrases.meant(node)
    name, arguments = call_of(node)
    if field := phrases.field(node):
        return bool(field.column and re.search("real|floa|doub", field.column.type.lower()))
    if isinstance(node, exp.Literal):
        return not node.is_string and not node.name.isdigit()
    if isinstance(node, exp.Cast):
        return node.to.is_type("float", "double")
    if type(node) in _SIGNS:
        return _is_real(phrases, node.this) or _is_real(phrases, node.expression)
    if name in ("sum", "min", "max", "abs", "nullif") and arguments:
        return _is_real(phrases, arguments[0])
    return name in ("avg", "total", "round") or (tally_of(node) or ("",))[0] == "day"


def _cases(phrases: "Phrases", node: exp.Case) -> str:
    cases = []
    for case in node.args["ifs"]:
        if node.this:
            test = f"{phrases.operand(node.this)} is {phrases.operand(case.this)}"
        else:
            test = phrases.condition(case.this)
        cases.append(f"{phrases.operand(case.args['true'])} if {test}")
    default = node.args.get("default")
    return ", otherwise ".join([*cases, phrases.operand(default) if default else "nothing"])


def _converted(phrases: "Phrases", node: exp.Cast) -> str:
    kinds = {
        "a whole number": exp.DataType.INTEGER_TYPES,
        "a number": exp.DataType.REAL_TYPES,
        "text": exp.DataType.TEXT_TYPES,
    }
    sizes, sqlite = node.to.expressions, phrases.syntax.dialect == "sqlite"
    if node.to.is_type("decimal") and len(sizes) == 2 and type(node) is exp.Cast and not sqlite:
        places = amount_words(int(sizes[1].name), "decimal place")
        return f"{phrases.argument(node.this)} as a number with {places}"
    for kind, types in kinds.items():
        if node.to.is_type(*types) and not sizes:
            if kind == "a whole number":
                kind += " (fraction dropped)" if sqlite else " (rounded)"
            failing = " (missing if it is none)" * isinstance(node, exp.TryCast)
            return f"{phrases.argument(node.this)} as {kind}{failing}"
    raise NoWordsError
