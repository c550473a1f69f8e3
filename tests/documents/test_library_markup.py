"""Markdown, text, HTML and MedQuAD as passages."""

import re
from xml.etree import ElementTree

import pytest

from medschool.data.library import UnreadError, read_document


@pytest.fixture
def read(tmp_path):
    def read(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_document(tmp_path / name)

    return read


def lines(document):
    return [line for passage in document.passages for line in passage.text.split("\n")]


def test_prose_is_cut_at_sentence_ends_and_never_across_a_heading(read):
    written = [f"Give {n}.5 mg, e.g. by mouth, on day {n} of the course." for n in range(60)]
    document = read("a.md", f"# Pain\n## Adults\n### Oral\n{' '.join(written)}\n## Children\nAsk.")
    *adults, children = document.passages
    assert document.title == "Pain"
    assert " ".join(passage.text for passage in adults) == " ".join(written)
    assert {passage.heading for passage in adults} == {"Adults > Oral"}
    assert all(600 <= len(p.text) <= 1000 and p.text.endswith("course.") for p in adults[:-1])
    assert (children.heading, children.text) == ("Children", "Ask.")


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
def test_every_part_of_a_long_list_keeps_what_leads_to_it(read, name):
    items = "".join(f"  - drug number {n}, at any dose and by any route\n" for n in range(60))
    passages = read(name, f"Do not give:\n\n- in pregnancy\n{items}").passages
    assert len(passages) > 2
    assert all(p.text.startswith("Do not give:\n- in pregnancy\n- drug") for p in passages)
    assert re.findall(r"\d+", " ".join(p.text for p in passages)) == list(map(str, range(60)))


@pytest.mark.parametrize(
    ("name", "row", "rule"),
    [
        ("a.md", "| {} | {} | {} |\n", "|---|---|---|\n"),
        ("a.txt", "{}\t{}\t{}\n", ""),
        ("a.txt", "{:12}{:12}{}\n", "-----       -----       -----\n"),
    ],
)
def test_rows_keep_their_headers_caption_and_footnote(read, name, row, rule):
    body = "".join(row.format(f"drug{n}", f"{n} mg" + "†" * (n == 0), "IV") for n in range(80))
    table = row.format("Drug", "Dose", "Route") + rule + body
    document = read(name, f"Table 2. Doses in children.\n\n{table}\n† Halve it in renal failure.")
    assert all(p.text.startswith("Table 2. Doses in children.\n") for p in document.passages)
    assert "Drug: drug79; Dose: 79 mg; Route: IV" in lines(document)
    assert "Drug: drug0; Dose: 0 mg†; Route: IV († Halve it in renal failure.)" in lines(document)


def test_merged_cells_reach_every_row_and_column_that_they_cover(read):
    page = """<table><tr><th rowspan=2>Drug<th colspan=2>Dose<tr><th>Adult<th>Child
        <tr><td colspan=3>First line
        <tr><td rowspan=2>A<td>5 mg<td>2 mg<tr><td hidden>9 mg<td>1 mg
        <tr><td>B<td colspan=2>Avoid</table>"""
    assert lines(read("a.html", page)) == [
        "First line",
        "Drug: A; Dose, Adult: 5 mg; Dose, Child: 2 mg",
        "Drug: A; Dose, Child: 1 mg",
        "Drug: B; Dose, Adult: Avoid; Dose, Child: Avoid",
    ]


def test_a_table_of_pairs_gets_no_made_up_header(read):
    page = "<table><tr><td>Dose<td>5 mg<tr><td>Route<td>IV</table>"
    assert lines(read("a.html", page)) == ["Dose | 5 mg", "Route | IV"]


def test_only_what_a_reader_sees_of_a_page_is_content(read):
    page = """<head><title>Sepsis</title><style>.old {display: none} .tab {display:none}
        .tab.on {display: block} @media print {.screen {display: none}}</style></head>
        <header>NO</header><nav>NO</nav><div role=navigation>NO</div><script>NO</script>
        <form><p>Give <del>NO</del>5 mg<!-- NO --><span style="DISPLAY: none">NO</span> now.
        <p class=old>NO<p hidden>NO<p style="font-size:0">NO<p style="font-size:0.9em">Small.
        <p class="tab on">Tab.<p class=screen>Screen.</form><footer>NO</footer>"""
    document = read("a.html", page)
    assert (document.title, lines(document)) == (
        "Sepsis",
        ["Give 5 mg now.", "Small.", "Tab.", "Screen."],
    )


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Below 0.5 × 10<sup>9</sup>/L.", "Below 0.5 × 10⁹/L."),
        ("Below 10^9/L or 10^12/L.", "Below 10^9/L or 10^12/L."),
        ("Give 2*5 mg or 3*5 mg.", "Give 2*5 mg or 3*5 mg."),
        ("If <LLN or >ULN, or <5, **stop**.", "If <LLN or >ULN, or <5, stop."),
        ("Give ~~50~~ 5 mg, see [this](http://127.0.0.1/x).", "Give 5 mg, see this."),
        ("Give 5<sup>a</sup> on the 2<sup>nd</sup> day.", "Give 5^a on the 2nd day."),
        ("--- \ntitle: T \n--- \n\x1b[32mGive.\x1b[0m", "Give."),
        ("---\ntitle: T\nowner: x\n---\n3. Wait.\n4. Give.", "3. Wait.\n4. Give."),
    ],
)
def test_markdown_changes_no_number(read, written, shown):
    assert [passage.text for passage in read("a.md", written).passages] == [shown]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_typed_text_as_windows_saves_it(read, encoding):
    text = (
        "ANAPHYLAXIS\n\n2.1 Adults\n\nGive adrenaline into the outer thigh at once, at a dose of\n"
        "500 µg.  Repeat it.\n\n2.2 Children\n\nAsk.\n\nNEVER GIVE IT IV\n"
    )
    passages = read("a.txt", text.replace("\n", "\r\n"), encoding).passages
    assert [(passage.heading, passage.text[-29:]) for passage in passages] == [
        ("ANAPHYLAXIS > 2.1 Adults", " a dose of 500 µg. Repeat it."),
        ("ANAPHYLAXIS > 2.2 Children", "Ask."),
        ("", "NEVER GIVE IT IV"),
    ]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xml", '<!DOCTYPE d [<!ENTITY e "x">]><d><QAPairs>&e;</QAPairs></d>', "DOCTYPE"),
        ("a.xml", '<!DOCTYPE d [<!ENTITY e SYSTEM "a.xml">]><d>&e;</d>', "DOCTYPE"),
        ("a.xml", "<d><QAPairs>", "damaged at line 1"),
        ("a.xml", "<d/>", "not MedQuAD"),
        ("a.html", "<div>" * 3000 + "Give 5 mg.", "nested"),
        ("a.html", "<script>x</script>", "no text"),
        ("a.md", "", "no text"),
        ("a.txt", "\0\1\2\xff" * 9 + "\0", "not text"),
        ("a.rtf", "x", "format"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_is_named(read, name, text, cause):
    with pytest.raises(UnreadError, match=cause):
        read(name, text)


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("5_NIDDK_QA/0000003.xml", "Cushing's Syndrome"),
        ("6_NINDS_QA/0000007.xml", "Holmes-Adie"),
        ("9_CDC_QA/0000397.xml", "Parasites - Taeniasis"),
    ],
)
def test_medquad_loses_no_word(public_data, name, title):
    path = public_data / "medquad" / name
    answers = [part.text for part in ElementTree.parse(path).iter() if part.tag.lower() == "answer"]
    document = read_document(path)
    assert document.title == title
    assert all(passage.heading.endswith("?") for passage in document.passages)
    assert set(" ".join(answers).split()) <= set(" ".join(lines(document)).split())


