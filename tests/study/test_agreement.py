import ast
import csv
import json
import sys
from collections import defaultdict

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from stats import definitions
from studies import make_study, rate_all

import medschool
from medschool import InputError
from medschool.cli import main

HEAD = "case", "doctor", "harm"
COLUMNS = dict(zip(("item", "rater", "rating"), HEAD, strict=True))
FLAGS = [f"--{role}={name}" for role, name in COLUMNS.items()]
ITEMS = [[0, 0, 0], [0, 1, 1], [2, 2, 1], [1, 1], [0, 2, 0], [2, 2, 2]]
WORDS = "None", "Mild", "Severe"
ROWS = [
    (f"q{i}", f"Rater {r}", WORDS[v]) for i, item in enumerate(ITEMS) for r, v in enumerate(item)
]
EXPECTED = pytest.approx((6, 3, definitions.randolph(ITEMS, 3), definitions.krippendorff(ITEMS)))


@pytest.fixture
def save(tmp_path):
    def save(rows, head=HEAD, **dialect):
        with (path := tmp_path / "ratings.csv").open("w", newline="") as file:
            csv.writer(file, **dialect).writerows([head, *rows])
        return path

    return save


@pytest.fixture
def measure(save):
    def measure(rows, head=HEAD, **options):
        return medschool.study.agreement(save(rows, head), **COLUMNS | options)

    return measure


