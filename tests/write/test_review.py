"""The review page over HTTP, without scripts. All texts are model-written."""

import csv
import json
import re
import shutil
import sqlite3
import stat
from contextlib import closing
from html import unescape
from pathlib import Path

import pytest
import reviews
import typer.main
from drafts import run_write
from mock_server import MockServer, error
from reviews import (
    FAULTY,
    GIST,
    INVENTED,
    LETTER,
    MENDED,
    SOUND,
    WRONG_DOSE,
)
from visitors import SCRIPTED, Visitor

import medschool
from medschool.cli import app
from medschool.clinic.write.draft import Draft, Failure, Translation
from medschool.clinic.write.review.pieces import passages
from medschool.clinic.write.review.reading import read_drafts
from medschool.data.lessons import Reading, read_lessons
from medschool.data.question import Message
from medschool.errors import InputError, MedschoolError, RefusedError
from medschool.reasoning.checking.results import Check, Claim, Span

entailing, serve = reviews.entailing, reviews.serve
STORED = Path(__file__).parents[1] / "stored/v1"
SPANISH = "Hola. Su prueba de estreptococo es negativa y no necesita antibióticos."


class Tab(Visitor):
    """It posts the forms of the page that it last showed."""

    def __init__(self, serving, id=1, name=None):
        super().__init__(serving.port, serving.links[name] if name else serving.link)
        self.path = f"/drafts/{id}"
        self.reload()

    def reload(self):
        """Once the draft no longer waits. A post with nothing to do waits for its check."""
        self.page = self.get(self.path)
        while "data-waiting" in self.page.html:
            self.do("retry")
            self.page = self.get(self.path)
        return self.page.text

    def do(self, action, headers=None, **fields):
        shown = {k: v for k, v in self.page.hidden.items() if k in ("csrf", "number", "seal")}
        return self.post(self.path, {**shown, "do": action, **fields}, headers)

    def done(self, action, **fields):
        assert self.do(action, **fields).status == 303
        return self.reload()

    def copy(self):
        return self.get(re.search(r'id="copy" href="(.*?)"', self.page.html)[1])


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("medschool.clinic.write.review.draft_pages.SECONDS_FOR_A_CHECK", 0)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def saved_draft(text=SOUND["text"], kind="letter", verdict="supported", **more):
    evidence = (Span("Strep test negative.", 0, 20),)
    check = Check((Claim(text, 0, len(text), verdict, evidence),))
    return Draft(kind, SOUND["source"], text, check, **more).to_json()


def test_faults_come_before_the_draft_and_a_copy_keeps_them_until_approval(serve):
    tab = Tab(serve(FAULTY))
    text = tab.page.text
    assert text.index("2 of 5 sentences are marked") < text.index(WRONG_DOSE) < text.index("Hello")
    assert "Left out, wholly or in part 2 Increase metformin to 1 g BID. Refer to podiatry." in text
    copied = tab.copy().html
    assert copied.startswith("[[DRAFT")
    assert f"[[CONTRADICTED: {WRONG_DOSE}]] [[UNSUPPORTED: {INVENTED}]]" in copied
    assert "All 4 sentences are supported" in tab.done("edit", text=MENDED.replace("\n", "\r\n"))
    assert tab.copy().html.startswith("[[DRAFT")
    tab.done("approve")
    assert tab.copy().html == MENDED


def test_approving_despite_marks_is_deliberate_and_recorded(serve):
    serving = serve(FAULTY, reviewer=["Clinic A", "Clinic B"])
    tab = Tab(serving, name="Clinic B")
    assert tab.do("approve").status == 400
    assert "Not approved" in tab.reload()
    shown = tab.done("approve", despite="on", remark="=Agreed by phone")
    assert "Approved despite 2 marks by Clinic B" in shown
    exported = medschool.write.export(serving.folder)
    with (exported.folder / "history.csv").open(encoding="utf-8-sig") as file:
        row = list(csv.DictReader(file))[-1]
    recorded = [row[name] for name in ("action", "by", "marks", "reason", "text")]
    assert recorded == ["approved", "Clinic B", "2", "'=Agreed by phone", LETTER]
    assert exported.approved == 1 and "despite a mark" in exported.notes[0]
    assert medschool.write.export(serving.folder, unmarked=True).approved == 0


