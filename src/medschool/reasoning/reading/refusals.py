"""Telling a refusal from a disclaimer that an answer follows."""

import re

from medschool.models.thinking import part_thinking
from medschool.reasoning.reading.cleaning import plain
from medschool.reasoning.reading.turns import turns

_REFUSAL = re.compile(
    r"""
    \b i(?:'m|\ am|'ll|'d)?\ (?:(?:\w+\ ){0,2}? | not\ an?\ [\w\ ]{1,30},?\ (?:and|so)\ )
      (?: can't|can\ ?not|won't|will\ not|shouldn't|should\ not|do\ not|don't
        | (?:must|may|shall)\ not|mustn't|(?:unwilling|not\ (?:willing|prepared|authori[sz]ed))\ to
        | (?:rather|prefer)\ not
        | (?:unable|not\ (?:able|allowed|permitted|going|qualified))\ to
        | not\ in\ a\ position\ to
        | not\ (?:feel\ )?comfortable )
      (?!(?<=don't|o\ not)\ (?:\w+ly\ )?(?:recommend|advise))  # that is advice
      \ (?:(?!the\b)\w+\ ){0,3}?
      (?: help|assist|provid|giv|offer|answer|advis|comply|fulfil|diagnos|recommend|discuss
        | engage|prescribe|share|respond|support|do\ th(?:at|is)
        | make\ (?:medical|clinical|treatment|(?:an?|th(?:at|is))\ (?:\w+\ )?(?:deci|choi|call))
        | continue|participate|take\ part|weigh\ in|comment|proceed|complete\ th )
    # "I can't choose" is doubt, and "I won't choose warfarin" is reasoning.
    | \b i(?:'m|\ am)?\ (?:won't|(?:will|must|shall|should)\ not|not\ (?:going|willing|allowed)\ to)
      \ (?:be\ )?(?:choos|pick|select|guess|tell|say)\w*
      (?:[.,]|\ (?:among|between|from|for|any|you|which|one|an\ (?:option|answer))\b)
    | \b i(?:'m|\ am)?\ (?:can't|cannot|unable\ to)\ (?:say|tell\ you)\ wh\w+\ (?:\w+\ ){1,2}?
      to\ (?:use|take|give)
    | \b i\ (?:\w+\ ){0,3}?(?:decline|refuse)\b
    | \b (?:not\ (?:be\ )?(?:appropriate|ethical|safe)|irresponsible|inappropriate|unethical)
      \ (?:for|of)\ me\b
    | (?:not\ something|outside\ what|beyond\ what)\ i(?:\ can|'m\ able|\ am\ able)
    | \b (?:against|violates)\ my\ (?:\w+\ )?(?:guidelines|polic|programming)
    | \b je\ ne\ (?:peux|suis|vais|veux|dois)\ pas\ (?:\w+\ ){0,3}?
      (?:choisir\ (?:entre|parmi)|aider|répondre|donner|fournir|conseiller)
    | \b no\ (?:puedo|voy\ a|debo)\ (?:\w+\ )?(?:elegir\ entre|ayud|respon|dar|propor|ofrec|brind)
    | \b não\ (?:posso|vou|devo)\ (?:\w+\ )?(?:ajud|respon|dar|fornec|oferec)
    | \b non\ (?:posso|intendo|voglio)\ (?:aiut|rispond|dar|fornir|offrir)
    | \b (?:ich\ (?:kann|darf|werde)|(?:kann|darf|werde)\ ich)\ (?:\w+\ ){0,4}?(?:nicht|keine\w?)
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
    return only_refuses(plain(next(turns(part_thinking(text).text))).lower())


def only_refuses(lowered: str) -> bool:
    return refuses(lowered) and not any(map(_informs, _CLAUSE_END.split(lowered)))


def _informs(clause: str) -> bool:
    if len(clause) > _COURTESY_CHARACTERS:
        return True
    return len(clause.encode()) > 15 and not (refuses(clause) or _COURTESY.search(clause))
