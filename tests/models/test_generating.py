"""A local model's replies as text."""

import asyncio
import json
import re
from contextlib import aclosing, contextmanager

import pytest
import torch
from folders import CHAT, REAL_MODEL, TURNS, Oracle, save_tiny_model, tiny_tokenizer

from medschool.data.question import Message
from medschool.engine import batch
from medschool.errors import InputError, TooLongError
from medschool.models.locate import locate
from medschool.models.opening import OpenModels, Resources, Wanted
from medschool.models.protocol import Chat, Continued, Sampling

ASKED = Chat((Message("user", "What is gout?"),))
TEXT = "<s><|user|>What is gout?<|end|><|assistant|>"
SWITCHED = CHAT + "{% if enable_thinking is false %}<think></think>{% endif %}"
OPENING = TURNS + "{% if add_generation_prompt %}<|assistant|><think>\n{% endif %}"


@contextmanager
def opened(folder):
    wanted = Wanted(locate(folder).spec, True, "float32")
    with OpenModels([wanted], Resources("cpu", None, 1, 1)) as models:
        yield models[0]


def write(model, prompt=ASKED, seeds=(0,), **sampling):
    return asyncio.run(model.generate(prompt, Sampling(**sampling), seeds))


def stream(model, **sampling):
    async def collect():
        return [piece async for piece in model.stream(ASKED, Sampling(**sampling))]

    *pieces, reply = asyncio.run(collect())
    return pieces, reply


@pytest.fixture
def saying(tmp_path, monkeypatch):
    """The real engine, with logits that favour the tokens of a script and then the end."""

    @contextmanager
    def saying(script, template=CHAT):
        tokenizer = tiny_tokenizer(template)
        tokens, real = [*tokenizer.encode(script, add_special_tokens=False), 2], batch.next_tokens

        def scripted(logits, samples):
            for row, sample in enumerate(samples):
                logits[row, tokens[min(len(sample.written), len(tokens) - 1)]] += 1000
            return real(logits, samples)

        monkeypatch.setattr(batch.Batch.write_tokens, "__defaults__", (scripted,))
        with opened(save_tiny_model(tmp_path / "model", tokenizer)) as model:
            yield model

    return saying


def stock_reply(folder, text, count):
    oracle = Oracle(folder)
    prompt = oracle.tokenizer(text, add_special_tokens=False, return_tensors="pt")
    tokens = oracle.model.generate(**prompt, max_new_tokens=count, do_sample=False)
    written = tokens[0, prompt.input_ids.shape[1] :].tolist()
    return oracle.tokenizer.decode(written, clean_up_tokenization_spaces=False), written


def test_a_greedy_reply_is_stock_generates(model_folder):
    with opened(model_folder) as model:
        (reply,) = write(model, max_tokens=30)
        assert write(model, TEXT.replace("<", "< "), max_tokens=3)[0].tokens == 3
    assert (reply.text, list(reply.token_ids)) == stock_reply(model_folder, TEXT, 30)
    assert (reply.finish, reply.tokens, reply.thinking) == ("length", 30, "")


@pytest.mark.real_model
def test_a_real_model_writes_what_stock_generate_does_and_follows_a_schema():
    topics = ["gout", "asthma in a child of six", "anaemia"]
    prompts = [Chat((Message("user", f"In one sentence, what is {t}?"),)) for t in topics]
    schema = {
        "type": "object",
        "properties": {"answer": {"enum": ["A", "B"]}, "sure": {"type": "boolean"}},
        "required": ["answer", "sure"],
        "additionalProperties": False,
    }

    async def all_at_once():
        return await asyncio.gather(*(model.generate(p, Sampling(max_tokens=40)) for p in prompts))

    with opened(REAL_MODEL) as model:
        replies, texts = asyncio.run(all_at_once()), list(map(model.render, prompts))
        shaped = write(model, seeds=range(6), temperature=1.0, schema=schema)
    for (reply,), text in zip(replies, texts, strict=True):
        assert reply.text == stock_reply(REAL_MODEL, text, 40)[0].removesuffix("<|im_end|>")
    assert "stop" in {reply.finish for (reply,) in replies}
    assert all(json.loads(reply.text).keys() == {"answer", "sure"} for reply in shaped)


def test_even_random_weights_keep_to_a_grammar(model_folder):
    with opened(model_folder) as model:
        grammar = 'start: "Dose: " /[1-9][0-9]?/ (" mg" | " µg")'
        replies = write(model, seeds=range(20), temperature=1.0, min_tokens=50, grammar=grammar)
        for bad in ({"grammar": "start: missing"}, {"schema": {"type": "dose"}}):
            with pytest.raises(InputError, match="can't be used"):
                write(model, **bad)
    assert all(re.fullmatch(r"Dose: [1-9][0-9]? [mµ]g", reply.text) for reply in replies)
    assert len({reply.text for reply in replies}) > 5


def test_a_stop_string_ends_the_text_but_not_the_thinking(saying):
    with saying("<think>first END, then</think>\n\n痛风 is µg EN or END never", SWITCHED) as model:
        pieces, reply = stream(model, stop=("never", " END"))
        assert write(model, stop=("never", " END")) == [reply]
    assert (reply.thinking, reply.text, reply.finish) == (
        "first END, then",
        "痛风 is µg EN or",
        "stop",
    )
    assert "".join(pieces) == reply.text
    assert len(pieces) > 4


