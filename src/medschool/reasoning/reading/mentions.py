"""Finding where a reply names options, by letter, by text or by both."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from medschool.data.question import LETTERS, Question
from medschool.reasoning.reading.cleaning import BOX
from medschool.reasoning.reading.options import SPECIES, WORD_CHARACTER, Option, prepared, stems
from medschool.reasoning.reading.vocabulary import words

NO_OPTION = -1
"""A letter past the last option, or a letter and a text that disagree."""


class Mention(NamedTuple):
    start: int
    end: int
    options: frozenset[int]
    lettered: bool
    distinct: bool
    """It can hardly be anything but an option: unlike a lone "C", "12" or "no"."""


_LONE_LETTER = re.compile(
    rf"[A-Za-z](?<!{WORD_CHARACTER}.)(?<!\w[-'.°].)(?!{WORD_CHARACTER}|['+]|-\w|\.[a-z]\b)"
)
_LETTER_RUN = re.compile(r"\b[A-Z]{2,26}\b(?! [a-z]|-)")
_NOUN_BEFORE = words(
    r"""(?: \b(?: (?:answer_)?(?:options?|choices?|letters?) | alternativ[ae]s? | opci[oó]n | opção
                | opzione | letra | lettera | lettre | propositions? )_\(?
          | (?:选项|選択肢)_?\(? | \( )\Z"""
)
# A letter that is part of a name: "vitamin D", "hepatitis B and C", "B cells", "E. coli".
_TERM_BEFORE = words(
    r"""(?: \b(?: vitamin[aes]{0,2} | vit\.? | h[eé]patit[ei]s? | hep | types? | groups? | class
                | grade | stage | factor | protein | influenza | ha?emophilia | ha?emoglobin
                | troponin | cytochrome | kinase | penicillin | amphotericin | polymyxin | lead
                | apolipoprotein | cystatin | coxsackie | pugh | category | zone | phase | step
                | student | expert | figure | table | patient | plan | chromosome
                | immunoglobulin )_
          | 维生素 | ビタミン | \d_?°_? | \w\w/ )
    (?:\w{1,2},_){0,3} (?:\w{1,2},?_(?:and|or)_)? \Z"""
)
_TERM_AFTER = words(
    rf"""\._?{SPECIES} | _?(?:型|细胞|細胞|超|群)
    | _(?: cells? | lymphocytes? | waves? | symptoms | antigens? | fib(?:er|re)s? | peptide | virus
         | bands? )\b"""
)
_NEXT_WORD = re.compile(rf" [(<>]?{WORD_CHARACTER}")
# "A", "I" and small letters are words as well, unless one of these follows.
_FOLLOWS_A_LETTER = words(
    r"""_(?: is | was | are | and | or | because | since | as | but | not | the | for | given | due
           | would | should | could | might | must | can | cannot | does | has | isn't | doesn't
           | gets | stands | it_is
           | based | here | being | which | with | over | instead | rather | then | i\.e
           | seems | fits | matches | explains | describes | remains | makes | best_\w+s
           | (?:(?:in)?correct|wrong|only|too|again)(?!_\w) | \w{1,12}(?=:) | [b-z](?![-.]\w|_\w\w)
           | est | et | ou | es | y | o | ist | und | oder | é | è | e | car | porque | weil )\b"""
)
_AFTER_I = re.compile(r" (?:is|and|or|because)\b")
_LABEL_GAP = re.compile(r"\)?(?: ?[-.:,、–—=)] ?| )?\(?(?:(?:an?|the|i\.e\.,?|which is) )?")
_LABEL_AFTER = re.compile(r",? ?\(|,? (?:[-–—] |(?:which is|which corresponds to|i\.e\.,?) )?")
_CLAUSE_OVER = re.compile(r"\)? ?(?:[.,;:!。\n]|[-–—] |\Z|because\b)")
_LIST_NUMBER = re.compile(r"(?<![^\n])\d\d?[.)] \w")
_EVERYDAY = re.compile(r"yes|no|maybe|none|all|both|neither|true|false|\w")
_JOINED = re.compile(r" (?:and|or|it|there) |/")
_NUMBER = re.compile(r"[\d.,]+")
_SHORT_ANSWER = re.compile(
    rf"(?:answer ?(?:is:?|:)\s|{BOX}|\A(?=[^\n]{{1,60}}\Z)(?!.*answer))(?:an? |the )?"
    r"((?:[^\n.,;:]|[.,]\d){2,60})(?=[.,;\n]|\Z)"
)
_SAYS_NOTHING = stems("not no none of the an and or in with to correct normal yes maybe above all")


def find_mentions(text: str, lowered: str, question: Question) -> list[Mention]:
    """In order and without overlaps. `text` is plain, and `lowered` is its lower case."""
    options = prepared(question.options)
    texts = _longest([*_by_text(lowered, options), *_by_part(lowered, options)])
    letters = [*_by_letter(text, lowered, options)]
    if question.select_all:
        letters += _by_run_of_letters(text, len(options))
    return _labelled(_longest([*letters, *texts]), lowered, options)


def _longest(mentions: list[Mention]) -> list[Mention]:
    """The longer wins: "Aspirin and heparin" hides "Aspirin", and "Vitamin D" the letter D."""
    kept: list[Mention] = []
    for mention in sorted(mentions, key=lambda mention: (mention.start, -mention.end)):
        if not kept or mention.start >= kept[-1].end:
            kept.append(mention)
        elif mention[:2] == kept[-1][:2] and not kept[-1].lettered:
            kept[-1] = kept[-1]._replace(options=kept[-1].options | mention.options)
    return kept


def _by_text(lowered: str, options: Sequence[Option]) -> Iterator[Mention]:
    for index, option in enumerate(options):
        everyday, number = _EVERYDAY.fullmatch(option.text), _NUMBER.fullmatch(option.text)
        for start, end in option.spans(lowered):
            ends = _CLAUSE_OVER.match(lowered, end) or _JOINED.match(lowered, end)
            labelled = len(option.text) > 1 and lowered.endswith("answer: ", 0, start)
            if everyday and not (ends or labelled):
                continue
            if number and (_LIST_NUMBER.match(lowered, start) or _counts_steps(lowered, start)):
                continue
            yield Mention(start, end, frozenset([index]), False, not (everyday or number))


def _counts_steps(lowered: str, start: int) -> bool:
    return lowered.endswith(("step ", "reasoning ", "student "), 0, start)


def _by_part(lowered: str, options: Sequence[Option]) -> Iterator[Mention]:
    """A short answer may be part of one option: "insulin" for "Intravenous insulin"."""
    for match in _SHORT_ANSWER.finditer(lowered):
        given = stems(match[1])
        if not any(len(word) > 1 or not word.isascii() or word.isdigit() for word in given):
            continue
        holders = [index for index, option in enumerate(options) if given <= option.words]
        holders = [index for index in holders if given == options[index].words] or holders
        if len(holders) == 1 and not given <= _SAYS_NOTHING:
            yield Mention(*match.span(1), frozenset(holders), False, False)


def _by_letter(text: str, lowered: str, options: Sequence[Option]) -> Iterator[Mention]:
    for match in _LONE_LETTER.finditer(text):
        at, end = match.span()
        index = LETTERS.index(match[0].upper())
        known = index < len(options)
        if not known and (match[0].islower() or _is_an_options_text(match[0], options)):
            continue
        noun = _NOUN_BEFORE.search(lowered, max(at - 16, 0), at)
        start = noun.start() if noun else at
        bracketed = lowered.startswith(")", end)
        if known and (own := _own_text_end(lowered, end, options[index])):
            # In "A. Aspirin and heparin", the text may be a longer option's.
            longer = any(own < (_own_text_end(lowered, end, other) or 0) for other in options)
            if noun or not _is_term(lowered, at):
                yield Mention(start, own, frozenset([NO_OPTION if longer else index]), True, True)
            continue
        distinct = bracketed or bool(noun and noun[0] != "(")
        if _is_word(text, lowered, end) and not (distinct and match[0].isupper()):
            continue
        if (noun and distinct) or not _is_term(lowered, at):
            named = frozenset([index if known else NO_OPTION])
            yield Mention(start, end + bracketed, named, True, distinct)


def _is_an_options_text(letter: str, options: Sequence[Option]) -> bool:
    return any(option.text == letter.lower() for option in options)


def _own_text_end(lowered: str, letter_end: int, option: Option) -> int | None:
    gap = _LABEL_GAP.match(lowered, letter_end)
    return option.end_if_at(lowered, gap.end()) if gap else None


def _is_word(text: str, lowered: str, end: int) -> bool:
    letter = text[end - 1]
    if (letter.isupper() and letter not in "AI") or not _NEXT_WORD.match(lowered, end):
        return False
    if letter.islower() and text[end + 1].isupper():
        return True  # "é a C", "A e C"
    return not (_AFTER_I if letter in "Ii" else _FOLLOWS_A_LETTER).match(lowered, end)


def _is_term(lowered: str, at: int) -> bool:
    return bool(
        _TERM_AFTER.match(lowered, at + 1) or _TERM_BEFORE.search(lowered, max(at - 28, 0), at)
    )


def _by_run_of_letters(text: str, count: int) -> Iterator[Mention]:
    for match in _LETTER_RUN.finditer(text):
        indexes = [LETTERS.index(letter) for letter in match[0]]
        if indexes == sorted(set(indexes)) and indexes[-1] < count:
            yield Mention(*match.span(), frozenset(indexes), True, False)


def _labelled(mentions: list[Mention], lowered: str, options: Sequence[Option]) -> list[Mention]:
    """Join a text to the letter beside it: "aspirin (B)", or "B. Heparin" where B is aspirin."""
    joined: list[Mention] = []
    for mention in mentions:
        last = joined[-1] if joined else None
        if last and last.lettered != mention.lettered and _is_label(last, mention, lowered):
            letter, text = (last, mention) if last.lettered else (mention, last)
            agree = min(letter.options) >= 0 and any(
                options[index].words <= options[min(letter.options)].words for index in text.options
            )
            named = letter.options if agree else frozenset([NO_OPTION])
            joined[-1] = Mention(last.start, mention.end, named, True, True)
        else:
            joined.append(mention)
    return joined


def _is_label(first: Mention, second: Mention, lowered: str) -> bool:
    gap = lowered[first.end : second.start]
    if first.lettered:
        # In "B. Heparin is wrong" and "B. Aspirin, heparin", the second is another option.
        bare = first.end - first.start <= len("option (b)") and not lowered[first.end - 2].isalpha()
        return bool(bare and _LABEL_GAP.fullmatch(gap) and _CLAUSE_OVER.match(lowered, second.end))
    if first.options == second.options:
        return not gap or bool(_LABEL_AFTER.fullmatch(gap))
    return gap in ("", " ") and lowered[second.start] == "(" and lowered[second.end - 1] == ")"
