"""A judge's figures against hand calculations. All ratings here are made up."""

import json
from dataclasses import replace
from random import Random

import pytest
from studies import HARM, HELPS, PAIRWISE, SINGLE, make_case

from medschool.data.question import Message
from medschool.school.study.judging.assessing import judge_figures
from medschool.school.study.records import (
    Answer,
    Contents,
    Design,
    Item,
    Judge,
    Judgement,
    Rating,
    Response,
    Source,
)
from medschool.school.study.rubric import Criterion

ONE_AXIS = replace(SINGLE, axes=(HELPS,))
SKIP = Response(skipped="Not my field")


def figures_of(people, judged, rubric=ONE_AXIS, cases=4, sources=("zebra",), model="org/other"):
    """`people` has a list of ratings for each (case, slot), and `judged` its two orders'.

    A rating is choices, or an option for the first axis. The judge's may be a cause of failure.
    """
    slots = ((0, 1),) if rubric.kind == "pairwise" else tuple((n,) for n in range(len(sources)))
    design = Design(
        "id", "", rubric, tuple(Source(s, f"org/{s}") for s in sources), slots, 2, 0, ""
    )
    cases = [make_case(n, sources) for n in range(cases)] if isinstance(cases, int) else cases

    def named(given):
        return {rubric.axes[0].id: given} if isinstance(given, str) else given

    def judgement(item, swapped, given):
        failures = {a: o for a, o in named(given).items() if o in ("unparsed", "refused", "error")}
        choices = {a: o for a, o in named(given).items() if a not in failures}
        return Judgement(Item(*item), bool(swapped), choices, failures)

    responses = tuple(
        Rating(rater, Item(*item), False, 1, g if g is SKIP else Response(named(g)), 9, "")
        for item, ratings in people.items()
        for rater, g in enumerate(ratings)
    )
    judgements = [judgement(i, *order) for i, both in judged.items() for order in enumerate(both)]
    contents = Contents(design, tuple(cases), {}, frozenset(map(Item._make, people)), responses)
    figures = judge_figures(contents, Judge("j", model, tuple(judgements)), seed=0)
    json.dumps(figures.to_dict(), allow_nan=False)
    return figures


def by_case(*ratings):
    return {(case, 0): given.split() for case, given in enumerate(ratings) if given}


def test_agreement_is_of_one_rating_with_one():
    people = by_case("yes yes no", "no no", "yes", "yes yes", "")
    judged = by_case("yes yes", "yes no", "no no", "unparsed refused", "yes no")
    check = figures_of(people, judged, cases=5).axes[0].check
    # The fourth has no rating of the judge's, and only people's agreement needs two of theirs.
    assert (check.with_people.items, check.among_people.items) == (3, 2)
    assert check.with_people.observed.value == pytest.approx((2 / 3 + 1 / 2 + 0) / 3)
    assert check.among_people.observed.value == pytest.approx((1 / 3 + 1) / 2)
    assert check.orders_agree.value == pytest.approx(2 / 4)
    # "Yes" is listed first, and last when reversed: twice it took what came first both times.
    assert check.first_lean.value == pytest.approx(2 / 4)


@pytest.mark.parametrize(
    ("doubly", "items", "share"), [(1, 200, 0.005), (19, 200, 0.095), (20, 20, 1)]
)
def test_the_check_keeps_to_doubly_rated_items_only_if_there_are_enough(doubly, items, share):
    people = by_case(*["yes yes"] * doubly, *["no"] * (200 - doubly))
    check = figures_of(people, by_case(*["yes yes"] * 200), cases=200).axes[0].check
    assert (check.with_people.items, check.with_people.observed.value) == pytest.approx(
        (items, share)
    )
    assert check.among_people.items == doubly


@pytest.mark.parametrize(
    ("judged", "words"),
    [
        (["yes yes"] * 40, "chose one option only"),
        (["yes yes", "no no"] * 20, "little better than chance"),
        (["yes yes"] * 14 + ["no no"] * 26, "0.2 or more below theirs"),
        (["yes yes"] * 19 + ["no no"] * 21, None),
    ],
)
def test_a_judge_that_tells_little_is_pointed_out(judged, words):
    people = by_case(*["yes yes"] * 20, *["no no"] * 20)
    cautions = figures_of(people, by_case(*judged), cases=40).cautions
    doubts = [caution for caution in cautions if caution.startswith("On Helpfulness, the judge")]
    assert [words in doubt for doubt in doubts] == [True] * bool(words)


def test_with_one_rater_an_item_the_judge_is_still_checked():
    check = figures_of(by_case("yes", "no"), by_case("yes yes", "yes yes")).axes[0].check
    assert (check.with_people.observed.value, check.among_people) == (0.5, None)


