"""Log-probabilities, or an honest None."""

import math

import pytest
from mock_server import LLAMA, OLLAMA, OPENAI, SGLANG, UNLIKELY, VLLM, Raw

from medschool.data.question import Message
from medschool.errors import TooLongError
from medschool.models.protocol import Chat, Continued, Reply, Scores

PROMPT = "Which drug is it?\nAnswer:"
LETTERS = [" A", " B", " C"]


def likely(text):
    if text.endswith("Answer:"):
        return {" A": -2.0, " B": -0.5, " A,": -3.0}
    return {" C": -0.25}


def score(server, continuations=LETTERS, prompts=(PROMPT,)):
    return server.each(lambda m, prompt: m.score(prompt, continuations), prompts, concurrency=1)


@pytest.mark.parametrize("quirks", [VLLM, SGLANG])
def test_echo_is_exact_and_then_used_only_for_unlisted_options(serve, quirks):
    server = serve(quirks=quirks, likely=likely)
    assert score(server, prompts=[PROMPT] * 2) == [Scores([-2.0, -0.5, UNLIKELY], 5)] * 2
    assert [body["prompt"] for body in server.bodies[4:]] == [PROMPT, f"{PROMPT} C"]


def test_echo_sums_several_tokens(serve):
    assert score(serve(likely=likely), [" A, C", " B"]) == [Scores([-3.25, -0.5], 5)]


def echoed(tokens, logprobs):
    choice = {"text": "", "logprobs": {"tokens": tokens, "token_logprobs": logprobs}}
    return Raw(200, {"choices": [choice]})


@pytest.mark.parametrize("space", [" ", "Ġ", "▁"])
def test_a_space_that_is_a_token_counts_and_the_written_token_does_not(serve, space):
    server = serve(echoed(["<s>", "Answer:", space, "1", "1"], [None, -7, -1, -2, -9]))
    assert score(server, [" 1"])[0].logprobs == [-3]


@pytest.mark.parametrize("value", [None, 0, -9999])
def test_an_echo_of_placeholders_is_not_a_tie(serve, value):
    server = serve(lambda r: echoed(["Answer:", r.text[-2:], "."], [None, value, value]))
    assert score(server) == [None]


@pytest.mark.parametrize("quirks", [{"quirks": LLAMA}, {"echo": "ignored"}, {"echo": "refused"}])
def test_without_echo_a_missing_letter_is_minus_infinity(serve, quirks):
    server = serve(" A", likely=likely, **quirks)
    expected = Scores([-2.0, -0.5, -math.inf], 5, "top_logprobs")
    assert score(server, prompts=[PROMPT] * 3) == [expected] * 3
    assert len(server.requests) == 4


def test_a_list_that_disagrees_with_echo_is_not_used(serve):
    def reply(request):
        server.likely = likely if request.body.get("echo") else lambda text: {" A": -0.01}
        return "x"

    server = serve(reply)
    assert score(server, prompts=[PROMPT] * 2)[1].logprobs == [-2.0, -0.5, UNLIKELY]


def test_letters_without_their_space_count_where_they_are_likelier(serve):
    server = serve(quirks=LLAMA, likely=lambda text: {"B": -0.1, "A": -4.0, " A": -15.0})
    assert score(server)[0].logprobs == [-4.0, -0.1, -math.inf]


@pytest.mark.parametrize("continuations", [[" X", " Y"], [" A", " A, C"], [" A", " A,"]])
def test_a_list_cannot_score_these(serve, continuations):
    assert score(serve(quirks=LLAMA, likely=likely), continuations) == [None]


@pytest.mark.parametrize("quirks", [{"quirks": OLLAMA}, {"quirks": OPENAI}, {"logprobs": 0}])
def test_that_nothing_works_is_remembered(serve, quirks):
    server = serve(likely=likely, **quirks)
    assert score(server, prompts=[PROMPT] * 5) == [None] * 5
    assert len(server.requests) <= 3


def test_a_chat_is_not_scored(serve):
    server = serve(likely=likely)
    assert score(server, prompts=[Chat((Message("user", PROMPT),))]) == [None]
    assert not server.requests


def test_a_continued_text_is_scored(serve):
    server = serve(likely=likely)
    prompt = Continued("Why?", Reply(" Because", "length"), "Answer:", "Conclude.")
    assert score(server, prompts=[prompt])[0].logprobs[:2] == [-2.0, -0.5]
    assert server.requests[0].text == "Why? Because\nAnswer: A"


@pytest.mark.parametrize("overflow", ["vllm", "cut"])
def test_a_long_prompt_is_not_scored(serve, overflow):
    server = serve(likely=likely, window=20, overflow=overflow)
    assert isinstance(score(server, prompts=["word " * 90 + PROMPT])[0], TooLongError)
