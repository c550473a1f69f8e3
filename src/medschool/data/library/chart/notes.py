"""The notes and reports that are attached to a chart's entries."""

import base64
from collections.abc import Iterator
from email.message import Message
from html import escape

from medschool.data.library.blocks import Outline
from medschool.data.library.chart.bundle import Bundle, Resource
from medschool.data.library.document import UnreadError
from medschool.data.library.pdf import read_pdf
from medschool.data.library.plain_text import typed_blocks
from medschool.data.library.webpages import read_html
from medschool.data.library.word import read_docx


def attachments(resource: Resource) -> Iterator[Resource]:
    yield from resource.get("presentedForm", ())
    if resource["resourceType"] == "DocumentReference":
        yield from (content["attachment"] for content in resource.get("content", ()))
    elif resource["resourceType"] == "Media":
        yield resource["content"]


def read_attachment(bundle: Bundle, attachment: Resource, within: Resource) -> Outline:
    held = bundle.resolve({"reference": attachment.get("url")}, within) or attachment
    if not (data := attachment.get("data") or held.get("data")):
        raise UnreadError(
            "Its text is kept elsewhere, and is not fetched. Export it with the text."
        )
    header = Message()
    header["content-type"] = attachment.get("contentType") or held.get("contentType", "text/plain")
    kind = header.get_content_type()
    try:
        content = base64.b64decode("".join(data.split()), validate=True)
        if kind == "application/pdf":
            return read_pdf(content)
        if kind.endswith("wordprocessingml.document"):
            return read_docx(content)
        if kind not in ("text/plain", "text/markdown", "text/html", "application/xhtml+xml"):
            raise UnreadError("It is not text, HTML, PDF or DOCX. Export it as one of these.")
        text = content.decode(header.get_content_charset("utf-8-sig"))
    except (ValueError, LookupError):
        raise UnreadError("It is not encoded as it says. Export it again, in UTF-8.") from None
    return read_html(text) if "html" in kind else Outline(list(typed_blocks(text)))


def narrative(resource: Resource) -> Outline:
    """A composition's text is in its sections."""
    return read_html("".join(_sections(resource, 2)))


def _sections(parent: Resource, level: int) -> Iterator[str]:
    for section in parent.get("section", ()):
        yield f"<h{level}>{escape(section.get('title', ''))}</h{level}>"
        yield section.get("text", {}).get("div", "")
        yield from _sections(section, min(level + 1, 6))
