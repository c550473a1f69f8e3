"""Replies, whatever the server's dialect."""

import pytest
from mock_server import LLAMA, OLLAMA, OPENAI, OPENAI_REASONING, SERVERS, VLLM, Raw, Said, error

from medschool.data.question import Message
from medschool.errors import ItemError, MedschoolError
from medschool.models.protocol import Chat, Continued, Reply, Sampling

CHAT = Chat((Message("user", "Which drug?"),))
WARM = Sampling(temperature=0.7)
STYLES = ["reasoning", "reasoning_content", "inline", "unopened", "parts"]
every_server = pytest.mark.parametrize("quirks", SERVERS.values(), ids=SERVERS)


def by_seed(request):
    return f"sample {request.seed}"


def turns(request):
    return [tuple(turn.values()) for turn in request.body["messages"]]


@every_server
@pytest.mark.parametrize("prompt", [CHAT, "Which drug?"], ids=["chat", "text"])
def test_every_server_gives_a_sample_for_each_seed(serve, quirks, prompt):
    replies = serve(by_seed, quirks).generate(prompt, WARM, range(7, 12))
    assert replies == [Reply(f"sample {seed}", tokens=2, prompt_tokens=2) for seed in range(7, 12)]


@pytest.mark.parametrize("n", ["ignored", "copied", 1])
def test_without_n_each_seed_has_its_own_request(serve, n):
    server = serve(by_seed, n=n)

    async def twice(model):
        return [await model.generate(CHAT, WARM, [30, 10, 20]) for _ in range(2)]

    for replies in server.use(twice):
        assert [reply.text for reply in replies] == ["sample 30", "sample 10", "sample 20"]
    assert sum("n" in body for body in server.bodies) == 1


def test_n_is_one_request_and_counts_its_prompt_once(serve):
    server = serve(by_seed, cached_share=0.5)
    server.generate(CHAT, WARM, [1, 2, 3])
    model = server.model
    assert len(server.requests) == 1
    assert (model.requested_tokens, model.computed_tokens, model.generated_tokens) == (6, 1, 6)
    assert model.notes == []


def test_no_share_of_the_tokens_is_above_the_limit(serve):
    server = serve(lambda request: ["a b c", "much lengthier words", "x y z"][request.seed])
    replies = server.generate(CHAT, Sampling(0.7, max_tokens=3), [0, 1, 2])
    assert [reply.tokens for reply in replies] == [3, 3, 3]


def test_samples_may_agree_once_n_has_worked(serve):
    server = serve(lambda request: by_seed(request) if request.is_chat else "B")

    async def work(model):
        await model.generate(CHAT, WARM, [1, 2])
        return await model.generate("Easy", WARM, [1, 2])

    assert [reply.text for reply in server.use(work)] == ["B", "B"]
    assert len(server.requests) == 2


def test_a_server_that_ignores_seeds_and_temperature_is_noted(serve):
    server = serve("word " * 80)
    server.generate(CHAT, WARM, [1, 2])
    assert "came back the same" in server.notes


def test_every_sampling_field_is_sent(serve):
    server = serve()
    server.generate("Hi", Sampling(), [5])
    assert server.bodies == [
        {"model": "mock", "prompt": "Hi", "max_tokens": 2048, "seed": 5}
        | {"temperature": 0, "top_p": 1, "top_k": -1, "min_p": 0}
        | {"frequency_penalty": 0, "presence_penalty": 0}
        | {"repetition_penalty": 1, "repeat_penalty": 1}
    ]


def test_refusals_are_learnt_with_many_requests_in_flight(serve):
    server = serve(lambda request: request.text, OPENAI_REASONING)
    sampling = Sampling(0.5, top_k=40, max_tokens=9, alternatives=True)
    prompts = [f"q{number}" for number in range(40)]
    results = server.each(lambda model, p: model.generate(p, sampling), prompts, concurrency=4)
    assert [reply.text for (reply,) in results] == prompts
    assert len(server.requests) <= 40 + 4 * 11  # only the first four meet the 11 refusals
    assert server.bodies[-1]["max_completion_tokens"] == 9
    assert "`temperature`" in server.notes and "`top_k`" in server.notes
    assert len(server.model.notes) == 3  # and that it takes only chats


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Bad request"),
        Raw(422, {"detail": [{"loc": ["body", "min_p"], "input": {"temperature": 0.7}}]}),
    ],
)
def test_a_vague_or_wordy_refusal_costs_only_extensions(serve, refusal):
    server = serve(lambda request: refusal if "min_p" in request.body else "B")
    assert server.generate(CHAT, WARM)[0].text == "B"
    assert server.bodies[-1]["temperature"] == 0.7


