"""MedQuAD's XML: a topic, and questions about it with their answers."""

import re

from medschool.data.library.blocks import Block, Heading, Outline, plain
from medschool.data.library.document import UnreadError
from medschool.data.library.markup import Element, parse_xml
from medschool.data.library.plain_text import typed_blocks

_RUN_IN_ITEM = re.compile(r"(?<=[\s:.]) - (?=\S)")
_RUN_IN_PARAGRAPH = re.compile(r"(?<=\S) {3,}(?=\S)")


def read_medquad(text: str) -> Outline:
    root = parse_xml(text.lstrip().encode(), "utf-8")
    if not _all(root, "qapairs"):
        raise UnreadError("It is XML, but not MedQuAD's. Save it as HTML, DOCX or text.")
    title = plain(_text(root, "focus", "doctitle-focus"))
    blocks: list[Block] = []
    for pair in _all(root, "qapair", "pair"):
        # Its lists and paragraphs were run into one line, with only spaces left between them.
        answer = _RUN_IN_ITEM.sub("\n- ", _text(pair, "answer"))
        if answer := _RUN_IN_PARAGRAPH.sub("\n\n", answer).strip():
            question = plain(_text(pair, "question")).rstrip("? ")
            blocks += [Heading(f"{question}?", 1), *typed_blocks(answer, headings=False)]
    if blocks and (synonyms := [plain(name.text or "") for name in _all(root, "synonym")]):
        blocks[1:1] = typed_blocks(f"Also called: {', '.join(synonyms)}.", headings=False)
    return Outline(blocks, title)


def _all(parent: Element, *tags: str) -> list[Element]:
    return [element for element in parent.iter("*") if element.tag.lower() in tags]


def _text(parent: Element, *tags: str) -> str:
    return "".join(str(text) for found in _all(parent, *tags)[:1] for text in found.itertext())
