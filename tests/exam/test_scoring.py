"""From a file to log-probabilities. Stock transformers scores each prompt, spelled out."""

import asyncio
import json
import math
from itertools import count

import pytest
from folders import REAL_MODEL, Oracle, bank, save_tiny_model, tiny_tokenizer

import medschool
from medschool.errors import InputError

ROW = {"question": "Which {dose}?", "options": ["w", "x", "y", "z"], "answer": "B"}
SHOT = {"question": "Shown first?", "options": ["p", "q", "r", "s"], "answer": "C"}
OPTIONS, SHOT_OPTIONS = "A. w\nB. x\nC. y\nD. z", "A. p\nB. q\nC. r\nD. s"
ASK = "Answer this medical exam question by letter.\n\n"


@pytest.fixture
def sit(model_folder, tmp_path):
    runs = count()

    def sit(data, model=model_folder, **options):
        return medschool.exam(
            model, data, dtype="float32", out=tmp_path / f"run{next(runs)}", **options
        )

    return sit


@pytest.fixture
def expect(model_folder):
    def expect(result, prompt, *endings, model=model_folder):
        expected = Oracle(model).logprobs(prompt, *endings)
        assert list(result.answers[0].logprobs.values()) == pytest.approx(expected, abs=1e-4)
        assert result.answers[0].choice == "ABCD"[expected.index(max(expected))]

    return expect


def first_prompt(result):
    (prompt,) = json.loads((result.folder / "first-prompts.json").read_text()).values()
    return prompt


def test_the_default_is_the_chat_template_with_one_start_token(sit, expect, write_rows):
    shots = write_rows([SHOT], "shots.jsonl")
    expect(
        sit(write_rows([ROW]), shots=1, exemplars=shots, system="Be careful."),
        f"<s><|system|>Be careful.<|end|><|user|>{ASK}Question: Shown first?\n{SHOT_OPTIONS}<|end|>"
        f"<|assistant|>Answer: C<|end|><|user|>{ASK}Question: Which {{dose}}?\n{OPTIONS}<|end|>"
        "<|assistant|>Answer:",
    )


def test_a_model_without_a_template_gets_plain_text(sit, expect, write_rows, tmp_path):
    model = save_tiny_model(tmp_path / "base", tiny_tokenizer(None))
    result = sit(write_rows([ROW | {"context": "A note."}]), model)
    expect(result, f"<s>{ASK}A note.\n\nQuestion: Which {{dose}}?\n{OPTIONS}\nAnswer:", model=model)
    with pytest.raises(InputError, match="no chat template"):
        sit(write_rows([ROW]), model, chat=True)


def test_earlier_turns_come_before_the_question(sit, expect, write_rows):
    turns = [{"role": "user", "content": "I cough."}, {"role": "assistant", "content": "Since?"}]
    expect(
        sit(write_rows([ROW | {"messages": turns}])),
        "<s><|user|>I cough.<|end|><|assistant|>Since?<|end|>"
        f"<|user|>{ASK}Question: Which {{dose}}?\n{OPTIONS}<|end|><|assistant|>Answer:",
    )


def test_lm_eval_medqa_keeps_stray_spaces(sit, expect, write_rows):
    row = {
        "question": "Which? ",
        "options": dict(zip("ABCD", "wxyz", strict=True)),
        "answer_idx": "A",
    }
    result = sit(
        write_rows([row]), prompt="lm-eval", shots=1, exemplars=write_rows([SHOT], "s.jsonl")
    )
    expect(
        result,
        f"<s>Question: Shown first?\n{SHOT_OPTIONS}\nAnswer: C\n\n"
        f"Question: Which? \n{OPTIONS}\nAnswer:",
    )


def test_lm_eval_medmcqa(sit, expect, write_rows):
    row = {
        "question": "Which?",
        "opa": "w",
        "opb": "x",
        "opc": "y",
        "opd": "z",
        "cop": 4,
        "exp": "z",
    }
    expect(
        sit(write_rows([row]), prompt="lm-eval"),
        f"<s>Question: Which?\nChoices:\n{OPTIONS}\nAnswer:",
    )


def test_lm_eval_pubmedqa(sit, expect, write_rows):
    row = {
        "QUESTION": "Is it?",
        "CONTEXTS": ["One.", "Two."],
        "final_decision": "no",
        "LONG_ANSWER": "No.",
    }
    result = sit(write_rows([{"123": row}]), prompt="lm-eval")
    expect(result, "<s>Abstract: One.\nTwo.\nQuestion: Is it?\nAnswer:", [" yes", " no", " maybe"])
    assert (list(result.answers[0].logprobs), result.answers[0].key) == (["A", "B", "C"], "B")


def test_yes_no_and_maybe_get_letters_by_default(sit, expect, write_rows):
    row = {"QUESTION": "Is it?", "CONTEXTS": ["One."], "final_decision": "no"}
    result = sit(write_rows([{"123": row}]), chat=False, shuffles=1)
    prompt = f"<s>{ASK}One.\n\nQuestion: Is it?\nA. yes\nB. no\nC. maybe\nAnswer:"
    expect(result, prompt, [" A", " B", " C"])
    assert len(result.answers[0].shuffles) == 1


