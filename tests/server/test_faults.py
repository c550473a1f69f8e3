"""Servers that are down, busy, broken or too small."""

import asyncio
import random
import threading
import time
from email.utils import formatdate

import pytest
from mock_server import OLLAMA, SERVERS, Raw, Said, error

from medschool.data.question import Message
from medschool.errors import ItemError, MedschoolError, TooLongError
from medschool.models.protocol import Chat, Sampling
from medschool.models.server import retries

SHORT = Sampling(max_tokens=4)
COUNTS = {
    "words": lambda text: len(text.split()),
    "characters": lambda text: len(text) // 4,
    "tokens": lambda text: sum(len(word.encode()) // 6 + 1 for word in text.split()) + 30,
}


def ask(model, prompt):
    return model.generate(prompt, SHORT)


def prose(words, seed=0):
    vocabulary = ["a", "of", "the", "dose", "fever", "patient", "presents", "hypertension"]
    return " ".join(random.Random(seed).choices(vocabulary, k=words))


def chat(*texts):
    roles = ["user", "assistant"] * len(texts)
    return Chat(tuple(map(Message, roles, texts)))


@pytest.mark.parametrize("status", [0, 408, 429, 500, 502, 503])
def test_a_passing_failure_is_retried_and_a_lasting_one_is_bounded(serve, waits, status):
    server = serve(script=[error(status, "SECRET")] * 8)
    failed, (reply,) = server.each(ask, ["One", "Two"], concurrency=1)
    assert isinstance(failed, ItemError) and "SECRET" not in str(failed)
    assert reply.text == "Answer: B"
    assert [body["prompt"] for body in server.bodies] == ["One"] * 6 + ["Two"] * 3
    assert waits[:5] == sorted(waits[:5]) and sum(waits[:5]) < 8


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [({"Retry-After": "7"}, 7), ({"retry-after-ms": "2500", "Retry-After": "3"}, 2.5)],
)
def test_the_wait_is_honoured(serve, waits, headers, seconds):
    serve(script=[error(429, headers=headers)]).generate("Hi", SHORT)
    assert waits == [seconds]


def test_a_wait_may_be_a_date_or_nonsense(serve, waits):
    values = [formatdate(time.time() + 100, usegmt=True), "soon", "nan"]
    serve(script=[error(503, headers={"Retry-After": v}) for v in values]).generate("Hi", SHORT)
    assert 50 < waits[0] <= 100 and max(waits[1:]) <= 1


def test_a_rate_limit_that_lets_others_through_is_waited_out(serve, monkeypatch):
    limited = iter([error(429)] * 9)
    server = serve(lambda request: next(limited, "B") if request.text == "Unlucky" else "A")
    monkeypatch.setattr(retries, "sleep", lambda seconds: ask(server.model, "Lucky"))
    assert server.generate("Unlucky", SHORT)[0].text == "B"


def test_an_hours_wait_fails_at_once(serve, waits):
    with pytest.raises(ItemError, match="429"):
        serve(error(429, headers={"Retry-After": "3600"})).generate("Hi", SHORT)
    assert waits == []


def test_a_failing_server_is_soon_left_alone(serve, waits):
    server = serve(error(503))
    results = server.each(ask, ["Hi"] * 1000, concurrency=4)
    assert {type(result) for result in results} == {ItemError}
    assert len(server.requests) < 120 and sum(waits) < 60


def test_a_server_that_is_down(serve):
    server = serve()
    server.__exit__()
    results = server.each(ask, ["Hi"] * 100)
    assert all(isinstance(r, ItemError) and "can't be reached" in str(r) for r in results)


def test_questions_that_always_fail_do_not_take_the_others_along(serve):
    server = serve(lambda request: error(500) if request.text == "bad" else "B")
    results = server.each(ask, ["bad"] * 10 + ["good"] * 5, concurrency=2)
    assert [isinstance(result, ItemError) for result in results] == [True] * 10 + [False] * 5


def test_a_server_that_hangs(serve):
    released = threading.Event()
    server = serve(lambda request: released.wait() and "B")
    results = server.each(ask, ["Hi"] * 200, timeout=0.05, concurrency=4)
    released.set()
    assert all(isinstance(r, ItemError) and "--timeout" in str(r) for r in results)
    assert len(server.requests) < 20


def test_concurrency_is_bounded_and_reached(serve):
    together = threading.Barrier(3, timeout=10)
    server = serve(lambda request: str(together.wait()))
    assert all(isinstance(r, list) for r in server.each(ask, ["Hi"] * 12, concurrency=3))
    assert server.most_at_once == 3


def test_waiting_for_a_slot_is_not_part_of_the_timeout(serve):
    async def work(model):
        loop, stream = asyncio.get_running_loop(), model.stream("Hi", SHORT)
        await anext(stream)  # holds the only slot
        waiting = asyncio.ensure_future(ask(model, "Hi"))
        await asyncio.sleep(0)
        clock = loop.time
        loop.time = lambda: clock() + 1000
        await asyncio.sleep(0)
        await stream.aclose()
        return await waiting

    server = serve()
    assert server.use(work, concurrency=1, timeout=60)[0].text == "Answer: B"
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    "response",
    [
        Raw(200, {"choices": []}),
        Raw(200, {"choices": [{"finish_reason": "stop"}]}),
        Raw(200, {"choices": [{"message": {"content": 7}, "finish_reason": "stop"}]}),
        Raw(200, "<html>SECRET</html>", {"Content-Type": "text/html"}),
        Raw(200, '{"choices": [{"message": {"content": "SECRET'),
        Raw(200, "null"),
        error(200, "SECRET"),
        Said("It is A", finish="abort"),
    ],
)
def test_a_200_without_a_reply_is_an_error(serve, response):
    with pytest.raises(ItemError) as raised:
        serve(response).generate(chat("Hi"), SHORT)
    assert "SECRET" not in str(raised.value)


