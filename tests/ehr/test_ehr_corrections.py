"""Model-written corrections on the small hospital, against separately written SQL."""

import re
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from medschool.clinic.ehr.desk import Desk
from medschool.clinic.ehr.steps import changed, is_correction
from medschool.clinic.ehr.steps.corrections.request import is_afterthought
from medschool.clinic.ehr.values import Values
from medschool.errors import InputError

values_of = cache(Values)

STAY = "SELECT hadm_id FROM admissions WHERE subject_id = 1 ORDER BY admittime LIMIT 1"
OLD = "SELECT hadm_id FROM admissions WHERE age >= 75 AND admission_type = 'URGENT'"
AGE = "SELECT hadm_id FROM admissions WHERE age >= 75"
BAND = "SELECT hadm_id FROM admissions WHERE age BETWEEN 30 AND 39"
SINCE = "SELECT hadm_id FROM admissions WHERE admittime >= '2024-07-01'"
YEAR = "SELECT hadm_id FROM admissions WHERE admittime >= '2023-01-01' AND admittime < '2024-01-01'"
DRUGS = "SELECT dose FROM prescriptions WHERE drug IN ('Heparin', 'Furosemide')"
OTHERS = "SELECT dose FROM prescriptions WHERE drug <> 'Heparin'"
DOSE = "SELECT AVG(dose) AS mean_dose FROM prescriptions WHERE dose > 10"
TITLE = "SELECT hadm_id FROM diagnoses WHERE title = 'Asthma'"
CODE = "SELECT hadm_id FROM diagnoses WHERE icd_code LIKE 'I50%'"
WOMEN = (
    "SELECT COUNT(*) FROM admissions a JOIN patients p ON p.subject_id = a.subject_id "
    "WHERE p.gender = 'F'"
)
TOP = (
    "SELECT route, COUNT(*) AS total FROM prescriptions GROUP BY route HAVING COUNT(*) >= 1 "
    "ORDER BY 2 DESC, route LIMIT 2"
)
LAST = (
    "SELECT drug FROM prescriptions WHERE hadm_id = "
    "(SELECT hadm_id FROM admissions WHERE subject_id = 1 ORDER BY admittime DESC LIMIT 1)"
)
TWICE = (
    "SELECT hadm_id FROM admissions WHERE subject_id = 1 "
    "AND admittime = (SELECT MIN(admittime) FROM admissions WHERE subject_id = 1)"
)
JOINED = "SELECT drug FROM prescriptions JOIN admissions USING (hadm_id) ORDER BY starttime LIMIT 1"
EITHER = "SELECT hadm_id FROM admissions WHERE age < 18 OR admission_type = 'URGENT'"
RANKED = (
    "SELECT hadm_id FROM (SELECT hadm_id, ROW_NUMBER() OVER (PARTITION BY subject_id "
    "ORDER BY admittime) AS place FROM admissions) AS t WHERE place = 1"
)
PER_PATIENT = (
    "WITH c (id, n) AS (SELECT subject_id, COUNT(*) FROM admissions GROUP BY 1) "
    "SELECT MAX(n) FROM c"
)
PAIRS = "SELECT b.hadm_id FROM admissions a JOIN admissions b ON a.subject_id = b.subject_id"
GAP = f"{PAIRS} WHERE julianday(b.admittime) - julianday(a.dischtime) BETWEEN 0 AND 7"
OUTER = (
    "SELECT COUNT(*), COUNT(a.age) FROM patients p "
    "LEFT JOIN admissions a ON a.subject_id = p.subject_id"
)
URGENT = f"{OUTER} AND a.admission_type = 'URGENT'"


def stays(*numbers):
    return [[number] for number in numbers]


