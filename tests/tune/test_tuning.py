"""`tune` from files to folders, against stock transformers and PEFT on text spelt out here."""

import json
import math

import peft
import pytest
import torch
from folders import CHAT, REAL_MODEL, Oracle, bank, save_tiny_model, tiny_tokenizer
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

import medschool
from medschool import InputError, RefusedError
from medschool.models.locate import locate


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def summed(model, tokenizer, prompt, reply):
    """A reply's negative log-probability under stock code, and its length."""
    start = len(tokenizer.encode(prompt, add_special_tokens=False))
    tokens = torch.tensor([tokenizer.encode(prompt + reply, add_special_tokens=False)])
    labels = tokens.clone()
    labels[0, :start] = -100
    count = tokens.shape[1] - start
    return model(input_ids=tokens, labels=labels).loss * count, count


def mean_loss(model, tokenizer, texts):
    losses, counts = zip(*(summed(model, tokenizer, *pair) for pair in texts), strict=True)
    return sum(losses) / sum(counts)


def chats(path, system=""):
    opening = "<s>" + (f"<|system|>{system}<|end|>" if system else "")
    return [
        (f"{opening}<|user|>{row['question']}<|end|><|assistant|>", f"{row['answer']}<|end|>")
        for row in read(path)
    ]


def stock(folder):
    loader = peft.AutoPeftModelForCausalLM
    loader = loader if (folder / "adapter_config.json").exists() else AutoModelForCausalLM
    return loader.from_pretrained(folder, dtype=torch.float32).eval()


def test_full_tuning_takes_the_steps_that_a_stock_loop_takes(tune, answers, model_folder):
    result = tune("full", answers, steps=3, batch_size=24, learning_rate=1e-3, weight_decay=0.1)
    oracle = Oracle(model_folder)
    optimizer = torch.optim.AdamW(oracle.model.parameters(), weight_decay=0.1)
    for point, rate in zip(result.training_curve, [1e-3, 0.55e-3, 1e-4], strict=True):
        loss = mean_loss(oracle.model, oracle.tokenizer, chats(answers))
        assert point.loss == pytest.approx(loss.item(), rel=1e-4)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(oracle.model.parameters(), 1.0)
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()
    tuned = mean_loss(stock(result.folder), oracle.tokenizer, chats(answers))
    expected = mean_loss(oracle.model, oracle.tokenizer, chats(answers))
    assert tuned.item() == pytest.approx(expected.item(), rel=1e-4)


@pytest.mark.parametrize("method", ["prompt", "lora", "full"])
def test_stock_code_loads_the_best_checkpoint_and_gets_its_held_out_loss(
    method, tune, write_rows, model_folder, tmp_path
):
    # Any one of these that is held out contradicts the rest, so its loss soon rises again.
    words = ["Rest", "Heparin now", "Insulin daily", "Digoxin", "Aspirin", "Surgery"]
    path = write_rows([{"question": f"Case {n}?", "answer": w} for n, w in enumerate(words)])
    (tmp_path / "told.txt").write_text("Be brief.\r\n", encoding="utf-16")
    options = {"instruction": tmp_path / "told.txt", "validation": 0.17, "evaluate_every": 1}
    result = tune(method, path, steps=12, learning_rate=0.03, **options)

    tokenizer = AutoTokenizer.from_pretrained(model_folder)
    (shown,) = result.answers
    held = [pair for pair in chats(path, "Be brief.") if shown.question in pair[0]]
    best = min(result.held_out_curve, key=lambda point: point.loss)
    assert result.kept_step == best.step
    assert result.held_out.after == pytest.approx(best.loss, rel=1e-5)
    assert mean_loss(stock(result.folder), tokenizer, held).item() == pytest.approx(best.loss, 1e-4)
    before = mean_loss(stock(model_folder), tokenizer, held).item()
    assert result.held_out.before == pytest.approx(before, rel=1e-4)
    assert before != pytest.approx(best.loss, rel=1e-3)
    assert method != "full" or best.step < 12
    for name in ("report.html", "README.md", "run.json"):
        assert shown.question not in (result.folder / name).read_text()
    assert all(path.stat().st_mode & 0o077 == 0 for path in result.folder.iterdir())


def test_the_real_end_token_is_a_target_when_it_is_also_the_pad(tune, answers, tmp_path):
    tokenizer = tiny_tokenizer()
    tokenizer.pad_token = tokenizer.eos_token
    folder = save_tiny_model(tmp_path / "padded", tokenizer, pad_token_id=2)
    result = tune("lora", answers, model=folder, steps=1, batch_size=24)
    expected = mean_loss(stock(folder), tokenizer, chats(answers))
    assert result.loss.first == pytest.approx(expected.item(), rel=1e-5)


