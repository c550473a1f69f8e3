"""Telling a command from a question, whether it is typed with a slash or said in plain words."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from medschool.clinic.ask.notebook import LONGEST_NOTE, Note
from medschool.data.question import folded
from medschool.data.sentences import sentences
from medschool.errors import InputError

HELP = """\
/remember TEXT   Keep a note for every turn. Or say "Remember that ...".
/instruct TEXT   Keep a standing instruction. Or say "From now on, ...".
/notes           List both. Or ask "What do you remember?".
/forget N|all    Delete one or all. Or say "Forget that ...".
/again           Ask the last question again, and show where the answers disagree.
/new             Start a new conversation. Notes stay."""
_NAMES = ("remember", "instruct", "notes", "forget", "again", "new", "help")
_SENTENCES_OF_ONES_OWN = 3


def _pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.DOTALL)


_SLASH = _pattern(r"/([a-z]+)(?:\s+(.*))?")
_MANNERS = r"(?:(?:please|also|and|ok|okay|oh|hi|hello|just|btw|thanks|by the way),? ){0,3}"
_WILL_YOU = r"(?:(?:can|could|will|would) you (?:please |also )?|i(?: want| need|'d like) you to )"
_KEEP = r"(?:remember|(?:keep|bear) in mind|(?:don'?t|do not|never) forget|make a note)"
_NOTE = _pattern(
    rf"{_MANNERS}(?P<politely>{_WILL_YOU})?(?:{_KEEP}(?: this)?|(?:remember|note) for later)"
    r"(?: that\b,?| ?[:,](?: that\b)?|(?= (?:i|my|we|our|she|he|her|his|the patient)\b)) ?"
    r"|(?:por favor,? )?(?:recuerd[ae]|lembre-se(?: de)?) que "
    r"|(?:retiens|retenez|(?:souviens|rappelle)-toi|(?:souvenez|rappelez)-vous) qu(?:e |')"
    r"|(?:bitte )?(?:merke? dir|merken sie sich)(?:,? dass|:) |ricorda(?:ti)? che |请?记住[：:，,]?"
)
_NOTE_BEFORE = _pattern(
    rf"(?P<note>[^?]+?)(?:,|(?<=[.!])) (?:so )?{_MANNERS}{_KEEP} "
    r"(?:that|this|it)(?:,? please)?[.!]?"
)
_HOW_TO_ANSWER = (
    r"(?:answer|reply|respond|write|explain|mention|cite|include|list|state|suggest|recommend"
    r"|(?:tell|remind|give|show|address|warn|call) me|(?:use|give) (?:generic|brand|plain|simple"
    r"|metric|si|bullet|doses|mg|mmol))\b"
)
_INSTRUCTION = _pattern(
    rf"{_MANNERS}(?:(?:from now on|going forward(?=,)|in (?:the )?future(?=,)|in every answer)\b"
    rf"|(?P<politely>{_WILL_YOU})?(?:{_KEEP} to |(?:always|never) {_HOW_TO_ANSWER}))"
)
_LIST = _pattern(
    rf"{_MANNERS}(?:what (?:do you|(?:did i ask|have i asked) you to) remember(?: about me)?"
    r"|(?:list|show(?: me)?|what are) (?:my|your) (?:notes|standing instructions))\W*"
)
_FORGET = _pattern(
    rf"{_MANNERS}{_WILL_YOU}?(?:(?:forget|delete|remove) (?:note|instruction) #?(?P<number>\d+)"
    r"|(?:forget|delete|clear)(?: all(?: of)?(?: my| your| the)?| my| your) notes|forget everything"
    r"|forget (?:that|about|what i (?:said|told you) about) (?P<words>[^?]+?))[.!?]?"
)
_ASKS = _pattern(
    r"(?:(?:so|now|please|and),? ){0,2}(?:what|which|how|why|who|should|(?:can|could|do) i|is it"
    r"|is there|(?:tell|give) me|explain|list|describe|suggest|recommend|summari[sz]e|compare)\b"
)
_TURNS_TO_ASK = _pattern(
    r"(?:[,;:，]| -| —| so) (?=(?:(?:so|but|and) )?(?:what|how|why|should|can|could|is|are|do|does"
    r"|which \w+ (?:can|should|is|are)|would|will|may)\b)"
)


class Command(NamedTuple):
    name: str
    argument: str = ""
    also_asks: bool = False
    """The message holds a question too."""


def command_in(message: str, notes: Sequence[Note]) -> Command | None:
    if slash := _SLASH.fullmatch(message):
        if slash[1].lower() not in _NAMES:
            raise InputError("There is no such command here. /help lists them.")
        return Command(slash[1].lower(), slash[2] or "")
    plain = message.replace("’", "'").replace("\xa0", " ")
    if _LIST.fullmatch(plain):
        return Command("notes")
    if forget := _FORGET.fullmatch(plain):
        # "Forget about the rash" only changes the subject, unless a note speaks of it.
        words = forget["words"]
        if not words or matching(words, notes) or (notes and "forget that" in plain.lower()):
            return Command("forget", words or forget["number"] or "all")
    if len(plain) <= LONGEST_NOTE and (before := _NOTE_BEFORE.fullmatch(plain)):
        return Command("remember", before["note"])
    return _to_keep(sentences(plain))


def matching(words: str, notes: Sequence[Note]) -> list[Note]:
    """The notes that say just that, or else those that have all of its words."""

    def words_of(text: str) -> set[str]:
        return set(re.findall(r"\w+", text.casefold())) - {"the", "a", "an", "my"}

    wanted = words_of(words)
    same = [note for note in notes if folded(note.text) == folded(words)]
    return same or [note for note in notes if wanted and wanted <= words_of(note.text)]


def _to_keep(said: list[str]) -> Command | None:
    """From the sentence that asks for it up to any question."""
    # Deep in a longer text, "Remember to ..." is a pasted leaflet's, and not the user's.
    for place, sentence in enumerate(said if len(said) <= _SENTENCES_OF_ONES_OWN else said[:1]):
        if not (opening := _INSTRUCTION.match(sentence) or _NOTE.match(sentence)):
            continue
        is_note = opening.re is _NOTE
        first, asks = sentence[opening.end() if is_note else 0 :], place > 0
        if first.endswith(("?", "？")):
            first, *question = _TURNS_TO_ASK.split(first[:-1], maxsplit=1)
            # "Remember that drug you named?" and "From now on, should I fast?" only ask.
            if not (question or opening["politely"]) or first == opening[0]:
                continue
            asks |= bool(question)
        kept = [first]
        for later in said[place + 1 :]:
            if later.endswith(("?", "？")) or _ASKS.match(later):
                asks = True
                break
            kept.append(later)
        if any(map(str.isalnum, text := " ".join(kept).strip())):
            return Command("remember" if is_note else "instruct", text, asks)
    return None
