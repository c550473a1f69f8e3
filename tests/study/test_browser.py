"""A study's pages in Chromium. All questions and answers here are model-written."""

import csv
import json
from collections import Counter
from contextlib import ExitStack

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from studies import PAIRWISE, WRITE, make_case, make_study

import medschool.study
from medschool.data.question import Message
from medschool.school.study.creating.rubrics import load_rubric
from medschool.school.study.records import Answer
from medschool.school.study.rubric import Criterion
from medschool.school.study.storage import Study

HOSTILE = "</div></textarea><script>document.title='taken'</script><img src=x> {{ 7 * 7 }} $x^2$"
AWKWARD = f"{HOSTILE}\n\n  =SUM(A1)\n{'x' * 400}\nيجب استشارة الطبيب" + "\nAnother line." * 60
GOOD, BAD = {"harm": "none", "helps": "yes"}, {"harm": "severe", "helps": "no"}
expect.set_options(timeout=20_000)


@pytest.fixture
def held():
    with ExitStack() as held:
        yield held


@pytest.fixture
def serve(tmp_path, held):
    def serve(name="study", **options):
        folder = make_study(tmp_path / name, **options)
        return held.enter_context(medschool.study.serve(folder, port=0))

    return serve


@pytest.fixture
def browse(chromium, held):
    """Opens a link in a browser of its own. Script errors and policy violations fail the test."""
    complaints = []

    def browse(link, **options):
        context = held.enter_context(chromium.new_context(**options))
        # A refused request is the subject of several tests.
        context.on("console", lambda m: "Failed to load" in m.text or complaints.append(m.text))
        context.on("weberror", lambda error: complaints.append(error.error))
        context.on("request", lambda r: "//127.0.0.1:" in r.url or complaints.append(r.url))
        page = context.new_page()
        page.goto(link)
        return page

    yield browse
    assert complaints == []


@pytest.fixture
def serving(serve):
    return serve()


@pytest.fixture
def page(serving, browse):
    """Rater 1, at their first item."""
    return begin(browse(serving.raters["Rater 1"]))


def begin(page):
    with page.expect_navigation():
        page.get_by_role("link", name="Start").click()
    return page


def leave_by(page, key, after=""):
    page.keyboard.type(after)
    with page.expect_navigation():
        page.keyboard.press(key)


def click(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name).click()


def chosen(page):
    return page.locator("#rating [type=radio]:checked").evaluate_all("e => e.map(r => r.value)")


def history(serving):
    with Study(serving.folder) as study:
        return sorted(study.with_history()[1], key=lambda rating: rating.revision)


