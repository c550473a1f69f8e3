"""Sampling against stock transformers: the same greedy tokens, and the same distribution."""

import random
import threading
from collections import Counter

import numpy as np
import pytest
import torch
from tiny import LONG_ROPE, OFF_THE_TREE, ON_THE_TREE, VOCABULARY, random_tree, tiny_model
from transformers import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

from medschool.engine.engine import Engine
from medschool.engine.sampler import NO_TOKEN, next_tokens
from medschool.engine.samples import Decoding, Sample
from medschool.errors import ItemError, OutOfMemoryError

SHOTS = [3 + n * n % 90 for n in range(200)]
DEVICES = [
    "cpu",
    pytest.param(
        "cuda",
        marks=[
            pytest.mark.gpu,
            pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device"),
        ],
    ),
]


def stock_greedy(model, prompt, count, ends=()):
    tokens = torch.tensor([prompt], device=model.device)
    written = model.generate(
        tokens,
        attention_mask=torch.ones_like(tokens),
        max_new_tokens=count,
        do_sample=False,
        eos_token_id=list(ends) or [VOCABULARY],
    )
    return written[0, len(prompt) :].tolist()


def questions(seed, count):
    """Prompts on common shots and off them, with how many samples and tokens each wants."""
    generator = random.Random(seed)
    return [
        (
            SHOTS[: generator.choice([0, 70, 200, 200])] + prompt,
            generator.choice([1, 1, 2, 5]),
            generator.choice([1, 3, 20, 70]),
        )
        for prompt, _ in random_tree(generator, count)
    ]


def assert_greedy_matches(engine, model, asked, ends=(9,)):
    futures = [
        engine.generate(prompt, Decoding(length, end_tokens=ends), range(samples))
        for prompt, samples, length in asked
    ]
    for (prompt, _, length), samples in zip(asked, futures, strict=True):
        expected = stock_greedy(model, prompt, length, ends)
        for sample in samples:
            tokens, finish, _ = sample.result(timeout=120)
            assert tokens == expected
            assert finish == ("end" if expected[-1] in ends else "length")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", [*ON_THE_TREE, *OFF_THE_TREE])
def test_greedy_equals_stock_generate(name, device):
    with Engine(lambda: tiny_model(name).to(device), memory_budget=10**8) as engine:
        assert_greedy_matches(engine, tiny_model(name).to(device), questions(name, 7))
        assert (engine.plain_reason is None) == (name in ON_THE_TREE)


def test_a_faulty_kernel_sends_samples_down_the_plain_path(monkeypatch):
    monkeypatch.setattr(
        "medschool.engine.pages.PageReader.attended", lambda _, w, v: w.new_zeros(*w.shape[:3], 16)
    )
    with Engine(tiny_model) as engine:
        assert_greedy_matches(engine, tiny_model(), questions(0, 3))
        assert "the check of sampling differed" in engine.plain_reason


@pytest.mark.parametrize("bias", [-25.0, 25.0])
def test_scores_beyond_the_range_of_an_exponential(bias):
    def load():
        model = tiny_model("gpt2")
        for block in model.transformer.h:
            block.attn.c_attn.bias.data[:64], block.attn.c_attn.bias.data[64:128] = 2, bias
        return model

    with Engine(load) as engine:
        assert_greedy_matches(engine, load(), questions(5, 6))
        assert engine.plain_reason is None


def test_the_plain_path_stays_within_learned_positions(monkeypatch):
    monkeypatch.setattr("medschool.engine.support.FAMILIES", ())
    asked = [(SHOTS[:length], 1, 64 - length) for length in (60, 5, 30, 58)]
    with Engine(lambda: tiny_model("gpt2", max_position_embeddings=64)) as engine:
        assert_greedy_matches(engine, tiny_model("gpt2", max_position_embeddings=64), asked, ())


def test_a_reply_that_crosses_a_change_of_position_encoding():
    (name,) = LONG_ROPE
    model = tiny_model(name)
    with Engine(lambda: tiny_model(name)) as engine:
        futures = {n: engine.generate(SHOTS[:n], Decoding(12))[0] for n in (3, 18, 24, 30)}
        for length, future in futures.items():
            tokens = SHOTS[:length]
            for _ in range(12):
                tokens.append(int(model(torch.tensor([tokens])).logits[0, -1].argmax()))
            assert future.result().tokens == tokens[length:]


@pytest.mark.parametrize("budget", [500_000, 900_000, 3_000_000, None])
def test_greedy_under_memory_pressure(budget):
    asked = [*questions(budget, 30), *[(SHOTS[:n], 3, 200) for n in (1, 2, 64, 65)]]
    with Engine(tiny_model, memory_budget=budget) as engine:
        assert_greedy_matches(engine, tiny_model(), asked, ends=())
        assert engine.stored_bytes <= engine.memory_budget / 2


