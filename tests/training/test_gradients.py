"""Loss and gradient on the tree, against stock PEFT and transformers on each row alone."""

import copy
import random
from contextlib import closing

import numpy as np
import peft
import pytest
import torch
from tiny import LONG_ROPE, OFF_THE_TREE, ON_THE_TREE, VOCABULARY, random_tree, tiny_model

from medschool.engine import tiles
from medschool.engine.soft import soft_ids
from medschool.errors import RefusedError
from medschool.training import attention, head
from medschool.training import trainee as trainees
from medschool.training.examples import Example, Row, pack
from medschool.training.fitting import fit
from medschool.training.objectives import NextToken, Preference
from medschool.training.passes import Layout, Passes
from medschool.training.weights import Weights

SOFT = 3
ROOM = 1 << 34
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


class Pair:
    """Our trainee, and a stock twin with the same weights that shares none of its code."""

    def __init__(self, name, trained, dtype=torch.float32, device="cpu", **changes):
        model = tiny_model(name, dtype=dtype, **changes).to(device)
        self.stock = tiny_model(name, **changes).to(device)
        self.stock.load_state_dict(model.state_dict())
        if trained == "full":
            self.trainee = trainees.whole_model(model)
        else:
            new = trainees.new_lora if trained == "lora" else trainees.new_soft_prompt
            self.trainee = new(model, SOFT)
            config = copy.deepcopy(self.trainee.adapter.active_peft_config)
            self.stock = peft.get_peft_model(self.stock, config).eval()
        self.twins = [p for p in self.stock.parameters() if p.requires_grad]
        for ours, twin in zip(self.trainee.parameters, self.twins, strict=True):
            if trained == "lora":  # half of a new adapter is zero, which hides faults
                ours.data = torch.randn_like(ours).mul(0.1).to(dtype).float()
            twin.data = ours.data.float().clone()
        self.weights = Weights(self.trainee.parameters, self.trainee.dtypes)
        self.soft = soft_ids(SOFT) if trained == "prompt" else []

    def example(self, prompt, *replies):
        return Example(tuple(Row.of(self.soft + prompt, reply) for reply in replies))

    def stock_logprob(self, row):
        tokens = torch.tensor(row.tokens[len(self.soft) :], device=self.stock.device).long()
        logits = self.stock(input_ids=tokens[None, :-1], use_cache=False).logits[0]
        targets = torch.tensor(row.tokens[row.targets], device=tokens.device).long()
        return logits[row.targets - 1].log_softmax(-1).gather(1, targets[:, None]).sum()

    def stock_gradient(self, loss):
        parts = torch.autograd.grad(loss, self.twins, materialize_grads=True)
        return torch.cat([part.flatten() for part in parts])

    def learn(self, examples, layout, objective=None):
        objective, gradient = objective or NextToken(), torch.zeros_like(self.weights.master)
        with closing(Passes(self.trainee.model, self.weights, layout)) as passes:
            found = passes.learn(examples, lambda *both: objective.losses(*both).sum(), gradient)
        self.computed = passes.computed_tokens
        return torch.cat([found[example] for example in examples]), gradient

    def check(self, examples, layout, tolerance=2e-4):
        logprobs, gradient = self.learn(examples, layout)
        expected = torch.stack([self.stock_logprob(row) for e in examples for row in e.rows])
        assert_near(logprobs, expected.detach().cpu(), tolerance)
        assert_near(gradient, self.stock_gradient(-expected.sum()), tolerance)


def assert_near(actual, expected, tolerance):
    assert expected.norm() > 0
    assert (actual - expected).norm() / expected.norm() < tolerance


def forest(pair, seed, stem=20, **sizes):
    generator = random.Random(seed)
    shared = [generator.randrange(3, VOCABULARY) for _ in range(stem)]
    return [pair.example(shared + p, *replies) for p, replies in random_tree(generator, **sizes)]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("trained", ["prompt", "lora", "full"])
@pytest.mark.parametrize("name", ON_THE_TREE)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_families_match_stock_with_a_stem_and_several_passes(name, trained, device, monkeypatch):
    monkeypatch.setattr("medschool.engine.onednn._LEAST_PRODUCT", 10_000)  # some of each kind
    monkeypatch.setitem(tiles.TILE_ROWS, device, 16)
    monkeypatch.setitem(head.CHUNK_BYTES, device, 16 * VOCABULARY)
    pair = Pair(name, trained, device=device)
    examples = forest(pair, name, stem=3, requests=4, longest=20)
    examples.append(pair.example(examples[0].rows[0].tokens[len(pair.soft) :][:4].tolist(), [5]))
    assert fit(pair.trainee, pair.weights, examples, ROOM, recompute=False).plain_reason is None
    assert any("forward" in vars(module) for module in pair.trainee.model.modules())
    pair.check(examples, Layout(tree=True, pass_tokens=25, stem_cost=0))


@pytest.mark.parametrize("trained", ["prompt", "lora", "full"])
@pytest.mark.parametrize("name", [*OFF_THE_TREE, *LONG_ROPE])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_other_models_take_the_plain_path_and_match_stock(name, trained):
    pair = Pair(name, trained)
    examples = forest(pair, name, stem=4, requests=4, longest=40)
    examples += [pair.example([3] * 30, [4]), pair.example([5, 6], [7, 8])]
    fitted = fit(pair.trainee, pair.weights, examples, ROOM, recompute=False)
    assert fitted.plain_reason
    pair.check(examples, fitted.layout)


