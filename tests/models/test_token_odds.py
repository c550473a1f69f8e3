"""A local model's tokens and their log-probabilities, and the turns of a conversation."""

import asyncio
import gc
import weakref
from contextlib import contextmanager
from dataclasses import replace

import pytest
import torch
from folders import Oracle, save_tiny_model

from medschool.data.question import Message
from medschool.errors import InputError, TooLongError
from medschool.models.locate import locate
from medschool.models.opening import OpenModels, Resources, Wanted
from medschool.models.protocol import Chat, Sampling, TokenIds, TokenModel

QUESTION = "Is 5 µg of 华法林 safe?\nAnswer:"


@contextmanager
def served(path):
    wanted = Wanted(locate(path).spec, True, "float32")
    with OpenModels([wanted], Resources("cpu", None, 1, 1, conversations=2)) as models:
        yield models[0]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("odds"))


@pytest.fixture(scope="module")
def model(folder):
    with served(folder) as model:
        yield model


@pytest.fixture(scope="module")
def oracle(folder):
    return Oracle(folder)


@torch.no_grad()
def assert_last_tokens(oracle, ids, tokens, alternatives):
    rows = oracle.model(torch.tensor([ids[:-1]])).logits[0, -len(tokens) :].log_softmax(-1)
    assert [token.id for token in tokens] == ids[-len(tokens) :]
    for token, row in zip(tokens, rows, strict=True):
        assert token.logprob == pytest.approx(row[token.id].item(), abs=1e-4)
        assert [other.id for other in token.top] == row.topk(alternatives).indices.tolist()
        assert all(other.logprob == token.logprob for other in token.top if other.id == token.id)


def test_an_echo_of_text_or_ids_gives_the_scores_of_an_exam(model, oracle):
    ids = oracle.tokenizer.encode(f"{QUESTION} B")
    text, _ = asyncio.run(model.echo(f"{QUESTION} B", 3))
    given, cached = asyncio.run(model.echo(TokenIds(tuple(ids)), 3))
    assert isinstance(model, TokenModel)
    assert b"".join(token.data for token in text).decode() == f"{QUESTION} B"
    assert (given[0].text, given[0].logprob, given[1:], cached) == ("<s>", None, text, len(ids) - 1)
    assert_last_tokens(oracle, ids, text, 3)
    (score,) = asyncio.run(model.score(QUESTION, [" B"])).logprobs
    assert text[-1].logprob == pytest.approx(score, abs=1e-5)
    assert (
        model.count_tokens(f"{QUESTION} B") == model.count_tokens(TokenIds(tuple(ids))) == len(ids)
    )


def test_a_profiles_system_prompt_is_read_but_not_echoed(folder, oracle, tmp_path):
    (profile := tmp_path / "ward.toml").write_text(f'model = "{folder}"\nsystem = "Be brief."')
    own = oracle.tokenizer.encode(QUESTION)
    with served(profile) as model:
        prompts = QUESTION, TokenIds(tuple(own[1:])), TokenIds(tuple(own))
        text, bare, started = (asyncio.run(model.echo(prompt, 2)).tokens for prompt in prompts)
    assert text == bare == started[1:]
    assert (len(text), started[0].logprob) == (len(own) - 1, None)
    assert_last_tokens(oracle, oracle.tokenizer.encode(f"Be brief.\n\n{QUESTION}"), text, 2)


@pytest.mark.parametrize(
    ("ids", "error"),
    [((), InputError), ((5, -1), InputError), ((608,), InputError), ((5,) * 1025, TooLongError)],
    ids=["none", "negative", "unknown", "too many"],
)
def test_unusable_ids_are_refused(model, ids, error):
    for asking in (model.echo, lambda prompt: model.generate(prompt, Sampling())):
        with pytest.raises(error):
            asyncio.run(asking(TokenIds(ids)))


def test_a_prompt_that_is_refused_as_too_long_is_not_kept(model):
    chat = Chat((Message("user", "gout " * 2000),))
    assert model.count_tokens(chat) > model.context_window
    with pytest.raises(TooLongError):
        asyncio.run(model.generate(chat, Sampling()))
    kept = weakref.ref(chat)
    del chat
    asyncio.run(model.echo(QUESTION))  # by its end, the tokenizer's thread has let go
    gc.collect()
    assert kept() is None


def test_streamed_tokens_are_the_replys_with_the_stock_models_odds(model, oracle):
    ids = oracle.tokenizer.encode(QUESTION)
    sampling = Sampling(temperature=0.8, max_tokens=30, logprobs=20)

    async def collect():
        return [piece async for piece in model.stream(TokenIds(tuple(ids)), sampling, 4)]

    *pieces, reply = asyncio.run(collect())
    assert (
        "".join(pieces)
        == reply.text
        == asyncio.run(model.generate(QUESTION, sampling, [4]))[0].text
    )
    assert tuple(token for piece in pieces for token in piece.tokens) == reply.logprobs
    assert len(pieces) > 10
    assert_last_tokens(oracle, ids + list(reply.token_ids), reply.logprobs, 20)


def test_a_stop_string_counts_in_a_reply_that_ends_within_a_character(model):
    sampling = Sampling(temperature=1.5, max_tokens=8)
    replies = asyncio.run(model.generate(QUESTION, sampling, range(20)))
    broken = {seed: r.text for seed, r in enumerate(replies) if r.text.endswith("\ufffd")}
    assert broken
    for seed, text in broken.items():
        stopping = replace(sampling, stop=(text[-2:],))
        (reply,) = asyncio.run(model.generate(QUESTION, stopping, [seed]))
        assert (reply.text, reply.finish) == (text.partition(text[-2:])[0], "stop")


def test_a_later_turn_computes_only_what_is_new(model, oracle):
    """A model with random weights seldom writes the tokens that its text would be read as."""
    sampling, messages = Sampling(temperature=1, max_tokens=25), [Message("user", "Why gout?")]
    for seed in (0, 3):
        (reply,) = asyncio.run(model.generate(Chat(tuple(messages)), sampling, [seed]))
        assert oracle.tokenizer.encode(reply.text)[1:] != list(reply.token_ids)
        asyncio.run(model.echo(""))  # by its end, the next turn's tokens have been asked for
        model.engine.preload([1], variant=()).result()
        messages += [Message("assistant", reply.text), Message("user", "And then?")]

        before = model.engine.computed_tokens
        first = Sampling(max_tokens=1, logprobs=5)
        later, _ = asyncio.run(model.generate(Chat(tuple(messages)), first, [0, 1]))
        new = oracle.tokenizer.encode("And then?<|end|><|assistant|>", add_special_tokens=False)
        assert later.prompt_tokens - later.cached_tokens == len(new)
        assert model.engine.computed_tokens - before == len(new) + 1  # each sample reads the last
        turns = [message._asdict() for message in messages]
        ids = oracle.tokenizer.apply_chat_template(turns, add_generation_prompt=True).input_ids
        assert later.prompt_tokens == len(ids)
        assert_last_tokens(oracle, [*ids, later.logprobs[0].id], later.logprobs, 5)
