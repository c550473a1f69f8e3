"""The page in Chromium."""

import json
import math
from contextlib import ExitStack
from urllib.parse import parse_qs

import pytest
import torch
from axe_playwright_python.sync_playwright import Axe
from folders import Oracle, save_tiny_model
from mock_server import VLLM, MockServer
from playwright.sync_api import expect

import medschool
from medschool.school.inspection.captions import TITLES, chance

TEXT = "The patient was given"
HOSTILE = "</textarea><script>document.title='taken'</script><img src=x> {{ 7 * 7 }} \" " + "x" * 90
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def serving(model_folder, tmp_path_factory):
    other = save_tiny_model(tmp_path_factory.mktemp("models") / "stateful", name="mamba")
    options = {"against": other, "port": 0, "dtype": "float32"}
    with medschool.inspect(model_folder, TEXT, serve=True, **options) as serving:
        yield serving


@pytest.fixture(scope="module")
def oracle(model_folder):
    return Oracle(model_folder)


@pytest.fixture
def browse(chromium):
    """Script errors and policy violations fail the test."""
    complaints = []
    with ExitStack() as held:

        def browse(link, **options):
            context = held.enter_context(chromium.new_context(**options))
            context.on("console", lambda m: "Failed to load" in m.text or complaints.append(m.text))
            context.on("weberror", lambda error: complaints.append(error.error))
            context.on("request", lambda r: "//127.0.0.1:" in r.url or complaints.append(r.url))
            page = context.new_page()
            page.goto(link)
            return settled(page)

        yield browse
    assert complaints == []


@pytest.fixture
def page(serving, browse):
    return browse(serving.link)


def settled(page):
    page.wait_for_selector("#result[data-view]:not(.waiting)", state="attached")
    return page


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()
    return settled(page)


@torch.no_grad()
def top(oracle, picks=(), temperature=1.0):
    logits = oracle.model(torch.tensor([[*oracle.tokenizer.encode(TEXT), *picks]])).logits[0, -1]
    return (logits / temperature).softmax(-1).topk(10)


def shows(page, expected):
    figures = page.locator(".odds tbody tr:not(.rest) .number")
    expect(figures).to_have_text([chance(share) for share in expected.values.tolist()])


def test_tokens_follow_what_is_typed(page, oracle):
    page.get_by_role("textbox", name="Text", exact=True).fill("Chest pain")
    ids = oracle.tokenizer.encode("Chest pain")
    expect(page.locator(".tokens small")).to_have_text(list(map(str, ids)))
    press(page, "Diabetes")
    expect(page.locator(".tokens")).to_contain_text("␣with")


def test_pick_sample_and_undo_by_keyboard(page, oracle):
    page.get_by_role("tab", name="Tokens").press("ArrowRight")
    shows(page, top(oracle))
    picks = [top(oracle).indices[2].item()]
    settled(page).locator("#candidate-2").press("Enter")
    shows(page, top(oracle, picks))
    expect(page.locator("#candidate-2")).to_be_focused()

    page.get_by_label("Temperature").press("Home")
    expect(page.locator(".odds .number").first).to_have_text("100%")
    page.get_by_role("button", name="Let it pick").dblclick()
    for _ in range(2):
        picks.append(top(oracle, picks).indices[0].item())
    settled(page).get_by_label("Temperature").fill("1")
    shows(page, top(oracle, picks))
    press(page, "Undo")
    shows(page, top(oracle, picks[:-1]))


def test_a_dragged_slider_sends_only_its_latest_value(page, oracle):
    press(page, "Next word", "tab")
    held, sent = [], []

    def hold_the_first(route):
        click = json.loads(parse_qs(route.request.post_data)["click"][0])
        if click["view"] == "next":
            sent.append(click["asked"]["temperature"])
            if len(sent) == 1:
                return held.append(route)
        return route.continue_()

    page.route("**/view", hold_the_first)
    for value in ("0.9", "0.8", "0.7", "0.6", "0.5"):
        page.get_by_label("Temperature").fill(value)
    held[0].continue_()
    shows(page, top(oracle, temperature=0.5))
    assert sent == [0.9, 0.5]


def test_side_by_side_and_surprise(page, serving, oracle, model_folder):
    press(page, "Side by side", "tab")
    expect(page.get_by_role("region", name="Side B")).to_contain_text("stateful")
    expect(page.locator(".both")).to_contain_text(chance(top(oracle).values[0].item()))
    page.get_by_label("Text for side B").fill("Nobody came")
    expect(page.get_by_role("region", name="Side B")).to_contain_text("Nobody")

    press(page, "Surprise", "tab")
    bits = -oracle.logprobs("<s>The patient was", [" given"])[0] / math.log(2)
    expect(page.locator("#result .chips li").last).to_have_text(f"given {bits:.1f}")


