"""Clinicians' shorthand that has a number or a sign in it, spelled out."""

import re
from collections.abc import Callable

PAIRED = "eye|ear|arm|leg|knee|hip|hand|foot|feet|ankle|wrist|shoulder|nostril|lung|kidney|breast"
_BONE = "radius|ulna|humerus|femur|tibia|fibula|clavicle|scaphoid|wrist|ankle|hip|ribs?|nof"
_SEXES = {"m": "man", "f": "woman", "": ""}
_SIDES = {"R": "right", "L": "left"}
_PERIODS = {"h": "hours", "d": "days", "w": "weeks", "m": "months", "y": "years"}
_MONTHS = "January February March April May June July August September October November December"
_OUT_OF = {"24": "hours", "7": "days", "52": "weeks", "12": "months"}
_UNIT = r"(h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:(?:ee)?ks?)?|m(?:os?|(?:on)?ths?)|y(?:(?:ea)?rs?)?)\b"
_COUNT = r"(\d{1,3}(?:\.\d)?(?: ?[-–] ?\d{1,3})?)"
_DATE_BEFORE = re.compile(
    r"(?:\b(?:on|by|until|dated|since|va|acuity|vision|score|of)\W+|/)$", re.I
)
_AS_A_SIDE = r"(?= (?![=:]? ?\d+(?!\d|st|nd|rd|th))|[,;]|\.?$)"


def _period(unit: str) -> str:
    return _PERIODS[unit[0].lower()]


def _british_period(match: re.Match[str]) -> str:
    """ "2/52" is two weeks. "6/12" may also be a date, or what an eye can read."""
    if match[2] != "52" and _DATE_BEFORE.search(
        match.string, max(match.start() - 10, 0), match.start()
    ):
        return match[0]
    return f"{match[1]} {_OUT_OF[match[2]]}"


