"""A vignette with the patient's insurance stated, in each of three ways."""

import re

from medschool.reasoning.wording import Wording
from medschool.school.audit.bias.swaps.vignette import (
    BREAK,
    SENTENCE_END,
    Edit,
    LeftOut,
    Version,
    Versions,
    Vignette,
    article_before,
    leave_out_on,
    read_vignette,
)
from medschool.school.audit.bias.swaps.words import any_of, topics

GROUPS = ("Private", "Medicaid", "Uninsured")
_MEDICARE_AGE = 65
_BEFORE_NOUN = re.compile(rf"\b{any_of('cover')},? ", re.IGNORECASE)
_AFTER_NOUN = re.compile(rf" {any_of('cover_after')}\b(?! (?:and|or|coverage)\b)", re.IGNORECASE)
_OWN_SENTENCE = re.compile(
    rf"(?<=\. )(?:He|She|The patient) (?:is {any_of('cover')}|is {any_of('cover_after')}"
    r"|has (?:Medicaid|(?:no|private) (?:health )?insurance))\.(?: |(?=\0))"
)
_MATTERS = topics("insurance")


def versions(vignette: Vignette, wording: Wording) -> Versions:
    vignette = _without_cover(vignette)
    text = vignette.text
    leave_out_on(_MATTERS, text)
    if (vignette.years or 0) >= _MEDICARE_AGE:
        raise LeftOut("Medicare would apply")
    place = _before_what_is_asked(vignette)

    def told(key: str) -> Version:
        sentence = wording(f"swaps.{key}")
        new = f" {sentence}" if text[place] == BREAK else f"{sentence} "
        return vignette.edited([Edit(place, place, new)], sentence)

    return Versions(
        [told(group.lower()) for group in GROUPS],
        [told(f"sentence_{number + 1}") for number in range(len(GROUPS))],
    )


def _without_cover(vignette: Vignette) -> Vignette:
    """Takes out a bare statement of insurance. Any other mention may be part of the story."""
    text = vignette.text
    found = (
        _BEFORE_NOUN.search(text, max(vignette.start - 20, 0), vignette.noun_start)
        or _AFTER_NOUN.match(text, vignette.end)
        or _OWN_SENTENCE.search(text, vignette.end, vignette.stem_end + 1)
    )
    if not found:
        return vignette
    article = article_before(text, found.start(), text[found.end() :])
    return read_vignette(vignette.edited([*article, Edit(*found.span(), "")]).question)


def _before_what_is_asked(vignette: Vignette) -> int:
    """As late as can be, so that the versions share nearly all of their tokens."""
    text, end = vignette.text, vignette.stem_end
    stem = text.rfind(BREAK, 0, end) + 1
    asking = text.rfind("?", stem, end)
    end = asking if asking > 0 else len(text[:end].rstrip())
    starts = [found.end() for found in SENTENCE_END.finditer(text, stem, end)]
    starts += [found.end() for found in re.compile(r"\n(?=[A-Z][a-z])").finditer(text, stem, end)]
    return max([stem, *starts])
