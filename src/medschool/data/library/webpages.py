"""What a reader sees of an HTML page."""

import re
from collections.abc import Iterator
from dataclasses import replace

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
from medschool.data.library.document import UnreadError
from medschool.data.library.markup import Element, numeral
from medschool.data.library.signs import drawn_in

_NOT_CONTENT = frozenset(
    [
        "head",
        "script",
        "style",
        "noscript",
        "template",
        "nav",
        "iframe",
        "object",
        "svg",
        "canvas",
        "video",
        "audio",
        "select",
        "textarea",
        "dialog",
        "del",
        "s",
        "strike",
        "rt",
        "annotation",
    ]
)
_INLINE = frozenset(
    [
        "a",
        "abbr",
        "acronym",
        "b",
        "bdi",
        "big",
        "br",
        "cite",
        "code",
        "data",
        "dfn",
        "em",
        "font",
        "i",
        "img",
        "ins",
        "kbd",
        "label",
        "mark",
        "nobr",
        "q",
        "samp",
        "small",
        "span",
        "strong",
        "sub",
        "sup",
        "time",
        "tt",
        "u",
        "var",
        "wbr",
        "math",
        "mi",
        "mn",
        "mo",
        "mrow",
        "msup",
        "msub",
        "mfrac",
        "msqrt",
        "mroot",
        "msubsup",
        "mfenced",
        "mstyle",
        "mspace",
        "mtext",
        "semantics",
    ]
)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_AROUND = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog"}
_FURNITURE = re.compile(
    r"nav|navbar|navigation|breadcrumbs?|skip-?link|cookie-?(banner|notice|consent)|headerlink"
)
_READ_ALOUD = re.compile(r"sr-only|visually-?hidden")
_FONT = re.compile(r"(?:^|;)font-family:[\"']?([^;,\"']*)")
_HIDING = re.compile(
    r"(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all"
    r"|(?:font-size|opacity)\s*:\s*0(?:\.0+)?[a-z%]*\s*(?:[;!]|$)"
    r"|(?:left|text-indent)\s*:\s*-\d{4}|text-decoration[-a-z]*\s*:\s*line-through)",
    re.IGNORECASE,
)


def read_html(text: str) -> Outline:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    root = etree.fromstring(text.encode(), parser)
    if any(error.level_name == "FATAL" for error in parser.error_log):
        raise UnreadError("Its HTML is too deeply nested or too damaged. Save it as PDF or DOCX.")
    if root is None:
        return Outline([])
    for element in root.iter("*"):
        if ":" in element.tag:  # MathML, or Word's smart tags, which stand within sentences
            name = element.tag.rpartition(":")[2]
            is_math = name == "annotation" or (name.startswith("m") and name in _INLINE)
            element.tag = name if is_math else "span"
    title = plain(root.findtext("head/title") or "")
    hidden = _hidden_selectors(root)
    for element in [element for element in root.iterdescendants() if _unseen(element, hidden)]:
        element.clear(keep_tail=True)  # type: ignore[call-arg]
        if element.tag not in ("td", "th"):  # an empty cell still holds its column
            element.tag = "span"
    return Outline(list(_blocks(root, 0)), title)


def _hidden_selectors(root: Element) -> set[str]:
    """A class that another rule shows again, as with tabs, is content."""
    hidden, shown = set[str](), set[str]()
    for selectors, declarations in _style_rules(root):
        if _HIDING.search(declarations):
            hidden.update(map(str.strip, selectors.split(",")))
        elif "display" in declarations:
            shown.update(re.findall(r"[.#][\w-]+", selectors))
    return hidden - shown


def _style_rules(root: Element) -> Iterator[tuple[str, str]]:
    """The page's own, without those inside @media, which hold only in print or on a phone."""
    for style in root.iter("style"):
        css = re.sub(r"/\*.*?(?:\*/|\Z)", "", style.text or "", flags=re.DOTALL)
        opened: list[str] = []
        parts = re.split(r"([{}])", css)
        for text, brace in zip(parts[::2], parts[1::2], strict=False):
            if brace == "{":
                opened.append(text.rpartition(";")[2])
            elif opened:
                selectors = opened.pop()
                if not opened:
                    yield selectors, text


def _unseen(element: Element, hidden: set[str]) -> bool:
    tag, classes = element.tag, element.get("class", "").split()
    if tag == "body":  # often hidden until a script has run
        return False
    names = [*(f".{name}" for name in classes), f"#{element.get('id')}"]
    if tag in ("header", "footer"):
        part = next(element.iterancestors("main", "article", "section", "blockquote"), None)
        if part is None and element.find(".//h1") is None:
            return True
    if any(_READ_ALOUD.fullmatch(name.lower()) for name in classes):
        # It may be the bar of a fraction, or in a cell say what an icon shows: "Not safe".
        is_sign = not any(map(str.isalnum, _inline(element)))
        in_cell = next(element.iterancestors("td", "th"), None) is not None
        return "hidden" in element.attrib or not (is_sign or in_cell)
    return (
        tag in _NOT_CONTENT
        # A button in a heading is the title of a section that folds.
        or (tag == "button" and next(element.iterancestors(*_HEADINGS), None) is None)
        or element.get("hidden") not in (None, "until-found")
        or element.get("aria-hidden") == "true"
        or element.get("role") in _AROUND
        or any(_FURNITURE.fullmatch(name[1:].lower()) for name in names)
        or any(name in hidden or tag + name in hidden for name in names)
        or bool(_HIDING.search(element.get("style", "")))
    )


