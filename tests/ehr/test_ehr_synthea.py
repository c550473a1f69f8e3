"""Ten questions each on Synthea's CSV and FHIR, confirmed once and asked with other values.

All of it is model-written. The check is a second query, which SQLite runs on the files' own text.
"""

import csv
import json
import sqlite3
from contextlib import closing

import pytest

import medschool

NOW = "2024-03-01"
# The wording, its confirmed values and query, the values asked for, and the check.
CSV = [
    (
        "How many patients have had {}?",
        ["stress"],
        "SELECT count(DISTINCT patient) FROM conditions WHERE description = 'Stress (finding)'",
        ["social isolation"],
        "SELECT count(*) FROM patients WHERE id IN "
        "(SELECT patient FROM conditions WHERE description LIKE 'Social isolation%')",
    ),
    (
        "How many {} encounters were there in {}?",
        ["wellness", 2022],
        "SELECT count(*) FROM encounters WHERE encounterclass = 'wellness' AND year(start) = 2022",
        ["ambulatory", 2023],
        "SELECT sum(encounterclass = 'ambulatory' AND start LIKE '2023%') FROM encounters",
    ),
    (
        "How many patients were ever prescribed {}?",
        ["lisinopril"],
        "SELECT count(DISTINCT patient) FROM medications WHERE description ILIKE '%lisinopril%'",
        ["simvastatin"],
        "SELECT count(DISTINCT patient) FROM medications "
        "WHERE instr(lower(description), 'simvastatin')",
    ),
    (
        "What was the last {} of patient {}?",
        ["body height", "3edac2e3-d223-6fae-d515-daf96ef6bc76"],
        "SELECT CAST(value AS DOUBLE) FROM observations WHERE description = 'Body Height' AND "
        "patient = '3edac2e3-d223-6fae-d515-daf96ef6bc76' ORDER BY date DESC LIMIT 1",
        ["heart rate", "9d188916-8390-282b-3ec2-73fce6e08649"],
        "SELECT v FROM (SELECT value + 0 AS v, max(date) FROM observations "
        "WHERE description = 'Heart rate' AND patient LIKE '9d188916%')",
    ),
    (
        "What is the average {}?",
        ["body weight"],
        "SELECT avg(CAST(value AS DOUBLE)) FROM observations WHERE description = 'Body Weight'",
        ["systolic blood pressure"],
        "SELECT total(value) / count(*) FROM observations WHERE code = '8480-6'",
    ),
    (
        "How many living patients are over {}?",
        [65],
        "SELECT count(*) FROM patients WHERE deathdate IS NULL "
        "AND date_sub('year', birthdate, current_date) > 65",
        [40],
        "SELECT sum(deathdate = '' AND birthdate <= '1983-03-01') FROM patients",
    ),
    (
        "What are the {} commonest conditions?",
        [3],
        "SELECT description FROM conditions GROUP BY 1 ORDER BY count(*) DESC LIMIT 3",
        ["five"],
        "SELECT d FROM (SELECT description AS d, count(*) AS n FROM conditions GROUP BY d) "
        "ORDER BY -n LIMIT 5",
    ),
    (
        "How many patients came back within {} days of an {} encounter?",
        [30, "inpatient"],
        "SELECT count(DISTINCT a.patient) FROM encounters a JOIN encounters b "
        "ON a.patient = b.patient AND b.start > a.stop AND b.start <= a.stop + INTERVAL 30 DAY "
        "WHERE a.encounterclass = 'inpatient'",
        [90, "emergency"],
        "SELECT count(DISTINCT patient) FROM encounters a WHERE encounterclass = 'emergency' "
        "AND EXISTS (SELECT 1 FROM encounters b WHERE b.patient = a.patient AND b.start > a.stop "
        "AND julianday(b.start) - julianday(a.stop) <= 90)",
    ),
    (
        "What did encounters cost in {}?",
        ["March 2023"],
        "SELECT sum(total_claim_cost) FROM encounters "
        "WHERE start >= '2023-03-01' AND start < '2023-04-01'",
        ["December 2023"],
        "SELECT total(total_claim_cost) FROM encounters WHERE start LIKE '2023-12%'",
    ),
    (
        "How many patients live in zip code {}?",
        ["01040"],
        "SELECT count(*) FROM patients WHERE zip = '01040'",
        ["02155"],
        "SELECT sum(zip = '02155') FROM patients",
    ),
]
FHIR = [
    (
        "How many patients have had {}?",
        ["acute bronchitis"],
        "SELECT count(DISTINCT patient_id) FROM condition "
        "WHERE description = 'Acute bronchitis (disorder)'",
        ["viral sinusitis"],
        "SELECT count(DISTINCT who) FROM r WHERE kind = 'Condition' AND what LIKE 'Viral sinus%'",
    ),
    (
        "How many {} encounters have there been since {}?",
        ["emergency", 2010],
        "SELECT count(*) FROM encounter WHERE class = 'emergency' AND start_time >= '2010-01-01'",
        ["ambulatory", 2015],
        "SELECT count(*) FROM r WHERE kind = 'Encounter' AND j ->> '$.class.code' = 'AMB' "
        "AND j ->> '$.period.start' > '2015'",
    ),
    (
        "How many prescriptions of {} were there?",
        ["naproxen"],
        "SELECT count(*) FROM medication_request WHERE description ILIKE '%naproxen%'",
        ["acetaminophen"],
        "SELECT count(*) FROM r WHERE kind = 'MedicationRequest' "
        "AND j ->> '$.medicationCodeableConcept.text' LIKE '%acetaminophen%'",
    ),
    (
        "What was the latest {} of {}?",
        ["body height", "Ned Hintz"],
        "SELECT o.value FROM observation o JOIN patient p ON p.id = o.patient_id WHERE p.name = "
        "'Ned Hintz' AND o.description = 'Body Height' ORDER BY o.effective_time DESC LIMIT 1",
        ["body weight", "Adán Portillo"],
        "SELECT j ->> '$.valueQuantity.value' FROM r WHERE file LIKE 'Adan%' "
        "AND what = 'Body Weight' ORDER BY j ->> 'effectiveDateTime' DESC LIMIT 1",
    ),
    (
        "What is the highest {} on record?",
        ["body weight"],
        "SELECT max(value) FROM observation WHERE description = 'Body Weight'",
        ["body mass index"],
        "SELECT max(j ->> '$.valueQuantity.value') FROM r WHERE what = 'Body Mass Index'",
    ),
    (
        "How many {} patients were born before {}?",
        ["female", 2000],
        "SELECT count(*) FROM patient WHERE gender = 'female' AND birth_date < '2000-01-01'",
        ["male", 1980],
        "SELECT sum(j ->> 'gender' = 'male' AND j ->> 'birthDate' < '1980') FROM r",
    ),
    (
        "How often was {} done?",
        ["colonoscopy"],
        "SELECT count(*) FROM procedure WHERE description = 'Colonoscopy'",
        ["electrical cardioversion"],
        "SELECT sum(what = 'Electrical cardioversion') FROM r WHERE kind = 'Procedure'",
    ),
    (
        "Which vaccines has {} had?",
        ["Ned Hintz"],
        "SELECT DISTINCT description FROM immunization "
        "WHERE patient_id IN (SELECT id FROM patient WHERE name = 'Ned Hintz')",
        ["Crysta Rogahn"],
        "SELECT DISTINCT j ->> '$.vaccineCode.text' FROM r "
        "WHERE kind = 'Immunization' AND file LIKE 'Crysta%'",
    ),
    (
        "How many patients had more than {} encounters?",
        [20],
        "SELECT count(*) FROM (SELECT 1 FROM encounter GROUP BY patient_id HAVING count(*) > 20)",
        [12],
        "SELECT sum(n > 12) FROM (SELECT sum(kind = 'Encounter') AS n FROM r GROUP BY file)",
    ),
    (
        "How many vaccines were given in the last {} years?",
        [5],
        "SELECT count(*) FROM immunization WHERE occurrence_time >= current_date - INTERVAL 5 YEAR",
        [10],
        "SELECT sum(j ->> 'occurrenceDateTime' >= '2014-03-01') FROM r WHERE kind = 'Immunization'",
    ),
]