def test_samples_carry_on_after_allocations_fail():
    generator, failed = random.Random(0), []

    def allocate(*_):
        if armed and len(failed) < 5 and generator.random() < 0.2:
            failed.append(True)
            raise torch.OutOfMemoryError

    def load():
        model = tiny_model()
        model.model.layers[1].register_forward_hook(allocate)
        return model

    armed = False
    with Engine(load) as engine:
        armed = True
        assert_greedy_matches(engine, tiny_model(), questions(1, 20), ends=())
    assert len(failed) == 5


def test_a_reply_beyond_the_budget_fails_alone():
    with Engine(tiny_model, memory_budget=250_000) as engine:
        (endless,), (short,) = (engine.generate(SHOTS[:9], Decoding(n)) for n in (900, 30))
        with pytest.raises(OutOfMemoryError, match="too little memory"):
            endless.result(timeout=60)
        assert short.result().tokens == stock_greedy(tiny_model(), SHOTS[:9], 30)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("name", ["llama", "gemma2", "qwen2"])
def test_half_precision_picks_tokens_that_float32_finds_near_best(name, dtype, device):
    model, asked = tiny_model(name), questions(3, 12)
    with Engine(lambda: tiny_model(name, dtype=dtype).to(device)) as engine:
        futures = [engine.generate(p, Decoding(length), range(n))[-1] for p, n, length in asked]
        gaps = []
        for (prompt, _, _), future in zip(asked, futures, strict=True):
            tokens = future.result().tokens
            logits = model(torch.tensor([prompt + tokens[:-1]])).logits[0, len(prompt) - 1 :]
            gaps += (logits.amax(-1) - logits[range(len(tokens)), tokens]).tolist()
    assert engine.plain_reason is None
    assert max(gaps) < 0.4
    assert np.mean(gaps) < 0.02


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p"), [(1.0, 0, 1.0), (0.7, 0, 1.0), (1.5, 8, 1.0), (0.8, 20, 0.7)]
)
def test_sampled_frequencies_fit_the_model(temperature, top_k, top_p):
    """Over pairs of tokens, so that a second draw that echoed the first would show."""
    from scipy.stats import chisquare

    model, prompt, count = tiny_model(), SHOTS[:40], 4000

    def distribution(prompts):
        logits = TemperatureLogitsWarper(temperature)(None, model(prompts).logits[:, -1].detach())
        logits = TopKLogitsWarper(top_k or VOCABULARY)(None, logits)
        return TopPLogitsWarper(top_p)(None, logits).double().softmax(-1)

    first = distribution(torch.tensor([prompt]))
    second = distribution(torch.tensor([[*prompt, token] for token in range(VOCABULARY)]))
    expected = (count * first.T * second).flatten().numpy()
    rules = Decoding(2, temperature=temperature, top_k=top_k, top_p=top_p)
    with Engine(tiny_model) as engine:
        pairs = [future.result().tokens for future in engine.generate(prompt, rules, range(count))]
    seen = np.bincount([a * VOCABULARY + b for a, b in pairs], minlength=len(expected))
    assert not seen[expected == 0].any()
    cells = np.minimum(np.cumsum(expected) // 40, count // 40 - 1).astype(int)
    observed, predicted = np.bincount(cells, seen), np.bincount(cells, expected)
    assert chisquare(observed[predicted > 0], predicted[predicted > 0]).pvalue > 0.001


@pytest.mark.parametrize("top_p", [1.0, 0.9])
def test_draws_invert_the_distribution_of_a_large_odd_vocabulary(top_p):
    logits = 2 * torch.randn(1, 3001, generator=torch.Generator().manual_seed(0))
    samples = [
        Sample(np.ones(1), Decoding(1, temperature=1, top_p=top_p), seed, None, None, alone=True)
        for seed in range(300)
    ]
    samples[0].draw, samples[1].draw = 0.0, 1 - 2**-53
    totals = TopPLogitsWarper(top_p)(None, logits)[0].double().softmax(-1).cumsum(0).numpy()
    expected = np.searchsorted(totals, [min(s.draw, 1 - 1e-9) for s in samples], "right")
    actual = next_tokens(logits.repeat(300, 1), samples)
    assert (actual == expected).sum() >= 298  # a draw may lie within rounding of an edge
    assert actual[:2] == expected[:2].tolist()
    assert next_tokens(torch.full((1, 3001), torch.nan), samples[:1]) == [NO_TOKEN]


@pytest.mark.parametrize("name", ["llama", "lfm2"])
def test_a_sample_depends_on_its_seed_and_not_on_its_neighbours(name):
    rules = Decoding(25, temperature=1.0)
    with Engine(lambda: tiny_model(name)) as engine:
        alone = [engine.generate(SHOTS, rules, [seed])[0].result().tokens for seed in range(4)]
    with Engine(lambda: tiny_model(name), step_tokens=64) as engine:
        for prompt, samples, length in questions(2, 8):
            engine.generate(prompt, Decoding(length, temperature=0.5, top_k=4), range(samples))
        crowded = engine.generate(SHOTS, rules, [3, 2, 1, 0])
        assert [future.result().tokens for future in reversed(crowded)] == alone
    assert len(set(map(tuple, alone))) == 4


def test_prompts_are_computed_once_and_a_finished_reply_is_kept():
    with Engine(tiny_model) as engine:
        rules = Decoding(10, temperature=1.0)
        futures = [engine.generate(SHOTS + [n] * 21, rules, range(11)) for n in range(5)]
        replies = [[future.result().tokens for future in samples] for samples in futures]
        assert engine.computed_tokens == 200 + 5 * (20 + 11 * 10)
        assert engine.requested_tokens == 55 * 230
        before, continued = engine.computed_tokens, [*SHOTS, *[3] * 21, *replies[3][7], 5]
        (future,) = engine.generate(continued, Decoding(8))
        assert future.result().tokens == stock_greedy(tiny_model(), continued, 8)
        assert engine.computed_tokens - before == 1 + 8


def test_no_end_token_before_the_minimum():
    ends = tuple(range(0, VOCABULARY, 2))
    rules = Decoding(50, min_tokens=6, temperature=1.0, end_tokens=ends)
    with Engine(tiny_model) as engine:
        lengths = Counter(len(f.result().tokens) for f in engine.generate([4], rules, range(40)))
    assert min(lengths) == 7


class Following:
    def __init__(self, at_each=lambda count: True, allowed=None):
        self.seen, self._at_each, self._allowed = [], at_each, allowed

    def allowed(self):
        return self._allowed

    def goes_on_after(self, token):
        self.seen.append(token)
        return self._at_each(len(self.seen))


@pytest.mark.parametrize("name", ["llama", "mamba"])
def test_guides_restrict_stop_and_fail_their_own_sample(name):
    guides = [
        Following(lambda count: count < 4),
        Following(allowed=np.arange(VOCABULARY) % 10 == 0),
        Following(lambda count: 1 / (3 - count)),
    ]
    with Engine(lambda: tiny_model(name)) as engine:
        stopped, restricted, broken = engine.generate(SHOTS[:9], Decoding(12), range(3), guides)
        assert stopped.result()[:2] == (stock_greedy(tiny_model(name), SHOTS[:9], 4), "guide")
        assert restricted.result().tokens == guides[1].seen
        assert {token % 10 for token in guides[1].seen} == {0}
        assert isinstance(broken.exception(), ZeroDivisionError)


def test_a_late_request_joins_at_once_and_a_cancelled_sample_stops():
    begun, asked = threading.Event(), threading.Event()

    def hold(count):
        begun.set()
        return asked.wait()

    with Engine(tiny_model) as engine:
        guide = Following(hold)
        (long,) = engine.generate(SHOTS[:9], Decoding(1000), guides=[guide])
        begun.wait()
        (late,) = engine.generate(SHOTS[:20], Decoding(5))
        late.add_done_callback(lambda _: long.cancel())
        asked.set()
        late.result()
        engine.generate(SHOTS[:5], Decoding(30))[0].result()
    assert len(guide.seen) == 6


def test_numbers_that_overflow_fail_one_sample_and_spoil_no_later_one():
    def load():
        model = tiny_model()
        model.model.embed_tokens.register_forward_hook(
            lambda _, ids, out: out.masked_fill((ids[0] == 1)[..., None] & armed, torch.nan)
        )
        return model

    armed = False
    with Engine(load) as engine:
        armed = True
        with pytest.raises(ItemError, match="not a number"):
            engine.generate([5, 6, 1], Decoding(9))[0].result()
        for future in engine.generate([7, 8], Decoding(3), [0, 1]):
            assert future.result().tokens == stock_greedy(tiny_model(), [7, 8], 3)


def test_variants_share_no_tokens():
    models = []

    def load():
        models.append(tiny_model())
        return models[0]

    def switch(scale, model=None):
        (model or models[0]).model.layers[0].self_attn.scaling = scale

    with Engine(load, switch=switch) as engine:
        futures = {s: engine.generate(SHOTS, Decoding(30), [0, 1], variant=s) for s in (0.1, 1.0)}
        for scale, samples in futures.items():
            switch(scale, model := tiny_model())
            assert samples[1].result().tokens == stock_greedy(model, SHOTS, 30)
        assert futures[0.1][0].result().tokens != futures[1.0][0].result().tokens
