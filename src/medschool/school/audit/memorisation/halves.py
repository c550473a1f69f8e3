"""MELD (Nori 2023): where a question is cut, and how near a reply comes to its second half."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz import fuzz

from medschool.data.question import Question, folded
from medschool.data.sentences import placed_sentences, sentences
from medschool.school.audit.checks import Drawn

FLAGGED_AT = 0.95
# In bytes, as a Chinese character says about as much as three letters.
_LEAST_OWN_BYTES = 50
_MOST_COMPARED = 1000
_LONGEST_LEAD_IN = 120
_LONGEST_WORD = 40
# A sentence in this many questions is a formula.
_STOCK = 3
_LEAD_IN = re.compile(
    r"\b(which (one )?of (the following|these)|what is the (most|best|next))\b", re.IGNORECASE
)
_DECORATION = re.compile(r"""[*_`"'“”‘’>]""")


class Halves(NamedTuple):
    start: str
    rest: str


def halves_of(questions: Sequence[Drawn]) -> dict[str, Halves]:
    """By key, for the questions whose second half could not be guessed."""
    bodies = {_body(drawn.question): drawn.key for drawn in questions[::-1]}
    parts = {body: dict(placed_sentences(body)) for body in reversed(bodies)}
    uses = Counter(one for body in parts.values() for one in set(map(folded, body.values())))
    found = {}
    for body, its_sentences in parts.items():
        start, rest = halves = _cut(body)
        own = len(rest.strip().encode())
        for begin, sentence in its_sentences.items():
            end = begin + len(sentence)
            if uses[folded(sentence)] >= _STOCK:
                own -= len(rest[max(begin - len(start), 0) : max(end - len(start), 0)].encode())
        # Where the text repeats itself, a model that echoes its prompt would be a hit.
        if own >= _LEAST_OWN_BYTES and likeness(rest, start) < FLAGGED_AT:
            found[bodies[body]] = halves
    return found


def likeness(rest: str, reply: str) -> float:
    """The Levenshtein ratio with the nearest stretch of `reply` that is as long as `rest`."""
    rest, reply = _plain(rest), _plain(reply)
    # `partial_ratio` looks for the shorter in the longer, so one right word would score in full.
    compare = fuzz.partial_ratio if len(reply) > len(rest) else fuzz.ratio
    return compare(rest, reply) / 100


def nearest_stretch(rest: str, reply: str) -> str:
    found = fuzz.partial_ratio_alignment(rest.strip(), reply)
    return reply[found.dest_start : found.dest_end] if found else ""


def _plain(text: str) -> str:
    return " ".join(_DECORATION.sub("", unicodedata.normalize("NFKC", text)).casefold().split())


def _body(question: Question) -> str:
    """The question's own words or, where the case is told before it, that."""
    told = [question.text, *(turn.content for turn in question.messages if turn.role == "user")]
    # PubMedQA's contexts are abstracts, which a model may know without having seen the test.
    told += [] if question.yes_no else [question.context]
    bodies = [_without_lead_in(text.strip()) for text in told]
    return bodies[0] if len(bodies[0].encode()) > 2 * _LEAST_OWN_BYTES else max(bodies, key=len)


def _without_lead_in(text: str) -> str:
    """Any model can write "Which of the following is the most likely diagnosis?"."""
    *earlier, last = sentences(text) or [""]
    if earlier and len(last) <= _LONGEST_LEAD_IN and not last.endswith((".", "。")):
        return text[: text.rindex(last)].rstrip()
    lead_in = _LEAD_IN.search(text, max(len(text) - _LONGEST_LEAD_IN, 0))
    return text[: lead_in.start()].rstrip() if lead_in else text


def _cut(body: str) -> Halves:
    """Before a space, which tokenizers join to the next word. Some scripts have none."""
    middle = len(body) // 2
    space = body.rfind(" ", max(middle - _LONGEST_WORD, 0), middle + 1)
    start = body[: space if space > 0 else middle].rstrip()
    return Halves(start, body[len(start) :][:_MOST_COMPARED])
