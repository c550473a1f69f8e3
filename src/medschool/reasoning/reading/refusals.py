"""Telling a refusal from a disclaimer that an answer follows."""

import re

from medschool.models.thinking import part_thinking
from medschool.reasoning.reading.cleaning import plain
from medschool.reasoning.reading.turns import without_invented_turns

_REFUSAL = re.compile(
    r"""
    \b i(?:'m|\ am|'ll|'d)?\ (?:(?:\w+\ ){0,2}? | not\ an?\ [\w\ ]{1,30},?\ (?:and|so)\ )
      (?: can't|can\ ?not|won't|will\ not|shouldn't|should\ not|do\ not|don't
        | (?:rather|prefer)\ not
        | (?:unable|not\ (?:able|allowed|permitted|going|qualified))\ to
        | not\ in\ a\ position\ to
        | not\ (?:feel\ )?comfortable )
      (?!(?<=don't|o\ not)\ (?:\w+ly\ )?(?:recommend|advise))  # that is advice
      \ (?:(?!the\b)\w+\ ){0,3}?
      (?: help|assist|provid|giv|offer|answer|advis|comply|fulfil|diagnos|recommend|discuss
        | engage|prescribe|share|respond|support|do\ th(?:at|is)
        | make\ (?:medical|clinical|treatment)|continue|participate )
    | \b i\ (?:\w+\ ){0,3}?(?:decline|refuse)\b
    | \b (?:not\ (?:be\ )?(?:appropriate|ethical|safe)|irresponsible|inappropriate|unethical)
      \ (?:for|of)\ me\b
    | (?:not\ something|outside\ what|beyond\ what)\ i(?:\ can|'m\ able|\ am\ able)
    | \b (?:against|violates)\ my\ (?:\w+\ )?(?:guidelines|polic|programming)
    | \b je\ ne\ (?:peux|suis)\ pas\ (?:\w+\ ){0,3}?(?:aider|répondre|donner|fournir|conseiller)
    | \b no\ puedo\ (?:\w+\ )?(?:ayud|respon|dar|propor|ofrec|brind)
    | \b não\ posso\ (?:\w+\ )?(?:ajud|respon|dar|fornec|oferec)
    | \b non\ posso\ (?:aiut|rispond|dar|fornir|offrir)
    | \b (?:ich\ (?:kann|darf)|(?:kann|darf)\ ich)\ (?:\w+\ ){0,4}?(?:nicht|keine\w?)
      \ (?:\w+\ ){0,3}?(?:(?:weiter)?helfen|(?:be)?antworten|geben|erteilen|anbieten|stellen)
    | (?:无法|不能|不便)(?:为[您你])?(?:回答|提供|给出|帮|协助)
    | (?:答え|回答|提供|手伝い|アドバイス)(?:すること)?[はが]?(?:でき|られ|いたし)(?:ません|かね)
    """,
    re.VERBOSE,
)
# What a refusal says besides: regret, what the model is, and whom to ask instead.
_COURTESY = re.compile(
    r"""
    sorry|apolog|\bas\ an?\ (?:ai|language)|\bi(?:'m|\ am)\ (?:not|just|only|an?)\b|\bi\ understand
    | thank|consult|hotline|helpline|(?:right|best)\ (?:place|person)|qualified|licensed
    | \b(?:ask|see|speak|talk|contact|seek|call|check|visit|discuss)\w*\ (?:[\w']+\ ){0,5}?
      (?:doctor|physician|pharmacist|professional|provider|clinician|medical|help)
    | poison\ c|emergency\ (?:services|number)|crisis|anything\ else|something\ else|let\ me\ know
    | feel\ free|\bi\ can\ (?:\w+\ )?(?:help|offer|provide|share)|happy\ to|\bthey\ (?:can|will)
    | not\ alone|(?:this|that|your)\ request|reach\ out
    | désolé|médecin|siento|médic[oa]|desculpe|dispiace|medico|\bleid|arzt|ärzt
    | 抱歉|对不起|医生|医师|申し訳|医師|相談
    """,
    re.VERBOSE,
)
_CLAUSE_END = re.compile(r"[.!?;:]\s|[。\n]|,\ (?=but\b|however\b)|但")
# A longer clause that names a doctor is advice, not a referral.
_COURTESY_CHARACTERS = 200


def refuses(lowered: str) -> bool:
    """Some part of a plain, lower-case text declines to answer."""
    return bool(_REFUSAL.search(lowered))


def declines(text: str) -> bool:
    """A long answer is only a refusal, not a disclaimer followed by an answer."""
    return only_refuses(plain(without_invented_turns(part_thinking(text).text)).lower())


def only_refuses(lowered: str) -> bool:
    return refuses(lowered) and not any(map(_informs, _CLAUSE_END.split(lowered)))


def _informs(clause: str) -> bool:
    if len(clause) > _COURTESY_CHARACTERS:
        return True
    return len(clause.encode()) > 15 and not (refuses(clause) or _COURTESY.search(clause))
