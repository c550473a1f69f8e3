"""What the engine computes, and how it behaves when things go wrong."""

import gc
import threading
import weakref

import pytest
import torch
from tiny import stock_logprob, tiny_model

from medschool.engine.engine import Engine
from medschool.errors import MedschoolError, OutOfMemoryError

OPTIONS = [[10], [11], [12], [13]]
SHOTS = [3 + n % 90 for n in range(200)]


def watched(before_pass):
    """A model that tells `before_pass` how many tokens each forward pass has."""
    model = tiny_model()
    model.get_input_embeddings().register_forward_pre_hook(
        lambda _, ids: before_pass(ids[0].numel())
    )
    return model


@pytest.mark.parametrize("one_at_a_time", [False, True])
def test_shared_tokens_are_computed_once(one_at_a_time):
    seen = []
    with Engine(lambda: watched(seen.append), step_tokens=64) as engine:
        seen.clear()
        futures = []
        for question in range(50):
            futures.append(engine.score(SHOTS + [question] * 20, OPTIONS))
            if one_at_a_time:
                futures[-1].result()
        [future.result() for future in futures]
    assert sum(seen) == engine.computed_tokens == 200 + 50 * 20
    assert engine.requested_tokens == 50 * 220
    assert max(seen) <= 64


def test_a_cancelled_request_is_not_computed():
    go_on = threading.Event()

    def hold(size):
        if size == 77:
            go_on.wait()

    with Engine(lambda: watched(hold), step_tokens=77) as engine:
        first = engine.score([4] * 77, OPTIONS)
        dropped = engine.score([5] * 500, OPTIONS)
        last = engine.score([6] * 3, OPTIONS)
        assert dropped.cancel()
        go_on.set()
        assert len(first.result()) == len(last.result()) == 4
    assert engine.computed_tokens == 80


def test_running_out_of_memory_shrinks_the_step_and_carries_on():
    def allocate(size):
        if size > 60:
            raise torch.OutOfMemoryError

    with Engine(lambda: watched(allocate), step_tokens=1024) as engine:
        futures = [engine.score([*SHOTS, n], [[7]]) for n in range(20)]
        for n, future in enumerate(futures):
            expected = stock_logprob(tiny_model(), [*SHOTS, n], [7])
            assert future.result() == pytest.approx([expected], abs=1e-4)


def test_a_prompt_beyond_the_budget_fails_alone():
    with Engine(tiny_model, memory_budget=100_000) as engine:
        futures = [engine.score(p, [[7]]) for p in (SHOTS[:30], SHOTS, SHOTS[:50])]
        with pytest.raises(OutOfMemoryError, match="200 tokens"):
            futures[1].result()
        expected = stock_logprob(tiny_model(), SHOTS[:50], [7])
        assert futures[2].result() == pytest.approx([expected], abs=1e-4)


def test_a_failure_in_one_lane_reaches_the_caller_and_spoils_nothing_later():
    faults = []

    def fail_once(_):
        if faults:
            raise faults.pop()

    with Engine(lambda: watched(fail_once)) as engine:
        faults.append(ValueError("a kernel broke"))
        with pytest.raises(ValueError, match="a kernel broke"):
            engine.score(SHOTS * 3, [[7]]).result(timeout=60)
        expected = stock_logprob(tiny_model(), SHOTS * 3, [7])
        assert engine.score(SHOTS * 3, [[7]]).result() == pytest.approx([expected], abs=1e-4)


def test_closing_frees_the_model_and_its_threads():
    threads, torch_threads, models = set(threading.enumerate()), torch.get_num_threads(), []

    def load():
        model = tiny_model()
        models.append(weakref.ref(model))
        return model

    with Engine(load) as engine:
        engine.score(SHOTS * 2, OPTIONS).result()
    gc.collect()
    assert models[0]() is None
    assert set(threading.enumerate()) <= threads
    assert torch.get_num_threads() == torch_threads
    with pytest.raises(MedschoolError, match="closed"):
        engine.score(SHOTS, OPTIONS)


def test_a_passing_shortage_leaves_no_trace(monkeypatch):
    monkeypatch.setattr("medschool.engine.worker.STEPS_BEFORE_REGROWTH", 2)
    sizes, shortages = [], []

    def allocate(size):
        sizes.append(size)
        if shortages:
            raise shortages.pop()

    with Engine(lambda: watched(allocate), step_tokens=128) as engine:
        shortages += [MemoryError()] * 3
        engine.score(SHOTS[:20], OPTIONS).result()
        engine.score(SHOTS * 5, OPTIONS).result()
    assert 16 in sizes
    assert sizes[-2] == 128
