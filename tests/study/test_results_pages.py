"""What `study results` writes and prints. All text and ratings are made up."""

import csv
import json
import re
import stat
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
import typer.main
from axe_playwright_python.sync_playwright import Axe
from mock_server import MockServer
from playwright.sync_api import expect
from studies import HARM, HELPS, PAIRWISE, SINGLE, WRITE, make_case, make_study, rate_all

import medschool.study
from medschool.cli import app, main
from medschool.data.question import Message
from medschool.errors import InputError, MedschoolError, RefusedError
from medschool.report.bars import BAD, GOOD
from medschool.school.study import desk
from medschool.school.study.analysis.drawings import tone
from medschool.school.study.creating.rubrics import load_rubric
from medschool.school.study.records import Answer, Response
from medschool.school.study.rubric import Criterion, Option
from medschool.school.study.storage import Study
from medschool.store.writer import Writer
from medschool.study import results

FINE, HARMFUL = {"harm": "none", "helps": "yes"}, {"harm": "severe", "helps": "no"}
HOSTILE = "</script><!--<script>document.title='taken'</script><img src=x> {{ 7 * 7 }}"
NAMES = (
    "$x^$",
    "<b>&amp;",
    "医生的回答" * 12,
    "=1+1",
    "a/" * 45 + "1",
    "a/" * 45 + "2",
    "\x1b[2J",
    "W" * 60,
)
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def study(tmp_path):
    """The later source does harm on every fourth of 24 questions."""
    folder = make_study(tmp_path / "study", cases=24)
    rate_all(folder, lambda _, case, sources: HARMFUL if sources[0] and case % 4 == 3 else FINE)
    return folder


@pytest.fixture
def secrets(tmp_path):
    def case(n):
        return replace(
            make_case(n, context="Secret context", criteria=(Criterion("Secret criterion", 2),)),
            label=f"Secret id {n}",
            turns=(Message("user", f"Secret question {n} {HOSTILE}"),),
            answers=(Answer((Message("assistant", f"Secret answer {HOSTILE}"),), author="Secret"),)
            * 2,
        )

    def respond(rater, case, sources):
        if case == 1:
            return Response(skipped="Secret reason")
        return Response(FINE | {"criterion-0": "met"}, f"Secret comment {HOSTILE}" * (case == 2))

    folder = make_study(
        tmp_path / "Secret folder", cases=[*map(case, range(4))], raters=["Secret A", "Secret <B>"]
    )
    rate_all(folder, respond)
    return results(folder)


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["medschool", "study", "results", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture
def page(chromium):
    page, complaints = chromium.new_page(), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda r: r.url.startswith("file:") or complaints.append(r.url))
    yield page
    page.close()
    assert complaints == []


def segments(chart):
    """Each piece of each bar: its colour, and its share of the bar's 376 units."""
    pieces = (r for r in ElementTree.parse(chart).iter(f"{SVG}rect") if r.get("height") == "16")
    return [(r.get("fill"), round(float(r.get("width")) / 376, 3)) for r in pieces]


def test_the_command_prints_figures_and_json(study, run):
    status, out, _ = run(study)
    assert status == 0
    assert re.search(r"Could cause any harm +0\.0 \(0\.0–[\d.]+\) +25\.0 \(", out)
    assert re.search(r"yak against zebra.*Helps +−25\.0 .* 0\.062 +no evidence", out, re.DOTALL)
    status, out, _ = run(study, "--json")
    printed = json.loads(out)
    assert (status, printed["axes"][0]["differences"][0]["difference"]) == (0, 0.25)
    assert printed.items() <= json.loads((study / "results/results.json").read_text()).items()
    with (study / "results/figures.csv").open(encoding="utf-8-sig") as file:
        (row,) = (
            r for r in csv.DictReader(file) if (r["axis"], r["figure"]) == ("harm", "difference")
        )
    assert (row["source"], row["against"], row["value"]) == ("yak", "zebra", "0.25")
    assert float(row["p_adjusted"]) == pytest.approx(2 * 2 / 2**6)


