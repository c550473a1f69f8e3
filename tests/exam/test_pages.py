"""The two pages, in a real browser."""

import pytest
from folders import bank
from playwright.sync_api import expect

import medschool

HOSTILE = "</p><script>document.title='taken'</script><img src=x> {{ 7 * 7 }} $x^$"


@pytest.fixture
def page(chromium):
    with chromium.new_page() as page:
        complaints = []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda r: r.url.startswith("file:") or complaints.append(r.url))
        yield page
        assert complaints == []


@pytest.fixture
def result(model_folder, write_rows, tmp_path):
    rows = (
        bank(18, subject="Renal")
        + bank(2, 18, subject=HOSTILE)
        + bank(1, 20, subject="Secret patient", question=f"Secret {HOSTILE}")
    )
    data = [write_rows(rows), write_rows(bank(4, 30, secret_column="x"), "other.jsonl")]
    return medschool.exam(
        model_folder, data, system="Secret ward", shuffles=1, limit=21, out=tmp_path / "run"
    )


def test_the_report_shows_the_figures_and_leads_to_the_answers(page, result):
    page.goto(result.report.as_uri())
    expect(page.locator(".headline")).to_contain_text(f"{result.overall.correct} of 25")
    expect(page.locator("figure svg")).to_have_count(2)
    expect(page.get_by_role("rowheader", name="<script>")).to_be_visible()
    expect(page.locator("main")).to_contain_text("others' results, under other prompts")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.get_by_role("link", name="Every question").click()
    shown = page.locator("article:visible")
    expect(shown).to_have_count(25)
    page.get_by_label("Wrong answers only").check()
    expect(shown).to_have_count(25 - result.overall.correct)
    page.get_by_label("Wrong answers only").uncheck()
    page.get_by_role("searchbox").fill("SECRET")
    expect(shown).to_contain_text(HOSTILE)
    assert page.title().startswith("Exam answers")


def test_the_report_is_safe_to_send(result, tmp_path, model_folder):
    text = result.report.read_text()
    for private in ("ecret", "Heparin", "patient 1", str(tmp_path), str(model_folder.parent)):
        assert private not in text
    assert "passed" not in text.lower()


def test_a_standard_set_stands_beside_published_scores(page, model_folder, public_data, tmp_path):
    result = medschool.exam(
        model_folder, public_data / "medqa/us_4_options", limit=3, out=tmp_path / "run"
    )
    page.goto(result.report.as_uri())
    expect(page.locator(".notice").first).to_contain_text("only the first 3 questions")
    row = page.get_by_role("row").filter(has_text="86.5%")
    expect(row).to_contain_text("USMLE-style questions")
    expect(row).to_contain_text("on 3 of 1,273")
