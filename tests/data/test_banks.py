"""A user's own bank, as people save it. Every form must give the questions spelled out here."""

import csv
import datetime
import io
import json
import zipfile

import openpyxl
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.drawing.image import Image

from medschool.data import tables
from medschool.data.bank import read_bank
from medschool.errors import InputError

HEADER = ["question", "A", "B", "C", "D", "answer"]
ROWS = [
    ["Usual starting dose of levothyroxine?", "5 µg", "50 µg", "5 mg", "50 mg", "B"],
    ["Which is a fever?", "35 °C", "36 °C", "37 °C", "39 °C", "D"],
    ['A "thunderclap" headache, at rest; what first?', "CT", "EEG", "MRI, later", "None", "A"],
    ["Two lines:\nwhich organ?", "Liver", "Lung", "Kidney", "Spleen", "C"],
    ["Ménière's disease affects the", "Ear", "Eye", "Nose", "Skin", "A"],
    ["Antidote to heparin?", "Naloxone", "Protamine", "Atropine", "NA", "B"],
]
EXPECTED = [(row[0], tuple(row[1:5]), row[5]) for row in ROWS]
RECORDS = [{"question": row[0], "options": row[1:5], "answer": row[5]} for row in ROWS]


def delimited(rows, separator=","):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows(rows)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


@pytest.fixture
def read(tmp_path):
    def read(content, keys=None):
        path = tmp_path / "bank.dat"  # the name says nothing
        if isinstance(content, openpyxl.Workbook):
            content.save(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [(q.text, q.options, q.key) for q in read_bank(path, keys).questions]

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_encodings_and_separators(read, encoding, separator):
    assert read(delimited([HEADER, *ROWS], separator).encode(encoding)) == EXPECTED


@given(
    st.lists(
        st.sampled_from(
            ["µg", "°C", "é", "±", "–", "’", "×", "½", "ü", "²", "€", "5", " ", "dose"]
        ),
        min_size=1,
        max_size=12,
    ).map("".join),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_a_few_special_characters_are_never_garbled(tmp_path_factory, wording, encoding):
    path = tmp_path_factory.mktemp("text") / "bank.csv"
    text = f"question,A,B,answer\nIs it {wording}?,Yes,No,A\n"
    path.write_bytes(text.encode(encoding))
    assert tables.read_text(path) == text


@pytest.mark.parametrize(
    "text",
    [
        delimited([HEADER, *ROWS]).replace("\r\n", "\r"),
        delimited([["[Draft] Renal questions, 2nd year"], [], HEADER, *ROWS]),
        delimited([["Question bank", "", "", "", "", ""], [""] * 6, HEADER, *ROWS], ";"),
        "sep=;\n" + delimited([HEADER, *ROWS], ";"),
        delimited([HEADER, *ROWS[:2], [], [""] * 6, [" "], *ROWS[2:], [""] * 6]),
        delimited([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
        delimited([["", *row, "", ""] for row in [HEADER, *ROWS]]),
        delimited([[f" {cell}\xa0" for cell in row] for row in [HEADER, *ROWS]]),
        delimited([row[::-1] for row in [HEADER, *ROWS]]),
        delimited([HEADER, *ROWS]).replace("lines:\n", "lines:\r\n"),
        delimited([["Question #", *HEADER], *([n, *row] for n, row in enumerate(ROWS))]),
        delimited(
            [
                HEADER,
                *(
                    [r[0], *(f"{a}) {b}" for a, b in zip("ABCD", r[1:5], strict=True)), r[5]]
                    for r in ROWS
                ),
            ]
        ),
        delimited(ROWS),
    ],
    ids=[
        "old-mac",
        "title",
        "padded-title",
        "sep-line",
        "blank-rows",
        "header-again",
        "empty-columns",
        "spaces",
        "reversed",
        "crlf-in-cell",
        "numbered",
        "lettered-options",
        "headerless",
    ],
)
def test_untidy_tables(read, text):
    assert read(text) == EXPECTED


@pytest.mark.parametrize(
    "header",
    [
        "Question|Option A|Option B|Option C|Option D|Correct Answer",
        "QUESTION TEXT|choice_a|choice_b|choice_c|choice_d|Key",
        "Stem|Answer 1|Answer 2|Answer 3|Answer 4|Correct",
        "Question:|(a)|(b)|(c)|(d)|Answer (A-D)",
    ],
)
def test_headers(read, header):
    assert read(delimited([header.split("|"), *ROWS])) == EXPECTED


@pytest.mark.parametrize(
    "joined",
    [
        json.dumps,
        repr,
        "|".join,
        "\n".join,
        lambda options: " ".join(f"({a}) {b}" for a, b in zip("ABCD", options, strict=True)),
        lambda options: json.dumps(dict(zip("abcd", options, strict=True))),
    ],
)
def test_options_in_one_cell(read, joined):
    rows = [[row[0], joined(row[1:5]), row[5]] for row in ROWS]
    assert read(delimited([["question", "options", "answer"], *rows])) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)),
        "\n".join(json.dumps(record, indent=1) for record in RECORDS),
        json.dumps({"title": "Bank", "questions": RECORDS}, indent=2),
        json.dumps({f"q{n}": record for n, record in enumerate(RECORDS)}),
        json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS]),
        json.dumps(
            [
                r | {"options": dict(reversed(list(zip("ABCD", r["options"], strict=True))))}
                for r in RECORDS
            ]
        ),
    ],
)
def test_json(read, text):
    assert read(text) == EXPECTED


