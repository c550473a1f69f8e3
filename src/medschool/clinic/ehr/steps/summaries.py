"""Functions that make one value of many rows."""

import re
from typing import TYPE_CHECKING

from sqlglot import exp

from medschool.clinic.ehr.steps.names import plural
from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.clinic.ehr.steps.syntax import Node, NoWordsError, call_of, whole_of

if TYPE_CHECKING:
    from medschool.clinic.ehr.steps.phrases import Phrases

SUMMARIES = {
    "count": "number", "sum": "total", "avg": "average", "mean": "average", "min": "lowest",
    "max": "highest", "median": "median",
}  # fmt: skip
OTHER_SUMMARIES = {
    ("total", 1): "the total of {0} (0 if there is none)",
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
_UNWORDED = (
    "mode quantile percentile_cont percentile_disc var_pop var_samp covar_pop covar_samp count_if "
    "countif first last max_by min_by product every json_group_array json_agg jsonb_agg histogram "
    "approx_count_distinct approx_quantile regr_slope regr_intercept"
)


def is_summary(node: Node) -> bool:
    """It makes one value of many rows."""
    name, arguments = call_of(node)
    outer = node.parent if isinstance(node.parent, exp.Filter) else node
    if isinstance(outer.parent, exp.Window) and outer.arg_key == "this":
        return False
    if isinstance(node, exp.WithinGroup) or name in _UNWORDED.split():
        return True
    return len(arguments) < 2 if name in SUMMARIES else (name, len(arguments)) in OTHER_SUMMARIES


def summarises(node: Node) -> bool:
    return any(map(is_summary, node.walk()))


def counts_rows(node: Node) -> bool:
    name, arguments = call_of(node)
    return name == "count" and all(isinstance(one, exp.Star) or whole_of(one) for one in arguments)


def counted_test(node: Node) -> Node | None:
    """The test of a CASE by which a summary gives the number or the share of rows that pass it."""
    name, arguments = call_of(node)
    case = arguments[0] if len(arguments) == 1 else None
    if not isinstance(case, exp.Case) or case.this or len(case.args["ifs"]) != 1:
        return None
    (branch,), default = case.args["ifs"], case.args.get("default")
    results = branch.args["true"].sql(), default.sql() if default else "NULL"
    ones_and_noughts = results[0] in ("1", "1.0") and results[1] in ("0", "0.0")
    counts = {"count": results == ("1", "NULL"), "sum": results == ("1", "0")}
    test: Node = branch.this
    return test if (counts | {"avg": ones_and_noughts}).get(name) else None


def summary_words(phrases: "Phrases", node: Node) -> str:
    (name, arguments), rows = call_of(node), plural(phrases.scope.counted)
    if counts_rows(node):
        return f"the number of {rows}"
    if test := counted_test(node):
        what = "share (from 0 to 1)" if name == "avg" else "number"
        return f"the {what} of {rows} where {phrases.condition(test)}"
    of = arguments[0]
    distinct = isinstance(of, exp.Distinct)
    if distinct and len(of.expressions) != 1:
        raise NoWordsError
    of = of.expressions[0] if distinct else of
    words, word, field = phrases.operand(of), SUMMARIES[name], phrases.field(of)
    label = words.removeprefix("the ") if field and words == f"the {field.label}" else None
    if label and re.search(" from step |’|(?<!^number) of (?!stay)", label):
        label = None
    if not field and not phrases.time(of) and (call_of(of)[0] or isinstance(of, exp.Cast)):
        words = f"({words})"  # or its last words might be said of the summary
    if distinct:
        values = plural(label) if label and " of " not in label else f"values of {words}"
        return f"the {word} of {'the ' * (name != 'count')}different {values}"
    if name == "count":
        return f"the number of {rows} where {words} is not missing"
    if name in ("min", "max") and phrases.sort(of) in TIMES:
        word = "earliest" if name == "min" else "latest"
    if label and label.split()[0] == word:  # not "the total total cost"
        word, label = "sum" if name == "sum" else word, None
    return f"the {word} {label}" if label else f"the {word} of {words}"
