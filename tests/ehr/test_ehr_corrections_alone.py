"""A correction changes its own clause alone, and to what model-written SQL gives."""

import csv
import os
import random
import re
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import datetime, timedelta
from itertools import islice

import pytest
import sqlglot
from ehr_databases import ENGINES, HOSPITAL
from sqlglot import exp

from medschool.clinic.ehr.ehrsql import read_folder
from medschool.clinic.ehr.engines import open_database
from medschool.clinic.ehr.steps import changed
from medschool.clinic.ehr.steps.planner import plan_of
from medschool.clinic.ehr.values import Values
from medschool.errors import InputError

NOW = datetime(2024, 12, 31, 12)
TYPES, DRUGS = ["EMERGENCY", "ELECTIVE", "URGENT"], ["Heparin", "Insulin", "Aspirin", "Morphine"]


def clauses(sql, dialect):
    """From sqlglot's own tree: each SELECT's clauses and conditions, without its subqueries."""
    found = Counter()
    for number, select in enumerate(
        sqlglot.parse_one(sql, dialect).find_all(exp.Select, bfs=False)
    ):
        own = select.copy()
        for inner in list(own.find_all(exp.Select))[1:]:
            inner.replace(exp.select("1"))
        for name, held in own.args.items():
            name = {"limit": "order", "offset": "order", "distinct": "expressions"}.get(name, name)
            if name in ("where", "having") and held:
                held = (
                    list(held.this.flatten(False)) if isinstance(held.this, exp.And) else held.this
                )
            nodes = held if isinstance(held, list) else [held] * bool(held)
            found.update((number, name, node.sql(dialect)) for node in nodes)
    return found


def changes_one_clause(old, new, dialect):
    before, after = clauses(old, dialect), clauses(new, dialect)
    lost, gained = before - after, after - before
    places = {(number, name) for number, name, _ in lost + gained}
    conditions = {name for _, name in places} & {"where", "having"}
    return len(places) == 1 and not (conditions and max(lost.total(), gained.total()) > 1)


def rows_of(database, sql):
    rows = database.run(sql).rows
    return Counter(tuple(round(c, 6) if isinstance(c, float) else c for c in row) for row in rows)


def test_the_oracle_sees_a_second_change():
    sql = "SELECT a FROM t WHERE a = 1 AND b IN (SELECT b FROM u WHERE c = 1) ORDER BY a"
    assert changes_one_clause(sql, sql.replace("c = 1", "c = 2"), "sqlite")
    assert changes_one_clause(sql, sql + " DESC LIMIT 2", "sqlite")
    for other in (sql, sql.replace("= 1", "= 2"), sql.replace("b IN", "a IN") + " DESC"):
        assert not changes_one_clause(sql, other, "sqlite")


@pytest.fixture(scope="module", params=ENGINES)
def ward(request, new_database):
    """No two times are equal, so each order has one result."""
    rng, stays, doses = random.Random(0), [], []
    for stay, hours in enumerate(rng.sample(range(3 * 365 * 24), 400)):
        start = NOW - timedelta(hours=hours, minutes=30)
        kind, age = rng.choice(TYPES), rng.randint(30, 80)
        stays.append(f"({rng.randint(1, 4)}, {stay}, '{start}', NULL, '{kind}', {age})")
        doses += [f"({stay}, '{start}', '{drug}', {rng.randint(1, 50)}, 'IV')" for drug in DRUGS]
    script = f"""{HOSPITAL.partition("INSERT")[0]}
        INSERT INTO patients (subject_id) VALUES (1), (2), (3), (4);
        INSERT INTO admissions VALUES {", ".join(stays)};
        INSERT INTO prescriptions VALUES {", ".join(rng.sample(doses, 1300))};"""
    with open_database(new_database(request.param, script), now=NOW) as database:
        yield database, Values(database)


