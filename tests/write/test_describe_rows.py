"""Rows of facts as users save them, and their template sentences."""

import datetime
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medschool.clinic.write.describe.facts import Fact
from medschool.clinic.write.describe.records import read_records, refuse_unknown
from medschool.clinic.write.describe.templates import read_templates
from medschool.errors import InputError

POTASSIUM = (("test", "Potassium"), ("value", "5.90"), ("unit", "mmol/L"))


@pytest.fixture
def read(tmp_path):
    def read(text, *settings, encoding="utf-8"):
        (path := tmp_path / "rows.txt").write_text(text, encoding=encoding)
        return read_records(path, *settings)

    return read


@pytest.fixture
def said(tmp_path):
    def said(templates="", **facts):
        (path := tmp_path / "ours.toml").write_text(templates)
        row = tuple(Fact(*pair) for pair in facts.items())
        return " ".join(sentence.text for sentence in read_templates(path).sentences(row))

    return said


@pytest.mark.parametrize(
    "text",
    [
        "test,value,unit,flag\nPotassium,5.90,mmol/L,\n",
        "\ufefftest;value;unit\r\n Potassium ;5.90;mmol/L\r\n\r\n",
        "Ward 4 results\n\ntest\tvalue\tunit\nPotassium\t5.90\tmmol/L",
        "Report,St Mary's,,\nPrinted:,4 March,,\n,,,\ntest,value,unit,flag\nPotassium,5.90,mmol/L,",
        "Printed:,4 March\ntest,value,unit\nPotassium,5.90,mmol/L",
        "Ward 4; Monday\ntest,value,unit\nPotassium,5.90,mmol/L",
        "Ward 4, Monday\ntest;value;unit\nPotassium;5.90;mmol/L",
        "test,value,unit,a,b,c,d\nPotassium,5.90,mmol/L,NULL,#N/A,\\N,NaN",
        '{"test": "Potassium", "value": 5.90, "unit": "mmol/L", "flag": null}',
        '{"facts": {"test": "Potassium", "value": 5.90, "unit": "mmol/L"}, "text": "High."}',
        'mr,ref\n"test[Potassium], value[5.90], unit[mmol/L]",High.',
        'MR\n"test[Potassium], value[5.90], unit[mmol/L]"',
        "test[Potassium], value[5.90], unit[mmol/L]\n",
    ],
    ids=range(13),
)
def test_every_layout_gives_the_same_facts(read, text):
    assert [row.facts for row in read(text).rows] == [POTASSIUM]


def test_decimal_commas_do_not_make_a_header_of_a_row(read):
    assert read("test;value\nK;5,9\nNa;140,0").rows[0].facts == (("test", "K"), ("value", "5,9"))


def test_a_row_of_units_belongs_to_the_header(read):
    (row,) = read("Date,Sodium,TSH\n,mmol/L,(mIU/L)\n2026-03-04,140,2.1").rows
    assert [fact.name for fact in row.facts] == ["Date", "Sodium (mmol/L)", "TSH (mIU/L)"]
    assert len(read("sex,side\nF,L\nM,R").rows) == 2
    assert len(read("test,value,unit\nMg,,mmol/L\nK,4,mmol/L").rows) == 2


def test_a_result_that_a_spreadsheet_made_a_date_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Test", "Result"])
    book.active.append(["Urine white cells", datetime.datetime(2026, 2, 5)])
    book.save(tmp_path / "labs.xlsx")
    with pytest.raises(InputError, match="row 2: its Result is stored as a date"):
        read_records(tmp_path / "labs.xlsx")


def test_cells_are_read_as_they_were_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["ID", "Taken", "HbA1c", "Fasting", "Ketones"])
    book.active.append([7, datetime.datetime(2026, 3, 4), 0.071, "no", 0])
    book.active["C2"].number_format = "0.0%"
    book.save(tmp_path / "labs.xlsx")
    (row,) = read_records(tmp_path / "labs.xlsx").rows
    assert row.id == "7"
    assert [fact.value for fact in row.facts] == ["2026-03-04", "7.1%", "no", "0"]


def test_a_missing_number_is_no_fact_but_false_and_zero_are(tmp_path):
    table = pa.table({"sodium": [float("nan")], "smoker": [False], "falls": [0]})
    pq.write_table(table, tmp_path / "labs.parquet")
    assert read_records(tmp_path / "labs.parquet").rows[0].facts == (
        ("smoker", "no"),
        ("falls", "0"),
    )


def test_nested_values_keep_their_names(read):
    row = {"labs": [{"test": "K", "value": 4}], "allergies": ["egg", "latex"]}
    assert dict(read(json.dumps([row])).rows[0].facts) == {
        "labs 1 test": "K",
        "labs 1 value": "4",
        "allergies": "egg, latex",
    }