def test_a_streams_held_back_end_is_given_at_last(saying):
    with saying("dose <th") as model:
        pieces, reply = stream(model)
    assert "".join(pieces) == reply.text == "dose <th"


def test_closing_a_stream_cancels_its_sample(model_folder):
    async def first_piece():
        async with aclosing(
            model.stream(ASKED, Sampling(min_tokens=900, max_tokens=900))
        ) as pieces:
            await anext(pieces)
        await model.generate(ASKED, Sampling(max_tokens=5))
        before = model.engine.generated_tokens
        await model.generate(ASKED, Sampling(max_tokens=5))
        return before, model.engine.generated_tokens

    with opened(model_folder) as model:
        before, after = asyncio.run(first_piece())
    assert before < 900
    assert after == before + 5


def test_the_thinking_switch_reaches_the_template(saying):
    with saying("B", SWITCHED) as model:
        assert [model.render(ASKED, mode) for mode in ("auto", "on", 50)] == [TEXT] * 3
        assert model.render(ASKED, "off") == TEXT + "<think></think>"


def test_a_thought_that_the_template_opens_is_not_read_as_the_reply(saying):
    with saying("Answer: A, or perhaps</think>\n\nAnswer: C", OPENING) as model:
        (whole,), (cut,) = write(model), write(model, max_tokens=4)
    assert (whole.thinking, whole.text) == ("Answer: A, or perhaps", "Answer: C")
    assert (cut.text, cut.finish) == ("", "length")
    assert cut.thinking.startswith("Answer: A")


def test_a_budget_closes_the_thought_and_a_grammar_then_applies(saying):
    with saying("so " * 200, OPENING) as model:
        (reply,) = write(model, thinking=12, grammar='start: "Answer: " /[A-D]/')
    assert re.fullmatch(r"Answer: [A-D]", reply.text)
    assert reply.thinking.startswith("so so")
    assert 10 <= reply.thinking_tokens <= 12


def test_an_unfinished_reply_is_concluded_without_reading_it_again(saying, tmp_path):
    with saying("It may be gout, or it may be not", OPENING) as model:
        (reply,) = write(model, max_tokens=9)
        before = model.engine.computed_tokens
        scores = asyncio.run(model.score(Continued(ASKED, reply, "Answer:", ""), [" A", " B"]))
        computed = model.engine.computed_tokens - before
    oracle = Oracle(tmp_path / "model")
    text = f"{TEXT}<think>\n{oracle.tokenizer.decode(reply.token_ids)}\n</think>\n\nAnswer:"
    assert scores.logprobs == pytest.approx(oracle.logprobs(text, [" A", " B"]), abs=1e-4)
    assert computed <= len(oracle.tokenizer.encode("\n</think>\n\nAnswer: A"))


def test_the_context_window_ends_a_reply_and_never_cuts_a_prompt(tmp_path):
    with opened(save_tiny_model(tmp_path, max_position_embeddings=200)) as model:
        (reply,) = write(model, min_tokens=100, grammar="start: /x{999}/")
        assert (reply.finish, reply.prompt_tokens + reply.tokens) == ("length", 152)
        with pytest.raises(TooLongError, match="room for a reply"):
            write(model, "\x01" * 190)
        assert write(model, "\x01" * 190, max_tokens=5)[0].tokens == 5


def test_adapters_on_one_engine_give_what_each_gives_alone(model_folder, tmp_path):
    import peft

    expected, specs = [stock_reply(model_folder, TEXT, 20)[1]], [locate(model_folder).spec]
    for seed in (1, 2):
        torch.manual_seed(seed)
        config = peft.LoraConfig(target_modules=["v_proj", "up_proj"], init_lora_weights=False)
        tuned = peft.get_peft_model(Oracle(model_folder).model, config)
        tuned.save_pretrained(tmp_path / f"adapter{seed}")
        merged = save_tiny_model(tmp_path / f"merged{seed}")
        tuned.merge_and_unload().save_pretrained(merged)
        expected.append(stock_reply(merged, TEXT, 20)[1])
        specs.append(locate(tmp_path / f"adapter{seed}").spec)

    async def all_at_once():
        return await asyncio.gather(
            *(models[n].generate(ASKED, Sampling(max_tokens=20)) for n in range(3))
        )

    wanted = [Wanted(spec, True, "float32") for spec in specs]
    with OpenModels(wanted, Resources("cpu", None, 1, 1)) as models:
        assert [list(reply.token_ids) for (reply,) in asyncio.run(all_at_once())] == expected
        assert [engine.plain_reason for engine in models.engines] == [None]
    assert len(set(map(tuple, expected))) == 3


@pytest.mark.parametrize(
    ("script", "stop", "shown"),
    [
        ("5 µg of 华法林", (), "5 µg of 华法林"),
        ("<think>Is it 华?</think>\n\nGout.", (), "Gout."),
        ("Gout.\nQuestion: why", ("\nQuestion:",), "Gout."),
    ],
    ids=["split characters", "thinking", "stop"],
)
def test_every_token_has_odds_and_those_of_the_text_are_marked(saying, script, stop, shown):
    with saying(script) as model:
        pieces, reply = stream(model, logprobs=0, stop=stop, max_tokens=60)
    assert tuple(token for piece in pieces for token in piece.tokens) == reply.logprobs
    assert len(reply.logprobs) == reply.tokens
    for piece in pieces:
        assert b"".join(token.data for token in piece.tokens if token.shown).decode() == piece
    assert reply.text == "".join(pieces) == shown