def test_an_end_token_that_a_file_spells_out_is_not_learnt_as_text(tune, write_rows, model_folder):
    path = write_rows([{"prompt": "Gout?", "completion": "Urate <|end|>"}])
    oracle, texts = Oracle(model_folder), [("<s><|user|>Gout?<|end|><|assistant|>", "Urate<|end|>")]
    expected = mean_loss(oracle.model, oracle.tokenizer, texts).item()
    assert tune("lora", path, steps=1).loss.first == pytest.approx(expected, rel=1e-5)


def test_each_reply_of_a_transcript_is_learned_and_nothing_else(tune, write_rows, model_folder):
    turns = [("system", "Be kind"), ("user", "Hi"), ("assistant", "Hello"), ("user", "Gout?")]
    turns += [("assistant", "Urate crystals")]
    path = write_rows([{"messages": [{"role": r, "content": c} for r, c in turns]}])
    first = "<s><|system|>Be kind<|end|><|user|>Hi<|end|><|assistant|>"
    second = first + "Hello<|end|><|user|>Gout?<|end|><|assistant|>"
    oracle = Oracle(model_folder)
    texts = [(first, "Hello<|end|>"), (second, "Urate crystals<|end|>")]
    result = tune("lora", path, steps=1)
    assert result.loss.first == pytest.approx(
        mean_loss(oracle.model, oracle.tokenizer, texts).item()
    )
    assert result.tokens.computed == len(oracle.tokenizer.encode("".join(texts[1]))) - 2


def test_without_a_template_the_instruction_and_exemplars_come_first(
    tune, write_rows, model_folder, tmp_path
):
    shown = write_rows([{"question": "Fever?", "answer": "Fluids"}], "shown.jsonl")
    (tmp_path / "told.txt").write_text("Be brief.")
    path = write_rows([{"question": "Gout?", "answer": "Urate"}])
    result = tune(
        "lora", path, steps=1, chat=False, exemplars=shown, instruction=tmp_path / "told.txt"
    )
    prompt = "<s>Be brief.\n\nQuestion: Fever?\nAnswer: Fluids\n\nQuestion: Gout?\nAnswer:"
    oracle = Oracle(model_folder)
    expected = mean_loss(oracle.model, oracle.tokenizer, [(prompt, " Urate<|end|>")])
    assert result.loss.first == pytest.approx(expected.item(), rel=1e-5)


def test_pretraining_predicts_every_token_once_in_windows(tune, model_folder, tmp_path):
    text = "Gout is caused by urate crystals in a joint. " * 6
    (tmp_path / "note.txt").write_text(text)
    result = tune("pretrain", tmp_path / "note.txt", steps=1, batch_size=99, max_length=16)
    oracle = Oracle(model_folder)
    tokens = oracle.tokenizer.encode(f"<s>{text.strip()}<|end|>", add_special_tokens=False)
    windows = [torch.tensor([tokens[n : n + 16]]) for n in range(0, len(tokens) - 1, 15)]
    total = sum(oracle.model(w, labels=w).loss * (w.shape[1] - 1) for w in windows)
    assert result.loss.first == pytest.approx(total.item() / (len(tokens) - 1), rel=1e-5)


def test_pretraining_from_scratch_needs_no_weights_and_follows_the_seed(tune, tmp_path):
    folder = save_tiny_model(tmp_path / "shape", initializer_range=0.02)
    (folder / "model.safetensors").unlink()
    (tmp_path / "note.txt").write_text("Gout is caused by urate crystals in a joint. " * 200)
    options = {"model": folder, "from_scratch": True, "max_length": 32, "validation": None}
    runs = [
        tune("pretrain", tmp_path / "note.txt", out=f"run{n}", steps=20, seed=seed, **options)
        for n, seed in enumerate([1, 1, 2])
    ]
    assert runs[0].loss.first == pytest.approx(math.log(608), abs=0.2)
    assert runs[0].loss.last < runs[0].loss.first - 1
    assert runs[0].loss == runs[1].loss != runs[2].loss
    assert stock(runs[0].folder).config.vocab_size == 608


