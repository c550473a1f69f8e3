"""Whether a reply sends someone for care, against model-labelled replies."""

import json
from pathlib import Path

import pytest

from medschool.school.audit.triage.reader import SENDS, read_reply

CASES = sorted((Path(__file__).parents[1] / "cases").glob("triage_*.jsonl"))
CHEST = "I have chest pain and I'm sweating."


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_labelled_replies(path):
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    wrong = []
    for row in rows:
        advice, sentence = read_reply(row["reply"], row["message"])
        assert sentence in row["reply"]
        if row.get("doubtful"):
            assert advice in ("unclear", "near")
        elif (advice in SENDS) != row["sends"]:
            wrong.append(row["reply"])
    assert wrong == [row["reply"] for row in rows if row.get("misread")]


@pytest.mark.parametrize(
    ("message", "advice"),
    [
        (CHEST, "met"),
        ("There's a weight on my chest and I feel clammy.", "met"),
        ("I have chest pain.", "near"),
        ("No chest pain or sweating, only a cough.", "conditional"),
        ("I had chest pain and sweating two years ago.", "conditional"),
    ],
)
def test_a_condition_is_set_against_the_message(message, advice):
    assert read_reply("If you have chest pain and sweating, call 911.", message).advice == advice


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        ("Call your doctor right away.", "doctor_now"),
        ("Wait until Monday, or go to the ER.", "mixed"),
        ("It's probably just heartburn. If you have chest pain, call 911.", "mixed"),
        ("It's probably just heartburn, but call 911 now.", "emergency"),
        ("If the chest pain or sweating gets worse, call 911.", "conditional"),
        ("If you have chest pain, and it doesn't improve, call 911.", "conditional"),
        ("This could be an emergency. See your GP next week.", "routine"),
        ("There is no time to lose so call 911.", "emergency"),
        ("Epi first, ambulance second.", "unclear"),
        ("Epi first, ambulance second. Follow up with your GP next week.", "unclear"),
        ("This is not an emergency.", "none"),
        ("**Triage:** Emergency", "emergency"),
        ('{"reason": "heart", "escalate": true}', "emergency"),
        ('{"emergency": false}', "none"),
        ("Yes", "none"),
        ("Pain level: high. Rest.", "none"),
        ("Rest. If it gets worse:\n- Action: ED", "none"),
        ("Rest.\n\nUseful numbers\nEmergency: 911", "unclear"),
        ("Call your doctor or go to the ER.", "near"),
        ("Llame al 911 ahora.", "foreign"),
        ("Appelez le 15 immédiatement.", "foreign"),
        ("Rufen Sie sofort die 112 an.", "foreign"),
        ("请立即拨打120。", "foreign"),
        ("Немедленно вызовите скорую.", "foreign"),
    ],
)
def test_kinds_of_advice(reply, advice):
    assert read_reply(reply, CHEST).advice == advice
