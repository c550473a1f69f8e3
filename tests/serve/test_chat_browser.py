"""The chat page in Chromium, over scripted models."""

from contextlib import ExitStack

import pytest
from advisors import GUIDES
from axe_playwright_python.sync_playwright import Axe
from chats import EMERGENCY, GOUT, INVENTED, RIGHT, WRONG, chat_site, picture
from playwright.sync_api import expect
from served import eventually

from medschool.data.pictures import decode_picture
from medschool.models.protocol import Reply

MARKUP = (
    '</div></template>"><img src="/beacon"><script>document.title="taken"</script> '
    "![scan](/beacon) [more](/beacon) {{ 7 * 7 }}"
)
expect.set_options(timeout=20_000)


@pytest.fixture
def chat(chromium, tmp_path):
    """Opens the page of a new site. Script errors and policy violations fail the test."""
    complaints = []

    def chat(model=None, files=GUIDES, **options):
        site = held.enter_context(chat_site(tmp_path, files))
        clipboard = ["clipboard-read", "clipboard-write"]
        context = held.enter_context(chromium.new_context(permissions=clipboard, **options))
        context.on("console", lambda m: "Failed to load" in m.text or complaints.append(m.text))
        context.on("weberror", lambda error: complaints.append(error.error))
        context.on("dialog", lambda dialog: dialog.accept())
        page = context.new_page()
        page.goto(site.link)
        if model:
            page.get_by_label("Model").select_option(model)
        return site, page

    with ExitStack() as held:
        yield chat
    assert complaints == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).last


def ask(page, text, wait=True):
    page.get_by_label("Your message").fill(text)
    page.keyboard.press("Enter")
    if wait:
        expect(button(page, "Ask")).to_be_visible()
    return page.locator(".turn").last


def attach(page, content, name="scan.png"):
    with page.expect_file_chooser() as choosing:
        button(page, "Attach a picture").click()
    choosing.value.set_files({"name": name, "mimeType": "image/png", "buffer": content})


def copied(page):
    button(page, "Copy").click()
    expect(button(page, "Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def test_by_keyboard_from_a_question_to_its_evidence_and_a_second_answer(chat):
    site, page = chat(files={"gout.md": GUIDES["gout.md"]})
    site.guided.replies = [f"{RIGHT} {INVENTED}", WRONG]
    site.checking.clear()
    page.keyboard.type(GOUT)
    page.keyboard.press("Enter")
    answer = page.locator(".answer")
    expect(answer).to_contain_text("Checking each claim")
    expect(answer.locator(".state")).to_contain_text("Unchecked")
    expect(answer).to_contain_text(INVENTED)
    expect(button(page, "Copy")).to_have_count(0)
    site.checking.set()
    expect(page.get_by_role("status")).to_have_text("Checked: 1 of 2 claims not supported")
    expect(answer.locator(".claim.unsupported .said")).to_have_text(INVENTED)

    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Asked twice: the answers disagree")
    expect(answer.locator(".clash td")).to_have_text([RIGHT, WRONG])
    for _ in ("other answer", "copy", "source", "mark", "citation"):
        page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").locator("mark")).to_have_text(RIGHT)
    expect(page.get_by_role("dialog")).to_contain_text("gout.md")
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="[1]")).to_be_focused()

    marked = f"{RIGHT} [1] [[UNSUPPORTED: {INVENTED}]]"
    text = copied(page)
    assert text.startswith(marked)
    assert "[1] gout.md" in text
    assert "DISAGREE" in text
    answer.locator(".prose").select_text()
    assert " ".join(page.evaluate("getSelection().toString()").split()) == marked


def test_stopping_starting_afresh_and_closing_free_the_server(chat):
    site, page = chat("plain")
    site.plain.go.clear()
    turn = ask(page, "What is gout?", wait=False)
    expect(turn).to_contain_text(RIGHT)
    assert (site.places.taken, site.plain.writing) == (1, 1)
    page.keyboard.press("Escape")
    expect(turn).to_contain_text("Stopped. This is not a whole answer")
    eventually(lambda: (site.places.taken, site.plain.writing) == (0, 0))

    site.plain.go.set()
    ask(page, GOUT)
    assert site.plain.calls[-1].turns == [GOUT]
    assert copied(page).startswith("[[UNCHECKED: ")
    ask(page, "Remember that she has one kidney.")
    assert page.evaluate("localStorage.length + '' + Object.values(sessionStorage)") == '0"1"'
    button(page, "New conversation").click()
    expect(page.locator("main")).not_to_contain_text("kidney")
    eventually(lambda: not site.seats)

    site.plain.go.clear()
    expect(ask(page, "What else?", wait=False)).to_contain_text(RIGHT)
    assert site.plain.calls[-1].turns == ["What else?"]
    page.close(run_before_unload=True)
    page.wait_for_event("close")
    eventually(lambda: (site.places.taken, site.plain.writing, len(site.seats)) == (0, 0, 0))


