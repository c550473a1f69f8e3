"""DOCX in the forms that Word writes, inside the Word-saved template that python-docx ships.

The XML is model-written, after ECMA-376.
"""

import time

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from medschool.data.library import read_document

SPACES = nsdecls("w", "m", "dgm") + "".join(
    f' xmlns:{prefix}="urn:{prefix}"' for prefix in ("mc", "wps", "v", "o", "w16se")
)
BY = 'w:id="1" w:author="A" w:date="2020-01-01T00:00:00Z"'
UP, LINED = '<w:vertAlign w:val="superscript"/>', '<w:u w:val="single"/>'


def r(text, look=""):
    return f'<w:r w:rsidR="00A1"><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def p(*inner, look=""):
    return f'<w:p w:rsidR="00B2"><w:pPr>{look}</w:pPr>{"".join(inner)}</w:p>'


def sym(font, char):
    return f'<w:r><w:sym w:font="{font}" w:char="{char}"/></w:r>'


def font(name):
    return f'<w:rFonts w:ascii="{name}" w:hAnsi="{name}"/>'


def field(kind, inner=""):
    return f'<w:r><w:fldChar w:fldCharType="{kind}">{inner}</w:fldChar></w:r>'


def m(tag, *inner):
    """Text is a run of the equation."""
    parts = (one if one.startswith("<") else f"<m:r><m:t>{one}</m:t></m:r>" for one in inner)
    return f"<m:{tag}>{''.join(parts)}</m:{tag}>"