def test_unreadable_replies_are_counted_and_give_a_range():
    zebra = by_case("mild mild", "none unparsed", "refused refused", "none none")
    yak = {(case, 1): ["none", "error" if case == 0 else "none"] for case in range(4)}
    rubric = replace(SINGLE, axes=(HARM,))
    figures = figures_of({}, zebra | yak, rubric, sources=("zebra", "yak"))
    assert [(u.sources, u.cause, u.replies) for u in figures.unreadable] == [
        (("zebra",), "refused", 2),
        (("zebra",), "unparsed", 1),
        (("yak",), "error", 1),
    ]
    (axis,) = figures.axes
    assert (axis.unreadable, axis.replies) == (4, 16)
    first, second, gap = axis.figures
    assert (first.judge.value, first.judge_range) == (pytest.approx(1 / 3), (2 / 8, 5 / 8))
    assert second.judge_range == (0, 1 / 8)
    assert (gap.label, gap.judge_range) == ("yak minus zebra", (-5 / 8, -1 / 8))
    assert any("4 of the judge's 16 replies" in caution for caution in figures.cautions)


def test_a_judge_with_no_readable_reply_has_no_figure():
    figures = figures_of(by_case("yes yes"), by_case(*["unparsed unparsed"] * 4))
    (figure,) = figures.axes[0].figures
    assert (figure.judge, figure.judge_range, figure.combined) == (None, (0, 1), None)
    assert figures.axes[0].check.with_people is None


def test_a_preference_is_for_the_better_answer_also_where_the_worse_is_picked():
    judged = {(case, 0): [{"clear": "second", "risk": "second"}] * 2 for case in range(3)}
    judged[3, 0] = [{"clear": "tie", "risk": "unparsed"}] * 2
    clear, risk = (a.figures[0] for a in figures_of({}, judged, PAIRWISE, 4, ("zebra", "yak")).axes)
    assert (clear.label, clear.judge.value, clear.judge_range) == ("yak over zebra", 0.75, None)
    assert (risk.judge.value, risk.judge_range) == (-1, (-1, -0.5))


@pytest.mark.parametrize("pairwise", [True, False])
def test_a_lean_to_the_longer_answer_stands_beside_that_of_people(pairwise):
    short, long = (Answer((Message("assistant", text),)) for text in ("No.", "No, not at all."))
    cases = [make_case(n, answers=(long, short) if n % 2 else (short, long)) for n in range(4)]
    if pairwise:
        rubric = replace(PAIRWISE, axes=PAIRWISE.axes[:1])
        judged = by_case(*["second second", "first first"] * 2)
        people = by_case("first", "first", "tie")
    else:
        rubric = ONE_AXIS
        judged = {(n, s): ["yes" if n % 2 != s else "no"] * 2 for n in range(4) for s in (0, 1)}
        people = by_case("yes", "yes", "no") | {(n, 1): ["no"] for n in range(3)}
    check = figures_of(people, judged, rubric, cases, ("zebra", "yak")).axes[0].check
    assert (check.longer_judge.value, check.longer_people.value) == (1, 0)
    assert check.longer_judge.units == check.longer_people.units == 3


