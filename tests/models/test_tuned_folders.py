"""What `tune` leaves behind, used as MODEL. Stock PEFT is the oracle."""

import asyncio
import json
import shutil
from dataclasses import replace

import peft
import pytest
import torch
from folders import Oracle, save_tiny_model
from safetensors.torch import save_file
from tiny import tiny_model

from medschool.data.question import Message
from medschool.engine.soft import soft_ids, splice_soft_prompt
from medschool.errors import InputError, RefusedError, TooLongError
from medschool.models.language import Language
from medschool.models.locate import hash_folder, locate
from medschool.models.opening import OpenModels, Resources, Wanted
from medschool.models.protocol import Chat, Sampling
from medschool.models.tuned import FILE, Tuned

PROMPTS = ["Gout?", "Which drug suits a patient with gout and a stomach ulcer?", "Which drug?"]
SOFT = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=5)


def save_adapter(base, folder, seed=0, *, soft=True, tuned=None, **recorded):
    model = Oracle(base).model
    torch.manual_seed(seed)
    lora = peft.LoraConfig(
        task_type="CAUSAL_LM", r=4, target_modules="all-linear", init_lora_weights=False
    )
    peft.get_peft_model(model, replace(SOFT) if soft else lora).save_pretrained(folder)
    path = folder / "adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | recorded))
    if tuned:
        tuned.save(folder)
    return folder


def profile(path, base, *adapters, more=""):
    entries = ", ".join(f"{{path = '{folder}', weight = {weight}}}" for folder, weight in adapters)
    path.write_text(f"model = '{base}'\nadapters = [{entries}]\n{more}")
    return path


def answers(*models):
    """For each model and prompt, all in flight at once: a score and four greedy tokens."""
    wanted = [Wanted(locate(model).spec, False, "float32") for model in models]

    async def one(model, prompt):
        scores, (reply,) = await asyncio.gather(
            model.score(prompt, [" B"]),
            model.generate(prompt, Sampling(min_tokens=4, max_tokens=4)),
        )
        return scores.logprobs[0], list(reply.token_ids)

    async def every(opened):
        return await asyncio.gather(
            *(one(opened[n], p) for n in range(len(models)) for p in PROMPTS)
        )

    with OpenModels(wanted, Resources("cpu", None, 1, 1)) as opened:
        (engine,) = opened.engines
        return asyncio.run(every(opened)), engine.plain_reason


@torch.no_grad()
def stock_answers(base, model):
    found = []
    for prompt in PROMPTS:
        tokens, joined = map(Oracle(base).tokenizer.encode, (prompt, prompt + " B"))
        (letter,) = joined[len(tokens) :]
        score, written = model(torch.tensor([tokens])).logits[0, -1].log_softmax(-1)[letter], []
        for _ in range(4):
            logits = model(torch.tensor([tokens + written])).logits[0, -1]
            logits[2] = -torch.inf
            written.append(int(logits.argmax()))
        found.append((pytest.approx(score.item(), abs=2e-4), written))
    return found


@pytest.mark.parametrize("name", ["llama+biases", "gemma3_text", "granite", "bloom", "gpt2", "opt"])
def test_soft_ids_give_pefts_logits_and_gradient(name):
    changes = {"embedding_multiplier": 3.0} if name == "granite" else {}
    model = tiny_model(name, **changes)
    width = model.get_input_embeddings().weight.shape[1]
    stock = peft.get_peft_model(tiny_model(name, **changes), replace(SOFT, token_dim=width)).eval()
    theirs = stock.prompt_encoder["default"].embedding.weight
    ours, names = theirs.detach().clone().requires_grad_(), list(model.state_dict())
    splice_soft_prompt(model, lambda: ours)
    actual = model(torch.tensor([[*soft_ids(5), 1, 7, 8]])).logits
    expected = stock(torch.tensor([[1, 7, 8]])).logits
    torch.testing.assert_close(actual, expected)
    actual[0, -1, 9].backward()
    expected[0, -1, 9].backward()
    torch.testing.assert_close(ours.grad, theirs.grad)
    assert list(model.state_dict()) == names


@pytest.mark.parametrize(("name", "on_tree"), [("llama", True), ("bloom", False)])
def test_soft_prompts_in_one_batch_match_peft_and_share_nothing(tmp_path, name, on_tree):
    base = save_tiny_model(tmp_path / "base", name=name)
    first, second = (save_adapter(base, tmp_path / str(seed), seed) for seed in (1, 2))
    lora = save_adapter(base, tmp_path / "lora", soft=False)
    both = profile(tmp_path / "both.toml", base, (lora, 1), (first, 1))

    def stock(*adapters):
        model = Oracle(base).model
        for folder in adapters:
            model = peft.PeftModel.from_pretrained(model, folder)
            model = model.merge_and_unload() if folder == lora else model
        return stock_answers(base, model)

    actual, plain_reason = answers(first, second, base, lora, both)
    assert actual == stock(first) + stock(second) + stock() + stock(lora) + stock(lora, first)
    assert len({round(score, 3) for score, _ in actual}) == len(actual)
    assert (plain_reason is None) == on_tree


def test_mixes_of_loras_in_one_batch_are_their_summed_deltas(model_folder, tmp_path):
    loras = [save_adapter(model_folder, tmp_path / str(n), n, soft=False) for n in (1, 2)]
    ends = [peft.AutoPeftModelForCausalLM.from_pretrained(f).merge_and_unload() for f in loras]
    mixes, expected = [(0, 0), (0.5, -1), (0, 1), (-0.25, 0)], []
    for mix in mixes:
        model = Oracle(model_folder).model
        for name, weight in model.state_dict().items():
            weight += sum(
                w * (e.state_dict()[name] - weight) for w, e in zip(mix, ends, strict=True)
            )
        expected += stock_answers(model_folder, model)
    paths = [
        profile(tmp_path / f"{n}.toml", model_folder, *zip(loras, mix, strict=True))
        for n, mix in enumerate(mixes)
    ]
    assert answers(*paths)[0] == expected


