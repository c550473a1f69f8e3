"""Which column means what, in the public exams and in banks as people label them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from medschool.data.question import LETTERS, Layout
from medschool.data.rows import RowError

# Names are compared without case, spaces or punctuation. Earlier ones are preferred.
_QUESTION = (
    *("questiontext", "itemtext", "question", "questions", "sent1"),
    *("frage", "pregunta", "题目"),
)
# These serve where no column has a clearer name.
_VAGUE_QUESTION = (
    *("patientquestion", "patientquestions", "consumerquestion", "userquestion", "prompt"),
    *("prompts", "query", "queries", "q"),
)
_STEM = ("questionstem", "stem", "itemstem")
_CONTEXT = (
    *("context", "contexts", "abstract", "passage", "vignette", "clinicalvignette"),
    *("scenario", "clinicalscenario", "case", "clinicalcase"),
)
_OPTIONS = ("options", "choices", "answerchoices", "answeroptions", "answers")
_KEY = (
    *("answeridx", "answerindex", "answerletter", "answerkey", "correctanswer", "correctanswers"),
    *("correctoption", "correctoptions", "correctchoice", "correctletter", "rightanswer"),
    *("correctresponse", "cop", "finaldecision", "answer", "答案"),
)
# These also name other things. Beside a clearer column they only serve as a check on it.
_VAGUE_KEY = ("key", "correct", "gold", "solution", "ans", "target", "label")
_SUBJECT = (
    *("subject", "subjectname", "specialty", "speciality", "bodysystem", "category"),
    *("topic", "discipline", "metainfo"),
)
_ID = ("id", "questionid", "itemid", "qid", "pubid", "questionno", "questionnumber", "no")
IMAGES = ("images", "image", "imagefile", "imagepath", "imageurl", "figure", "picture")
_EXPLANATION = (
    *("explanation", "rationale", "reasoning", "cot", "chainofthought", "exp"),
    *("answerexplanation", "workedsolution"),
)
# Only the first of these that a file has is read: beside "answer", "reference" is often a citation.
_REFERENCES = (
    re.compile(r"(reference|ref|freeform|long)answers?\d*"),
    re.compile(
        r"(correct|right|gold|ideal|expected|model|physician|expert)?answers?"
        r"|correctresponse|answerkey|groundtruth|答案"
    ),
    re.compile(r"references?\d*"),
    re.compile(r"gold|solution|ans|target|response|a"),
)
_OPTION = re.compile(
    r"(option|opt|op|answerchoice|answeroption|choice|answer|ans|response|alternative|ending|)"
    r"([a-z]|\d{1,2})"
)

_MMLU_COLUMNS = ("question", "A", "B", "C", "D", "mmlu key")

EXPECTED = (
    'A question bank needs a column "question", options in columns "A", "B", … (or "Option A", …, '
    'or one column "options"), and a column "answer". Open questions need only the first.'
)


@dataclass(frozen=True)
class Columns:
    layout: Layout
    question: tuple[str, ...]
    """A stem and a lead-in may have columns of their own."""
    context: tuple[str, ...]
    options: str | None
    option_columns: tuple[tuple[str, str], ...]
    """Each option's label, and its column."""
    keys: tuple[str, ...]
    possible_keys: tuple[str, ...]
    select_all: str | None
    subject: str | None
    id: str | None
    messages: str | None
    images: str | None
    counts_from_zero: bool
    """The layout itself says that numeric keys count from 0."""
    unused: tuple[str, ...]
    """What a multiple-choice question is asked without."""
    explanation: str | None
    references: tuple[str, ...]
    must_have: tuple[str, ...]
    nice_to_have: tuple[str, ...]
    """These three are read only where there are no options."""

    @property
    def unknown(self) -> tuple[str, ...]:
        """What means nothing to an open-ended question either."""
        known = {*self.references, *self.must_have, *self.nice_to_have}
        return tuple(name for name in self.unused if name not in known)

    @property
    def says_open_ended(self) -> bool:
        """A column such as "reference answer", and no key beside it."""
        named = any(_REFERENCES[0].fullmatch(plain_name(name)) for name in self.references)
        return named and not self.keys


def plain_name(name: str) -> str:
    """Make names comparable: "Answer (A-D)" is "answer", and "Question #" is "questionno"."""
    name = re.sub(r"(?<=\w\w)\s*\((?![a-zA-Z]\)|\d+\)).*\)", "", name)
    return re.sub(r"[\W_]+", "", name.casefold().replace("#", "no").replace("%", "percent"))