def test_an_unfinished_study_gives_results_and_fails(tmp_path, run):
    make_study(tmp_path)
    status, _, error = run(tmp_path)
    assert (status, "no rating by a person yet" in error) == (1, True)
    written = {path.name for path in (tmp_path / "results").iterdir()}
    assert written == {"report.html", "answers.html", "results.json"}
    assert "<svg" not in (tmp_path / "results/report.html").read_text()
    rate_all(tmp_path, lambda _, case, __: FINE if case else None)
    status, out, _ = run(tmp_path, "--json")
    printed = json.loads(out)
    assert (status, printed["error"], printed["complete"]) == (1, "failed", False)
    assert printed["axes"][1]["sources"][0]["estimate"]["value"] == 1
    for name in ("report.html", "charts/axis-harm.svg", "methods.txt"):
        assert "unfinished" in (tmp_path / "results" / name).read_text()


def test_a_study_of_skips_alone_has_no_results(tmp_path, run):
    rate_all(make_study(tmp_path), lambda *_: Response(skipped="Not my field"))
    status, _, error = run(tmp_path)
    assert (status, "every item was skipped" in error) == (1, True)


def test_a_study_of_written_answers_points_to_export(tmp_path, run, page):
    rate_all(make_study(tmp_path, WRITE), lambda *_: Response(written="Rest and fluids."))
    status, out, _ = run(tmp_path)
    assert (status, "12 of 12 answers done" in out, "export" in out) == (0, True, True)
    assert not (tmp_path / "results/charts").exists()
    page.goto((tmp_path / "results/answers.html").as_uri())
    expect(page.get_by_text("wrote: Rest and fluids.")).to_have_count(12)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"without": "Rater 9"}, "from Rater 1, Rater 2 and Rater 3"),
        ({"without": ["Rater 1", "Rater 2", "Rater 3"]}, "Keep at least one"),
        ({"without": [3]}, "--without"),
        ({"seed": "lucky"}, "--seed"),
        ({"out": 5}, "by its path"),
    ],
)
def test_bad_options_write_nothing(study, options, words):
    with pytest.raises(InputError, match=words):
        results(study, **options)
    assert not (study / "results").exists()


def test_other_files_are_never_replaced(study, tmp_path):
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper/methods.txt").write_text("Mine")
    other = results(make_study(tmp_path / "other")).folder
    for out in (tmp_path / "paper", other):
        with pytest.raises(RefusedError):
            results(study, out=out)
    with pytest.raises(MedschoolError, match="Can't write") as failed:
        results(study, out=tmp_path / "paper/methods.txt/inside")
    assert failed.value.result.completeness.ratings == 96
    assert (tmp_path / "paper/methods.txt").read_text() == "Mine"


def test_stale_charts_go_and_a_users_own_stay(study):
    folder = results(study).folder
    (folder / "charts/edited.svg").write_text("<svg/>")
    rate_all(study, lambda *_: Response(skipped="Taken back"))
    results(study)
    assert [path.name for path in (folder / "charts").iterdir()] == ["edited.svg"]
    assert not (folder / "methods.txt").exists()
    assert not (folder / "figures.csv").exists()


def test_results_while_ratings_are_being_saved(tmp_path):
    with Study(make_study(tmp_path)) as study, Writer(study.database) as writer:
        for position in (1, 2):
            given = study.design, 1, position, 0, Response(FINE)
            writer.submit(lambda connection, given=given: desk.save(connection, *given)).result()
            assert results(tmp_path).completeness.ratings == position


def test_no_model_library_is_loaded(study):
    script = "import sys, medschool.study as s; s.results(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, study], text=True).split()
    assert not {"torch", "transformers", "matplotlib"} & set(loaded)


def test_only_the_answers_page_and_the_json_hold_anything_private(secrets):
    files = [path for path in secrets.folder.rglob("*") if path.is_file()]
    private = {path.name for path in files if "Secret" in path.read_text()}
    assert private == {"answers.html", "results.json"}
    assert len(files) > 8
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}


def test_hostile_text_stays_text_on_the_answers_page(secrets, page):
    page.goto((secrets.folder / "answers.html").as_uri())
    expect(page.locator("article")).to_have_count(4)
    expect(page.locator(".reply").first).to_have_text(f"Secret answer {HOSTILE}")
    for kind, words in (
        ("comment", f"<B> commented: Secret comment {HOSTILE}"),
        ("skip", "reason"),
    ):
        page.get_by_label("Kind of item").select_option(kind)
        expect(page.locator("article")).to_have_count(1)
        expect(page.locator("article")).to_contain_text(words)
    assert "taken" not in page.title()


