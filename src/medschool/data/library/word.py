"""A DOCX file as it reads with its tracked changes accepted.

The XML is read directly: python-docx passes over tracked insertions, content controls, text boxes,
footnotes and the numbers of lists.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import groupby

from lxml import etree

from medschool.data.library.blocks import (
    MAX_COLUMNS,
    MINOR,
    Block,
    Heading,
    Outline,
    Text,
    looks_like_heading,
    plain,
    raised,
    table_rows,
    underlined,
)
from medschool.data.library.document import UnreadError, too_large
from medschool.data.library.markup import Element, numeral, parse_xml
from medschool.data.library.signs import drawn_in

MAX_UNPACKED = 100 << 20
_GONE = ("del", "moveFrom", "Fallback", "pPrChange", "rPrChange", "tcPrChange", "trPrChange")
_CHARACTERS = {"tab": " ", "ptab": " ", "br": " ", "cr": " ", "noBreakHyphen": "-"}
_FORMULAE = ("sSup", "sSubSup", "f", "d", "rad")
_UNREAD = {
    "altChunk": "A file embedded in it. Save it again in Word.",
    "OLEObject": "An embedded object, such as a sheet, a drawing or an old equation. Type it out.",
    "relIds": "A SmartArt diagram. Type it out, or save the file as PDF.",
    "chart": "A chart. Give its figures in a table.",
}
_RAISED_BY_HAND = 4
"""Half-points."""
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
    unread = [why for tag, why in _UNREAD.items() if body.find(f".//{tag}") is not None]
    return Outline(blocks, unread=unread)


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
    _accept_changes(root)
    return root


def _accept_changes(root: Element) -> None:
    for gone in [*root.iterfind(".//tr/trPr/del/../.."), *_placeholders(root)]:
        gone.tag = "del"
    unended = [
        paragraph
        for paragraph in root.iter("p")
        if any(paragraph.find(f"pPr/rPr/{mark}") is not None for mark in ("del", "moveFrom"))
    ]
    etree.strip_elements(root, *_GONE)  # first, or each would carry all the deletions before it
    for paragraph in unended:
        _join_to_next(paragraph)
    etree.strip_elements(root, "del")
    etree.strip_tags(root, "ins")


def _placeholders(root: Element) -> Iterator[Element]:
    """An unfilled control shows "Click here to enter text"."""
    for control in root.iterfind(".//sdt/sdtPr/showingPlcHdr/../.."):
        yield from control.iterfind("sdtContent//r")


def _join_to_next(paragraph: Element) -> None:
    """Its paragraph mark was deleted."""
    following = next(paragraph.itersiblings("p", "tbl", "sdt"), None)
    if following is not None and following.tag == "p":
        following[:0] = [child for child in paragraph if child.tag != "pPr"]
        paragraph.tag = "del"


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
        # A list in a list style has no levels of its own.
        styled = {name: kind for kind in kinds.values() if (name := _value(kind, "styleLink"))}
        kinds = {id: styled.get(_value(k, "numStyleLink") or "", k) for id, k in kinds.items()}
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
        if style.startswith("toc ") or _is_on(self._setting(paragraph, "rPr/vanish")):
            return
        if not text and _is_on(_value(paragraph, "pPr/rPr/vanish")):
            return
        marker, depth = self._marker(paragraph)  # an empty or struck step still takes its number
        if not text:
            return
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
        """Word splits runs wherever they were edited, so those that look alike are read as one."""
        pieces = (
            (self._run(element), self._look(element))
            if element.tag == "r"
            else (self._formula(element), (False, False, False))
            for element in _within(parent, "r", *_FORMULAE)
        )
        parts: list[str] = []
        for (up, lifted, lined), alike in groupby((p for p in pieces if p[0]), lambda p: p[1]):
            text = "".join(text for text, _ in alike)
            text = underlined(text) if lined else text
            power = lifted and re.fullmatch(r"[-−–]?\d{1,2} ?", text) and parts
            parts.append(raised(text) if up or power else text)
        return "".join(parts)

    def _look(self, run: Element) -> tuple[bool, bool, bool]:
        """Whether it is a superscript, is lifted off the line, and is underlined."""
        if any((child.tag, child.get("id")) in self.notes for child in run):
            return False, False, False
        lift = _value(run, "rPr/position") or ""
        return (
            self._setting(run, "rPr/vertAlign") == "superscript",
            lift.isdecimal() and int(lift) >= _RAISED_BY_HAND,
            _is_on(self._setting(run, "rPr/u")),
        )

    def _formula(self, element: Element) -> str:
        def part(*tags: str) -> list[str]:
            return [self._text(child) for child in element if child.tag in tags]

        def sign(name: str, usual: str) -> str:
            given = _value(element, f"dPr/{name}")
            return usual if given is None else given

        if element.tag == "f":
            return "/".join(f"({term})" for term in part("num", "den"))
        if element.tag == "d":
            return sign("begChr", "(") + sign("sepChr", "|").join(part("e")) + sign("endChr", ")")
        base, power = "".join(part("e", "sub")), raised("".join(part("sup", "deg")))
        return f"{power}√({base})" if element.tag == "rad" else base + power

    def _run(self, run: Element) -> str:
        if any(_is_on(self._setting(run, f"rPr/{off}")) for off in ("vanish", "strike", "dstrike")):
            return ""
        return "".join(self._character(child, run) for child in run)

    def _character(self, child: Element, run: Element) -> str:
        if child.tag == "t":
            return drawn_in(self._font(run), child.text or "")
        sign = child if child.tag == "sym" else child.find("Choice/symEx")
        if sign is not None:
            return drawn_in(sign.get("font", ""), chr(int(sign.get("char", "20"), 16)))
        if (box := child.find("ffData/checkBox")) is not None:
            ticked = _value(box, "checked")
            return "☒" if _is_on(_value(box, "default") if ticked is None else ticked) else "☐"
        if (note := self.notes.get((child.tag, child.get("id")))) is not None:
            etree.strip_elements(note, "footnoteReference", "endnoteReference")
            return f" (Note: {plain(' '.join(map(self._text, note)))}) "
        return _CHARACTERS.get(child.tag, "")

    def _font(self, run: Element) -> str:
        for holder in (run, self.styles.get(_value(run, "rPr/rStyle"))):
            fonts = None if holder is None else holder.find("rPr/rFonts")
            if fonts is not None and fonts.get("asciiTheme"):  # it overrides a named font
                break
            if fonts is not None and (name := fonts.get("ascii")):
                return name
        return ""

    def _marker(self, paragraph: Element) -> tuple[str, int]:
        """The bullet or number that Word would draw, which "go to step 3" relies on."""
        if (found := self.lists.get(self._setting(paragraph, "pPr/numPr/numId"))) is None:
            return "", 0
        entry, kind = found
        level = int(self._setting(paragraph, "pPr/numPr/ilvl") or 0)

        def setting(name: str, level: int = level) -> str:
            path = f"lvl[@ilvl='{level}']/{name}"
            return _value(entry, f"lvlOverride/{path}") or _value(kind, path) or ""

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
            count = counts.get(outer, int(setting("start", outer) or 1))
            return numeral(count, _NUMERALS.get(setting("numFmt", outer), "1"))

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
                if cells and _value(cell, "tcPr/hMerge") in ("", "continue"):
                    text = cells[-1]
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
