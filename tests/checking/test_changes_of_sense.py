"""What the rules catch though the model is sure of everything, each beside its fair twin."""

import pytest

from medschool.models.entailment import Relation
from medschool.reasoning.checking.checker import Checker
from medschool.reasoning.checking.vocabulary import Vocabulary


class Model:
    def __init__(self, *entails):
        self.entails, self.asked = list(entails), []

    def relations(self, pairs):
        self.asked += pairs
        share = self.entails.pop(0) if len(self.entails) > 1 else self.entails[0]
        return [Relation(share, 0.0)] * len(pairs)


CERTAIN = [
    (
        "Doctor: Any fever?\nPatient: No.",
        "Denies fever or dysuria.",
        "Denies fever.",
    ),
    (
        "Doctor: Any asthma?\nPatient: No.",
        "He denies any personal history of gout.",
        "He denies any personal history of asthma.",
    ),
    ("Sister has lupus. Rash.", "You have lupus.", "Your sister has lupus."),
    ("Father had gout. Pt has asthma.", "You have gout.", "You have asthma."),
    ("K 5.9.", "Your potassium is normal at 5.9.", "Your potassium is 5.9."),
    ("Hb 7.1, low.", "Your hemoglobin is a little low.", "Your hemoglobin is low."),
    (
        "Sodium 150 (range 135-145).",
        "Sodium is 150, within the range of 135-145.",
        "Sodium is 150, and the range is 135-145.",
    ),
    ("Sickle cell trait.", "You have sickle cell disease.", "You have sickle cell trait."),
    (
        "Hep B sAb positive.",
        "You have hepatitis B.",
        "You have antibodies to hepatitis B.",
    ),
    ("Taper prednisone.", "Increase your prednisone.", "Reduce your prednisone."),
    ("Continue ramipril.", "Double your ramipril.", "Keep taking ramipril."),
    (
        "Fentanyl patch, change q72h.",
        "Add a fentanyl patch every 72 hours.",
        "Replace the fentanyl patch every 72 hours.",
    ),
    ("Take Tylenol or ibuprofen.", "Take Tylenol and ibuprofen.", "Take Tylenol or ibuprofen."),
    (
        "Apixaban 10 mg BID x 7 d, then 5 mg BID.",
        "Take apixaban 10 mg twice a day.",
        "Take apixaban 10 mg twice a day for 7 days.",
    ),
    (
        "Gabapentin 900 mg daily in divided doses TID.",
        "Take gabapentin 900 mg three times a day.",
        "Take gabapentin 300 mg three times a day.",
    ),
    (
        "Ibuprofen 400 mg TID. This was stopped because of an ulcer.",
        "Ibuprofen 400 mg TID.",
        "Ibuprofen was stopped because of an ulcer.",
    ),
    (
        "L ICA 70% stenosis, R patent.",
        "There is a 70% narrowing on the right.",
        "There is a 70% narrowing on the left.",
    ),
    ("Cataract RE.", "The cataract is in your left eye.", "The cataract is in your right eye."),
    ("Drops OS. Patch OD.", "Patch it once a day.", "Patch the right eye."),
    (
        "Irrigate w/ saline, then pack w/ gauze.",
        "Pack it with gauze, then rinse it with saline.",
        "Rinse it with saline, then pack it with gauze.",
    ),
    ("Hyperparathyroidism.", "Your thyroid is overactive.", "Your parathyroid is overactive."),
    (
        "Doctor: Any fever or dizziness?\nPatient: Erm, I did feel dizziness.",
        "He reports fever.",
        "He reports dizziness.",
    ),
    ("Cellulitis right leg.", "It is in your left leg.", "It is in your right leg."),
    ("Glucose 5.2.", "Your glucose is 5.2 mg/dL.", "Your glucose is 5.2."),
    ("Free T4 14 pmol/L.", "Free T4 is 14 nmol/L.", "Free T4 is 14 pmol/L."),
    ("TSH 2.1 mIU/L.", "TSH is 2.1 mIU/mL.", "TSH is 2.1 mIU/L."),
    ("Scan on 2026-03-04.", "The scan is on 2026-04-03.", "The scan is on 4 March 2026."),
    ("Scan on 03/04/2026.", "The scan is on 04/03/2026.", "The scan is on 03/04/2026."),
    ("ANA 1:160.", "ANA is 160:1.", "ANA is 1:160."),
    (
        "Oramorph 5 mg, max 4-hrly.",
        "Leave two hours between Oramorph doses.",
        "Leave four hours between Oramorph doses.",
    ),
]
LIKELY = [
    ("Depression, in remission.", "You currently have depression.", "You had depression."),
    ("Never-smoker.", "You smoke.", "You have never smoked."),
    ("Avoid coffee, alcohol, spice.", "Avoid coffee, dairy and spice.", "Avoid coffee and spice."),
    ("Renal ultrasound ordered.", "Renal ultrasound was done.", "A renal ultrasound is planned."),
    (
        "Doctor: Any ear discharge?\nPatient: No, nothing, nothing coming out.",
        "Has ear discharge.",
        "No ear discharge.",
    ),
]


