"""What a server asks of the engine: odds, fairness, and one request's faults kept to itself."""

import threading
from itertools import groupby

import peft
import pytest
import torch
from tiny import stock_logprob, tiny_model

from medschool.engine.engine import Engine
from medschool.engine.lanes import Lanes
from medschool.engine.narrow import NarrowLinear, loses_nothing
from medschool.engine.samples import Decoding

TEXT = [3 + n * n % 90 for n in range(200)]
POISON = 95


@torch.no_grad()
def stock_logprobs(model, tokens):
    return model(torch.tensor([tokens]), use_cache=False).logits[0].log_softmax(-1)


def assert_greedy(model, prompt, written):
    expected = stock_logprobs(model, prompt + written)[len(prompt) - 1 : -1].argmax(-1)
    assert written == expected.tolist()


def assert_odds(found, logprobs, tokens):
    assert len(found) == len(tokens)
    for odds, row, token in zip(found, logprobs, tokens, strict=False):
        assert odds.logprob == pytest.approx(row[token].item(), abs=1e-4)
        ids, values = zip(*odds.top, strict=True)
        assert values == pytest.approx(row.topk(20).values.tolist(), abs=1e-4)
        assert values == pytest.approx(row[list(ids)].tolist(), abs=1e-4)


class Watching:
    def __init__(self, on_token=lambda: None):
        self.odds, self._on_token = [], on_token

    def allowed(self):
        return None

    def weigh(self, token, odds):
        self.odds.append(odds)

    def goes_on_after(self, token):
        self._on_token()
        return True


@pytest.mark.parametrize("name", ["llama", "gemma2", "gpt_oss", "bloom"])
def test_odds_of_read_and_written_tokens_are_the_stock_models(name):
    model, guide = tiny_model(name), Watching()
    rules = Decoding(9, temperature=1.5, top_k=30, odds=True)
    with Engine(lambda: tiny_model(name), step_tokens=128) as engine:
        engine.score(TEXT[:40], [[5]]).result()  # stored, but without its odds
        echoed = engine.echo(TEXT[:70]).result()
        written = engine.generate(TEXT[:60], rules, [1], [guide])[0].result().tokens
    assert_odds(echoed.odds, stock_logprobs(model, TEXT[:70]), TEXT[1:70])
    assert_odds(guide.odds, stock_logprobs(model, TEXT[:60] + written)[59:], written)


@pytest.mark.parametrize("together", [False, True])
def test_options_that_are_echoed_whole_share_their_prompt(together):
    model = tiny_model()
    ranked = stock_logprobs(model, TEXT)[-1].argsort().tolist()
    options = [ranked[-1], ranked[-5], ranked[0], ranked[1]]  # two are not among the likeliest
    with Engine(tiny_model) as engine:
        futures = []
        for option in options:
            futures.append(engine.echo([*TEXT, option]))
            if not together:
                futures[-1].result()
        for option, future in zip(options, futures, strict=True):
            assert_odds(future.result().odds, stock_logprobs(model, TEXT), [*TEXT[1:], option])
    assert len(TEXT) <= engine.computed_tokens <= len(TEXT) + 2
    assert together or [future.result().cached for future in futures] == [0, 200, 199, 199]


def test_an_echo_keeps_its_order_when_others_compute_its_end_before_its_beginning(monkeypatch):
    monkeypatch.setattr(Lanes, "count_for", lambda _, rows: min(2, rows))
    monkeypatch.setattr(Lanes, "run", lambda _, jobs: [job() for job in jobs])
    paused, all_sent = threading.Event(), threading.Event()
    pause = Watching(lambda: (paused.set(), all_sent.wait()))
    with Engine(tiny_model) as engine:
        engine.generate(TEXT[:20], Decoding(1), guides=[pause])  # stored, but without its odds
        paused.wait()
        engine.score(TEXT[:60], [[5]])
        engine.echo(TEXT[:31])
        last = engine.echo(TEXT[:61])
        all_sent.set()
        assert_odds(last.result().odds, stock_logprobs(tiny_model(), TEXT[:61]), TEXT[1:61])


def test_odds_are_forgotten_with_their_tokens():
    model = tiny_model()
    with Engine(tiny_model, memory_budget=100_000) as engine:
        for first in range(3, 12):
            tokens = [first, *[7] * 40]
            assert_odds(engine.echo(tokens).result().odds, stock_logprobs(model, tokens), [7] * 40)
        assert engine.stored_bytes <= 50_000


@pytest.mark.parametrize("name", ["llama+biases", "qwen2", "qwen3", "mistral", "gemma3_text"])
def test_weights_from_a_16_bit_checkpoint_give_float32s_results(name):
    def load():
        model = tiny_model(name)
        for weight in model.parameters():
            weight.data = weight.data.bfloat16().float()
        return model

    fitted = load()
    if not loses_nothing(fitted.lm_head):
        pytest.skip("this processor has no kernel for 16-bit weights")
    with Engine(lambda: fitted) as engine:
        written = engine.generate(TEXT[:60], Decoding(9))[0].result().tokens
        echoed = engine.echo(TEXT[:50]).result()
        assert engine.plain_reason is None
    assert any(isinstance(module, NarrowLinear) for module in fitted.modules())
    assert_greedy(load(), TEXT[:60], written)
    assert_odds(echoed.odds, stock_logprobs(load(), TEXT[:50]), TEXT[1:50])


