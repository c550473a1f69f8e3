"""PDFs whose every line is placed by the test."""

import pytest

from medschool.data.library import UnreadError, read_document

SCAN = "q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "
LEFT = ["Take two sets of blood cultures before", "the first dose, but do not delay treat-"]
LEFT += ["ment to wait for them. Then give 5-", "10 mg of the drug by a slow injection."]
RIGHT = ["Call the critical care team as soon as", "the pressure falls, and then give co-"]
RIGHT += ["amoxiclav unless there is an allergy", "to penicillin in the patient's record."]


def at(x, y, text, size=10, bold=False):
    return f"BT /{'B' if bold else 'R'} {size} Tf {x} {842 - y} Td ({text}) Tj ET "


def row(y, *cells, bold=False):
    return "".join(at(72 + 150 * n, y, cell, bold=bold) for n, cell in enumerate(cells) if cell)


@pytest.fixture
def read(tmp_path):
    def read(*pages, trailer=""):
        font = "<</Type/Font/Subtype/Type1/Encoding/WinAnsiEncoding/BaseFont/Helvetica{}>>"
        signs = font.format("").replace("Helvetica", "ABCDEF+Wingdings-Regular")
        fonts = f"<</Font<</R {font.format('')}/B {font.format('-Bold')}/W {signs}>>>>"
        kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
        parts = [
            "<</Type/Catalog/Pages 2 0 R>>",
            f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
        ]
        for page in pages:
            parts += [
                f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources {fonts}"
                f"/Contents {len(parts) + 2} 0 R>>",
                f"<</Length {len(page)}>>stream\n{page}\nendstream",
            ]
        body = "".join(f"{n} 0 obj\n{part}\nendobj\n" for n, part in enumerate(parts, 1))
        (tmp_path / "a.pdf").write_text(f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF")
        return read_document(tmp_path / "a.pdf")

    return read


@pytest.mark.parametrize("drawn", ["by column", "by line"])
def test_two_columns_are_read_in_turn_and_hyphens_mended(read, drawn):
    left = [at(72, 150 + 12 * n, line) for n, line in enumerate(LEFT)]
    right = [at(310, 150 + 12 * n, line) for n, line in enumerate(RIGHT)]
    lines = left + right if drawn == "by column" else map(str.__add__, left, right)
    document = read(at(72, 120, "Sepsis", 16) + "".join(lines))
    assert document.title == "Sepsis"
    assert document.passages[0].text == (
        "Take two sets of blood cultures before the first dose, but do not delay treatment to wait "
        "for them. Then give 5-10 mg of the drug by a slow injection.\nCall the critical care team "
        "as soon as the pressure falls, and then give co-amoxiclav unless there is an allergy to "
        "penicillin in the patient's record."
    )


def test_margins_and_watermarks_go_but_a_dose_at_the_foot_stays(read):
    pages = [
        at(72, 40, "Trust guideline, version 3")
        + at(72, 90, f"Day {n}", 16)
        + at(72, 770, f"Give {dose} mg.")
        + at(280, 810, f"Review in 2030, sheet {n + 10}")
        + "BT /R 60 Tf .7 .7 -.7 .7 200 300 Tm (DRAFT) Tj ET"
        for n, dose in enumerate((5, 20, 40), 1)
    ]
    assert [(p.heading, p.text, p.place) for p in read(*pages).passages] == [
        ("Day 1", "Give 5 mg.", "page 1"),
        ("Day 2", "Give 20 mg.", "page 2"),
        ("Day 3", "Give 40 mg.", "page 3"),
    ]


def test_a_superscript_stays_raised(read):
    page = "BT /R 10 Tf 72 600 Td (Below 10) Tj /R 7 Tf 4 Ts (9) Tj /R 10 Tf 0 Ts (/L.) Tj ET"
    assert read(page).passages[0].text == "Below 10⁹/L."


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize("turn", ["", "0 1 -1 0 842 0 cm "], ids=["upright", "sideways"])
def test_a_table_keeps_its_header_over_the_page(read, repeated, turn):
    header = row(400, "Drug", "Adult", "Child", bold=True)
    first = header + row(415, "Alpha", "5 mg", "2 mg") + row(430, "", "9 mg", "4 mg")
    second = header * repeated + row(415, "Beta", "", "1 mg") + row(430, "Gamma", "7 mg", "3 mg")
    (passage,) = read(turn + first, turn + second).passages
    assert passage.place == "pages 1–2"
    assert passage.text.split("\n") == [
        "Drug: Alpha; Adult: 5 mg; Child: 2 mg",
        "Drug: Alpha; Adult: 9 mg; Child: 4 mg",
        "Drug: Beta; Child: 1 mg",
        "Drug: Gamma; Adult: 7 mg; Child: 3 mg",
    ]


def test_scanned_pages_are_named_even_under_a_stamp(read):
    document = read(at(72, 200, "Give 5 mg."), SCAN, SCAN + at(72, 300, "Received"), "", SCAN)
    assert document.passages[0].text.startswith("Give 5 mg.")
    assert "pages 2–3, 5." in document.unread[0]


def test_a_scan_an_encrypted_file_and_a_damaged_one_are_named(read, tmp_path):
    with pytest.raises(UnreadError, match="scan"):
        read(SCAN, "")
    lock = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>"
    with pytest.raises(UnreadError, match="encrypted"):
        read(at(72, 200, "Give 5 mg."), trailer=lock)
    (tmp_path / "b.pdf").write_bytes(b"%PDF-1.4\n1 0 obj")
    with pytest.raises(UnreadError, match="damaged"):
        read_document(tmp_path / "b.pdf")


def test_a_tick_and_a_cross_in_wingdings_differ(read):
    signs = (at(x, 165, code).replace("/R", "/W") for x, code in [(222, r"\373"), (372, r"\374")])
    page = row(150, "Drug", "Pregnancy", "Lactation", bold=True) + row(165, "Warfarin")
    (passage,) = read(page + "".join(signs)).passages
    assert passage.text == "Drug: Warfarin; Pregnancy: ✗; Lactation: ✓"