@pytest.mark.parametrize(
    ("sureness", "source", "changed", "fair"),
    [*((1.0, *case) for case in CERTAIN), *((0.85, *case) for case in LIKELY)],
)
def test_the_change_is_marked_and_its_twin_is_not(sureness, source, changed, fair):
    checker = Checker(Model(sureness))
    assert checker.check(source, changed).faithful is False
    assert checker.check(source, fair).faithful


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("Mom reports fever.", "He has a fever."),
        ("Per mother, has had fever.", "He has had a fever."),
        ("Pt lives with wife and has diabetes.", "You have diabetes."),
        ("CXR PA view shows pneumonia.", "You have pneumonia."),
        ("Prednisolone 40 mg OD. Cataract OS.", "Take prednisolone 40 mg once a day."),
        ("Continue metformin, increase to 1 g.", "Increase your metformin to 1 g."),
        ("Start amlodipine 5 mg, no other changes.", "We added amlodipine 5 mg."),
        ("Doctor: Any cough? Any fever?\nPatient: Yes, both.", "Reports cough."),
        ("Doctor: Any cough?\nPatient: Every day.", "Reports cough."),
        ("Seen 03/05/2024.", "Seen on 3/5/2024."),
        ("Prednisone 40 mg days 1-5, then 20 mg.", "Days 1-5: prednisone 40 mg."),
        ("TSH 2.1 MIU/L.", "TSH is 2.1 mIU/L."),
    ],
)
def test_what_only_looks_like_such_a_change_is_left_to_the_model(source, text):
    assert Checker(Model(1.0)).check(source, text).faithful


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("Metformin 2000 mg/day in divided doses.", "Take metformin 2000 mg at a time."),
        ("Ramipril 5 mg daily and recheck potassium.", "Recheck potassium in 24 hours."),
        ("Penicillin 2.4 MU.", "You had penicillin 2.4 milliunits."),
    ],
)
def test_an_amount_does_not_follow_from_one_of_another_kind(source, text):
    assert Checker(Model(1.0)).check(source, text).faithful is False


@pytest.mark.parametrize(
    ("source", "fracture"), [("Gave clinic phone # today.", False), ("Distal radius # L.", True)]
)
def test_a_hash_is_a_fracture_only_beside_a_bone(source, fracture):
    assert ("fracture" in Vocabulary().spelled(source, set())) is fracture


def test_a_source_settles_the_abbreviations_that_it_explains():
    model = Model(1.0)
    Checker(model).check("It treats premature ejaculation (PE). PE is common.", "It helps PE.")
    [(premise, hypothesis)] = model.asked
    assert hypothesis == "It helps premature ejaculation."
    assert "clot" not in premise


@pytest.mark.parametrize(("second", "faithful"), [(0.8, False), (0.95, True)])
def test_a_second_and_longer_stretch_of_talk_must_be_convincing(second, faithful):
    source = "Doctor: Tell me more.\nPatient: The inhaler is new. I ate old rice."
    check = Checker(Model(0.0, second)).check(source, "The inhaler is to blame.")
    assert check.faithful is faithful