@pytest.mark.parametrize(
    "targets", [["v_proj", "up_proj"], ["o_proj", "down_proj"], "all-linear"], ids=str
)
def test_fused_and_narrow_layers_leave_adapters_at_work(targets):
    def load():
        model = tiny_model().bfloat16().float()
        peft.get_peft_model(model, peft.LoraConfig(target_modules=targets, init_lora_weights=False))
        return model.eval()

    with Engine(load) as engine:
        written = engine.generate(TEXT[:60], Decoding(9))[0].result().tokens
        echoed = engine.echo(TEXT[:50]).result()
        assert engine.plain_reason is None
    assert_greedy(load(), TEXT[:60], written)
    assert_odds(echoed.odds, stock_logprobs(load(), TEXT[:50]), TEXT[1:50])


@pytest.mark.parametrize("scale", [None, 2.0**-20, 2.0**20])
def test_weights_that_16_bits_would_change_stay_as_they_are(scale):
    head = tiny_model().lm_head
    if scale:
        head.weight.data = head.weight.data.bfloat16().float() * scale
    assert not loses_nothing(head)


def test_latecomers_share_the_beginning_of_a_sample_that_ran_alone():
    begun, joined = threading.Event(), threading.Event()
    prompts = [TEXT[:150] + [n] * n for n in range(3, 9)]
    with Engine(tiny_model) as engine:
        guide = Watching(lambda: begun.set() or joined.wait())
        futures = engine.generate(prompts[0], Decoding(50), guides=[guide])
        begun.wait()
        futures += [engine.generate(prompt, Decoding(60))[0] for prompt in prompts[1:]]
        joined.set()
        for prompt, future in zip(prompts, futures, strict=True):
            assert_greedy(tiny_model(), prompt, future.result().tokens)
        assert [future.result().cached for future in futures] == [0] + [150] * 5
        continued = prompts[0] + futures[0].result().tokens
        later = engine.generate(continued, Decoding(5))[0].result()
    assert later.cached == len(continued) - 1
    assert_greedy(tiny_model(), continued, later.tokens)


@pytest.mark.parametrize("name", ["llama", "bloom"])
def test_a_request_that_breaks_a_shared_step_fails_alone(name):
    go_on, model = threading.Event(), tiny_model(name)

    def refuse(_, ids):
        if armed and go_on.wait() and POISON in ids[0]:
            raise IndexError

    def load():
        fragile = tiny_model(name)
        fragile.get_input_embeddings().register_forward_pre_hook(refuse)
        return fragile

    armed = False
    with Engine(load) as engine:
        engine.generate([4, 5], Decoding(1))[0].result()
        armed = True
        prompts = [TEXT[:9], TEXT[:20], [4, POISON, 4], TEXT[:30], [4, POISON]]
        samples = [engine.generate(prompt, Decoding(3))[0] for prompt in prompts]
        scores = [engine.score(prompt, [[7]]) for prompt in prompts]
        go_on.set()
        for prompt, sample, score in zip(prompts, samples, scores, strict=True):
            if POISON in prompt:
                assert {type(f.exception(60)) for f in (sample, score)} == {IndexError}
                continue
            assert_greedy(model, prompt, sample.result(60).tokens)
            assert score.result(60) == pytest.approx([stock_logprob(model, prompt, [7])], abs=1e-4)


def test_variants_take_turns_however_many_samples_each_has():
    order, sent = [], threading.Event()
    with Engine(tiny_model) as engine:
        futures = []
        for variant, count in (("a", 9), ("b", 1), ("c", 2)):
            first = Watching(lambda variant=variant: sent.wait() and order.append(variant))
            guides = [first, *(Watching() for _ in range(count - 1))]
            futures += engine.generate(TEXT[:9], Decoding(32), range(count), guides, variant)
        sent.set()
        [future.result() for future in futures]
    turns = [(variant, len(list(steps))) for variant, steps in groupby(order)]
    assert [length for _, length in turns] == [8] * 12
    assert all(len({v for v, _ in turns[n : n + 3]}) == 3 for n in range(1, 10))


def test_conversations_stay_stored_and_cancelled_replies_leave_nothing():
    chats = [[3 + n, *TEXT * 4] for n in range(4)]
    with Engine(tiny_model, conversations=2, memory_budget=10**8) as engine:
        engine.generate([4, 5], Decoding(1))[0].result()
        size, pages = engine.stored_bytes, engine._worker._batch._pages
        for chat in chats:
            begun = threading.Event()
            (future,) = engine.generate(chat, Decoding(200), guides=[Watching(begun.set)])
            begun.wait()
            future.cancel()
        assert engine.generate(chats[0], Decoding(1))[0].result().cached == len(chats[0]) - 1
        engine.preload(chats[1] + TEXT[:70]).result()
        assert engine.generate(chats[1] + TEXT[:71], Decoding(1))[0].result().cached == 871
        engine.preload([4]).result()  # it waits until all else is done
        assert (engine.stored_bytes, pages.free) == (size, pages.capacity)


def test_clients_with_several_system_prompts_share_each_of_them():
    systems = [[3 + n, *TEXT] for n in range(6)]
    prompts = [[*system, 10 + client, 9] for client in range(3) for system in systems]
    model, held, sent = tiny_model(), [], threading.Event()
    with Engine(tiny_model, conversations=1) as engine:

        def look():
            sent.wait()
            held.append(sum(sample.shared_length > 0 for sample in engine._worker._batch.running))

        guides = [[Watching(look)] for _ in prompts]
        futures = [
            engine.generate(p, Decoding(12), guides=g)[0]
            for p, g in zip(prompts, guides, strict=True)
        ]
        sent.set()
        for prompt, future in zip(prompts, futures, strict=True):
            assert_greedy(model, prompt, future.result(60).tokens)
    assert max(held) == len(prompts)
