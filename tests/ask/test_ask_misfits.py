"""The cases are model-written. The checker's model believes all, so only the rules can object."""

import pytest
from drafts import Believer

from medschool.clinic.ask.citing import cite
from medschool.reasoning.checking.checker import Checker
from medschool.reasoning.library import Hit


def passages(title, sections):
    return [Hit("guide.md", title, heading, "", text, 1.0) for heading, text in sections.items()]


DOSES = passages(
    "Paracetamol",
    {"Dosing": "Group: Adult; Dose: 1 g every 6 hours\nGroup: Child; Dose: 15 mg/kg every 8 hours"},
)
UTI = passages("Cystitis", {"Women who are not pregnant": "Give trimethoprim for 3 days."})
CLOTS = passages(
    "Enoxaparin",
    {
        "Prophylaxis": "Give enoxaparin 40 mg once daily.",
        "Treatment": "Give enoxaparin 1 mg/kg every 12 hours.",
    },
)
BANNED = passages("Enoxaparin", {"Contraindications": "- Major bleeding\n- Endocarditis"})
INSTEAD = passages("Enoxaparin", {"Contraindications": "In renal failure, use heparin."})
PAST = passages("Chart", {"Past problems: medical history": "Past problem: Sinusitis (2020)."})
WEIGHTS = passages(
    "Chart", {"Results > Weight": "Latest Weight: 85 kg (final).\nEarlier Weight: 91 kg (final)."}
)


@pytest.mark.parametrize(
    ("hits", "wrong", "right"),
    [
        (DOSES, "Give a child 1 g every 6 hours.", "Give an adult 1 g every 6 hours."),
        (DOSES, "For a child:\n- 1 g every 6 hours", "For an adult:\n- 1 g every 6 hours"),
        (UTI, "Give men trimethoprim for 3 days.", "Give women trimethoprim for 3 days."),
        (
            CLOTS,
            "For treatment, give enoxaparin 40 mg once daily.",
            "For prophylaxis, give enoxaparin 40 mg once daily.",
        ),
        (
            CLOTS,
            "## Treatment\nGive enoxaparin 40 mg once daily.",
            "## Prophylaxis\nGive enoxaparin 40 mg once daily.",
        ),
        (
            BANNED,
            "Use enoxaparin in major bleeding.",
            "Enoxaparin is contraindicated in major bleeding.",
        ),
        (BANNED, "Enoxaparin is fine in endocarditis.", "Contraindications:\n- Endocarditis"),
        (
            CLOTS,
            "Therapeutic enoxaparin is 40 mg daily.",
            "Prophylactic enoxaparin is 40 mg daily.",
        ),
        (INSTEAD, "In renal failure, use warfarin.", "In renal failure, use heparin."),
        (PAST, "He has sinusitis.", "He has a history of sinusitis."),
        (WEIGHTS, "His weight is 91 kg.", "His weight is 85 kg."),
    ],
)
def test_a_passage_about_something_else_is_not_cited(hits, wrong, right):
    checker = Checker(Believer())
    assert cite(checker, wrong, hits).claims[-1].sources == ()
    assert cite(checker, right, hits).claims[-1].sources == (0,)


@pytest.mark.parametrize(
    ("asked", "verdict"),
    [("Dose for a 6-year-old?", "unchecked"), ("Adult dose?", "supported"), ("Dose?", "supported")],
)
def test_a_sentence_that_names_no_group_is_about_that_of_the_question(asked, verdict):
    (claim,) = cite(Checker(Believer()), "Give 1 g every 6 hours.", DOSES, asked=asked).claims
    assert claim.verdict == verdict
