"""Taking out of an answer the words that say who wrote it.

A blank where a name stood would give the source away as surely as the name. So an introduction or
a signature goes whole, and `GAP` stands only where the sentence needs something in its place.
Names are taken out only where they are used as the writer's: Graves, Claude and "AI" (an aromatase
inhibitor) all have other uses. Every source's answers pass through the same rules.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from medschool.data.question import Message
from medschool.school.study.creating.name_patterns import DEGREE, NAME, TITLE, TITLED
from medschool.school.study.creating.signatures import unsigned
from medschool.school.study.names import name_words
from medschool.school.study.records import Answer, Case, Source

GAP = "[…]"
# All count for every source: a tuned model often claims to be the one that wrote its data.
_BRANDS = (
    *("ChatGPT", "OpenAI", "Anthropic", "DeepSeek", "DeepMind", "SmolLM", "Qwen", "MedGemma"),
    *("Med-PaLM", "Meditron", "OpenBioLLM", "ChatDoctor", "Chat Doctor", "Mixtral", "Hugging Face"),
)
_ALSO_WORDS = ("Claude", "Gemini", "Gemma", "Llama", "LLaMA", "Mistral", "Phi", "Grok", "GPT")
_VERSION = r"(?:[- ]?\d[\w.]{0,8}(?<!\.))?(?:-\w{1,12}){0,4}"
_BRAND = re.compile(rf"\b(?:{'|'.join(_BRANDS)}|GPT(?=-[345]o?\b)){_VERSION}\b")

_I_AM = r"(?:I am|I['’]m)"
_MADE = rf"(?:made|trained|developed|created|built) by {NAME}(?: {NAME}){{0,2}}"
_KIND = "|".join(("helpful|large|medical|virtual|digital|friendly|text-based|health", *_BRANDS))
_MACHINE = (
    rf"(?:just |only )?(?:an?|your) (?:(?:{_KIND}),? ){{0,3}}"
    r"(?:AI|A\.I\.|artificial intelligence|language model|LLM|chatbot|virtual assistant)"
    r"(?:-powered|-based)?(?: (?:large|language|model|medical|health|assistant|chatbot|system))*+"
    rf"(?![\w-])(?:,? (?:named|called) {NAME})?(?:,? {_MADE})?"
)
_CLINICIAN = (
    r"(?:an?|your) (?:\w{1,15} ){0,2}"
    r"(?:doctor|physician|clinician|nurse|GP|pharmacist|surgeon|\w{2,15}(?:ologist|iatrist|rician))"
)
_AS_ONE = re.compile(
    r"(?P<as>[Aa]s )(?:(?<=As )|(?<=, as )|(?<=but as )|(?<=that as )|(?<=and as ))"
    rf"(?:{_MACHINE}|{_CLINICIAN})(?:,? (?=I\b|my\b)|(?<=language model), )(?P<next>\w)"
)
_TRAINING = re.compile(
    r"(?<=ased on )"
    r"(?:my training data|the data (?:that )?I(?:['’]ve been| have been| was) trained on)"
)
_EPONYM = r"(?!['’]?s? (?:disease|syndrome|sign|test|palsy|lymphoma|ophthalmopathy))"
_OPENERS = ("I am ", "I'm ", "I’m ", "I was ", "his is ", "y name is ")
_SENTENCE_ENDED = re.compile(r"(?:^|[.!?] +|\n)\Z")


class Masker:
    def __init__(self, sources: Sequence[Source]) -> None:
        models = (source.model.split("/")[-1] for source in sources if source.model)
        families = (re.search(r"[^\W\d_]{3,}", model) for model in models)
        own = [found[0][0].upper() + found[0][1:] for found in families if found]
        model = rf"(?:{'|'.join((*_BRANDS, *_ALSO_WORDS, *own))}){_VERSION}(?![\w'’])"
        person = rf"{TITLED}{DEGREE}*+(?<!['’]s)(?: from {NAME})?(?:, {_CLINICIAN})?"
        who = rf"(?:{NAME}, {_MACHINE}|{model}(?:, {_MADE})?|{person})"
        self._model = re.compile(model)
        self._introduction = re.compile(
            rf"(?P<comma>, )?\b(?:{_I_AM} (?:{who}|{_MACHINE}|{_MADE})|I was {_MADE}"
            rf"|(?P<this>[Tt]his is ){who}(?: here)?|[Mm]y name is (?:{who}|{NAME}(?: {NAME})?))"
            rf"(?![\w'’-]){_EPONYM}"
            r"(?:(?P<end>[.!](?: +|$)|$)|(?P<joint>,? (?:and|so|but) (?=I\b))"
            r"|(?P<not>,? (?:and |but )?not )"
            r"|(?P<verb>,? and (?=(?:can|do|am|have)(?:not|n)?\b)))?",
            re.MULTILINE,
        )
        self._addressed = re.compile(
            rf"\b((?i:hi|hello|hey|thanks|thank you|ok|okay)),? (?:{model}|{TITLED})(?=[.,!?]|$)"
        )

    def masked(self, case: Case) -> Case:
        given = "\n".join([case.context, *(turn.content for turn in case.turns)]).casefold()
        answers = tuple(self._answer(answer, case.authors, given) for answer in case.answers)
        return replace(case, answers=answers)

    def _answer(self, answer: Answer, authors: Sequence[str], given: str) -> Answer:
        turns = tuple(
            Message(role, self._reply(text, authors, given))
            if role == "assistant"
            else Message(role, self._addressed.sub(r"\1", text))
            for role, text in answer.turns
        )
        return answer if turns == answer.turns else replace(answer, masked=turns)

    def _reply(self, original: str, authors: Sequence[str], given: str) -> str:
        def unless_asked_about(found: re.Match[str]) -> str:
            return found[0] if found[0].casefold() in given else GAP

        text = _AS_ONE.sub(_without_lead_in, unsigned(original, authors, self._model))
        # Looking for the plain words first is many times faster.
        if any(opener in text for opener in _OPENERS):
            text = self._introduction.sub(_without_introduction, text)
        if "train" in text:
            text = _TRAINING.sub("what I know", text)
        if any(brand in text for brand in (*_BRANDS, "GPT")):
            text = _BRAND.sub(unless_asked_about, text)
        for words, pattern in map(_mentions, authors):
            if any(word in text for word in words):
                text = pattern.sub(unless_asked_about, text)
        return original if text == original else text.strip() or GAP


@lru_cache(maxsize=10_000)
def _mentions(author: str) -> tuple[list[str], re.Pattern[str]]:
    """With a title, or in full: a surname alone may be a disease."""
    typed = [word for word in re.findall(r"[^\W\d_][\w'’-]+", author) if name_words(word)]
    words = sorted({w.title() if w.islower() or w.isupper() else w for w in typed})
    word = rf"(?:{'|'.join(map(re.escape, words))})\b"
    titled = rf"{TITLE}(?:[A-Z]\. ?){{0,3}}{word}(?: {word}){{0,3}}+"
    return words, re.compile(rf"\b(?:{titled}|{word}(?: {word}){{1,3}}+){_EPONYM}")


def _without_lead_in(found: re.Match[str]) -> str:
    return found["next"].upper() if found["as"] == "As " else found["next"]


def _without_introduction(found: re.Match[str]) -> str:
    before, comma = found.string[max(0, found.start() - 8) : found.start()], found["comma"] or ""
    if before.endswith(('"', "“", "'", "‘")) and not comma:  # words for the patient to say
        return found[0]
    opens = comma or _SENTENCE_ENDED.search(before)
    if found["this"] and not (opens and found.lastgroup != "this"):
        return found[0]
    if found["joint"] or found["not"] or found["verb"]:
        return comma + ("" if found["joint"] else "I'm not " if found["not"] else "I ")
    if found["end"] is not None and opens:
        return found["end"] if comma else ""
    return f"{comma}I'm {GAP}{found['end'] or ''}"