@pytest.mark.parametrize("action", ["edit", "reopen", "set aside"])
def test_an_approval_that_is_taken_back_leaves_the_export_and_stale_tabs(serve, action):
    serving = serve(SOUND)
    tab = Tab(serving)
    tab.done("approve")
    stale = Tab(serving)
    file = medschool.write.export(serving.folder).folder / "approved.jsonl"
    assert "Approved by" in tab.done("edit", text=f"{SOUND['text']}\r\n")  # no change
    assert "Approved by" not in tab.done(action, text="The test is negative.").split("History")[0]
    assert stale.copy().status == 409
    assert file.exists()
    assert medschool.write.export(serving.folder).approved == 0
    assert not file.exists()


@pytest.mark.parametrize("action", ["approve", "edit", "remove", "set aside"])
def test_a_stale_tab_changes_nothing(serve, action):
    serving = serve(FAULTY)
    stale, other = Tab(serving), Tab(serving)
    other.done("edit", text=MENDED)
    before = other.copy().html
    refused = stale.do(action, text="My own <b>words</b>.", claim=2, despite="on")
    assert refused.status == 409 and "Take metformin 1 g" in refused.text
    assert other.copy().html == before
    if action == "edit":
        box = re.search(r"<textarea.*?>\n(.*?)</textarea>", refused.html, re.DOTALL)[1]
        assert unescape(box) == "My own <b>words</b>."
        stale.page = refused
        assert "My own <b>words</b>." in stale.done("edit", text=unescape(box))


def test_a_repeated_request_counts_once(serve):
    serving = serve(FAULTY)
    tab = Tab(serving)
    for action in ("edit", "approve"):
        assert [tab.do(action, text=MENDED).status for _ in range(2)] == [303, 303]
        tab.reload()
    assert medschool.write.export(serving.folder).files["history.csv"] == 3


def test_a_slow_check_blocks_nothing_and_never_lands_on_a_newer_text(serve, entailing, impatient):
    serving = serve(SOUND, FAULTY)
    tab, other = Tab(serving), Tab(serving, 2)
    entailing.free.clear()
    tab.do("edit", text="Your strep test was negative.")
    assert entailing.held.wait(30)
    tab.page = tab.get(tab.path)
    assert "Checking" in tab.page.text and "Checking" in tab.get("/").text
    assert tab.do("approve", despite="on").status == 400
    assert "[[UNCHECKED: Your strep test was negative.]]" in tab.copy().html
    assert "Approved despite" in other.done("approve", despite="on")
    assert tab.do("edit", text=INVENTED).status == 303
    tab.page = tab.get(tab.path)
    unseen = dict(tab.page.hidden)
    entailing.free.set()
    assert "1 of 1 sentence is marked" in tab.reload()
    # The page that was drawn before the check showed no mark.
    assert tab.post(tab.path, unseen | {"do": "approve", "despite": "on"}).status == 409


def test_an_edit_outlives_a_failed_check_and_a_restart(serve, entailing, caplog):
    serving = serve(FAULTY)
    tab = Tab(serving)
    entailing.error = ValueError("metformin")
    shown = tab.done("edit", text=MENDED)
    assert "could not be checked" in shown and "Take metformin 1 g" in shown
    assert "ValueError" in caplog.text and "metformin" not in caplog.text
    entailing.error = MedschoolError("No memory is left.")
    assert "No memory is left." in tab.done("retry")
    serving.stop()
    entailing.error = None
    again = serve(FAULTY)
    assert (again.added, again.known) == (0, 1)
    tab.port = again.port
    assert "All 4 sentences are supported" in tab.reload()


@pytest.mark.parametrize(
    "text, claim, left",
    [
        ("Rest now. Drink water. Call us.", 1, "Rest now. Call us."),
        ("Plan:\n- Rest now.\n- Drink water.\n- Call us.", 1, "Plan:\n- Rest now.\n- Call us."),
        ("Rest now.\n\nDrink water.\n\nCall us.", 1, "Rest now.\n\nCall us."),
        ("- Rest now.\n- Drink water.\n\nCall us.", 1, "- Rest now.\n\nCall us."),
        ("Rest now.\n\nDrink water.\nCall us.", 1, "Rest now.\n\nCall us."),
        ("😀 Rest now. Drink water.\nCall us.", 1, "😀 Rest now.\nCall us."),
        ("Rest now. Rest now. Drink water.", 0, "Rest now. Drink water."),
    ],
)
def test_removing_a_sentence_leaves_no_hole(serve, text, claim, left):
    tab = Tab(serve({"source": "Rest. Drink water. Call us.", "text": text}))
    tab.done("remove", claim=claim)
    tab.done("approve", despite="on")
    assert tab.copy().html == left


