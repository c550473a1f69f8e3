"""Patterns for names in running text: anyone's, an author's and a source's."""

import re
from functools import lru_cache

from medschool.school.study.records import Source

_DEGREES = (
    *("MD", "DO", "PhD", "RN", "NP", "PA", "PA-C", "MBBS", "MBChB", "MPH", "MSc", "PharmD", "DNP"),
    *("FNP", "FNP-C", "FNP-BC", "APRN", "CRNP", "CNM", "BSN", "MSN", "LPN", "RD", "RPh", "DPM"),
    *("DDS", "DPT", "MRCP", "FRCP", "FRCS", "MRCGP", "FACP", "Jr", "Sr"),
)
NAME = r"[A-ZÀ-Þ][\w'’-]{0,30}"
_STAFF_TITLE = r"(?:Dr|Doctor|Prof|Professor|Nurse)\.? "
TITLE = rf"(?:{_STAFF_TITLE}|(?:Mrs?|Ms|Miss|Mx)\.? )"
TITLED = rf"{TITLE}(?:[A-Z]\. ?){{0,3}}{NAME}(?: {NAME})?"
DEGREE = rf"(?:,? (?:{'|'.join(_DEGREES)}|M\.D\.|R\.N\.)(?![\w-]))"
NO_EPONYM = (
    r"(?!(?:['’]s?)?[ -](?i:disease|syndrome|sign|test|palsy|lymphoma|ophthalmopathy|reaction|rash"
    r"|score|scale|criteria|man(?:eu|oeu)v(?:er|re)|procedure|fracture|cyst|ulcer|wort|diet)s?\b)"
)
# What a job, a team or a place of care is called by, and hardly any person.
ROLE = re.compile(
    r"\b(?:\w{2,15}(?:olog(?:y|ist)|iatr(?:y|ics?|ist|ician)|therap(?:y|ist)|scopy|pa?edics?)"
    r"|(?:nurse|doctor|physician|clinician|pharmacist|surgeon|consultant|resident|registrar|intern"
    r"|specialist|practitioner|provider|assistant|educator|dieti[ct]ian|dentist|hospitalist|rater"
    r"|therapist|manager|coordinator|worker|department|team|clinic|unit|service|cent(?:er|re)|line"
    r"|hospital|office|practice|desk|group|program|programme|lab|room|disease|shift)s?"
    r"|dept|staff|attending|midwife|nursing|pharmacy|surgery|medicine|medical|clinical|health|care"
    r"|emergency|urgent|triage|poison|hotline|helpline|advice|support|crisis|ambulance|call|night"
    r"|duty|family|maternity|delivery|obstetrics|dialysis|imaging|hospice|rehab\w{0,9}|telehealth"
    r"|(?-i:ED|ER|GP|ICU|NHS|ENT|A&E))\b",
    re.IGNORECASE,
)
_AFTER_THE_NAME = re.compile(rf"[(<\[@;/|]| [-–—] | (?:from|of|at|in) |{DEGREE}")
_TITLES_IN_FRONT = re.compile(rf"^(?:{TITLE}|Dr\.)+", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_](?:[^\W\d_]|['’-])+")
_WRITER = r"(?:your|insert|full|first|last|(?:doctor|physician|provider|clinician|nurse)(?:['’]s)?)"
PLACEHOLDER = rf"(?:{TITLE})?(?i:\[(?:{_WRITER} ){{0,3}}name\])"
PLACEHOLDERS_BELOW = (
    rf"(?i:\[(?:{_WRITER}|name|title|position|role|credentials|special(?:i?ty)|contact|information"
    r"|info|details|phone|number|email|clinic|practice|hospital|department|institution"
    r"|organi[sz]ation|and|or|[ /,]){1,12}+\][ ,|]*)+"
)
_CUES = ("signed by", "written by", "reviewed by", "answered by", "ask for", "it's", "it’s", "me,")


@lru_cache(maxsize=10_000)
def personal_name(author: str) -> tuple[str, ...]:
    """First name first, without initials or department. A role or a team has none."""
    name, _, rest = _AFTER_THE_NAME.split(author, maxsplit=1)[0].partition(",")
    name, rest = (_TITLES_IN_FRONT.sub("", part.strip()) for part in (name, rest.split(",")[0]))
    words = _WORD.findall(name)
    if role := ROLE.search(name):
        # "Dr Dee Fox Cardiology" has a name in front, and "Heart Failure Clinic" has not.
        words = _WORD.findall(name[: role.start()])
        words = words if len(words) > 1 and author.startswith(("Dr ", "Dr.")) else []
    elif len(words) == 1 and "." not in name and not ROLE.search(rest):
        words = [*_WORD.findall(rest), *words]
    return tuple(word.title() if word.islower() or word.isupper() else word for word in words)


@lru_cache(maxsize=10_000)
def mentions(name: tuple[str, ...]) -> re.Pattern[str]:
    """Only where it is used as a person's: a disease, a drain or a team may share it."""
    first, *others = map(re.escape, name)
    later = rf"(?:{'|'.join(others or [first])})\b"
    surname = rf"(?:[A-Z]\.? ?){{0,3}}?{later}(?: {later}){{0,3}}+"
    ends = r"(?!-| [A-Z][a-z])"
    forms = [rf"{_STAFF_TITLE}(?:(?:{first} )?{surname}|{first}\b{ends})"]
    if others:
        cued = "|".join(f"(?<={cue} )" for cue in _CUES)
        forms += [
            rf"(?:{TITLE}|(?i:{cued})){first} {surname}{ends}",
            rf"{first} {surname}(?={DEGREE})",
        ]
    return re.compile(rf"\b(?:{'|'.join(forms)}){DEGREE}*+{NO_EPONYM}")


def coined_names(source: Source) -> list[str]:
    """Patterns for its names where they are spelt as no word is: "MedBot-a", but not "base"."""
    names = (source.name, (source.model or "").split("/")[-1])
    coined = r"(?=[A-Z][\w-]{0,40}?(?:[a-z][A-Z]|\d|[Bb]ot\b))"
    return [rf"{coined}(?i:{re.escape(name)})(?!\w)" for name in names if len(name) > 3]
