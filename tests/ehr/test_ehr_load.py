"""Tables from CSV and Parquet. The oracles are literal values and Python's csv and sqlite3."""

import csv
import gzip
import json
import random
import signal
import sqlite3
import stat
import sys
from contextlib import closing
from datetime import UTC, date, datetime
from pathlib import Path

import duckdb
import pytest

from medschool.cli import main
from medschool.clinic.ehr.loading import from_text, staged
from medschool.clinic.ehr.loading.job import load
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


@pytest.fixture
def short_sample(monkeypatch):
    """Types are guessed from two rows, so the third is late."""
    monkeypatch.setattr(staged, "SAMPLE_ROWS", 2)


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
        "unit_code": (["01.02.03", "01.02.04"], None),
        "titre": (["1:40", "1:20"], None),
        "arrival": (["12:05 AM", "1:05:30 pm"], ["00:05", "13:05:30"]),
        "admit_time": (["8:30", "13:05"], ["08:30", "13:05"]),
        "ward": (["Renal ", "Renal"], ["Renal", "Renal"]),
        "drg": (['="0389"', "470"], ["0389", "470"]),
        "cost": ([" $-   ", " $  (20.50)"], [0.0, -20.5]),
        "ratio": (["Inf", "1.5"], [float("inf"), 1.5]),
        "age_group": (["Inf", "Inf"], None),
        "cells": (["1.23457E+11", "2"], [123457e6, 2.0]),
        "ended": (["0000-00-00", "2024-01-31"], [None, date(2024, 1, 31)]),
        "oracle": (["05-JAN-2024 01.30.00.000000000 PM", ""], [datetime(2024, 1, 5, 13, 30), None]),
        "mssql": (["Jan  5 2024  1:30PM", "########"], [datetime(2024, 1, 5, 13, 30), None]),
        "seen": (["2023-02-28", "2023-02-30"], None),
        "dgns_cd4": (["250.00", "486"], None),
        "strength": (["3-", "4"], None),
        "paid": (["$5", "€5"], None),
        "cd4": (["350", "1200"], [350, 1200]),
        "age_at_diagnosis": (["9", "10"], [9, 10]),
        "date_of_dx": (["20240131", ""], [date(2024, 1, 31), None]),
        "first_dx": (["13/02/2024", ""], [date(2024, 2, 13), None]),
        "charge": (["$1\u00a0234.50", "($20)"], [1234.5, -20.0]),
        "balance": (["0.75-", "#DIV/0!"], [-0.75, None]),
        "wide": (["１．５", "2"], [1.5, 2.0]),
        "home_zip": (["02134", "NA"], ["02134", None]),
        "dx2": (["E11  ", "I10"], ["E11", "I10"]),
        "surname": (["NULL", "Li"], None),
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


def test_a_late_value_decides_the_type_and_earlier_ones_keep_their_spelling(loaded, short_sample):
    early_and_late = {
        "area": ("94110", "02134"),
        "finding": ("250.00", "V58.61"),
        "number": ("1", "9007199254740993"),
        "day": ("2024-01-31", "unknown"),
        "sparse": ("", "007"),
        "dose": ("2", "2.5"),
        "taken": ("2024-01-31", "2024-01-31 08:30"),
    }
    columns = {n: [a, a, b] for n, (a, b) in early_and_late.items()}
    first, *_, last = loaded({"t.csv": as_csv(columns)})["t"]
    assert first == ("94110", "250.00", "1", "2024-01-31", None, 2, datetime(2024, 1, 31))
    assert last[:5] == ("02134", "V58.61", "9007199254740993", "unknown", "007")
    assert last[5:] == (2.5, datetime(2024, 1, 31, 8, 30))


CELLS = [
    ["1", "-12", "999999999999999", "9007199254740993", "007", "1E5", "1_0", "0x1F", " 3", "+4"],
    ["1.0", "250.00", "1.234", "0.5", ".5", "1e-05", "01.5", "inf", "1_0.5", "2", "$3", "(0.5)"],
    ["2024-01-31", "2024-02-30", "2024-01-31 08:30:00", "2024-01-31T08:30:00.5", "epoch"],
    ["2024-01-31T23:30:00Z", "2024-01-31 23:30-05:00", "2024-01-31", "2024-01-31 08:30:00"],
    ["13/02/2024", "1/2/2024", "1/2/24", "13/02/2024 1:05 PM", "30/02/2024", "infinity"],
    ["20240131", "20240230", "202411", "0", "2.5", "02JAN2024", "2024-01-31"],
    ["true", "FALSE", "t", "yes", "1"],
]


