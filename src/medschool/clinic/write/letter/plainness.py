"""Whether a patient can read a letter: its grade, and shorthand that is left in it."""

import re

from medschool.data.sentences import sentences
from medschool.reasoning.checking.outline import claims_nothing
from medschool.reasoning.checking.vocabulary import Vocabulary
from medschool.reasoning.checking.words import content
from medschool.reasoning.language import is_foreign
from medschool.reasoning.readability import reading_grade


def grade_of(letter: str) -> float | None:
    """Without the greeting and signature, whose few words would flatter it."""
    body = [sentence for sentence in sentences(letter) if not claims_nothing(sentence)]
    grade = None if is_foreign(letter) else reading_grade(body)
    return None if grade is None else round(max(grade, 0.0), 1)


def shorthand_in(letter: str, vocabulary: Vocabulary) -> list[str]:
    """That which the letter does not also explain."""
    said = content(letter)
    found = []
    for word in dict.fromkeys(re.findall(r"[^\W\d_][\w/]*(?:['’]\w+)?", letter)):
        meaning = vocabulary.spelled(word, said)
        if word.lower() in meaning.lower().split() or vocabulary.drugs(word):
            continue
        is_clipped = len(word) > 4 and meaning.lower().startswith(word.lower())  # as "strep" is
        if not (is_clipped or content(meaning) <= said):
            found.append(word)
    return found
