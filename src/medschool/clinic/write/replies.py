"""From a model's reply to the text that was asked for."""

import re

from medschool.errors import ItemError
from medschool.models.protocol import Reply
from medschool.reasoning.checking.marks import visible
from medschool.reasoning.reading.refusals import refuses

REFUSED = "The model refused to write it. Choose another model."
_WORK = r"(?:letter|message|e-?mail|note|draft|version|translation|description|rewrite|response)"
_REDO = r"(?:edit|revise|rewrite|shorten|simplify|translate)"
_ASSENT = r"(?:sure(?:\ thing)?|certainly|of\ course|okay|ok|absolutely|understood|you're\ right)"
_PREFACE = re.compile(
    rf"""(?: {_ASSENT}[,.!]\s*
       | (?:i\ can|i'd\ be\ (?:happy|glad)\ to)\ help(?:\ you)?(?:\ with\ that)?[.!]\s*
       | thank(?:s|\ you)\ for\ (?:the|your)\ (?:feedback|corrections?)[.!]\s*
       | (?:i\ apologi[sz]e|(?:my\ )?apologies|sorry)\ for\ the[ ]
         (?:error|mistake|confusion|oversight)s?[^.\n]{{0,40}}[.!]\s* ){{0,3}}
    (?: (?:here(?:'s|\ is)|below\ is|i(?:'ve|\ have)\ (?:re)?(?:written|drafted|revised|corrected))
        \ [^:.\n]{{0,60}}?\b(?:{_WORK}|for\ (?:the|your)\ patient)\b[^:.\n]{{0,120}}
        (?::|\.(?=\n))
      | the\ {_WORK}\ is: | here\ (?:you\ go|it\ is)[:.!]
      | (?:(?:revised|corrected|rewritten|final|draft|patient(?:-friendly)?)\ ){{0,2}}
        (?:letter|message|version|draft|translation)(?:\ (?:to|for)\ (?:the\ )?patient)?(?::|(?=\n))
    )\s* | {_ASSENT}[.!]\ *\n\s*""",
    re.IGNORECASE | re.VERBOSE,
)
# What a model says to whoever prompted it, after its work. A patient is not asked for changes.
_AFTERWORD = re.compile(
    rf"""[(*_]?(?:note:\ )?
    (?: (?:i\ )?hope\ th(?:is|at)\ helps[.!]$ | reading\ (?:level|grade): | word\ count:
      | (?:please\ )?let\ me\ know\ if\ you(?:'d|\ would)?\ (?:like|want|need)[ ]
        (?:(?:any|further|more)\ ){{0,2}}
        (?:(?:changes|edits|revisions|adjustments)[.!]|me\ to\ {_REDO})
      | (?:would\ you\ like|do\ you\ want)\ me\ to\ {_REDO}
      | feel\ free\ to\ (?:adjust|edit|modify|customi[sz]e)\ (?:this|the)\ {_WORK}
      | th(?:is|e)\ (?:\w+\ )?{_WORK}[ ]
        (?:is\ written|is\ in\ plain|uses|avoids|aims|keeps|maintains)\b
      | i(?:'ve|\ have)?\ (?:kept|used|simplified|avoided|written)\b.{{0,60}}
        \b(?:language|jargon|reading\ level|grade)\b )""",
    re.IGNORECASE | re.VERBOSE,
)
_RULE = re.compile(r"^ *(?:```\w*|[-*_=]{3,}|\"{3}) *$", re.MULTILINE)
_EMPHASIS = re.compile(r"\*\*|^#{1,6} +", re.MULTILINE)
_LIST_NUMBER = re.compile(r"^ *\d+[.)]", re.MULTILINE)
_REFRAIN = 100
"""In characters."""
_WILL_NOT_WRITE = re.compile(
    r"\bi(?:'m| am)? (?:can't|can ?not|won't|will not|(?:unable|not able) to) "
    r"(?:write|draft|create|generate|produce|translate|rewrite|compose)\b"
)


class UnusableReplyError(ItemError):
    """The model answered, but not with a draft."""


def text_of(reply: Reply) -> str:
    """Plain text, without chatter. Raises `UnusableReplyError` if cut off, filtered or empty."""
    if loops(reply):
        raise UnusableReplyError(
            "The model repeated itself until it was cut off. Choose another model."
        )
    if reply.finish == "length":
        raise UnusableReplyError(
            "The model's reply was cut off. Raise --max-tokens, or choose another model."
        )
    if reply.finish == "refusal":
        raise UnusableReplyError(REFUSED)
    text = _without_chatter(_EMPHASIS.sub("", _RULE.sub("", visible(reply.text))).strip())
    if not any(map(str.isalnum, text)):
        raise UnusableReplyError("The model's reply was empty. Choose another model.")
    return text


def loops(reply: Reply) -> bool:
    """Whether it was cut off amid words that it had written twice before."""
    text = _LIST_NUMBER.sub("", reply.text.rstrip("0123456789. \n"))
    return reply.finish == "length" and len(text) > _REFRAIN and text.count(text[-_REFRAIN:]) > 2


def says_no(text: str) -> bool:
    """So may a true letter: "I can't prescribe this." """
    lowered = _straight(text).lower()
    return refuses(lowered) or bool(_WILL_NOT_WRITE.search(lowered))


def _without_chatter(text: str) -> str:
    if preface := _PREFACE.match(_straight(text)):
        text = text[preface.end() :]
    paragraphs = re.split(r"\n{2,}", "\n".join(map(str.rstrip, text.split("\n"))))
    while paragraphs and _AFTERWORD.match(_straight(paragraphs[-1])):
        paragraphs.pop()
    text = "\n\n".join(paragraphs).strip()
    quoted = re.fullmatch(r'["“]([^"“”]*)["”]', text)
    return quoted[1].strip() if quoted else text


def _straight(text: str) -> str:
    return text.replace("’", "'")
