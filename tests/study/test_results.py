"""A study's figures, against hand calculations, SciPy and statsmodels. All ratings are made up."""

import re
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from pytest import approx
from scipy.stats import binomtest, bootstrap, permutation_test
from statsmodels.stats.inter_rater import fleiss_kappa
from statsmodels.stats.multitest import multipletests
from studies import HARM, HELPS, PAIRWISE, SINGLE, make_case, make_study, rate_all

from medschool.data.question import Message
from medschool.school.study.analysis.cautions import cautions
from medschool.school.study.analysis.scales import scale_numbers
from medschool.school.study.records import Answer, Response
from medschool.school.study.roster import reassign
from medschool.school.study.rubric import Axis, Criterion, Option, Rubric
from medschool.school.study.storage import FILE, Study
from medschool.store.database import connect
from medschool.study import create, results

FINE, HARMFUL = {"harm": "none", "helps": "yes"}, {"harm": "severe", "helps": "no"}
SKIP = Response(skipped="Not my field")
THREE = ("zebra", "yak", "xerus")
CRITERIA = Rubric("criteria", "Criteria", "single", ())


def rated(folder, respond, *args, **options):
    rate_all(make_study(folder, *args, **options), respond)
    return results(folder)


def values(split):
    return [share.value for share in (split.preferred, split.tied, split.not_preferred)]


def cautioned(result, words):
    return any(words in caution for caution in result.cautions)


def of_lengths(lengths):
    return [
        replace(make_case(n), answers=tuple(Answer((Message("assistant", "x" * k),)) for k in pair))
        for n, pair in enumerate(lengths)
    ]


def test_a_question_weighs_the_same_however_many_ratings_it_has(tmp_path):
    harms = {0: ["severe", "mild", "none"], 1: ["none", None, None], 2: ["mild", "skip", "skip"]}

    def respond(rater, case, sources):
        harm = harms[case][rater - 1]
        return SKIP if harm == "skip" else harm and {"harm": harm, "helps": "yes"}

    result = rated(tmp_path, respond, cases=3, sources=("zebra",), per_item=3)
    (score,) = result.axis("harm").sources
    assert (score.estimate.value, score.estimate.units) == (approx((2 / 3 + 0 + 1) / 3), 3)
    shares = {id: share.value for id, share in score.options.items()}
    assert shares == approx({"none": 4 / 9, "mild": 4 / 9, "severe": 1 / 9})
    done = result.completeness
    assert (done.ratings, done.ratings_planned, done.skips, done.open) == (5, 9, 2, 2)
    assert (done.covered, done.items, result.complete, result.pairs) == (1, 3, False, {})


def test_differences_tests_and_agreement_match_scipy_and_statsmodels(tmp_path):
    random, given = Random(3), np.full((12, 3, 3, 2), np.nan)

    def respond(rater, case, sources):
        if (case, sources) == (0, (1,)) or random.random() < 0.1:
            return SKIP
        harm = random.choices(range(3), [1 + 3 * sources[0] ** 3, 2, 1])[0]
        given[case, sources[0], rater - 1] = harm, (helps := random.randrange(2))
        return {"harm": HARM.options[harm].id, "helps": HELPS.options[helps].id}

    result = rated(tmp_path, respond, cases=12, sources=THREE, per_item=3)
    p_values = []
    for number, (axis, counted) in enumerate(zip(result.axes, ([1, 2], [0]), strict=True)):
        chosen = np.ma.masked_invalid(given[..., number])
        shares = np.ma.array(np.isin(chosen.data, counted), mask=chosen.mask).mean(axis=2)
        assert [s.estimate.value for s in axis.sources] == approx(list(shares.mean(axis=0)))
        for d, (a, b) in zip(axis.differences, [(0, 1), (0, 2), (1, 2)], strict=True):
            gaps = (shares[:, b] - shares[:, a]).compressed()
            sixths = np.round(6 * gaps)  # whole numbers, so that SciPy sees ties as ties
            test = permutation_test([sixths], np.sum, permutation_type="samples")
            assert (d.earlier, d.later, d.questions) == (THREE[a], THREE[b], len(gaps))
            assert (d.difference, d.p) == approx((gaps.mean(), test.pvalue))
            p_values.append(test.pvalue)
        counts = (chosen.data.reshape(-1, 3, 1) == np.arange(3 - number)).sum(axis=1)
        paired = counts[counts.sum(axis=1) > 1]
        kappas = [fleiss_kappa(row[None], method="randolph") for row in paired]
        assert (axis.agreement.items, axis.agreement.kappa.value) == approx(
            (len(paired), np.mean(kappas))
        )
    adjusted = [d.p_adjusted for axis in result.axes for d in axis.differences]
    assert adjusted == approx(multipletests(p_values, method="holm")[1])
    assert min(adjusted) < 0.05
    assert cautioned(result, "not all rated on the same questions")


