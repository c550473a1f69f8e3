"""The query or the code in a reply. It is taken whole: a shortened query may run, and be wrong."""

import re
from textwrap import dedent
from typing import Literal, NamedTuple

from medschool.clinic.ehr.engines.words import words_in
from medschool.clinic.ehr.records import Dialect
from medschool.models.protocol import Reply


class Written(NamedTuple):
    kind: Literal["sql", "python", "cannot", "nothing"]
    text: str = ""

    def fenced(self) -> str:
        return f"```{self.kind}\n{self.text}\n```" if self.text else ""


_LABEL = r"(?:\w*sql\w*|postgres|duckdb|python3?|py)\b|\w+(?=[ \t]*\r?\n)(?<!select)(?<!with)"
_BLOCK = re.compile(rf"```[ \t]*({_LABEL})?(.*?)(```|\Z)", re.DOTALL | re.IGNORECASE)
_CANNOT = re.compile(r"^\W*CANNOT\b|\A\W*(?i:cannot|null)\W*\Z", re.MULTILINE)
_INVENTED_QUESTION = re.compile(r"\n\W*Question:")
_WITH = r"WITH\s+(?:RECURSIVE\s+)?\S+\s*(?:\([^()]*\)\s*)?AS\b"
_OPENING = rf"(?:\(\s*){{0,30}}\b(?:SELECT\b|{_WITH})"
_QUERY = re.compile(rf"(?:^[ \t]*|(?<=`))(?!Select [a-z])(?i:{_OPENING})|{_OPENING}", re.MULTILINE)
_STATEMENT = re.compile(
    r"\s*(?:select|with|insert|update|delete|drop|create|alter|attach|copy|pragma)\b", re.IGNORECASE
)
_CLAUSES = "Select|From|Where|And|Or|Not|Join|Left|Right|Inner|On|Group|Having|Order|Limit|Union"
_PROSE = re.compile(rf"\n\s*\n(?!(?:{_CLAUSES}|Except|Intersect|Offset)\b)\**[A-Z][a-z]+[ :,*]")


def read_reply(reply: Reply, dialect: Dialect) -> Written:
    text = reply.text.strip()
    if "```" in (before := _INVENTED_QUESTION.split(text)[0]) or _CANNOT.search(before):
        text = before
    if _CANNOT.search(text):
        return Written("cannot")
    finished = reply.finish == "stop"
    for label, body, closed in reversed(_BLOCK.findall(text)):
        if written := _in_block(label.lower(), dedent(body).strip()):
            return written if closed or finished else Written("nothing")
    if finished and (start := _QUERY.search(text)):
        inline = text[: start.start()].endswith("`")
        rest = text[start.start() :]
        return Written("sql", _without_prose(rest.partition("`")[0] if inline else rest, dialect))
    return Written("nothing")


def _in_block(label: str, body: str) -> Written | None:
    if label.startswith("py") or (not label and re.search(r"^answer\s*=", body, re.MULTILINE)):
        return Written("python", body)
    if body and ("sql" in label or _STATEMENT.match(body) or _QUERY.search(body)):
        return Written("sql", body.removesuffix(";").rstrip())
    return None


def _without_prose(text: str, dialect: Dialect) -> str:
    words = words_in(text, dialect)
    ends = [w.start for w in words if w.text == ";" and not _STATEMENT.match(text, w.end)]
    word_ends = {word.end for word in words}
    ends += [
        p.start() for p in _PROSE.finditer(text) if len(text[: p.start()].rstrip()) in word_ends
    ]
    return text[: min(ends, default=None)].strip()