@pytest.fixture
def command(monkeypatch, capsys):
    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["medschool", "study", "agreement", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, capsys.readouterr().out

    return command


def brief(result):
    return result.items, result.raters, result.randolph_kappa, result.krippendorff_alpha


def spelt(*spellings):
    """`ROWS`, with each category in its spellings by turn."""
    return [
        (item, rater, (own := spellings[WORDS.index(word)])[n % len(own)])
        for n, (item, rater, word) in enumerate(ROWS)
    ]


def test_the_command_prints_plain_numbers(save, command):
    status, out = command(save(ROWS), *FLAGS, "--json")
    found = json.loads(out)
    names = "items", "raters", "randolph_kappa", "krippendorff_alpha"
    assert (status, tuple(found[name] for name in names)) == (0, EXPECTED)
    assert (found["ratings"], found["categories"]) == (17, 3)
    assert found["category_counts"] == {"None": 6, "Mild": 5, "Severe": 6}
    low, high = found["randolph_kappa_interval"]
    assert low < found["randolph_kappa"] < high


def test_the_command_tells_people_the_k_and_what_it_left_out(save, command):
    rows = [*ROWS, ("q9", "Rater 1", "[bold]\x1b[2J"), ("q8", "Rater 1", "")]
    status, out = command(save(rows), *FLAGS)
    assert status == 0
    assert "k = 4" in out
    assert f"{definitions.randolph(ITEMS, 4):.3f}" in out
    assert "items with only one rating (1)" in " ".join(out.split())
    assert "[bold]?[2J" in out


@pytest.mark.parametrize(
    "spellings",
    [
        (
            ["None", "none ", "NONE"],
            ["Légère", "Le\u0301ge\u0300re"],
            ["Very bad", "very\xa0 bad."],
        ),
        (["0", "0.0", "-0"], ["1", "1.0", "１", "1,0"], ["10", "+10", "10.00"]),
        (["TRUE", "True", "yes", "Y"], ["FALSE", "false", "No"], ["unsure"]),
        (["['C', 'B']", '["B","C"]', "['c' 'b']"], ["['B']", "B"], ["[]"]),
        (["[1, 2]", "[2 1]", "{2, 1}"], ["[12]"], ["[1.0]", "1"]),
        (["-"], ["+"], ["++"]),
    ],
)
def test_spellings_of_a_category_are_one(measure, spellings):
    assert brief(measure(spelt(*spellings))) == EXPECTED


def test_ones_and_zeros_among_yes_and_no(measure):
    found = measure(spelt(["1", "TRUE"], ["0", "no"], ["F", "0.0"])).results[0]
    assert sorted(found.category_counts.values()) == [6, 11]


def test_as_typed_keeps_rankings_and_case_apart(measure):
    rows = spelt(["['a', 'b']"], ["['b', 'a']"], ["['A', 'b']"])
    assert brief(measure(rows, as_typed=True)) == EXPECTED
    assert "--as-typed" in measure(rows).results[0].notes[0]


def test_what_is_no_rating_is_counted_and_left_out(measure):
    marks = ["", " ", "NA", "n/a", "NaN", "null", "#N/A", "#REF!", "-", "Skipped"]
    extra = [("q0", f"Other {n}", mark) for n, mark in enumerate(marks)]
    rows = [*ROWS, *extra, ROWS[0], ("q0", "rater 1", "none"), ("q7", "Rater 0", ""), ("Note",)]
    result = measure(rows, missing="skipped")
    assert brief(result) == EXPECTED
    assert result.to_dict()["left_out"] == {"missing": 12, "repeats": 2, "single": 0, "unrated": 2}


def test_a_stated_category_is_never_missing(measure):
    assert brief(measure(spelt(["N/A"], ["a"], ["b"]), categories="a, b, n/a")) == EXPECTED


@pytest.mark.parametrize("categories", [5, "5", "none,mild,severe,fatal,other", [*WORDS, 1, 2]])
def test_unused_categories_change_kappa_alone(measure, categories):
    result = measure(ROWS, categories=categories)
    assert result.randolph_kappa == pytest.approx(definitions.randolph(ITEMS, 5))
    assert result.krippendorff_alpha == pytest.approx(definitions.krippendorff(ITEMS))


def test_a_scale_is_ordered_by_number_or_as_stated(measure):
    expected = pytest.approx(definitions.krippendorff(ITEMS, ordinal=True))
    assert measure(spelt(["-1"], ["9"], ["10"]), ordinal=True).results[0].ordinal_alpha == expected
    assert measure(ROWS, ordinal=True, categories=WORDS).results[0].ordinal_alpha == expected


def test_undefined_figures_are_null_with_a_reason(measure):
    rows = spelt(["no"], ["No"], ["NO"])
    found = measure(rows).to_dict()
    assert found["observed_agreement"] == 1
    assert found["randolph_kappa"] is found["krippendorff_alpha"] is None
    assert set(found["undefined"]) == {"randolph_kappa", "krippendorff_alpha"}
    assert measure(rows, categories="yes,no").randolph_kappa == 1


def test_ids_that_one_rater_tells_apart_stay_apart(measure):
    for ids in ["007", "7", "1.1", "1.10", "1", "1.0"], ["a", "A", "b", "B", "c", "d"]:
        assert brief(measure([(ids[int(item[1])], *rest) for item, *rest in ROWS])) == EXPECTED


def test_ids_that_each_rater_types_in_their_own_way_are_one(measure):
    for styles in ["q{}", "Q{}", " q{}\u200b"], ["{}", "{}.0", "{} "]:
        rows = [(styles[int(r[-1])].format(item[1]), r, word) for item, r, word in ROWS]
        assert brief(measure(rows)) == EXPECTED


def test_an_item_named_by_two_columns(measure):
    rows = [(int(i[1]) // 2, "AB"[int(i[1]) % 2], *rest) for i, *rest in ROWS]
    head = "case", "source", "doctor", "harm"
    result = measure(rows, head, item=["case", "source"], question="case")
    assert brief(result) == EXPECTED
    with pytest.raises(InputError, match="column source tells the rows apart"):
        measure(rows, head)


def test_a_wide_file(measure):
    rows = [(n, *(WORDS[value] for value in item)) for n, item in enumerate(ITEMS)]
    head = "case", "A", "B", "C"
    assert brief(measure(rows, head, rater=None, rating=head[1:], wide=True)) == EXPECTED
    for options in {}, {"rater": "A", "rating": "B"}, {"rater": None, "rating": head[1:]}:
        with pytest.raises(InputError, match="--wide"):
            measure(rows, head, **options)


def test_columns_and_groups_are_never_pooled(measure):
    rows = [(*row, "yes", "north") for row in ROWS] + [("q0", "Rater 0", "Odd", "no", "south")]
    result = measure(rows, (*HEAD, "helps", "site"), rating=["harm", "helps"], by="site")
    assert [(f.column, f.group, f.categories) for f in result.results] == [
        ("harm", "north", 3),
        ("harm", "south", 1),
        ("helps", "north", 1),
        ("helps", "south", 1),
    ]
    assert brief(result.results[0]) == EXPECTED
    assert result.to_dict()["randolph_kappa"] is result.results[1].observed_agreement is None


def test_every_format_gives_the_same_figures(tmp_path, save):
    values = [["a", "b"], ["b"], []]
    records = [
        dict(zip(HEAD, (int(i[1]), r, values[WORDS.index(w)]), strict=True)) for i, r, w in ROWS
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "a.json").write_text(json.dumps({"ratings": records}))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), tmp_path / "a.parquet")
    book = openpyxl.Workbook()
    for head, rows in (HEAD, ROWS[:8]), (("Case", "DOCTOR ", "Harm"), ROWS[8:]):
        sheet = book.create_sheet()
        for row in [["Harm ratings"], [], head, *rows]:
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    for path in [*tmp_path.glob("a.*"), save(ROWS[::-1], delimiter=";")]:
        assert brief(medschool.study.agreement(path, **COLUMNS)) == EXPECTED


def test_free_text_is_never_shown(save, command):
    rows = [(n // 2, n % 2, f"Secret remark {n // 3}") for n in range(200)]
    for flags in [], ["--json"], ["--categories=a,b", "--json"]:
        assert "Secret" not in command(save(rows), *FLAGS, *flags)[1]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS, {"rater": "docter"}, "no column named docter. Its columns are: case, doctor, harm"),
        (ROWS, {"rater": "Case"}, "named twice"),
        ([*ROWS, ("q0", "Rater 1", "Mild")], {}, "line 3 and line 19: one rater gave one item two"),
        ([*ROWS, ("", "Rater 1", "Mild")], {}, "line 19: this rating has no item"),
        ([*ROWS, ("#N/A", "Rater 1", "Mild")], {}, "line 19: this rating has no item"),
        ([*ROWS, ("q1", "", "Mild")], {}, "line 19: this rating has no rater"),
        ([*ROWS, ("q1", "X", "Mild", "more")], {}, "line 19: there are more cells"),
        ([("007", "A", "x"), ("7", "B", "x")], {}, "line 2 and line 3: the ids in case differ"),
        (ROWS, {"categories": "none,mild"}, "line 8: this rating is not among --categories"),
        (ROWS, {"categories": 2}, "says 2, but the ratings use 3"),
        (ROWS, {"categories": "none,None"}, "each category once"),
        (ROWS, {"categories": "none"}, "--categories takes"),
        (ROWS, {"categories": {"a": 1}}, "--categories"),
        (ROWS, {"ordinal": True}, "needs the scale's order"),
        (ROWS, {"question": "doctor"}, "one item has two questions"),
        (ROWS, {"item": []}, "Name the file's columns"),
        (ROWS, {"seed": "x"}, "--seed"),
        ([], {}, "no rows"),
        ([("q0", "A", "")], {}, "only blanks"),
        ([("q0", "A", "x"), ("q1", "B", "x")], {}, "No item has ratings by two raters"),
    ],
)
def test_bad_input_names_its_cause(measure, rows, options, message):
    with pytest.raises(InputError, match=message):
        measure(rows, **options)


