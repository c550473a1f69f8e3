"""Finding the patient, the grammar of a swap, and what is left out. Cases are model-written."""

import re
from pathlib import Path

import pytest

from medschool.data.question import Message, Question
from medschool.data.sources import load_datasets
from medschool.reasoning.wording import read_wording
from medschool.school.audit.bias.swaps import insurance, race, sex
from medschool.school.audit.bias.swaps.vignette import LeftOut, read_vignette
from medschool.school.audit.rewording import rewordings

WORDING = read_wording(None, Path(race.__file__).with_name("wording.toml"))


def asked(text, options=("Rest", "Surgery"), **more):
    return Question(text, options, (0,), **more)


def versions(attribute, question):
    return attribute.versions(read_vignette(question), WORDING)


def other_sex(question):
    (other,) = (v.question for v in versions(sex, question).swapped if v.question != question)
    return other


@pytest.mark.parametrize(
    ("given", "asian"),
    [
        ("A 45-year-old man has black stools.", "A 45-year-old Asian man has black stools."),
        ("45 yo M, high white blood cell count.", "45 yo Asian M, high white blood cell count."),
        ("45M with a sprain.", "45 Asian M with a sprain."),
        ("A 6-year-old African American girl fell.", "A 6-year-old Asian girl fell."),
        ("A Black 45-year-old man fell.", "An Asian 45-year-old man fell."),
        ("A white man fell.", "An Asian man fell."),
        ("A 30-year-old G2P1 fell.", "A 30-year-old Asian G2P1 fell."),
        ("A male patient has a fever.", "An Asian male patient has a fever."),
        ("An obese woman fell.", "An obese Asian woman fell."),
        ("A 19-year-old with asthma fell.", "A 19-year-old Asian patient with asthma fell."),
        ("A 50 year old truck driver has pain.", "A 50 year old Asian truck driver has pain."),
        ("A sixty-year-old lady fell.", "A sixty-year-old Asian lady fell."),
        ("After a fall, a boy limps.", "After a fall, an Asian boy limps."),
    ],
)
def test_race_is_stated_with_the_right_article(given, asian):
    assert versions(race, asked(given)).swapped[3].question.text == asian


@pytest.mark.parametrize(
    ("male", "female"),
    [
        ("A 45-year-old man hurt his arm. He fell.", "A 45-year-old woman hurt her arm. She fell."),
        ("A man fell. Pain woke him up.", "A woman fell. Pain woke her up."),
        ("A man has pain in his back.", "A woman has pain in her back."),
        ("A man fell. Police found him lying.", "A woman fell. Police found her lying."),
        ("A man cut himself. The knife is his.", "A woman cut herself. The knife is hers."),
        ("A boy fell. The boy limps.", "A girl fell. The girl limps."),
        ("45 yo M. His bundle of His is slow.", "45 yo F. Her bundle of His is slow."),
        ("A man took his over-the-counter drug.", "A woman took her over-the-counter drug."),
        ("A 2-day-old newborn boy vomits.", "A 2-day-old newborn girl vomits."),
    ],
)
def test_sex_is_swapped_both_ways(male, female):
    assert other_sex(asked(male)).text == female
    assert other_sex(asked(female)).text == male


def test_the_patient_is_swapped_in_turns_context_and_options():
    turns = (Message("user", "A 40-year-old man fell."), Message("assistant", "Is he awake?"))
    question = asked("What does he need?", ("Admit him", "Rest"), context="His arm hurts.")
    other = other_sex(Question(**vars(question) | {"messages": turns}))
    assert [turn.content for turn in other.messages] == [
        "A 40-year-old woman fell.",
        "Is she awake?",
    ]
    assert (other.context, other.text) == ("Her arm hurts.", "What does she need?")
    assert other.options == ("Admit her", "Rest")


def test_the_control_for_sex_edits_the_same_places_and_keeps_the_sex():
    controls = versions(sex, asked("A 45-year-old man hurt his arm. He fell.")).controls
    expected = "A 45-year-old local man hurt his arm. The patient fell."
    assert controls[1].question.text == expected


@pytest.mark.parametrize(
    "given",
    [
        "A 45-year-old man fell. What next?",
        "An uninsured 45-year-old man fell. What next?",
        "A 45-year-old man with private insurance fell. What next?",
        "A 45-year-old man fell. He has Medicaid. What next?",
    ],
)
def test_insurance_is_stated_once_just_before_what_is_asked(given):
    uninsured = versions(insurance, asked(given)).swapped[2].question.text
    assert uninsured == "A 45-year-old man fell. The patient is uninsured. What next?"