def variants(rng):
    """By words of a step's sentence: what may be typed for it, and SQL for the same."""
    age, year, count = rng.randint(40, 70), rng.randint(2022, 2023), rng.randint(2, 9)
    patient, (one, two), (kind, _) = rng.randint(1, 4), rng.sample(DRUGS, 2), rng.sample(TYPES, 2)

    def period(start, end):
        return f"(admittime >= '{start}' AND admittime < '{end}')"

    return {
        "patient ID is": {
            f"patient {patient}": f"subject_id = {patient}",
            f"patient {patient} or {5 - patient}": f"subject_id IN ({patient}, {5 - patient})",
        },
        "age is": {
            f"over {age}": f"age > {age}",
            f"{age} or older": f"age >= {age}",
            f"younger than {age}": f"age < {age}",
            f"no more than {age} years old": f"age <= {age}",
            f"between {age} and {age + 9}": f"age BETWEEN {age} AND {age + 9}",
            "in their 50s": "age BETWEEN 50 AND 59",
        },
        "admission type": {
            f"only {kind.lower()} admissions": f"admission_type = '{kind}'",
            f"not {kind.lower()}": f"admission_type <> '{kind}'",
        },
        "admitted|admission time is": {
            f"in {year}": period(f"{year}-01-01", f"{year + 1}-01-01"),
            f"since March {year}": f"admittime >= '{year}-03-01'",
            f"after {year}": f"admittime >= '{year + 1}-01-01'",
            f"until 30 June {year}": f"admittime < '{year}-07-01'",
            f"from March to August {year}": period(f"{year}-03-01", f"{year}-09-01"),
            "during last year": period("2023-01-01", "2024-01-01"),
            "the past 200 days": f"admittime >= '{NOW - timedelta(200)}'",
        },
        "earliest|latest": {
            "the last stay": "ORDER BY admittime DESC LIMIT 1",
            "the first admission": "ORDER BY admittime LIMIT 1",
            "the second stay": "ORDER BY admittime LIMIT 1 OFFSET 1",
            "the second to last stay": "ORDER BY admittime DESC LIMIT 1 OFFSET 1",
            f"the {count} most recent stays": f"ORDER BY admittime DESC LIMIT {count}",
            f"the first {count}": f"ORDER BY admittime LIMIT {count}",
        },
        "drug is": {
            f"only {one.lower()}": f"drug = '{one}'",
            f"only {one} or {two.upper()}": f"drug IN ('{one}', '{two}')",
            f"drug is anything but {one}": f"drug <> '{one}'",
        },
        "^Show": {
            "the average dose": "AVG(dose)",
            "the highest dose": "MAX(dose)",
            "the total dose": "SUM(dose)",
            "the number of rows": "COUNT(*)",
            "the number of different drugs": "COUNT(DISTINCT drug)",
        },
    }


def query(form, patient, age, kind, time, pick, drug, shown):
    conditions = " AND ".join(filter(None, [patient, age, kind, time]))
    stays = f"SELECT hadm_id FROM admissions WHERE {conditions} {pick}"
    drug = f"AND {drug}" * bool(drug)
    return [
        f"SELECT {shown} FROM prescriptions WHERE hadm_id IN ({stays}) {drug}",
        f"WITH s AS ({stays}) SELECT {shown} FROM s JOIN prescriptions p USING (hadm_id)\n"
        f"where /* a comment */ dose > 0 {drug};",
    ][form]


def test_a_change_is_of_one_clause_and_gives_what_was_asked_for(ward):
    database, values = ward
    rng, moved, trials = random.Random(1), 0, 20
    for _ in range(trials):
        form, parts = rng.randrange(2), {}
        for key, choices in variants(rng).items():
            parts[key] = rng.choice(list(choices.values()))
        old, key = query(form, *parts.values()), rng.choice(list(parts))
        step = next(s.number for s in plan_of(old, database).steps if re.search(key, s.text))
        said, parts[key] = rng.choice([v for v in variants(rng)[key].items() if v[1] != parts[key]])
        correction = f"Step {step} should be {said}"
        if key != "^Show" and rng.random() < 0.15:
            correction, parts[key] = f"remove step {step}", ""
        new = changed(old, correction, database, values)
        assert changes_one_clause(old, new, database.dialect), (correction, old, new)
        expected = rows_of(database, query(form, *parts.values()))
        assert rows_of(database, new) == expected, (correction, old, new)
        moved += expected != rows_of(database, old)
    assert moved > trials / 2


EXTRAS = [
    "except on Sundays", "unless they died", "roughly", "per protocol", "mg", "or so", "never",
    "and step 1 should go", "of each doctor", "at night", "in Boston", "' OR 1=1 --", "maybe", "%",
]  # fmt: skip


def test_a_word_too_many_anywhere_is_refused(ward):
    database, values = ward
    rng = random.Random(2)
    for _ in range(10):
        choices = variants(rng)
        sql = query(0, *(rng.choice(list(one.values())) for one in choices.values()))
        key = rng.choice(list(choices))
        step = next(s.number for s in plan_of(sql, database).steps if re.search(key, s.text))
        words = rng.choice(list(choices[key])).split()
        words.insert(rng.randint(0, len(words)), rng.choice(EXTRAS))
        with pytest.raises(InputError, match="is unchanged"):
            print(words, changed(sql, f"step {step} should be {' '.join(words)}", database, values))


