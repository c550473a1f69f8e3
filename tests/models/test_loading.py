"""Finding and loading models, adapters and profiles, and each way that it fails."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import peft
import pytest
import torch
from folders import Oracle, bank, save_tiny_model, tiny_tokenizer
from huggingface_hub import constants
from safetensors.torch import load_file, save_file
from tiny import tiny_model

import medschool
from medschool.errors import InputError, MedschoolError
from medschool.models import hardware
from medschool.models.locate import locate

PROMPT = (
    "<s>Question: Which drug suits patient 0?\n"
    "A. Aspirin 0\nB. Heparin\nC. Insulin\nD. Digoxin\nAnswer:"
)


@pytest.fixture
def logprobs(write_rows, tmp_path):
    def examine(model, **options):
        options = {"prompt": "lm-eval", "dtype": "float32", "out": tmp_path / "run"} | options
        (row,) = medschool.exam(model, write_rows(bank(1)), **options).answers
        return list(row.logprobs.values())

    return examine


@pytest.fixture
def copy(model_folder, tmp_path):
    return shutil.copytree(model_folder, tmp_path / "copy")


def save_lora(model_folder, folder, seed, **settings):
    """Returns the change that it makes to each weight."""
    torch.manual_seed(seed)
    settings = {"target_modules": "all-linear"} | settings
    config = peft.LoraConfig(r=4, lora_alpha=2, init_lora_weights=False, **settings)
    model = peft.get_peft_model(Oracle(model_folder).model, config)
    model.save_pretrained(folder)
    before = Oracle(model_folder).model.state_dict()
    return {n: w - before[n] for n, w in model.merge_and_unload().state_dict().items()}


def changed_oracle(model_folder, *changes):
    oracle = Oracle(model_folder)
    for name, weight in oracle.model.state_dict().items():
        weight += sum(share * change[name] for share, change in changes)
    return oracle


@pytest.mark.parametrize(
    "settings", [{}, {"use_dora": True}, {"target_modules": ["up_proj", "lm_head"]}], ids=str
)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.15)])
@pytest.mark.filterwarnings("ignore:Setting `save_embedding_layers`")
def test_an_adapter_folder_is_a_model(model_folder, tmp_path, logprobs, settings, dtype, tolerance):
    change = save_lora(model_folder, tmp_path / "lora", 1, **settings)
    expected = changed_oracle(model_folder, (1, change)).logprobs(PROMPT)
    assert expected != pytest.approx(Oracle(model_folder).logprobs(PROMPT), abs=0.2)
    assert logprobs(tmp_path / "lora", dtype=dtype) == pytest.approx(expected, abs=tolerance)
    assert '"prefix tree"' in (tmp_path / "run/run.json").read_text()


def test_a_profile_sums_its_adapters_and_sets_the_system_prompt(model_folder, tmp_path, logprobs):
    changes = [
        (w, save_lora(model_folder, tmp_path / n, s))
        for s, (n, w) in enumerate([("a", 0.7), ("b", -0.4)])
    ]
    profile = tmp_path / "ward.toml"
    profile.write_text(
        f"model = {json.dumps(str(model_folder))}\nsystem = 'Be careful.'\n"
        "adapters = [{path = 'a', weight = 0.7}, {path = 'b', weight = -0.4}]\n"
    )
    prompt = PROMPT.replace("<s>", "<s>Be careful.\n\n")
    expected = changed_oracle(model_folder, *changes).logprobs(prompt)
    assert logprobs(profile) == pytest.approx(expected, abs=1e-4)


def test_a_misspelt_profile_key_is_named(tmp_path):
    (tmp_path / "p.toml").write_text("model = 'x'\nsytem = 'Be careful.'")
    with pytest.raises(InputError, match="sytem"):
        locate(tmp_path / "p.toml")


@pytest.mark.parametrize("file", ["copy/model.safetensors", "lora/adapter_model.safetensors"])
def test_missing_weights_are_never_made_up(copy, tmp_path, logprobs, file):
    save_lora(copy, tmp_path / "lora", 1)
    weights = load_file(tmp_path / file)
    del weights[next(name for name in weights if "q_proj" in name)]
    save_file({n: w.clone() for n, w in weights.items()}, tmp_path / file, {"format": "pt"})
    with pytest.raises(InputError, match="q_proj"):
        logprobs(tmp_path / "lora")


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "never loaded"),
        (lambda f: (f / "model.safetensors").write_bytes(b"half a download"), "can't be loaded"),
        (lambda f: (f / "config.json").unlink(), "no config.json"),
        (lambda f: [file.unlink() for file in f.glob("tokenizer*")], "tokenizer"),
        (
            lambda f: (f / "config.json").write_text(
                '{"model_type": "bert", "architectures": ["BertForMaskedLM"]}'
            ),
            "causal",
        ),
    ],
)
def test_a_damaged_model_gets_one_message(copy, logprobs, damage, complaint):
    damage(copy)
    with pytest.raises(InputError, match=complaint):
        logprobs(copy)


def test_too_little_memory_is_said_before_loading(model_folder, logprobs, monkeypatch):
    monkeypatch.setattr("medschool.engine.memory.free_bytes", lambda device: 1000)
    with pytest.raises(MedschoolError, match="GB of memory") as raised:
        logprobs(model_folder)
    assert raised.value.exit_code == 1


@pytest.mark.parametrize(
    ("marks", "opener"),
    [(["<think>", "</think>"], "<think>"), (["<unused94>", "<unused95>"], "<unused94>thought")],
)
def test_a_model_that_starts_thinking_unasked_has_its_thinking_closed(
    marks, opener, tmp_path, write_rows
):
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens([*marks, "thought"])
    folder = save_tiny_model(tmp_path / "thinker", tokenizer)
    model = tiny_model(vocab_size=608)
    opening = tokenizer.encode("<|user|>What causes gout?<|end|><|assistant|>", return_tensors="pt")
    with torch.no_grad():
        model.lm_head.weight[tokenizer.vocab[marks[0]]] = model.model(opening)[0][0, -1]
    for expected in ("<|assistant|>Answer:", f"{opener}\n\n{marks[1]}"):
        result = medschool.exam(
            folder, write_rows(bank(1)), out=tmp_path / f"run{ord(expected[1])}"
        )
        assert (
            json.loads((result.folder / "first-prompts.json").read_text())["bank"].count(expected)
            == 1
        )
        model.save_pretrained(folder)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A Hub on loopback that knows one gated model and no other."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(403 if "gated" in self.path else 404)
            self.send_header(
                "X-Error-Code", "GatedRepo" if "gated" in self.path else "RepoNotFound"
            )
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("owner/gated", "is gated. Accept its terms"),
        ("owner/misspelt", "no model named owner/misspelt"),
        ("not a name", "no model named"),
        ("./models/missing", "no model folder or profile"),
    ],
)
def test_a_model_that_cannot_be_had(hub, name, complaint):
    with pytest.raises(InputError, match=complaint):
        locate(name)


def test_no_network(hub):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(MedschoolError, match="can't be reached") as raised:
        locate("owner/model")
    assert raised.value.kind == "failed"


@pytest.mark.parametrize(("native", "dtype"), [(True, "bfloat16"), (False, "float32")])
def test_the_default_dtype_follows_the_processor(monkeypatch, native, dtype):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    assert hardware.choose_dtype("auto", "cpu") == dtype
