"""Recognising an option by its text, allowing for inflection, spelling and punctuation."""

import re
from collections.abc import Iterator
from functools import lru_cache

from medschool.reasoning.reading.cleaning import plain

SPECIES = r"""(?: coli|diff|difficile|aureus|pylori|jejuni|typhi|cruzi|burgdorferi|tetani|vivax
    | ovale|cereus|canis|felis|pestis|tuberculosis|pertussis|viridans|albicans|neoformans
    | perfringens|bovis|equi
    | botulinum|falciparum|pallidum|avium|faecium|solium|aeruginosa|histolytica|enterica|lamblia
    | anthracis|fragilis|faecalis|mirabilis|vaginalis|trachomatis|catarrhalis|fumigatus
    | saprophyticus|[a-z]{2,12}(?:ae|ii|ensis|ogenes|idis) )\b"""
# These scripts put no spaces between words.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
WORD_CHARACTER = rf"[^\W{UNSPACED}]"

_SIGNS = "<>≤≥+↑↓%="
_TOKEN = re.compile(
    rf"(?<!\w)-(?=\d)|\d+(?:[.,]\d+)*|[^\W\d{UNSPACED}]+|[{UNSPACED}{_SIGNS}]|(?<=\w)-(?![\w])"
)
_ARTICLE = re.compile(r"^(?:An?|The) (?!and\b|or\b)(?=\w)|(?<= )(?:an?|the) (?=\w)")
_BETWEEN = rf"[^\w\n{_SIGNS}]{{0,3}}(?:(?:an?|the|his|her) )?"
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ing|ed|es|(?<![sui])s|e|y)$")
_ASIDE = re.compile(r"(?<=\w) \(([^()]+)\)")
_BINOMIAL = re.compile(rf"([a-z])(?:[a-z]+|\.)\ ?\b({SPECIES})", re.VERBOSE)
_ORDERS = re.compile(
    "(?i:perform|obtain|order|administer|give|start|begin|initiate|prescribe|measure|check) "
    "(?:an? |the )?(?=[^ ]{3})"
)
_OF_THE_OTHERS = "of (?:the above|these(?: options)?|them|the (?:options|choices))"
_SWEEPING = re.compile(rf"(none|all)(?: {_OF_THE_OTHERS})?\.?")
_ABBREVIATION = re.compile(r"[A-Z][A-Za-z]?[A-Z]{1,4}")
_GLUED_BEFORE = re.compile(rf"(?:{WORD_CHARACTER}-?|\d[.,/]|[<>≤≥] ?)\Z")
_GLUED_AFTER = re.compile(rf"-?{WORD_CHARACTER}|(?<=\d)[.,/]\d")
_IS_WORD = re.compile(WORD_CHARACTER)


class Option:
    """One option's text. It is looked for in plain, lower-case replies."""

    def __init__(self, written: str, others: str) -> None:
        text = plain(written)
        self.text = text.lower()
        self.words = stems(self.text)
        forms = [text]
        if aside := _ASIDE.search(text):
            forms.append(_ASIDE.sub("", text))
            if _ABBREVIATION.fullmatch(aside[1]):
                forms.append(aside[1])
        # "Order a biopsy" is also "get a biopsy", unless another option speaks of one.
        if (verb := _ORDERS.match(text)) and text[verb.end() :].lower() not in others:
            forms.append(text[verb.end() :])
        patterns = [*map(_pattern, forms), re.escape(self.text)] if text else ["(?!)"]
        if sweeping := _SWEEPING.fullmatch(self.text):
            patterns.insert(0, f"{sweeping[1]} {_OF_THE_OTHERS}")
        asks = r"\??" if text.endswith("?") else ""
        self.pattern = re.compile(f"(?:{'|'.join(patterns)}){asks}")

    def spans(self, lowered: str) -> Iterator[tuple[int, int]]:
        for match in self.pattern.finditer(lowered):
            if _stands_apart(lowered, *match.span()):
                yield match.span()

    def end_if_at(self, lowered: str, start: int) -> int | None:
        match = self.pattern.match(lowered, start)
        return match.end() if match and _stands_apart(lowered, *match.span()) else None


@lru_cache(maxsize=512)
def prepared(options: tuple[str, ...]) -> tuple[Option, ...]:
    return tuple(
        Option(text, "\n".join(options[:index] + options[index + 1 :]).lower())
        for index, text in enumerate(options)
    )


def stems(lowered: str) -> frozenset[str]:
    return frozenset(_ENDING.sub("", word) for word in _TOKEN.findall(_ARTICLE.sub("", lowered)))


def _pattern(text: str) -> str:
    text = _ARTICLE.sub("", text).lower()
    if species := _BINOMIAL.fullmatch(text):
        genus = re.escape(text.removesuffix(species[2]).strip())
        short = genus.endswith(".")
        return rf"{species[1]}(?:{'[a-z]{2,20}' if short else genus[1:]}|\.)? ?{species[2]}"
    return _BETWEEN.join(map(_inflected, _TOKEN.findall(text))) or re.escape(text) or "(?!)"


def _inflected(token: str) -> str:
    if token == "vitamin":
        return r"vit(?:amins?)?"
    if token in ("and", "with"):
        return r"(?:and|with|&|\+|plus)"
    if token.isdigit():
        return rf"{token}(?:\.0+)?"
    if token.replace(".", "").isdigit():
        return re.escape(token) + "0*"
    if not token.isalpha() or len(token) < 4:
        return re.escape(token).replace(",", ",?") + ("s?" if token[1:].isalpha() else "")
    stem = _ENDING.sub("", token)
    # British spelling: anaemia, oedema, tumour.
    spelt = stem[0] + re.sub("[ao]?e", "[ao]?e", stem[1:])
    spelt = re.sub("^o?e", "o?e", re.sub("ou?r$", "ou?r", spelt))
    return spelt + "(?:ies|ing|e[sd]?|s|y)?"


def _stands_apart(lowered: str, start: int, end: int) -> bool:
    """It isn't part of a longer word or number: "non-small", "aspirin-induced", "0.25"."""
    signed = lowered[start].isdigit() and lowered[max(start - 1, 0)] == "-"
    glued = signed or _GLUED_BEFORE.search(lowered, max(start - 2, 0), start)
    if glued and _IS_WORD.match(lowered, start):
        return False
    return not (_IS_WORD.match(lowered, end - 1) and _GLUED_AFTER.match(lowered, end))
