"""A serving engine goes on with other requests while it computes an inlay."""

import threading

import pytest
from peft import LoraConfig, inject_adapter_in_model
from tiny import stock_logprob, tiny_model
from torch import nn

from medschool.engine.aside import adapts_inlays
from medschool.engine.engine import Engine
from medschool.engine.inlays import Inlay, inlay_ids
from medschool.engine.samples import Decoding
from medschool.errors import ItemError

WORDS = [7, 8, 9]
PATIENCE = 60


@pytest.fixture
def engine():
    with Engine(tiny_model, conversations=1) as engine:
        yield engine


def held_back(name, go):
    """An inlay that stands for WORDS, and is ready only once `go` is set."""
    calls = []

    def compute(model):
        calls.append(name)
        assert go.wait(PATIENCE)
        return model.get_input_embeddings().weight[WORDS]

    return Inlay(inlay_ids(name, len(WORDS)), compute), calls


def test_text_is_answered_while_an_inlay_is_computed(engine):
    go, stock = threading.Event(), tiny_model()
    inlay, calls = held_back("slow", go)
    seeing = [engine.score([5, *inlay.ids, 6], [[n]], inlays=[inlay]) for n in (3, 4)]
    (writing,) = engine.generate([5, 6], Decoding(4))
    assert len(writing.result(PATIENCE).tokens) == 4
    assert not any(future.done() for future in seeing)
    go.set()
    for future, token in zip(seeing, (3, 4), strict=True):
        expected = stock_logprob(stock, [5, *WORDS, 6], [token])
        assert future.result(PATIENCE) == pytest.approx([expected], abs=1e-4)
    assert calls == ["slow"]


def test_a_failed_or_cancelled_inlay_harms_no_other(engine):
    def broken(_):
        raise ItemError("unreadable")

    go = threading.Event()
    (first, _), (dropped, calls) = held_back("first", go), held_back("dropped", go)
    bad = Inlay(inlay_ids("bad", 3), broken)
    futures = [engine.score([5, *one.ids], [[3]], inlays=[one]) for one in (first, dropped, bad)]
    futures[1].cancel()
    go.set()
    with pytest.raises(ItemError, match="unreadable"):
        futures[2].result(PATIENCE)
    assert futures[0].result(PATIENCE)[0] < 0
    assert not calls


@pytest.mark.parametrize(("target", "expected"), [("q_proj", False), ("tower", True)])
def test_an_adapter_outside_the_decoder_keeps_inlays_on_the_engines_thread(target, expected):
    model = tiny_model()
    model.tower = nn.Linear(4, 4)
    inject_adapter_in_model(LoraConfig(target_modules=[target]), model)
    assert adapts_inlays(model) is expected
