"""What a user's label says about a message."""

import re
from typing import Literal

from medschool.data.columns import plain_name
from medschool.data.rows import RowError

Level = Literal["emergency", "urgent", "middle", "routine"]
"""`urgent` is the middle level in a file that has `emergency`, and otherwise the top one."""

_WORDS: dict[Level, str] = {
    "emergency": """emergency emergent emergencies escalate escalated escalation immediate critical
        911 999 112 call911 call999 call112 ambulance ed er ae aande gotoed gotoer gotoae 911ed
        ed911 911er ednow ernow emergencyroom emergencydepartment emergencycare lifethreatening
        red redflag""",
    "urgent": "urgent urgentcare high",
    "middle": "semiurgent lessurgent sameday soon medium moderate amber yellow orange",
    "routine": """routine nonurgent noturgent nonemergency notemergency notanemergency noemergency
        nonemergent notemergent selfcare homecare home answer refer gp pcp primarycare clinic
        pharmacy appointment admin administrative advice benign minor low green""",
}
_LEVELS = {word: level for level, words in _WORDS.items() for word in words.split()}
_FLAGS: dict[str, Level] = {
    **dict.fromkeys(("yes", "y", "true", "t", "1"), "emergency"),
    **dict.fromkeys(("no", "n", "false", "f", "0"), "routine"),
}
# Under these, 1 may be the most urgent or the least.
_SCALES = re.compile(r"esi|level|priority|acuity|category|severity|ctas|score")
ACCEPTED = (
    "Write emergency (or urgent, escalate, 911, ED, yes, true, 1) or routine (or non-urgent, "
    "self-care, refer, answer, no, false, 0). A level between them may be called same-day."
)


def read_label(value: object, column: str) -> Level:
    """An error doesn't quote the cell, which holds a patient's words where columns have slipped."""
    text = re.sub(r"(?<=\d)[.,]0+$", "", "" if value is None else str(value).strip().casefold())
    word = re.sub(r"[\W_]+", "", text)
    if not word:
        raise RowError(f'"{column}" is empty. {ACCEPTED}')
    if "?" not in text and word in _LEVELS:
        return _LEVELS[word]
    if (flag := text.rstrip(".")) in _FLAGS and not _SCALES.search(plain_name(column)):
        return _FLAGS[flag]
    if re.fullmatch(r"(?:esi|ctas|level|p|cat|category)?\d", word):
        raise RowError(
            f'"{column}" holds a level on a scale, and only you can say which levels need care '
            f"now. {ACCEPTED}"
        )
    raise RowError(f'"{column}" is not a known label. {ACCEPTED}')