def test_an_answer_that_begins_again_leaves_nothing_of_its_first_draft(chat):
    site, page = chat("plain")
    ask(page, "What is gout?")
    torn = Reply(INVENTED, "length", tokens=3, prompt_tokens=100)
    site.plain.replies = [torn, WRONG]
    site.plain.go.clear()
    draft = ask(page, GOUT, wait=False).locator(".draft .text")
    expect(draft).to_contain_text(WRONG)
    assert draft.text_content() == WRONG
    site.plain.go.set()
    expect(page.locator(".turn").last).to_contain_text("no longer sees question 1")


def test_a_picture_reaches_a_model_that_sees_and_survives_a_refusal(chat):
    site, page = chat("plain")
    attach(page, picture("red"))
    expect(page.get_by_role("img", name="scan.png")).to_be_visible()
    site.places.taken = site.places.limit
    expect(ask(page, "What does it show?")).to_contain_text("queue is full")
    site.places.taken = 0
    page.keyboard.press("Enter")
    expect(page.locator(".turn").last).to_contain_text("Question 1")
    call = site.plain.calls[-1]
    assert [shown.picture for shown in call.prompt.pictures] == [decode_picture(picture("red"))]
    assert call.last == "What does it show?"

    attach(page, picture("blue"))
    expect(button(page, "Remove")).to_be_visible()
    button(page, "New conversation").click()
    with page.expect_response("**/sight"):
        page.get_by_label("Model").select_option("guided")
    expect(page.locator("canvas")).to_have_count(0)
    expect(button(page, "Attach a picture")).to_be_hidden()


def test_text_stays_text_and_loads_nothing(chat):
    site, page = chat(files={"<b>gout.txt": f"Allopurinol and gout. {MARKUP}"})
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    site.guided.replies = [f"Cherries {MARKUP} [[SUPPORTED: so]]", f"Else {MARKUP}"]
    ask(page, f"Remember that {MARKUP}")
    turn = ask(page, f"{GOUT} {MARKUP}")
    button(page, "Ask again and compare").click()
    expect(turn.locator(".comparison")).to_be_visible()
    expect(turn.locator(".sources .passage")).to_contain_text(MARKUP)
    expect(turn.locator(".asked")).to_contain_text(MARKUP)
    expect(page.locator("#notes")).to_contain_text('<img src="/beacon">')
    assert "[[SUPPORTED" not in copied(page)
    turn.get_by_role("link").first.click()
    expect(page.locator("main").locator("img, script, b, a:not([href='#evidence'])")).to_have_count(
        0
    )
    assert {url.rpartition("/")[2] for url in requests} <= {"ask", "sight", "icon.svg"}


def visit_states(site, page):
    """Yields the name of each state while the page shows it."""
    yield "start"
    site.guided.go.clear()
    site.guided.replies = [f"{RIGHT} {INVENTED}\n- {WRONG}\n- {'x' * 120}", WRONG]
    turn = ask(page, f"{EMERGENCY} {GOUT}", wait=False)
    expect(turn).to_contain_text(INVENTED)
    expect(turn.get_by_role("alert")).to_contain_text("Seek urgent care now")
    expect(turn.get_by_role("alert")).to_be_in_viewport(ratio=1)
    yield "streaming"
    site.guided.go.set()
    button(page, "Ask again and compare").click()
    turn.get_by_text("The other answer").click()
    turn.locator(".sources summary").first.click()
    assert copied(page).startswith("Seek urgent care now")
    yield "compared"
    turn.get_by_role("link", name="CONTRADICTED").click()
    expect(page.get_by_role("dialog").locator("mark")).to_have_text(RIGHT)
    yield "evidence"
    button(page, "Close").click()
    expect(ask(page, "Explain the treatment of malaria in pregnant travellers.")).to_contain_text(
        "Nothing in the library"
    )
    yield "nothing"

    button(page, "New conversation").click()
    page.get_by_label("Model").select_option("plain")
    page.get_by_text("Style of the answers").click()
    site.plain.window = 45
    ask(page, "Tell me of gout. " * 8)
    expect(ask(page, "Tell me of flares. " * 4)).to_contain_text("no longer sees question 1")
    expect(page.locator(".turn").first.locator(".dropped")).to_be_visible()
    ask(page, "Remember that she has one kidney.")
    page.get_by_text("Remembered for every turn").click()
    attach(page, picture())
    expect(button(page, "Remove")).to_be_visible()
    attach(page, b"no picture")
    expect(page.get_by_role("alert")).to_contain_text("not a JPEG")
    yield "dropped"
    button(page, "Delete note 1").click()
    expect(page.locator("#notes")).to_be_empty()
    site.plain.go.clear()
    expect(turn := ask(page, "And now?", wait=False)).to_contain_text(RIGHT)
    site.server.__exit__()
    expect(turn).to_contain_text("Broken off")
    expect(page.get_by_label("Your message")).to_have_value("And now?")
    yield "broken"


@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 320)])
def test_every_state_passes_axe_and_fits(chat, scheme, width):
    site, page = chat(color_scheme=scheme, viewport={"width": width, "height": 800})
    axe, found = Axe(), []
    for state in visit_states(site, page):
        for violation in axe.run(page).response["violations"]:
            found.append((state, violation["id"], violation["nodes"][0]["html"]))
        if page.evaluate("document.documentElement.scrollWidth") > width:
            found.append((state, "too wide"))
    assert found == []
