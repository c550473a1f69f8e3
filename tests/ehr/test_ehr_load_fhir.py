"""Tables from FHIR. The oracles are literal values, and a plain reading of Synthea's JSON."""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime

import duckdb
import pytest

from medschool.clinic.ehr.loading.job import load
from medschool.errors import InputError

LOINC, SNOMED = "http://loinc.org", "http://snomed.info/sct"
ANN = {"reference": "Patient/007"}


def resource(kind, id_, **fields):
    return {"resourceType": kind, "id": id_, **fields}


def code(system, code, text):
    return {"coding": [{"system": system, "code": code, "display": text}]}


def bundle(*resources):
    entries = [{"fullUrl": f"urn:uuid:u-{one['id']}", "resource": one} for one in resources]
    return json.dumps({"resourceType": "Bundle", "entry": entries}, indent=1)


def lines(*resources):
    return "".join(json.dumps(one) + "\n" for one in resources)


def load_files(folder, files, out="out.duckdb", **options):
    (folder / "source").mkdir()
    for name, text in files.items():
        (folder / "source" / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return load(folder / "source", folder / out, progress=False, **options)


PATIENT = resource(
    "Patient",
    "007",
    birthDate="1950-06",
    name=[{"use": "maiden", "family": "Old"}, {"given": ["Ann", "B"], "family": "Müller"}],
    address=[{"postalCode": "02134"}],
    identifier=[{"system": "http://h/mrn", "value": "42"}],
)
DIABETES = code(SNOMED, "44054006", "Diabetes")
DIABETES["coding"].insert(0, {"system": "http://hl7.org/fhir/sid/icd-9-cm", "code": "250.00"})
PRESSURE = resource(
    "Observation",
    "bp",
    subject=ANN,
    effectiveDateTime="2024-01-31T23:30:00-05:00",
    component=[
        {
            "code": code(LOINC, "8480-6", "Systolic"),
            "valueQuantity": {"value": 120, "unit": "mmHg"},
        },
        {"code": code(LOINC, "8462-4", "Diastolic"), "valueQuantity": {"value": 80}},
    ],
)
REFERENCES = {
    "urn:uuid:u-007": "007",
    "Patient/007": "007",
    "https://h/fhir/Patient/007/_history/2": "007",
    "Patient?identifier=http://h/mrn%7C42": "007",
    "Patient?identifier=42": "007",
    "Patient?identifier=other|007": "Patient?identifier=other|007",
    "Group/007": None,
}


def version(number, value):
    meta = {"versionId": str(number)}
    return resource("Observation", "k", subject=ANN, meta=meta, valueQuantity={"value": value})


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    metformin = code("http://www.nlm.nih.gov/research/umls/rxnorm", "860975", "Metformin")
    shots = (
        resource("Immunization", str(i), patient={"reference": r}) for i, r in enumerate(REFERENCES)
    )
    low = {"value": 5, "comparator": "<"}
    ranges = [{"type": code("", "therapeutic", ""), "low": {"value": 2}}, {"high": {"value": 10}}]
    files = {
        "a.json": bundle(
            PATIENT,
            resource("Condition", "c", subject={"reference": "urn:uuid:u-007"}, code=DIABETES),
            resource(
                "Condition",
                "mistake",
                subject=ANN,
                verificationStatus=code("", "entered-in-error", ""),
            ),
            PRESSURE,
            version(10, 4.5),
        ),
        "b.json": bundle(PATIENT, PRESSURE, version(9, 9.9)).encode("utf-16"),
        "Immunization.ndjson.gz": gzip.compress(lines(*shots).encode()),
        "more.ndjson": lines(
            resource("Observation", "crp", subject=ANN, valueQuantity=low, referenceRange=ranges),
            resource("Medication", "m", code=metformin),
            resource(
                "MedicationRequest",
                "shared",
                medicationReference={"reference": "Medication/m"},
                reasonReference=[{"reference": "Observation/bp"}, {"reference": "Condition/c"}],
            ),
            resource(
                "MedicationRequest",
                "within",
                contained=[resource("Medication", "x", code=metformin)],
                medicationReference={"reference": "#x"},
            ),
        )
        + '{"resourceType":"Goal","id":"g","subject":{"reference":"Patient/007"},"n":7.10}',
        "log.ndjson": lines({"eventDetail": {"resourceType": "Patient"}}),
    }
    result = load_files(tmp_path_factory.mktemp("fhir"), files)
    with duckdb.connect(result.path, read_only=True) as db:
        yield lambda sql: db.execute(sql).fetchall()


def test_a_repeated_patient_is_one_row(record):
    assert record(
        "SELECT id, name, postal_code, birth_date, birth_date_as_written FROM patient"
    ) == [("007", "Ann B Müller", "02134", date(1950, 6, 1), "1950-06")]


def test_references_become_ids(record):
    assert record("SELECT patient_id FROM immunization") == [(x,) for x in REFERENCES.values()]


def test_codes_and_entries_made_in_error(record):
    assert record("SELECT patient_id, description, code, other_codes FROM condition") == [
        ("007", "Diabetes", "44054006", "ICD-9-CM 250.00")
    ]
    assert record("SELECT count(*) FROM fhir_resource WHERE resource_type = 'Condition'") == [(2,)]


def test_results(record):
    assert record("SELECT id, value, value_text FROM observation ORDER BY id") == [
        ("bp", None, None),
        ("crp", 5, "<5"),
        ("k", 4.5, None),
    ]
    assert record("SELECT json ->> 'valueQuantity' FROM fhir_earlier_version") == [
        ('{"value":9.9}',)
    ]
    assert record("SELECT normal_low, normal_high FROM observation WHERE id = 'crp'") == [
        (None, 10)
    ]
    time = datetime(2024, 2, 1, 4, 30)
    columns = "observation_id, patient_id, description, value, effective_time"
    assert record(f"SELECT {columns} FROM observation_component") == [
        ("bp", "007", "Systolic", 120, time),
        ("bp", "007", "Diastolic", 80, time),
    ]


def test_drugs_and_reasons_are_named_however_they_are_given(record):
    assert record("SELECT description, code, reason FROM medication_request ORDER BY id") == [
        ("Metformin", "860975", "Diabetes"),
        ("Metformin", "860975", None),
    ]


def test_other_resources_are_kept_whole(record):
    ((patient, text),) = record("SELECT patient_id, json FROM fhir_resource WHERE id = 'g'")
    assert patient == "007"
    assert text.endswith('"n":7.10}')


def test_sqlite_in_local_time(tmp_path):
    files = {"a.json": bundle(PATIENT, PRESSURE), "texts.csv": "a\n1\n"}
    result = load_files(tmp_path, files, "out.sqlite", timezone="America/New_York")
    with closing(sqlite3.connect(result.path)) as db:
        rows = db.execute("SELECT patient_id, effective_time, a FROM observation, texts").fetchall()
    assert rows == [("007", "2024-01-31 23:30:00", 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param(lines(PATIENT, PRESSURE)[:-9], "line 2: the JSON is damaged", id="cut lines"),
        pytest.param(bundle(PATIENT)[:-9], "the JSON is damaged", id="cut bundle"),
        pytest.param(lines(PATIENT, {"id": "1"}), "line 2: this has no resourceType", id="stray"),
        pytest.param(lines(PATIENT | {"birthDate": "1950-02-30"}), "not valid FHIR", id="date"),
        pytest.param(lines(resource("Immunization", "i", notGiven=True)), "release", id="STU3"),
        pytest.param(bundle(PATIENT | {"name": "Müller"}), "entry 1: .* patient.name", id="shape"),
        pytest.param(
            lines(PRESSURE, PRESSURE | {"subject": {"reference": "Patient/8"}}),
            "one Observation id to different patients",
            id="clash",
        ),
    ],
)
def test_bad_input_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as raised:
        load_files(tmp_path, {"a.json": text})
    assert "Müller" not in str(raised.value)
    assert [path.name for path in tmp_path.iterdir()] == ["source"]


@pytest.mark.parametrize("folder", ["fhir_r4", "bulk_fhir"])
def test_synthea(public_data, tmp_path, folder):
    source, given = public_data / "synthea" / folder, []
    for path in sorted(source.iterdir()):
        text = path.read_text(encoding="utf-8")
        if path.suffix == ".json":
            given += (entry["resource"] for entry in json.loads(text)["entry"])
        else:
            given += map(json.loads, text.splitlines())
    by_key = {(one["resourceType"], one["id"]): one for one in given}
    with duckdb.connect(load(source, tmp_path / "out.duckdb", progress=False).path) as db:
        whole = db.execute("SELECT resource_type, id, json FROM fhir_resource").fetchall()
        assert {(kind, id_): json.loads(text) for kind, id_, text in whole} == by_key
        for kind, what, column, when in [
            ("Condition", "code", "onset_time", "onsetDateTime"),
            ("Immunization", "vaccineCode", "occurrence_time", "occurrenceDateTime"),
            ("Observation", "code", "effective_time", "effectiveDateTime"),
        ]:
            expected = [
                (
                    (one.get("subject") or one["patient"])["reference"][-36:],
                    one["encounter"]["reference"][-36:],
                    one[what]["coding"][0]["code"],
                    datetime.fromisoformat(one[when]).astimezone(UTC).replace(tzinfo=None),
                )
                for one in given
                if one["resourceType"] == kind
            ]
            sql = f"SELECT patient_id, encounter_id, code, {column} FROM {kind}"
            assert not expected or db.execute(sql).fetchall() == expected


def test_nan_is_a_gap_and_any_coding_can_void(tmp_path):
    gap = resource("Observation", "o", valueQuantity={"value": float("nan")})
    codings = [{"code": "723510000"}, {"code": "entered-in-error"}]
    void = resource("Condition", "c", verificationStatus={"coding": codings})
    with duckdb.connect(load_files(tmp_path, {"a.ndjson": lines(gap, void)}).path) as db:
        assert db.execute("SELECT value FROM observation").fetchall() == [(None,)]
        assert db.execute("FROM condition").fetchall() == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (resource("Observation", "o", valueQuantity={"value": float("inf")}), "observation.value"),
        ({"entry": [{"resource": PATIENT}]}, "holds no FHIR resource"),
    ],
)
def test_what_would_load_as_nonsense_or_nothing(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load_files(tmp_path, {"a.json": lines(content)})
