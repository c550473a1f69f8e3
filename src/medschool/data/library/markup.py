"""What the readers of XML and HTML share."""

from typing import TypeAlias

from lxml import etree

from medschool.data.library.document import UnreadError

Element: TypeAlias = etree._Element
_ROMAN = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


def parse_xml(content: bytes, encoding: str | None = None) -> Element:
    parser = etree.XMLParser(
        encoding=encoding, resolve_entities=False, no_network=True, remove_comments=True
    )
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        # The parser's own message may quote the text.
        raise UnreadError(
            f"Its XML is damaged at line {error.lineno}. Copy or save it again."
        ) from None
    if root.getroottree().docinfo.internalDTD is not None:
        raise UnreadError("It has a DOCTYPE, whose entities are never read. Remove that part.")
    return root


def numeral(number: int, style: str) -> str:
    """A list's number in the style of "1", "a", "A", "i" or "I"."""
    if style in ("a", "A") and 0 < number <= 26:
        return chr(ord(style) + number - 1)
    if style in ("i", "I") and 0 < number < 40:
        roman = "x" * (number // 10) + _ROMAN[number % 10]
        return roman.upper() if style == "I" else roman
    return str(number)