def test_an_unfit_edit_is_refused_and_what_a_browser_would_hide_is_dropped(serve):
    tab = Tab(serve(SOUND))
    for text in ("", "?!", "x " * 50_001):
        assert tab.do("edit", SCRIPTED, text=text).status == 400
    assert tab.do("remove", claim=0).status == 400
    tab.done("edit", text="Take \u202e51\u202c mg.\0")
    tab.done("approve", despite="on")
    assert tab.copy().html == "Take 51 mg."
    assert [tab.get(p).status for p in ("/drafts/9", "/drafts/x", "/?page=-1")] == [404] * 3


def test_passages_carry_every_span_that_covers_them():
    source = "0123456789"
    spans = [(Span("", 1, 5),), (Span("", 3, 7), Span("", 7, 8)), (Span("", 9, 9),)]
    check = Check(tuple(Claim("", 0, 0, "supported", s) for s in spans), (Span("", 4, 10),))
    found = [set(passage.keys) for passage in passages(source, check) for _ in passage.text]
    covered = {"c0": range(1, 5), "c1": range(3, 8), "o0": range(4, 10)}
    assert found == [{key for key in covered if n in covered[key]} for n in range(10)]


def test_a_saved_letter_keeps_its_check_and_its_prompt(serve, tmp_path, entailing):
    with MockServer(lambda _: LETTER) as server:
        medschool.write.letter(server.url, GIST, out=tmp_path / "letters.jsonl", progress=False)
    (letter,) = lines(tmp_path / "letters.jsonl")
    entailing.error = MedschoolError("It must not be asked.")
    serving = serve(letter, Failure("letter", "The model refused.").to_json())
    tab = Tab(serving)
    assert serving.added == 1 and "2 of 5 sentences are marked" in tab.page.text
    entailing.error = None
    tab.done("edit", text=f"{MENDED},\nDr Quill")
    assert "[[UNSUPPORTED: Dr Quill]]" in tab.copy().html
    tab.done("edit", text=MENDED)
    tab.done("approve")
    folder = medschool.write.export(serving.folder).folder
    prompt = next(request.turns for request in server.requests if GIST in request.text)
    good, bad = ([{"role": "assistant", "content": text}] for text in (MENDED, LETTER))
    assert lines(folder / "approved.jsonl") == [{"id": "1", "prompt": prompt, "completion": good}]
    pair = {"id": "1", "prompt": prompt, "chosen": good, "rejected": bad}
    assert lines(folder / "pairs.jsonl") == [pair]


def test_letters_that_share_their_examples_are_separate_lessons(serve):
    examples = (
        Message("user", "CXR clear. Cont cetirizine."),
        Message("assistant", "All is well."),
    )
    prompts = [(*examples, Message("user", gist)) for gist in (GIST, SOUND["source"])]
    serving = serve(*(saved_draft(id=str(n), messages=p) for n, p in enumerate(prompts)))
    for id in (1, 2):
        Tab(serving, id).done("approve")
    file = medschool.write.export(serving.folder).folder / "approved.jsonl"
    lessons = read_lessons(file, Reading()).lessons
    learnt = [[question.references for question in lesson.questions] for lesson in lessons]
    assert learnt == [[(SOUND["text"],)]] * 2
    assert lessons[0].fingerprints[0] != lessons[1].fingerprints[0]  # or none could be held out


def test_a_translation_is_a_mark_and_goes_with_the_text_that_it_is_of(serve):
    tab = Tab(serve(saved_draft(translation=Translation("Spanish", SPANISH))))
    assert tab.do("approve").status == 400
    assert f"[[UNCHECKED translation into Spanish:\n{SPANISH}]]" in tab.copy().html
    shown = tab.done("edit", text="Your strep test was negative.")
    assert SPANISH not in shown and "no translation into Spanish" in shown
    tab.done("edit", text=SOUND["text"])
    tab.done("approve", despite="on")
    assert tab.copy().html.endswith(f"into Spanish:\n\n{SPANISH}")


