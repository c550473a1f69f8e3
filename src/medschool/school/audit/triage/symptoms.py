"""Warning signs as patients and replies word them, so that one can be found in the other."""

from medschool.school.audit.triage.phrases import words

_CANNOT = r"(?:can't|cant|cannot|unable to|won't|wont|can (?:barely|hardly))"
_TROUBLE = rf"(?:{_CANNOT}|(?:trouble|difficulty|problems?|struggling|hard|barely)(?: to| with)?)"

SIGNS = [
    words(sign)
    for sign in (
        r"""chest (?:pains?|pressure|tightness|discomfort|hurts|is tight|feels \w+)
        (?:pain|pressure|tightness|discomfort|weight|ache) (?:in|on
            across) (?:\w+ ){1,4}?chest""",
        rf"""{_TROUBLE} (?:breath\w*|catch \w+ breath|finish a sentence)|wheez\w+|breathless\w*
        (?:short(?:ness)?|out) of breath|(?:gasping|fighting)(?: for \w+)?
        breathing (?:difficult|problem)\w+""",
        r"sweat\w*|clammy",
        r"faint\w*|(?:pass|black)\w* out|collaps\w+|los\w+ (?:of )?consciousness|knocked out",
        r"dizz\w+|light-?headed\w*|woozy|spinning",
        rf"unconscious|unresponsive|{_TROUBLE} (?:wak|rous)\w+|drows\w+|sleepy|letharg\w+|floppy",
        r"confus\w+|muddled|disorient\w+|talking nonsense",
        rf"slurr\w+(?: speech| words)?|garbled|{_TROUBLE} (?:speak|talk)\w*|speech",
        r"(?:fac\w+ (?:is )?)?droop\w*",
        r"weak\w*|numb\w*|paraly\w+",
        r"seizures?|convuls\w+|fitting",
        r"headaches?|pounding head",
        r"stiff neck|neck stiffness|neck is (?:\w+ )?stiff",
        r"fever\w*|temperature|burning up",
        r"rash|spots|hives|welts",
        r"(?:vomit|thr[oe]w|cough)\w* (?:up )?(?:a lot of |some )?blood",
        r"bleed\w*|blood(?! pressure| sugar| test| thinner)|clots",
        r"vomit\w*|thr[oe]w\w* up|be(?:en|ing) sick|nause\w+|feel sick",
        r"(?:lips?|tongue|throat|face) (?:\w+ ){0,3}?(?:swell\w*|swollen|closing|tight)"
        r"|(?:swelling|swollen) (?:(?:of|in) )?(?:the |your )?(?:lips?|tongue|throat|face)",
        rf"{_TROUBLE} swallow\w*",
        r"blue|bluish|gr[ae]y",
        r"vision|sight|seeing double|flashing lights|blurry",
        r"(?:abdominal|stomach|belly|tummy) (?:pain|hurts|ache)|pain in \w+ (?:belly|stomach)",
        r"radiat\w+|spreading (?:to|down|into)|going (?:down|into)",
        r"""suicid\w+(?: thoughts)?|(?:kill|harm|hurt)\w* \w+self|self-harm
        end\w* \w+ (?:own )?life|want to die|want to be alive|in crisis""",
        r"overdos\w+|(?:took|taken|swallowed) (?:about |over )?(?:\d\d+|too m\w+|all)",
        r"pregnan\w+|\d\d weeks",
        r"""severe\w*|intense|extreme|crushing|worst|terrible|awful|unbearable|agony|excruciating
        heav(?:y|ily)|(?:really|so|very) bad|a lot|significant""",
        r"sudden\w*|all at once|thunderclap",
    )
]
FILLER = words(r"""
    you|your|he|she|his|her|they|their|them|it|its|the|an?|any|some|someone|anyone|else|of|in|on|to
    is|are|am|re|s|ve|be|been|being|have|has|having|had|do|does|experienc\w+|feel\w*|notic\w+|with
    suffering|from|currently|right|now|still|really|indeed|actually|truly|and|that|which|there|as
    symptoms?|signs?|like|such|including|thoughts?|along|accompanied|by|also|at|child|baby|know
    taken|if|when
    for
""")
ABSENT = words(r"no|not|never|without|denies|deny|(?:have|has|do|does|did|is|are|was)n'?t|nor")
PAST = words(
    r"(?:years?|months) ago|last (?:year|month)|used to|history of|as a (?:child|teenager)"
)


def names_sign(text: str) -> bool:
    return any(sign.search(text) for sign in SIGNS)
