import pytest
from hypothesis import given
from hypothesis import strategies as st

from medschool.data.sentences import sentences

WRAPPED = "If the pain spreads to your arm or your jaw then you should not\nwait for it to pass."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Take 2.5 mg. Then rest!  Better?", ["Take 2.5 mg.", "Then rest!", "Better?"]),
        ("See Dr. Lee, e.g. at 9 a.m. today.", ["See Dr. Lee, e.g. at 9 a.m. today."]),
        ("It is E. coli. Take vitamin D. Rest.", ["It is E. coli.", "Take vitamin D.", "Rest."]),
        (
            "## Plan\n1. Rest\n2) Drink\n---\n- Call 911. Go",
            ["Plan", "Rest", "Drink", "Call 911.", "Go"],
        ),
        ("**1. Call now.** Don't drive.", ["**1. Call now.**", "Don't drive."]),
        ("| a | b |\n|---|---|\n| 1 | 2 |", ["| a | b |", "| 1 | 2 |"]),
        ('"Is it bad?" she asked. no. it is not', ['"Is it bad?" she asked.', "no.", "it is not"]),
        (f"{WRAPPED} Call.", [WRAPPED, "Call."]),
        ("休息。喝水。", ["休息。", "喝水。"]),
        (" \n", []),
    ],
)
def test_sentences(text, expected):
    assert sentences(text) == expected


@given(st.text("ab A1.!?*-\n\r)"))
def test_sentences_are_substrings_in_order(text):
    place = 0
    for sentence in sentences(text):
        assert sentence in text[place:]
        place = text.index(sentence, place) + len(sentence)