def test_an_error_that_quotes_the_prompt_teaches_nothing(serve):
    server = serve(lambda r: error(400, f"Bad: {r.text}") if "SECRET" in r.text else "B")
    failed, _ = server.each(
        lambda model, prompt: model.generate(prompt, WARM),
        ["SECRET has a temperature", "Next"],
        concurrency=1,
    )
    assert isinstance(failed, ItemError) and "SECRET" not in str(failed)
    assert server.bodies[-1]["temperature"] == 0.7 and "top_k" in server.bodies[-1]
    assert server.model.notes == []


def test_a_limit_above_the_servers_own_is_lowered(serve):
    too_large = error(400, "max_tokens is too large: 2048. This model supports at most 99 tokens.")
    server = serve(script=[too_large])
    server.generate(CHAT, Sampling())
    assert server.bodies[-1]["max_tokens"] == 99
    assert "at most 99" in server.notes


@pytest.mark.parametrize(
    ("quirks", "sampling", "note"),
    [
        ({"limits": ()}, Sampling(max_tokens=1), "ignored the token limit"),
        ({}, Sampling(min_tokens=9), "ignored `min_tokens`"),
        ({"usage": False}, Sampling(), "no token counts"),
        ({"quirks": OLLAMA}, WARM, "top-k"),
    ],
)
def test_what_was_ignored_is_noted(serve, quirks, sampling, note):
    server = serve(**quirks)
    assert server.generate(CHAT, sampling)[0].tokens > 0
    assert note in server.notes


def test_turns(serve):
    server = serve()
    chat = Chat(CHAT.messages, "Answer:")
    server.generate(chat, Sampling(), system="Be brief.")
    assert turns(server.requests[0]) == [("system", "Be brief."), ("user", "Which drug?\nAnswer:")]
    assert server.model.render(chat) == "[system]\nBe brief.\n\n[user]\nWhich drug?\nAnswer:"


@pytest.mark.parametrize("reply", [Reply("So far", "length"), Reply("", "length", "So far")])
def test_continuing(serve, reply):
    server, chat_only = serve(), serve(quirks=OPENAI)
    server.generate(Continued("Which drug?", reply, "Answer:", "Conclude."), Sampling())
    assert server.requests[0].text.split() in (
        ["Which", "drug?So", "far", "Answer:"],
        ["Which", "drug?", "So", "far", "Answer:"],
    )
    for served, prompt in ((server, CHAT), (chat_only, "Which drug?")):
        served.generate(Continued(prompt, reply, "Answer:", "Conclude."), Sampling())
        assert turns(served.requests[-1]) == [
            ("user", "Which drug?"),
            ("assistant", "So far"),
            ("user", "Conclude."),
        ]


@pytest.mark.parametrize("style", [*STYLES, "hidden"])
@pytest.mark.parametrize("prompt", [CHAT, "Hi"], ids=["chat", "text"])
def test_thinking_is_set_apart_and_no_stop_string_cuts_it(serve, style, prompt):
    server = serve(Said("It is C. END more", "maybe A END or not"), reasoning=style)
    (reply,) = server.generate(prompt, Sampling(stop=("1", "2", "3", " END", "more")))
    hidden = style == "hidden" and prompt is CHAT
    assert (reply.text, reply.finish) == ("It is C.", "stop")
    assert reply.thinking == ("" if hidden else "maybe A END or not")
    assert 3 <= reply.thinking_tokens <= 7 and reply.tokens == 10


def test_a_fifth_stop_string_applies(serve):
    server = serve("one two three four")
    (reply,) = server.generate("Hi", Sampling(max_tokens=3, stop=(*"WXYZ", " two")))
    assert (reply.text, reply.finish) == ("one", "stop")
    assert server.bodies[0]["stop"] == list("WXYZ")


@pytest.mark.parametrize("style", ["reasoning", "inline", "parts", "hidden"])
def test_cut_off_while_thinking_has_no_text(serve, style):
    server = serve(Said("B", "maybe A or maybe C"), reasoning=style)
    (reply,) = server.generate(CHAT, Sampling(max_tokens=2))
    assert (reply.text, reply.finish, reply.thinking_tokens) == ("", "length", 2)
    assert len(server.requests) == 1


def test_unmarked_thinking_is_known_once_the_template_has_shown_it(serve):
    async def work(model):
        await model.generate(CHAT, Sampling())
        return await model.generate(CHAT, Sampling(max_tokens=2))

    (reply,) = serve(Said("B", "maybe A or C"), reasoning="unopened").use(work)
    assert (reply.text, reply.thinking) == ("", "maybe A")


