"""The encoder's short cuts against tokenising everything whole."""

import pytest
from folders import REAL_MODEL, tiny_tokenizer
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from medschool.models.encoding import Encoder

PIECES = [
    "Answer:",
    " ",
    "\n",
    "\n\n",
    "A",
    "the patient",
    "0",
    "0" * 120,
    "µg",
    "肝炎",
    ".",
    " " * 110,
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@pytest.fixture(
    scope="module", params=["words", "spanning", pytest.param("real", marks=pytest.mark.real_model)]
)
def tokenizer(request):
    if request.param == "real":
        return AutoTokenizer.from_pretrained(REAL_MODEL)
    return tiny_tokenizer(word_splitting=request.param == "words")


@given(shots=TEXT, questions=st.lists(TEXT, min_size=3, max_size=4))
def test_prompt_and_answer_are_the_joined_texts_tokens(tokenizer, shots, questions):
    encoder, endings = Encoder(tokenizer), [" A", " D", " maybe", "B, C"]
    for question in questions:
        prompt = f"{'Which drug? ' * 40}{shots}\n{question}Answer:"
        start, rests = encoder.split(prompt, endings)
        assert all(rests)
        assert [start + rest for rest in rests] == [
            tokenizer.encode(prompt + ending, add_special_tokens=False) for ending in endings
        ]


def test_an_answer_that_merges_into_the_prompt_still_has_a_token_to_score():
    tokenizer = tiny_tokenizer(word_splitting=False)
    assert len(tokenizer.tokenize("\nAnswer: A")) <= len(tokenizer.tokenize("\nAnswer:"))
    start, rests = Encoder(tokenizer).split("\nAnswer:", [" A", " D"])
    assert all(rests)
    assert [tokenizer.decode(start + rest) for rest in rests] == ["\nAnswer: A", "\nAnswer: D"]


def test_control_tokens_in_a_users_text_stay_text(tokenizer):
    encoder, control = Encoder(tokenizer), tokenizer.eos_token
    start, _ = encoder.split(f"{encoder.protect(f'Stop {control} here')}{control}Answer:", [" A"])
    assert start.count(tokenizer.eos_token_id) == 1
    assert tokenizer.decode(start).startswith(f"Stop {control} here{control}")


def test_an_end_token_that_the_tokenizer_appends_is_left_off():
    assert Encoder(tiny_tokenizer(frame="<s> $A <|end|>")).start == [1]