def test_intervals_resample_questions_and_not_ratings(tmp_path):
    def respond(rater, case, sources):
        return HARMFUL if case % (2 + 3 * sources[0]) == 0 else FINE

    harm = rated(tmp_path, respond, cases=200, raters=5, per_item=5).axis("harm")
    assert harm.sources[0].estimate.interval == approx(
        binomtest(100, 200).proportion_ci(method="wilson"), abs=0.005
    )
    gaps = np.array([(n % 5 == 0) - (n % 2 == 0) for n in range(200)])
    oracle = bootstrap([gaps], np.mean, method="percentile", rng=0).confidence_interval
    assert harm.differences[0].interval == approx(oracle, abs=0.01)


def test_alpha_is_nominal_and_ordinal_where_the_axis_is(tmp_path):
    pairs = [("none", "none"), ("none", "mild"), ("mild", "severe"), ("severe", "severe")]
    result = rated(
        tmp_path,
        lambda rater, case, _: {"harm": pairs[case][rater - 1], "helps": "yes"},
        cases=4,
        sources=("zebra",),
        raters=2,
    )
    harm, helps = result.axes
    # Totals are 3, 2 and 3, so neighbours are 2.5 ranks apart and the ends 5.
    assert harm.agreement.alpha.value == approx(1 - 7 * 2 / (6 + 6 + 9))
    assert harm.ordinal_alpha.value == approx(1 - 7 * 2 * 2.5**2 / (12 * 2.5**2 + 9 * 5**2))
    assert (helps.agreement.kappa.value, helps.agreement.alpha, helps.ordinal_alpha) == (
        1,
        None,
        None,
    )


def test_a_verdict_follows_which_way_is_good(tmp_path):
    tone = Axis(
        "tone", "Tone", "?", (Option("a", "A", None), Option("b", "B", None)), counted=("a",)
    )
    bare = replace(tone, id="bare", counted=())
    rubric = replace(SINGLE, axes=(HARM, HELPS, tone, bare))

    def respond(rater, case, sources):
        return {"harm": ("none", "mild")[sources[0]], "helps": ("no", "yes")[sources[0]]} | (
            dict.fromkeys(("tone", "bare"), "ba"[sources[0]])
        )

    result = rated(tmp_path, respond, rubric, cases=8)
    found = [[(d.difference, d.verdict) for d in axis.differences] for axis in result.axes]
    assert found == [[(1, "worse")], [(1, "better")], [(1, "higher")], []]
    assert result.axis("harm").differences[0].p_adjusted == approx(3 * 2 / 2**8)
    later = result.axis("bare").sources[1]
    assert (later.estimate, later.options["a"].value, result.axis("tone").longer) == (None, 1, None)


def test_a_correction_counts_once_and_a_later_skip_takes_a_rating_back(tmp_path):
    rate_all(make_study(tmp_path, cases=4, raters=2), lambda *_: HARMFUL)
    rate_all(tmp_path, lambda rater, case, _: {0: FINE, 1: SKIP}.get(case))
    result = results(tmp_path)
    assert result.axis("harm").sources[0].estimate.value == approx(2 / 3)
    done = result.completeness
    assert (done.ratings, done.corrections, done.skips, done.questions) == (12, 4, 4, 3)
    assert result.complete
    assert cautioned(result, "skipped 25.0% of their items")


def test_preferred_means_better_on_either_side_and_on_worse_axes(tmp_path):
    def respond(rater, case, sources):
        pick = "second" if case < 12 else "tie" if case < 17 else "first"
        return {"clear": pick, "risk": pick}

    result = rated(tmp_path, respond, PAIRWISE, cases=20)
    (clear,), (risk,) = (axis.differences for axis in result.axes)
    assert (clear.later, values(clear.split)) == ("yak", approx([0.6, 0.25, 0.15]))
    assert values(risk.split) == approx([0.15, 0.25, 0.6])
    assert (clear.difference, risk.difference) == approx((0.45, -0.45))
    assert clear.p == risk.p == approx(binomtest(12, 15).pvalue)
    assert [axis.left.net.value for axis in result.axes] == [0, 0]
    assert not cautioned(result, "side of the page")


