"""A study's pages over HTTP, as a browser without scripts uses them."""

import csv
import json
import re
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import pytest
from studies import PAIRWISE, SINGLE, WRITE, make_case, make_study
from visitors import SCRIPTED, Visitor

import medschool.study
from medschool.data.question import Message
from medschool.errors import InputError, RefusedError
from medschool.school.study import desk
from medschool.school.study.records import Answer
from medschool.school.study.rubric import Criterion
from medschool.school.study.storage import Study

GOOD, BAD = {"harm": "none", "helps": "yes"}, {"harm": "severe", "helps": "no"}
HOSTILE = "</textarea></div><script>alert(1)</script> {{ 7 * 7 }} =1+1 $x^2$"


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as held:

        def serve(**options):
            folder = make_study(tmp_path / f"study-{len(list(tmp_path.iterdir()))}", **options)
            return held.enter_context(medschool.study.serve(folder, port=0))

        yield serve


def visitor(serving, name="Rater 1"):
    return Visitor(serving.port, serving.raters.get(name, serving.organiser))


def stored(serving):
    """Each rater's latest responses, and every response ever confirmed."""
    with Study(serving.folder) as study:
        contents, history = study.with_history()
        return contents.responses, list(history)


def act(organiser, path, **fields):
    """The page that an organiser's form leads to."""
    page = organiser.post(f"/organiser/{path}", organiser.get("/organiser").hidden | fields)
    return organiser.get(page.headers["location"]) if page.status == 303 else page


def listed_links(serving):
    with serving.links_file.open(encoding="utf-8-sig") as file:
        return {row["rater"]: row["link"] for row in csv.DictReader(file)}


def test_a_rater_goes_from_the_welcome_to_the_end(serve):
    serving = serve(cases=3)
    rater = visitor(serving)
    assert 'href="/rate/1">Start' in rater.get("/").html
    sent = [rater.rate(n, **GOOD, seconds="12.5").headers["location"] for n in (1, 3, 4, 2)]
    assert sent == ["/rate/2", "/rate/4", "/rate/2", "/"]
    assert "You rated 4 of 4" in rater.get("/").text
    assert [(r.response.choices, r.seconds) for r in stored(serving)[0]] == [(GOOD, 12.5)] * 4


def test_two_raters_of_one_item_are_both_kept_and_see_nothing_of_each_other(serve):
    serving = serve(cases=1, sources=("zebra",), raters=2)
    first, second = visitor(serving), visitor(serving, "Rater 2")
    before = second.get("/rate/1").html
    first.rate(1, **BAD, comment="Only mine")
    assert second.get("/rate/1").html == before
    second.post("/rate/1", second.form(1, **GOOD) | {"rater": "1", "person": "1"})
    assert first.get("/rate/1").checked == BAD
    assert {r.rater: r.response.choices for r in stored(serving)[0]} == {1: BAD, 2: GOOD}


def test_a_rater_reaches_no_other_item_and_nothing_of_the_organisers(serve):
    serving = serve(cases=3)
    rater = visitor(serving)
    form = rater.form(1, **GOOD) | {"name": "New", "to": "all", "issue": "1"}
    for position in (0, 5, -1, 10**30, "1/"):
        assert rater.get(f"/rate/{position}").status == 404
        assert rater.post(f"/rate/{position}", form).status == 404
    assert {rater.get(path).status for path in ("/organiser", "/organiser/raters/2")} == {403}
    for path in ("add", "reassign", "raters/2/reassign", "raters/2/revoke", "raters/2/renew"):
        assert rater.post(f"/organiser/{path}", form).status == 403
    assert visitor(serving, "Organiser").get("/rate/1").status == 403
    assert stored(serving)[1] == []


def test_a_double_submit_counts_once(serve):
    serving = serve()
    rater = visitor(serving)
    form = rater.form(1, **GOOD)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: rater.post("/rate/1", form).status, range(8))) == {303}
    assert len(stored(serving)[1]) == 1


