"""The engine against stock transformers, which shares its weights but none of its attention."""

import random

import pytest
import torch
from tiny import LONG_ROPE, OFF_THE_TREE, ON_THE_TREE, random_tree, stock_logprob, tiny_model
from transformers import AutoModelForCausalLM, Gemma3Config

from medschool.engine import lanes, support, tiles, varlen
from medschool.engine.engine import Engine


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


def errors(engine, stock, requests):
    futures = [engine.score(*request) for request in requests]
    actual = [value for future in futures for value in future.result(timeout=120)]
    expected = [stock_logprob(stock, p, ending) for p, endings in requests for ending in endings]
    return (torch.tensor(actual) - torch.tensor(expected)).abs()


def as_float32(name, dtype, **changes):
    """The half-precision model's exact weights, with none of its rounding."""
    exact = tiny_model(name, **changes)
    exact.load_state_dict(tiny_model(name, dtype=dtype, **changes).state_dict())
    return exact


def test_every_supported_family_is_tested():
    assert {name.split("+")[0] for name in ON_THE_TREE} == support.FAMILIES


@pytest.mark.parametrize("name", ON_THE_TREE)
@pytest.mark.parametrize("seed", range(3))
def test_random_trees_match_each_branch_alone(name, seed, device, monkeypatch):
    generator = random.Random(f"{name} {seed}")
    monkeypatch.setattr(lanes, "MIN_LANE_ROWS", 4)
    monkeypatch.setitem(tiles.TILE_ROWS, device, generator.choice([3, 16, 96]))
    stock = tiny_model(name).to(device)
    with Engine(lambda: tiny_model(name).to(device), step_tokens=[7, 40, 512][seed]) as engine:
        assert engine.plain_reason is None
        for _ in range(2):  # the second tree finds the first in the store
            assert errors(engine, stock, random_tree(generator)).max() < 1e-4


@pytest.mark.parametrize("name", ON_THE_TREE)
def test_bfloat16_is_about_as_close_to_float32_as_stock_bfloat16_is(name, device):
    requests = random_tree(random.Random(name), requests=30)
    exact, half = as_float32(name, torch.bfloat16), tiny_model(name, dtype=torch.bfloat16)
    stock_errors = torch.tensor(
        [
            stock_logprob(half, p, e) - stock_logprob(exact, p, e)
            for p, endings in requests
            for e in endings
        ]
    )
    with Engine(
        lambda: tiny_model(name, dtype=torch.bfloat16).to(device), step_tokens=300
    ) as engine:
        assert engine.plain_reason is None
        # Medians, as a rounding that picks another expert is an outlier on either side.
        assert errors(engine, exact, requests).median() < 2 * stock_errors.abs().median()


def test_huge_attention_scores_are_not_rounded_to_bfloat16(device):
    def with_key_bias(dtype):
        model = tiny_model("opt", dtype=torch.bfloat16, attention="sdpa").to(dtype)
        for layer in model.get_decoder().layers:
            # Every key gets the same large part. It cancels in the softmax, unless rounding hits.
            layer.self_attn.k_proj.weight.data[::16] = 0
            layer.self_attn.k_proj.bias.data[::16] = 2048
        return model

    requests = random_tree(random.Random(0), requests=30)
    with Engine(lambda: with_key_bias(torch.bfloat16).to(device)) as engine:
        assert engine.plain_reason is None
        assert errors(engine, with_key_bias(torch.float32), requests).mean() < 0.015


@pytest.mark.parametrize("name", OFF_THE_TREE)
def test_a_model_that_mixes_tokens_elsewhere_takes_the_plain_path(name, device):
    stock = tiny_model(name).to(device)
    with Engine(lambda: tiny_model(name).to(device), step_tokens=200) as engine:
        assert engine.plain_reason
        assert errors(engine, stock, random_tree(random.Random(name))).max() < 1e-3