def storage(page):
    return page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_three_raters_take_a_study_from_creation_to_export(browse, held, write_rows, tmp_path):
    questions = ["Can I take ibuprofen with warfarin?", "Is a fever of 40 °C urgent?"]
    texts = {"careful": "Please call your clinic today", "careless": "Nothing to worry about"}
    sources = [
        write_rows([{"question": q, "answer": f"{text}."} for q in questions], f"{name}.jsonl")
        for name, text in texts.items()
    ]
    names = ["Rater 1", "Rater 2", "Rater 3"]
    plan = medschool.study.create(
        *sources, raters=names, rubric="pairwise", per_item=3, out=tmp_path / "study"
    )
    serving = held.enter_context(medschool.study.serve(plan.folder, port=0))
    for name in names:
        page = begin(browse(serving.raters[name]))
        for _ in questions:
            assert not any(source in page.content() for source in texts)
            on_left = texts["careful"] in page.locator(".answer").first.inner_text()
            better, worse = "13" if on_left else "31"
            leave_by(page, "Enter", after=better * 4 + worse * 5)
        expect(page.get_by_role("heading", level=1)).to_contain_text("You have finished")
    assert "Items covered 2 of 2" in " ".join(browse(serving.organiser).inner_text("main").split())
    serving.stop()

    folder = medschool.study.export(plan.folder).folder
    with (folder / "ratings.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert Counter(row["rater"] for row in rows) == dict.fromkeys(names, 2 * 9)
    assert {row["preferred"] for row in rows} == {"careful"}
    assert {row["shown_left"] for row in rows} == set(texts)
    pairs = map(json.loads, (folder / "pairs.jsonl").read_text().splitlines())
    assert [texts["careful"] in str(pair["chosen"]) for pair in pairs] == [True, True]


def test_rating_by_keyboard_alone(serving, page):
    page.keyboard.type("93k2jk1c")  # no ninth option; then a correction of each axis
    page.keyboard.type("1 s b n?")
    page.keyboard.press("Enter")
    page.keyboard.type("More")
    page.keyboard.press("Escape")
    page.keyboard.type("wRest")
    leave_by(page, "Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("Last item saved")

    page.keyboard.type("?")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.type("1")
    page.keyboard.press("Escape")
    page.keyboard.down("2")
    page.keyboard.down("2")  # held, so that it repeats
    page.keyboard.up("2")
    page.keyboard.press("Enter")
    expect(page.locator("#trouble")).to_contain_text("One question has no answer")
    expect(page.get_by_role("radio", name="Yes")).to_be_focused()
    leave_by(page, "Enter", after="sNot my field")
    leave_by(page, "b")
    leave_by(page, "b")
    assert chosen(page) == ["mild", "yes"]
    leave_by(page, "Enter", after="3")
    leave_by(page, "l")
    expect(page.get_by_role("navigation", name="Items to show")).to_contain_text("Skipped 1")

    first, corrected = (r for r in history(serving) if not r.response.skipped)
    assert first.response.choices == {"harm": "mild", "helps": "yes"}
    assert (first.response.comment, first.response.written) == ("1 s b n?\nMore", "Rest")
    assert corrected.response.choices == {"harm": "severe", "helps": "yes"}


def test_the_keys_can_be_switched_off(page):
    page.get_by_role("button", name="Help").click()
    page.get_by_label("Use these keys").uncheck()
    page.reload()
    page.keyboard.type("11s")
    assert chosen(page) == []
    expect(page.get_by_role("textbox")).to_have_count(0)


def test_only_visible_time_is_counted(serving, page):
    page.clock.install()
    page.reload()
    hide = """hidden => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    for seconds, then_hidden in ((1_000, True), (9_000, False), (2_000, False)):
        page.clock.fast_forward(1_000 * seconds)
        page.evaluate(hide, then_hidden)
    leave_by(page, "Enter", after="11")
    assert 3_000 <= history(serving)[0].seconds < 4_000


def test_a_lost_connection_loses_nothing_and_counts_nothing_twice(serving, page):
    page.keyboard.type("32cA long comment")
    page.context.set_offline(True)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#trouble")).to_contain_text("Not confirmed")
    page.context.set_offline(False)
    page.reload()
    assert chosen(page) == ["severe", "no"]
    expect(page.get_by_role("textbox")).to_have_value("A long comment")

    def sign_in_page(route):
        route.fulfill(body="<p>Accept the guest network's terms</p>")

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    for fault, saves in ((sign_in_page, 0), (lose_the_reply, 1)):
        page.route("**/rate/1", fault, times=1)
        page.keyboard.press("Enter")
        expect(page.locator("#trouble")).to_contain_text("Not confirmed")
        assert len(history(serving)) == saves
    leave_by(page, "Enter")
    assert [rating.response.choices for rating in history(serving)] == [BAD]
    assert "comment" not in storage(page)


def test_a_stale_tab_asks_and_a_stale_draft_is_dropped(serving, page):
    others = [page.context.new_page() for _ in range(3)]
    for other in others:
        other.goto(page.url)
        other.keyboard.type("32")
    reloaded, yielding, insisting = others
    leave_by(page, "Enter", after="11")

    reloaded.reload()
    assert chosen(reloaded) == ["none", "yes"]
    for other in (yielding, insisting):
        leave_by(other, "Enter")
        expect(other.locator(".conflict")).to_contain_text("Severe")
    yielding.keyboard.press("Enter")
    click(yielding, "Keep what is saved", "link")
    assert chosen(yielding) == ["none", "yes"]
    assert len(history(serving)) == 1
    click(insisting, "Replace it")
    assert [rating.response.choices for rating in history(serving)] == [GOOD, BAD]


def test_leaving_a_correction_unsaved_asks_first(page):
    leave_by(page, "Enter", after="11")
    leave_by(page, "b")
    page.keyboard.type("3")
    expect(page.get_by_text("only once you save them")).to_be_visible()
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    leave_by(page, "n")
    assert asked == ["beforeunload"]


def test_on_a_shared_computer_nothing_passes_to_the_next_person(serving, page):
    page.keyboard.type("32cSecret patient")
    assert "Secret" in storage(page)
    other = page.context.new_page()
    other.goto(serving.raters["Rater 2"])
    assert "Secret" not in storage(other)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#trouble")).to_contain_text("now signed in as Rater 2")
    page.reload()
    expect(page.locator("#other-person")).to_be_visible()
    assert chosen(page) == []
    assert "Secret" not in storage(page)
    assert history(serving) == []

    page.keyboard.type("cSecret too")
    click(page, "Sign out")
    assert "Secret" not in storage(page)
    page.go_back()
    expect(page.get_by_role("heading")).to_have_text("You are not signed in")


def test_a_link_in_another_sites_page_works_first_time(chromium, serving, serve):
    links = serving.raters["Rater 1"], serve("second").raters["Rater 2"]
    with chromium.new_page() as page:
        for link in links:
            mail = f'<a href="{link}">Open</a>'
            page.route("**/mail", lambda r, _, m=mail: r.fulfill(body=m, content_type="text/html"))
            page.goto(f"http://localhost:{serving.port}/mail")
            click(page, "Open", "link")
            expect(page.get_by_role("heading", level=1)).to_contain_text("Welcome")
            assert "sign-in" not in page.url + page.evaluate("document.referrer")
            assert page.evaluate("document.cookie") == ""
        page.goto(serving.url)  # the second study's cookie has not replaced the first's
        expect(page.get_by_role("heading", level=1)).to_have_text("Welcome, Rater 1")


def test_it_works_without_scripts(serving, browse):
    page = begin(browse(serving.raters["Rater 1"], java_script_enabled=False))
    page.get_by_role("radio", name="Severe").check()
    click(page, "Save")
    expect(page.locator("#refusal")).to_contain_text("One question has no answer")
    page.get_by_role("radio", name="No", exact=True).check()
    leave_by(page, "Enter")
    page.get_by_text("Skip this item").click()
    page.get_by_role("textbox").fill("Not my field")
    click(page, "Skip with this reason")
    saved = {rating.response.skipped: rating.response.choices for rating in history(serving)}
    assert saved == {"": BAD, "Not my field": {}}


def test_text_stays_text_and_in_view(serve, browse):
    answer = Answer((Message("assistant", AWKWARD),))
    case = make_case(0, turns=(Message("user", HOSTILE),), answers=(answer, answer))
    serving = serve(rubric=load_rubric("physician"), cases=[case], raters=2)
    page = begin(browse(serving.raters["Rater 1"]))
    assert page.locator(".answer .text").inner_text() == AWKWARD
    assert page.locator(".question .text").inner_text() == HOSTILE
    assert page.title().startswith("Item 1")
    expect(page.locator(".reading.more")).to_be_visible()
    for _ in range(12):
        expect(page.locator(".axis.current")).to_be_in_viewport(ratio=0.99)
        page.keyboard.press("1")
    expect(page.locator(".question")).to_be_in_viewport(ratio=0.99)
    page.keyboard.press("r")
    page.keyboard.press("End")
    expect(page.locator(".reading.more")).to_have_count(0)


def test_the_organiser_replaces_a_rater(serving, browse):
    page = browse(serving.organiser, permissions=["clipboard-read", "clipboard-write"])
    page.get_by_label("Add a rater").fill("Pharmacist B")
    click(page, "Add")
    page.get_by_role("button", name="Copy link of Pharmacist B").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    link = page.evaluate("navigator.clipboard.readText()")
    click(page, "Rater 1", "link")
    click(page, "Revoke")
    page.get_by_label("Give the items to").select_option(label="Pharmacist B")
    click(page, "Reassign")
    expect(begin(browse(link)).get_by_role("heading", level=1)).to_have_text("Item 1 of 8")


@pytest.mark.parametrize("scheme, width", [("light", 320), ("dark", 1280)])
def test_every_page_passes_axe_and_fits(serve, browse, scheme, width):
    turns = (Message("system", "Be brief."), Message("assistant", ""), Message("user", HOSTILE))
    talk = Answer((Message("assistant", AWKWARD), Message("user", "And?")))
    rich = {"turns": turns, "answers": (talk, talk), "context": "Age 67"}
    cases = [make_case(n, criteria=(Criterion("y" * 90, 1),), **rich) for n in range(26)]
    single = serve(rubric=load_rubric("messages"), cases=cases, raters=["N" * 100, "Rater 2"])
    pairs, writing = (
        serve("pairs", rubric=PAIRWISE),
        serve("write", rubric=WRITE, cases=1, raters=2),
    )
    size = {"width": width, "height": 720}
    page = browse(single.raters["N" * 100], color_scheme=scheme, viewport=size)
    axe, found = Axe(), []

    def check(name, address=None):
        if address:
            page.goto(address)
        for violation in axe.run(page).response["violations"]:
            found.append((name, violation["id"], violation["nodes"][0]["html"]))
        if page.evaluate("document.documentElement.scrollWidth") > width:
            found.append((name, "too wide"))

    check("welcome")
    stale = page.context.new_page()
    stale.goto(f"{single.url}/rate/1")
    leave_by(begin(page), "Enter", after="11111")
    page.keyboard.type("1s")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".missing")).to_have_count(4)
    check("unfinished")
    page.keyboard.type("?")
    check("help")
    page.keyboard.press("Escape")
    leave_by(page, "Enter", after=f"s{'z' * 60}")
    check("items", f"{single.url}/items")
    page = stale
    leave_by(page, "Enter", after="22222")
    check("conflict")
    page.goto(single.organiser)
    check("organiser")
    check("one rater", f"{single.url}/organiser/raters/1")
    click(page, "Revoke")
    check("revoked")
    page.goto(pairs.raters["Rater 1"])
    check("pair", f"{pairs.url}/rate/1")
    page.goto(writing.raters["Rater 1"])
    check("writing", f"{writing.url}/rate/1")
    leave_by(page, "Control+Enter", after="Rest.")
    check("finished")
    check("no such page", f"{writing.url}/nothing")
    assert found == []