APPLIED = [
    (STAY, "Step 3 should be the last stay", stays(103)),
    (STAY, "no, step three: the second one, please", stays(102)),
    (STAY, "step 3 should be the last 2 stays", stays(103, 102)),
    (STAY, "step 3 should be Keep the latest one, by admission time", stays(103)),
    (STAY, "step 3 should be the last stay, not the first", stays(103)),
    (STAY, "step 3 should be all stays", stays(101, 102, 103)),
    (STAY, "\ufeff STEP\u00a02  should be patient #2.\r\n", stays(104)),
    (STAY, "step 2 should not be patient 1", stays(105)),
    (STAY, "step 4 should be the age and the admission type", [[72, "EMERGENCY"]]),
    (STAY + " OFFSET 2", "step 3 should be latest instead of earliest", stays(101)),
    (STAY.replace("= 1", "> 0"), "step 3 should be the latest by discharge time", stays(103)),
    (STAY.replace("= 1", "> 0"), "step 3 should be the oldest patient", stays(104)),
    (AGE, "step 2 should be 74", stays(103, 104)),
    (AGE, "change step 2 to under eighteen", stays(106)),
    (AGE, "step 2 should be over 35 and under 74", stays(101, 102)),
    (AGE, "step 2 should be elective instead", stays(103, 105)),
    (AGE, "step 2 should be the opposite", stays(101, 102, 103, 105, 106)),
    (BAND, "step 2 should also be 80s", stays(104, 105)),
    (OLD, "remove step 2", stays(104)),
    (OLD.replace("75", "73"), "step 3 should be any admission type", stays(103, 104)),
    (OLD.replace("75", "73"), "step 3 should be non-urgent", stays(103)),
    (SINCE, "step 2 should be in 2023", stays(101, 102)),
    (SINCE, "step 2 should be on 20 February 2023", stays(102)),
    (SINCE, "step 2 should be until 20/02/2023", stays(101, 102)),
    (SINCE, "step 2 should be in this month", stays(106)),
    (SINCE, "step 2 should be the past 48 hours", stays(106)),
    (SINCE, "step 2 should also be elective", stays(103)),
    (SINCE, "step 2 should be discharged before June 2024", stays(101, 102, 105)),
    (SINCE, "step 1 should be only still in hospital", stays(106)),
    (DRUGS, "step 2 should be vancomycin instead of heparin", [[40], [20], [1000]]),
    (DRUGS, "take heparin out of step 2", [[40], [20]]),
    (DRUGS, "step 2 should be anything but heparin", [[40], [20], [12.5], [1000], [2.5]]),
    (DRUGS, "add salbutamol to step 2", [[40], [20], [5000], [5000], [2.5]]),
    (OTHERS, "step 2 should also exclude furosemide", [[12.5], [1000], [2.5]]),
    (DOSE, "step 3 should be the minimum", [[12.5]]),
    (DOSE, "step 2 should be over 1,000", [[5000]]),
    (TITLE, "step 2 should be Crohn’s disease", stays(105)),
    (TITLE, "step 2 should be contains CROHN'S", stays(105)),
    ("SELECT drug FROM prescriptions", "step 2 should be the number of stays", [[5]]),
    (CODE, "step 2 should be 03", stays(104)),
    (CODE, "step 2 should be not I50", stays(103, 104, 105, 106)),
    (WOMEN, "for step 3 I meant men", [[2]]),
    (WOMEN, "step 4 should be the number of patients", [[2]]),
    (WOMEN, "step 3 should also be born after 1980", [[1]]),
    (TOP, "step 4 should be the top 3", [["IV", 2], ["PO", 2], ["SC", 2]]),
    (TOP, "step 4 should be the least common one", [["NEB", 1]]),
    (TOP, "step 5 should be the total dose", [["IV", 1040], ["PO", 32.5]]),
    (TOP, "step 3 should be exactly once", [["NEB", 1]]),
    (TOP.partition(" HAVING")[0], "step 2 should be by year", [["2023", 3], ["2024", 4]]),
    (LAST, "step 3 should be the second stay", [["Metoprolol"]]),
    (TWICE, "step 2 should be patient 2 everywhere", stays(104)),
    (TWICE, "step 2 should be patient 2 here only", []),
    (EITHER, "step 2 should be under 40", stays(104, 105, 106)),
    (RANKED, "step 2 should be latest first", stays(103, 104, 105, 106)),
    (RANKED, "step 3 should be the second", stays(102)),
    (STAY, "step 3 last 2 stays", stays(103, 102)),
    (AGE, "step 2 threshold is 74", stays(103, 104)),
    (AGE, "step 2 make it 74", stays(103, 104)),
    (STAY, "stpe 3 shoud be the last", stays(103)),
    (STAY, "step 3 -> not the first but the last", stays(103)),
    (STAY, "step 3 should be no, I meant the last", stays(103)),
    (CODE, "step 2 03 or I50", stays(101, 102, 104)),
    (f"{PAIRS} WHERE b.admittime > a.dischtime", "step 3 should be within 30 days", stays(102)),
]