def test_a_workbook_gives_every_visible_sheet_of_questions(read):
    book = workbook(
        About=[["How to write a question"]],
        First=[["Bank"], [], HEADER, *ROWS[:2]],
        Second=[HEADER, *ROWS[2:]],
        Old=[HEADER, *ROWS],
    )
    book["Old"].sheet_state = "hidden"
    assert read(book) == EXPECTED


def test_a_workbook_gives_numbers_as_their_author_saw_them(read):
    book = workbook(Risk=[HEADER, ["Recurrence risk?", 0.25, 0.07, 2.5, 100, 0.25]])
    for cell, shape in {"B2": "0%", "C2": "0%", "D2": "0.00", "E2": '0" mg"', "F2": "0%"}.items():
        book["Risk"][cell].number_format = shape
    assert read(book) == [("Recurrence risk?", ("25%", "7%", "2.50", "100 mg"), "A")]


def test_an_option_that_a_spreadsheet_made_a_date_is_named(read):
    book = workbook(Risk=[HEADER, ["Risk?", "0", datetime.date(2026, 1, 2), "1", "2", "A"]])
    with pytest.raises(InputError, match="sheet Risk, row 2: option B is stored as a date"):
        read(book)


def test_rows_may_have_fewer_options(read):
    assert read("question,A,B,C,D,answer\nTrue?,Yes,No,,,b\n") == [("True?", ("Yes", "No"), "B")]


def test_a_stem_and_its_lead_in_are_both_asked(read):
    text = "Stem,Question,A,B,Answer\nA man has a cough.,What next?,X-ray,CT,A\n"
    assert read(text)[0][0] == "A man has a cough.\nWhat next?"


def test_context_and_earlier_turns(write_rows):
    turns = [{"role": "user", "content": "I cough."}, {"role": "assistant", "content": "Since?"}]
    path = write_rows([RECORDS[0] | {"context": "A note.", "messages": turns, "rationale": "B!"}])
    bank = read_bank(path)
    assert bank.questions[0].context == "A note."
    assert bank.questions[0].messages == (("user", "I cough."), ("assistant", "Since?"))
    assert "not shown to the model: rationale" in bank.notes[0]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("Secret?,w,x,y,z,E", "names no single option"),
        ("Secret?,w,x,y,z,", "no answer key"),
        (",w,x,y,z,A", "question is empty"),
        ("Secret?,w,,y,z,A", "option B is empty"),
        ("Secret?,w,,,,A", "at least two options"),
        ("Secret, or not?,w,x,y,z,A", "more cells"),
        ('"Secret?,w,x,y,z,A', "quotation mark"),
    ],
)
def test_a_broken_row_is_named_by_line_and_not_quoted(read, line, complaint):
    text = delimited([["Title"], HEADER, *ROWS[:4]]) + line + "\n" + delimited(ROWS[4:])
    with pytest.raises(InputError, match=f"bank.dat, line 8: .*{complaint}") as raised:
        read(text)
    assert "Secret" not in str(raised.value)


