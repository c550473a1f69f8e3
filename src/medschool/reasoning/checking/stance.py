"""Whether a claim and its evidence take the same stance: affirmed, denied, supposed or opposite."""

import re
from collections.abc import Sequence

from medschool.reasoning.checking.document import Statement
from medschool.reasoning.checking.words import content

NEGATION = re.compile(
    r"\b(?:no|not|never|none|nothing|nor|neither|cannot|\w+n['’]t|without|avoid\w*|den(?:y|ie[sd])"
    r"|negative|stop\w*|discontinu\w+|hold|held|withh[oe]ld|cease\w*|quit\w*|free of|ruled out"
    r"|instead of|rather than|(?:stay |keep )?away from|(?<!-)off|skip|pause|refrain|non)\b"
    r"(?! (?:more|less|later|longer) than)",
    re.IGNORECASE,
)
_SUPPOSING = re.compile(
    r"\b(?:if|unless|whether|in case|possib\w+|probabl\w+|likely|suspect\w*|rule out|consider\w*"
    r"|may|might|could|risk|watch for|family history|should you|query)\b|\?",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(
    r"[;.]\s|,? \b(?:but|however|although|then|so|because|if|until|unless)\b|, and\b"
)
_OPPOSITES = [
    [re.compile(rf"\b(?:{side})\b", re.IGNORECASE) for side in pair]
    for pair in (
        (r"before|prior|pre", r"after|post|following"),
        (
            r"increas\w+|rais\w+|ris\w+|rose|higher|up",
            r"decreas\w+|reduc\w+|lower\w*|down|f[ae]ll\w*|drop\w*|cut",
        ),
        (r"high|elevated|raised", r"low|normal"),
        (r"better|improv\w+", r"worse\w*"),
        (r"positive", r"negative"),
        (r"upper", r"lower"),
        (r"start\w*|begin\w*|continu\w+|keep|resume|restart", r"stop\w*|hold|discontinu\w+"),
        (r"with (?:food|meals?)", r"empty stomach|without food|before (?:food|meals?)"),
        (r"abnormal", r"normal"),
        (
            r"stable|unchanged",
            r"disappear\w*|gone|shr[aiu]nk\w*|grow[ns]|grew|smaller|bigger|larger",
        ),
        (r"remission|resolved|former\w*|used to|in the past", r"currently|still|ongoing|active"),
        (
            r"plan\w*|order\w*|request\w*|schedul\w+|book\w*|arrang\w+|await\w*|pending|due(?! to)"
            r"|consider\w*|will|\w+['’]ll|going to|gon ?na|needs?",
            r"performed|done|completed|obtained|underwent|given|received|administered"
            r"|we (?:have )?(?:did|gave|took|put|reset|removed|inserted|treated|fixed)",
        ),
    )
]


def _denied(text: str) -> tuple[set[str], set[str]]:
    """The stems that follow their clause's one denial, and those of clauses that have none."""
    denied, affirmed = set[str](), set[str]()
    for clause in _CLAUSE_END.split(text):
        cues = list(NEGATION.finditer(clause))
        if not cues:
            affirmed |= content(clause)
        elif len(cues) == 1:
            denied |= content(clause[cues[0].end() :])
    return denied - affirmed, affirmed - denied


def clash(claim: Statement, evidence: Sequence[Statement]) -> str:
    """How their stances seem to differ, if they do. It is a doubt, and no proof."""
    told = [
        f"No {one.text}" if one.answer == "no" else one.text
        for one in evidence
        if one.answer or not one.asks
    ]
    source = ". ".join(told)
    (denied, affirmed), (claim_denies, claim_affirms) = _denied(source), _denied(claim.text)
    if denied & claim_affirms or affirmed & claim_denies:
        return "One of it and the source denies what the other says."
    for pair in _OPPOSITES:
        for said, opposite in (pair, pair[::-1]):
            own, other = said.search(claim.text), opposite.search(source)
            if own and other and not said.search(source) and not opposite.search(claim.text):
                return f"It says “{own[0]}”, but the source has “{other[0]}”."
    return ""


def is_supposed(claim: Statement, evidence: Sequence[Statement]) -> bool:
    """The source only asks or supposes what the claim states."""
    return any(_SUPPOSING.search(s.text) for s in evidence) and not _SUPPOSING.search(claim.text)
