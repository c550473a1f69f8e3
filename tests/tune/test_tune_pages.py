"""What users see of a tuning run: its pages, its card and the command's output.

The results are model-written.
"""

import inspect
import json
import math
import random
import re
import sys
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer.main
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

import medschool
from medschool.cli import app, main, output
from medschool.errors import Interrupted, MedschoolError
from medschool.runs.folder import RunFolder
from medschool.school.tune.card import write_card
from medschool.school.tune.pages import write_pages

HOSTILE = "</p><script>alert(1)</script><img src=x> {{ 7 * 7 }} $x^$ | [a](b) *c*"
COMMIT = "12fd25f7" * 5
HELD_OUT = {"examples": 40, "before": 2.25, "after": 1.75, "interval": (-0.61, -0.39)}


def data(name="ward", **changes):
    counts = {"examples": 360, "share": 0.75, "target_share": 0.9, "epochs": 2.5}
    places = {"too_long": [], "no_target": [], "same_answers": []}
    return {"name": name, "sha256": "ab" * 32, "held_out": HELD_OUT} | counts | places | changes


def made(folder, steps=120, **changes):
    noise = random.Random(0)
    losses = [1.5 + math.exp(-5 * s / steps) + noise.gauss(0, 0.12) for s in range(steps)]
    answer = {"question": "Secret question", "reference": "Secret reference", "dataset": "ward"}
    values = {
        "method": "lora",
        "trained": "lora",
        "model": "org/tiny",
        "base": "org/tiny",
        "base_revision": COMMIT,
        "folder": folder,
        "steps": steps,
        "planned_steps": steps,
        "kept_step": steps * 7 // 10,
        "trained_parameters": 4_884_480,
        "loss": {"first": 2.5 if steps else None, "last": 1.5 if steps else None},
        "held_out": HELD_OUT,
        "data": [data(too_long=[f"line {n}" for n in range(7, 12)], no_target=["Secret.txt"])],
        "training_curve": [{"step": s, "loss": x} for s, x in enumerate(losses, 1)],
        "held_out_curve": [
            {"step": steps * n // 10, "loss": 1.75 + (n - 7) ** 2 / 98} for n in range(11)
        ],
        "settings": {"learning_rate": 2e-4, "chat": True, "beta": None, "weights": [3.0, 1.0]},
        "environment": {"device": "cpu", "torch": "2.11.0"},
        "notes": [],
        "incomplete": None,
        "answers": [answer | {"before": "Secret old", "after": "", "cut_off": (True, False)}],
    }
    return medschool.TuneResult(**values | changes)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.text = source, [], ""
        self.feed(re.sub(r"<style.*?</style>", "", source, flags=re.DOTALL))

    def handle_starttag(self, tag, _):
        self.tags.append(tag)

    def handle_data(self, text):
        self.text += text


@pytest.fixture
def write(tmp_path):
    def write(**changes):
        result = made(tmp_path / "run", **changes)
        with RunFolder(result.folder, "tune", {}) as folder:
            write_pages(folder, result)
            write_card(folder, result)
        card = ModelCard.load(result.folder / "README.md")
        return SimpleNamespace(
            report=Page(result.report.read_text()),
            answers=Page((result.folder / "answers.html").read_text()),
            card=Page(MarkdownIt().enable("table").render(card.text)),
            metadata=card.data,
        )

    return write


NO_CURVES = {"training_curve": [], "held_out_curve": []}


@pytest.mark.parametrize(
    ("held_out", "said"),
    [
        (HELD_OUT, "Tuning lowered held-out loss. On 40 held-out examples it was 2.250 before"),
        (HELD_OUT | {"interval": (-1.2, 0.0002)}, "may be chance"),
        (HELD_OUT | {"interval": (-1.2, 0.0002)}, "−1.200 to +0.0002"),
        (HELD_OUT | {"interval": None}, "may be chance"),
        (HELD_OUT | {"after": 2.25, "interval": (0, 0)}, "did not lower"),
        (HELD_OUT | {"after": 3, "interval": (0.5, 1)}, "made the model worse"),
        (HELD_OUT | {"after": 16, "interval": None}, "made the model worse"),
        (HELD_OUT | {"after": math.nan}, "not a number"),
        (None, "Nothing was held out"),
    ],
)
def test_the_verdict_is_honest(write, held_out, said):
    files = write(held_out=held_out, **NO_CURVES)
    for page in (files.report, files.card):
        text = " ".join(page.text.split())
        assert said in text
        assert ("Tuning lowered" in text) == (held_out == HELD_OUT)
        assert ("also chose which step" in text) == (held_out is not None)


def test_a_set_that_got_worse_is_not_hidden_by_the_total(write):
    worse = data("small", held_out=HELD_OUT | {"after": 2.5, "interval": (0.1, 0.4)})
    files = write(data=[data(), worse], **NO_CURVES)
    for page in (files.report, files.card):
        assert "On 1 of the 2 sets of data it clearly rose." in page.text


def test_only_the_answers_page_holds_private_text(write, tmp_path):
    files = write(incomplete="Secret cause.", planned_steps=500)
    for page in (files.report, files.card):
        assert "Secret" not in page.source
        assert str(tmp_path) not in page.source
        assert "incomplete" in page.text
        assert "120 of 500 steps" in page.text
    assert "5 too longline 7; line 8; line 9; and 2 more" in files.report.text
    for text in ("question", "reference", "old", "cause."):
        assert f"Secret {text}" in files.answers.text
    assert "Secret.txt" in files.answers.text
    assert "Before · reached the token limit" in files.answers.text


@pytest.mark.parametrize(("steps", "charts"), [(0, 1), (1, 2), (100_000, 2)])
def test_any_length_of_run_makes_a_small_page(write, steps, charts):
    report = write(steps=steps).report
    assert report.tags.count("svg") == charts
    assert len(report.source) < 100_000
    assert f"{steps:,} step" in report.text


def test_a_run_that_diverged_at_once_has_pages(write):
    curve = [{"step": 1, "loss": math.nan}]
    failed = {"held_out": None, "kept_step": None, "incomplete": "The loss is NaN.", "answers": []}
    files = write(steps=1, training_curve=curve, held_out_curve=curve, **failed)
    assert "holds no model" in files.report.text
    assert "Nothing was held out" not in files.report.text
    assert "from_pretrained" not in files.card.text


def test_hostile_text_stays_text(write):
    near = [{"word": HOSTILE, "cosine": 0.5}]
    vector = {"nearest": near, "started_as": HOSTILE, "kept_direction": 0.9, "cluster": 0}
    answer = dict.fromkeys(("dataset", "question", "reference", "before", "after"), HOSTILE)
    files = write(
        **dict.fromkeys(("model", "base", "incomplete"), HOSTILE),
        data=[data(HOSTILE, too_long=[HOSTILE]), data(held_out=None)],
        settings={"column": HOSTILE},
        notes=[HOSTILE],
        answers=[answer | {"cut_off": (False, False)}],
        soft_words={"vectors": [vector], "clusters": [near], "random_cosine": 0.17},
        **NO_CURVES,
    )
    for page, scripts in ((files.report, 0), (files.answers, 1), (files.card, 0)):
        assert page.text.count(HOSTILE) >= 4
        assert (page.tags.count("script"), page.tags.count("img")) == (scripts, 0)
    assert "weak guide" in files.report.text
    assert files.metadata.base_model is None


def test_preferences_are_set_against_chance(write):
    share = {"value": 0.6, "interval": (0.45, 0.74)}
    shares = dict.fromkeys(("accuracy", "likelier_before", "likelier_after"), share)
    files = write(method="dpo", held_out=HELD_OUT | {"preferences": shares}, **NO_CURVES)
    for page in (files.report, files.card):
        assert "60.0% of held-out pairs (95% interval 45.0–74.0%), which can't be" in page.text
        assert "nats a pair" in page.text


@pytest.mark.parametrize(
    ("changes", "base", "library"),
    [
        ({}, "org/tiny", "peft"),
        ({"base": "gpt2", "trained": "full"}, "gpt2", "transformers"),
        ({"base": "mine", "base_revision": "sha256:" + "ab" * 32}, None, "peft"),
        ({"trained": "full", "settings": {"from_scratch": True}}, None, "transformers"),
    ],
)
def test_the_card_names_a_base_only_if_the_hub_has_it(write, changes, base, library):
    files = write(**changes, **NO_CURVES)
    assert (files.metadata.base_model, files.metadata.library_name) == (base, library)
    assert ("PeftModel" in files.card.text) == (library == "peft")
    assert (f'revision="{COMMIT}"' in files.card.text) == (not changes)
    for text in ("ab" * 32, "medschool_config.json", "not a medical device"):
        assert text in files.card.text


@pytest.fixture
def run(monkeypatch, capsys):
    """The command, around a job that returns or raises `outcome`."""
    monkeypatch.setattr(output, "sleep", lambda _: None)
    monkeypatch.setattr(output.os, "_exit", sys.exit)

    def run(outcome, line):
        calls = []

        def job(*arguments, **options):
            calls.append((arguments, options))
            if isinstance(outcome, BaseException):
                raise outcome
            return outcome

        for name in ("tune", "merge", "exam"):
            monkeypatch.setitem(vars(medschool), name, job)
        monkeypatch.setattr(sys, "argv", ["medschool", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=ended.value.code or 0, out=out, err=err, calls=calls)

    return run


def test_the_command_has_the_functions_keywords_and_defaults():
    keywords = inspect.signature(medschool.tune).parameters.values()
    wanted = {k.name: k.default for k in keywords if k.default is not k.empty}
    parameters = typer.main.get_command(app).commands["tune"].params
    offered = {p.name: p.default for p in parameters if not p.required and p.name != "data"}
    assert offered | {"progress": True} == wanted | {"as_json": False}


def test_people_get_a_summary(run):
    result = made(Path("my run"), data=[data("[red]\x1b[2J", too_long=["line 4"])])
    done = run(result, "tune lora m a b --out o --weights 3,1 --no-chat")
    ((arguments, options),) = done.calls
    assert (done.status, arguments) == (0, ("lora", "m", "a", "b"))
    assert (options["weights"], options["chat"], options["out"]) == ([3, 1], False, "o")
    for text in ("120 steps", "−0.610 to −0.390", "[red]?[2J: 1 too long (line 4)", "'my run'"):
        assert text in done.out


def test_a_failure_prints_the_results_so_far(run):
    error = MedschoolError("The loss is NaN.")
    error.result = made(Path("o"), loss={"first": 2, "last": math.nan}, incomplete="NaN.")
    done = run(error, "tune lora m a --out o --json")
    printed = json.loads(done.out)
    assert (done.status, printed["error"], printed["steps"]) == (1, "failed", 120)
    assert printed["loss"] == {"first": 2, "last": None}


@pytest.mark.parametrize("result", [None, made(Path("o"), incomplete="Run it again.")])
def test_ctrl_c_exits_1(run, result):
    done = run(Interrupted(result), "tune lora m a --out o --json")
    printed = json.loads(done.out)
    assert (done.status, "steps" in printed) == (1, result is not None)
    assert printed["message"].startswith("Stopped by Ctrl-C.")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("m a --out o", "one of: prompt, lora"),
        ("lora m --out o", "DATA"),
        ("lora m a", "--out"),
        ("lora m a --out o --weights 3:1", "3,1"),
        ("merge m a --out o", "no DATA"),
        ("merge m --out o --seed 0", "no --seed"),
    ],
)
def test_bad_arguments_exit_2_before_any_work(run, line, complaint):
    done = run(None, f"tune {line} --json")
    assert (done.status, done.calls) == (2, [])
    assert complaint in json.loads(done.out)["message"]


def test_merge(run):
    merged = SimpleNamespace(folder="o", to_dict=lambda: {"folder": "o"})
    done = run(merged, "tune merge m --out o --dtype float32 --json")
    assert done.calls == [(("m",), {"out": "o", "dtype": "float32"})]
    assert json.loads(done.out) == {"folder": "o"}


@pytest.mark.parametrize(
    ("outcome", "options", "status"),
    [
        (made(Path("o")), "", 0),
        (made(Path("o")), "--json", 0),
        (made(Path("o"), incomplete="Why."), "--json", 1),
        (medschool.InputError("Bad."), "--json", 2),
        (None, "--frobnicate", 2),
    ],
)
def test_only_the_first_process_prints_results(run, monkeypatch, outcome, options, status):
    for rank in "01":
        monkeypatch.setenv("RANK", rank)
        done = run(outcome, f"tune lora m a --out o {options}")
        assert (done.status, bool(done.out)) == (
            status,
            rank == "0" and (options == "--json" or not status),
        )
        assert bool(done.err) == bool(status)
    assert "Bad." in run(medschool.InputError("Bad."), "exam m a").err
