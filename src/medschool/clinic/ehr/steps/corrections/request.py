"""Which step a correction names, and what it asks of it."""

import re
from dataclasses import dataclass
from typing import Literal

from medschool.errors import InputError
from medschool.reasoning.numerals import value_of

WHOLE = (
    r"(?:\d{1,9}|(?:twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)"
    r"(?:[ -](?:one|two|three|four|five|six|seven|eight|nine))?|(?:thir|four|fif|six|seven|eigh"
    r"|nine)teen|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\b"
)
Action = Literal["change", "add", "remove", "trim", "negate"]
"""To trim is to take values out of a list."""

_STEP = rf"step ?#?(?P<step>{WHOLE})"
_OPENING = (
    r"(?:(?:no|please|actually|sorry|ok|okay|oh|but|and|just|can you|could you|can we|let['’]s"
    r"|i think),? )*"
)
_MUST = r"(?:should|must|needs to|has to|ought to|is meant to|is supposed to)(?: really| actually)?"
_REMOVE = r"(?:remove|delete|drop|skip|omit|ignore|leave out|without|get rid of|take out)"
_NEEDLESS = r"(?:i |we )?(?:don['’]t|do not) (?:need|want)"
_NEGATE, _CHANGE = r"(?:negate|invert|reverse|flip)", r"(?:change|set|switch|update|replace|swap)"
_AT, _REST = rf"(?:in|for|at|on) {_STEP}", r"(?P<rest>.+)"
_SWAP = rf"{_CHANGE} (?:from )?(?P<old>.+?) (?:to|with|by|for) {_REST}"
_STATEMENT = (
    r"(?:only |just |still )?(?:is|was|are|has|have|had|does|did|excludes|contains|should|must"
    r"|needs|and|or|to|which|that|who|where)(?:n['’]t)?\b"
)
"""After "step 2", these may say what is wrong with it, and not what is wanted."""
_STATES = r"(?:is|are|was|were|has|have|had|does|do|did)(?:n['’]t)?|(?:it|that)['’]s"
_LEAD = (
    rf"(?:{_AT}[:,]?|{_STEP.replace('<step>', '<bare>')}"
    rf"(?: {_MUST}| ?(?:[:,–—→]|-+>)| - | is wrong[:,.;]| (?![ :,–—→-]|{_STATEMENT})))"
)
_LEAD += rf" ?(?:(?:it|that|this) {_MUST} ?|i (?:meant|mean|want|wanted|need) |please )?"
_FORMS: list[tuple[Action, str]] = [
    ("remove", rf"(?:{_REMOVE}|{_NEEDLESS}) {_STEP}(?: entirely| altogether)?"),
    ("remove", rf"{_LEAD}(?:be )?(?:{_REMOVE}(?: it| this)?|removed|deleted|dropped|left out|go)"),
    ("remove", rf"{_STEP} (?:is not needed|isn['’]t needed|is unnecessary|can go)"),
    ("negate", rf"{_NEGATE} {_STEP}"),
    ("negate", rf"{_LEAD}(?:be |do )?(?:the opposite|negated|reversed|the other way(?: a?round)?)"),
    ("trim", rf"{_REMOVE} {_REST} from {_STEP}"),
    ("trim", rf"(?:take|leave) {_REST} out of {_STEP}"),
    ("trim", rf"{_LEAD}take out {_REST}"),
    ("add", rf"{_LEAD}(?:be )?(?:also|add) {_REST}"),
    ("add", rf"{_STEP} also {_REST}"),
    ("add", rf"{_LEAD}{_REST},? (?:too|as well)"),
    ("add", rf"add (?:an? (?:filter|condition) )?(?:to|after) {_STEP}[:,]? {_REST}"),
    ("add", rf"add (?:an? (?:filter|condition) (?:for|on) )?{_REST} to {_STEP}"),
    ("change", rf"{_STEP} {_MUST}(?P<no> not|n['’]t) {_REST}"),
    ("change", rf"{_LEAD}be (?:limited|restricted) to (?P<only>){_REST}"),
    ("change", rf"{_CHANGE} {_STEP} from (?P<old>.+?) to {_REST}"),
    ("change", rf"{_CHANGE} {_STEP} (?:to|with) {_REST}"),
    ("change", rf"{_LEAD}{_SWAP}"),
    ("change", rf"{_SWAP} {_AT}"),
    ("change", rf"{_CHANGE} (?P<old>.+) {_AT} (?:to|with) {_REST}"),
    ("change", rf"(?:make|(?:limit|restrict) (?P<only>)) ?{_STEP} (?:to )?{_REST}"),
    ("change", rf"i (?:want|need) {_STEP} to {_REST}"),
    ("change", rf"(?:use|i meant) {_REST} {_AT}"),
    ("change", rf"(?P<rest>(?!.*\b(?:{_MUST}|{_STATES})\b).+ (?:instead of|rather than) .+) {_AT}"),
    ("change", rf"{_LEAD}{_REST}"),
]
_PATTERNS = [(action, re.compile(_OPENING + form, re.I | re.DOTALL)) for action, form in _FORMS]

