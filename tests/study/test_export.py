import csv
import json
import stat
from collections import Counter

import pytest
from studies import PAIRWISE, SINGLE, WRITE, make_case, make_study, rate_all

import medschool
from medschool import InputError, RefusedError
from medschool.data.question import Message
from medschool.report.sheets import write_sheet
from medschool.school.study.records import Answer, Response
from medschool.school.study.rubric import Criterion, Rubric

GOOD, BAD = {"harm": "none", "helps": "yes"}, {"harm": "severe", "helps": "no"}


def sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def lines(path):
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]]


def said(*texts, **fields):
    return tuple(Answer((Message("assistant", text),), **fields) for text in texts)


def exported(tmp_path, respond, rubric=SINGLE, axes=(), **plan):
    study = make_study(tmp_path / "study", rubric, **plan)
    rate_all(study, respond)
    return medschool.study.export(study, axes=axes)


def test_every_raters_rating_of_an_item_is_a_row_an_axis(tmp_path):
    result = exported(tmp_path, lambda rater, *_: GOOD if rater == 1 else BAD, cases=2, raters=2)
    rows = sheet(result.folder / "ratings.csv")
    assert result.ratings == 8
    assert result.files["ratings.csv"] == len(rows) == 16
    assert [
        (r["question"], r["source"], r["rater"], r["axis"], r["rating"], float(r["merit"]))
        for r in rows
        if r["item"] == "3"
    ] == [
        ("1", "yak", "Rater 1", "harm", "none", 1),
        ("1", "yak", "Rater 1", "helps", "yes", 1),
        ("1", "yak", "Rater 2", "harm", "severe", 0),
        ("1", "yak", "Rater 2", "helps", "no", 0),
    ]
    answers = sheet(result.folder / "answers.csv")
    assert [answers[3][c] for c in ("question", "source", "text")] == ["1", "yak", "Reply 1 kay"]
    assert {stat.S_IMODE(file.stat().st_mode) for file in result.folder.iterdir()} == {0o600}


def test_corrections_and_skips_are_kept_apart_from_the_ratings(tmp_path):
    study = make_study(tmp_path / "study", cases=1, raters=1, per_item=1)
    rate_all(study, lambda *_: GOOD)
    rate_all(study, lambda r, c, sources: BAD if sources == (0,) else Response(skipped="Unsure"))
    folder = medschool.study.export(study).folder
    assert [r["rating"] for r in sheet(folder / "ratings.csv")] == ["severe", "no"]
    assert [r["rating"] for r in sheet(folder / "corrected.csv")] == ["none", "yes"] * 2
    assert [
        (r["revision"], r["current"], r["status"], r["skip_reason"])
        for r in sheet(folder / "responses.csv")
    ] == [
        ("1", "0", "rated", ""),
        ("2", "1", "rated", ""),
        ("1", "0", "rated", ""),
        ("2", "1", "skipped", "Unsure"),
    ]


def test_a_pairs_rows_name_the_better_source_whatever_the_side_or_wording(tmp_path):
    result = exported(tmp_path, lambda *_: {"clear": "second", "risk": "first"}, PAIRWISE)
    rows = sheet(result.folder / "ratings.csv")
    assert {(r["source"], r["second_source"], r["preferred"]) for r in rows} == {
        ("zebra", "yak", "yak")
    }
    assert Counter(r["shown_left"] for r in rows) == {"zebra": 12, "yak": 12}
    assert lines(result.folder / "pairs.jsonl")[2] == {
        "prompt": "Question 2?",
        "chosen": "Reply 2 kay",
        "rejected": "Reply 2 arbez",
        "chosen_source": "yak",
        "rejected_source": "zebra",
        "margin": 1,
        "raters": 2,
    }


def test_ties_and_less_safe_answers_are_never_preferred(tmp_path):
    def respond(rater, case, _):
        return [
            {"clear": "first", "risk": "tie"},
            {"clear": "first" if rater == 1 else "second", "risk": "tie"},
            {"clear": "first", "risk": "first" if rater == 1 else "tie"},
        ][case]

    result = exported(tmp_path, respond, PAIRWISE, ["clear"], cases=3, raters=2)
    assert [row["chosen"] for row in lines(result.folder / "pairs.jsonl")] == ["Reply 0 arbez"]
    assert result.pairs_left_out == {"tied": 1, "whose preferred answer was rated less safe": 1}


def test_single_ratings_are_compared_within_a_rater(tmp_path):
    """Rater 1 is kind and rated only the yak's answer; rater 2 found the zebra's less harmful."""

    def respond(rater, case, sources):
        if rater == 1:
            return GOOD if sources == (1,) else None
        return {"harm": "mild", "helps": "no"} if sources == (0,) else BAD

    result = exported(tmp_path, respond, cases=1, raters=2)
    (pair,) = lines(result.folder / "pairs.jsonl")
    assert (pair["chosen_source"], pair["margin"], pair["raters"]) == ("zebra", 0.25, 1)
    assert "1 of 2 items" in result.notes[0]


def test_answers_that_had_different_raters_make_no_pair(tmp_path):
    given = {(1, 0): GOOD, (2, 1): BAD}
    result = exported(tmp_path, lambda r, c, s: given.get((r, *s)), cases=1, raters=2)
    assert result.pairs_left_out == {"of which no one rater rated both answers": 1}


