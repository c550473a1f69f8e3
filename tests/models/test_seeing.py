"""Pictures on a local model, against stock transformers with pixel values."""

import asyncio
import json
import shutil
from contextlib import contextmanager
from dataclasses import replace

import peft
import pytest
import torch
import transformers
from folders import tiny_tokenizer
from sighted import FAMILIES, REAL_MODEL, SightedOracle, noise, save_sighted_model

from medschool.data.question import Message
from medschool.errors import BlindError, InputError, TooLongError
from medschool.models.language import Language
from medschool.models.locate import locate
from medschool.models.merged import save_model
from medschool.models.opening import OpenModels, Resources, Wanted
from medschool.models.protocol import Chat, Continued, Sampling
from medschool.models.vision import eyes, families
from medschool.models.weights import load_weights

ENDINGS = ["yes", "no, not at all"]
SIX = Sampling(min_tokens=6, max_tokens=6)
FIRST, SECOND, TALL = noise(0), noise(1), noise(2, 20, 50)
ASKED = Chat((Message("user", "Is the heart enlarged?"),))
TALK = Chat(
    (
        Message("system", "Be brief."),
        Message("user", "What is this?"),
        Message("assistant", "A chest."),
        Message("user", "And these?"),
    )
)


@contextmanager
def opened(*names, chat=True, memory=None):
    wanted = [Wanted(locate(name).spec, chat, "float32") for name in names]
    with OpenModels(wanted, Resources("cpu", memory, 1, 1)) as models:
        yield models


def together(*calls):
    async def run():
        return await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(run())


def profile(folder, model, lines):
    (path := folder / "profile.toml").write_text(f'model = "{model}"\n{lines}')
    return path


def close_to(oracle, chat):
    return pytest.approx([oracle.logprob(chat, ending) for ending in ENDINGS], abs=2e-4)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_sighted_model(tmp_path_factory.mktemp("sighted"))


@pytest.fixture
def looks(monkeypatch):
    """The pictures that went through the vision tower."""
    seen, look = [], eyes.Eyes._look
    monkeypatch.setattr(eyes.Eyes, "_look", lambda s, p, *r: seen.append(p) or look(s, p, *r))
    return seen


@pytest.mark.parametrize("family", families.FAMILIES)
def test_each_family_scores_and_writes_as_stock_transformers_does(family, tmp_path):
    assert family in FAMILIES
    oracle = SightedOracle(save_sighted_model(tmp_path, family))
    chats = [ASKED.showing([FIRST]), ASKED, ASKED.showing([SECOND])]
    chats.append(TALK.showing([FIRST], 1).showing([TALL, FIRST]))
    with opened(tmp_path) as models:
        scores = together(*(models[0].score(chat, ENDINGS) for chat in chats))
        replies = together(*(models[0].generate(chat, SIX, [0, 1]) for chat in chats))
        assert models.engines[0].plain_reason is None
    for chat, scored, written in zip(chats, scores, replies, strict=True):
        assert scored.logprobs == close_to(oracle, chat)
        assert scored.prompt_tokens == oracle.inputs(chat)["input_ids"].shape[1]
        assert {reply.token_ids for reply in written} == {oracle.greedy(chat, 6)}
    assert scores[0].logprobs != pytest.approx(scores[2].logprobs, abs=0.01)


def test_a_picture_is_computed_once_and_never_stands_for_another(folder, looks):
    other_question = Chat((Message("user", "Which organ?"),))
    with opened(folder) as models:
        (first,) = together(models[0].score(ASKED.showing([FIRST]), ["y"]))
        before = models.tokens.computed
        together(models[0].score(other_question.showing([noise(0)]), ["y"]))
        shared = models.tokens.computed - before
        together(models[0].score(ASKED.showing([SECOND]), ["y"]))
        unshared = models.tokens.computed - before - shared
        together(models[0].generate(ASKED.showing([FIRST]), SIX, range(4)))
    assert looks == [FIRST, SECOND]
    assert shared < 12 < first.prompt_tokens - 5 < unshared


def test_a_stream_and_a_continued_reply_keep_the_picture(folder):
    chat, oracle = ASKED.showing([FIRST]), SightedOracle(folder)

    async def ask(model):
        *pieces, reply = [item async for item in model.stream(chat, SIX)]
        assert "".join(pieces) == reply.text
        return reply, await model.score(Continued(chat, reply, "So:", ""), ["y"])

    with opened(folder) as models:
        reply, scores = asyncio.run(ask(models[0]))
    assert reply.token_ids == oracle.greedy(chat, 6)
    inputs, encode = oracle.inputs(chat), oracle.processor.tokenizer.encode
    more = torch.tensor([[*reply.token_ids, *encode("\nSo:", add_special_tokens=False)]])
    logits = oracle.model(
        torch.cat([inputs["input_ids"], more], 1), pixel_values=inputs["pixel_values"]
    ).logits
    expected = logits[0, -1].log_softmax(-1)[encode("y")[-1]].item()
    assert scores.logprobs == pytest.approx([expected], abs=2e-4)


