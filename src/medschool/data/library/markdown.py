"""Markdown, read as the page that it would be shown as."""

import re

from lxml.html.defs import tags
from markdown_it import MarkdownIt

from medschool.data.library.blocks import Outline
from medschool.data.library.webpages import read_html

_FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n(\w[\w-]*:.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL
)
_TITLE = re.compile(r"^title:(.*)", re.MULTILINE)
_TAG = re.compile(r"<(/?[A-Za-z][A-Za-z\d]*)")
_TIMES = re.compile(r"(?<=[^\W_])\*(?=[^\W_])")
# Markdown would take "- >65 years: halve it" as a quotation, and show "65 years".
_GREATER = re.compile(
    r"^([ \t]*(?:[-*+]|\d+[.)])[ \t]+)>(?==? ?\d)|^([ \t]*)>(?== ?\d|\d)", re.MULTILINE
)
# Stand-ins that hide a sign from the parser.
_STAR, _LESS, _MORE = "\U000f002a", "\U000f003c", "\U000f003e"
_SHOWN = str.maketrans({_STAR: "*", _LESS: "&lt;", _MORE: "&gt;"})


def read_markdown(text: str) -> Outline:
    front = _FRONT_MATTER.match(text)
    title = _TITLE.search(front[1]) if front else None
    # Markdown would take "2*5 mg or 3*5 mg" as emphasis, and show 25 mg.
    body = _TIMES.sub(_STAR, text[front.end() if front else 0 :])
    body = _TAG.sub(_as_text_unless_html, _GREATER.sub(rf"\1\2{_MORE}", body))
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    outline = read_html("<body>" + parser.render(body).translate(_SHOWN))
    outline.title = title[1].strip(" \t\"'") if title else ""
    return outline


def _as_text_unless_html(tag: re.Match[str]) -> str:
    """So that "<LLN or >ULN" is not lost as a tag."""
    return (
        tag[0]
        if tag[1].strip("/").lower() in tags | {"details", "summary", "mark"}
        else _LESS + tag[1]
    )