def table(*rows):
    cells = ("".join(f"<w:tc>{cell}</w:tc>" for cell in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


def step(*inner, number=90, mark=""):
    listed = f'<w:numPr><w:ilvl w:val="0"/><w:numId w:val="{number}"/></w:numPr>'
    return p(*inner, look=f"{listed}<w:rPr>{mark}</w:rPr>")


def level(form, text):
    shown = f'<w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/>'
    return f'<w:lvl w:ilvl="0"><w:start w:val="1"/>{shown}</w:lvl>'


NUMBERING = f"""
<w:abstractNum w:abstractNumId="90"><w:styleLink w:val="S"/>{level("decimal", "%1.")}
</w:abstractNum>
<w:abstractNum w:abstractNumId="91"><w:numStyleLink w:val="S"/></w:abstractNum>
<w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num>
<w:num w:numId="91"><w:abstractNumId w:val="91"/></w:num>
<w:num w:numId="92"><w:abstractNumId w:val="90"/>
<w:lvlOverride w:ilvl="0">{level("lowerLetter", "%1)")}</w:lvlOverride></w:num>"""
BOX = f"<w:txbxContent>{p(r('Never give it IV.'))}</w:txbxContent>"
HEAD = [p(r(name)) for name in ("Drug", "Pregnancy", "Lactation")]
CASES = {
    "split runs": (
        p(
            r("Give gen"),
            '<w:proofErr w:type="spellStart"/><w:bookmarkStart w:id="0" w:name="_GoBack"/>',
            f"<w:smartTag>{r('tamicin 1')}</w:smartTag><w:r><w:lastRenderedPageBreak/></w:r>",
            f"<w:hyperlink>{r('20 mg.')}</w:hyperlink>",
        ),
        "Give gentamicin 120 mg.",
    ),
    "fields": (
        p(
            r("See "),
            field("begin"),
            r"<w:r><w:instrText> REF _Ref1 \h </w:instrText></w:r>",
            field("separate"),
            r("Table "),
            field("end"),
            f'<w:fldSimple w:instr="SEQ Table">{r("2")}</w:fldSimple>',
        ),
        "See Table 2",
    ),
    "text box": (
        p(
            f"<w:r><mc:AlternateContent><mc:Choice><w:drawing><wps:txbx>{BOX}</wps:txbx>"
            f"</w:drawing></mc:Choice><mc:Fallback><w:pict><v:textbox>{BOX}</v:textbox></w:pict>"
            "</mc:Fallback></mc:AlternateContent></w:r>",
            r("Give it IM."),
        ),
        "Give it IM.\nNever give it IV.",
    ),
    "deleted paragraph mark": (
        p(r("Do not"), look=f"<w:rPr><w:del {BY}/></w:rPr>") + p(r(" give it.")),
        "Do not give it.",
    ),
    "underlined phrase": (
        p(r("Age ", LINED), r("&gt;", LINED), r("65", LINED), r(" years.")),
        "Age >65 years.",
    ),
    "underlined sign": (p(r("Age "), r("&gt; ", LINED), r("65.")), "Age ≥ 65."),
    "split superscript": (p(r("2"), r("n", UP), r("d", UP), r(" dose.")), "2nd dose."),
    "lifted power": (p(r("10"), r("9", '<w:position w:val="6"/>'), r("/L.")), "10⁹/L."),
    "symbol font": (
        p(r("l", font("Symbol")), r(" chains "), r("\uf0b3", font("Symbol")), r("5.")),
        "λ chains ≥5.",
    ),
    "a font that is only called symbol": (p(r("5 mg.", font("Segoe UI Symbol"))), "5 mg."),
    "sign in a text font": (p(r("K "), sym("Arial", "2265"), r("6.")), "K ≥6."),
    "arrows": (
        p(r("K "), sym("Wingdings", "F0E1"), sym("Wingdings", "F0E0"), r(" stop.")),
        "K ↑→ stop.",
    ),
    "emoji": (
        p(
            '<w:r><mc:AlternateContent><mc:Choice><w16se:symEx w16se:font="Segoe UI Emoji" '
            'w16se:char="274C"/></mc:Choice><mc:Fallback><w:t>❌</w:t></mc:Fallback>'
            "</mc:AlternateContent></w:r>",
            r(" Aspirin."),
        ),
        "❌ Aspirin.",
    ),
    "ticks and crosses": (
        table(HEAD, [p(r("Warfarin")), p(sym("Wingdings", "F0FB")), p(r("ü", font("Wingdings")))]),
        "Drug: Warfarin; Pregnancy: ✗; Lactation: ✓",
    ),
    "cells merged the old way": (
        table(
            HEAD,
            [
                p(r("X")),
                '<w:tcPr><w:hMerge w:val="restart"/></w:tcPr>' + p(r("Avoid")),
                "<w:tcPr><w:hMerge/></w:tcPr>" + p(),
            ],
        ),
        "Drug: X; Pregnancy: Avoid; Lactation: Avoid",
    ),
    "check boxes": (
        p(
            *(
                field("begin", f"<w:ffData><w:checkBox>{state}</w:checkBox></w:ffData>") + r(text)
                for state, text in [('<w:default w:val="0"/>', " Yes "), ("<w:checked/>", " No")]
            )
        ),
        "☐ Yes ☒ No",
    ),
    "unfilled control": (
        p(
            r("Allergies: "),
            "<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr>"
            f"<w:sdtContent>{r('Choose an item.')}</w:sdtContent></w:sdt>",
        ),
        "Allergies:",
    ),
    "brackets in an equation": (
        p(m("oMath", m("f", m("num", m("d", m("e", "140-age")), "×kg"), m("den", "72×Cr")))),
        "((140-age)×kg)/(72×Cr)",
    ),
    "root": (p(m("oMath", "QT/", m("rad", m("deg"), m("e", "RR")))), "QT/√(RR)"),
    "power beside an index": (
        p(m("oMath", m("sSubSup", m("e", "S"), m("sub", "cr"), m("sup", "-1.154")))),
        "Scr^(-1.154)",
    ),
    "insertion in an equation": (
        p(m("oMath", "x=", f"<m:r><w:ins {BY}><m:t>5</m:t></w:ins></m:r>")),
        "x=5",
    ),
    "struck and deleted steps": (
        step(r("Weigh."))
        + step(r("Old.", "<w:strike/>"))
        + step(
            f"<w:del {BY}><w:r><w:delText>Gone.</w:delText></w:r></w:del>", mark=f"<w:del {BY}/>"
        )
        + step(r("Give.")),
        "1. Weigh.\n3. Give.",
    ),
    "list style": (step(r("Weigh."), number=91), "1. Weigh."),
    "overridden level": (step(r("Weigh."), number=92), "a) Weigh."),
}


def read(body, folder):
    document = docx.Document()
    document.element.body[:0] = parse_xml(f"<w:body {SPACES}>{body}</w:body>")
    document.part.numbering_part.element.extend(parse_xml(f"<w:n {SPACES}>{NUMBERING}</w:n>"))
    document.save(folder / "a.docx")
    return read_document(folder / "a.docx")


@pytest.mark.parametrize("case", CASES)
def test_it_reads_as_word_shows_it(case, tmp_path):
    body, shown = CASES[case]
    document = read(body, tmp_path)
    assert ([passage.text for passage in document.passages], document.unread) == ([shown], ())


@pytest.mark.parametrize(
    ("inner", "named"), [("<dgm:relIds/>", "SmartArt"), ("<o:OLEObject/>", "embedded object")]
)
def test_what_holds_text_elsewhere_is_named_as_unread(inner, named, tmp_path):
    body = p(r("Follow this."), f"<w:r><w:drawing>{inner}</w:drawing></w:r>")
    (unread,) = read(body, tmp_path).unread
    assert named in unread


def test_a_long_tracked_deletion_takes_no_longer_than_its_length(tmp_path):
    words = f"<w:del {BY}><w:r><w:delText>Gone.</w:delText></w:r></w:del>" * 4
    body = p(words, look=f"<w:rPr><w:del {BY}/></w:rPr>") * 2000 + p(r("Kept."))
    began = time.process_time()
    assert [passage.text for passage in read(body, tmp_path).passages] == ["Kept."]
    assert time.process_time() - began < 2  # carrying each into the next took over 4 s
