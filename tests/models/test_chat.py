"""Chat templates as model makers write them, reduced to the feature under test."""

import pytest
from folders import CHAT, TURNS, tiny_tokenizer

from medschool.data.question import Message
from medschool.models.chat import ChatFormat

ASKED = "<s><|user|>Q?<|end|><|assistant|>"


def rendered(template, *messages):
    turns = [Message(*message) for message in messages or [("user", "Q?")]]
    return ChatFormat(tiny_tokenizer(template)).render(turns, "Answer:")


@pytest.mark.parametrize(
    ("template", "before_answer"),
    [
        (CHAT, ""),
        (
            CHAT + "{% if enable_thinking is false %}<think>\n\n</think>{% endif %}",
            "<think>\n\n</think>",
        ),
        (CHAT + "{% if thinking is false %}</think>{% else %}<think>{% endif %}", "</think>"),
        (CHAT + "{{ '<think>\\n' }}", "<think>\n\n</think>\n\n"),
        ("{% set _ = messages[0].content.split('</think>') %}" + CHAT, "<think>\n\n</think>\n\n"),
        (
            "{% if false %}<|channel|>final<|message|>{% endif %}" + CHAT,
            "<|channel|>final<|message|>",
        ),
    ],
    ids=["no-thinking", "switch", "other-switch", "always-opens", "model-opens", "channels"],
)
def test_the_answer_is_never_scored_where_thinking_would_start(template, before_answer):
    assert rendered(template) == f"{ASKED}{before_answer}Answer:"


def test_a_thinking_tag_in_a_question_changes_nothing():
    assert rendered(CHAT, ("user", "<think>")).endswith("<|assistant|>Answer:")


@pytest.mark.parametrize(
    "template",
    [
        "{% if messages[0].role == 'system' %}{{ raise_exception('no system') }}{% endif %}" + CHAT,
        TURNS.replace("in messages", "in messages if m.role != 'system'") + "<|assistant|>",
    ],
    ids=["rejects", "drops"],
)
def test_a_system_prompt_reaches_a_model_whose_template_has_no_place_for_it(template):
    text = rendered(template, ("system", "Be brief."), ("user", "Q?"))
    assert text == "<s><|user|>Be brief.\n\nQ?<|end|><|assistant|>Answer:"


def test_a_template_that_prints_the_date_prints_the_same_one_every_day():
    assert rendered("{{ strftime_now('%d %b %Y') }}" + CHAT).startswith("01 Jan 2025<s>")


def test_the_reply_begins_as_the_templates_own_replies_do():
    template = "{% for m in messages %}{{ '[INST] ' + m.content + ' [/INST]' if m.role == 'user' "
    template += "else ' ' + m.content + eos_token }}{% endfor %}"
    assert rendered(template) == "[INST] Q? [/INST] Answer:"
