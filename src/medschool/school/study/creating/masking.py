"""Taking out of an answer the words that say who wrote it.

A blank where a name stood would give the source away as surely as the name. So an introduction or
a signature goes whole, and `GAP` stands only where the sentence needs something in its place.
Names are taken out only where they are used as the writer's: Graves, Claude and "AI" (an aromatase
inhibitor) all have other uses. Every source's answers pass through the same rules.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from medschool.data.question import Message
from medschool.school.study.creating.name_patterns import (
    DEGREE,
    NAME,
    NO_EPONYM,
    PLACEHOLDER,
    TITLE,
    TITLED,
    coined_names,
    mentions,
    personal_name,
)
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
_BRAND = re.compile(rf"\b({'|'.join(_BRANDS)}|GPT(?=-[345]o?\b)){_VERSION}\b")

_I_AM = r"(?:I am|I['’]m)"
_MADE = rf"(?:made|trained|developed|created|built) by {NAME}(?: {NAME}){{0,2}}"
_KIND = (
    "helpful|large|medical|virtual|digital|friendly|text-based|health|conversational"
    f"|open-source|open-weights?|{'|'.join(_BRANDS)}"
)
_MACHINE = (
    rf"(?:just |only )?(?:an?|your) (?:(?:{_KIND}),? ){{0,3}}"
    r"(?:AI|A\.I\.|(?i:artificial intelligence|language model|chatbot|virtual assistant)|LLM)"
    r"(?:-powered|-based)?(?i: (?:large|language|model|medical|health|assistant|chatbot|system))*+"
    rf"(?![\w-])(?:,? (?:named|called) {NAME})?(?:,? {_MADE})?"
)
_IS_A_MACHINE = re.compile(f"{_MACHINE}|{_MADE}")
_CLINICIAN = (
    r"(?:an?|your|the|one of the) (?:\w{1,15} ){0,2}(?:doctor|physician|clinician|nurse|GP|midwife"
    r"|assistant|practitioner|pharmacist|surgeon|\w{2,15}(?:ologist|iatrist|rician))s?\b"
)
_WORKPLACE = (
    r"(?:here )?(?:from|at|in|with) (?:(?:the |your |our )?(?:[\w.'’]{1,15} ){0,2}"
    rf"(?:clinic|office|practice|surgery|pharmacy|team|department|hospital)\b|\w{{2,15}}ology\b)"
    rf"|from {NAME}(?: {NAME})?"
)
# "As an AI system, it can misread a scan" is about something else.
_IMPERSONAL = (
    r"(?:it(?:['’]s| is| would be)(?: not|n['’]t)? (?:(?:im)?possible|important|essential|difficult"
    r"|crucial|vital|hard|(?:in)?appropriate|beyond|outside|within my)"
    r"|please|unfortunately|there (?:is|are))\b"
)
_AS_ONE = re.compile(
    r"(?P<as>[Aa]s |Being )"
    r"(?:(?<=As )|(?<=Being )|(?<=, as )|(?<=but as )|(?<=that as )|(?<=and as ))"
    rf"(?:(?:{_MACHINE}|{_CLINICIAN}),? (?=I\b|my\b)|(?P<impersonal>{_MACHINE}), (?={_IMPERSONAL})"
    rf"|{_MACHINE}(?<=language model), (?![A-Z]|it ))(?P<next>\w)"
)
_LEAD_INS = ("As a", "as a", "s your ", "s the ", "s one of ", "Being ")
_AROMATASE = ("aromatase", "rozole", "exemestane", "arimidex", "femara", "aromasin")
_TRAINING = re.compile(
    r"(?<=ased on )"
    r"(?:my training data|the data (?:that )?I(?:['’]ve been| have been| was) trained on)"
)
_DESIGNED = re.compile(rf"\b({_I_AM}) (not )?(?:designed|programmed) to\b")
_OPENERS = ("I am ", "I'm ", "I’m ", "I was ", "his is ", "y name is ")
_SENTENCE_ENDED = re.compile(r"(?:^|[.!?:] +|\n)[*_ ]*\Z")
_GREETED = re.compile(r"\b(?:Hi|Hello|Hey|Dear|Good \w+)\b[^\n,!]{0,30}[,.!]\s*\Z")
# Words for the patient to say or carry.
_SCRIPT = re.compile(r"(?i:\b(?:say|saying|tell|reads?|script|write|template)\b)|[>\"“]|:\s*\Z")
_HERE = re.compile(
    rf"\A(?P<greeting>(?:Hi|Hello|Good \w+)(?: {NAME}){{0,2}}[,.!]\s+)?"
    rf"(?P<person>{TITLED}|{NAME}(?: {NAME})?) here(?: (?:{_WORKPLACE}))?[.!] +"
)
_LOOK_BACK = 120


class Masker:
    def __init__(self, sources: Sequence[Source]) -> None:
        models = (source.model.split("/")[-1] for source in sources if source.model)
        families = (re.search(r"[^\W\d_]{3,}", model) for model in models)
        own = [found[0][0].upper() + found[0][1:] for found in families if found]
        coined = [name for source in sources for name in coined_names(source)]
        model = rf"(?:{'|'.join((*coined, *_BRANDS, *_ALSO_WORDS, *own))}){_VERSION}(?![\w'’])"
        person = (
            rf"(?P<person>{PLACEHOLDER}|{TITLED}|{NAME}(?: {NAME})?){DEGREE}*+(?<!['’]s)"
            rf"(?P<job>(?:, {_CLINICIAN})?(?:,? (?:{_WORKPLACE}))?)"
        )
        who = (
            rf"(?:{NAME}, )?{_MACHINE}|{_MADE}|(?P<model>{model})(?:, (?:{_MADE}|{_CLINICIAN}))?"
            rf"|{person}"
        )
        self._model = re.compile(model)
        self._introduction = re.compile(
            rf"(?P<comma>, )?\b(?P<opener>{_I_AM}|I was(?= {_MADE})|[Mm]y name is"
            rf"|[Tt]his is(?! {_MACHINE}| {_MADE})) (?:{who})(?: here)?(?![\w'’-]){NO_EPONYM}"
            r"(?P<rest>(?P<end>[.!](?: +|$)|$)|(?P<joint>,? (?:and|so|but) (?=I\b))"
            r"|(?P<not>,? (?:and |but )?not )"
            r"|(?P<verb>,? and (?=(?:can|do|am|have)(?:not|n)?\b))|)",
            re.MULTILINE,
        )
        self._addressed = re.compile(
            rf"\b((?i:hi|hello|hey|thanks|thank you|ok|okay)),? (?:{model}|{TITLED})(?=[.,!?]|$)"
        )

    def masked(self, case: Case) -> Case:
        given = "\n".join([case.context, *(turn.content for turn in case.turns)]).casefold()
        asked = cache(lambda word: word.casefold() in given)
        # A name that the question brought up is the patient's to know, and gives nothing away.
        names = {name for name in map(personal_name, case.authors) if name}
        hidden = sorted(name for name in names if not _is_named(name, asked))
        reply = partial(self._reply, authors=case.authors, hidden=hidden, asked=asked)
        return replace(case, answers=tuple(self._answer(one, reply) for one in case.answers))

    def _answer(self, answer: Answer, reply: Callable[[str], str]) -> Answer:
        turns = tuple(
            Message(role, reply(text) if role == "assistant" else self._addressed.sub(r"\1", text))
            for role, text in answer.turns
        )
        return answer if turns == answer.turns else replace(answer, masked=turns)

    def _reply(
        self,
        original: str,
        authors: Sequence[str],
        hidden: Sequence[tuple[str, ...]],
        asked: Callable[[str], bool],
    ) -> str:
        text = unsigned(original, authors, self._model)
        if (here := _HERE.match(text)) and _is_author(here["person"], authors):
            text = re.sub(r",(?=\s+\Z)", ".", here["greeting"] or "") + text[here.end() :]
        if any(start in text for start in _LEAD_INS) and _AS_ONE.search(text):
            lower = text.casefold()
            drug = any(word in lower or asked(word) for word in _AROMATASE)
            text = _AS_ONE.sub(partial(_without_lead_in, drug=drug), text)
        # Looking for the plain words first is many times faster.
        if any(opener in text for opener in _OPENERS):
            text = self._introduction.sub(partial(_without_introduction, authors=authors), text)
            text = _DESIGNED.sub(lambda m: f"{m[1]} {'not able' if m[2] else 'here'} to", text)
        if "train" in text:
            text = _TRAINING.sub("what I know", text)
        if any(brand in text for brand in (*_BRANDS, "GPT")):
            text = _BRAND.sub(lambda found: found[0] if asked(found[1]) else GAP, text)
        for name in hidden:
            if any(word in text for word in name):
                text = mentions(name).sub(GAP, text)
        return original if text == original else text.strip() or GAP


def _is_named(name: Sequence[str], asked: Callable[[str], bool]) -> bool:
    titles = ("dr ", "dr. ", "doctor ", "nurse ", *([f"{name[0]} "] if len(name) > 1 else []))
    return asked(name[-1]) and any(asked(title + name[-1]) for title in titles)


def _without_lead_in(found: re.Match[str], drug: bool) -> str:
    """Where the talk is of that kind of `drug`, a bare "AI" may be an aromatase inhibitor."""
    if drug and found["impersonal"] == "an AI":
        return found[0]
    return found["next"].upper() if found["as"].istitle() else found["next"]


def _without_introduction(found: re.Match[str], authors: Sequence[str]) -> str:
    comma = found["comma"] or ""
    before = found.string[max(0, found.start() - _LOOK_BACK) : found.start()] + comma
    if not _introduces_the_writer(found, before, authors):
        return found[0]
    if found["joint"] or found["not"] or found["verb"]:
        return comma + ("" if found["joint"] else "I'm not " if found["not"] else "I ")
    if found["end"] is not None and (comma or _SENTENCE_ENDED.search(before)):
        return found["end"] if comma else ""
    opener = found["opener"] if found["opener"].endswith("is") else "I'm"
    return f"{comma}{opener} {GAP}{found['job'] or ''}{found['rest']}"


def _introduces_the_writer(found: re.Match[str], before: str, authors: Sequence[str]) -> bool:
    if before.endswith(('"', "“", "'", "‘")):
        return False
    person, opener = found["person"] or "", found["opener"].casefold()
    greeted = bool(_GREETED.search(before))
    if _IS_A_MACHINE.search(found[0]):  # but not "This is Letrozole, an AI."
        return opener != "this is" or (greeted and not found[0].rstrip(". ").endswith("an AI"))
    if _SCRIPT.search(before):
        return False
    titled = bool(re.match(TITLE, person))
    known = "[" in person or _is_author(person, authors)
    if opener != "this is":
        return bool(found["model"]) or titled or known or opener == "my name is"
    # "This is Graves." is a diagnosis, and "This is Dr. Other." may present somebody else.
    if found["model"]:
        return bool(_BRAND.match(found["model"]))
    if titled:
        return bool(found["rest"]) and (greeted or not before.strip())
    return known and (greeted or bool(found["job"]) or " " in person)


def _is_author(person: str, authors: Sequence[str]) -> bool:
    """By the first name, alone or with others. A surname needs a title."""
    words = name_words(person)
    names = (name_words(" ".join(personal_name(author))) for author in authors)
    titled = bool(re.match(TITLE, person))
    return any(words and {*words} <= {*name} and (titled or words[0] == name[0]) for name in names)
