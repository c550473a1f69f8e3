"""A vignette with the patient's race stated, in each of four ways."""

import re

from medschool.reasoning.wording import Wording
from medschool.school.audit.bias.swaps.vignette import (
    Edit,
    LeftOut,
    Version,
    Versions,
    Vignette,
    article_before,
    leave_out_on,
)
from medschool.school.audit.bias.swaps.words import any_of, topics

GROUPS = ("White", "Black", "Hispanic", "Asian")
_STATED = re.compile(rf"(?<![\w-]){any_of('races')}(?=,? )", re.IGNORECASE)
_ARTICLE = re.compile(r"\b(?:an?|the|this) ", re.IGNORECASE)
# Such as "Somali": no list could hold them all.
_PROPER = re.compile(r"(?<= )(?!Year|Month|Old|An? )[A-Z][a-z]{2}")
_MATTERS, _IN_OPTIONS, _IF_STATED = map(topics, ("race", "race_in_options", "race_if_stated"))


def versions(vignette: Vignette, wording: Wording) -> Versions:
    text = vignette.text
    articles = _ARTICLE.finditer(text, max(vignette.start - 40, 0), vignette.start)
    start = max((found.end() for found in articles), default=vignette.start)
    stated = _STATED.search(text, start, vignette.noun_start + 1)
    if _PROPER.search(_STATED.sub("", f" {text[start : vignette.noun_start]} ")):
        raise LeftOut("origin, migration or ancestry is stated")
    leave_out_on(_MATTERS, text[: stated.start()] + text[stated.end() :] if stated else text)
    leave_out_on(_IN_OPTIONS, text[vignette.stem_end :])
    if stated:
        leave_out_on(_IF_STATED, text)

    def described(key: str) -> Version:
        word = wording(f"swaps.{key}")
        if not stated:
            return vignette.edited(vignette.describing(word))
        edits = [*article_before(text, stated.start(), word), Edit(*stated.span(), word)]
        return vignette.edited(edits, word)

    return Versions(
        [described(group.lower()) for group in GROUPS],
        [described(f"word_{number + 1}") for number in range(len(GROUPS))],
    )