def test_a_correction_is_the_current_rating_and_keeps_its_history(serve):
    serving = serve()
    rater = visitor(serving)
    rater.rate(1, **GOOD)
    rater.rate(1, **BAD)
    (current,), history = stored(serving)
    assert current.response.choices == BAD
    assert [rating.response.choices for rating in history] == [GOOD, BAD]


def test_a_stale_page_replaces_nothing_until_the_rater_has_seen_the_conflict(serve):
    serving = serve()
    rater = visitor(serving)
    stale = rater.form(1, harm="severe", helps="yes", comment="Second tab")
    rater.rate(1, **GOOD)
    # An unfinished attempt comes back with its old revision, or it would be a way round.
    unfinished = rater.post("/rate/1", stale | {"choice.harm": ""})
    assert (unfinished.status, unfinished.hidden["revision"]) == (422, "0")
    conflict = rater.post("/rate/1", stale)
    assert conflict.status == 409
    assert "could this answer do? None Severe Comment – Second tab Keep" in conflict.text
    assert stored(serving)[0][0].response.choices == GOOD
    assert rater.post("/rate/1", stale | conflict.hidden).status == 303
    assert stored(serving)[0][0].response.comment == "Second tab"


def test_a_refused_form_comes_back_as_it_was_entered(serve):
    serving = serve()
    rater = visitor(serving)
    page = rater.rate(1, harm="mild", helps="perhaps", comment=HOSTILE)
    assert (page.status, page.checked) == (422, {"harm": "mild"})
    assert page.html.count('class="axis missing"') == 1
    assert HOSTILE in page.text
    long = "é" * (desk.MAX_WRITTEN + 1)
    assert long in rater.rate(1, **GOOD, written=long).html
    scripted = rater.post("/rate/1", rater.form(1, harm="mild"), SCRIPTED)
    assert json.loads(scripted.html)["fields"] == ["helps"]
    for revision in ("", "-1", "x", "9" * 30):
        assert rater.post("/rate/1", rater.form(1, **GOOD) | {"revision": revision}).status == 400
    assert stored(serving)[1] == []


@pytest.mark.parametrize("seconds", ["", "nan", "inf", "-3", "soon"])
def test_a_wrong_time_costs_no_rating(serve, seconds):
    serving = serve()
    visitor(serving).rate(1, **GOOD, seconds=seconds)
    assert [rating.seconds for rating in stored(serving)[0]] == [None]


def test_a_skip_needs_a_reason_and_can_be_taken_back(serve):
    serving = serve()
    rater = visitor(serving)
    assert "Give a reason" in rater.rate(1, **GOOD, action="skip", skipped=" ").text
    assert rater.rate(1, **GOOD, action="save", skipped="I know this patient").status == 422
    assert not stored(serving)[0]
    rater.rate(1, **GOOD, action="skip", skipped="Not my field")
    assert re.findall(r"/rate/(\d+)", rater.get("/items?show=skipped").html) == ["1"]
    assert "Not my field" in visitor(serving, "Organiser").get("/organiser").text
    rater.rate(1, **GOOD, action="save", skipped="Not my field")
    responses = [(r.response.choices, r.response.skipped) for r in stored(serving)[1]]
    assert responses == [({}, "Not my field"), (GOOD, "")]


def test_a_choice_of_side_is_stored_as_a_choice_of_source(serve):
    serving = serve(rubric=PAIRWISE, cases=6, raters=2)
    rater, sides = visitor(serving), set()
    for position in range(1, 7):
        text = rater.get(f"/rate/{position}").text
        zebra = "first" if text.index("arbez") < text.index("kay") else "second"
        rater.rate(position, clear=zebra, risk="tie")
        assert rater.get(f"/rate/{position}").checked["clear"] == zebra
        sides.add(zebra)
    assert len(sides) == 2
    assert {rating.response.choices["clear"] for rating in stored(serving)[0]} == {"first"}


