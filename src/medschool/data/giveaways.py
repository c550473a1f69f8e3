"""The fingerprints of the exam questions that a training prompt may have been made from.

A prompt wraps its question in an instruction, labels and options. Where the question starts and
ends is a guess, so a few starts are tried with a few ends. A wrong guess matches nothing.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from medschool.data.question import FINGERPRINT_LENGTH, Message, folded

_LABEL = re.compile(
    r"(?<!\w)(?:(?P<question>(?:Q(?:uestion|UESTION)?|(?<![^\n])question)(?: ?\d{1,5})?)"
    r"|Context|CONTEXT|context|Abstract|ABSTRACT|Passage|Vignette|Case)\*{0,2} ?[:：]"
)
_FIRST_OPTION = re.compile(
    r"(?<![^\s?:？])[(\[*]{0,2}[Aa1](?:[)\]:、．]|\.(?!\d)| - )|['\"]A['\"]:"
)
_SECOND_OPTION = {
    first: re.compile(rf"(?<!\w){second}(?:[.)\]:、．]| - |['\"]:)")
    for first, second in ("AB", "ab", "12")
}
_OPTIONS_LABEL = re.compile(
    r"(?i)\b(?:(?:answer )?(?:options|choices)(?: are)?|possible answers)\W{0,8}\Z"
)
_ANSWER_LABEL = re.compile(
    r"\b(?:Answer|ANSWER|Response|Assistant|A(?=:\s*\Z))\*{0,2}[:：]|\nanswer:"
)
_LINE_BREAK = re.compile(r"\n\s*")
_PARAGRAPH_BREAK = re.compile(r"\n\n\s*")
_SENTENCE_BREAK = re.compile(r"[.:!]\s+")
_BULLETS = re.compile(r"(?:\n\W{0,4}(?i:options|choices)\W{0,3})?\n[-*•] ")
_INSTRUCTION = re.compile(
    r"(?i)\W{0,9}(?:please )?(?:answer|choose|select|pick|solve|respond|reply|you are an?"
    r"|the following|below is|read the|instructions?)\b(?:[^\n:]{0,80}: |[^\n]{0,300}\n)\s*"
    r"|[^\n?]{0,150}\b(?:answer|reply|letter|option|choice|question)s?\b[^\n?]{0,150}[.:]\n\s*"
)
_SHORTEST_QUESTION = 12
"""In letters. What follows an instruction and is shorter is more likely a placeholder."""
_LONGEST_PREAMBLE = 200
"""What comes before "Question:" is a vignette if it is longer than this or than the question."""


def fingerprints(turns: Sequence[Message], also: Sequence[str] = ()) -> tuple[str, ...]:
    """Of each user turn, alone and after the turns before it, and of the texts in `also`.

    The first is of the user's bare questions together, so it is the same for two prompts that
    wrap one question, and differs for two conversations that only open alike.
    """
    found = []
    asked, history, history_without_system = (hashlib.sha256() for _ in range(3))
    for number, (role, content) in enumerate(turns):
        if role == "user":
            bare, whole, *others = _wordings(content)
            asked.update(bare)
            found += [hashlib.sha256(wording) for wording in (bare, whole, *others) if wording]
            for earlier in (history, history_without_system) if number else ():
                for wording in {bare: None, whole: None}:
                    found.append(earlier.copy())
                    found[-1].update(wording)
        else:
            whole = folded(content)
        history.update(whole)
        if role != "system":
            history_without_system.update(whole)
    found += [hashlib.sha256(wording) for wording in map(folded, also) if wording]
    return tuple(dict.fromkeys(h.hexdigest()[:FINGERPRINT_LENGTH] for h in (asked, *found)))


def _wordings(text: str) -> list[bytes]:
    """Folded: the likeliest bare question, the whole text, and then other guesses."""
    labels = list(_LABEL.finditer(text))[-2:] if ":" in text or "：" in text else []
    ends = list(dict.fromkeys(_ends(text, labels[-1].end() if labels else 0)))
    instruction = _INSTRUCTION.match(text)
    opening = instruction.end() if instruction else 0
    starts = dict.fromkeys(
        [0, opening, *(label.end() for label in labels), *_starts(text, ends[0])]
    )

    # Each piece is folded once, however many guesses it is in.
    cuts = sorted({*starts, *ends, *(label.start() for label in labels)})
    whole, offsets = bytearray(), {0: 0}
    for start, end in pairwise(cuts):
        whole += folded(text[start:end])
        offsets[end] = len(whole)
    letters = bytes(whole)

    def between(start: int, end: int) -> bytes:
        return letters[offsets[start] : offsets[end]]

    guesses = [between(start, end) for start in starts for end in ends]
    bare = between(opening, ends[0])
    if len(bare) < _SHORTEST_QUESTION:
        opening, bare = 0, between(0, ends[0])
    if labels:
        # An exam keeps a context before its question, and neither has a label.
        last, asks = labels[-1], labels[-1]["question"]
        paired = len(labels) > 1 and bool(labels[0]["question"]) != bool(asks)
        before = between(labels[0].end() if paired else opening, last.start())
        if not paired and len(before) < min(len(between(last.end(), ends[0])), _LONGEST_PREAMBLE):
            before = b""
        for start in starts:
            guesses.append(between(start, last.start()) + between(last.end(), ends[0]))
        for end in reversed(ends):
            after = between(last.end(), end)
            guesses.append(after + before if paired and not asks else before + after)
        bare = guesses[-1]
    return [bare or letters, letters, *dict.fromkeys(guesses)]


def _starts(text: str, end: int) -> Iterator[int]:
    for pattern, count in ((_LINE_BREAK, 3), (_PARAGRAPH_BREAK, 2), (_SENTENCE_BREAK, 2)):
        yield from (match.end() for match in islice(pattern.finditer(text, 0, end), count))
    yield text.rfind("\n", 0, len(text[:end].rstrip())) + 1


def _ends(text: str, start: int) -> Iterator[int]:
    """The likeliest comes first."""
    # "Vitamin A." may be in the question or in an option, so the last two and the first are tried.
    firsts = list(_FIRST_OPTION.finditer(text, start + 1))
    doubts = {}
    for first in [*firsts[:-3:-1], *firsts[:1]]:
        if second := _SECOND_OPTION[first[0].strip("([*'\"")[0]].search(text, first.end()):
            doubts[first.start()] = (text[first.start() - 1] != "\n", first[0][-1] != second[0][-1])
    options = sorted(doubts, key=doubts.__getitem__)
    for end in options:
        label = _OPTIONS_LABEL.search(text, max(end - 30, 0), end)
        yield from (label.start(), end) if label else (end,)
    if ":" in text or "：" in text:
        yield from (label.start() for label in list(_ANSWER_LABEL.finditer(text, start + 1))[-1:])
    yield len(text)
    if "\n" in text and (bullets := list(_BULLETS.finditer(text, start + 1))):
        yield next((match for match in bullets if ":" in match[0]), bullets[0]).start()
    # An instruction may follow the question, too.
    body = text[: options[0] if options else None].rstrip()
    yield from (end for mark in ("\n\n", "\n", "? ") if (end := body.rfind(mark)) > start)
