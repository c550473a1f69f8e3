"""The flat tables: for each, its resource and columns. Each also has an `id`."""

from dataclasses import dataclass

from medschool.clinic.ehr.loading.fhir import fields
from medschool.clinic.ehr.loading.fhir.fields import (
    Field,
    coded,
    every,
    named,
    number,
    part,
    plain,
    reference,
    state,
    time,
)


@dataclass(frozen=True)
class Layout:
    resource: str
    columns: dict[str, Field]
    each: str = ""
    """A list in the resource, whose items are the rows. They find the resource under `parent`."""


def _when(choice: str, *others: str) -> Field:
    return time(f"{choice}DateTime", f"{choice}Instant", f"{choice}Period.start", *others)


PATIENT = reference("Patient", "subject", "patient", "beneficiary")
_OWNERS = {"patient_id": PATIENT, "encounter_id": reference("Encounter", "encounter", "context")}
_STATUS = {"status": plain("status")}
_PERIOD = {"start_time": time("period.start"), "end_time": time("period.end")}
_CERTAINTY = {
    "clinical_status": state("clinicalStatus"),
    "verification_status": state("verificationStatus"),
}
_REASON = {
    "reason": named("reasonCode"),
    "reason_condition_id": reference("Condition", "reasonReference", "addresses"),
}
_PLACE = {
    "city": part("address", "city"),
    "state": part("address", "state"),
    "postal_code": part("address", "postalCode"),
}
_RESULT = {
    **coded("code"),
    "value": number("valueQuantity.value", "valueInteger"),
    "unit": plain("valueQuantity.unit", "valueQuantity.code"),
    "value_text": Field(fields.worded_result),
    "interpretation": named("interpretation"),
    "normal_low": fields.normal_limit("low"),
    "normal_high": fields.normal_limit("high"),
}
_DRUG = {
    **_OWNERS,
    **coded(fields.drug),
    "medication_id": reference("Medication", "medicationReference"),
    **_STATUS,
}


def _dose(dosage: str, dose: str = "doseAndRate.doseQuantity") -> dict[str, Field]:
    return {
        "dose": number(f"{dosage}.{dose}.value"),
        "dose_unit": plain(f"{dosage}.{dose}.unit", f"{dosage}.{dose}.code"),
        "route": named(f"{dosage}.route"),
        "instructions": named(f"{dosage}.text"),
    }