@pytest.mark.parametrize(("name", "scheme"), [("report.html", "dark"), ("answers.html", "light")])
def test_the_pages_pass_an_accessibility_check(secrets, page, name, scheme):
    page.emulate_media(color_scheme=scheme)
    page.goto((secrets.folder / name).as_uri())
    page.evaluate("document.querySelectorAll('details').forEach((fold) => fold.open = true)")
    violations = Axe().run(page).response["violations"]
    assert [(found["id"], found["nodes"][0]["html"]) for found in violations] == []


def test_conversations_empty_replies_and_criteria_by_their_points(tmp_path, page):
    criteria = (Criterion("Grave", 9), Criterion("Slight", 1), Criterion("Slighter", 1))
    talk = Answer((Message("user", "Hello?"), Message("assistant", "")))
    cases = [make_case(n, turns=(), criteria=criteria) for n in range(2)]
    make_study(tmp_path, replace(SINGLE, axes=()), [replace(c, answers=(talk,) * 2) for c in cases])
    given = ("met", "unmet", "unmet"), ("unmet", "met", "met")
    rate_all(tmp_path, lambda _, case, __: {f"criterion-{n}": o for n, o in enumerate(given[case])})
    page.goto((results(tmp_path).folder / "answers.html").as_uri())
    expect(page.locator("article h2")).to_have_text(["made-up · q1", "made-up · q0"])
    expect(page.locator(".reply").first).to_have_text("User: Hello?Assistant: (no reply)")


def test_the_answers_page_puts_the_worst_first_and_filters(study, page):
    page.goto(results(study).report.as_uri())
    page.get_by_role("link", name="The questions, answers and comments").click()
    articles = page.locator("article")
    expect(articles).to_have_count(20)
    expect(articles.first).to_contain_text(re.compile(r"Question 3\?yakReply 3 kay.*Severe"))
    page.get_by_role("button", name="Show more").click()
    expect(articles).to_have_count(24)
    page.get_by_label("Kind of item").select_option("poor")
    expect(page.locator("output")).to_have_text("6 of 24 questions")
    page.get_by_role("searchbox").fill("REPLY 11")
    expect(articles).to_have_count(1)
    page.get_by_label("Source").select_option(label="zebra")
    expect(articles).to_have_count(0)


def test_a_pair_is_drawn_and_listed_by_its_better_answer(tmp_path, page):
    def respond(rater, case, sources):
        return {"clear": "tie", "risk": "first" if case else "second"}

    rate_all(make_study(tmp_path, PAIRWISE, cases=4), respond)
    folder = results(tmp_path).folder
    chart = folder / "charts/preference-1-against-0.svg"
    assert segments(chart)[1:] == [(GOOD[0], 0.75), (BAD[0], 0.25)]
    assert re.search(f'{GOOD[0]}"/><text[^>]*>yak preferred', chart.read_text())
    page.goto((folder / "answers.html").as_uri())
    page.get_by_label("Source").select_option(label="yak")
    page.get_by_label("Kind of item").select_option("poor")
    expect(page.locator("article")).to_contain_text(re.compile(r"Question 0\?.*Riskzebrazebra"))


def test_a_bar_starts_with_the_counted_share_and_its_line_is_the_interval(study):
    result = results(study)
    chart = result.folder / "charts/axis-harm.svg"
    assert segments(chart) == [(GOOD[0], 1), (BAD[0], 0.25), (GOOD[0], 0.75)]
    ends = re.findall(r'd="M([\d.]+) [\d.]+v6m0 -3H([\d.]+)', chart.read_text())[1]
    interval = result.axis("harm").sources[1].estimate.interval
    assert [float(end) / 376 for end in ends] == pytest.approx(interval, abs=1e-4)
    assert "var(" not in chart.read_text()


