"""Taking out of an answer the words that say who wrote it.

A blank where a name stood would give the source away as surely as the name. So an introduction or
a signature goes whole, and `GAP` stands only where the sentence needs something in its place.
Names are taken out only where they are used as the writer's: Graves, Claude and "AI" (an aromatase
inhibitor) all have other uses. Every source's answers pass through the same rules.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from medschool.data.question import Message
from medschool.school.study.creating.names import DEGREES, TITLES, name_words
from medschool.school.study.records import Answer, Case, Source

GAP = "[…]"
# A tuned model often claims to be the one that wrote its training data.
_ONLY_MODELS = (
    *("ChatGPT", "OpenAI", "Anthropic", "DeepSeek", "DeepMind", "SmolLM", "Qwen", "MedGemma"),
    *("Med-PaLM", "Meditron", "OpenBioLLM", "ChatDoctor", "Chat Doctor", "Mixtral", "Hugging Face"),
)
_ALSO_WORDS = ("Claude", "Gemini", "Gemma", "Llama", "LLaMA", "Mistral", "Phi", "Grok", "GPT")
_VERSION = r"(?:[- ]?\d[\w.]{0,8}(?<!\.))?(?:-\w{1,12}){0,4}"
_I_AM = r"(?:I am|I['’]m)"
_NAME = r"[A-ZÀ-Þ][\w'’-]{0,30}"
_TITLE = rf"(?:{'|'.join(TITLES)})\.? "
_TITLED = rf"{_TITLE}(?:[A-Z]\. ?){{0,3}}{_NAME}(?: {_NAME})?"
_DEGREES = rf"(?:,? (?:{'|'.join(DEGREES)}|M\.D\.|R\.N\.)(?!\w))"
_MADE = rf"(?:made|trained|developed|created|built) by {_NAME}(?: {_NAME}){{0,2}}"
_KIND = r"(?:helpful|large|medical|virtual|digital|friendly|text-based|conversational|health)"
_MACHINE = (
    rf"(?:just |only )?(?:an?|your) (?:{_KIND},? ){{0,3}}"
    r"(?:AI|A\.I\.|artificial intelligence|language model|LLM|chatbot"
    r"|(?:virtual|digital) assistant)"
    r"(?:-(?:powered|based))?(?: (?:large|language|model|medical|health|assistant|chatbot|system))*"
    rf"(?![\w-])(?:,? (?:named|called) {_NAME})?(?:,? {_MADE})?"
)
_CLINICIAN = (
    r"(?:an?|your) (?:\w{1,15} ){0,2}"
    r"(?:doctor|physician|clinician|nurse|GP|pharmacist|surgeon|\w{2,15}(?:ologist|iatrist|rician))"
)
_START = r"(?:^|(?<=[.!?] )|(?<=[.!?]  ))"
_GREETING = r"(?:Hi|Hello|Hey|Dear|Thanks|Thank you|OK|Okay)"
_AS_ONE = re.compile(
    rf"(?:{_START}|(?<=, )|(?<=but )|(?<=that )|(?<=and ))(?P<as>[Aa]s) "
    rf"(?:{_MACHINE}|{_CLINICIAN})(?:,? (?=I\b|my\b)|(?<=model), |(?<=assistant), )(?P<next>\w)",
    re.MULTILINE,
)
_MAKER = re.compile(rf"{_START}(?:I was|{_I_AM}) {_MADE}\.(?: +|$)", re.MULTILINE)
_CLOSING = re.compile(
    r"(?:(?:best|kind|warm|warmest) )?(?:regards|wishes)|(?:yours )?sincerely|best|warmly"
    r"|take care|thanks|thank you|yours",
    re.IGNORECASE,
)
_EPONYM = r"(?!['’]?s? (?:disease|syndrome|sign|test|palsy|lymphoma|ophthalmopathy))"
_BRAND = re.compile(rf"\b(?:{'|'.join(_ONLY_MODELS)}|GPT(?=-[345]o?\b)){_VERSION}\b")
_LINES_SIGNED = 4


class Masker:
    def __init__(self, sources: Sequence[Source]) -> None:
        models = (
            re.findall(r"[^\W\d_]{3,}", s.model.split("/")[-1])[:1] for s in sources if s.model
        )
        own = [word[0].upper() + word[1:] for words in models for word in words]
        self._model = f"(?:{_either([*_ONLY_MODELS, *_ALSO_WORDS, *own])}){_VERSION}(?![\\w'’])"
        person = rf"{_TITLED}{_DEGREES}*+(?: from {_NAME})?(?:, {_CLINICIAN})?"
        who = rf"(?:{_NAME}, {_MACHINE}|{self._model}(?:, {_MADE})?|{person})"
        self._introduction = re.compile(
            rf"(?P<lead>{_I_AM} (?:{who}|{_MACHINE})|[Tt]his is {who}(?: here)?"
            rf"|[Mm]y name is (?:{who}|{_NAME}(?: {_NAME})?))(?![\w-]){_EPONYM}"
            r"(?P<tail>[.!](?: +|$)|$|,? (?:and|so|but) (?=I\b)|,? (?:and |but )?not "
            r"|,? and (?=(?:can|cannot|do|don['’]t|am|have|will)\b)|)",
            re.MULTILINE,
        )
        self._addressed = re.compile(
            rf"\b(?P<greeting>(?i:{_GREETING})),? (?:{self._model}|{_TITLED})(?=[.,!?]|$)"
        )
        self._signer = re.compile(
            rf"(?:{_TITLED}{_DEGREES}*|{_NAME}(?: {_NAME}){{1,2}}{_DEGREES}+"
            rf"|\[[^\]\n]{{0,30}}[Nn]ame\]{_DEGREES}*)\.?"
        )

    def masked(self, case: Case) -> Case:
        given = "\n".join([case.context, *(turn.content for turn in case.turns)])
        answers = tuple(self._answer(answer, case.authors, given) for answer in case.answers)
        return replace(case, answers=answers)

    def _answer(self, answer: Answer, authors: Sequence[str], given: str) -> Answer:
        turns = tuple(
            Message(role, self._reply(text, authors, given))
            if role == "assistant"
            else Message(role, self._addressed.sub(r"\g<greeting>", text))
            for role, text in answer.turns
        )
        return answer if turns == answer.turns else replace(answer, masked=turns)

    def _reply(self, original: str, authors: Sequence[str], given: str) -> str:
        text = self._unsigned(original, authors)
        if re.search(r"s (?:an? |your |just |only )", text):
            text = _AS_ONE.sub(_without_lead_in, text)
        if " by " in text:
            text = _MAKER.sub("", text)
        if any(words in text for words in ("I am ", "I'm ", "I’m ", "his is ", "y name is ")):
            text = self._introduction.sub(_without_introduction, text)
        # A name that the question brought up says nothing of who answered it.
        if any(brand in text for brand in (*_ONLY_MODELS, "GPT")):
            text = _BRAND.sub(lambda m: m[0] if m[0].lower() in given.lower() else GAP, text)
        for words in map(name_words, authors):
            if any(len(word) > 1 and word.title() in text for word in words):
                text = _full_name(words).sub(lambda m: m[0] if m[0] in given else GAP, text)
        return original if text == original else text.strip() or GAP

    def _unsigned(self, text: str, authors: Sequence[str]) -> str:
        lines = text.rsplit("\n", 2 * _LINES_SIGNED)
        for number in range(len(lines) - 1, 0, -1):
            above = next((s for line in lines[number - 1 :: -1] if (s := line.strip())), "")
            if self._is_signature(lines[number], above, authors):
                return "\n".join(lines[:number]).rstrip()
            if not _is_address(lines[number]):
                break
        inline = re.search(
            r"(?:(?<=[.!?]) +(?:[-–—~]+ ?)?|(?i:(?<=regards,)|(?<=sincerely,)|(?<=best,)) )"
            r"([^\n!?]{2,60})$",
            end := text[-80:],
        )
        while inline:  # the earliest place wins, as "Dr. A. Ng" has full stops of its own
            if self._is_signature(inline[1], "", authors):
                return text[: len(text) - len(end) + inline.start()]
            inline = inline.re.search(end, inline.start() + 1)
        return text

    def _is_signature(self, line: str, above: str, authors: Sequence[str]) -> bool:
        name = line.strip().lstrip("-–—~ ").strip("*_")
        listed = above.endswith(":") or bool(re.match(r"[-*•] ", above) and line.strip()[:1] == "-")
        if not 0 < len(name) <= 60 or listed:
            return False
        if self._signer.fullmatch(name) or re.fullmatch(self._model + r"\.?", name):
            return not re.search(r"(?i)disease|syndrome", name)
        if not _is_address(name):
            return False
        words = set(name_words(name))
        known = any(words and words <= _forms(name_words(author)) for author in authors)
        # "Graves." may be the whole of a diagnosis.
        if known and (len(words) > 1 or not name.endswith(".")):
            return True
        closed = above.endswith(",") and _CLOSING.fullmatch(above.rstrip(","))
        return bool(closed and len(name.split()) < 5)


def _either(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(set(names), key=lambda name: (-len(name), name))))


def _forms(words: Sequence[str]) -> set[str]:
    """A name's words, and its initials."""
    return {*words, *(word[0] for word in words), "".join(word[0] for word in words)}