def test_lm_eval_mmlu_plain_and_in_a_chat(sit, expect, tmp_path):
    for split, line in {"test": "Which one? ,w,x,y,z,B", "dev": "Shown first?,p,q,r,s,C"}.items():
        (tmp_path / "mmlu" / split).mkdir(parents=True)
        (tmp_path / "mmlu" / split / f"medical_genetics_{split}.csv").write_text(line)
    header = (
        "The following are multiple choice questions (with answers) about medical genetics.\n\n"
    )
    shot, question = f"Shown first?\n{SHOT_OPTIONS}\nAnswer:", f"Which one?\n{OPTIONS}\nAnswer:"
    expect(sit(tmp_path / "mmlu", prompt="lm-eval", shots=1), f"<s>{header}{shot} C\n\n{question}")
    expect(
        sit(tmp_path / "mmlu", prompt="lm-eval", shots=1, chat=True),
        f"<s><|system|>{header}<|end|><|user|>{shot}<|end|><|assistant|>C<|end|>"
        f"<|user|>{question}<|end|><|assistant|>",
        "ABCD",
    )


def test_a_users_template(sit, expect, write_rows, tmp_path):
    template = tmp_path / "french.txt"
    template.write_bytes("Énoncé : {{ question }}\r\n{options}\r\nRéponse :\r\n".encode("cp1252"))
    result = sit(write_rows([ROW | {"context": "A note."}]), template=template, chat=False)
    expect(result, f"<s>A note.\n\nÉnoncé : Which {{dose}}?\n{OPTIONS}\nRéponse :")


@pytest.mark.parametrize("text", ["{question}", "{question} {options} {answer}"])
def test_a_template_that_would_hide_or_reveal_something_is_refused(sit, write_rows, tmp_path, text):
    (tmp_path / "t.txt").write_text(text)
    with pytest.raises(InputError, match=r"\{options\}"):
        sit(write_rows([ROW]), template=tmp_path / "t.txt")


def test_a_list_of_letters_counts_only_where_it_stops(sit, write_rows, model_folder):
    result = sit(write_rows([ROW | {"answer": "A, C"}]))
    begins, goes_on = Oracle(model_folder).logprobs(first_prompt(result), [" A, C", " A, C,"])
    logprobs = result.answers[0].logprobs
    assert logprobs["AC"] == pytest.approx(math.log(math.exp(begins) - math.exp(goes_on)), abs=1e-4)
    assert (len(logprobs), result.results[0].chance) == (15, 1 / 15)


def test_scores_do_not_depend_on_order_batching_or_sharing(sit, write_rows):
    rows, shots = bank(30), {"shots": 2, "exemplars": write_rows(bank(2, 100), "shots.jsonl")}
    together = sit(write_rows(rows), **shots)
    backwards = sit(write_rows(rows[::-1]), memory=0.0004, **shots).answers[::-1]
    for one, other in zip(together.answers, backwards, strict=True):
        assert one.logprobs == pytest.approx(other.logprobs, abs=1e-4)
    alone = sit(write_rows(rows[17:18]), **shots).answers[0]
    assert alone.logprobs == pytest.approx(together.answers[17].logprobs, abs=1e-4)
    assert together.tokens.computed < together.tokens.requested / 2


def test_a_test_question_is_never_an_exemplar(sit, write_rows):
    rows = bank(3)
    disguised = rows[2] | {
        "question": rows[2]["question"].upper(),
        "options": ["b", "a"],
        "answer": "A. b",
    }
    pool = write_rows([disguised, SHOT, *bank(1, 50)], "pool.jsonl")
    result = sit(write_rows(rows), shots=2, exemplars=pool, limit=1)
    prompt = first_prompt(result).lower()
    assert "patient 2" not in prompt
    assert prompt.index("shown first") < prompt.index("patient 50") < prompt.index("patient 0")
    with pytest.raises(InputError, match="only 2 are not also questions"):
        sit(write_rows(rows), shots=3, exemplars=pool)


def test_a_prompt_past_the_context_is_reported_and_never_cut(sit, write_rows):
    long = [ROW | {"context": "Allergic to penicillin. " * n} for n in (200, 20_000)]
    result = sit(write_rows([*bank(2), *long]))
    assert [row.status for row in result.answers] == ["answered"] * 2 + ["too_long"] * 2
    assert (result.answers[2].choice, result.answers[2].correct) == (None, False)
    assert (result.results[0].questions, result.results[0].statuses["too_long"]) == (4, 2)
    assert "reads at most 1,024" in result.incomplete


def test_subsets(sit, write_rows):
    data = write_rows(bank(40))

    def indexes(**options):
        return [row.index for row in sit(data, **options).answers]

    assert indexes(limit=3) == [0, 1, 2]
    assert indexes(sample=5, seed=1) == indexes(sample=5, seed=1) != indexes(sample=5, seed=2)


def test_it_works_inside_a_notebooks_event_loop(sit, write_rows):
    async def cell():
        return sit([write_rows(bank(3)), write_rows(bank(2), "other.jsonl")])

    result = asyncio.run(cell())
    assert [(score.dataset, score.questions) for score in result.results] == [
        ("bank", 3),
        ("other", 2),
    ]


@pytest.mark.real_model
def test_a_real_model_matches_stock_transformers(sit):
    result = sit("sample", REAL_MODEL, shots=2, limit=4)
    expected = Oracle(REAL_MODEL).logprobs(first_prompt(result))
    assert list(result.answers[0].logprobs.values()) == pytest.approx(expected, abs=1e-3)
    assert sum(map(math.exp, expected)) > 0.8  # the prompt leads the model to a letter