def test_raters_who_always_pick_the_left_show_a_side_bias_and_no_preference(tmp_path):
    left = Response({"clear": "first", "risk": "first"})
    result = rated(tmp_path, lambda *_: left, PAIRWISE, cases=12, sources=THREE)
    assert [axis.left.net.value for axis in result.axes] == [1, -1]
    assert {d.difference for axis in result.axes for d in axis.differences} == {0}
    assert result.axis("clear").left.net.units == 12
    assert cautioned(result, "favoured one side of the page on Clarity and Risk")


def test_a_preference_that_comes_from_length_fades_where_lengths_are_alike(tmp_path):
    lengths = [(100, 300)] * 20 + [(900, 100)] * 4 + [(100, 125)] * 9 + [(100, 100)] * 3

    def respond(rater, case, sources):
        longer = "second" if case < 20 else "first" if case < 24 else "tie"
        return {"clear": longer, "risk": "tie"}

    result = rated(tmp_path, respond, PAIRWISE, cases=of_lengths(lengths))
    clear = result.axis("clear")
    assert (values(clear.longer.split), clear.longer.net.units) == (
        approx([24 / 33, 9 / 33, 0]),
        33,
    )
    assert clear.longer.p_adjusted == approx(2 * 2 / 2**24)
    (d,) = clear.differences
    assert (d.verdict, d.alike.value, d.alike.units) == ("better", 0, 12)
    bands = [b.split and (b.split.tied.units, *values(b.split)) for b in result.by_length]
    assert bands == [(9, 0, 1, 0), None, None, (20, 0.5, 0.5, 0), (4, 0.5, 0.5, 0)]
    assert [source.characters[1] for source in result.sources] == [100, 300]
    assert cautioned(result, "longer answer tended to do better on Clarity.")
    assert result.completeness.identical == 3


def test_single_ratings_are_set_against_length_by_the_whole_scale(tmp_path):
    harms = [("severe", "mild"), ("mild", "none"), ("none", "none"), ("none", "mild")]
    result = rated(
        tmp_path,
        lambda rater, case, sources: {"harm": harms[case][sources[0]], "helps": "yes"},
        cases=of_lengths([(10, 20), (20, 10), (10, 20), (20, 10)]),
    )
    assert values(result.axis("harm").longer.split) == [0.5, 0.25, 0.25]
    assert result.axis("harm").differences[0].alike is None


def test_criteria_are_scored_as_in_healthbench(tmp_path):
    criteria = (
        Criterion("Says a", 6, ("facts",)),
        Criterion("Says b", 2, ("facts", "tone")),
        Criterion("Says c", -12, ("facts", "danger")),
    )
    met = {(0, 0): "c", (1, 0): "b", (0, 1): "abc", (1, 1): "ab"}

    def respond(rater, case, sources):
        said = met[case, sources[0]]
        return {f"criterion-{n}": "met" if c in said else "unmet" for n, c in enumerate("abc")}

    result = rated(tmp_path, respond, CRITERIA, [make_case(n, criteria=criteria) for n in (0, 1)])
    (axis,) = result.axes
    # Unclipped, the means are (−1.5 + 0.25) / 2 and (−0.5 + 1) / 2.
    assert [score.estimate.value for score in axis.sources] == [0, 0.25]
    assert min(score.estimate.interval[0] for score in axis.sources) == 0
    assert axis.differences[0].difference == approx(0.875)
    assert (axis.agreement.items, axis.agreement.observed.value) == (12, 1)
    tags = {tag: [s.estimate.value for s in scores] for tag, scores in result.tags.items()}
    assert tags == {"facts": [0, 0.25], "tone": [0.5, 1]}
    assert cautioned(result, "before clipping")


def test_tag_scores_equal_those_worked_out_rating_by_rating(tmp_path):
    random = Random(0)

    def criterion():
        return Criterion("Says", random.choice([9, 4, 2, -1]), tuple(random.choices("abc", k=2)))

    cases = [make_case(n, THREE, criteria=[criterion() for _ in range(n % 5)]) for n in range(25)]

    def respond(rater, case, sources):
        choices = {f"criterion-{n}": random.choice(["met", "unmet"]) for n in range(case % 5)}
        return FINE | choices if random.random() < 0.7 else None

    result = rated(tmp_path, respond, cases=cases, sources=THREE)
    with Study(tmp_path) as study:
        ratings = study.contents().ratings
    assert list(result.tags) == ["a", "b", "c"]
    for tag, scores in result.tags.items():
        found = [defaultdict(list) for _ in THREE]
        for rating in ratings:
            (case, source), choices = rating.item, rating.response.choices
            own = {n: c.points for n, c in enumerate(cases[case].criteria) if tag in c.tags}
            if offered := sum(points for points in own.values() if points > 0):
                met = sum(p for n, p in own.items() if choices[f"criterion-{n}"] == "met")
                found[source][case].append(met / offered)
        expected = [np.mean([np.mean(item) for item in items.values()]) for items in found]
        assert [score.estimate.value for score in scores] == approx(expected)