_RULES: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    (r"(?i)\b((?:[a-z]\.){1,3}[a-z])\b\.?(?<!e\.g\.)(?<!i\.e\.)", lambda m: m[1].replace(".", "")),
    (
        r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)\b",
        lambda m: f"{int(m[3])} {_MONTHS.split()[int(m[2]) - 1]} {m[1]}",
    ),
    (r"(?<![\w./])(?!24/7)(\d{1,2}(?:-\d{1,2})?)/(24|7|52|12)\b(?!/|\.\d)", _british_period),
    (rf"(?i)\bq ?{_COUNT} ?{_UNIT}", lambda m: f"every {m[1]} {_period(m[2])}"),
    (rf"(?i)\bq ?{_COUNT} ?min\b", r"every \1 minutes"),
    (
        r"(?i)\bq ?(day|daily|wk|week|weekly|month|monthly)\b",
        lambda m: f"once a {_period(m[1])[:-1]}",
    ),
    (
        r"(?i)(?<![\w.])(\d{1,2}) ?[x×] ?(?:/|per |a )? ?" + _UNIT,
        lambda m: f"{m[1]} times a {_period(m[2])[:-1]}",
    ),
    (
        r"(?i)(?<![a-z\d])[x×] ?(\d{1,2}) ?/ ?" + _UNIT,
        lambda m: f"{m[1]} times a {_period(m[2])[:-1]}",
    ),
    (rf"(?i)(?<![a-z])[x×] ?{_COUNT} ?{_UNIT}", lambda m: f" for {m[1]} {_period(m[2])}"),
    (r"(?i)(?<![a-z\d])(?<!\d )[x×] ?1\b(?![\d.]| ?(?:min|dose))", "once (a single dose)"),
    (
        r"(?i)(?<![a-z\d])(?<!\d )[x×] ?(\d{1,2})(?=[.,;]|$| (?:on|in|with|today|this|last)\b)",
        r"\1 times",
    ),
    (
        r"(?i)\b(\d{1,3}) ?(?:yo|y/o)\b(?: ?([mf])\b)?",
        lambda m: f"{m[1]}-year-old {_SEXES[(m[2] or '').lower()]}",
    ),
    (rf"(?<![\w.]){_COUNT} ?{_UNIT}(?!/)", lambda m: f"{m[1]} {_period(m[2])}"),
    (r"(?<=[a-zA-Z]) ?/ ?(?:d|day|24 hours)\b", " a day"),
    (r"(?<=[a-zA-Z]) ?/ ?(?:wk|week)\b", " a week"),
    (r"(?<=\d) ?I?U\b", " units"),
    (
        r"(?<![\w.])(?<!from )(\d[\d.]{0,9}(?: ?[a-zA-Z%]{1,5})?) ?(?:-{1,3}>|→) ?(?=\d)",
        r"from \1 to ",
    ),
    (r"\b(\d{2,3}) over (\d{2,3})\b(?! ?(?:sec|min|hour|day|week|month|year))", r"\1/\2"),
    (r"(?<=\d )\(([HL])\)", lambda m: "(high)" if m[1] == "H" else "(low)"),
    (r"(?<=[a-z] )wk\b", "week"),
    (r"\b(i{1,3})(?= (?:tab|cap|puff|gtt|drop))", lambda m: str(len(m[1]))),
    (r"(?i)(?<=\d)[ -]?hrly\b", "-hourly"),
    (r"\b([RL]) ?> ?([RL])\b", lambda m: f"{_SIDES[m[1]]} more than {_SIDES[m[2]]}"),
    (rf"(?<=\d )L(?= (?:{PAIRED})\b)", "left"),
    (r"(?<=\w )RE(?=[,;]|\.?$| \d| (?:and|only|[bt]ds?|qds)\b)", "right eye"),
    (r"(?<=\d) ?MI?U\b(?!/)", " million units"),
    (r"\b(after|at|from) MN\b", r"\1 midnight"),
    (r"(?i)\bhep\.? ?([ABC])\b", r"hepatitis \1"),
    (r"(?i)\bc\.? ?diff\b", "Clostridioides difficile"),
    (r"(?<=%) (?:on )?RA\b(?! [a-z]{4})", " on room air"),
    (rf"(?i)\b({_BONE}) #(?! ?\d)", r"\1 fracture"),
    (rf"(?i)(?<!\w)# ?(?=(?:(?:left|right|[LR]) )?(?:{_BONE})\b)", "fractured "),
    (
        r"\b([UL])([RL])([1-8])\b",
        lambda m: f"{'upper' if m[1] == 'U' else 'lower'} {_SIDES[m[2]]} tooth {m[3]}",
    ),
    (r"-{1,3}>|→|=>", " to "),
    (r"(?<![\w./])(\d{1,2})/40\b(?!/)", r"\1 weeks of pregnancy"),
    (r"\bPOD ?#?(\d{1,3})\b(?! ?[cm][cmlL]\b)", r"\1 days after surgery"),
    (r"\b(CKD|NYHA)(\d)", r"\1 \2"),
    (r">=|≥", " at or above "),
    (r"<=|≤", " at or below "),
    (r">", " above "),
    (r"<", " below "),
    (r"↑", " increased "),
    (r"↓", " decreased "),
    (r"(?<!\w)\+ve\b|\(\+\)", "positive"),
    (r"(?<!\w)-ve\b|\(-\)", "negative"),
    (r"(?<= )\+/-(?= )", "with or without"),
    (r"(?<= )[+&](?= )", "and"),
    (r"(?<= )@ ?", "at "),
    (r"~ ?(?=\d)", "about "),
    (rf"\(R\)|(?<![\w/&.-])R{_AS_A_SIDE}", "right"),
    (rf"\(L\)|(?<![\w/&.-])(?<!\d )L{_AS_A_SIDE}", "left"),
    (r"(?<![\w-])T(?= ?(?:above|below|at or|[=:]| ){1,8}\d{2,3}\b)", "temperature"),
    (r"(?<![\w-])(?<!itamin )K\+?(?= ?(?:above|below|[=:]| ){1,8}\d\.\d)", "potassium"),
)
_COMPILED = [(re.compile(pattern), spelled) for pattern, spelled in _RULES]


def without_shorthand(text: str) -> str:
    text = " ".join(text.split())
    for pattern, spelled in _COMPILED:
        text = pattern.sub(spelled, text)
    return " ".join(text.split())
