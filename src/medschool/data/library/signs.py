"""Fonts that draw signs in place of letters: in Symbol "mg" is µγ, and in Wingdings "ü" a tick."""

import re

_PRIVATE = 0xF000
"""Word also stores such a font's letters from here on."""
_FAMILY = re.compile(r"(?:[a-z]{6}\+)?(symbol(?=mt|$|[,-])|w(?:ing|eb)dings[23]?)")
_STORED = re.compile("[\uf020-\uf0ff]")
_BULLET = "•"


def _table(letters: str, signs: str) -> dict[str, str]:
    return dict(zip(letters, signs, strict=True))


_FONTS = {
    "symbol": _table("abcdefghiklmnopqrstuwxyz", "αβχδεφγηικλµνοπθρστυωξψζ")
    | _table("DFGLPQSWY", "ΔΦΓΛΠΘΣΩΨ")
    | _table("£³´¸»¹®¬\xad¯«·¥Ö¢²@ºÞÜÛÝß\\ÒÓÔâãäå", "≤≥×÷≈≠→←↑↓↔•∞√′″≅≡⇒⇐⇔⇑⇓∴®©™®©™∑"),
    "wingdings": _table("üûþýx¨oq", "✓✗☑☒☒☐☐☐") | _table("ßàáâçèéêïðñò", "←→↑↓←→↑↓⇐⇒⇑⇓"),
    "wingdings2": _table("POR£TQ", "✓✗☑☐☒☒"),
    "wingdings3": _table("fghi", "←→↑↓"),
    "webdings": _table("ar", "✓✗"),
}


def drawn_in(font: str, text: str) -> str:
    """What a reader sees. Any other ornament is a bullet."""
    named = _FAMILY.match(font.lower().replace(" ", ""))
    family = named[1] if named else ""
    if not (family or _STORED.search(text)):
        return text
    signs = _FONTS.get(family, {})

    def drawn(stored: str) -> str:
        private = _STORED.match(stored)
        letter = chr(ord(stored) - _PRIVATE) if private else stored
        if letter.isspace() or letter > "\xff" or not (family or private):
            return letter
        return signs.get(letter, letter if family == "symbol" else _BULLET)

    return "".join(map(drawn, text))