def test_a_guess_never_decides(loaded, short_sample, monkeypatch):
    seeded, columns = random.Random(0), {}
    for number in range(60):
        cells = seeded.choice(CELLS)
        early, late = seeded.choice(cells[:2]), seeded.choice([*cells, "NA", ""])
        name = f"{seeded.choice(['value', 'value', 'date', 'id'])}{number}"
        if name.startswith("date") and ("/" in early or "JAN" in late):
            continue  # anything else among such dates stops the load
        columns[name] = [early, seeded.choice([early, "NA"]), late]
    files, options = {"t.csv": as_csv(columns)}, {"dates": "day-first", "timezone": "Asia/Tokyo"}
    options["last_year"] = 2030
    guessed = loaded(files, **options)
    monkeypatch.setattr(from_text, "guess", lambda *_: None)
    assert repr(guessed) == repr(loaded(files, replace=True, **options))


def test_null_among_words_is_a_gap_where_the_numbers_use_it(loaded):
    text = "id,ward,test,dose\n1,NULL,NA,NULL\n2,North,K,5\n"
    assert loaded({"t.csv": text})["t"] == [(1, None, "NA", None), (2, "North", "K", 5)]


@pytest.mark.parametrize("late", [False, True])
def test_two_digit_years(loaded, monkeypatch, late):
    monkeypatch.setattr(staged, "SAMPLE_ROWS", 1 if late else 9)
    text = "born,seen\n1/31/2001,05-Jan-2024 8:30\n2/1/31,29-FEB-00 01.30.00 PM\n2/1/30,\n"
    assert loaded({"t.csv": text}, last_year=2030)["t"] == [
        (date(2001, 1, 31), datetime(2024, 1, 5, 8, 30)),
        (date(1931, 2, 1), datetime(2000, 2, 29, 13, 30)),
        (date(2030, 2, 1), None),
    ]


def test_a_bare_na_is_a_gap_where_all_text_has_quotes(loaded):
    files = {"r.csv": '"id","sex"\n1,"F"\n2,NA\n', "labs.csv": '"id","test"\n1,"NA"\n2,"K"\n'}
    assert loaded(files) == {"r": [(1, "F"), (2, None)], "labs": [(1, "NA"), (2, "K")]}


@pytest.mark.parametrize(
    ("last", "rows"),
    [("Total,7,30.31", 2), (",,30.3", 2), ("Total,7,5", 3), ("C,7,30.3", 3), (",,20.2", 3)],
)
def test_a_last_row_is_left_out_only_if_it_is_a_sum(loaded, last, rows):
    assert len(loaded({"t.csv": f"ward,n,cost\nA,3,10.1\nB,4,20.2\n{last}\n"})["t"]) == rows


def test_two_exports_of_a_table_are_not_added_up(loaded):
    old = "patient_id,sex\n1,F\n2,\n"
    with pytest.raises(InputError, match="count twice"):
        loaded({"patients_2023.csv": old, "patients_2024.csv": old + "3,M\n"})
    assert len(loaded({"patients_2024.csv": "patient_id,sex\n1,M\n3,M\n"})["patients"]) == 4


def test_parquet_keys_and_codes_saved_as_decimals(loaded):
    sql = """SELECT 9007199254740993::DECIMAL(38, 10) AS claim_id, 12::DECIMAL(38, 10) AS stay_id,
        250::DECIMAL(5, 2) AS icd9"""
    tables = loaded({"t.parquet": parquet(sql)}, "out.sqlite")
    assert tables["t"] == [("9007199254740993", 12, "250.00")]


@pytest.mark.parametrize(
    "cells",
    [("9007199254740993", "1.5::DOUBLE"), ("TIMESTAMP '2024-01-01'", "TIMESTAMPTZ '2024-01-01'")],
)
def test_parquet_parts_change_no_value_to_agree(loaded, cells):
    with pytest.raises(InputError, match=r"part-0\.parquet, column a: .* in another part"):
        loaded({f"part-{i}.parquet": parquet(f"SELECT {x} AS a") for i, x in enumerate(cells)})


def test_omop(loaded):
    files = {
        "PERSON.csv": "person_id,gender_concept_id,person_source_value\n"
        "-3908355835367628651,8507,00123\n12,8507,124\n",
        "MEASUREMENT.csv": "person_id,measurement_date,value_as_number,value_source_value\n"
        "12,2020-01-01,7.10,7.10\n",
        "DEATH.csv": "person_id,death_date,cause_concept_id\n",
        "vocabulary/CONCEPT.csv": "concept_id\tconcept_code\tvalid_start_date\n8507\tM\t19700101\n",
    }
    assert loaded(files) == {
        "concept": [(8507, "M", date(1970, 1, 1))],
        "death": [],
        "measurement": [("12", date(2020, 1, 1), 7.1, "7.10")],
        "person": [("-3908355835367628651", 8507, "00123"), ("12", 8507, "124")],
    }
    assert list(loaded.result.tables[1].columns.values()) == ["VARCHAR", "DATE", "BIGINT"]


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
    text = "Test,,Result,\npart_id,lab,value,unit\nTotal,A,−1,g\nFree,A,2,g\n"
    assert loaded({"t.csv": text})["t"] == [("Total", "A", -1, "g"), ("Free", "A", 2, "g")]


