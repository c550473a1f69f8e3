from collections import Counter, defaultdict
from itertools import combinations, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare
from studies import PAIRWISE, SINGLE, make_case

from medschool import InputError
from medschool.school.study.assignment import assign
from medschool.school.study.records import Design
from medschool.store.people import Person


def assigned(cases, raters, per_item, sources=2, paired=False, seed=0, authors=None):
    slots = tuple(combinations(range(sources), 2 if paired else 1))
    design = Design("id", "", PAIRWISE if paired else SINGLE, (), slots, per_item, seed, "")
    people = [Person(n, f"Rater {n}", "rater", 1, False) for n in range(raters)]
    authors = authors or (lambda _: ())
    return assign(design, {n: make_case(n, authors=authors(n)) for n in range(cases)}, people)


@settings(max_examples=60)
@given(st.integers(1, 40), st.integers(1, 9), st.integers(2, 4), st.booleans(), st.data())
def test_loads_sources_and_sides_are_balanced(cases, raters, sources, paired, data):
    per_item, seed = data.draw(st.integers(1, raters)), data.draw(st.integers(0, 99))
    work = assigned(cases, raters, per_item, sources, paired, seed)
    slots = len(list(combinations(range(sources), 2 if paired else 1)))

    teams = defaultdict(list)
    for rater, item, _ in work:
        teams[item].append(rater)
    assert len(teams) == cases * slots
    assert all(len(team) == len(set(team)) == per_item for team in teams.values())
    seen = Counter((rater, item.slot) for rater, item, _ in work)
    loads = [seen[rater, 0] for rater in range(raters)]
    assert max(loads) - min(loads) <= 1
    assert all(seen[rater, slot] == loads[rater] for rater, slot in seen)

    by_item, by_rater = Counter(), Counter()
    for rater, item, swapped in work:
        by_item[item] += 1 if swapped else -1
        by_rater[rater, item.slot] += 1 if swapped else -1
    if paired:
        assert max(map(abs, by_item.values())) <= 1
        assert max(map(abs, by_rater.values())) <= 3
    else:
        assert not any(swapped for *_, swapped in work)


def test_nobody_gets_a_question_that_they_answered_and_loads_stay_even():
    work = assigned(60, 5, 3, authors=lambda n: [f"rater  {n % 3}."])
    assert all(rater != item.case % 3 for rater, item, _ in work)
    assert set(Counter(rater for rater, *_ in work).values()) == {72}


def test_impossible_plans_name_the_fix():
    with pytest.raises(InputError, match="only 2 raters"):
        assigned(5, 2, 3)
    with pytest.raises(InputError, match=r"1 of the questions can't get 3 .* --per-item 2"):
        assigned(5, 3, 3, authors=lambda n: ["Rater 1"] * (n == 4))


def test_the_seed_decides_everything():
    assert assigned(20, 4, 2, paired=True) == assigned(20, 4, 2, paired=True)
    assert assigned(20, 4, 2, paired=True) != assigned(20, 4, 2, paired=True, seed=1)


def test_a_place_in_the_queue_tells_nothing_of_source_or_side():
    slots, sides = Counter(), Counter()
    for seed in range(300):
        slots.update(enumerate(a.item.slot for a in assigned(4, 1, 1, seed=seed)))
        sides.update(enumerate(a.swapped for a in assigned(8, 1, 1, paired=True, seed=seed)))
    for counts in (slots, sides):
        assert len(counts) == 16
        assert chisquare(list(counts.values()), ddof=7).pvalue > 0.001


def test_answers_to_one_question_are_not_neighbours():
    for seed in range(20):
        queue = assigned(12, 1, 1, sources=3, seed=seed)
        assert all(a.item.case != b.item.case for a, b in pairwise(queue))


def test_every_two_raters_share_some_items():
    """Fixed teams would leave agreement unmeasured between them."""
    teams = defaultdict(set)
    for rater, item, _ in assigned(120, 6, 2):
        teams[item].add(rater)
    assert len(set(map(frozenset, teams.values()))) == 15
