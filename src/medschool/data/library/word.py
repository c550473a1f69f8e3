"""A DOCX file as it reads with its tracked changes accepted.

The XML is read directly: python-docx passes over tracked insertions, content controls, text boxes,
footnotes and the numbers of lists.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator

from lxml import etree

from medschool.data.library.blocks import (
    MAX_COLUMNS,
    MINOR,
    Block,
    Heading,
    Outline,
    Text,
    in_symbol_font,
    looks_like_heading,
    plain,
    raised,
    table_rows,
)
from medschool.data.library.document import UnreadError, too_large
from medschool.data.library.markup import Element, numeral, parse_xml

MAX_UNPACKED = 100 << 20
_GONE = ("del", "moveFrom", "Fallback", "pPrChange", "rPrChange", "tcPrChange", "trPrChange")
_CHARACTERS = {"tab": " ", "br": " ", "cr": " ", "noBreakHyphen": "-"}
_NUMERALS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}


def read_docx(content: bytes) -> Outline:
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise UnreadError("It is encrypted, or an old Word file. Save it as DOCX with no password.")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            # Word on the web calls it document2.xml.
            body = _part(archive, r"document\d*")
            others = [_part(archive, n) for n in ("styles", "numbering", "footnotes", "endnotes")]
        if body.find("body") is None:
            raise UnreadError("It is a zip file, but not a Word document. Save it as DOCX.")
        reader = _Reader(*others)
        blocks = list(reader.blocks(body))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise UnreadError("It is a damaged DOCX file. Copy or save it again.") from error
    embedded = body.find(".//altChunk") is not None
    return Outline(blocks, unread=["A file embedded in it. Save it again in Word."] * embedded)


def _part(archive: zipfile.ZipFile, name: str) -> Element:
    """Without namespaces, which differ between Word's two dialects, and without deletions."""
    found = [m for m in archive.infolist() if re.fullmatch(rf"word/{name}\.xml", m.filename)]
    if not found:
        return etree.Element("missing")
    if found[0].file_size > MAX_UNPACKED:
        raise too_large(f"{MAX_UNPACKED >> 20} MB of text when unpacked")
    with archive.open(found[0]) as file:
        root = parse_xml(file.read(MAX_UNPACKED))
    for element in root.iter("*"):
        element.tag = element.tag.rpartition("}")[2]
        for key, value in element.items():
            element.set(str(key).rpartition("}")[2], value)
    for row in root.findall(".//tr"):
        if row.find("trPr/del") is not None:
            row.tag = "del"
    etree.strip_elements(root, *_GONE)
    return root


def _value(element: Element | None, path: str) -> str | None:
    """None if it is not set, and empty if it is set without a value."""
    found = None if element is None else element.find(path)
    return None if found is None else found.get("val", "")


def _is_on(value: str | None) -> bool:
    return value not in (None, "0", "false", "off", "none")


def _within(parent: Element, *tags: str) -> Iterator[Element]:
    """The nearest of these, through whatever wraps them."""
    for child in parent:
        if child.tag in tags:
            yield child
        else:
            yield from _within(child, *tags)


