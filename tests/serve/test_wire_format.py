"""What clients get, against stock transformers."""

import json
from typing import Literal

import pytest
import torch
from folders import Oracle
from pydantic import BaseModel
from served import CHAT, GOUT, TEXT, served

PROMPT = "<s><|user|>What causes gout?<|end|><|assistant|>"
QUESTION = "Question: Which drug, café or not?\nAnswer:"


@pytest.fixture(scope="module")
def live(model_folder):
    with served(model_folder) as live:
        yield live


@pytest.fixture(scope="module")
def oracle(model_folder):
    return Oracle(model_folder)


def ids(oracle, text):
    return oracle.tokenizer.encode(text, add_special_tokens=False)


def greedy(oracle, text, count=8):
    tokens = torch.tensor([ids(oracle, text)])
    written = oracle.model.generate(tokens, do_sample=False, max_new_tokens=count)
    return written[0, tokens.shape[1] :].tolist()


@torch.no_grad()
def logprobs(oracle, tokens):
    """Row n is the distribution of token n + 1."""
    return oracle.model(torch.tensor([tokens])).logits[0].log_softmax(-1)


def test_a_chat_is_the_stock_models_reply(live, oracle):
    reply, prompt = live.chat(), ids(oracle, PROMPT)
    assert reply.choices[0].message.content == oracle.tokenizer.decode(greedy(oracle, PROMPT))
    assert (reply.model, reply.choices[0].finish_reason) == ("tiny", "length")
    usage = live.chat().usage
    assert (usage.prompt_tokens, usage.completion_tokens) == (len(prompt), 8)
    assert usage.total_tokens == len(prompt) + 8
    assert usage.prompt_tokens_details.cached_tokens >= len(prompt) - 1


def test_roles_parts_and_a_reply_sent_back(live, oracle):
    earlier = live.chat().choices[0].message.model_copy(update={"content": "Urate."})
    parts = [{"type": "text", "text": "And"}, {"type": "text", "text": "<|end|>?"}]
    turns = [{"role": "developer", "content": "Be brief."}, *GOUT, earlier]
    start = (
        "<s><|system|>Be brief.<|end|><|user|>What causes gout?<|end|><|assistant|>Urate.<|end|>"
    )
    as_text = oracle.tokenizer.encode(
        "And\n<|end|>?", add_special_tokens=False, split_special_tokens=True
    )
    prompt = [*ids(oracle, start + "<|user|>"), *as_text, *ids(oracle, "<|end|><|assistant|>")]
    reply = live.chat([*turns, {"role": "user", "content": parts}], logprobs=True)
    assert reply.usage.prompt_tokens == len(prompt)
    best = logprobs(oracle, prompt)[-1].max().item()
    assert reply.choices[0].logprobs.content[0].logprob == pytest.approx(best, abs=1e-4)


def test_defaults_and_nulls_change_nothing(live):
    sent = dict.fromkeys(["stop", "seed", "tools", "top_p", "logprobs", "audio", "stream_options"])
    sent |= {"frequency_penalty": 0.0, "presence_penalty": 0, "logit_bias": {}, "n": 1, "user": "a"}
    sent |= {
        "response_format": {"type": "text"},
        "store": False,
        "tool_choice": "auto",
        "top_k": -1,
    }
    turns = [GOUT[0] | {"name": None, "type": "text"}]
    reply = live.post(CHAT, {"messages": turns, "max_completion_tokens": 8, **sent})
    assert reply["choices"][0]["message"]["content"] == live.said()


def test_chat_logprobs(live, oracle):
    prompt, written = ids(oracle, PROMPT), greedy(oracle, PROMPT)
    expected = logprobs(oracle, prompt + written)[len(prompt) - 1 : -1].topk(3).values
    (choice,) = live.chat(logprobs=True, top_logprobs=3).choices
    content = choice.logprobs.content
    top = torch.tensor([[other.logprob for other in token.top_logprobs] for token in content])
    torch.testing.assert_close(top, expected, atol=1e-4, rtol=0)
    assert [token.logprob for token in content] == top[:, 0].tolist()
    spelled = b"".join(bytes(token.bytes) for token in content)
    assert spelled.decode(errors="replace") == choice.message.content