@pytest.mark.parametrize("separator", ["\t", "|"], ids=["tab", "bar"])
def test_a_quote_in_a_vocabulary_joins_no_rows(loaded, separator):
    text = 'concept_id,concept_name\n1,"Blue baby\n2,Needle 5"\n'.replace(",", separator)
    assert loaded({"t.csv": text})["t"] == [(1, '"Blue baby'), (2, 'Needle 5"')]


def test_parts_become_one_table_and_lose_nothing(loaded):
    one, two = "k,v\n1,a\n", "k,v\n2,b\n"
    tables = loaded(
        {
            "spark/part-0000.csv": one,
            "spark/part-0001.csv.gz": gzip.compress(two.encode()),
            "big_000000.csv": one,
            "big_000001.csv": two,
            "labs_2020.csv": one,
            "labs_2021.csv": two.replace("\n", "\r\n"),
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
        pytest.param("a,b\nSecret,1/31/24\n", "line 2, column b.*--last-year", id="short year"),
        pytest.param("dob\n1/31/2024\nSecret\n", "line 3, column dob: this is no", id="no date"),
        pytest.param("id\n7\n1.23457E+11\n", "line 3, column id.*lost digits", id="rounded id"),
        pytest.param("ndc\n00409490234\n5.10791E+10\n63323026201\n", "line 3", id="rounded code"),
        pytest.param("a;b\nSecret;1.234\n", "line 2, column b.*--decimal", id="number"),
        pytest.param('a,b\n"1,5","1,234"\n', "line 2, column b.*--decimal", id="quoted comma"),
        pytest.param("a\n2024-01-01 10:00Z\n2024-01-01 10:00\n", "--timezone", id="zone"),
        pytest.param("1,Secret\n2,x\n", "looks like data", id="no header"),
        pytest.param("Secret,F,Renal\nb,F,Eye\nc,M,Renal\n", "looks like data", id="only words"),
        pytest.param("a,b\n,mg/dL\n1,2\n2,3.5\n", "line 2: this looks like units", id="units"),
        pytest.param("", "is empty", id="empty"),
        pytest.param(gzip.compress(b"a,b\n" + b"1,x\n" * 50_000)[:-8], "damaged", id="cut gzip"),
        pytest.param(b"PAR1Secret", "damaged Parquet", id="cut Parquet"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(loaded, tmp_path, content, message):
    with pytest.raises(InputError, match=message) as raised:
        loaded({"t.csv": content}, "new/out.duckdb")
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


def test_a_stopped_command_leaves_nothing(tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text(LABS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(from_text, "guess", lambda *_: signal.raise_signal(signal.SIGTERM))
    monkeypatch.setattr("medschool.cli.leave_at_once", sys.exit)
    monkeypatch.setattr(sys, "argv", ["medschool", "ehr", "load", "t.csv", "--out", "out.duckdb"])
    with pytest.raises(SystemExit, match="1"):
        main()
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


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
        ("out.sqlite", "id,person\n1,1.0\n2,1.0\n3,2.5\n", "line 4.*whole numbers"),
        ("out.sqlite", "id,person\n1,\n", "NOT NULL"),
        ("out.sqlite", "id,person,more\n1,1,x\n", "doesn't declare: more"),
        ("out.duckdb", "id,person,cost\n1,1,1.256\n", "can't hold"),
    ],
)
def test_nothing_is_changed_to_fit_a_schema(loaded, short_sample, out, stays, message):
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
        written = datetime.fromisoformat(text)
        return written == (value.replace(tzinfo=UTC) if written.tzinfo else value)
    if isinstance(value, float):
        return float(text) == value
    return text == str(value)


@pytest.mark.parametrize(
    "table", ["mimic_iv_demo/hosp", "synthea/csv/claims.csv", "synthea/csv/patients.csv"]
)
def test_every_cell_of_public_data(public_data, tmp_path, table):
    source = public_data / table
    with duckdb.connect(load(source, tmp_path / "out.duckdb", progress=False).path) as db:
        for path in source.glob("*.csv") if source.is_dir() else [source]:
            with path.open(newline="", encoding="utf-8") as file:
                _, *rows = csv.reader(file)
            stored = db.execute(f"FROM {path.stem} ORDER BY rowid").fetchall()
            for texts, values in zip(rows, stored, strict=True):
                assert all(map(means, texts, values)), path.name
