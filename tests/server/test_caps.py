"""Servers that cap prompts or replies without saying so. The prompts are model-written."""

import pytest

from medschool.errors import TooLongError
from medschool.models.protocol import Sampling


def ask(model, prompt):
    return model.generate(prompt, Sampling(max_tokens=4))


def count(text):
    return len(text) // 4


def prompt(tokens, letter="a"):
    """Long words, so that a slight cut leaves a count that looks natural."""
    return f"{letter * 7} " * (tokens // 2)


def cut(results):
    return [isinstance(r, TooLongError) and "silently cut" in str(r) for r in results]


@pytest.mark.parametrize("cap", [64, 128, 256])
@pytest.mark.parametrize("concurrency", [1, 8])
def test_a_small_round_cap_is_caught_from_the_first_prompt(serve, cap, concurrency):
    server = serve(window=cap, overflow="cut", count=count)
    prompts = [prompt(cap + more) for more in (20, 40, 300, -30)]
    assert cut(server.each(ask, prompts, concurrency=concurrency)) == [True, True, True, False]


@pytest.mark.parametrize("cap", [100, 300, 3000])
def test_any_cap_is_caught_once_two_prompts_share_a_count(serve, cap):
    server = serve(window=cap, overflow="cut", count=count)
    prompts = [prompt(cap + more) for more in (10, 20, 10, -30)]
    assert cut(server.each(ask, prompts, concurrency=1))[1:] == [True, True, False]


def test_a_count_at_which_a_cut_was_proven_is_never_taken_on_trust(serve):
    """This server cuts to half its window, and the long words hide how many tokens there are."""
    server = serve(window=600, overflow="ollama")
    prompts = ["hypertension " * 280, "hypertension " * 550, "a " * 2000, "dose " * 700]
    prompts += ["a " * 610 + "x"]
    results = server.each(ask, prompts, concurrency=1)
    assert cut(results) == [False, False, True, True, True]


@pytest.mark.parametrize("tokens", [64, 100, 128, 300])
@pytest.mark.parametrize("concurrency", [1, 8])
def test_equal_counts_from_an_honest_server_cost_one_request(serve, tokens, concurrency):
    server = serve(count=count)
    prompts = [prompt(tokens, letter) for letter in "abcdefghij"]
    results = server.each(ask, prompts, concurrency=concurrency)
    assert all(isinstance(result, list) for result in results)
    assert len(server.requests) == len(prompts) + 1
