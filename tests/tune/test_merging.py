"""Merging, against deltas multiplied out by hand and against the unmerged adapter in PEFT."""

import json

import peft
import pytest
import torch
from folders import Oracle, save_tiny_model
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

from medschool.errors import InputError, MedschoolError, RefusedError
from medschool.models.locate import locate
from medschool.models.merged import load_merged
from medschool.models.tuned import Tuned
from medschool.school.tune.merging import merge


def save_lora(base, folder, seed=0, **settings):
    model = Oracle(base).model
    torch.manual_seed(seed)
    settings = {"target_modules": ["q_proj", "up_proj"]} | settings
    model = peft.get_peft_model(
        model, peft.LoraConfig(r=4, lora_alpha=2, init_lora_weights=False, **settings)
    )
    with torch.no_grad():
        for weight in filter(lambda weight: weight.requires_grad, model.parameters()):
            weight += 0.02 * torch.randn_like(weight)
    model.save_pretrained(folder, save_embedding_layers=False)
    return folder


@pytest.mark.parametrize(
    ("stored", "asked", "dtype"),
    [
        (torch.float32, "auto", torch.float32),
        (torch.float32, "bfloat16", torch.bfloat16),
        (torch.bfloat16, "auto", torch.bfloat16),
    ],
)
def test_weighted_deltas_are_summed_and_rounded_once(tmp_path, stored, asked, dtype):
    base = save_tiny_model(tmp_path / "base", dtype=stored)
    (base / "generation_config.json").write_text('{"temperature": 0.6, "eos_token_id": [2, 5]}')
    mix = {"a": 0.7, "b": -0.4, "c": 0}
    expected = {name: w.float() for name, w in load_file(base / "model.safetensors").items()}
    for seed, (name, share) in enumerate(mix.items()):
        lora = load_file(save_lora(base, tmp_path / name, seed) / "adapter_model.safetensors")
        Tuned(f"Be {name}.", seen=frozenset(name)).save(tmp_path / name)
        (tmp_path / name / "README.md").write_text(f"---\ntag: x\n---\n# Card {name}")
        for key in (key for key in lora if "lora_A" in key):
            weight = expected[key.removeprefix("base_model.model.").replace(".lora_A", "")]
            weight += share * 0.5 * lora[key.replace("lora_A", "lora_B")] @ lora[key]
    adapters = ", ".join(f"{{path = '{name}', weight = {share}}}" for name, share in mix.items())
    (tmp_path / "p.toml").write_text(f"model = 'base'\nsystem = 'S'\nadapters = [{adapters}]")

    result = merge(tmp_path / "p.toml", out=tmp_path / "out", dtype=asked)
    saved = load_file(result.folder / "model.safetensors")
    assert saved.keys() == expected.keys()
    for name, weight in saved.items():
        assert weight.dtype == dtype
        # The order of a float32 sum may tip a rare value to the next bfloat16.
        assert ((weight - expected[name].to(dtype)).abs() > 1e-6).float().mean() < 0.002
    spec = locate(result.folder).spec
    assert spec.tuned == Tuned("Be a.\n\nBe b.\n\nBe c.\n\nS", seen=frozenset("abc"))
    assert spec.has_chat_template
    stock = AutoModelForCausalLM.from_pretrained(result.folder)
    assert (stock.dtype, stock.generation_config.eos_token_id) == (dtype, [2, 5])
    card = (result.folder / "README.md").read_text()
    assert all(text in card for text in (result.base_revision, "`b` | -0.4", "> # Card a"))
    assert str(tmp_path) not in card
    assert not any(p.stat().st_mode & 0o077 for p in (result.folder, *result.folder.iterdir()))
    assert json.loads(json.dumps(result.to_dict()))["seen"] == 3


@pytest.mark.parametrize(
    "settings",
    [
        {"target_modules": ["lm_head"]},
        {"target_modules": ["embed_tokens"]},
        {"modules_to_save": ["lm_head"]},
        {"use_dora": True},
        {"bias": "all"},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_merged_model_says_what_the_adapter_does(tmp_path, settings):
    base = save_tiny_model(tmp_path / "base", name="llama+biases")  # its embeddings are tied
    lora, tokens = save_lora(base, tmp_path / "lora", **settings), torch.tensor([[1, 50, 60, 70]])
    expected = peft.PeftModel.from_pretrained(Oracle(base).model, lora)(tokens).logits
    (tmp_path / "out").mkdir()
    merged = Oracle(merge(lora, out=tmp_path / "out").folder).model
    torch.testing.assert_close(merged(tokens).logits, expected, atol=1e-4, rtol=1e-4)


def test_a_merged_model_can_be_tuned_whole(model_folder, tmp_path):
    model = load_merged(locate(save_lora(model_folder, tmp_path)).spec, "cpu", "float32")
    trainable = [name for name, weight in model.named_parameters() if weight.requires_grad]
    assert trainable == list(Oracle(model_folder).model.state_dict())
    assert not hasattr(model, "peft_config")


def test_what_cannot_be_merged_leaves_nothing(model_folder, tmp_path, monkeypatch):
    lora, out = save_lora(model_folder, tmp_path / "lora"), tmp_path / "out"
    soft = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=3)
    peft.get_peft_model(Oracle(model_folder).model, soft).save_pretrained(tmp_path / "soft")
    with pytest.raises(InputError, match="soft prompt"):
        merge(tmp_path / "soft", out=out)
    with pytest.raises(InputError, match="no adapter"):
        merge(model_folder, out=out)
    with pytest.raises(RefusedError, match="not empty"):
        merge(lora, out=lora)

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(MedschoolError, match="disk is full"):
        merge(lora, out=out)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lora", "soft"]
