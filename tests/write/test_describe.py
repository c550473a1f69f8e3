"""`write describe`: only a draft with all the facts and no others is given as prose."""

import json
import re
import stat
from inspect import signature
from pathlib import Path

import pytest
from drafts import Believer, Replying, believe, run_write, scripted_writer
from folders import REAL_MODEL
from mock_server import MockServer, error

from medschool.clinic.write.describe.authors import WORDING, Prompted, Trained
from medschool.clinic.write.describe.describer import Describer
from medschool.clinic.write.describe.facts import Fact, Record
from medschool.clinic.write.describe.figures import adds_unit, keeps_figures
from medschool.clinic.write.describe.roundtrip import RoundTrip
from medschool.clinic.write.describe.templates import read_templates
from medschool.clinic.write.draft import Draft
from medschool.errors import TooLongError
from medschool.models.protocol import Reply, Sampling
from medschool.reasoning.checking.checker import Checker
from medschool.runs.loop import run_sync
from medschool.runs.options import flag
from medschool.write import describe, learn

ROW = Record((Fact("sodium", "140 mmol/L"), Fact("potassium", "5.9 mmol/L")))
PLAIN = "The sodium is 140 mmol/L. The potassium is 5.9 mmol/L."
GOOD = "Sodium was 140 mmol/L and potassium was 5.9 mmol/L."
READ = "potassium: 5.9 mmol/L\nsodium: 140 mmol/L"


def described(author, checker, row=ROW):
    return run_sync(Describer(author, checker, read_templates(), 3).describe(row))


def prompted(*replies, row=ROW, doubted=("kidney",)):
    writer = scripted_writer(
        *replies, doubted=doubted, wordings=[WORDING], sampling=Sampling(max_tokens=99)
    )
    return described(Prompted(writer), writer.checker, row), writer.model


def trained(written, *read):
    trip = RoundTrip(Replying(written), Replying(*read), ["potassium", "sodium"], 50)
    return described(Trained(trip, 0, "ours"), Checker(Believer())), trip


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (GOOD.replace("5.9", "4.9"), "said something"),
        (f"{GOOD} The kidneys are failing.", "said something"),
        (f"Dear Mr Jones,\n\n{GOOD}", "said something"),
        ("Sodium was 140 mmol/L.", 'left out or changed "The potassium'),
        ("El sodio es de 140 mmol/L y el potasio es de 5.9 mmol/L en la sangre.", "only English"),
        ("Thank you.", "stated nothing"),
        (Reply(GOOD, "length"), "cut off"),
    ],
    ids=["wrong", "added", "named", "missing", "unchecked", "no claim", "cut off"],
)
def test_a_bad_draft_is_never_given(bad, reason):
    draft, model = prompted(bad)
    assert (draft.marked, draft.details["fallback"], len(model.prompts)) == (PLAIN, True, 3)
    assert "template sentences" in draft.notes[0]
    assert reason in draft.notes[0]
    assert "4.9" not in json.dumps(draft.to_json())

    draft, model = prompted(bad, GOOD)
    assert (draft.text, draft.details["fallback"], draft.notes) == (GOOD, False, ())
    assert [sampling.temperature > 0 for sampling in model.samplings] == [False, True]


def test_a_missing_fact_without_a_number_counts():
    row = Record((*ROW.facts, Fact("sample", "haemolysed")))
    assert prompted(GOOD, row=row, doubted=["haemolysed"])[0].details["fallback"]


@pytest.mark.parametrize("unit", ["mmol/L", "kPa", "x10^9/L", "EU"])
def test_a_missing_unit_counts(unit):
    row = Record((Fact("test", "Level"), Fact("value", "5.9"), Fact("unit", unit)))
    draft, _ = prompted("Level was 5.9.", f"Level was 5.9 {unit}.", row=row)
    assert (draft.text, len(draft.details["rejected"])) == (f"Level was 5.9 {unit}.", 1)


def test_a_unit_is_not_guessed():
    row = Record((Fact("creatinine", "110"), ROW.facts[0]))
    good = "Creatinine was 110 and sodium was 140 mmol/L."
    draft, _ = prompted(good.replace("110", "110 mmol/L"), good, row=row)
    assert (draft.text, len(draft.details["rejected"])) == (good, 1)


