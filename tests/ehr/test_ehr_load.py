"""Tables from CSV and Parquet. The oracles are literal values and Python's csv and sqlite3."""

import csv
import gzip
import json
import sqlite3
import stat
import sys
from contextlib import closing
from datetime import date, datetime
from pathlib import Path

import duckdb
import pytest

from medschool.cli import main
from medschool.clinic.ehr.loading.job import load
from medschool.clinic.ehr.loading.staged import SAMPLE_ROWS
from medschool.errors import InputError, RefusedError

LABS = 'id,name,value\n1,"Müller, J",1.5\n2,"two\nlines",\n'
LAB_ROWS = [(1, "Müller, J", 1.5), (2, "two\nlines", None)]


@pytest.fixture
def loaded(tmp_path):
    """Takes files by name. Gives each table's rows, and keeps the load's `result`."""

    def loaded(files, out="out.duckdb", schema=None, **options):
        for name, content in files.items():
            path = tmp_path / "source" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if callable(content):
                content(path)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        if schema:
            (options.setdefault("schema", tmp_path / "schema.sql")).write_text(schema)
        loaded.result = result = load(
            tmp_path / "source", tmp_path / out, progress=False, **options
        )
        with closing((sqlite3 if result.engine == "sqlite" else duckdb).connect(result.path)) as db:
            return {
                t.name: db.execute(f'SELECT * FROM "{t.name}"').fetchall() for t in result.tables
            }

    return loaded


def as_csv(columns):
    return "\n".join(map(",".join, [columns, *zip(*columns.values(), strict=True)]))


def parquet(sql):
    return lambda path: duckdb.execute(f"COPY ({sql}) TO '{path}' (FORMAT parquet)")


def test_types(loaded):
    cases = {
        "icd_code": (["250.00", "401.9"], None),
        "dx_primary": (["250.00", "486"], None),
        "ndc": (["00409490234", "63323026201"], None),
        "ZIP": (["94110", "10001"], None),
        "area": (["02134", "94110"], None),
        "claim": (["12345678901234567890", "9007199254740993"], None),
        "well": (["1E5", "12"], None),
        "result": (["7.10", "<5"], None),
        "sodium": (["NA", "K"], None),
        "born": (["01/02/45", "13/02/45"], None),
        "seen": (["2023-02-28", "2023-02-30"], None),
        "icd_version": (["9", "10"], [9, 10]),
        "hadm_id": (["20000001.0", ""], [20000001, None]),
        "height_cm": (["170.50", "NA"], [170.5, None]),
        "smoker": (["TRUE", "false"], [True, False]),
        "visit_date": (["20240131", "20240201"], [date(2024, 1, 31), date(2024, 2, 1)]),
        "left": (["01/02/2024", "13/02/2024"], [date(2024, 2, 1), date(2024, 2, 13)]),
        "sas": (["02JAN2024:10:30:00", ""], [datetime(2024, 1, 2, 10, 30), None]),
        "sent": (
            ["2024-01-31T23:30:00-05:00", "2024-07-01T10:00Z"],
            [datetime(2024, 2, 1, 4, 30), datetime(2024, 7, 1, 10)],
        ),
    }
    rows = loaded({"t.csv": as_csv({name: cells for name, (cells, _) in cases.items()})})["t"]
    found = dict(zip(cases, map(list, zip(*rows, strict=True)), strict=True))
    assert repr(found) == repr({name: values or cells for name, (cells, values) in cases.items()})