def test_clinical_columns_are_not_taken_for_e2e_s(read):
    (row,) = read("MR,ref,target\nmild,3.5-5.0,4", "text").rows
    assert (len(row.facts), row.text) == (3, "")
    (row,) = read("Sodium [mmol/L],Urea [mmol/L]\n140,5").rows
    assert row.facts == (("Sodium [mmol/L]", "140"), ("Urea [mmol/L]", "5"))


def test_what_is_left_out_was_asked_for_or_is_noted(read):
    assert read("MRN,test,text\n12,K,Fine.", "text", ["mrn"]).rows[0].facts == (("test", "K"),)
    assert read("mrn[12], test[K]", None, ["MRN"]).rows[0].facts == (("test", "K"),)
    assert "Left out: ward" in read("mr,ward\na[b],4").notes[0]
    assert "line 2" in read(",test,value\n0,K,4").notes[0]
    with pytest.raises(InputError, match="no column or fact mnr"):
        refuse_unknown(["mnr"], read("mrn,test\n12,K", None, ["mnr"]))
    refuse_unknown(["MRN"], read("mrn[12], test[K]", None, ["MRN"]), read("a,b\n1,2"))
    assert read("ID,test\n771,K", None, ["id"]).rows[0].id == "line 2"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("test,value\n", "no rows"),
        ("Secret,5.9\nSodium,140", "no header"),
        ("A secret paragraph.", "no header"),
        ("id,test\n1,Secret\n2,", "line 3: it has no facts"),
        ("test,value\nSecret,5,9", "line 2: there are more cells"),
        (",March,April\nSecret,140,138", "line 2: a filled cell has no header"),
        ("test,remark\nK,Secret,and,more\nNa,fine", "line 2: there are more cells"),
        ("K,unit,Na,Unit\nSecret,a,b,c", "same name"),
        ('mr\n"a[b]"\n"a[Secret"', r"line 3: write its facts as name\[value\]"),
        ('[{"a": {"b": {"c": {"d": {"e": {"f": "Secret"}}}}}}]', "nested more than"),
        (f"a,b\n{'Secret ' * 3000},1", "20,000 characters"),
    ],
    ids=range(11),
)
def test_bad_rows_are_named_and_not_quoted(read, text, message):
    with pytest.raises(InputError, match=message) as error:
        read(text)
    assert "Secret" not in str(error.value)


def test_plain_sentences(said):
    assert said(Test="INR", Value="1.1", flag="H") == "INR is 1.1. The flag is H."
    assert said(**dict(POTASSIUM)) == "Potassium is 5.90 mmol/L."
    assert said(priceRange="high", eGFR="<15") == "The price range is high. The eGFR is <15."
    assert said(**{"Na (mmol/L)": "140", "Grip (left)": "20"}) == (
        "The Na is 140 mmol/L. The Grip (left) is 20."
    )


@pytest.mark.parametrize(
    ("facts", "text"),
    [
        ({"Test Name": "Urea", "Result": "9", "Units": "mmol/L"}, "Urea is 9 mmol/L."),
        ({"DESCRIPTION": "Systolic", "VALUE": "131", "UNITS": "mm[Hg]"}, "Systolic is 131 mmHg."),
        ({"result": "9", "unit": "ICU", "UOM": "g/L"}, "The result is 9 g/L. The unit is ICU."),
        ({"test": "Do you smoke?", "value": "No"}, "Do you smoke? No."),
        ({"Acuity (L)": "6/9"}, "The Acuity (L) is 6/9."),
        ({"Glucose (fasting/random)": "6"}, "The Glucose (fasting/random) is 6."),
        ({"Weight (lbs)": "180", "Smoker": "N"}, "The Weight is 180 lbs. Smoker: N."),
    ],
    ids=range(7),
)
def test_a_number_is_given_its_own_unit_and_no_other(said, facts, text):
    assert said(**facts) == text


def test_the_user_s_templates_come_first_and_lose_no_fact(said):
    ours = 'value = "Your {test} was {value} {unit}."\n[flag]\nh = "Your {test} is high."'
    assert said(ours, **dict(POTASSIUM), flag="H") == (
        "Your Potassium was 5.90 mmol/L. Your Potassium is high."
    )
    assert said(ours, test="{unit}", value="1", flag="L") == "{unit} is 1. The flag is L."


@given(st.lists(st.sampled_from(["test", "value", "result", "unit", "units", "flag"]), min_size=1))
def test_every_value_is_in_some_sentence(names):
    facts = tuple(Fact(name, f"<{n}>") for n, name in enumerate(names))
    text = " ".join(sentence.text for sentence in read_templates().sentences(facts))
    assert all(fact.value in text for fact in facts)


@pytest.mark.parametrize(
    ("templates", "message"),
    [('value = "It is fine."', "lacks {value}"), ("value = 3", "in quotes"), ("=", "valid TOML")],
)
def test_bad_templates(said, templates, message):
    with pytest.raises(InputError, match=message):
        said(templates, value="1")