def read_tables(folder, raw):
    for name in ("patients", "conditions", "encounters", "medications", "observations"):
        head, *rows = csv.reader((folder / f"{name}.csv").read_text("utf-8").splitlines())
        raw.execute(f"CREATE TABLE {name} ({', '.join(head)})")
        raw.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(head))})", rows)


def read_bundles(folder, raw):
    raw.execute(
        "CREATE TABLE r (file, j, kind AS (j ->> 'resourceType'), what AS (j ->> '$.code.text'), "
        "who AS (j ->> '$.subject.reference'))"
    )
    for file in folder.glob("*.json"):
        entries = json.loads(file.read_bytes())["entry"]
        rows = ((file.name, json.dumps(entry["resource"])) for entry in entries)
        raw.executemany("INSERT INTO r VALUES (?, ?)", rows)


def plain(rows):
    return sorted(cell if isinstance(cell, str) else round(cell, 6) for (cell,) in rows)


@pytest.mark.parametrize(
    ("name", "read", "cases"), [("csv", read_tables, CSV), ("fhir_r4", read_bundles, FHIR)]
)
def test_ten_questions(public_data, tmp_path, name, read, cases):
    source, database = public_data / "synthea" / name, tmp_path / "record.duckdb"
    medschool.ehr.load(source, out=database, progress=False)
    with medschool.ehr.ask(database, now=NOW) as record, closing(sqlite3.connect("")) as raw:
        read(source, raw)
        for wording, confirmed, sql, *_ in cases:
            record.confirm(record.run(wording.format(*confirmed), sql))
        found, expected = {}, {}
        for wording, _, _, asked, check in cases:
            answer = record.ask(wording.format(*asked))
            found[wording] = answer.reason or plain(answer.rows)
            expected[wording] = plain(raw.execute(check))
    assert all(map(all, expected.values()))
    assert found == expected