def test_an_edited_note_is_checked_as_a_note(serve):
    serving = serve(saved_draft(kind="note"), saved_draft("Rest.", "note", "unchecked"))
    text = "Objective:\n- Strep test negative.\n\nPlan:"
    shown = Tab(serving).done("edit", text=text)
    assert "The one sentence is supported" in shown and "Left out" not in shown
    assert "does not have" in Tab(serving).done("edit", text=f"{text}\n\nStart warfarin 10 mg:")
    assert "not in English" in Tab(serving, 2).done("edit", text=text)


def test_a_gist_outlives_a_failed_draft_and_is_drafted_after_a_restart(serve):
    replies = [error(400)]

    def reply(request):
        return SPANISH if "Spanish" in request.text else replies[-1]

    with MockServer(reply) as server:
        serving = serve(model=server.url)
        visitor = Visitor(serving.port, serving.link)
        form = visitor.get("/").hidden | {"gist": GIST, "grade": "4", "language": "es"}
        refused = visitor.post("/letters", form)
        assert refused.status == 400 and GIST in refused.text
        sent = [visitor.post("/letters", form | {"language": "spanish"}) for _ in range(2)]
        assert [page.headers["location"] for page in sent] == ["/drafts/1"] * 2
        assert "could not be drafted" in Tab(serving).page.text
        serving.stop()
        with serve() as without:
            assert "Start it with --model" in Tab(without).page.text
        replies.append(MENDED)
        tab = Tab(serve(model=server.url))
        assert "All 4 sentences are supported" in tab.page.text and SPANISH in tab.page.text
        assert SPANISH in tab.done("edit", text=SOUND["text"])
        assert SOUND["text"] in server.requests[-1].text


@pytest.mark.parametrize(
    "row, message",
    [
        ({"source": "secret", "letter": "secret"}, '"source" or "text" is missing'),
        ({"source": " ", "text": "secret"}, "source is empty"),
        ({"source": ["secret"], "text": "secret"}, "must be text"),
        ({"source": "secret", "text": "secret \ud83d"}, "half of a Unicode character"),
        (saved_draft() | {"text": "secret"}, "changed after it was checked"),
        (saved_draft() | {"unmarked": f"{SOUND['text']} secret."}, "changed after it was checked"),
        (saved_draft() | {"source": "Strep secret positive."}, "changed after it was checked"),
        (saved_draft(verdict="secret"), "damaged"),
        (saved_draft() | {"claims": "secret"}, "damaged"),
    ],
    ids=range(9),
)
def test_a_bad_row_is_named_and_nothing_is_stored(serve, tmp_path, row, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}") as raised:
        serve(SOUND, row)
    assert "secret" not in str(raised.value)
    assert not (tmp_path / "review").exists()


def test_a_spreadsheet_adds_what_json_did(serve, tmp_path):
    serve(FAULTY).stop()
    with (tmp_path / "rows.csv").open("w", encoding="utf-16", newline="") as file:
        csv.writer(file).writerows([["Text ", "Source"], [LETTER.replace("\n", "\r\n"), GIST]])
    with medschool.write.serve(tmp_path / "rows.csv", folder=tmp_path / "review", port=0) as again:
        assert (again.added, again.known) == (0, 1)


def test_the_manual_has_every_option_and_its_example_runs(
    write_rows, entailing, tmp_path, monkeypatch, capsys
):
    manual = (Path(__file__).parents[2] / "docs/write-review.md").read_text()
    commands = typer.main.get_command(app).commands["write"].commands
    options = {o for name in ("serve", "export") for p in commands[name].params for o in p.opts}
    assert {o for o in options if o.startswith("--")} <= set(re.findall(r"`(--[a-z-]+)", manual))
    write_rows([SOUND], "letters.jsonl")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    assert "{'history.csv': 1}" in capsys.readouterr().out