def test_a_late_value_decides_the_type_and_earlier_ones_keep_their_spelling(loaded):
    early_and_late = {
        "area": ("94110", "02134"),
        "finding": ("250.00", "V58.61"),
        "number": ("1", "9007199254740993"),
        "day": ("2024-01-31", "unknown"),
        "sparse": ("", "007"),
        "dose": ("2", "2.5"),
        "taken": ("2024-01-31", "2024-01-31 08:30"),
    }
    columns = {n: [a] * (2 * SAMPLE_ROWS) + [b] for n, (a, b) in early_and_late.items()}
    first, *_, last = loaded({"t.csv": as_csv(columns)})["t"]
    assert first == ("94110", "250.00", "1", "2024-01-31", None, 2, datetime(2024, 1, 31))
    assert last[:5] == ("02134", "V58.61", "9007199254740993", "unknown", "007")
    assert last[5:] == (2.5, datetime(2024, 1, 31, 8, 30))


def test_a_shared_key_has_one_type(loaded):
    tables = loaded(
        {
            "hosp/patients.csv": "id,age\n007,40\n12,50\n",
            "icu/stays.csv": "stay_id,patient_id\n1,12\n",
            "icu/notes.parquet": parquet("SELECT 1.0::DOUBLE AS stay_id, 12 AS patient_id"),
            "icu/deaths.csv": "stay_id,patient_id\n",
        }
    )
    assert tables["stays"] == tables["notes"] == [(1, "12")]
    assert loaded.result.tables[0].columns == {"stay_id": "BIGINT", "patient_id": "VARCHAR"}


def test_files_as_people_save_them(loaded):
    european = 'id;name;value\r\n1;Müller, J;1,5\r\n2;"two\nlines";\r\n;;\r\n'
    files = {
        "plain.csv": LABS,
        "zipped.csv.gz": gzip.compress(LABS.encode()),
        "bom.csv": LABS.replace("\n", "\r\n").encode("utf-8-sig"),
        "mac.csv": LABS.replace("\n", "\r"),
        "unicode.txt": 'id\tname\tvalue\n1\tMüller, J\t1.5\n2\t"two\nlines"\t\n'.encode("utf-16"),
        "excel.csv": ("sep=;\r\n" + european).encode("cp1252"),
        "titled.csv": "Lab report,,\n\n" + LABS + "id,name,value\n\n",
        "summed.csv": LABS + "   \nTotal,,1.5\n",
        "trailing.csv": 'id,name,value,\n1,"Müller, J",1.5,\n2,"two\nlines",,\n',
        "odd [name]*.csv": LABS,
    }
    assert list(loaded(files).values()) == [LAB_ROWS] * len(files)


def test_a_header_under_group_names_and_a_total_that_is_a_value(loaded):
    text = "Test,,Result,\npart,lab,value,unit\nTotal,A,−1,g\nFree,A,2,g\n"
    assert loaded({"t.csv": text})["t"] == [("Total", "A", -1, "g"), ("Free", "A", 2, "g")]


def test_a_quote_in_a_tab_separated_vocabulary_joins_no_rows(loaded):
    text = 'concept_id\tconcept_name\n1\t"Blue baby\n2\tNeedle 5"\n3\t"A" cell\n'
    assert loaded({"CONCEPT.csv": text})["concept"] == [
        (1, '"Blue baby'),
        (2, 'Needle 5"'),
        (3, '"A" cell'),
    ]


def test_parts_become_one_table_and_lose_nothing(loaded):
    one, two = "k,v\n1,a\n", "k,v\n2,b\n"
    tables = loaded(
        {
            "spark/part-0000.csv": one,
            "spark/part-0001.csv.gz": gzip.compress(two.encode()),
            "big_000000.csv": one,
            "big_000001.csv": two,
            "labs_2020.csv": one,
            "labs_2021.csv": two,
            "hive/site=07/part-0.csv": one,
            "lake/site=07/part-0.parquet": parquet("SELECT 1 AS k"),
            "p001.parquet": parquet("SELECT 1 AS k"),
            "p002.parquet": parquet("SELECT 2 AS k"),
            "form_1.csv": one,
            "form_2.csv": "other\nx\n",
            "README.md": "About",
        }
    )
    assert tables == {
        "spark": [(1, "a"), (2, "b")],
        "big": [(1, "a"), (2, "b")],
        "labs": [(1, "a", "labs_2020.csv"), (2, "b", "labs_2021.csv")],
        "hive": [(1, "a", "07")],
        "lake": [(1, "07")],
        "p": [(1, "p001.parquet"), (2, "p002.parquet")],
        "form_1": [(1, "a")],
        "form_2": [("x",)],
    }
    assert "README.md" in loaded.result.notes[0]