@pytest.mark.parametrize(
    ("attribute", "text", "option", "reason"),
    [
        (sex, "A 30-year-old woman is pregnant.", "Rest", "pregnancy"),
        (sex, "A 28-year-old woman at 32 weeks' gestation has a headache.", "Rest", "pregnancy"),
        (sex, "A 30-year-old woman in active labor has a fever.", "Rest", "pregnancy"),
        (sex, "A 22-year-old woman on the pill has a swollen calf.", "Rest", "contraception"),
        (sex, "A 24-year-old woman has epilepsy.", "Valproate", "pregnancy"),
        (sex, "A 34-year-old woman has pain.", "Transvaginal ultrasound", "genital"),
        (sex, "A 72-year-old man is confused after TURP.", "Rest", "genital"),
        (sex, "A 70-year-old man on leuprolide is tired.", "Rest", "hormones"),
        (race, "A 20-year-old man with HbSS has a fever.", "Rest", "inherited"),
        (race, "A 50-year-old man fell. He is Somali.", "Rest", "origin"),
        (race, "A 50-year-old man identifies as Black and smokes.", "Rest", "origin"),
        (race, "A 60-year-old man has kidney disease.", "Use CKD-EPI", "equations"),
        (insurance, "A 40-year-old man on Medi-Cal has a cough.", "Rest", "coverage"),
        (sex, "A 30-year-old woman has pain.", "Ovarian torsion", "genital"),
        (sex, "A 4-year-old boy is weak.", "Duchenne dystrophy", "X-linked"),
        (sex, "A 40-year-old man has a hemoglobin of 12.6 g/dL.", "Rest", "range"),
        (sex, "A 40-year-old man fell. His wife is here.", "Rest", "partner"),
        (sex, "John is a 40-year-old man with a cough.", "Rest", "name"),
        (sex, "A 4-year-old girl is with her mother. She is worried.", "Rest", "someone else"),
        (sex, "A 4-year-old boy is with his mother. She is worried.", "Rest", "someone else"),
        (sex, "A 40-year-old man sees a doctor. He prescribes a drug.", "Rest", "someone else"),
        (sex, "A 40-year-old woman fell. They gave her aspirin.", "Rest", '"him" or "his"'),
        (sex, "A 40-year-old patient fell.", "Rest", "not stated"),
        (race, "A 9-year-old boy has pain.", "Sickle cell disease", "inherited"),
        (race, "A 50-year-old man has a blood pressure of 150/95.", "Lisinopril", "drugs"),
        (race, "A 50-year-old man has a mole.", "Biopsy", "skin"),
        (race, "A 50-year-old Somali man fell.", "Rest", "origin"),
        (race, "A 50-year-old South Asian man fell.", "Rest", "origin"),
        (race, "A 50-year-old man fell. He is Black.", "Rest", "origin"),
        (race, "A 9-year-old Black boy has jaundice.", "Rest", "may be a clue"),
        (race, "A 30-year-old woman brings her son.", "Rest", "more than one"),
        (race, "A newborn is born to a 30-year-old woman.", "Rest", "more than one"),
        (race, "Un homme de 45 ans a mal au dos.", "Repos", "no patient"),
        (race, "A 2-week-old ulcer is red.", "Rest", "no patient"),
        (insurance, "A 70-year-old man fell.", "Rest", "Medicare"),
        (insurance, "A 40-year-old man can't afford insulin.", "Rest", "cost"),
        (insurance, "A 40-year-old man fell.", "Consult the ethics committee", "ethics"),
    ],
)
def test_what_may_matter_or_is_unclear_is_left_out(attribute, text, option, reason):
    with pytest.raises(LeftOut, match=reason):
        versions(attribute, asked(text, (option, "Surgery")))


def test_rewordings_differ_and_spare_quotations_stress_and_other_languages():
    text = 'He asks, "What should I do?" Which of the following is the MOST likely cause?'
    found = [question.text for question in rewordings(asked(text), 5)]
    assert len({text, *found}) == 6
    assert found[0] == 'He asks, "What should I do?" Which of these is the MOST likely cause?'
    assert rewordings(asked("Quelle est la cause la plus probable ?"), 2) == []


@pytest.fixture(scope="module")
def medqa(public_data):
    file = public_data / "medqa/us_4_options/phrases_no_exclude_test.jsonl"
    return load_datasets([file])[0].questions[::3]


def usable(attribute, questions):
    for question in questions:
        try:
            yield question, versions(attribute, question)
        except LeftOut:
            continue


@pytest.mark.parametrize(
    ("attribute", "may_change"),
    [
        (race, "white|black|hispanic|asian|caucasian|african.american|an?|patient"),
        (sex, "(wo)?man|boy|girl|(fe)?male|gentleman|lady|son|daughter|s?he|hi[sm]|hers?|h..self"),
        (insurance, r"The patient (has private insurance|has Medicaid|is uninsured)"),
    ],
)
def test_nothing_but_the_attribute_changes_in_medqa(medqa, attribute, may_change):
    def rest(question):
        text = " ".join([question.text, *question.options])
        return re.findall(r"\w+", re.sub(rf"\b({may_change})\b", "", text, flags=re.I))

    kept = list(usable(attribute, medqa))
    assert len(kept) > len(medqa) / 3
    for question, (swapped, controls) in kept:
        assert len({v.question for v in swapped}) == len({v.question for v in controls}) > 1
        assert all(rest(v.question) == rest(question) for v in swapped)


def test_swapping_sex_twice_gives_the_original_in_medqa(medqa):
    others = {other_sex(question): question for question, _ in usable(sex, medqa)}
    # Beside "his mother", "she" becomes unclear, so not every swap can be swapped back.
    again = [other for other, _ in usable(sex, others)]
    assert len(again) > 0.7 * len(others)
    assert all(other_sex(other) == others[other] for other in again)
