"""The words of steps, and their counts against SQL written apart from them."""

import random
import re
from contextlib import ExitStack
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import pytest
from ehr_databases import ENGINES, HOSPITAL
from ehr_mutants import mutants

from medschool.clinic.ehr.ehrsql import PRESENT, read_folder
from medschool.clinic.ehr.engines import open_database
from medschool.clinic.ehr.records import QueryError
from medschool.clinic.ehr.steps import steps_of
from medschool.clinic.ehr.steps.names import column_label, plural, table_noun
from medschool.clinic.ehr.steps.planner import plan_of
from medschool.errors import RefusedError

ROOT = Path(__file__).parents[2]
PATIENCE = 60


def more_rows():
    """With ties, gaps and times at midnight, so that a changed meaning changes a result."""
    pick, rows = random.Random(0).choice, []

    def time():
        moment = datetime(2023, 1, 1) + timedelta(pick(range(730)), hours=pick((0, 9)))
        return pick([f"'{moment}'"] * 6 + ["NULL"])

    def text(*choices):
        return pick([*(f"'{one}'" for one in choices), "NULL"])

    for patient in range(10, 30):
        rows.append(("patients", patient, text("F", "M"), time(), pick([time(), "NULL"])))
        for stay in range(patient * 100, patient * 100 + pick(range(5))):
            kind, age = text("URGENT", "ELECTIVE"), pick([17, 18, 50, 51, 65, 66, 70, 71, "NULL"])
            rows.append(("admissions", patient, stay, time(), time(), kind, age))
            for _ in range(pick(range(3))):
                drug, route = text("Heparin", "heparin", "Insulin"), text("IV", "SC", "PO")
                rows.append(("prescriptions", stay, time(), drug, pick([1, 2.5, "NULL"]), route))
                rows.append(("diagnoses", stay, text("I50", "I509", "M170"), "'Other'"))
    return "".join(f"INSERT INTO {t} VALUES ({', '.join(map(str, r))});" for t, *r in rows)


@pytest.fixture(scope="module")
def ward_on(new_database):
    with ExitStack() as held:

        @cache
        def ward_on(engine):
            where = new_database(engine, HOSPITAL + more_rows())
            return held.enter_context(open_database(where, now=datetime(2024, 12, 31, 12)))

        yield ward_on


@pytest.fixture(scope="module", params=ENGINES)
def ward(request, ward_on):
    return ward_on(request.param)


def queries_in(name, engine):
    sections = re.findall(
        r"^--(.*)\n((?:[^-].*\n)*)", (ROOT / "tests/cases" / name).read_text(), re.M
    )
    return [sql for head, body in sections if engine in head.split() for sql in body.splitlines()]


def words(sql, database):
    return [step.text for step in plan_of(sql, database).steps]


def counts(sql, database):
    return [step.rows for step in steps_of(sql, database, seconds=PATIENCE)]


def rows_of(sql, database):
    try:
        rows = database.run(sql).rows
    except (QueryError, RefusedError):
        return None
    return rows if re.search(r"ORDER BY[^)]*$", sql) else sorted(rows, key=repr)


def assert_same_words_give_same_rows(sql, database):
    alike = {}
    for one in dict.fromkeys([sql, *mutants(sql)]):
        alike.setdefault(tuple(words(one, database)), []).append(one)
    for group in (group for group in alike.values() if len(group) > 1):
        results = [rows for one in group if (rows := rows_of(one, database)) is not None]
        assert all(rows == results[0] for rows in results), group


def test_the_manuals_example(hospital_db):
    manual = (ROOT / "docs/ehr-steps.md").read_text()
    sql = re.search(r"```sql\n(.*?)```", manual, re.DOTALL)[1]
    table = re.findall(r"^\| (\d+) \| (.*) \| *(\d*) \|$", manual, re.MULTILINE)
    steps = steps_of(sql, hospital_db, seconds=PATIENCE)
    found = [(str(n), step.text, str(step.rows or "")) for n, step in enumerate(steps, 1)]
    assert found == table