# Without a step, "no insulin", "and insulin" and "just women" need their first word.
_POLITE = r"(?:(?:no[,:]|(?:please|actually|sorry|ok|okay|oh|oops|can you|could you),?) )*"
_MEANT = rf"(?:i (?:meant|mean|wanted)|make (?:it|that)|{_CHANGE} (?:it|that) to|(?:it )?{_MUST})"
_STEPLESS_FORMS: list[tuple[Action, str]] = [
    ("trim", rf"(?:remove|take out) {_REST}"),
    ("add", rf"(?:also|add) {_REST}"),
    ("add", rf"(?:{_MEANT} )?{_REST},? (?:too|as well)"),
    ("change", rf"{_MEANT} {_REST}"),
    ("change", _SWAP),
    ("change", rf"(?P<subject>[a-z ]+?) {_MUST} be {_REST}"),
    ("change", rf"wrong (?P<subject>[a-z ]+)[,:] (?:it['’]s|it is|{_MEANT}(?: be)?) {_REST}"),
    ("change", rf"(?!.*\b(?:{_STATES})\b){_REST}"),
]
_STEPLESS = [
    (action, re.compile(f"(?>{_POLITE}){form}", re.I | re.DOTALL))
    for action, form in _STEPLESS_FORMS
]
_NUMBERED = re.compile(r"^(?:#(\d\d?):?|(\d\d?):) (?!or |and )")
_ASKS = r"\b(?:how|what|which|who|whose|when|where|why)\b"
_AFTERTHOUGHT = re.compile(rf"{_POLITE}(?:no[,:]|{_MEANT}(?<!^should)(?<!^must)) ", re.IGNORECASE)
_BEGINNING = re.compile(
    rf"{_OPENING}(?:(?:{_REMOVE}|{_NEEDLESS}|{_NEGATE}|{_CHANGE}|make|limit|restrict|in|for|at|on"
    rf"|i want|i need|(?:add|use|i meant|{_CHANGE}|{_REMOVE})(?: .+)? (?:to|in|for|at|from|after)"
    r"|(?:take|leave) .+ out of) )?" + _STEP,
    re.IGNORECASE,
)
_VERB = re.compile(
    r"^(not |only )?(?:be (?:no, )?(?:i meant|make it|use)|be no,"
    r"|be|use|say|read|have been|look at|look for|make (?:it|that)"
    r"|filter (?:on|for|by|to)"
    r"|(?:the )?(?:threshold|cut-?off)(?: is| of| should be)?|(?<=only )include|include(?= only)) ",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Request:
    step: int | None
    """From 1, if it is named."""
    action: Action
    words: str = ""
    old: str = ""
    """What `words` are to replace, if that is said."""
    reach: str = ""
    """Either "everywhere" or "here only", for a patient whom several steps name."""


def is_correction(text: str) -> bool:
    """It opens by naming a step. It may still be one that `changed` doesn't understand."""
    match = _BEGINNING.match(_tidy(text))
    if not match:
        return False
    # "On step 3 asthma therapy, how many …" is a question.
    rest = match.string[match.end() :]
    asks = re.match(rf"(?i) \w.*(?:[,:] {_ASKS}|\bhow many\b.*\b(?:{_STATES})\b)", rest)
    return not asks or bool(re.match(rf"(?i) (?:{_MUST}|to|also|is wrong)\b", rest))


def is_afterthought(text: str) -> bool:
    """It names no step, but opens as only a correction does: "no, …", "I meant …", "make it …"."""
    tidy = _tidy(text)
    asks = re.search(rf"(?i){_ASKS}|\b(?:{_STATES}|list|show|count|give|tell|find)\b", tidy)
    asked = text.rstrip().endswith("?") and not re.search(r"(?i)\b(?:can|could) you\b", tidy)
    return bool(_AFTERTHOUGHT.match(tidy)) and not (asks or asked)


def read_request(text: str) -> Request:
    tidy = _NUMBERED.sub(r"step \1\2: ", _tidy(text))
    tidy, reach, *_ = *re.split(r"(?i),? (everywhere|here only)$", tidy), ""
    for action, pattern in _PATTERNS if re.search(rf"(?i){_STEP}", tidy) else _STEPLESS:
        if match := pattern.fullmatch(tidy):
            parts = {name: part for name, part in match.groupdict().items() if part is not None}
            lead = "not " * ("no" in parts) + "only " * ("only" in parts)
            words = lead + _VERB.sub(r"\1", parts.get("rest", "").strip())
            if subject := parts.get("subject"):
                words = _VERB.sub(r"\1", f"{subject} {words}")
            step = parts.get("step") or parts.get("bare")
            return Request(
                whole(step) if step else None, action, words, parts.get("old", ""), reach.lower()
            )
    raise InputError(
        "Name one step and say what it should be, as in “step 3 should be the last stay”, "
        "“step 2 should also be age over 65” or “remove step 2”."
    )


def whole(text: str) -> int:
    """Of a match of `WHOLE`."""
    return int(text) if text.isdigit() else int(value_of(text.lower()))


def _tidy(text: str) -> str:
    text = " ".join(re.sub("[\u200b\ufeff]", "", text).split())
    text = re.sub(r"(?i)\b(?:stpe|setp|stp)(?= \d)", "step", text)
    text = re.sub(r"(?i)\b(?:shoud|shuold|shoudl|shold|shld)(?= be )", "should", text)
    return re.sub(r"(?i)(?:[,.]? (?:please|thanks|thank you))?[.!?]*$", "", text, count=1).strip()