@lru_cache(maxsize=64)
def find_columns(names: tuple[str, ...]) -> Columns:
    written: dict[str, list[str]] = defaultdict(list)
    for name in names:
        written[plain_name(name)].append(name)
    present = set(written)
    used: set[str] = set()

    def every(candidates: Sequence[str]) -> tuple[str, ...]:
        found = [written[plain] for plain in candidates if plain in present]
        for twins in found:
            if len(twins) > 1:
                raise RowError(f'two columns are named "{twins[0]}". Rename or remove one.')
        used.update(twins[0] for twins in found)
        return tuple(twins[0] for twins in found)

    def first(candidates: Sequence[str]) -> str | None:
        return next(iter(every([plain for plain in candidates if plain in present][:1])), None)

    def matching(pattern: str | re.Pattern[str]) -> tuple[str, ...]:
        return tuple(name for name in names if re.fullmatch(pattern, plain_name(name)))

    question = tuple(filter(None, (first(_STEM), first(_QUESTION), first(("leadin",)))))
    labelled = _option_columns(present)
    option_columns = tuple(zip(labelled, every(list(labelled.values())), strict=True))
    options = None if labelled else first(_OPTIONS)
    vague = [plain for plain in _VAGUE_KEY if plain in present]
    keys = every((*_KEY, "mmlukey")) or every(vague[:1])
    return Columns(
        layout=_layout(present),
        question=question or tuple(filter(None, [first(_VAGUE_QUESTION)])),
        context=every(_CONTEXT),
        options=options,
        option_columns=option_columns,
        keys=keys,
        possible_keys=tuple(name for plain in vague for name in written[plain] if name not in keys),
        select_all=first(("selectall", "selectallthatapply")),
        subject=first(_SUBJECT),
        id=first(_ID),
        messages=first(("messages",)),
        images=first(IMAGES),
        counts_from_zero="ending0" in present or {"answera", "numbercorrectanswers"} <= present,
        unused=tuple(name for name in names if name not in used),
        explanation=next((written[plain][0] for plain in _EXPLANATION if plain in present), None),
        references=next(filter(None, map(matching, _REFERENCES)), ()),
        must_have=matching("musthaves?"),
        nice_to_have=matching("nicetohaves?"),
    )


def _option_columns(present: set[str]) -> dict[str, str]:
    """The longest run of columns such as "A", "B", … or "Option 1", "Option 2", …, by label."""
    groups: dict[tuple[str, bool], dict[str, str]] = defaultdict(dict)
    for plain in sorted(present):
        if match := _OPTION.fullmatch(plain):
            groups[match[1], match[2].isdigit()][match[2].upper()] = plain
    best: dict[str, str] = {}
    # "Option A" wins a tie with a bare "A", which may then be a statistic of that option.
    for (prefix, numbered), columns in sorted(groups.items(), key=lambda group: -len(group[0][0])):
        order = [str(n) for n in range("0" not in columns, 100)] if numbered else list(LETTERS)
        length = next((n for n, label in enumerate(order) if label not in columns), len(order))
        # A lone far letter, such as "Q" or "N", is some other column.
        after_gap = order[length + 1 :] if prefix else order[length + 1 : length + 2]
        if length and any(label in columns for label in after_gap):
            raise RowError(f"the column for option {order[length]} is missing. Add or rename it.")
        if length > max(1, len(best)):
            best = {label: columns[label] for label in order[:length]}
    return best


def _layout(present: set[str]) -> Layout:
    signs: list[tuple[Layout, set[str]]] = [
        ("medmcqa", {"opa", "cop"}),
        ("pubmedqa", {"finaldecision"}),
        ("medqa", {"sent1", "ending0"}),
        ("medqa", {"answeridx", "options"}),
        ("mmlu", {"mmlukey"}),
        ("medxpertqa", {"medicaltask", "bodysystem"}),
        ("frenchmedmcqa", {"correctanswers", "nbrcorrectanswers"}),
        ("frenchmedmcqa", {"correctanswers", "numbercorrectanswers"}),
    ]
    if present == {"question", "subject", "choices", "answer"}:
        return "mmlu"
    return next((layout for layout, needed in signs if needed <= present), "own")


def find_header(rows: Sequence[Sequence[str]]) -> tuple[int, Sequence[str]] | None:
    """The first row that names a question and its options or key. MMLU's files have none."""
    for number, row in enumerate(rows):
        present = {plain_name(cell) for cell in row if len(cell) < 80}
        has_options = any(_OPTION.fullmatch(plain) for plain in present) or present & {*_OPTIONS}
        if present & {*_QUESTION, *_STEM} and (has_options or present & {*_KEY, *_VAGUE_KEY}):
            return number + 1, row
    start = next((n for n, row in enumerate(rows) if sum(map(bool, row)) > 1), len(rows))
    # A first cell that is one word is more likely an id than a question.
    like_mmlu = sum(
        len(row) >= 6
        and not any(row[6:])
        and row[5].upper() in tuple("ABCD")
        and not re.fullmatch(r"[A-Za-z0-9_.-]*", row[0])
        for row in rows[start:]
    )
    return (start, _MMLU_COLUMNS) if like_mmlu * 2 > len(rows) - start else None


def names_the_question(cell: str) -> bool:
    names = (*_QUESTION, *_STEM, *_VAGUE_QUESTION)
    return len(cell) < 80 and plain_name(cell) in names


def find_open_header(rows: Sequence[Sequence[str]]) -> tuple[int, Sequence[str]] | None:
    """The row that names a question beside other columns, where none is for options or keys."""
    known = {*_ID, *_SUBJECT, *_CONTEXT, "messages", "reference", "referenceanswer"}
    found = []
    for number, row in enumerate(rows):
        others = [cell for cell in row if not names_the_question(cell)]
        if len(others) == len(row):
            continue
        familiar = sum(plain_name(cell) in known for cell in others if len(cell) < 80)
        # "Question, is it safe?" and the title "Questions, ward 4" are lines of a plain list.
        named = any(0 < len(cell.split()) < 4 and "?" not in cell for cell in others)
        title = plain_name(row[0]) == "questions" and len(rows[-1]) != len(row)
        if familiar or (named and not title) or not row[0]:  # pandas leaves its index unnamed
            found.append((-familiar, number))
    number = min(found)[1] if found else -1
    return (number + 1, rows[number]) if found else None