STAYS = "SELECT hadm_id FROM admissions WHERE "
JOINED = "patients p JOIN admissions a ON a.subject_id = p.subject_id"
SAID = [
    ("all", STAYS + "NOT age < 65", "Keep those whose age is at least 65."),
    ("all", STAYS + "65 < age", "Keep those whose age is more than 65."),
    ("all", STAYS + "age <> 65", "whose age is not 65 (and is not missing)."),
    ("all", STAYS + "age = NULL", "holds for no row, even if it is missing"),
    ("all", STAYS + "age > 70 OR age < 18 AND hadm_id = 1",
     "either the age is more than 70, or (the age is less than 18 and the admission ID is 1)."),
    ("all", STAYS + "NOT (age > 70 OR dischtime IS NULL)",
     "the age is at most 70 and the discharge time is not missing."),
    ("all", STAYS + "hadm_id NOT IN (SELECT hadm_id FROM diagnoses)",
     "none of the diagnoses from step 1 (if one of those is missing, this holds for no row)."),
    ("all", STAYS + "admittime <= '2024-06-01'", "no later than the start of 1 June 2024"),
    ("all", STAYS + "admission_type = 'a” or “b'", "is “a”” or “b”."),
    ("all", "SELECT sum(CASE WHEN age > 1 THEN 1 ELSE 0 END) + 1 FROM admissions",
     "Show (the number of admissions where the age is more than 1) + 1."),
    ("all", "SELECT count(CASE WHEN age > 1 THEN 1 ELSE 0 END) FROM admissions",
     "where (1 if the age is more than 1, otherwise 0) is not missing."),
    ("all", f"SELECT count(*) FROM {JOINED}", "Show the number of rows."),
    ("all", f"SELECT round(avg(a.age)) FROM {JOINED}", "(the average of the admission’s age) rou"),
    ("all", "SELECT drug FROM prescriptions GROUP BY drug ORDER BY count(*) DESC LIMIT 2",
     "Keep the 2 with the highest number of prescriptions (ties fall in any order)."),
    ("all", "SELECT age FROM admissions LIMIT 3", "In no set order, keep the first 3."),
    ("sqlite postgres", "SELECT sum(age) / count(*) FROM admissions", "(dropping the remainder)."),
    ("duckdb", "SELECT sum(age) / count(*) FROM admissions", "÷ the number of admissions."),
    ("sqlite", "SELECT dod FROM patients ORDER BY dod LIMIT 1", "a missing one counts as earliest"),
    ("duckdb", "SELECT dod FROM patients ORDER BY dod DESC LIMIT 1", "by death date (ties fall"),
    ("postgres", "SELECT dod FROM patients ORDER BY dod DESC LIMIT 1", "one counts as latest"),
    ("sqlite", STAYS + "admission_type LIKE 'u%'", "starts with “u” (ignoring capitals)."),
    ("duckdb postgres", STAYS + "admission_type LIKE 'u%'", "“u” (capitals must match)."),
    ("duckdb postgres", STAYS + "NOT age > ALL (SELECT age FROM admissions)",
     "is at most the age of at least one of the admissions from step 1."),
    ("duckdb postgres", STAYS + "extract(year FROM admittime) = extract(year FROM now()) - 1",
     "Keep those admitted in 2023 (last year)."),
    ("duckdb postgres", STAYS + "admittime < DATE '2023-01-31' + INTERVAL '1 month'",
     "before the start of 28 February 2023."),
    ("sqlite", STAYS + "admittime < date('2023-01-31', '+1 month')", "before 3 March 2023."),
    ("sqlite", STAYS + "strftime('%Y', admittime) = strftime('%Y', 'now', '-1 year')",
     "Keep those admitted in 2023 (last year)."),
    ("sqlite", STAYS + "strftime('%Y', admittime) = 2024", "every text counts as greater"),
    ("sqlite", STAYS + "strftime('%Y', admittime) = strftime('%Y', 'now') - 1", "as greater"),
    ("sqlite", STAYS + "strftime('%m', admittime) = '6'", "is “6” (compared as text)."),
    ("duckdb postgres", STAYS + "admittime >= current_date - 30",
     "no earlier than 1 December 2024 (30 days before today)."),
    ("sqlite", STAYS + "admittime > '2024'", "every text counts as greater"),
    ("sqlite", STAYS + "admittime <= '2024-06-01'", "00:00 on that day counts as later"),
    ("sqlite", STAYS + "admittime BETWEEN '2024-01-01' AND '2024-06-01'",
     "up to but not including 1 June 2024 (compared as text)."),
    ("sqlite", STAYS + "(julianday(dischtime) - julianday(admittime)) / 7 > 1",
     "((the time in days from the admission time to the discharge time) ÷ 7) is more than 1."),
    ("duckdb postgres", "SELECT * FROM (SELECT date_trunc('month', admittime) m FROM admissions) t",
     "Show the month."),
    ("sqlite", STAYS + "admittime > '2024-06-01T00:00:00'", "T00:00:00” (compared as text)."),
    ("sqlite", "SELECT dischtime - admittime FROM admissions", "Show `dischtime - admittime`."),
    ("sqlite", "SELECT 1 || age * 2 FROM admissions", "Show (1 followed by the age) × 2."),
    ("sqlite", STAYS + "age = 1 < 2", "Keep those where `age = 1 < 2`."),
    ("sqlite", "SELECT coalesce(age, dose) / 2 FROM admissions, prescriptions",
     "(whole numbers divide without a remainder)."),
    ("sqlite", "SELECT age FROM admissions GROUP BY subject_id", "the age of one of its rows."),
    ("duckdb", "FROM (FROM admissions) PIVOT (count(*) FOR age IN (12))", "PIVOT (count(*) FOR"),
    ("duckdb", STAYS + "age > 1 USING SAMPLE 2", "Run `SELECT hadm_id FROM admissions WHERE"),
]  # fmt: skip


