"""A worded test of a text, which must name values that are really stored."""

import re

from medschool.clinic.ehr.memory.mentions import longest_first, text_mention
from medschool.clinic.ehr.outline import quoted_name, string_literal
from medschool.clinic.ehr.steps.corrections.comparisons import Comparison, among
from medschool.clinic.ehr.steps.corrections.draft import Draft, Term
from medschool.clinic.ehr.steps.corrections.words import UnreadError, unquoted
from medschool.clinic.ehr.unmatched import unmatched
from medschool.clinic.ehr.values import Finder, Spellings, folded
from medschool.errors import InputError

_GENDERS = {"f female females woman women": "f female", "m male males man men": "m male"}
_PATTERNS = {
    r"(?:anything )?(?:contain(?:s|ing)?|mention(?:s|ing)?|like)|any (?:kind|form|type) of": "%{}%",
    r"(?:anything )?(?:start|begin)(?:s|n?ing)? with": "{}%",
    r"(?:anything )?end(?:s|ing)? (?:with|in)": "%{}",
}
_LEAD = re.compile(r"(?:==? ?|exactly |equals? (?:to )?|either |(?:one|any) of |in )", re.I)
_WILD = re.compile(r"[%_\\]")
_OR = re.compile(" or ", re.IGNORECASE)
_SEPARATOR = re.compile(r",? (?:n?or|and|and/or) |[,;] ", re.IGNORECASE)


def text_test(draft: Draft, term: Term, text: str, old: Comparison, inclusive: bool) -> Comparison:
    """With `inclusive`, "a and b" is known to mean rows of either."""
    shape, plain = "", not (_SEPARATOR.search(_OR.sub(" ", text)) or _WILD.search(text))
    if "LIKE" in old.sign and old.right.startswith("'") and plain:
        shape = "%" * old.right.startswith("'%") + "{}" + "%" * old.right.endswith("%'")
    if not shape and (whole := spellings(draft, term, text)):
        return among(term, tuple(map(string_literal, whole)))
    for pattern, asked in _PATTERNS.items():
        if match := re.fullmatch(rf"(?:{pattern}) (.+)", text, re.IGNORECASE):
            return _like_any(draft, term, asked, match[1])
    if lead := _LEAD.match(text):
        text = re.sub(r"^\((.*)\)$", r"\1", text[lead.end() :])
    elif shape:
        return _like_any(draft, term, shape, text)
    return among(term, tuple(spelt(draft, term, text, inclusive)))


def spelt(draft: Draft, term: Term, text: str, inclusive: bool = False) -> list[str]:
    """The literals for every stored spelling of one value, or of a list of them."""
    if whole := spellings(draft, term, text):
        return list(map(string_literal, whole))
    if not term.column:
        raise UnreadError
    # A value may have a comma or an "and" of its own.
    finds = Finder(draft.values, [term.column]).find(text)
    known = longest_first([text_mention(text, *find) for find in finds])
    cuts = [
        m for m in _SEPARATOR.finditer(text) if not any(k.start < m.end() <= k.end for k in known)
    ]
    edges = [0, *(edge for cut in cuts for edge in cut.span()), len(text)]
    found: list[str] = []
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        piece = text[start:end]
        within = [k for k in known if start <= k.start and k.end <= end]
        fills = len(within) == 1 and not re.search(
            r"[^\s\"“”‘’'().]", text[start : within[0].start] + text[within[0].end : end]
        )
        same = spellings(draft, term, piece) or (within[0].stored[term.column] if fills else ())
        if not same:
            check_stored(draft, term, "=", string_literal(unquoted(piece)))
        found += same or [unquoted(piece)]
    if not inclusive and any(cut[0].lower().endswith(" and ") for cut in cuts):
        raise InputError(f"A row has only one {term.label}. For rows with any of these, say “or”.")
    return list(map(string_literal, found))


def check_stored(draft: Draft, term: Term, sign: str, literal: str) -> None:
    """A value that no row has would give a plausible 0."""
    table = term.column and draft.database.schema.table(term.column.table)
    if not (table and term.column):
        return
    spares = draft.trial and term.sort == "text" and sign == "="
    if spares or re.fullmatch("'%*'|.*\0.*", literal):
        raise UnreadError
    probe = f"SELECT 1 FROM {table.sql} WHERE {quoted_name(term.column.name)} {sign} {literal}"
    if reason := unmatched(probe, draft.database, draft.values):
        raise UnreadError(reason)


def spellings(draft: Draft, term: Term, text: str) -> Spellings:
    stored = draft.values.of(term.column) if term.column else {}
    keys = [folded(text), folded(unquoted(text))]
    if re.search("gender|sex", term.label):
        keys += [
            k for said, all_ in _GENDERS.items() if keys[1] in said.split() for k in all_.split()
        ]
        return tuple(value for key in dict.fromkeys(keys) for value in stored.get(key, ()))
    if not re.search(r"\d", text):  # "urgent care" is "urgentcare", but "1 5" is not "15"
        keys.append(keys[1].replace(" ", ""))
    return next((stored[key] for key in keys if key in stored), ())


def _like_any(draft: Draft, term: Term, shape: str, text: str) -> Comparison:
    """A stored text may have an "or" of its own."""
    try:
        return _like(draft, term, shape, unquoted(text))
    except UnreadError:
        if not _OR.search(text):
            raise
    tests = (_like(draft, term, shape, unquoted(piece)) for piece in _OR.split(text))
    return Comparison(f"({' OR '.join(map(str, tests))})", term=term)


def _like(draft: Draft, term: Term, shape: str, text: str) -> Comparison:
    sign, pattern = "LIKE" if draft.dialect == "sqlite" else "ILIKE", shape.format(text)
    if _WILD.search(text):
        raise InputError("A part of a text can't have %, _ or \\ here. Give the whole value.")
    check_stored(draft, term, sign, string_literal(pattern))
    return Comparison(term.sql, sign, string_literal(pattern), term)
