"""The E2E benchmark's split and slot matcher."""

from importlib import import_module
from pathlib import Path

import pytest

MR = "name[The Mill], priceRange[cheap], familyFriendly[no], near[Café Brazil]"


@pytest.fixture
def describing(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    return import_module("benchmarks.describing")


@pytest.mark.parametrize(
    ("text", "errors"),
    [
        ("The Mill, near Café Brazil, is cheap and not kid-friendly.", []),
        ("Adults only, the Mill costs under £20. It is by Cafe Brazil.", []),
        ("The Mill, near Café Brazil, is cheap and kid-friendly.", ["wrong familyFriendly"]),
        ("The Mill is cheap and not for children.", ["missing near"]),
        ("The Mill is a cheap pub for adults near Café Brazil.", ["added eatType"]),
        ("The Mill, near Café Brazil, is cheap, for adults and high priced.", ["added priceRange"]),
        ("Café Brazil, near The Mill, is cheap and for adults.", ["missing name", "added near"]),
    ],
    ids=range(7),
)
def test_the_matcher(describing, text, errors):
    matcher = describing.matcher_for([{"mr": MR}])
    assert matcher.errors(describing.facts_of(MR), text) == errors


def test_no_input_is_in_two_splits(describing, public_data):
    labelled, unlabelled, test = describing.split(describing.references(public_data), 1)
    facts_of = describing.facts_of
    taught = {frozenset(facts_of(row[form])) for row in labelled for form in ("mr", "orig_mr")}
    assert len(labelled) == 250
    assert not set(map(frozenset, test)) & (taught | set(map(frozenset, unlabelled)))