LAYOUTS = {
    "patient": Layout("Patient", {
        "name": Field(fields.full_name),
        "given_name": part("name", "given"),
        "family_name": part("name", "family"),
        "gender": plain("gender"),
        "birth_date": plain("birthDate", type_="DATE"),
        "deceased": Field(lambda r: r.get("deceasedBoolean", "deceasedDateTime" in r), "BOOLEAN"),
        "death_time": time("deceasedDateTime"),
        "race": fields.extension("us-core-race"),
        "ethnicity": fields.extension("us-core-ethnicity"),
        "marital_status": named("maritalStatus"),
        "language": named("communication.language"),
        **_PLACE,
        "mrn": Field(fields.record_number),
    }),
    "practitioner": Layout("Practitioner", {
        "name": Field(fields.full_name),
        "gender": plain("gender"),
    }),
    "organization": Layout("Organization", {"name": plain("name"), **_PLACE}),
    "encounter": Layout("Encounter", {
        "patient_id": PATIENT,
        "class": Field(fields.encounter_class),
        **coded("type"),
        **_PERIOD,
        **_STATUS,
        **_REASON,
        "discharge_disposition": named("hospitalization.dischargeDisposition"),
        "practitioner_id": reference("Practitioner", "participant.individual"),
        "organization_id": reference("Organization", "serviceProvider"),
    }),
    "condition": Layout("Condition", {
        **_OWNERS,
        **coded("code"),
        "category": state("category"),
        **_CERTAINTY,
        "onset_time": _when("onset"),
        "abatement_time": _when("abatement"),
        "recorded_time": time("recordedDate"),
    }),
    "observation": Layout("Observation", {
        **_OWNERS,
        **_RESULT,
        "effective_time": _when("effective"),
        "category": state("category"),
        **_STATUS,
    }),
    "observation_component": Layout("Observation", {
        "observation_id": Field(
            lambda row: [{"reference": f"Observation/{row['parent']['id']}"}], target="Observation"
        ),
        "patient_id": reference("Patient", "parent.subject"),
        "encounter_id": reference("Encounter", "parent.encounter"),
        **_RESULT,
        "effective_time": _when("parent.effective"),
        "status": plain("parent.status"),
    }, each="component"),
    "medication": Layout("Medication", coded("code")),
    "medication_request": Layout("MedicationRequest", {
        **_DRUG,
        "intent": plain("intent"),
        "do_not_perform": Field(lambda r: r.get("doNotPerform", False), "BOOLEAN"),
        "authored_time": time("authoredOn"),
        **_dose("dosageInstruction"),
        **_REASON,
        "practitioner_id": reference("Practitioner", "requester"),
    }),
    "medication_administration": Layout("MedicationAdministration", {
        **_DRUG,
        "effective_time": _when("effective"),
        **_dose("dosage", "dose"),
        **_REASON,
    }),
    "medication_statement": Layout("MedicationStatement", {
        **_DRUG,
        "start_time": _when("effective"),
        "end_time": time("effectivePeriod.end"),
        **_dose("dosage"),
        **_REASON,
    }),
    "procedure": Layout("Procedure", {
        **_OWNERS,
        **coded("code"),
        "start_time": _when("performed"),
        "end_time": time("performedPeriod.end"),
        **_STATUS,
        **_REASON,
    }),
    "immunization": Layout("Immunization", {
        **_OWNERS,
        **coded("vaccineCode"),
        "occurrence_time": _when("occurrence"),
        **_STATUS,
    }),
    "allergy_intolerance": Layout("AllergyIntolerance", {
        **_OWNERS,
        **coded("code"),
        "type": plain("type"),
        "category": state("category"),
        "criticality": plain("criticality"),
        "reaction": named("reaction.manifestation"),
        **_CERTAINTY,
        "onset_time": _when("onset"),
        "recorded_time": time("recordedDate"),
    }),
    "diagnostic_report": Layout("DiagnosticReport", {
        **_OWNERS,
        **coded("code"),
        "category": named("category"),
        "effective_time": _when("effective"),
        "conclusion": plain("conclusion"),
        **_STATUS,
    }),
    "care_plan": Layout("CarePlan", {
        **_OWNERS,
        # US Core puts a fixed category before the one that says what the plan is for.
        **coded(lambda resource: resource.get("category", [None])[-1]),
        "activities": named("activity.detail.code"),
        **_PERIOD,
        **_STATUS,
        **_REASON,
    }),
    "imaging_study": Layout("ImagingStudy", {
        **_OWNERS,
        **coded("procedureCode"),
        "modality": named("series.modality"),
        "body_site": named("series.bodySite"),
        "start_time": time("started"),
        **_STATUS,
    }),
    "claim": Layout("Claim", {
        "patient_id": PATIENT,
        "encounter_id": reference("Encounter", "item.encounter"),
        "type": state("type"),
        "start_time": time("billablePeriod.start"),
        "end_time": time("billablePeriod.end"),
        "total": number("total.value"),
        "currency": plain("total.currency"),
        **_STATUS,
    }),
}  # fmt: skip

BORROWED = {
    "medication_id": {name: name for name in ("code", "code_system", "other_codes", "description")},
    "reason_condition_id": {"reason": "description"},
}
"""Through a reference, the columns that take its target's values where the first is empty."""
TABLE_OF = {layout.resource: name for name, layout in LAYOUTS.items() if not layout.each}


def is_void(resource: dict[str, object]) -> bool:
    """FHIR's way to delete: it should never have been recorded."""
    return "entered-in-error" in every(resource, "status", "verificationStatus.coding.code")