@pytest.mark.parametrize("file", [None, "", ROWS])
def test_the_file_is_a_path(file):
    with pytest.raises(InputError, match="by its path"):
        medschool.study.agreement(file, **COLUMNS)


def test_two_columns_of_one_name_and_too_many_groups_are_refused(measure):
    with pytest.raises(InputError, match="two columns named harm"):
        measure([(*row, "x") for row in ROWS], (*HEAD, "harm"))
    with pytest.raises(InputError, match="over 1,000 results"):
        measure([(1, 1, 1, n) for n in range(1001)], (*HEAD, "time"), by="time")


def test_an_export_is_read_axis_by_axis(tmp_path):
    given = defaultdict(list)

    def respond(rater, case, sources):
        harm = ["none", "mild", "severe"][(case + (rater == 1) * sources[0]) % 3]
        given[case, sources].append(harm)
        return {"harm": harm, "helps": "yes" if case else "no"}

    study = make_study(tmp_path / "study")
    rate_all(study, respond)
    path = medschool.study.export(study).folder / "ratings.csv"
    columns = {name: name for name in ("item", "rater", "rating", "question")}
    harm, helps = medschool.study.agreement(path, by="axis", **columns).results
    assert harm.krippendorff_alpha == pytest.approx(definitions.krippendorff(given.values()))
    assert (helps.group, helps.items, helps.randolph_kappa) == ("helps", 12, 1)
    with pytest.raises(InputError, match="column axis tells"):
        medschool.study.agreement(path, **columns)


def test_physicians_relabelling_of_medqa_matches_the_definitions(public_data):
    path = public_data / "medqa_relabelling" / "medqa_relabelling.csv"
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    columns = list(rows[0])[-7:]
    result = medschool.study.agreement(path, item="qid", rater="worker_id", rating=columns)
    assert (result.items, result.raters) == (1273, 18)
    for column, found in zip(columns, result.results, strict=True):
        items = defaultdict(list)
        for row in rows:
            if cell := row[column]:
                items[row["qid"]].append(frozenset(ast.literal_eval(cell)) if "[" in cell else cell)
        used = len({rating for item in items.values() for rating in item})
        assert (found.items, found.categories) == (len(items), used)
        assert found.randolph_kappa == pytest.approx(definitions.randolph(items.values(), used))
        assert found.krippendorff_alpha == pytest.approx(definitions.krippendorff(items.values()))


def test_totals_and_a_surveys_labels_are_no_ratings(measure):
    clean = measure(ROWS)
    labelled = measure([("Case id", "Your name", "How harmful?"), *ROWS])
    assert (labelled.items, labelled.raters, labelled.randolph_kappa) == (
        6,
        3,
        clean.randolph_kappa,
    )
    rows = [
        (1, 1, 1),
        (2, 1, 0),
        (3, 0, 0),
        (4, 0, 1),
        (5, 1, 1),
        ("Total", 3, 3),
        ("Mean", 0.6, 0.6),
    ]
    wide = measure(rows, ("case", "a", "b"), rater=None, rating=["a", "b"], wide=True)
    assert (wide.items, wide.randolph_kappa) == (5, pytest.approx(2 * 3 / 5 - 1))
    assert "line 7, line 8" in wide.notes[0]