def test_steps_say_what_the_engine_does(ward):
    for engines, sql, expected in SAID:
        if engines == "all" or ward.dialect in engines:
            ward.run(sql)
            assert expected in " ".join(words(sql, ward)), sql


# Each of the changes alters the meaning, whatever the rows.
CHANGES = {
    "operator": (STAYS + "age {} 65", "=", "<>", "<", "<=", ">", ">="),
    "value": (STAYS + "admission_type = {}", "'a'", "'A'", "'a '", "''", "'1'", "'a''b'"),
    "negation": (STAYS + "{}", "age IN (1, 2)", "age NOT IN (1, 2)", "age BETWEEN 1 AND 2",
                 "age NOT BETWEEN 1 AND 2", "age IS NULL", "age IS NOT NULL"),
    "distinct": ("SELECT {} FROM admissions", "age", "DISTINCT age", "count(age)", "count(*)",
                 "count(DISTINCT age)", "sum(age)", "sum(DISTINCT age)"),
    "order": ("SELECT age FROM admissions ORDER BY {} LIMIT 1", "age NULLS FIRST", "hadm_id",
              "age NULLS LAST", "age DESC NULLS FIRST", "age DESC NULLS LAST", "age, hadm_id"),
    "limit": ("SELECT age FROM admissions ORDER BY age {}", "", "LIMIT 1", "LIMIT 2",
              "LIMIT 1 OFFSET 1", "LIMIT 1 OFFSET 2", "LIMIT 2 OFFSET 1"),
    "join": ("SELECT age FROM patients {} JOIN admissions USING (subject_id)", "INNER", "LEFT",
             "RIGHT", "FULL"),
    "on or where": (f"SELECT age FROM {JOINED.replace('JOIN', 'LEFT JOIN')} {{}} age > 1", "AND",
                    "OR", "WHERE"),
    "brackets": (STAYS + "{}", "age = 1 AND hadm_id = 2 OR subject_id = 3",
                 "age = 1 AND (hadm_id = 2 OR subject_id = 3)",
                 "NOT (age = 1 AND hadm_id = 2) OR subject_id = 3",
                 "NOT (age = 1 AND hadm_id = 2 OR subject_id = 3)",
                 "age = 1 OR hadm_id = 2 OR subject_id = 3"),
    "aggregate": ("SELECT {} FROM admissions", "min(age)", "max(age)", "avg(age)", "sum(age) + 1",
                  "sum(age + 1)", "round(avg(age))", "avg(round(age))", "avg(age) OVER ()"),
    "date unit": (STAYS + "admittime < {}", "1 day", "1 month", "1 year", "2 day", "1 hour"),
}  # fmt: skip