class _Reader:
    def __init__(self, styles: Element, numbering: Element, *notes: Element) -> None:
        self.styles = {style.get("styleId"): style for style in styles.iter("style")}
        kinds = {kind.get("abstractNumId"): kind for kind in numbering.iter("abstractNum")}
        self.lists = {
            entry.get("numId"): (entry, kinds[kind])
            for entry in numbering.iter("num")
            if (kind := _value(entry, "abstractNumId")) in kinds
        }
        self.counts: dict[Element, dict[int, int]] = {}
        self.begun: set[tuple[Element, int]] = set()
        self.notes = {(f"{n.tag}Reference", n.get("id")): n for part in notes for n in part}

    def blocks(self, parent: Element) -> Iterator[Block]:
        for element in _within(parent, "p", "tbl"):
            if element.tag == "tbl":
                yield from self._table(element)
                continue
            yield from self._paragraph(element)
            for box in _within(element, "txbxContent"):
                yield from self.blocks(box)

    def _setting(self, element: Element, path: str) -> str | None:
        """Its own, or else that of its style and the styles which that is based on."""
        value = _value(element, path)
        name = _value(element, "pPr/pStyle") or _value(element, "rPr/rStyle")
        for _ in range(10):
            if value is not None or name not in self.styles:
                break
            value, name = _value(self.styles[name], path), _value(self.styles[name], "basedOn")
        return value

    def _paragraph(self, paragraph: Element) -> Iterator[Block]:
        style = (_value(self.styles.get(_value(paragraph, "pPr/pStyle")), "name") or "").lower()
        text = plain(self._text(paragraph))
        if not text or style.startswith("toc ") or _is_on(self._setting(paragraph, "rPr/vanish")):
            return
        marker, depth = self._marker(paragraph)
        level = self._setting(paragraph, "pPr/outlineLvl")
        numbered = text if marker == "-" else f"{marker} {text}".lstrip()
        if style == "title":
            yield Heading(text, 0)
        elif named := re.fullmatch(r"heading (\d)", style):
            yield Heading(numbered, int(named[1]))
        elif level and int(level) < 9:
            yield Heading(numbered, int(level) + 1)
        elif marker != "-" and style != "caption" and self._is_title(paragraph, text):
            yield Heading(numbered, MINOR + (depth or 10))
        else:
            # The built-in "List Bullet 2" is a list of its own, which only looks nested.
            nested = re.fullmatch(r"list (?:bullet|number) (\d)", style)
            yield Text(f"{marker} {text}".lstrip(), int(nested[1]) if nested else depth)

    def _is_title(self, paragraph: Element, text: str) -> bool:
        return looks_like_heading(text) and self._is_bold(paragraph)

    def _is_bold(self, element: Element) -> bool:
        return all(
            _is_on(self._setting(run, "rPr/b")) or _is_on(self._setting(paragraph, "rPr/b"))
            for paragraph in element.iter("p")
            for run in _within(paragraph, "r")
            if (run.findtext("t") or "").strip()
        )

    def _text(self, parent: Element) -> str:
        parts = []
        for element in _within(parent, "r", "sSup", "f"):
            if element.tag == "r":
                parts.append(self._run(element))
            elif element.tag == "f":
                terms = (f"({self._text(term)})" for term in _within(element, "num", "den"))
                parts.append("/".join(terms))
            else:
                base, power = map(self._text, _within(element, "e", "sup"))
                parts.append(base + raised(power))
        return "".join(parts)

    def _run(self, run: Element) -> str:
        if any(_is_on(self._setting(run, f"rPr/{off}")) for off in ("vanish", "strike", "dstrike")):
            return ""
        text = ""
        for child in run:
            if child.tag == "t":
                text += child.text or ""
            elif child.tag == "sym":
                sign = chr(int(child.get("char", "20"), 16))
                text += in_symbol_font(sign) if child.get("font") == "Symbol" else " "
            elif (note := self.notes.get((child.tag, child.get("id")))) is not None:
                etree.strip_elements(note, "footnoteReference", "endnoteReference")
                return f"{text} (Note: {plain(' '.join(map(self._text, note)))}) "
            else:
                text += _CHARACTERS.get(child.tag, "")
        if run.find("rPr/rFonts[@ascii='Symbol']") is not None:
            text = in_symbol_font(text)
        if _is_on(_value(run, "rPr/u")):  # as typists make these signs
            text = {">": "≥", "<": "≤", "+": "±"}.get(text, text)
        return raised(text) if self._setting(run, "rPr/vertAlign") == "superscript" else text

    def _marker(self, paragraph: Element) -> tuple[str, int]:
        """The bullet or number that Word would draw, which "go to step 3" relies on."""
        if (found := self.lists.get(self._setting(paragraph, "pPr/numPr/numId"))) is None:
            return "", 0
        entry, kind = found
        level = int(self._setting(paragraph, "pPr/numPr/ilvl") or 0)

        def setting(name: str, level: int = level) -> str:
            return _value(kind, f"lvl[@ilvl='{level}']/{name}") or ""

        if setting("numFmt") in ("bullet", ""):
            return "-", level + 1
        counts = {n: count for n, count in self.counts.get(kind, {}).items() if n <= level}
        restart = _value(entry, f"lvlOverride[@ilvl='{level}']/startOverride")
        if restart and (entry, level) not in self.begun:
            counts[level] = int(restart)
        else:
            counts[level] = counts[level] + 1 if level in counts else int(setting("start") or 1)
        self.counts[kind] = counts
        self.begun.add((entry, level))

        def drawn(place: re.Match[str]) -> str:
            outer = int(place[1]) - 1
            return numeral(counts.get(outer, 1), _NUMERALS.get(setting("numFmt", outer), "1"))

        return re.sub(r"%(\d)", drawn, setting("lvlText")), level + 1

    def _table(self, table: Element) -> Iterator[Block]:
        rows = list(_within(table, "tr"))
        if all(len(list(_within(row, "tc"))) < 2 for row in rows):  # a box around text
            yield from self.blocks(table)
            return
        grid: list[list[str]] = []
        for row in rows:
            cells = [""] * min(int(_value(row, "trPr/gridBefore") or 0), MAX_COLUMNS)
            for cell in _within(row, "tc"):
                text = " ".join(block.text for block in self.blocks(cell))
                if grid and _value(cell, "tcPr/vMerge") in ("", "continue"):
                    text = "".join(grid[-1][len(cells) : len(cells) + 1])
                cells += [text] * min(int(_value(cell, "tcPr/gridSpan") or 1), MAX_COLUMNS)
            grid.append(cells)
        headers = 0
        for row, cells in zip(rows, grid, strict=True):
            merged_with_header = headers and cells[:1] == grid[headers - 1][:1]
            bold = self._is_bold(row) and not (headers and len(set(cells)) == 1)
            if not (_is_on(_value(row, "trPr/tblHeader")) or bold or merged_with_header):
                break
            headers += 1
        yield from table_rows(grid, headers)
