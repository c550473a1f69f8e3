"""A FHIR bundle as a chart."""

import base64
import json

import pytest

from medschool.data.library import UnreadError, read_document

PATIENT = {"resourceType": "Patient", "id": "p", "birthDate": "1960-06-02"}


def entry(kind, **fields):
    return {"resourceType": kind, "subject": {"reference": "Patient/p"}, **fields}


def coded(code, **more):
    return {"coding": [{"code": code, **more}]}


def order(name, status="active", **fields):
    drug = {"medicationCodeableConcept": {"text": name}} if name else {}
    return entry("MedicationRequest", status=status, authoredOn="2024-01-05", **drug, **fields)


def hba1c(date, value, status="final", name="Hemoglobin A1c", **quantity):
    return entry(
        "Observation",
        status=status,
        code=coded("4548-4", display=name),
        effectiveDateTime=date,
        valueQuantity={"value": value, "unit": "%", **quantity},
    )


@pytest.fixture
def read(tmp_path):
    def read(*resources, **fields):
        entries = [{"resource": resource} for resource in (PATIENT, *resources)]
        path = tmp_path / "chart.json"
        path.write_text(json.dumps({"resourceType": "Bundle", "entry": entries, **fields}))
        return read_document(path)

    return read


def under(document, heading):
    (text,) = [p.text for p in document.passages if p.heading.startswith(heading)]
    return text


def test_one_passage_lists_what_is_taken_now(read):
    dose = {
        "timing": {"repeat": {"frequency": 2, "period": 1, "periodUnit": "d"}},
        "doseAndRate": [{"type": coded("ordered"), "doseQuantity": {"value": 500, "unit": "mg"}}],
    }
    document = read(
        order("", medicationReference={"reference": "Medication/m"}, dosageInstruction=[dose]),
        {"resourceType": "Medication", "id": "m", "code": {"text": "Metformin"}},
        order("Warfarin", "stopped", statusReason={"text": "bleeding"}),
        order("NO1", "on-hold"),
        order("NO2", "entered-in-error"),
        order("NO3", doNotPerform=True),
        order("NO4", intent="proposal"),
    )
    assert under(document, "Current medications").split("\n")[1:] == [
        "- Metformin (active, written 2024-01-05); dose: 2 times every day, 500 mg."
    ]
    assert under(document, "Past medications") == (
        "No longer taken: Warfarin (stopped, written 2024-01-05); status reason: bleeding."
    )
    assert "NO3 (must not be given" in under(document, "Medications on hold")


def test_what_is_past_refuted_or_a_relatives_is_not_an_active_problem(read):
    def condition(name, **fields):
        return entry("Condition", code={"text": name}, onsetDateTime="2019", **fields)

    active = coded("active")
    document = read(
        condition("Asthma", clinicalStatus=active),
        condition("Gout", clinicalStatus=coded("resolved")),
        condition("Lupus", clinicalStatus=active, verificationStatus=coded("refuted")),
        condition("HIV", verificationStatus=coded("entered-in-error")),
        entry(
            "FamilyMemberHistory",
            relationship={"text": "Mother"},
            condition=[{"code": {"text": "Breast cancer"}, "onsetAge": {"value": 45, "unit": "a"}}],
        ),
        entry("AllergyIntolerance", code={"text": "Latex"}, verificationStatus=coded("refuted")),
    )
    assert under(document, "Active").split("\n")[1:] == ["- Asthma (active, onset 2019)."]
    assert "Gout (resolved" in under(document, "Past problems")
    assert "does not have Lupus" in under(document, "Ruled out")
    assert "disregard: HIV" in under(document, "Entered in error")
    assert "Latex" not in under(document, "Allergies")
    assert "not the patient: Mother" in under(document, "Family")
    assert "Breast cancer, onset age: 45 years" in under(document, "Family")


def test_the_latest_result_is_the_last_valid_one_by_the_clock(read):
    document = read(
        hba1c("2024-03-01T23:00:00-05:00", 7.1),
        hba1c("2024-03-02T01:00:00Z", 14, name="A1c", comparator=">"),
        hba1c("2024-05-01", 99, "entered-in-error"),
    )
    assert under(document, "Results > Hemoglobin A1c (HbA1c)").split("\n") == [
        "Latest Hemoglobin A1c: 7.1 % (final, 2024-03-01).",
        "Earlier A1c: >14 % (final, 2024-03-02).",
    ]
    assert not any("99" in passage.text for passage in document.passages)


def test_notes_are_decoded_and_what_is_not_read_is_named(read):
    def note(**attachment):
        content = [{"attachment": attachment}]
        return entry("DocumentReference", status="current", date="2024-02-03", content=content)

    data = base64.b64encode("Took 50 µg.".encode("latin-1")).decode()
    document = read(
        note(contentType="text/plain; charset=ISO-8859-1", data=data),
        note(url="http://127.0.0.1:9/note"),
        order("NO", id="odd", modifierExtension=[{"url": "not-taken"}]),
        link=[{"relation": "next"}],
    )
    (passage,) = [passage for passage in document.passages if "µg" in passage.text]
    assert (passage.text, passage.place) == ("Took 50 µg.", "2024-02-03")
    causes = ("further pages", "MedicationRequest odd", "not fetched")
    assert all(cause in part for cause, part in zip(causes, document.unread, strict=True))
    assert "could not be read" in under(document, "Current medications")


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (PATIENT | {"id": "q"}, "2 patients"),
        (order("A") | {"subject": {"reference": "Patient/q"}}, "someone else"),
        (entry("MedicationStatement", taken="n"), "before R4"),
        ({"id": "x"}, "not valid FHIR"),
    ],
)
def test_a_bundle_that_could_mislead_is_refused(read, other, cause):
    with pytest.raises(UnreadError, match=cause):
        read(other)


def test_synthea_charts_list_exactly_the_active_orders(public_data):
    paths = sorted((public_data / "synthea" / "fhir_r4").glob("*.json"))
    assert paths
    for path in paths:
        resources = [item["resource"] for item in json.loads(path.read_bytes())["entry"]]
        active = [
            resource["medicationCodeableConcept"]["text"]
            for resource in resources
            if resource["resourceType"] == "MedicationRequest" and resource["status"] == "active"
        ]
        document = read_document(path)
        listed = under(document, "Current medications").split("\n- ")[1:]
        assert sorted(line.partition(" (active")[0] for line in listed) == sorted(active)
        assert not document.unread


def test_a_null_reads_as_a_field_that_is_left_out(read):
    with_nulls, without = hba1c("2024-01-05", None, comparator=None), hba1c("2024-01-05", None)
    del without["valueQuantity"]["value"]
    assert read(with_nulls) == read(without)
    assert "None" not in str(read(with_nulls).passages)
