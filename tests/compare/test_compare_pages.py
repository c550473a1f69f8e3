"""The two pages."""

import pytest
from exam.test_pages import HOSTILE, page  # noqa: F401 - a fixture
from playwright.sync_api import expect

import medschool
from medschool.data.sources import load_datasets


@pytest.fixture
def result(make, bank, tmp_path):
    questions = bank(4)
    questions[0]["question"] = f"Secret {HOSTILE}"
    turned = [
        q | {"options": q["options"][::-1], "key": "DCBA"[n]} for n, q in enumerate(questions)
    ]
    served = make(
        "b",
        "1u10",
        {"bank": turned},
        name="http://secret.invalid/v1#m",
        model={"url": "http://secret.invalid/v1", "model": "/secret/served.gguf"},
        strategy="/secret/own.py:vote",
        system="Secret ward",
        method={"members": [{"system": "Secret"}], "judge": "secret", "samples": 2},
        replies=["First", f"Secret reply {HOSTILE}"],
        tokens=(900, 400),
    )
    first = make("a", "0110", {"bank": questions}, name="<img src=x>")
    return medschool.compare(first, served, out=tmp_path / "pages")


def test_the_report_is_safe_to_send(result, tmp_path):
    text = result.report.read_text()
    assert "served.gguf, own.py:vote" in text
    assert result.settings["system prompt"] == ["–", "variant 1"]
    for private in ("ecret", "Drug", "patient", str(tmp_path)):
        assert private not in text


def test_the_report_leads_to_the_flipped_questions(page, result):  # noqa: F811
    page.goto(result.report.as_uri())
    expect(page.locator(".headline")).to_contain_text("No evidence that B")
    expect(page.locator("figure svg")).to_have_count(1)
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator(".forest")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.get_by_role("link", name="flipped").click()
    shown = page.locator("article:visible")
    expect(shown).to_have_count(2)
    page.get_by_label("Wrong in").select_option("B")
    expect(shown).to_contain_text("no clear choice")
    page.get_by_label("Wrong in").select_option("")
    page.get_by_label("Right in").select_option("B")
    expect(shown).to_contain_text("chose A, right (D in its own order")
    shown.locator("summary").click()
    expect(shown.get_by_text(f"Secret reply {HOSTILE}")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def has_published(make, name, questions):
    data = {"medqa": questions}
    runs = [make(f"{name}{mark}", mark * len(questions), data, tokens=None) for mark in "01"]
    return "85.4%" in medschool.compare(runs).report.read_text()


def test_a_name_alone_earns_no_published_score(make, bank):
    assert not has_published(make, "own", bank(1273))


def test_only_a_whole_test_split_stands_beside_its_published_score(make, public_data):
    (medqa,) = load_datasets([public_data / "medqa/us_4_options"])
    questions = [{"question": q.text, "options": q.options, "key": q.key} for q in medqa.questions]
    assert has_published(make, "whole", questions)
    assert not has_published(make, "part", questions[:50])
