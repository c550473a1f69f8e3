"""Taking markup off a text, so that the rules see only its words."""

import re
import unicodedata

BOX = "⟦"
"""Stands for the start of a LaTeX box or an answer tag."""

_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\\(?:boxed|fbox) ?\{|<\|begin_of_box\|>", f" {BOX}"),
        (r"<(?i:(?:final[_ ]?|correct_)?answer|choice|solution)>\s*", f"\n{BOX}"),
        (r"\[(?i:answer)\]|\[(?=\[[A-Z]\]\])", f" {BOX}"),
        (r"<([A-Z])>(?!\w)", r"(\1)"),
        (r"</?[A-Za-z_|][\w|]{0,30} ?/?>|\\n(?![a-z])|\r\n?|```\w{0,12}", "\n"),
        (r"\\(?:text|math|operatorname)[a-z]{0,4}|\\(?:left|right|q?quad)\b|\\[][(),;! ]", " "),
        # Emphasis shows that "A" is a letter, not an article.
        (r"""[*"“`']([A-Z])[*"”`'](?!\w)""", r"(\1)"),
        (r"""[*`"“”„«»$#\\{]+|'(?<!\w')|'(?!\w)""", ""),
        (r"[_}\t~]", " "),
        (r"[\[【「『]", "("),
        (r"[\]】」』]", ")"),
        (r"[’‘]", "'"),
        (r"[‐‑−]", "-"),
        (r"[\u200b-\u200d\ufe0f\ufeff]", ""),
        ("İ", "I"),  # the one character whose lower case is longer, which would shift positions
        (r"([Aa]ns(?:wer)?|ANS(?:WER)?)[-.](?=[A-Za-z]\b)", r"\1: "),
        (r"  +", " "),
        (r"\n(?:\s|[•|]|[->+](?= (?!\d))|- |[-=]{2,})++", "\n"),
        (r" \n", "\n"),
        (r"\A\nA: (?=\(?[A-Z](?:[.)\n]|\Z))", ""),  # the "A:" that follows a "Q:"
    ]
]
_SENTENCE_END = re.compile(r"(?<=[.?。\n])\s*(?=[^\W\da-z])")


def plain(text: str) -> str:
    """No markdown, LaTeX, tags, quotes, bullets, blank lines or full-width characters."""
    text = unicodedata.normalize("NFKC", f"\n{text}")
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def last_sentence(text: str) -> str:
    """In a question, the part that asks. It is plain, and at most 400 characters long."""
    sentences = _SENTENCE_END.split(plain(text[-400:]))
    # A table of results may follow the question mark.
    return next((s for s in reversed(sentences) if s.endswith("?")), sentences[-1])