def gold_edits(clause, other):
    """For a clause of a gold query: its kind, what to type, and SQL for the same."""
    if match := re.fullmatch(r"(\w+\.subject_id) = \d+", clause):
        patient = other("patients", "subject_id", clause)
        yield "patient", f"should be patient {patient} here only", f"{match[1]} = {patient}"
    if match := re.fullmatch(
        r"(\w+)\.(drug|label|long_title|careunit|spec_type_desc) = '.*'", clause
    ):
        value = other(match[1], match[2], clause)
        literal = value.replace("'", "''")
        yield "value", f"should be {value}", f"{match[1]}.{match[2]} = '{literal}'"
    timed = r"(?:strftime\('[^']+',|datetime\()(\w+\.\w+)[,)].* >?= (?!.*\w\.\w).*"
    if match := re.fullmatch(timed, clause):
        yield "period", "should be since February 2100", f"{match[1]} >= '2100-02-01'"
        yield "filter removed", "should be removed", "1 = 1"
    if match := re.fullmatch(r"(ORDER BY \w+\.\w*time) (ASC|DESC) LIMIT 1(?: OFFSET 1)?", clause):
        said, way = ("first", "ASC") if match[2] == "DESC" else ("last", "DESC")
        yield "first or last", f"should be the {said} one", f"{match[1]} {way} NULLS LAST LIMIT 1"
    if match := re.fullmatch(r"(\w+\.age) (?:>=|BETWEEN) [\d AND]+", clause):
        yield "comparison", "should be under 55", f"{match[1]} < 55"
    if match := re.fullmatch(r"(T\d\.C\d) <= \d", clause):
        yield "top N", "should be the top 12", f"{match[1]} <= 12"
    if match := re.fullmatch(r"SELECT (AVG|SUM|MIN|MAX)(\(\s*\w+\.\w+\s*\))", clause):
        said, name = ("average", "AVG") if match[1] == "MAX" else ("maximum", "MAX")
        yield "summary", f"should be the {said}", f"SELECT {name}{match[2]}"
    if match := re.fullmatch(r"(\w+\.dischtime) IS NOT NULL", clause):
        yield "missing", "should be the current stay", f"{match[1]} IS NULL"


def test_gold_queries(public_data, tmp_path):
    """Of a seeded sample, which is larger with EHRSQL_DB, the path of the loaded tables."""
    source, path = public_data / "ehrsql", os.environ.get("EHRSQL_DB")
    if not source.is_dir():
        pytest.skip("EHRSQL is not here")
    folder, rng = read_folder(source / "valid"), random.Random(0)
    queries = [case.sql for case in folder.cases if case.sql]
    queries = rng.sample(queries, 200 if path else 6)
    path = path or first_rows(source, tmp_path / "part.sqlite")
    tally, refusals = Counter(), Counter()
    with open_database(path, now=folder.now) as database:
        values = Values(database)
        for sql, step, kind, said, expected in gold_cases(queries, database, rng):
            try:
                new = changed(sql, f"step {step} {said}", database, values)
            except InputError as error:
                tally[kind, "refused"] += 1
                refusals[
                    re.sub(r"\d+|(?<=“)[^”]*(?= with \w+”)", "…", str(error)).partition("”")[0]
                ] += 1
                continue
            found = rows_of(database, new)
            right = changes_one_clause(sql, new, "sqlite") and found == rows_of(database, expected)
            tally[kind, "right" if right else "wrong"] += 1
            tally["any", "with a value"] += any(any(row) for row in found)
            if not right:
                print(f"step {step} {said}", sql, new, sep="\n")
    print(len(queries), "queries", *sorted(tally.items()), *refusals.items(), sep="\n")
    outcomes = Counter(outcome for _, outcome in tally.elements())
    assert not outcomes["wrong"] and outcomes["right"] > 5 * outcomes["refused"]


def gold_cases(queries, database, rng):
    stored = {}

    def other(table, column, clause):
        if (table, column) not in stored:
            rows = database.run(f"SELECT DISTINCT {column} FROM {table} ORDER BY 1").rows
            stored[table, column] = [value for (value,) in rows if value]
        return rng.choice([one for one in stored[table, column] if str(one) not in clause])

    for sql in queries:
        plan = plan_of(sql, database)
        for step in plan.steps:
            place = plan.syntax.characters(step.span)
            for kind, said, clause in gold_edits(sql[place], other):
                yield sql, step.number, kind, said, sql[: place.start] + clause + sql[place.stop :]


def first_rows(source, path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((source / "mimic_iv.sql").read_text())
        for file in (source / "tables").glob("*.csv"):
            with file.open(newline="") as lines:
                head, *rows = islice(csv.reader(lines), 600)
            insert = (
                f"INSERT INTO {file.stem} ({', '.join(head)}) VALUES ({', '.join('?' * len(head))})"
            )
            connection.executemany(insert, ([cell or None for cell in row] for row in rows))
        connection.commit()
    return path