SIGNS = {
    "greater in a list": (
        "a.md",
        "- >65 years: halve.\n- > 80 kg: cap.",
        "- >65 years: halve.\n- > 80 kg: cap.",
    ),
    "greater at a line's start": ("a.md", "Stop if K is\n>=6.0.", "Stop if K is >=6.0."),
    "quotation": ("a.md", "> 5 mg is the most.", "5 mg is the most."),
    "underlined": ("a.html", "<p>Age <u>&gt;</u>65, <u>not &gt;80</u>.", "Age ≥65, not >80."),
    "fonts": (
        "a.html",
        "<p><font face=Wingdings>ü <font face=Arial>5 </font></font>"
        "<span style='font-family:\"Symbol\"'>m</span>g.",
        "✓ 5 µg.",
    ),
    "smart tag": ("a.html", "<p>Not in <st1:place>Wales</st1:place>.<o:p></o:p>", "Not in Wales."),
    "icon's label": (
        "a.html",
        "<table><tr><th>Drug<th>Safe<tr><td>X<td><i aria-hidden=true></i><b class=sr-only>No</b>",
        "Drug: X; Safe: No",
    ),
    "equation": (
        "a.html",
        "<p><math><mfrac><mrow><mn>140</mn><mo>-</mo><mi>age</mi></mrow><msqrt><mi>Cr</mi></msqrt>"
        "</mfrac></math>",
        "(140-age)/(√(Cr))",
    ),
    "equation with a prefix": (
        "a.html",
        "<p>5 × <mml:math><mml:msup><mml:mn>10</mml:mn><mml:mn>9</mml:mn></mml:msup></mml:math>/L.",
        "5 × 10⁹/L.",
    ),
    "cube root, and a power beside an index": (
        "a.html",
        "<p>QT/<math><mroot><mi>RR</mi><mn>3</mn></mroot><mo>×</mo>"
        "<msubsup><mi>S</mi><mi>cr</mi><mn>2</mn></msubsup></math>.",
        "QT/³√(RR)×Scr².",
    ),
    "a fraction's sign that is only read aloud": (
        "a.html",
        "<p><b class=sr-only>Skip to content</b>Take 1<span class=sr-only>+</span><span>1</span>"
        "<span class=sr-only>/</span><span>2</span> tablets.",
        "Take 1+1/2 tablets.",
    ),
    "an icon's label that is switched off": (
        "a.html",
        "<table><tr><th>Drug<th>Safe<tr><td>X<td>No<b class=sr-only hidden>Yes</b>",
        "Drug: X; Safe: No",
    ),
    "greater under an item": (
        "a.md",
        "- Stop if K is\n  >6.0 mmol/L.",
        "- Stop if K is >6.0 mmol/L.",
    ),
}


@pytest.mark.parametrize("case", SIGNS)
def test_signs_that_change_the_meaning_are_kept(read, case):
    name, written, shown = SIGNS[case]
    assert [passage.text for passage in read(name, written).passages] == [shown]