@pytest.mark.parametrize(
    "response",
    [error(403), error(404, "No such model"), error(429, "Pay up", code="insufficient_quota")],
)
@pytest.mark.parametrize("prompt", ["Hi", chat("Hi")], ids=["text", "chat"])
def test_what_no_question_can_pass_ends_the_run(serve, waits, response, prompt):
    with pytest.raises(MedschoolError) as raised:
        serve(response).generate(prompt, SHORT)
    assert raised.type is MedschoolError and not waits


@pytest.mark.parametrize("name", ["vllm", "sglang", "llama", "ollama", "openai"])
def test_overflow_is_not_retried(serve, name):
    server = serve(quirks=SERVERS[name], window=100, strict=False)
    with pytest.raises(TooLongError):
        server.generate(chat(prose(150)), SHORT)
    assert len(server.requests) == 1


@pytest.mark.parametrize("overflow", ["vllm", "vllm-at-least", "sglang"])
def test_a_limit_that_does_not_fit_is_lowered(serve, overflow):
    server = serve(window=300, overflow=overflow)
    fits, too_long = server.each(lambda m, p: m.generate(p, Sampling()), [prose(90), prose(301)])
    assert fits[0].text == "Answer: B"
    assert isinstance(too_long, TooLongError)


@pytest.mark.parametrize("overflow", ["vllm", "sglang"])
@pytest.mark.parametrize("seeds", [[0], [0, 1, 2]])
def test_a_prompt_that_leaves_no_room_to_reply_is_too_long(serve, overflow, seeds):
    server = serve(lambda r: "so " * (20 if r.seed else 500), window=300, overflow=overflow)
    prompts = [prose(100), prose(260), prose(299)]
    cut, *crowded = server.each(lambda m, p: m.generate(p, Sampling(0.7), seeds), prompts)
    assert cut[0].finish == "length" and cut[0].tokens > 100
    assert [type(result) for result in crowded] == [TooLongError] * 2


def test_a_lowered_limit_leaves_room_to_conclude_and_keeps_min_tokens(serve):
    server = serve(window=300)
    server.generate(prose(100), Sampling())
    assert 100 < server.bodies[-1]["max_tokens"] < 170
    with pytest.raises(TooLongError):
        server.generate(prose(100), Sampling(min_tokens=190))


def test_the_servers_own_low_limit_is_not_its_window(serve):
    server = serve("so " * 99, script=[error(400, "max_tokens must be at most 20")])
    assert server.generate("Hi", Sampling())[0].finish == "length"


@pytest.mark.parametrize("count", COUNTS.values(), ids=COUNTS)
@pytest.mark.parametrize("shots", [0, 5])
def test_ollama_loses_no_word_unnoticed(serve, count, shots):
    """Prompts on both sides of the window, in any order. With shots, whole turns are dropped."""
    sizes = random.Random(1).choices(range(100, 1300), k=40)
    prompts = [
        chat(*[prose(size // 10, size), "B"] * shots, prose(size // (2 if shots else 1), size))
        for size in sizes
    ]
    server = serve(quirks=OLLAMA, window=1000, count=count)
    for prompt, result in zip(prompts, server.each(ask, prompts, concurrency=4), strict=True):
        tokens = count("\n".join(message.content for message in prompt.messages))
        if not 990 < tokens <= 1000:
            assert isinstance(result, TooLongError if tokens > 1000 else list), tokens


@pytest.mark.parametrize(
    ("text", "window"),
    [(prose(720), 1024), (prose(700), 800), ("患者发热咳嗽三天。" * 300, 600)],
    ids=["round", "thin", "chinese"],
)
def test_an_unknown_server_that_cuts_a_little_is_caught(serve, text, window):
    server = serve(window=window, overflow="cut", count=lambda text: len(text.encode()) // 4)
    with pytest.raises(TooLongError, match="silently cut"):
        server.generate(text, SHORT)


@pytest.mark.parametrize("count", COUNTS.values(), ids=COUNTS)
@pytest.mark.parametrize("name", ["vllm", "ollama"])
def test_honest_servers_raise_no_alarm_and_get_few_extra_requests(serve, count, name):
    odd = ["患者发热咳嗽三天。" * 200, "a " * 700, "-" * 3000, " \n" * 900 + "x", "Ж" * 50, "?"]
    prompts = [prose(size, size) for size in random.Random(2).choices(range(5, 1500), k=40)] + odd
    server = serve(quirks=SERVERS[name], count=count, cached_share=0.9)
    assert all(isinstance(result, list) for result in server.each(ask, prompts, concurrency=1))
    assert len(server.requests) <= len(prompts) + 6


def test_a_count_without_the_cached_tokens_is_no_alarm(serve):
    usage = {"prompt_tokens": 3, "prompt_tokens_details": {"cached_tokens": 297}}
    server = serve(Raw(200, {"choices": [{"text": "B", "finish_reason": "stop"}], "usage": usage}))
    assert server.generate(prose(300), SHORT)[0].prompt_tokens == 300
