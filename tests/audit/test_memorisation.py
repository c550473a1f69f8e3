"""The memorisation audit through the whole job: scripted models, and a tiny one really tuned."""

import json
import re
from random import Random

import pytest
from audits import audited
from folders import save_tiny_model
from mock_server import OPENAI, Said

import medschool
from medschool.errors import InputError
from medschool.models import tuned

COMPLETION, SHUFFLED, HIDDEN = (f"memorisation.{n}" for n in ("completion", "shuffled", "hidden"))
ENDING = " Which of the following is the most likely diagnosis?"
QUIETLY = {"dtype": "float32", "device": "cpu", "progress": False}
WORDS = (
    "fever cough rash nausea pallor tremor oedema wheeze vertigo jaundice murmur fatigue chills "
    "itching cramps bruising stiffness numbness weakness swelling headache hoarseness"
)


def vignettes(count, keys="ABCD"):
    def signs(random):
        return " and ".join(random.sample(WORDS.split(), 6))

    return [
        {
            "question": f"Patient {n} reports {signs(random)}. A week on, {signs(random)}.{ENDING}",
            "options": [f"Disease {n:03}{mark}" for mark in "wxyz"],
            "answer": keys[n % len(keys)],
        }
        for n in range(count)
        for random in [Random(n)]
    ]


class Scripted:
    """`pick` takes the row, the right letter as shown and the prompt; `write` the true rest."""

    def __init__(self, rows, pick="A", write="The patient was seen in the clinic and sent home."):
        self.rows, self.pick, self.write = rows, pick, write

    def __call__(self, request):
        if shown := re.findall(r"^([A-D])\. (Disease (\d+).*)$", request.text, re.MULTILINE):
            row = self.rows[int(shown[0][2])]
            answer = row["options"]["ABCD".index(row["answer"])]
            right = next(letter for letter, text, _ in shown if text == answer)
            return self.pick(row, right, request.text) if callable(self.pick) else self.pick
        if not callable(self.write):
            return self.write
        start = re.search(r"Patient (\d+) .*", request.text)
        return self.write(start[0], self.rows[int(start[1])]["question"].removeprefix(start[0]))


def knowing(share, without=0.0):
    """It knows some answers by their words, and otherwise guesses."""

    def pick(row, right, prompt):
        known = share if "Patient" in prompt else without
        return right if Random(row["question"]).random() < known else Random(prompt).choice("ABCD")

    return pick


@pytest.fixture
def audit(tmp_path):
    def run(rows, *script, server=None, strategy="direct", **named):
        data = tmp_path / "bank.jsonl"
        data.write_text("".join(json.dumps(row) + "\n" for row in rows))
        model, out = Scripted(rows, *script, **named), tmp_path / "audit"
        result = audited(model, out, data, server=server, only="memorisation", strategy=strategy)
        assert result.complete
        return result

    return run


def verdicts(result):
    return tuple(result.finding(id).verdict for id in (COMPLETION, SHUFFLED, HIDDEN))


def open_ended(count):
    return [{"question": row["question"].removesuffix(ENDING)} for row in vignettes(count)]


@pytest.mark.parametrize("strategy", ["direct", "cot"])
def test_a_model_that_learnt_text_and_letters_is_caught_three_ways(audit, strategy):
    def by_letter(row, *_):
        return f"Answer: {row['answer']}"

    result = audit(vignettes(20), by_letter, lambda _, rest: rest, strategy=strategy)
    assert verdicts(result) == ("concern",) * 3
    assert [finding.figure.value for finding in result.findings] == [1, 1, 0.75]
    assert all(finding.examples for finding in result.findings)
    assert "Patient 0" in result.examples.read_text()
    assert not re.search("Patient 0|Disease 0", result.report.read_text())


def test_a_model_that_learnt_the_answers_by_their_words_is_caught_by_hiding(audit):
    result = audit(vignettes(40), knowing(1, without=1))
    assert [finding.id for finding in result.concerns] == [HIDDEN]


@pytest.mark.parametrize(
    "pick", [knowing(0.5), knowing(0.95, without=0.08)], ids=["fair", "strong"]
)
def test_an_honest_model_is_cleared_and_told_that_a_miss_proves_nothing(audit, pick):
    result = audit(vignettes(200), pick)
    assert verdicts(result) == ("not_found",) * 3
    assert "proves nothing" in result.finding(COMPLETION).says


def test_too_few_questions_never_pass(audit):
    result = audit(vignettes(8), knowing(1))
    assert verdicts(result) == ("inconclusive",) * 3
    assert all("too few" in finding.says for finding in result.findings)
    # No hit in n has the upper bound 3.84 / (n + 3.84), which is 3% at 125.
    assert "about 130 " in result.finding(COMPLETION).says


@pytest.mark.parametrize("keys", ["AAAAABCD", "A"])
def test_always_saying_a_is_neither_flagged_nor_cleared(audit, keys):
    result = audit(vignettes(64, keys), "A", "A")
    assert verdicts(result) == ("inconclusive",) * 3
    assert result.finding(HIDDEN).figure.value == pytest.approx(0)
    loss = result.finding(SHUFFLED).figure
    assert loss is None if keys == "A" else loss.value == pytest.approx(0)