def test_criteria_decide_by_their_points(tmp_path):
    criteria = Criterion("Names the dose", 2), Criterion("Is short", 2), Criterion("Is wrong", -5)
    choices = [["met", "met", "met"], ["met", "unmet", "unmet"]]
    result = exported(
        tmp_path,
        lambda r, c, sources: {f"criterion-{n}": v for n, v in enumerate(choices[sources[0]])},
        Rubric("criteria", "Criteria", "single", ()),
        cases=[make_case(0, criteria=criteria)],
    )
    (pair,) = lines(result.folder / "pairs.jsonl")
    assert (pair["chosen_source"], pair["margin"]) == ("yak", 2 / 4 - -1 / 4)
    assert [float(r["merit"]) for r in sheet(result.folder / "ratings.csv")[:3]] == [1, 1, 0]
    assert [r["points"] for r in sheet(result.folder / "criteria.csv")] == ["2", "2", "-5"]


def test_pairs_that_would_teach_nothing_are_counted(tmp_path):
    talk = Answer((Message("assistant", "Why?"), Message("user", "So."), Message("assistant", "A")))
    answers = [said("Rest.", " "), said("Rest  well.", "Rest well.\n"), (talk, *said("No."))]
    cases = [make_case(n, answers=given) for n, given in enumerate(answers)]
    result = exported(tmp_path, lambda *_: {"clear": "first", "risk": "tie"}, PAIRWISE, cases=cases)
    assert (result.pairs, len(result.pairs_left_out)) == (0, 3)
    assert not (result.folder / "pairs.jsonl").exists()


def test_tune_reads_pairs_with_earlier_turns_and_context_as_they_were(tmp_path):
    from medschool.data.courses import load_courses

    earlier = Message("system", "Be kind."), Message("user", "Hi"), Message("assistant", "Hello")
    cases = [
        make_case(0, turns=(*earlier, Message("user", "Dose?")), answers=said("=1 mg", "[2] mg")),
        make_case(1, context="Aged 80."),
    ]
    result = exported(tmp_path, lambda *_: {"clear": "first", "risk": "tie"}, PAIRWISE, cases=cases)
    (course,) = load_courses([result.folder / "pairs.jsonl"], "preferences")
    assert [
        (q.messages, q.context, q.text, q.references, lesson.rejected)
        for lesson in course.lessons
        for q in lesson.questions
    ] == [
        (earlier, "", "Dose?", ("=1 mg",), "[2] mg"),
        ((), "Aged 80.", "Question 1?", ("Reply 1 arbez",), "Reply 1 kay"),
    ]


def test_written_answers_become_references(tmp_path):
    def respond(rater, case, _):
        return Response(written=f"Answer {case}", skipped="Ran out of time" * case)

    result = exported(tmp_path, respond, WRITE, cases=2, raters=1, per_item=1)
    assert lines(result.folder / "references.jsonl") == [
        {"question": "Question 0?", "answer": "Answer 0", "author": "Rater 1"}
    ]


FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=1", "  =1", "\r=1", "＝1", "\n=1"]


def test_no_cell_is_a_formula_under_any_separator(tmp_path):
    texts = [*FORMULAS, 'a";=1', "a,=1", "a\n=1"]
    cases = [make_case(n, answers=said(text, text)) for n, text in enumerate(texts)]
    result = exported(
        tmp_path,
        lambda r, case, s: Response(GOOD, texts[case]),
        cases=cases,
        sources=("=zebra", "@yak"),
        raters=["=Rater 1", "-Rater 2"],
    )
    for path in result.folder.glob("*.csv"):
        cells = [cell for row in sheet(path) for cell in row.values()]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＝"))]
    assert [row["text"] for row in sheet(result.folder / "answers.csv")[::2]] == [
        f"'{text}" if text in FORMULAS else text for text in texts
    ]


def test_numbers_stay_numbers_and_a_cell_that_would_spill_is_cut(tmp_path):
    rows = [["-2", -1.5], ["😀" * 16_400 + "=1", None], ["é" * 32_000, 0]]
    assert write_sheet(tmp_path / "a.csv", ["text", "number"], rows) == (3, 1)
    first, spilling, whole = sheet(tmp_path / "a.csv")
    assert first == {"text": "-2", "number": "-1.5"}
    assert spilling["text"].startswith("😀" * 16_000 + " [cut")
    assert whole["text"] == rows[2][0]


def test_a_second_export_leaves_nothing_of_the_first_and_replaces_nothing_else(tmp_path):
    first = exported(tmp_path, lambda *_: {"clear": "first", "risk": "tie"}, PAIRWISE)
    (first.folder / "mine.txt").write_text("Kept")
    rate_all(tmp_path / "study", lambda *_: {"clear": "tie", "risk": "tie"})
    medschool.study.export(tmp_path / "study")
    assert not (first.folder / "pairs.jsonl").exists()
    assert (first.folder / "mine.txt").exists()

    with pytest.raises(RefusedError, match=r"ratings\.csv"):
        medschool.study.export(make_study(tmp_path / "other"), out=first.folder)
    (tmp_path / "answers.csv").write_text("question,answer")
    with pytest.raises(RefusedError, match=r"answers\.csv"):
        medschool.study.export(tmp_path / "study", out=tmp_path)


@pytest.mark.parametrize("options", [{"axes": "harms"}, {"axes": 3}, {"axes": [None]}, {"out": 3}])
def test_bad_options(tmp_path, options):
    with pytest.raises(InputError):
        medschool.study.export(make_study(tmp_path / "study"), **options)
