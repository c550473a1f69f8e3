"""Queries that differ from a given one by one small edit. Many of them don't run."""

import re

_TOKEN = re.compile(r"'(?:[^']|'')*'|\"[^\"]*\"|\d+(?:\.\d+)?|\w+|<>|[<>!]=|::|\|\||\S")
_SWAPS = [
    "= <> < <= > >=", "+ - * /", "AND OR", "MIN MAX SUM AVG COUNT", "ASC DESC", "LEFT RIGHT FULL",
    "UNION EXCEPT INTERSECT", "RANK DENSE_RANK ROW_NUMBER", "LAG LEAD", "LIKE ILIKE", "ANY ALL",
    "DAY MONTH YEAR", "'YEAR' 'MONTH' 'DAY'", "'%Y' '%Y-%M' '%M' '%Y-%M-%D' '%J'",
    "FIRST LAST", "DATE DATETIME", "A B P", "T1 T2", "ADMITTIME DISCHTIME", "DOB DOD",
    "SUBJECT_ID HADM_ID", "DRUG ROUTE", "CHARTTIME STARTTIME", "ROWS RANGE", "PRECEDING FOLLOWING",
]  # fmt: skip
_BEFORE = {"IN": "NOT", "LIKE": "NOT", "BETWEEN": "NOT", "NULL": "NOT", "EXISTS": "NOT"}
_BEFORE |= {"JOIN": "LEFT", "LIMIT": "DESC"}
_AFTER = {"SELECT": "DISTINCT", "WHERE": "NOT", "AND": "NOT", "UNION": "ALL", "(": "DISTINCT"}
_AFTER |= {"ON": "NOT", "DESC": "NULLS FIRST", "ASC": "NULLS LAST"}


def mutants(sql):
    tokens = list(_TOKEN.finditer(sql))
    opened = []
    for token in tokens:
        before, text, after = sql[: token.start()], token[0], sql[token.end() :]
        for edit in dict.fromkeys(one for one in _edits(text) if one != text):
            yield before + edit + after
        if text == "(":
            opened.append(token.start())
        elif text == ")":
            start = opened.pop()
            yield f"{sql[:start]} {before[start + 1 :]} {after}"


def _edits(text):
    word = text.upper()
    for swap in map(str.split, _SWAPS):
        if word in swap:
            yield from (one.replace("%M", "%m").replace("%D", "%d") for one in swap if one != word)
    if word in ("NOT", "DISTINCT", "DESC", "ALL", "LEFT", "FULL"):
        yield ""
    if word in _BEFORE:
        yield f"{_BEFORE[word]} {text}"
    if word in _AFTER:
        yield f"{text} {_AFTER[word]} "
    if digits := re.search(r"(?<![\w])\d+", text):
        number = str(int(digits[0]) + 1).zfill(len(digits[0]))
        yield text[: digits.start()] + number + text[digits.end() :]
    if text.isdigit():
        yield f"{text}.0"
    if text.startswith("'"):
        yield from (f"{text[:-1]}%'", text.swapcase(), re.sub(r"^'-", "'+", text))
        yield from (re.sub("day|month|year", unit, text) for unit in ("day", "month", "year"))