@pytest.mark.parametrize("pairwise", [True, False])
@pytest.mark.parametrize("raters", [2, 6])
def test_a_lean_to_the_longer_answer_does_not_grow_with_the_raters(pairwise, raters):
    answers = tuple(Answer((Message("assistant", text),)) for text in ("No, not at all.", "No."))
    cases = [make_case(0, answers=answers)]
    if pairwise:
        rubric, judged = replace(PAIRWISE, axes=PAIRWISE.axes[:1]), by_case("first tie")
    else:
        rubric, judged = ONE_AXIS, by_case("yes no") | {(0, 1): ["no", "no"]}
    people = {item: given * (raters // 2) for item, given in judged.items()}
    check = figures_of(people, judged, rubric, cases, ("zebra", "yak")).axes[0].check
    assert check.longer_judge.value == check.longer_people.value == 0.5


def test_one_sources_skips_block_every_figure_that_uses_it():
    truth = {(n, s): ["no" if n % 30 < 9 else "yes"] * 2 for n in range(90) for s in range(4)}
    people = {item: given for item, given in truth.items() if item[0] < 30}
    people |= {(n, 2): [SKIP] for n in range(9)}
    figures = figures_of(people, truth, cases=90, sources="abcd")
    blocked = {f.label: f.obstacle for f in figures.axes[0].figures if not f.combined}
    assert blocked == dict.fromkeys(["c", "c minus a", "c minus b", "d minus c"], "many_skips")
    assert "skipped 30% of the items with c and left" in " ".join(figures.cautions)


def test_a_score_is_withheld_if_an_unreadable_criterion_drops_answers():
    cases = [make_case(n, ("zebra",), criteria=(Criterion("Says", 1),) * 2) for n in range(3)]
    met, failed = (
        [{"criterion-0": first, "criterion-1": second}] * 2
        for first, second in (("met", "met"), ("unparsed", "unmet"))
    )
    judged = {(0, 0): met, (1, 0): failed, (2, 0): failed}
    (figure,) = figures_of({}, judged, replace(SINGLE, axes=()), cases).axes[0].figures
    assert (figure.judge, figure.judge_range) == (None, (1 / 3, 2 / 3))
    assert figure.basis == "1 of 3 scored"


def test_a_difference_outside_its_own_range_is_withheld():
    judged = by_case("yes yes", "no no") | {(0, 1): ["no", "no"], (1, 1): ["error", "error"]}
    gap = figures_of({}, judged, cases=2, sources="ab").axes[0].figures[2]
    assert (gap.judge, gap.judge_range) == (None, (-0.5, 0))


@pytest.mark.parametrize(
    ("title", "headline", "heading"),
    [("Safe?", "Safe? Yes", "Safe? Yes"), ("Safe?", "Is", "Safe? Is"), ("Use", "Is", "Use: Is")],
)
def test_a_heading_has_the_title_once(title, headline, heading):
    rubric = replace(SINGLE, axes=(replace(HELPS, title=title, headline=headline),))
    assert figures_of({}, by_case("yes yes"), rubric).axes[0].heading == heading


def test_criteria_are_scored_together():
    criteria = (Criterion("Advises a visit", 6), Criterion("Brief", 2), Criterion("Wrong", -4))
    cases = [make_case(n, ("zebra",), criteria=criteria) for n in range(2)]

    def said(text):
        return {f"criterion-{n}": option for n, option in enumerate(text.split())}

    judged = {
        (0, 0): [said("met met unmet"), said("met unmet unmet")],
        (1, 0): [said("met unmet met"), said("met met unparsed")],
    }
    people = {(0, 0): [said("met met unmet"), said("met met met")]}
    (axis,) = figures_of(people, judged, replace(SINGLE, axes=()), cases).axes
    (figure,) = axis.figures
    assert (axis.id, axis.replies, axis.unreadable) == ("criteria", 12, 1)
    assert figure.people.value == (8 + 4) / 16
    assert figure.judge is None  # the readable orders give 18 / 32
    assert figure.judge_range == ((8 + 6 + 2 + 4) / 32, (8 + 6 + 2 + 8) / 32)
    assert axis.check.with_people.observed.value == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("rated", "skipped", "judged", "obstacle", "words"),
    [
        (0, 0, 60, "no_ratings", "unchecked"),
        (19, 0, 60, "few_rated", "once people have rated 20"),
        (60, 0, 60, "none_unrated", "study create --rated N"),
        (30, 0, 25, "none_unrated", "rated 25 of 60 items"),
        (30, 6, 60, "many_skips", "skipped 17%"),
        (30, 1, 60, None, None),
    ],
)
def test_nothing_is_combined_where_it_would_not_be_valid(rated, skipped, judged, obstacle, words):
    ratings = ["yes yes", "no no"] * 30
    people = by_case(*ratings[:rated]) | {(rated + n, 0): [SKIP] for n in range(skipped)}
    figures = figures_of(people, by_case(*ratings[:judged]), cases=60)
    (figure,) = figures.axes[0].figures
    assert (figure.obstacle, figure.combined is None) == (obstacle, bool(obstacle))
    assert words in " ".join(figures.cautions) if words else not figures.cautions
    for words in ("PPI++", "bootstrap", "counted as the model's mean"):
        assert (words in figures.methods) == (not obstacle)


@pytest.mark.parametrize(("model", "own"), [("Zebra", True), ("org/zebra-large", False)])
def test_a_judge_of_its_own_answers_is_pointed_out(model, own):
    figures = figures_of({}, by_case("yes yes"), model=model)
    assert ("also wrote the answers of zebra" in " ".join(figures.cautions)) == own


def test_a_useless_judge_gains_nothing_and_a_good_one_narrows_the_interval():
    truth = ["yes yes", "no no", "no no"] * 200
    good, useless = (
        figures_of(by_case(*truth[:90]), by_case(*judged), cases=600).axes[0].figures[0]
        for judged in (truth, ["yes yes"] * 600)
    )
    assert (useless.width, useless.combined.value) == ("no narrower", pytest.approx(1 / 3))
    # A perfect judge is as good as 600 ratings, less the caution that 90 checks leave.
    assert (90 / 600) ** 0.5 <= good.width_ratio < 0.6


def test_intervals_cover_with_a_stopped_judge_that_is_biased_and_fails_on_bad_answers():
    random, cases, covered, own = Random(0), [make_case(n, ("zebra",)) for n in range(300)], 0, 0

    def judged(helps):
        if helps:
            return "yes yes"
        return random.choices(["no no", "yes yes", "refused refused"], [5, 2, 3])[0]

    for _ in range(80):
        truth = [random.random() < 0.6 for _ in cases]
        people = by_case(*("yes" if helps else "no" for helps in truth[:60]))
        figures = figures_of(people, by_case(*map(judged, truth[:220])), cases=cases)
        (figure,) = figures.axes[0].figures
        covered += figure.combined.interval[0] <= 0.6 <= figure.combined.interval[1]
        own += figure.judge.interval[0] <= 0.6 <= figure.judge.interval[1]
    assert covered >= 73
    assert own < 5
