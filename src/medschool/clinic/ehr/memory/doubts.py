"""Why a query that is right for some values may mislead with others."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from medschool.clinic.ehr.literals import SPAN, Literal, literals_of
from medschool.clinic.ehr.memory.links import date_part
from medschool.clinic.ehr.memory.mentions import Mention
from medschool.clinic.ehr.memory.patterns import Slot, Variable
from medschool.clinic.ehr.outline import Outline, T
from medschool.clinic.ehr.records import Schema
from medschool.clinic.ehr.values import Values, folded, not_stored

_LAST = {"month": 12, "day": 31}
_LOWER, _UPPER = (T.GT, T.GTE), (T.LT, T.LTE)


def loose_matches(
    slots: Sequence[Slot], given: Mapping[Variable, Mention], values: Values
) -> Iterator[str]:
    """LIKE finds "diabetes" in "Prediabetes", and a prefix misses a drug's combinations."""
    for slot in (slot for slot in slots if slot.form.startswith("part")):
        mention = given[slot.variable]
        column = next(column for column in mention.stored if str(column) == slot.variable.role)
        text, holding = mention.text, values.containing(column, mention.text)
        end = r"(?!(?!e?s\b)[^\W\d_])" if text[-1].isalpha() else r"(?!\d)" * (" " in text)
        word = re.compile(rf"(?<![^\W_]){re.escape(text)}{end}")
        named = [value for value in holding if word.search(folded(value))]
        for value in holding if named else ():
            key = folded(value)
            found = (slot.before or key.startswith(text)) and (slot.after or key.endswith(text))
            if bool(found) != bool(word.search(key)):
                does = "also count" if found else "miss"
                yield f"For “{text}”, the confirmed query would {does} “{value}”."


def unfit_figures(
    outline: Outline, schema: Schema, given: Iterable[Mention], values: Values
) -> Iterator[str]:
    """Those that an engine would take without a word."""
    literals, named = literals_of(outline, schema), {mention.text for mention in given}
    for literal in literals:
        number, column = literal.number, literal.column
        if number is None:
            continue
        spans = "interval" in literal.setting and not SPAN.fullmatch(literal.text)
        if number % 1 and (spans or literal.use == "limit"):
            yield f"The confirmed query would round {literal.text}. Give a whole number."
        if (part := date_part(literal, outline)) in _LAST and not 1 <= number <= _LAST[part]:
            yield f"There is no {part} {literal.text}."
        is_listed = literal.operator == T.IN and literal.direct and literal.text in named
        is_code = is_listed and column is not None and column.kind == "text"
        if column and is_code and literal.text not in values.possible(column):
            yield not_stored(values, column, literal.text)
    yield from _backward_ranges(outline, literals)


def _backward_ranges(outline: Outline, literals: Sequence[Literal]) -> Iterator[str]:
    """As "from 2022 to 2015", which would count as a plausible 0."""
    lows: dict[tuple[int, str], list[float | str]] = defaultdict(list)
    highs: dict[tuple[int, str], list[float | str]] = defaultdict(list)
    for literal in literals:
        part, kinds = literal.condition, outline.kinds
        own = outline.outside_brackets(part)
        signs = [place for place in own if kinds[place] in (*_LOWER, *_UPPER, T.BETWEEN)]
        plain = {T.OR, T.NOT, T.CASE, T.DASH, T.PLUS}.isdisjoint(kinds[place] for place in own)
        if not (plain and len(signs) == 1 and literal.place in own and literal.place > signs[0]):
            continue
        if literal.use != "compared" or _in_select_list(outline, literal.place):
            continue
        sign, before = kinds[signs[0]], kinds[signs[0] : literal.place]
        is_low = sign in _LOWER or (sign == T.BETWEEN and T.AND not in before)
        key = id(outline.owners[literal.place]), outline.text(range(part.start, signs[0]))
        bound = literal.text if literal.number is None else literal.number
        (lows if is_low else highs)[key].append(bound)
    for key in lows.keys() & highs.keys():
        if any(_exceeds(low, high) for low in lows[key] for high in highs[key]):
            yield "Its range ends before it begins."


def _in_select_list(outline: Outline, place: int) -> bool:
    block = outline.owners[place]
    return block is not None and place in block.clauses[0].span


def _exceeds(low: float | str, high: float | str) -> bool:
    if isinstance(low, str) or isinstance(high, str):
        return str(low) > str(high)
    return low > high