def _full_name(words: Sequence[str]) -> re.Pattern[str]:
    """With a title, or in full: a surname alone may be a disease."""
    word = f"(?:{_either(w.title() for w in words if len(w) > 1)})"
    return re.compile(
        rf"\b(?:{_TITLE}(?:[A-Z]\. ?)*{word}(?: {word})*|{word}(?: {word})+)\b{_EPONYM}"
    )


def _is_address(line: str) -> bool:
    """Such as "Department of Cardiology" below a name: nothing in it is advice."""
    words = re.findall(r"\w+", line)
    named = all(word.istitle() or word in DEGREES or word in ("of", "and") for word in words)
    return len(words) < 6 and (named or (len(words) == 1 and len(line.strip()) < 4))


def _without_lead_in(found: re.Match[str]) -> str:
    return found["next"].upper() if found["as"] == "As" else found["next"]


def _without_introduction(found: re.Match[str]) -> str:
    before, tail = found.string[max(0, found.start() - 12) : found.start()], found["tail"]
    if before.endswith(('"', "“", "'", "‘")) or before[-1:].isalnum():  # a quotation
        return found[0]
    if tail.endswith("not "):
        return "I'm not "
    if tail.endswith(("and ", "so ", "but ")):
        return "" if found.string.startswith("I", found.end()) else "I "
    ends = bool(tail) or found.string[found.end() : found.end() + 1] in ("", "\n")
    if ends and (not before or re.search(r"([.!?] +|\n)$", before)):
        return ""
    return f"I'm {GAP}{tail}"