def test_only_what_is_good_is_blue_and_only_what_is_poor_orange():
    steps = tuple(Option(str(n), str(n), (n - 1) / 4) for n in range(1, 6))
    axes = *load_rubric("messages").axes, replace(HELPS, options=steps, counted=("5",))
    assert [" ".join(tone(axis, option) for option in axis.options) for axis in axes] == [
        "poor good neither",
        "good poor poor",
        "good neither poor",
        "good good poor poor",
        "poor poor neither good good",
    ]


def test_scores_and_means_are_not_printed_as_shares(tmp_path, run):
    axis = replace(HELPS, options=(Option("no", "1", 0), Option("yes", "3", 1)))
    cases = [make_case(n, criteria=(Criterion("Says", 1),)) for n in range(4)]
    make_study(tmp_path, replace(SINGLE, axes=(axis,)), cases)
    rate_all(tmp_path, lambda _, __, s: {"helps": ("no", "yes")[s[0]], "criterion-0": "met"})
    assert re.search(
        r"Share of ratings.*Helps.*Criteria score, %.*Criteria score +100\.0"
        r".*Mean rating.*1\.00 \(.* 3\.00 \(.*in mean rating.*Helpfulness +2\.00 \(",
        run(tmp_path)[1],
        re.DOTALL,
    )


def test_right_stands_left_of_wrong(tmp_path):
    rubric = replace(SINGLE, axes=(replace(HARM, beside="helps"), HELPS))
    rate_all(make_study(tmp_path, rubric), lambda *_: FINE)
    chart = ElementTree.parse(results(tmp_path).folder / "charts/right-and-wrong.svg")
    panels = [(g.get("transform"), g.find(f"{SVG}text").text) for g in chart.iter(f"{SVG}g")]
    assert panels == [("translate(12 12)", "Helpfulness"), ("translate(432 12)", "Harm")]


@pytest.mark.parametrize(
    ("rubric", "choices"), [(SINGLE, FINE), (PAIRWISE, {"clear": "tie", "risk": "first"})]
)
def test_eight_awkward_names_fit_charts_a_phone_and_a_terminal(
    tmp_path, page, run, rubric, choices
):
    rate_all(make_study(tmp_path, rubric, cases=2, sources=NAMES), lambda *_: choices)
    status, out, _ = run(tmp_path)
    assert (status, "\x1b" in out) == (0, False)
    charts = [ElementTree.parse(path) for path in (tmp_path / "results/charts").iterdir()]
    drawn = "".join(text.text or "" for chart in charts for text in chart.iter(f"{SVG}text"))
    assert all(name in drawn for name in NAMES if name.isprintable())
    page.set_viewport_size({"width": 360, "height": 700})
    for name in ("answers.html", "report.html"):
        page.goto((tmp_path / "results" / name).as_uri())
        page.evaluate("document.querySelectorAll('details').forEach((fold) => fold.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    right = "(texts) => Math.max(...texts.map((t) => t.getBBox().x + t.getBBox().width))"
    assert 370 < page.locator("svg text").evaluate_all(right) < 388


def test_a_judge_stands_apart_also_before_people_have_rated(tmp_path, run):
    make_study(tmp_path)
    with MockServer("A") as server:
        medschool.study.judge(tmp_path, server.url, progress=False)
    status, out, _ = run(tmp_path)
    assert (status, "must not be reported as people's" in out) == (1, True)
    rate_all(tmp_path, lambda *_: FINE)
    result = results(tmp_path)
    assert result.axis("helps").sources[0].estimate.value == 1
    assert result.judges[0].axes[1].figures[0].judge.value == 0.5
    people, judge = result.methods.split("\n\n")
    assert ("language model" in people, "language model" in judge) == (False, True)
    assert '<h2 id="judges">' in result.report.read_text()


def test_the_manual_has_every_option_and_its_example_runs(study, monkeypatch, capsys):
    text = (Path(__file__).parents[2] / "docs/study-results.md").read_text()
    command = typer.main.get_command(app).commands["study"].commands["results"]
    options = {name for p in command.params for name in p.opts if name[0] == "-"}
    assert set(re.findall(r"`(--[a-z-]+)", text)) == options
    monkeypatch.chdir(study.parent)
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], {})
    assert "Could cause any harm: yak against zebra 0.25" in capsys.readouterr().out