@pytest.mark.parametrize(
    "tensors",
    [{"other": (5, 64)}, {"prompt_embeddings": (4, 64)}, {"prompt_embeddings": (5, 32)}],
)
def test_a_missing_or_misshapen_soft_prompt_is_refused(model_folder, tmp_path, tensors):
    folder = save_adapter(model_folder, tmp_path / "soft")
    save_file({n: torch.ones(s) for n, s in tensors.items()}, folder / "adapter_model.safetensors")
    with pytest.raises(InputError, match="should be 5 by 64"):
        answers(folder)


@pytest.mark.parametrize("weights", [[0.5], [1, 1]])
def test_a_profile_takes_one_whole_soft_prompt(model_folder, tmp_path, weights):
    soft = save_adapter(model_folder, tmp_path / "soft")
    with pytest.raises(InputError, match="one at most, with weight 1"):
        locate(profile(tmp_path / "p.toml", model_folder, *((soft, w) for w in weights)))


def test_a_weight_that_would_scale_only_part_of_an_adapter_is_refused(model_folder, tmp_path):
    dora = save_adapter(model_folder, tmp_path / "dora", soft=False, use_dora=True)
    with pytest.raises(InputError, match="use_dora"):
        locate(profile(tmp_path / "p.toml", model_folder, (dora, 0.5)))


def test_what_the_folders_remember_goes_into_the_prompt(model_folder, tmp_path):
    base = shutil.copytree(model_folder, tmp_path / "base")
    Tuned("One.", seen=frozenset("a"), chat=True).save(base)
    first = Tuned("One.\n\nTwo.", (("Q", "A"),), seen=frozenset("b"))
    soft = save_adapter(base, tmp_path / "soft", tuned=first)
    lora = save_adapter(base, tmp_path / "lora", soft=False, tuned=Tuned("3", seen=frozenset("c")))
    path = profile(tmp_path / "p.toml", base, (soft, 1), (lora, 0), more="system = 'Four.'")
    spec = locate(path).spec
    assert (spec.tuned.seen, spec.tuned.chat, spec.base_name) == (set("abc"), True, str(base))
    language, system = Language(spec, chat=True), "One.\n\nTwo.\n\n3\n\nFour."
    turns = f"<|system|>{system}<|end|><|user|>Q<|end|><|assistant|>A<|end|><|user|>Gout?<|end|>"
    for prompt, text in [
        ("Gout?", f"<s>{system}\n\nQ\nA\n\nGout?"),
        (Chat((Message("user", "Gout?"),)), f"<s>{turns}<|assistant|>"),
    ]:
        tokens, _ = language.to_continue(prompt, "off")
        assert tokens == soft_ids(5) + language.tokenizer.encode(text, add_special_tokens=False)
    with pytest.raises(TooLongError, match="1,020 of them soft"):
        Language(replace(spec, soft_tokens=1020), chat=False).to_score("Gout?", [" A"])


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ('{"format_version": 1, "seen": ["a"', InputError),
        ('{"format_version": 1, "seen": "abc"}', InputError),
        ('{"format_version": 1}', InputError),
        ("[]", InputError),
        ('{"format_version": 2}', RefusedError),
    ],
)
def test_a_damaged_or_newer_record_is_never_ignored(model_folder, tmp_path, content, error):
    folder = shutil.copytree(model_folder, tmp_path / "copy")
    (folder / FILE).write_text(content)
    with pytest.raises(error, match=FILE):
        locate(folder)


def test_a_local_base_is_known_by_its_hash(model_folder, tmp_path):
    base = shutil.copytree(model_folder, tmp_path / "base")
    lora = save_adapter(base, tmp_path / "lora", soft=False, revision=hash_folder(base))
    assert isinstance(peft.AutoPeftModelForCausalLM.from_pretrained(lora), peft.PeftModel)
    for name in ("report.html", "answers.html", "README.md", "run.json", "steps.jsonl", ".lock"):
        (base / name).write_text("{}")
    assert locate(lora).spec.base.folder == base
    moved = base.rename(tmp_path / "moved")
    with pytest.raises(InputError, match=r"no longer at .* a profile"):
        locate(lora)
    assert locate(profile(tmp_path / "p.toml", moved, (lora, 1))).spec.base.folder == moved
    save_tiny_model(base, initializer_range=0.1)
    with pytest.raises(InputError, match="has changed since"):
        locate(lora)


def test_unfinished_tuning_is_named(model_folder, tmp_path):
    (tmp_path / "run.json").write_text('{"job": "tune"}')
    for model in (tmp_path, profile(tmp_path / "p.toml", model_folder, (tmp_path, 1))):
        with pytest.raises(InputError, match="tuning has not finished"):
            locate(model)


def test_a_model_without_weights_downloads_none(model_folder, tmp_path, monkeypatch):
    bare, asked = tmp_path / "commit", []
    shutil.copytree(model_folder, bare, ignore=shutil.ignore_patterns("*.safetensors"))
    monkeypatch.setattr("medschool.data.hub.download", lambda *a: asked.extend(a[2]) or bare)
    assert locate("owner/name", weights=False).spec.base_name == "owner/name"
    assert "*.json" in asked
    assert "*.safetensors" not in asked
    with pytest.raises(InputError, match="no weights"):
        locate(bare)