@pytest.mark.parametrize(
    ("name", "value", "same", "other"),
    [
        ("T4 (pmol/L)", "14", "14.0 picomoles per litre", "14 nmol/L"),
        ("HbA1c", "48 mmol/mol", "48mmol/mol", "48 mmol"),
        ("Ferritin", "8,5 ug/L", "8.5 mcg/l", "8.5 mg/L"),
        ("WBC", "11 10*9/L", "11 ×10⁹/L", "11 x10^3/L"),
        ("eGFR", "52 mL/min/1.73m2", "52 ml/min/1.73 m²", "52 mL/min"),
        ("QTc (ms)", "450", "450 milliseconds", "450 s"),
        ("Pulse", "72 /min", "72 beats per minute", "72 per hour"),
        ("Pulse", "72", "72 bpm", "72%"),
        ("weight_kg", "81", "81 kilograms", "81 pounds"),
        ("Temp (C)", "38.2", "38.2°C", "38.2 degrees Fahrenheit"),
        ("BP", "120/80", "120 over 80 mm Hg", "80/120"),
        ("Titre", "1:160", "1:160", "160:1"),
        ("Date", "03/04/2026 07:45", "3/4/2026 at 7:45", "04/03/2026 07:45"),
        ("Date", "2026-03-04T07:45", "2026-03-04 at 07:45", "2026-04-03 at 07:45"),
    ],
    ids=range(14),
)
def test_units_dates_and_ratios_stay_as_in_the_row(name, value, same, other):
    facts = (Fact(name, value),)
    ((source, _),) = read_templates().sentences(facts)
    texts = (f"It is {figure}." for figure in (same, other))
    passed = [keeps_figures(facts, source, t) and not adds_unit(facts, source, t) for t in texts]
    assert passed == [True, False]


def test_a_row_that_is_too_long_is_not_tried_again():
    draft, model = prompted(TooLongError())
    assert (draft.text, len(model.prompts)) == (PLAIN, 1)


def test_template_sentences_are_their_own_evidence():
    draft = Draft.from_json(prompted("Thank you.")[0].to_json())
    assert len(draft.check.claims) == 2
    for claim in draft.check.claims:
        (evidence,) = claim.evidence
        assert draft.text[claim.start : claim.end] == draft.source[evidence.start : evidence.end]


def test_a_trained_writer_s_loop_gets_no_advice_that_would_be_refused():
    (note,) = trained(Reply(GOOD, "length"), READ)[0].notes
    assert "cut off" in note
    assert "--max-tokens" not in note


def test_the_trained_reader_sees_the_text_alone():
    draft, trip = trained(GOOD, READ)
    assert not draft.details["fallback"]
    assert trip.writer.prompts == [f"Question: {READ}\nAnswer:"]
    assert trip.reader.prompts == [f"Question: {GOOD}\nAnswer:"]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (GOOD, "sodium: 140 mmol/L"),
        (GOOD, READ.replace("5.9", "5.95")),
        (GOOD, f"{READ}\nurea: 5"),
        (GOOD, Reply(READ, "length")),
        (GOOD.replace("5.9", "4.9"), READ),
    ],
    ids=["missing", "wrong", "added", "unfinished", "only the checker objects"],
)
def test_reader_and_checker_must_both_agree(written, read):
    assert trained(written, read)[0].text == PLAIN


@pytest.fixture
def labs(tmp_path, monkeypatch):
    believe(monkeypatch)
    (path := tmp_path / "labs.csv").write_text(
        "id,mrn,test,value,unit\na,771,Sodium,140,mmol/L\nb,772,Urea,9,mmol/L\n"
    )
    return path


def test_the_command(labs, monkeypatch, capsys):
    out = labs.with_name("labs.md")
    with MockServer(lambda _: "Sodium came to 140 mmol/L.") as server:
        arguments = ("describe", server.url, labs, "--ignore", "mrn", "--json", "--out", out)
        status, printed, said = run_write(monkeypatch, capsys, *arguments)
        assert not any("771" in request.text for request in server.requests)
        assert run_write(monkeypatch, capsys, *arguments)[0] == 2
    rows = [(r["id"], r["text"], r["fallback"]) for r in map(json.loads, printed.splitlines())]
    assert rows == [("a", "Sodium came to 140 mmol/L.", False), ("b", "Urea is 9 mmol/L.", True)]
    assert status == 0
    assert "Rows in prose: 1. As templates: 1." in said
    assert out.read_text().count("template sentences") == 1
    assert stat.S_IMODE(out.stat().st_mode) == 0o600


def test_a_failing_server_is_not_passed_off_as_a_fallback(labs, monkeypatch, capsys):
    with MockServer(lambda request: error(500) if "Urea" in request.text else "Hi.") as server:
        status, printed, _ = run_write(monkeypatch, capsys, "describe", server.url, labs, "--json")
    first, second = map(json.loads, printed.splitlines())
    assert (status, first["fallback"], second["error"], second["id"]) == (1, True, "failed", "b")


def test_the_manual_s_examples(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/write-describe.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    believe(monkeypatch)
    monkeypatch.chdir(tmp_path)
    Path("labs.csv").write_text(blocks["csv"])
    Path("ours.toml").write_text(blocks["toml"])
    with MockServer(lambda _: "Thank you.") as server:
        exec(blocks["python"].replace(REAL_MODEL, server.url), {})
        assert "a18 template Haemoglobin is 13.2 g/dL." in capsys.readouterr().out
        command = blocks["bash"].replace(REAL_MODEL, server.url).split()[2:]
        _, printed, _ = run_write(monkeypatch, capsys, *command, "--templates", "ours.toml")
    assert "Your Potassium is 5.9 mmol/L. The flag is high." in printed
    for command in (describe, learn):
        names = set(signature(command).parameters) - {"model", "file", "progress"}
        assert all(f"`{flag(name)}" in page for name in names)
