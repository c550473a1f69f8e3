"""How a question is worded for a model: medschool's way, lm-evaluation-harness's, or the user's."""

import re
from dataclasses import dataclass
from pathlib import Path

from medschool.data.question import LETTERS, Layout, Question
from medschool.data.tables import read_text
from medschool.errors import InputError

_FIELDS = ("question", "options", "context", "subject")
_PLACEHOLDER = re.compile(r"\{\{?\s*(\w+)\s*\}\}?")

SELECT_ALL = "One or more options may be right. List the letters of all, separated by commas."


@dataclass(frozen=True)
class Template:
    body: str
    cue: str = "Answer:"
    """The words that the answer follows."""
    header: str = ""
    """Said once, ahead of any exemplars."""
    prefill: bool = True
    """In a chat the cue begins the model's reply. Otherwise it ends the user's turn."""
    by_word: bool = False
    """The reply is the option itself (yes, no, maybe), not its letter."""

    def fill(self, question: Question) -> str:
        body = self.body
        if not question.context.strip():
            body = re.sub(r"\{context\}\s*", "", body)
        elif "{context}" not in body:  # a template never hides what the question depends on
            body = "{context}\n\n" + body
        return "\n\n".join(filter(None, [question.passages, self._fill(body, question)]))

    def fill_header(self, question: Question) -> str:
        return self._fill(self.header, question)

    def _fill(self, text: str, question: Question) -> str:
        lines = [f"{a}. {b}" for a, b in zip(LETTERS, question.options, strict=False)]
        values = {
            "question": question.text,
            "stripped_question": question.text.strip(),
            "options": "\n".join([*lines, SELECT_ALL] if question.select_all else lines),
            "context": question.context,
            "subject": (question.subject or "medicine").replace("_", " "),
        }
        # One pass, so that braces in a question stay braces.
        return re.sub(r"\{(\w+)\}", lambda match: values[match[1]], text)


# Yes, no and maybe get letters too: as words, a model spreads each over "yes", "Yes" and "YES".
DEFAULT = Template(
    "Answer this medical exam question by letter.\n\n{context}\n\n"
    "Question: {stripped_question}\n{options}"
)
BARE = Template("{context}\n\nQuestion: {stripped_question}\n{options}")
# A question without options is put as its asker would put it.
OPEN = Template("{context}\n\n{stripped_question}")
SHORT = Template("{context}\n\n{stripped_question}\nAnswer in a word or a short phrase.")

# These reproduce the prompts of lm-evaluation-harness 0.4.13.
_LM_EVAL_MEDQA = Template("Question: {question}\n{options}", prefill=False)
_LM_EVAL_PUBMEDQA = Template(
    "Abstract: {context}\nQuestion: {question}", prefill=False, by_word=True
)
_LM_EVAL: dict[Layout, Template] = {
    "medmcqa": Template("Question: {question}\nChoices:\n{options}", prefill=False),
    "mmlu": Template(
        "{stripped_question}\n{options}",
        header="The following are multiple choice questions (with answers) about {subject}.\n\n",
        prefill=False,
    ),
}


def built_in(style: str, layout: Layout) -> tuple[Template, Template]:
    """A style's templates for other questions, and for those whose options are yes, no, maybe."""
    if style == "lm-eval":
        return _LM_EVAL.get(layout, _LM_EVAL_MEDQA), _LM_EVAL_PUBMEDQA
    return DEFAULT, DEFAULT


def read_template(path: Path, *, open_ended: bool = False) -> Template:
    text = read_text(path).strip()
    names = set(_PLACEHOLDER.findall(text))
    if unknown := sorted(names - set(_FIELDS)):
        known = ", ".join(f"{{{name}}}" for name in _FIELDS)
        raise InputError(f"{path}: {{{unknown[0]}}} is not a placeholder. They are {known}.")
    needed = ["question"] if open_ended else ["question", "options"]
    if missing := [name for name in needed if name not in names]:
        raise InputError(
            f"{path} has no {{{missing[0]}}}, so the model would not see that. Add it."
        )
    text = _PLACEHOLDER.sub(r"{\1}", text)
    body, _, last = text.rpartition("\n")
    if last.endswith((":", "：")) and not _PLACEHOLDER.search(last):
        return Template(body, cue=last)
    return Template(text)
