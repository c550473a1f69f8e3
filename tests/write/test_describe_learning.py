"""`write learn`, on a language so small that a tiny model learns most of it."""

import json
import stat
from itertools import islice

import pytest
from drafts import Replying, believe, run_write
from folders import Oracle
from peft import PeftModel

import medschool.write
from medschool.clinic.write.describe.facts import Fact
from medschool.clinic.write.describe.learning import course
from medschool.clinic.write.describe.learning.filtering import matching
from medschool.clinic.write.describe.learning.recombining import recombined, usual_order
from medschool.clinic.write.describe.roundtrip import RoundTrip, as_taught
from medschool.clinic.write.describe.templates import read_templates
from medschool.errors import InputError, Interrupted, RefusedError
from medschool.models.protocol import Reply
from medschool.runs.loop import run_sync

PAIRS = [(a, b) for a in "12345" for b in "vwxyz"]
UNSEEN = [(a, b) for a, b in PAIRS if not (int(a) + ord(b)) % 5]
ROWS = "a,b,text,mrn\n" + "".join(f"{a},{b},{a} {b},7\n" for a, b in PAIRS if (a, b) not in UNSEEN)
SETTINGS = {"epochs": 20, "learning_rate": 5e-3, "dtype": "float32", "progress": False}
SETTINGS["ignore"] = ["mrn"]


def lines(path):
    return list(map(json.loads, path.read_text().splitlines()))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    (path := tmp_path_factory.mktemp("learning") / "rows.csv").write_text(ROWS)
    path.with_name("ours.toml").write_text('c = "We saw {c}."')
    return path


@pytest.fixture(scope="module")
def learned(model_folder, file):
    """It is stopped between a round's drafts and its training, and then resumed."""

    def tune_until_a_round(*arguments, out, **settings):
        if out.name == "writer-1":
            raise KeyboardInterrupt
        tune(*arguments, out=out, **settings)

    tune, settings = course.tune, {"out": file.with_name("learned"), "rounds": 1, **SETTINGS}
    settings["templates"] = file.with_name("ours.toml")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(course, "tune", tune_until_a_round)
        with pytest.raises(Interrupted) as stopped:
            medschool.write.learn(model_folder, file, **settings)
        assert stopped.value.result.writer.name == "writer-0"
        patch.setattr(course, "tune", tune)
        patch.setattr(course, "matching", None)  # nothing is drafted twice
        return medschool.write.learn(model_folder, file, **settings)


def test_what_is_kept_is_what_stock_peft_reads_back(learned, model_folder):
    oracle = Oracle(model_folder)
    reader = PeftModel.from_pretrained(oracle.model, learned.reader)
    drafted = lines(learned.folder / "answers.jsonl")
    assert sorted(row["facts"] for row in drafted) == [f"a: {a}\nb: {b}" for a, b in UNSEEN]
    kept = lines(learned.folder / "kept-1.jsonl")
    assert 0 < len(kept) == learned.rounds[0].kept == sum(bool(row["text"]) for row in drafted)
    for row in kept:
        prompt = oracle.tokenizer(f"Question: {row['completion']}\nAnswer:", return_tensors="pt")
        whole = reader.generate(input_ids=prompt.input_ids, max_new_tokens=20, do_sample=False)
        assert oracle.tokenizer.decode(whole[0]).endswith(f"Answer: {row['prompt']}<|end|>")


def test_a_round_goes_on_from_the_last_writer_and_all_is_private(learned):
    result = json.loads((learned.writer / "run.json").read_text())
    assert result["settings"]["model"]["adapters"]
    assert len(result["settings"]["data"]) == 2
    paths = [learned.folder, *learned.folder.glob("*.json*")]
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths)


def test_its_folder_is_a_model_for_describe(learned, tmp_path, monkeypatch, capsys):
    believe(monkeypatch)
    (path := tmp_path / "new.csv").write_text("B,A,Text,c,MRN\nv,1,Old.,,771\nw,2,,\nv,1,,9\n")
    status, printed, said = run_write(
        monkeypatch, capsys, "describe", learned.folder, path, "--json", "--dtype", "float32"
    )
    rows = list(map(json.loads, printed.splitlines()))
    assert status == 0
    assert rows[0]["facts"] == [["B", "v"], ["A", "1"]]
    assert (rows[0]["text"], rows[0]["fallback"]) == ("1 v", False)
    assert "trained reader" in rows[2]["rejected"][0]
    assert rows[2]["text"].endswith("We saw 9.")
    assert "was not taught c," in said
    with pytest.raises(InputError, match="Leave out --system"):
        medschool.write.describe(learned.folder, path, system="Be brief.")


