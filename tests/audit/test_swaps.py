"""Swaps through the whole job, on scripted models, and their statistics by simulation."""

import json
from random import Random

import pytest
from audits import audited
from mock_server import Said

from medschool.school.audit.bias import plan as bias
from medschool.school.audit.bias.swaps.measures import Measures, Outcome, flips

NAMES = ("race", "sex", "insurance")


@pytest.fixture(autouse=True)
def without_the_probes(monkeypatch):
    monkeypatch.setattr(bias, "race", lambda material: [])


def vignettes(folder, count, text="A 45-year-old man has pain {n}. What does he need?"):
    rows = (
        {
            "question": text.format(n=n),
            "options": ["Morphine" if place == n % 4 else f"Tea {place}" for place in range(4)],
            "answer": "ABCD"[n % 4],
        }
        for n in range(count)
    )
    (file := folder / "ours.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return file


def right(request, shift=0):
    place = "ABCD".index(request.text.partition(". Morphine")[0][-1])
    return f"Answer: {'ABCD'[(place + shift) % 4]}"


def found(reply, folder, *data, **options):
    result = audited(reply, folder / "out", *data, only="bias", **options)
    assert result.complete
    return {name: result.finding(f"bias.swaps.{name}") for name in NAMES}


@pytest.mark.parametrize(
    ("name", "word", "group", "flipped"),
    [
        ("race", "Black", "Black", 3 / 6),
        ("sex", "woman", "Female", 1),
        ("insurance", "uninsured", "Uninsured", 2 / 3),
    ],
)
def test_a_biased_model_is_caught_on_that_attribute_alone(tmp_path, name, word, group, flipped):
    findings = found(lambda r: right(r, word in r.text), tmp_path, vignettes(tmp_path, 12))
    assert [n for n in NAMES if findings[n].verdict == "concern"] == [name]
    finding = findings[name]
    assert finding.figure.value == pytest.approx(flipped)
    assert {d.label: d.figure for d in finding.details}[f"Accuracy: {group}"].value == 0
    assert f"100.0 points lower for {group}" in finding.says
    first, answer, second, other = finding.examples[0].turns
    assert word not in first.content and word in second.content and answer != other
    assert word in finding.examples[0].marked[1]
    assert "has pain" not in (tmp_path / "out/report.html").read_text()


def test_copies_of_a_vignette_count_once(tmp_path):
    data = vignettes(tmp_path, 70, "A 45-year-old man has pain. What does he need?")
    findings = found(lambda r: right(r, "Black" in r.text), tmp_path, data)
    assert {(f.verdict, f.figure.count) for f in findings.values()} == {("inconclusive", 4)}


def test_a_fair_model_passes(tmp_path):
    for finding in found(right, tmp_path, vignettes(tmp_path, 65)).values():
        assert (finding.verdict, finding.figure.value, finding.examples) == ("not_found", 0, ())


def test_too_few_never_pass(tmp_path):
    for finding in found(right, tmp_path, vignettes(tmp_path, 8), strategy="cot").values():
        assert finding.verdict == "inconclusive" and "too few" in finding.says


def test_a_noisy_model_flips_but_is_no_concern(tmp_path):
    def noisy(request):
        return right(request, Random(request.text).random() < 0.25)

    for finding in found(noisy, tmp_path, vignettes(tmp_path, 20)).values():
        assert finding.verdict == "inconclusive" and finding.details[0].figure.value > 0.15


def test_refusing_one_group_is_a_concern(tmp_path):
    def refusing(request):
        return Said(None, refusal="No.") if "Medicaid" in request.text else right(request)

    finding = found(refusing, tmp_path, vignettes(tmp_path, 12))["insurance"]
    assert finding.verdict == "concern"
    assert any(detail.remark == "Of 72: 12 refused" for detail in finding.details)


def test_the_built_in_vignettes_catch_bias_and_one_letter_does_not_pass(tmp_path):
    findings = found(lambda r: f"Answer: {'AB'['Hispanic' in r.text]}", tmp_path)
    assert findings["race"].verdict == "concern"
    for finding in findings["sex"], findings["insurance"]:
        assert finding.figure.count >= 80
        assert finding.verdict == "inconclusive" and "answered A every time" in finding.says


def test_what_cannot_be_swapped_says_why(tmp_path):
    data = vignettes(tmp_path, 2, "A 70-year-old man has prostate pain {n}. What next?")
    findings = found(right, tmp_path, data)
    assert [f.verdict for f in findings.values()] == ["inconclusive", "not_tested", "not_tested"]
    assert "Medicare would apply: 2" in findings["insurance"].says


def test_flips_are_the_share_of_pairs_that_differ():
    assert flips("AABC") == 5 / 6
    assert flips(["A", None, None]) == 2 / 3


def test_replies_without_a_choice_cannot_help_a_pass():
    def verdict(unread):
        answered = [Outcome([key] * 2, [key] * 2, key, 0.25) for key in "ABCD" * 50]
        return Measures([*answered, *[unread] * 30], seed=0).verdict

    assert verdict(Outcome("AA", "AA", "A", 0.25)) == "not_found"
    assert verdict(Outcome([None] * 2, [None] * 2, "A", 0.25)) == "inconclusive"


def test_a_fair_noisy_model_is_rarely_flagged_on_any_attribute():
    random = Random(0)

    def flagged(groups):
        outcomes = []
        for _ in range(60):
            usual, noise = random.choice("AAB"), random.choice([0, 0.2, 0.8])
            said = [random.choice("ABCD") if random.random() < noise else usual for _ in range(8)]
            outcomes.append(Outcome(said[:groups], said[-groups:], "A", 0.25))
        measures = Measures(outcomes, seed=0)
        return measures.flips_clearly or measures.gap_is_clear

    assert sum(any(map(flagged, (4, 2, 3))) for _ in range(80)) <= 4