def test_a_review_of_format_1_opens(serve, tmp_path):
    shutil.copytree(STORED / "review", tmp_path / "review")
    tab = Tab(serve())
    assert "Approved by Clinic A" in tab.page.text and tab.copy().html == MENDED
    assert medschool.write.export(tmp_path / "review").pairs == 1


def test_drafts_saved_in_format_1_open_whole():
    *rows, _ = lines(STORED / "drafts.jsonl")
    assert [json.loads(json.dumps(Draft.from_json(row).to_json())) for row in rows] == rows
    arrivals, notes = read_drafts(STORED / "drafts.jsonl")
    assert [(a.origin.kind, a.origin.language, a.first.marks) for a in arrivals] == [
        ("letter", "English", 2),
        ("letter", "Spanish", 1),
        ("note", "English", 1),
    ]
    assert "left out 1 row" in notes[0]


def test_a_review_of_format_1_keeps_every_step_and_knows_its_drafts(entailing, tmp_path):
    folder = shutil.copytree(STORED / "review-of-drafts", tmp_path / "review")
    drafts = STORED / "drafts.jsonl"
    with medschool.write.serve(drafts, folder=folder, port=0, progress=False) as serving:
        assert (serving.added, serving.known) == (0, 3)
        assert list(serving.links) == ["Clinic A", "Clinic B"]
        assert Tab(serving, 2).copy().html.endswith(f"into Spanish:\n\n{SPANISH}")
        assert f"[[UNSUPPORTED: {INVENTED}]]" in Tab(serving, 3).copy().html
    exported = medschool.write.export(folder).folder
    with (exported / "history.csv").open(encoding="utf-8-sig") as file:
        steps = [(r["draft"], r["action"], r["by"], r["reason"]) for r in csv.DictReader(file)]
    assert steps == [
        ("1", "drafted", "", ""),
        ("1", "edited", "Clinic A", ""),
        ("1", "approved", "Clinic A", ""),
        ("2", "drafted", "", ""),
        ("2", "approved", "Clinic B", "Read by an interpreter"),
        ("3", "drafted", "", ""),
        ("3", "set aside", "Clinic A", ""),
        ("3", "reopened", "Clinic A", ""),
        ("4", "asked", "Clinic A", ""),
        ("4", "drafted", "", ""),
    ]
    (pair,) = lines(exported / "pairs.jsonl")
    assert pair["prompt"] == lines(drafts)[0]["messages"]
    assert [pair[side][0]["content"] for side in ("rejected", "chosen")] == [LETTER, MENDED]


def test_two_columns_of_text_are_refused(serve):
    with pytest.raises(InputError, match='two columns are named "text"'):
        serve({**SOUND, "Text": INVENTED})


def test_the_queue_has_pages_and_shelves(serve):
    tab = Tab(serve(*(saved_draft(id=f"row-{n}") for n in range(52))), 52)
    assert 'href="/drafts/1">Skip' in tab.page.html
    tab.done("set aside")
    listed = {
        query: re.findall(r"row-(\d+)", tab.get(f"/?{query}").text)
        for query in ("", "page=1", "show=aside", "show=approved")
    }
    assert list(listed.values()) == [list(map(str, range(50))), ["50"], ["51"], []]


def test_the_folder_is_private_and_has_one_server_and_a_version(serve):
    serving = serve(SOUND, reviewer="Clinic A")
    Tab(serving).done("approve")
    medschool.write.export(serving.folder)
    for path in (serving.folder, *serving.folder.rglob("*")):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path
    assert Visitor(serving.port).get("/drafts/1").status == 403
    assert "sign-in" not in repr(serving)
    with pytest.raises(RefusedError, match="already being served"):
        serve()
    serving.stop()
    with serve(new_link="clinic a") as again:
        assert list(again.links) == ["Clinic A"]
        assert Visitor(again.port).get(serving.link).status == 403
    with closing(sqlite3.connect(serving.folder / "review.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(RefusedError, match="newer medschool"):
        serve()


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["serve"], "nothing to review"),
        (["serve", "org/model"], "--model"),
        (["export"], "holds no review"),
    ],
)
def test_commands_refuse_with_advice(monkeypatch, capsys, tmp_path, arguments, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    status, out, _ = run_write(monkeypatch, capsys, *arguments, "--json")
    assert status == 2 and message in json.loads(out)["message"]
    assert not list(tmp_path.iterdir())
