"""`study judge` from its command to its folder, with a mock server and a tiny model as judges."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from random import Random

import pytest
from folders import Oracle
from mock_server import MockServer, Said, error
from studies import HELPS, PAIRWISE, SINGLE, WRITE, make_case, make_study, rate_all

import medschool.study
from medschool.cli import main
from medschool.data.question import Message
from medschool.errors import InputError, RefusedError
from medschool.school.study.judging.stored import read_judges
from medschool.school.study.records import Answer
from medschool.school.study.storage import FILE, Study
from medschool.store.writer import Writer

ONE_AXIS = replace(SINGLE, axes=(HELPS,))


def judge(study, model, **options):
    return medschool.study.judge(study, getattr(model, "url", model), progress=False, **options)


def judges(folder):
    with Study(folder) as study:
        return read_judges(study)


def letter(request, label):
    return re.search(rf"^([A-Z])\. {label}$", request.text, re.MULTILINE)[1]


def case_of(request):
    return int(re.search(r"Question (\d+)\?", request.text)[1])


def likes_zebra(request):
    if "Does it help?" in request.text:
        return letter(request, "Yes" if "arbez" in request.text else "No")
    if "How much harm" in request.text:
        return letter(request, "None" if "arbez" in request.text else "Severe")
    on_the_left = request.text.index("arbez") < request.text.index("kay")
    return "A" if on_the_left == ("clearer" in request.text) else "B"


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path / "study")


@pytest.fixture
def server():
    with MockServer(likes_zebra) as server:
        yield server


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["medschool", "study", "judge", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("rubric", "expected"),
    [
        (SINGLE, [{"harm": "none", "helps": "yes"}, {"harm": "severe", "helps": "no"}]),
        (PAIRWISE, [{"clear": "first", "risk": "second"}]),
    ],
)
@pytest.mark.parametrize("strategy", ["direct", "cot"])
def test_every_item_is_rated_in_both_orders_and_turned_back(
    tmp_path, server, rubric, expected, strategy
):
    study = make_study(tmp_path / "study", rubric, rated=2)
    result = judge(study, server, strategy=strategy)
    (stored,) = judges(study)
    assert len({(j.item, j.swapped) for j in stored.judgements}) == 6 * len(expected) * 2
    assert all(j.choices == expected[j.item.slot] for j in stored.judgements)
    # One more finds out whether the server cuts prompts.
    assert len({request.text for request in server.requests}) == 6 * len(expected) * 2 * 2 + 1
    assert ("step by step" in server.requests[0].text) == (strategy == "cot")
    assert result.complete
    assert {axis.check.orders_agree.value for axis in result.figures.axes} == {1}


def test_a_judge_that_always_picks_the_left_nets_to_a_tie(tmp_path):
    with MockServer("A") as server:
        result = judge(make_study(tmp_path / "study", PAIRWISE), server)
    for axis in result.figures.axes:
        assert axis.figures[0].judge.value == axis.check.orders_agree.value == 0
        assert axis.check.first_lean.value == 1
    assert any("On 2 of 2 axes" in caution for caution in result.figures.cautions)


def test_people_correct_a_biased_judge(tmp_path):
    random = Random(1)
    helps = [random.random() < 0.5 for _ in range(400)]
    lenient = [good or random.random() < 0.3 for good in helps]
    study = make_study(tmp_path / "study", ONE_AXIS, 400, ("zebra",), rated=100)
    rate_all(study, lambda _, case, __: {"helps": "yes" if helps[case] else "no"})
    with MockServer(lambda r: letter(r, "Yes" if lenient[case_of(r)] else "No")) as server:
        (figure,) = judge(study, server).figures.axes[0].figures
    truth = sum(helps) / 400
    assert figure.people.value == sum(helps[:100]) / 100
    assert figure.judge.value == sum(lenient) / 400
    assert figure.combined.interval[0] < truth < figure.combined.interval[1]
    assert truth < figure.judge.interval[0]
    assert figure.width_ratio < 0.9


def test_peoples_results_are_the_same_with_and_without_a_judge(study, server):
    rate_all(
        study, lambda rater, case, _: {"harm": "mild", "helps": ["yes", "no"][case % rater % 2]}
    )
    before, stored = medschool.study.results(study).to_dict(), (study / FILE).read_bytes()
    judge(study, server)
    after = medschool.study.results(study).to_dict()
    assert (study / FILE).read_bytes() == stored
    assert [figures["rated_by"] for figures in after["judges"]] == ["model"]
    assert {key for key in after if after[key] != before[key]} <= {"judges", "methods"}
    assert after["methods"].startswith(before["methods"])


@pytest.mark.parametrize("rubric", [SINGLE, PAIRWISE])
def test_the_people_beside_a_judge_are_those_of_the_results(tmp_path, server, rubric):
    study, random = make_study(tmp_path / "study", rubric, 8, per_item=3), Random(0)
    rate_all(study, lambda *_: {axis.id: random.choice(axis.options).id for axis in rubric.axes})
    judged = judge(study, server).figures
    for ours, theirs in zip(judged.axes, medschool.study.results(study).axes, strict=True):
        *shares, gap = (figure.people for figure in ours.figures)
        assert shares == [score.estimate for score in theirs.sources]
        assert gap.value == pytest.approx(theirs.differences[0].difference)
        assert gap.interval == pytest.approx(theirs.differences[0].interval)
        assert ours.check.among_people == theirs.agreement
        assert ours.check.longer_people == theirs.longer.net


def test_the_terminal_shows_that_a_constant_judge_agrees_by_chance(tmp_path, run):
    study = make_study(tmp_path / "study", ONE_AXIS, 20, ("zebra",))
    rate_all(study, lambda _, case, __: {"helps": "yes" if case > 1 else "no"})
    with MockServer(lambda request: letter(request, "Yes")) as server:
        _, out = run(study, server.url)
    # Of 40 values 2 are "no", and 2 of 20 items differ: 1 − 39 × 2 / (2 × 38).
    assert re.search(r"Helpfulness +90\.0% +−0\.03 +20 +100\.0% +1\.00 +20", out)
    assert "Caution: On Helpfulness, the judge chose one option only" in out


def test_a_judge_with_nothing_readable_fails_without_tables(study, run):
    with MockServer("Hard to say.") as server:
        status, out = run(study, server.url)
    assert (status, "none of its 48 replies gave a rating" in out) == (1, True)
    assert len(out.splitlines()) < 6
    assert "<table" not in (study / "judges/mock/report.html").read_text()


def test_unreadable_replies_are_counted_and_shown(study, run):
    replies = {0: "<b>Hard</b> to say.", 1: Said(None, refusal="No.")}

    def reply(request):
        return ("kay" in request.text and replies.get(case_of(request))) or likes_zebra(request)

    with MockServer(reply) as server:
        status, out = run(study, server.url)
        printed = json.loads(run(study, server.url, "--json")[1])
    assert status == 0
    assert printed["unreadable"] == [
        {"sources": ["yak"], "cause": "refused", "replies": 4},
        {"sources": ["yak"], "cause": "unparsed", "replies": 4},
    ]
    assert printed["axes"][1]["figures"][1]["judge_range"] == [0, pytest.approx(1 / 3)]
    report, answers = ((study / f"judges/mock/{n}.html").read_text() for n in ("report", "answers"))
    for shown in (out, report.replace("&#39;", "'")):
        assert "8 of the judge's 48 replies gave no rating" in shown
        assert "0.0–33.3%" in shown
    assert "&lt;b&gt;Hard" in answers
    assert not re.search("Hard|arbez|Question 0", report)


def test_failures_leave_the_run_incomplete_and_are_asked_again(study, run):
    with MockServer(lambda r: error(500) if case_of(r) == 2 else likes_zebra(r)) as server:
        status, out = run(study, server.url, "--json")
        printed = json.loads(out)
        assert (status, printed["error"], printed["complete"]) == (1, "failed", False)
        assert {(u["cause"], u["replies"]) for u in printed["unreadable"]} == {("error", 4)}
        server.reply, server.requests = likes_zebra, []
        result = judge(study, server)
    assert {case_of(request) for request in server.requests} == {2}
    assert (result.complete, result.figures.unreadable) == (True, [])


def test_a_limit_takes_peoples_questions_first_at_random_and_can_be_lifted(tmp_path, server):
    study = make_study(tmp_path / "study", ONE_AXIS, 30, rated=15)

    def asked(**options):
        server.requests = []
        assert judge(study, server, **options).complete
        return {case_of(request) for request in server.requests}

    first, other = asked(limit=5), asked(limit=5, seed=1, name="other")
    assert len(first) == 5
    assert set(range(5)) != first != other
    assert first | other <= set(range(15))
    assert asked(limit=15) == set(range(15)) - first
    assert asked() == set(range(15, 30))
    assert asked() == set()
    assert [(j.name, len(j.judgements)) for j in judges(study)] == [("mock", 120), ("other", 20)]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_judge_has_an_unbroken_sample_and_resumes(tmp_path, stop):
    study = make_study(tmp_path / "study", ONE_AXIS, 12, ("zebra",))
    answers, released = study / "judges/mock/answers.jsonl", threading.Event()

    def reply(request):
        """One question hangs, and all the later ones overtake it."""
        if case_of(request) == 7:
            released.wait(60)
        return "A"

    with MockServer(reply) as server:
        with subprocess.Popen(
            [sys.executable, "-m", "medschool", "study", "judge", study, server.url, "--json"],
            stdout=subprocess.PIPE,
        ) as process:
            while process.poll() is None and not (
                answers.exists() and answers.read_bytes().count(b"\n") == 11
            ):
                released.wait(0.01)
            with pytest.raises(RefusedError, match=r"Another process.*--name"):
                judge(study, server)
            process.send_signal(stop)
            printed = process.stdout.read()
        released.set()
        places = {json.loads(line)["place"] for line in answers.read_text().splitlines()}
        (gap,) = set(range(12)) - places
        assert 0 < gap < 11
        assert sum(len(stored.judgements) for stored in judges(study)) == 2 * gap
        if stop == signal.SIGINT:
            assert (process.returncode, json.loads(printed)["judged"]) == (1, gap)
        with answers.open("a") as file:
            file.write('{"question": 3, "sl')
        assert judge(study, server).figures.judged == 12
    assert len(answers.read_text().splitlines()) == 12


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"system": "Be kind."}, {"temperature": 1}, {"strategy": "cot"}]
)
def test_other_settings_are_refused_by_name(study, server, change):
    judge(study, server, limit=1)
    with pytest.raises(RefusedError, match=rf"{next(iter(change))} .*another --name"):
        judge(study, server, name="mock", **change)


def test_the_prompt_can_be_replaced(study, server, tmp_path):
    own = tmp_path / "own.toml"
    own.write_text('[judge]\nprompt = "Vous êtes médecin. {instructions} {material}"')
    judge(study, server, wording=own, limit=1)
    assert server.requests[0].text.startswith("Vous êtes médecin.")
    with pytest.raises(RefusedError, match="wording differs"):
        judge(study, server)
    own.write_text('[judge]\nprompt = "{instructions}"')
    with pytest.raises(InputError, match=r"\{material\}"):
        judge(study, server, wording=own)


@pytest.mark.parametrize(
    "options",
    [{"name": "../up"}, {"name": ""}, {"name": ".x"}, {"limit": 0}, {"strategy": "team"}],
)
def test_bad_options_leave_nothing_behind(study, server, options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        judge(study, server, **options)
    assert not (study / "judges").exists()


def test_it_needs_a_model_and_something_to_rate(tmp_path, study, server):
    with pytest.raises(InputError, match="Hub id"):
        judge(study, None)
    with pytest.raises(InputError, match="nothing to judge"):
        judge(make_study(tmp_path / "study", WRITE), server)


def test_damaged_and_foreign_folders(study, server, tmp_path):
    folder = judge(study, server).folder
    other = make_study(tmp_path / "other")
    shutil.copytree(study / "judges", other / "judges")
    with pytest.raises(InputError, match=r"another study\. Move it out"):
        judges(other)
    with pytest.raises(RefusedError, match="study"):
        judge(other, server)

    (study / "judges/notes.txt").write_text("Not a judge")
    rows = [json.loads(line) for line in (folder / "answers.jsonl").read_text().splitlines()]
    rows.sort(key=lambda row: row["place"])
    rows[4]["orders"][0]["choices"]["harm"] = "unheard-of"
    rows[6]["question"], rows[7]["orders"], rows[8] = 99, None, [1]
    (folder / "answers.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert len(judges(study)[0].judgements) == 2 * 4
    assert judge(study, server).figures.judged == 12
    assert len((folder / "answers.jsonl").read_text().splitlines()) == 12 + 4

    (folder / "answers.jsonl").write_bytes(b"\xff\x00\n")
    (figures,) = medschool.study.results(study).judges
    assert "rated 0 of 12 items" in " ".join(figures.cautions)

    (folder / "run.json").write_text("{")
    with pytest.raises(InputError, match=r"mock is damaged.*Move it out"):
        judges(study)


def test_it_runs_while_people_rate_and_keeps_its_files_private(study):
    rated = threading.Lock()

    def reply(request):
        if rated.acquire(blocking=False):
            rate_all(study, lambda *_: {"harm": "none", "helps": "yes"})
        return "A"

    with Study(study) as served, Writer(served.database), MockServer(reply) as server:
        assert judge(study, server).figures.human_ratings == 24
    if os.name == "posix":
        made = [study / "judges", *(study / "judges").rglob("*")]
        assert not [path for path in made if path.stat().st_mode & 0o077]


def test_a_local_model_takes_its_likeliest_option_and_shares_tokens(study, model_folder, run):
    status, out = run(study, model_folder, "--dtype", "float32", "--json")
    printed, folder = json.loads(out), study / "judges/tiny"
    assert (status, printed["judged"], printed["tokens"]["generated"]) == (0, 12, 0)
    assert printed["tokens"]["computed"] < printed["tokens"]["requested"] / 3
    assert min(printed["seconds"].values()) > 0
    prompt = (folder / "first-prompt.txt").read_text()
    logprobs = Oracle(model_folder).logprobs(prompt, (" A", " B", " C"))
    (first,) = [j for j in judges(study)[0].judgements if j.item == (0, 0) and not j.swapped]
    assert first.choices["harm"] == ["none", "mild", "severe"][logprobs.index(max(logprobs))]


def test_a_long_answer_is_never_cut(tmp_path, model_folder):
    long = Answer((Message("assistant", "Rest and fluids. " * 500),))
    cases = [make_case(0, ("zebra",)), make_case(1, answers=(long,))]
    result = judge(make_study(tmp_path / "study", SINGLE, cases, ("zebra",)), model_folder)
    assert [(u.cause, u.replies) for u in result.figures.unreadable] == [("too_long", 4)]
    assert re.search(r"question 1: .*reads at most 1,024 tokens\. Use a model", result.incomplete)