def test_more_pictures_than_memory_holds_are_still_right(folder):
    chats = [ASKED.showing([noise(n % 30)]) for n in range(32)]
    with opened(folder, memory=400_000) as models:
        scores = together(*(models[0].score(chat, ENDINGS) for chat in chats))
        assert 0 < models.engines[0]._worker._inlays.bytes <= 400_000 / 16
    oracle = SightedOracle(folder)
    for number in (0, 17, 31):
        assert scores[number].logprobs == close_to(oracle, chats[number])


def test_one_picture_that_fails_harms_no_other(folder):
    broken = replace(SECOND, data=b"")
    with opened(folder) as models:
        failed, scores = together(
            *(models[0].score(ASKED.showing([p]), ENDINGS) for p in (broken, FIRST))
        )
    assert isinstance(failed, OSError)
    assert scores.logprobs == close_to(SightedOracle(folder), ASKED.showing([FIRST]))


def test_an_adapter_on_the_tower_has_pictures_of_its_own(folder, tmp_path):
    oracle, chat = SightedOracle(folder), ASKED.showing([FIRST])
    plain = close_to(oracle, chat)
    config = peft.LoraConfig(target_modules=["v_proj"], r=2, init_lora_weights=False)
    peft.get_peft_model(oracle.model, config).save_pretrained(tmp_path)
    with opened(folder, tmp_path) as models:
        base, tuned = together(*(models[n].score(chat, ENDINGS) for n in (0, 1)))
    assert base.logprobs == plain
    assert tuned.logprobs == close_to(oracle, chat) != base.logprobs


def test_a_model_that_was_saved_anew_still_sees(folder, tmp_path):
    spec, chat = locate(folder).spec, ASKED.showing([FIRST])
    save_model(load_weights(spec, "cpu", "float32"), Language(spec, chat=True).tokenizer, tmp_path)
    with opened(tmp_path) as models:
        (scores,) = together(models[0].score(chat, ENDINGS))
    assert scores.logprobs == close_to(SightedOracle(folder), chat)


def test_a_profile_chooses_not_to_split(folder, tmp_path, model_folder):
    chat = ASKED.showing([FIRST])
    whole = profile(tmp_path, folder, "split_pictures = false")
    assert locate(whole).spec.identity != locate(folder).spec.identity
    with opened(folder, whole) as models:
        tiled, scores = together(*(models[n].score(chat, ENDINGS) for n in (0, 1)))
    assert scores.logprobs == close_to(SightedOracle(folder, do_image_splitting=False), chat)
    assert scores.prompt_tokens < tiled.prompt_tokens
    with pytest.raises(InputError, match="Remove split_pictures"):
        Language(locate(profile(tmp_path, model_folder, "split_pictures = true")).spec, chat=True)


@pytest.mark.parametrize("special", [True, False])
def test_text_that_spells_a_picture_stays_text(folder, tmp_path, special):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    if not special:
        saved = json.loads((path := tmp_path / "tokenizer.json").read_text())
        next(t for t in saved["added_tokens"] if t["content"] == "<image>")["special"] = False
        path.write_text(json.dumps(saved))
    language = Language(locate(tmp_path).spec, chat=True)
    spelt = Chat((Message("user", "<image> \ufdd1<global-img>"),))
    token = language.tokenizer.convert_tokens_to_ids("<image>")
    tokens = language.to_show(spelt.showing([FIRST]), "off")
    assert tokens.count(token) == language.to_show(ASKED.showing([FIRST]), "off").count(token)
    assert token not in language.to_show(spelt, "off")
    assert "<image> <global-img><|end|>" in language.decoder.text(tokens)


def test_what_cannot_be_shown_is_refused(folder, model_folder, tmp_path):
    chat = ASKED.showing([FIRST])
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*proc*"))
    with opened(folder, model_folder, tmp_path) as models:
        assert together(models[0].blindness()) == [None]
        (many,) = together(models[0].score(ASKED.showing([FIRST] * 30), ENDINGS))
        assert isinstance(many, TooLongError)
        for model, cause in ((models[1], "reads only text"), (models[2], "picture processor")):
            why, *errors = together(
                model.blindness(), model.score(chat, ENDINGS), model.generate(chat, SIX)
            )
            assert cause in why
            assert [type(error) for error in errors] == [BlindError] * 2
            assert together(model.score(ASKED, ENDINGS))[0].logprobs
    with pytest.raises(InputError, match="tuned on pictures"):
        Language(locate(folder).spec, chat=True).to_train(chat, ["yes"])
    with pytest.raises(BlindError, match="--no-chat"):
        Language(locate(folder).spec, chat=False).prepare([FIRST])


def test_a_family_with_other_positions_is_sent_to_a_server(tmp_path):
    tiny_tokenizer().save_pretrained(tmp_path)
    transformers.AutoConfig.for_model("qwen3_5").save_pretrained(tmp_path)
    with pytest.raises(BlindError, match=r"qwen3_5 family.*server"):
        Language(locate(tmp_path, weights=False).spec, chat=True).prepare([FIRST])


@pytest.mark.real_model
def test_smolvlm_is_prompted_as_by_its_own_processor():
    """Only its small files: the weights are compared by `benchmarks/pictures.py`."""
    spec = locate(REAL_MODEL, weights=False).spec
    oracle = SightedOracle(spec.base.folder)
    chat = TALK.showing([noise(0, 300, 70)], 1)
    expected = oracle.inputs(chat)["input_ids"][0].tolist()
    assert Language(spec, chat=True).to_show(chat, "off") == expected