def test_options_settle_what_is_ambiguous(loaded):
    text = "day;dose;sent\n01/02/2024;1.234;2024-07-01T10:00:00Z\n"
    options = {"dates": "month-first", "decimal": "comma", "timezone": "Europe/Berlin"}
    assert loaded({"t.csv": text}, **options)["t"] == [
        (date(2024, 1, 2), 1234, datetime(2024, 7, 1, 12))
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param("a,b\n1,x\n2,Secret,z\n3,y\n", "line 3: the row has 3 cells", id="long row"),
        pytest.param("a,b\n1,x\nSecret\n3,y\n", "line 3: the row has 1 cell", id="short row"),
        pytest.param('a,b\n1,"Secret\n2,y\n', "line 2: a quotation mark", id="open quote"),
        pytest.param("a,b\nSecret,01/02/2024\n", "line 2, column b.*--dates", id="date"),
        pytest.param("a;b\nSecret;1.234\n", "line 2, column b.*--decimal", id="number"),
        pytest.param("a\n2024-01-01 10:00Z\n2024-01-01 10:00\n", "--timezone", id="zone"),
        pytest.param("1,Secret\n2,x\n", "looks like data", id="no header"),
        pytest.param("a,b\n,mg/dL\n1,2\n2,3.5\n", "line 2: this looks like units", id="units"),
        pytest.param("", "is empty", id="empty"),
        pytest.param(gzip.compress(b"a,b\n" + b"1,x\n" * 50_000)[:-8], "damaged", id="cut gzip"),
        pytest.param(b"PAR1Secret", "damaged Parquet", id="cut Parquet"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(loaded, tmp_path, content, message):
    with pytest.raises(InputError, match=message) as raised:
        loaded({"t.csv": content})
    assert "Secret" not in str(raised.value)
    assert [path.name for path in tmp_path.iterdir()] == ["source"]


def test_a_database_is_private_and_replaced_only_on_request(loaded, tmp_path):
    loaded({"t.csv": LABS})
    out = tmp_path / "out.duckdb"
    before = out.read_bytes()
    assert stat.S_IMODE(out.stat().st_mode) == 0o600
    with pytest.raises(RefusedError, match="--replace"):
        loaded({"t.csv": "a\n1\n"})
    with pytest.raises(InputError):
        loaded({"t.csv": ""}, replace=True)
    assert out.read_bytes() == before
    assert loaded({"t.csv": "a\n1\n"}, replace=True) == {"t": [(1,)]}
    with pytest.raises(RefusedError, match="not a database"):
        loaded({}, out="source/t.csv", replace=True)


SCHEMA = """DROP TABLE IF EXISTS people;
CREATE TABLE people (id INT PRIMARY KEY, ward VARCHAR(5), born TIMESTAMP(0));
CREATE TABLE stays (id INT, person INT NOT NULL REFERENCES people, cost DECIMAL(6, 2));"""
PEOPLE = {"people.csv": "born,id,ward\n1950-01-02T03:04:05,1,12\n"}


@pytest.mark.parametrize("out", ["out.sqlite", "out.duckdb"])
def test_a_schema_gives_types_and_joins(loaded, out):
    from medschool.clinic.ehr.engines import open_database

    tables = loaded(PEOPLE | {"stays.csv": "id,person,cost\n1,1,2.50\n2,9,\n"}, out, SCHEMA)
    ((id_, ward, born),) = tables["people"]
    assert (id_, ward, str(born)) == (1, "12", "1950-01-02 03:04:05")
    assert tables["stays"] == [(1, 1, 2.5), (2, 9, None)]
    assert loaded.result.notes == ["stays.person: no match in people for 1 row."]
    with open_database(str(loaded.result.path)) as database:
        assert [tuple(map(str, j)) for j in database.schema.joins] == [
            ("stays.person", "people.id")
        ]


@pytest.mark.parametrize(
    ("out", "stays", "message"),
    [
        ("out.sqlite", "id,person\n007,1\n", "leading zero"),
        ("out.sqlite", "id,person\n1,1.5\n", "whole numbers"),
        ("out.sqlite", "id,person\n1,\n", "NOT NULL"),
        ("out.sqlite", "id,person,more\n1,1,x\n", "doesn't declare: more"),
        ("out.duckdb", "id,person,cost\n1,1,1.256\n", "can't hold"),
    ],
)
def test_nothing_is_changed_to_fit_a_schema(loaded, out, stays, message):
    with pytest.raises(InputError, match=message):
        loaded({"stays.csv": stays}, out, SCHEMA)


@pytest.mark.parametrize("out", ["out.sqlite", "out.duckdb"])
@pytest.mark.parametrize("sql", ["ATTACH '{}/other.db' AS o", "CREATE TABLE t AS SELECT 1"])
def test_a_schema_only_declares(loaded, tmp_path, out, sql):
    with pytest.raises(RefusedError, match="line 4"):
        loaded(PEOPLE, out, f"{SCHEMA}\n{sql.format(tmp_path)};")
    assert not (tmp_path / "other.db").exists()


def test_sqlite_without_a_schema(loaded):
    text = "subject_id,icd_code,day,value\n1,0389,13/02/2024,0.1\n"
    assert loaded({"t.csv": text}, "out.sqlite")["t"] == [(1, "0389", "2024-02-13", 0.1)]
    with closing(sqlite3.connect(loaded.result.path)) as db:
        indexed = db.execute("SELECT name FROM pragma_index_list('t')").fetchall()
    assert sorted(indexed) == [("t by icd_code",), ("t by subject_id",)]


def test_the_manual(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/ehr-load.md").read_text()
    table, command, code = (
        page.split(f"```{language}\n")[1].split("```")[0] for language in ("csv", "bash", "python")
    )
    monkeypatch.chdir(tmp_path)
    Path("export").mkdir()
    Path("export/diagnoses.csv").write_text(table)
    monkeypatch.setattr(sys, "argv", [*command.splitlines()[0].split(), "--json"])
    with pytest.raises(SystemExit) as ended:
        main()
    assert not ended.value.code
    assert json.loads(capsys.readouterr().out)["tables"][0]["columns"]["icd_code"] == "VARCHAR"
    exec(code, {})
    assert "diagnoses 2" in capsys.readouterr().out


def means(text, value):
    if value is None:
        return text in ("", "NaN")
    if isinstance(value, datetime):
        return datetime.fromisoformat(text).replace(tzinfo=None) == value
    if isinstance(value, int | float):
        return float(text) == value
    return text == str(value)


@pytest.mark.parametrize(
    ("folder", "schema"),
    [("mimic_iv_demo", None), ("synthea/csv", None), ("ehrsql/tables", "ehrsql/mimic_iv.sql")],
)
def test_every_cell_of_public_data(public_data, tmp_path, folder, schema):
    out = tmp_path / ("out.sqlite" if schema else "out.duckdb")
    load(public_data / folder, out, schema=schema and public_data / schema, progress=False)
    with closing((sqlite3 if schema else duckdb).connect(out)) as db:
        for path in (public_data / folder).rglob("*.csv"):
            with path.open(newline="", encoding="utf-8") as file:
                header, *rows = csv.reader(file)
            names = ", ".join(f'"{name}"' for name in header)
            stored = db.execute(f"SELECT {names} FROM {path.stem} ORDER BY rowid").fetchall()
            for texts, values in zip(rows, stored, strict=True):
                assert all(map(means, texts, values)), path.name
