"""The record's page in Chromium."""

import asyncio
import threading
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from ehr_asking import FIRST, FIRST_SQL, HOSTILE, TYPES_SQL, quoted
from playwright.sync_api import expect

import medschool
from medschool.clinic.ehr.desk import Desk

expect.set_options(timeout=20_000)


@pytest.fixture
def page(chromium, hospital_on, tmp_path):
    """Script errors and policy violations fail the test."""
    complaints = []
    with (
        medschool.ehr.serve(hospital_on("sqlite").identity, home=tmp_path, port=0) as serving,
        chromium.new_context() as context,
    ):
        context.on("console", lambda message: complaints.append(message.text))
        context.on("weberror", lambda error: complaints.append(error.error))
        context.on("dialog", lambda dialog: dialog.accept())
        page = context.new_page()
        page.goto(serving.link)
        yield page
    assert complaints == []


def settled(page):
    expect(page.locator("[data-waiting]")).to_have_count(0)
    page.wait_for_load_state()


def enter(page, text, key="Enter"):
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(text)
    with page.expect_navigation():
        page.keyboard.press(key)
    settled(page)


def choose(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.press("Enter")
    settled(page)


def answer(page, question, sql):
    page.locator("#question").focus()
    enter(page, question)
    page.locator("#sql").focus()
    enter(page, sql, "Control+Enter")


def assert_usable(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert [found["id"] for found in Axe().run(page).response["violations"]] == []


def test_teach_ask_correct_undo_and_forget_by_keyboard(page):
    expect(page.locator("#question")).to_be_focused()
    answer(page, FIRST, FIRST_SQL)
    choose(page, "This is right")
    page.keyboard.press("/")
    enter(page, FIRST.lower())
    expect(page.locator(".single")).to_have_text("2023-02-01 08:00:00")
    expect(page.locator(".steps .badge").first).to_have_text("6 rows")

    page.locator(".steps summary").nth(2).press("Enter")
    box = page.get_by_label("Step 3 should be")
    expect(box).to_be_focused()
    enter(page, "purple")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")
    expect(box).to_have_value("purple")
    expect(box).to_be_focused()
    enter(page, "the last stay")
    expect(page.locator(".single")).to_have_text("2024-10-05 07:15:00")
    expect(page.locator(".changed .count")).to_have_text(["3"])
    expect(page.locator(".changes")).to_contain_text("2023-02-01 08:00:00")
    assert_usable(page)
    page.get_by_label("The question that it now answers").fill(FIRST.replace("first", "last"))
    choose(page, "This is right")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").press("Enter")
    assert "2024-10-05 07:15:00" in Path(download.value.path()).read_text()

    choose(page, "Undo the change", "link")
    expect(page.locator(".single")).to_have_text("2023-02-01 08:00:00")
    page.locator(".steps summary").nth(1).press("Enter")
    choose(page, "Remove this step")
    expect(page.locator(".changed")).to_contain_text(["Removed:"])
    assert "WHERE" not in page.locator("#sql").input_value()

    choose(page, "Confirmed questions", "link")
    expect(page.locator(".cases .link")).to_have_text([FIRST.replace("first", "last"), FIRST])
    choose(page, "Forget")
    expect(page.locator(".cases .link")).to_have_text([FIRST])
    assert "patient" not in page.url + page.title()


def test_charts_and_hostile_text_on_a_phone(page):
    page.set_viewport_size({"width": 320, "height": 640})
    page.emulate_media(color_scheme="dark")
    answer(page, "Stays by type", TYPES_SQL)
    widths = [bar.bounding_box()["width"] for bar in page.locator(".bars rect").all()]
    assert [3 * width / widths[0] for width in widths] == pytest.approx([3, 2, 1], abs=0.02)
    assert_usable(page)
    answer(page, "Age at each stay", "SELECT admittime, age FROM admissions")
    expect(page.locator(".over-time circle")).to_have_count(6)
    text = HOSTILE.partition(" \x1b")[0]
    sql = f'SELECT {quoted(text)} AS "<b>", * FROM admissions'
    answer(page, text, sql)
    for place in ("h1", "td"):
        expect(page.locator(place).first).to_have_text(text)
    expect(page.locator("#sql")).to_have_value(sql)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    choose(page, "The record can't answer this")
    page.keyboard.press("/")
    enter(page, text)
    expect(page.locator(".reason")).to_contain_text("It was confirmed")


def test_a_slow_answer_appears_by_itself(page, monkeypatch):
    ask, done = Desk.ask, threading.Event()

    async def slow(desk, question):
        await asyncio.to_thread(done.wait, 60)
        return await ask(desk, question)

    monkeypatch.setattr(Desk, "ask", slow)
    monkeypatch.setattr("medschool.clinic.ehr.serving.answer_pages._SECONDS_BEFORE_SAYING_WAIT", 0)
    page.locator("#question").fill("Q")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    done.set()
    expect(page.get_by_role("heading", name="No answer")).to_be_visible()
