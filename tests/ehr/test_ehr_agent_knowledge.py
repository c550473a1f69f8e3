"""`ehr describe`, and the file that people edit."""

import json
import tomllib

import pytest
from ehr_agents import WARD, asking
from mock_server import MockServer
from typer.testing import CliRunner

import medschool
from medschool.cli import app
from medschool.clinic.ehr.engines import open_database
from medschool.clinic.ehr.knowledge.file import read_knowledge
from medschool.errors import InputError, RefusedError

OWN = """\
conventions = "A long stay is over 7 days."  # agreed in March

[tables.Patients]
about = "Everyone admitted"
columns.pet.hidden = true

[tables.letters]
hidden = true

[tables.doses.columns.drug]
about = "Generic name"  # not the brand
typical = []
"""
LINES = "Here:\n- **patients**: People\n1. `sex` (TEXT): F or M\ndrug: A medicine\nmade_up: Nothing"


@pytest.fixture(scope="module")
def ward(new_database):
    with open_database(new_database("sqlite", WARD)) as database:
        yield database


def describe(ward, path, **options):
    return medschool.ehr.describe(ward.identity, out=path, progress=False, **options)


def test_the_draft_has_joins_formats_and_shared_values(ward, tmp_path):
    ran = CliRunner().invoke(app, ["ehr", "describe", ward.identity, "--home", tmp_path, "--json"])
    path = tmp_path / "knowledge.toml"
    assert json.loads(ran.stdout)["path"] == str(path)
    tables = tomllib.loads(path.read_text())["tables"]
    columns = {f"{t}.{c}": e for t in tables for c, e in tables[t]["columns"].items()}
    assert {name: entry["joins"] for name, entry in columns.items() if "joins" in entry} == {
        "stays.patient_id": ["patients.patient_id"],
        "stays.letter_id": ["letters.letter_id"],
        "doses.stay_id": ["stays.stay_id"],
        "doses.code": ["d_codes.code"],
    }
    assert {name: entry["typical"] for name, entry in columns.items() if "typical" in entry} == {
        "patients.sex": ["F", "M"],
        "doses.drug": ["Heparin", "Warfarin"],
        "doses.code": ["A1"],
        "d_codes.code": ["A1", "B2"],
        "d_codes.label": ["Given by mouth", "Given by needle"],
    }
    assert columns["stays.began"]["format"] == "0000-00-00 00:00"
    assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-8", "\n")])
def test_edits_are_kept_and_reach_the_model(ward, tmp_path, encoding, newline):
    (path := tmp_path / "own.toml").write_text(OWN, encoding, newline=newline)
    with MockServer(LINES) as server:
        assert describe(ward, path, model=server.url).described == 1
        assert set(OWN.splitlines()) <= set(path.read_text().splitlines())
        with asking(ward, server.url, knowledge=path, retries=0) as ask:
            ask("How many long stays?")
        prompt = server.requests[-1].text
        for text in (
            "over 7 days",
            "-- Everyone admitted",
            "drug TEXT -- Generic",
            "'M' -- F or M",
        ):
            assert text in prompt
        assert not any("pet " in r.text or "letters" in r.text for r in server.requests)

        path.write_text(edited := path.read_text().replace("F or M", ""))
        again = describe(ward, path, model=server.url)
    assert (again.added, again.described, path.read_text()) == (0, 0, edited)


def test_an_edit_made_while_the_model_writes_is_kept(ward, tmp_path):
    path = describe(ward, tmp_path / "own.toml").path

    def reply(request):
        if "drug TEXT" in request.text:
            path.write_text(
                path.read_text().replace('drug = {about = ""', 'drug = {about = "Mine"')
            )
        return LINES

    with MockServer(reply) as server:
        describe(ward, path, model=server.url)
    knowledge, schema = read_knowledge(path, ward.schema), ward.schema
    assert knowledge[schema.column("doses", "drug")].about == "Mine"
    assert knowledge[schema.table("patients")].about == "People"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[tables.patients]\nhiden = true", "tables.patients.hiden: unknown key"),
        ("[tables.patient]\nhidden = true", "lacks.*nearest: patients"),
        ("[tables.doses.columns]\ndrug = {joins = ['stays.id']}", "names stays.id"),
        ("[tables.doses]\n[tables.DOSES]", "twice"),
        ("[tables.doses]\nabout = “Doses”", "not valid TOML.*line 2"),
        ('model = "a profile"', "not a database's description"),
        ("format_version = 2", "newer"),
    ],
)
def test_a_faulty_file_is_named_and_left_alone(ward, tmp_path, text, message):
    (path := tmp_path / "own.toml").write_text(text)
    with pytest.raises((InputError, RefusedError), match=message):
        describe(ward, path)
    assert path.read_text() == text


def test_out_can_not_be_the_database(ward):
    with pytest.raises(InputError, match=r"ends in \.toml"):
        describe(ward, ward.identity)


def test_odd_names_survive_the_file(new_database, tmp_path):
    where = new_database(
        "sqlite", 'CREATE TABLE "lab results.2024" ("µg ""dose""" TEXT, about TEXT)'
    )
    first = medschool.ehr.describe(where, out=tmp_path / "odd.toml")
    assert (first.added, medschool.ehr.describe(where, out=first.path).added) == (3, 0)


@pytest.mark.parametrize(
    "text",
    [
        "[tables]\nletters = {hidden = true}\n",
        'tables.letters.hidden = true\nconventions = "Ours"\n',
        "[tables]\nletters.hidden = true\npatients.columns.pet.hidden = true\n",
    ],
)
def test_a_file_that_can_not_be_added_to_is_left_alone(ward, tmp_path, text):
    (path := tmp_path / "own.toml").write_text(text)
    with pytest.raises(InputError, match=r"\[tables.NAME\]"):
        describe(ward, path)
    assert path.read_text() == text


def test_a_view_that_may_not_be_read_stops_nothing(new_database, tmp_path):
    (file := tmp_path / "drugs.csv").write_text("drug\nHeparin\n")
    where = new_database("duckdb", f"CREATE VIEW drugs AS FROM read_csv('{file}')")
    assert medschool.ehr.describe(where, out=tmp_path / "own.toml").columns == 1