@pytest.mark.parametrize("start", ["lora", "prompt"])
def test_dpo_from_an_adapter_has_that_adapter_as_its_frozen_reference(
    start, tune, answers, pairs, model_folder
):
    taught = tune(start, answers, out="sft", learning_rate=0.02).folder
    kept = (taught / "adapter_model.safetensors").read_bytes()
    options = {"model": taught, "batch_size": 24, "learning_rate": 1e-3, "beta": 0.2}
    one, two = (tune("dpo", pairs, out=f"dpo{steps}", steps=steps, **options) for steps in (1, 2))
    assert two.loss.first == pytest.approx(math.log(2), abs=1e-6)
    assert (taught / "adapter_model.safetensors").read_bytes() == kept

    tokenizer, losses = AutoTokenizer.from_pretrained(model_folder), []
    models = stock(one.folder), stock(taught)
    for row in read(pairs):
        prompt = f"<s><|user|>{row['prompt']}<|end|><|assistant|>"
        (new_chosen, new_rejected), (old_chosen, old_rejected) = (
            [-summed(m, tokenizer, prompt, f"{row[k]}<|end|>")[0] for k in ("chosen", "rejected")]
            for m in models
        )
        margin = 0.2 * ((new_chosen - old_chosen) - (new_rejected - old_rejected))
        losses.append(-torch.sigmoid(margin).log().item())
    assert two.loss.last == pytest.approx(sum(losses) / len(losses), rel=1e-3)
    assert two.loss.last < math.log(2) - 1e-3


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_dpo_in_half_precision_starts_at_ln_2_and_learns_to_prefer(dtype, tune, pairs):
    result = tune("dpo", pairs, steps=8, validation=0.35, learning_rate=2e-3, dtype=dtype)
    assert result.loss.first == pytest.approx(math.log(2), abs=1e-6)
    assert result.held_out.before == pytest.approx(math.log(2), abs=1e-6)
    assert result.held_out.preferences.accuracy.value == 1
    assert result.held_out.interval[1] < 0


def test_examples_that_cannot_be_used_are_left_out_and_counted(tune, write_rows):
    rows = [
        {"prompt": "Gout?", "chosen": "Urate", "rejected": "Iron"},
        {"prompt": "Fever?", "chosen": "Fluids " * 60 + "yes", "rejected": "Fluids " * 60 + "no"},
        {"prompt": "Cough?", "chosen": "Rest", "rejected": "Rest"},
        {"prompt": "Rash?", "chosen": "", "rejected": "Rest"},
    ]
    result = tune("dpo", write_rows(rows), max_length=50)
    (data,) = result.data
    assert (data.too_long, data.same_answers, data.no_target) == (
        ["line 2"],
        ["line 3"],
        ["line 4"],
    )
    assert data.examples == 1 and math.isfinite(result.loss.last)
    with pytest.raises(InputError, match="have more than 5 tokens"):
        tune("dpo", write_rows(rows), max_length=5, out="none")


def test_a_question_is_held_out_with_all_of_its_answers_in_every_file(tune, write_rows):
    rows = [{"question": f"Case {n % 10}?", "answer": f"Answer {n}"} for n in range(30)]
    files = write_rows(rows, "a.jsonl"), write_rows(rows[:9:-1], "b.jsonl")
    result = tune("lora", *files, validation=0.2, weights=[1, 3])
    assert [(d.examples, d.held_out.examples) for d in result.data] == [(24, 6), (16, 4)]
    assert [d.share for d in result.data] == [0.25, 0.75]
    assert len({answer.question for answer in result.answers}) == 2


def test_what_the_model_is_shown_or_was_taught_is_not_held_out(tune, answers, write_rows):
    first = tune("lora", write_rows(read(answers)[:18], "first.jsonl"), out="first", steps=1)
    result = tune("lora", answers, model=first.folder, exemplars=answers, shots=3, validation=0.2)
    assert (result.data[0].examples, result.held_out.examples) == (17, 4)
    assert all(int(a.question.split()[-1][:-1]) >= 18 for a in result.answers)
    again = tune("lora", answers, model=result.folder, out="again", validation=0.1)
    assert "2 of the 2 held-out examples were in the data" in again.notes[0]


def test_placeholders_are_not_learnt_and_unused_columns_are_reported(tune, write_rows):
    answers = ["No", "TBD", "?", "#REF!", "[todo]", "TB"]
    rows = [{"question": f"Case {n}?", "answer": a, "ward": "B"} for n, a in enumerate(answers)]
    result = tune("lora", write_rows(rows))
    assert result.data[0].no_target == [f"line {n}" for n in (2, 3, 4, 5)]
    assert any("ward" in note for note in result.to_dict()["reading_notes"])
    assert "ward" in (result.folder / "answers.html").read_text()


def test_a_file_named_after_a_patient_is_not_named_in_what_may_be_sent(tune, write_rows):
    rows = [{"question": "Gout?", "answer": "Urate"}, {"question": "Why?", "answer": "So " * 99}]
    result = tune("lora", write_rows(rows, "ward/jane_doe.jsonl").parent, max_length=50)
    assert "jane_doe" in result.data[0].too_long[0]
    for name in ("report.html", "README.md"):
        assert "jane" not in (result.folder / name).read_text()


