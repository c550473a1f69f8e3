"""The tokens that tuning learns from, against the tokenizer's own rendering of the whole chat."""

import pytest
from folders import CHAT, REAL_MODEL, TURNS, tiny_tokenizer
from huggingface_hub import constants
from tiny import tiny_model
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

from medschool.data.question import Message
from medschool.errors import MedschoolError, TooLongError
from medschool.models.language import Language
from medschool.models.locate import locate
from medschool.models.protocol import Chat

ASKED = Chat((Message("user", "What is gout?"),))
INST = (
    "{{ bos_token }}{% for m in messages %}{{ '[INST] ' + m.content + ' [/INST]' "
    "if m.role == 'user' else ' ' + m.content + GAP + eos_token }}{% endfor %}"
)
SWITCH = (
    "{% if add_generation_prompt and enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}"
)
OPENS = TURNS + "{% if add_generation_prompt %}{{ '<|assistant|><think>\\n' }}{% endif %}"
THOUGHT = "<think>\nUrate.\n</think>\n\nArthritis."


@pytest.fixture
def language_of(tmp_path):
    def make(tokenizer):
        tokenizer.save_pretrained(tmp_path)
        tiny_model(vocab_size=608).config.save_pretrained(tmp_path)
        return Language(locate(tmp_path, weights=False).spec, chat=True)

    return make


def whole_chat(language, reply):
    turns = [ASKED.messages[0]._asdict(), {"role": "assistant", "content": reply}]
    return language.tokenizer.apply_chat_template(turns)["input_ids"]


def sentencepiece():
    """It adds a space to whatever it is given first."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
    tokenizer.decoder = decoders.Metaspace(prepend_scheme="first")
    trainer = trainers.BpeTrainer(special_tokens=["<s>", "</s>"], show_progress=False)
    tokenizer.train_from_iterator(["[INST] What is gout? [/INST] A Say </ s > twice."], trainer)
    template = INST.replace("GAP", "''")
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>", chat_template=template
    )


@pytest.mark.parametrize("template", [CHAT, INST.replace("GAP", "''"), INST.replace("GAP", "' '")])
def test_a_reply_is_what_the_template_writes(language_of, template):
    language, replies = language_of(tiny_tokenizer(template)), ["Arthritis.", "Arthritis.", ""]
    prompt, endings = language.to_train(ASKED, replies)
    assert prompt == language.to_continue(ASKED, "off")[0]
    assert [prompt + ending for ending in endings] == [whole_chat(language, r) for r in replies]
    assert (prompt + endings[0]).count(1) == 1


def test_smollm2(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    try:
        language = Language(locate(REAL_MODEL, weights=False).spec, chat=True)
    except MedschoolError:
        pytest.skip("SmolLM2 has not been downloaded")
    prompt, (ending,) = language.to_train(ASKED, ["An arthritis."])
    assert prompt + ending == whole_chat(language, "An arthritis.")[:-1]  # a newline follows
    assert language.decoder.text(ending) == "An arthritis.<|im_end|>"


def test_a_cue_and_its_answer_are_tokenised_joined(language_of):
    language = language_of(tiny_tokenizer(word_splitting=False))
    for prompt in ("Q\nAnswer:", Chat(ASKED.messages, "Answer:")):
        tokens, (ending,) = language.to_train(prompt, [" B"])
        scored, (option,) = language.to_score(prompt, [" B"])
        assert (tokens, ending) == (scored, [*option, 2])
    tokens, (ending,) = language.to_train("Q\nAnswer:", [" B"])
    assert tokens + ending == language.tokenizer.encode("Q\nAnswer: B<|end|>")


@pytest.mark.parametrize("make", [tiny_tokenizer, sentencepiece])
def test_control_tokens_in_a_reply_stay_text_and_leave_the_prompt_alone(language_of, make):
    language = language_of(tokenizer := make())
    prompt, (ending,) = language.to_train(ASKED, [reply := f"Say {tokenizer.eos_token} twice."])
    assert prompt == language.to_continue(ASKED, "off")[0]
    assert ending.index(tokenizer.eos_token_id) == len(ending) - 1
    assert tokenizer.decode(ending[:-1]).strip() == reply


@pytest.mark.parametrize("template", [CHAT + SWITCH, OPENS], ids=["switch", "always-opens"])
def test_a_reply_has_one_thought(language_of, template):
    tokenizer = tiny_tokenizer(template)
    tokenizer.add_tokens(["<think>", "</think>"], special_tokens=True)
    language, plain = language_of(tokenizer), "<think>\n\n</think>\n\nNo."
    other_marks = "<thinking>Urate.</thinking>Arthritis."
    for replies, expected in [
        (["No."], [plain]),
        ([THOUGHT, "No.", other_marks], [THOUGHT, plain, THOUGHT]),
    ]:
        prompt, endings = language.to_train(ASKED, replies)
        assert [prompt + e for e in endings] == [whole_chat(language, text) for text in expected]


def test_too_long(language_of):
    language = language_of(tiny_tokenizer())
    for reply in ("q " * 1100, "q" * 10**7):
        with pytest.raises(TooLongError):
            language.to_train(ASKED, [reply])


@pytest.mark.parametrize(("make", "start"), [(tiny_tokenizer, [1]), (sentencepiece, [])])
def test_a_document_of_any_length(language_of, monkeypatch, make, start):
    monkeypatch.setattr("medschool.models.encoding._PIECE_CHARACTERS", 50)
    language, text = language_of(tokenizer := make()), "What is gout? Say <s>  twice. " * 400
    words = tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
    assert language.document(text) == [*start, *words, tokenizer.eos_token_id]
