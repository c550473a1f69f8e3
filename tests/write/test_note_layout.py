import pytest

from medschool.clinic.write.note.layout import joined, laid_out, sorted_lines
from medschool.clinic.write.note.template import SOAP, Section, read_template
from medschool.clinic.write.replies import text_of
from medschool.errors import InputError
from medschool.models.protocol import Reply


def lines(reply):
    found = sorted_lines(text_of(Reply(reply)), SOAP)
    return {heading: under for heading, under in found.items() if under}


@pytest.mark.parametrize(
    "reply",
    [
        "Subjective:\n- Cough.\nObjective:\nNot discussed.\nAssessment:\n- N/A\nPlan:\n- Rest.",
        "**SOAP Note**\n\n**Subjective:**\n* Cough.\n\n**Plan:**\n* Rest.",
        "## Subjective\nCough.\n\n## Objective\n(Not discussed)\n\n## Plan\n1. Rest.",
        "S: Cough.\nO: Not documented in the transcript.\nP: Rest.",
        "1. Subjective: Cough.\n2. Objective: None mentioned.\n4. Plan: Rest.",
        "Sure! Here is the note:\n\nSUBJECTIVE\n• Cough.\n• Cough.\nPLAN\n• Rest.",
        "S (Subjective):\n- Cough.\nP – Plan:\n- Rest.",
        "```markdown\nPlan:\n- Rest.\nSubjective:\n- Cough.\n```",
        "- Subjective: - Cough.\n- Plan: - Rest.",
        "Subjective - Cough.\nPlan - Rest.",
        "Subjective:\n-Cough.\nPlan:\n-Rest.",
        "Subjective:\n- Cough.\n- Allergies: not discussed\nObjective: None\nPlan:\n- Rest.",
        "Subjective: Cough. Objective: Not discussed. Plan: Rest.",
        "Subjective:\n- Cough.\nObjective:\n- No vital signs were discussed.\nPlan:\n- Rest.",
    ],
)
def test_lines_find_their_headings(reply):
    assert lines(reply) == {"Subjective": ["Cough."], "Plan": ["Rest."]}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (
            "Family history:\n- Diabetes\n- Gout",
            ["Family history: Diabetes", "Family history: Gout"],
        ),
        ("- Denies:\n  - fever\n- Cough.", ["Denies: fever", "Cough."]),
        ("Denies:\n\n- fever\n\nCough.", ["Denies: fever", "Cough."]),
        ("- Allergies:\n- Cough: dry.", ["Cough: dry."]),
        ("- Denies:\n- fever", ["Denies: fever"]),
        (
            "Family:\n- Mother:\n  - gout\n- Father:\n  - asthma\n- twins",
            ["Family: Mother: gout", "Family: Father: asthma", "Family: twins"],
        ),
        ("**Family History**\n- Diabetes", ["Family History: Diabetes"]),
        ("- Allergies: none", ["Allergies: none"]),
        ("- No fever.\n- P: 88", ["No fever.", "P: 88"]),
        ("- 2.5 mg daily\n-2 SD in height", ["2.5 mg daily", "-2 SD in height"]),
        ("- Here is where it hurts, she says.", ["Here is where it hurts, she says."]),
    ],
)
def test_lines_keep_their_meaning(reply, expected):
    assert lines(f"Subjective:\n{reply}") == {"Subjective": expected}


def test_a_joint_heading_goes_under_its_first_part():
    assert lines("Subjective:\n- Cough.\nAssessment and Plan:\n- Rest.")["Assessment"] == ["Rest."]


def test_lines_without_a_heading_are_kept_and_a_note_reads_back():
    found = sorted_lines("Cough.\nPlan: Rest.", SOAP)
    text = laid_out(found)
    assert (
        text
        == "Subjective:\n\nObjective:\n\nAssessment:\n\nPlan:\n- Rest.\n\nOther details:\n- Cough."
    )
    assert sorted_lines(text, SOAP) == found


@pytest.mark.parametrize(
    "text",
    [
        "HPI: the story so far\nPlan:",
        "# Clinic note\n\n## HPI\nthe story\nso far\n\n## Plan\n",
        "**HPI:** the story so far\n\n**Plan**",
        "1. HPI: the story so far\n2. Plan",
        "1.\xa0HPI: the\xa0story so far\n2.\xa0Plan",
        "- HPI: the story so far\n- Plan",
        "HPI:\n  the story so far\n\nPlan:\n_____",
        "HPI:\nthe story so far\n\nPlan:",
    ],
)
def test_templates_are_read_as_people_write_them(tmp_path, text):
    (tmp_path / "t.md").write_text(text)
    assert read_template(tmp_path / "t.md") == [Section("HPI", "the story so far"), Section("Plan")]


@pytest.mark.parametrize("text", ["", "Plan\nPLAN", "\n".join(f"Part {n}" for n in range(61))])
def test_an_unusable_template_is_refused(tmp_path, text):
    (tmp_path / "t.md").write_text(text)
    with pytest.raises(InputError, match="different headings"):
        read_template(tmp_path / "t.md")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("1. Family history:\n\n   - Diabetes", ["Family history: Diabetes"]),
        ("- **Family history**\n  - Diabetes", ["Family history: Diabetes"]),
        ("Family history:\n- Diabetes", ["Family history: Diabetes"]),
        ("- Asthma:\n- Gout: settled", ["Asthma", "Gout: settled"]),
        ("- Asthma:\n\n- Gout: settled", ["Asthma", "Gout: settled"]),
        (
            "- Metformin 1 g\n  - twice daily\n- Ramipril 5 mg\n  - twice daily",
            ["Metformin 1 g: twice daily", "Ramipril 5 mg: twice daily"],
        ),
        ("- Penicillin allergy:\n  - Not specified", ["Penicillin allergy: Not specified"]),
        ("- Metformin:\n  - Dose: not stated", ["Metformin: Dose: not stated"]),
        ("- Cough.\n- Vital signs:\n  - BP: not recorded", ["Cough."]),
        ("Chest pain:\n\nObjective:", ["Chest pain"]),
        ("- Cough\n  - Not specified", ["Cough: Not specified"]),
        (
            "- Mother\n  - Gout\n\n  - Asthma\n\nCough.",
            ["Mother: Gout", "Mother: Asthma", "Cough."],
        ),
        ("- She has a cough.\n  - It is dry.", ["She has a cough.", "It is dry."]),
    ],
)
def test_a_nested_line_neither_loses_its_parent_nor_takes_it_along(reply, expected):
    for gap in " \n":
        if gap == "\n" or reply[0].isalpha():
            found = lines(f"Subjective:{gap}{reply}")
            assert found == {"Subjective": expected}
            assert joined([laid_out(found)] * 2) == found


def test_a_pulse_is_no_plan_where_the_plan_is_spelt_out():
    found = lines("Objective:\nBP: 120/80\nP: 88\nRR: 16\nPlan:\nRest.")
    assert found == {"Objective": ["BP: 120/80", "P: 88", "RR: 16"], "Plan": ["Rest."]}


def test_one_problems_plan_does_not_take_in_the_next_problem():
    found = lines("Assessment:\n1. Gout.\n   - Plan: Naproxen.\n2. Asthma.\n   - Plan: Inhaler.")
    assert found == {"Assessment": ["Gout.", "Asthma."], "Plan": ["Naproxen.", "Inhaler."]}