def test_a_later_choice_shows_that_an_earlier_one_was_cut_while_thinking(serve):
    server = serve(lambda r: Said("B", "hm" if r.seed else "maybe A " * 9), reasoning="unopened")
    replies = server.generate(CHAT, Sampling(0.7, max_tokens=4), [0, 1])
    assert [reply.text for reply in replies] == ["", "B"]
    assert len(server.requests) == 1


@pytest.mark.parametrize("thinking", ["auto", "off"])
@pytest.mark.parametrize("concurrency", [1, 8])
@pytest.mark.parametrize(
    ("probed", "text"), [(Said("4", "easy"), ""), ("4", "maybe A"), (error(401), "maybe A")]
)
def test_one_probe_tells_what_unmarked_cut_replies_are(serve, thinking, concurrency, probed, text):
    server = serve(lambda r: "maybe A or C" if "drug" in r.text else probed, reasoning="unopened")
    sampling = Sampling(max_tokens=2, thinking=thinking)
    results = server.each(lambda m, p: m.generate(p, sampling), [CHAT] * 8, concurrency=concurrency)
    assert [reply.text for (reply,) in results] == [text] * 8
    assert sorted(body["max_tokens"] for body in server.bodies) == [2] * 8 + [2048]


@pytest.mark.parametrize(("first", "text", "requests"), [("auto", "It is", 2), ("off", "", 3)])
def test_a_finished_reply_spares_the_probe_for_its_own_switch(serve, first, text, requests):
    def reply(request):
        thinks = first == "off" and "reasoning_effort" not in request.body
        return Said("It is B", "maybe A or C" if thinks else "")

    async def work(model):
        await model.generate(CHAT, Sampling(thinking=first))
        return await model.generate(CHAT, Sampling(max_tokens=2))

    server = serve(reply, reasoning="unopened")
    assert (server.use(work)[0].text, len(server.requests)) == (text, requests)


@pytest.mark.parametrize("vague", [False, True])
def test_a_server_without_a_switch_is_soon_left_alone_and_not_noted(serve, vague):
    def reply(request):
        refused = {"chat_template_kwargs", "reasoning_effort"} & set(request.body)
        return (
            error(400, "Bad request" if vague else f"Unknown: {min(refused)}") if refused else "B"
        )

    server, sampling = serve(reply), Sampling(thinking="off", alternatives=True)
    results = server.each(lambda m, p: m.generate(p, sampling), [CHAT] * 30, concurrency=3)
    assert [reply.text for (reply,) in results] == ["B"] * 30
    assert len(server.requests) <= 30 + 3 * 2
    assert server.model.notes == [] and server.bodies[-1]["logprobs"]
    server.generate(CHAT, Sampling(thinking="on"))
    assert "every switch" in server.notes


def test_one_failed_sample_ends_the_others(serve):
    server = serve(lambda request: error(401) if request.seed == 1 else "B", n="ignored")
    with pytest.raises(MedschoolError):
        server.generate(CHAT, WARM, range(30), concurrency=1)
    assert len(server.requests) < 5


def test_a_model_seen_to_think_gets_more_room(serve):
    server = serve(Said("B", "hm " * 3000))
    results = server.each(lambda m, p: m.generate(p, Sampling()), [CHAT] * 2, concurrency=1)
    assert [reply.text for (reply,) in results] == ["B", "B"]
    assert [body["max_tokens"] for body in server.bodies] == [2048, 18_432, 18_432]


@pytest.mark.parametrize(
    ("thinking", "switch", "effort", "limit"),
    [
        ("auto", None, None, 2048),
        ("off", False, "none", 2048),
        ("on", True, "medium", 18_432),
        (100, True, "medium", 2148),
    ],
)
def test_thinking_switches(serve, thinking, switch, effort, limit):
    server = serve()
    server.generate(CHAT, Sampling(thinking=thinking))
    (body,) = server.bodies
    assert body.get("chat_template_kwargs", {}).get("enable_thinking") is switch
    assert (body.get("reasoning_effort"), body["max_tokens"]) == (effort, limit)
    budget = 100 if thinking == 100 else None
    assert body.get("thinking_token_budget") == body.get("thinking_budget_tokens") == budget


def test_only_a_lost_switch_is_noted(serve):
    server = serve(quirks=OPENAI)
    server.generate(CHAT, Sampling(thinking=100))
    assert server.bodies[-1]["reasoning_effort"] == "medium"
    assert server.model.notes == ["The server refused every way to give a thinking budget."]