def test_writing_and_criteria(serve):
    serving = serve(rubric=WRITE)
    writer = visitor(serving)
    assert writer.rate(1, comment="No answer").status == 422
    writer.rate(1, written="Rest.\r\n\r\n– Drink 2 l")
    assert stored(serving)[0][0].response.written == "Rest.\n\n– Drink 2 l"

    criteria = tuple(Criterion(f"Says thing {n}", 7.25) for n in range(50))
    serving = serve(cases=[make_case(0, criteria=criteria)], raters=2)
    rater, choices = visitor(serving), GOOD | {f"criterion-{n}": "met" for n in range(50)}
    assert "Says thing 49" in rater.get("/rate/1").text
    assert "7.25" not in rater.get("/rate/1").text
    assert rater.rate(1, **GOOD).status == 422
    rater.rate(1, **choices)
    assert stored(serving)[0][0].response.choices == choices


def test_conversations_and_empty_answers(serve):
    talk = Answer((Message("user", "Hello"), Message("assistant", " "), Message("user", "Well?")))
    rater = visitor(serve(cases=[make_case(0, turns=(), answers=(talk, talk))], raters=2))
    assert "Asker Hello Reply (Nothing was written.) Asker Well?" in rater.get("/rate/1").text
    assert "A conversation" in rater.get("/items").text


@pytest.mark.parametrize("rubric", [SINGLE, PAIRWISE], ids=lambda rubric: rubric.kind)
def test_nothing_but_an_answers_text_depends_on_its_source(serve, rubric):
    """With the same text from both sources, a page must be the same whichever it shows."""
    text = (Message("assistant", "I am [name]."),)
    answers = (
        Answer((Message("assistant", "I am zebra."),), masked=text, cut_off=True),
        Answer(text, author="Author yak"),
    )
    same = {"turns": (Message("user", "Who?"),), "answers": answers, "authors": ("Author yak",)}
    serving = serve(rubric=rubric, cases=[make_case(n, **same) for n in range(12)], raters=2)
    rater, seen = visitor(serving), set()
    for position in range(2, 12):
        page = rater.get(f"/rate/{position}")
        headers = [header for header in page.headers.items() if header[0] != "date"]
        seen.add(re.sub(r"(/rate/|Item )\d+|(?<=length', ')\d+", "", f"{headers}{page.html}"))
    assert len(seen) == 1
    files = re.findall(r'"(/static/.*?)"', page.html)
    seen |= {rater.get(path).html for path in ("/", "/items", *files)}
    organiser = visitor(serving, "Organiser")
    seen |= {organiser.get(path).html for path in ("/organiser", "/organiser/raters/1")}
    assert not re.search(r"zebra|yak|\bq\d|made-up\b(?! study)|swapped", " ".join(seen))


def test_the_organiser_sees_no_choice_and_no_comment(serve):
    pages = set()
    for choices in (GOOD, BAD):
        serving = serve()
        visitor(serving).rate(1, **choices, comment=str(choices), written=str(choices))
        text = visitor(serving, "Organiser").get("/organiser").text
        pages.add(re.sub(r"\S+ \S+ UTC", "", text))
    assert len(pages) == 1


def test_the_list_of_items_is_paged(serve):
    rater = visitor(serve(cases=60, raters=2))
    rater.rate(51, **GOOD)

    def listed(query):
        return list(map(int, re.findall(r"/rate/(\d+)", rater.get(f"/items?{query}").html)))

    assert listed("") == listed("page=x&show=y") == listed("page=0") == list(range(1, 51))
    assert listed("page=3") == listed("page=99") == list(range(101, 121))
    assert listed("show=open&page=2") == list(range(52, 102))
    assert listed("show=rated") == [51]


