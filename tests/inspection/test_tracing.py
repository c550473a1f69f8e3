"""The tracer's numbers against stock transformers, for each family and however it reuses a pass."""

import random

import pytest
import torch
from tiny import LONG_ROPE, OFF_THE_TREE, ON_THE_TREE, VOCABULARY, tiny_model

from medschool.engine.tracing import Tracer

FIRST = tuple(random.Random(0).choices(range(3, VOCABULARY), k=22))
# Extended past a rotary limit of 24, cut back, branched, repeated, and a single token.
SEQUENCES = [FIRST, (*FIRST, 5, 6, 7, 8), FIRST[:9], (*FIRST[:12], 4, 4), FIRST, FIRST[:1]]


def close(actual, expected, atol=2e-4):
    torch.testing.assert_close(torch.as_tensor(actual).float(), expected, atol=atol, rtol=0)


def tracer(name="llama", **changes):
    return Tracer(tiny_model(name, **changes), lambda _: None)


@pytest.mark.parametrize("name", [*ON_THE_TREE, *OFF_THE_TREE, *LONG_ROPE])
@torch.no_grad()
def test_every_number_matches_a_whole_stock_pass(name):
    stock = tiny_model(name)
    traced = tracer(name, attention=None)  # the fused kernel, where the family has one
    for tokens in SEQUENCES:
        output = stock(torch.tensor([tokens]), use_cache=False, output_attentions=True)
        logprobs = output.logits[0].log_softmax(-1)
        close(traced.next_logprobs(None, tokens), logprobs[-1])
        predicted = traced.predictions(None, tokens)
        close([p.logprob for p in predicted], logprobs[range(len(tokens) - 1), list(tokens[1:])])
        close([p.likeliest_logprob for p in predicted], logprobs[:-1].amax(-1))
        assert [p.likeliest for p in predicted] == logprobs[:-1].argmax(-1).tolist()

        layers = traced.attention(None, tokens)
        assert list(layers) == {"mamba": [], "lfm2": [1]}.get(name, [0, 1])
        for weights, square in zip(layers.values(), output.get("attentions") or (), strict=True):
            close(weights, square[0, :, -1])


def test_only_new_tokens_are_computed():
    traced = tracer()
    other = (9, *FIRST)
    for tokens in (FIRST, other, (*FIRST, 5), FIRST, FIRST[:4], (*other, 5), (*FIRST[:10], 3)):
        traced.next_logprobs(None, tokens)
        traced.predictions(None, tokens)
        traced.attention(None, tokens)
    assert traced.computed_tokens == len(FIRST) + len(other) + 3


@torch.no_grad()
def test_a_text_longer_than_one_part_of_logits():
    tokens = tuple(random.Random(1).choices(range(3, VOCABULARY), k=300))
    logprobs = tiny_model()(torch.tensor([tokens])).logits[0].log_softmax(-1)
    traced = tracer()
    traced.predictions(None, tokens[:140])
    close([p.logprob for p in traced.predictions(None, tokens)], logprobs[range(299), tokens[1:]])


@torch.no_grad()
def test_half_precision_is_about_as_near_to_float32_as_stock():
    def numbers(dtype):
        output = tiny_model(dtype=dtype)(torch.tensor([FIRST]), output_attentions=True)
        return output.logits[0, -1].float().log_softmax(-1), output.attentions[1][0, :, -1].float()

    traced = tracer(dtype=torch.bfloat16, attention=None)
    traced.next_logprobs(None, FIRST[:10])
    ours = traced.next_logprobs(None, FIRST), traced.attention(None, FIRST)[1]
    for own, half, exact in zip(ours, numbers(torch.bfloat16), numbers(torch.float32), strict=True):
        assert (own - exact).abs().mean() < 1.5 * (half - exact).abs().mean()