def test_all_broken_json_lines_are_named_at_once(read):
    lines = [json.dumps(record) for record in RECORDS]
    lines[0], lines[3] = lines[0][:-9], '{"question": "Q?", "options": {"A": 1, "A": 2}}'
    with pytest.raises(InputError, match=r"line 1: not valid JSON.*\n.*line 4: .*same name twice"):
        read("\n".join(lines))


def test_a_broken_item_of_a_json_array_is_named_by_line(read):
    text = json.dumps([RECORDS[0], RECORDS[1] | {"answer": "Z"}], indent=1)
    with pytest.raises(InputError, match="line 12: "):
        read(text)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "is empty"),
        ("question,A,B,answer\n", "holds no questions"),
        ("name,age\nx,1\n", 'needs a column "question"'),
        ("question,A,B,D,answer\nQ?,1,2,3,A\n", "option C is missing"),
        ("question,A,B,answer,Answer\nQ?,x,y,A,B\n", "two columns are named"),
        ("1,Which one?,x,y,z,A\n2,And now?,x,y,z,B\n", "no header row"),
        ('{"question": "Q?", "options": ["x", "y"], "answer": "A", "image": "1.png"}', "an image"),
        ('{"question": "Q\\ud83d", "options": ["x", "y"], "answer": "A"}', "half of a Unicode"),
        (json.dumps(RECORDS[0] | {"options": list(map(str, range(27)))}), "at most 26"),
        ("[" * 100_000, "nested too deeply"),
        (b"PK\x03\x04 broken", "not a readable XLSX"),
        (b"\xd0\xcf\x11\xe0", "password-protected"),
        (b"PAR1 broken", "damaged Parquet"),
        (bytes(range(256)), "not text"),
        ("question,A,B,answer\n最易引起输血后肝炎的病毒是,甲型,乙型,A\n".encode("gbk"), "not text"),
    ],
)
def test_what_is_not_a_bank_gets_a_message(read, content, complaint):
    with pytest.raises(InputError, match=complaint):
        read(content)


def test_size_limits(tmp_path, read, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(513 << 20)
    with pytest.raises(InputError, match="larger than 512 MB"):
        read_bank(tmp_path / "huge.csv")
    monkeypatch.setattr("medschool.data.workbooks.MAX_BYTES", 1 << 20)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * (2 << 20))
    with pytest.raises(InputError, match="unpacks to more than"):
        read(packed.getvalue())


def test_a_vignette_merged_down_several_questions_belongs_to_each(tmp_path):
    book = workbook(
        Cases=[["Vignette", *HEADER], ["A man.", *ROWS[0]], [None, *ROWS[1]], [None, *ROWS[2]]]
    )
    book["Cases"].merge_cells("A2:A3")
    book["Cases"]["XFD900000"].number_format = "0%"  # formatted, empty and far away
    book.save(tmp_path / "cases.xlsx")
    assert [q.context for q in read_bank(tmp_path / "cases.xlsx").questions] == [
        "A man.",
        "A man.",
        "",
    ]


def test_a_workbooks_superscripts_and_symbols_keep_their_meaning(read):
    def styled(before, text, after, **font):
        return CellRichText(before, TextBlock(InlineFont(**font), text), after)

    row = [
        styled("WBC is 12 × 10", "9", "/L. Dose?", vertAlign="superscript"),
        styled("5 ", "m", "g", rFont="Symbol"),
        styled("5", "00", " mg", strike=True),
        styled("O", "2", " only", vertAlign="subscript"),
        styled("Do ", "not", " treat", b=True),
        "A",
    ]
    assert read(workbook(Doses=[HEADER, row])) == [
        ("WBC is 12 × 10⁹/L. Dose?", ("5 µg", "5 mg", "O₂ only", "Do not treat"), "A")
    ]


