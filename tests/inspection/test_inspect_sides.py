"""Options reach every side and view, or are refused. The oracle is stock transformers."""

import random

import pytest
import torch
from folders import Oracle, save_tiny_model, tiny_tokenizer

import medschool
from medschool.errors import InputError
from medschool.models.inside.opening import opened
from medschool.models.locate import locate


def inspect(model, text, **options):
    return medschool.inspect(model, text, dtype="float32", **options)


@torch.no_grad()
def logprobs(oracle, ids):
    return oracle.model(torch.tensor([ids])).logits[0].log_softmax(-1)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """It has other tokens, no start token and no chat template."""
    tokenizer = tiny_tokenizer(None, word_splitting=False, frame="$A")
    return save_tiny_model(tmp_path_factory.mktemp("models") / "plain", tokenizer)


def test_a_pick_follows_both_texts(model_folder):
    oracle = Oracle(model_folder)
    found = inspect(model_folder, "He has", other="She has", pick=[400], view="next", top=1)
    for text, side, column in (("He has", found, "first"), ("She has", found.other, "second")):
        best = logprobs(oracle, [*oracle.tokenizer.encode(text), 400])[-1].max().exp().item()
        assert side.next.candidates[0].probability == pytest.approx(best, abs=1e-5)
        assert max(getattr(row, column) for row in found.comparison) == pytest.approx(
            best, abs=1e-5
        )


def test_a_pick_that_is_another_token_for_the_second_model_is_refused(model_folder, plain):
    with pytest.raises(InputError, match="different tokens"):
        inspect(model_folder, "He has", against=plain, pick=[400])


@pytest.mark.parametrize(
    ("other", "expected"),
    [("The old man has chest pain", " has"), ("She has gout", " has"), ("No", "No")],
)
def test_both_sides_look_back_from_the_same_word(model_folder, other, expected):
    found = inspect(model_folder, "He has chest pain", other=other, word=2, view="attention")
    looking = [s.attention.words[s.attention.word].text for s in (found, found.other)]
    assert looking == [" has", expected]


def test_earlier_turns_are_read_by_every_view(model_folder):
    found = inspect(model_folder, "Why?", turns=[("user", "Hi"), ("assistant", "Yes")])
    document = "<s><|user|>Hi<|end|><|assistant|>Yes<|end|><|user|>Why?<|end|><|assistant|>"
    assert "".join(token.text for token in found.tokens) == document


def test_a_chat_without_a_template_is_incomplete(model_folder, plain):
    assert "no chat template" in inspect(model_folder, "Hi", against=plain, chat=True).incomplete
    assert inspect(model_folder, "Hi", against=plain).incomplete is None


def test_a_space_at_the_end_is_pointed_out(model_folder):
    assert "ends with a space" in inspect(model_folder, "He has ", view="next").next.note
    assert inspect(model_folder, "He has", view="next").next.note is None
    assert inspect(model_folder, "He has ", view="next", chat=True).next.note is None


def test_edits_in_any_order_on_two_models_of_one_shape(model_folder, tmp_path):
    tuned = Oracle(model_folder)
    with torch.no_grad():
        tuned.model.model.layers[0].mlp.up_proj.weight.mul_(2)
    for part in (tuned.model, tuned.tokenizer):
        part.save_pretrained(tmp_path)
    oracles, draw = (Oracle(model_folder), tuned), random.Random(0)
    located = [locate(model_folder), locate(tmp_path)]
    with opened(located, device="cpu", dtype="float32", timeout=1) as models:
        for _ in range(60):
            model, oracle = draw.choice(list(zip(models, oracles, strict=True)))
            text = " ".join(draw.choices(["he", "has"], k=draw.randint(1, 5)))
            ids = oracle.tokenizer.encode(text)
            expected = logprobs(oracle, ids)
            if draw.random() < 0.5:
                model.attention(text, draw.randrange(len(ids)))
                found, wanted = model.next_tokens(text, ()).logprobs.tolist(), expected[-1]
            else:
                found = [place.logprob for place in model.predictions(text)[1:]]
                wanted = expected[range(len(ids) - 1), ids[1:]]
            assert found == pytest.approx(wanted.tolist(), abs=1e-4)
