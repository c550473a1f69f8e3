"""A sentence's content words, as stems."""

import re
from functools import lru_cache

_WORD = re.compile(r"[^\W\d_][^\W_]*(?:'[a-z]+)?")
_ENDING = re.compile(
    r"(?<=smok|rink)ers?$|"
    r"(?<=\w{3})(?:ations?|[ae]n(?:cy|t)|ements?|ments?|ingly|ily|ing|ied|ies|ed|ly|es|ys|(?<![sui])s|y|e)$"
)
_DOUBLED = re.compile(r"([b-df-hj-np-tv-z])\1$")
_BRITISH = {"ae": "e", "oe": "e", "our": "or"}
# Words that a letter needs for its grammar and manners, and that state no clinical fact.
_EMPTY = """
a about again aim all also am an and any apply appointment are as at back be because been being
both but by called came can check checked checking child clinic come comes could course did do
doctor does doing dose each find finds for forward found from get gets getting give given go going
got had has have having he help helps her here hers him his how i i'd i'll i'm i've important in
into is it it's its just kind know known let let's level levels like look make may me mean meaning
means medication medications medicine medicines might must my need needs note noted notes now of
office on onto or our out over own part patient per please prescribed present presents put reading
remember report reported reports result results said same says see seeing seen shall she should
show showed shown shows side sign signs so some stage state states such sure take taken takes
taking test tests than that that's the their them then there there's these they this those through
time times to today too took try type up us use used uses using very visit want was we we'd we'll
we're we've were what when where which while who will with would you you'd you'll you're you've
your yours yourself
"""
_COURTEOUS = """
concern dear faithfully hello hesitate hi hope letter lovely message nice pleasure question regards
sincerely summary thank thanks truly wishes writing
"""
# These go with courtesies, but alone they may state something: "You need further tests".
_AROUND_THEM = """
anything ask below best call care coming contact details else feel find follow following free
further good if information instructions meet meeting next other plan reach step team touch update
warm well
"""
_HEADING = """
a about allergies and assessment chief complaint current details diagnosis exam examination family
findings follow for history illness impression information instructions management medical
medications medicines next objective of past physical plan present presenting problems results
review signs social steps subject subjective summary surgical systems test the today treatment up
visit vital vitals your
"""


@lru_cache(maxsize=65_536)
def stem(word: str) -> str:
    for british, american in _BRITISH.items():
        word = word[:1] + word[1:].replace(british, american) if len(word) > 5 else word
    return _DOUBLED.sub(r"\1", _ENDING.sub("", word.removesuffix("'s")))


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("’", "'"))


_EMPTY_WORDS = frozenset(_EMPTY.split())
_COURTEOUS_STEMS = frozenset(map(stem, _COURTEOUS.split()))
POLITE_STEMS = _COURTEOUS_STEMS | frozenset(map(stem, _AROUND_THEM.split()))
_HEADING_WORDS = frozenset(_HEADING.split())
_OF_TREATMENT = re.compile(r"\b(?:take(?! (?:good )?care| the time)|use|apply|give|dose)\b", re.I)
_STOCK_PHRASE = re.compile(
    r"\W*(?:best|warmly|take (?:good )?care|feel free|let us know|here (?:is|are))\b", re.I
)


def content(text: str) -> set[str]:
    return {stem(word) for word in words(text) if word not in _EMPTY_WORDS}


def is_courtesy(text: str) -> bool:
    """It is good manners or a stock heading, and has no other content."""
    if _VERDICT_ON_HEALTH.search(text) or not (written := words(text)):
        return False
    if _HEADING_WORDS.issuperset(written) and not text.endswith("."):
        return True
    if _OF_TREATMENT.search(text):
        return False
    stems = content(text)
    return stems <= POLITE_STEMS and bool(stems & _COURTEOUS_STEMS or _STOCK_PHRASE.match(text))


_VERDICT_ON_HEALTH = re.compile(
    r"\d|\b(?:is|are|was|were|looks?|doing)(?: \w+)? (?:good|well|nice|lovely|free|warm)\b(?! to)",
    re.I,
)
