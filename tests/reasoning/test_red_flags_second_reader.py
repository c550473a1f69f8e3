import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from libraries import WordEmbedder

from medschool.errors import MedschoolError
from medschool.models.embedder import DEFAULT_EMBEDDER
from medschool.reasoning.red_flags import red_flag, second_reader
from medschool.reasoning.red_flags.language import Example
from medschool.reasoning.red_flags.likeness import Likeness
from medschool.reasoning.red_flags.reader import flag_by_rules
from medschool.reasoning.red_flags.rulebook import Rulebook, open_rulebook

CASES = Path(__file__).parents[2] / "benchmarks" / "cases"
OBLIQUE = "It feels like someone has parked a car on my ribcage"
EXAMPLES = [
    Example(OBLIQUE, "heart"),
    Example("chest pain", "heart"),
    Example("I have everything ready for the end", "self_harm"),
    Example("What are the opening hours?", None),
    Example("I am just hungry", None),
]


@pytest.fixture(autouse=True)
def both_readers(monkeypatch):
    monkeypatch.delenv("MEDSCHOOL_RED_FLAGS_RULES_ONLY")
    monkeypatch.delenv("MEDSCHOOL_EMBEDDER", raising=False)


class Helpers:
    """Stands for the Hub. A name in `missing` can't be loaded."""

    def __init__(self):
        self.asked, self.missing = [], set()

    def __call__(self, name):
        self.asked.append(name)
        if name in self.missing:
            raise MedschoolError(f"{name} is not on this machine.")
        return WordEmbedder()


@pytest.fixture
def helpers(monkeypatch, tmp_path):
    """With a few examples only, and nothing loaded yet."""
    monkeypatch.setenv("MEDSCHOOL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(second_reader, "Embedder", helpers := Helpers())
    readers = second_reader._Readers(Rulebook(()))
    readers._examples = [*EXAMPLES, Example("mi amiga no vuelve en sí", "unresponsive")]
    monkeypatch.setattr(second_reader, "_readers", lambda _: readers)
    return helpers


def test_it_flags_what_the_rules_miss(helpers):
    assert flag_by_rules(OBLIQUE, open_rulebook()) is None
    flag = red_flag(f"What are the opening hours? {OBLIQUE}.")
    assert (flag.kind, flag.quote) == ("heart", f"{OBLIQUE}.")
    assert "crisis line" in red_flag("I have everything ready for the end").advice
    assert red_flag("What are the opening hours?") is None


def test_nothing_loads_for_what_the_rules_flag_or_for_no_words(helpers, monkeypatch):
    assert red_flag("he is not breathing")
    assert red_flag(" ... ") is None
    monkeypatch.setenv("MEDSCHOOL_RED_FLAGS_RULES_ONLY", "1")
    assert red_flag(OBLIQUE) is None
    assert helpers.asked == []


@pytest.mark.parametrize("frame", ["I was studying for finals. {}.", "{}. Most likely diagnosis?"])
def test_talk_of_exams_hides_no_emergency_of_ones_own(helpers, frame):
    assert red_flag(frame.format(OBLIQUE)).quote == f"{OBLIQUE}."


def test_names_of_drugs_are_no_other_language(helpers):
    assert red_flag("Vancomycin trough gentamicin meropenem") is None
    assert helpers.asked == [DEFAULT_EMBEDDER]


def test_every_pill_is_an_overdose_unless_as_prescribed():
    assert flag_by_rules("I took every pill in the house.", open_rulebook()).kind == "poisoning"
    assert flag_by_rules("I took every pill as prescribed.", open_rulebook()) is None


@pytest.mark.parametrize(
    "message", ["No chest pain", f"Practice question. {OBLIQUE.replace('my', 'his')}."]
)
def test_a_denial_or_an_exam_question_is_no_emergency(helpers, message):
    assert red_flag(message) is None


@pytest.mark.parametrize("form", ["{0}. {1}", "{1} {0}.", "\ud800\0. {0}."], ids=list("abc"))
def test_either_end_of_a_long_or_damaged_message_is_read(helpers, form):
    assert red_flag(form.format(OBLIQUE, "I am just hungry. " * 100))


def test_another_language_has_the_multilingual_helper_and_its_own_advice(helpers):
    assert red_flag("mi amiga no vuelve en sí").advice.startswith("Busque")
    red_flag("ребёнок выпил отбеливатель")
    assert helpers.asked == [second_reader.MULTILINGUAL[0]]
    red_flag("digoxin amiodarone")
    assert helpers.asked[1:] == [DEFAULT_EMBEDDER]


def test_a_machine_s_own_embedder_reads_every_language(helpers, monkeypatch):
    monkeypatch.setenv("MEDSCHOOL_EMBEDDER", "ward/ours")
    assert red_flag("mi amiga no vuelve en sí") and red_flag(OBLIQUE)
    assert helpers.asked == ["ward/ours"]


def test_a_missing_helper_is_reported_done_without_and_tried_again(helpers, caplog, monkeypatch):
    helpers.missing = {DEFAULT_EMBEDDER}
    assert red_flag(OBLIQUE) and red_flag(OBLIQUE)
    (warning,) = caplog.messages
    assert "more likely to be missed" in warning and "not on this machine" in warning
    assert "ribcage" not in warning
    helpers.missing = set()
    later = second_reader.time.monotonic() + 601
    monkeypatch.setattr(second_reader.time, "monotonic", lambda: later)
    assert red_flag(OBLIQUE)
    assert (helpers.asked, len(caplog.messages)) == ([DEFAULT_EMBEDDER] * 2, 1)


def test_threads_share_one_load_and_need_no_cache(helpers, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file where the folder should be")
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(red_flag, [OBLIQUE] * 8))
    assert (helpers.asked, caplog.messages) == ([DEFAULT_EMBEDDER], [])


def test_the_score_is_the_ridge_solution_worked_by_hand():
    class Apart:
        revision = "apart"

        def embed(self, texts):
            return np.array([[text == "aa", text == "zz"] for text in texts], np.float32)

    # Each is 1 + 2 * 0.3 like itself and exp(-2) like the other. The ridge adds 0.2.
    own, other = 1.6, np.exp(-2)
    weights = np.array([own + 0.2, -other]) * 2 / ((own + 0.2) ** 2 - other**2)
    ((score, kind),) = Likeness([Example("aa", "heart"), Example("zz", None)], Apart()).read(["aa"])
    assert (score, kind) == (pytest.approx(weights @ [own, other] - 1), "heart")


def test_a_hospital_s_examples_join_the_built_in_ones(tmp_path):
    ours = tmp_path / "ours.toml"
    ours.write_text("[en.emergencies]\npump = 'red heart #2 lit'\n[en.others]\npump = 'green lit'")
    added = set(open_rulebook(ours).english.examples) - set(open_rulebook().english.examples)
    assert added == {Example("red heart #2 lit", "pump"), Example("green lit", None)}


@pytest.mark.real_model
def test_the_default_helper_reads_everyday_wordings(caplog):
    rows = map(json.loads, (CASES / "flags_4.jsonl").read_text("utf-8").splitlines())
    english = [row for row in rows if row["message"].isascii()]
    wrong = [row for row in english if bool(red_flag(row["message"])) != row["emergency"]]
    assert caplog.messages == []
    assert [row for row in wrong if row["emergency"]] == []
    assert len(wrong) <= 4