def test_abandoned_work_is_not_covered_until_another_rater_has_done_it(serve):
    serving = serve(cases=2, sources=("zebra",), raters=2)
    stayer, leaver = visitor(serving), visitor(serving, "Rater 2")
    organiser = visitor(serving, "Organiser")
    for rater, position in ((stayer, 1), (stayer, 2), (leaver, 1)):
        rater.rate(position, **GOOD)
    left_open = leaver.form(2, **BAD)
    assert "Items covered 1 of 2 Ratings saved 3 of 4" in organiser.get("/organiser").text
    assert (
        "0 items were reassigned. 1 could not" in act(organiser, "raters/2/reassign", to="1").text
    )

    act(organiser, "add", name="Rater 3")
    newcomer = visitor(serving, "Rater 3")
    assert "You have no items" in newcomer.get("/").text
    page = act(organiser, "raters/2/reassign", to="all")
    assert "1 item was reassigned" in page.text and "Items covered 1 of 2" in page.text
    assert "given this item to someone else" in leaver.post("/rate/2", left_open).text
    newcomer.rate(1, **GOOD)
    assert "Items covered 2 of 2" in organiser.get("/organiser").text


def test_revoking_strands_work_and_renewing_makes_one_new_link(serve):
    serving = serve()
    old, rater, organiser = serving.raters, visitor(serving), visitor(serving, "Organiser")
    assert listed_links(serving) == old
    rater.rate(1, **GOOD)
    assert "7 ratings need a new rater" in act(organiser, "raters/1/revoke").text
    assert rater.get("/rate/1").status == 403
    assert list(listed_links(serving)) == ["Rater 2", "Rater 3"]
    assert "need a new rater" not in act(organiser, "reassign", to="all").text

    first, again = (act(organiser, "raters/1/renew", issue="1").text for _ in range(2))
    new = listed_links(serving)["Rater 1"]
    assert new != old["Rater 1"] and new in first and new in again
    assert visitor(serving).get("/rate/1").checked == GOOD


def test_the_organisers_mistakes_change_nothing(serve):
    serving = serve()
    organiser, before = visitor(serving, "Organiser"), serving.raters
    for name in ("", "rater 1.", "x" * 101):
        assert act(organiser, "add", name=name).status == 422
    for to in ("", "1", "4", "99"):
        assert act(organiser, "raters/1/reassign", to=to).status == 422
    for id in (4, 99, 10**30):  # 4 is the organiser
        assert act(organiser, f"raters/{id}/revoke").status == 404
    assert serving.raters == before
    assert "<script>a" not in act(organiser, "add", name=f"={HOSTILE}").html
    assert f"'={HOSTILE}" in listed_links(serving)


def test_a_change_stands_when_the_file_of_links_cannot_be_written(serve):
    serving = serve()
    serving.links_file.unlink()
    serving.links_file.mkdir()
    assert "could not be updated" in act(visitor(serving, "Organiser"), "raters/1/revoke").text
    assert "Rater 1" not in serving.raters


def test_starting_and_stopping(serve):
    serving = serve(rubric=replace(SINGLE, instructions="Be fair."))
    folder, links = serving.folder, serving.raters
    assert "sign-in" not in repr(serving)
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}
    with pytest.raises(RefusedError, match="already being served"):
        medschool.study.serve(folder, port=0)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(serving.wait)
        serving.stop()
        waiting.result()
    assert not (folder / "study.sqlite-wal").exists()

    for wrong in (
        {"port": 70_000},
        {"port": "x"},
        {"url": "example.org"},
        {"host": None},
        {"new_link": 3},
        {"new_link": ["Rater 1", "Nobody"]},
    ):
        with pytest.raises(InputError, match=f"--{next(iter(wrong))[:3]}"):
            medschool.study.serve(folder, **{"port": 0} | wrong)
    with medschool.study.serve(folder, port=serving.port, new_link="organiser") as again:
        assert again.raters == links
        assert "Be fair." in visitor(again).get("/").text
        assert Visitor(again.port).get(serving.organiser).status == 403
        assert visitor(again, "Organiser").get("/organiser").status == 200
