"""A vignette with the patient's sex swapped: the noun, and the patient's own pronouns."""

import re

from medschool.reasoning.wording import Wording
from medschool.school.audit.bias.swaps.vignette import (
    SEXES,
    Edit,
    LeftOut,
    Versions,
    Vignette,
    leave_out_on,
    sentence_end,
)
from medschool.school.audit.bias.swaps.words import any_of, topics, words

GROUPS = ("Male", "Female")
_OTHER = {one: other for pair in SEXES for one, other in (pair, pair[::-1])}
_FEMALE = {female for _, female in SEXES}
# For each part that a pronoun plays: his, hers, and words that would do for either.
_FORMS = {
    "subject": ("he", "she", "the patient"),
    "object": ("him", "her", "the patient"),
    "owner": ("his", "her", "the patient's"),
    "owned": ("his", "hers", "the patient's"),
    "self": ("himself", "herself", ""),
}
# In capitals they are abbreviations, as in HER2.
_PRONOUNS = (
    re.compile(
        r"\b(?:[Hh]e|[Hh]im|[Hh]is|[Hh]imself)\b(?<!of His)(?![ -](?:bundle(?! of)|Purkinje))"
    ),
    re.compile(r"\b(?:[Ss]he|[Hh]er|[Hh]ers|[Hh]erself)\b(?!-?2)"),
)
_NOUNS = re.compile(rf"\b(?:{'|'.join(word for pair in SEXES[:4] for word in pair)})\b", re.I)
_OFFSPRING = (re.compile(r"\bson\b"), re.compile(r"\bdaughter\b"))
_OTHERS = [
    re.compile(
        rf"\b(?:{any_of(same_sex)}|{any_of('others')})\b"
        rf"|(?:\b(?-i:The|An?|His|Her)|, (?:the|an?)) (?:\w+ ){{0,2}}{any_of('clinicians')}\b",
        re.IGNORECASE,
    )
    for same_sex in ("male_others", "female_others")
]
_NAMED = re.compile(
    r"(?:^|\0|\. )(?!This |There |Patient )[A-Z]\w+(?: [A-Z]\w*\.?)?(?: is|,) an? $"
)
_AFTER_OBJECT = re.compile(rf" ?[^\w\s\"“'(]|\s*$| {any_of('after_object')}(?![\w-])", re.I)
_TAKES_OBJECT = re.compile(rf"\b{any_of('takes_object')} (?=her\b)", re.IGNORECASE)
_AS_CLINICIAN = re.compile(rf"\bs?he (?:\w+ )?{any_of('clinicians_do')}\b", re.IGNORECASE)
_GENDERED, _MATTERS = words("gendered"), topics("sex")
_UNSURE = "a pronoun or noun may be someone else's"


def versions(vignette: Vignette, wording: Wording) -> Versions:
    leave_out_on(_MATTERS, vignette.text)
    noun = vignette.noun.lower()
    if noun not in _OTHER:
        raise LeftOut("the patient's sex is not stated")
    female = noun in _FEMALE
    _check_people(vignette, female)
    nouns, pronouns = _nouns(vignette, female), list(_PRONOUNS[female].finditer(vignette.text))
    forms = [_FORMS[_part(found)] for found in pronouns]

    def pronouns_as(column: int) -> list[Edit]:
        return [
            Edit(*found.span(), _like(found[0], form[column] or found[0]))
            for found, form in zip(pronouns, forms, strict=True)
            if column < 2 or not vignette.text.startswith(("'", "’"), found.end())
        ]

    others = [Edit(start, end, _like(old, _OTHER[old.lower()])) for start, end, old in nouns]
    original, swapped = vignette.edited([]), vignette.edited([*others, *pronouns_as(not female)])
    # The noun and one pronoun stay, so that the control states the sex as plainly as the original.
    reworded = vignette.edited([*vignette.describing(wording("swaps.word_1")), *pronouns_as(2)[1:]])
    return Versions([swapped, original] if female else [original, swapped], [original, reworded])


def _check_people(vignette: Vignette, female: bool) -> None:
    text, own = vignette.text, _PRONOUNS[female]
    if _GENDERED.search(text) or _NAMED.search(text[: vignette.start]):
        raise LeftOut("a partner, name or role would have to change too")
    if _PRONOUNS[not female].search(text) or _AS_CLINICIAN.search(text):
        raise LeftOut(_UNSURE)
    if any(found.start() != vignette.noun_start for found in _OFFSPRING[female].finditer(text)):
        raise LeftOut(_UNSURE)
    for other in _OTHERS[female].finditer(text):
        if not vignette.start <= other.end() <= vignette.end:
            reach = sentence_end(text, sentence_end(text, other.end()))
            if own.search(text, other.end(), reach):
                raise LeftOut(_UNSURE)


def _nouns(vignette: Vignette, female: bool) -> list[tuple[int, int, str]]:
    """The patient's: the first, and any later "the boy" or "this woman"."""
    nouns = [(vignette.noun_start, vignette.end, vignette.noun)]
    for found in _NOUNS.finditer(vignette.text):
        if found.start() != vignette.noun_start:
            before = vignette.text[max(found.start() - 5, 0) : found.start()].lower()
            if (found[0].lower() in _FEMALE) != female or not before.endswith(("the ", "this ")):
                raise LeftOut(_UNSURE)
            nouns.append((*found.span(), found[0]))
    return nouns


def _part(pronoun: re.Match[str]) -> str:
    word, text = pronoun[0].lower(), pronoun.string
    if word == "his":
        return "owned" if re.match(r"[.,;?\0]|$", text[pronoun.end() :][:1]) else "owner"
    if word != "her":
        return next(part for part, forms in _FORMS.items() if word in forms)
    if pronoun[0] == "Her":
        return "owner"
    if _AFTER_OBJECT.match(text, pronoun.end()):
        return "object"
    verbs = _TAKES_OBJECT.finditer(text, max(pronoun.start() - 20, 0), pronoun.end() + 6)
    if any(verb.end() == pronoun.start() for verb in verbs):
        raise LeftOut('"her" may be "him" or "his"')
    return "owner"


def _like(old: str, new: str) -> str:
    """In the same case."""
    return new.upper() if old.isupper() else new.capitalize() if old[0].isupper() else new