@pytest.mark.parametrize("name", ["lfm2", "bloom"])
def test_the_check_at_load_catches_what_the_configuration_does_not_show(name, monkeypatch):
    monkeypatch.setattr(support, "obstacle", lambda model: None)
    with Engine(lambda: tiny_model(name)) as engine:
        assert engine.plain_reason
        assert errors(engine, tiny_model(name), random_tree(random.Random(1))).max() < 1e-3


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.2)])
def test_positions_that_depend_on_the_longest_prompt_are_not_mixed(dtype, tolerance, device):
    (name,) = LONG_ROPE
    requests = [(p, [e[0][:1]]) for p, e in random_tree(random.Random(2), requests=30)]
    assert min(len(p) for p, _ in requests) < 24 < max(len(p) for p, _ in requests)
    with Engine(lambda: tiny_model(name, dtype=dtype, attention="sdpa").to(device)) as engine:
        assert engine.plain_reason is None
        assert errors(engine, as_float32(name, dtype), requests).max() < tolerance


def test_text_through_a_multimodal_class(device):
    def build():
        vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
        vision |= {"num_attention_heads": 2, "image_size": 28, "patch_size": 14}
        text = tiny_model("gemma3_text").config.to_dict()
        config = Gemma3Config(text_config=text, vision_config=vision, mm_tokens_per_image=4)
        return (
            AutoModelForCausalLM.from_config(config, attn_implementation="eager").to(device).eval()
        )

    with Engine(build, step_tokens=30) as engine:
        assert engine.plain_reason is None
        assert errors(engine, build(), random_tree(random.Random(3))).max() < 1e-4


@pytest.mark.parametrize("seed", range(5))
def test_results_hold_while_the_store_evicts(seed, device):
    budget = 160_000  # about 150 tokens of this model
    with Engine(lambda: tiny_model().to(device), memory_budget=budget, step_tokens=64) as engine:
        requests = random_tree(random.Random(seed), requests=60)
        assert errors(engine, tiny_model(), requests).max() < 1e-4
        assert 0 < engine.stored_bytes <= budget // 2
        assert engine.computed_tokens > 2 * engine.stored_bytes / 512


def test_the_flash_kernels_inputs_describe_the_tree(monkeypatch):
    """Without a GPU: the kernel is replaced by its documented behaviour."""
    calls = []

    def flash(query, key, value, query_bounds, key_bounds, most_queries, most_keys, *, scale, **_):
        calls.append((most_queries, most_keys))
        assert calls[-1] == (query_bounds.diff().max(), key_bounds.diff().max())
        parts = [query.split(query_bounds.diff().tolist())]
        parts += [states.split(key_bounds.diff().tolist()) for states in (key, value)]
        outputs = [
            torch.nn.functional.scaled_dot_product_attention(
                *(states.transpose(0, 1) for states in (q, k, v)),
                attn_mask=torch.ones(len(q), len(k), dtype=torch.bool).tril(len(k) - len(q)),
                scale=scale,
                enable_gqa=True,
            ).transpose(0, 1)
            for q, k, v in zip(*parts, strict=True)
        ]
        return (torch.cat(outputs),)

    monkeypatch.setattr(varlen, "usable", lambda query: True)
    monkeypatch.setattr(torch.ops.aten, "_flash_attention_forward", flash)
    with Engine(lambda: tiny_model("qwen3"), step_tokens=40) as engine:
        assert engine.plain_reason is None
        calls.clear()
        assert errors(engine, tiny_model("qwen3"), random_tree(random.Random(5))).max() < 1e-4
    assert calls


def test_a_tile_with_too_many_scores_is_split(monkeypatch):
    monkeypatch.setitem(tiles.MAX_SCORES, "cpu", 500)
    with Engine(tiny_model) as engine:
        assert errors(engine, tiny_model(), random_tree(random.Random(4))).max() < 1e-4


@pytest.mark.parametrize("name", ["llama", "lfm2"])
def test_a_continuation_longer_than_the_head_takes_at_once(name):
    request = ([5, 6, 7], [[random.Random(n).randrange(96) for n in range(300)]])
    with Engine(lambda: tiny_model(name)) as engine:
        assert errors(engine, tiny_model(name), [request]).max() < 2e-3
