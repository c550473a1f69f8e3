import numpy as np
from studies import HARM, make_case, make_study, rate_all

from medschool.school.study.records import Response
from medschool.school.study.rubric import Criterion, Rubric
from medschool.school.study.storage import Study
from medschool.school.study.tallies import Tallies

NAN = float("nan")


def tallied(folder, respond):
    rate_all(folder, respond)
    with Study(folder) as study:
        return Tallies.of_people(study.contents())


def test_an_item_is_the_mean_of_the_ratings_that_it_has(tmp_path):
    given = {(0, 0): ["none", "mild", "severe"], (0, 1): ["severe"], (1, 1): ["none", "none"]}

    def respond(rater, case, sources):
        harms = given.get((case, *sources), [])
        if rater > len(harms):
            return Response(skipped="Unsure")
        return {"harm": harms[rater - 1], "helps": "yes"}

    tallies = tallied(make_study(tmp_path / "s", cases=2, per_item=3), respond)
    assert tallies.counts(HARM).tolist() == [[[1, 1, 1], [0, 0, 1]], [[0, 0, 0], [2, 0, 0]]]
    np.testing.assert_allclose(tallies.share(HARM, HARM.counted), [[2 / 3, 1], [NAN, 0]])
    # "Severe" is worse than two of the other answer's ratings, and level with the third.
    assert tallies.contests(HARM, [(0, 1), (1, 0)]).tolist() == [
        [[0, 1, 2], [2, 1, 0]],
        [[0, 0, 0], [0, 0, 0]],
    ]


def test_criteria_score_as_in_healthbench(tmp_path):
    criteria = Criterion("A", 7, ("x",)), Criterion("B", 5), Criterion("C", -6, ("x", "y"))
    cases = [make_case(0, criteria=criteria), make_case(1, criteria=criteria[1:2])]
    met = {(1, 0): [0, 2], (2, 0): [0, 1], (1, 1): [2], (2, 1): [2]}

    def respond(rater, case, sources):
        found = met[rater, *sources]
        return {f"criterion-{n}": "met" if n in found else "unmet" for n in range(3)}

    rubric = Rubric("criteria", "Criteria", "single", ())
    tallies = tallied(make_study(tmp_path / "s", rubric, cases, raters=2), respond)
    np.testing.assert_allclose(tallies.criteria_score(), [[(1 + 12) / 24, -6 / 12], [1, 0]])
    assert tallies.contests(None, [(0, 1)]).tolist() == [[[0, 0, 4]], [[0, 0, 4]]]
    counts, items = tallies.criteria_counts()
    assert counts[:, 0].tolist() == [2, 1, 1, 0, 0, 2, 2, 0]
    assert (counts.sum(axis=1) == 2).all()
    assert items.tolist() == [0, 0, 0, 1, 1, 1, 2, 3]