def test_a_finished_run_is_reported_again_and_never_mixed(
    learned, model_folder, file, monkeypatch, capsys
):
    monkeypatch.setattr(course, "tune", None)
    options = ("--out", learned.folder, "--rounds", 1, "--epochs", 20, "--dtype", "float32")
    options += ("--ignore", "mrn", "--templates", file.with_name("ours.toml"))
    command = ("learn", model_folder, file, *options, "--learning-rate", 5e-3)
    assert "First draft matched" in run_write(monkeypatch, capsys, *command)[1]
    status, printed, _ = run_write(monkeypatch, capsys, *command, "--json")
    assert (status, json.loads(printed)["rounds"][0]["rows"]) == (0, len(UNSEEN))
    (other := file.with_name("other.csv")).write_text(ROWS.replace("1 v", "one v"))
    with pytest.raises(RefusedError, match="labelled differs"):
        medschool.write.learn(model_folder, other, out=learned.folder, **SETTINGS)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"text": "note"}, "0 different rows"), ({"recombine": False}, "no rows to practise on")],
    ids=["unlabelled", "labelled"],
)
def test_rows_of_one_kind_alone_are_refused_before_any_work(file, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        medschool.write.learn("./unopened", file, out=tmp_path / "out", ignore=["mrn"], **settings)
    assert not (tmp_path / "out").exists()


def test_an_unfinished_folder_says_how_to_go_on(file, tmp_path):
    record = {"format_version": 1, "job": "write learn", "settings": {}}
    (tmp_path / "run.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="continues where it stopped"):
        medschool.write.describe(tmp_path, file)


def test_the_filter_tries_again_only_where_the_facts_did_not_come_back():
    writer = Replying("one", "three", Reply("three", "length"), "two", "many")
    trip = RoundTrip(writer, Replying("n: 1", "n: 3", "n: 2", "n: 3\nm: 1"), ["n"], 5)
    rows = [(Fact("n", value),) for value in "123"]
    found = run_sync(matching(trip, read_templates(), rows, 2, 0))
    assert found == [("one", 1, False), ("two", 2, False), (None, 2, False)]


def test_a_draft_that_only_lacks_a_few_facts_is_completed():
    row = (Fact("Test", "K"), Fact("Value", "6"), Fact("Flag", "high"))
    reader = Replying("test: K\nvalue: 6", "test: K")
    trip = RoundTrip(Replying("K is 6.", "K."), reader, ["test", "value", "flag"], 5)
    found = run_sync(matching(trip, read_templates(), [row, row], 1, 0))
    assert found == [("K is 6. The flag is high.", 1, True), (None, 1, False)]


def test_recombined_rows_are_new_and_run_out():
    known = [(Fact("a", "1"), Fact("b", "x")), (Fact("A", "2"),), (Fact("b", "y"),)]
    made = [" ".join(sorted(f.value for f in row)) for row in islice(recombined(known, 0), 99)]
    assert sorted(made) == ["1", "1 y", "2 x", "2 y", "x"]


def test_a_file_s_order_and_spelling_of_names_do_not_matter():
    names = usual_order([(Fact("Lab test", "K"), Fact("unit", "g")), (Fact("lab_test", "Na"),)])
    row = (Fact("new", "1"), Fact("UNIT", "g"), Fact("lab_test", "K"))
    assert as_taught(row, names) == (("Lab test", "K"), ("unit", "g"), ("new", "1"))


@pytest.mark.parametrize(
    "second", ["test: K\nvalue: 3", "test: K\nvalue: 6"], ids=["false", "idle"]
)
def test_a_draft_ends_before_a_sentence_that_brings_no_true_and_new_fact(second):
    row = (Fact("Test", "K"), Fact("Value", "6"), Fact("Flag", "high"))
    reader = Replying("test: K\nvalue: 6", second, "test: K\nvalue: 6\nflag: high")
    trip = RoundTrip(
        Replying("K is 6. So it goes. It is high."), reader, ["test", "value", "flag"], 5
    )
    found = run_sync(matching(trip, read_templates(), [row], 1, 0))
    assert found == [("K is 6. The flag is high.", 1, True)]