def test_a_picture_beside_a_question_is_refused_but_a_logo_is_not(read, tmp_path):
    PIL.Image.new("RGB", (4, 4)).save(tmp_path / "picture.png")
    book = workbook(Skin=[["Our hospital"], HEADER, *ROWS])
    book["Skin"].add_image(Image(tmp_path / "picture.png"), "A1")
    assert read(book) == EXPECTED
    book["Skin"].add_image(Image(tmp_path / "picture.png"), "G4")
    with pytest.raises(InputError, match="row 4: this question has a picture"):
        read(book)


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("options", '"A. w\nB. x\nc) y"', ("w", "x", "y")),
        ("A,B,C,D", "w,x,-,-", ("w", "x")),
        ("A,B,C,D", "w,x,N/A,N/A", ("w", "x")),
        ("A,B", "+,-", ("+", "-")),
        ("A %,B %,Option A,Option B", "40,60,w,x", ("w", "x")),
        ("A,B,Image", "w,x,No", ("w", "x")),
    ],
)
def test_what_is_an_option(read, header, row, options):
    assert read(f"question,answer,{header}\nWhich?,A,{row}\n") == [("Which?", options, "A")]


@pytest.mark.parametrize(
    ("header", "row", "complaint"),
    [
        ("options", "A. Shigella B. Toxigenic C. difficile", "can't be told apart"),
        ("options", "A. w B. x C) y", "uneven or unclear at C"),
        ("options", '"A. w\nB. x\nD. y"', "uneven or unclear at C"),
        ("A,B,Key", "w,x,B", "name different options"),
    ],
)
def test_what_would_be_a_guess(read, header, row, complaint):
    with pytest.raises(InputError, match=f"line 2: .*{complaint}"):
        read(f"question,answer,{header}\nWhich?,A,{row}\n")


def test_options_that_a_spreadsheet_replaced_are_pointed_out(write_rows):
    rows = [RECORDS[0] | {"options": ["x", option]} for option in ("y", "#NAME?", "2-Jan")]
    assert "line 2; line 3: an option is like" in read_bank(write_rows(rows)).notes[0]


def test_a_subject_typed_in_several_ways_is_one(write_rows):
    rows = [RECORDS[0] | {"subject": name} for name in ("Renal", " renal.", "RENAL", "Heart")]
    assert [q.subject for q in read_bank(write_rows(rows)).questions] == ["Renal"] * 3 + ["Heart"]


def test_a_stray_line_above_json_is_named(tmp_path):
    (tmp_path / "bank.jsonl").write_text("\n".join(["# Our bank", *map(json.dumps, RECORDS)]))
    with pytest.raises(InputError, match="line 1: not valid JSON"):
        read_bank(tmp_path / "bank.jsonl")


def test_an_open_quote_does_not_hide_the_broken_rows_above_it(read):
    with pytest.raises(InputError, match=r"line 2: .*no single option.*\n.*line 3: a quotation"):
        read('question,A,B,answer\nWhich?,x,y,E\n"Which?,x,y,A\n')


def test_hidden_rows_are_read_and_pointed_out(tmp_path):
    book = workbook(Bank=[HEADER, *ROWS])
    book["Bank"].row_dimensions[3].hidden = True
    book.save(tmp_path / "bank.xlsx")
    bank = read_bank(tmp_path / "bank.xlsx")
    assert len(bank.questions) == 6
    assert "1 hidden rows" in bank.notes[0]


def test_a_file_in_two_encodings_is_refused(read):
    with pytest.raises(InputError, match="mixes encodings: line 2"):
        read(delimited([HEADER, ROWS[0]]).encode() + delimited([ROWS[1]]).encode("cp1252"))


def test_questions_take_the_vignette_that_wraps_them(write_rows):
    bank = read_bank(write_rows([{"vignette": "A man.", "questions": RECORDS[:2]}]))
    assert [question.context for question in bank.questions] == ["A man."] * 2


def test_a_question_with_one_key_may_be_asked_as_select_all(write_rows):
    bank = read_bank(
        write_rows([RECORDS[0] | {"Select all": flag} for flag in ("yes", "no", True)])
    )
    assert [question.select_all for question in bank.questions] == [True, False, True]
