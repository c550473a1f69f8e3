"""A question and its query with the values taken out, and the way back to SQL.

A value has a letter in both, so the model never spells one out and can't miscopy it.
"""

import json
import re
from collections.abc import Collection, Sequence
from string import ascii_uppercase

from sqlglot.errors import TokenError

from medschool.clinic.ehr.memory.features import masked
from medschool.clinic.ehr.memory.filling import MOST_MENTIONS, fits, written
from medschool.clinic.ehr.memory.mentions import Mention
from medschool.clinic.ehr.memory.patterns import MARKS, SLOT, Pattern, Slot, Variable, query_of
from medschool.clinic.ehr.memory.reading import Solved
from medschool.clinic.ehr.outline import Outline, T
from medschool.clinic.ehr.records import Dialect
from medschool.data.question import Question
from medschool.models.protocol import Chat
from medschool.school.tune.asking import prompt_for

LETTERS = tuple(ascii_uppercase[:MOST_MENTIONS])
_OWN = "_own_table_"
"""In place of the one table that a SELECT reads, so that a condition is the same for any table."""
_HOLE = re.compile(r"_hole_(\d+)_")

Words = tuple[str, ...]
"""A query's tokens, each with any space before it. A slot's word is followed by a letter."""


def value_word(mention: Mention) -> str:
    return "=" + "_".join(mention.value.split())


def prompt_of(question: str, mentions: Sequence[Mention], shown: Collection[str]) -> str:
    """Stems, and for a value what it is and its letter. Only values in `shown` are named."""
    named, words = zip(LETTERS, mentions, strict=False), []
    for word in masked(question, mentions):
        if word[0] != "<" or word == "<":
            words.append(word)
            continue
        letter, mention = next(named)
        words += sorted("@" + "_".join(str(column).split()) for column in mention.stored) or [word]
        words += [value_word(mention)] * (value_word(mention) in shown) + [letter]
    return " ".join(words)


def facts_in(prompt: str) -> list[str]:
    """What it says of its values: where each is stored, and any that it names."""
    return [word for word in prompt.split() if word[0] in "@="]


def asked(prompt: str) -> str | Chat:
    """As `tune` puts a lesson's prompt."""
    return prompt_for(Question(prompt, (), ()), chat=False)


def words_of(solved: Solved, mentions: Sequence[Mention], dialect: Dialect) -> Words | None:
    """None unless each of its values is one of `mentions`, as it will have to be when asked."""
    places = {v: mentions.index(m) for m, v in solved.variables.items() if m in mentions}
    slots = solved.pattern.slots()
    if len(mentions) > MOST_MENTIONS or not all(
        slot.variable in places and fits(mentions[places[slot.variable]], slot) for slot in slots
    ):
        return None
    sql = query_of(solved.pattern, lambda slot: [f"_hole_{slots.index(slot)}_"], dialect)
    outline, words, done = Outline(sql, dialect), [], 0
    for place, token in enumerate(outline.tokens):
        space, text = sql[done : token.start] if place else " ", sql[token.start : token.end + 1]
        done = token.end + 1
        if hole := _HOLE.search(text):
            slot = slots[int(hole[1])]
            kind = json.dumps([*slot.variable[:2], *slot[1:]])
            words += [f"{space}{SLOT}{kind}", LETTERS[places[slot.variable]]]
        elif outline.kinds[place + 1 : place + 2] == [T.DOT] and text == _only_table(
            outline, place
        ):
            words.append(space + _OWN)
        else:
            # A word that is no letter must not look like one, as the alias in "(A.x" would.
            words.append(space + text + " " * (space + text in LETTERS))
    return tuple(words)


def sql_of(words: Words, mentions: Sequence[Mention], dialect: Dialect) -> str | None:
    """None if a slot lacks a value that fits it."""
    parts, rest = [], iter(words)
    for word in rest:
        space, is_slot, kind = word.partition(SLOT)
        if word in LETTERS:
            return None
        if is_slot:
            if (letter := next(rest, None)) not in LETTERS[: len(mentions)]:
                return None
            shape, role, *form = json.loads(kind)
            slot = Slot(Variable(shape, role, LETTERS.index(letter)), *form)
            if not fits(mentions[slot.variable.rank], slot):
                return None
            word = f"{space}{SLOT}{json.dumps(slot)}{SLOT}"
        parts.append(word)
    pattern = Pattern(((("", ("".join(parts),)),),))
    sql = query_of(pattern, lambda slot: written(mentions[slot.variable.rank], slot), dialect)
    return None if any(mark in sql for mark in MARKS) else _with_tables(sql, dialect)


def are_alike(one: str, other: str, dialect: Dialect) -> bool:
    """Whether two queries differ at most in their spacing."""
    first, second = ([t.text for t in Outline(sql, dialect).tokens] for sql in (one, other))
    return first == second


def _only_table(outline: Outline, place: int) -> str | None:
    block = outline.owners[place]
    tables = list(block.tables.items()) if block else []
    return tables[0][1] if len(tables) == 1 and tables[0][0] == tables[0][1].lower() else None


def _with_tables(sql: str, dialect: Dialect) -> str | None:
    try:
        outline = Outline(sql, dialect)
    except TokenError:
        return None
    for place, token in reversed(list(enumerate(outline.tokens))):
        if token.text == _OWN and token.token_type == T.VAR:
            if (table := _only_table(outline, place)) is None:
                return None
            sql = sql[: token.start] + table + sql[token.end + 1 :]
    return sql