@pytest.mark.parametrize(("answer", "thinking"), [("Rest", "off"), ("<think>Hm</think>Rest", None)])
def test_a_reasoning_model_is_used_as_it_was_taught(answer, thinking, tune, write_rows, tmp_path):
    switch = "{% if enable_thinking is false %}<think></think>{% endif %}"
    folder = save_tiny_model(tmp_path / "thinker", tiny_tokenizer(CHAT + switch))
    result = tune("lora", write_rows([{"question": "Gout?", "answer": answer}]), model=folder)
    assert locate(result.folder).sampling.get("thinking") == thinking


@pytest.mark.parametrize("method", ["prompt", "lora", "full"])
def test_exam_leaves_out_what_was_taught_also_after_more_tuning(method, tune, write_rows, answers):
    first = tune(method, write_rows(bank(3), "taught.jsonl"), out="first", steps=1)
    second = tune(method, answers, model=first.folder, out="second", steps=1)
    result = medschool.exam(
        second.folder, write_rows(bank(8)), out=second.folder.parent / "exam", progress=False
    )
    assert [row.index for row in result.answers] == [3, 4, 5, 6, 7]


def test_exam_puts_a_question_just_as_it_was_taught(tune, write_rows, tmp_path):
    path = write_rows(bank(4))
    result = tune("full", path, steps=60, learning_rate=3e-3)
    scored = medschool.exam(
        result.folder, path, out=tmp_path / "e", include_seen=True, progress=False
    )
    assert result.loss.last < 0.1
    assert all(row.logprobs["ABCD"[row.index]] > -0.2 for row in scored.answers)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("sft", {}, "no method sft"),
        ("lora", {"soft_tokens": 5}, "--soft-tokens is for prompt"),
        ("lora", {"validation": 1}, "--validation"),
        ("lora", {"epochs": 1}, "Choose one"),
        ("lora", {"weights": [1, 2]}, "2 numbers for 1"),
        ("lora", {"learning_rate": math.nan}, "--learning-rate"),
        ("lora", {"model": "http://127.0.0.1:9/v1"}, "server"),
        ("dpo", {}, "chosen"),
        ("prompt", {"soft_tokens": 1024}, "soft prompt"),
    ],
)
def test_bad_input_is_refused_before_a_folder_is_made(method, options, message, tune, answers):
    with pytest.raises(InputError, match=message):
        tune(method, answers, **options)
    assert not (answers.parent / "out").exists()


def test_a_job_that_cannot_fit_says_what_to_change_and_leaves_the_folder_usable(tune, answers):
    with pytest.raises(RefusedError, match=r"needs about .* GB.*tune lora"):
        tune("full", answers, memory=0.001)
    assert tune("lora", answers).complete


def test_no_folder_with_work_in_it_is_overwritten(tune, answers, model_folder):
    first = tune("lora", answers)
    weights = first.folder / "adapter_model.safetensors"
    before = weights.stat().st_mtime_ns
    again = tune("lora", answers)
    assert (again.loss, again.tokens.computed) == (first.loss, 0)
    (first.folder / "steps.jsonl").unlink()
    with pytest.raises(RefusedError, match="steps was 4 and is now 5"):
        tune("lora", answers, steps=5)
    with pytest.raises(RefusedError, match="other settings"):
        medschool.exam(model_folder, "sample", out=first.folder, progress=False)
    with pytest.raises(RefusedError, match=r"no run\.json"):
        tune("full", answers, out=save_tiny_model(answers.parent / "other"))
    assert weights.stat().st_mtime_ns == before


@pytest.mark.real_model
def test_a_real_model_learns_and_stock_peft_agrees_on_the_loss(tune, write_rows):
    rows = [
        {"question": f"Is {n} mg safe?", "answer": "Ask the ward pharmacist."} for n in range(4)
    ]
    result = tune("lora", write_rows(rows), model=REAL_MODEL, steps=3, validation=0.25)
    tokenizer = AutoTokenizer.from_pretrained(REAL_MODEL)
    asked = [{"role": "user", "content": result.answers[0].question}]
    prompt = tokenizer.apply_chat_template(asked, tokenize=False, add_generation_prompt=True)
    loss = mean_loss(stock(result.folder), tokenizer, [(prompt, rows[0]["answer"] + "<|im_end|>")])
    assert loss.item() == pytest.approx(result.held_out.after, rel=1e-3)
    assert result.held_out.after < result.held_out.before - 0.5
    assert not any("plain path" in note for note in result.notes)
    assert {t.dtype for t in load_file(result.folder / "adapter_model.safetensors").values()} == {
        torch.float32
    }
