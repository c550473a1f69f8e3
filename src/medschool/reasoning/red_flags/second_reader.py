"""Reading a message by its likeness to examples, for the wordings that no rule foresaw."""

import hashlib
import logging
import os
import re
import textwrap
import threading
import time
from collections import defaultdict
from contextlib import suppress
from functools import cache

from medschool.data.sentences import sentences
from medschool.models.embedder import DEFAULT_EMBEDDER, Embedder
from medschool.reasoning.cache import cache_folder
from medschool.reasoning.checking.vocabulary import Vocabulary
from medschool.reasoning.language import is_foreign
from medschool.reasoning.library.helpers import MULTILINGUAL
from medschool.reasoning.red_flags.flag import RedFlag
from medschool.reasoning.red_flags.language import Language
from medschool.reasoning.red_flags.likeness import Likeness
from medschool.reasoning.red_flags.rulebook import Rulebook
from medschool.reasoning.red_flags.words import words_of

log = logging.getLogger("medschool.red_flags")

_FLAG_FROM = 0.0
_OUT_OF_CONTEXT = 0.2
"""Taken off the score of a sentence that is read without the rest of its message."""
_PART_CHARACTERS = 300
_PARTS_AT_EACH_END = 6
"""Every part is a chance of a false alarm, so the middle of a pasted document is the rules'."""
_RETRY_SECONDS = 600
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def flag_by_likeness(message: str, rulebook: Rulebook) -> RedFlag | None:
    parts = _parts(_SURROGATE.sub("?", message))
    if not parts:
        return None
    whole = " ".join(parts)
    language, share = _language_of(_plain(whole), rulebook)
    texts = [whole, *parts] if len(parts) > 1 else parts
    if language.tells_of_elsewhere(_plain(whole)):  # a student has emergencies too
        texts = [part for part in parts if language.tells_of_own(_plain(part))]
    if not texts:
        return None
    foreign = language is not rulebook.english or is_foreign(whole) or share < 1 / 3
    likeness = _readers(rulebook).best(foreign)
    readings = likeness.read([_without_denied(text, language) for text in texts])
    score, kind, quote = max(
        (score - _OUT_OF_CONTEXT * (text != whole), kind, text)
        for text, (score, kind) in zip(texts, readings, strict=True)
    )
    if score < _FLAG_FROM:
        return None
    # Italian shares words with Spanish, so English leads where the language is in doubt.
    spoken = dict.fromkeys([language] if share > 1 / 2 else [rulebook.english, language])
    quote = message.strip() if quote == whole else quote
    return RedFlag(kind, quote, "\n\n".join(one.advice(kind) for one in spoken))


def _plain(text: str) -> list[str]:
    return [word.text for word in words_of(text)]


def _parts(message: str) -> list[str]:
    parts = [part for one in sentences(message) for part in textwrap.wrap(one, _PART_CHARACTERS)]
    del parts[_PARTS_AT_EACH_END:-_PARTS_AT_EACH_END]
    return parts


def _without_denied(text: str, language: Language) -> str:
    """To an embedder, "no chest pain" is much like "chest pain"."""
    words, letters = list(words_of(text)), list(text)
    for start, end in language.denials([word.text for word in words]):
        for place in range(words[start].start, words[end - 1].end):
            letters[place] = ""
    return "".join(letters)


def _language_of(words: list[str], rulebook: Rulebook) -> tuple[Language, float]:
    """The one that knows most of the words, and their share."""
    # A drug's name is much the same in any language.
    spoken = [word for word in words if word.isalpha() and not _vocabulary().drugs(word)]
    known = {
        language: sum(word in language.everyday_words or language.knows(word) for word in spoken)
        for language in rulebook.languages
    }
    language = max(known, key=known.__getitem__)
    # A term or two is no sign of another language.
    too_few = len(spoken) < 3 and language is rulebook.english
    return language, 1.0 if too_few else known[language] / max(1, len(spoken))


class _Readers:
    """Each is loaded when first needed, once, whichever threads ask."""

    def __init__(self, rulebook: Rulebook) -> None:
        self._examples = [one for language in rulebook.languages for one in language.examples]
        self._loaded: dict[str | None, Likeness] = {}
        self._failed: dict[str, float] = {}
        self._loading: dict[str | None, threading.Lock] = defaultdict(threading.Lock)

    def best(self, foreign: bool) -> Likeness:
        """A helper model that won't load is reported, and the next best reads in its place."""
        usual = [MULTILINGUAL[0], DEFAULT_EMBEDDER] if foreign else [DEFAULT_EMBEDDER]
        own = os.environ.get("MEDSCHOOL_EMBEDDER")
        for name in [own] if own else usual:
            with self._loading[name]:
                if name not in self._loaded and time.monotonic() >= self._failed.get(name, 0):
                    self._load(name)
            if name in self._loaded:
                return self._loaded[name]
        with self._loading[None]:
            if None not in self._loaded:
                self._loaded[None] = Likeness(self._examples, None)
        return self._loaded[None]

    def _load(self, name: str) -> None:
        try:
            embedder = Embedder(name)
            embedder.embed(["ready"])  # its weights, which kept vectors would leave untried
            file = hashlib.sha256(embedder.revision.encode()).hexdigest()[:32]
            kept = cache_folder() / "red-flags" / f"{file}.npz"
            with suppress(OSError):
                kept.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._loaded[name] = Likeness(self._examples, embedder, kept)
        except Exception as error:  # whatever it is, the message must still be read
            self._failed[name] = time.monotonic() + _RETRY_SECONDS
            log.warning(
                "Warning: emergencies are more likely to be missed, as a helper model that reads "
                "messages for them can't be loaded. %s MEDSCHOOL_EMBEDDER may name a folder with a "
                "copy of it.",
                error,
            )


_first_use = threading.Lock()
_made = cache(_Readers)
_vocabulary = cache(Vocabulary)


def _readers(rulebook: Rulebook) -> _Readers:
    with _first_use:
        return _made(rulebook)