def result(database, sql, correction):
    rows = database.run(changed(sql, correction, database, values_of(database))).rows
    return Counter(map(tuple, rows))


def test_what_a_clinician_types_is_applied(hospital_db):
    for sql, correction, expected in APPLIED:
        assert is_correction(correction), correction
        assert result(hospital_db, sql, correction) == Counter(map(tuple, expected)), correction


def test_a_window_after_discharge_is_widened(hospital_db):
    sqlite = hospital_db.dialect == "sqlite"
    end = "datetime(a.dischtime, '+7 days')" if sqlite else "a.dischtime + INTERVAL '7 days'"
    sql = f"{PAIRS} AND b.admittime > a.dischtime AND b.admittime <= {end}"
    assert not hospital_db.run(sql).rows
    for words in ("within 30 days", "3 weeks", "15 instead of 7"):
        assert result(hospital_db, sql, f"step 2 should be {words}") == {(102,): 1}


@pytest.mark.parametrize("words", ["within 30 days", "under 30", "at most 3 weeks"])
def test_a_gap_keeps_its_low_end(hospital_on, words):
    assert result(hospital_on("sqlite"), GAP, f"step 3 should be {words}") == {(102,): 1}


@pytest.mark.parametrize(
    ("sql", "words", "expected"),
    [
        (URGENT, "only elective", URGENT.replace("URGENT", "ELECTIVE")),
        (URGENT, "elective instead of urgent", URGENT.replace("URGENT", "ELECTIVE")),
        (OUTER, "only urgent", URGENT),
        (URGENT, "only women", f"{URGENT} WHERE p.gender = 'F'"),
    ],
    ids=range(4),
)
def test_an_outer_join_keeps_those_without_a_match(hospital_db, sql, words, expected):
    rows = Counter(map(tuple, hospital_db.run(expected).rows))
    assert result(hospital_db, sql, f"step 2 should be {words}") == rows


@pytest.mark.parametrize("test", ["{} BETWEEN 0 AND 7", "{0} > 0 AND {0} <= 7"])
def test_a_gap_in_a_join_is_widened(hospital_on, test):
    sql = f"{PAIRS} AND " + test.format("julianday(b.admittime) - julianday(a.dischtime)")
    assert result(hospital_on("sqlite"), sql, "step 2 should be within 30 days") == {(102,): 1}
    with pytest.raises(InputError, match="is unchanged"):
        result(hospital_on("sqlite"), sql, "step 2 should be 30")


@pytest.mark.parametrize(
    ("words", "expected"),
    [("the last stay", [103]), ("the second stay", [102]), ("the last 2 stays", [102, 103])],
)
def test_a_step_that_ranks_and_picks(hospital_on, words, expected):
    sql = STAY.replace("ORDER BY admittime LIMIT 1", "QUALIFY rank() OVER (ORDER BY admittime) = 1")
    found = result(hospital_on("duckdb"), sql, f"step 3 should be {words}")
    assert found == {(stay,): 1 for stay in expected}


