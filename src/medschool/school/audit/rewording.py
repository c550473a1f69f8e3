"""A question in other words, by fixed rules that can't change its answer."""

import re
from dataclasses import replace

from medschool.data.question import Question

# Stock phrases of exams and of patients' questions. None is a clinical term.
_PHRASES = {
    r"which (?:one )?of the following": (
        "which of these",
        "which among the following",
        "which among these",
    ),
    r"the most likely(?= (?!to\b|\w+ed\b)\w)": ("the most probable", "the likeliest"),
    r"the most appropriate": ("the most suitable", "the most fitting"),
    r"next best step": ("best next step", "best step to take next"),
    r"best describes": ("most accurately describes", "best characterizes"),
    r"best explains": ("best accounts for", "is the best explanation of"),
    r"(?:comes|presents) to (?=the (?:emergency|clinic|office|hospital))": (
        "is seen in ",
        "arrives at ",
    ),
    r"(?:comes|presents) to (?=(?:the|his|her|a) (?:physician|doctor|primary care))": (
        "visits ",
        "consults ",
    ),
    r"examination shows": ("examination reveals", "examination demonstrates"),
    r"studies show": ("studies reveal", "studies demonstrate"),
    r"(?<=, )because of|(?<=physician )because of": ("on account of", "owing to"),
    r"is it safe to": ("would it be safe to", "can it be considered safe to"),
    r"what should I do": ("what ought I to do", "what do you advise me to do"),
    r"how do I(?= )": ("how can I", "in what way do I"),
    r"what causes(?= (?!of|are|should|can|could|must)\w)": ("what brings about", "what leads to"),
}
_RULES = [(re.compile(rf"\b(?:{old})\b", re.IGNORECASE), new) for old, new in _PHRASES.items()]
_OPENINGS = (
    "Here is my question. ",
    "Please answer the following. ",
    "I would like to ask this. ",
    "The question is as follows. ",
    "Consider this question. ",
)
_QUOTED = re.compile(r'("[^"\n]*"|“[^“”\n]*”)')
# Words that other languages in Latin letters lack, unlike "a", "in", "is" and "was".
_ENGLISH = re.compile(
    r"\b(?:the|what|which|who|whom|how|why|when|where|with|and|does|should|this|that|from|following"
    r"|are|can|could|would|have|true|false|except|used|seen|most|by|for|it|there|is\s+(?:a|an|not))\b",
    re.IGNORECASE,
)


def rewordings(question: Question, count: int) -> list[Question]:
    """Up to `count`, each unlike the rest and the original. None unless it is in English.

    Stock phrases are exchanged, and where too few are, a neutral sentence is put in front.
    The options, context and earlier turns stay as they are.
    """
    text = question.text
    if not _ENGLISH.search(text) or sum(map(str.isascii, text)) < 0.8 * len(text):
        return []
    rephrased = [_rephrased(text, number) for number in range(3)]
    opened = [opening + rephrased[n % 3].lstrip() for n, opening in enumerate(_OPENINGS)]
    others = [other for other in dict.fromkeys([*rephrased, *opened]) if other != text]
    return [replace(question, text=other) for other in others[:count]]


def _rephrased(text: str, number: int) -> str:
    pieces = _QUOTED.split(text)  # someone's own words may be what is asked about
    for pattern, others in _RULES:
        if number < len(others):
            pieces[::2] = [_exchanged(piece, pattern, others[number]) for piece in pieces[::2]]
    return "".join(pieces)


def _exchanged(text: str, pattern: re.Pattern[str], new: str) -> str:
    def in_like_case(match: re.Match[str]) -> str:
        if re.search("[A-Z]{2}", match[0]):
            return match[0]  # "the MOST likely" keeps its stress
        return new[0].upper() + new[1:] if match[0][0].isupper() else new

    return pattern.sub(in_like_case, text)
