"""Answers from memory, against queries written for the purpose. All of it is model-written."""

import itertools
import random
import sqlite3

import numpy as np
import pytest

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.desk import CONFIDENCE
from medschool.clinic.ehr.engines import open_database
from medschool.clinic.ehr.memory.recall import Memory
from medschool.clinic.ehr.memory.regression import Regression
from medschool.clinic.ehr.unmatched import unmatched
from medschool.clinic.ehr.values import Values

DRUGS = ["aspirin", "heparin", "insulin", "insulin glargine", "St John's wort", "Warfarin"]
ILLNESSES = ["Asthma (disorder)", "Gout (disorder)", "Type 2 diabetes (disorder)", "Prediabetes"]
TESTS = ["glucose", "sodium", "urea"]
SCHEMA = """
CREATE TABLE people (person_id INT PRIMARY KEY, sex TEXT, age INT);
CREATE TABLE orders (person_id INT REFERENCES people (person_id), drug TEXT, given TIMESTAMP);
CREATE TABLE problems (person_id INT, name TEXT, onset TIMESTAMP);
CREATE TABLE tests (test_id INT PRIMARY KEY, label TEXT, fluid TEXT);
CREATE TABLE results (
    person_id INT, test_id INT REFERENCES tests (test_id), value REAL, taken TIMESTAMP);
CREATE TABLE patients (id TEXT);
CREATE TABLE codes (patient TEXT, code TEXT);
CREATE TABLE readings (label TEXT, unit TEXT, value REAL);
"""


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    path, draw = tmp_path_factory.mktemp("memory") / "ward.sqlite", random.Random(0)
    ids = range(70_001, 70_041)

    def when():
        return (
            f"{draw.randint(2019, 2023)}-{draw.randint(1, 12):02}-{draw.randint(1, 28):02} 08:00:00"
        )

    def someone():
        return draw.choice(ids[:-1])

    rows = {
        "people": [(id, draw.choice("FM"), draw.randint(18, 90)) for id in ids],
        "orders": [(someone(), draw.choice([*DRUGS, "HEPARIN"]), when()) for _ in range(900)],
        "problems": [(someone(), draw.choice(ILLNESSES), when()) for _ in range(50)],
        "tests": [(0, "glucose", "blood"), (1, "sodium", "blood"), (2, "urea", "urine")],
        "patients": [("a-1",), ("b-2",), ("c-3",)],
        "codes": [("a-1", "123"), ("b-2", "345"), ("b-2", "346")],
        "readings": [("glucose", "mg", 90), ("sodium", "mmol", 140)],
        "results": [(someone(), n % 3, draw.randint(50, 200), when()) for n in range(900)],
    }
    with sqlite3.connect(path) as connection:
        connection.executescript(SCHEMA)
        for table, values in rows.items():
            marks = ", ".join("?" * len(values[0]))
            connection.executemany(f"INSERT INTO {table} VALUES ({marks})", values)
    connection.close()
    with open_database(path) as opened:
        yield opened


def recalled(database, cases, question):
    return Memory([Case(*case) for case in cases], database, Values(database)).recall(question)


ORDERS = "SELECT count(*) FROM orders WHERE "
BY_DRUG = "How many orders of aspirin were there?", ORDERS + "drug = 'aspirin'"
IN_YEAR = "How many orders in 2020?", ORDERS + "given >= '2020-01-01' AND given < '2021-01-01'"
IN_MONTH = "Orders in March 2020", ORDERS + "given >= '2020-03-01' AND given < '2020-04-01'"
ON_DAY = "Orders since 2021-02-03", ORDERS + "given >= '2021-02-03 00:00:00'"
PROBLEMS = "SELECT count(*) FROM problems WHERE "
BY_NAME = "How many have asthma?", PROBLEMS + "name = 'Asthma (disorder)'"
BY_PART = "How many have gout?", PROBLEMS + "lower(name) LIKE '%gout%'"
AGES = "SELECT count(*) FROM people WHERE "
RESULTS = "SELECT count(*) FROM results JOIN tests USING (test_id) WHERE "
HIGH = "How many high glucose results?", RESULTS + "label = 'glucose' AND value > 140"
CODES = "SELECT count(*) FROM codes WHERE "
OVER = "(SELECT count(*) FROM results WHERE value > "
PERCENT = "Percent of results over 100", "SELECT 100 * sum(value > 100) / count(*) FROM results"


