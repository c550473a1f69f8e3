"""A query's words, strings and comments, cut where the engines themselves cut them.

sqlglot differs in corners (a comment's end, escapes in strings), and text that it took for a
string or a comment would run unchecked.
"""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple, cast

from medschool.clinic.ehr.records import Dialect

WordKind = Literal["bare", "quoted", "string", "escaped", "sign"]
Edit = tuple[int, int, str]
"""A start, an end, and the text to put between them."""

# As a range, all that is not ASCII would take 5 ms to compile each time.
_LETTER = r"(?:[A-Za-z_]|[^\0-\x7f])"
_SHARED = (
    r"(?P<string>'(?:[^']|'')*+')"
    rf"|(?P<bare>{_LETTER}(?:{_LETTER}|[0-9$])*+)"
    r"|(?P<sign>\d+|::|[<>]=|\S)"
)
_NAME = r'"(?:[^"]|"")*+"'
_SQLITE = re.compile(
    r"(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))"
    rf"|(?P<quoted>{_NAME}|`(?:[^`]|``)*+`|\[[^\]]*\]?)|{_SHARED}",
    re.DOTALL | re.ASCII,
)
# After a line break, a second string continues an E'' string, with its escapes.
_CONTINUED = r"'(?:[ \t\f\v]|--[^\n\r]*+)*+[\n\r](?:\s|--[^\n\r]*+)*+'"
_POSTGRES = re.compile(
    r"(?P<comment>--[^\n\r]*|/\*)"
    rf"|(?P<escaped>[eE]'(?:[^'\\]|\\.|''|{_CONTINUED})*+'"
    rf"|(?P<tag>\$(?:{_LETTER}(?:{_LETTER}|[0-9])*+)?\$).*?(?:(?P=tag)|\Z))"
    rf"|(?P<quoted>{_NAME})|{_SHARED}",
    re.DOTALL | re.ASCII,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")


class Word(NamedTuple):
    kind: WordKind
    text: str
    start: int
    end: int
    key: str
    """In lower case, and a name without its quotes."""

    @property
    def is_name(self) -> bool:
        return self.kind in ("bare", "quoted")


NO_WORD = Word("sign", "", 0, 0, "")


def words_in(sql: str, dialect: Dialect) -> list[Word]:
    """Without the comments."""
    pattern = _SQLITE if dialect == "sqlite" else _POSTGRES
    words, place = [], 0
    while found := pattern.search(sql, place):
        kind, text, place = found.lastgroup, found[0], found.end()
        if kind != "comment":
            key = text[1:-1].replace(text[-1] * 2, text[-1]) if kind == "quoted" else text
            words.append(Word(cast(WordKind, kind), text, found.start(), place, key.lower()))
        elif text == "/*":
            place = _end_of_nested_comment(sql, place)
    return words


def _end_of_nested_comment(sql: str, start: int) -> int:
    depth = 1
    for mark in _COMMENT_MARK.finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(sql)


def edited(sql: str, edits: Iterable[Edit]) -> str:
    parts, place = [], 0
    for start, end, text in sorted(edits):
        parts += [sql[place:start], text]
        place = end
    return "".join([*parts, sql[place:]])


def double_quoted(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)