def test_attention_by_word_layer_and_head(page, oracle):
    press(page, "Attention", "tab")
    page.get_by_label("Layer").select_option("1")
    settled(page).get_by_label("Head").select_option("3")
    settled(page).get_by_role("button", pressed=True).press("ArrowLeft")
    oracle.model.set_attn_implementation("eager")
    ids = torch.tensor([oracle.tokenizer.encode("The patient was")])
    weight = oracle.model(ids, output_attentions=True).attentions[1][0, 3, -1, 0].item()
    expect(page.locator("#word-0")).to_have_text(f"<s> {chance(weight)}")
    expect(page.locator("#word-3")).to_be_focused()
    expect(page.locator("#word-4")).to_have_text("given –")

    page.get_by_label("Model").last.select_option("1")
    expect(page.locator("#result")).to_contain_text("no attention weights")


def test_words_on_the_map_and_too_many(page):
    press(page, "Embeddings", "tab")
    page.get_by_label("Words, with commas").fill("heart, chest pain, liver")
    expect(page.locator(".map text")).to_have_text(["heart", "chest pain", "liver"])
    page.get_by_label("Words, with commas").fill(",".join(map(str, range(30))))
    expect(page.locator("#problem")).to_contain_text("at most 24 words")
    expect(page.locator(".map")).to_have_count(0)


def test_turns_fill_the_context_window(page):
    press(page, "Chat document", "tab")
    press(page, "Add earlier turns")
    page.keyboard.type("Hi")
    page.get_by_label("What is said").last.fill("Yes?")
    whole = f"<s><|user|>Hi<|end|><|assistant|>Yes?<|end|><|user|>{TEXT}<|end|><|assistant|>"
    expect(page.locator(".document")).to_have_text(whole)
    page.get_by_label("What is said").last.fill("potassium " * 400)
    expect(page.locator("#filled")).to_contain_text("Too long")
    expect(page.locator(".edge")).to_have_count(1)
    page.get_by_role("button", name="Remove").last.click()
    expect(page.locator("#filled")).to_contain_text("which leaves")


@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (340, "dark")])
def test_every_view_is_accessible_fits_and_keeps_text_as_text(serving, browse, width, scheme):
    page = browse(serving.link, color_scheme=scheme, viewport={"width": width, "height": 720})
    page.locator("#text").fill(HOSTILE)
    axe, found = Axe(), []
    for view, title in TITLES.items():
        press(page, title, "tab")
        if view == "embeddings":
            page.locator("#words").fill(f"<img src=x>, <b>liver, {'x' * 90}")
        if view == "chat":
            press(page, "Add earlier turns")
        expect(settled(page).locator("#problem")).to_be_hidden()
        expect(page.locator("#said")).not_to_be_empty()
        assert page.locator("#result :is(img, script, b)").count() == 0
        for violation in axe.run(page).response["violations"]:
            found.append((view, violation["id"], violation["nodes"][0]["html"]))
        if page.evaluate("document.documentElement.scrollWidth") > width:
            found.append((view, "too wide"))
    assert found == []
    expect(page.locator(".document")).to_contain_text(HOSTILE)


def test_a_servers_model_and_then_a_page_that_has_stopped(browse):
    def likely(text):
        return {" on" if text.endswith("pain") else " pain": -0.5}

    with (
        MockServer(" pain", VLLM, likely=likely) as server,
        medschool.inspect(server.url, port=0) as serving,
    ):
        page = press(browse(serving.link), "Next word", "tab")
        press(page, "␣pain")
        expect(page.locator("#candidate-0")).to_have_text("␣on")
        press(page, "Attention", "tab")
        expect(page.locator("#result")).to_contain_text("does not give its attention weights")
    press(page, "Tokens", "tab")
    expect(page.locator("#problem")).to_contain_text("did not answer")


def test_a_word_of_the_text_before_an_edit_cannot_be_chosen(page):
    press(page, TITLES["attention"], "tab")
    page.evaluate(
        """() => {
          const text = document.getElementById("text");
          text.value = "He";
          text.dispatchEvent(new Event("input", { bubbles: true }));
          document.getElementById("word-4").click();
        }"""
    )
    expect(settled(page).locator("#problem")).to_be_hidden()
    expect(page.locator("[data-word][aria-pressed=true]")).to_contain_text("He")


def test_side_b_does_not_spoil_other_views(page):
    press(page, TITLES["compare"], "tab").fill("#other", "a " * 50_001)
    expect(settled(page).locator("#problem")).to_contain_text("100,000 characters")
    expect(press(page, TITLES["tokens"], "tab").locator("#problem")).to_be_hidden()


def test_the_page_opens_on_the_view_that_was_named(model_folder, browse):
    with medschool.inspect(model_folder, view="surprise", port=0, dtype="float32") as serving:
        expect(browse(serving.link).locator("#result")).to_have_attribute("data-view", "surprise")
