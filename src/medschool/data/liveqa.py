"""Rows from the XML of the TREC 2017 LiveQA medical task."""

import re
from pathlib import Path
from xml.etree import ElementTree

from medschool.data.cells import loose
from medschool.data.rows import Row, Table
from medschool.errors import InputError

QUESTION_TAG = "NLM-QUESTION"


def looks_like_xml(text: str) -> bool:
    return re.match(r"\s*<(\?xml|!|[A-Za-z][^<>]*>\s*<)", text) is not None


def liveqa_table(path: Path, text: str) -> Table:
    # Entities, which can swell without bound or name other files, need this declaration.
    if "<!DOCTYPE" in text:
        raise InputError(f"{path} has a DOCTYPE, which is never read. Save it as CSV or JSON.")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise InputError(
            f"{path} is not valid XML ({error}). Mend it there, or download it again."
        ) from error
    if not (questions := root.findall(QUESTION_TAG)):
        raise InputError(f"{path} is XML, but not LiveQA's test set. Save it as CSV or JSON.")
    return Table("xml", [_row(number, question) for number, question in enumerate(questions, 1)])


def _row(number: int, question: ElementTree.Element) -> Row:
    """The consumer's own words are asked, not the assessors' tidy paraphrase.

    Some messages say only "define?", so the subject line goes with them.
    """
    subject, message = (_text(question.find(f".//{tag}")) for tag in ("SUBJECT", "MESSAGE"))
    repeated = loose(message).startswith(loose(subject))
    values = {
        "id": question.get("qid"),
        "question": message if repeated else f"{subject}\n{message}",
        "reference answers": [_text(answer) for answer in question.iter("ANSWER")],
    }
    return Row(f"question {number}", values)


def _text(element: ElementTree.Element | None) -> str:
    lines = "" if element is None else "".join(element.itertext())
    return "\n".join(filter(None, map(str.strip, lines.split("\n"))))