@pytest.mark.parametrize("trained", ["prompt", "lora", "full"])
@pytest.mark.parametrize("recompute", [False, True])
def test_accumulation_lanes_and_recomputing_leave_the_gradient_as_it_is(trained, recompute):
    pair = Pair("llama", trained)
    examples = forest(pair, 1, stem=70, requests=24, longest=60)
    assert fit(pair.trainee, pair.weights, examples, ROOM, recompute).recomputes == recompute
    for tokens, lanes in [(1, False), (200, True), (10_000, False)]:
        pair.check(examples, Layout(tree=True, pass_tokens=tokens, lanes=lanes))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("trained", ["prompt", "lora", "full"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_is_near_float32(trained, dtype, device):
    pair = Pair("llama", trained, dtype, device, initializer_range=0.05)
    examples = forest(pair, 2)
    assert fit(pair.trainee, pair.weights, examples, ROOM, recompute=False).plain_reason is None
    pair.check(examples, Layout(tree=True, pass_tokens=60, stem_cost=0), tolerance=0.05)


@pytest.mark.parametrize("name", ["mixtral", "qwen3_moe", "gpt_oss"])
def test_lora_leaves_fused_experts_alone_as_peft_would_copy_them_in_every_pass(name):
    named = Pair(name, "lora").trainee.model.named_parameters()
    assert {n.split(".")[3] for n, weight in named if weight.requires_grad} == {"self_attn"}


def test_preference_loss_and_gradient_follow_the_papers_formula():
    pair, generator = Pair("llama", "lora"), random.Random(3)
    examples = [
        pair.example([9] * 30 + prompt, [4, *replies[0]], [generator.choice([4, 5]), 6, 7])
        for prompt, replies in random_tree(generator, requests=5)
    ]
    with pair.stock.disable_adapter(), torch.no_grad():
        reference = {e: torch.stack([pair.stock_logprob(row) for row in e.rows]) for e in examples}
    objective = Preference(0.3, reference)
    logprobs, gradient = pair.learn(examples, Layout(True, 40, stem_cost=0), objective)

    expected = 0
    for example in examples:
        chosen, rejected = (pair.stock_logprob(row) for row in example.rows)
        margin = (chosen - reference[example][0]) - (rejected - reference[example][1])
        expected -= torch.sigmoid(0.3 * margin).log()
    assert objective.losses(logprobs, examples).sum().item() == pytest.approx(expected.item(), 1e-4)
    assert_near(gradient, pair.stock_gradient(expected), 2e-4)


@pytest.mark.parametrize("tokens", [22, 200, 300, 1000])
@pytest.mark.parametrize("lanes", [False, True])
def test_a_shared_prefix_is_computed_once_however_many_passes_a_step_takes(tokens, lanes):
    pair = Pair("llama", "lora")
    examples = [pair.example([7] * 200 + [10 + n] * 20, [3, 4, 5]) for n in range(8)]
    pair.learn(examples, Layout(tree=True, pass_tokens=tokens, lanes=lanes))
    assert pair.computed == 200 + 8 * 22


def test_each_of_several_system_prompts_is_computed_once():
    pair = Pair("llama", "lora")
    examples = [pair.example([7] * 5 + [n % 2 + 8] * 200 + [10 + n], [3, 4]) for n in range(8)]
    pair.check([*examples, pair.example([7] * 9, [3])], Layout(tree=True, pass_tokens=100))
    assert pair.computed == 2 * 205 + 8 * 2 + 9


def test_rows_that_share_nothing_attend_in_blocks_of_their_own():
    rows = [Row.of([n] * 99, [1, 2]) for n in range(100)]
    packed = pack(rows, 0)
    planned = tiles.plan_tiles(packed.segments, np.arange(10_000), None, torch.zeros(4, 1, 8), 1)
    assert max(len(tile.keys) // 2 for tile in planned) <= 100 + 2 * tiles.TILE_ROWS["cpu"]


def test_a_wrong_gradient_is_caught_at_load_and_the_model_is_left_as_it_was(monkeypatch):
    right = attention._TileAttention.backward

    def without_keys_and_values(context, *gradients):
        to_query, to_stored, *rest = right(context, *gradients)
        return to_query, to_stored * 0, *rest

    monkeypatch.setattr(attention._TileAttention, "backward", without_keys_and_values)
    pair = Pair("llama", "lora")
    examples = forest(pair, 4)
    fitted = fit(pair.trainee, pair.weights, examples, ROOM, recompute=False)
    assert "in gradient" in fitted.plain_reason
    assert not any("forward" in vars(module) for module in pair.trainee.model.modules())
    pair.check(examples, fitted.layout)


def test_less_memory_gives_smaller_passes_then_recomputing_then_a_refusal():
    layouts = []
    with pytest.raises(RefusedError, match="--max-length below the longest example's 501 tokens"):
        for budget in range(160_000_000, 0, -4_000_000):
            pair = Pair("llama", "lora", num_hidden_layers=8)
            examples = [pair.example([3] * 10, [4] * 491), pair.example([5], [6])]
            fitted = fit(pair.trainee, pair.weights, examples, budget, recompute=False)
            layouts.append((fitted.recomputes, -fitted.layout.pass_tokens))
    assert layouts == sorted(layouts)
    assert len({size for recomputes, size in layouts if not recomputes}) > 1
    assert layouts[-1][0]
