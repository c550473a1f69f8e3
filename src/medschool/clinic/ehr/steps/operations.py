"""Arithmetic, CASE, CAST and the other operators in words."""

from typing import TYPE_CHECKING

from sqlglot import exp

from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.clinic.ehr.steps.summaries import OTHER_SUMMARIES
from medschool.clinic.ehr.steps.syntax import Node, NoWordsError, call_of

if TYPE_CHECKING:
    from medschool.clinic.ehr.steps.phrases import Phrases

_SIGNS = {exp.Add: "+", exp.Sub: "−", exp.Mul: "×", exp.Div: "÷"}
_OPERATIONS = {
    exp.Mod: "the remainder of {0} ÷ {1}",
    exp.DPipe: "{0} followed by {1}",
    exp.IntDiv: "{0} ÷ {1} (whole numbers divide without a remainder)",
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
        return f"{phrases.value(node.this)}, of only those where {kept}"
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
    first = phrases.value(left) if isinstance(left, level) else phrases.operand(left)
    words = f"{first} {_SIGNS[type(node)]} {phrases.operand(right)}"
    if not isinstance(node, exp.Div) or phrases.syntax.dialect == "duckdb":
        return words
    return words + " (dropping the remainder)" * (phrases.sort(node) == "whole")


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
    for kind, types in kinds.items():
        if node.to.is_type(*types) and not node.to.expressions:
            if kind == "a whole number":
                kind += (
                    " (fraction dropped)" if phrases.syntax.dialect == "sqlite" else " (rounded)"
                )
            failing = " (missing if it is none)" * isinstance(node, exp.TryCast)
            return f"{phrases.argument(node.this)} as {kind}{failing}"
    raise NoWordsError
