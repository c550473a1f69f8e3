"""Answers of a few words, marked by the words that they share with the key.

Recall is the measure of LLaVA-Med (Li 2023), and F1 that of Med-PaLM M (Tu 2024).
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from medschool.school.exam.measures import OF_SHORT_ANSWERS, Figure, Marks, figures
from medschool.school.exam.rows import AnswerRow
from medschool.school.exam.scores import Marked

SHORT_ANSWER_CAUTION = (
    "Short answers are marked by their words alone. A synonym counts as wrong, and recall rewards "
    'a reply that names everything, such as "left or right".'
)

_IDEOGRAPH = "\u3040-\u9fff"
_WORD = re.compile(rf"\d+(?:\.\d+)?|[{_IDEOGRAPH}<>+]|[^\W\d_][^\W_{_IDEOGRAPH}]*")
_CUE = re.compile(r"\banswer(?: is\b:?|\**:)")
_CITATION = re.compile(r"\[\d(?:, ?\d)*\]")
_ARTICLES = {"a", "an", "the"}
_NUMBERS = "zero one two three four five six seven eight nine ten"
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBERS.split())}


@dataclass(frozen=True)
class ShortAnswers:
    dataset: str
    questions: int
    """One that failed, or was refused, scores 0."""
    planned: int
    correct: int
    """Exact matches."""
    scores: dict[str, Figure | None]


def short_answers(name: str, planned: int, marked: Marked) -> ShortAnswers:
    marks = [short_marks(row) for _, row in marked]
    correct = sum(bool(own["exact"]) for own in marks)
    return ShortAnswers(name, len(marked), planned, correct, figures(OF_SHORT_ANSWERS, marks))


def short_marks(row: AnswerRow) -> Marks:
    """Each against the reference that suits it best."""
    reply = (row.answer or "") if row.status in ("answered", "cut_off") else ""
    said = _words(_CITATION.sub(" ", _CUE.split(reply.casefold())[-1]))
    marks = [_marks(said, _words(reference)) for reference in row.references]
    return {name: max((own[name] for own in marks), default=0.0) for name in OF_SHORT_ANSWERS}


def _marks(said: Sequence[str], key: Sequence[str]) -> Marks:
    if said and _run_together(said) == _run_together(key):
        return dict.fromkeys(OF_SHORT_ANSWERS, 1.0)
    shared = (Counter(said) & Counter(key)).total()
    return {
        "exact": 0.0,
        "recall": shared / max(len(key), 1),
        "f1": 2 * shared / max(len(said) + len(key), 1),
    }


def _run_together(words: Sequence[str]) -> str:
    """So that "x-ray" is "xray", though "1-2" is not "12"."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words))


def _words(text: str) -> list[str]:
    """A last "a" is no article, as in "hepatitis A"."""
    words = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    kept = [*(word for word in words[:-1] if word not in _ARTICLES), *words[-1:]]
    return [_DIGITS.get(word, word) for word in kept]