def test_a_stream_adds_up_to_the_whole_reply(live):
    options = {"n": 3, "seed": 4, "temperature": 1, "logprobs": True}
    whole = live.chat(**options)
    *chunks, last = live.chat(stream=True, stream_options={"include_usage": True}, **options)
    assert len({chunk.id for chunk in chunks}) == 1
    assert (last.choices, last.usage.total_tokens) == ([], whole.usage.total_tokens)
    for choice in whole.choices:
        own = [c.choices[0] for c in chunks if c.choices[0].index == choice.index]
        assert [piece.delta.role for piece in own] == ["assistant"] + [None] * (len(own) - 1)
        assert "".join(piece.delta.content or "" for piece in own) == choice.message.content
        assert [piece.finish_reason for piece in own if piece.finish_reason] == ["length"]
        tokens = [token.bytes for piece in own for token in piece.logprobs.content]
        assert tokens == [token.bytes for token in choice.logprobs.content]
    assert live.send(CHAT, {"messages": GOUT, "max_tokens": 1, "stream": True})[1].endswith(
        "\n\ndata: [DONE]\n\n"
    )


def test_seeds(live):
    def samples(**options):
        return [c.message.content for c in live.chat(n=3, temperature=1, **options).choices]

    assert samples(seed=-(2**63)) == samples(seed=-(2**63)) != samples(seed=2)
    assert len({*samples(), *samples()}) == 6
    assert samples(top_p=0) == [live.said()] * 3


def test_a_stop_string_is_left_out(live):
    whole = live.said(max_tokens=30)
    stop = next(whole[n : n + 2] for n in range(6, 99) if whole[n : n + 2].isascii())
    (choice,) = live.chat(max_tokens=30, stop=stop).choices
    assert (choice.message.content, choice.finish_reason) == (whole.partition(stop)[0], "stop")
    chunks = live.chat(max_tokens=30, stop=["", stop], stream=True)
    assert "".join(c.choices[0].delta.content or "" for c in chunks) == choice.message.content


def test_a_schema_holds(live):
    class Triage(BaseModel):
        urgent: bool
        ward: Literal["renal", "cardiac"]

    reply = live.client.chat.completions.parse(model="tiny", messages=GOUT, response_format=Triage)
    assert isinstance(reply.choices[0].message.parsed, Triage)
    assert live.said([*GOUT, reply.choices[0].message, *GOUT])
    assert live.said(response_format={"type": "json_object"}).startswith("{")


@pytest.mark.parametrize("max_tokens", [0, 1])
def test_echo_as_lm_eval_reads_it(live, oracle, max_tokens):
    prompts = [ids(oracle, QUESTION + ending) for ending in (" A", " B", " Insulin")]
    body = {"prompt": prompts, "temperature": 0, "logprobs": 1, "seed": 1234, "echo": True}
    reply = live.post(TEXT, body | {"max_tokens": max_tokens})
    assert reply["usage"]["prompt_tokens"] == sum(map(len, prompts))
    for index, (prompt, choice) in enumerate(zip(prompts, reply["choices"], strict=True)):
        table, columns = logprobs(oracle, prompt)[:-1], choice["logprobs"]
        assert {len(column) for column in columns.values()} == {len(prompt) + max_tokens}
        assert choice["index"] == index
        assert choice["text"].startswith(oracle.tokenizer.decode(prompt))
        first, *rest = columns["token_logprobs"][: len(prompt)]
        assert first is None
        assert rest == pytest.approx(table[range(len(rest)), prompt[1:]].tolist(), abs=1e-4)
        best = [max(top.values()) for top in columns["top_logprobs"][1 : len(prompt)]]
        assert best == pytest.approx(table.max(-1).values.tolist(), abs=1e-4)


def test_offsets_point_into_the_text(live):
    body = {"prompt": QUESTION, "logprobs": 0, "echo": True, "max_tokens": 0}
    columns = live.post(TEXT, body)["choices"][0]["logprobs"]
    placed = list(zip(columns["tokens"], columns["text_offset"], strict=True))
    assert [token for token, _ in placed if token.startswith("bytes:")] == [
        "bytes:\\xc3",
        "bytes:\\xa9",
    ]
    assert all(QUESTION.startswith(t, at) for t, at in placed if not t.startswith("bytes:"))


def test_each_prompt_gets_its_choices(live, oracle):
    prompts = ["Gout is", "Asthma is"]
    options = {"model": "tiny", "prompt": prompts, "n": 2, "echo": True}
    expected = [p + oracle.tokenizer.decode(greedy(oracle, "<s>" + p, 16)) for p in prompts]
    choices = live.client.completions.create(**options).choices
    assert [choice.text for choice in choices] == [text for text in expected for _ in range(2)]
    texts = [""] * 4
    for event in live.send(TEXT, options | {"stream": True})[1].split("\n\n")[:-2]:
        (choice,) = json.loads(event.removeprefix("data: "))["choices"]
        texts[choice["index"]] += choice["text"]
    assert texts == [choice.text for choice in choices]