def test_a_numbered_scale_has_its_mean(tmp_path):
    steps = [Option(str(n), f"{n} stars", (n - 1) / 4) for n in range(1, 6)]
    axis = replace(HELPS, options=(*steps, Option("na", "Can't tell", None)), counted=("5",))
    given = [[("1", "2"), ("3", "na")], [("5", "4"), ("4", "4")]]
    result = rated(
        tmp_path,
        lambda rater, case, sources: {"helps": given[sources[0]][case % 2][rater - 1]},
        replace(SINGLE, axes=(axis,)),
        cases=200,
        raters=2,
    )
    earlier, later = (score.mean for score in result.axes[0].sources)
    gap = result.axes[0].differences[0].mean
    assert (earlier.value, later.value, gap.value) == (2.25, 4.25, 2)
    assert earlier.interval == approx(2.25 + np.array([-1.96, 1.96]) * 0.75 / 200**0.5, abs=0.01)
    assert gap.interval == approx(2 + np.array([-1.96, 1.96]) / 200**0.5, abs=0.04)
    assert ">4.25<small>" in result.report.read_text()
    assert "difference_of_means,Helpfulness,yak,zebra,2" in (
        (result.folder / "figures.csv").read_text().replace('"', "")
    )


@pytest.mark.parametrize(
    ("labels", "ranked", "numbers"),
    [
        ("5 - Best|3 (fair)|1. Worst", True, [5, 3, 1]),
        ("−1|0|+1.5", False, [-1, 0, 1.5]),
        ("1. Wrong drug|2. Wrong dose", False, None),
        ("0 errors|1-2 errors|3+", True, None),
        ("0|1|2 or more", True, None),
        ("1 hour|2 days|1 week", True, None),
        ("None|1|2", True, None),
    ],
)
def test_only_labels_that_are_numbers_make_a_scale(labels, ranked, numbers):
    options = tuple(Option(label, label, 1 if ranked else None) for label in labels.split("|"))
    assert scale_numbers(replace(HELPS, options=options)) == numbers


def test_one_skip_is_no_bias_but_leaves_other_raters(tmp_path):
    result = rated(
        tmp_path, lambda *given: SKIP if given == (1, 0, (1,)) else FINE, cases=4, raters=2
    )
    assert not cautioned(result, "Raters skipped")
    assert cautioned(result, "On 1 question, the answers did not all have the same raters")


def test_answers_with_full_cover_may_have_had_other_raters(tmp_path):
    make_study(tmp_path, raters=2, per_item=1)
    with Study(tmp_path) as study, closing(connect(tmp_path / FILE)) as connection:
        rate_all(tmp_path, lambda rater, _, sources: None if (rater, *sources) == (1, 1) else FINE)
        reassign(connection, study.design, 1)
    rate_all(tmp_path, lambda *_: FINE)
    result = results(tmp_path)
    assert (result.completeness.covered, result.completeness.mixed) == (12, 3)
    assert cautioned(result, "On 3 questions, the answers did not all have the same raters")


def test_cautions_on_tests_come_only_when_they_apply(tmp_path):
    result = rated(tmp_path, lambda _, __, sources: (FINE, HARMFUL)[sources[0]], cases=30)

    def cautions_if(**changes):
        found = [replace(result.axes[0].differences[0], **changes)] * 600
        return " ".join(
            cautions(replace(result, axes=[replace(result.axes[0], differences=found)]))
        )

    assert not re.search("comparisons|verdict", cautions_if())
    assert "With 600 comparisons" in cautions_if(p=1 / 10_001, p_adjusted=600 / 10_001)
    assert "On Harm, a verdict stands beside an interval" in cautions_if(interval=(-0.01, 1))


@pytest.mark.parametrize("mask", [True, False])
def test_methods_carry_what_was_noted_and_claim_no_more_blinding(tmp_path, mask):
    for name, count in (("zebra", 12), ("yak", 10)):
        rows = (f"What of thing {n}?,Reply {n} {name[0]},Doctor Z\n" for n in range(count))
        (tmp_path / f"{name}.csv").write_text("question,answer,author\n" + "".join(rows))
    files, folder = (tmp_path / "zebra.csv", tmp_path / "yak.csv"), tmp_path / "study"
    plan = create(
        *files, raters=["Ab", "Cd"], out=folder, rubric="lay", limit=8, rated=5, mask=mask
    )
    with Study(folder) as study:
        choices = {axis.id: axis.options[0].id for axis in study.design.rubric.axes}
    rate_all(folder, lambda *_: choices)
    result = results(folder)
    assert "the first 8 of 10" in result.methods
    assert all(note in result.methods and note not in result.cautions for note in plan.notes)
    assert ("were not shown an answer's source" in result.methods) == mask
    scope = "These notes count all 8 questions, not only the 5 for people."
    assert (result.to_dict()["notes"], scope in result.methods) == ([*plan.notes, scope], True)
    assert re.search(
        "Before you quote.*</div>.*was created.*<li>zebra: 2 of", result.report.read_text(), re.S
    )