@pytest.mark.parametrize(
    ("said", "text", "finish"),
    [
        (Said(None), "", "stop"),
        (Said(None, finish="content_filter"), "", "refusal"),
        (Said(None, refusal="No."), "No.", "refusal"),
        (error(400, "Filtered", code="content_filter"), "", "refusal"),
    ],
)
def test_empty_and_refused_replies(serve, said, text, finish):
    (reply,) = serve(said).generate(CHAT, Sampling())
    assert (reply.text, reply.finish) == (text, finish)


@pytest.mark.parametrize("style", ["reasoning", "inline"])
@pytest.mark.parametrize("most", [20, 5])
def test_alternatives_begin_at_the_text(serve, style, most):
    def likely(text):
        return {"\n\nB": -0.1, "\n\nA": -3.0} if text.endswith("</think>") else {"x": -1.0}

    said = Said("B" + " so" * 30, "maybe B or A")
    server = serve(said, likely=likely, reasoning=style, logprobs=most)
    (reply,) = server.generate(CHAT, Sampling(alternatives=True))
    assert len(reply.alternatives) == 16
    assert reply.alternatives[0] == ("\n\nB", {"\n\nB": -0.1, "\n\nA": -3.0})
    assert server.bodies[-1]["top_logprobs"] == most


@pytest.mark.parametrize(
    "quirks",
    [{"logprobs": 0}, {"refuses": ["logprobs"]}, {"script": [error(403, "No logprobs for you")]}],
)
def test_a_reply_without_alternatives_will_do(serve, quirks):
    (reply,) = serve(**quirks).generate(CHAT, Sampling(alternatives=True))
    assert (reply.text, reply.alternatives) == ("Answer: B", ())


def test_a_schema_is_sent_and_checked(serve):
    sampling = Sampling(schema={"type": "object", "required": ["choice"]})
    server = serve('{"choice": "B"}')
    assert server.generate(CHAT, sampling)[0].text == '{"choice": "B"}'
    assert server.bodies[0]["response_format"]["json_schema"]["schema"] == sampling.schema
    for server.reply in ("B", '{"other": 1}'):
        with pytest.raises(ItemError, match="schema"):
            server.generate(CHAT, sampling)


@pytest.mark.parametrize("field", ["structured_outputs", "grammar"])
def test_a_grammar_is_used_where_it_is_honoured(serve, field):
    server = serve(quirks=VLLM, grammar_field=field)
    assert server.generate(CHAT, Sampling(grammar='start: "yes"'))[0].text == "yes"


@pytest.mark.parametrize("quirks", [LLAMA, OPENAI])
def test_a_grammar_that_is_ignored_or_refused_is_an_error(serve, quirks):
    with pytest.raises(MedschoolError, match="grammar"):
        serve("yes", quirks).generate(CHAT, Sampling(grammar='start: "yes"'))


def streamed(server, prompt=CHAT, sampling=WARM):
    async def work(model):
        return [item async for item in model.stream(prompt, sampling)]

    *pieces, reply = server.use(work)
    return pieces, reply


@pytest.mark.parametrize("style", ["reasoning", "reasoning_content", "inline"])
@pytest.mark.parametrize("thinking", ["", "maybe A END"])
def test_a_stream_shows_only_the_text(serve, style, thinking):
    server = serve(Said("Give a < b EN dose END more", thinking), reasoning=style)
    sampling = Sampling(stop=(" END",))
    pieces, reply = streamed(server, sampling=sampling)
    assert len(pieces) > 3 and "".join(pieces) == "Give a < b EN dose"
    assert [reply] == server.generate(CHAT, sampling)


@every_server
def test_every_server_streams_a_plain_prompt(serve, quirks):
    pieces, reply = streamed(serve("It is B <", quirks), "Hi")
    assert "".join(pieces) == reply.text == "It is B <"


@pytest.mark.parametrize("script", [[error(400, "stream is not supported")], [Raw(200, {})]])
def test_a_server_that_does_not_stream(serve, script):
    assert streamed(serve(script=script))[0] == ["Answer: B"]


@pytest.mark.parametrize("ending", [[], [{"error": {"message": "SECRET"}}]])
def test_a_broken_stream_is_an_error(serve, ending):
    server = serve(Raw(200, [{"choices": [{"delta": {"content": "It is"}}]}, *ending]))
    with pytest.raises(ItemError, match="broke off"):
        streamed(server)


def test_closing_a_stream_frees_its_slot(serve):
    async def work(model):
        stream = model.stream(CHAT, WARM)
        await anext(stream)
        await stream.aclose()
        return await model.generate(CHAT, WARM)

    assert serve().use(work, concurrency=1)[0].text == "Answer: B"
