"""DOCX files, made by python-docx."""

import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from medschool.data.library import UnreadError, read_document, word


@pytest.fixture
def read(tmp_path):
    def read(document):
        document.save(tmp_path / "a.docx")
        return [(p.heading, p.text) for p in read_document(tmp_path / "a.docx").passages]

    return read


def add(paragraph, tag, inner):
    paragraph._p.append(parse_xml(f"<w:{tag} {nsdecls('w')}>{inner}</w:{tag}>"))


def test_changes_are_accepted_and_comments_and_margins_left_out(read):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "NO"
    paragraph = document.add_paragraph("Give ")
    add(paragraph, "del", "<w:r><w:delText>50</w:delText></w:r>")
    add(paragraph, "moveFrom", "<w:r><w:t>NO</w:t></w:r>")
    add(paragraph, "ins", "<w:r><w:t>5</w:t></w:r>")
    paragraph.add_run("NO").font.hidden = True
    paragraph.add_run("0").font.strike = True
    paragraph.add_run(" m").font.name = "Symbol"
    document.add_comment(paragraph.add_run("g if "), "NO")
    add(paragraph, "r", '<w:sym w:font="Symbol" w:char="F0B3"/>')
    add(paragraph, "sdt", "<w:sdtContent><w:r><w:t>10</w:t></w:r></w:sdtContent>")
    paragraph.add_run("9").font.superscript = True
    paragraph.add_run("/L.")
    assert read(document) == [("", "Give 5 µg if ≥10⁹/L.")]


def test_headings_lists_and_merged_cells(read):
    document = docx.Document()
    document.add_heading("Sepsis", 0)
    document.add_heading("Treatment", 1)
    document.add_paragraph("In order:")
    document.add_paragraph("Weigh.", "List Number")
    document.add_paragraph("Use scales.", "List Bullet 2")
    document.add_paragraph("Give.", "List Number")
    document.add_paragraph().add_run("Doses").bold = True
    rows = [("Drug", "Age", "Dose"), ("A", "adult", "5 mg"), ("", "child", "2 mg"), ("NO",) * 3]
    table = document.add_table(4, 3)
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    table.rows[3]._tr.insert(0, parse_xml(f"<w:trPr {nsdecls('w')}><w:del/></w:trPr>"))
    assert read(document) == [
        ("Treatment", "In order:\n1. Weigh.\n- Use scales.\n2. Give."),
        ("Treatment > Doses", "Drug: A; Age: adult; Dose: 5 mg\nDrug: A; Age: child; Dose: 2 mg"),
    ]


def write_zip(path, **parts):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(f"word/{name}.xml", text)


def test_a_footnote_stands_where_it_is_cited(tmp_path):
    write_zip(
        tmp_path / "a.docx",
        document='<d><body><p><r><t>Give 5 mg.</t><footnoteReference id="2"/></r></p></body></d>',
        footnotes='<f><footnote id="2"><p><r><t>Unlicensed.</t></r></p></footnote></f>',
    )
    assert read_document(tmp_path / "a.docx").passages[0].text == "Give 5 mg. (Note: Unlicensed.)"


@pytest.mark.parametrize(
    ("text", "cause"),
    [(" " * 2000, "when unpacked"), ('<!DOCTYPE d [<!ENTITY e "x">]><d>&e;</d>', "DOCTYPE")],
    ids=["bomb", "entity"],
)
def test_what_would_swell_is_refused(tmp_path, monkeypatch, text, cause):
    monkeypatch.setattr(word, "MAX_UNPACKED", 1000)
    write_zip(tmp_path / "a.docx", document=text)
    with pytest.raises(UnreadError, match=cause):
        read_document(tmp_path / "a.docx")


@pytest.mark.parametrize(
    ("content", "cause"), [(b"\xd0\xcf\x11\xe0", "encrypted"), (b"PK\x03\x04", "damaged")]
)
def test_encrypted_and_damaged_files_are_named(tmp_path, content, cause):
    (tmp_path / "a.docx").write_bytes(content)
    with pytest.raises(UnreadError, match=cause):
        read_document(tmp_path / "a.docx")