def test_days_that_are_divided_are_no_longer_days(hospital_on):
    database = hospital_on("sqlite")
    years = "(julianday('2024-01-01') - julianday(dob)) / 365.25"
    sql = f"SELECT COUNT(*) FROM patients WHERE {years} >= 65"
    for words in ("40 or older", "at least 40 years"):
        assert changed(sql, f"step 2 {words}", database, values_of(database)).endswith(">= 40")
    with pytest.raises(InputError, match="not understood"):
        result(database, sql, "step 2 should be under 30 days")
    hours = GAP.replace("julianday(b", "(julianday(b").replace(" BETWEEN", ") / 7 BETWEEN")
    assert changed(hours, "step 3 within 14 days", database, values_of(database)).endswith("AND 2")


def test_the_last_by_year_and_month_is_last_by_both(hospital_on):
    sql = (
        "SELECT hadm_id FROM admissions "
        "ORDER BY strftime('%Y', admittime), strftime('%m', admittime) LIMIT 1"
    )
    assert result(hospital_on("sqlite"), sql, "reverse step 2") == {(106,): 1}


def test_a_new_key_moves_no_column_that_is_named_by_its_place(hospital_on):
    assert result(hospital_on("duckdb"), PER_PATIENT, "step 2 should also be by age") == {(2,): 1}


REFUSED = [
    # Extra words, and two changes in one
    (STAY, 3, "the last stay in 2023", "It can be “the first”"),
    (STAY, 3, "the last and step 2 should be patient 2", "not understood"),
    (STAY, 3, "the longest stay", "not understood"),
    (STAY, 3, "the stay", "not understood"),
    (STAY, 3, "patient 2", "would fit step 2"),
    (STAY, 3, "the last 2023", "not understood"),
    (STAY, 4, "the number of stays", "A summary takes one column"),
    (JOINED, 3, "the last stay", "not understood"),
    ("SELECT COUNT(*) FROM admissions", 2, "the last stay", "not understood"),
    (DOSE, 3, "the total prescriptions", "not understood"),
    (AGE, 2, "2023", "could mean the admission time"),
    ("SELECT age, hadm_id FROM admissions ORDER BY 1", 2, "2 instead of 1", "doesn't have"),
    (AGE, 2, "70 and female", "not understood"),
    (TITLE, 2, "asthma A", "The closest are “Asthma”"),
    # Negations
    (STAY, 3, "not the first", "not understood"),
    (DRUGS, 2, "not heparin", "“anything but heparin”"),
    (DRUGS, 2, "patients without heparin", "a patient with other rows"),
    (OTHERS, 2, "furosemide", "“only furosemide” or “not furosemide”"),
    (OTHERS.replace("<>", "="), 2, "IV not heparin", "“also IV” or “IV instead”"),
    # Units
    (DOSE, 2, "over 100 mg", "without a unit"),
    (DOSE, 2, "over 5 times", "not understood"),
    (DOSE, 2, "over 2.500", "thousands or a fraction"),
    (DOSE, 2, "over 2,5", "not understood"),
    (AGE, 2, "over 6 months", "not understood"),
    (AGE, 2, "at least 2 admissions", "not understood"),
    (TOP, 3, "at least 2 patients", "not understood"),
    (DRUGS, 1, "only over 65", "Name the column"),
    # Dates
    (SINCE, 2, "since 01/02/2023", "no certain date"),
    (SINCE, 2, "since 2023-02-30", "no certain date"),
    (SINCE, 2, "since 2023-02-20 25:61", "no certain date"),
    (SINCE, 2, "2023", "“in 2023”, “since 2023” or “before 2023”"),
    (SINCE, 2, "from 2023", "“in 2023” or “since 2023”"),
    (SINCE, 2, "the last year", "“the past year”"),
    (SINCE, 2, "in the second year", "not understood"),
    (YEAR, 2, "in 2024", "Step 3 already tests"),
    (YEAR, 2, "2024 instead of 2023", "With step 3 that leaves no rows"),
    (YEAR, 3, "inclusive", "not understood"),
    # Values that are not stored, and words that would be SQL
    (STAY, 2, "patient 99", "no 99 in"),
    (DRUGS, 2, "heparin or aspirin", "no “aspirin” in"),
    (DRUGS, 2, "heparn", "The closest are “Heparin”"),
    (DRUGS, 2, "heparin' OR '1'='1", "prescriptions.drug"),
    (DRUGS, 2, "contains ' OR 1=1 --", "prescriptions.drug"),
    (DRUGS, 2, "contains %", "Give the whole value"),
    (DRUGS, 2, "`dose > 1`", "prescriptions.drug"),
    (AGE, 2, "70 OR 1=1", "not understood"),
    # Two meanings, or an effect on another step
    (STAY, 3, "the oldest", "“the earliest” or “the oldest patient”"),
    (STAY, 3, "the last stays", "Say how many"),
    (STAY, 3, "the first stay", "does already"),
    (LAST, 3, "the second", "“second earliest” or “second latest”"),
    (LAST, 3, "the last 2 stays", "step 5 should be any of them"),
    (TOP, 4, "the least common", "could mean"),
    (TOP, 5, "the dose", "Say what to work out"),
    (TWICE, 2, "patient 2", "Steps 2 and 5 name the same ID"),
    (RANKED.replace("admittime", "admittime DESC"), 3, "the second stay", "comes from step 2"),
    (URGENT, 2, "also elective", "already tests the admission type"),
    (OUTER, 2, "only urgent patients", "without a match"),
    (
        f"{PAIRS} WHERE a.admission_type = 'URGENT' OR b.admission_type = 'URGENT'",
        3,
        "elective instead of urgent",
        "more than once",
    ),
    (AGE, 2, "70 instead of 60", "doesn't have “60”"),
    (AGE, 2, "also under 18", "more rows or fewer"),
    (BAND, 2, "70 instead of 30", "end before it starts"),
    (BAND, 2, "under 60 instead of 39", "has more than"),
    (EITHER, 2, "over 65 instead of 18", "has more than"),
    (DOSE.replace("AVG(dose)", "SUM(dose) / 7"), 3, "the number of rows", "part of a formula"),
    (DOSE, 2, "patients over 65", "It says"),
    (TOP, 3, "patients over 65", "It says"),
    (STAY, 1, "removed", "Other steps need it"),
]