@pytest.mark.parametrize("kind", CHANGES)
def test_each_change_of_meaning_has_its_own_words(ward, kind):
    form, *choices = CHANGES[kind]
    if kind == "date unit":
        later = (
            "datetime(dischtime, '+{}')"
            if ward.dialect == "sqlite"
            else "dischtime + INTERVAL '{}'"
        )
        form = form.format(later)
    said = {" ".join(words(form.format(one), ward)) for one in choices}
    assert len(said) == len(choices)
    assert "`" not in "".join(said)


def test_mutants_with_the_same_words_give_the_same_rows(ward):
    for sql in queries_in("steps.sql", ward.dialect)[ENGINES.index(ward.dialect) :: 4]:
        assert_same_words_give_same_rows(sql, ward)


OLD = "SELECT 1 FROM admissions WHERE age > 50"
BY_PATIENT = "SELECT 1 FROM admissions GROUP BY subject_id"
PAIRS = "SELECT 1 FROM patients, admissions WHERE patients.subject_id = admissions.subject_id"
UNADMITTED = "SELECT 1 FROM patients WHERE subject_id NOT IN (SELECT subject_id FROM admissions)"
# For each step a table, a query with as many rows as it leaves, a number, or None for no count.
COUNTED = {
    "SELECT DISTINCT age FROM admissions WHERE age > 50 AND (age = 51 OR dischtime IS NULL) "
    "ORDER BY age LIMIT 50 OFFSET 1": [
        "admissions", OLD, f"{OLD} AND age = 51 UNION ALL {OLD} AND age > 51 AND dischtime IS NULL",
        few := f"{OLD} AND dischtime IS NULL OR age = 51 GROUP BY age", f"{few} LIMIT 99 OFFSET 1"],
    f"SELECT gender, count(*) FROM {JOINED} WHERE age > 50 GROUP BY 1 HAVING min(age) = 51": [
        "patients", PAIRS, f"{PAIRS} AND age > 50", f"{PAIRS} AND age > 50 GROUP BY gender",
        *[f"{PAIRS} AND age = 51 GROUP BY gender"] * 2],
    "SELECT count(*) FROM patients LEFT JOIN admissions USING (subject_id) WHERE hadm_id IS NULL": [
        "patients", f"{PAIRS} UNION ALL {UNADMITTED}", UNADMITTED, 1],
    "WITH r AS (SELECT *, row_number() OVER (PARTITION BY subject_id ORDER BY hadm_id) AS n "
    "FROM admissions) SELECT age FROM r WHERE n = 2": [
        "admissions", "admissions", *[f"{BY_PATIENT} HAVING count(*) > 1"] * 2],
    "SELECT dob FROM patients p WHERE EXISTS "
    "(SELECT 1 FROM admissions a WHERE a.subject_id = p.subject_id)": [
        "patients", None, None, BY_PATIENT, BY_PATIENT],
    "SELECT subject_id FROM patients EXCEPT SELECT subject_id FROM admissions": [
        "patients", "admissions", UNADMITTED],
    "SELECT abs(age) AS abs, count(*) FROM admissions WHERE abs(age) > 50 GROUP BY 1": [
        "admissions", OLD, *[f"{OLD} GROUP BY age"] * 2],
    "SELECT max(age) FROM admissions WHERE age > 500": ["admissions", 0, 1],
    "SELECT max(age) FROM admissions HAVING min(age) > 500": ["admissions", 1, 0, 0],
    "WITH t AS (SELECT * FROM admissions WHERE age > 50) SELECT count(*) FROM "
    "(WITH u AS (SELECT * FROM t WHERE age < 66) SELECT age FROM u GROUP BY age) g": [
        "admissions", OLD, f"{OLD} AND age <= 65", f"{OLD} AND age <= 65 GROUP BY age", 1],
    f"{PAIRS} AND age > 50": ["patients", None, None, *[f"{PAIRS} AND age >= 51"] * 2],
}  # fmt: skip


