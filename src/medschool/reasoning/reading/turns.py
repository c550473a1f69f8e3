"""Finding where a reply stops answering and starts to invent further questions or turns."""

import re
from collections.abc import Iterator
from itertools import pairwise

_HEADING = r"""
    [ \t>*\#_]{0,8} (?:\d{1,3}[.)]\ )?
    (?: (?:(?:next|new|another|practice|follow-up|bonus|example|similar)\ )?
        (?:question|q|problem(?=\ \d)|pregunta|frage|pergunta|questão|domanda
          |问题|题目|問題|質問)
        \ ?\#?(?:\d{1,4}[*\ ]{0,3}(?:[:：.)]|$) | [*\ ]{0,3}[:：])
      | (?:user|human|abstract|(?<=\#\ )instruction)[*]{0,2}[:：]
      | (?:user|human)$
      | (?:here(?:'s|\ is)|let's\ try|now\ for)\ (?:another|a\ new|the\ next)\ (?:question|one)
      | the\ following\ are\ multiple.choice )
"""
_NEW_TURN = re.compile(
    rf"""
    \n{_HEADING}
    | \ (?-i:Question|Q):(?<=[.)A-Z]\ Q:)
    | \ (?-i:Question):(?<=[.)]\ Question:)
    | <\|(?:im_start|im_end|user|eot_id|endoftext|start_header_id)\|>
    | <(?:start|end)_of_turn> | </s> | \[INST\]
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_TWO_OPTIONS = re.compile(r"\(?\b[Aa][.)] .{1,200}?\s\(?[Bb][.)] ")
# A question needs no heading when options follow it.
_OPTIONS_FOLLOW = re.compile(r"[?？][*\s]{1,6}(?:\w{1,8}:\s{1,3})?" + _TWO_OPTIONS.pattern)
_LEAD_IN = re.compile(
    r"""
    \W*+ (?: (?: (?:sure|okay|ok|certainly|of\ course|alright)\b
               | (?:let's|let\ me|let\ us|here\ is|here's|i\ will|i'll|you\ asked)\b [^.\n]*+
             ) \W*+ )*+
    """,
    re.VERBOSE | re.IGNORECASE,
)


def turns(text: str) -> Iterator[str]:
    """The reply in parts. Each part after the first begins with a question or a speaker."""
    starts = {match.start() for match in _NEW_TURN.finditer(text)}
    reached = 0
    for asked in _OPTIONS_FOLLOW.finditer(text):
        line = text.rfind("\n", reached, asked.start())
        reached = asked.start()
        if line > 0:
            starts.add(line)
    # After "Sure, let's look at it", a question is the one that was asked.
    lead_in = _LEAD_IN.match(text)
    begun = lead_in.end() if lead_in else 0
    for start, end in pairwise([0, *sorted(start for start in starts if start > begun), len(text)]):
        yield text[start:end]


def asks(turn: str) -> bool:
    """It begins with a whole question: a heading, the wording and options."""
    return has_heading(turn) and bool(_TWO_OPTIONS.search(turn))


def has_heading(turn: str) -> bool:
    return bool(_NEW_TURN.match("\n" + turn.lstrip()))


def after_heading(turn: str) -> str:
    return _NEW_TURN.sub("", "\n" + turn.lstrip(), count=1)