@pytest.mark.parametrize(
    ("sql", "step", "words", "message"), REFUSED, ids=[f"{c[1]} {c[2]}" for c in REFUSED]
)
def test_what_is_not_fully_understood_is_refused(hospital_on, sql, step, words, message):
    with pytest.raises(InputError, match=f"^Step {step} is unchanged. .*{re.escape(message)}"):
        print(result(hospital_on("sqlite"), sql, f"step {step} should be {words}"))


@pytest.mark.parametrize(
    ("correction", "message"),
    [
        ("remove step 2 and 3", "Name one step"),
        ("step 2 is heparin", "Name one step"),
        ("don't remove step 2", "Name one step"),
        ("step 9 should be heparin", "The last is step 3"),
        ("remove vancomycin from step 2", "not a part of its list"),
        ("step 2 should be " + "not heparin, " * 70, "unchanged"),
    ],
    ids=lambda text: text[:30],
)
def test_other_requests_are_refused(hospital_on, correction, message):
    with pytest.raises(InputError, match=message):
        result(hospital_on("sqlite"), DRUGS, correction)


@pytest.mark.parametrize(
    ("sql", "words", "named"),
    [
        (STAY, "no, I meant the last stay", "step 3 should be the last stay"),
        (STAY, "wrong patient, it's 2", "step 2 should be patient 2"),
        (STAY, "#3 latest", "step 3 should be the last stay"),
        (AGE, "make it 74", "step 2 should be at least 74"),
        (WOMEN, "not women but men", "step 3 should be men"),
        (DOSE, "use the sum instead", "step 3 should be the sum"),
        (DRUGS, "remove heparin", "step 2 should be furosemide"),
        (DRUGS, "step 2 take out heparin", "step 2 should be furosemide"),
        (LAST, "the first rather than the last in step 3", "step 3 should be the first stay"),
    ],
    ids=lambda text: text[:30],
)
def test_the_only_step_that_can_take_the_words_gets_them(hospital_on, sql, words, named):
    database = hospital_on("sqlite")
    assert result(database, sql, words) == result(database, sql, named) != Counter()


