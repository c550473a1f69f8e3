"""Reading a message with the rules of its language."""

from collections.abc import Sequence

from medschool.reasoning.red_flags.flag import RedFlag
from medschool.reasoning.red_flags.language import Language
from medschool.reasoning.red_flags.rulebook import Rulebook
from medschool.reasoning.red_flags.words import Word, words_of

_STRETCH, _MARGIN = 400, 40
"""Words read at a time, and those on each side that are there only as context."""


def flag_by_rules(message: str, rulebook: Rulebook) -> RedFlag | None:
    words = list(words_of(message))
    for start in range(0, len(words), _STRETCH):
        before = min(start, _MARGIN)
        stretch = words[start - before : start + _STRETCH + _MARGIN]
        if flag := _read(message, stretch, range(before, before + _STRETCH), rulebook.languages):
            return flag
    return None


def _read(
    message: str, words: list[Word], own: range, languages: Sequence[Language]
) -> RedFlag | None:
    texts = [word.text for word in words]
    main, *others = sorted(languages, key=lambda one: -sum(map(one.knows, set(texts))))
    for language in (main, *others):
        for kind, (start, end) in language.flags(texts, typos=language is main):
            # People mix languages, but "overdose" in an English question is not French.
            borrowed = any(language.knows(w) and not main.knows(w) for w in texts[start:end])
            if start in own and (language is main or borrowed):
                quote = message[words[start].start : words[end - 1].end]
                return RedFlag(kind, quote, main.advice(kind))
    return None
