"""Users' and models' text, made safe for where it is shown."""

import re
import unicodedata

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$!#]")
# Unicode counts these fillers as printable, but they draw nothing.
_BLANKS = "\u115f\u1160\u2800\u3164\uffa0"


def printable(text: str) -> str:
    """A name from a file must not steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def markdown(value: object) -> str:
    """One line that Markdown shows as it is, also in a table."""
    return _MARKUP.sub(r"\\\g<0>", printable(str(value)))


def legible(token: str) -> str:
    """A token with its spaces and invisible characters spelt out."""
    # A mark with no letter before it would attach itself to the page's own text.
    only_marks = all(unicodedata.category(c).startswith("M") or c == " " for c in token)
    return "".join(
        c if c.isprintable() and c not in _BLANKS and not only_marks else ascii(c)[1:-1]
        for c in token
    ).replace(" ", "␣")