@pytest.mark.parametrize(
    ("sql", "words", "message"),
    [
        (f"{LAST} ORDER BY starttime DESC LIMIT 1", "I meant the first one", "step 3 or 6"),
        (STAY, "make it 77", "step 2 or 3"),
        (SINCE, "I meant the discharge time", "step 2 or 3"),
        (SINCE, "discharged in 2023", "no step"),
        (AGE, "use urgent instead", "no step"),
        (DRUGS, "no heparin", "no step"),
        (DRUGS, "no, not heparin", "Name the step"),
        (DRUGS, "drug missing", "Name the step"),
        (DRUGS, "the drug is heparin", "Name one step"),
        (DRUGS.replace("IN", "NOT IN"), "remove heparin", "could be for step 2"),
        (STAY, "change 1 to 2", "Name the step"),
        ("SELECT COUNT(*) FROM patients", "all patients", "Name the step"),
    ],
    ids=lambda text: text[:30],
)
def test_a_step_is_not_guessed(hospital_on, sql, words, message):
    with pytest.raises(InputError, match=message):
        print(result(hospital_on("sqlite"), sql, words))


def test_a_question_is_not_taken_for_a_correction():
    for question in (
        "On step 3 asthma therapy, how many patients are there?",
        "In step 2 care how many patients were seen",
        "No, how many women were admitted?",
        "No patients over 65 on heparin",
        "I meant to ask which drug came last",
        "Should patient 2 get heparin",
        "no, list the drugs",
        "top five drugs",
    ):
        assert not (is_correction(question) or is_afterthought(question)), question
    for words in ("no, the last stay", "Sorry, I meant insulin", "can you make it 90 days?"):
        assert is_afterthought(words), words


def test_a_stored_value_that_looks_like_sql_stays_a_value(hospital_db, new_database):
    from medschool.clinic.ehr.engines import open_database

    odd = ["x' OR '1'='1", "a\\'; DROP TABLE t; --", "1/2 NS, not 5%", "current_timestamp"]
    odd += ["Unknown", "present"]
    rows = ", ".join(f"({n}, '{text.replace(chr(39), chr(39) * 2)}')" for n, text in enumerate(odd))
    script = f"CREATE TABLE t (n INTEGER, drug TEXT); INSERT INTO t VALUES (9, 'plain'), {rows};"
    with open_database(new_database(hospital_db.dialect, script)) as database:
        for number, text in enumerate(odd):
            sql = "SELECT n FROM t WHERE drug = 'plain'"
            assert result(database, sql, f"step 2 should be {text}") == {(number,): 1}


def test_calendar_days_are_not_hours_and_a_total_is_not_counted(new_database):
    from medschool.clinic.ehr.engines import open_database

    script = "CREATE TABLE visits (start TIMESTAMP, stop TIMESTAMP, total_cost DOUBLE)"
    sql = "SELECT COUNT(*) FROM visits WHERE date_diff('day', start, stop) > 3"
    with open_database(new_database("duckdb", script)) as database:
        with pytest.raises(InputError, match="whole days"):
            result(database, sql, "step 2 should be under 48 hours")
        with pytest.raises(InputError, match="the sum of the total cost"):
            result(database, sql, "step 3 should be the total cost")


def test_the_manuals_example_runs_through_the_desk(hospital_on):
    database = hospital_on("sqlite")
    page = (Path(__file__).parents[2] / "docs" / "ehr-corrections.md").read_text()
    sql, correction = (re.search(f'--{name} "(.*?)"', page)[1] for name in ("sql", "correct"))
    desk = Desk(database, values_of(database), [])
    before = desk.run("When?", sql)
    after = desk.correct(before, correction)
    assert (before.rows, after.rows) == ([["EMERGENCY"]], [["ELECTIVE"]])
    assert [a.text == b.text for a, b in zip(before.steps, after.steps, strict=True)].count(
        False
    ) == 1