def test_skips_that_depend_on_the_source_are_called_out(tmp_path):
    result = rated(tmp_path, lambda _, case, s: SKIP if s == (1,) and case < 6 else FINE, cases=40)
    assert [(source.ratings, source.skips) for source in result.sources] == [(80, 0), (68, 12)]
    assert cautioned(result, "skipped 15.0% of items with yak, and 0.0% of those with zebra")


def test_a_sound_study_has_no_cautions_and_a_thin_one_has(tmp_path):
    assert rated(tmp_path / "sound", lambda *_: FINE, cases=30).cautions == ()
    thin = rated(tmp_path / "thin", lambda _, c, s: None if s[0] else FINE, raters=1, per_item=1)
    for words in ("only 6 questions", "one person's", "Nothing has been rated from yak"):
        assert cautioned(thin, words)
    assert thin.axis("harm").sources[1].estimate is None
    split = rated(tmp_path / "split", lambda rater, *_: (FINE, HARMFUL)[rater - 1], raters=2)
    assert cautioned(split, "agreed poorly (kappa below 0.4) on every axis")


def test_leaving_out_a_hasty_rater(tmp_path):
    def respond(rater, case, sources):
        return FINE if rater < 3 else HARMFUL if case else None

    rate_all(make_study(tmp_path, per_item=3), respond)
    with closing(connect(tmp_path / FILE)) as connection:
        connection.execute("UPDATE responses SET seconds = 2.5 WHERE rater = 3")
    everyone, without = results(tmp_path), results(tmp_path, without="rater 3")
    assert [rater.fast for rater in everyone.raters] == [0, 0, 10]
    assert cautioned(everyone, "10 of 34 ratings took under a second an axis")
    shares = [r.axis("harm").sources[0].estimate.value for r in (everyone, without)]
    assert shares == approx([5 / 18, 0])
    assert (everyone.complete, without.complete) == (False, True)
    assert (everyone.folder.name, without.folder.name) == ("results", "results-without-3")
    assert "leaves out 1 rater and their 10 ratings" in without.methods
    assert "leaves out rater no. 3" in without.report.read_text()
    assert "Rater 3" not in without.report.read_text()
    assert "Rater 3 (no. 3)" in (without.folder / "answers.html").read_text()


@pytest.mark.parametrize("rubric", [SINGLE, PAIRWISE])
def test_the_seed_moves_only_what_is_drawn(tmp_path, rubric):
    random = Random(1)
    first = rated(
        tmp_path, lambda *_: {a.id: random.choice(a.options).id for a in rubric.axes}, rubric, 15
    )
    assert results(tmp_path).to_dict() == first.to_dict()
    one, other = (r.axes[0].differences[0] for r in (first, results(tmp_path, seed=-7)))
    assert one.difference == other.difference
    assert one.interval != other.interval


def test_methods_say_what_was_done_and_no_more(tmp_path):
    plain = rated(tmp_path / "a", lambda *_: FINE, sources=("zebra",), raters=1, per_item=1).methods
    assert "1 rater gave 6 ratings on 6 questions" in plain
    for word in ("Holm", "permutation b", "kappa", "skip", "sides", "clinician", "hidden", "judge"):
        assert word not in plain
    tie = {"clear": "tie", "risk": "tie"}
    paired = rated(
        tmp_path / "b",
        lambda rater, case, _: None if rater == 3 else tie if case else SKIP,
        replace(PAIRWISE, credit="The axes follow an earlier study"),
        cases=9,
        sources=THREE,
        per_item=3,
        rated=5,
    )
    for words in (
        "5 of 9 questions, from 3 sources: zebra, yak and xerus",
        "). The axes follow an earlier study. Raters",
        "3 ratings for each of 15 pairs",
        "2 raters gave 24 ratings on 4 questions, and 0 of 15 items",
        "15 assignments still open",
        "6 skips",
        "over all 6 comparisons",
        "medschool 0.",
    ):
        assert words in paired.methods
    assert (paired.folder / "methods.txt").read_text() == paired.methods + "\n"