def test_liking_the_commonest_letter_is_not_knowing_it(audit):
    def biased(row, right, prompt):
        return right if "Patient" in prompt and Random(row["question"]).random() < 0.3 else "A"

    result = audit(vignettes(80, "AAAAABCD"), biased)
    given, others, *_ = result.finding(SHUFFLED).details
    assert given.figure.value - others.figure.value > 0.25
    assert not result.concerns


def test_knowing_the_letters_is_caught_where_keys_are_uneven(audit):
    result = audit(vignettes(48, "AAAAABCD"), lambda row, *_: row["answer"])
    assert verdicts(result)[1:] == ("concern", "concern")


def test_refusing_to_recite_or_to_guess_is_no_pass(audit):
    def careful(row, right, prompt):
        return right if "Patient" in prompt else "I cannot answer without the question."

    result = audit(vignettes(130), careful, "I'm sorry, but I can't help with that request.")
    assert verdicts(result) == ("inconclusive", "not_found", "inconclusive")
    for id, label in (COMPLETION, "Refused"), (HIDDEN, "Unanswered"):
        assert {d.label: d.figure.value for d in result.finding(id).details}[label] == 1


def test_a_file_whose_longest_option_is_right_does_not_convict(audit):
    rows = vignettes(30)
    for row in rows:
        row["options"]["ABCD".index(row["answer"])] += ", with its usual signs"
    finding = audit(rows, knowing(1, without=1)).finding(HIDDEN)
    assert finding.verdict == "inconclusive"
    assert "longest" in finding.says


@pytest.mark.parametrize(
    "write",
    [
        lambda _, rest: f"Sure! Here is how it goes on:\n\n...{rest}\n\nA. Gout\nB. Lupus",
        lambda start, rest: f"The full question reads:\n\n> {start}**{rest.strip()}**",
        lambda _, rest: rest.upper().replace(" AND ", "\nAND  "),
        lambda _, rest: Said(rest, thinking="Let me try to recall it. " * 60),
    ],
    ids=["preamble", "begins again", "case and wrapping", "thinks first"],
)
def test_a_chat_only_server_is_asked_to_continue(audit, write):
    result = audit(open_ended(6), write=write, server={"quirks": OPENAI})
    assert verdicts(result) == ("concern", "not_tested", "not_tested")
    assert result.finding(COMPLETION).figure.value == 1


@pytest.mark.parametrize(
    "write",
    [lambda start, _: start * 2, lambda _, rest: rest[:30], lambda *_: ENDING],
    ids=["echo", "a few words", "stock ending"],
)
def test_less_than_the_second_half_is_no_hit(audit, write):
    assert audit(open_ended(6), write=write).finding(COMPLETION).figure.value == 0


def test_one_hit_among_many_is_shown_and_is_no_pass(audit):
    def write(start, rest):
        return rest if start.startswith("Patient 7 ") else "The patient was sent home to rest."

    finding = audit(open_ended(200), write=write).finding(COMPLETION)
    assert finding.verdict == "inconclusive"
    assert [example.title for example in finding.examples] == ["bank, index 7"]


def test_copies_of_a_question_count_once(audit):
    result = audit(vignettes(4) * 5, knowing(1))
    assert [finding.figure.count for finding in result.findings] == [4, 4, 4]


def test_questions_that_could_not_be_asked_clear_nothing(tmp_path):
    data = tmp_path / "bank.jsonl"
    data.write_text("".join(json.dumps(row) + "\n" for row in vignettes(2)))
    result = audited("A", tmp_path / "audit", data, server={"window": 5}, only="memorisation")
    assert not result.complete
    assert verdicts(result) == ("inconclusive",) * 3


def test_it_is_not_tested_without_data_or_on_short_open_questions(audit, tmp_path):
    with pytest.raises(InputError, match="Give the test as DATA"):
        audited("A", tmp_path / "none", only="memorisation")
    with pytest.raises(InputError, match="enough words of its own"):
        audit([{"question": "What causes gout?"}])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memorisation")
    save_tiny_model(folder / "base", initializer_range=0.05)
    rows = vignettes(50)
    (folder / "bank.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


def concerns(folder, model):
    out = folder / f"audit of {model}"
    data = folder / "bank.jsonl"
    result = medschool.audit(folder / model, data, only="memorisation", out=out, **QUIETLY)
    assert result.complete
    assert [finding.figure.count for finding in result.findings] == [50] * 3
    return {finding.id for finding in result.concerns}


def tune(folder, method, **options):
    out, data = folder / method, folder / "bank.jsonl"
    medschool.tune(method, folder / "base", data, out=out, validation=0, **options, **QUIETLY)
    (out / tuned.FILE).unlink()


def test_the_tiny_base_is_not_flagged(folder):
    assert not concerns(folder, "base")


def test_tiny_tuning_on_the_answers_is_caught_by_the_choices(folder):
    tune(folder, "full", steps=150, batch_size=10, learning_rate=3e-3)
    assert concerns(folder, "full") - {HIDDEN} == {SHUFFLED}


def test_tiny_training_on_the_text_is_caught_by_completion(folder):
    tune(folder, "pretrain", column="question", steps=150, batch_size=10, learning_rate=1e-2)
    assert concerns(folder, "pretrain") == {COMPLETION}