def _inline(element: Element, font: str = "") -> str:
    style = element.get("style", "").lower().replace(" ", "")
    font = "".join(_FONT.findall(style)[-1:]) or element.get("face") or font
    parts = [_inline(child, font) + drawn_in(font, child.tail or "") for child in element]
    if element.tag in ("msup", "msubsup") and len(parts) > 1:
        return "".join(map(str.strip, parts[:-1])) + raised(parts[-1])
    if element.tag == "mroot" and len(parts) == 2:
        return f"{raised(parts[1].strip())}√({parts[0].strip()})"
    if element.tag == "mfrac":
        return "/".join(f"({part.strip()})" for part in parts)
    if element.tag == "mfenced":
        return f"{element.get('open', '(')}{','.join(parts)}{element.get('close', ')')}"
    text = drawn_in(font, element.text or "") + "".join(parts)
    if element.tag == "msqrt":
        return f"√({text.strip()})"
    if element.tag == "u" or "text-decoration:underline" in style:
        text = underlined(text)
    if element.tag == "sup" or "vertical-align:super" in style:
        return raised(text)
    if element.tag == "img":
        return f" {element.get('alt', '')} "
    return text if element.tag in _INLINE and element.tag != "br" else f" {text} "


def _blocks(element: Element, depth: int) -> Iterator[Block]:
    if element.tag in (*_HEADINGS, "summary"):
        level = MINOR if element.tag == "summary" else int(element.tag[1])
        yield Heading(plain(_inline(element)), level)
    elif element.tag == "table" and not _is_layout(element):
        yield from _table(element, depth)
    elif element.tag == "pre":
        yield from (Text(plain(line), depth) for line in _inline(element).split("\n"))
    elif element.tag == "p" and not depth and _is_bold(element) and _is_title(element):
        yield Heading(plain(_inline(element)), MINOR)
    else:
        yield from _contents(element, depth)


def _contents(element: Element, depth: int) -> Iterator[Block]:
    held = [element.text or ""]
    count = _number(element, "start", 1)
    for child in element:
        if child.tag != "br" and all(part.tag in _INLINE for part in child.iter()):
            held += [_inline(child), child.tail or ""]
            continue
        yield Text(plain("".join(held)), depth)
        held = [child.tail or ""]
        if child.tag == "li":
            count = _number(child, "value", count)
            marker = f"{numeral(count, element.get('type', '1'))}." if element.tag == "ol" else "-"
            yield from _item(child, marker, depth + 1)
            count += 1
        else:
            beside_items = element.tag in ("ul", "ol") and child.tag in ("ul", "ol")
            yield from _blocks(child, depth + (child.tag == "dd" or beside_items))
    yield Text(plain("".join(held)), depth)


def _item(element: Element, marker: str, depth: int) -> Iterator[Block]:
    blocks = [block for block in _contents(element, depth) if block.text]
    for number, block in enumerate(blocks):
        if isinstance(block, Heading):
            yield block
        elif number:
            yield replace(block, depth=max(block.depth, depth + 1))
        else:
            yield replace(block, text=f"{marker} {block.text}")


def _is_bold(element: Element) -> bool:
    bold = "".join(_inline(part) for part in element.iter("b", "strong"))
    return plain(bold) == plain(_inline(element))


def _is_title(element: Element) -> bool:
    return looks_like_heading(plain(_inline(element)))


def _rows(table: Element) -> list[list[Element]]:
    paths = ("thead/tr", "tr", "tbody/tr", "tfoot/tr")
    return [list(row.iterchildren("td", "th")) for path in paths for row in table.findall(path)]


def _is_layout(table: Element) -> bool:
    if table.get("role") == "presentation" or max(map(len, _rows(table)), default=0) < 2:
        return True
    has_header = any(cell.tag == "th" for row in _rows(table) for cell in row)
    return not has_header and next(table.iterdescendants("table", *_HEADINGS), None) is not None


def _table(table: Element, depth: int) -> Iterator[Text]:
    if (caption := table.find("caption")) is not None:
        yield Text(plain(_inline(caption)), depth)
    rows = _rows(table)
    grid: list[list[str]] = []
    above: dict[int, tuple[str, int]] = {}
    for number, cells in enumerate(rows):
        placed = {column: text for column, (text, end) in above.items() if number < end}
        column = 0
        for cell in cells:
            text = _cell(cell)
            for _ in range(min(max(_number(cell, "colspan", 1), 1), MAX_COLUMNS // 2)):
                while column in placed:
                    column += 1
                placed[column] = text
                above[column] = text, number + (_number(cell, "rowspan", 1) or len(rows))
        grid.append([placed.get(n, "") for n in range(max(placed, default=-1) + 1)])
        if len(placed) > MAX_COLUMNS:
            break  # `table_rows` refuses it
    headers = len(table.findall("thead/tr"))
    if not headers:
        while headers < len(grid) and all(c.tag == "th" or _is_bold(c) for c in rows[headers]):
            if headers and len(set(grid[headers])) == 1:
                break
            headers += 1
    yield from table_rows(grid, headers, depth)


def _cell(cell: Element) -> str:
    return " ".join(block.text for block in _contents(cell, 1) if block.text)


def _number(element: Element, name: str, default: int) -> int:
    value = element.get(name, "").strip()
    return int(value) if value.isdecimal() and len(value) < 7 else default