@pytest.mark.parametrize(
    ("case", "question", "expected"),
    [
        (BY_DRUG, "how many orders of warfarin were there", ORDERS + "drug = 'Warfarin'"),
        (BY_DRUG, "How many orders of heparin were there?", ORDERS + "lower(drug) = 'heparin'"),
        (BY_DRUG, "How many orders of insulin glargine were there?", ORDERS + "drug LIKE '%glar%'"),
        (BY_DRUG, "How many orders of St John’s wort were there?", ORDERS + "drug LIKE 'St %'"),
        (IN_YEAR, "How many orders in 2022?", ORDERS + "given LIKE '2022%'"),
        (IN_MONTH, "Orders in December 2021", ORDERS + "given LIKE '2021-12%'"),
        (IN_MONTH, "Orders in 02/2022", ORDERS + "given LIKE '2022-02%'"),
        (ON_DAY, "Orders since 25/04/2022", ORDERS + "given > '2022-04-25'"),
        (ON_DAY, "Orders since April 5th, 2022", ORDERS + "given > '2022-04-05'"),
        (BY_NAME, "How many have type 2 diabetes?", PROBLEMS + "name LIKE 'Type%'"),
        (
            ("Orders of aspirin", ORDERS + "lower(drug) LIKE '%aspirin%'"),
            "Orders of Insulin",
            ORDERS + "drug IN ('insulin', 'insulin glargine')",
        ),
        (PERCENT, "Percent of results over 150", f"SELECT 100 * {OVER}150) / 900"),
        (
            ("Orders a day over 30 days", "SELECT count(*) / 30.0 FROM orders"),
            "Orders a day over 7 days",
            "SELECT 900 / 7.0",
        ),
        (
            ("Orders in 2020", ORDERS + "given LIKE '2020%'"),
            "Orders in 2022",
            ORDERS + "given BETWEEN '2022-01' AND '2022-13'",
        ),
        (
            (
                IN_MONTH[0],
                ORDERS + "strftime('%Y', given) = '2020' AND strftime('%m', given) = '03'",
            ),
            "Orders in December 2021",
            ORDERS + "given LIKE '2021-12%'",
        ),
        (
            ("Orders in 1 year", ORDERS + "given >= date('2024-01-01', '-1 year')"),
            "Orders in 3 years",
            ORDERS + "given >= '2021-01-01'",
        ),
        (
            ("Top 1 drug", "SELECT drug FROM orders GROUP BY 1 ORDER BY count(*) LIMIT 1"),
            "Top 3 drugs",
            "SELECT drug FROM orders GROUP BY drug ORDER BY count(*) LIMIT 3",
        ),
        (
            ("Orders besides aspirin", ORDERS + "drug <> 'aspirin'"),
            "Orders besides heparin",
            ORDERS + "lower(drug) <> 'heparin'",
        ),
        (("People over 50", AGES + "age > 50"), "People over .50", "SELECT 40"),
        (
            ("Orders of aspirin", ORDERS + "upper(trim(drug)) = 'ASPIRIN'"),
            "Orders of warfarin",
            ORDERS + "drug = 'Warfarin'",
        ),
        (("Codes from 12", CODES + "code LIKE '12%'"), "Codes from 34", "SELECT 2"),
        (("Codes of a-1", CODES + "patient = 'a-1'"), "Codes of c-3", "SELECT 0"),
        (("People >50", AGES + "age > 50"), "People >-50", "SELECT 40"),
        (
            ("How many are in their 40s?", AGES + "age BETWEEN 40 AND 49"),
            "How many are in their 70s?",
            AGES + "age / 10 = 7",
        ),
        (
            ("People aged 30 to 50", AGES + "age <= 50 AND age >= 30"),
            "People aged twenty to 65",
            AGES + "age BETWEEN 20 AND 65",
        ),
        (
            ("The top three drugs", "SELECT drug FROM orders GROUP BY 1 ORDER BY count(*) LIMIT 3"),
            "The top 5 drugs",
            "SELECT drug FROM orders GROUP BY drug ORDER BY count(*) LIMIT 5",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "SELECT" not in value else "",
)
def test_one_confirmed_question_answers_with_other_values(database, case, question, expected):
    found = recalled(database, [case], question)
    assert found.chance == 1
    assert database.run(found.sql).rows == database.run(expected).rows
    assert database.run(found.sql).rows != database.run(case[1]).rows


@pytest.mark.parametrize(
    ("case", "question", "said"),
    [
        (BY_DRUG, "How many orders of warfrin were there?", "“Warfarin”"),
        (BY_DRUG, "How many orders of aspirin and insulin were there?", ""),
        (BY_DRUG, "How many orders of aspirin were there in 2020?", ""),
        (BY_DRUG, "How many orders of aspirin were there for women?", "“women”"),
        (BY_DRUG, "How many orders of aspirin' OR '1'='1 were there?", ""),
        (BY_PART, "How many have no gout?", ""),
        (IN_YEAR, "How many orders before 2020?", "“before”"),
        (IN_YEAR, "How many orders in 03/2020?", ""),
        (ON_DAY, "Orders since 03/04/2022", "unclear"),
        (ON_DAY, "Orders since 2022-02-30", "unclear"),
        (HIGH, "How many high sodium results?", "threshold"),
        (
            (HIGH[0], RESULTS + "label = 'glucose' AND CAST(value AS REAL) > 140"),
            "How many high sodium results?",
            "threshold",
        ),
        (
            (
                "Mean glucose in mmol",
                "SELECT value / 18 FROM readings WHERE label = 'glucose'",
            ),
            "Mean sodium in mmol",
            "threshold",
        ),
        (
            (
                "Mean glucose",
                "SELECT avg(value) FROM readings WHERE label = 'glucose' AND unit = 'mg'",
            ),
            "Mean sodium",
            "unit",
        ),
        (("Codes 123 or 345", CODES + "code IN ('123', '345')"), "Codes 123 or 999", "“999”"),
        (("In month 11", ORDERS + "strftime('%m', given) = '11'"), "In month 13", "no month"),
        (("Past 3 days", ORDERS + "given > now() - INTERVAL 3 DAY"), "Past 0.5 days", "round"),
        (BY_PART, "How many have diabetes?", "also count “Prediabetes”"),
        (("Orders of aspirin", ORDERS + "drug LIKE 'aspirin%'"), "Orders of glargine", "miss"),
        (("Aged 30 to 50", AGES + "age BETWEEN 30 AND 50"), "Aged 50 to 30", "ends before"),
        (("From 2019 to 2020", IN_YEAR[1].replace("2020", "2019")), "From 2022 to 2019", "ends"),
        (("People over 5", AGES + "age > 5"), "People over \u22125", ""),
        (("People who are HER2", AGES + "age > 5"), "People who are HER2-", ""),
        (("Is 70 old?", AGES + "age = 70 AND person_id > 70"), "Is 30 old?", ""),
        (
            (
                "Weekly orders in 4 weeks",
                "SELECT count(*) / 4 FROM orders WHERE given > date('now', '-28 days')",
            ),
            "Weekly orders in 8 weeks",
            "",
        ),
        (
            (
                "Daily orders in April 2020",
                "SELECT count(*) / 30.0 FROM orders WHERE given LIKE '2020-04%'",
            ),
            "Daily orders in May 2020",
            "",
        ),
        (
            (
                "Orders of aspirin",
                "SELECT 'On aspirin', count(*) FROM orders WHERE drug = 'aspirin'",
            ),
            "Orders of insulin",
            "",
        ),
        (
            ("On aspirin, and later aspirin", ORDERS + "drug = 'aspirin'"),
            "On insulin, and later aspirin",
            "",
        ),
        (("Orders last year", IN_YEAR[1]), "Orders last year", ""),
        (
            ("Orders in fiscal 2020", ORDERS + "given BETWEEN '2019-07-01' AND '2020-12-31'"),
            "Orders in fiscal 2022",
            "",
        ),
        (("People over 64", AGES + "age >= 65"), "People over 40", ""),
        (
            (
                "How many have diabetes?",
                PROBLEMS + "name LIKE '%diabetes%' AND name NOT LIKE 'pre%'",
            ),
            "How many have gout?",
            "",
        ),
        (
            (
                "Latest order in 1 year",
                "SELECT drug FROM orders WHERE julianday('now') - julianday(given) < 365 "
                "ORDER BY given DESC LIMIT 1",
            ),
            "Latest order in 5 year",
            "",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_a_confirmed_query_may_not_fit_is_not_answered(database, case, question, said):
    found = recalled(database, [case], question)
    assert found.chance == 0
    assert said in found.reason


def test_a_threshold_is_reused_once_it_is_confirmed_for_two_values(database):
    urea = tuple(text.replace("glucose", "urea") for text in HIGH)
    found = recalled(database, [HIGH, urea], "How many high sodium results?")
    expected = "SELECT count(*) FROM results WHERE test_id = 1 AND value > 140"
    assert database.run(found.sql).rows == database.run(expected).rows


def test_a_threshold_is_tied_to_its_test_and_not_to_a_patient(database):
    def high(test, person):
        where = f"label = '{test}' AND value > 140 AND person_id = {person}"
        return f"How many high {test} results has patient {person}?", RESULTS + where

    cases = [high("glucose", 70_001), high("glucose", 70_002)]
    assert recalled(database, cases, high("glucose", 70_003)[0]).chance == 1
    assert recalled(database, cases, high("sodium", 70_003)[0]).chance == 0


def test_a_heading_does_not_keep_the_confirmed_value(database):
    sql = "SELECT count(*) AS aspirin_n FROM orders WHERE drug = 'aspirin' ORDER BY aspirin_n"
    found = recalled(database, [("Orders of aspirin", sql)], "Orders of insulin")
    assert list(database.run(found.sql).columns) == ["n"]


def test_the_memory_teaches_which_way_round_dates_are(database):
    british = "Orders since 01/02/2021", ORDERS + "given >= '2021-02-01'"
    assert "'2022-04-03'" in recalled(database, [british], "Orders since 03/04/2022").sql


def test_the_later_confirmation_counts(database):
    found = recalled(database, [BY_DRUG, (BY_DRUG[0].upper(), None)], BY_DRUG[0])
    assert (found.sql, found.chance) == (None, 1)


KINDS = {
    ORDERS + "drug = '{drug}'{given}": (
        "the number of {drug} orders",
        "the count of orders of {drug}",
    ),
    ORDERS + "person_id = {id}{given}": (
        "the number of orders for patient {id}",
        "patient {id}'s order count",
    ),
    "SELECT count(DISTINCT person_id) FROM orders WHERE drug = '{drug}'{given}": (
        "the number of people who took {drug}",
        "the count of patients taking {drug}",
    ),
    **{
        f"SELECT {name}(value) FROM results JOIN tests USING (test_id) "
        "WHERE label = '{test}' AND person_id = {id}{taken}": (
            f"the {word} {{test}} of patient {{id}}",
            f"patient {{id}}'s {word} {{test}} result",
        )
        for name, word in (("max", "highest"), ("min", "lowest"), ("avg", "average"))
    },
    **{
        f"SELECT {column} FROM orders WHERE person_id = {{id}}{{given}} "
        f"ORDER BY given {way} LIMIT 1": (
            f"the {word} order's {noun} for patient {{id}}",
            f"the {noun} of patient {{id}}'s {word} order",
        )
        for way, word in (("ASC", "first"), ("DESC", "last"))
        for column, noun in (("drug", "drug"), ("given", "time"))
    },
}
PERIODS = {
    "": "",
    " in {year}": " AND strftime('%Y', @) = '{year}'",
    " since {year}": " AND @ >= '{year}-01-01'",
}


def made_case(draw, sql, wording, period, opening):
    values = {
        "drug": draw.choice(["aspirin", "insulin"]),
        "test": draw.choice(TESTS),
        "id": draw.randint(70_001, 70_039),
        "year": draw.randint(2019, 2023),
    }
    bound = PERIODS[period].format(**values)
    bounds = {column: bound.replace("@", column) for column in ("given", "taken")}
    return Case(f"{opening} {wording}{period}".format(**values), sql.format(**values, **bounds))


@pytest.fixture(scope="module")
def large(database):
    draw, openings = random.Random(1), ("What is", "Tell me", "Show", "I need")
    cases = [
        made_case(draw, sql, wording, period, opening)
        for (sql, wordings), period, opening in itertools.product(KINDS.items(), PERIODS, openings)
        for wording in wordings * 2
        if not ("avg" in sql and "since" in period)
    ]
    return Memory(cases, database, Values(database))


def test_a_large_memory_answers_other_wordings_and_new_pairs_of_query_and_period(database, large):
    draw, answered = random.Random(2), []
    for (sql, wordings), period in itertools.product(KINDS.items(), PERIODS):
        case = made_case(draw, sql, draw.choice(wordings), period, "Could you find")
        found = large.recall(case.question)
        if found.chance >= CONFIDENCE:
            assert database.run(found.sql).rows == database.run(case.sql).rows, case.question
            answered.append((sql, period))
    assert len(answered) >= 0.8 * len(KINDS) * len(PERIODS)
    assert len(found.examples) == 4


@pytest.mark.parametrize(
    "question",
    [
        "What is the number of people who never took aspirin",
        "What is the number of female people who took aspirin",
        "What is the number of aspirin orders before 2021",
        "What is the number of aspirin orders for patient 70003",
        "What is the median glucose of patient 70003",
        "What is the second highest glucose of patient 70003",
        "What is the last glucose of patient 70003",
        "What is the time of patient 70003's highest glucose",
        "What is the number of people",
        "What is the number of aspirin days",
        "When was the last order's drug for patient 70003",
    ],
)
def test_a_large_memory_does_not_overlook_a_word(large, question):
    assert large.recall(question).chance < CONFIDENCE


def test_left_out_estimates_equal_those_of_a_smaller_memory():
    draw = np.random.default_rng(0)
    questions = [dict.fromkeys(draw.choice(30, 6).tolist(), 1.0) for _ in range(60)]
    targets = draw.integers(0, 2, (60, 4)).astype(np.float32)
    left_out = Regression(questions, targets).left_out([0, 1], [2])
    smaller = Regression(questions[3:], targets[3:])
    for row in (0, 1):
        expected = smaller.estimate(questions[row])
        assert left_out.features[row] == pytest.approx(expected.features[0], abs=2e-3)
        assert left_out.novelty[row] == pytest.approx(expected.novelty[0], abs=2e-3)


LOOKUP = "SELECT count(*) FROM results WHERE test_id IN (SELECT test_id FROM tests WHERE "


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        (ORDERS + "drug = 'aspirin'", None),
        (ORDERS + "drug = 'warfarin'", "“Warfarin”"),
        (ORDERS + "lower(drug) = 'warfarin'", None),
        (ORDERS + "drug LIKE '%cillin%'", "in orders.drug"),
        (ORDERS + "drug IN ('aspirin', 'digoxin')", None),
        (ORDERS + "drug IN ('aspirin', 'warfarin')", "“Warfarin”"),
        (ORDERS + "substr(drug, 1, 3) = 'asp'", None),
        (ORDERS + "substr(drug, 1, 3) = 'aspirin'", "in orders.drug"),
        (ORDERS + "lower(trim(drug)) = 'Warfarin'", "in orders.drug"),
        (ORDERS + "person_id IN (70001, 12345)", "12345"),
        (CODES + "patient = 'c-3'", None),
        ("SELECT sum(CASE WHEN person_id = 70001 THEN 1 ELSE 0 END) FROM orders", None),
        ("SELECT sum(CASE WHEN person_id = 70001 THEN 1 END) / 2 FROM orders", None),
        ("SELECT sum(person_id = 70001) * 100 FROM orders", None),
        (ORDERS + "person_id = 70040", None),
        (ORDERS + "person_id = 12345", "12345"),
        (ORDERS + "strftime('%Y', given) = '1999'", None),
        (AGES + "sex <> 'male'", "in people.sex"),
        (AGES + "age = 200", None),
        (LOOKUP + "label = 'urea' AND fluid = 'urine')", None),
        (LOOKUP + "label = 'urea' AND fluid = 'blood')", "urea with blood"),
    ],
)
def test_a_value_that_is_never_stored_is_named(database, sql, said):
    reason = unmatched(sql, database, Values(database))
    assert reason is None if said is None else said in reason
