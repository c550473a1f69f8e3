"""Where an entry goes in the chart. What is past, doubted or a relative's stands apart."""

from dataclasses import replace
from typing import Any

from medschool.data.library.chart.entries import Entry

MEDICINES = "Current medications: the medicines that the patient takes now"
PROBLEMS = "Active problems: the conditions and diagnoses that the patient has"
ALLERGIES = "Allergies and intolerances: what the patient is allergic to"
IN_ERROR = "Entered in error: not true of the patient"
RESULTS = "Results"
_FAMILY = "Family history: relatives, not the patient"
LISTS = {
    MEDICINES: "current medications",
    PROBLEMS: "active problems",
    ALLERGIES: "current allergies or intolerances",
}
"""Each is answered by one passage, and has one even when it is empty."""
_OTHERS = {
    "Encounter": ("Visits and admissions", "Visit: "),
    "Procedure": ("Procedures and surgery", "Procedure: "),
    "Immunization": ("Immunizations and vaccines", "Vaccine: "),
    "DiagnosticReport": ("Reports", "Report: "),
    "ImagingStudy": ("Imaging", ""),
    "CarePlan": ("Care plans", "Care plan: "),
    "Goal": ("Goals", "Goal: "),
    "ServiceRequest": ("Orders and referrals", "Requested: "),
    "MedicationAdministration": ("Doses given", "Dose: "),
    "MedicationDispense": ("Medications dispensed", "Dispensing: "),
    "DocumentReference": ("Notes", "Note: "),
    "Composition": ("Notes", "Note: "),
}


def filed(entry: Entry, last_date: str) -> tuple[str, str]:
    """The entry's section, and its line there."""
    if entry.has("entered in error"):
        return IN_ERROR, replace(entry, details=()).line("Entered in error, disregard: ")
    if entry.kind == "FamilyMemberHistory":
        return _relative(entry)
    if entry.has("refuted"):
        what = "an allergy to " if entry.kind == "AllergyIntolerance" else ""
        return "Ruled out", entry.line(f"Ruled out, the patient does not have {what}")
    if entry.kind in ("MedicationRequest", "MedicationStatement"):
        return _medicine(entry, last_date)
    if entry.kind == "Condition":
        return _condition(entry)
    if entry.kind == "AllergyIntolerance":
        if entry.has("resolved", "inactive"):
            return "Past allergies", entry.line("Past allergy or intolerance: ")
        return ALLERGIES, entry.line()
    if entry.kind == "Observation":
        return RESULTS, ""
    section, prefix = _OTHERS.get(entry.kind, ("Other entries", f"{entry.kind}: "))
    return section, entry.line("Not done: " if entry.has("not done", "cancelled") else prefix)


def _relative(entry: Entry) -> tuple[str, str]:
    return _FAMILY, entry.line("Family history, of a relative and not the patient: ")


def _medicine(entry: Entry, last_date: str) -> tuple[str, str]:
    if entry.has("stopped", "completed"):
        return "Past medications: stopped or completed", entry.line("No longer taken: ")
    # An order's statuses say more than "active" when it is a prohibition or only proposed.
    # Record systems give what patients say that they take the intent "plan".
    if entry.statuses not in (("active",), ("active", "a plan and no order")):
        section = "Medications on hold, cancelled, forbidden, proposed or of unknown status"
        return section, entry.line("Not listed as taken: ")
    end = _course_end(entry.resource)
    if end and end < last_date[: len(end)]:
        return MEDICINES, entry.line(f"Still marked active, but due to end on {end}: ")
    return MEDICINES, entry.line()


def _course_end(resource: dict[str, Any]) -> str:
    doses = resource.get("dosageInstruction") or resource.get("dosage") or ()
    periods = [dose.get("timing", {}).get("repeat", {}).get("boundsPeriod", {}) for dose in doses]
    ends = [period.get("end", "")[:10] for period in periods]
    own = resource.get("effectivePeriod", {}).get("end", "")[:10]
    return str(own or (max(ends) if ends and all(ends) else ""))


def _condition(entry: Entry) -> tuple[str, str]:
    if entry.name.lower().startswith(("family history", "fh:")):
        return _relative(entry)
    abated = any(key.startswith("abatement") and value for key, value in entry.resource.items())
    ongoing = entry.has("active", "recurrence", "relapse")
    if entry.has("resolved", "inactive", "remission") or (abated and not ongoing):
        return "Past problems: medical history", entry.line("Past problem: ")
    if entry.has("unconfirmed", "provisional", "differential"):
        return PROBLEMS, entry.line("Suspected, not confirmed: ")
    return PROBLEMS, entry.line("" if ongoing else "Status not recorded: ")