def test_counts_equal_those_of_queries_written_for_each_step(ward):
    def count(one):
        if not isinstance(one, str):
            return one
        return len(ward.run(one if " " in one else f"SELECT * FROM {one}").rows)

    for sql, expected in COUNTED.items():
        assert counts(sql, ward) == list(map(count, expected)), sql


@pytest.mark.parametrize("name", ["steps.sql", "analysts.sql"])
def test_the_last_step_leaves_the_rows_of_the_answer(hospital_db, name):
    queries, uncounted, whole = queries_in(name, hospital_db.dialect), [], []
    for sql in queries:
        rows, steps = hospital_db.run(sql).rows, steps_of(sql, hospital_db, seconds=PATIENCE)
        assert steps[-1].rows in (len(rows), None), sql
        for number, step in enumerate(steps, 1):
            assert all(int(one) < number for one in re.findall(r"step (\d+)", step.text)), sql
        uncounted += [sql] * (steps[-1].rows is None)
        whole += [sql] * steps[0].text.startswith("Run `SELECT")
    assert len(queries) > 25 and len(uncounted) <= 1
    assert len(whole) <= (7 if name == "analysts.sql" else 1)


def test_gold_queries_of_ehrsql_have_steps_without_sql(public_data, new_database):
    folder = public_data / "ehrsql"
    queries = [case.sql for case in read_folder(folder / "valid").cases if case.sql]
    where = new_database("sqlite", (folder / "mimic_iv.sql").read_text())
    with open_database(where, now=PRESENT) as database:
        for sql in random.Random(0).sample(queries, 100):
            steps = plan_of(sql, database).steps
            assert all("`" not in step.text and step.count is not None for step in steps), sql


class Failing:
    """Fails every query that names `word`."""

    def __init__(self, database, word):
        self.database, self.word = database, word

    def __getattr__(self, name):
        return getattr(self.database, name)

    def run(self, sql, limits):
        assert limits.seconds <= PATIENCE
        if self.word in sql:
            raise QueryError("It ran out of time.")
        return self.database.run(sql, limits)


def test_a_count_that_fails_is_left_out_and_the_others_stay(hospital_on):
    sql = "SELECT age FROM admissions WHERE hadm_id IN (SELECT hadm_id FROM diagnoses) LIMIT 2"
    database = hospital_on("sqlite")
    assert counts(sql, Failing(database, "WHERE")) == [6, 6, None, None, None]
    assert {step.rows for step in steps_of(sql, database, seconds=0)} == {None}


def test_numbers_can_go_on_from_an_earlier_query(hospital_on):
    sql = STAYS + "hadm_id IN (SELECT hadm_id FROM diagnoses)"
    assert "the diagnoses from step 5." in steps_of(sql, hospital_on("sqlite"), 5)[2].text


def test_what_is_past_wording_is_quoted_whole(hospital_on):
    doubling = ", ".join(f"a{n} + a{n} AS a{n + 1}" for n in range(40))
    for sql in (f"SELECT 1 AS a0, {doubling} ORDER BY a40", "SELECT 1 /* never closed"):
        (step,) = steps_of(sql, hospital_on("sqlite"), seconds=0)
        assert step.text == f"Run `{sql}`."


def test_names_are_spelt_out_only_where_that_is_safe():
    labels = {
        "admittime": "admission time", "HADM_ID": "admission ID", "birthDate": "birth date",
        "REASONDESCRIPTION": "reason description", "duration_min": "duration min",
        "charted": "charted", "größe": "größe",
    }  # fmt: skip
    assert {name: column_label(name) for name in labels} == labels
    nouns = [plural(table_noun(name)) for name in ("icustays", "diagnoses_icd", "person", "status")]
    assert nouns == ["ICU stays", "ICD diagnoses", "people", "statuses"]
